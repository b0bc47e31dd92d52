//! Fisher's exact test for a 2 × 2 table.

/// The two-sided p-values of all tables with given margins: `total` items, of which `a` have one
/// property and `b` the other.
///
/// ```
/// let test = hapweave::stats::Fisher::new(8, 4, 4);
/// assert!((test.p_value(3) - 34.0 / 70.0).abs() < 1e-12);
/// ```
#[derive(Clone, Debug)]
pub struct Fisher {
    least: usize,
    p_values: Vec<f64>,
}

impl Fisher {
    /// Margins above `total` are taken as `total`.
    pub fn new(total: usize, a: usize, b: usize) -> Self {
        // Tables whose probabilities differ by less than this are equally extreme, as in R.
        const TIE: f64 = 1e-7;
        let (a, b) = (a.min(total), b.min(total));
        let least = (a + b).saturating_sub(total);
        let mut logs = vec![0.0];
        for both in least..a.min(b) {
            let ratio =
                ((a - both) * (b - both)) as f64 / ((both + 1) * (total + both + 1 - a - b)) as f64;
            logs.push(logs[both - least] + libm::log(ratio));
        }
        let peak = logs.iter().copied().fold(0.0, f64::max);
        let weights: Vec<_> = logs.iter().map(|log| libm::exp(log - peak)).collect();
        let mut rising = weights.clone();
        rising.sort_by(f64::total_cmp);
        let mut tails = vec![0.0];
        rising.iter().for_each(|weight| tails.push(tails[tails.len() - 1] + weight));
        let p_value = |weight: &f64| {
            tails[rising.partition_point(|other| *other <= weight * (1.0 + TIE))]
                / tails[rising.len()]
        };
        Self { least, p_values: weights.iter().map(p_value).collect() }
    }

    /// The p-value when `both` items have both properties; 0 for a count that the margins rule out.
    #[inline]
    pub fn p_value(&self, both: usize) -> f64 {
        self.p_values.get(both.wrapping_sub(self.least)).copied().unwrap_or(0.0)
    }
}
