//! Progress, warnings and cancellation, which reach the host on the calling thread only.

use std::sync::atomic::Ordering::Relaxed;

use super::{Context, lock};
use crate::{Error, ErrorKind, Result};

/// What a host hears from a running call. Its methods run on the calling thread only.
pub trait Observer: Send + Sync {
    /// `done` of `total` units of `stage` are finished. `total` is 0 when it is not known.
    fn progress(&self, _stage: &str, _done: u64, _total: u64) {}

    /// Something was skipped or changed, and the call goes on.
    fn warning(&self, _message: &str) {}

    /// Whether the call should stop.
    fn cancelled(&self) -> bool {
        false
    }
}

impl Context {
    /// Begins a stage of `total` units of work, or of unknown size if that is 0.
    pub fn stage(&self, name: &'static str, total: u64) {
        *lock(&self.shared.stage) = (name, total);
        self.shared.done.store(0, Relaxed);
    }

    /// Counts `units` of the stage as done, then acts as [`check`](Self::check).
    pub fn advance(&self, units: u64) -> Result<()> {
        self.shared.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Fails if the host has cancelled the call. On the calling thread it also reports progress.
    pub fn check(&self) -> Result<()> {
        if let Some(observer) = self.observer_here() {
            let warnings = std::mem::take(&mut *lock(&self.shared.warnings));
            warnings.iter().for_each(|text| observer.warning(text));
            let (name, total) = *lock(&self.shared.stage);
            observer.progress(name, self.shared.done.load(Relaxed), total);
            if observer.cancelled() {
                self.shared.cancelled.store(true, Relaxed);
            }
        }
        if self.shared.cancelled.load(Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled"));
        }
        Ok(())
    }

    /// Sends the host a warning.
    pub fn warn(&self, message: impl Into<String>) {
        match self.observer_here() {
            _ if !self.warns => {}
            Some(observer) => observer.warning(&message.into()),
            None if self.observer.is_some() => lock(&self.shared.warnings).push(message.into()),
            None => {}
        }
    }

    /// Warns of how many `names` there are, if any, and lists the first few.
    pub(crate) fn warn_of<'a>(&self, what: &str, mut names: impl Iterator<Item = &'a str>) {
        let first: Vec<_> = names.by_ref().take(5).collect();
        let more = names.count();
        if !first.is_empty() {
            let rest = if more > 0 { ", …" } else { "" };
            self.warn(format!("{what}: {} ({}{rest})", first.len() + more, first.join(", ")));
        }
    }

    fn observer_here(&self) -> Option<&dyn Observer> {
        self.observer.as_deref().filter(|_| !self.on_own_worker())
    }
}
