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

use crate::data::{BitMatrix, ones, set_bit, sixteen_bits};

/// The typed sites in a block.
pub const BLOCK: usize = 16;

/// Tiles of 32 templates that are scored before the best are picked out. Their scores stay in cache.
/// The number is odd, so that a template's scores do not all fall in one cache set.
const BAND_TILES: usize = 383;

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
}

impl Ranking {
    /// Puts the best templates first.
    pub fn sort(&mut self) {
        self.entries.sort_unstable_by_key(|&entry| !entry);
    }

    pub fn templates(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|&entry| !(entry as u32))
    }

    /// Keeps the best `count`, and returns the score that a later template needs to displace one.
    fn keep_best(&mut self, count: usize) -> Option<u16> {
        let last = (self.entries.len() > count)
            .then(|| *self.entries.select_nth_unstable_by_key(count - 1, |&entry| !entry).1)?;
        self.entries.truncate(count);
        Some((last >> 32) as u16 + 1)
    }
}

/// Space that one thread reuses from one target to the next.
#[derive(Default)]
pub struct Scratch {
    /// The scores of a band of tiles, a block at a time.
    scores: Vec<Lanes>,
}

/// Every template of some rankings, once, in order of number. There are `total` to choose from.
pub fn union(rankings: &[Ranking], total: usize) -> Vec<u32> {
    let mut chosen = vec![0; total.div_ceil(64)];
    rankings
        .iter()
        .flat_map(Ranking::templates)
        .for_each(|template| set_bit(&mut chosen, template as usize, true));
    ones(chosen).map(|template| template as u32).collect()
}

