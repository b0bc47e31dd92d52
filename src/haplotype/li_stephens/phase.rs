//! Phasing of one sample against the panel, by drawing paths of the diploid model.
//!
//! The diploid model can afford few templates, so each block of typed sites has its own, picked by
//! the sample's homozygous calls. Where the panel fits in the slots, the draws are exact. Otherwise
//! they are starting points, which `refine` improves with more templates.

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::{
    kernel::{Group, values_mut},
    merge::States,
    pairs::{PairState, PairStep, pair_emission},
    select::{self, BLOCK, Ranking},
    templates::{Haplotype, Templates},
    track::Track,
};
use crate::{
    Random,
    data::{BitMatrix, bit, ones, set_bit, sixteen_bits},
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

impl<'a> Sample<'a> {
    /// One sample of the planes of alleles, missing and unphased calls, which have one row a column.
    pub fn of([alleles, missing, unphased]: [&'a BitMatrix; 3], sample: usize) -> Self {
        let columns = [2 * sample, 2 * sample + 1];
        Self {
            alleles: columns.map(|column| alleles.row(column)),
            missing: columns.map(|column| missing.row(column)),
            unphased: unphased.row(2 * sample),
        }
    }

    /// Whether the order of any call's two alleles is known and matters.
    pub fn has_given_phase(&self) -> bool {
        self.differing().zip(self.unphased).any(|(differing, unphased)| differing & !unphased != 0)
    }

    /// One of the two haplotypes under a phasing.
    pub fn haplotype(&self, phasing: &Phasing, side: usize) -> Haplotype {
        let mix = |rows: [&[u64]; 2]| {
            let words = rows[side].iter().zip(rows[1 - side]).zip(phasing);
            words.map(|((own, other), exchanged)| own & !exchanged | other & exchanged).collect()
        };
        Haplotype { alleles: mix(self.alleles), missing: mix(self.missing) }
    }

    #[inline(always)]
    pub fn call(&self, site: usize) -> [Option<bool>; 2] {
        let allele = |side: usize| {
            Some(bit(self.alleles[side], site)).filter(|_| !bit(self.missing[side], site))
        };
        [allele(0), allele(1)]
    }

    /// The sites where the two haplotypes differ, in allele or in being known.
    pub fn differing(&self) -> impl Iterator<Item = u64> {
        let differ = |rows: [&[u64]; 2], word: usize| rows[0][word] ^ rows[1][word];
        (0..self.unphased.len())
            .map(move |word| differ(self.alleles, word) | differ(self.missing, word))
    }

    /// One phasing that follows the majority of `phasings` from each differing call to the next.
    pub fn consensus(&self, phasings: &[Phasing]) -> Phasing {
        let mut consensus = vec![0; self.unphased.len()];
        let mut agreement = vec![f32::EPSILON; phasings.len()];
        for site in ones(self.differing()) {
            let sign = |phasing: &Phasing| if bit(phasing, site) { -1.0 } else { 1.0 };
            let vote: f32 =
                phasings.iter().zip(&agreement).map(|(phasing, a)| sign(phasing) * a).sum();
            set_bit(&mut consensus, site, vote < 0.0 && bit(self.unphased, site));
            for (phasing, agreement) in phasings.iter().zip(&mut agreement) {
                *agreement = FADE * *agreement + sign(phasing) * sign(&consensus);
            }
        }
        consensus
    }

    /// Starts to follow how `phasing` lies against `consensus` while it is drawn again.
    pub fn agreement<'b>(
        &self,
        phasing: &Phasing,
        consensus: &'b Phasing,
        sites: usize,
    ) -> Agreement<'b> {
        let mut agreement = Agreement {
            differing: self.differing().collect(),
            consensus,
            from_left: 0.0,
            passed: 0,
            from_right: vec![0.0; sites + 1],
        };
        for site in (0..sites).rev() {
            agreement.from_right[site] =
                agreement.carry(agreement.from_right[site + 1], phasing, site);
        }
        agreement
    }
}

