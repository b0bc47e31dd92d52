//! The quality of markers and samples.

use super::{CallOptions, Called, Inheritance, NO_CALL, quantile};
use crate::{
    Context, Table,
    data::{Assay, Sex},
    stats::hardy_weinberg,
};

/// Confidence is summed in whole units, so that the sum does not depend on the blocks.
const CONFIDENCE_UNITS: f32 = 1_048_576.0;

/// What the calls of one marker show.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MarkerQuality {
    /// The number of the marker in the assay.
    pub marker: usize,
    /// The diploid calls of AA, AB and BB.
    pub diploid: [u32; 3],
    /// The haploid calls of A and B.
    pub haploid: [u32; 2],
    /// The samples that have the marker and no call, whether or not they have a signal.
    pub no_calls: u32,
    /// The 20th percentile of the confidence of its points; 0 if it has none.
    pub confidence: f32,
}

impl MarkerQuality {
    pub(super) fn new(called: &Called, row: usize) -> Self {
        let (signals, cells) = (&called.signals, called.cells(row));
        // By the copies of the marker, then by the genotype.
        let mut counts = [[0; 4]; 3];
        for (&genotype, &sex) in called.genotypes[cells.clone()].iter().zip(&signals.sexes) {
            counts[usize::from(signals.inheritance[row].copies(sex))][(genotype + 1) as usize] += 1;
        }
        let present = cells.filter(|&cell| !signals.a[cell].is_nan());
        let mut confidences: Vec<_> =
            present.map(|cell| called.posteriors.confidence[cell]).collect();
        let [_, [haploid_lost, a, _, b], [lost, aa, ab, bb]] = counts;
        Self {
            marker: signals.markers[row],
            diploid: [aa, ab, bb],
            haploid: [a, b],
            no_calls: lost + haploid_lost,
            confidence: quantile(&mut confidences, 0.2).max(0.0),
        }
    }

    /// The share of the samples that have the marker and a call.
    pub fn call_rate(&self) -> f64 {
        let called = f64::from(self.diploid.iter().chain(&self.haploid).sum::<u32>());
        called / (called + f64::from(self.no_calls))
    }

    /// The frequency of allele B among the called chromosomes.
    pub fn b_frequency(&self) -> f64 {
        let ([aa, ab, bb], [a, b]) = (self.diploid.map(f64::from), self.haploid.map(f64::from));
        (ab + 2.0 * bb + b) / (2.0 * (aa + ab + bb) + a + b)
    }

    /// A row a marker: snp, chrom, pos, allele_a, allele_b, call_rate, b_frequency, hwe_p,
    /// confidence, aa, ab, bb, a, b, nc. The exact Hardy-Weinberg test is of the diploid calls.
    pub fn table(all: &[Self], assay: &Assay) -> Table {
        let table = assay
            .marker_table(all.iter().map(|own| own.marker))
            .real("call_rate", all.iter().map(Self::call_rate))
            .real("b_frequency", all.iter().map(Self::b_frequency))
            .real("hwe_p", all.iter().map(|own| hardy_weinberg(own.diploid)))
            .real("confidence", all.iter().map(|own| own.confidence.into()));
        ["aa", "ab", "bb", "a", "b", "nc"].into_iter().enumerate().fold(
            table,
            |table, (column, name)| {
                table.integer(
                    name,
                    all.iter().map(|own| {
                        [&own.diploid[..], &own.haploid, &[own.no_calls]].concat()[column]
                    }),
                )
            },
        )
    }
}

/// The counts of one sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    expected: u32,
    possible: u32,
    present: u32,
    called: u32,
    diploid_called: u32,
    heterozygous: u32,
    confidence: u64,
}

impl Tally {
    pub fn of_samples(called: &Called) -> Vec<Self> {
        let signals = &called.signals;
        let mut tallies = vec![Self::default(); signals.samples()];
        for (row, &kind) in signals.inheritance.iter().enumerate() {
            // A marker that has no signal in any sample, or no saved clusters, is not their fault.
            let dead = signals.row(row)[0].iter().all(|a| a.is_nan());
            let autosomal = kind == Inheritance::Diploid;
            for ((tally, cell), &sex) in
                tallies.iter_mut().zip(called.cells(row)).zip(&signals.sexes)
            {
                let genotype = called.genotypes[cell];
                tally.expected += u32::from(kind.copies(sex) > 0);
                tally.possible += u32::from(!dead && kind.copies(sex) > 0);
                tally.present += u32::from(!signals.a[cell].is_nan());
                tally.called += u32::from(genotype != NO_CALL);
                tally.diploid_called += u32::from(autosomal & (genotype != NO_CALL));
                tally.heterozygous += u32::from(autosomal & (genotype == 1));
                tally.confidence +=
                    u64::from((called.posteriors.confidence[cell] * CONFIDENCE_UNITS) as u32);
            }
        }
        tallies
    }

    pub fn add(&mut self, other: &Self) {
        self.expected += other.expected;
        self.possible += other.possible;
        self.present += other.present;
        self.called += other.called;
        self.diploid_called += other.diploid_called;
        self.heterozygous += other.heterozygous;
        self.confidence += other.confidence;
    }
}

