//! Phasing of one sample against the panel, by drawing paths of the diploid model.
//!
//! The diploid model can afford few templates, so each block of typed sites has its own. A first
//! round picks them by the sample's homozygous calls and draws one phasing. A second picks them
//! for each of those two haplotypes, and draws the phasings that prediction averages over.
//! A panel that fits in the slots needs one round, and the draws are then exact.

use fearless_simd::Level;
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::{
    kernel::{self, Group, values_mut},
    merge::Merged,
    pairs::{PairState, PairStep, pair_emission},
    select::{BLOCK, Ranking, Selector, block_of},
};
use crate::{
    Random,
    data::{bit, ones, set_bit},
};

/// How fast an unphased call's say in the orientation of a phasing fades, from one to the next.
const FADE: f32 = 0.7;

/// One sample's calls along a window, as rows of bits.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub alleles: [&'a [u64]; 2],
    pub missing: [&'a [u64]; 2],
    pub unphased: &'a [u64],
}

/// The calls whose two alleles change places.
pub type Phasing = Vec<u64>;

/// One haplotype along a window.
#[derive(PartialEq)]
pub struct Haplotype {
    pub alleles: Vec<u64>,
    pub missing: Vec<u64>,
}

impl Haplotype {
    pub fn get(&self, site: usize) -> Option<bool> {
        (!bit(&self.missing, site)).then(|| bit(&self.alleles, site))
    }
}

impl Sample<'_> {
    /// One of the two haplotypes under a phasing.
    pub fn haplotype(&self, phasing: &Phasing, side: usize) -> Haplotype {
        let mix = |rows: [&[u64]; 2]| {
            let words = rows[side].iter().zip(rows[1 - side]).zip(phasing);
            words.map(|((own, other), exchanged)| own & !exchanged | other & exchanged).collect()
        };
        Haplotype { alleles: mix(self.alleles), missing: mix(self.missing) }
    }

    fn call(&self, site: usize) -> [Option<bool>; 2] {
        [0, 1].map(|side| (!bit(self.missing[side], site)).then(|| bit(self.alleles[side], site)))
    }

    /// The sites where the two haplotypes differ, in allele or in being known.
    fn differing(&self) -> impl Iterator<Item = u64> {
        let differ = |rows: [&[u64]; 2], word: usize| rows[0][word] ^ rows[1][word];
        (0..self.unphased.len()).map(move |word| differ(self.alleles, word) | differ(self.missing, word))
    }

    /// One phasing that follows the majority of `phasings` from each differing call to the next.
    pub fn consensus(&self, phasings: &[Phasing]) -> Phasing {
        let mut consensus = vec![0; self.unphased.len()];
        let mut agreement = vec![f32::EPSILON; phasings.len()];
        for site in ones(self.differing()) {
            let sign = |phasing: &Phasing| if bit(phasing, site) { -1.0 } else { 1.0 };
            let vote: f32 = phasings.iter().zip(&agreement).map(|(phasing, a)| sign(phasing) * a).sum();
            set_bit(&mut consensus, site, vote < 0.0 && bit(self.unphased, site));
            for (phasing, agreement) in phasings.iter().zip(&mut agreement) {
                *agreement = FADE * *agreement + sign(phasing) * sign(&consensus);
            }
        }
        consensus
    }

    /// For each gap, whether the first haplotype of `phasing` is locally the second of `consensus`.
    pub fn crossed_gaps(&self, phasing: &Phasing, consensus: &Phasing, sites: usize) -> Vec<bool> {
        let differing: Vec<_> = self.differing().collect();
        let carry = |agreement: f32, site: usize| match bit(&differing, site) {
            true if bit(phasing, site) == bit(consensus, site) => FADE * agreement + 1.0,
            true => FADE * agreement - 1.0,
            false => agreement,
        };
        let mut from_left = vec![0.0; sites + 1];
        let mut from_right = from_left.clone();
        (0..sites).for_each(|site| from_left[site + 1] = carry(from_left[site], site));
        (0..sites).rev().for_each(|site| from_right[site] = carry(from_right[site + 1], site));
        from_left.iter().zip(from_right).map(|(left, right)| left + right < 0.0).collect()
    }
}

/// The templates in the slots over one block.
struct Slots {
    weights: Vec<Group>,
    retained: Vec<Group>,
    /// One row of words for each site of the block.
    alleles: Vec<u64>,
}

/// Space that one thread reuses from one sample to the next.
#[derive(Default)]
pub struct Scratch {
    /// The state before each block.
    checkpoints: Vec<PairState>,
    /// The state before a block and after each of its sites.
    states: Vec<PairState>,
}

/// Phases samples along one window.
pub struct Phaser<'a> {
    pub simd: Level,
    pub templates: &'a Merged,
    pub selector: &'a Selector,
    pub switches: &'a [f32],
    pub mismatch: f32,
    pub slots: usize,
}

