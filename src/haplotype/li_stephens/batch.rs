//! Posteriors of the copying model for 16 haplotypes at a time, all over the same states.
//!
//! Where [`kernel`] has one haplotype and its states in the lanes, this has a haplotype in each. That
//! suits few states and many haplotypes: a site then costs only the states that carry its minor allele.
//! Neighbouring sites share one distribution over states while their chances of a switch to the observed
//! sites on both sides differ by at most [`TOLERANCE`]. That is the one approximation.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*};

use super::{
    carriers::Carriers,
    kernel::{self, Group, added},
};
use crate::{
    data::BitMatrix,
    haplotype::{Observed, lanes::LANES},
};

const TOLERANCE: f32 = 0.05;

/// Keeps the product of a forward and a backward value far from underflow.
const FLOOR: f32 = 1e-6;

type Lanes = [f32; LANES];

/// The templates, merged into states.
pub struct BatchStates {
    /// One row an observed site and one column a state.
    alleles: BitMatrix,
    /// Each state's share of the templates. Four states make a [`Group`].
    weights: Vec<[f32; 4]>,
    /// Of the wanted sites.
    carriers: Carriers,
}

impl BatchStates {
    pub fn new(alleles: BitMatrix, weights: impl Iterator<Item = f32>, carriers: Carriers) -> Self {
        let mut fours = vec![[0.0; 4]; alleles.columns().div_ceil(4)];
        fours.as_flattened_mut().iter_mut().zip(weights).for_each(|(to, weight)| *to = weight);
        Self { alleles, weights: fours, carriers }
    }
}

/// Wanted sites of one gap that share a distribution over states.
struct Run {
    gap: usize,
    /// The chance of a switch on the way to the observed site on the left, and on the right.
    switches: [f32; 2],
    sites: Range<usize>,
}

/// The rates along the observed and the wanted sites.
pub struct BatchTrack {
    /// The chance of a switch in each gap.
    switches: Vec<f32>,
    runs: Vec<Run>,
    /// The gaps that have runs.
    gaps: Vec<usize>,
    /// At the observed sites, and at the wanted ones.
    mismatches: [f32; 2],
}

/// Space that one thread reuses from one batch to the next.
#[derive(Default)]
pub struct Scratch {
    groups: Vec<Group>,
    right_sums: Vec<Lanes>,
}

impl BatchTrack {
    /// `places` are the expected switches up to each observed site. Each `wanted` site has its gap and place.
    pub fn new(
        places: &[f64],
        wanted: impl Iterator<Item = (usize, f64)>,
        mismatches: [f32; 2],
    ) -> Self {
        let (mut runs, mut first) = (Vec::<Run>::new(), [0.0; 2]);
        for (index, (gap, place)) in wanted.enumerate() {
            let own = kernel::switches_around(places, gap, place).map(|own| own.max(FLOOR));
            let near = (own[0] - first[0]).abs() + (own[1] - first[1]).abs() <= TOLERANCE;
            match runs.last_mut().filter(|run| run.gap == gap && near) {
                Some(run) => {
                    run.sites.end += 1;
                    for (mean, own) in run.switches.iter_mut().zip(own) {
                        *mean += (own - *mean) / run.sites.len() as f32;
                    }
                }
                None => {
                    runs.push(Run { gap, switches: own, sites: index..index + 1 });
                    first = own;
                }
            }
        }
        let gaps = runs.chunk_by(|a, b| a.gap == b.gap).map(|same| same[0].gap).collect();
        let switches = kernel::switches(places).into_iter().map(|own| own.max(FLOOR)).collect();
        Self { switches, runs, gaps, mismatches }
    }

    /// Hands `found` each wanted site, with the probability of ALT there in one batch of `observed`.
    pub fn predict(
        &self,
        simd: Level,
        states: &BatchStates,
        (observed, batch): (&Observed, usize),
        scratch: &mut Scratch,
        found: impl FnMut(usize, &Lanes),
    ) {
        let needed = (self.gaps.len() + 2) * states.weights.len();
        scratch.groups.resize(needed.max(scratch.groups.len()), Group::ZERO);
        scratch.right_sums.resize(self.gaps.len(), [0.0; LANES]);
        let pass = Pass { track: self, states, observed, batch };
        dispatch!(simd, simd => pass.run(simd, scratch, found));
    }
}

/// Messages hold each state's probability over its weight, so that both directions take one step.
struct Pass<'a> {
    track: &'a BatchTrack,
    states: &'a BatchStates,
    observed: &'a Observed,
    batch: usize,
}

