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

use super::{cohort::Cohort, patterns::Patterns};
use crate::{
    Context, Error, Result,
    data::{BitMatrix, ones},
    error::try_filled,
    haplotype::{
        Observed,
        li_stephens::kernel::{self, Group, added, quarter_mask},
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
            if posteriors.dim() != (sites.len(), classes) {
                return Err(Error::input("the model gave posteriors of the wrong shape"));
            }
            for (row, own) in alt.chunks_mut(stride).zip(posteriors.columns()) {
                let cells = kernel::values_mut(row).iter_mut().zip(own);
                cells.for_each(|(cell, alt)| *cell = alt.clamp(0.0, 1.0));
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
        let mut shares = Vec::with_capacity(alleles.columns());
        for (own, emphasis) in populations.iter().zip(emphasis) {
            shares.resize(own.end, (emphasis / own.len() as f64) as f32);
        }
        // One haplotype's worth of variance, so that a single miss does not count in full.
        let ridge = shares.iter().sum::<f32>() / shares.len() as f32;

        let (mut misses, mut gains) = (Vec::new(), vec![0.0; candidates.len()]);
        for (site, gain) in candidates.zip(&mut gains).filter(|(site, _)| wanted(*site)) {
            let guessed = guesses.row(site - self.sites.start);
            let mut variance = ridge;
            misses.clear();
            ones(alleles.row(site).iter().zip(guessed).map(|(a, b)| a ^ b)).for_each(|haplotype| {
                let allele = f32::from(u8::from(alleles.get(site, haplotype)));
                let share = (2.0 * allele - 1.0) * shares[haplotype];
                let alt = self.row(self.patterns.class_of[haplotype] as usize);
                variance += share * (allele - kernel::values(alt)[site - self.sites.start]);
                misses.push((by_haplotype.row(haplotype), alt, share));
            });
            *gain = dispatch!(self.simd, simd => self.squares(simd, &misses)) / variance;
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

    /// The weighted sum over sites of the square of a weighted sum of some haplotypes' residuals. Each
    /// comes as its alleles, its probabilities and its weight.
    #[inline(always)]
    fn squares<S: Simd>(&self, simd: S, terms: &[(&[u64], &[Group], f32)]) -> f32 {
        let [zero, one] = [f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0)];
        let mut total = zero;
        for (group, weights) in self.weights.iter().enumerate() {
            let mut sums = [zero; 4];
            for &(alleles, alt, share) in terms {
                let (word, alt) = (alleles[group], &alt[group]);
                for (quarter, sum) in sums.iter_mut().enumerate() {
                    let allele = quarter_mask(simd, word, quarter).select(one, zero);
                    *sum += (allele - alt.load(simd, quarter)) * share;
                }
            }
            for (quarter, sum) in sums.into_iter().enumerate() {
                total += sum * sum * weights.load(simd, quarter);
            }
        }
        total.reduce_sum()
    }
}
