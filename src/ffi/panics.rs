//! The guard that keeps panics from crossing into C, and off the host's standard error.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use crate::{Context, Error, ErrorKind, Result};

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Chains a hook that is silent on our own panics, and passes on those of other Rust code.
fn silence_own_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CONTAINED.get() && !Context::on_worker_thread() {
                previous(info);
            }
        }));
    });
}

/// Runs `body`, and turns a panic into an error of kind [`ErrorKind::Internal`].
pub fn contain<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    silence_own_panics();
    let was_contained = CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    CONTAINED.set(was_contained);
    outcome.unwrap_or_else(|payload| {
        if let Some(error) = payload.downcast_ref::<Error>() {
            return Err(error.clone());
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied()).unwrap_or("no message");
        Err(Error::new(ErrorKind::Internal, format!("internal error (a panic): {text}")))
    })
}
