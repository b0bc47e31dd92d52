//! Predicting targets, and drawing haplotypes.

use super::Job;
use crate::{
    Context, Model, Params, Result, Table,
    data::Genotypes,
    prediction::{self, PredictionSink, Seams, Summary},
};

/// Reads targets, as far as a prediction needs them: a region's chromosome alone, unless it has too
/// few sites to be [judged alone](prediction::is_judged_alone).
#[cfg(feature = "io")]
pub fn read_targets<'a>(
    file: impl Into<crate::io::GenotypeFile<'a>>,
    options: &prediction::PredictOptions,
    context: &Context,
) -> Result<Genotypes> {
    let (file, region) = (file.into(), options.parsed_region()?);
    // A pipe cannot be read twice.
    let only = region.as_ref().map(|region| &*region.chrom).filter(|_| file.path.is_file());
    let read = |only: Option<&str>, context: &Context| match options.probabilities {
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
    predict_with_seams(model, targets, &Seams::default(), params, sink, context)
}

/// As [`predict`], and with the same records. What comes before a region is not phased as far as
/// its [`seams`] are known.
pub fn predict_with_seams(
    model: &Model,
    targets: &Genotypes,
    seams: &Seams,
    params: &Params,
    sink: &mut impl PredictionSink,
    context: &Context,
) -> Result<Summary> {
    params.reject_unknown(&Job::Predict.own_parameters())?;
    let (options, impute_options) = (params.parse()?, params.parse()?);
    prediction::predict_with_seams(model, targets, seams, &options, &impute_options, sink, context)
}

/// Lists the regions in which separate machines can run a prediction.
pub fn regions(
    model: &Model,
    targets: &Genotypes,
    params: &Params,
    context: &Context,
) -> Result<Table> {
    params.reject_unknown(&Job::Regions.own_parameters())?;
    prediction::regions(model.panel(), targets, &params.parse()?, context)
}

/// Phases the region that `params` names, for the seams that the regions after it need.
pub fn seams(
    model: &Model,
    targets: &Genotypes,
    params: &Params,
    context: &Context,
) -> Result<Seams> {
    params.reject_unknown(&Job::Predict.own_parameters())?;
    prediction::find_seams(model, targets, &params.parse()?, &params.parse()?, context)
}

/// Draws haplotypes from the model.
pub fn sample(model: &Model, params: &Params, context: &Context) -> Result<prediction::Drawn> {
    params.reject_unknown(&Job::Sample.own_parameters())?;
    prediction::sample(model, &params.parse()?, context)
}
