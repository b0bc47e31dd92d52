//! Each task as a name and parameters: the layer that the command line and the C API share.

mod calling;
#[cfg(feature = "io")]
mod calling_files;
#[cfg(feature = "io")]
mod calling_inputs;
mod plugins;
mod scoring;
mod study;
#[cfg(feature = "io")]
mod study_files;

use std::sync::Arc;

pub use calling::{call, simulate};
#[cfg(feature = "io")]
pub use calling_files::{CallFiles, call_files, simulate_files};
#[cfg(feature = "io")]
pub use calling_inputs::{ArrayFiles, OpenedIntensities};
pub use plugins::check_plugin;
#[cfg(feature = "io")]
pub use scoring::score_writers;
pub use scoring::{score, score_parameters, score_with};
pub use study::{CONCORDANCE_TABLES, CallSets, concordance, multifilter, power, power_of_calls};
#[cfg(feature = "io")]
pub use study_files::{CallSetFiles, MultifilterFiles, multifilter_files};

use crate::{
    Context, Error, Model, Parameter, Parameters, Params, Registry, Result, Table,
    data::{Genotypes, Panel},
    haplotype::{self, CompareOptions, Comparison, HaplotypeMethod, ImputeOptions, PhaseOptions},
    params::parameters,
    prediction::{self, PredictOptions, PredictionSink, SampleOptions, Summary},
    tagging::{
        self, Contender, DesignInputs, DesignOptions, EvaluateOptions, Evaluation, TagName,
        TagOptions, TagSelector, Tags,
    },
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

parameters! {
    struct ModelsChoice {
        /// The models to compare, with commas between them; by default all.
        models: Option<String> = None,
    }
}

parameters! {
    struct ContenderChoice {
        /// The selectors, with commas between them; without lists of tags, by default accuracy,ldselect.
        method: Option<String> = None,
        /// The model under which the information of tags is measured; by default the one that predicts.
        information_model: Option<String> = None,
    }
}

/// A task that takes parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Job {
    /// [`fit`] and [`model`].
    Fit,
    /// [`compare`].
    Compare,
    /// [`tag`].
    Tag,
    /// [`predict`].
    Predict,
    /// [`sample`].
    Sample,
    /// [`evaluate`].
    Evaluate,
}

impl Job {
    /// The job's own parameters, without those of the methods that it uses.
    fn own_parameters(self) -> Vec<Parameter> {
        match self {
            Self::Fit => [ModelChoice::describe(), PhaseOptions::describe()].concat(),
            Self::Sample => SampleOptions::describe(),
            Self::Tag => {
                [SelectorChoice::describe(), TagOptions::describe(), DesignOptions::describe()]
                    .concat()
            }
            Self::Predict => [PredictOptions::describe(), ImputeOptions::describe()].concat(),
            Self::Compare => {
                [ModelsChoice::describe(), CompareOptions::describe(), PhaseOptions::describe()]
                    .concat()
            }
            Self::Evaluate => [ContenderChoice::describe(), EvaluateOptions::describe()].concat(),
        }
    }

