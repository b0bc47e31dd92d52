//! The forward and backward passes of a small HMM, for 16 haplotypes at a time.

use std::array::from_fn;

use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*};

use super::Site;
use crate::haplotype::lanes::{LANES, Products};

type Lanes = [f32; LANES];

/// Expected counts at one site.
#[derive(Clone, Copy)]
pub struct Counts<const S: usize> {
    pub transitions: [[f32; S]; S],
    /// The ALT alleles that each state emits.
    pub alt: [f32; S],
}

/// [`Counts`] on their way, each still spread over some adjacent lanes.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Without the factor of the transition's probability.
    transitions: Lanes,
    alt: Lanes,
}

/// What the forward pass of one batch leaves, in memory that serves the next batch too.
#[derive(Default)]
pub struct Space<const S: usize> {
    /// The lanes that may have REF, and ALT, at each site.
    allowed: Vec<[u16; 2]>,
    /// Before each site and after the last: the probability of each state given the sites so far.
    forward: Vec<[Lanes; S]>,
    /// The probability of each site's observation given those before.
    scales: Vec<Lanes>,
}

/// A finished forward pass.
pub struct Pass<'a, const S: usize> {
    simd: Level,
    sites: &'a [Site<S>],
    space: &'a Space<S>,
}

/// `value` in these lanes, and 0 in the others.
#[inline(always)]
fn within<V: Simd>(simd: V, lanes: u16, value: f32x16<V>) -> f32x16<V> {
    mask32x16::from_bitmask(simd, lanes.into()).select(value, f32x16::splat(simd, 0.0))
}

/// The probability of an allowed allele in a state.
#[inline(always)]
fn emission<V: Simd>(simd: V, alt: f32, allowed: [u16; 2]) -> f32x16<V> {
    within(simd, allowed[0], f32x16::splat(simd, 1.0 - alt))
        + within(simd, allowed[1], f32x16::splat(simd, alt))
}

/// The sum of 2 or 4 vectors, added in pairs so that the wait is short.
#[inline(always)]
fn added<V: Simd, const S: usize>(terms: [f32x16<V>; S]) -> f32x16<V> {
    if S == 2 { terms[0] + terms[1] } else { (terms[0] + terms[1]) + (terms[S - 2] + terms[S - 1]) }
}

/// 2 or 4 vectors side by side in one, each with its adjacent lanes added up to make room.
#[inline(always)]
fn folded<V: Simd, const S: usize>(simd: V, parts: [f32x16<V>; S]) -> f32x16<V> {
    let first = halved(simd, parts[0], parts[1]);
    if S == 2 { first } else { halved(simd, first, halved(simd, parts[S - 2], parts[S - 1])) }
}

#[inline(always)]
fn halved<V: Simd>(simd: V, a: f32x16<V>, b: f32x16<V>) -> f32x16<V> {
    let (even, odd) = simd.deinterleave_f32x16(a, b);
    even + odd
}

impl<const S: usize> Space<S> {
    /// Runs forward over a batch, given the lanes that may have REF, and ALT, at each site.
    pub fn forward<'a>(
        &'a mut self,
        simd: Level,
        sites: &'a [Site<S>],
        allowed: impl Fn(usize) -> [u16; 2],
    ) -> Pass<'a, S> {
        const { assert!(S == 2 || S == 4) };
        self.allowed.clear();
        self.allowed.extend((0..sites.len()).map(allowed));
        self.forward.resize(sites.len() + 1, [[1.0 / S as f32; LANES]; S]);
        self.scales.resize(sites.len(), [0.0; LANES]);
        dispatch!(simd, simd => self.run_forward(simd, sites));
        Pass { simd, sites, space: self }
    }

    #[inline(always)]
    fn run_forward<V: Simd>(&mut self, simd: V, sites: &[Site<S>]) {
        let one = f32x16::splat(simd, 1.0);
        // Scaling comes a site late, so that the division runs beside the transition.
        let (mut joint, mut rescale) = ([one / S as f32; S], one);
        let outputs = self.forward[1..].iter_mut().zip(&mut self.scales);
        for ((site, &allowed), (saved, scale)) in sites.iter().zip(&self.allowed).zip(outputs) {
            let before = joint;
            for (to, joint) in joint.iter_mut().enumerate() {
                let mut arriving = before;
                for (arriving, row) in arriving.iter_mut().zip(&site.transition) {
                    *arriving *= row[to];
                }
                *joint = added(arriving) * emission(simd, site.alt[to], allowed) * rescale;
            }
            let total = added(joint);
            total.store_array(scale);
            rescale = one / total;
            for (joint, saved) in joint.into_iter().zip(saved) {
                (joint * rescale).store_array(saved);
            }
        }
    }
}

