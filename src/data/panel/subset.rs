//! Some of a panel's samples, chosen by number or at random.

use rand::seq::SliceRandom;

use super::{Contig, Panel, Phase};
use crate::{
    Context, Result,
    data::{BlockSink, Source},
    error::bail,
    params::require_within,
};

impl Panel {
    /// These samples as they were typed, as a source to read a smaller panel or genotypes from.
    pub fn samples_source(&self, samples: &[usize]) -> impl Source {
        self.source(samples, true)
    }

    fn source(&self, samples: &[usize], as_typed: bool) -> Subset<'_> {
        let names = samples.iter().map(|&sample| self.samples[sample].clone()).collect();
        let slots = samples.iter().flat_map(|sample| [2 * sample, 2 * sample + 1]).collect();
        Subset { panel: self, names, slots, as_typed }
    }

    /// A panel of only these samples, with the same contigs and map.
    ///
    /// Inferred phase is kept, though it has seen the other samples. To hold those out, use
    /// [`phase_apart`](crate::haplotype::phase_apart).
    pub fn subset(&self, samples: &[usize], context: &Context) -> Result<Self> {
        let mut contigs = Vec::new();
        // One at a time, or parts of X would merge when no haploid sample is chosen.
        for contig in &self.contigs {
            let alone =
                Self { samples: self.samples.clone(), contigs: vec![contig.clone()], ..*self };
            let quiet = context.without_warnings();
            let part = Self::read(&mut alone.source(samples, false), Vec::new(), &quiet)?;
            contigs.extend(part.contigs.into_iter().map(|part| Contig {
                map: contig.map.clone(),
                phase: if part.phase == Phase::Given { part.phase } else { contig.phase },
                ..part
            }));
        }
        Ok(Self {
            samples: samples.iter().map(|&sample| self.samples[sample].clone()).collect(),
            contigs,
            ..*self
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
    as_typed: bool,
}

impl Source for Subset<'_> {
    fn samples(&self) -> &[String] {
        &self.names
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        for contig in &self.panel.contigs {
            for batch in contig.chunks.index().chunks(16) {
                let blocks = context.map_each(batch, |chunk| {
                    Ok(contig.wide_block(chunk, self.as_typed)?.select_columns(&self.slots))
                })?;
                blocks.iter().try_for_each(|block| sink(&contig.chrom, block))?;
            }
        }
        Ok(())
    }
}
