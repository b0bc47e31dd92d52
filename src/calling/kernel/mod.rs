//! The mixture core of every caller: the E step and the posteriors of sixteen mixtures at once.
//!
//! A lane is one mixture, usually one marker, so there is no sum across lanes and twenty samples
//! fill the vectors as well as ten thousand. The density of cluster `k` at point `i` is
//!
//! ```text
//! f_ik = w_k τ_i g(τ_i (p_i - s_ik - μ_k)ᵀ Σ_k⁻¹ (p_i - s_ik - μ_k)) / (2π √det Σ_k)
//! ```
//!
//! where `τ` is the sample's precision, `s` its own shift plus its scores times the loadings, and
//! [`Shape`] gives `g`. A pass costs O(points).

mod passes;

use std::{
    array,
    ops::{Add, Mul},
};

use fearless_simd::{Level, dispatch};

use self::passes::{BIASED, NORMAL, NORMAL_IN_X, STUDENT, expect, log_likelihood, posteriors};
use super::{
    Clusters,
    lanes::{self, LANES, Lanes, each},
};

/// The degrees of freedom of a Student-t cluster. With 6, its density is a fourth power.
pub const FREEDOM: f32 = 6.0;

/// The variance of the null component of [`Shape::Normal`], in units of a typical total signal.
pub const NULL_VARIANCE: f32 = 4.0;

/// The area over which the outliers of [`Shape::Student`] are spread.
pub const OUTLIER_AREA: f32 = 20.0;

/// The number of batch factors.
pub const FACTORS: usize = 3;

/// Sixteen mixtures.
pub type Mixtures = Clusters<Lanes>;

/// The family of the clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Bivariate Student-t, with outliers spread evenly.
    Student,
    /// The same, with each point's [`Bias`] and the loadings, which the other shapes ignore.
    BiasedStudent,
    /// Bivariate normal, with a wide normal at the origin for outliers.
    Normal,
    /// Normal in x alone, with no outliers.
    NormalInX,
}

/// How one sample departs from the clusters of every marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bias {
    /// In x and y, for each genotype.
    pub shift: [[f32; 2]; 3],
    /// The reciprocal of its relative variance.
    pub precision: f32,
    /// Its score on each batch factor.
    pub scores: [f32; FACTORS],
}

impl Default for Bias {
    fn default() -> Self {
        Self { shift: [[0.0; 2]; 3], precision: 1.0, scores: [0.0; FACTORS] }
    }
}

/// One observation in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// x and y; finite even where the point is missing.
    pub at: [Lanes; 2],
    /// A bit for each lane that has the point.
    pub present: u16,
    /// For each genotype, a bit for each lane in which a fit may give the point to it.
    pub allowed: [u16; 3],
    /// The sample, or whatever else the points run over.
    pub index: u32,
    pub bias: Bias,
}

impl Point {
    /// 1 in the lanes of `bits`, and otherwise 0.
    #[inline(always)]
    pub fn ones(bits: u16) -> Lanes {
        Lanes::from_fn(|lane| if u32::from(bits) & 1 << lane != 0 { 1.0 } else { 0.0 })
    }
}

/// The points of sixteen mixtures.
#[derive(Clone)]
pub struct Points {
    pub simd: Level,
    pub shape: Shape,
    /// The diploid points, then the haploid ones.
    pub by_ploidy: [Vec<Point>; 2],
}

/// What the M step needs of one cluster. The moments are about its present mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    /// The sum of the posteriors.
    pub count: Lanes,
    /// The same, with each point weighted as in the moments.
    pub mass: Lanes,
    /// x and y.
    pub first: [Lanes; 2],
    /// xx, xy and yy.
    pub second: [Lanes; 3],
}

impl Sums {
    /// The second moments about a mean that has moved by `step`.
    #[inline(always)]
    pub fn scatter(&self, step @ [dx, dy]: [Lanes; 2]) -> [Lanes; 3] {
        let [x, y] = self.first;
        let cross = [x * dx * 2.0, x * dy + y * dx, y * dy * 2.0];
        let moved = lanes::outer(step);
        each!(|entry| self.second[entry] - cross[entry] + moved[entry] * self.mass)
    }

