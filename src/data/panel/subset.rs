//! Some of a panel's samples, chosen by number or at random.

use rand::seq::SliceRandom;

use super::{Contig, Panel};
use crate::{
    Context, Result,
    data::{Block, BlockSink, Source, ones, set_bit},
    error::bail,
    params::require_within,
};

impl Panel {
    /// These samples, as a source to read a smaller panel or genotypes from.
    pub fn samples_source(&self, samples: &[usize]) -> impl Source {
        let names = samples.iter().map(|&sample| self.samples[sample].clone()).collect();
        let slots = samples.iter().flat_map(|sample| [2 * sample, 2 * sample + 1]).collect();
        Subset { panel: self, names, slots }
    }

    /// A panel of only these samples, with the same contigs and map.
    pub fn subset(&self, samples: &[usize], context: &Context) -> Result<Self> {
        let mut contigs = Vec::new();
        // One at a time, or parts of X would merge when no haploid sample is chosen.
        for contig in &self.contigs {
            let alone = Self { samples: self.samples.clone(), contigs: vec![contig.clone()] };
            let part = Self::read(&mut alone.samples_source(samples), Vec::new(), context)?;
            contigs.extend(
                part.contigs.into_iter().map(|part| Contig { map: contig.map.clone(), ..part }),
            );
        }
        Ok(Self {
            samples: samples.iter().map(|&sample| self.samples[sample].clone()).collect(),
            contigs,
        })
    }

    /// The samples at random in two groups, the first with about `share` of them. Each `round` is another draw.
    pub fn split(
        &self,
        share: f64,
        round: u64,
        context: &Context,
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let samples = self.shuffled_samples(round, context)?;
        let count = ((share * samples.len() as f64).round() as usize).clamp(1, samples.len() - 1);
        Ok(take_out(&samples, 0..count))
    }

    /// The samples of each of `folds` random folds, with the samples outside it.
    pub fn folds(&self, folds: usize, context: &Context) -> Result<Vec<(Vec<usize>, Vec<usize>)>> {
        let samples = self.shuffled_samples(0, context)?;
        require_within("folds", folds, 2..=samples.len())?;
        Ok((0..folds)
            .map(|fold| {
                take_out(&samples, fold * samples.len() / folds..(fold + 1) * samples.len() / folds)
            })
            .collect())
    }

    fn shuffled_samples(&self, round: u64, context: &Context) -> Result<Vec<usize>> {
        if self.samples.len() < 2 {
            bail!("the panel has one sample, so none can be held out");
        }
        let mut samples: Vec<_> = (0..self.samples.len()).collect();
        samples.shuffle(&mut context.random("hold out", round));
        Ok(samples)
    }
}

/// The samples in `range`, still shuffled, and the rest in order.
fn take_out(samples: &[usize], range: std::ops::Range<usize>) -> (Vec<usize>, Vec<usize>) {
    let mut rest = [&samples[..range.start], &samples[range.end..]].concat();
    rest.sort_unstable();
    (samples[range].to_vec(), rest)
}

struct Subset<'a> {
    panel: &'a Panel,
    names: Vec<String>,
    slots: Vec<usize>,
}

impl Source for Subset<'_> {
    fn samples(&self) -> &[String] {
        &self.names
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        for contig in &self.panel.contigs {
            for batch in contig.chunks.index().chunks(16) {
                let blocks = context.map_each(batch, |chunk| {
                    let block = with_two_columns_a_sample(contig, contig.chunks.block(chunk)?);
                    Ok(block.select_columns(&self.slots))
                })?;
                blocks.iter().try_for_each(|block| sink(&contig.chrom, block))?;
            }
        }
        Ok(())
    }
}

/// Gives haploid samples back their empty second column.
fn with_two_columns_a_sample(contig: &Contig, block: Block) -> Block {
    if contig.haploid_samples.is_empty() {
        return block;
    }
    let slots = contig.slots();
    let width = slots.len() + contig.haploid_samples.len();
    let mut haploid = vec![0; width.div_ceil(64)];
    contig.haploid_samples.iter().for_each(|sample| set_bit(&mut haploid, 2 * sample, true));
    let (mut narrow, mut wide) = (vec![0; slots.len().div_ceil(64)], haploid.clone());
    let mut calls = Block::new(width).calls;
    for row in 0..block.sites.len() {
        block.calls.alleles.unpack(row, &mut narrow);
        wide.fill(0);
        ones(narrow.iter().copied()).for_each(|column| set_bit(&mut wide, slots[column], true));
        calls.alleles.push(&wide);
        calls.missing.push_zeros();
        calls.unphased.push_zeros();
        calls.haploid.push(&haploid);
    }
    Block { sites: block.sites, calls }
}