/// Whether a sample can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SampleStatus {
    /// Nothing is amiss.
    Ok,
    /// Its call rate is under `min_call_rate`. Its calls are kept.
    LowCallRate,
    /// Its signals are missing or noise. It has no calls.
    Failed,
}

/// What the signals and calls of one sample show.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampleQuality {
    /// The name.
    pub name: String,
    /// Whether it can be trusted.
    pub status: SampleStatus,
    /// The share of calls among the markers that its sex has, and at which any sample has a signal.
    pub call_rate: f64,
    /// The share of AB among its autosomal calls.
    pub heterozygosity: f64,
    /// The mean confidence of its points.
    pub confidence: f64,
    /// The sex that was given, which the calls follow.
    pub given_sex: Sex,
    /// The sex that its signals show, which the calls follow where none was given.
    pub inferred_sex: Sex,
}

impl SampleQuality {
    pub(super) fn new(
        name: &str,
        [given_sex, inferred_sex]: [Sex; 2],
        tally: &Tally,
        failed: bool,
        options: &CallOptions,
    ) -> Self {
        let call_rate = f64::from(tally.called) / f64::from(tally.possible);
        let status = match tally.present {
            _ if failed => SampleStatus::Failed,
            0 if tally.expected > 0 => SampleStatus::Failed,
            _ if call_rate < options.min_call_rate => SampleStatus::LowCallRate,
            _ => SampleStatus::Ok,
        };
        Self {
            name: name.to_owned(),
            status,
            call_rate,
            heterozygosity: f64::from(tally.heterozygous) / f64::from(tally.diploid_called),
            confidence: tally.confidence as f64
                / f64::from(CONFIDENCE_UNITS)
                / f64::from(tally.present),
            given_sex,
            inferred_sex: if failed { Sex::Unknown } else { inferred_sex },
        }
    }

    /// Whether its signals show the other sex than was given.
    pub fn sex_conflict(&self) -> bool {
        matches!(
            (self.given_sex, self.inferred_sex),
            (Sex::Male, Sex::Female) | (Sex::Female, Sex::Male)
        )
    }
}

/// What a run did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The number of markers.
    pub markers: usize,
    /// Those of them that the saved clusters lack, and so have no calls.
    pub unsaved_markers: usize,
    /// The genotypes that the samples' sexes have.
    pub genotypes: u64,
    /// Those of them with no usable signal or saved clusters, or of a failed sample.
    pub missing: u64,
    /// Those of them that were called.
    pub called: u64,
    /// Each sample.
    pub samples: Vec<SampleQuality>,
}

impl Summary {
    pub(super) fn new(
        markers: usize,
        unsaved_markers: usize,
        samples: Vec<SampleQuality>,
        tallies: &[Tally],
    ) -> Self {
        let total =
            |count: fn(&Tally) -> u32| tallies.iter().map(|own| u64::from(count(own))).sum();
        let (genotypes, called) = (total(|own| own.expected), total(|own| own.called));
        Self {
            markers,
            unsaved_markers,
            genotypes,
            missing: total(|own| own.expected - own.present),
            called,
            samples,
        }
    }

    /// One row: markers, unsaved_markers, samples, genotypes, missing, called.
    pub fn table(&self) -> Table {
        Table::new()
            .integer("markers", [self.markers])
            .integer("unsaved_markers", [self.unsaved_markers])
            .integer("samples", [self.samples.len()])
            .integer("genotypes", [self.genotypes])
            .integer("missing", [self.missing])
            .integer("called", [self.called])
    }

    /// A row a sample: sample, status, call_rate, heterozygosity, confidence, given_sex,
    /// inferred_sex, sex_conflict.
    pub fn sample_table(&self) -> Table {
        let all = || self.samples.iter();
        Table::new()
            .text("sample", all().map(|own| &own.name))
            .text("status", all().map(|own| ["ok", "low_call_rate", "failed"][own.status as usize]))
            .real("call_rate", all().map(|own| own.call_rate))
            .real("heterozygosity", all().map(|own| own.heterozygosity))
            .real("confidence", all().map(|own| own.confidence))
            .text("given_sex", all().map(|own| own.given_sex.letter()))
            .text("inferred_sex", all().map(|own| own.inferred_sex.letter()))
            .integer("sex_conflict", all().map(SampleQuality::sex_conflict))
    }

    pub(super) fn warn(&self, sex_matters: bool, context: &Context) {
        let report = |what: &str, test: &dyn Fn(&SampleQuality) -> bool| {
            let names = self.samples.iter().filter(|own| test(own)).map(|own| own.name.as_str());
            context.warn_of(&format!("samples {what}"), names);
        };
        report("that failed, and have no calls", &|own| own.status == SampleStatus::Failed);
        report("with a low call rate", &|own| own.status == SampleStatus::LowCallRate);
        report(
            "whose given sex, which is used, conflicts with their signals",
            &SampleQuality::sex_conflict,
        );
        report("of unknown sex, called as diploid on X and haploid on Y", &|own| {
            sex_matters
                && own.status != SampleStatus::Failed
                && [own.given_sex, own.inferred_sex] == [Sex::Unknown; 2]
        });
        if self.unsaved_markers > 0 {
            context.warn(format!(
                "{} markers have no saved clusters, and so no calls",
                self.unsaved_markers
            ));
        }
    }
}
