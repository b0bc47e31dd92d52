//! The forward and backward passes of a small HMM, for 16 haplotypes at a time.

use std::array::from_fn;

use fearless_simd::{Level, dispatch, f32x16, mask32x16, prelude::*};

use super::Site;
use crate::{haplotype::lanes::LANES, stats::Product};

/// Expected counts at one site.
#[derive(Clone, Copy)]
pub struct Counts<const S: usize> {
    pub transitions: [[f32; S]; S],
    /// The ALT alleles that each state emits.
    pub alt: [f32; S],
}

/// A finished forward pass.
pub struct Pass<'a, const S: usize> {
    simd: Level,
    sites: &'a [Site<S>],
    /// The lanes that may have REF, and ALT, at each site.
    allowed: &'a [[u16; 2]],
    /// Before each site and after the last: the probability of each state given the sites so far.
    forward: Vec<[[f32; LANES]; S]>,
    /// The probability of each site's observation given those before.
    scales: Vec<[f32; LANES]>,
}

/// The probability in each state of an allowed REF, and of an allowed ALT.
#[inline(always)]
fn emissions<V: Simd>(simd: V, alt: f32, allowed: [u16; 2]) -> [f32x16<V>; 2] {
    let zero = f32x16::splat(simd, 0.0);
    [
        mask32x16::from_bitmask(simd, allowed[0].into())
            .select(f32x16::splat(simd, 1.0 - alt), zero),
        mask32x16::from_bitmask(simd, allowed[1].into()).select(f32x16::splat(simd, alt), zero),
    ]
}

impl<'a, const S: usize> Pass<'a, S> {
    pub fn forward(simd: Level, sites: &'a [Site<S>], allowed: &'a [[u16; 2]]) -> Self {
        let forward = vec![[[1.0 / S as f32; LANES]; S]; sites.len() + 1];
        let mut pass =
            Self { simd, sites, allowed, forward, scales: vec![[0.0; LANES]; sites.len()] };
        dispatch!(simd, simd => pass.run_forward(simd));
        pass
    }

    #[inline(always)]
    fn run_forward<V: Simd>(&mut self, simd: V) {
        let zero = f32x16::splat(simd, 0.0);
        for (index, (site, &allowed)) in self.sites.iter().zip(self.allowed).enumerate() {
            let (mut next, mut total) = ([zero; S], zero);
            for (to, next) in next.iter_mut().enumerate() {
                for from in 0..S {
                    *next += f32x16::load_array_ref(simd, &self.forward[index][from])
                        * site.transition[from][to];
                }
                let [reference, alternate] = emissions(simd, site.alt[to], allowed);
                *next *= reference + alternate;
                total += *next;
            }
            total.store_array(&mut self.scales[index]);
            for (next, saved) in next.into_iter().zip(&mut self.forward[index + 1]) {
                (next / total).store_array(saved);
            }
        }
    }

    pub fn log_likelihoods(&self) -> [f64; LANES] {
        let mut products = [Product::default(); LANES];
        for scales in &self.scales {
            products
                .iter_mut()
                .zip(scales)
                .for_each(|(product, &scale)| product.multiply(scale.into()));
        }
        products.map(|product| product.ln())
    }

    /// The probability of ALT at each site.
    pub fn posteriors(&self) -> Vec<[f32; LANES]> {
        let mut posteriors = vec![[0.0; LANES]; self.sites.len()];
        dispatch!(self.simd, simd => self.run_backward(simd, u16::MAX, &mut posteriors, &mut []));
        posteriors
    }

    /// Adds the expected counts of the `present` lanes to those of each site.
    pub fn count(&self, present: u16, counts: &mut [Counts<S>]) {
        dispatch!(self.simd, simd => self.run_backward(simd, present, &mut [], counts));
    }

    /// Fills whichever of `posteriors` and `counts` is not empty.
    #[inline(always)]
    fn run_backward<V: Simd>(
        &self,
        simd: V,
        present: u16,
        posteriors: &mut [[f32; LANES]],
        counts: &mut [Counts<S>],
    ) {
        let zero = f32x16::splat(simd, 0.0);
        let mut backward = [mask32x16::from_bitmask(simd, present.into())
            .select(f32x16::splat(simd, 1.0), zero); S];
        for (index, (site, &allowed)) in self.sites.iter().zip(self.allowed).enumerate().rev() {
            let rescale =
                f32x16::splat(simd, 1.0) / f32x16::load_array_ref(simd, &self.scales[index]);
            let (mut earlier, mut alt, mut all) = ([zero; S], zero, zero);
            for (to, &backward) in backward.iter().enumerate() {
                let [reference, alternate] = emissions(simd, site.alt[to], allowed);
                let (onward, mut arriving) = (backward * rescale, zero);
                for (from, earlier) in earlier.iter_mut().enumerate() {
                    let (before, moving) = (
                        f32x16::load_array_ref(simd, &self.forward[index][from]),
                        site.transition[from][to],
                    );
                    let path = (reference + alternate) * onward * moving;
                    *earlier += path;
                    arriving += before * moving;
                    if let Some(counts) = counts.get_mut(index) {
                        counts.transitions[from][to] += (before * path).reduce_sum();
                    }
                }
                let emitted = arriving * onward * alternate;
                (alt, all) = (alt + emitted, all + emitted + arriving * onward * reference);
                if let Some(counts) = counts.get_mut(index) {
                    counts.alt[to] += emitted.reduce_sum();
                }
            }
            if let Some(posterior) = posteriors.get_mut(index) {
                (alt / all).store_array(posterior);
            }
            backward = earlier;
        }
    }
}

impl<const S: usize> Counts<S> {
    pub const ZERO: Self = Self { transitions: [[0.0; S]; S], alt: [0.0; S] };

    pub fn add(&mut self, other: &Self) {
        self.transitions =
            from_fn(|from| from_fn(|to| self.transitions[from][to] + other.transitions[from][to]));
        self.alt = from_fn(|state| self.alt[state] + other.alt[state]);
    }

    /// The haplotypes that are in a state.
    pub fn visits(&self, state: usize) -> f32 {
        self.transitions.iter().map(|row| row[state]).sum()
    }
}
