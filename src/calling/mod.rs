//! Genotypes from the intensities of SNP arrays.
//!
//! [`call`] normalises the samples, settles their sexes and lets a [`GenotypeCaller`] learn, all on
//! markers spread evenly over the assay. It then calls every marker, a block at a time.
//!
//! ```
//! use hapweave::{Context, Params, Registry, calling, jobs};
//!
//! let context = Context::new();
//! let arrays = calling::simulate(&Params::new().with("markers", 200).parse()?, &context)?;
//! let mut calls = calling::Calls::default();
//! let batch = calling::Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
//! jobs::call(batch, &Registry::new(), &Params::new(), &mut [&mut calls], &context)?;
//! let right = calls.genotypes().iter().zip(&arrays.genotypes).filter(|(a, b)| a == b).count();
//! assert!(right as f64 > 0.99 * arrays.genotypes.len() as f64);
//! # Ok::<(), hapweave::Error>(())
//! ```

mod block;
mod chromosomes;
mod clusters;
mod cohort;
mod contrast;
mod counts;
mod file;
mod filter;
mod kernel;
mod lanes;
mod m3;
mod normalise;
mod per_sample;
mod pooled;
mod quality;
mod ratios;
mod run;
mod screen;
mod sex;
mod simulate;
mod sink;
pub mod study;

pub use block::{Inheritance, Posteriors, Signals};
pub use clusters::{Axes, Cluster, Clusters};
#[cfg(feature = "io")]
pub(crate) use cohort::CHECKED_MARKERS;
pub use cohort::Relatives;
pub use contrast::{Contrast, ContrastOptions};
pub use counts::Performance;
pub use file::{ClusterFile, ClusterSaver};
pub use filter::{FilterSet, MarkerStatus};
pub use m3::{M3, M3Options, ReferenceChoice};
pub use per_sample::PerSample;
pub use pooled::{Pooled, PooledOptions};
pub use quality::{MarkerQuality, SampleQuality, SampleStatus, Summary};
pub use ratios::Ratios;
pub use run::{Batch, CallOptions, call};
pub use screen::Screened;
pub use simulate::{SimulateOptions, Simulated, simulate, simulate_from};
pub use sink::{CallSink, Called, Calls, GENOTYPE_NAMES, Setting};

pub use crate::data::NO_CALL;
use crate::{Context, Parameter, Params, Result};

/// A way to call genotypes, in two steps: learn from markers of the whole assay, then call blocks.
///
/// Both steps take flat arrays of many markers, and the host owns the buffers and the threads of
/// the second.
pub trait GenotypeCaller: Send + Sync {
    /// The name that selects it.
    fn name(&self) -> &str;

    /// One line on what it does.
    fn summary(&self) -> &str;

    /// The plugin that it was loaded from, which saved files record.
    fn plugin(&self) -> Option<&str> {
        None
    }

    /// The parameters of [`learn`](Self::learn).
    fn parameters(&self) -> Vec<Parameter>;

    /// The plane of its clusters.
    fn axes(&self) -> Axes;

    /// Rises whenever its saved clusters or state change their meaning.
    fn revision(&self) -> u32 {
        1
    }

    /// Learns what markers and samples have in common. When saved clusters are applied, `training`
    /// has them and `state` is what was saved with them; otherwise `state` is empty.
    fn learn(
        &self,
        training: &Signals,
        state: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>>;
}

/// A caller that has learned from one batch of samples.
pub trait TrainedCaller: Send + Sync {
    /// Fills in `out` for the points of `block` that are not missing. It is called from many threads
    /// at once, and a marker's result must not depend on the rest of its block.
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()>;

    /// The least confidence of a call.
    fn min_confidence(&self) -> f32;

    /// The samples that it found too noisy to call.
    fn failed_samples(&self) -> Vec<usize> {
        Vec::new()
    }

    /// Whatever it needs, besides the clusters, to call other samples later.
    fn state(&self) -> Vec<u8> {
        Vec::new()
    }
}

/// The value below which `share` of the values lie; NaN if there are none. It reorders them.
fn quantile(values: &mut [f32], share: f32) -> f32 {
    if values.is_empty() {
        return f32::NAN;
    }
    let rank = (share * (values.len() - 1) as f32 + 0.5) as usize;
    if values.iter().fold(0, |bits, value| bits | value.to_bits()) >> 31 == 0 {
        // Without signs, floats are in the order of their bits, which are compared much faster.
        return f32::from_bits(
            *bytemuck::cast_slice_mut::<_, u32>(values).select_nth_unstable(rank).1,
        );
    }
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// The median of the finite values; NaN if there are none.
fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut finite = Vec::with_capacity(values.size_hint().1.unwrap_or(0));
    values.filter(|value| value.is_finite()).for_each(|value| finite.push(value));
    quantile(&mut finite, 0.5)
}

/// At most `most` of the items, evenly spaced.
fn spread_evenly<T: Copy>(all: &[T], most: usize) -> Vec<T> {
    let count = all.len().min(most);
    (0..count).map(|rank| all[rank * all.len() / count]).collect()
}

/// Shows a caller's own threshold among its parameters. The host reads, checks and applies the key.
fn threshold(default: f64, help: &str) -> Vec<Parameter> {
    vec![Parameter { name: "min_confidence".into(), default: default.into(), help: help.into() }]
}

/// The help of a [`threshold`] on posteriors.
const LEAST_POSTERIOR: &str = "The least posterior probability of a call.";
