//! The loops over points, compiled for each SIMD level and shape.

use std::f32::consts::TAU;

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::{
    Bias, Expectation, FACTORS, FREEDOM, Mixtures, NULL_VARIANCE, OUTLIER_AREA, Point, Shape, Sums,
};
use crate::calling::{
    Cluster,
    lanes::{self, Lanes, determinant, each, inverse},
};

/// The E step takes so many points through each of its stages at a time. Short loops keep their sums
/// in registers, and let the processor overlap the divisions of several points.
const TILE: usize = 4;

const IMPOSSIBLE: f32 = -1e30;

pub const STUDENT: u8 = Shape::Student as u8;
pub const BIASED: u8 = Shape::BiasedStudent as u8;
pub const NORMAL: u8 = Shape::Normal as u8;
pub const NORMAL_IN_X: u8 = Shape::NormalInX as u8;

const fn is_student(shape: u8) -> bool {
    shape == STUDENT || shape == BIASED
}

#[derive(Clone, Copy)]
struct Densities<S: Simd> {
    /// Of the genotypes and of outliers, over `exp(ln_scale)`.
    values: [f32x16<S>; 4],
    ln_scale: f32x16<S>,
    residuals: [[f32x16<S>; 2]; 3],
    /// The weight of the point in each Student-t cluster.
    trust: [f32x16<S>; 3],
}

/// The clusters of one ploidy as the inner loop wants them.
struct Model<'a, const SHAPE: u8> {
    clusters: &'a [Cluster<Lanes>; 3],
    loadings: &'a [[Lanes; 3]; FACTORS],
    /// The factors of dx², dx dy and dy².
    forms: [[Lanes; 3]; 3],
    /// The density at each mean and that of outliers: their logarithms, unless the shape is Student.
    peaks: [Lanes; 3],
    outliers: Lanes,
}

