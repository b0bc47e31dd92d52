//! A random sample of a contig's haplotypes in memory, so that fitting does not grow with the panel.

use rand::seq::SliceRandom;

use crate::{
    Context, Result,
    data::{BitMatrix, Contig, Row, Window, bit, fill_ones, set_bit},
};

pub(crate) struct Subsample {
    /// The sample that each haplotype belongs to.
    pub owners: Vec<usize>,
    /// The haplotypes, in a random order.
    pub window: Window,
}

impl Subsample {
    /// Up to `count` haplotypes at every site or, if `variable_only`, where they differ.
    pub fn draw(
        contig: &Contig,
        count: usize,
        variable_only: bool,
        context: &Context,
    ) -> Result<Self> {
        let mut chosen: Vec<_> = (0..contig.haplotypes()).collect();
        chosen.shuffle(&mut context.random("fit", 0));
        chosen.truncate(count);
        let mut places = vec![None; contig.haplotypes()];
        (0..).zip(&chosen).for_each(|(place, &haplotype)| places[haplotype] = Some(place));

        let parts = context.map_each(contig.chunks.index(), |chunk| {
            let block = contig.chunks.block(chunk)?;
            let mut alleles = BitMatrix::zeros(chunk.rows.len(), chosen.len())?;
            for site in 0..alleles.rows() {
                let row = alleles.row_mut(site);
                match block.calls.alleles.row(site) {
                    Row::Sparse(carriers) => {
                        let common = block.calls.alleles.mostly_ones(site);
                        fill_ones(row, if common { chosen.len() } else { 0 });
                        let sampled =
                            carriers.iter().filter_map(|&carrier| places[carrier as usize]);
                        sampled.for_each(|place| set_bit(row, place, !common));
                    }
                    Row::Dense(all) => {
                        (0..).zip(&chosen).for_each(|(place, &h)| set_bit(row, place, bit(all, h)))
                    }
                }
            }
            let kept =
                |&site: &usize| !variable_only || (1..chosen.len()).contains(&alleles.count(site));
            let kept: Vec<_> = (0..alleles.rows()).filter(kept).collect();
            let positions_cm =
                block.sites.positions_bp().iter().map(|&bp| contig.position_cm(bp)).collect();
            Window { rows: chunk.rows.clone().collect(), positions_cm, alleles }.select(&kept)
        })?;
        let window = Window::joined(chosen.len(), parts)?;
        let owners = contig.owners();
        Ok(Self { owners: chosen.iter().map(|&haplotype| owners[haplotype]).collect(), window })
    }
}
