//! Statuses, errors, and the guard that keeps panics in.

use std::{
    cell::Cell,
    ffi::CString,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::Once,
};

use hapweave::{Context, ErrorKind, Result};
use libc::c_char;

use crate::arguments::{c_string, free};

/// The outcome of a call. Numbers are never reused.
pub type hpw_status = i32;

/// The call succeeded.
pub const HPW_OK: hpw_status = 0;
/// An argument or parameter is wrong.
pub const HPW_ERROR_USAGE: hpw_status = 1;
/// The data are malformed or do not fit together.
pub const HPW_ERROR_INPUT: hpw_status = 2;
/// A file could not be read or written.
pub const HPW_ERROR_IO: hpw_status = 3;
/// The `cancelled` callback stopped the call.
pub const HPW_ERROR_CANCELLED: hpw_status = 4;
/// The input needs more memory than there is.
pub const HPW_ERROR_OUT_OF_MEMORY: hpw_status = 5;
/// A fault in hapweave. Existing handles are still valid.
pub const HPW_ERROR_INTERNAL: hpw_status = 6;

/// The description of a failure.
pub struct hpw_error(CString);

/// The message of an error, valid until the error is freed. NULL gives an empty string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_error_message(error: *const hpw_error) -> *const c_char {
    // SAFETY: the pointer is null or a live handle.
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.0.as_ptr())
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_error_free(error: *mut hpw_error) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(error) }
}

thread_local! {
    static INSIDE_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Keeps our own panics off the host's standard error, and passes on those of other Rust code.
fn silence_own_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !INSIDE_CALL.get() && !Context::on_worker_thread() {
                previous(info);
            }
        }));
    });
}

/// Runs the body of an entry point.
///
/// # Safety
/// `error` is null or may be written.
pub unsafe fn guard(error: *mut *mut hpw_error, body: impl FnOnce() -> Result<()>) -> hpw_status {
    silence_own_panics();
    let was_inside = INSIDE_CALL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    INSIDE_CALL.set(was_inside);
    let (status, message) = match outcome {
        Ok(Ok(())) => (HPW_OK, None),
        Ok(Err(failure)) => (status_of(failure.kind()), Some(failure.to_string())),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            (HPW_ERROR_INTERNAL, Some(format!("internal error: {}", text.unwrap_or("no message"))))
        }
    };
    if !error.is_null() {
        let handle = message
            .map_or(ptr::null_mut(), |text| Box::into_raw(Box::new(hpw_error(c_string(&text)))));
        // SAFETY: by this function's contract.
        unsafe { error.write(handle) };
    }
    status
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
            crate::arguments::write(out, ptr::null_mut())?;
            crate::arguments::write(out, Box::into_raw(Box::new(body()?)))
        })
    }
}

fn status_of(kind: ErrorKind) -> hpw_status {
    match kind {
        ErrorKind::Usage => HPW_ERROR_USAGE,
        ErrorKind::Input => HPW_ERROR_INPUT,
        ErrorKind::Io | ErrorKind::ClosedPipe => HPW_ERROR_IO,
        ErrorKind::Cancelled => HPW_ERROR_CANCELLED,
        ErrorKind::OutOfMemory => HPW_ERROR_OUT_OF_MEMORY,
        _ => HPW_ERROR_INTERNAL,
    }
}
