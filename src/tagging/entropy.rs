//! Tags of greatest entropy (Nicolas, Sun and Li 2006).
//!
//! The next tag is the site that is least certain given the tags so far, on average over haplotypes
//! drawn from the model. The paper stops an update by the change in each state's posterior. This
//! goes by the change in the allele's, which any model can give. The Markov and greedy models have
//! searches of their own.

use super::{
    Candidates, Pick, TagSelector,
    greedy::{self, MeanBits, Queries},
};
use crate::{
    Context, Model, Parameter, Parameters, Params, Result,
    haplotype::{HaplotypeMethod, small_hmm::SmallHmmMethod},
    params::parameters,
    stats::entropy_bits,
};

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

    fn is_nested(&self, model: &Model) -> bool {
        model.method().name() != SmallHmmMethod::Markov.name()
    }

    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>> {
        let EntropyOptions { draws, tolerance } = params.parse()?;
        let (model, window) = (candidates.model(context)?, &candidates.window);
        if let Some(ranked) = model.entropy_tags(window, count, context)? {
            return Ok(ranked
                .into_iter()
                .map(|(candidate, bits)| Pick::new(candidate, bits))
                .collect());
        }
        greedy::select(
            Queries::drawn(model, window, draws, true, context)?,
            count,
            tolerance,
            &MeanBits::new(entropy_bits),
            context,
        )
    }
}
