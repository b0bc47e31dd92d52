//! Error kinds as numbers.

use crate::ErrorKind;

/// The outcome of a call. Numbers are never reused.
pub type hpw_status = i32;

/// The call succeeded.
pub const HPW_OK: hpw_status = 0;
/// An argument or parameter is wrong.
pub const HPW_ERROR_USAGE: hpw_status = 1;
/// The data are malformed or do not fit together.
pub const HPW_ERROR_INPUT: hpw_status = 2;
/// A file could not be read or written, or a callback that reads or writes failed.
pub const HPW_ERROR_IO: hpw_status = 3;
/// The `cancelled` callback stopped the call.
pub const HPW_ERROR_CANCELLED: hpw_status = 4;
/// The input needs more memory than there is.
pub const HPW_ERROR_OUT_OF_MEMORY: hpw_status = 5;
/// A fault in hapweave. Existing handles are still valid.
pub const HPW_ERROR_INTERNAL: hpw_status = 6;
/// A plugin could not be loaded, is needed but not loaded, or broke its contract.
pub const HPW_ERROR_PLUGIN: hpw_status = 7;

/// The status that stands for a kind of error.
pub fn status_of(kind: ErrorKind) -> hpw_status {
    match kind {
        ErrorKind::Usage => HPW_ERROR_USAGE,
        ErrorKind::Input => HPW_ERROR_INPUT,
        ErrorKind::Io | ErrorKind::ClosedPipe => HPW_ERROR_IO,
        ErrorKind::Cancelled => HPW_ERROR_CANCELLED,
        ErrorKind::OutOfMemory => HPW_ERROR_OUT_OF_MEMORY,
        ErrorKind::Internal => HPW_ERROR_INTERNAL,
        ErrorKind::Plugin => HPW_ERROR_PLUGIN,
    }
}

/// The kind of a failure across the plugin interface, where any fault is the plugin's.
pub(crate) fn kind_of(status: hpw_status) -> ErrorKind {
    match status {
        HPW_ERROR_USAGE => ErrorKind::Usage,
        HPW_ERROR_INPUT => ErrorKind::Input,
        HPW_ERROR_IO => ErrorKind::Io,
        HPW_ERROR_CANCELLED => ErrorKind::Cancelled,
        HPW_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Plugin,
    }
}
