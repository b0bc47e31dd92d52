//! The templates of one window of typed sites, and the share of them that each target is given.

use std::{borrow::Cow, ops::Range};

use fearless_simd::Level;

use super::{
    merge::{Merged, States},
    select::{self, BLOCK, Selector},
};
use crate::{
    Result,
    data::{Window, bit},
};

/// A panel of at most this many distinct templates is used whole.
pub const MAX_UNSELECTED: usize = 1024;

/// A target takes at least this many templates over all its blocks, however few those are.
const LEAST_SELECTED: usize = 512;

/// Where a block is longer than this, matches span few blocks and single out templates less well.
/// A target then takes more, by the square root of the excess and up to `MOST_WIDENING` times.
const DENSE_BLOCK_CM: f64 = 0.1;
const MOST_WIDENING: f64 = 6.0;

/// One haplotype along a window, as rows of bits.
pub struct Haplotype {
    pub alleles: Vec<u64>,
    pub missing: Vec<u64>,
}

impl Haplotype {
    pub fn get(&self, site: usize) -> Option<bool> {
        (!bit(&self.missing, site)).then(|| bit(&self.alleles, site))
    }
}

pub struct Templates {
    pub merged: Merged,
    pub selector: Selector,
    all: Option<States>,
    widening: f64,
}

impl Templates {
    /// The panel's haplotypes at the typed sites, apart from those that are `left_out`.
    pub fn new(typed: &Window, left_out: &[usize]) -> Result<Self> {
        Self::of(Merged::without(&typed.alleles, left_out)?, typed)
    }

    /// The classes that were `merged` at the typed sites.
    pub fn of(merged: Merged, typed: &Window) -> Result<Self> {
        let all = (merged.len() <= MAX_UNSELECTED).then(|| merged.all_states()).transpose()?;
        let places = &typed.positions_cm;
        let block_cm = BLOCK as f64 * (places[places.len() - 1] - places[0]) / places.len() as f64;
        let widening = (block_cm / DENSE_BLOCK_CM).sqrt().clamp(1.0, MOST_WIDENING);
        Ok(Self { selector: Selector::new(&merged.patterns), merged, all, widening })
    }

    pub fn is_used_whole(&self) -> bool {
        self.all.is_some()
    }

    /// The best `count` templates of each of these haplotypes at each of `blocks`.
    pub fn states(
        &self,
        simd: Level,
        haplotypes: &[Haplotype],
        blocks: Range<usize>,
        count: usize,
        scratch: &mut select::Scratch,
    ) -> Result<Cow<'_, States>> {
        if let Some(all) = &self.all {
            return Ok(Cow::Borrowed(all));
        }
        let count = (count.max(LEAST_SELECTED / blocks.len()) as f64 * self.widening) as usize;
        let rank = |haplotype: &Haplotype| {
            self.selector.rank(
                simd,
                [&haplotype.alleles, &haplotype.missing],
                blocks.clone(),
                count,
                scratch,
            )
        };
        let rankings: Vec<_> = haplotypes.iter().flat_map(rank).collect();
        self.merged.states(select::union(&rankings, self.merged.len())).map(Cow::Owned)
    }
}
