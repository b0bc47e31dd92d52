//! Runs of sites with their calls, and the streams that carry them from a reader to a store.

use super::{BitMatrix, FIRST_COLUMNS, Notes, PackedRows, Sites};
use crate::{Context, Result};

/// Genotype calls as four planes of bits, each with a row a site and two columns a sample.
///
/// The planes are packed rows in a [`Block`], dense rows in a window, and one row in a [`Record`](super::Record).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calls<Plane> {
    /// Set where the haplotype has the site's ALT allele.
    pub alleles: Plane,
    /// Set where the haplotype's allele is not known.
    pub missing: Plane,
    /// Set in a sample's first column where its two columns differ and their order is not known.
    pub unphased: Plane,
    /// Set in a sample's first column where it has one haplotype. The second column is then zero.
    pub haploid: Plane,
}

impl<Plane> Calls<Plane> {
    /// Makes each plane with `make`.
    pub fn try_new(mut make: impl FnMut() -> Result<Plane>) -> Result<Self> {
        Ok(Self { alleles: make()?, missing: make()?, unphased: make()?, haploid: make()? })
    }

    /// The planes in their saved order.
    pub fn planes(&self) -> [&Plane; 4] {
        [&self.alleles, &self.missing, &self.unphased, &self.haploid]
    }

    /// The planes in their saved order, to change.
    pub fn planes_mut(&mut self) -> [&mut Plane; 4] {
        [&mut self.alleles, &mut self.missing, &mut self.unphased, &mut self.haploid]
    }

    pub(super) fn from_planes([alleles, missing, unphased, haploid]: [Plane; 4]) -> Self {
        Self { alleles, missing, unphased, haploid }
    }
}

impl Calls<PackedRows> {
    /// Writes one row of each plane out in full.
    pub fn unpack(&self, row: usize, to: &mut Calls<Vec<u64>>) {
        self.planes().into_iter().zip(to.planes_mut()).for_each(|(from, to)| from.unpack(row, to));
    }

    /// Appends a row to each plane.
    pub fn push(&mut self, row: &Calls<Vec<u64>>) {
        self.planes_mut().into_iter().zip(row.planes()).for_each(|(to, from)| to.push(from));
    }
}

impl Calls<BitMatrix> {
    /// Makes `site` a `row` of `from`, with REF and ALT exchanged if it is `inverted`. A haploid call
    /// fills both of its columns, and an unphased one has a fixed order.
    pub fn set_site(&mut self, site: usize, from: &Calls<PackedRows>, row: usize, inverted: bool) {
        for (to, from) in self.planes_mut().into_iter().zip(from.planes()) {
            from.unpack(row, to.row_mut(site));
        }
        let columns = self.alleles.columns();
        let words = self.alleles.row_mut(site).iter_mut().zip(self.missing.row_mut(site));
        let flags = self.unphased.row_mut(site).iter_mut().zip(self.haploid.row(site));
        for (word, ((alleles, missing), (unphased, haploid))) in words.zip(flags).enumerate() {
            *missing |= (*missing & haploid) << 1;
            *alleles |= (*alleles & haploid) << 1;
            if inverted {
                *alleles ^= u64::MAX >> (64 - (columns - 64 * word).min(64)) & !*missing;
            }
            // A call such as 1/2 is unphased, yet its haplotypes agree in lacking a third ALT.
            let differ = |word: u64| (word ^ word >> 1) & FIRST_COLUMNS;
            *unphased &= differ(*alleles) | differ(*missing);
            // One order for 0/1 and 1/0, or the phasings that are drawn would depend on it.
            let turned = *unphased & (*missing | *alleles & !(*missing >> 1));
            *alleles ^= 3 * (turned & differ(*alleles));
            *missing ^= 3 * (turned & differ(*missing));
        }
    }
}

/// Consecutive sites of one chromosome with their calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The sites.
    pub sites: Sites,
    /// One row for each site.
    pub calls: Calls<PackedRows>,
    /// What else is known of the sites.
    pub notes: Notes,
}

impl Block {
    /// An empty block for calls of `columns` haplotypes.
    pub fn new(columns: usize) -> Self {
        let calls = Calls::from_planes([(); 4].map(|()| PackedRows::new(columns)));
        Self { sites: Sites::default(), calls, notes: Notes::default() }
    }

    /// Appends one site of `other`.
    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.notes.push_from(&other.notes, row, self.sites.len());
        self.sites.push(other.sites.get(row));
        for (to, from) in self.calls.planes_mut().into_iter().zip(other.calls.planes()) {
            to.push_from(from, row);
        }
    }

    /// A copy with only these haplotype columns, and no notes.
    #[must_use]
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let planes = self.calls.planes().map(|plane| plane.select_columns(columns));
        Self {
            sites: self.sites.clone(),
            calls: Calls::from_planes(planes),
            notes: Notes::default(),
        }
    }
}

/// Receives blocks with their chromosome's name.
pub type BlockSink<'a> = dyn FnMut(&str, &Block) -> Result<()> + 'a;

/// Genotypes that can be read from start to end: a file, a matrix or a store.
pub trait Source {
    /// The names of the samples.
    fn samples(&self) -> &[String];

    /// Whether REF is the reference allele, and not merely the commoner one.
    fn knows_reference(&self) -> bool {
        true
    }

    /// Asks for genotype probabilities in the blocks' notes, and returns whether the source can have any.
    fn keep_probabilities(&mut self) -> bool {
        false
    }

    /// Hands every block to `sink`, in the order of the source.
    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()>;
}
