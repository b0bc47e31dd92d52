//! Reference panels: the haplotypes that models are fitted to.

mod build;
mod phase;
mod rows;
mod subset;

pub use phase::Phase;

use super::{BitMatrix, Block, Chunks, Curve, GeneticMap, Window, map::DEFAULT_CM_PER_BP};
use crate::{Context, Result, Table};

/// The share of the mean rate that is added everywhere, so that no stretch of a map is flat.
const MAP_FLOOR: f64 = 0.001;

/// A stretch of a chromosome over which no sample's ploidy changes: a whole autosome, or one part
/// of X. Each contig has a model of its own.
#[derive(Clone)]
pub struct Contig {
    /// The name of the chromosome.
    pub chrom: String,
    /// The sites and alleles. Haploid samples have one column.
    pub chunks: Chunks,
    /// The samples that are haploid here, in order.
    pub(crate) haploid_samples: Vec<usize>,
    pub(crate) phase: Phase,
    pub(crate) map: Option<Curve>,
}

impl Contig {
    /// The number of haplotypes.
    pub fn haplotypes(&self) -> usize {
        self.chunks.columns
    }

    /// The sample of each haplotype.
    pub fn owners(&self) -> Vec<usize> {
        self.slots().into_iter().map(|slot| slot / 2).collect()
    }

    /// The number of haplotypes that a sample has here.
    pub fn ploidy(&self, sample: usize) -> usize {
        2 - usize::from(self.haploid_samples.binary_search(&sample).is_ok())
    }

    /// The column that each haplotype would have with two columns a sample.
    pub(crate) fn slots(&self) -> Vec<usize> {
        present_slots(self.haplotypes() + self.haploid_samples.len(), &self.haploid_samples)
    }

    /// Whether distances come from a genetic map.
    pub fn has_map(&self) -> bool {
        self.map.is_some()
    }

    /// The place of a position on the map. Without one, a Mb counts as a cM.
    pub fn position_cm(&self, position_bp: u32) -> f64 {
        let position = f64::from(position_bp);
        match &self.map {
            Some(map) => map.at(position) + MAP_FLOOR * map.mean_slope() * position,
            None => DEFAULT_CM_PER_BP * position,
        }
    }

    /// Loads the sites of these numbers, which must rise.
    pub fn window(&self, rows: &[usize], context: &Context) -> Result<Window> {
        self.window_of(&self.chunks.gather(rows, context)?, rows.to_vec())
    }

    /// Unpacks a block of this contig, whose sites have the numbers `rows`.
    pub fn window_of(&self, block: &Block, rows: Vec<usize>) -> Result<Window> {
        self.require_haplotypes()?;
        let mut alleles = BitMatrix::zeros(rows.len(), self.haplotypes())?;
        (0..rows.len()).for_each(|row| block.calls.alleles.unpack(row, alleles.row_mut(row)));
        let positions = block.sites.positions_bp().iter();
        let positions_cm = positions.map(|&position| self.position_cm(position)).collect();
        Ok(Window { rows, positions_cm, alleles })
    }
}

fn present_slots(slots: usize, haploid_samples: &[usize]) -> Vec<usize> {
    let present = |slot: &usize| {
        slot.is_multiple_of(2) || haploid_samples.binary_search(&(slot / 2)).is_err()
    };
    (0..slots).filter(present).collect()
}

/// Haplotypes of one or more chromosomes, with their genetic map if they have one.
#[derive(Clone)]
pub struct Panel {
    /// Whether the source cannot vouch that REF is the genome's allele.
    pub(crate) provisional: bool,
    pub(crate) samples: Vec<String>,
    pub(crate) contigs: Vec<Contig>,
}

impl Panel {
    /// Measures distances by `map`, except on chromosomes where all its distances are zero.
    pub fn with_map(mut self, map: &GeneticMap, context: &Context) -> Result<Self> {
        let chroms: Vec<_> = self.contigs.iter().map(|contig| contig.chrom.as_str()).collect();
        let curves = map.curves_for(&chroms)?;
        let flat = curves.iter().filter(|curve| curve.is_none()).count();
        if flat > 0 {
            context.warn(format!(
                "the map has no distances on {flat} of {} chromosomes; physical distance is used there",
                curves.len()
            ));
        }
        for (contig, curve) in self.contigs.iter_mut().zip(curves) {
            contig.map = curve.cloned();
        }
        Ok(self)
    }

    /// The names of the samples.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// The contigs, in the order of the source.
    pub fn contigs(&self) -> &[Contig] {
        &self.contigs
    }

    /// The columns `chrom`, `pos`, `id`, `ref` and `alt` of every site.
    pub fn sites_table(&self) -> Result<Table> {
        Table::of_sites(self.contigs.iter().map(|contig| (contig.chrom.as_str(), &contig.chunks)))
    }

    /// A row for each contig: `chrom`, `start`, `end`, `sites`, `haplotypes` and `has_map`.
    pub fn contigs_table(&self) -> Table {
        let contigs = || self.contigs.iter();
        Table::new()
            .text("chrom", contigs().map(|own| &own.chrom))
            .integer("start", contigs().map(|own| own.chunks.range_bp().start))
            .integer("end", contigs().map(|own| own.chunks.range_bp().end - 1))
            .integer("sites", contigs().map(|own| own.chunks.rows()))
            .integer("haplotypes", contigs().map(Contig::haplotypes))
            .integer("has_map", contigs().map(Contig::has_map))
    }

    /// Whether both panels measure distance alike.
    pub fn has_same_map(&self, other: &Self) -> bool {
        self.contigs.iter().map(|c| &c.map).eq(other.contigs.iter().map(|c| &c.map))
    }
}