/// How far a phasing is the consensus, or its mirror image, near each gap.
pub struct Agreement<'a> {
    differing: Vec<u64>,
    consensus: &'a Phasing,
    from_left: f32,
    passed: usize,
    from_right: Vec<f32>,
}

impl Agreement<'_> {
    fn carry(&self, agreement: f32, phasing: &Phasing, site: usize) -> f32 {
        match bit(&self.differing, site) {
            true if bit(phasing, site) == bit(self.consensus, site) => FADE * agreement + 1.0,
            true => FADE * agreement - 1.0,
            false => agreement,
        }
    }

    /// Whether the first haplotype is the consensus's second at `gap`, which must not go back.
    /// `phasing` is new on the left of it, and the old one on its right may be `crossed`.
    pub fn is_opposite(&mut self, gap: usize, phasing: &Phasing, crossed: bool) -> bool {
        for site in std::mem::replace(&mut self.passed, gap)..gap {
            self.from_left = self.carry(self.from_left, phasing, site);
        }
        self.from_left + if crossed { -self.from_right[gap] } else { self.from_right[gap] } < 0.0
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
    pub track: &'a Track,
    pub templates: &'a Templates,
    pub slots: usize,
}

impl Phaser<'_> {
    /// Draws `count` phasings from the posterior.
    pub fn draw(
        &self,
        sample: Sample,
        count: usize,
        random: &mut Random,
        selecting: &mut select::Scratch,
        scratch: &mut Scratch,
    ) -> Vec<Phasing> {
        let Templates { merged, selector, .. } = self.templates;
        let templates = if merged.len() <= self.slots {
            vec![(0..merged.len() as u32).collect(); selector.blocks()]
        } else {
            let unknown: Vec<_> =
                sample.differing().zip(sample.missing[0]).map(|(a, b)| a | b).collect();
            self.interleave(selector.rank(
                self.track.simd,
                [sample.alleles[0], &unknown],
                0..selector.blocks(),
                self.slots,
                selecting,
            ))
        };
        let (blocks, slots) = (self.fill_slots(templates), self.slots.min(merged.len()));
        let groups = slots.div_ceil(64);
        let seating = |site: usize| {
            let block = &blocks[site / BLOCK];
            Seating {
                weights: &block.weights,
                retained: site.is_multiple_of(BLOCK).then_some(&block.retained),
                alleles: &block.alleles[site % BLOCK * groups..][..groups],
            }
        };
        draw_paths(self.track, sample, slots, seating, count, random, scratch)
    }

    /// The templates of each block: the best of its own ranking and of its neighbours', in turns.
    fn interleave(&self, mut rankings: Vec<Ranking>) -> Vec<Vec<u32>> {
        let blocks = rankings.len();
        rankings.iter_mut().for_each(Ranking::sort);
        let mut taken_by = vec![u16::MAX; self.templates.merged.len()];
        let choose = |block: usize| {
            let near = block.saturating_sub(1)..blocks.min(block + 2);
            let mut lists: Vec<_> = rankings[near].iter().map(Ranking::templates).collect();
            let mut chosen = Vec::with_capacity(self.slots);
            for turn in 0..self.slots * lists.len() {
                let list = turn % lists.len();
                if let Some(template) = lists[list].next()
                    && std::mem::replace(&mut taken_by[template as usize], block as u16)
                        != block as u16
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
                    Some(&slot) => {
                        (seats[slot], values_mut(&mut retained)[slot]) = (Some(template), 1.0)
                    }
                    None => newcomers.push(template),
                }
            }
            seated.clear();
            let mut slots = Slots {
                weights: vec![Group::ZERO; groups],
                retained,
                alleles: vec![0; BLOCK * groups],
            };
            for (slot, seat) in seats.into_iter().enumerate() {
                let template =
                    seat.or_else(|| newcomers.pop()).expect("there is a template for each slot");
                seated.insert(template, slot);
                values_mut(&mut slots.weights)[slot] = self.templates.merged.weight(template);
                let alleles =
                    sixteen_bits(self.templates.merged.patterns.row(template as usize), block);
                for site in 0..BLOCK {
                    slots.alleles[site * groups + slot / 64] |=
                        u64::from(alleles >> site & 1) << (slot % 64);
                }
            }
            slots
        };
        blocks.into_iter().enumerate().map(fill).collect()
    }
}

