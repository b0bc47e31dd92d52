//! Reference panels: phased haplotypes without missing calls.

use std::{borrow::Cow, sync::Arc};

use rand::seq::SliceRandom;
use rustc_hash::FxHashMap;

use super::{
    BitMatrix, Block, BlockSink, Chunk, Chunks, Curve, GeneticMap, PackedRows, Source, Storage,
    bit, fill_ones, genotypes::read_checked, map::DEFAULT_CM_PER_BP, ones, same_chromosome,
    set_bit, store::ChunkWriter,
};
use crate::{Context, Result, error::bail, params::require_within};

/// X has up to five stretches, counting a second pseudoautosomal region and a transposed one.
const MAX_CONTIGS_PER_CHROMOSOME: usize = 8;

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
    pub(crate) map: Option<Curve>,
}

/// The panel at some of a contig's sites, in memory: what a model computes on.
#[derive(Clone, Debug)]
pub struct Window {
    /// The number of each site in its contig, rising.
    pub rows: Vec<usize>,
    /// The place of each site on the map, or in Mb without one.
    pub positions_cm: Vec<f64>,
    /// One row a site and one column a haplotype.
    pub alleles: BitMatrix,
}

impl Window {
    /// Groups of sites that split the panel alike and span at most `reach` sites.
    pub fn identical_sites(&self, reach: usize) -> Vec<Vec<usize>> {
        let mut all = vec![0; self.alleles.stride()];
        fill_ones(&mut all, self.alleles.columns());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut latest = FxHashMap::default();
        for site in 0..self.rows.len() {
            let flip = if self.alleles.get(site, 0) { u64::MAX } else { 0 };
            let split: Vec<_> = self
                .alleles
                .row(site)
                .iter()
                .zip(&all)
                .map(|(word, all)| (word ^ flip) & all)
                .collect();
            let group = latest.entry(split).or_insert(groups.len());
            match groups.get_mut(*group).filter(|members| site - members[0] <= reach) {
                Some(members) => members.push(site),
                None => {
                    *group = groups.len();
                    groups.push(vec![site]);
                }
            }
        }
        groups
    }

    /// Appends the sites of a later window.
    pub fn append(&mut self, later: &Self) -> Result<()> {
        self.rows.extend(&later.rows);
        self.positions_cm.extend(&later.positions_cm);
        self.alleles.append(&later.alleles)
    }

    /// A copy with only these of the window's sites.
    pub fn select(&self, sites: &[usize]) -> Result<Self> {
        Ok(Self {
            rows: sites.iter().map(|&site| self.rows[site]).collect(),
            positions_cm: sites.iter().map(|&site| self.positions_cm[site]).collect(),
            alleles: self.alleles.select_rows(sites.iter().copied())?,
        })
    }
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

    /// The column that each haplotype would have with two columns a sample.
    fn slots(&self) -> Vec<usize> {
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

/// Phased haplotypes of one or more chromosomes, with their genetic map if they have one.
#[derive(Clone)]
pub struct Panel {
    pub(crate) samples: Vec<String>,
    pub(crate) contigs: Vec<Contig>,
}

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

    /// Whether both panels measure distance alike.
    pub fn has_same_map(&self, other: &Self) -> bool {
        self.contigs.iter().map(|c| &c.map).eq(other.contigs.iter().map(|c| &c.map))
    }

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
                 whole haplotypes (0|1, without PS phase sets), so phase it first"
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
