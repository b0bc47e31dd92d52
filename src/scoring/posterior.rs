//! Priors, and the posterior of one model under one prior.

use serde::{Deserialize, Serialize};

use super::{
    CHANGES_PER_CODON, ChangeId, Changes, Codon, Formula,
    code::{STOP, bases_of, codon_of},
    formula::{dot, product},
    model::each_change,
};
use crate::{Error, Result, error::bail, stats::Levels};

/// The prior `P(s | M)` of the codon that a change leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prior {
    /// The same for every codon.
    Neutral,
    /// In proportion to the number of valid changes that lead to the codon.
    GeneticCode,
    /// In proportion to that number times the codon's share of all codons.
    CodonUsage,
}

impl Prior {
    /// Each prior with its name and summary, the default first.
    pub const ALL: [(Self, &str, &str); 3] = [
        (Self::Neutral, "neutral", "every codon is as likely"),
        (Self::GeneticCode, "genetic-code", "a codon that more valid changes lead to is likelier"),
        (Self::CodonUsage, "codon-usage", "genetic-code, weighted by how often the codon is used"),
    ];

    /// The prior of this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|prior| prior.1.eq_ignore_ascii_case(name.trim()));
        found
            .map(|prior| prior.0)
            .ok_or_else(|| Error::unknown("prior", name, Self::ALL.map(|prior| prior.1)))
    }

    /// The name.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The probability of each codon, from AAA to TTT. `usage` holds counts in that order; without
    /// it, the codons of `changes` are counted.
    pub fn probabilities(self, changes: &Changes, usage: Option<&[f64]>) -> Result<[f64; 64]> {
        let index = &*changes.index;
        // Validity is symmetric, so as many changes lead to a codon as from it.
        let ways = |codon: usize| {
            let codon = Codon::new(bases_of(codon), &index.code);
            let valid = |&change: &usize| codon.is_valid(change, index.options.mass_tolerance);
            (0..CHANGES_PER_CODON).filter(valid).count() as f64
        };
        let weights: [f64; 64] = match self {
            Self::Neutral => [1.0; 64],
            Self::GeneticCode => std::array::from_fn(ways),
            Self::CodonUsage => {
                let counts =
                    usage.map_or_else(|| Ok(count_codons(changes)), |u| checked(u, changes))?;
                std::array::from_fn(|codon| ways(codon) * counts[codon])
            }
        };
        let total: f64 = weights.iter().sum();
        Ok(weights.map(|weight| weight / total))
    }
}

/// A codon that the input lacks counts one half, so that no change becomes impossible.
fn count_codons(changes: &Changes) -> [f64; 64] {
    let mut counts = [0.0_f64; 64];
    for (index, transcript) in changes.transcripts().iter().enumerate() {
        let codons = transcript.bases.as_chunks().0.iter().zip(changes.protein(index));
        codons.filter(|pair| *pair.1 != b'X').for_each(|pair| counts[codon_of(*pair.0)] += 1.0);
    }
    counts.map(|count| count.max(0.5))
}

fn checked(usage: &[f64], changes: &Changes) -> Result<[f64; 64]> {
    let counts = <[f64; 64]>::try_from(usage).ok();
    let Some(counts) = counts.filter(|c| c.iter().all(|&n| n >= 0.0) && c.iter().any(|&n| n > 0.0))
    else {
        bail!("codon_usage needs 64 counts, none negative and not all 0");
    };
    let mut totals = [0.0; 128];
    for (codon, count) in counts.iter().enumerate() {
        totals[usize::from(changes.index.code.translate(bases_of(codon)))] += count;
    }
    totals[usize::from(STOP)] = 0.0;
    let near = |whole: f64| totals.iter().filter(|t| (*t / whole - 1.0).abs() < 0.05).count() >= 18;
    if near(1.0) || near(100.0) {
        bail!("codon_usage holds shares within each amino acid; counts over all codons are needed");
    }
    Ok(counts)
}

/// Over what the posteriors add up to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Normalisation {
    /// The whole input.
    All,
    /// Each codon, as in the paper.
    Codon,
}

/// What turns likelihoods into posteriors, over the cells of some changes.
pub(super) struct Weighing<'a> {
    codons: &'a [Codon],
    /// The prior of each cell, or 0 where it is not valid.
    priors: Vec<f64>,
    masses: Vec<f64>,
    normalisation: Normalisation,
}

impl<'a> Weighing<'a> {
    pub fn new(
        codons: &'a [Codon],
        possible: &[f64],
        prior: &[f64; 64],
        normalisation: Normalisation,
    ) -> Self {
        let of_cell = |((codon, change), &count): ((&Codon, usize), &f64)| {
            if count > 0.0 { prior[codon_of(codon.changed(change))] } else { 0.0 }
        };
        let priors: Vec<_> = each_change(codons).zip(possible).map(of_cell).collect();
        Self { codons, masses: product(&priors, possible), priors, normalisation }
    }

    /// The weight of each cell, and the total that it is yet to be divided by.
    pub fn weights(&self, formula: &Formula) -> Result<(Vec<f64>, f64)> {
        let likelihoods = formula.likelihoods(self.codons, &self.masses)?;
        let total = dot(&likelihoods, &self.masses);
        if !total.is_normal() {
            bail!("the weights of the changes add up to {total}, and cannot be normalised");
        }
        let mut weights = product(&likelihoods, &self.priors);
        if self.normalisation == Normalisation::All {
            return Ok((weights, total));
        }
        for codon in weights.chunks_mut(CHANGES_PER_CODON) {
            let sum = codon.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            codon.iter_mut().for_each(|weight| *weight /= sum);
        }
        Ok((weights, 1.0))
    }
}

/// The posterior of every change under one model and one prior.
pub struct Posterior {
    /// The model, as it was named.
    pub model: String,
    /// The prior.
    pub prior: Prior,
    /// The model's values, after any fitting.
    pub formula: Formula,
    pub(super) changes: Changes,
    pub(super) levels: Levels,
}

impl Posterior {
    /// The distinct posteriors, the highest first.
    pub fn values(&self) -> &[f64] {
        &self.levels.values
    }

    /// The place of a change's posterior in [`values`](Self::values).
    #[inline]
    pub fn level(&self, id: ChangeId) -> usize {
        self.levels.of_score[self.changes.cell(id)] as usize
    }

    /// The posterior of a change.
    pub fn of(&self, id: ChangeId) -> f64 {
        self.levels.values[self.level(id)]
    }

    /// The `count` likeliest changes, with ties in the order of the input: a counting sort.
    pub(super) fn rank(
        &self,
        possible: &[f64],
        count: usize,
        context: &crate::Context,
    ) -> Result<Vec<ChangeId>> {
        let mut next = vec![0; self.levels.values.len() + 1];
        for (&level, &changes) in self.levels.of_score.iter().zip(possible) {
            next[level as usize + 1] += changes as usize;
        }
        (1..next.len()).for_each(|level| next[level] += next[level - 1]);
        let mut ranked = crate::error::try_filled(ChangeId::default(), count)?;
        let last_level = next.partition_point(|&start| start < count);
        let transcripts = self.changes.transcripts().len();
        context.stage("ranking", transcripts as u64);
        for transcript in 0..transcripts {
            self.changes.visit(transcript, |id, cell| {
                let level = self.levels.of_score[cell] as usize;
                if level < last_level && next[level] < count {
                    ranked[next[level]] = id;
                    next[level] += 1;
                }
            });
            context.advance(1)?;
        }
        Ok(ranked)
    }
}