impl Phaser<'_> {
    /// Draws `count` phasings from the posterior.
    pub fn draw(&self, sample: Sample, count: usize, random: &mut Random, scratch: &mut Scratch) -> Vec<Phasing> {
        let blocks = self.selector.blocks();
        if self.templates.len() <= self.slots {
            let all: Vec<_> = (0..self.templates.len() as u32).collect();
            return self.draw_with(sample, &self.fill_slots(vec![all; blocks]), count, random, scratch);
        }
        let rank = |alleles: &[u64], unknown: &[u64]| self.selector.rank(self.simd, alleles, unknown, 0..blocks, self.slots);
        let unknown: Vec<_> = sample.differing().zip(sample.missing[0]).map(|(a, b)| a | b).collect();
        let by_genotype = self.interleave(&[rank(sample.alleles[0], &unknown)]);
        let first = self.draw_with(sample, &self.fill_slots(by_genotype), 1, random, scratch);
        let haplotypes = [0, 1].map(|side| sample.haplotype(&first[0], side));
        let by_haplotype = self.interleave(&haplotypes.map(|h| rank(&h.alleles, &h.missing)));
        self.draw_with(sample, &self.fill_slots(by_haplotype), count, random, scratch)
    }

    /// The templates of each block: the best of its own rankings and of its neighbours', in turns.
    fn interleave(&self, rankings: &[Vec<Ranking>]) -> Vec<Vec<u32>> {
        let blocks = self.selector.blocks();
        let mut taken_by = vec![u16::MAX; self.templates.len()];
        let choose = |block: usize| {
            let near = block.saturating_sub(1)..blocks.min(block + 2);
            let mut lists: Vec<_> = rankings.iter().flat_map(|r| &r[near.clone()]).map(Ranking::templates).collect();
            let mut chosen = Vec::with_capacity(self.slots);
            for turn in 0..self.slots * lists.len() {
                let list = turn % lists.len();
                if let Some(template) = lists[list].next()
                    && std::mem::replace(&mut taken_by[template as usize], block as u16) != block as u16
                {
                    chosen.push(template);
                }
                if chosen.len() == self.slots {
                    break;
                }
            }
            chosen
        };
        (0..blocks).map(choose).collect()
    }

    /// Seats each block's templates, leaving those of the block before where they are.
    /// Every block has the same number.
    fn fill_slots(&self, blocks: Vec<Vec<u32>>) -> Vec<Slots> {
        let count = blocks[0].len();
        let groups = count.div_ceil(64);
        let mut seated = FxHashMap::default();
        let fill = |(block, templates): (usize, Vec<u32>)| {
            let mut retained = vec![Group::ZERO; groups];
            let mut seats = vec![None; count];
            let mut newcomers = Vec::new();
            for template in templates {
                match seated.get(&template) {
                    Some(&slot) => (seats[slot], values_mut(&mut retained)[slot]) = (Some(template), 1.0),
                    None => newcomers.push(template),
                }
            }
            seated.clear();
            let mut slots = Slots { weights: vec![Group::ZERO; groups], retained, alleles: vec![0; BLOCK * groups] };
            for (slot, seat) in seats.into_iter().enumerate() {
                let template = seat.or_else(|| newcomers.pop()).expect("there is a template for each slot");
                seated.insert(template, slot);
                values_mut(&mut slots.weights)[slot] = self.templates.weight(template);
                let alleles = block_of(self.templates.patterns.row(template as usize), block);
                for site in 0..BLOCK {
                    slots.alleles[site * groups + slot / 64] |= u64::from(alleles >> site & 1) << (slot % 64);
                }
            }
            slots
        };
        blocks.into_iter().enumerate().map(fill).collect()
    }

    /// Filters forwards, keeping a state for each block, then draws backwards a block at a time.
    fn draw_with(&self, sample: Sample, blocks: &[Slots], count: usize, random: &mut Random, scratch: &mut Scratch) -> Vec<Phasing> {
        let (sites, slots) = (self.switches.len() - 1, self.slots.min(self.templates.len()));
        let groups = slots.div_ceil(64);
        let all_retained = vec![Group([[1.0; 16]; 4]); groups];
        let symmetric = sample.differing().zip(sample.unphased).all(|(differing, unphased)| differing & !unphased == 0);
        let step = |site: usize| {
            let block = &blocks[site / BLOCK];
            PairStep {
                switch: self.switches[site],
                weights: &block.weights,
                retained: if site.is_multiple_of(BLOCK) { &block.retained } else { &all_retained },
                alleles: &block.alleles[site % BLOCK * groups..][..groups],
                emission: pair_emission(sample.call(site), bit(sample.unphased, site), self.mismatch),
            }
        };
        let sites_of = |block: usize| BLOCK * block..sites.min(BLOCK * block + BLOCK);
        let Scratch { checkpoints, states } = scratch;
        checkpoints.resize_with(blocks.len(), PairState::default);
        states.resize_with(BLOCK + 1, PairState::default);

        states[0] = PairState::start(slots);
        for (block, checkpoint) in checkpoints.iter_mut().enumerate() {
            checkpoint.clone_from(&states[0]);
            for site in sites_of(block).filter(|_| block + 1 < blocks.len()) {
                let (from, to) = states.split_at_mut(1);
                to[0].advance(self.simd, &from[0], &step(site), symmetric);
                states.swap(0, 1);
            }
        }

        let mut phasings = vec![vec![0; sample.unphased.len()]; count];
        let mut pairs = Vec::new();
        for (block, checkpoint) in checkpoints.iter_mut().enumerate().rev() {
            std::mem::swap(&mut states[0], checkpoint);
            for (index, site) in sites_of(block).enumerate() {
                let (from, to) = states.split_at_mut(index + 1);
                to[0].advance(self.simd, &from[index], &step(site), symmetric);
            }
            pairs.resize_with(count, || states[sites_of(block).len()].draw(random));
            for (index, site) in sites_of(block).enumerate().rev() {
                let step = step(site);
                let [a, b] = sample.call(site).map(|allele| kernel::emission(allele, self.mismatch));
                for (pair, phasing) in pairs.iter_mut().zip(&mut phasings) {
                    if bit(sample.unphased, site) {
                        let [j, k] = pair.map(|slot| usize::from(bit(step.alleles, slot)));
                        set_bit(phasing, site, random.random::<f32>() * step.emission[j][k] < b[j] * a[k]);
                    }
                    if site > 0 {
                        *pair = states[index].draw_before(&step, *pair, random);
                    }
                }
            }
        }
        phasings
    }
}
