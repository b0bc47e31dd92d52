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
//! [`Shape`] gives `g`. A pass
//! costs O(points).

use std::{
    array,
    ops::{Add, Mul},
};

use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*};

use super::{
    Cluster, Clusters,
    lanes::{self, LANES, Lanes, determinant, each, inverse},
};

/// The degrees of freedom of a Student-t cluster. With 6, its density is a fourth power.
pub const FREEDOM: f32 = 6.0;

/// The variance of the null component of [`Shape::Normal`], in units of a typical total signal.
pub const NULL_VARIANCE: f32 = 4.0;

/// The area over which the outliers of [`Shape::Student`] are spread.
pub const OUTLIER_AREA: f32 = 20.0;

/// The number of batch factors.
pub const FACTORS: usize = 3;

const IMPOSSIBLE: f32 = -1e30;

/// Sixteen mixtures.
pub type Mixtures = Clusters<Lanes>;

/// The family of the clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Bivariate Student-t, with outliers spread evenly.
    Student,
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
        each(|entry| self.second[entry] - cross[entry] + moved[entry] * self.mass)
    }

    /// The sums of both sets of points, which must be about one mean.
    pub fn plus(&self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            mass: self.mass + other.mass,
            first: array::from_fn(|axis| self.first[axis] + other.first[axis]),
            second: array::from_fn(|entry| self.second[entry] + other.second[entry]),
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
    pub slopes: [[Lanes; 3]; FACTORS],
}

impl Expectation {
    /// The number of points of one ploidy that belong to a genotype.
    #[inline(always)]
    pub fn clustered(&self, ploidy: usize) -> Lanes {
        self.by_ploidy[ploidy].iter().fold(Lanes::ZERO, |total, sums| total + sums.count)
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
        self.loadings.iter().zip(bias.scores).fold(
            bias.shift[k].map(T::from),
            |[x, y], (own, score)| {
                [x + (own[0] + own[1] * (k as f32 - 1.0)) * score, y + own[2] * score]
            },
        )
    }
}

/// A cluster as the inner loop wants it.
#[derive(Clone, Copy)]
struct Prepared {
    mean: [Lanes; 2],
    /// The factors of dx², dx dy and dy².
    form: [Lanes; 3],
    /// The density at the mean: its logarithm, unless the shape is Student.
    peak: Lanes,
    /// The reciprocals of the variances of x and y, times the constant in a point's weight.
    marginals: [Lanes; 2],
}

struct Densities<S: Simd> {
    /// Of the genotypes and of outliers, over `exp(ln_scale)`.
    values: [f32x16<S>; 4],
    ln_scale: f32x16<S>,
    residuals: [[f32x16<S>; 2]; 3],
    /// The weight of the point in each Student-t cluster.
    trust: [f32x16<S>; 3],
}

const STUDENT: u8 = Shape::Student as u8;
const NORMAL: u8 = Shape::Normal as u8;
const NORMAL_IN_X: u8 = Shape::NormalInX as u8;

/// Calls a kernel that is compiled for the points' SIMD level and shape.
macro_rules! specialised {
    ($points:expr, $kernel:ident($($argument:expr),*)) => {
        match $points.shape {
            Shape::Student => dispatch!($points.simd, simd => $kernel::<_, STUDENT>(simd, $($argument),*)),
            Shape::Normal => dispatch!($points.simd, simd => $kernel::<_, NORMAL>(simd, $($argument),*)),
            Shape::NormalInX => dispatch!($points.simd, simd => $kernel::<_, NORMAL_IN_X>(simd, $($argument),*)),
        }
    };
}

impl Points {
    /// The E step.
    pub fn expect(&self, mixtures: &Mixtures) -> Expectation {
        let mut out = Expectation::default();
        for (ploidy, points, model) in self.prepared(mixtures) {
            let sums = &mut out.by_ploidy[ploidy];
            out.outliers += specialised!(self, expect(points, &model, sums, &mut out.slopes));
        }
        out
    }

