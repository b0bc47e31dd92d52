//! Errors, and the guard around every entry point.

use std::{ffi::CString, ptr};

use hapweave::{
    Error, Result,
    ffi::{self, HPW_OK, hpw_status},
};
use libc::c_char;

/// The description of a failure.
pub struct hpw_error(CString);

/// The message of an error, which names the place, the cause and what to do.
///
/// The string is the error's, and lives as long. NULL gives an empty string. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_error_message(error: *const hpw_error) -> *const c_char {
    // SAFETY: the pointer is null or a live handle.
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.0.as_ptr())
}

/// Frees an error.
///
/// It accepts NULL, and cannot fail. Threads: any, once no other uses the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_error_free(error: *mut hpw_error) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(error) }
}

/// Runs the body of an entry point.
///
/// # Safety
/// `error` is null or may be written.
pub unsafe fn guard(error: *mut *mut hpw_error, body: impl FnOnce() -> Result<()>) -> hpw_status {
    let failure = ffi::contain(body).err();
    if !error.is_null() {
        let handle = failure.as_ref().map(|own| hpw_error(ffi::c_string(&own.to_string())));
        // SAFETY: by this function's contract.
        unsafe { error.write(handle.map_or(ptr::null_mut(), |own| Box::into_raw(own.into()))) };
    }
    failure.map_or(HPW_OK, |failure| ffi::status_of(failure.kind()))
}

/// As [`guard`], for an entry point that makes a handle. `out` is null unless the call succeeds.
///
/// # Safety
/// `out` and `error` are null or may be written.
pub unsafe fn create<T>(
    out: *mut *mut T,
    error: *mut *mut hpw_error,
    body: impl FnOnce() -> Result<T>,
) -> hpw_status {
    // SAFETY: by this function's contract.
    unsafe {
        guard(error, || {
            if out.is_null() {
                return Err(Error::usage("out is NULL"));
            }
            out.write(ptr::null_mut());
            out.write(Box::into_raw(Box::new(body()?)));
            Ok(())
        })
    }
}

/// Drops a handle that came from [`create`].
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller gives the handle up.
        drop(unsafe { Box::from_raw(handle) });
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use hapweave::Context;

    use super::*;

    #[test]
    fn a_panic_on_any_thread_becomes_a_status() {
        for on_worker in [false, true] {
            let (context, both_started) =
                (Context::new().with_threads(2), std::sync::Barrier::new(2));
            let work = |_| {
                both_started.wait();
                assert!(Context::on_worker_thread() != on_worker, "broken on purpose");
                Ok(())
            };
            let (mut out, mut error) = (ptr::dangling_mut(), ptr::null_mut());
            // SAFETY: both pointers may be written, and the error is freed after its last use.
            unsafe {
                let status = create(&mut out, &mut error, || context.map(2, work));
                assert_eq!((status, out), (ffi::HPW_ERROR_INTERNAL, ptr::null_mut()));
                let message = CStr::from_ptr(hpw_error_message(error)).to_string_lossy();
                assert!(message.contains("broken on purpose"), "{message}");
                hpw_error_free(error);
            }
        }
    }
}
