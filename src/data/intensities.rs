//! The markers, samples and signals of a batch of SNP arrays.

use std::{ops::Range, sync::Arc};

use ndarray::ArrayView2;

use super::{Allele, MAX_POSITION_BP, SampleDetails, genotypes::check_sample_names};
use crate::{Error, Result, Table, error::bail};

/// The most markers of one batch.
pub const MAX_MARKERS: usize = 100_000_000;

/// One assay of an array, with the two alleles A and B.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marker {
    /// The name, which no other marker has.
    pub name: String,
    /// The chromosome, or `0` where it is not known.
    pub chrom: Arc<str>,
    /// The position, or 0 where it is not known.
    pub position_bp: u32,
    /// The bases of alleles A and B, as capitals, where they are known.
    pub bases: [Option<u8>; 2],
    /// Whether `bases` are on the forward strand of the genome, where that is known.
    pub forward: Option<bool>,
    /// The base of the reference genome on its forward strand, where it is known.
    pub reference: Option<u8>,
}

/// What can be said of a marker's alleles without a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// Both alleles are known on the forward strand, and one is the reference.
    Reference {
        /// REF and ALT.
        bases: [u8; 2],
        /// Whether REF is allele B.
        swapped: bool,
    },
    /// The bases of A and B, which a comparison with the genome is sure to put right.
    Provisional([u8; 2]),
    /// A base is not known, or the marker is A/T or C/G and its strand is not known.
    Unknown,
}

/// The base that pairs with a capital one.
pub(crate) fn complement(base: u8) -> u8 {
    match base {
        b'A' => b'T',
        b'C' => b'G',
        b'G' => b'C',
        _ => b'A',
    }
}

impl Marker {
    /// A marker of which only the name is known. It is called as an autosomal one.
    pub fn new(name: impl Into<String>) -> Self {
        let (name, chrom) = (name.into(), "0".into());
        Self { name, chrom, position_bp: 0, bases: [None; 2], forward: None, reference: None }
    }

    /// The base that `text` names, if it is one of A, C, G and T in either case.
    pub fn base(text: &str) -> Option<u8> {
        match text.as_bytes() {
            [base] => Some(base.to_ascii_uppercase()).filter(|base| b"ACGT".contains(base)),
            _ => None,
        }
    }

    /// Works out REF and ALT as far as the bases, the strand and the reference base settle them.
    pub fn orientation(&self) -> Orientation {
        let [Some(a), Some(b)] = self.bases else { return Orientation::Unknown };
        let deduced = self.reference.map(|reference| [a, b].contains(&reference));
        let forward = match self.forward {
            _ if a == b => return Orientation::Unknown,
            None if a == complement(b) => return Orientation::Unknown,
            given => given.or(deduced),
        };
        let [a, b] = if forward == Some(false) { [a, b].map(complement) } else { [a, b] };
        match self.reference {
            None => Orientation::Provisional([a, b]),
            Some(base) if base == a => Orientation::Reference { bases: [a, b], swapped: false },
            Some(base) if base == b => Orientation::Reference { bases: [b, a], swapped: true },
            Some(_) => Orientation::Unknown,
        }
    }
}

/// Which sex chromosomes a sample has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sex {
    /// Not given, or not clear.
    #[default]
    Unknown,
    /// X and Y.
    Male,
    /// Two X.
    Female,
}

impl Sex {
    /// Reads M, F or U, the words for them, or PLINK's numbers, in any case. No text is unknown.
    pub fn parse(text: &str) -> Result<Self> {
        match &*text.to_ascii_lowercase() {
            "m" | "male" | "1" => Ok(Self::Male),
            "f" | "female" | "2" => Ok(Self::Female),
            "" | "u" | "unknown" | "0" | "-9" => Ok(Self::Unknown),
            _ => bail!("the sex {text:.40?} is not M, F or U"),
        }
    }

    /// `M`, `F` or `U`.
    pub fn letter(self) -> &'static str {
        ["U", "M", "F"][self as usize]
    }
}

/// What a batch of arrays measures, and on whom.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Assay {
    /// The markers.
    pub markers: Vec<Marker>,
    /// The name of each sample.
    pub samples: Vec<String>,
    /// The sex of each sample, as it was given.
    pub sexes: Vec<Sex>,
    /// The relatives, population and batch of each sample.
    pub details: Vec<SampleDetails>,
    /// Genotypes that anchor clusters, in rising order: the marker, the sample and the copies of B.
    pub known: Vec<(u32, u32, u8)>,
    /// The features whose signals are not to be used.
    pub mask: super::Mask,
    /// Whether the markers' names stand only for their places in the batch.
    pub has_unnamed_markers: bool,
}

impl Assay {
    /// Samples of unknown sex, with no known genotypes.
    pub fn new(markers: Vec<Marker>, samples: Vec<String>) -> Self {
        let details = vec![SampleDetails::default(); samples.len()];
        Self {
            sexes: vec![Sex::Unknown; samples.len()],
            details,
            markers,
            samples,
            known: Vec::new(),
            mask: super::Mask::default(),
            has_unnamed_markers: false,
        }
    }

    /// Markers `snp1`, `snp2`, … and samples `sample1`, `sample2`, ….
    pub fn numbered(markers: usize, samples: usize) -> Self {
        Self::new(
            (1..=markers).map(|number| Marker::new(format!("snp{number}"))).collect(),
            super::numbered_samples(samples),
        )
    }

