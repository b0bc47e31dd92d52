//! Runs of sites with their calls, and the streams that carry them from a reader to a store.

use super::{BitMatrix, Doubt, FIRST_COLUMNS, Notes, PackedRows, Site, Sites, bit, set_bit};
use crate::{Context, Result, error::bail};

/// Genotype calls as four planes of bits, each with a row a site and two columns a sample.
///
/// The planes are packed rows in a [`Block`], dense rows in a window, and one row in a [`Record`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calls<Plane> {
    /// Set where the haplotype has the site's ALT allele.
    pub alleles: Plane,
    /// Set where the haplotype's allele is not known.
    pub missing: Plane,
    /// Set in a sample's first column where its two columns differ and their order is not known.
    pub unphased: Plane,
    /// Set in a sample's first column where it has one haplotype. The second column is then zero.
    pub haploid: Plane,
}

impl<Plane> Calls<Plane> {
    /// Makes each plane with `make`.
    pub fn try_new(mut make: impl FnMut() -> Result<Plane>) -> Result<Self> {
        Ok(Self { alleles: make()?, missing: make()?, unphased: make()?, haploid: make()? })
    }

    /// The planes in their saved order.
    pub fn planes(&self) -> [&Plane; 4] {
        [&self.alleles, &self.missing, &self.unphased, &self.haploid]
    }

    /// The planes in their saved order, to change.
    pub fn planes_mut(&mut self) -> [&mut Plane; 4] {
        [&mut self.alleles, &mut self.missing, &mut self.unphased, &mut self.haploid]
    }

    fn from_planes([alleles, missing, unphased, haploid]: [Plane; 4]) -> Self {
        Self { alleles, missing, unphased, haploid }
    }
}

impl Calls<PackedRows> {
    /// Writes one row of each plane out in full.
    pub fn unpack(&self, row: usize, to: &mut Calls<Vec<u64>>) {
        self.planes().into_iter().zip(to.planes_mut()).for_each(|(from, to)| from.unpack(row, to));
    }

    /// Appends a row to each plane.
    pub fn push(&mut self, row: &Calls<Vec<u64>>) {
        self.planes_mut().into_iter().zip(row.planes()).for_each(|(to, from)| to.push(from));
    }
}

impl Calls<BitMatrix> {
    /// Makes `site` a `row` of `from`, with REF and ALT exchanged if it is `inverted`. A haploid call
    /// fills both of its columns, and an unphased one has a fixed order.
    pub fn set_site(&mut self, site: usize, from: &Calls<PackedRows>, row: usize, inverted: bool) {
        for (to, from) in self.planes_mut().into_iter().zip(from.planes()) {
            from.unpack(row, to.row_mut(site));
        }
        let columns = self.alleles.columns();
        let words = self.alleles.row_mut(site).iter_mut().zip(self.missing.row_mut(site));
        let flags = self.unphased.row_mut(site).iter_mut().zip(self.haploid.row(site));
        for (word, ((alleles, missing), (unphased, haploid))) in words.zip(flags).enumerate() {
            *missing |= (*missing & haploid) << 1;
            *alleles |= (*alleles & haploid) << 1;
            if inverted {
                *alleles ^= u64::MAX >> (64 - (columns - 64 * word).min(64)) & !*missing;
            }
            // A call such as 1/2 is unphased, yet its haplotypes agree in lacking a third ALT.
            let differ = |word: u64| (word ^ word >> 1) & FIRST_COLUMNS;
            *unphased &= differ(*alleles) | differ(*missing);
            // One order for 0/1 and 1/0, or the phasings that are drawn would depend on it.
            let turned = *unphased & (*missing | *alleles & !(*missing >> 1));
            *alleles ^= 3 * (turned & differ(*alleles));
            *missing ^= 3 * (turned & differ(*missing));
        }
    }
}

/// Consecutive sites of one chromosome with their calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The sites.
    pub sites: Sites,
    /// One row for each site.
    pub calls: Calls<PackedRows>,
    /// What else is known of the sites.
    pub notes: Notes,
}

impl Block {
    /// An empty block for calls of `columns` haplotypes.
    pub fn new(columns: usize) -> Self {
        let calls = Calls::from_planes([(); 4].map(|()| PackedRows::new(columns)));
        Self { sites: Sites::default(), calls, notes: Notes::default() }
    }

    /// Appends one site of `other`.
    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.notes.push_from(&other.notes, row, self.sites.len());
        self.sites.push(other.sites.get(row));
        for (to, from) in self.calls.planes_mut().into_iter().zip(other.calls.planes()) {
            to.push_from(from, row);
        }
    }

    /// A copy with only these haplotype columns, and no notes.
    #[must_use]
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let planes = self.calls.planes().map(|plane| plane.select_columns(columns));
        Self {
            sites: self.sites.clone(),
            calls: Calls::from_planes(planes),
            notes: Notes::default(),
        }
    }
}

/// The calls of one record while a reader gathers them.
pub struct Record {
    /// The planes of the first ALT allele. A reader may fill whole words of them directly.
    pub calls: Calls<Vec<u64>>,
    /// The carriers of each further ALT allele.
    further: Vec<Vec<u64>>,
    alternates: usize,
    /// As of a block with this one site.
    notes: Notes,
}

impl Record {
    /// The most ALT alleles that a record may have.
    const MAX_ALTERNATES: usize = 4096;

    /// Space for the calls of `samples` samples.
    pub fn new(samples: usize) -> Self {
        let planes = [(); 4].map(|()| vec![0; samples.div_ceil(32)]);
        Self {
            calls: Calls::from_planes(planes),
            further: Vec::new(),
            alternates: 0,
            notes: Notes::default(),
        }
    }

