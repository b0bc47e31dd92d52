//! Threads, randomness, progress, cancellation and warnings for one call.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use fearless_simd::Level;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, ErrorKind, Result};

/// The random number generator of every method. Its output is the same on every platform.
pub type Random = Xoshiro256PlusPlus;

const WORKER_PREFIX: &str = "hapweave-";

/// How often a calling thread that waits for its workers serves the observer.
const WAITING_POLL: Duration = Duration::from_millis(20);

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

/// Threads that belong to someone else: a plugin works on its host's.
pub(crate) trait LentThreads: Send + Sync {
    /// The most that run at once.
    fn count(&self) -> usize;

    /// Runs `worker` this many times, side by side.
    fn run(&self, copies: usize, worker: &(dyn Fn() + Sync));
}

/// The surroundings of a call.
///
/// A context starts its worker threads on first use and stops them when dropped. There is no
/// global pool, so a forked child can make a context of its own.
///
/// ```
/// let context = hapweave::Context::new().with_threads(2).with_seed(7);
/// let squares = context.map(4, |i| Ok(i * i))?;
/// assert_eq!(squares, [0, 1, 4, 9]);
/// # Ok::<(), hapweave::Error>(())
/// ```
pub struct Context {
    threads: usize,
    seed: u64,
    simd: Level,
    warns: bool,
    observer: Option<Arc<dyn Observer>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    pool: OnceLock<Option<Pool>>,
    lent: Option<Box<dyn LentThreads>>,
    pool_busy: AtomicBool,
    cancelled: AtomicBool,
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    warnings: Mutex<Vec<String>>,
}

/// Worker threads that have ended by the time it is dropped, so that a host may then fork, or unload us.
struct Pool {
    pool: ThreadPool,
    /// After `pool`, whose drop tells the threads to end.
    _threads: Joined,
}

