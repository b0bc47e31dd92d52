//! HKY85 and TN93. A change's rate is the new base's frequency, times a ratio if it is a transition.
//!
//! The values are the ratios, then the frequencies of A, C, G and T. HKY85 has a ratio for each
//! codon position, and TN93 has one for purines and one for pyrimidines.

use super::{enrichment, gather};
use crate::{
    Error, Parameter, Parameters, Params, Result,
    error::bail,
    params::parameters,
    scoring::{Codon, Evidence, EvolutionaryModel, file::saved_values, model::each_change},
};

/// Rates and frequencies are fitted in turn. Twelve or sixteen cells settle well within this.
const FIT_ROUNDS: usize = 100;

/// Each value rests on many observations, so it needs only to be kept above zero.
const PSEUDOCOUNT: f64 = 0.5;

parameters! {
    struct Hky85Options {
        /// The ratio of a transition's rate to a transversion's, at each codon position.
        kappa: [f64; 3] = [6.37, 8.69, 28.60],
        /// The frequencies of A, C, G and T.
        hky85_frequencies: [f64; 4] = [0.25; 4],
    }
}

parameters! {
    struct Tn93Options {
        /// The ratios of A-G and of C-T changes to transversions; by default, fitted to human variants.
        tn93_ratios: Option<[f64; 2]> = None,
        /// The frequencies of A, C, G and T; by default, fitted with the ratios.
        tn93_frequencies: Option<[f64; 4]> = None,
    }
}

#[derive(Clone, Copy)]
pub enum Substitution {
    Hky85,
    Tn93,
}

impl Substitution {
    fn ratios(self) -> usize {
        match self {
            Self::Hky85 => 3,
            Self::Tn93 => 2,
        }
    }

    /// The index of a change's ratio, or one past the last for a transversion.
    fn class(self, codon: &Codon, change: usize) -> usize {
        match self {
            _ if !codon.is_transition(change) => self.ratios(),
            Self::Hky85 => change / 3,
            Self::Tn93 => usize::from(codon.reference(change) % 2),
        }
    }
}

impl EvolutionaryModel for Substitution {
    fn name(&self) -> &str {
        match self {
            Self::Hky85 => "hky85",
            Self::Tn93 => "tn93",
        }
    }

    fn summary(&self) -> &str {
        match self {
            Self::Hky85 => "transitions against transversions, by codon position",
            Self::Tn93 => "two kinds of transition against transversions",
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        match self {
            Self::Hky85 => Hky85Options::describe(),
            Self::Tn93 => Tn93Options::describe(),
        }
    }

    fn values(&self, params: &Params) -> Result<Vec<f64>> {
        let values = match self {
            Self::Hky85 => {
                let options: Hky85Options = params.parse()?;
                [&options.kappa[..], &options.hky85_frequencies].concat()
            }
            Self::Tn93 => {
                let options: Tn93Options = params.parse()?;
                let fitted = saved_values(include_bytes!("../tables/tn93.hws"), self.name())?;
                let ratios = options.tn93_ratios.as_ref().map_or(&fitted[..2], |own| own);
                [ratios, options.tn93_frequencies.as_ref().map_or(&fitted[2..], |own| own)].concat()
            }
        };
        if values.iter().any(|&value| value < 0.0) {
            return Err(Error::usage("ratios and frequencies cannot be negative"));
        }
        Ok(values)
    }

    fn likelihoods(&self, values: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()> {
        if values.len() != self.ratios() + 4 {
            bail!("{} values do not fit", values.len());
        }
        let (ratios, frequencies) = values.split_at(self.ratios());
        for (out, (codon, change)) in out.iter_mut().zip(each_change(codons)) {
            let ratio = ratios.get(self.class(codon, change)).unwrap_or(&1.0);
            *out = ratio * frequencies[usize::from(codon.alternate(change))];
        }
        Ok(())
    }

    fn fit(&self, _: &[f64], evidence: Evidence) -> Result<Vec<f64>> {
        let classes = self.ratios() + 1;
        let (observed, exposure) = gather(evidence, 4 * classes, |codon, change| {
            Some(4 * self.class(codon, change) + usize::from(codon.alternate(change)))
        });
        // The first holds the rate of each class, and the second the frequency of each base.
        let mut margins = [vec![1.0; classes], vec![1.0; 4]];
        for side in (0..2).cycle().take(2 * FIT_ROUNDS) {
            let mut seen = vec![0.0; margins[side].len()];
            let mut due = seen.clone();
            for cell in 0..observed.len() {
                let places = [cell / 4, cell % 4];
                seen[places[side]] += observed[cell];
                due[places[side]] += exposure[cell] * margins[1 - side][places[1 - side]];
            }
            margins[side] = enrichment(&seen, &due, PSEUDOCOUNT);
        }
        let [rates, frequencies] = margins;
        let total: f64 = frequencies.iter().sum();
        let ratios = rates[..classes - 1].iter().map(|rate| rate / rates[classes - 1]);
        Ok(ratios.chain(frequencies.iter().map(|frequency| frequency / total)).collect())
    }
}
