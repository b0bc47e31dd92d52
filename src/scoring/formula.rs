//! Models combined: `a*b` is a product, and `0.7*a + 0.3*b` a mixture.

use std::sync::Arc;

use super::{CHANGES_PER_CODON, Codon, EvolutionaryModel};
use crate::{Error, Params, Result, error::bail};

const MAX_DEPTH: usize = 16;

/// A model with its values, or a combination of such.
#[derive(Clone)]
pub enum Formula {
    /// One model.
    Model(Arc<dyn EvolutionaryModel>, Vec<f64>),
    /// The product of the likelihoods.
    Product(Vec<Formula>),
    /// Weighted parts, each scaled to the same total over the input before they are added.
    Mixture(Vec<(f64, Formula)>),
}

impl Formula {
    /// One model, with the values that `params` gives it.
    pub fn of(model: Arc<dyn EvolutionaryModel>, params: &Params) -> Result<Self> {
        let values = model.values(params).map_err(|error| error.at(model.name()))?;
        Ok(Self::Model(model, values))
    }

    /// Parses names, weights, `*`, `+` and brackets. `find` gives the formula of each name.
    pub fn parse(text: &str, find: &dyn Fn(&str) -> Result<Self>) -> Result<Self> {
        let mut parts = Vec::new();
        for term in split_outside_brackets(text, '+')? {
            let (mut weight, mut factors) = (1.0, Vec::new());
            for factor in split_outside_brackets(term, '*')? {
                let inner = factor.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
                match (inner, factor.parse::<f64>()) {
                    (Some(inner), _) => factors.push(Self::parse(inner, find)?),
                    (None, Ok(number)) => weight *= number,
                    (None, Err(_)) => factors.push(find(factor)?),
                }
            }
            if factors.is_empty() || !(weight.is_finite() && weight >= 0.0) {
                return Err(malformed(text));
            }
            let only = factors.len() == 1;
            parts.push((weight, if only { factors.remove(0) } else { Self::Product(factors) }));
        }
        Ok(if parts.len() == 1 { parts.remove(0).1 } else { Self::Mixture(parts) })
    }

    /// The likelihood of each change of each codon. `masses` says how much of the input each stands
    /// for, which sets the scale of a mixture's parts.
    pub(super) fn likelihoods(&self, codons: &[Codon], masses: &[f64]) -> Result<Vec<f64>> {
        let mut out = vec![0.0; CHANGES_PER_CODON * codons.len()];
        match self {
            Self::Model(model, values) => {
                let place = |error: Error| error.at(format!("model {}", model.name()));
                model.likelihoods(values, codons, &mut out).map_err(place)?;
                if let Some(wrong) = out.iter().find(|value| !(0.0..f64::INFINITY).contains(*value))
                {
                    bail!("model {} gives the likelihood {wrong}", model.name());
                }
            }
            Self::Product(factors) => {
                out.fill(1.0);
                for factor in factors {
                    out = product(&out, &factor.likelihoods(codons, masses)?);
                }
            }
            Self::Mixture(parts) => {
                for (weight, part) in parts {
                    let shares = part.shares(codons, masses)?;
                    out.iter_mut().zip(shares).for_each(|(out, share)| *out += weight * share);
                }
            }
        }
        Ok(out)
    }

    /// The likelihoods, scaled to a total of 1 over `masses` unless that total is 0.
    pub(super) fn shares(&self, codons: &[Codon], masses: &[f64]) -> Result<Vec<f64>> {
        let mut shares = self.likelihoods(codons, masses)?;
        let total = dot(&shares, masses);
        if total > 0.0 {
            shares.iter_mut().for_each(|share| *share /= total);
        }
        Ok(shares)
    }

    /// The items of a list of formulas, which commas separate.
    pub fn split_list(text: &str) -> Result<Vec<&str>> {
        split_outside_brackets(text, ',')
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(super) fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn split_outside_brackets(text: &str, separator: char) -> Result<Vec<&str>> {
    let (mut depth, mut balanced, mut end) = (0_isize, true, 0);
    let splits = |letter: char| {
        let before = &text[..end];
        end += letter.len_utf8();
        depth += isize::from(letter == '(') - isize::from(letter == ')');
        balanced &= (0..=MAX_DEPTH as isize).contains(&depth);
        letter == separator && depth == 0 && !(letter == '+' && awaits_exponent(before))
    };
    let pieces: Vec<_> = text.split(splits).map(str::trim).collect();
    if !balanced || depth != 0 || pieces.contains(&"") {
        return Err(malformed(text));
    }
    Ok(pieces)
}

/// Whether the text ends in a number like `1e`, whose sign is not a sum's.
fn awaits_exponent(text: &str) -> bool {
    let last = text.rsplit(['+', '*', '(', ' ']).next().unwrap_or_default();
    last.strip_suffix(['e', 'E']).is_some_and(|digits| digits.parse::<f64>().is_ok())
}

fn malformed(text: &str) -> Error {
    Error::usage(format!("cannot read the model {text:.80?}; write it like 0.7*a*b+0.3*c"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_of_an_exponent_does_not_split_a_sum() -> Result<()> {
        assert_eq!(
            split_outside_brackets("1e+0*a + b*2.5E+1+c", '+')?,
            ["1e+0*a", "b*2.5E+1", "c"]
        );
        assert_eq!(split_outside_brackets("human-exome+2*e+1e-2*a", '+')?.len(), 3);
        Ok(())
    }
}
