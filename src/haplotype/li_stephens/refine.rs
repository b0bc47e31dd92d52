//! Gibbs sampling of one sample's phasing, under the haploid model with all the sample's templates.
//!
//! A sweep runs both haplotypes backwards, then goes forwards. At each unphased call it draws which
//! haplotype takes which allele, and whether the two exchange everything to the right. The backward
//! vectors stay valid through both moves, so a sweep costs little more than imputing the sample
//! does, and the gaps that it passes are themselves a draw from the posterior.

use std::ops::Range;

use rand::RngExt;

use super::{
    kernel::{Gap, Group, Message},
    merge::States,
    phase::{Phasing, Sample},
    track::Track,
};
use crate::{
    Random,
    data::{bit, ones, set_bit},
    stats::draw_index,
};

/// The backward messages of two haplotypes, for each gap.
#[derive(Default)]
pub struct Scratch {
    vectors: Vec<Group>,
    sums: Vec<f32>,
    groups: usize,
}

impl Scratch {
    fn message(&self, gap: usize, side: usize) -> Message<'_> {
        (&self.vectors[(2 * gap + side) * self.groups..][..self.groups], self.sums[2 * gap + side])
    }
}

/// How a sweep chooses at an unphased call.
#[derive(Clone, Copy, PartialEq)]
pub enum Draw {
    FromPosterior,
    /// From the square of the posterior, for haplotypes that others will copy.
    Sharpened,
    /// It keeps the phasing, and only visits the gaps.
    Nothing,
}

pub struct Refiner<'a> {
    pub track: &'a Track,
    pub states: &'a States,
    pub sample: Sample<'a>,
    /// The sites whose phase may change.
    pub sites: Range<usize>,
    pub draw: Draw,
}

impl Refiner<'_> {
    /// Draws a new phasing, and hands `visit` the gaps around its sites for each haplotype. With them
    /// goes the phasing as far as it is drawn, and whether the rest of it is yet to be exchanged.
    ///
    /// Returns the probability that each call it came to had of being exchanged.
    pub fn sweep(
        &self,
        phasing: &mut Phasing,
        random: &mut Random,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, [Gap; 2], &Phasing, bool),
    ) -> Vec<f32> {
        let Self { track, states: States { weights, alleles, .. }, sample, sites, draw } = self;
        self.run_backwards(phasing, scratch);
        // An exchange would undo a given phase further on.
        let last_given = ones(
            sample
                .differing()
                .zip(sample.unphased)
                .map(|(differing, unphased)| differing & !unphased),
        )
        .last();
        let mut forward = [(); 2].map(|()| (weights.message().0.to_vec(), 1.0));
        let mut spare = weights.message().0.to_vec();
        let (mut crossed, mut chances) = (false, Vec::new());
        for site in 0..=sites.end {
            // Not `array::map`, which is not inlined here, and whose copies stall.
            let gap = |side: usize, right: usize, crossed: bool| {
                let backward = scratch.message(right - sites.start, side ^ usize::from(crossed));
                weights.gap(track.simd, (&forward[side].0, forward[side].1), backward)
            };
            if site >= sites.start {
                visit(site, [gap(0, site, crossed), gap(1, site, crossed)], phasing, crossed);
            }
            if site == sites.end {
                break;
            }
            if *draw != Draw::Nothing && site >= sites.start && bit(sample.unphased, site) {
                let orders = |crossed: bool| {
                    self.orders(site, [&gap(0, site + 1, crossed), &gap(1, site + 1, crossed)])
                };
                let may_cross = last_given.is_none_or(|last| last < site);
                let ways = [orders(crossed), if may_cross { orders(!crossed) } else { [0.0; 2] }];
                let total: f64 = ways.as_flattened().iter().sum();
                let share = |way: usize| (ways[way / 2][way % 2] / total) as f32;
                let shares = [share(0), share(1), share(2), share(3)];
                chances.push(shares[1] + shares[3]);
                let way = if *draw == Draw::Sharpened {
                    let squares = shares.iter().map(|share| share * share);
                    draw_index(squares.clone(), squares.sum(), random.random())
                } else {
                    draw_index(shares.into_iter(), 1.0, random.random())
                };
                crossed ^= way >= 2;
                set_bit(phasing, site, way % 2 == 1);
            }
            for ((vector, sum), emission) in
                forward.iter_mut().zip(self.emissions(site, bit(phasing, site)))
            {
                *sum = weights.step(
                    track.simd,
                    (vector, *sum),
                    track.switches[site],
                    alleles.row(site),
                    emission,
                    &mut spare,
                );
                std::mem::swap(vector, &mut spare);
            }
        }
        for site in
            ones(sample.unphased.iter().copied()).filter(|&site| crossed && site >= sites.end)
        {
            let exchanged = bit(phasing, site);
            set_bit(phasing, site, !exchanged);
        }
        chances
    }

    #[inline(always)]
    fn emissions(&self, site: usize, exchanged: bool) -> [[f32; 2]; 2] {
        let [a, b] = self.sample.call(site);
        let [a, b] = [self.track.emission(site, a), self.track.emission(site, b)];
        if exchanged { [b, a] } else { [a, b] }
    }

    /// The likelihood of a call as it is written and exchanged, given what lies around the site on each haplotype.
    #[inline(always)]
    fn orders(&self, site: usize, around: [&Gap; 2]) -> [f64; 2] {
        let switches = [self.track.switches[site], self.track.switches[site + 1]];
        let (alleles, [a, b]) = (self.states.alleles.row(site), self.emissions(site, false));
        let [first, second] =
            [around[0].carries(switches, alleles), around[1].carries(switches, alleles)];
        let with = |(alt, likelihood): (f32, f32), [on_ref, on_alt]: [f32; 2]| {
            f64::from(likelihood) * f64::from(on_ref * (1.0 - alt) + on_alt * alt)
        };
        [with(first, a) * with(second, b), with(first, b) * with(second, a)]
    }

    fn run_backwards(&self, phasing: &Phasing, scratch: &mut Scratch) {
        let (Self { track, states, sites, .. }, prior) = (self, self.states.weights.message().0);
        let (groups, kept) = (prior.len(), sites.len() + 1);
        let Scratch { vectors, sums, .. } = scratch;
        vectors.resize(vectors.len().max(2 * (kept + 1) * groups), Group::ZERO);
        sums.resize(2 * (kept + 1), 1.0);
        // Right of the sites, the last two places take turns.
        let place = |gap: usize| {
            if gap <= sites.end { gap - sites.start } else { kept - 1 + (gap - sites.end) % 2 }
        };
        for side in 0..2 {
            let last = 2 * place(track.sites()) + side;
            vectors[last * groups..][..groups].copy_from_slice(prior);
            sums[last] = 1.0;
        }
        for site in (sites.start..track.sites()).rev() {
            for (side, emission) in self.emissions(site, bit(phasing, site)).into_iter().enumerate()
            {
                let [from, to] = [2 * place(site + 1) + side, 2 * place(site) + side];
                let spans = [from * groups..(from + 1) * groups, to * groups..(to + 1) * groups];
                let [source, target] = vectors
                    .get_disjoint_mut(spans)
                    .expect("neighbouring gaps have different places");
                sums[to] = states.weights.step(
                    track.simd,
                    (source, sums[from]),
                    track.switches[site + 1],
                    states.alleles.row(site),
                    emission,
                    target,
                );
            }
        }
        scratch.groups = groups;
    }
}
