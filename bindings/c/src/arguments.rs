//! From C's pointers to Rust's references. Each function's pointer must be null or valid as the
//! header describes, for as long as the result is used.

use std::{
    ffi::{CStr, CString},
    mem::MaybeUninit,
    path::Path,
};

use hapweave::{Error, Params, Result};
use libc::c_char;

fn null(name: &str) -> Error {
    Error::usage(format!("{name} is NULL"))
}

pub unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: by the module's contract.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Error::usage(format!("{name} cannot have {count} entries")))
        }
        // SAFETY: by the module's contract, and the size does not overflow.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: by the module's contract.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::usage(format!("{name} is not UTF-8")))
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: by the module's contract.
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| null(name))
}

pub unsafe fn path<'a>(pointer: *const c_char) -> Result<&'a Path> {
    // SAFETY: by the module's contract.
    unsafe { text(pointer, "path") }.map(Path::new)
}

/// An array of `count` strings, or `None` if the array is null.
pub unsafe fn texts<'a>(
    pointer: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Option<Vec<&'a str>>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: by the module's contract.
    unsafe {
        let entries = slice(pointer, count, name)?;
        let mut texts = Vec::new();
        texts.try_reserve_exact(count)?;
        for &entry in entries {
            texts.push(text(entry, "an entry").map_err(|error| error.at(name))?);
        }
        Ok(Some(texts))
    }
}

pub unsafe fn params(pointer: *const c_char) -> Result<Params> {
    // SAFETY: by the module's contract.
    let json = unsafe { optional_text(pointer, "params") }?;
    json.filter(|json| !json.is_empty()).map_or(Ok(Params::new()), Params::from_json)
}

/// Copies a struct that starts with its size. Fields that the caller's version lacks are zero, and
/// fields that ours lacks must be. A size of 0 means `first_size`, that of the first release.
/// All zeros must be a valid `T`.
pub unsafe fn sized<T>(pointer: *const T, first_size: usize, name: &str) -> Result<T> {
    const MAX_STRUCT_BYTES: usize = 4096;
    // SAFETY: by the module's contract the struct has as many bytes as its first field says.
    unsafe {
        let size = match *required(pointer.cast::<usize>(), name)? {
            0 => first_size,
            size => size,
        };
        if size > MAX_STRUCT_BYTES || !size.is_multiple_of(size_of::<usize>()) {
            return Err(Error::usage(format!(
                "{name}.struct_size is {size}; set it to the sizeof the struct"
            )));
        }
        let bytes = pointer.cast::<u8>();
        if (size_of::<T>()..size).any(|offset| *bytes.add(offset) != 0) {
            return Err(Error::usage(format!(
                "{name} sets fields that this version of hapweave lacks"
            )));
        }
        let mut copy = MaybeUninit::<T>::zeroed();
        bytes.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), size.min(size_of::<T>()));
        Ok(copy.assume_init())
    }
}

pub unsafe fn write<T>(out: *mut T, value: T) -> Result<()> {
    if out.is_null() {
        return Err(null("the output pointer"));
    }
    // SAFETY: by the module's contract.
    unsafe { out.write(value) };
    Ok(())
}

/// Drops a handle that came from `Box::into_raw`.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: by the module's contract.
        drop(unsafe { Box::from_raw(handle) });
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