impl<'a, const SHAPE: u8> Model<'a, SHAPE> {
    #[inline(always)]
    fn new<S: Simd>(simd: S, mixtures: &'a Mixtures, ploidy: usize) -> Self {
        let clusters = &mixtures.by_ploidy[ploidy];
        let (mut forms, mut peaks) = ([[Lanes::ZERO; 3]; 3], [Lanes::ZERO; 3]);
        for (k, &Cluster { covariance, weight, .. }) in clusters.iter().enumerate() {
            let ([xx, xy, yy], spread) = if SHAPE == NORMAL_IN_X {
                let variance = covariance[0].max(1e-12);
                ([variance.recip(), Lanes::ZERO, Lanes::ZERO], variance)
            } else {
                (inverse(covariance), determinant(covariance))
            };
            let scale = if is_student(SHAPE) { 1.0 / FREEDOM } else { 0.5 };
            forms[k] = [xx * scale, xy * (2.0 * scale), yy * scale];
            peaks[k] = weight / (spread.sqrt() * TAU);
            if !is_student(SHAPE) {
                peaks[k] =
                    weight.choose(Lanes::store(lanes::ln(peaks[k].load(simd))), IMPOSSIBLE.into());
            }
        }
        let outliers = if is_student(SHAPE) {
            mixtures.outliers.max(1e-12) / OUTLIER_AREA
        } else {
            Lanes::store(lanes::ln((mixtures.outliers / (TAU * NULL_VARIANCE)).load(simd)))
        };
        Self { clusters, loadings: &mixtures.loadings, forms, peaks, outliers }
    }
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
    model: &Model<SHAPE>,
) -> Densities<S> {
    let zero = f32x16::splat(simd, 0.0);
    let (mut x, mut y, mut contrast) = (point.at[0].load(simd), point.at[1].load(simd), zero);
    let mut out = Densities::new(simd);
    let Bias { shift, precision, scores } = point.bias;
    let precision = if SHAPE == BIASED { precision } else { 1.0 };
    if SHAPE == BIASED {
        for (loadings, score) in model.loadings.iter().zip(scores) {
            x -= loadings[0].load(simd) * score;
            contrast += loadings[1].load(simd) * score;
            y -= loadings[2].load(simd) * score;
        }
    }
    for (k, Cluster { mean, .. }) in model.clusters.iter().enumerate() {
        let (form, peak) = (&model.forms[k], &model.peaks[k]);
        let (mut dx, mut dy) = (x - mean[0].load(simd), y - mean[1].load(simd));
        if SHAPE == BIASED {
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
        out.values[k] = if is_student(SHAPE) {
            let near = f32x16::splat(simd, 1.0) / (distance * precision + 1.0);
            out.trust[k] = near * precision;
            keep(allowed[k], (near * near) * (near * out.trust[k]) * peak.load(simd), 0.0)
        } else {
            keep(allowed[k], peak.load(simd) - distance, IMPOSSIBLE)
        };
    }
    if is_student(SHAPE) {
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
    fn new(simd: S) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        Self { values: [zero; 4], ln_scale: zero, residuals: [[zero; 2]; 3], trust: [zero; 3] }
    }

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
pub fn expect<S: Simd, const SHAPE: u8>(
    simd: S,
    points: &[Point],
    mixtures: &Mixtures,
    ploidy: usize,
    out: &mut Expectation,
) {
    let model = &Model::<SHAPE>::new(simd, mixtures, ploidy);
    // The reciprocals of the variances of x and y, times the constant in a point's weight.
    let marginals: [[Lanes; 2]; 3] = each!(|k| each!(|axis| {
        Lanes::from((FREEDOM + 2.0) / FREEDOM) / model.clusters[k].covariance[2 * axis].max(1e-12)
    }));
    let zero = f32x16::splat(simd, 0.0);
    let (mut sums, mut outliers) = ([[zero; 7]; 3], zero);
    let mut own_slopes = [[zero; 3]; FACTORS];
    let (mut tile, mut normalisers) = ([Densities::new(simd); TILE], [zero; TILE]);
    let mut pulls = [[[zero; 2]; 3]; TILE];
    for points in points.chunks(TILE) {
        for (own, point) in tile.iter_mut().zip(points) {
            *own = densities::<S, SHAPE>(simd, point, point.allowed, model);
        }
        for ((own, normaliser), point) in tile.iter().zip(&mut normalisers).zip(points) {
            *normaliser = own.normaliser(point);
            outliers += own.values[3] * *normaliser;
        }
        for (k, total) in sums.iter_mut().enumerate() {
            let mut sums = *total;
            for (index, own) in tile[..points.len()].iter().enumerate() {
                let ([dx, dy], posterior) = (own.residuals[k], own.values[k] * normalisers[index]);
                let mass = if is_student(SHAPE) { posterior * own.trust[k] } else { posterior };
                let (x, y) = (mass * dx, mass * dy);
                sums[0] += posterior;
                sums[1] += mass;
                sums[2] += x;
                sums[3] += y;
                sums[4] += x * dx;
                sums[5] += x * dy;
                sums[6] += y * dy;
                pulls[index][k] = [x * marginals[k][0].load(simd), y * marginals[k][1].load(simd)];
            }
            *total = sums;
        }
        if SHAPE == BIASED {
            for (&[aa, ab, bb], point) in pulls.iter().zip(points) {
                let pulls = [aa[0] + ab[0] + bb[0], bb[0] - aa[0], aa[1] + ab[1] + bb[1]];
                for (slopes, score) in own_slopes.iter_mut().zip(point.bias.scores) {
                    for kind in 0..3 {
                        slopes[kind] += pulls[kind] * score;
                    }
                }
            }
        }
    }
    for (slope, own) in out.slopes.as_flattened_mut().iter_mut().zip(own_slopes.as_flattened()) {
        *slope += Lanes::store(*own);
    }
    let scale = if is_student(SHAPE) { (FREEDOM + 2.0) / FREEDOM } else { 1.0 };
    for (out, [count, mass, x, y, xx, xy, yy]) in out.by_ploidy[ploidy].iter_mut().zip(sums) {
        *out = Sums {
            count: Lanes::store(count),
            mass: Lanes::store(mass * scale),
            first: [Lanes::store(x * scale), Lanes::store(y * scale)],
            second: [Lanes::store(xx * scale), Lanes::store(xy * scale), Lanes::store(yy * scale)],
        };
    }
    out.outliers += Lanes::store(outliers);
}

#[inline(always)]
pub fn log_likelihood<S: Simd, const SHAPE: u8>(
    simd: S,
    points: &[Point],
    mixtures: &Mixtures,
    ploidy: usize,
    out: &mut Lanes,
) {
    let model = &Model::<SHAPE>::new(simd, mixtures, ploidy);
    let mut sum = f32x16::splat(simd, 0.0);
    for point in points {
        let own = densities::<S, SHAPE>(simd, point, point.allowed, model);
        let term =
            if SHAPE == NORMAL_IN_X { own.ln_scale } else { own.ln_scale + lanes::ln(own.total()) };
        sum += keep(point.present, term, 0.0);
    }
    *out += Lanes::store(sum);
}

#[inline(always)]
pub fn posteriors<S: Simd, const SHAPE: u8>(
    simd: S,
    points: &[Point],
    mixtures: &Mixtures,
    ploidy: usize,
    out: &mut Vec<[Lanes; 3]>,
) {
    let model = &Model::<SHAPE>::new(simd, mixtures, ploidy);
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
