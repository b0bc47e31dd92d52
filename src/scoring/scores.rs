//! Scoring from start to end: fit, weigh, rank and compare.

use serde_json::Value;

use super::{
    ChangeId, Changes, Comparison, DigestOptions, FitOptions, Formula, Normalisation, Peptides,
    Posterior, Prior,
    evaluate::{curve, gene_folds},
    posterior::Weighing,
};
use crate::{
    Context, Error, Result,
    params::{parameters, require_within},
    stats::Levels,
};

parameters! {
    /// How changes are weighed and how many are kept.
    pub struct ScoreOptions {
        /// The prior, or several to compare, separated by commas.
        prior: String = "neutral".into(),
        /// For the codon-usage prior: a file of counts, or 64 counts from AAA to TTT; by default, the input's.
        codon_usage: Value = Value::Null,
        /// Posteriors add up to 1 over all of the input, or in each codon.
        normalise: Normalisation = Normalisation::All,
        /// Keep only this many of the likeliest changes.
        top: Option<usize> = None,
        /// Keep only this share of the changes, rounded up.
        top_fraction: Option<f64> = None,
    }
}

impl ScoreOptions {
    fn kept(&self, valid: usize) -> Result<usize> {
        let fraction = self.top_fraction.unwrap_or(1.0);
        require_within("top_fraction", fraction, 0.0..=1.0)?;
        // A product such as 0.07 * 100 comes out just above 7.
        let share = (fraction * valid as f64 * (1.0 - 1e-12)).ceil() as usize;
        match share.min(self.top.unwrap_or(valid)) {
            0 => Err(Error::usage("top and top_fraction must be above 0")),
            kept => Ok(kept),
        }
    }

    fn priors(&self, changes: &Changes) -> Result<Vec<(Prior, [f64; 64])>> {
        let usage: Option<Vec<f64>> = serde_json::from_value(self.codon_usage.clone())
            .map_err(|_| Error::usage("parameter codon_usage must be a file or 64 counts"))?;
        let prior = |name: &str| {
            let prior = Prior::named(name)?;
            Ok((prior, prior.probabilities(changes, usage.as_deref())?))
        };
        self.prior.split(',').map(prior).collect()
    }
}

/// Changes ranked by the first of their posteriors.
pub struct Scores {
    posteriors: Vec<Posterior>,
    ranked: Vec<ChangeId>,
    comparison: Option<Comparison>,
    digest: DigestOptions,
}

impl Scores {
    /// Scores `changes` by each named formula under each prior. If they have observations, compares
    /// the results on those.
    pub fn new(
        changes: &Changes,
        formulas: &[(String, Formula)],
        options: &ScoreOptions,
        fit: &FitOptions,
        digest: &DigestOptions,
        context: &Context,
    ) -> Result<Self> {
        digest.check()?;
        require_within("folds", fit.folds, 1..=100)?;
        require_within("pseudocount", fit.pseudocount, 0.001..=1e9)?;
        if formulas.is_empty() {
            return Err(Error::usage("no model is given"));
        } else if fit.fit && !changes.has_observed() {
            return Err(Error::usage("fitting needs observed variants"));
        }
        let (codons, tally) = (&changes.index.kinds, changes.tally(|_| true));
        let kept = options.kept(tally.possible.iter().sum::<f64>() as usize)?;
        let priors = options.priors(changes)?;
        let folds = if fit.fit { gene_folds(changes, fit.folds) } else { Vec::new() };
        if folds.len() == 1 {
            context.warn("the fit is tested on its own training data, so its AUC is too high");
        }
        let folds = if folds.len() > 1 { folds } else { Vec::new() };

        let (mut posteriors, mut curves) = (Vec::new(), Vec::new());
        context.stage("scoring", formulas.len() as u64);
        for (name, formula) in formulas {
            // One fit without each fold, and a last one to everything.
            let fits = context.map(folds.len() + 1, |fold| match folds.get(fold) {
                _ if !fit.fit => Ok(formula.clone()),
                Some(held_out) => formula.fitted(codons, &tally.without(held_out), fit, context),
                None => formula.fitted(codons, &tally, fit, context),
            })?;
            let formula = &fits[folds.len()];
            for (prior, probabilities) in &priors {
                let weighing =
                    Weighing::new(codons, &tally.possible, probabilities, options.normalise);
                let (_, total) = weighing.weights(formula).map_err(|error| error.at(name))?;
                let scores = |formula: &Formula| -> Result<Vec<f64>> {
                    Ok(weighing.weights(formula)?.0.iter().map(|weight| weight / total).collect())
                };
                let own = scores(formula)?;
                let (model, levels) = (name.clone(), Levels::new(&own));
                let (formula, changes) = (formula.clone(), changes.clone());
                if changes.has_observed() {
                    let held_out = fits[..folds.len()].iter().map(scores);
                    let roc = match folds.is_empty() {
                        true => curve([(&tally, own)]),
                        false => curve(folds.iter().zip(held_out.collect::<Result<Vec<_>>>()?)),
                    };
                    curves.push((name.clone(), *prior, roc));
                }
                posteriors.push(Posterior { model, prior: *prior, formula, changes, levels });
            }
            context.advance(1)?;
        }
        let ranked = posteriors[0].rank(&tally.possible, kept, context)?;
        let comparison =
            changes.has_observed().then(|| Comparison { curves, folds: folds.len().max(1) });
        Ok(Self { posteriors, ranked, comparison, digest: digest.clone() })
    }

    /// The changes that were scored.
    pub fn changes(&self) -> &Changes {
        &self.posteriors[0].changes
    }

    /// Each model under each prior. The first gives the ranking.
    pub fn posteriors(&self) -> &[Posterior] {
        &self.posteriors
    }

    /// The changes that are kept, the likeliest first, with ties in the order of the input.
    pub fn ranked(&self) -> &[ChangeId] {
        &self.ranked
    }

    /// The ROC curves. Fails if nothing was observed.
    pub fn comparison(&self) -> Result<&Comparison> {
        self.comparison.as_ref().ok_or_else(|| Error::usage("ROC curves need observed variants"))
    }

    /// The variant peptides of the changes that are kept.
    pub fn peptides(&self, context: &Context) -> Result<Peptides<'_>> {
        Peptides::new(self, &self.digest, context)
    }
}