    /// The sums of both sets of points, which must be about one mean.
    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            mass: self.mass + other.mass,
            first: each!(|axis| self.first[axis] + other.first[axis]),
            second: each!(|entry| self.second[entry] + other.second[entry]),
        }
    }
}

/// The result of an E step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    pub by_ploidy: [[Sums; 3]; 2],
    /// The expected number of outliers.
    pub outliers: Lanes,
    /// For each loading, the sum of its regressor times the residual over its variance.
    /// Only [`Shape::BiasedStudent`] has them.
    pub slopes: [[Lanes; 3]; FACTORS],
}

impl Expectation {
    /// The number of points of each genotype.
    #[inline(always)]
    pub fn counts(&self) -> [Lanes; 3] {
        each!(|k| self.by_ploidy[0][k].count + self.by_ploidy[1][k].count)
    }

    /// The number of points of one ploidy that belong to a genotype.
    #[inline(always)]
    pub fn clustered(&self, ploidy: usize) -> Lanes {
        let [aa, ab, bb] = &self.by_ploidy[ploidy];
        aa.count + ab.count + bb.count
    }

    /// The share of outliers, after `pseudo` more of them and one more point.
    #[inline(always)]
    pub fn outlier_share(&self, pseudo: f32) -> Lanes {
        (self.outliers + pseudo) / (self.clustered(0) + self.clustered(1) + self.outliers + 1.0)
    }
}

impl<T: Copy + From<f32> + Add<Output = T> + Mul<f32, Output = T>> Clusters<T> {
    /// How far a sample's cluster `k` lies from the marker's.
    #[inline(always)]
    pub(super) fn shifts(&self, bias: &Bias, k: usize) -> [T; 2] {
        let (mut x, mut y) = (T::from(bias.shift[k][0]), T::from(bias.shift[k][1]));
        for (own, score) in self.loadings.iter().zip(bias.scores) {
            (x, y) = (x + (own[0] + own[1] * (k as f32 - 1.0)) * score, y + own[2] * score);
        }
        [x, y]
    }
}

/// Runs a kernel that is compiled for the points' SIMD level and shape, on the points of each ploidy.
macro_rules! specialised {
    ($points:expr, $mixtures:expr, $kernel:ident($out:expr)) => {
        for (ploidy, own) in $points.by_ploidy.iter().enumerate().filter(|own| !own.1.is_empty()) {
            match $points.shape {
                Shape::Student => dispatch!($points.simd, simd => $kernel::<_, STUDENT>(simd, own, $mixtures, ploidy, $out)),
                Shape::BiasedStudent => dispatch!($points.simd, simd => $kernel::<_, BIASED>(simd, own, $mixtures, ploidy, $out)),
                Shape::Normal => dispatch!($points.simd, simd => $kernel::<_, NORMAL>(simd, own, $mixtures, ploidy, $out)),
                Shape::NormalInX => dispatch!($points.simd, simd => $kernel::<_, NORMAL_IN_X>(simd, own, $mixtures, ploidy, $out)),
            }
        }
    };
}

impl Points {
    /// The E step. The sums of a ploidy that has no points are not written, so they must be zero.
    pub fn expect(&self, mixtures: &Mixtures, out: &mut Expectation) {
        (out.outliers, out.slopes) = Default::default();
        specialised!(self, mixtures, expect(out));
    }

    /// The log-likelihood. For [`Shape::NormalInX`] each point counts in its likeliest cluster only.
    pub fn log_likelihood(&self, mixtures: &Mixtures) -> Lanes {
        let mut total = Lanes::ZERO;
        specialised!(self, mixtures, log_likelihood(&mut total));
        total
    }

    /// The posterior of each genotype at each of [`iter`](Self::iter), whatever a fit allows. What
    /// they lack of 1 is the posterior of an outlier.
    pub fn posteriors(&self, mixtures: &Mixtures) -> Vec<[Lanes; 3]> {
        let mut out = Vec::with_capacity(self.by_ploidy[0].len() + self.by_ploidy[1].len());
        specialised!(self, mixtures, posteriors(&mut out));
        out
    }

