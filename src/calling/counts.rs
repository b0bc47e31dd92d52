//! Conversion, call rate and concordance: counted at one marker, and summed over many.

use bytemuck::{Pod, Zeroable};

use super::{
    Inheritance, NO_CALL,
    cohort::{Cohort, mendelian_errors},
};
use crate::{Table, stats::hardy_weinberg};

/// Probabilities are summed in whole units, so that the sum does not depend on its order.
pub(super) const DOUBT_UNITS: f32 = 16_777_216.0;

/// How well some markers were called. All but `markers` count converted markers only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Performance {
    /// The markers that any sample's sex has.
    pub markers: u64,
    /// Those of them that have a call and pass every filter.
    pub converted: u64,
    /// The genotypes of samples that did not fail and whose sex has the marker, with or without a signal.
    pub attempted: u64,
    /// Those of them that were called.
    pub called: u64,
    /// Two for each fully called trio at each diploid marker.
    pub child_chromosomes: u64,
    /// Those of them that neither parent can have given.
    pub mendelian_errors: u64,
    /// The pairs of replicates with two calls, at diploid markers.
    pub replicate_pairs: u64,
    /// Those of them that differ.
    pub replicate_errors: u64,
    /// The calls whose true genotype is known.
    pub compared: u64,
    /// Those of them that are wrong.
    pub wrong: u64,
    /// The sum of the probabilities that a call is wrong, in [`DOUBT_UNITS`].
    pub(super) doubt: u64,
}

/// Adds two structs of counts.
#[inline]
pub(super) fn add<T: Pod>(total: &mut T, more: &T) {
    let more: &[u64] = bytemuck::cast_slice(std::slice::from_ref(more));
    let total: &mut [u64] = bytemuck::cast_slice_mut(std::slice::from_mut(total));
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

/// NaN for none of none.
pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole as f64
}

impl Performance {
    /// Converted markers over markers.
    pub fn conversion(&self) -> f64 {
        share(self.converted, self.markers)
    }

    /// Called genotypes over attempted ones.
    pub fn call_rate(&self) -> f64 {
        share(self.called, self.attempted)
    }

    /// The share of child chromosomes that fit the parents; NaN without trios.
    pub fn mendelian_concordance(&self) -> f64 {
        1.0 - share(self.mendelian_errors, self.child_chromosomes)
    }

    /// The share of pairs of replicate calls that agree; NaN without replicates.
    pub fn replicate_concordance(&self) -> f64 {
        1.0 - share(self.replicate_errors, self.replicate_pairs)
    }

    /// The share of calls that equal the known genotype; NaN if none is known.
    pub fn truth_concordance(&self) -> f64 {
        1.0 - share(self.wrong, self.compared)
    }

    /// Appends the columns conversion, call_rate, mendelian_concordance and replicate_concordance.
    pub(super) fn rates<'a>(table: Table, all: impl Iterator<Item = &'a Self> + Clone) -> Table {
        table
            .real("conversion", all.clone().map(Self::conversion))
            .real("call_rate", all.clone().map(Self::call_rate))
            .real("mendelian_concordance", all.clone().map(Self::mendelian_concordance))
            .real("replicate_concordance", all.map(Self::replicate_concordance))
    }

    /// Appends the counts behind [`rates`](Self::rates).
    pub(super) fn counts<'a>(table: Table, all: impl Iterator<Item = &'a Self> + Clone) -> Table {
        table
            .integer("converted", all.clone().map(|own| own.converted))
            .integer("attempted", all.clone().map(|own| own.attempted))
            .integer("called", all.clone().map(|own| own.called))
            .integer("child_chromosomes", all.clone().map(|own| own.child_chromosomes))
            .integer("mendelian_errors", all.clone().map(|own| own.mendelian_errors))
            .integer("replicate_pairs", all.clone().map(|own| own.replicate_pairs))
            .integer("replicate_errors", all.map(|own| own.replicate_errors))
    }
}

/// One line that states each rate with its denominator.
impl std::fmt::Display for Performance {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {} markers converted", self.converted, self.markers)?;
        let rates = [
            ("call rate", self.call_rate(), self.attempted, "genotypes attempted at them"),
            (
                "Mendelian concordance",
                self.mendelian_concordance(),
                self.child_chromosomes,
                "child chromosomes",
            ),
            ("replicate concordance", self.replicate_concordance(), self.replicate_pairs, "pairs"),
        ];
        rates.into_iter().filter(|own| own.2 > 0).try_for_each(|(name, rate, whole, of)| {
            write!(out, "; {name} {:.3}% of {whole} {of}", 100.0 * rate)
        })
    }
}

/// The calls of one marker.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Counts {
    /// By the sample's copies of the marker less 1, then by its copies of B.
    pub genotypes: [[u64; 3]; 2],
    pub performance: Performance,
}

impl Counts {
    pub fn heterozygosity(&self) -> f64 {
        share(self.genotypes[1][1], self.genotypes[1].iter().sum())
    }

    /// What the marker adds to a total, if it is `converted`.
    pub fn contribution(&self, converted: bool) -> Performance {
        let own = if converted && self.performance.called > 0 {
            Performance { converted: 1, ..self.performance }
        } else {
            Performance::default()
        };
        Performance { markers: u64::from(self.performance.attempted > 0), ..own }
    }
}

/// The strictest threshold that a call passes, of confidence and of the probability ratio.
pub(super) type Rank = [u8; 2];

/// One marker's genotypes, and what else is known of them. The last two may be empty.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub kind: Inheritance,
    pub genotypes: &'a [i8],
    pub truth: &'a [i8],
    /// In [`DOUBT_UNITS`].
    pub doubts: &'a [u32],
}

