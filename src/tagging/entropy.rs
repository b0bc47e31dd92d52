//! Tags of greatest entropy (Nicolas, Sun and Li 2006).
//!
//! The next tag is the site that is least certain given the tags so far, on average over haplotypes
//! drawn from the model. The paper stops an update by the change in each state's posterior. This
//! updates the sites within a few tags, which any model can do. The Markov and greedy models have
//! searches of their own, which are used unless the plan has terms that they cannot keep.

use super::{
    Pick, Plan, TagSelector,
    search::{Cohort, Criterion, Drawing, Search},
};
use crate::{
    Context, Model, Parameter, Parameters, Params, Result,
    haplotype::{HaplotypeMethod, small_hmm::SmallHmmMethod},
    params::parameters,
};

parameters! {
    /// The settings of [`Entropy`].
    pub struct EntropyOptions {
        /// Haplotypes drawn from the model.
        draws: usize = 2048,
        /// The most panel haplotypes that a copying model copies.
        templates: usize = 2048,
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

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        let EntropyOptions { draws, templates } = params.parse()?;
        if !plan.is_weighted() && plan.min_distance_bp == 0 && has_own_search(plan, context)? {
            return plan.merge_rankings(false, context, |candidates, count| {
                let ranked =
                    candidates.model(context)?.entropy_tags(&candidates.window, count, context)?;
                Ok(ranked.into_iter().flatten().map(|(site, bits)| Pick::new(site, bits)).collect())
            });
        }
        let load = |part| {
            Cohort::drawn(
                plan,
                part,
                Drawing { draws, templates, switching: 1.0, mutations: true },
                context,
            )
        };
        Search::new(plan, &load, Criterion::entropy(), context).greedy()
    }
}

/// Asks the model for one tag among one site.
fn has_own_search(plan: &Plan, context: &Context) -> Result<bool> {
    let part = &plan.parts[0];
    let window = plan.model.panel().contigs()[part.contig].window(&part.rows[..1], context)?;
    Ok(plan.model.fitted(part.contig, context)?.entropy_tags(&window, 1, context)?.is_some())
}
