//! A panel from a source: its checks, and its cut into contigs of constant ploidy.

use std::sync::Arc;

use super::{Contig, Panel, Phase, present_slots};
use crate::{
    Context, Result,
    data::{
        Block, Calls, Chunk, Chunks, FIRST_COLUMNS, Record, Source, Storage, fill_ones,
        genotypes::read_checked, ones, same_chromosome, store::ChunkWriter,
    },
    error::bail,
};

/// X has up to five stretches, counting a second pseudoautosomal region and a transposed one.
const MAX_CONTIGS_PER_CHROMOSOME: usize = 8;

impl Panel {
    /// Reads all of `source` into `storage`, which is a `Vec::new()` for memory.
    ///
    /// If calls are unphased or missing, the panel is of no use to a model until it has been
    /// [phased](crate::haplotype::phase_panel), as [`jobs`](crate::jobs) does by itself.
    pub fn read(source: &mut dyn Source, storage: impl Storage, context: &Context) -> Result<Self> {
        let samples = source.samples().to_vec();
        let mut builder = Builder { samples, storage, open: None, closed: Vec::new(), context };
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
            phase: closed.phase,
            map: None,
        });
        Ok(Self {
            provisional: !source.knows_reference(),
            samples: builder.samples,
            contigs: contigs.collect(),
        })
    }
}

/// A contig whose sites are being written, with two columns a sample.
struct OpenContig {
    chrom: String,
    /// The haploid plane that every site of the contig has.
    haploid: Vec<u64>,
    /// The samples with no call yet. Files write a missing call as `.` or `./.` whatever the ploidy.
    uncalled: Vec<u64>,
    /// Whether every sample has been called, and is diploid.
    all_diploid: bool,
    phase: Phase,
    last_bp: u32,
    writer: ChunkWriter,
}

struct ClosedContig {
    chrom: String,
    haploid_samples: Vec<usize>,
    phase: Phase,
    columns: usize,
    index: Vec<Chunk>,
}

struct Builder<'a, S> {
    samples: Vec<String>,
    storage: S,
    open: Option<OpenContig>,
    closed: Vec<ClosedContig>,
    context: &'a Context,
}

impl<S: Storage> Builder<'_, S> {
    fn push(&mut self, chrom: &str, block: &Block) -> Result<()> {
        let mut calls = Record::new(self.samples.len()).calls;
        for (row, &position) in block.sites.positions_bp().iter().enumerate() {
            let [_, missing, unphased, haploid] = block.calls.planes().map(|p| p.counts()[row] > 0);
            let goes_on = self.open.as_ref().is_some_and(|o| o.all_diploid && o.chrom == chrom);
            if haploid || !goes_on {
                block.calls.unpack(row, &mut calls);
                self.follow_ploidy(chrom, position, &calls)?;
            }
            let open = self.open.as_mut().expect("a contig has been started");
            if haploid {
                // A lone `.` stands for both alleles if the sample proves to be diploid.
                for (missing, haploid) in calls.missing.iter_mut().zip(&mut calls.haploid) {
                    *missing |= (*missing & std::mem::take(haploid)) << 1;
                }
                let mut site = Block::new(2 * self.samples.len());
                site.sites.push(block.sites.get(row));
                site.calls.push(&calls);
                open.writer.push(&mut self.storage, &site, 0)?;
            } else {
                open.writer.push(&mut self.storage, block, row)?;
            }
            if missing || unphased {
                open.phase = Phase::Unknown;
            }
            open.last_bp = position;
        }
        Ok(())
    }

    /// Notes the ploidy of a site's calls, and starts a contig if that or the chromosome is new.
    fn follow_ploidy(
        &mut self,
        chrom: &str,
        position_bp: u32,
        calls: &Calls<Vec<u64>>,
    ) -> Result<()> {
        let Calls { missing, haploid, .. } = calls;
        let called =
            |word: usize| !(missing[word] & (missing[word] >> 1 | haploid[word])) & FIRST_COLUMNS;
        let open = self.open.as_ref().filter(|open| open.chrom == chrom);
        let changed = open.and_then(|open| {
            let changed = |w: usize| (haploid[w] ^ open.haploid[w]) & called(w) & !open.uncalled[w];
            Some((ones((0..haploid.len()).map(changed)).next()? / 2, open.last_bp))
        });
        if let Some((sample, last_bp)) = changed {
            let earlier = self.closed.iter().filter(|c| same_chromosome(&c.chrom, chrom)).count();
            if earlier + 2 > MAX_CONTIGS_PER_CHROMOSOME || last_bp == position_bp {
                bail!(
                    "the panel's ploidy keeps changing: sample {} changes at {chrom}:{position_bp}; \
                     make it constant within each region, for example with bcftools +fixploidy",
                    self.samples[sample]
                );
            }
        }
        if open.is_none() || changed.is_some() {
            self.close()?;
        }
        let columns = 2 * self.samples.len();
        let open = self.open.get_or_insert_with(|| {
            let mut uncalled = haploid.clone();
            fill_ones(&mut uncalled, columns);
            OpenContig {
                chrom: chrom.to_owned(),
                haploid: haploid.clone(),
                uncalled: uncalled.into_iter().map(|word| word & FIRST_COLUMNS).collect(),
                all_diploid: false,
                phase: Phase::Given,
                last_bp: 0,
                writer: ChunkWriter::new(columns),
            }
        });
        for (word, (own, uncalled)) in open.haploid.iter_mut().zip(&mut open.uncalled).enumerate() {
            *own = *own & !called(word) | haploid[word] & called(word);
            *uncalled &= !called(word);
        }
        open.all_diploid = open.haploid.iter().chain(&open.uncalled).all(|&word| word == 0);
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(OpenContig { chrom, haploid, uncalled, phase, writer, .. }) = self.open.take()
        else {
            return Ok(());
        };
        self.context.warn_of(
            &format!("panel samples with no call on {chrom}, whose alleles there are guesses"),
            ones(uncalled).map(|column| self.samples[column / 2].as_str()),
        );
        let haploid_samples: Vec<_> = ones(haploid).map(|column| column / 2).collect();
        let (mut columns, mut index) = writer.finish(&mut self.storage)?;
        if !haploid_samples.is_empty() {
            let slots = present_slots(columns, &haploid_samples);
            let mut writer = ChunkWriter::new(slots.len());
            for chunk in &index {
                self.context.check()?;
                let block = chunk.block(&self.storage, columns)?.select_columns(&slots);
                writer.push_all(&mut self.storage, &block)?;
            }
            (columns, index) = writer.finish(&mut self.storage)?;
        }
        self.closed.push(ClosedContig { chrom, haploid_samples, phase, columns, index });
        Ok(())
    }
}
