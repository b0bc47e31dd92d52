//! Threads, seed, callbacks and plugins.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use hapweave::{
    Context, Error, Observer, Registry, Result,
    ffi::{self, c_string},
};
use libc::{c_char, c_int, c_void};

use crate::plugins::hpw_plugins;

/// `progress` and `cancelled` are called no more often than this.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The surroundings of a call. Each callback may be NULL, and gets `user_data` first.
/// Its strings are valid until it returns.
#[repr(C)]
pub struct hpw_context {
    /// `sizeof(hpw_context)`.
    pub struct_size: usize,
    /// The number of threads, the caller's included; 0 means all cores. Results do not depend on it.
    pub threads: usize,
    /// The seed of all random choices.
    pub seed: u64,
    /// Passed to the callbacks as it is.
    pub user_data: *mut c_void,
    /// Hears that `done` of `total` units of a stage are finished. `total` is 0 when it is not known.
    pub progress: Option<
        unsafe extern "C" fn(user_data: *mut c_void, stage: *const c_char, done: u64, total: u64),
    >,
    /// Hears of something that was skipped or changed.
    pub warning: Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const c_char)>,
    /// Returns nonzero to stop the call with `HPW_ERROR_CANCELLED`. It is asked many times a second.
    pub cancelled: Option<unsafe extern "C" fn(user_data: *mut c_void) -> c_int>,
    /// Plugins whose methods the call may use; NULL for the built-in ones alone.
    pub plugins: *const hpw_plugins,
}

struct Callbacks {
    host: hpw_context,
    /// When `progress` and `cancelled` were last called.
    polled: [Mutex<Option<Instant>>; 2],
}

// SAFETY: a `Context` calls its observer only on the calling thread, so `user_data` never leaves it.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

impl Callbacks {
    fn is_due(&self, callback: usize) -> bool {
        let last = self.polled[callback]
            .lock()
            .ok()
            .filter(|last| last.is_none_or(|last| last.elapsed() >= POLL_INTERVAL));
        last.map(|mut last| *last = Some(Instant::now())).is_some()
    }
}

impl Observer for Callbacks {
    fn progress(&self, stage: &str, done: u64, total: u64) {
        if let Some(progress) = self.host.progress.filter(|_| self.is_due(0)) {
            // SAFETY: the host vouches for its callback, and the string outlives the call.
            unsafe { progress(self.host.user_data, c_string(stage).as_ptr(), done, total) }
        }
    }

    fn warning(&self, message: &str) {
        if let Some(warning) = self.host.warning {
            // SAFETY: as above.
            unsafe { warning(self.host.user_data, c_string(message).as_ptr()) }
        }
    }

    fn cancelled(&self) -> bool {
        let Some(cancelled) = self.host.cancelled.filter(|_| self.is_due(1)) else { return false };
        // SAFETY: as above.
        unsafe { cancelled(self.host.user_data) != 0 }
    }
}

/// Copies an option struct whose first release had `first_size` bytes.
///
/// # Safety
/// `pointer` is null or valid as the header describes, and all zeros are a valid `T`.
pub unsafe fn options<T>(pointer: *const T, first_size: usize, name: &str) -> Result<T> {
    // SAFETY: by this function's contract.
    match unsafe { ffi::sized(pointer, first_size, name) }? {
        (own, false) => Ok(own),
        _ => Err(Error::usage(format!("{name} sets fields that this version of hapweave lacks"))),
    }
}

/// The size of a struct up to and with a field that is as large as a pointer.
macro_rules! size_through {
    ($kind:ty, $field:ident) => {
        std::mem::offset_of!($kind, $field) + size_of::<usize>()
    };
}
pub(crate) use size_through;

/// # Safety
/// `context` is null or valid as the header describes.
pub unsafe fn context_from(context: *const hpw_context) -> Result<(Context, Registry)> {
    if context.is_null() {
        return Ok((Context::new(), Registry::new()));
    }
    // SAFETY: by this function's contract; zeros are null pointers and the default numbers.
    let host = unsafe { options(context, size_through!(hpw_context, plugins), "context") }?;
    // SAFETY: the pointer is null or a live handle.
    let registry = unsafe { host.plugins.as_ref() }.map_or_else(Registry::new, |own| own.0.clone());
    let context = Context::new().with_threads(host.threads).with_seed(host.seed);
    Ok((context.with_observer(Callbacks { host, polled: Default::default() }), registry))
}