    /// Clears the calls, for a record with this many ALT alleles.
    pub fn begin(&mut self, alternates: usize) -> Result<()> {
        if alternates > Self::MAX_ALTERNATES {
            bail!("{alternates} ALT alleles are more than the limit of {}", Self::MAX_ALTERNATES);
        }
        self.calls.planes_mut().into_iter().for_each(|plane| plane.fill(0));
        self.further.clear();
        self.notes.doubts.clear();
        self.notes.provisional.clear();
        let words = self.calls.alleles.len();
        self.further.resize_with(alternates.saturating_sub(1), || vec![0; words]);
        self.alternates = alternates;
        Ok(())
    }

    /// Records a call of one or two allele numbers, where 0 is REF and `None` is missing.
    #[inline]
    pub fn set(&mut self, sample: usize, alleles: &[Option<usize>], phased: bool) -> Result<()> {
        match alleles {
            [_] => set_bit(&mut self.calls.haploid, 2 * sample, true),
            [a, b] => set_bit(&mut self.calls.unphased, 2 * sample, !phased && a != b),
            _ => bail!("only haploid and diploid calls are supported"),
        }
        for (column, &allele) in (2 * sample..).zip(alleles) {
            let plane = match allele {
                Some(0) => continue,
                Some(number) if number > self.alternates => {
                    bail!("allele {number} is called, but ALT lists {}", self.alternates)
                }
                Some(1) => &mut self.calls.alleles,
                Some(number) => &mut self.further[number - 2],
                None => &mut self.calls.missing,
            };
            set_bit(plane, column, true);
        }
        Ok(())
    }

    /// Records the probabilities of a sample's genotypes, after its call and in order of sample. The
    /// record has one ALT allele, so there are three, or two for a haploid call. NaN is missing.
    pub fn set_probabilities(&mut self, sample: usize, values: &[f32]) -> Result<()> {
        let uncalled = bit(&self.calls.missing, 2 * sample);
        let probabilities = match *values {
            [none, one, two] if uncalled || !self.is_haploid(sample) => [none, one, two],
            [none, one] if uncalled || self.is_haploid(sample) => [none, 0.0, one],
            _ if values.iter().all(|value| value.is_nan()) => return Ok(()),
            _ => bail!("GP has {} values, which does not fit the call's ploidy", values.len()),
        };
        if let Some(probabilities) = Doubt::shares(probabilities)? {
            self.notes.doubts.try_reserve(1)?;
            self.notes.doubts.push(Doubt { site: 0, sample: sample as u32, probabilities });
        }
        Ok(())
    }

    /// Makes the samples `haploid` so, after they were read as homozygous. A call whose alleles differ
    /// becomes missing; returns how many did. The record has at most one ALT allele.
    pub fn make_haploid(&mut self, haploid: &[u64]) -> u64 {
        let (calls, mut lost) = (&mut self.calls, 0);
        for (word, &first) in haploid.iter().enumerate() {
            let (alleles, missing) = (calls.alleles[word], calls.missing[word]);
            let unknown = (missing | missing >> 1) & first;
            let differing = (alleles ^ alleles >> 1) & first & !unknown;
            calls.missing[word] = missing & !(first << 1) | unknown | differing;
            calls.alleles[word] &= !(first << 1 | unknown | differing);
            calls.unphased[word] &= !first;
            calls.haploid[word] = first;
            lost += u64::from(differing.count_ones());
        }
        lost
    }

    /// Notes that REF may not be the genome's allele.
    pub fn mark_provisional(&mut self) {
        self.notes.provisional = vec![0];
    }

    /// Marks every heterozygous call as unphased.
    pub fn forget_phase(&mut self) {
        let Calls { alleles, missing, unphased, haploid } = &mut self.calls;
        for plane in self.further.iter().chain([&*alleles, &*missing]) {
            for ((unphased, word), haploid) in unphased.iter_mut().zip(plane).zip(&*haploid) {
                *unphased |= (word ^ word >> 1) & FIRST_COLUMNS & !haploid;
            }
        }
    }

    /// Whether any sample is called with the last ALT allele.
    pub fn has_last_alternate(&self) -> bool {
        self.further.last().unwrap_or(&self.calls.alleles).iter().any(|&word| word != 0)
    }

    /// Whether a sample's call has one allele.
    pub fn is_haploid(&self, sample: usize) -> bool {
        bit(&self.calls.haploid, 2 * sample)
    }

    /// Appends the record to `block`, one site for each allele in the comma-separated `site.alternate`.
    #[inline(always)] // So that packing uses the caller's SIMD level.
    pub fn finish(&self, site: Site, block: &mut Block) {
        block.notes.push_from(&self.notes, 0, block.sites.len());
        let carriers = std::iter::once(&self.calls.alleles).chain(&self.further);
        for (index, (alternate, carriers)) in site.alternate.split(',').zip(carriers).enumerate() {
            block.sites.push(Site { alternate, continues_record: index > 0, ..site });
            block.calls.alleles.push(carriers);
            block.calls.missing.push(&self.calls.missing);
            block.calls.unphased.push(&self.calls.unphased);
            block.calls.haploid.push(&self.calls.haploid);
        }
    }
}

/// Receives blocks with their chromosome's name.
pub type BlockSink<'a> = dyn FnMut(&str, &Block) -> Result<()> + 'a;

/// Genotypes that can be read from start to end: a file, a matrix or a store.
pub trait Source {
    /// The names of the samples.
    fn samples(&self) -> &[String];

    /// Whether REF is the reference allele, and not merely the commoner one.
    fn knows_reference(&self) -> bool {
        true
    }

    /// Asks for genotype probabilities in the blocks' notes, and returns whether the source can have any.
    fn keep_probabilities(&mut self) -> bool {
        false
    }

    /// Hands every block to `sink`, in the order of the source.
    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()>;
}
