//! Panels that came unphased or with missing calls.
//!
//! Phasing replaces only the alleles. The planes `missing` and `unphased` go on marking which of
//! them were inferred, so that samples can be held out as they were typed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Contig, Panel};
use crate::{
    Error, Result,
    data::{Block, Chunk, Chunks, Record, Storage, damaged, ones, set_bit, store::ChunkWriter},
};

/// Where a contig's haplotypes come from. Model files hold these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The source had whole haplotypes.
    #[default]
    Given,
    /// Some calls are unphased or missing, so there are no haplotypes yet.
    #[serde(skip)]
    Unknown,
    /// Those calls have been phased and filled.
    Inferred,
}

impl Contig {
    /// Where the haplotypes come from.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub(crate) fn require_haplotypes(&self) -> Result<()> {
        if self.phase == Phase::Unknown {
            return Err(Error::usage(format!(
                "the panel has unphased or missing calls on {}; give it to jobs::model or haplotype::phase_panel first",
                self.chrom
            )));
        }
        Ok(())
    }

    /// A chunk with two columns a sample, and either `as_typed` or with the alleles that were filled.
    pub(crate) fn wide_block(&self, chunk: &Chunk, as_typed: bool) -> Result<Block> {
        let block = self.chunks.block(chunk)?;
        // A panel keeps ploidy by contig.
        if block.calls.haploid.counts().iter().any(|&count| count > 0) {
            return Err(self.chunks.storage.blame(damaged("a chunk marks calls as haploid")));
        }
        let clears_filled = as_typed && block.calls.missing.counts().iter().any(|&count| count > 0);
        if self.haploid_samples.is_empty() && !clears_filled {
            return Ok(block);
        }
        let slots = self.slots();
        let samples = (slots.len() + self.haploid_samples.len()) / 2;
        let (mut wide, mut narrow) =
            (Record::new(samples).calls, vec![0; slots.len().div_ceil(64)]);
        self.haploid_samples.iter().for_each(|sample| set_bit(&mut wide.haploid, 2 * sample, true));
        let mut calls = Block::new(2 * samples).calls;
        for row in 0..block.sites.len() {
            for (to, from) in wide.planes_mut().into_iter().zip(block.calls.planes()).take(3) {
                if self.haploid_samples.is_empty() {
                    from.unpack(row, to);
                    continue;
                }
                from.unpack(row, &mut narrow);
                to.fill(0);
                ones(narrow.iter().copied()).for_each(|column| set_bit(to, slots[column], true));
            }
            if as_typed {
                wide.alleles.iter_mut().zip(&wide.missing).for_each(|(word, gone)| *word &= !gone);
            }
            calls.push(&wide);
        }
        Ok(Block { calls, ..block })
    }
}

impl Panel {
    /// Whether any contig's haplotypes are in this state.
    pub fn has_phase(&self, phase: Phase) -> bool {
        self.contigs.iter().any(|contig| contig.phase == phase)
    }

    /// The panel as it was typed, without what phasing inferred.
    #[must_use]
    pub fn as_typed(mut self) -> Self {
        for contig in self.contigs.iter_mut().filter(|contig| contig.phase == Phase::Inferred) {
            contig.phase = Phase::Unknown;
        }
        self
    }

    /// Replaces each contig of unknown phase by the blocks that `infer` hands on, which have two
    /// columns a sample and an empty haploid plane.
    pub(crate) fn with_inferred(
        mut self,
        mut storage: impl Storage,
        mut infer: impl FnMut(&Contig, &mut dyn FnMut(Block) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut written = Vec::new();
        for contig in self.contigs.iter_mut().filter(|contig| contig.phase == Phase::Unknown) {
            let (mut writer, slots) = (ChunkWriter::new(contig.haplotypes()), contig.slots());
            infer(contig, &mut |block| match contig.haploid_samples[..] {
                [] => writer.push_all(&mut storage, &block),
                _ => writer.push_all(&mut storage, &block.select_columns(&slots)),
            })?;
            written.push((contig, writer.finish(&mut storage)?));
        }
        let storage: Arc<dyn Storage> = Arc::new(storage);
        for (contig, (columns, index)) in written {
            contig.chunks = Chunks { storage: Arc::clone(&storage), index, columns };
            contig.phase = Phase::Inferred;
        }
        Ok(self)
    }
}
