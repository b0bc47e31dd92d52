//! The filters after clustering (Moorhead et al. 2006). They read only the normalised signals and
//! the probabilities and confidence that every caller returns.

use super::NO_CALL;
use crate::{
    Params, Result,
    params::{parameters, require_within},
};

parameters! {
    /// The thresholds of calls and of markers. A marker that fails one has no calls.
    #[derive(Copy, PartialEq)]
    pub struct FilterSet {
        /// The least confidence of a call; the caller's own unless it is set.
        min_confidence: Option<f64> = None,
        /// The least ratio of the probabilities of a call's likeliest genotype and its next.
        min_probability_ratio: f64 = 1.0,
        /// The least marker confidence, which is the 20th percentile of that of its points.
        min_marker_confidence: f64 = 0.0,
        /// The least call rate of a marker, over the samples that have it and did not fail.
        min_marker_call_rate: f64 = 0.0,
        /// The least p-value of a marker's exact Hardy-Weinberg test, in every population.
        min_hwe_p: f64 = 0.0,
        /// The largest share of AB among a marker's diploid calls.
        max_heterozygosity: f64 = 1.0,
        /// The largest standard deviation of (b - a)/(a + b) in any cluster of a marker.
        max_cluster_sd: f64 = 1.0,
    }
}

/// The keys of the filters. Those of markers follow those of calls.
pub(super) const FILTERS: [&str; 7] = [
    "min_confidence",
    "min_probability_ratio",
    "min_marker_confidence",
    "min_marker_call_rate",
    "min_hwe_p",
    "max_heterozygosity",
    "max_cluster_sd",
];

/// The number of filters of calls.
pub(super) const CALL_FILTERS: usize = 2;

/// The first of the filters that are upper bounds.
pub(super) const FIRST_UPPER_BOUND: usize = 5;

/// Whether a marker has calls, or else the first reason why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MarkerStatus {
    /// It has calls, and passes every filter.
    Converted,
    /// No point of it could be called.
    NoCalls,
    /// It fails `min_marker_confidence`.
    Confidence,
    /// It fails `min_marker_call_rate`.
    CallRate,
    /// It fails `min_hwe_p`.
    HardyWeinberg,
    /// It fails `max_heterozygosity`.
    Heterozygosity,
    /// It fails `max_cluster_sd`.
    ClusterSd,
}

impl MarkerStatus {
    /// Every status, in the order in which they are tested.
    pub const ALL: [Self; 7] = [
        Self::Converted,
        Self::NoCalls,
        Self::Confidence,
        Self::CallRate,
        Self::HardyWeinberg,
        Self::Heterozygosity,
        Self::ClusterSd,
    ];

    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["ok", "no_calls", "confidence", "call_rate", "hwe", "heterozygosity", "cluster_sd"]
            [self as usize]
    }

    /// Whether a filter took the marker's calls away.
    pub fn is_filtered(self) -> bool {
        !matches!(self, Self::Converted | Self::NoCalls)
    }
}

impl FilterSet {
    /// The thresholds in the order of their keys; NaN for a confidence that is not set.
    pub(super) fn values(&self) -> [f64; 7] {
        [
            self.min_confidence.unwrap_or(f64::NAN),
            self.min_probability_ratio,
            self.min_marker_confidence,
            self.min_marker_call_rate,
            self.min_hwe_p,
            self.max_heterozygosity,
            self.max_cluster_sd,
        ]
    }

    pub(super) fn from_values(values: [f64; 7]) -> Self {
        Self {
            min_confidence: Some(values[0]),
            min_probability_ratio: values[1],
            min_marker_confidence: values[2],
            min_marker_call_rate: values[3],
            min_hwe_p: values[4],
            max_heterozygosity: values[5],
            max_cluster_sd: values[6],
        }
    }

    /// Each key that is set, with its threshold.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        FILTERS.into_iter().zip(self.values()).filter(|own| !own.1.is_nan())
    }

    /// The parameters with which `call` applies it.
    pub fn params(&self) -> Params {
        self.named().fold(Params::new(), |params, (key, value)| params.with(key, value))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.named().try_for_each(|(key, value)| check_threshold(key, value))
    }

    pub(super) fn judges_markers(&self) -> bool {
        self.values()[CALL_FILTERS..] != Self::default().values()[CALL_FILTERS..]
    }

    /// The status of a marker that has calls, from what it shows for each filter of markers.
    pub(super) fn judge(&self, measures: [f64; 5]) -> MarkerStatus {
        let values = self.values();
        let mut filters = (CALL_FILTERS..).zip(measures);
        let failed = filters.find(|&(filter, measure)| fails(filter, measure, values[filter]));
        failed.map_or(MarkerStatus::Converted, |(filter, _)| MarkerStatus::ALL[filter])
    }
}

pub(super) fn check_threshold(key: &str, value: f64) -> Result<()> {
    require_within(key, value, if key == FILTERS[1] { 1.0..=1e12 } else { 0.0..=1.0 })
}

/// Whether a marker fails the filter of this number. What cannot be measured passes.
#[inline]
pub(super) fn fails(filter: usize, measure: f64, threshold: f64) -> bool {
    if filter < FIRST_UPPER_BOUND { measure < threshold } else { measure > threshold }
}

/// What the filters of calls see of one point.
#[derive(Clone, Copy)]
pub(super) struct Likeliest {
    /// [`NO_CALL`] where there is no point.
    pub genotype: i8,
    /// The probability of that genotype.
    pub first: f32,
    second: f32,
}

impl Likeliest {
    #[inline]
    pub fn of([aa, ab, bb]: [f32; 3]) -> Self {
        // Without branches: which genotype leads is hard to predict.
        let sorted = |a: f32, b: f32| (if a < b { a } else { b }, if a < b { b } else { a });
        let (low, high) = sorted(ab, bb);
        let (lesser, first) = sorted(aa, high);
        let (genotype, second) = (i8::from(aa < high) << u8::from(ab < bb), sorted(lesser, low).1);
        Self { genotype: if (aa + ab + bb).is_nan() { NO_CALL } else { genotype }, first, second }
    }

    #[inline]
    pub fn has_ratio(&self, least: f32) -> bool {
        self.first >= least * self.second
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_genotype_is_the_first_of_a_sort_and_none_beside_a_nan() {
        let levels = [0.0, 0.2, 0.7, f32::NAN];
        for code in 0..64 {
            let probabilities = [code / 16, code / 4 % 4, code % 4].map(|level| levels[level]);
            let (found, mut order) = (Likeliest::of(probabilities), [0, 1, 2]);
            order.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
            if probabilities.iter().any(|own| own.is_nan()) {
                assert_eq!(found.genotype, NO_CALL, "{probabilities:?}");
            } else {
                let expected = (order[0] as i8, probabilities[order[0]], probabilities[order[1]]);
                assert_eq!((found.genotype, found.first, found.second), expected);
            }
        }
    }
}
