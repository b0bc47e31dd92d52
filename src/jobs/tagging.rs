//! Choosing and scoring tags.

use super::job::{ContenderChoice, Job, evaluated, selector};
use crate::{
    Context, Error, Model, Params, Registry, Result,
    data::Genotypes,
    tagging::{self, Contender, DesignInputs, Evaluation, TagName, Tags},
};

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

/// The HTML report of an evaluation of `model`. If that has no recombination rates, `ls-het` gives them.
#[cfg(feature = "io")]
pub fn evaluation_report(
    evaluation: &Evaluation,
    model: &Model,
    registry: &Registry,
    context: &Context,
) -> Result<String> {
    let copying = super::model(model.panel().clone(), registry, &Params::new(), context)?;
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
