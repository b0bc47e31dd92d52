//! The forward and backward passes of one haplotype, with a cluster in each SIMD lane.

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use hapweave::Result;

use crate::chain::{Chain, LANES, zeros};

/// The expected counts that one round of fitting needs, laid out as a [`Chain`]'s rows.
pub struct Counts {
    pub jumps: Vec<f32>,
    /// Of haplotypes with REF, and with ALT.
    pub members: [Vec<f32>; 2],
}

/// One thread's space for the passes over a chain.
pub struct Passes<'a> {
    simd: Level,
    chain: &'a Chain,
    /// Before each site and after the last: the chance of each cluster given the alleles so far.
    forward: Vec<f32>,
    /// The chance of each site's allele given those before.
    scales: Vec<f32>,
    backward: Vec<f32>,
}

#[inline(always)]
fn vectors(row: &[f32]) -> &[[f32; LANES]] {
    row.as_chunks().0
}

/// The chance of an allele is `offset + slope × alt`.
#[inline(always)]
fn emission(allele: Option<bool>) -> (f32, f32) {
    [(1.0, -1.0), (0.0, 1.0), (1.0, 0.0)][allele.map_or(2, usize::from)]
}

#[inline(always)]
fn add<S: Simd>(simd: S, sums: &mut [f32], index: usize, vector: f32x16<S>) {
    let sum = &mut sums.as_chunks_mut().0[index];
    (f32x16::load_array_ref(simd, sum) + vector).store_array(sum);
}

impl<'a> Passes<'a> {
    pub fn new(chain: &'a Chain, simd: Level) -> Result<Self> {
        let (forward, scales) = (zeros((chain.sites() + 1) * chain.width)?, zeros(chain.sites())?);
        Ok(Self { simd, chain, forward, scales, backward: zeros(chain.width)? })
    }

    /// Runs forward from the clusters `before` the first site, which may be empty if it never stays.
    pub fn forward(&mut self, before: &[f32], alleles: &[Option<bool>]) {
        self.forward[..before.len()].copy_from_slice(before);
        dispatch!(self.simd, simd => self.run_forward(simd, alleles));
    }

    #[inline(always)]
    fn run_forward<S: Simd>(&mut self, simd: S, alleles: &[Option<bool>]) {
        let (chain, load) = (self.chain, |values| f32x16::load_array(simd, values));
        for (site, &allele) in alleles.iter().enumerate() {
            let ((offset, slope), row) = (emission(allele), chain.row(site));
            let (before, after) =
                self.forward[row.start..][..2 * chain.width].split_at_mut(chain.width);
            let (after, mut sum) = (after.as_chunks_mut().0, f32x16::splat(simd, 0.0));
            let parameters = vectors(&chain.jump[row.clone()]).iter().zip(vectors(&chain.alt[row]));
            for ((after, &before), (&jump, &alt)) in
                after.iter_mut().zip(vectors(before)).zip(parameters)
            {
                let joint =
                    (load(before) * chain.stay[site] + load(jump)) * (load(alt) * slope + offset);
                joint.store_array(after);
                sum += joint;
            }
            self.scales[site] = sum.reduce_sum();
            let inverse = self.scales[site].recip();
            after.iter_mut().for_each(|after| (load(*after) * inverse).store_array(after));
        }
    }

    /// The natural logarithm of the probability of the alleles of the last forward pass.
    pub fn log_likelihood(&self) -> f64 {
        // No scale is under 1e-4, so a product of 64 stays within an f64.
        let product = |scales: &[f32]| scales.iter().map(|&scale| f64::from(scale)).product();
        self.scales.chunks(64).map(|scales| libm::log(product(scales))).sum()
    }

    /// The chance of each cluster at the last site.
    pub fn last(&self) -> &[f32] {
        &self.forward[self.chain.row(self.chain.sites())]
    }

    /// After a forward pass, adds the haplotype's share to `counts`.
    pub fn count(&mut self, alleles: &[Option<bool>], counts: &mut Counts) {
        dispatch!(self.simd, simd => self.run_backward(simd, alleles, 0, Some(counts), |_, _| ()));
    }

    /// After a forward pass, hands `found` the chance of ALT at each site from the last to `first`.
    pub fn predict(
        &mut self,
        alleles: &[Option<bool>],
        first: usize,
        found: impl FnMut(usize, f32),
    ) {
        dispatch!(self.simd, simd => self.run_backward(simd, alleles, first, None, found));
    }

    #[inline(always)]
    fn run_backward<S: Simd>(
        &mut self,
        simd: S,
        alleles: &[Option<bool>],
        first: usize,
        mut counts: Option<&mut Counts>,
        mut found: impl FnMut(usize, f32),
    ) {
        let (chain, load) = (self.chain, |values| f32x16::load_array(simd, values));
        self.backward.fill(1.0);
        let backward = self.backward.as_chunks_mut().0;
        for (site, &allele) in alleles.iter().enumerate().skip(first).rev() {
            let ((offset, slope), row) = (emission(allele), chain.row(site));
            let (inverse, forward) =
                (self.scales[site].recip(), vectors(&self.forward[chain.row(site + 1)]));
            let parameters =
                vectors(&chain.jump[row.clone()]).iter().zip(vectors(&chain.alt[row.clone()]));
            let (mut jumped, mut expected) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for (index, ((backward, &forward), (&jump, &alt))) in
                backward.iter_mut().zip(forward).zip(parameters).enumerate()
            {
                let member = load(forward) * load(*backward);
                let onward = load(*backward) * (load(alt) * slope + offset) * inverse;
                let arrival = onward * load(jump);
                (onward * chain.stay[site]).store_array(backward);
                jumped += arrival;
                expected += member * load(alt);
                if let Some((counts, allele)) = counts.as_mut().zip(allele) {
                    add(simd, &mut counts.jumps[row.clone()], index, arrival);
                    add(simd, &mut counts.members[usize::from(allele)][row.clone()], index, member);
                }
            }
            let jumped = jumped.reduce_sum();
            backward.iter_mut().for_each(|own| (load(*own) + jumped).store_array(own));
            if counts.is_none() {
                found(site, allele.map_or_else(|| expected.reduce_sum().min(1.0), f32::from));
            }
        }
    }
}
