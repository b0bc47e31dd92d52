//! A weighted sum of the residuals of some haplotypes, at every site of a stretch.
//!
//! Their alleles are counted in bytes, and their probabilities are added once for each class.

use fearless_simd::{f32x16, i8x64, mask8x64, prelude::*};

use crate::haplotype::li_stephens::kernel::{Group, values_mut};

#[derive(Default)]
pub struct Misses<'a> {
    /// The alleles of each haplotype, and the sign of its weight.
    haplotypes: Vec<(&'a [u64], i8)>,
    /// Runs of those that a byte can count: their number, and the size of their weight.
    runs: Vec<(i8, f32)>,
    /// The probabilities of each class, and the sum of its haplotypes' weights.
    pub classes: Vec<(&'a [Group], f32)>,
}

impl<'a> Misses<'a> {
    pub fn clear(&mut self) {
        self.haplotypes.clear();
        self.runs.clear();
        self.classes.clear();
    }

    #[inline]
    pub fn add(&mut self, alleles: &'a [u64], sign: i8, share: f32) {
        self.haplotypes.push((alleles, sign));
        match self.runs.last_mut() {
            Some((count, own)) if *count < i8::MAX && *own == share => *count += 1,
            _ => self.runs.push((1, share)),
        }
    }

    /// The weighted sum over sites of the square of the sum.
    #[inline(always)]
    pub fn squares<S: Simd>(&self, simd: S, weights: &[Group]) -> f32 {
        let (mut total, none) = (f32x16::splat(simd, 0.0), i8x64::splat(simd, 0));
        for (group, weights) in weights.iter().enumerate() {
            let (mut carried, mut haplotypes) = (Group::ZERO, self.haplotypes.iter());
            for &(count, share) in &self.runs {
                let mut counts = none;
                for &(alleles, sign) in haplotypes.by_ref().take(count as usize) {
                    let carries = mask8x64::from_bitmask(simd, alleles[group]);
                    counts += carries.select(i8x64::splat(simd, sign), none);
                }
                let sums = values_mut(std::slice::from_mut(&mut carried)).iter_mut();
                sums.zip(<[i8; 64]>::from(counts))
                    .for_each(|(sum, own)| *sum += share * f32::from(own));
            }
            let mut sums = [total; 4];
            for (quarter, sum) in sums.iter_mut().enumerate() {
                *sum = carried.load(simd, quarter);
            }
            for &(alt, share) in &self.classes {
                for (quarter, sum) in sums.iter_mut().enumerate() {
                    *sum -= alt[group].load(simd, quarter) * share;
                }
            }
            for (quarter, sum) in sums.into_iter().enumerate() {
                total += sum * sum * weights.load(simd, quarter);
            }
        }
        total.reduce_sum()
    }
}
