//! Tags of greatest entropy (Nicolas, Sun and Li 2006).
//!
//! The next tag is the site that is least certain given the tags so far, on average over haplotypes
//! drawn from the model. The paper stops an update by the change in each state's posterior. This
//! goes by the change in the allele's, which any model can give.

use super::{
    Candidates, Pick, TagSelector,
    greedy::{self, Criterion, Draw, Residuals, UNIT},
};
use crate::{Context, Parameter, Parameters, Params, Result, params::parameters};

parameters! {
    /// The settings of [`Entropy`].
    pub struct EntropyOptions {
        /// Haplotypes drawn from the model.
        draws: usize = 512,
        /// The change in a site's probabilities at which the update around a new tag stops.
        tolerance: f64 = 0.02,
    }
}

/// The selector `entropy`.
pub struct Entropy;

impl TagSelector for Entropy {
    fn name(&self) -> &str {
        "entropy"
    }

    fn summary(&self) -> &str {
        "adds the site that is least certain given the tags so far; the gain is in bits"
    }

    fn parameters(&self) -> Vec<Parameter> {
        EntropyOptions::describe()
    }

    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>> {
        let EntropyOptions { draws, tolerance } = params.parse()?;
        let term = |p: f64| if p > 0.0 { -p * libm::log2(p) } else { 0.0 };
        let shares = (0..2 * UNIT as usize).map(|step| (step as f64 / f64::from(UNIT)).min(1.0));
        let criterion =
            ConditionalEntropy { bits: shares.map(|p| (term(p) + term(1.0 - p)) as f32).collect() };
        greedy::select(
            candidates,
            &candidates.window,
            count,
            &Draw::new(draws, true, tolerance)?,
            &criterion,
            context,
        )
    }
}

struct ConditionalEntropy {
    /// The entropy of an allele by the size of its residual, which is one of its two probabilities.
    bits: Vec<f32>,
}

impl Criterion for ConditionalEntropy {
    fn gains(&self, residuals: &Residuals, sites: &[usize], _context: &Context) -> Vec<f64> {
        let bits = |residual: &i16| f64::from(self.bits[usize::from(residual.unsigned_abs())]);
        let mean = |&site: &usize| {
            residuals.of(site).iter().map(bits).sum::<f64>() / residuals.haplotypes as f64
        };
        sites.iter().map(mean).collect()
    }

    fn reach(&self) -> usize {
        0
    }
}
