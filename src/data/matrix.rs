//! Genotypes from a host's own matrices.

use ndarray::{Array2, ArrayView2, s};
use rustc_hash::FxHashMap;

use super::{
    Block, BlockSink, Record, Site, Source,
    layout::{TILE, convert_into},
};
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

/// The bits of a value's code, of which 0 has none.
const ONE: u8 = 1;
const TWO: u8 = 2;
pub(super) const MISSING: u8 = 4;
pub(super) const OTHER: u8 = 8;

/// The value if it is 0, 1 or 2.
pub(super) fn code(value: impl Allele) -> u8 {
    let number = value.number().unwrap_or(-1.0);
    let (one, two) = (number == 1.0, number == 2.0);
    let other = (number > 0.0) & !one & !two;
    (u8::from(one) * ONE)
        | (u8::from(two) * TWO)
        | (u8::from(number < 0.0) * MISSING)
        | (u8::from(other) * OTHER)
}

/// A bit for each of up to 64 codes, in whole eights, that has `flag`.
fn flagged(codes: &[u8], flag: u8) -> u64 {
    codes.as_chunks::<8>().0.iter().rev().fold(0, |word, &eight| {
        let bits = (u64::from_le_bytes(eight) >> flag.trailing_zeros()) & 0x0101_0101_0101_0101;
        (word << 8) | (bits.wrapping_mul(0x0102_0408_1020_4080) >> 56)
    })
}

/// Moves a bit for each of 32 samples to the sample's first column.
fn to_first_columns(bits: u64) -> u64 {
    [16, 8, 4, 2, 1]
        .into_iter()
        .fold(bits, |bits, shift| (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1)))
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

/// A probability or a flag at each site and sample, from a matrix of any number type.
pub struct CallValues<'a> {
    shape: (usize, usize),
    get: Box<dyn Fn(usize, usize) -> f32 + Sync + 'a>,
}