    /// Takes the known genotypes from copies of B, with a row a marker and a column a sample.
    pub fn set_known<T: Allele>(&mut self, copies: ArrayView2<T>) -> Result<()> {
        self.check_shape("the known genotypes", self.markers.len(), copies.dim())?;
        self.known.clear();
        for ((marker, sample), value) in copies.indexed_iter() {
            if let Some(count) = super::call_set::count_of(*value, marker + 1)? {
                self.known.try_reserve(1)?;
                self.known.push((marker as u32, sample as u32, count));
            }
        }
        Ok(())
    }

    /// Copies `matrices`, one a channel with a row a marker, into `out` as
    /// [`IntensitySource::read`] lays it out.
    pub fn copy_signals<T: Copy + Into<f64>>(
        &self,
        matrices: &[ArrayView2<T>],
        out: &mut [f32],
    ) -> Result<()> {
        let samples = self.samples.len();
        let stride = samples * matrices.len();
        for (channel, matrix) in matrices.iter().enumerate() {
            self.check_shape("a channel", out.len() / stride, matrix.dim())?;
            let out = ndarray::ArrayViewMut2::from_shape((matrix.nrows(), stride), &mut *out);
            let own = ndarray::s![.., channel * samples..(channel + 1) * samples];
            let out = out.map_err(Error::usage)?.slice_move(own);
            super::layout::convert_into(matrix.view(), out, |signal| signal.into() as f32);
        }
        Ok(())
    }

    /// The columns snp, chrom, pos, allele_a and allele_b of the markers of these numbers.
    pub(crate) fn marker_table(&self, numbers: impl Iterator<Item = usize> + Clone) -> Table {
        let markers = || numbers.clone().map(|number| &self.markers[number]);
        let bases = |allele: usize| {
            markers().map(move |marker| marker.bases[allele].map_or('.', char::from))
        };
        Table::new()
            .text("snp", markers().map(|marker| &marker.name))
            .text("chrom", markers().map(|marker| &marker.chrom))
            .integer("pos", markers().map(|marker| marker.position_bp))
            .text("allele_a", bases(0))
            .text("allele_b", bases(1))
    }

    pub(super) fn check_shape(
        &self,
        what: &str,
        markers: usize,
        shape: (usize, usize),
    ) -> Result<()> {
        let wanted = (markers, self.samples.len());
        if shape == wanted {
            return Ok(());
        }
        Err(Error::usage(format!(
            "the matrix of {what} has shape {shape:?}, but the markers and samples need {wanted:?}"
        )))
    }

    /// Fails unless the names are distinct and printable and the parts fit together.
    pub(crate) fn check(&self) -> Result<()> {
        check_sample_names(&self.samples)?;
        if !(1..=MAX_MARKERS).contains(&self.markers.len()) {
            bail!("there are {} markers, but 1 to {MAX_MARKERS} are needed", self.markers.len());
        }
        let mut names = rustc_hash::FxHashSet::default();
        for Marker { name, chrom, position_bp, .. } in &self.markers {
            if [&**name, &**chrom].iter().any(|t| t.is_empty() || t.contains(char::is_control)) {
                bail!(
                    "marker {name:?}: its name or chromosome is empty or holds a control character"
                );
            } else if *position_bp > MAX_POSITION_BP {
                bail!("marker {name}: the position is past the limit of {MAX_POSITION_BP}");
            } else if !names.insert(name) {
                bail!("the marker name {name} is repeated; give each marker its own name");
            }
        }
        let within = |&(marker, sample, copies): &(u32, u32, u8)| {
            (marker as usize) < names.len() && (sample as usize) < self.samples.len() && copies < 3
        };
        if self.sexes.len() != self.samples.len()
            || self.details.len() != self.samples.len()
            || !self.known.is_sorted()
            || !self.known.iter().all(within)
        {
            return Err(Error::usage(
                "the sexes, details or known genotypes do not fit the samples",
            ));
        }
        Ok(())
    }
}

/// Signals that can be read in blocks of markers, in any order and more than once.
pub trait IntensitySource {
    /// 2 for alleles A and B, or 4 if the channels of the two other bases follow.
    fn channels(&self) -> usize;

    /// Fills `out` with the signals of `markers`: by marker, then by channel, then by sample. It
    /// is called on the calling thread only.
    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()>;
}

/// One matrix a channel, with a row a marker and a column a sample, in any memory order.
impl<T: Copy + Into<f64>> IntensitySource for Vec<ArrayView2<'_, T>> {
    fn channels(&self) -> usize {
        self.len()
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        self.iter()
            .try_for_each(|m| assay.check_shape("a channel", assay.markers.len(), m.dim()))?;
        let rows = self.iter().map(|m| m.slice_axis(ndarray::Axis(0), markers.clone().into()));
        assay.copy_signals(&rows.collect::<Vec<_>>(), out)
    }
}

#[cfg(test)]
mod tests {
    use super::{Orientation::*, *};

    #[test]
    fn no_strand_is_guessed() {
        let of = |bases: &str, forward, reference| {
            let bases = [&bases[..1], &bases[1..]].map(Marker::base);
            Marker { bases, forward, reference: Marker::base(reference), ..Marker::new("m") }
                .orientation()
        };
        assert_eq!(of("AG", None, ""), Provisional(*b"AG"));
        assert_eq!(of("AG", None, "C"), Reference { bases: *b"CT", swapped: true });
        assert_eq!(of("AT", Some(false), "T"), Reference { bases: *b"TA", swapped: false });
        assert_eq!(of("AT", None, "A"), Unknown);
        assert_eq!(of("A.", Some(true), "A"), Unknown);
        assert_eq!(of("AG", Some(true), "C"), Unknown);
    }
}
