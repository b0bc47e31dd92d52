//! The forward-backward kernel of the copying model, shared by fitting, posteriors and prediction.
//!
//! State `k` is a template with prior weight `w_k`. Before each site the haplotype switches with
//! probability `r` to a template drawn from `w`, so one step is
//!
//! ```text
//! f'_k = ((1 - r) f_k + r w_k Σf) e_k
//! ```
//!
//! The chain is reversible: the backward vector times `w` obeys the same step, read from the right.
//! A step costs O(states).
//!
//! Every vector is rescaled to sum to 2³², and `r` and `e` have floors, so that neither a value nor a
//! product of two can underflow or be denormal. Lanes are always 16 wide and nothing is fused, so
//! every SIMD level gives the same bits.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*};

use crate::{data::BitMatrix, stats::Product};

const SCALE: f32 = 4_294_967_296.0;

/// The least switch probability. It stands in for no recombination.
pub const MIN_SWITCH: f32 = 1e-9;

/// The least mismatch probability.
pub const MIN_MISMATCH: f64 = 1e-6;

/// Backward vectors beyond this many bytes are recomputed from checkpoints instead of kept.
const KEPT_BYTES: usize = 2 << 20;

/// The values of 64 states, which one word of alleles covers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Group(pub [[f32; 16]; 4]);

impl Group {
    /// All zeros.
    pub const ZERO: Self = Self([[0.0; 16]; 4]);

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S, quarter: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[quarter])
    }
}

/// A vector of states as plain numbers.
pub fn values(vector: &[Group]) -> &[f32] {
    bytemuck::cast_slice(vector)
}

/// A vector of states as plain numbers, to change.
pub fn values_mut(vector: &mut [Group]) -> &mut [f32] {
    bytemuck::cast_slice_mut(vector)
}

#[inline(always)]
pub(super) fn quarter_mask<S: Simd>(simd: S, word: u64, quarter: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, word >> (16 * quarter))
}

#[inline(always)]
pub(crate) fn added<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> f32x16<S> {
    (a + b) + (c + d)
}

#[inline(always)]
fn total<S: Simd>(sums: [f32x16<S>; 4]) -> f32 {
    added(sums).reduce_sum()
}

/// The switch probability over a distance of `rho` expected switches.
pub fn switch_probability(rho: f64) -> f32 {
    (-libm::expm1(-rho) as f32).max(MIN_SWITCH)
}

/// The probability of an observation from a template with REF and with ALT.
#[inline]
pub fn emission(allele: Option<bool>, mismatch: f32) -> [f32; 2] {
    // A table, since alleles are hard to predict.
    [[1.0 - mismatch, mismatch], [mismatch, 1.0 - mismatch], [1.0; 2]]
        [allele.map_or(2, usize::from)]
}

/// The prior weights of the states. Their sum is below 1 when they are only part of a panel.
#[derive(Clone, Debug, Default)]
pub struct Weights {
    prior: Vec<Group>,
    /// The reciprocals, or 0 for a state of no weight.
    inverse: Vec<Group>,
}

impl Weights {
    /// One weight for each state. At least one must be positive.
    pub fn new(weights: impl ExactSizeIterator<Item = f32>) -> Self {
        let mut prior = vec![Group::ZERO; weights.len().div_ceil(64)];
        let mut inverse = prior.clone();
        for (state, weight) in weights.enumerate() {
            values_mut(&mut prior)[state] = weight;
            values_mut(&mut inverse)[state] = if weight > 0.0 { 1.0 / weight } else { 0.0 };
        }
        Self { prior, inverse }
    }

    /// Equal weights for the haplotypes that do not belong to sample `left_out`.
    pub fn leaving_out(owners: &[usize], left_out: usize) -> Self {
        let share = 1.0 / owners.iter().filter(|&&owner| owner != left_out).count() as f32;
        Self::new(owners.iter().map(|&owner| if owner == left_out { 0.0 } else { share }))
    }
}

/// One haplotype's passage along some sites.
#[derive(Clone, Copy)]
pub struct Chain<'a> {
    /// The SIMD level to run at.
    pub simd: Level,
    /// The weight of each state.
    pub weights: &'a Weights,
    /// One row a site and one column a state.
    pub alleles: &'a BitMatrix,
    /// The switch probability in each gap. Gap `g` comes before site `g`, and the two outer gaps
    /// have probability 1.
    pub switches: &'a [f32],
    /// The [`emission`] at each site.
    pub emissions: &'a [[f32; 2]],
}

/// The switch probability in each gap around sites at these places, in expected switches.
pub fn switches(rho: &[f64]) -> Vec<f32> {
    let inner = rho.windows(2).map(|pair| switch_probability(pair[1] - pair[0]));
    let last = rho.first().map(|_| 1.0);
    std::iter::once(1.0).chain(inner).chain(last).collect()
}