    /// The log-likelihood. For [`Shape::NormalInX`] each point counts in its likeliest cluster only.
    pub fn log_likelihood(&self, mixtures: &Mixtures) -> Lanes {
        self.prepared(mixtures).fold(Lanes::ZERO, |total, (_, points, model)| {
            total + specialised!(self, log_likelihood(points, &model))
        })
    }

    /// The posterior of each genotype at each of [`iter`](Self::iter), whatever a fit allows. What
    /// they lack of 1 is the posterior of an outlier.
    pub fn posteriors(&self, mixtures: &Mixtures) -> Vec<[Lanes; 3]> {
        let mut out = Vec::with_capacity(self.by_ploidy[0].len() + self.by_ploidy[1].len());
        for (_, points, model) in self.prepared(mixtures) {
            specialised!(self, posteriors(points, &model, &mut out));
        }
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
        let mut moving = Lanes::from(1.0);
        for _ in 0..steps {
            let next = maximise(&mixtures, &self.expect(&mixtures));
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

    fn prepared<'a>(
        &'a self,
        mixtures: &'a Mixtures,
    ) -> impl Iterator<Item = (usize, &'a [Point], Model)> {
        let prepare = |cluster: &Cluster<Lanes>| {
            let ([xx, xy, yy], spread) = match self.shape {
                Shape::NormalInX => {
                    let variance = cluster.covariance[0].max(1e-12);
                    ([variance.recip(), Lanes::ZERO, Lanes::ZERO], variance)
                }
                _ => (inverse(cluster.covariance), determinant(cluster.covariance)),
            };
            let peak = cluster.weight / (spread.sqrt() * std::f32::consts::TAU);
            let (scale, peak) = match self.shape {
                Shape::Student => (1.0 / FREEDOM, peak),
                _ => (0.5, cluster.weight.choose(peak.ln(self.simd), IMPOSSIBLE.into())),
            };
            Prepared {
                mean: cluster.mean,
                marginals: [0, 2].map(|entry| {
                    Lanes::from((FREEDOM + 2.0) / FREEDOM) / cluster.covariance[entry].max(1e-12)
                }),
                form: [xx * scale, xy * (2.0 * scale), yy * scale],
                peak,
            }
        };
        let outliers = match self.shape {
            Shape::Student => mixtures.outliers.max(1e-12) / OUTLIER_AREA,
            Shape::Normal => {
                (mixtures.outliers / (std::f32::consts::TAU * NULL_VARIANCE)).ln(self.simd)
            }
            Shape::NormalInX => Lanes::ZERO,
        };
        (0..2).filter(|&ploidy| !self.by_ploidy[ploidy].is_empty()).map(move |ploidy| {
            let clusters = mixtures.by_ploidy[ploidy].each_ref().map(prepare);
            (
                ploidy,
                &self.by_ploidy[ploidy][..],
                Model { clusters, outliers, loadings: mixtures.loadings },
            )
        })
    }
}

struct Model {
    clusters: [Prepared; 3],
    loadings: [[Lanes; 3]; FACTORS],
    outliers: Lanes,
}

#[inline(always)]
fn keep<S: Simd>(bits: u16, value: f32x16<S>, otherwise: f32) -> f32x16<S> {
    mask32x16::from_bitmask(value.simd, bits.into())
        .select(value, f32x16::splat(value.simd, otherwise))
}

#[inline(always)]
fn densities<S: Simd, const SHAPE: u8>(
    simd: S,
    point: &Point,
    allowed: [u16; 3],
    model: &Model,
) -> Densities<S> {
    let zero = f32x16::splat(simd, 0.0);
    let (mut x, mut y, mut contrast) = (point.at[0].load(simd), point.at[1].load(simd), zero);
    let mut out = Densities {
        values: [zero; 4],
        ln_scale: zero,
        residuals: [[zero; 2]; 3],
        trust: [zero; 3],
    };
    let Bias { shift, precision, scores } = point.bias;
    if SHAPE == STUDENT {
        for (loadings, score) in model.loadings.iter().zip(scores) {
            x -= loadings[0].load(simd) * score;
            contrast += loadings[1].load(simd) * score;
            y -= loadings[2].load(simd) * score;
        }
    }
    for (k, Prepared { mean, form, peak, .. }) in model.clusters.iter().enumerate() {
        let (mut dx, mut dy) = (x - mean[0].load(simd), y - mean[1].load(simd));
        if SHAPE == STUDENT {
            (dx, dy) = ([dx + contrast, dx, dx - contrast][k] - shift[k][0], dy - shift[k][1]);
        }
        out.residuals[k] = [dx, dy];
        let distance = match SHAPE {
            NORMAL_IN_X => dx * dx * form[0].load(simd),
            _ => {
                (dx * form[0].load(simd) + dy * form[1].load(simd)) * dx
                    + dy * dy * form[2].load(simd)
            }
        };
        out.values[k] = if SHAPE == STUDENT {
            let near = f32x16::splat(simd, 1.0) / (distance * precision + 1.0);
            out.trust[k] = near * precision;
            keep(allowed[k], (near * near) * (near * out.trust[k]) * peak.load(simd), 0.0)
        } else {
            keep(allowed[k], peak.load(simd) - distance, IMPOSSIBLE)
        };
    }
    if SHAPE == STUDENT {
        out.values[3] = model.outliers.load(simd);
        return out;
    }
    out.ln_scale = out.values[0].max(out.values[1]).max(out.values[2]);
    if SHAPE == NORMAL {
        let null = model.outliers.load(simd) - (x * x + y * y) * (0.5 / NULL_VARIANCE);
        out.ln_scale = out.ln_scale.max(null);
        out.values[3] = lanes::exp(null - out.ln_scale);
    }
    for k in 0..3 {
        out.values[k] = lanes::exp(out.values[k] - out.ln_scale);
    }
    out
}

impl<S: Simd> Densities<S> {
    #[inline(always)]
    fn total(&self) -> f32x16<S> {
        (self.values[0] + self.values[1]) + (self.values[2] + self.values[3])
    }

