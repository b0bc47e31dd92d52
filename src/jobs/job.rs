//! The jobs on a panel: their parameters, and the methods that those name.

use std::sync::Arc;

use crate::{
    Parameter, Parameters, Params, Registry, Result,
    haplotype::{CompareOptions, HaplotypeMethod, ImputeOptions, PhaseOptions},
    params::parameters,
    prediction::{PredictOptions, RegionOptions, SampleOptions},
    tagging::{DesignOptions, EvaluateOptions, TagOptions, TagSelector},
};

parameters! {
    pub(super) struct ModelChoice {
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
    pub(super) struct ContenderChoice {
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
    /// [`fit`](super::fit) and [`model`](super::model).
    Fit,
    /// [`compare`](super::compare).
    Compare,
    /// [`tag`](super::tag).
    Tag,
    /// [`predict`](super::predict) and [`seams`](super::seams).
    Predict,
    /// [`regions`](super::regions).
    Regions,
    /// [`sample`](super::sample).
    Sample,
    /// [`evaluate`](super::evaluate).
    Evaluate,
}

impl Job {
    /// The job's own parameters, without those of the methods that it uses.
    pub(super) fn own_parameters(self) -> Vec<Parameter> {
        match self {
            Self::Fit => [ModelChoice::describe(), PhaseOptions::describe()].concat(),
            Self::Sample => SampleOptions::describe(),
            Self::Regions => RegionOptions::describe(),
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
            Self::Predict | Self::Regions | Self::Sample => Vec::new(),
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

    /// The keys of `params` that the job takes. Fails on one that `others` do not know either.
    pub fn pick(
        self,
        registry: &Registry,
        params: &Params,
        others: &[Parameter],
    ) -> Result<Params> {
        let own = self.parameters(registry, params)?;
        params.reject_unknown(&[&own, others].concat())?;
        Ok(params.only(&own))
    }

    pub(super) fn check(self, registry: &Registry, params: &Params) -> Result<()> {
        self.pick(registry, params, &[]).map(drop)
    }
}

pub(super) fn selector(registry: &Registry, params: &Params) -> Result<Arc<dyn TagSelector>> {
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

pub(super) fn compared(
    registry: &Registry,
    params: &Params,
) -> Result<Vec<Arc<dyn HaplotypeMethod>>> {
    let names = params.parse::<ModelsChoice>()?.models;
    names.map_or_else(
        || Ok(registry.models().to_vec()),
        |names| listed(&names, |name| registry.model(name)),
    )
}

pub(super) fn evaluated(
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
