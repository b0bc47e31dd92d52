//! The checks of a run that need every marker: sex signals, batch effects, Hardy-Weinberg tests and
//! concordance with the truth.

use super::{
    AgreementOptions,
    agreement::{Agreement, Equilibrium},
};
use crate::{
    Context, Result, Table,
    calling::{
        CallSink, Called, Inheritance, MarkerQuality, NO_CALL, SampleQuality, SampleStatus,
        Setting, Summary,
        cohort::Groups,
        counts::{Counter, Row, add, share},
    },
    data::AlignedCalls,
};

/// Real numbers are summed in whole units, so that a sum does not depend on the blocks.
const UNITS: f64 = 65_536.0;

/// The χ² of one degree of freedom that has p = 10⁻⁴.
const DIFFERING: f64 = 15.137;

/// A batch's copies of B must have this variance for their test to be near its χ².
const LEAST_VARIANCE: f64 = 2.0;

/// Counts that add up over markers.
#[derive(Clone, Default)]
struct Sums {
    /// For each sample, on X and on Y: its points, and their total signal.
    sex_signals: Vec<[[u64; 2]; 2]>,
    /// For each batch: the markers tested, the sum of their χ², and those that differ.
    batches: Vec<[u64; 3]>,
    equilibrium: Equilibrium,
    agreement: Agreement,
}

/// What the markers, samples and batches of a run show.
#[derive(Default)]
pub struct Survey {
    /// Each marker.
    pub markers: Vec<MarkerQuality>,
    sums: Sums,
    batches: Groups,
    populations: Vec<(String, usize)>,
    population_of_sample: Vec<usize>,
    truth: String,
}

/// A sink that makes a [`Survey`].
pub struct Surveyor<'a> {
    options: AgreementOptions,
    truth: Option<&'a AlignedCalls<'a>>,
    zero: Sums,
    /// The founders of each population, by batch.
    strata: Vec<Vec<(usize, Vec<usize>)>>,
    survey: Survey,
}

impl<'a> Surveyor<'a> {
    /// Fails if an option is out of range.
    pub fn new(options: AgreementOptions, truth: Option<&'a AlignedCalls<'a>>) -> Result<Self> {
        options.check()?;
        Ok(Self {
            options,
            truth,
            zero: Sums::default(),
            strata: Vec::new(),
            survey: Survey::default(),
        })
    }

    /// The survey, once the run is over.
    pub fn finish(self) -> Survey {
        self.survey
    }

    fn sums(&self, setting: &Setting, part: &Called) -> Sums {
        let (mut sums, mut counter) = (self.zero.clone(), Counter::new(part.cohort, [1, 1]));
        let raw = part.raw.chunks(part.raw.len() / part.signals.markers.len());
        for (row, (quality, raw)) in part.quality().iter().zip(raw).enumerate() {
            let calls = Row::new(part.signals.inheritance[row], &part.genotypes[part.cells(row)]);
            sums.equilibrium.add_marker(calls, &mut counter, &self.options);
            if let Some(truth) = self.truth {
                let truth = &truth.row(quality.marker);
                sums.agreement.add_marker(Row { truth, ..calls }, part.cohort, &self.options);
            }
            let chromosome = match calls.kind {
                Inheritance::X => 0,
                Inheritance::Y => 1,
                Inheritance::Mitochondrial => continue,
                Inheritance::Diploid => {
                    self.test_batches(calls.genotypes, &mut sums.batches);
                    continue;
                }
            };
            // From the raw signals, since females have no normalised ones on Y.
            let signals = raw.iter().zip(&raw[setting.scales.len()..]).zip(&setting.scales);
            for (own, ((a, b), scale)) in sums.sex_signals.iter_mut().zip(signals) {
                let signal = f64::from((a + b) / scale);
                if signal.is_finite() {
                    add(&mut own[chromosome], &[1, (signal.clamp(0.0, 10.0) * UNITS) as u64]);
                }
            }
        }
        sums
    }

    /// Tests the copies of B in each batch against the other batches, within populations: the trend
    /// test of Mantel (1963), which does not assume Hardy-Weinberg proportions.
    fn test_batches(&self, genotypes: &[i8], totals: &mut [[u64; 3]]) {
        if self.strata.is_empty() {
            return;
        }
        let moments = |samples: &[usize]| {
            let called = samples.iter().map(|&own| genotypes[own]).filter(|&own| own != NO_CALL);
            called
                .map(f64::from)
                .fold([0.0; 3], |[n, x, xx], own| [n + 1.0, x + own, xx + own * own])
        };
        let mut scores = vec![[0.0; 2]; totals.len()];
        for batches in &self.strata {
            let own: Vec<_> = batches.iter().map(|(_, samples)| moments(samples)).collect();
            let [count, sum, squares] =
                [0, 1, 2].map(|kind| own.iter().map(|own| own[kind]).sum::<f64>());
            let variance = (squares - sum * sum / count) / (count - 1.0);
            for ((batch, _), [within, copies, _]) in
                batches.iter().zip(own).filter(|_| variance > 0.0)
            {
                scores[*batch][0] += copies - within * sum / count;
                scores[*batch][1] += variance * within * (count - within) / count;
            }
        }
        for (total, [excess, variance]) in totals.iter_mut().zip(scores) {
            let statistic = excess * excess / variance;
            if variance >= LEAST_VARIANCE {
                add(total, &[1, (statistic * UNITS) as u64, u64::from(statistic > DIFFERING)]);
            }
        }
    }
}

