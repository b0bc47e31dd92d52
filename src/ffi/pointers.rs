//! From C's pointers to Rust's references.

#![allow(
    clippy::missing_safety_doc,
    reason = "each pointer must be null, or valid as its header says for as long as the result is used"
)]

use std::{
    ffi::{CStr, CString, c_char},
    mem::MaybeUninit,
};

use crate::{Error, Result};

/// Far above the size of any struct of ours, and below what an unset field is likely to hold.
const MAX_STRUCT_BYTES: usize = 4096;

fn check<T>(pointer: *const T, count: usize, name: &str) -> Result<()> {
    if pointer.is_null() {
        Err(Error::usage(format!("{name} is NULL")))
    } else if !pointer.is_aligned() {
        Err(Error::usage(format!("{name} is misaligned")))
    } else if count > isize::MAX as usize / size_of::<T>().max(1) {
        Err(Error::usage(format!("{name} cannot have {count} entries")))
    } else {
        Ok(())
    }
}

/// One value.
pub unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: by the module's contract, once the pointer is checked.
    check(pointer, 1, name).map(|()| unsafe { &*pointer })
}

/// An array, which may be null if it is empty.
pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: as in `required`.
    check(pointer, count, name).map(|()| unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// An array to fill.
pub unsafe fn slice_mut<'a, T>(pointer: *mut T, count: usize, name: &str) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: as in `required`.
    check(pointer, count, name).map(|()| unsafe { std::slice::from_raw_parts_mut(pointer, count) })
}

/// A string.
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    check(pointer, 1, name)?;
    // SAFETY: as in `required`.
    let bytes = unsafe { CStr::from_ptr(pointer) };
    bytes.to_str().map_err(|_| Error::usage(format!("{name} is not UTF-8")))
}

/// A string that may be null.
pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: by the module's contract.
    (!pointer.is_null()).then(|| unsafe { text(pointer, name) }).transpose()
}

/// Copies a struct that starts with its size, and says whether it sets fields that ours lacks.
///
/// Fields that the other side lacks are zero, which must be a valid value. A size of 0 means
/// `first_size`, that of the first release.
pub unsafe fn sized<T>(pointer: *const T, first_size: usize, name: &str) -> Result<(T, bool)> {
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
        let (bytes, mut copy) = (pointer.cast::<u8>(), MaybeUninit::<T>::zeroed());
        bytes.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), size.min(size_of::<T>()));
        Ok((copy.assume_init(), (size_of::<T>()..size).any(|offset| *bytes.add(offset) != 0)))
    }
}

/// Text for C, with a space in place of any NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