impl<'a> Row<'a> {
    pub fn new(kind: Inheritance, genotypes: &'a [i8]) -> Self {
        Self { kind, genotypes, truth: &[], doubts: &[] }
    }
}

/// Counts a marker at every *level*, a pair of thresholds of calls, in one pass: each call, trio
/// and pair is counted at the strictest level that keeps it, and milder levels sum stricter ones.
pub(super) struct Counter<'a> {
    cohort: &'a Cohort,
    ratios: usize,
    pub levels: Vec<Counts>,
    /// The diploid calls of founders, by level and then by population.
    founders: Vec<[u32; 3]>,
}

impl<'a> Counter<'a> {
    /// For so many thresholds of confidence and of the ratio.
    pub fn new(cohort: &'a Cohort, [confidences, ratios]: [usize; 2]) -> Self {
        let levels = vec![Counts::default(); confidences * ratios];
        let founders = vec![[0; 3]; levels.len() * cohort.populations.names.len()];
        Self { cohort, ratios, levels, founders }
    }

    /// Counts calls that are already filtered, with a counter of one level.
    pub fn count_calls(&mut self, row: Row) -> &Counts {
        self.count(row, |_| [0; 2]);
        &self.levels[0]
    }

    #[inline]
    pub fn count(&mut self, row: Row, rank: impl Fn(usize) -> Rank) {
        let (Row { kind, genotypes, truth, doubts }, cohort) = (row, self.cohort);
        let level = |samples: &[usize]| {
            let least = |axis: usize| samples.iter().map(|&own| usize::from(rank(own)[axis])).min();
            let called = samples.iter().all(|&sample| genotypes[sample] != NO_CALL);
            called.then(|| least(0).unwrap_or(0) * self.ratios + least(1).unwrap_or(0))
        };
        self.levels.fill(Counts::default());
        for (sample, (&genotype, &sex)) in genotypes.iter().zip(&cohort.sexes).enumerate() {
            let (Some(level), copies @ 1..) = (level(&[sample]), kind.copies(sex)) else {
                continue;
            };
            let own = &mut self.levels[level];
            own.genotypes[usize::from(copies - 1)][genotype as usize] += 1;
            if let Some(&doubt) = doubts.get(sample) {
                own.performance.doubt += u64::from(doubt);
            }
            if let Some(&known @ 0..) = truth.get(sample) {
                own.performance.compared += 1;
                own.performance.wrong += u64::from(known != genotype);
            }
        }
        if kind == Inheritance::Diploid {
            for (trio, level) in cohort.trios.iter().filter_map(|own| Some((own, level(own)?))) {
                let own = &mut self.levels[level].performance;
                own.child_chromosomes += 2;
                own.mendelian_errors += u64::from(mendelian_errors(trio.map(|own| genotypes[own])));
            }
            for (pair, level) in cohort.pairs.iter().filter_map(|own| Some((own, level(own)?))) {
                let own = &mut self.levels[level].performance;
                own.replicate_pairs += 1;
                own.replicate_errors += u64::from(genotypes[pair[0]] != genotypes[pair[1]]);
            }
        }
        for stride in [[1, self.ratios], [self.ratios, self.levels.len() / self.ratios]] {
            sum_stricter(&mut self.levels, stride, add);
        }
        let attempted = cohort.attempted(kind);
        for own in &mut self.levels {
            own.performance.attempted = attempted;
            own.performance.called = own.genotypes.as_flattened().iter().sum();
        }
    }

    /// Counts the founders of each population, for [`founders`](Self::founders).
    #[inline]
    pub fn count_founders(&mut self, row: Row, rank: impl Fn(usize) -> Rank) {
        let (cohort, groups) = (self.cohort, self.cohort.populations.names.len());
        self.founders.fill([0; 3]);
        for &sample in &cohort.founders {
            if row.genotypes[sample] != NO_CALL && row.kind.copies(cohort.sexes[sample]) == 2 {
                let [confidence, ratio] = rank(sample).map(usize::from);
                let cell = (confidence * self.ratios + ratio) * groups
                    + cohort.populations.of_sample[sample];
                self.founders[cell][row.genotypes[sample] as usize] += 1;
            }
        }
        let confidences = self.levels.len() / self.ratios;
        for stride in [[groups, self.ratios], [groups * self.ratios, confidences]] {
            sum_stricter(&mut self.founders, stride, |total, more| {
                *total = [0, 1, 2].map(|genotype| total[genotype] + more[genotype]);
            });
        }
    }

    /// The diploid calls of each population's founders.
    pub fn founders(&self, level: usize) -> &[[u32; 3]] {
        let groups = self.cohort.populations.names.len();
        &self.founders[level * groups..][..groups]
    }

    /// The least p-value of the populations' Hardy-Weinberg tests; NaN if there is none.
    pub fn hwe_p(&self, level: usize) -> f64 {
        self.founders(level).iter().map(|&own| hardy_weinberg(own)).fold(f64::NAN, f64::min)
    }
}

/// Adds to each cell those that follow it along one axis, which has this stride and length.
#[inline]
pub(super) fn sum_stricter<T: Copy>(
    cells: &mut [T],
    [stride, length]: [usize; 2],
    add: impl Fn(&mut T, &T),
) {
    for run in cells.chunks_mut(stride * length) {
        for cell in (0..stride * (length - 1)).rev() {
            let stricter = run[cell + stride];
            add(&mut run[cell], &stricter);
        }
    }
}