    /// What turns a density into a posterior; 0 where the point is missing.
    #[inline(always)]
    fn normaliser(&self, point: &Point) -> f32x16<S> {
        keep(point.present, f32x16::splat(self.ln_scale.simd, 1.0) / self.total(), 0.0)
    }
}

#[inline(always)]
fn expect<S: Simd, const SHAPE: u8>(
    simd: S,
    points: &[Point],
    model: &Model,
    out: &mut [Sums; 3],
    slopes: &mut [[Lanes; 3]; FACTORS],
) -> Lanes {
    let zero = f32x16::splat(simd, 0.0);
    let (mut sums, mut outliers) = ([[zero; 7]; 3], zero);
    let mut own_slopes = [[zero; 3]; FACTORS];
    for point in points {
        let own = densities::<S, SHAPE>(simd, point, point.allowed, model);
        let normaliser = own.normaliser(point);
        let mut pulls = [[zero; 2]; 3];
        outliers += own.values[3] * normaliser;
        for (k, sums) in sums.iter_mut().enumerate() {
            let ([dx, dy], posterior) = (own.residuals[k], own.values[k] * normaliser);
            let mass = if SHAPE == STUDENT { posterior * own.trust[k] } else { posterior };
            let (x, y) = (mass * dx, mass * dy);
            sums[0] += posterior;
            sums[1] += mass;
            sums[2] += x;
            sums[3] += y;
            sums[4] += x * dx;
            sums[5] += x * dy;
            sums[6] += y * dy;
            let marginals = &model.clusters[k].marginals;
            pulls[k] = [x * marginals[0].load(simd), y * marginals[1].load(simd)];
        }
        if SHAPE == STUDENT {
            let [aa, ab, bb] = pulls;
            let pulls = [aa[0] + ab[0] + bb[0], bb[0] - aa[0], aa[1] + ab[1] + bb[1]];
            for (slopes, score) in own_slopes.iter_mut().zip(point.bias.scores) {
                for kind in 0..3 {
                    slopes[kind] += pulls[kind] * score;
                }
            }
        }
    }
    for (slope, own) in slopes.as_flattened_mut().iter_mut().zip(own_slopes.as_flattened()) {
        *slope += Lanes::store(*own);
    }
    let scale = if SHAPE == STUDENT { (FREEDOM + 2.0) / FREEDOM } else { 1.0 };
    for (out, [count, mass, x, y, xx, xy, yy]) in out.iter_mut().zip(sums) {
        *out = Sums {
            count: Lanes::store(count),
            mass: Lanes::store(mass * scale),
            first: [Lanes::store(x * scale), Lanes::store(y * scale)],
            second: [Lanes::store(xx * scale), Lanes::store(xy * scale), Lanes::store(yy * scale)],
        };
    }
    Lanes::store(outliers)
}

#[inline(always)]
fn log_likelihood<S: Simd, const SHAPE: u8>(simd: S, points: &[Point], model: &Model) -> Lanes {
    let mut sum = f32x16::splat(simd, 0.0);
    for point in points {
        let own = densities::<S, SHAPE>(simd, point, point.allowed, model);
        let term =
            if SHAPE == NORMAL_IN_X { own.ln_scale } else { own.ln_scale + lanes::ln(own.total()) };
        sum += keep(point.present, term, 0.0);
    }
    Lanes::store(sum)
}

#[inline(always)]
fn posteriors<S: Simd, const SHAPE: u8>(
    simd: S,
    points: &[Point],
    model: &Model,
    out: &mut Vec<[Lanes; 3]>,
) {
    for point in points {
        let own = densities::<S, SHAPE>(simd, point, [u16::MAX; 3], model);
        let (normaliser, [aa, ab, bb, _]) = (own.normaliser(point), own.values);
        out.push([
            Lanes::store(aa * normaliser),
            Lanes::store(ab * normaliser),
            Lanes::store(bb * normaliser),
        ]);
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use rand::RngExt;

    use super::*;
    use crate::Context;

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
                Shape::Student => [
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
            Shape::Student => 1.0 / f64::from(OUTLIER_AREA),
            Shape::Normal => (-(at[0] * at[0] + at[1] * at[1]) / null / 2.0).exp() / (TAU * null),
            Shape::NormalInX => 0.0,
        };
        [cluster(0), cluster(1), cluster(2), [f64::from(mixture.outliers) * outlier, 0.0]]
    }

    #[test]
    fn the_kernels_agree_with_the_formulas() {
        let mut random = Context::new().random("kernel", 0);
        let mut within = |low: f32, high: f32| Lanes::from_fn(|_| random.random_range(low..high));
        for shape in [Shape::Student, Shape::Normal, Shape::NormalInX] {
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
            let bias = if shape == Shape::Student { own } else { Bias::default() };
            let point = |index: u32| {
                let (at, present) = ([within(-2.0, 2.0), within(-2.0, 2.0)], !(1 << (index % 16)));
                Point { at, present, allowed: [present; 3], index, bias }
            };
            let points = Points {
                simd: Level::new(),
                shape,
                by_ploidy: [(0..37).map(point).collect(), Vec::new()],
            };
            let (sums, posteriors) =
                (points.expect(&mixtures).by_ploidy[0][2], points.posteriors(&mixtures));
            // The margin is for sums of 37 terms in single precision.
            let close =
                |fast: f32, slow: f64| assert!((f64::from(fast) - slow).abs() < 2e-4, "{shape:?}");
            for lane in 0..LANES {
                let (mixture, mut expected) = (mixtures.lane(lane), [0.0; 4]);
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
                }
                let fast =
                    [points.log_likelihood(&mixtures), sums.count, sums.first[0], sums.second[0]];
                fast.iter().zip(expected).for_each(|(fast, slow)| close(fast.0[lane], slow));
            }
        }
    }
}
