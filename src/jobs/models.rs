//! Making, opening and comparing haplotype models.

use super::job::{Job, ModelChoice, compared};
use crate::{
    Context, Model, Params, Registry, Result,
    data::Panel,
    haplotype::{self, Comparison},
};

/// Compares haplotype models by cross-validated code length.
pub fn compare(
    panel: &Panel,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Comparison> {
    Job::Compare.check(registry, params)?;
    haplotype::compare(panel, &compared(registry, params)?, &params.parse()?, params, context)
}

/// A model of `panel` that is fitted only as far as later jobs need it. A panel with unphased or
/// missing calls is phased now.
pub fn model(
    panel: Panel,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Model> {
    Job::Fit.check(registry, params)?;
    let method = registry.model(&params.parse::<ModelChoice>()?.model)?;
    #[cfg(feature = "io")]
    let storage = crate::io::Spool::new();
    #[cfg(not(feature = "io"))]
    let storage = Vec::new();
    let panel = haplotype::phase_panel(panel, &params.parse()?, storage, context)?;
    Ok(Model::new(panel, method, params, context.seed()))
}

/// The model in a file written by `fit`, or else a [`model`] of the panel in the file, or of `only`
/// one chromosome of it. A saved model is fitted again if `map` or `params` differ from its own.
#[cfg(feature = "io")]
pub fn open<'a>(
    file: impl Into<crate::io::GenotypeFile<'a>>,
    map: Option<&crate::data::GeneticMap>,
    only: Option<&str>,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Model> {
    use crate::{
        Parameters,
        haplotype::PhaseOptions,
        io::{PanelFile, read_panel_or_model},
    };

    let file = file.into();
    let renamed = map.zip(file.chromosomes).map(|(map, names)| map.clone().also_named(names));
    let map = renamed.as_ref().or(map);
    let mapped =
        |panel: Panel| map.into_iter().try_fold(panel, |panel, map| panel.with_map(map, context));
    let saved = match read_panel_or_model(file, only, registry, context)? {
        PanelFile::Haplotypes(panel) => return model(mapped(panel)?, registry, params, context),
        PanelFile::Model(saved) => saved,
    };
    let panel = mapped(saved.panel().clone())?;
    let as_saved = saved.params().clone().with("model", saved.method().name());
    let wanted = as_saved.clone().merged(params);
    if wanted == as_saved && panel.has_same_map(saved.panel()) {
        return Ok(saved);
    }
    let known = Job::Fit.parameters(registry, &wanted)?;
    params.reject_unknown(&known)?;
    context.warn(format!(
        "{}: the map or model differs from the saved one, so the panel is fitted again",
        file.path.display()
    ));
    let of_phasing = |params: &Params| params.only(&PhaseOptions::describe());
    let panel = if of_phasing(&wanted) == of_phasing(&as_saved) { panel } else { panel.as_typed() };
    model(panel, registry, &wanted.only(&known), context)
}

/// Fits a model to every contig of `panel`.
pub fn fit(panel: Panel, registry: &Registry, params: &Params, context: &Context) -> Result<Model> {
    model(panel, registry, params, context)?.fit(context)
}