/// The switch probability between a `place` in `gap` and the site on each side, which are at `places`.
#[inline]
pub(super) fn switches_around(places: &[f64], gap: usize, place: f64) -> [f32; 2] {
    let switch =
        |other: Option<&f64>| other.map_or(1.0, |other| switch_probability((place - other).abs()));
    [switch(places[..gap].last()), switch(places.get(gap))]
}

/// Space that one thread reuses from one chain to the next.
#[derive(Default)]
pub struct Scratch {
    rolling: Vec<Group>,
    kept: Vec<Group>,
    kept_sums: Vec<f32>,
    checkpoints: Vec<Group>,
    checkpoint_sums: Vec<f32>,
}

/// A vector that moves along the chain, in two halves that take turns.
struct Cursor<'a> {
    current: &'a mut [Group],
    spare: &'a mut [Group],
    sum: f32,
}

impl<'a> Cursor<'a> {
    fn new(space: &'a mut Vec<Group>, weights: &Weights) -> Self {
        space.clear();
        space.extend(weights.prior.iter().chain(&weights.prior));
        let (current, spare) = space.split_at_mut(weights.prior.len());
        Self { current, spare, sum: 1.0 }
    }

    fn advance(&mut self, chain: &Chain, site: usize, gap: usize) {
        self.sum = chain.step(self.current, self.sum, site, gap, self.spare);
        std::mem::swap(&mut self.current, &mut self.spare);
    }
}

impl Chain<'_> {
    /// The natural logarithm of the probability of the observations.
    pub fn log_likelihood(&self, scratch: &mut Scratch) -> f64 {
        let mut forward = Cursor::new(&mut scratch.rolling, self.weights);
        let mut likelihood = Product::default();
        for site in 0..self.emissions.len() {
            forward.advance(self, site, site);
            likelihood.multiply(f64::from(forward.sum / SCALE));
        }
        likelihood.ln()
    }

    /// Visits `gaps` from left to right, and returns the log-likelihood of the sites before the last.
    ///
    /// Memory is O(states × √sites) on long chains, for one more backward pass.
    pub fn sweep(
        &self,
        gaps: Range<usize>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, Gap),
    ) -> f64 {
        if gaps.is_empty() {
            return 0.0;
        }
        let (sites, groups) = (self.emissions.len(), self.weights.prior.len());
        let span =
            (KEPT_BYTES / size_of::<Group>() / groups).max(gaps.len().isqrt()).min(gaps.len());
        let Scratch { rolling, kept, kept_sums, checkpoints, checkpoint_sums } = scratch;

        // The backward vector at the last gap of each span, from the rightmost span.
        checkpoints.clear();
        checkpoint_sums.clear();
        let mut backward = Cursor::new(rolling, self.weights);
        let mut reached = sites;
        for start in gaps.clone().step_by(span).rev() {
            let last = gaps.end.min(start + span) - 1;
            (last..reached).rev().for_each(|site| backward.advance(self, site, site + 1));
            reached = last;
            checkpoints.extend_from_slice(backward.current);
            checkpoint_sums.push(backward.sum);
        }

        if kept.len() < span * groups {
            kept.resize(span * groups, Group::ZERO);
        }
        kept_sums.resize(span, 0.0);
        let mut forward = Cursor::new(rolling, self.weights);
        let mut likelihood = Product::default();
        let mut passed = 0;
        let saved = checkpoints.chunks(groups).zip(&*checkpoint_sums).rev();
        for (start, (checkpoint, &sum)) in gaps.clone().step_by(span).zip(saved) {
            let count = span.min(gaps.end - start);
            kept[(count - 1) * groups..][..groups].copy_from_slice(checkpoint);
            kept_sums[count - 1] = sum;
            for index in (0..count - 1).rev() {
                let (to, from) = kept[index * groups..][..2 * groups].split_at_mut(groups);
                let site = start + index;
                kept_sums[index] = self.step(from, kept_sums[index + 1], site, site + 1, to);
            }
            for (index, gap) in (start..start + count).enumerate() {
                for site in std::mem::replace(&mut passed, gap)..gap {
                    forward.advance(self, site, site);
                    likelihood.multiply(f64::from(forward.sum / SCALE));
                }
                let right = (&kept[index * groups..][..groups], kept_sums[index]);
                visit(gap, self.weights.gap(self.simd, (forward.current, forward.sum), right));
            }
        }
        likelihood.ln()
    }

    /// Crosses `gap` and observes `site`. Returns the sum of the new vector.
    fn step(&self, from: &[Group], sum: f32, site: usize, gap: usize, to: &mut [Group]) -> f32 {
        self.weights.step(
            self.simd,
            (from, sum),
            self.switches[gap],
            self.alleles.row(site),
            self.emissions[site],
            to,
        )
    }
}

