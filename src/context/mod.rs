//! Threads, randomness, progress, cancellation and warnings for one call.

mod progress;
mod threads;

use std::sync::{
    Arc, Mutex, MutexGuard, OnceLock, PoisonError,
    atomic::{AtomicBool, AtomicU64},
};

use fearless_simd::Level;
pub use progress::Observer;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
pub(crate) use threads::LentThreads;
use threads::Pool;

/// The random number generator of every method. Its output is the same on every platform.
pub type Random = Xoshiro256PlusPlus;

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
    lent: Option<Arc<dyn LentThreads>>,
    pool_busy: AtomicBool,
    cancelled: AtomicBool,
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    warnings: Mutex<Vec<String>>,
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

    /// Works on the threads of a host, and starts none.
    pub(crate) fn within(host: impl LentThreads + Observer + 'static, seed: u64) -> Self {
        let host = Arc::new(host);
        let shared = Arc::new(Shared { lent: Some(host.clone()), ..Shared::default() });
        Self { threads: 0, seed, simd: Level::new(), warns: true, observer: Some(host), shared }
    }

    /// The same threads and observer under another seed.
    pub(crate) fn reseeded(&self, seed: u64) -> Self {
        Self { seed, observer: self.observer.clone(), shared: Arc::clone(&self.shared), ..*self }
    }

    /// The same context for a step whose warnings would only repeat or mislead.
    pub(crate) fn without_warnings(&self) -> Self {
        Self { warns: false, ..self.reseeded(self.seed) }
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
}

/// Locks state that stays valid even if another thread panicked while holding it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
