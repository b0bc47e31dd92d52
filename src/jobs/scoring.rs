//! Scoring coding changes, from names and parameters.

#[cfg(feature = "io")]
use std::path::Path;

#[cfg(feature = "io")]
use crate::io::{ScoreFormat, ScoreWriter};
use crate::{
    Context, Error, ErrorKind, Parameter, Parameters, Params, Registry, Result,
    params::parameters,
    scoring::{
        ChangeOptions, Changes, DigestOptions, FitOptions, Formula, HUMAN_EXOME, Prior,
        ScoreOptions, Scores,
    },
};

parameters! {
    struct FormulaChoice {
        /// Evolutionary models or .hws files: a*b is a product, 0.7*a+0.3*b a mixture, and a,b compares.
        model: String = "trinucleotide".into(),
    }
}

fn own_parameters() -> Vec<Parameter> {
    let steps = [ScoreOptions::describe(), FitOptions::describe(), DigestOptions::describe()];
    [FormulaChoice::describe(), steps.concat()].concat()
}

/// Every key that [`score`] takes. Those of [`ChangeOptions`] belong to making the changes.
pub fn score_parameters(registry: &Registry) -> Vec<Parameter> {
    let of_models = registry.evolutionary_models().iter().flat_map(|model| model.parameters());
    own_parameters().into_iter().chain(of_models).collect()
}

/// Ranks `changes`. If they have observations, it also compares the models, and may fit them first.
///
/// With the feature `io`, a model, `matrix` and `codon_usage` may each be the path of a file.
pub fn score(
    changes: &Changes,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Scores> {
    score_with(changes, None, registry, params, context)
}

/// As [`score`], with a `saved` model from memory. It is the default, and a formula calls it "saved".
pub fn score_with(
    changes: &Changes,
    saved: Option<&Formula>,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<Scores> {
    params.reject_unknown(&score_parameters(registry))?;
    // A model or table that is given is meant to be used.
    let mut implied = saved.map_or(Params::new(), |_| Params::new().with("model", "saved"));
    for (table, key, name) in
        [("matrix", "model", "matrix"), ("codon_usage", "prior", "codon-usage")]
    {
        match (params.get(table), params.get(key).and_then(|value| value.as_str())) {
            (Some(_), None) => implied = implied.with(key, name),
            (Some(_), Some(chosen)) if !chosen.to_ascii_lowercase().contains(name) => {
                context.warn(format!("{table} is not used, since the {key} is not {name}"));
            }
            _ => {}
        }
    }
    let params = implied.merged(params);
    #[cfg(feature = "io")]
    let params = with_tables_read(params)?;

    let fit: FitOptions = params.parse()?;
    fit.fixed_names().try_for_each(|name| registry.evolutionary_model(name).map(drop))?;
    let find = |name: &str| -> Result<Formula> {
        let given = saved.filter(|_| name == "saved").cloned();
        let formula = given.map_or_else(|| formula_named(name, registry, &params), Ok)?;
        if fit.fit && registry.evolutionary_model(name).is_err() {
            context.warn(format!(
                "{name} is a fit already; if it saw these genes, the cross-validated AUC is too high"
            ));
        }
        Ok(formula)
    };
    let list = params.parse::<FormulaChoice>()?.model;
    // A lone path may hold any sign.
    let formulas = match find(&list) {
        Ok(formula) => vec![(list, formula)],
        Err(error) if error.kind() == ErrorKind::Plugin => return Err(error),
        Err(_) => (Formula::split_list(&list)?.into_iter())
            .map(|text| Ok((text.to_owned(), Formula::parse(text, &find)?)))
            .collect::<Result<_>>()?,
    };
    Scores::new(changes, &formulas, &params.parse()?, &fit, &params.parse()?, context)
}

/// Opens each output of a run, unless it would replace one of `inputs`, a file that `params` names or
/// another output.
#[cfg(feature = "io")]
pub fn score_writers<'a>(
    outputs: impl IntoIterator<Item = (&'a Path, ScoreFormat)>,
    inputs: impl IntoIterator<Item = &'a Path>,
    has_observed: bool,
    params: &'a Params,
) -> Result<Vec<ScoreWriter>> {
    let mut taken = Vec::from_iter(inputs);
    for text in ["model", "matrix", "codon_usage"].map(|key| params.get(key)?.as_str()) {
        let names =
            text.into_iter().flat_map(|text| text.split(['+', '*', ',', '(', ')']).chain([text]));
        taken.extend(names.map(|name| Path::new(name.trim())).filter(|path| path.is_file()));
    }
    let (outputs, mut writers) = (Vec::from_iter(outputs), Vec::new());
    crate::io::refuse_overwrites(outputs.iter().map(|own| own.0), taken)?;
    for (path, format) in outputs {
        if format.needs_observed() && !has_observed {
            return Err(Error::usage("ROC curves need observed variants, as from --observed"));
        } else if format == ScoreFormat::Plot
            && path.extension().is_some()
            && ScoreFormat::of(path)? != format
        {
            return Err(Error::usage("the plot is SVG; end its name in .svg"));
        }
        writers.push(ScoreWriter::create(path, format)?);
    }
    Ok(writers)
}

fn formula_named(name: &str, registry: &Registry, params: &Params) -> Result<Formula> {
    let (built_in, _, saved) = HUMAN_EXOME;
    match registry.evolutionary_model(name) {
        Ok(model) => Formula::of(model, params),
        Err(_) if name.eq_ignore_ascii_case(built_in) => {
            Formula::load(saved, &|name| registry.evolutionary_model(name))
        }
        #[cfg(feature = "io")]
        Err(_) if name.contains(['.', '/']) || Path::new(name).is_file() => {
            crate::io::read_formula(name.as_ref(), registry)
        }
        Err(unknown) => Err(Error::usage(format!("{unknown}, {built_in}"))),
    }
}

#[cfg(feature = "io")]
fn with_tables_read(mut params: Params) -> Result<Params> {
    let path = |params: &Params, key| params.get(key)?.as_str().map(std::path::PathBuf::from);
    if let Some(path) = path(&params, "matrix") {
        params = params.with("matrix", crate::io::read_substitution_matrix(&path)?);
    }
    if let Some(path) = path(&params, "codon_usage") {
        params = params.with("codon_usage", crate::io::read_codon_usage(&path)?.to_vec());
    }
    Ok(params)
}

/// The kind, name, summary and parameters of each model, each prior and the job.
pub(super) fn methods(
    registry: &Registry,
) -> impl Iterator<Item = (&str, &str, &str, Vec<Parameter>)> {
    let kind = "evolutionary-model";
    let models = registry.evolutionary_models().iter();
    let job = [own_parameters(), ChangeOptions::describe()].concat();
    (models.map(move |model| (kind, model.name(), model.summary(), model.parameters())))
        .chain([(kind, HUMAN_EXOME.0, HUMAN_EXOME.1, Vec::new())])
        .chain(Prior::ALL.map(|(_, name, summary)| ("prior", name, summary, Vec::new())))
        .chain([("job", "score", "ranks coding changes", job)])
}