    /// Each point with its ploidy: 0 for diploid and 1 for haploid.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Point)> {
        (0..2).flat_map(|ploidy| self.by_ploidy[ploidy].iter().map(move |point| (ploidy, point)))
    }

    /// The mean of each lane's points.
    pub fn centre(&self) -> [Lanes; 2] {
        let [mut count, mut x, mut y] = [Lanes::ZERO; 3];
        for (_, point) in self.iter() {
            let present = Point::ones(point.present);
            count += present;
            x += point.at[0] * present;
            y += point.at[1] * present;
        }
        [x / count.max(1.0), y / count.max(1.0)]
    }

    /// `start` with each cluster that has points of known genotype moved to their mean, and 1 in
    /// the lanes that have any. `None` if no lane has.
    pub fn anchored(&self, start: &Mixtures) -> Option<(Mixtures, Lanes)> {
        let mut sums = [[Lanes::ZERO; 3]; 3];
        let mut lanes = 0;
        for (_, Point { at, allowed: [aa, ab, bb], .. }) in self.iter() {
            for (k, only) in [aa & !bb, ab & !aa, bb & !aa].into_iter().enumerate() {
                if only != 0 {
                    lanes |= only;
                    let known = Point::ones(only);
                    let terms = [at[0] * known, at[1] * known, known];
                    sums[k] = array::from_fn(|term| sums[k][term] + terms[term]);
                }
            }
        }
        (lanes != 0).then(|| {
            let mut moved = *start;
            for (cluster, [x, y, count]) in
                moved.by_ploidy.iter_mut().flat_map(|own| own.iter_mut().zip(sums))
            {
                cluster.mean =
                    array::from_fn(|axis| count.choose([x, y][axis] / count, cluster.mean[axis]));
            }
            (moved, Point::ones(lanes))
        })
    }

    /// Runs EM until each lane's means and weights move less than `tolerance`, or for `steps`.
    /// A lane that has settled is left as it is, so that it does not depend on the others.
    pub fn converge(
        &self,
        mut mixtures: Mixtures,
        steps: usize,
        tolerance: f32,
        maximise: impl Fn(&Mixtures, &Expectation) -> Mixtures,
    ) -> Mixtures {
        let (mut moving, mut expectation) = (Lanes::from(1.0), Expectation::default());
        for _ in 0..steps {
            self.expect(&mixtures, &mut expectation);
            let next = maximise(&mixtures, &expectation);
            let mut change = Lanes::ZERO;
            for (new, old) in
                next.by_ploidy.as_flattened().iter().zip(mixtures.by_ploidy.as_flattened())
            {
                let moves =
                    [new.mean[0] - old.mean[0], new.mean[1] - old.mean[1], new.weight - old.weight];
                change = moves.into_iter().fold(change, |change, own| change.max(own.abs()));
            }
            mixtures.adopt(moving, &next);
            moving = moving * change.above(tolerance);
            if moving.0 == [0.0; LANES] {
                break;
            }
        }
        mixtures
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use rand::RngExt;

    use super::*;
    use crate::{Context, calling::Cluster};

    /// The densities of the textbook, one point at a time, and the point's weight in each cluster.
    fn slow(shape: Shape, mixture: &Clusters, at: [f64; 2], bias: Bias) -> [[f64; 2]; 4] {
        let (freedom, precision) = (f64::from(FREEDOM), f64::from(bias.precision));
        let cluster = |k: usize| {
            let Cluster { mean, covariance, weight } = mixture.by_ploidy[0][k];
            let [dx, dy] = [0, 1]
                .map(|axis| at[axis] - f64::from(mean[axis] + mixture.shifts(&bias, k)[axis]));
            let [xx, xy, yy] = covariance.map(|entry| f64::from(entry) / precision);
            let det = xx * yy - xy * xy;
            let d2 = (yy * dx * dx - 2.0 * xy * dx * dy + xx * dy * dy) / det;
            let [density, trust] = match shape {
                Shape::Student | Shape::BiasedStudent => [
                    (1.0 + d2 / freedom).powf(-freedom / 2.0 - 1.0) / det.sqrt(),
                    precision * (freedom + 2.0) / (freedom + d2),
                ],
                Shape::Normal => [(-d2 / 2.0).exp() / det.sqrt(), 1.0],
                Shape::NormalInX => [(-dx * dx / xx / 2.0).exp() / xx.sqrt(), 1.0],
            };
            [f64::from(weight) * density / TAU, trust]
        };
        let null = f64::from(NULL_VARIANCE);
        let outlier = match shape {
            Shape::Student | Shape::BiasedStudent => 1.0 / f64::from(OUTLIER_AREA),
            Shape::Normal => (-(at[0] * at[0] + at[1] * at[1]) / null / 2.0).exp() / (TAU * null),
            Shape::NormalInX => 0.0,
        };
        [cluster(0), cluster(1), cluster(2), [f64::from(mixture.outliers) * outlier, 0.0]]
    }

    #[test]
    fn the_kernels_agree_with_the_formulas() {
        let mut random = Context::new().random("kernel", 0);
        let mut within = |low: f32, high: f32| Lanes::from_fn(|_| random.random_range(low..high));
        for shape in [Shape::Student, Shape::BiasedStudent, Shape::Normal, Shape::NormalInX] {
            let clusters = array::from_fn(|_| Cluster {
                mean: [within(-1.0, 1.0), within(-1.0, 1.0)],
                covariance: [within(0.1, 0.3), within(-0.05, 0.05), within(0.1, 0.3)],
                weight: within(0.1, 0.3),
            });
            let mut mixtures = Mixtures::for_both_ploidies(clusters, within(0.01, 0.1));
            mixtures.loadings.as_flattened_mut().fill_with(|| within(-0.1, 0.1));
            let own = Bias {
                shift: [[0.1, 0.0], [0.0, -0.2], [0.05, 0.1]],
                precision: 0.7,
                scores: [0.5, -1.0, 0.2],
            };
            let bias = if shape == Shape::BiasedStudent { own } else { Bias::default() };
            let point = |index: u32| {
                let (at, present) = ([within(-2.0, 2.0), within(-2.0, 2.0)], !(1 << (index % 16)));
                Point { at, present, allowed: [present; 3], index, bias }
            };
            let points = Points {
                simd: Level::new(),
                shape,
                by_ploidy: [(0..37).map(point).collect(), Vec::new()],
            };
            let mut expectation = Expectation::default();
            points.expect(&mixtures, &mut expectation);
            let (sums, posteriors) = (expectation.by_ploidy[0][2], points.posteriors(&mixtures));
            // The margin is for sums of 37 terms in single precision.
            let close =
                |fast: f32, slow: f64| assert!((f64::from(fast) - slow).abs() < 2e-4, "{shape:?}");
            for lane in 0..LANES {
                let (mixture, mut expected) = (mixtures.lane(lane), [0.0; 5]);
                for ((_, point), fast) in
                    points.iter().zip(&posteriors).filter(|(p, _)| p.1.present >> lane & 1 == 1)
                {
                    let at = point.at.map(|axis| f64::from(axis.0[lane]));
                    let terms = slow(shape, &mixture, at, bias);
                    let total: f64 = terms.iter().map(|term| term[0]).sum();
                    (0..3).for_each(|k| close(fast[k].0[lane], terms[k][0] / total));
                    let best = terms.iter().fold(0.0, |best, term| term[0].max(best));
                    let dx = at[0]
                        - f64::from(mixture.by_ploidy[0][2].mean[0] + mixture.shifts(&bias, 2)[0]);
                    let (posterior, trust) = (terms[2][0] / total, terms[2][1]);
                    expected[0] += if shape == Shape::NormalInX { best.ln() } else { total.ln() };
                    expected[1] += posterior;
                    expected[2] += posterior * trust * dx;
                    expected[3] += posterior * trust * dx * dx;
                    for (k, cluster) in mixture.by_ploidy[0].iter().enumerate() {
                        let dy = at[1] - f64::from(cluster.mean[1] + mixture.shifts(&bias, k)[1]);
                        let regressor = f64::from(bias.scores[2] / cluster.covariance[2]);
                        expected[4] += terms[k][0] / total * terms[k][1] * dy * regressor;
                    }
                }
                let (ln, slope) = (points.log_likelihood(&mixtures), expectation.slopes[2][2]);
                let fast = [ln, sums.count, sums.first[0], sums.second[0], slope];
                fast.iter().zip(expected).for_each(|(fast, slow)| close(fast.0[lane], slow));
            }
        }
    }
}
