//! Fitting a formula to observed variants. The method is ours, not the paper's.
//!
//! The number of times that a kind of change is seen is taken as Poisson, with a mean in proportion
//! to its likelihood and to the number of places where it can occur. The factors of a product are
//! fitted in turn, each given the others, and a mixture is fitted by EM. Priors play no part.

use super::{
    Evidence, Formula,
    changes::Tally,
    formula::{dot, product},
};
use crate::{Context, Result, params::parameters};

const MAX_ROUNDS: usize = 300;

/// A fit is done when a round moves the log-likelihood by less than this for each observation.
const TOLERANCE: f64 = 1e-7;

parameters! {
    /// How models are fitted.
    pub struct FitOptions {
        /// Fit the models and mixture weights to the observed variants.
        fit: bool = false,
        /// Models whose values are not fitted, separated by commas.
        fixed: String = String::new(),
        /// The number of observations that the starting value of a table's cell is worth.
        pseudocount: f64 = 10.0,
        /// The folds of genes in which a fit is cross-validated; 1 tests on the training data.
        folds: usize = 5,
    }
}

impl FitOptions {
    pub(crate) fn fixed_names(&self) -> impl Iterator<Item = &str> {
        self.fixed.split(',').map(str::trim).filter(|name| !name.is_empty())
    }
}

impl Formula {
    pub(super) fn fitted(
        &self,
        codons: &[super::Codon],
        tally: &Tally,
        options: &FitOptions,
        context: &Context,
    ) -> Result<Self> {
        let Tally { possible, observed } = tally;
        let evidence =
            Evidence { codons, observed, exposure: possible, pseudocount: options.pseudocount };
        let fit = Fit { masses: possible, options };
        let (mut fitted, mut last) = (self.clone(), f64::NEG_INFINITY);
        // Fitting to nothing clears built-in values, which may have seen the held-out genes.
        let nothing = vec![0.0; observed.len()];
        fit.improve(&mut fitted, self, Evidence { observed: &nothing, ..evidence })?;
        let total: f64 = observed.iter().sum();
        for _ in 0..MAX_ROUNDS {
            context.check()?;
            fit.improve(&mut fitted, self, evidence)?;
            let shares = fitted.shares(codons, possible)?;
            let seen = observed.iter().zip(shares).filter(|&(&n, share)| n > 0.0 && share > 0.0);
            let log_likelihood: f64 = seen.map(|(count, share)| count * libm::log(share)).sum();
            if (log_likelihood - last).abs() <= TOLERANCE * total {
                break;
            }
            last = log_likelihood;
        }
        Ok(fitted)
    }
}

struct Fit<'a> {
    masses: &'a [f64],
    options: &'a FitOptions,
}

impl Fit<'_> {
    /// One round. `start` is `formula` as it was before any.
    fn improve(&self, formula: &mut Formula, start: &Formula, evidence: Evidence) -> Result<()> {
        match (formula, start) {
            (Formula::Model(model, values), Formula::Model(_, start)) => {
                if !self.options.fixed_names().any(|name| name.eq_ignore_ascii_case(model.name())) {
                    *values = model.fit(start, evidence)?;
                }
                Ok(())
            }
            (Formula::Product(factors), Formula::Product(starts)) => {
                self.improve_product(factors, starts, evidence)
            }
            (Formula::Mixture(parts), Formula::Mixture(starts)) => {
                self.improve_mixture(parts, starts, evidence)
            }
            _ => unreachable!("fitting keeps the shape of a formula"),
        }
    }

    fn improve_product(
        &self,
        factors: &mut [Formula],
        starts: &[Formula],
        evidence: Evidence,
    ) -> Result<()> {
        let likelihoods = |factor: &Formula| factor.likelihoods(evidence.codons, self.masses);
        let mut current = factors.iter().map(likelihoods).collect::<Result<Vec<_>>>()?;
        for (index, (factor, start)) in factors.iter_mut().zip(starts).enumerate() {
            current[index] = evidence.exposure.to_vec();
            let exposure = current[1..].iter().fold(current[0].clone(), |a, b| product(&a, b));
            self.improve(factor, start, Evidence { exposure: &exposure, ..evidence })?;
            current[index] = likelihoods(factor)?;
        }
        Ok(())
    }

    fn improve_mixture(
        &self,
        parts: &mut [(f64, Formula)],
        starts: &[(f64, Formula)],
        evidence: Evidence,
    ) -> Result<()> {
        let shares = |part: &Formula| part.shares(evidence.codons, self.masses);
        let whole = Formula::Mixture(parts.to_vec()).likelihoods(evidence.codons, self.masses)?;
        let mut weights = Vec::new();
        for ((weight, part), (_, start)) in parts.iter_mut().zip(starts) {
            let mut observed = product(&shares(part)?, evidence.observed);
            for (count, whole) in observed.iter_mut().zip(&whole).filter(|pair| *pair.1 > 0.0) {
                *count *= *weight / whole;
            }
            self.improve(part, start, Evidence { observed: &observed, ..evidence })?;
            let due = dot(&shares(part)?, evidence.exposure);
            weights.push(if due > 0.0 { observed.iter().sum::<f64>() / due } else { 0.0 });
        }
        let total: f64 = weights.iter().sum();
        if total > 0.0 {
            parts.iter_mut().zip(weights).for_each(|(part, weight)| part.0 = weight / total);
        }
        Ok(())
    }
}
