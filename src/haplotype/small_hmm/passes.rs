//! The forward and backward passes of a small HMM, for 16 haplotypes at a time.
//!
//! In all three models, a state is entered from each of the others with the same probability.

use std::array::from_fn;

use fearless_simd::{Level, dispatch, f32x4, f32x16, mask32x16, prelude::*};

use super::Site;
use crate::haplotype::lanes::{LANES, Products};

type Lanes = [f32; LANES];

/// Expected counts at one site, for each state.
#[derive(Clone, Copy)]
pub struct Counts<const S: usize> {
    /// The haplotypes that were in it at the site before too.
    pub stays: [f32; S],
    /// Those that came from another.
    pub entries: [f32; S],
    /// The ALT alleles that it emits.
    pub alt: [f32; S],
}

/// [`Counts`] on their way, each still spread over four lanes.
#[derive(Clone, Copy)]
pub struct Tally<const S: usize>([[[f32; 4]; 3]; S]);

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

/// For each of 2 or 4 vectors, the sum of the others. Taking it from the total would lose a small one.
#[inline(always)]
fn others<V: Simd, const S: usize>(terms: [f32x16<V>; S]) -> [f32x16<V>; S] {
    let mut sums = terms;
    for (own, sum) in sums.iter_mut().enumerate() {
        *sum = terms[own ^ 1];
        if S == 4 {
            *sum += terms[(!own & 2) % S] + terms[(!own & 2 | 1) % S];
        }
    }
    sums
}

#[inline(always)]
fn add_folded<V: Simd>(simd: V, sums: &mut [f32; 4], lanes: f32x16<V>) {
    let (low, high) = simd.split_f32x16(lanes);
    let (low, high) = simd.split_f32x8(low + high);
    (f32x4::load_array_ref(simd, sums) + (low + high)).store_array(sums);
}

impl<const S: usize> Site<S> {
    /// The probability of staying in a state, and of entering it from any one other.
    #[inline(always)]
    fn steps_to(&self, state: usize) -> [f32; 2] {
        [self.transition[state][state], self.transition[state ^ 1][state]]
    }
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
            let elsewhere = others(joint);
            for (to, joint) in joint.iter_mut().enumerate() {
                let [stay, enter] = site.steps_to(to);
                let arriving = *joint * stay + elsewhere[to] * enter;
                *joint = arriving * emission(simd, site.alt[to], allowed) * rescale;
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
        dispatch!(self.simd, _simd => {
            let (fours, rest) = self.space.scales.as_chunks();
            for [a, b, c, d] in fours {
                products.multiply(|at| f64::from(a[at] * b[at]) * f64::from(c[at] * d[at]));
            }
            for scales in rest {
                products.multiply(|lane| scales[lane].into());
            }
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
    pub fn count(&self, present: u16, tallies: &mut [Tally<S>]) {
        dispatch!(self.simd, simd => self.run_backward(simd, present, &mut [], tallies));
    }

    /// Fills whichever of `posteriors` and `tallies` is not empty.
    #[inline(always)]
    fn run_backward<V: Simd>(
        &self,
        simd: V,
        present: u16,
        posteriors: &mut [Lanes],
        tallies: &mut [Tally<S>],
    ) {
        let (Space { allowed, forward, scales }, one) = (self.space, f32x16::splat(simd, 1.0));
        let mut backward = [within(simd, present, one); S];
        for (index, (site, &allowed)) in self.sites.iter().zip(allowed).enumerate().rev() {
            let rescale = one / f32x16::load_array_ref(simd, &scales[index]);
            let (mut onward, mut entering) = (backward, backward);
            for to in 0..S {
                onward[to] *= emission(simd, site.alt[to], allowed) * rescale;
                entering[to] = onward[to] * site.steps_to(to)[1];
                onward[to] *= site.steps_to(to)[0];
            }
            let mut states = backward;
            if let Some(Tally(sums)) = tallies.get_mut(index) {
                for (state, before) in states.iter_mut().zip(&forward[index]) {
                    *state = f32x16::load_array_ref(simd, before);
                }
                let elsewhere = others(states);
                for (to, [stays, entries, alt]) in sums.iter_mut().enumerate() {
                    let (stayed, entered) = (states[to] * onward[to], elsewhere[to] * entering[to]);
                    add_folded(simd, stays, stayed);
                    add_folded(simd, entries, entered);
                    add_folded(simd, alt, within(simd, allowed[1], stayed + entered));
                }
            } else if let Some(posterior) = posteriors.get_mut(index) {
                for (state, after) in states.iter_mut().zip(&forward[index + 1]) {
                    *state *= f32x16::load_array_ref(simd, after);
                }
                let mut alt = states;
                alt.iter_mut().zip(site.alt).for_each(|(alt, own)| *alt *= own);
                let may_be_ref = mask32x16::from_bitmask(simd, allowed[0].into());
                within(simd, allowed[1], may_be_ref.select(added(alt) / added(states), one))
                    .store_array(posterior);
            }
            backward = others(entering);
            backward.iter_mut().zip(onward).for_each(|(backward, staying)| *backward += staying);
        }
    }
}

impl<const S: usize> Tally<S> {
    pub const ZERO: Self = Self([[[0.0; 4]; 3]; S]);

    pub fn counts(&self) -> Counts<S> {
        let [stays, entries, alt] = from_fn(|kind| self.0.map(|own| own[kind].iter().sum()));
        Counts { stays, entries, alt }
    }
}

impl<const S: usize> Counts<S> {
    pub const ZERO: Self = Self { stays: [0.0; S], entries: [0.0; S], alt: [0.0; S] };

    pub fn add(&mut self, other: &Self) {
        for state in 0..S {
            self.stays[state] += other.stays[state];
            self.entries[state] += other.entries[state];
            self.alt[state] += other.alt[state];
        }
    }
}