/// A forward or backward vector with its sum.
pub type Message<'a> = (&'a [Group], f32);

impl Weights {
    /// What no site at all says about the state.
    pub fn message(&self) -> Message<'_> {
        (&self.prior, 1.0)
    }

    /// Carries a message over a gap and a site into `to`, and returns the sum there.
    #[inline]
    pub fn step(
        &self,
        simd: Level,
        (from, sum): Message,
        switch: f32,
        alleles: &[u64],
        emission: [f32; 2],
        to: &mut [Group],
    ) -> f32 {
        let factors = [(1.0 - switch) * SCALE / sum, switch * SCALE];
        dispatch!(simd, simd => step(simd, from, &self.prior, alleles, factors, emission, to))
    }

    /// The gap between two messages.
    pub fn gap<'a>(
        &'a self,
        simd: Level,
        (left, left_sum): Message<'a>,
        (right, right_sum): Message<'a>,
    ) -> Gap<'a> {
        Gap { simd, weights: self, left, left_sum, right, right_sum }
    }
}

#[inline(always)]
fn step<S: Simd>(
    simd: S,
    from: &[Group],
    prior: &[Group],
    alleles: &[u64],
    [stay, switch]: [f32; 2],
    [on_ref, on_alt]: [f32; 2],
    to: &mut [Group],
) -> f32 {
    let (on_ref, on_alt) = (f32x16::splat(simd, on_ref), f32x16::splat(simd, on_alt));
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for (((from, prior), &word), to) in from.iter().zip(prior).zip(alleles).zip(to) {
        for (quarter, sum) in sums.iter_mut().enumerate() {
            let moved = from.load(simd, quarter) * stay + prior.load(simd, quarter) * switch;
            let value = moved * quarter_mask(simd, word, quarter).select(on_alt, on_ref);
            value.store_array(&mut to.0[quarter]);
            *sum += value;
        }
    }
    total(sums)
}

/// What the sites on the left and on the right of a gap say about the state inside it.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    simd: Level,
    weights: &'a Weights,
    left: &'a [Group],
    left_sum: f32,
    right: &'a [Group],
    right_sum: f32,
}

/// The states that matter in a gap, for [`Gap::strongest`].
#[derive(Default)]
pub struct Strongest {
    /// Each state, with its probability of being copied with no switch in the gap, of being the one
    /// that is left after a switch, and of being the one that is reached.
    pub states: Vec<(u32, [f32; 3])>,
    scores: Vec<Group>,
}

/// A value of each state: an allele, or the share of a merged state's haplotypes that have ALT.
trait StateValues: Copy {
    fn times<S: Simd>(self, weight: f32x16<S>, group: usize, quarter: usize) -> f32x16<S>;
}

impl StateValues for &[u64] {
    #[inline(always)]
    fn times<S: Simd>(self, weight: f32x16<S>, group: usize, quarter: usize) -> f32x16<S> {
        quarter_mask(weight.simd, self[group], quarter)
            .select(weight, f32x16::splat(weight.simd, 0.0))
    }
}

impl StateValues for &[Group] {
    #[inline(always)]
    fn times<S: Simd>(self, weight: f32x16<S>, group: usize, quarter: usize) -> f32x16<S> {
        weight * self[group].load(weight.simd, quarter)
    }
}

