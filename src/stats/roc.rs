//! ROC curves, and the tests of DeLong, DeLong and Clarke-Pearson (1988).
//!
//! Cases come in groups that share their scores, so the cost follows the number of groups. A tie
//! between a positive and a negative counts one half.

/// Scores closer than this share of their size differ only by rounding, and are tied.
const TIE_TOLERANCE: f64 = 1e-10;

/// The 97.5% point of the standard normal distribution.
const NORMAL_975: f64 = 1.959_963_984_540_054;

/// Scores sorted into levels of ties, the highest first.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The level of each score.
    pub of_score: Vec<u32>,
    /// The score of each level.
    pub values: Vec<f64>,
}

impl Levels {
    /// Sorts scores, none of which is NaN.
    pub fn new(scores: &[f64]) -> Self {
        let mut order: Vec<_> = scores.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a: &(f64, usize), b| b.0.total_cmp(&a.0));
        let (mut of_score, mut values) = (vec![0; scores.len()], Vec::<f64>::new());
        for (score, index) in order {
            if values.last().is_none_or(|last| last - score > TIE_TOLERANCE * last.abs()) {
                values.push(score);
            }
            of_score[index] = values.len() as u32 - 1;
        }
        Self { of_score, values }
    }
}

/// A difference in area, tested against zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeLong {
    /// The difference.
    pub difference: f64,
    /// The difference over its standard error.
    pub z: f64,
    /// The two-sided p-value.
    pub p: f64,
}

impl DeLong {
    fn new(difference: f64, variance: f64) -> Self {
        let z = if difference == 0.0 { 0.0 } else { difference / variance.sqrt() };
        Self { difference, z, p: libm::erfc(z.abs() / std::f64::consts::SQRT_2) }
    }
}

/// The curve of one way to score the cases. With one positive or one negative, variances are NaN.
///
/// ```
/// // Three groups, each as [positives, negatives].
/// let roc = hapweave::stats::Roc::new(&[0.9, 0.5, 0.1], &[[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]);
/// assert_eq!(roc.area(), 0.875);
/// ```
#[derive(Clone, Debug)]
pub struct Roc {
    cases: Vec<[f64; 2]>,
    totals: [f64; 2],
    /// For each group, the share of negatives below it and the share of positives above it.
    placements: Vec<[f64; 2]>,
    points: Vec<[f64; 3]>,
    area: f64,
}

impl Roc {
    /// The curve of groups with these scores, and these numbers of positives and negatives.
    pub fn new(scores: &[f64], cases: &[[f64; 2]]) -> Self {
        let levels = Levels::new(scores);
        let mut by_level = vec![[0.0; 2]; levels.values.len()];
        let mut totals = [0.0; 2];
        for (&level, group) in levels.of_score.iter().zip(cases) {
            for side in 0..2 {
                by_level[level as usize][side] += group[side];
                totals[side] += group[side];
            }
        }
        let (mut above, mut area) = ([0.0; 2], 0.0);
        let mut points = vec![[f64::NAN, 0.0, 0.0]];
        for (level, &score) in by_level.iter_mut().zip(&levels.values) {
            let [positives, negatives] = *level;
            *level = [
                1.0 - (above[1] + negatives / 2.0) / totals[1],
                (above[0] + positives / 2.0) / totals[0],
            ];
            area += negatives * (above[0] + positives / 2.0);
            above = [above[0] + positives, above[1] + negatives];
            if positives + negatives > 0.0 {
                points.push([score, above[1] / totals[1], above[0] / totals[0]]);
            }
        }
        let placements = levels.of_score.iter().map(|&level| by_level[level as usize]).collect();
        let area = area / (totals[0] * totals[1]);
        Self { cases: cases.to_vec(), totals, placements, points, area }
    }

    /// The numbers of positives and negatives.
    pub fn totals(&self) -> [f64; 2] {
        self.totals
    }

    /// The threshold, false positive rate and true positive rate of each corner, from the origin,
    /// whose threshold is NaN. Tied cases lie on the straight line between two corners.
    pub fn points(&self) -> &[[f64; 3]] {
        &self.points
    }

    /// The area under the curve.
    pub fn area(&self) -> f64 {
        self.area
    }

    /// The variance of the area.
    pub fn variance(&self) -> f64 {
        self.variance_of(self.area, self.placements.iter().copied())
    }

    /// The 95% confidence interval of the area.
    pub fn interval(&self) -> [f64; 2] {
        let margin = NORMAL_975 * self.variance().sqrt();
        [self.area - margin, self.area + margin].map(|bound| bound.clamp(0.0, 1.0))
    }

