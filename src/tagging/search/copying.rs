//! Posteriors of the copying model for many haplotypes at a few tags, which is a search's inner loop.
//!
//! Where the model's own kernel has one haplotype and its states in the lanes, this has 16 haplotypes:
//! states are few once merged, and each site then costs only the states that carry its minor allele.
//! Neighbouring sites share one distribution over states while their chances of a switch to the tags
//! on both sides differ by at most [`TOLERANCE`]. That is the one approximation.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{
    carriers::{Carriers, MinorAlleles},
    patterns::Patterns,
};
use crate::{
    Context, Result,
    data::Window,
    haplotype::li_stephens::{
        LiStephens,
        kernel::{self, Group},
    },
};

const TOLERANCE: f32 = 0.05;

/// Keeps the product of a forward and a backward value far from underflow.
const FLOOR: f32 = 1e-6;

type Lanes = [f32; 16];

/// A copying model's rates and templates along a window.
pub struct Copying {
    /// The expected switches up to each site.
    pub places: Vec<f64>,
    minor_alleles: MinorAlleles,
    mismatch: f32,
}

/// Sites of one gap between tags that share a distribution over states.
struct Run {
    gap: usize,
    /// The chance of a switch on the way to the tag on the left, and on the right.
    switches: [f32; 2],
    sites: Range<usize>,
}

/// What is the same for every haplotype.
struct Chain {
    /// Each state's alleles at the tags, and its share of the templates. Four states make a [`Group`].
    alleles: Vec<[u32; 4]>,
    weights: Vec<[f32; 4]>,
    /// The chance of a switch in each gap.
    switches: Vec<f32>,
    runs: Vec<Run>,
    carriers: Carriers,
    mismatch: f32,
}

impl Copying {
    pub fn new(model: &LiStephens, window: &Window) -> Result<Self> {
        Ok(Self {
            places: model.places(window.positions_cm.iter().copied()),
            minor_alleles: MinorAlleles::new(&window.alleles)?,
            mismatch: model.mismatch() as f32,
        })
    }

    /// Fills one row of `out` for each of the `queries`, with the probability of ALT at `sites`.
    pub fn predict(
        &self,
        window: &Window,
        tags: &[usize],
        queries: &[[u32; 2]],
        sites: Range<usize>,
        out: &mut [Group],
        context: &Context,
    ) -> Result<()> {
        let templates = Patterns::new(&window.alleles, tags, None)?;
        let carriers = self.minor_alleles.carriers(&templates, sites.clone(), context.simd())?;
        let chain = self.chain(&templates, carriers, tags, sites.clone());
        let (stride, groups) = (sites.len().div_ceil(64), chain.weights.len());
        let kept = chain.runs[chain.runs.len() - 1].gap - chain.runs[0].gap + 1;
        let mut space = vec![Group::ZERO; (kept + 2) * groups];
        for (queries, out) in queries.chunks(16).zip(out.chunks_mut(16 * stride)) {
            let out = kernel::values_mut(out);
            dispatch!(context.simd(), simd => chain.predict(simd, queries, &mut space, out));
        }
        Ok(())
    }

