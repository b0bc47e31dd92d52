//! Threads, seed and callbacks.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use hapweave::{Context, Observer, Result};
use libc::{c_char, c_int, c_void};

use crate::arguments::{c_string, sized};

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
    /// Returns nonzero to stop the call with `HPW_ERROR_CANCELLED`.
    pub cancelled: Option<unsafe extern "C" fn(user_data: *mut c_void) -> c_int>,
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

/// # Safety
/// `context` is null or valid as the header describes.
pub unsafe fn context_from(context: *const hpw_context) -> Result<Context> {
    if context.is_null() {
        return Ok(Context::new());
    }
    // SAFETY: by this function's contract; zeros are null pointers and the default numbers.
    let host = unsafe {
        sized(context, std::mem::offset_of!(hpw_context, cancelled) + size_of::<usize>(), "context")
    }?;
    let context = Context::new().with_threads(host.threads).with_seed(host.seed);
    Ok(context.with_observer(Callbacks { host, polled: Default::default() }))
}