/// The templates in the slots at one site.
struct Seating<'a> {
    weights: &'a [Group],
    /// Which slots hold what they held at the site before, unless all do.
    retained: Option<&'a [Group]>,
    alleles: &'a [u64],
}

/// Draws one phasing from the diploid model over all of `states`.
pub fn draw_among(
    track: &Track,
    states: &States,
    sample: Sample,
    random: &mut Random,
    scratch: &mut Scratch,
) -> Phasing {
    let seating = |site: usize| Seating {
        weights: states.weights.message().0,
        retained: None,
        alleles: states.alleles.row(site),
    };
    draw_paths(track, sample, states.alleles.columns(), seating, 1, random, scratch).swap_remove(0)
}

/// Filters forwards, keeping a state for each block, then draws backwards a block at a time.
fn draw_paths<'a>(
    track: &Track,
    sample: Sample,
    slots: usize,
    seating: impl Fn(usize) -> Seating<'a>,
    count: usize,
    random: &mut Random,
    scratch: &mut Scratch,
) -> Vec<Phasing> {
    let (sites, symmetric) = (track.sites(), !sample.has_given_phase());
    let (blocks, all_retained) =
        (sites.div_ceil(BLOCK), vec![Group([[1.0; 16]; 4]); slots.div_ceil(64)]);
    let step = |site: usize| {
        let Seating { weights, retained, alleles } = seating(site);
        PairStep {
            switch: track.switches[site],
            weights,
            retained: retained.unwrap_or(&all_retained),
            alleles,
            emission: pair_emission(
                sample.call(site).map(|allele| track.emission(site, allele)),
                bit(sample.unphased, site),
            ),
        }
    };
    let sites_of = |block: usize| BLOCK * block..sites.min(BLOCK * block + BLOCK);
    let Scratch { checkpoints, states } = scratch;
    checkpoints.resize_with(blocks, PairState::default);
    states.resize_with(BLOCK + 1, PairState::default);

    states[0] = PairState::start(slots);
    for (block, checkpoint) in checkpoints.iter_mut().enumerate() {
        checkpoint.clone_from(&states[0]);
        for site in sites_of(block).filter(|_| block + 1 < blocks) {
            let (from, to) = states.split_at_mut(1);
            to[0].advance(track.simd, &from[0], &step(site), symmetric);
            states.swap(0, 1);
        }
    }

    let mut phasings = vec![vec![0; sample.unphased.len()]; count];
    let mut pairs = Vec::new();
    for (block, checkpoint) in checkpoints.iter_mut().enumerate().rev() {
        std::mem::swap(&mut states[0], checkpoint);
        for (index, site) in sites_of(block).enumerate() {
            let (from, to) = states.split_at_mut(index + 1);
            to[0].advance(track.simd, &from[index], &step(site), symmetric);
        }
        pairs.resize_with(count, || states[sites_of(block).len()].draw(random));
        for (index, site) in sites_of(block).enumerate().rev() {
            let step = step(site);
            let [a, b] = sample.call(site).map(|allele| track.emission(site, allele));
            for (pair, phasing) in pairs.iter_mut().zip(&mut phasings) {
                if bit(sample.unphased, site) {
                    let [j, k] = pair.map(|slot| usize::from(bit(step.alleles, slot)));
                    set_bit(
                        phasing,
                        site,
                        random.random::<f32>() * step.emission[j][k] < b[j] * a[k],
                    );
                }
                if site > 0 {
                    *pair = states[index].draw_before(&step, *pair, random);
                }
            }
        }
    }
    phasings
}