    /// Every key that the job takes, given the methods that `params` names.
    pub fn parameters(self, registry: &Registry, params: &Params) -> Result<Vec<Parameter>> {
        let of_methods = match self {
            Self::Fit => registry.model(&params.parse::<ModelChoice>()?.model)?.parameters(),
            Self::Tag => selector(registry, params)?.parameters(),
            Self::Predict | Self::Sample => Vec::new(),
            Self::Compare => {
                compared(registry, params)?.iter().flat_map(|method| method.parameters()).collect()
            }
            Self::Evaluate => {
                let of_selectors = evaluated(registry, params, false)?
                    .into_iter()
                    .flat_map(|selector| selector.parameters());
                [TagOptions::describe(), ImputeOptions::describe(), of_selectors.collect()].concat()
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

/// The methods in a list of names with commas between them, each once.
fn listed<T>(names: &str, find: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let names: Vec<_> = names.split(',').map(|name| name.trim().to_ascii_lowercase()).collect();
    names
        .iter()
        .enumerate()
        .filter(|(index, name)| !names[..*index].contains(name))
        .map(|(_, name)| find(name))
        .collect()
}

fn compared(registry: &Registry, params: &Params) -> Result<Vec<Arc<dyn HaplotypeMethod>>> {
    let names = params.parse::<ModelsChoice>()?.models;
    names.map_or_else(
        || Ok(registry.models().to_vec()),
        |names| listed(&names, |name| registry.model(name)),
    )
}

fn evaluated(
    registry: &Registry,
    params: &Params,
    has_lists: bool,
) -> Result<Vec<Arc<dyn TagSelector>>> {
    match params.parse::<ContenderChoice>()?.method {
        None if has_lists => Ok(Vec::new()),
        names => {
            listed(names.as_deref().unwrap_or("accuracy,ldselect"), |name| registry.selector(name))
        }
    }
}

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
    use crate::io::{PanelFile, read_panel_or_model};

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

/// Ranks tag SNPs.
pub fn tag(model: &Model, registry: &Registry, params: &Params, context: &Context) -> Result<Tags> {
    design(model, &DesignInputs::default(), registry, params, context)
}

/// `params`, set so that [`design`] fills the tables of `substitutes` and of `accuracy` if they are wanted.
pub fn design_params(params: &Params, substitutes: bool, accuracy: bool) -> Params {
    let implied = Params::new().with("substitutes", if substitutes { 3 } else { 0 });
    let params = implied.merged(params);
    if accuracy { params.with("estimate", true) } else { params }
}

/// Ranks tag SNPs under a designer's constraints.
pub fn design(
    model: &Model,
    inputs: &DesignInputs,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Tags> {
    Job::Tag.check(registry, params)?;
    tagging::design(model, &*selector(registry, params)?, inputs, params, context)
}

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

/// The HTML report of an evaluation of `model`. If that has no recombination rates, `ls-het` gives them.
#[cfg(feature = "io")]
pub fn evaluation_report(
    evaluation: &Evaluation,
    model: &Model,
    registry: &Registry,
    context: &Context,
) -> Result<String> {
    let copying = self::model(model.panel().clone(), registry, &Params::new(), context)?;
    let source =
        if model.fitted(0, context)?.as_li_stephens().is_some() { model } else { &copying };
    crate::report::evaluation_report(evaluation, &source.rates(context)?)
}

/// Scores labelled `lists` of tags, and the selectors that `params` names, on `truth` or else on
/// samples held out of the panel.
pub fn evaluate(
    model: &Model,
    truth: Option<&Genotypes>,
    lists: Vec<(String, Vec<TagName>)>,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Evaluation> {
    Job::Evaluate.check(registry, params)?;
    let selectors = evaluated(registry, params, !lists.is_empty())?;
    let mut labels: Vec<_> = selectors
        .iter()
        .map(|selector| selector.name())
        .chain(lists.iter().map(|list| list.0.as_str()))
        .collect();
    labels.sort_unstable();
    if let Some(pair) = labels.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Error::usage(format!("two tag sets are both called {}", pair[0])));
    }
    let lists = lists.into_iter().map(|(label, names)| Contender::List(label, names));
    let contenders: Vec<_> = lists.chain(selectors.into_iter().map(Contender::Selector)).collect();
    let information = params
        .parse::<ContenderChoice>()?
        .information_model
        .map(|name| registry.model(&name))
        .transpose()?;
    tagging::evaluate(model, truth, &contenders, information, params, context)
}

/// Every method and job, with one row for each of its parameters.
pub fn methods(registry: &Registry) -> Table {
    let models = registry.models().iter().map(|m| ("model", m.name(), m.summary(), m.parameters()));
    let selectors =
        registry.selectors().iter().map(|s| ("selector", s.name(), s.summary(), s.parameters()));
    let jobs = [
        (Job::Fit, "fit", "fits a haplotype model"),
        (Job::Compare, "compare", "compares haplotype models by code length"),
        (Job::Tag, "tag", "ranks tag SNPs"),
        (Job::Predict, "predict", "imputes untyped sites"),
        (Job::Sample, "sample", "draws haplotypes from a model"),
        (Job::Evaluate, "evaluate", "scores tags on held-out samples"),
    ];
    let jobs = jobs.map(|(job, name, summary)| match job {
        #[cfg(feature = "io")]
        Job::Predict => (
            "job",
            name,
            summary,
            [job.own_parameters(), crate::io::WriteOptions::describe()].concat(),
        ),
        _ => ("job", name, summary, job.own_parameters()),
    });
    let mut rows = Vec::new();
    let jobs = calling::methods(registry).chain(jobs);
    for (kind, name, summary, parameters) in
        models.chain(selectors).chain(jobs).chain(scoring::methods(registry))
    {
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
