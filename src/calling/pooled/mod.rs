//! `pooled`: every marker learns from all the others.
//!
//! A marker is three Student-t clusters and an outlier class in log ratio and log intensity. One
//! normal prior over the six coordinates of the means, and one prior on each covariance, are
//! learned from the assay, so a marker with one cluster knows where its other two would be. So is
//! each sample's shift from the clusters, its level of noise, and its scores on a few batch factors,
//! on which each marker has loadings of its own.
//!
//! Unless the first fit of a marker is plain, of several starts the best by
//! marginal likelihood is kept, and the best that disagrees with it lowers the confidence.
//!
//! The model is ours. Time is O(markers × samples).

mod factors;
mod fit;
mod learn;

use self::{fit::Fitter, learn::Learned};
use super::{Axes, GenotypeCaller, LEAST_POSTERIOR, Posteriors, Signals, TrainedCaller, threshold};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    params::{parameters, require_within},
};

/// A sample has failed if its variance about the clusters is this many times the usual.
const FAILED_VARIANCE: f32 = 12.0;

const MIN_CONFIDENCE: f64 = 0.87;

parameters! {
    /// The parameters of [`Pooled`].
    pub struct PooledOptions {
        /// A marker whose total signal is under this share of the usual has failed, and gets no calls.
        min_signal: f64 = 0.1,
    }
}

/// The default caller.
pub struct Pooled;

struct Trained {
    learned: Learned,
}

impl GenotypeCaller for Pooled {
    fn name(&self) -> &str {
        "pooled"
    }

    fn summary(&self) -> &str {
        "Student-t clusters under priors learned from all markers and samples"
    }

    fn parameters(&self) -> Vec<Parameter> {
        [threshold(MIN_CONFIDENCE, LEAST_POSTERIOR), PooledOptions::describe()].concat()
    }

    fn axes(&self) -> Axes {
        Axes::LogRatio
    }

    fn learn(
        &self,
        training: &Signals,
        _: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        let options: PooledOptions = params.parse()?;
        require_within("min_signal", options.min_signal, 0.0..=1.0)?;
        let least_level =
            Axes::LogRatio.project(&[options.min_signal as f32], &[0.0], context.simd())[0][1];
        Ok(Box::new(Trained { learned: Learned::new(training, least_level, context)? }))
    }
}

impl TrainedCaller for Trained {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        let mut doubtful = vec![false; block.markers.len()];
        for group in block.groups(|_| true) {
            let points = self.learned.points(block, &group, context.simd());
            let mixtures = block.saved(&group).unwrap_or_else(|| {
                let (mixtures, plain) =
                    Fitter::new(&points, &self.learned.priors, group.inheritance).plain();
                group
                    .rows
                    .iter()
                    .zip(plain.0)
                    .for_each(|(&row, plain)| doubtful[row] = plain == 0.0);
                mixtures
            });
            out.set_group(&group, &points, &mixtures.widened(), &points.posteriors(&mixtures));
        }
        for group in block.groups(|row| doubtful[row]) {
            let points = self.learned.points(block, &group, context.simd());
            let (mixtures, posteriors) =
                Fitter::new(&points, &self.learned.priors, group.inheritance).call();
            out.set_group(&group, &points, &mixtures.widened(), &posteriors);
        }
        Ok(())
    }

    fn min_confidence(&self) -> f32 {
        MIN_CONFIDENCE as f32
    }

    fn failed_samples(&self) -> Vec<usize> {
        (0..self.learned.biases.len()).filter(|&sample| self.learned.has_failed(sample)).collect()
    }
}
