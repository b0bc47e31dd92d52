//! The quality of markers and samples.

use super::{
    CallOptions, Called, Inheritance, MarkerStatus, NO_CALL, Performance, Relatives, Screened,
    counts::{Counter, Counts, Row, add},
    filter::Likeliest,
    quantile,
};
use crate::{
    Context, Table,
    data::{Assay, Sex},
};

/// A cluster of fewer points has no standard deviation to speak of.
const LEAST_CLUSTER_POINTS: f64 = 5.0;

/// Confidence is summed in whole units, so that the sum does not depend on the blocks.
const CONFIDENCE_UNITS: f32 = 1_048_576.0;

/// What the calls of one marker show, after the filters of calls and before those of markers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MarkerQuality {
    /// The number of the marker in the assay.
    pub marker: usize,
    /// Whether it keeps its calls.
    pub status: MarkerStatus,
    /// The diploid calls of AA, AB and BB.
    pub diploid: [u32; 3],
    /// The haploid calls of A and B.
    pub haploid: [u32; 2],
    /// The samples that did not fail and have the marker but no call, with or without a signal.
    pub no_calls: u32,
    /// The 20th percentile of the confidence of its points; 0 if it has none.
    pub confidence: f32,
    /// The standard deviation of `(b - a)/(a + b)` in its widest cluster of five points or more,
    /// where each point goes with its likeliest genotype; 0 if it has none.
    pub cluster_sd: f32,
    /// The child chromosomes that neither parent can have given.
    pub mendelian_errors: u32,
    /// The pairs of replicates whose calls differ.
    pub replicate_errors: u32,
    hwe_p: Option<f64>,
}

impl MarkerQuality {
    /// Of each marker of a part.
    pub(super) fn of_markers(called: &Called) -> Vec<Self> {
        let (mut counter, mut confidences) = (Counter::new(called.cohort, [1, 1]), Vec::new());
        let of_row = |row: usize| {
            let (signals, cells) = (&called.signals, called.cells(row));
            let calls = Row::new(signals.inheritance[row], &called.genotypes[cells.clone()]);
            let counts = *counter.count_calls(calls);
            counter.count_founders(calls, |_| [0; 2]);
            let present = cells.filter(|&cell| !signals.a[cell].is_nan());
            confidences.clear();
            confidences.extend(present.map(|cell| called.posteriors.confidence[cell]));
            let [[a, _, b], diploid] = counts.genotypes.map(|own| own.map(|count| count as u32));
            let performance = counts.performance;
            let mut own = Self {
                marker: signals.markers[row],
                status: MarkerStatus::NoCalls,
                diploid,
                haploid: [a, b],
                no_calls: performance.attempted.saturating_sub(performance.called) as u32,
                confidence: quantile(&mut confidences, 0.2).max(0.0),
                cluster_sd: cluster_sd(called, row),
                mendelian_errors: performance.mendelian_errors as u32,
                replicate_errors: performance.replicate_errors as u32,
                hwe_p: Some(counter.hwe_p(0)).filter(|p| !p.is_nan()),
            };
            if performance.called > 0 {
                own.status = called.filters.judge(own.measures(&counts, own.hwe_p()));
            }
            own
        };
        (0..called.signals.markers.len()).map(of_row).collect()
    }

    /// What each filter of markers would see, had the marker these calls.
    #[inline]
    pub(super) fn measures(&self, counts: &Counts, hwe_p: f64) -> [f64; 5] {
        let call_rate = counts.performance.call_rate();
        [self.confidence.into(), call_rate, hwe_p, counts.heterozygosity(), self.cluster_sd.into()]
    }

    /// The least p-value of the exact Hardy-Weinberg tests of each population's diploid founders,
    /// with one array a subject; NaN if none has a call.
    pub fn hwe_p(&self) -> f64 {
        self.hwe_p.unwrap_or(f64::NAN)
    }

    /// The share of calls among the samples that have the marker and did not fail.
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
    /// confidence, aa, ab, bb, a, b, nc, cluster_sd, mendelian_errors, replicate_errors, status.
    pub fn table(all: &[Self], assay: &Assay) -> Table {
        let table = assay
            .marker_table(all.iter().map(|own| own.marker))
            .real("call_rate", all.iter().map(Self::call_rate))
            .real("b_frequency", all.iter().map(Self::b_frequency))
            .real("hwe_p", all.iter().map(Self::hwe_p))
            .real("confidence", all.iter().map(|own| own.confidence.into()));
        let counts = |own: &Self| {
            let ([aa, ab, bb], [a, b]) = (own.diploid, own.haploid);
            [aa, ab, bb, a, b, own.no_calls]
        };
        let names = ["aa", "ab", "bb", "a", "b", "nc"].into_iter().enumerate();
        names
            .fold(table, |table, (column, name)| {
                table.integer(name, all.iter().map(|own| counts(own)[column]))
            })
            .real("cluster_sd", all.iter().map(|own| own.cluster_sd.into()))
            .integer("mendelian_errors", all.iter().map(|own| own.mendelian_errors))
            .integer("replicate_errors", all.iter().map(|own| own.replicate_errors))
            .text("status", all.iter().map(|own| own.status.name()))
    }
}

