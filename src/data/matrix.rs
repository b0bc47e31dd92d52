//! Genotypes from a host's own matrices.

use ndarray::ArrayView2;
use rustc_hash::FxHashMap;

use super::{Block, BlockSink, Record, Site, Source};
use crate::{Context, Error, Result, error::bail};

/// A number type that can hold an allele or a count of alleles.
pub trait Allele: Copy {
    /// The number, or `None` where it is missing: negative, NaN, or 255 in a `u8`.
    fn number(self) -> Option<f64>;
}

macro_rules! signed_allele {
    ($($kind:ty),*) => {$(
        impl Allele for $kind {
            fn number(self) -> Option<f64> {
                Some(f64::from(self)).filter(|&number| number >= 0.0)
            }
        }
    )*};
}
signed_allele!(i8, i32, f32, f64);

impl Allele for u8 {
    fn number(self) -> Option<f64> {
        (self != u8::MAX).then_some(self.into())
    }
}

/// Sites of any chromosomes, one entry for each row of a matrix.
#[derive(Clone, Debug, Default)]
pub struct SiteList<'a> {
    /// The chromosome and site of each row. `alternate` may list several alleles, with commas.
    pub rows: Vec<(&'a str, Site<'a>)>,
}

impl<'a> SiteList<'a> {
    /// Appends a site.
    pub fn push(&mut self, chrom: &'a str, position_bp: u32, id: &'a str, alleles: [&'a str; 2]) {
        let [reference, alternate] = alleles;
        let site =
            Site { position_bp, id, reference, alternate, end_bp: None, continues_record: false };
        self.rows.push((chrom, site));
    }
}

/// The probability of one genotype at each site and sample, from a matrix of any number type.
pub struct ProbabilityMatrix<'a> {
    shape: (usize, usize),
    get: Box<dyn Fn(usize, usize) -> f32 + Sync + 'a>,
}

impl<'a, T: Allele + Sync> From<ArrayView2<'a, T>> for ProbabilityMatrix<'a> {
    fn from(values: ArrayView2<'a, T>) -> Self {
        let get = move |row: usize, sample: usize| {
            values[[row, sample]].number().map_or(f32::NAN, |p| p as f32)
        };
        Self { shape: values.dim(), get: Box::new(get) }
    }
}

/// A matrix with one row a site, in any order of sites and of memory, read without a copy.
///
/// ```
/// use hapweave::{Context, data::{MatrixSource, Panel, SiteList}};
///
/// let mut sites = SiteList::default();
/// sites.push("20", 100, "rs1", ["A", "G"]);
/// sites.push("20", 250, "rs2", ["C", "T"]);
/// let alleles = ndarray::array![[0_i8, 1, 1, 0], [0, 1, 0, 0]];
/// let mut source = MatrixSource::haplotypes(sites, None, alleles.view())?;
/// let panel = Panel::read(&mut source, Vec::new(), &Context::new())?;
/// assert_eq!(panel.contigs()[0].haplotypes(), 4);
/// # Ok::<(), hapweave::Error>(())
/// ```
pub struct MatrixSource<'a, T> {
    sites: SiteList<'a>,
    samples: Vec<String>,
    values: ArrayView2<'a, T>,
    phased: bool,
    /// The rows by position, within chromosomes in the order in which those first come.
    order: Vec<usize>,
    probabilities: Option<[ProbabilityMatrix<'a>; 3]>,
    keeps_probabilities: bool,
}

impl<'a, T: Allele> MatrixSource<'a, T> {
    /// Phased allele numbers, two adjacent columns a sample. Without names, samples are numbered.
    pub fn haplotypes(
        sites: SiteList<'a>,
        samples: Option<Vec<String>>,
        values: ArrayView2<'a, T>,
    ) -> Result<Self> {
        Self::new(sites, samples, values, true)
    }

    /// Unphased counts of the ALT allele, one column a sample.
    pub fn genotypes(
        sites: SiteList<'a>,
        samples: Option<Vec<String>>,
        values: ArrayView2<'a, T>,
    ) -> Result<Self> {
        Self::new(sites, samples, values, false)
    }