impl Selector {
    /// `patterns` has one row a template, and at most 1,000 blocks.
    pub fn new(patterns: &BitMatrix) -> Self {
        let (templates, blocks) = (patterns.rows(), patterns.columns().div_ceil(BLOCK));
        let mut tiles = vec![Lanes([0; 32]); templates.div_ceil(32) * blocks];
        for template in 0..templates {
            let tile = &mut tiles[template / 32 * blocks..][..blocks];
            for (block, lanes) in tile.iter_mut().enumerate() {
                lanes.0[template % 32] = sixteen_bits(patterns.row(template), block);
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
    pub fn rank(
        &self,
        simd: Level,
        [alleles, unknown]: [&[u64]; 2],
        blocks: Range<usize>,
        count: usize,
        scratch: &mut Scratch,
    ) -> Vec<Ranking> {
        let target: Vec<_> = (0..self.blocks)
            .map(|b| [sixteen_bits(alleles, b), !sixteen_bits(unknown, b)])
            .collect();
        let mut rankings = vec![(Ranking::default(), 0); blocks.len()];
        let scores = &mut scratch.scores;
        scores.resize(scores.len().max(BAND_TILES * blocks.len()), Lanes([0; 32]));
        for (band, tiles) in self.tiles.chunks(BAND_TILES * self.blocks).enumerate() {
            let first = 32 * BAND_TILES * band;
            let templates = first..self.templates.min(first + 32 * BAND_TILES);
            dispatch!(simd, simd => {
                score(simd, tiles, &target, blocks.clone(), scores);
                for (scores, (ranking, least)) in scores.chunks_mut(BAND_TILES).zip(&mut rankings) {
                    collect(simd, scores, templates.clone(), count, least, ranking);
                }
            });
        }
        rankings.iter_mut().for_each(|(ranking, _)| _ = ranking.keep_best(count));
        rankings.into_iter().map(|(ranking, _)| ranking).collect()
    }
}

/// Scores a band of tiles at each of `blocks`.
#[inline(always)]
fn score<S: Simd>(
    simd: S,
    tiles: &[Lanes],
    target: &[[u16; 2]],
    blocks: Range<usize>,
    scores: &mut [Lanes],
) {
    for (index, tile) in tiles.chunks_exact(target.len()).enumerate() {
        // Both directions in one loop, so that each fills the other's waits.
        let (mut from_left, mut from_right) = (u16x32::splat(simd, 0), u16x32::splat(simd, 0));
        for (left, right) in (0..target.len())
            .zip((0..target.len()).rev())
            .take(blocks.end.max(target.len() - blocks.start))
        {
            from_left = extend(from_left, &tile[left], target[left]);
            from_right = extend(from_right, &tile[right], target[right]);
            for (block, run, second) in
                [(left, from_left, left > right), (right, from_right, left >= right)]
            {
                if blocks.contains(&block) {
                    let cell = &mut scores[(block - blocks.start) * BAND_TILES + index].0;
                    if second { run + u16x32::load_array_ref(simd, cell) } else { run }
                        .store_array(cell);
                }
            }
        }
    }
}

/// Enters the `templates` of one band that score at least `least`, and raises that as it goes.
#[inline(always)]
fn collect<S: Simd>(
    simd: S,
    scores: &mut [Lanes],
    templates: Range<usize>,
    count: usize,
    least: &mut u16,
    ranking: &mut Ranking,
) {
    let scores = &mut scores[..templates.len().div_ceil(32)];
    scores[scores.len() - 1].0[(templates.len() - 1) % 32 + 1..].fill(0);
    if *least == 0 {
        // Each lane of `peaks` is another template's score, so their top `count` bound the band's.
        let mut peaks = [u16x32::splat(simd, 0); 16];
        for group in scores.chunks(16) {
            for (peak, lanes) in peaks.iter_mut().zip(group) {
                *peak = peak.max(u16x32::load_array_ref(simd, &lanes.0));
            }
        }
        for bit in (0..15).rev() {
            let mut reaching = 0;
            for peak in &peaks {
                reaching += peak.simd_ge(*least | 1 << bit).to_bitmask().count_ones() as usize;
            }
            *least |= u16::from(reaching >= count) << bit;
        }
    }
    for (first, lanes) in templates.clone().step_by(32).zip(&*scores) {
        let mut entering = u16x32::load_array_ref(simd, &lanes.0).simd_ge(*least).to_bitmask();
        if entering == 0 {
            continue;
        }
        entering &= u64::MAX >> (64 - (templates.end - first).min(32));
        while entering != 0 {
            let lane = entering.trailing_zeros() % 32;
            entering &= entering - 1;
            ranking
                .entries
                .push(u64::from(lanes.0[lane as usize]) << 32 | u64::from(!(first as u32 + lane)));
        }
        if ranking.entries.len() >= 2 * count {
            *least = ranking.keep_best(count).unwrap_or(*least);
        }
    }
}

/// Carries the scores of 32 templates over one more block.
#[inline(always)]
fn extend<S: Simd>(run: u16x32<S>, templates: &Lanes, [alleles, known]: [u16; 2]) -> u16x32<S> {
    let mismatches =
        ((u16x32::load_array_ref(run.simd, &templates.0) ^ alleles) & known).count_ones();
    let broken = mismatches.simd_eq(1).select(run >> 1, run >> 3);
    let gain = u16x32::splat(run.simd, BLOCK as u16).saturating_sub(mismatches << 2);
    mismatches.simd_eq(0).select(run, broken) + gain
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Context, Result};

    #[test]
    fn the_scan_ranks_as_scoring_each_template_alone_does() -> Result<()> {
        let (templates, sites) = (13_333, 150);
        let mut random = Context::new().random("test", 0);
        let patterns = BitMatrix::from_fn(templates, sites, |_, _| random.random_bool(0.04))?;
        let target = BitMatrix::from_fn(2, sites, |_, _| random.random_bool(0.03))?;
        let run = |template: usize, blocks: &mut dyn Iterator<Item = usize>| {
            blocks.fold(0, |run, block| {
                let differs =
                    |&s: &usize| patterns.get(template, s) != target.get(0, s) && !target.get(1, s);
                match (BLOCK * block..sites.min(BLOCK * block + BLOCK)).filter(differs).count() {
                    0 => run + 16,
                    1 => run / 2 + 12,
                    more => run / 8 + 16 - 4 * more.min(4),
                }
            })
        };
        let rankings = Selector::new(&patterns).rank(
            Level::new(),
            [target.row(0), target.row(1)],
            2..9,
            10,
            &mut Scratch::default(),
        );
        for (block, mut ranking) in (2..9).zip(rankings) {
            ranking.sort();
            let mut expected: Vec<_> = (0..templates).collect();
            expected.sort_by_cached_key(|&t| {
                !(run(t, &mut (0..=block)) + run(t, &mut (block..10).rev()))
            });
            assert!(ranking.templates().map(|t| t as usize).eq(expected.into_iter().take(10)));
        }
        Ok(())
    }
}