impl<const S: usize> Pass<'_, S> {
    pub fn log_likelihoods(&self) -> [f64; LANES] {
        let mut products = Products::new();
        dispatch!(self.simd, _simd => for scales in &self.space.scales {
            products.multiply(|lane| scales[lane].into());
        });
        products.ln()
    }

    /// The probability of ALT at each site.
    pub fn posteriors(&self) -> Vec<Lanes> {
        let mut posteriors = vec![[0.0; LANES]; self.sites.len()];
        dispatch!(self.simd, simd => self.run_backward(simd, u16::MAX, &mut posteriors, &mut []));
        posteriors
    }

    /// Adds the expected counts of the `present` lanes, which miss no allele, to those of each site.
    pub fn count(&self, present: u16, tallies: &mut [Tally]) {
        dispatch!(self.simd, simd => self.run_backward(simd, present, &mut [], tallies));
    }

    /// Fills whichever of `posteriors` and `tallies` is not empty.
    #[inline(always)]
    fn run_backward<V: Simd>(
        &self,
        simd: V,
        present: u16,
        posteriors: &mut [Lanes],
        tallies: &mut [Tally],
    ) {
        let (Space { allowed, forward, scales }, one) = (self.space, f32x16::splat(simd, 1.0));
        let mut backward = [within(simd, present, one); S];
        for (index, (site, &allowed)) in self.sites.iter().zip(allowed).enumerate().rev() {
            let rescale = one / f32x16::load_array_ref(simd, &scales[index]);
            let (mut states, mut onward) = (backward, backward);
            for to in 0..S {
                states[to] *= f32x16::load_array_ref(simd, &forward[index + 1][to]);
                onward[to] *= emission(simd, site.alt[to], allowed) * rescale;
            }
            if let Some(tally) = tallies.get_mut(index) {
                let mut pairs = onward;
                for (pairs, before) in pairs.iter_mut().zip(&forward[index]) {
                    let mut row = onward;
                    row.iter_mut().for_each(|to| *to *= f32x16::load_array_ref(simd, before));
                    *pairs = folded(simd, row);
                }
                states.iter_mut().for_each(|state| *state = within(simd, allowed[1], *state));
                for (sums, own) in [(&mut tally.transitions, pairs), (&mut tally.alt, states)] {
                    (f32x16::load_array_ref(simd, sums) + folded(simd, own)).store_array(sums);
                }
            } else if let Some(posterior) = posteriors.get_mut(index) {
                let mut alt = states;
                alt.iter_mut().zip(site.alt).for_each(|(alt, own)| *alt *= own);
                let may_be_ref = mask32x16::from_bitmask(simd, allowed[0].into());
                within(simd, allowed[1], may_be_ref.select(added(alt) / added(states), one))
                    .store_array(posterior);
            }
            for (backward, row) in backward.iter_mut().zip(&site.transition) {
                let mut paths = onward;
                paths.iter_mut().zip(row).for_each(|(path, &moving)| *path *= moving);
                *backward = added(paths);
            }
        }
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.transitions = from_fn(|lane| self.transitions[lane] + other.transitions[lane]);
        self.alt = from_fn(|lane| self.alt[lane] + other.alt[lane]);
    }

    /// The counts of a site that was passed with these parameters.
    pub fn counts<const S: usize>(&self, site: &Site<S>) -> Counts<S> {
        let part = |lanes: &Lanes, index: usize, parts: usize| -> f32 {
            lanes[index * LANES / parts..][..LANES / parts].iter().sum()
        };
        let moves = |from: usize, to| {
            site.transition[from][to] * part(&self.transitions, S * from + to, S * S)
        };
        Counts {
            transitions: from_fn(|from| from_fn(|to| moves(from, to))),
            alt: from_fn(|state| part(&self.alt, state, S)),
        }
    }
}

impl<const S: usize> Counts<S> {
    /// The haplotypes that are in a state.
    pub fn visits(&self, state: usize) -> f32 {
        self.transitions.iter().map(|row| row[state]).sum()
    }
}