    /// Tests the area against one half.
    pub fn against_chance(&self) -> DeLong {
        DeLong::new(self.area - 0.5, self.variance())
    }

    /// Tests the area against that of another curve over the same groups.
    pub fn against(&self, other: &Self) -> DeLong {
        let pairs = self.placements.iter().zip(&other.placements);
        let difference = self.area - other.area;
        let gaps = pairs.map(|(own, other)| [own[0] - other[0], own[1] - other[1]]);
        DeLong::new(difference, self.variance_of(difference, gaps))
    }

    fn variance_of(&self, mean: f64, placements: impl Iterator<Item = [f64; 2]>) -> f64 {
        // Otherwise rounding would decide between 0/0 and infinity.
        if self.totals.contains(&1.0) {
            return f64::NAN;
        }
        let mut squares = [0.0; 2];
        for (placement, group) in placements.zip(&self.cases) {
            for side in 0..2 {
                squares[side] += group[side] * (placement[side] - mean) * (placement[side] - mean);
            }
        }
        squares.iter().zip(self.totals).map(|(sum, count)| sum / (count * (count - 1.0))).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_test_agrees_with_proc() {
        let cases = [[[1.0, 0.0]; 5].as_slice(), &[[0.0, 1.0]; 7]].concat();
        let [a, b] = [[9, 8, 6, 6, 3, 7, 6, 4, 3, 2, 2, 1], [7, 4, 8, 2, 5, 6, 5, 5, 1, 3, 9, 2]]
            .map(|scores| Roc::new(&scores.map(f64::from), &cases));
        // From pROC 1.18.0: roc.test(a, b, method = "delong", paired = TRUE).
        for (ours, theirs) in [
            (a.area(), 57.0 / 70.0),
            (b.area(), 41.0 / 70.0),
            (a.variance(), 0.016_292_517_006_80),
            (b.variance(), 0.032_380_952_380_95),
            (a.against(&b).z, 1.142_371_543_88),
            (a.against(&b).p, 0.253_299_614_31),
        ] {
            assert!((ours - theirs).abs() < 1e-11, "{ours} is not {theirs}");
        }
        assert_eq!(a.against(&a).p, 1.0);
    }

    #[test]
    fn groups_give_what_every_pair_of_cases_gives() {
        for seed in 0..50 {
            let mut random = crate::Context::new().random("roc", seed);
            let mut draw = |low: u8, high: u8| f64::from(random.random_range(low..high));
            let scores: Vec<_> = (0..12).map(|_| draw(0, 6)).collect();
            let cases: Vec<_> = (0..12).map(|_| [draw(0, 4), draw(1, 4)]).collect();
            let [positives, negatives] = [0, 1].map(|side| {
                let groups = scores.iter().zip(&cases);
                groups.flat_map(|(&s, n)| vec![s; n[side] as usize]).collect::<Vec<_>>()
            });
            let win = |p: f64, n: f64| f64::from(u8::from(p > n) + u8::from(p >= n)) / 2.0;
            let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
            let rows: Vec<_> = (positives.iter())
                .map(|&p| mean(negatives.iter().map(|&n| win(p, n)).collect()))
                .collect();
            let columns: Vec<_> = (negatives.iter())
                .map(|&n| mean(positives.iter().map(|&p| win(p, n)).collect()))
                .collect();
            let area = mean(rows.clone());
            let spread = |values: &[f64]| {
                mean(values.iter().map(|v| (v - area).powi(2)).collect())
                    / (values.len() - 1) as f64
            };
            let roc = Roc::new(&scores, &cases);
            let trapezoids =
                roc.points().windows(2).map(|w| (w[1][1] - w[0][1]) * (w[1][2] + w[0][2]) / 2.0);
            assert!((trapezoids.sum::<f64>() - area).abs() < 1e-12);
            assert!((roc.area() - area).abs() < 1e-12);
            assert!((roc.variance() - spread(&rows) - spread(&columns)).abs() < 1e-12);
        }
    }

    #[test]
    fn one_positive_has_no_variance_whatever_its_rank() {
        for above in 0..=14 {
            let cases = [[0.0, f64::from(above)], [1.0, 0.0], [0.0, f64::from(14 - above)]];
            assert!(Roc::new(&[3.0, 2.0, 1.0], &cases).variance().is_nan(), "{above}");
        }
    }

    #[test]
    fn rounding_does_not_split_a_tie() {
        assert_eq!(Levels::new(&[0.1 + 0.2, 0.4, 0.3]).of_score, [1, 0, 1]);
    }
}
