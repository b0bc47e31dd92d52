//! What an evolutionary model sees, and what it must provide.

use super::code::{GeneticCode, mass_shift_da};
use crate::{Parameter, Params, Result};

/// The single-base changes of a codon. Change `3 p + k` puts, at position `p`, the `k`th of the
/// three other bases in the order A, C, G, T.
pub const CHANGES_PER_CODON: usize = 9;

/// A sense codon in its surroundings, on the coding strand. Bases are 0 to 3 for A, C, G and T.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Codon {
    /// The three bases, all known.
    pub bases: [u8; 3],
    /// The 5' neighbour of each base, or 4 if unknown. At an exon's edge it is outside the exon.
    pub before: [u8; 3],
    /// The 3' neighbour of each base, likewise.
    pub after: [u8; 3],
    /// CpG per base in the coding sequence within 150 bases, in steps of 0.02, from 0 to 7.
    pub cpg_level: u8,
    /// The one-letter amino acid.
    pub amino_acid: u8,
    /// The one-letter amino acid after each change, or `*`.
    pub changed_amino_acids: [u8; CHANGES_PER_CODON],
}

impl Codon {
    /// A codon whose outer neighbours are unknown.
    pub(crate) fn new(bases: [u8; 3], code: &GeneticCode) -> Self {
        let mut codon = Self {
            bases,
            before: [super::UNKNOWN_BASE, bases[0], bases[1]],
            after: [bases[1], bases[2], super::UNKNOWN_BASE],
            cpg_level: 0,
            amino_acid: code.translate(bases),
            changed_amino_acids: [0; CHANGES_PER_CODON],
        };
        codon.changed_amino_acids = std::array::from_fn(|c| code.translate(codon.changed(c)));
        codon
    }

    /// The base that a change replaces.
    pub fn reference(&self, change: usize) -> u8 {
        self.bases[change / 3]
    }

    /// The base that a change puts in.
    pub fn alternate(&self, change: usize) -> u8 {
        let rank = (change % 3) as u8;
        rank + u8::from(rank >= self.reference(change))
    }

    /// The bases after a change.
    pub fn changed(&self, change: usize) -> [u8; 3] {
        let mut bases = self.bases;
        bases[change / 3] = self.alternate(change);
        bases
    }

    /// The letters of the amino acid before a change, and after it.
    pub(super) fn amino_acids(&self, change: usize) -> [u8; 2] {
        [self.amino_acid, self.changed_amino_acids[change]]
    }

    /// Whether a change is between A and G or between C and T.
    pub fn is_transition(&self, change: usize) -> bool {
        self.reference(change) ^ self.alternate(change) == 2
    }

    /// The paper's `M`: whether a change is between amino acids whose masses can be told apart.
    pub(super) fn is_valid(&self, change: usize, tolerance_da: f64) -> bool {
        mass_shift_da(self.amino_acid, self.changed_amino_acids[change]).abs() > tolerance_da
    }
}

/// What a model is fitted to. The arrays have [`CHANGES_PER_CODON`] entries for each codon.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Evidence<'a> {
    /// The distinct codons of the input.
    pub codons: &'a [Codon],
    /// How often each change was seen. In a mixture, this model's share of that.
    pub observed: &'a [f64],
    /// The chances that each change had: `observed` is expected in proportion to this times the
    /// likelihood. It is 0 where a change is not valid.
    pub exposure: &'a [f64],
    /// The number of observations that a starting value is worth.
    pub pseudocount: f64,
}

/// The relative likelihood of each single-base change of a codon.
///
/// A model holds no state. Its parameters are a list of numbers that the caller keeps, saves and
/// passes back, and every call takes a batch of plain arrays, so a table of C functions can stand
/// behind it.
pub trait EvolutionaryModel: Send + Sync {
    /// The name that selects it.
    fn name(&self) -> &str;

    /// One line on what it is.
    fn summary(&self) -> &str;

    /// The plugin that it was loaded from, which saved files record.
    fn plugin(&self) -> Option<&str> {
        None
    }

    /// The keys that [`values`](Self::values) reads.
    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// Its numbers before any fitting.
    fn values(&self, params: &Params) -> Result<Vec<f64>>;

    /// Writes [`CHANGES_PER_CODON`] finite numbers of at least 0 for each codon, on any one scale.
    /// `values` may come from a file, and must be checked.
    fn likelihoods(&self, values: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()>;

    /// The numbers that best explain `evidence`, given those of before any fitting.
    fn fit(&self, values: &[f64], _evidence: Evidence) -> Result<Vec<f64>> {
        Ok(values.to_vec())
    }
}

/// Each codon with each of its changes, in the order of a batch.
pub(super) fn each_change(codons: &[Codon]) -> impl Iterator<Item = (&Codon, usize)> {
    codons.iter().flat_map(|codon| (0..CHANGES_PER_CODON).map(move |change| (codon, change)))
}
