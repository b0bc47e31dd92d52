//! The filter sets that are tried: every combination of some thresholds of each filter.

use crate::{
    Error, Numbers, Result,
    calling::{
        FilterSet,
        filter::{CALL_FILTERS, FILTERS, FIRST_UPPER_BOUND, check_threshold, fails},
    },
    params::parameters,
};

const MOST_THRESHOLDS: usize = 100;
const MOST_SETS: usize = 100_000;

/// These are tried with the caller's own, unless others are given.
const CONFIDENCES: [f64; 5] = [0.5, 0.7, 0.95, 0.99, 0.999];

/// Bins of marker confidence start at these, and at each threshold of it.
const BIN_STARTS: [f64; 12] =
    [0.0, 0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.999, 0.9999, 0.99999, 0.999999];

parameters! {
    /// The thresholds to try, for each filter of a [`FilterSet`].
    pub struct GridOptions {
        /// Least confidences of a call; the caller's own, 0.5, 0.7, 0.95, 0.99 and 0.999 unless they are set.
        min_confidence: Option<Numbers> = None,
        /// Least ratios of the probabilities of a call's likeliest genotype and its next.
        min_probability_ratio: Numbers = Numbers(vec![1.0, 30.0, 3000.0]),
        /// Least marker confidences.
        min_marker_confidence: Numbers = Numbers(vec![0.0, 0.9, 0.97, 0.999]),
        /// Least call rates of a marker.
        min_marker_call_rate: Numbers = Numbers(vec![0.0, 0.8, 0.9, 0.95, 0.98]),
        /// Least p-values of a marker's Hardy-Weinberg tests.
        min_hwe_p: Numbers = Numbers(vec![0.0, 1e-4]),
        /// Largest shares of AB at a marker.
        max_heterozygosity: Numbers = Numbers(vec![1.0]),
        /// Largest standard deviations of a cluster.
        max_cluster_sd: Numbers = Numbers(vec![1.0, 0.15, 0.1]),
    }
}

/// Sets are numbered with the last filter changing fastest, and each from its mildest threshold.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub thresholds: [Vec<f64>; 7],
    pub bin_starts: Vec<f64>,
}

impl Grid {
    pub fn new(options: &GridOptions, own_confidence: f64) -> Result<Self> {
        let usual = Numbers([&CONFIDENCES[..], &[own_confidence]].concat());
        let given = [
            options.min_confidence.as_ref().unwrap_or(&usual),
            &options.min_probability_ratio,
            &options.min_marker_confidence,
            &options.min_marker_call_rate,
            &options.min_hwe_p,
            &options.max_heterozygosity,
            &options.max_cluster_sd,
        ];
        let mut thresholds = given.map(|own| sorted(own.0.clone()));
        for (filter, (own, key)) in thresholds.iter_mut().zip(FILTERS).enumerate() {
            own.iter().try_for_each(|&value| check_threshold(key, value))?;
            if !(1..=MOST_THRESHOLDS).contains(&own.len()) {
                return Err(Error::usage(format!(
                    "parameter {key} needs 1 to {MOST_THRESHOLDS} values"
                )));
            } else if filter >= FIRST_UPPER_BOUND {
                own.reverse();
            }
        }
        let bin_starts = sorted([&BIN_STARTS[..], &thresholds[CALL_FILTERS]].concat());
        let grid = Self { thresholds, bin_starts };
        if grid.sets() > MOST_SETS {
            return Err(Error::usage(format!(
                "the thresholds make {} filter sets, but the limit is {MOST_SETS}",
                grid.sets()
            )));
        }
        Ok(grid)
    }

    pub fn sets(&self) -> usize {
        self.thresholds.iter().fold(1, |sets, own| sets.saturating_mul(own.len()))
    }

    /// The numbers of thresholds of confidence and of the ratio.
    pub fn call_shape(&self) -> [usize; 2] {
        [0, 1].map(|filter| self.thresholds[filter].len())
    }

    fn ranks(&self, mut set: usize) -> [usize; 7] {
        let mut ranks = [0; 7];
        for (rank, own) in ranks.iter_mut().zip(&self.thresholds).rev() {
            (*rank, set) = (set % own.len(), set / own.len());
        }
        ranks
    }

    pub fn filters(&self, set: usize) -> FilterSet {
        let ranks = self.ranks(set);
        FilterSet::from_values(std::array::from_fn(|filter| self.thresholds[filter][ranks[filter]]))
    }

    /// Markers are counted in *cells*: by level, by the strictest threshold that they pass of each
    /// filter after marker confidence, and last by bin of marker confidence.
    pub fn cells(&self) -> usize {
        self.sets() / self.thresholds[CALL_FILTERS].len() * self.bin_starts.len()
    }

    /// The cell of a marker at one level, unless it fails every set.
    #[inline]
    pub fn cell(&self, level: usize, measures: [f64; 5]) -> Option<usize> {
        let strictest = |filter: usize, thresholds: &[f64]| {
            let measure = measures[filter - CALL_FILTERS];
            thresholds
                .iter()
                .take_while(|&&own| !fails(filter, measure, own))
                .count()
                .checked_sub(1)
        };
        let group = (CALL_FILTERS + 1..FILTERS.len()).try_fold(level, |group, filter| {
            let own = &self.thresholds[filter];
            Some(group * own.len() + strictest(filter, own)?)
        })?;
        Some(group * self.bin_starts.len() + strictest(CALL_FILTERS, &self.bin_starts)?)
    }

    /// The stride and length of each axis along which a set takes in stricter cells.
    pub fn marker_axes(&self) -> impl Iterator<Item = [usize; 2]> {
        let filters = self.thresholds[CALL_FILTERS + 1..].iter().rev();
        filters.scan(self.bin_starts.len(), |stride, own| {
            Some([std::mem::replace(stride, *stride * own.len()), own.len()])
        })
    }

    /// The cells of a set's bins, once stricter cells are summed into milder ones.
    pub fn cells_of(&self, set: usize) -> std::ops::Range<usize> {
        let (ranks, bins) = (self.ranks(set), self.bin_starts.len());
        let others = (0..FILTERS.len()).filter(|&filter| filter != CALL_FILTERS);
        let group =
            others.fold(0, |group, filter| group * self.thresholds[filter].len() + ranks[filter]);
        let least = self.thresholds[CALL_FILTERS][ranks[CALL_FILTERS]];
        group * bins + self.bin_starts.partition_point(|&start| start < least)..(group + 1) * bins
    }
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}