impl Gap<'_> {
    /// The probability that the template has ALT at a place with these switch probabilities to its
    /// left and right, and the likelihood of the gap relative to a certain switch.
    pub fn carries(&self, switches: [f32; 2], alleles: &[u64]) -> (f32, f32) {
        dispatch!(self.simd, simd => self.mean(simd, switches, alleles))
    }

    /// As [`carries`](Self::carries), for states that have ALT in some share of their haplotypes.
    pub fn carries_share(&self, switches: [f32; 2], shares: &[Group]) -> f32 {
        dispatch!(self.simd, simd => self.mean(simd, switches, shares)).0
    }

    #[inline(always)]
    fn mean<S: Simd>(
        &self,
        simd: S,
        [before, after]: [f32; 2],
        values: impl StateValues,
    ) -> (f32, f32) {
        let (left_stay, left_switch) = ((1.0 - before) * SCALE / self.left_sum, before * SCALE);
        let (right_stay, right_switch) = ((1.0 - after) * SCALE / self.right_sum, after * SCALE);
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        let mut carried = sums;
        let weights = self.weights.prior.iter().zip(&self.weights.inverse);
        for (group, ((left, right), (prior, inverse))) in
            self.left.iter().zip(self.right).zip(weights).enumerate()
        {
            for quarter in 0..4 {
                let left = left.load(simd, quarter) * inverse.load(simd, quarter) * left_stay
                    + left_switch;
                let right = right.load(simd, quarter) * right_stay
                    + prior.load(simd, quarter) * right_switch;
                let weight = left * right;
                sums[quarter] += weight;
                carried[quarter] += values.times(weight, group, quarter);
            }
        }
        let sum = total(sums);
        (total(carried) / sum, sum / (SCALE * SCALE))
    }

    /// Lists the states whose posterior is at least `cutoff` times the largest, and spreads the
    /// probability of the others over them. `sides` says whether there is a site on each side.
    pub fn strongest(&self, switch: f32, sides: [bool; 2], cutoff: f32, out: &mut Strongest) {
        out.states.clear();
        out.scores.resize(self.left.len(), Group::ZERO);
        dispatch!(self.simd, simd => self.list_strongest(simd, switch, sides, cutoff, out));
    }

    #[inline(always)]
    fn list_strongest<S: Simd>(
        &self,
        simd: S,
        switch: f32,
        sides: [bool; 2],
        cutoff: f32,
        out: &mut Strongest,
    ) {
        let half_switch =
            |side: bool, sum: f32| if side { 0.5 * switch * SCALE * SCALE / sum } else { 0.0 };
        let through = (1.0 - switch) * (SCALE / self.left_sum) * (SCALE / self.right_sum);
        let (from_left, from_right) =
            (half_switch(sides[0], self.left_sum), half_switch(sides[1], self.right_sum));
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        let mut peaks = sums;
        let vectors = self.left.iter().zip(self.right).zip(&self.weights.inverse);
        for (((left, right), inverse), scores) in vectors.zip(&mut out.scores) {
            for quarter in 0..4 {
                let (left, right) = (left.load(simd, quarter), right.load(simd, quarter));
                let unbroken = left * inverse.load(simd, quarter) * right * through;
                let score = unbroken + (left * from_left + right * from_right);
                score.store_array(&mut scores.0[quarter]);
                sums[quarter] += unbroken;
                peaks[quarter] = peaks[quarter].max(score);
            }
        }
        let least = cutoff * peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3])).reduce_max();
        let (left, right, inverse) =
            (values(self.left), values(self.right), values(&self.weights.inverse));
        let mut kept = [f32::MIN_POSITIVE; 3];
        for (group, scores) in out.scores.iter().enumerate() {
            let mut strong = 0;
            for quarter in 0..4 {
                strong |= scores.load(simd, quarter).simd_gt(least).to_bitmask() << (16 * quarter);
            }
            while strong != 0 {
                let state = 64 * group + strong.trailing_zeros() as usize;
                strong &= strong - 1;
                let parts =
                    [left[state] * inverse[state] * right[state], left[state], right[state]];
                kept = [0, 1, 2].map(|part| kept[part] + parts[part]);
                out.states.push((state as u32, parts));
            }
        }
        let unbroken = total(sums);
        let no_switch = unbroken / (unbroken + switch * SCALE * SCALE);
        let factors =
            [no_switch / kept[0], (1.0 - no_switch) / kept[1], (1.0 - no_switch) / kept[2]];
        for (_, parts) in &mut out.states {
            *parts = [0, 1, 2].map(|part| parts[part] * factors[part]);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Context, Result};

    /// The worst case: no recombination, the rarest mismatches, and a query like no template.
    #[test]
    fn a_long_chain_stays_clear_of_denormals_and_checkpoints_change_nothing() -> Result<()> {
        let (sites, states) = (30_000, 200);
        let mut random = Context::new().random("test", 0);
        let alleles = BitMatrix::from_fn(sites, states, |_, state| state > 0 && random.random())?;
        let emissions: Vec<_> =
            (0..sites).map(|s| emission(Some(s % 500 < 9), MIN_MISMATCH as f32)).collect();
        let weights = Weights::new((0..states).map(|state| if state == 0 { 0.999 } else { 1e-7 }));
        let switches = switches(&vec![0.0; sites]);
        let chain = Chain {
            simd: Level::new(),
            weights: &weights,
            alleles: &alleles,
            switches: &switches,
            emissions: &emissions,
        };

        let scratch = &mut Scratch::default();
        let mut posteriors = Vec::new();
        let log_likelihood = chain.sweep(0..sites + 1, scratch, |_, gap| {
            for (left, right) in values(gap.left).iter().zip(values(gap.right)).take(states) {
                assert!(left.is_normal() && right.is_normal() && (left * right).is_normal());
            }
            posteriors.push(gap.carries([MIN_SWITCH; 2], alleles.row(7)).0);
        });
        assert!(log_likelihood.is_finite() && log_likelihood == chain.log_likelihood(scratch));
        assert!(posteriors.iter().all(|p| (0.0..=1.0).contains(p)));
        chain.sweep(20_000..20_100, scratch, |index, gap| {
            assert_eq!(gap.carries([MIN_SWITCH; 2], alleles.row(7)).0, posteriors[index]);
        });
        Ok(())
    }
}
