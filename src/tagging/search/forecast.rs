//! What some tags predict of a cohort at a stretch of sites, and what that leaves to be gained.
//!
//! With `p` the probability of ALT and `w` a site's weight, the expected squared error of a haplotype is
//! `Σ_j w_j p_j (1 - p_j)`. With residuals `r = x - p`, regressing on candidate `i` would remove
//!
//! ```text
//! Σ_j w_j cov(r_i, r_j)² / var(r_i)
//! ```
//!
//! A residual has mean zero whatever the tags show, so `cov(r_i, r_j)` is also the mean of
//! `(x_i - round(p_i)) r_j`. Only the few haplotypes that are mispredicted at `i` add to that.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::{Axis, Zip};

use super::{cohort::Cohort, misses::Misses, patterns::Patterns};
use crate::{
    Context, Result,
    data::{BitMatrix, bit, ones},
    error::try_filled,
    haplotype::{
        Observed,
        li_stephens::kernel::{self, Group, added},
    },
};

pub struct Forecast<'a> {
    cohort: &'a Cohort,
    sites: Range<usize>,
    patterns: Patterns,
    /// The probability of ALT, in one row of `weights.len()` groups for each class.
    alt: Vec<Group>,
    /// The weight of each site.
    weights: Vec<Group>,
    simd: Level,
}

impl<'a> Forecast<'a> {
    /// `failed` has a row for each of the rising `tags`, set for the haplotypes that go without it.
    pub fn new(
        cohort: &'a Cohort,
        tags: &[usize],
        failed: Option<&BitMatrix>,
        sites: Range<usize>,
        weight: impl Fn(usize) -> f32,
        context: &Context,
    ) -> Result<Self> {
        let patterns = Patterns::new(&cohort.alleles, tags, failed)?;
        let (classes, stride) = (patterns.distinct.len(), sites.len().div_ceil(64));
        let mut alt = try_filled(Group::ZERO, classes * stride)?;
        let (alleles, missing) = (patterns.plane(0, tags.len())?, patterns.plane(1, tags.len())?);
        let observed = Observed { sites: tags.to_vec(), alleles, missing };
        if let Some(copying) = &cohort.copying {
            copying.predict(&cohort.window, &observed, sites.clone(), &mut alt, context)?;
        } else {
            let posteriors =
                cohort.model.posteriors(&cohort.window, &observed, sites.clone(), context)?;
            // A few sites at a time, so that what is read stays in cache.
            for (group, part) in posteriors.axis_chunks_iter(Axis(0), 64).enumerate() {
                for (row, own) in alt.chunks_mut(stride).zip(part.columns()) {
                    let cells = &mut kernel::values_mut(row)[64 * group..][..own.len()];
                    Zip::from(cells).and(own).for_each(|cell, alt| *cell = alt.clamp(0.0, 1.0));
                }
            }
        }
        for (row, [alleles, missing]) in alt.chunks_mut(stride).zip(&patterns.distinct) {
            for (index, tag) in tags.iter().enumerate() {
                if sites.contains(tag) && missing >> index & 1 == 0 {
                    kernel::values_mut(row)[tag - sites.start] = (alleles >> index & 1) as f32;
                }
            }
        }
        let mut weights = vec![Group::ZERO; stride];
        let cells = kernel::values_mut(&mut weights).iter_mut();
        cells.zip(sites.clone()).for_each(|(cell, site)| *cell = weight(site));
        Ok(Self { cohort, sites, patterns, alt, weights, simd: context.simd() })
    }

    #[inline(always)]
    fn row(&self, class: usize) -> &[Group] {
        &self.alt[class * self.weights.len()..][..self.weights.len()]
    }

    /// The probability that one haplotype has ALT at a site.
    pub fn alt(&self, site: usize, haplotype: usize) -> f32 {
        kernel::values(self.row(self.patterns.class_of[haplotype] as usize))
            [site - self.sites.start]
    }

    /// For each of `sites`, the mean over haplotypes of a function of the probability of ALT.
    pub fn means(&self, sites: Range<usize>, function: impl Fn(f32) -> f32) -> Vec<f32> {
        let mut means = vec![0.0; sites.len()];
        for (class, &size) in self.patterns.sizes.iter().enumerate() {
            let share = size as f32 / self.patterns.class_of.len() as f32;
            let row = &kernel::values(self.row(class))[sites.start - self.sites.start..];
            means.iter_mut().zip(row).for_each(|(mean, &alt)| *mean += share * function(alt));
        }
        means
    }

    /// The expected squared error of a haplotype of each population.
    pub fn errors(&self) -> Vec<f64> {
        let mut doubts = Vec::with_capacity(self.patterns.sizes.len());
        dispatch!(self.simd, simd => self.doubts(simd, &mut doubts));
        let mean = |own: &Range<usize>| {
            let classes = self.patterns.class_of[own.clone()].iter();
            classes.map(|&class| f64::from(doubts[class as usize])).sum::<f64>() / own.len() as f64
        };
        self.cohort.populations.iter().map(mean).collect()
    }

    #[inline(always)]
    fn doubts<S: Simd>(&self, simd: S, doubts: &mut Vec<f32>) {
        for row in self.alt.chunks(self.weights.len()) {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for (alt, weights) in row.iter().zip(&self.weights) {
                for (quarter, sum) in sums.iter_mut().enumerate() {
                    let alt = alt.load(simd, quarter);
                    *sum += (alt - alt * alt) * weights.load(simd, quarter);
                }
            }
            doubts.push(added(sums).reduce_sum());
        }
    }

