//! Each task as a name and parameters: the layer that the command line and the C API share.

use std::sync::Arc;

use crate::{
    Context, Error, Model, Parameter, Parameters, Params, Registry, Result, Table,
    data::{Genotypes, Panel},
    haplotype::ImputeOptions,
    params::parameters,
    prediction::{self, PredictOptions, PredictionSink, Summary},
    tagging::{self, EvaluateOptions, Evaluation, TagName, TagOptions, TagSelector, TagSet, Tags},
};

parameters! {
    struct ModelChoice {
        /// The haplotype model.
        model: String = "ls-het".into(),
    }
}

parameters! {
    struct SelectorChoice {
        /// The tag selector.
        method: String = "accuracy".into(),
    }
}

/// A task that takes parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Job {
    /// [`fit`] and [`model`].
    Fit,
    /// [`tag`].
    Tag,
    /// [`predict`].
    Predict,
    /// [`evaluate`].
    Evaluate,
}

impl Job {
    /// The job's own parameters, without those of the methods that it uses.
    fn own_parameters(self) -> Vec<Parameter> {
        match self {
            Self::Fit => ModelChoice::describe(),
            Self::Tag => [SelectorChoice::describe(), TagOptions::describe()].concat(),
            Self::Predict => [PredictOptions::describe(), ImputeOptions::describe()].concat(),
            Self::Evaluate => EvaluateOptions::describe(),
        }
    }

    /// Every key that the job takes, given the methods that `params` names.
    pub fn parameters(self, registry: &Registry, params: &Params) -> Result<Vec<Parameter>> {
        let of_methods = match self {
            Self::Fit => registry.model(&params.parse::<ModelChoice>()?.model)?.parameters(),
            Self::Tag => selector(registry, params)?.parameters(),
            Self::Predict => Vec::new(),
            Self::Evaluate => {
                [Self::Tag.parameters(registry, params)?, ImputeOptions::describe()].concat()
            }
        };
        Ok([self.own_parameters(), of_methods].concat())
    }

    fn check(self, registry: &Registry, params: &Params) -> Result<()> {
        params.reject_unknown(&self.parameters(registry, params)?)
    }
}

fn selector(registry: &Registry, params: &Params) -> Result<Arc<dyn TagSelector>> {
    registry.selector(&params.parse::<SelectorChoice>()?.method)
}

/// A model of `panel` that is fitted only as far as later jobs need it.
pub fn model(
    panel: Panel,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Model> {
    Job::Fit.check(registry, params)?;
    Ok(Model::new(
        panel,
        registry.model(&params.parse::<ModelChoice>()?.model)?,
        params,
        context.seed(),
    ))
}

/// The model in a file written by `fit`, or else a [`model`] of the panel in the file, or of `only`
/// one chromosome of it. A saved model is fitted again if `map` or `params` differ from its own.
#[cfg(feature = "io")]
pub fn open(
    path: &std::path::Path,
    map: Option<&crate::data::GeneticMap>,
    only: Option<&str>,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Model> {
    use crate::io::{PanelFile, read_panel_or_model};

    let mapped =
        |panel: Panel| map.into_iter().try_fold(panel, |panel, map| panel.with_map(map, context));
    let saved = match read_panel_or_model(path, only, registry, context)? {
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
        path.display()
    ));
    model(panel, registry, &wanted.only(&known), context)
}

/// Fits a model to every contig of `panel`.
pub fn fit(panel: Panel, registry: &Registry, params: &Params, context: &Context) -> Result<Model> {
    model(panel, registry, params, context)?.fit(context)
}

/// Ranks tag SNPs.
pub fn tag(model: &Model, registry: &Registry, params: &Params, context: &Context) -> Result<Tags> {
    Job::Tag.check(registry, params)?;
    tagging::tag(model, &*selector(registry, params)?, &params.parse()?, params, context)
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

/// Scores `tags`, or else the tags that `params` asks for beside ldSelect's, on `truth` or else on
/// samples held out of the panel.
pub fn evaluate(
    model: &Model,
    truth: Option<&Genotypes>,
    tags: Option<&[TagName]>,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Evaluation> {
    Job::Evaluate.check(registry, params)?;
    let (options, tag_options): (EvaluateOptions, TagOptions) = (params.parse()?, params.parse()?);
    if tags.is_none() && tag_options.count == 0 {
        return Err(Error::usage("give a list of tags to evaluate, or a count of tags to choose"));
    }
    let split;
    let (model, truth) = match truth {
        Some(truth) => (model, truth),
        None => {
            split = tagging::hold_out(model, options.held_out, context)?;
            (&split.0, &split.1)
        }
    };
    let mut sets = Vec::new();
    if let Some(names) = tags {
        let prefix = if tag_options.count == 0 {
            names
        } else {
            &names[..tag_options.count.min(names.len())]
        };
        sets.push(TagSet::from_names("given", prefix, model.panel(), context)?);
    } else {
        let mut selectors = vec![selector(registry, params)?, registry.selector("ldselect")?];
        selectors.dedup_by(|a, b| a.name() == b.name());
        for selector in selectors {
            sets.push(TagSet::new(
                selector.name(),
                &tagging::tag(model, &*selector, &tag_options, params, context)?,
            ));
        }
    }
    tagging::evaluate(model, truth, &sets, &options, &params.parse()?, context)
}

/// Every method and job, with one row for each of its parameters.
pub fn methods(registry: &Registry) -> Table {
    let models = registry.models().iter().map(|m| ("model", m.name(), m.summary(), m.parameters()));
    let selectors =
        registry.selectors().iter().map(|s| ("selector", s.name(), s.summary(), s.parameters()));
    let jobs = [
        (Job::Fit, "fit", "fits a haplotype model"),
        (Job::Tag, "tag", "ranks tag SNPs"),
        (Job::Predict, "predict", "imputes untyped sites"),
        (Job::Evaluate, "evaluate", "scores tags on held-out samples"),
    ];
    let jobs = jobs.map(|(job, name, summary)| ("job", name, summary, job.own_parameters()));
    let mut rows = Vec::new();
    for (kind, name, summary, parameters) in models.chain(selectors).chain(jobs) {
        rows.push([kind, name, "", "", summary].map(String::from));
        for Parameter { name: key, default, help } in parameters {
            let default = default.as_str().map_or_else(|| default.to_string(), String::from);
            rows.push([kind.into(), name.into(), key, default, help]);
        }
    }
    let names = ["kind", "name", "parameter", "default", "description"].into_iter().enumerate();
    names.fold(Table::new(), |table, (column, name)| {
        table.text(name, rows.iter().map(|row| &row[column]))
    })
}