    fn new(
        sites: SiteList<'a>,
        samples: Option<Vec<String>>,
        values: ArrayView2<'a, T>,
        phased: bool,
    ) -> Result<Self> {
        let per_sample = 1 + usize::from(phased);
        let count = samples.as_ref().map_or(values.ncols().div_ceil(per_sample), Vec::len);
        super::genotypes::check_sample_count(count)?;
        let expected = (sites.rows.len(), count * per_sample);
        if values.dim() != expected {
            return Err(Error::usage(format!(
                "the matrix has shape {:?}, but {} sites of {count} samples need {expected:?}",
                values.dim(),
                expected.0
            )));
        }
        let numbered = || (1..=count).map(|number| format!("sample{number}")).collect();
        let (mut order, mut ranks) = (Vec::from_iter(0..expected.0), FxHashMap::default());
        order.sort_by_cached_key(|&row| {
            let ((chrom, site), next) = (sites.rows[row], ranks.len());
            (*ranks.entry(chrom).or_insert(next), site.position_bp)
        });
        Ok(Self {
            sites,
            samples: samples.unwrap_or_else(numbered),
            values,
            phased,
            order,
            probabilities: None,
            keeps_probabilities: false,
        })
    }

    /// Adds the probabilities of 0, 1 and 2 ALT alleles, each with a row a site and a column a sample,
    /// for [`Genotypes::read_with_probabilities`](super::Genotypes::read_with_probabilities).
    pub fn with_probabilities(self, probabilities: [ProbabilityMatrix<'a>; 3]) -> Result<Self> {
        let expected = (self.values.nrows(), self.samples.len());
        match probabilities.iter().find(|matrix| matrix.shape != expected) {
            Some(ProbabilityMatrix { shape, .. }) => Err(Error::usage(format!(
                "a matrix of probabilities has shape {shape:?}, but the sites and samples need {expected:?}"
            ))),
            None => Ok(Self { probabilities: Some(probabilities), ..self }),
        }
    }

    fn read_row(&self, row: usize, record: &mut Record, block: &mut Block) -> Result<()> {
        let (chrom, site) = self.sites.rows[row];
        site.check(chrom)?;
        let values = self.values.row(row);
        let whole = |column: usize| match values[column].number() {
            Some(number) if f64::from(number as u32) != number => {
                bail!("{number} is not a whole number; give alleles, not dosages")
            }
            number => Ok(number.map(|number| number as usize)),
        };
        let alternates = site.alternate.split(',').filter(|&allele| allele != ".").count();
        let probabilities =
            self.probabilities.as_ref().filter(|_| self.keeps_probabilities && alternates == 1);
        record.begin(alternates)?;
        for sample in 0..self.samples.len() {
            let alleles = if self.phased {
                [whole(2 * sample)?, whole(2 * sample + 1)?]
            } else {
                match whole(sample)? {
                    Some(count) if count > 2 => bail!("{count} is not a count of 0, 1 or 2"),
                    count => [count.map(|n| n / 2), count.map(|n| n.min(1))],
                }
            };
            record.set(sample, &alleles, self.phased)?;
            if let Some(matrices) = probabilities {
                record.set_probabilities(
                    sample,
                    &matrices.each_ref().map(|own| (own.get)(row, sample)),
                )?;
            }
        }
        record.finish(site, block);
        Ok(())
    }
}

impl<T: Allele + Sync> Source for MatrixSource<'_, T> {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn keep_probabilities(&mut self) -> bool {
        self.keeps_probabilities = true;
        self.probabilities.is_some()
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        let rows = &self.sites.rows;
        let rows_per_block = ((1 << 20) / self.values.ncols()).max(1);
        let runs = self.order.chunk_by(|&a, &b| rows[a].0 == rows[b].0);
        let spans: Vec<_> = runs.flat_map(|run| run.chunks(rows_per_block)).collect();
        context.stage("reading", rows.len() as u64);
        for batch in spans.chunks(64) {
            let blocks = context.map(batch.len(), |index| {
                let mut record = Record::new(self.samples.len());
                let mut block = Block::new(2 * self.samples.len());
                for &row in batch[index] {
                    self.read_row(row, &mut record, &mut block)
                        .map_err(|error| error.at(format!("row {}", row + 1)))?;
                }
                context.advance(batch[index].len() as u64)?;
                Ok(block)
            })?;
            for (span, block) in batch.iter().zip(&blocks) {
                sink(rows[span[0]].0, block)?;
            }
        }
        Ok(())
    }
}
