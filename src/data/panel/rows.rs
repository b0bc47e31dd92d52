//! A contig as plain rows of bits, and back: the form in which plugins get it.

use std::{ops::Range, sync::Arc};

use super::{Contig, Phase};
use crate::{
    Context, Result,
    data::{Block, Chunks, Curve, Site, store::ChunkWriter},
    error::try_filled,
};

/// The words that are asked for at a time, unless a thousand sites take more.
const PIECE_WORDS: usize = 1 << 19;

impl Contig {
    /// Writes the alleles of these sites to `words`, a row of whole words for each.
    pub(crate) fn unpack(
        &self,
        rows: Range<usize>,
        mut words: &mut [u64],
        context: &Context,
    ) -> Result<()> {
        let (stride, index) = (self.haplotypes().div_ceil(64), self.chunks.index());
        let from = &index[index.partition_point(|chunk| chunk.rows.end <= rows.start)..];
        let parts = from.iter().take_while(|chunk| chunk.rows.start < rows.end).map(|chunk| {
            let own = chunk.rows.start.max(rows.start)..chunk.rows.end.min(rows.end);
            (chunk, own.clone(), words.split_off_mut(..own.len() * stride).unwrap_or_default())
        });
        let unpacked = context.map_each(parts, |(chunk, own, words)| {
            let alleles = self.chunks.calls(chunk)?.alleles;
            (own.zip(words.chunks_mut(stride)))
                .for_each(|(row, words)| alleles.unpack(row - chunk.rows.start, words));
            Ok(())
        });
        unpacked.map(drop)
    }

    /// A contig of sites without names or bases, whose alleles `read` gives as [`unpack`](Self::unpack) does.
    pub(crate) fn assemble(
        chrom: &str,
        owners: &[usize],
        positions_bp: &[u32],
        map: Option<Curve>,
        mut read: impl FnMut(Range<usize>, &mut [u64]) -> Result<()>,
        context: &Context,
    ) -> Result<Self> {
        let stride = owners.len().div_ceil(64);
        let piece = (PIECE_WORDS / stride).max(1024).min(positions_bp.len());
        let (mut storage, mut writer) = (Vec::new(), ChunkWriter::new(owners.len()));
        let mut words = try_filled(0, piece * stride)?;
        for (index, positions) in positions_bp.chunks(piece).enumerate() {
            context.check()?;
            read(index * piece..index * piece + positions.len(), &mut words)?;
            let mut block = Block::new(owners.len());
            for (&position_bp, row) in positions.iter().zip(words.chunks(stride)) {
                block.sites.push(Site::unnamed(position_bp));
                let [alleles, rest @ ..] = block.calls.planes_mut();
                alleles.push(row);
                rest.into_iter().for_each(|plane| plane.push_zeros());
            }
            writer.push_all(&mut storage, &block)?;
        }
        let (columns, index) = writer.finish(&mut storage)?;
        let samples = owners.chunk_by(|a, b| a == b);
        Ok(Self {
            chrom: chrom.to_owned(),
            chunks: Chunks { storage: Arc::new(storage), index, columns },
            haploid_samples: samples.filter(|own| own.len() == 1).map(|own| own[0]).collect(),
            phase: Phase::Given,
            map,
        })
    }
}
