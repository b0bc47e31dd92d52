//! Predicting targets, and drawing haplotypes.

use super::Job;
use crate::{
    Context, Model, Params, Result,
    data::Genotypes,
    prediction::{self, PredictionSink, Summary},
};

/// Reads targets, as far as predicting one `chrom` needs them: that chromosome alone, unless it has
/// too few sites to be [judged alone](prediction::is_judged_alone). Their `probabilities` may be kept too.
#[cfg(feature = "io")]
pub fn read_targets<'a>(
    file: impl Into<crate::io::GenotypeFile<'a>>,
    chrom: Option<&str>,
    probabilities: bool,
    context: &Context,
) -> Result<Genotypes> {
    let file = file.into();
    // A pipe cannot be read twice.
    let only = chrom.filter(|_| file.path.is_file());
    let read = |only: Option<&str>, context: &Context| match probabilities {
        true => crate::io::read_genotypes_with_probabilities(file, only, context),
        false => crate::io::read_genotypes(file, only, context),
    };
    let targets = read(only, context)?;
    if only.is_none() || prediction::is_judged_alone(&targets.chromosomes()[0])? {
        return Ok(targets);
    }
    read(None, &context.without_warnings())
}

/// Predicts the panel's sites in `targets`.
pub fn predict(
    model: &Model,
    targets: &Genotypes,
    params: &Params,
    sink: &mut impl PredictionSink,
    context: &Context,
) -> Result<Summary> {
    params.reject_unknown(&Job::Predict.own_parameters())?;
    prediction::predict(model, targets, &params.parse()?, &params.parse()?, sink, context)
}

/// Draws haplotypes from the model.
pub fn sample(model: &Model, params: &Params, context: &Context) -> Result<prediction::Drawn> {
    params.reject_unknown(&Job::Sample.own_parameters())?;
    prediction::sample(model, &params.parse()?, context)
}