impl Pass<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, scratch: &mut Scratch, mut found: impl FnMut(usize, &Lanes)) {
        let BatchTrack { runs, gaps, mismatches: [_, mismatch], .. } = self.track;
        let (BatchStates { alleles, weights, carriers }, one) =
            (self.states, f32x16::splat(simd, 1.0));
        let (message, rest) = scratch.groups.split_at_mut(weights.len());
        let (posterior, kept) = rest.split_at_mut(weights.len());

        message.fill(Group([[1.0; LANES]; 4]));
        let (mut sum, mut reached) = (one, alleles.rows());
        for (slot, &gap) in gaps.iter().enumerate().rev() {
            for site in (gap..std::mem::replace(&mut reached, gap)).rev() {
                sum = self.step(simd, message, sum, site, site + 1);
            }
            kept[slot * weights.len()..][..weights.len()].copy_from_slice(message);
            sum.store_array(&mut scratch.right_sums[slot]);
        }

        message.fill(Group([[1.0; LANES]; 4]));
        let (mut sum, mut passed, mut slot, mut start) = (one, 0, 0, 0);
        for run in runs {
            for site in std::mem::replace(&mut passed, run.gap)..run.gap {
                sum = self.step(simd, message, sum, site, site);
            }
            slot += usize::from(gaps[slot] < run.gap);
            let ([left, right], right_sum) =
                (run.switches, f32x16::load_array_ref(simd, &scratch.right_sums[slot]));
            let stays = [one * (1.0 - left) / sum, one * (1.0 - right) / right_sum];
            let backward = &kept[slot * weights.len()..][..weights.len()];
            let mut totals = [f32x16::splat(simd, 0.0); 4];
            for (((to, forward), backward), weights) in
                posterior.iter_mut().zip(&*message).zip(backward).zip(weights)
            {
                for state in 0..4 {
                    let value = (forward.load(simd, state) * stays[0] + left)
                        * (backward.load(simd, state) * stays[1] + right);
                    value.store_array(&mut to.0[state]);
                    totals[state] += value * weights[state];
                }
            }
            let scale = one * (1.0 - 2.0 * mismatch) / added(totals);
            let states: &[Lanes] = bytemuck::cast_slice(posterior);
            for site in run.sites.clone() {
                let (end, alt_is_major) = carriers.ends[site];
                let (fours, rest) =
                    carriers.shares[std::mem::replace(&mut start, end)..end].as_chunks::<4>();
                let mut sums = [f32x16::splat(simd, 0.0); 4];
                for four in fours {
                    for (sum, &(state, share)) in sums.iter_mut().zip(four) {
                        *sum += f32x16::load_array_ref(simd, &states[state as usize]) * share;
                    }
                }
                for &(state, share) in rest {
                    sums[0] += f32x16::load_array_ref(simd, &states[state as usize]) * share;
                }
                let minor = added(sums) * scale + *mismatch;
                let mut alt = [0.0; LANES];
                if alt_is_major { one - minor } else { minor }.store_array(&mut alt);
                found(site, &alt);
            }
        }
    }

    /// Carries a message over `gap` and observes `site`. Returns its new weighted sum.
    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        message: &mut [Group],
        sum: f32x16<S>,
        site: usize,
        gap: usize,
    ) -> f32x16<S> {
        let (one, switch) = (f32x16::splat(simd, 1.0), self.track.switches[gap]);
        let (allowed, mismatch) =
            (self.observed.allowed(site, self.batch), one * self.track.mismatches[0]);
        // For a template with REF and with ALT: the factor of the old value, and what a switch adds.
        let mut factors = Group::ZERO;
        for allele in 0..2 {
            let same = mask32x16::from_bitmask(simd, allowed[allele].into());
            let other = mask32x16::from_bitmask(simd, allowed[1 - allele].into());
            let emission = same.select(other.select(one, one - mismatch), mismatch);
            (emission * (1.0 - switch) / sum).store_array(&mut factors.0[2 * allele]);
            (emission * switch).store_array(&mut factors.0[2 * allele + 1]);
        }
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        let words = message.chunks_mut(16).zip(self.states.weights.chunks(16));
        for ((groups, weights), &(mut word)) in words.zip(self.states.alleles.row(site)) {
            for (group, weights) in groups.iter_mut().zip(weights) {
                for state in 0..4 {
                    let row = 2 * (word >> state & 1) as usize;
                    let value = group.load(simd, state) * factors.load(simd, row)
                        + factors.load(simd, row + 1);
                    value.store_array(&mut group.0[state]);
                    sums[state] += value * weights[state];
                }
                word >>= 4;
            }
        }
        added(sums)
    }
}
