//! Tags that remove the most prediction error. This method is hapweave's own.
//!
//! Haplotypes are drawn from the model and predicted from the tags so far. The next tag is the site
//! whose residuals explain most of the residuals near it. Once the budget is full, tags are exchanged.

use rustc_hash::FxHashMap;

use super::{
    Pick, Plan, TagSelector,
    search::{Cohort, Criterion, Drawing, Search, Standins},
};
use crate::{
    Context, Model, Parameter, Parameters, Params, Result,
    params::{parameters, require_within},
};

parameters! {
    /// The settings of [`Accuracy`].
    pub struct AccuracyOptions {
        /// Haplotypes drawn from the model; twice as many with populations or assays that may fail.
        draws: usize = 2048,
        /// The most panel haplotypes that a copying model copies; more if the rarest target needs them.
        templates: usize = 2048,
        /// A factor on a copying model's rates, to rely less on long haplotypes; by default 1, or 1 + 300/haplotypes without passes.
        switching: Option<f64> = None,
        /// 0 minimises wrong alleles, and 1 maximises the mean r2, which favours rare sites.
        weighting: f64 = 0.25,
        /// Passes that exchange tags; by default up to 8, the more the sparser they are. With 0, fewer tags are the first of more.
        passes: Option<usize> = None,
        /// The sites that are tried in each tag's place in a pass; by default 3, or 6 if assays may fail.
        rivals: Option<usize> = None,
    }
}

/// The templates that should carry the rarest target's minor allele.
const RARE_CARRIERS: f32 = 8.0;

/// Tags with fewer sites than this each are not exchanged by default; others get a pass for every few.
const DENSE_SITES: f64 = 12.0;
const SITES_PER_PASS: f64 = 8.0;

/// Dense tags tell every haplotype of a small panel apart, and what is left to gain lies in those that it
/// lacks. Higher rates draw more such haplotypes. A panel of this many doubles them.
const SMALL_PANEL: f64 = 300.0;

/// The selector `accuracy`.
pub struct Accuracy;

impl TagSelector for Accuracy {
    fn name(&self) -> &str {
        "accuracy"
    }

    fn summary(&self) -> &str {
        "adds the site that removes most prediction error; the gain is weighted squared error per haplotype"
    }

    fn parameters(&self) -> Vec<Parameter> {
        AccuracyOptions::describe()
    }

    fn is_nested(&self, _model: &Model) -> bool {
        false
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        let mut options: AccuracyOptions = params.parse()?;
        let passes = options.passes.unwrap_or_else(|| default_passes(plan));
        require_within("passes", passes, 0..=1000)?;
        let rivals = options.rivals.unwrap_or(if may_fail(plan) { 6 } else { 3 });
        require_within("rivals", rivals, 0..=1000)?;
        let haplotypes = 2.0 * plan.model.panel().samples().len() as f64;
        let caution = if passes == 0 { 1.0 + SMALL_PANEL / haplotypes } else { 1.0 };
        options.switching.get_or_insert(caution);
        searching(plan, &options, context, |search| search.refined(passes, rivals))
    }
}

/// Exchanges gain most, and cost least, where each tag stands for many sites.
fn default_passes(plan: &Plan) -> usize {
    let terms = || plan.parts.iter().flat_map(|part| &part.terms);
    let sites = terms().count() as f64;
    let mean_cost = terms().map(|terms| f64::from(terms.cost)).sum::<f64>() / sites;
    let sites_per_tag = sites / (plan.limit.count as f64).min(plan.limit.cost / mean_cost);
    if sites_per_tag < DENSE_SITES && !is_mixed(plan) {
        return 0;
    }
    let passes = ((sites_per_tag / SITES_PER_PASS) as usize).clamp(2, 6);
    // What backups gain is small, and is lost unless the search comes near the best set.
    if may_fail(plan) { (2 * passes).min(8) } else { passes }
}

fn may_fail(plan: &Plan) -> bool {
    plan.any(|terms| terms.success < 1.0)
}

/// Whether the cohort must stand for several populations, or several outcomes of the assays.
fn is_mixed(plan: &Plan) -> bool {
    plan.populations.is_some() || may_fail(plan)
}

/// Up to `count` substitutes for each of these parts and sites, whichever selector chose them.
pub(super) fn substitutes(
    plan: &Plan,
    tags: &[(usize, usize)],
    count: usize,
    params: &Params,
    context: &Context,
) -> Result<FxHashMap<(usize, usize), Standins>> {
    searching(plan, &params.parse()?, context, |search| search.substitutes(tags, count))
}

fn searching<T>(
    plan: &Plan,
    options: &AccuracyOptions,
    context: &Context,
    run: impl FnOnce(Search) -> Result<T>,
) -> Result<T> {
    let &AccuracyOptions { draws, templates, switching, weighting, .. } = options;
    let switching = switching.unwrap_or(1.0);
    require_within("switching", switching, 0.01..=1000.0)?;
    require_within("weighting", weighting, 0.0..=1.0)?;
    let targets = plan.parts.iter().flat_map(|part| &part.terms).filter(|terms| terms.weight > 0.0);
    let rarest = targets.map(|terms| terms.maf).fold(0.5, f32::min);
    let needed = if plan.populations.is_some() { 0 } else { (RARE_CARRIERS / rarest) as usize };
    let drawing = Drawing {
        draws: draws.saturating_mul(1 + usize::from(is_mixed(plan))),
        templates: templates.max(needed.min(templates.saturating_mul(4))),
        switching,
        mutations: false,
    };
    let load = |part: usize| Cohort::drawn(plan, part, drawing, context);
    run(Search::new(plan, &load, Criterion::Error { weighting }, context))
}
