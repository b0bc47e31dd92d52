//! Genotypes as they were typed: phased or not, with missing calls, of any ploidy.

use std::{collections::HashSet, sync::Arc};

use ndarray::Array2;

use super::{
    Block, BlockSink, Chunks, Source, Storage, ones, region::chromosome_key, same_chromosome,
    store::ChunkWriter,
};
use crate::{
    Context, Error, Result, Table,
    error::{bail, try_filled},
};

/// The most samples of any input.
pub const MAX_SAMPLES: usize = 10_000_000;

/// The sites of one position are held together, so a record that repeats without end must be stopped.
const MAX_REPEATS: usize = 100_000;

/// The typed sites of one chromosome.
#[derive(Clone)]
pub struct Chromosome {
    /// The name, as the source spells it.
    pub name: String,
    /// The sites and calls.
    pub chunks: Chunks,
}

/// Samples to predict, or the truth to compare predictions with.
#[derive(Clone)]
pub struct Genotypes {
    samples: Vec<String>,
    chromosomes: Vec<Chromosome>,
    knows_reference: bool,
    has_probabilities: bool,
}

impl Genotypes {
    /// Reads all of `source` into `storage`, which is a `Vec::new()` for memory.
    pub fn read(
        source: &mut dyn Source,
        mut storage: impl Storage,
        context: &Context,
    ) -> Result<Self> {
        let samples = source.samples().to_vec();
        let mut open: Option<(String, ChunkWriter)> = None;
        let mut closed = Vec::new();
        read_checked(source, context, &mut |chrom, block| {
            if let Some((name, writer)) = open.take_if(|open| !same_chromosome(&open.0, chrom)) {
                closed.push((name, writer.finish(&mut storage)?));
            }
            let start = || (chrom.to_owned(), ChunkWriter::new(2 * samples.len()));
            let (_, writer) = open.get_or_insert_with(start);
            writer.push_all(&mut storage, block)
        })?;
        if let Some((name, writer)) = open {
            closed.push((name, writer.finish(&mut storage)?));
        }
        let storage: Arc<dyn Storage> = Arc::new(storage);
        let chromosomes = closed.into_iter().map(|(name, (columns, index))| {
            let storage = Arc::clone(&storage);
            Chromosome { name, chunks: Chunks { storage, index, columns } }
        });
        Ok(Self {
            chromosomes: chromosomes.collect(),
            samples,
            knows_reference: source.knows_reference(),
            has_probabilities: false,
        })
    }

    /// As [`read`](Self::read), keeping the probabilities of the genotypes that are in doubt.
    pub fn read_with_probabilities(
        source: &mut dyn Source,
        storage: impl Storage,
        context: &Context,
    ) -> Result<Self> {
        if !source.keep_probabilities() {
            bail!("there are no genotype probabilities; give GP in VCF or BCF, or three matrices");
        }
        Ok(Self { has_probabilities: true, ..Self::read(source, storage, context)? })
    }

    /// Whether they were read with their probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.has_probabilities
    }

    /// The names of the samples.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// Whether REF is the reference allele, and not merely the commoner one.
    pub fn knows_reference(&self) -> bool {
        self.knows_reference
    }

    /// The chromosomes, in the order of the source.
    pub fn chromosomes(&self) -> &[Chromosome] {
        &self.chromosomes
    }

    /// The columns `chrom`, `pos`, `id`, `ref` and `alt`, with a row for each ALT allele.
    pub fn sites_table(&self) -> Result<Table> {
        Table::of_sites(self.chromosomes.iter().map(|own| (own.name.as_str(), &own.chunks)))
    }

    /// The alleles at those sites, two columns a sample: 1 for ALT, 0 for any other, -1 if missing,
    /// and -2 in the second column of a haploid call. Also whether every call is phased.
    pub fn alleles(&self, context: &Context) -> Result<(Array2<i8>, bool)> {
        let rows: usize = self.chromosomes.iter().map(|own| own.chunks.rows()).sum();
        let columns = 2 * self.samples.len();
        let mut values = try_filled(0, rows.saturating_mul(columns))?;
        let mut rest = &mut values[..];
        let chunks = self.chromosomes.iter().map(|own| &own.chunks);
        let parts = chunks.flat_map(|own| own.index().iter().map(move |chunk| (own, chunk)));
        let parts = parts.map(|(own, chunk)| {
            (own, chunk, rest.split_off_mut(..chunk.rows.len() * columns).unwrap_or_default())
        });
        let phased = context.map_each(parts, |(chunks, chunk, values)| {
            let (calls, mut words) = (chunks.calls(chunk)?, vec![0; columns.div_ceil(64)]);
            for (row, values) in values.chunks_mut(columns).enumerate() {
                let planes =
                    [(&calls.alleles, 0, 1), (&calls.missing, 0, -1), (&calls.haploid, 1, -2)];
                for (plane, offset, value) in planes {
                    plane.unpack(row, &mut words);
                    ones(words.iter().copied()).for_each(|column| values[column + offset] = value);
                }
            }
            Ok(calls.unphased.counts().iter().all(|&count| count == 0))
        })?;
        let values = Array2::from_shape_vec((rows, columns), values).map_err(Error::usage)?;
        Ok((values, !phased.contains(&false)))
    }

    /// The chromosome of this name, however it is spelled.
    pub fn chromosome(&self, name: &str) -> Option<&Chromosome> {
        self.chromosomes.iter().find(|chromosome| same_chromosome(&chromosome.name, name))
    }
}