impl CallSink for Surveyor<'_> {
    fn begin(&mut self, setting: &Setting) -> Result<()> {
        let cohort = setting.cohort;
        let batches = Groups::new(setting.assay.details.iter().map(|own| own.batch.as_deref()));
        let key =
            |&sample: &usize| (cohort.populations.of_sample[sample], batches.of_sample[sample]);
        let mut founders = cohort.founders.clone();
        founders.sort_by_key(key);
        let strata = founders.chunk_by(|a, b| key(a).0 == key(b).0).map(|population| {
            let by_batch = population.chunk_by(|a, b| key(a) == key(b));
            by_batch.map(|own| (key(&own[0]).1, own.to_vec())).collect::<Vec<_>>()
        });
        self.strata = strata.filter(|batches| batches.len() > 1).collect();
        self.zero = Sums {
            sex_signals: vec![Default::default(); setting.sexes.len()],
            batches: vec![[0; 3]; batches.names.len()],
            equilibrium: Equilibrium::new(cohort),
            agreement: Agreement::default(),
        };
        self.survey = Survey {
            markers: Vec::new(),
            sums: self.zero.clone(),
            batches,
            populations: cohort.founders_by_population(),
            population_of_sample: cohort.populations.of_sample.clone(),
            truth: self.truth.map_or("", AlignedCalls::name).to_owned(),
        };
        Ok(self.survey.markers.try_reserve_exact(setting.assay.markers.len())?)
    }

    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        for (part, own) in
            parts.iter().zip(context.map_each(parts, |part| Ok(self.sums(setting, part)))?)
        {
            let total = &mut self.survey.sums;
            total
                .sex_signals
                .iter_mut()
                .zip(&own.sex_signals)
                .for_each(|(total, own)| add(total, own));
            total.batches.iter_mut().zip(&own.batches).for_each(|(total, own)| add(total, own));
            total.equilibrium.merge(&own.equilibrium);
            add(&mut total.agreement, &own.agreement);
            self.survey.markers.extend(part.quality());
        }
        Ok(())
    }
}

impl Survey {
    /// A sample's mean signal on X and on Y, where 1 is that of its autosomes; NaN without markers.
    pub fn sex_signals(&self, sample: usize) -> [f64; 2] {
        self.sums.sex_signals[sample].map(|[points, total]| share(total, points) / UNITS)
    }

    /// The table of [`Summary::sample_table`], with x_signal, y_signal, population and batch.
    pub fn sample_table(&self, summary: &Summary) -> Table {
        let signals = (0..summary.samples.len()).map(|sample| self.sex_signals(sample));
        summary
            .sample_table()
            .real("x_signal", signals.clone().map(|own| own[0]))
            .real("y_signal", signals.map(|own| own[1]))
            .text(
                "population",
                self.population_of_sample.iter().map(|&own| &self.populations[own].0),
            )
            .text("batch", self.batches.of_sample.iter().map(|&own| &self.batches.names[own]))
    }

    /// A row a batch: batch, samples, flagged (failed or with a low call rate), sex_conflicts, the
    /// means of call_rate, heterozygosity and confidence over samples that did not fail, and the
    /// tests of its allele frequencies: markers_tested, inflation (the mean χ², which is near 1
    /// without a batch effect) and markers_differing (at p < 10⁻⁴).
    pub fn batch_table(&self, summary: &Summary) -> Table {
        let mut members = vec![Vec::new(); self.batches.names.len()];
        summary
            .samples
            .iter()
            .zip(&self.batches.of_sample)
            .for_each(|(own, &batch)| members[batch].push(own));
        let count = |test: fn(&SampleQuality) -> bool| {
            members.iter().map(move |batch| batch.iter().filter(|own| test(own)).count())
        };
        let mean = |value: fn(&SampleQuality) -> f64| {
            members.iter().map(move |batch| {
                let good = batch.iter().filter(|own| own.status != SampleStatus::Failed);
                crate::stats::mean_and_standard_error(good.map(|own| value(own))).0
            })
        };
        let tests = || self.sums.batches.iter();
        Table::new()
            .text("batch", &self.batches.names)
            .integer("samples", count(|_| true))
            .integer("flagged", count(|own| own.status != SampleStatus::Ok))
            .integer("sex_conflicts", count(SampleQuality::sex_conflict))
            .real("call_rate", mean(|own| own.call_rate))
            .real("heterozygosity", mean(|own| own.heterozygosity))
            .real("confidence", mean(|own| own.confidence))
            .integer("markers_tested", tests().map(|own| own[0]))
            .real("inflation", tests().map(|own| share(own[1], own[0]) / UNITS))
            .integer("markers_differing", tests().map(|own| own[2]))
    }

    /// The calls, under this name, against the truth by group of markers; empty without a truth.
    pub fn concordance_table(&self, name: &str) -> Table {
        Agreement::table(std::iter::once(([name, &self.truth], &self.sums.agreement)))
    }

    /// The markers that fail the Hardy-Weinberg test in each population.
    pub fn hardy_weinberg_table(&self, name: &str) -> Table {
        Equilibrium::table(&[(name, &self.sums.equilibrium)], &self.populations)
    }
}