    fn chain(
        &self,
        templates: &Patterns,
        carriers: Carriers,
        tags: &[usize],
        sites: Range<usize>,
    ) -> Chain {
        let (states, share) = (templates.distinct.len(), 1.0 / templates.class_of.len() as f32);
        let mut alleles = vec![[0; 4]; states.div_ceil(4)];
        let mut weights = vec![[0.0; 4]; states.div_ceil(4)];
        for (state, (pattern, &size)) in templates.distinct.iter().zip(&templates.sizes).enumerate()
        {
            alleles[state / 4][state % 4] = pattern[0];
            weights[state / 4][state % 4] = size as f32 * share;
        }

        let places: Vec<_> = tags.iter().map(|&tag| self.places[tag]).collect();
        let switch = |place: f64, tag: Option<&f64>| {
            tag.map_or(1.0, |tag| kernel::switch_probability((place - tag).abs()).max(FLOOR))
        };
        let (mut runs, mut first) = (Vec::<Run>::new(), [0.0; 2]);
        for (index, site) in sites.enumerate() {
            let gap = tags.partition_point(|&tag| tag <= site);
            let own =
                [places[..gap].last(), places.get(gap)].map(|tag| switch(self.places[site], tag));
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
        let switches = kernel::switches(&places).into_iter().map(|s| s.max(FLOOR)).collect();
        Chain { alleles, weights, switches, runs, carriers, mismatch: self.mismatch }
    }
}

impl Chain {
    /// Messages hold each state's probability over its weight, so that both directions take one step.
    #[inline(always)]
    fn predict<S: Simd>(
        &self,
        simd: S,
        queries: &[[u32; 2]],
        space: &mut [Group],
        out: &mut [f32],
    ) {
        let (groups, stride) = (self.weights.len(), out.len() / queries.len());
        let (message, rest) = space.split_at_mut(groups);
        let (posterior, kept) = rest.split_at_mut(groups);
        let (first_gap, one) = (self.runs[0].gap, f32x16::splat(simd, 1.0));

        let mut right_sums = [one; 33];
        message.fill(Group([[1.0; 16]; 4]));
        let mut sum = one;
        for gap in (first_gap..self.switches.len().max(1)).rev() {
            if gap + 1 < self.switches.len() {
                sum = self.step(simd, message, sum, queries, gap, gap + 1);
            }
            if let Some(slot) = kept.chunks_mut(groups).nth(gap - first_gap) {
                slot.copy_from_slice(message);
                right_sums[gap] = sum;
            }
        }

        message.fill(Group([[1.0; 16]; 4]));
        let (mut sum, mut passed, mut start) = (one, 0, 0);
        for run in &self.runs {
            for tag in std::mem::replace(&mut passed, run.gap)..run.gap {
                sum = self.step(simd, message, sum, queries, tag, tag);
            }
            let [left, right] = run.switches;
            let stays = [one * (1.0 - left) / sum, one * (1.0 - right) / right_sums[run.gap]];
            let backward = &kept[(run.gap - first_gap) * groups..][..groups];
            let mut totals = [f32x16::splat(simd, 0.0); 4];
            for (((to, forward), backward), weights) in
                posterior.iter_mut().zip(&*message).zip(backward).zip(&self.weights)
            {
                for state in 0..4 {
                    let value = (forward.load(simd, state) * stays[0] + left)
                        * (backward.load(simd, state) * stays[1] + right);
                    value.store_array(&mut to.0[state]);
                    totals[state] += value * weights[state];
                }
            }
            let scale = one * (1.0 - 2.0 * self.mismatch) / added(totals);
            let states: &[Lanes] = bytemuck::cast_slice(posterior);
            for site in run.sites.clone() {
                let (end, alt_is_major) = self.carriers.ends[site];
                let (fours, rest) =
                    self.carriers.shares[std::mem::replace(&mut start, end)..end].as_chunks::<4>();
                let mut sums = [f32x16::splat(simd, 0.0); 4];
                for four in fours {
                    for (sum, &(state, share)) in sums.iter_mut().zip(four) {
                        *sum += f32x16::load_array_ref(simd, &states[state as usize]) * share;
                    }
                }
                for &(state, share) in rest {
                    sums[0] += f32x16::load_array_ref(simd, &states[state as usize]) * share;
                }
                let minor = added(sums) * scale + self.mismatch;
                let mut alt = [0.0; 16];
                if alt_is_major { one - minor } else { minor }.store_array(&mut alt);
                for (query, alt) in alt.into_iter().take(queries.len()).enumerate() {
                    out[query * stride + site] = alt;
                }
            }
        }
    }

    /// Carries a message over `gap` and observes `tag`. Returns its new weighted sum.
    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        message: &mut [Group],
        sum: f32x16<S>,
        queries: &[[u32; 2]],
        tag: usize,
        gap: usize,
    ) -> f32x16<S> {
        let mut emissions = [[1.0; 16]; 2];
        for (lane, [alleles, missing]) in queries.iter().enumerate() {
            let allele = (missing >> tag & 1 == 0).then_some(alleles >> tag & 1 != 0);
            [emissions[0][lane], emissions[1][lane]] = kernel::emission(allele, self.mismatch);
        }
        // For a template with REF and with ALT: the factor of the old value, and what a switch adds.
        let (switch, mut factors) = (self.switches[gap], Group::ZERO);
        for (allele, emission) in emissions.iter().enumerate() {
            let emission = f32x16::load_array_ref(simd, emission);
            (emission * (1.0 - switch) / sum).store_array(&mut factors.0[2 * allele]);
            (emission * switch).store_array(&mut factors.0[2 * allele + 1]);
        }
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        for ((group, alleles), weights) in message.iter_mut().zip(&self.alleles).zip(&self.weights)
        {
            for state in 0..4 {
                let row = 2 * (alleles[state] >> tag & 1) as usize;
                let value =
                    group.load(simd, state) * factors.load(simd, row) + factors.load(simd, row + 1);
                value.store_array(&mut group.0[state]);
                sums[state] += value * weights[state];
            }
        }
        added(sums)
    }
}

#[inline(always)]
pub fn added<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> f32x16<S> {
    (a + b) + (c + d)
}