/// See [`MarkerQuality::cluster_sd`]. It is not read from the caller's clusters, which lie in axes
/// of its own and which some callers lack.
fn cluster_sd(called: &Called, row: usize) -> f32 {
    let [a, b] = called.signals.row(row);
    let mut sums = [[0.0; 3]; 3];
    for ((a, b), &own) in a.iter().zip(b).zip(&called.posteriors.probabilities[called.cells(row)]) {
        let (x, genotype) = (f64::from((b - a) / (a + b)), Likeliest::of(own).genotype);
        if genotype != NO_CALL && !x.is_nan() {
            let [count, sum, squares] = sums[genotype as usize];
            sums[genotype as usize] = [count + 1.0, sum + x, squares + x * x];
        }
    }
    let large = sums.into_iter().filter(|own| own[0] >= LEAST_CLUSTER_POINTS);
    let variances = large.map(|[count, sum, squares]| (squares - sum * sum / count) / count);
    variances.fold(0.0, f64::max).sqrt().min(1.0) as f32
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
    /// The share of calls among the markers that its sex has, and at which any sample has a signal,
    /// before the filters of markers.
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
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// The least confidence of a call, which is the caller's own unless another was set.
    pub min_confidence: f64,
    /// The points that were removed before clustering, which are among the missing.
    pub screened: Screened,
    /// The number of markers with each of [`MarkerStatus::ALL`].
    pub by_status: [u64; 7],
    /// Conversion, call rate and concordance.
    pub performance: Performance,
    /// Each trio and pair of replicates.
    pub relatives: Vec<Relatives>,
    /// Each sample.
    pub samples: Vec<SampleQuality>,
}

impl Summary {
    /// Counts a part of the run, and takes the calls away from its markers that fail a filter.
    pub(super) fn of_part(called: &mut Called, screened: Screened) -> Self {
        let mut own = Self { screened, ..Self::default() };
        let mut counter = Counter::new(called.cohort, [1, 1]);
        let judged = called.filters.judges_markers();
        for row in 0..called.signals.markers.len() {
            let cells = called.cells(row);
            let calls = Row::new(called.signals.inheritance[row], &called.genotypes[cells.clone()]);
            let counts = counter.count_calls(calls);
            let status = match counts.performance.called {
                _ if judged => called.quality()[row].status,
                0 => MarkerStatus::NoCalls,
                _ => MarkerStatus::Converted,
            };
            own.by_status[status as usize] += 1;
            add(&mut own.performance, &counts.contribution(status == MarkerStatus::Converted));
            if status.is_filtered() {
                // Without its probabilities too, so that nothing downstream uses the marker.
                called.genotypes[cells.clone()].fill(NO_CALL);
                called.posteriors.probabilities[cells].fill([f32::NAN; 3]);
            }
        }
        own
    }

    pub(super) fn add_part(&mut self, part: &Self) {
        self.screened.add(&part.screened);
        add(&mut self.by_status, &part.by_status);
        add(&mut self.performance, &part.performance);
        self.called += part.performance.called;
    }

    pub(super) fn set_samples(&mut self, samples: Vec<SampleQuality>, tallies: &[Tally]) {
        let total =
            |count: fn(&Tally) -> u32| tallies.iter().map(|own| u64::from(count(own))).sum();
        self.genotypes = total(|own| own.expected);
        self.missing = total(|own| own.expected - own.present);
        self.samples = samples;
    }

    /// One row: markers, unsaved_markers, samples, genotypes, missing, the counts and rates of
    /// [`Performance`], and the counts of [`Screened`].
    pub fn table(&self) -> Table {
        let table = Table::new()
            .integer("markers", [self.markers])
            .integer("unsaved_markers", [self.unsaved_markers])
            .integer("samples", [self.samples.len()])
            .integer("genotypes", [self.genotypes])
            .integer("missing", [self.missing]);
        let own = || std::iter::once(&self.performance);
        let table = Performance::rates(Performance::counts(table, own()), own());
        let screened = self.screened.named().into_iter();
        screened.fold(table, |table, (name, count)| table.integer(name, [count]))
    }

    /// The table of [`Relatives::table`].
    pub fn relatives_table(&self) -> Table {
        let names: Vec<_> = self.samples.iter().map(|own| own.name.as_str()).collect();
        Relatives::table(&self.relatives, &names)
    }

    /// Lines for a person: what the filters removed, and each rate with its denominator.
    pub fn notes(&self) -> Vec<String> {
        let listed = |what: &str, counts: &[(&str, u64)]| {
            let some = counts.iter().filter(|own| own.1 > 0);
            let parts: Vec<_> = some.map(|(name, count)| format!("{name} {count}")).collect();
            (!parts.is_empty()).then(|| format!("{what}: {}", parts.join(", ")))
        };
        let failed = MarkerStatus::ALL.map(|own| (own.name(), self.by_status[own as usize]));
        let lines = [
            Some(self.performance.to_string()),
            listed("markers not converted", &failed[1..]),
            listed("points removed before clustering", &self.screened.named()),
        ];
        lines.into_iter().flatten().collect()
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