impl Source for &Genotypes {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        for Chromosome { name, chunks } in &self.chromosomes {
            for chunk in chunks.index() {
                context.check()?;
                sink(name, &chunks.block(chunk)?)?;
            }
        }
        Ok(())
    }
}

/// The names of samples that have none: `sample1`, `sample2`, ….
pub(crate) fn numbered_samples(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("sample{number}")).collect()
}

pub(crate) fn check_sample_count(count: usize) -> Result<()> {
    match count {
        0 => bail!("there are no samples"),
        1..=MAX_SAMPLES => Ok(()),
        _ => bail!("{count} samples are more than the limit of {MAX_SAMPLES}"),
    }
}

/// Fails unless there are samples, and their names are distinct and printable.
pub(super) fn check_sample_names(samples: &[String]) -> Result<()> {
    check_names(samples.iter().map(String::as_str))
}

/// The names of a header, which are checked before they take any memory.
#[cfg(feature = "io")]
pub(crate) fn collect_sample_names<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<Vec<String>> {
    check_names(names.clone()).map(|()| names.map(String::from).collect())
}

fn check_names<'a>(samples: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    check_sample_count(samples.clone().count())?;
    let mut names = HashSet::new();
    for name in samples {
        names.try_reserve(1)?;
        if name.is_empty() || name.contains(char::is_control) {
            bail!("the sample name {name:?} is empty or holds a control character; rename it");
        }
        if !names.insert(name) {
            bail!("the sample name {name} is repeated; give each sample its own name");
        }
    }
    Ok(())
}

/// Reads a source, and fails unless its samples are distinct and it has sites, all in order.
pub(super) fn read_checked(
    source: &mut dyn Source,
    context: &Context,
    sink: &mut BlockSink,
) -> Result<()> {
    check_sample_names(source.samples())?;
    const REMEDY: &str = "sort the sites, for example with bcftools sort";
    let mut seen = HashSet::new();
    let (mut current, mut last_bp) = (String::new(), 0);
    let (mut repeated_id, mut repeats) = (String::new(), 0);
    let mut checked = |chrom: &str, block: &Block| {
        if block.sites.is_empty() {
            return Ok(());
        }
        if seen.is_empty() || !same_chromosome(chrom, &current) {
            if !seen.insert(chromosome_key(chrom)) {
                bail!(
                    "the sites are not sorted: chromosome {chrom} returns after {current}; {REMEDY}"
                );
            }
            (current, last_bp) = (chrom.to_owned(), 0);
        }
        for (row, &position) in block.sites.positions_bp().iter().enumerate() {
            if position < last_bp {
                bail!(
                    "the sites are not sorted: {chrom}:{position} follows {chrom}:{last_bp}; {REMEDY}"
                );
            } else if position > last_bp {
                repeats = 0;
            } else if block.sites.get(row).id != repeated_id {
                (repeated_id, repeats) = (block.sites.get(row).id.to_owned(), 0);
            } else if repeats == MAX_REPEATS {
                bail!(
                    "the site {chrom}:{position} is repeated past the limit of {MAX_REPEATS} times"
                );
            } else {
                repeats += 1;
            }
            last_bp = position;
        }
        sink(&current, block)
    };
    source.read(&mut checked, context)?;
    if seen.is_empty() {
        bail!("there are no sites");
    }
    Ok(())
}