    /// The error that regressing on each of `candidates` would remove, with the populations weighted by
    /// `emphasis`. It is 0 for those that are not `wanted`.
    pub fn gains(
        &self,
        candidates: Range<usize>,
        wanted: impl Fn(usize) -> bool,
        emphasis: &[f64],
    ) -> Result<Vec<f32>> {
        let Cohort { alleles, populations, .. } = self.cohort;
        let by_haplotype = alleles.select_rows(self.sites.clone())?.transposed()?;
        let mut guesses = BitMatrix::zeros(self.patterns.distinct.len(), self.sites.len())?;
        dispatch!(self.simd, simd => self.round(simd, &mut guesses));
        let guesses = guesses.select_rows(self.patterns.class_of.iter().map(|&c| c as usize))?;
        let guesses = guesses.transposed()?;
        let share = |(own, emphasis): (&Range<usize>, &f64)| (emphasis / own.len() as f64) as f32;
        let shares = Vec::from_iter(populations.iter().zip(emphasis).map(share));
        // One haplotype's worth of variance, so that a single miss does not count in full.
        let ridge = (emphasis.iter().sum::<f64>() / alleles.columns() as f64) as f32;

        let (mut misses, mut gains) = (Misses::default(), vec![0.0; candidates.len()]);
        let mut of_class = vec![0.0; self.patterns.distinct.len()];
        let mut missed_classes = Vec::new();
        for (site, gain) in candidates.zip(&mut gains).filter(|(site, _)| wanted(*site)) {
            let (row, guessed) = (alleles.row(site), guesses.row(site - self.sites.start));
            let (mut variance, mut population) = (ridge, 0);
            misses.clear();
            ones(row.iter().zip(guessed).map(|(a, b)| a ^ b)).for_each(|haplotype| {
                while haplotype >= populations[population].end {
                    population += 1;
                }
                let (allele, share) = (i8::from(bit(row, haplotype)), shares[population]);
                misses.add(by_haplotype.row(haplotype), 2 * allele - 1, share);
                variance += f32::from(allele) * share;
                let class = self.patterns.class_of[haplotype] as usize;
                if of_class[class] == 0.0 {
                    missed_classes.push(class);
                }
                of_class[class] += f32::from(2 * allele - 1) * share;
            });
            for class in missed_classes.drain(..) {
                let (alt, share) = (self.row(class), std::mem::take(&mut of_class[class]));
                variance -= share * kernel::values(alt)[site - self.sites.start];
                misses.classes.push((alt, share));
            }
            *gain = dispatch!(self.simd, simd => misses.squares(simd, &self.weights)) / variance;
        }
        Ok(gains)
    }

    #[inline(always)]
    fn round<S: Simd>(&self, simd: S, guesses: &mut BitMatrix) {
        for class in 0..guesses.rows() {
            for (word, alt) in guesses.row_mut(class).iter_mut().zip(self.row(class)) {
                for quarter in 0..4 {
                    *word |= alt.load(simd, quarter).simd_gt(0.5).to_bitmask() << (16 * quarter);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::RngExt;

    use super::*;
    use crate::{
        data::{Curve, Window},
        haplotype::li_stephens::LiStephens,
    };

    #[test]
    fn gains_are_those_of_the_formula() -> Result<()> {
        let (context, sites, haplotypes) = (Context::new(), 90, 700);
        let mut random = context.random("test", 0);
        let alleles = BitMatrix::from_fn(sites, haplotypes, |site, haplotype| {
            ((site / 3 + 1) * (haplotype % 11) % 5 < 2) ^ random.random_bool(0.2)
        })?;
        let positions_cm = (0..sites).map(|site| site as f64 / 100.0).collect();
        let window = Window { rows: (0..sites).collect(), positions_cm, alleles: alleles.clone() };
        let model = Arc::new(LiStephens::new(Curve::line(1.0), 0.01)?);
        let cohort = Cohort::new(model, window, alleles)?;
        let cohort = Cohort { populations: vec![0..100, 100..haplotypes], ..cohort };
        let weight = |site: usize| 1.0 + (site % 4) as f32;
        let forecast = Forecast::new(&cohort, &[10, 40, 41], None, 5..sites, weight, &context)?;

        let share = |haplotype: usize| if haplotype < 100 { 0.3 / 100.0 } else { 0.7 / 600.0 };
        let allele = |site, haplotype| f64::from(cohort.alleles.get(site, haplotype));
        let alt = |site, haplotype| f64::from(forecast.alt(site, haplotype));
        let covariance = |i: usize, j: usize| -> f64 {
            let miss = |h| allele(i, h) - f64::from(alt(i, h) > 0.5);
            (0..haplotypes).map(|h| share(h) * miss(h) * (allele(j, h) - alt(j, h))).sum()
        };
        for (site, gain) in (20..60).zip(forecast.gains(20..60, |_| true, &[0.3, 0.7])?) {
            let square = |other| f64::from(weight(other)) * covariance(site, other).powi(2);
            let variance = covariance(site, site) + 1.0 / haplotypes as f64;
            let slow = (5..sites).map(square).sum::<f64>() / variance;
            assert!((f64::from(gain) - slow).abs() <= 1e-4 * slow, "{site}: {gain} and {slow}");
        }
        Ok(())
    }
}
