//! One change, and its names.

use super::{
    BASES, CHANGES_PER_CODON, Codon, Transcript,
    code::{complement, mass_shift_da, residue_name},
};

/// The number of a change among its [`Changes`](super::Changes). Ids are in the order of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChangeId(u32);

impl ChangeId {
    pub(super) fn new(codon: usize, change: usize) -> Self {
        Self((CHANGES_PER_CODON * codon + change) as u32)
    }

    pub(super) fn codon(self) -> usize {
        self.0 as usize / CHANGES_PER_CODON
    }

    pub(super) fn change(self) -> usize {
        self.0 as usize % CHANGES_PER_CODON
    }
}

/// A single-base change of a transcript.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// The transcript.
    pub transcript: &'a Transcript,
    /// The transcript's place in the input.
    pub transcript_index: usize,
    /// The codon's place in the protein, counted from 0.
    pub residue: usize,
    pub(super) codon: &'a Codon,
    pub(super) change: usize,
}

impl Change<'_> {
    /// The position in the coding sequence, counted from 1.
    pub fn cds_position(&self) -> u32 {
        (3 * self.residue + self.change / 3 + 1) as u32
    }

    fn base_numbers(&self) -> [u8; 2] {
        [self.codon.reference(self.change), self.codon.alternate(self.change)]
    }

    /// The letters of the old and the new base, on the coding strand.
    pub fn bases(&self) -> [u8; 2] {
        self.base_numbers().map(|base| BASES[usize::from(base)])
    }

    /// The position in the genome, or else in the coding sequence.
    pub fn position_bp(&self) -> u32 {
        self.transcript.position_bp(self.cds_position() - 1)
    }

    /// The letters of the old and the new base, on the genome's plus strand.
    pub fn genome_bases(&self) -> [u8; 2] {
        let turned = |base| if self.transcript.is_reverse() { complement(base) } else { base };
        self.base_numbers().map(|base| BASES[usize::from(turned(base))])
    }

    /// The letters of the old and the new amino acid.
    pub fn amino_acids(&self) -> [u8; 2] {
        self.codon.amino_acids(self.change)
    }

    /// The monoisotopic mass that the protein gains.
    pub fn mass_shift_da(&self) -> f64 {
        let [from, to] = self.amino_acids();
        mass_shift_da(from, to)
    }

    /// Appends the name in the coding sequence, such as `c.20A>T`.
    #[inline]
    pub fn push_hgvs_coding(&self, out: &mut String) {
        let [from, to] = self.bases().map(char::from);
        out.push_str("c.");
        out.push_str(itoa::Buffer::new().format(self.cds_position()));
        out.extend([from, '>', to]);
    }

    /// Appends the name in the protein, such as `p.Glu7Val`. A lost start is `p.Met1?`.
    #[inline]
    pub fn push_hgvs_protein(&self, out: &mut String) {
        let [from, to] = self.amino_acids();
        out.push_str("p.");
        out.push_str(residue_name(from));
        out.push_str(itoa::Buffer::new().format(self.residue + 1));
        out.push_str(if (self.residue, from) == (0, b'M') { "?" } else { residue_name(to) });
    }

    /// The name in the protein.
    pub fn hgvs_protein(&self) -> String {
        let mut name = String::new();
        self.push_hgvs_protein(&mut name);
        name
    }
}
