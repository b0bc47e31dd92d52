//! The worker threads, and the parallel maps that run on them.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Context, lock};
use crate::Result;

const WORKER_PREFIX: &str = "hapweave-";

/// How often a calling thread that waits for its workers serves the observer.
const WAITING_POLL: Duration = Duration::from_millis(20);

/// Threads that belong to someone else: a plugin works on its host's.
pub(crate) trait LentThreads: Send + Sync {
    /// The most that run at once.
    fn count(&self) -> usize;

    /// Runs `worker` this many times, side by side.
    fn run(&self, copies: usize, worker: &(dyn Fn() + Sync));
}

/// Worker threads that have ended by the time it is dropped, so that a host may then fork, or unload us.
pub(super) struct Pool {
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

/// The sole use of the pool, which ends with its map even if that panics.
struct Turn<'a>(&'a AtomicBool);

impl<'a> Turn<'a> {
    fn take(busy: &'a AtomicBool) -> Option<Self> {
        (!busy.swap(true, Relaxed)).then(|| Self(busy))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

impl Context {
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
        let Some((pool, _turn)) =
            pool.and_then(|pool| Some((pool, Turn::take(&self.shared.pool_busy)?)))
        else {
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

    pub(super) fn on_own_worker(&self) -> bool {
        let pool = self.shared.pool.get().and_then(Option::as_ref);
        pool.is_some_and(|own| own.pool.current_thread_index().is_some())
    }
}

#[cfg(test)]
mod tests {
    use std::{panic, sync::Arc, thread::ThreadId};

    use super::*;
    use crate::{Error, ErrorKind, Observer};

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
    fn a_panic_leaves_the_pool_free() {
        let context = Context::new().with_threads(2);
        let broken = || context.map::<()>(2, |_| panic::resume_unwind(Box::new(())));
        assert!(panic::catch_unwind(panic::AssertUnwindSafe(broken)).is_err());
        assert!(Turn::take(&context.shared.pool_busy).is_some());
    }

    #[test]
    fn the_first_failing_item_gives_the_error() {
        let context = Context::new().with_threads(3);
        let result = context.map(100, |i| if i < 40 { Ok(()) } else { Err(Error::input(i)) });
        assert_eq!(result.unwrap_err().to_string(), "40");
    }
}
