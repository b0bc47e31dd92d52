//! A panel from a source: its checks, and its cut into contigs of constant ploidy.

use std::{borrow::Cow, sync::Arc};

use super::{Contig, Panel, present_slots};
use crate::{
    Context, Result,
    data::{
        Block, Chunk, Chunks, PackedRows, Source, Storage, bit, genotypes::read_checked, ones,
        same_chromosome, store::ChunkWriter,
    },
    error::bail,
};

/// X has up to five stretches, counting a second pseudoautosomal region and a transposed one.
const MAX_CONTIGS_PER_CHROMOSOME: usize = 8;

impl Panel {
    /// Reads all of `source` into `storage`, which is a `Vec::new()` for memory.
    pub fn read(source: &mut dyn Source, storage: impl Storage, context: &Context) -> Result<Self> {
        let samples = source.samples().to_vec();
        let mut builder = Builder { samples, storage, open: None, closed: Vec::new() };
        read_checked(source, context, &mut |chrom, block| builder.push(chrom, block))?;
        builder.close()?;
        let storage: Arc<dyn Storage> = Arc::new(builder.storage);
        let contigs = builder.closed.into_iter().map(|closed| Contig {
            chrom: closed.chrom,
            chunks: Chunks {
                storage: Arc::clone(&storage),
                index: closed.index,
                columns: closed.columns,
            },
            haploid_samples: closed.haploid_samples,
            map: None,
        });
        Ok(Self { samples: builder.samples, contigs: contigs.collect() })
    }
}

struct OpenContig {
    chrom: String,
    /// The haploid plane that every site of the contig has.
    haploid: Vec<u64>,
    haploid_samples: Vec<usize>,
    last_bp: u32,
    writer: ChunkWriter,
}

struct ClosedContig {
    chrom: String,
    haploid_samples: Vec<usize>,
    columns: usize,
    index: Vec<Chunk>,
}

struct Builder<S> {
    samples: Vec<String>,
    storage: S,
    open: Option<OpenContig>,
    closed: Vec<ClosedContig>,
}

impl<S: Storage> Builder<S> {
    fn push(&mut self, chrom: &str, block: &Block) -> Result<()> {
        let mut haploid = vec![0; self.samples.len().div_ceil(32)];
        let mut stored = None;
        for (row, &position) in block.sites.positions_bp().iter().enumerate() {
            self.check_calls(chrom, block, row)?;
            let same_ploidy = self.open.as_ref().is_some_and(|open| {
                let count = block.calls.haploid.counts()[row] as usize;
                count == open.haploid_samples.len()
                    && (count == 0 || {
                        block.calls.haploid.unpack(row, &mut haploid);
                        haploid == open.haploid
                    })
            });
            if !same_ploidy || self.open.as_ref().is_some_and(|open| open.chrom != chrom) {
                block.calls.haploid.unpack(row, &mut haploid);
                self.start_contig(chrom, position, haploid.clone())?;
                stored = None;
            }
            let open = self.open.as_mut().expect("a contig was just started");
            let stored = stored.get_or_insert_with(|| without_empty_columns(block, open));
            open.writer.push(&mut self.storage, stored, row)?;
            open.last_bp = position;
        }
        Ok(())
    }

    fn check_calls(&self, chrom: &str, block: &Block, row: usize) -> Result<()> {
        let first_sample = |plane: &PackedRows| {
            (plane.counts()[row] > 0).then(|| {
                let mut words = vec![0; plane.width().div_ceil(64)];
                plane.unpack(row, &mut words);
                &self.samples[ones(words).next().unwrap_or(0) / 2]
            })
        };
        let position = block.sites.positions_bp()[row];
        if let Some(sample) = first_sample(&block.calls.missing) {
            bail!(
                "the panel has a missing call at {chrom}:{position}, in sample {sample}; \
                 phase the panel, which fills missing calls, or remove such sites"
            );
        }
        if let Some(sample) = first_sample(&block.calls.unphased) {
            bail!(
                "the panel is unphased at {chrom}:{position}, in sample {sample}; a panel needs \
                 whole haplotypes (0|1, without PS phase sets), so phase it first, or remove PS if each sample has only one set"
            );
        }
        Ok(())
    }

    fn start_contig(&mut self, chrom: &str, position_bp: u32, haploid: Vec<u64>) -> Result<()> {
        if let Some(open) = self.open.as_ref().filter(|open| open.chrom == chrom) {
            let earlier = self.closed.iter().filter(|c| same_chromosome(&c.chrom, chrom)).count();
            if earlier + 2 > MAX_CONTIGS_PER_CHROMOSOME || open.last_bp == position_bp {
                let changed =
                    |sample: &usize| bit(&haploid, 2 * sample) != bit(&open.haploid, 2 * sample);
                let sample = (0..self.samples.len()).find(changed).unwrap_or(0);
                bail!(
                    "the panel's ploidy keeps changing: sample {} changes at {chrom}:{position_bp}; \
                     make it constant within each region, for example with bcftools +fixploidy",
                    self.samples[sample]
                );
            }
        }
        self.close()?;
        let haploid_samples: Vec<_> = ones(haploid.iter().copied()).map(|c| c / 2).collect();
        let writer = ChunkWriter::new(2 * self.samples.len() - haploid_samples.len());
        let chrom = chrom.to_owned();
        self.open = Some(OpenContig { chrom, haploid, haploid_samples, last_bp: 0, writer });
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        if let Some(OpenContig { chrom, haploid_samples, writer, .. }) = self.open.take() {
            let (columns, index) = writer.finish(&mut self.storage)?;
            self.closed.push(ClosedContig { chrom, haploid_samples, columns, index });
        }
        Ok(())
    }
}

/// Drops the second column of haploid samples.
fn without_empty_columns<'a>(block: &'a Block, contig: &OpenContig) -> Cow<'a, Block> {
    if contig.haploid_samples.is_empty() {
        return Cow::Borrowed(block);
    }
    let slots = present_slots(block.calls.alleles.width(), &contig.haploid_samples);
    let mut calls = Block::new(slots.len()).calls;
    calls.alleles = block.calls.alleles.select_columns(&slots);
    for plane in [&mut calls.missing, &mut calls.unphased, &mut calls.haploid] {
        (0..block.sites.len()).for_each(|_| plane.push_zeros());
    }
    Cow::Owned(Block { sites: block.sites.clone(), calls })
}
