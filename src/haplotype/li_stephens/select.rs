//! The choice of templates for one target from a large panel.
//!
//! Typed sites are compared 16 at a time, for 32 templates in each SIMD operation. A template's
//! score at a block is the length of its match with the target on both sides, where a block with
//! one mismatch halves what came before and a block with more nearly ends it. Each block keeps its
//! best templates. Missing calls and unphased heterozygotes simply match everything.
//!
//! The cost is O(templates × sites / 512) for a target.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, prelude::*, u16x32};

use crate::data::BitMatrix;

/// The typed sites in a block.
pub const BLOCK: usize = 16;

/// A panel of at most this many distinct templates is used whole.
pub const MAX_UNSELECTED: usize = 768;

/// One block of a row of bits.
#[inline]
pub fn block_of(words: &[u64], block: usize) -> u16 {
    (words[block / 4] >> (16 * (block % 4))) as u16
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Lanes([u16; 32]);

/// Templates laid out for scanning: all the blocks of 32 templates, then those of the next 32.
pub struct Selector {
    tiles: Vec<Lanes>,
    templates: usize,
    blocks: usize,
}

/// The best templates of one block.
#[derive(Clone, Default)]
pub struct Ranking {
    /// A score in the high half, and the complement of a template's number in the low half.
    entries: Vec<u64>,
    /// A template must score at least this to enter.
    least: u16,
}

impl Ranking {
    /// The templates, best first.
    pub fn templates(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|&entry| !(entry as u32))
    }

    fn keep_best(&mut self, count: usize) {
        if self.entries.len() > count {
            let (_, &mut last, _) = self.entries.select_nth_unstable_by_key(count - 1, |&entry| !entry);
            self.least = (last >> 32) as u16 + 1;
            self.entries.truncate(count);
        }
    }
}

/// Every template of some rankings, once, in order of number.
pub fn union<'a>(rankings: impl IntoIterator<Item = &'a Ranking>) -> Vec<u32> {
    let mut templates: Vec<_> = rankings.into_iter().flat_map(Ranking::templates).collect();
    templates.sort_unstable();
    templates.dedup();
    templates
}

impl Selector {
    /// `patterns` has one row a template, and at most 2,000 blocks.
    pub fn new(patterns: &BitMatrix) -> Self {
        let (templates, blocks) = (patterns.rows(), patterns.columns().div_ceil(BLOCK));
        let mut tiles = vec![Lanes([0; 32]); templates.div_ceil(32) * blocks];
        for template in 0..templates {
            let tile = &mut tiles[template / 32 * blocks..][..blocks];
            for (block, lanes) in tile.iter_mut().enumerate() {
                lanes.0[template % 32] = block_of(patterns.row(template), block);
            }
        }
        Self { tiles, templates, blocks }
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// The best `count` templates at each of `blocks`, for a target with these alleles at the
    /// sites that are not `unknown`. Of equal templates, the first are taken.
    pub fn rank(&self, simd: Level, alleles: &[u64], unknown: &[u64], blocks: Range<usize>, count: usize) -> Vec<Ranking> {
        let target: Vec<_> = (0..self.blocks).map(|b| [block_of(alleles, b), !block_of(unknown, b)]).collect();
        let empty = || Ranking { entries: Vec::with_capacity(2 * count + 32), least: 0 };
        let mut rankings: Vec<_> = blocks.clone().map(|_| empty()).collect();
        dispatch!(simd, simd => self.scan(simd, &target, blocks, count, &mut rankings));
        for ranking in &mut rankings {
            ranking.keep_best(count);
            ranking.entries.sort_unstable_by_key(|&entry| !entry);
        }
        rankings
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, target: &[[u16; 2]], blocks: Range<usize>, count: usize, rankings: &mut [Ranking]) {
        let zero = u16x32::splat(simd, 0);
        let mut from_right = vec![zero; blocks.len()];
        for (first, tile) in (0..).step_by(32).zip(self.tiles.chunks_exact(self.blocks)) {
            let mut run = zero;
            for (lanes, &target) in tile[blocks.end..].iter().zip(&target[blocks.end..]).rev() {
                run = extend(run, lanes, target);
            }
            let wanted = tile[blocks.clone()].iter().zip(&target[blocks.clone()]);
            for ((lanes, &target), saved) in wanted.clone().zip(&mut from_right).rev() {
                run = extend(run, lanes, target);
                *saved = run;
            }
            run = zero;
            for (lanes, &target) in tile[..blocks.start].iter().zip(target) {
                run = extend(run, lanes, target);
            }
            let present = u64::MAX >> (64 - (self.templates - first).min(32));
            for (((lanes, &target), &right), ranking) in wanted.zip(&from_right).zip(&mut *rankings) {
                run = extend(run, lanes, target);
                let scores = run + right;
                let entering = scores.simd_ge(ranking.least).to_bitmask() & present;
                if entering != 0 {
                    enter(ranking, &scores.to_array(), entering, first as u32, count);
                }
            }
        }
    }
}

/// Carries the scores of 32 templates over one more block.
#[inline(always)]
fn extend<S: Simd>(run: u16x32<S>, templates: &Lanes, [alleles, known]: [u16; 2]) -> u16x32<S> {
    let mismatches = ((u16x32::load_array_ref(run.simd, &templates.0) ^ alleles) & known).count_ones();
    let broken = mismatches.simd_eq(1).select(run >> 1, run >> 3);
    let gain = u16x32::splat(run.simd, BLOCK as u16).saturating_sub(mismatches << 2);
    mismatches.simd_eq(0).select(run, broken) + gain
}

#[inline(never)]
fn enter(ranking: &mut Ranking, scores: &[u16; 32], mut lanes: u64, first: u32, count: usize) {
    while lanes != 0 {
        let lane = lanes.trailing_zeros() % 32;
        lanes &= lanes - 1;
        ranking.entries.push(u64::from(scores[lane as usize]) << 32 | u64::from(!(first + lane)));
    }
    if ranking.entries.len() >= 2 * count {
        ranking.keep_best(count);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Context, Result};

    #[test]
    fn the_scan_ranks_as_scoring_each_template_alone_does() -> Result<()> {
        let (templates, sites) = (333, 150);
        let mut random = Context::new().random("test", 0);
        let patterns = BitMatrix::from_fn(templates, sites, |_, _| random.random_bool(0.04))?;
        let target = BitMatrix::from_fn(2, sites, |_, _| random.random_bool(0.03))?;
        let run = |template: usize, blocks: &mut dyn Iterator<Item = usize>| {
            blocks.fold(0, |run, block| {
                let differs = |&s: &usize| patterns.get(template, s) != target.get(0, s) && !target.get(1, s);
                match (BLOCK * block..sites.min(BLOCK * block + BLOCK)).filter(differs).count() {
                    0 => run + 16,
                    1 => run / 2 + 12,
                    more => run / 8 + 16 - 4 * more.min(4),
                }
            })
        };
        let rankings = Selector::new(&patterns).rank(Level::new(), target.row(0), target.row(1), 2..9, 10);
        for (block, ranking) in (2..9).zip(rankings) {
            let mut expected: Vec<_> = (0..templates).collect();
            expected.sort_by_key(|&t| !(run(t, &mut (0..=block)) + run(t, &mut (block..10).rev())));
            assert!(ranking.templates().map(|t| t as usize).eq(expected.into_iter().take(10)));
        }
        Ok(())
    }
}
