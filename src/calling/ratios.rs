//! B-allele frequency and log R ratio, as Peiffer et al. (2006) define them for copy-number analysis.
//!
//! A point's angle and total signal are compared with the centres of its marker's three clusters. The
//! frequency is linear in the angle between 0, ½ and 1 at the centres, and the ratio is of the total
//! signal to that of the line through them. The centres are the caller's, so that one sample under saved
//! clusters is measured against the batch that saved them.

use std::f32::consts::{FRAC_2_PI, LOG2_E};

use fearless_simd::Level;

use super::{
    Called, Setting,
    lanes::{LANES, Lanes},
};

/// The angles of genotypes that have neither a cluster nor a call.
const USUAL_ANGLES: [f32; 3] = [0.0, 0.5, 1.0];

/// The least share of the expected signal, so that a point with none has a finite ratio.
const LEAST_RATIO: f32 = 1.0 / 1024.0;

/// The B-allele frequency and log R ratio of each point; NaN where there is no point.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ratios {
    /// From 0 at the centre of AA to 1 at that of BB.
    pub baf: Vec<f32>,
    /// The logarithm to base 2 of the total signal over what is usual at its angle.
    pub lrr: Vec<f32>,
}

/// (2/π) atan2(b, a), within 1e-5, from the series 4.4.47 of Abramowitz and Stegun.
#[inline]
fn angle(a: Lanes, b: Lanes) -> Lanes {
    let x = (b - a) / (a + b).max(1e-20);
    let terms = [-0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    let series = terms.into_iter().fold(Lanes::from(0.020_835_1), |sum, term| sum * (x * x) + term);
    series * x * FRAC_2_PI + 0.5
}

impl Called<'_> {
    /// The ratios of its points, unless the run was asked to leave them out.
    pub fn ratios(&self, setting: &Setting) -> Option<Ratios> {
        let mut out = setting.ratios.then(Ratios::default)?;
        out.baf.reserve_exact(self.genotypes.len());
        out.lrr.reserve_exact(self.genotypes.len());
        for row in 0..self.signals.markers.len() {
            let ([a, b], centres) = (self.signals.row(row), self.centres(row, setting));
            for (a, b) in a.chunks(LANES).zip(b.chunks(LANES)) {
                let [baf, lrr] = measure([a, b].map(Lanes::padded), centres, setting.simd);
                out.baf.extend_from_slice(&baf.0[..a.len()]);
                out.lrr.extend_from_slice(&lrr.0[..a.len()]);
            }
        }
        Some(out)
    }

    /// The angle and total signal of AA, AB and BB, in rising order of angle. Diploid clusters come first,
    /// so that a male's X shows as one copy.
    fn centres(&self, row: usize, setting: &Setting) -> [[f32; 2]; 3] {
        let by_ploidy = &self.posteriors.clusters[row].by_ploidy;
        let clusters = by_ploidy.iter().find(|own| own.iter().any(|cluster| cluster.weight > 0.0));
        let signals = [0, 1, 2].map(|k| match clusters {
            Some(own) => (own[k].weight > 0.0).then(|| setting.caller.axes().signals(own[k].mean)),
            None => self.mean_of_calls(row, k as i8),
        });
        let [a, b] = [0, 1]
            .map(|channel| Lanes::from_fn(|k| signals[k.min(2)].map_or(0.0, |own| own[channel])));
        let (angles, totals) = (angle(a, b).0, (a + b).0);
        let is_known = |k: &usize| totals[*k] > 0.0 && totals[*k].is_finite();
        let nearest = [[0, 1, 2], [1, 0, 2], [2, 1, 0]];
        let mut centres = [0, 1, 2].map(|k| {
            let total = nearest[k].into_iter().find(is_known).map_or(f32::NAN, |k| totals[k]);
            [if is_known(&k) { angles[k] } else { USUAL_ANGLES[k] }, total]
        });
        if !is_known(&1) {
            centres[1] = [0, 1].map(|axis| (centres[0][axis] + centres[2][axis]) / 2.0);
        }
        centres[0][0] = centres[0][0].min(centres[1][0] - 1e-3);
        centres[2][0] = centres[2][0].max(centres[1][0] + 1e-3);
        centres
    }

    /// For a caller that has no clusters of a marker: the mean signals of one genotype, if any has it.
    /// Under saved clusters the samples at hand are no standard, and the usual total of 1 is.
    fn mean_of_calls(&self, row: usize, genotype: i8) -> Option<[f32; 2]> {
        let cells = self.cells(row).filter(|&cell| self.genotypes[cell] == genotype);
        let [a, b, count] = cells.fold([0.0; 3], |[a, b, count], cell| {
            [a + self.signals.a[cell], b + self.signals.b[cell], count + 1.0]
        });
        let scale = if self.signals.saved.is_empty() { count } else { a + b };
        (scale > 0.0).then(|| [a / scale, b / scale])
    }
}

#[inline]
fn measure([a, b]: [Lanes; 2], [aa, ab, bb]: [[f32; 2]; 3], simd: Level) -> [Lanes; 2] {
    let (angle, total) = (angle(a, b), a + b);
    let share = |from: [f32; 2], to: [f32; 2]| {
        ((angle - from[0]) * (to[0] - from[0]).recip()).max(0.0).min(1.0)
    };
    let (first, second) = (share(aa, ab), share(ab, bb));
    let expected = first * (ab[1] - aa[1]) + second * (bb[1] - ab[1]) + aa[1];
    let ratio = total / expected;
    let values = [(first + second) * 0.5, ratio.max(LEAST_RATIO).ln(simd) * LOG2_E];
    values
        .map(|value| value.zip(ratio, |value, ratio| if ratio.is_nan() { f32::NAN } else { value }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_follow_their_definition() {
        let centres = [[0.1, 1.0], [0.4, 1.5], [0.9, 0.8]];
        for step in 0..=100 {
            let (a, b) = (1.3 - 0.013 * step as f32, 0.021 * step as f32);
            let theta = b.atan2(a.max(0.0)) * FRAC_2_PI;
            let (baf, expected) = match theta {
                ..0.1 => (0.0, 1.0),
                ..0.4 => (0.5 * (theta - 0.1) / 0.3, 1.0 + 0.5 * (theta - 0.1) / 0.3),
                ..0.9 => (0.5 + (theta - 0.4), 1.5 - 0.7 * (theta - 0.4) / 0.5),
                _ => (1.0, 0.8),
            };
            let found = measure([a, b].map(Lanes::from), centres, Level::new()).map(|own| own.0[3]);
            assert!(
                (found[0] - baf).abs() < 1e-4
                    && (found[1] - ((a + b) / expected).log2()).abs() < 1e-4
            );
        }
        let missing = measure([f32::NAN; 2].map(Lanes::from), centres, Level::new());
        assert!(missing.iter().all(|own| own.0[0].is_nan()));
    }
}
