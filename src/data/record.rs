//! One record's calls, on their way from a reader into a block.

use super::{Block, Calls, Doubt, FIRST_COLUMNS, Notes, Site, bit, set_bit};
use crate::{Result, error::bail};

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
