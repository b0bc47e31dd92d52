//! Plates and other batches, found as the principal components of the samples' residuals.
//!
//! Samples that were processed together move together, by an amount that each marker has for
//! itself. Left alone, that splits a cluster in two, and the smaller part is called a genotype.

use std::array;

use fearless_simd::{Simd, dispatch};
use rand::RngExt;

use crate::{
    Context,
    calling::{
        kernel::FACTORS,
        lanes::{Lanes, each},
    },
};

const ITERATIONS: usize = 6;

/// Fewer samples or markers than these show no batches.
const LEAST: [usize; 2] = [12, 64];

/// Each sample's scores, which have unit variance, and the share of the variance that each factor
/// explains beyond chance. `residuals` has a value a sample for each group of `markers` markers in all.
pub fn find(
    residuals: &[Vec<Lanes>],
    markers: usize,
    context: &Context,
) -> Option<(Vec<[f32; FACTORS]>, [f32; FACTORS])> {
    let samples = residuals
        .first()
        .map(Vec::len)
        .filter(|&samples| samples >= LEAST[0] && markers >= LEAST[1])?;
    let mut random = context.random("factors", 0);
    let mut scores: Vec<[f32; FACTORS]> =
        (0..samples).map(|_| array::from_fn(|_| random.random_range(-1.0..1.0))).collect();
    let mut lengths = [0.0; FACTORS];
    for _ in 0..ITERATIONS {
        scores = dispatch!(context.simd(), simd => times_covariance(simd, residuals, &scores));
        lengths = orthonormalise(&mut scores);
    }
    let squares = residuals.iter().flatten().fold(Lanes::ZERO, |sum, &own| sum + own * own);
    let total = dispatch!(context.simd(), simd => squares.sum(simd));
    // The largest share that noise would give (Marchenko and Pastur).
    let chance = ((1.0 / samples as f32).sqrt() + (1.0 / markers as f32).sqrt()).powi(2);
    Some((scores, lengths.map(|length| (length / total - chance).max(0.0))))
}

/// A step of the power method.
#[inline(always)]
fn times_covariance<S: Simd>(
    simd: S,
    residuals: &[Vec<Lanes>],
    scores: &[[f32; FACTORS]],
) -> Vec<[f32; FACTORS]> {
    let mut next = vec![[Lanes::ZERO; FACTORS]; scores.len()];
    for group in residuals {
        let mut loadings = [Lanes::ZERO; FACTORS];
        for (&residual, own) in group.iter().zip(scores) {
            loadings = each!(|factor| loadings[factor] + residual * own[factor]);
        }
        for (&residual, next) in group.iter().zip(&mut next) {
            *next = each!(|factor| next[factor] + residual * loadings[factor]);
        }
    }
    next.iter().map(|own| each!(|factor| own[factor].sum(simd))).collect()
}

/// Makes the columns uncorrelated, with mean 0 and variance 1. Returns what each was divided by.
fn orthonormalise(scores: &mut [[f32; FACTORS]]) -> [f32; FACTORS] {
    let mean = |scores: &[[f32; FACTORS]], value: &dyn Fn(&[f32; FACTORS]) -> f32| {
        scores.iter().map(value).sum::<f32>() / scores.len() as f32
    };
    array::from_fn(|factor| {
        let centre = mean(scores, &|own| own[factor]);
        scores.iter_mut().for_each(|own| own[factor] -= centre);
        for earlier in 0..factor {
            let overlap = mean(scores, &|own| own[factor] * own[earlier]);
            scores.iter_mut().for_each(|own| own[factor] -= overlap * own[earlier]);
        }
        let length = mean(scores, &|own| own[factor] * own[factor]).sqrt();
        // The limit keeps one odd sample from having a factor that explains away its genotypes.
        scores
            .iter_mut()
            .for_each(|own| own[factor] = (own[factor] / length.max(1e-6)).clamp(-3.0, 3.0));
        length
    })
}