struct Joined(Vec<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Pool {
    fn new(workers: usize) -> Option<Self> {
        let mut threads = Joined(Vec::new());
        let builder = ThreadPoolBuilder::new().num_threads(workers).spawn_handler(|worker| {
            let named = thread::Builder::new().name(format!("{WORKER_PREFIX}{}", worker.index()));
            named.spawn(|| worker.run()).map(|thread| threads.0.push(thread))
        });
        Some(Self { pool: builder.build().ok()?, _threads: threads })
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// The seed of a context that was given none.
    pub const DEFAULT_SEED: u64 = 0;

    /// All cores, the default seed, the best SIMD level of this processor and no observer.
    pub fn new() -> Self {
        Self {
            threads: 0,
            seed: Self::DEFAULT_SEED,
            simd: Level::new(),
            warns: true,
            observer: None,
            shared: Arc::default(),
        }
    }

    /// Uses this many threads, the caller's included; 0 means all cores.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        let threads = threads.min(1024);
        Self { threads, shared: Arc::default(), ..self }
    }

    /// Uses this seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Uses this SIMD level. Results do not depend on it.
    #[must_use]
    pub fn with_simd(self, simd: Level) -> Self {
        Self { simd, ..self }
    }

    /// Reports to this observer.
    #[must_use]
    pub fn with_observer(self, observer: impl Observer + 'static) -> Self {
        let observer = Some(Arc::new(observer) as Arc<dyn Observer>);
        Self { observer, ..self }
    }

    /// Works on these threads, and starts none.
    pub(crate) fn on(self, threads: impl LentThreads + 'static) -> Self {
        let shared = Shared { lent: Some(Box::new(threads)), ..Shared::default() };
        Self { shared: Arc::new(shared), ..self }
    }

    /// The same threads and observer under another seed.
    pub(crate) fn reseeded(&self, seed: u64) -> Self {
        Self { seed, observer: self.observer.clone(), shared: Arc::clone(&self.shared), ..*self }
    }

    /// The same context for a step whose warnings would only repeat or mislead.
    pub(crate) fn without_warnings(&self) -> Self {
        Self { warns: false, ..self.reseeded(self.seed) }
    }

    /// The number of threads that work on a [`map`](Self::map).
    pub fn threads(&self) -> usize {
        match &self.shared.lent {
            Some(lent) => lent.count(),
            None => self.pool().map_or(1, |pool| pool.current_num_threads() + 1),
        }
    }

    /// Whether this thread is a worker of some context.
    pub fn on_worker_thread() -> bool {
        thread::current().name().is_some_and(|name| name.starts_with(WORKER_PREFIX))
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The SIMD level of the kernels.
    pub fn simd(&self) -> Level {
        self.simd
    }

    /// The random stream of one item of one purpose, whichever thread asks for it.
    pub fn random(&self, purpose: &str, item: u64) -> Random {
        let purpose = u64::from(crc32fast::hash(purpose.as_bytes()));
        let mix = |state: u64, word: u64| {
            let state = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            state ^ (state >> 29)
        };
        Random::seed_from_u64([self.seed, purpose, item].into_iter().fold(1, mix))
    }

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

    /// Runs `work` on `0..count` in parallel, and returns the results in order.
    pub fn map<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_with(count, || (), |(), index| work(index))
    }

    /// As [`map`](Self::map), with scratch space that each thread makes once.
    ///
    /// The calling thread takes a share of the items, and serves the observer between them.
    /// A map inside a map runs on its own thread alone. Of several errors, the first item's wins.
    pub fn map_with<S, T: Send>(
        &self,
        count: usize,
        new_scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let finished = Mutex::new(Vec::with_capacity(count));
        self.on_threads(count, &|| {
            let mut scratch = None;
            let mut results = Vec::new();
            loop {
                let index = next.fetch_add(1, Relaxed);
                if index >= count {
                    break;
                }
                let scratch = scratch.get_or_insert_with(&new_scratch);
                let result = self.check().and_then(|()| work(scratch, index));
                if result.is_err() {
                    next.fetch_max(count, Relaxed);
                }
                results.push((index, result));
            }
            lock(&finished).append(&mut results);
        });
        self.check()?;
        let mut results = std::mem::take(&mut *lock(&finished));
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs `work` on each item in parallel, handing it over by value.
    pub fn map_each<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let slots: Vec<_> = items.into_iter().map(|i| Mutex::new(Some(i))).collect();
        self.map(slots.len(), |index| {
            let item = lock(&slots[index]).take();
            work(item.expect("each index is visited once"))
        })
    }

    fn on_threads(&self, items: usize, worker: &(dyn Fn() + Sync)) {
        let pool = match &self.shared.lent {
            _ if items <= 1 => None,
            Some(lent) => return lent.run(lent.count().min(items), worker),
            None => self.pool(),
        };
        let Some(pool) = pool.filter(|_| !self.shared.pool_busy.swap(true, Relaxed)) else {
            return worker();
        };
        pool.in_place_scope(|scope| {
            // Nothing is sent: the channel closes when the last worker ends.
            let (working, ended) = mpsc::channel::<()>();
            for working in std::iter::repeat_n(working, pool.current_num_threads().min(items - 1)) {
                scope.spawn(move |_| {
                    let _working = working;
                    worker();
                });
            }
            worker();
            // Only this thread can hear of a cancellation, which the workers' next check then finds.
            while self.observer.is_some()
                && ended.recv_timeout(WAITING_POLL) == Err(RecvTimeoutError::Timeout)
                && self.check().is_ok()
            {}
        });
        self.shared.pool_busy.store(false, Relaxed);
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let build = || {
            let threads = match self.threads {
                0 => thread::available_parallelism().map_or(1, usize::from),
                threads => threads,
            };
            (threads > 1).then(|| Pool::new(threads - 1)).flatten()
        };
        self.shared.pool.get_or_init(build).as_ref().map(|own| &own.pool)
    }

    fn observer_here(&self) -> Option<&dyn Observer> {
        let pool = self.shared.pool.get().and_then(Option::as_ref);
        let on_worker = pool.is_some_and(|own| own.pool.current_thread_index().is_some());
        self.observer.as_deref().filter(|_| !on_worker)
    }
}

/// Locks state that stays valid even if another thread panicked while holding it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::thread::ThreadId;

    use super::*;

    struct Recorder {
        heard: Arc<Mutex<Vec<ThreadId>>>,
        cancel_after: usize,
    }

    impl Observer for Recorder {
        fn warning(&self, _: &str) {
            lock(&self.heard).push(thread::current().id());
        }

        fn cancelled(&self) -> bool {
            lock(&self.heard).len() >= self.cancel_after
        }
    }

    fn recorded(cancel_after: usize) -> (Result<Vec<()>>, Vec<ThreadId>) {
        let heard = Arc::default();
        let context = Context::new()
            .with_threads(4)
            .with_observer(Recorder { heard: Arc::clone(&heard), cancel_after });
        let result = context.map(200, |_| {
            thread::yield_now();
            context.warn("note");
            Ok(())
        });
        (result, lock(&heard).clone())
    }

    #[test]
    fn every_warning_reaches_the_calling_thread() {
        let (result, heard) = recorded(usize::MAX);
        assert!(result.is_ok());
        assert_eq!(heard, vec![thread::current().id(); 200]);
    }

    #[test]
    fn cancelling_fails_the_map() {
        assert_eq!(recorded(5).0.unwrap_err().kind(), ErrorKind::Cancelled);
    }

    #[test]
    fn a_worker_hears_of_a_cancellation_after_the_caller_has_run_out_of_items() {
        let observer = Recorder { heard: Arc::default(), cancel_after: 1 };
        let context = Context::new().with_threads(2).with_observer(observer);
        let (both_started, caller_done) = (std::sync::Barrier::new(2), AtomicBool::new(false));
        let result = context.map(2, |_| {
            both_started.wait();
            if Context::on_worker_thread() {
                while !caller_done.load(Relaxed) {
                    thread::yield_now();
                }
                context.warn("stop");
                loop {
                    context.check()?;
                }
            }
            caller_done.store(true, Relaxed);
            Ok(())
        });
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
    }

    #[test]
    fn the_first_failing_item_gives_the_error() {
        let context = Context::new().with_threads(3);
        let result = context.map(100, |i| if i < 40 { Ok(()) } else { Err(Error::input(i)) });
        assert_eq!(result.unwrap_err().to_string(), "40");
    }
}