impl<'a, T: Allele + Sync> From<ArrayView2<'a, T>> for CallValues<'a> {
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
    probabilities: Option<[CallValues<'a>; 3]>,
    keeps_probabilities: bool,
    haploid: Option<CallValues<'a>>,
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
        let (mut order, mut ranks) = (Vec::from_iter(0..expected.0), FxHashMap::default());
        order.sort_by_cached_key(|&row| {
            let ((chrom, site), next) = (sites.rows[row], ranks.len());
            (*ranks.entry(chrom).or_insert(next), site.position_bp)
        });
        Ok(Self {
            sites,
            samples: samples.unwrap_or_else(|| super::numbered_samples(count)),
            values,
            phased,
            order,
            probabilities: None,
            keeps_probabilities: false,
            haploid: None,
        })
    }

    /// Adds the probabilities of 0, 1 and 2 ALT alleles, each with a row a site and a column a sample,
    /// for [`Genotypes::read_with_probabilities`](super::Genotypes::read_with_probabilities).
    pub fn with_probabilities(self, probabilities: [CallValues<'a>; 3]) -> Result<Self> {
        probabilities.iter().try_for_each(|own| self.check_shape(own, "probabilities"))?;
        Ok(Self { probabilities: Some(probabilities), ..self })
    }

    /// Marks haploid calls by a 1, with a row a site and a column a sample. Among haplotypes their second
    /// column is ignored. Among counts their allele counts twice, and a 1 is missing.
    pub fn with_haploid(self, marks: CallValues<'a>) -> Result<Self> {
        self.check_shape(&marks, "haploid calls")?;
        Ok(Self { haploid: Some(marks), ..self })
    }

    fn check_shape(&self, CallValues { shape, .. }: &CallValues, what: &str) -> Result<()> {
        let expected = (self.values.nrows(), self.samples.len());
        (*shape == expected).then_some(()).ok_or_else(|| {
            Error::usage(format!(
                "a matrix of {what} has shape {shape:?}, but the sites and samples need {expected:?}"
            ))
        })
    }

    fn is_haploid(&self, row: usize, sample: usize) -> bool {
        self.haploid.as_ref().is_some_and(|marks| (marks.get)(row, sample) > 0.0)
    }

    /// The codes of these rows, padded with zeros to whole eights.
    fn codes(&self, rows: &[usize]) -> Array2<u8> {
        let columns = self.values.ncols();
        let mut codes = Array2::zeros((rows.len(), columns.next_multiple_of(8)));
        let mut done = 0;
        for run in rows.chunk_by(|&a, &b| a + 1 == b) {
            let from = self.values.slice(s![run[0]..run[0] + run.len(), ..]);
            convert_into(from, codes.slice_mut(s![done..done + run.len(), ..columns]), code);
            done += run.len();
        }
        codes
    }

    /// Sets the calls of a row that has only REF, the first ALT and missing values.
    fn set_words(&self, codes: &[u8], record: &mut Record) {
        let words = record.calls.alleles.iter_mut().zip(&mut record.calls.missing);
        for ((alleles, missing), codes) in words.zip(codes.chunks(32 << u8::from(self.phased))) {
            (*alleles, *missing) = (flagged(codes, ONE), flagged(codes, MISSING));
            if !self.phased {
                let two = to_first_columns(flagged(codes, TWO));
                *alleles = (to_first_columns(*alleles) << 1) | (two * 3);
                *missing = to_first_columns(*missing) * 3;
            }
        }
        if !self.phased {
            record.forget_phase();
        }
    }

    fn read_row(
        &self,
        row: usize,
        codes: &[u8],
        record: &mut Record,
        block: &mut Block,
    ) -> Result<()> {
        let (chrom, site) = self.sites.rows[row];
        site.check(chrom)?;
        let alternates = site.alternate.split(',').filter(|&allele| allele != ".").count();
        record.begin(alternates)?;
        let unusual = match (alternates, self.phased) {
            (0, _) => ONE | TWO | OTHER,
            (_, true) => TWO | OTHER,
            (_, false) => OTHER,
        };
        let has_haploids = self.haploid.is_some()
            && (0..self.samples.len()).any(|sample| self.is_haploid(row, sample));
        if !has_haploids && codes.iter().fold(0, |all, code| all | code) & unusual == 0 {
            self.set_words(codes, record);
        } else {
            self.set_each(row, record)?;
        }
        if let Some(matrices) =
            self.probabilities.as_ref().filter(|_| self.keeps_probabilities && alternates == 1)
        {
            for sample in 0..self.samples.len() {
                let [none, one, two] = matrices.each_ref().map(|own| (own.get)(row, sample));
                match self.is_haploid(row, sample) {
                    true => record.set_probabilities(sample, &[none, two])?,
                    false => record.set_probabilities(sample, &[none, one, two])?,
                }
            }
        }
        record.finish(site, block);
        Ok(())
    }

    /// Sets the calls of any row, or says what is wrong with it.
    fn set_each(&self, row: usize, record: &mut Record) -> Result<()> {
        let values = self.values.row(row);
        let whole = |column: usize| match values[column].number() {
            Some(number) if f64::from(number as u32) != number => {
                bail!("{number} is not a whole number; give alleles, not dosages")
            }
            number => Ok(number.map(|number| number as usize)),
        };
        for sample in 0..self.samples.len() {
            let haploid = self.is_haploid(row, sample);
            let alleles = if self.phased {
                [whole(2 * sample)?, if haploid { None } else { whole(2 * sample + 1)? }]
            } else {
                match whole(sample)? {
                    Some(count) if count > 2 => bail!("{count} is not a count of 0, 1 or 2"),
                    Some(1) if haploid => [None; 2],
                    count => [count.map(|n| n / 2), count.map(|n| n.min(1))],
                }
            };
            record.set(sample, &alleles[..2 - usize::from(haploid)], self.phased)?;
        }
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
        let rows_per_block = ((1 << 20) / self.values.ncols()).max(1).next_multiple_of(2 * TILE);
        let runs = self.order.chunk_by(|&a, &b| rows[a].0 == rows[b].0);
        let spans: Vec<_> = runs.flat_map(|run| run.chunks(rows_per_block)).collect();
        context.stage("reading", rows.len() as u64);
        for batch in spans.chunks(64) {
            let blocks = context.map(batch.len(), |index| {
                let mut record = Record::new(self.samples.len());
                let mut block = Block::new(2 * self.samples.len());
                let codes = self.codes(batch[index]);
                for (&row, codes) in batch[index].iter().zip(codes.rows()) {
                    let codes = codes.to_slice().expect("the rows of a new array are adjacent");
                    self.read_row(row, codes, &mut record, &mut block)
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

#[cfg(test)]
mod tests {
    use ndarray::ShapeBuilder;
    use rand::RngExt;

    use super::*;

    #[test]
    fn whole_words_agree_with_single_calls_in_either_layout() {
        let mut random = Context::new().random("matrices", 0);
        for case in 0..64 {
            let (phased, by_columns) = (case & 1 == 0, case & 2 == 0);
            let shape = (random.random_range(1..600), 2 * random.random_range(1..70));
            let limit = if phased { 2 } else { 3 };
            let values = Array2::from_shape_simple_fn(shape.set_f(by_columns), || {
                random.random_range(-1..limit)
            });
            let mut sites = SiteList::default();
            for row in 0..shape.0 as u32 {
                // Some rows are out of order.
                sites.push("1", 1 + row + 1000 * u32::from(row % 300 == 7), ".", ["A", "C"]);
            }
            let source = MatrixSource::<i32>::new(sites, None, values.view(), phased).unwrap();
            for (&row, codes) in source.order.iter().zip(source.codes(&source.order).rows()) {
                let [mut quick, mut slow] = [(); 2].map(|()| Record::new(source.samples.len()));
                slow.begin(1).unwrap();
                source.set_each(row, &mut slow).unwrap();
                source.set_words(codes.to_slice().unwrap(), &mut quick);
                assert_eq!(quick.calls, slow.calls, "case {case}, row {row}");
            }
        }
    }
}
