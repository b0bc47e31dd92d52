//! The values of a record's fields, worked out and rounded once for both VCF and BCF.

use crate::prediction::Predicted;

/// DS is written in hundredths, as Beagle writes it: a third decimal makes the file much larger.
pub const DOSAGE_UNITS: u32 = 100;

/// GP and HDS are written in thousandths.
pub const PROBABILITY_UNITS: u32 = 1000;

/// AF is written in millionths, so that a singleton of a large panel shows.
pub const FREQUENCY_UNITS: u32 = 1_000_000;

/// A FORMAT field of real numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Dosage,
    HaplotypeDosages,
    GenotypeProbabilities,
}

impl Field {
    pub fn key(self) -> &'static str {
        match self {
            Self::Dosage => "DS",
            Self::HaplotypeDosages => "HDS",
            Self::GenotypeProbabilities => "GP",
        }
    }

    pub fn header_line(self) -> String {
        let (number, description) = match self {
            Self::Dosage => ("A", "Expected count of each ALT allele"),
            Self::HaplotypeDosages => {
                (".", "Probability of each ALT allele on the first haplotype, then on the second")
            }
            Self::GenotypeProbabilities => ("G", "Genotype probabilities"),
        };
        format!(
            "##FORMAT=<ID={},Number={number},Type=Float,Description=\"{description}\">\n",
            self.key()
        )
    }

    pub fn units(self) -> u32 {
        if self == Self::Dosage { DOSAGE_UNITS } else { PROBABILITY_UNITS }
    }

    /// The number of values of a diploid sample.
    pub fn width(self, alternates: usize) -> usize {
        match self {
            Self::Dosage => alternates,
            Self::HaplotypeDosages => 2 * alternates,
            Self::GenotypeProbabilities => (alternates + 1) * (alternates + 2) / 2,
        }
    }
}

/// `value` in whole `units`.
#[inline]
pub fn rounded(value: f32, units: u32) -> u32 {
    (value * units as f32 + 0.5) as u32
}

/// The number of ALT alleles that a record lists.
pub fn listed_alternates(record: &Predicted) -> usize {
    if record.alternates == ["."] { 0 } else { record.alternates.len() }
}

/// AF and R2 of each listed ALT allele, in their units.
pub fn info_values(record: &Predicted, values: &mut [Vec<u32>; 2]) {
    values.iter_mut().for_each(Vec::clear);
    for alternate in 0..listed_alternates(record) {
        let (frequency, r2) = record.frequency_and_r2(alternate);
        values[0].push(rounded(frequency as f32, FREQUENCY_UNITS));
        values[1].push(rounded(r2 as f32, PROBABILITY_UNITS));
    }
}

/// One sample at one record.
#[derive(Default)]
pub struct Call {
    /// For each haplotype, the probability of each allele from REF on.
    haplotypes: [Vec<f32>; 2],
    pub ploidy: usize,
    pub phased: bool,
}

impl Call {
    pub fn load(&mut self, record: &Predicted, sample: usize) {
        self.ploidy = record.ploidy(sample);
        let alternates = listed_alternates(record);
        for (column, alleles) in (2 * sample..).zip(&mut self.haplotypes) {
            let dosages =
                (0..record.alternates.len()).map(|alternate| record.dosages_of(alternate)[column]);
            alleles.clear();
            alleles.push((1.0 - dosages.clone().sum::<f32>()).clamp(0.0, 1.0));
            alleles.extend(dosages.take(alternates));
        }
        self.phased = !crate::data::bit(record.unphased, 2 * sample)
            && self.alleles().any(|allele| allele.is_some());
    }

    /// The likeliest allele of each haplotype, the first of equals, or `None` if it is missing.
    pub fn alleles(&self) -> impl Iterator<Item = Option<usize>> {
        self.haplotypes[..self.ploidy].iter().map(|alleles| {
            let likeliest = (1..alleles.len()).fold(0, |best, allele| {
                if alleles[allele] > alleles[best] { allele } else { best }
            });
            (!alleles[0].is_nan()).then_some(likeliest)
        })
    }

    /// Hands `put` each value of a field in its units. A call with a missing allele has none.
    pub fn values(&self, field: Field, mut put: impl FnMut(u32)) {
        let [first, second] = &self.haplotypes;
        if first[0].is_nan() || second[0].is_nan() {
            return;
        }
        let mut put = |value: f32| put(rounded(value, field.units()));
        match field {
            Field::Dosage => first.iter().zip(second).skip(1).for_each(|(a, b)| put(a + b)),
            Field::HaplotypeDosages => {
                self.haplotypes[..self.ploidy].iter().flat_map(|h| &h[1..]).for_each(|&p| put(p))
            }
            Field::GenotypeProbabilities if self.ploidy == 1 => first.iter().for_each(|&p| put(p)),
            Field::GenotypeProbabilities => {
                for (j, k) in (0..first.len()).flat_map(|k| (0..=k).map(move |j| (j, k))) {
                    put(first[j] * second[k] + if j == k { 0.0 } else { first[k] * second[j] });
                }
            }
        }
    }
}
