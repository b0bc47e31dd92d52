//! The forward and backward passes of a batch of haplotypes, one in each SIMD lane.

use fearless_simd::{Level, Simd, dispatch, f32x16, mask32x16, prelude::*};
use hapweave::Result;

use crate::chain::{Chain, LANES, zeros};

pub type Lanes = [f32; LANES];

/// The lanes that may have REF at a site, and those that may have ALT. `None` if it is not observed.
pub type Allowed = Option<[u16; 2]>;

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
    allowed: Vec<Allowed>,
    /// The chance of each cluster and of a site's alleles, given the alleles before. The sites take
    /// the rows in turn, so only those of the last sites are kept.
    forward: Vec<Lanes>,
    /// The sum of each site's row.
    scales: Vec<Lanes>,
    backward: Vec<Lanes>,
}

/// 1 in these lanes, and 0 in the others.
#[inline(always)]
fn marked<S: Simd>(simd: S, lanes: u16) -> f32x16<S> {
    let mask = mask32x16::from_bitmask(simd, lanes.into());
    mask.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0))
}

/// The chance of an allele is `offset + slope × alt`.
#[inline(always)]
fn emission<S: Simd>(simd: S, [reference, alternate]: [u16; 2]) -> (f32x16<S>, f32x16<S>) {
    (marked(simd, reference), marked(simd, alternate) - marked(simd, reference))
}

impl<'a> Passes<'a> {
    /// A backward pass can cover the last `kept` sites.
    pub fn new(chain: &'a Chain, kept: usize, simd: Level) -> Result<Self> {
        Ok(Self {
            simd,
            chain,
            allowed: zeros(chain.sites())?,
            forward: zeros(kept.max(2) * chain.width)?,
            scales: zeros(chain.sites())?,
            backward: zeros(chain.width)?,
        })
    }

    /// Where the row of `forward` lies that a site has.
    #[inline(always)]
    fn place(&self, site: usize) -> std::ops::Range<usize> {
        self.chain.row(site % (self.forward.len() / self.chain.width))
    }

    /// Runs forward from the clusters `before` the first site, which may be empty if it never stays.
    pub fn forward(&mut self, before: &[Lanes], allowed: impl Fn(usize) -> Allowed) {
        self.allowed.iter_mut().enumerate().for_each(|(site, own)| *own = allowed(site));
        let start = self.forward.len() - self.chain.width;
        self.forward[start..][..before.len()].copy_from_slice(before);
        dispatch!(self.simd, simd => self.run_forward(simd));
    }

    #[inline(always)]
    fn run_forward<S: Simd>(&mut self, simd: S) {
        let (chain, one) = (self.chain, f32x16::splat(simd, 1.0));
        let (mut last, mut scale) = (self.forward.len() - chain.width..self.forward.len(), one);
        for site in 0..chain.sites() {
            let places = [std::mem::replace(&mut last, self.place(site)), last.clone()];
            let [before, after] = self.forward.get_disjoint_mut(places).expect("two rows or more");
            let stay = one * chain.stay[site] / scale;
            let cells = after.iter_mut().zip(&*before).zip(&chain.jump[chain.row(site)]);
            if let Some(allowed) = self.allowed[site] {
                let (offset, slope) = emission(simd, allowed);
                scale = f32x16::splat(simd, 0.0);
                for (((after, before), &jump), &alt) in cells.zip(&chain.alt[chain.row(site)]) {
                    let before = f32x16::load_array_ref(simd, before);
                    let joint = (before * stay + jump) * (slope * alt + offset);
                    joint.store_array(after);
                    scale += joint;
                }
            } else {
                for ((after, before), &jump) in cells {
                    (f32x16::load_array_ref(simd, before) * stay + jump).store_array(after);
                }
                scale = one;
            }
            scale.store_array(&mut self.scales[site]);
        }
    }

    /// The natural logarithm of the probability of one lane's alleles in the last forward pass.
    pub fn log_likelihood(&self, lane: usize) -> f64 {
        // No scale is under 1e-4, so a product of 64 stays within an f64.
        let product = |scales: &[Lanes]| scales.iter().map(|own| f64::from(own[lane])).product();
        self.scales.chunks(64).map(|scales| libm::log(product(scales))).sum()
    }

    /// The chance of each cluster at the last site.
    pub fn last(&self) -> Vec<Lanes> {
        let site = self.chain.sites() - 1;
        let scaled = |own: &Lanes| std::array::from_fn(|lane| own[lane] / self.scales[site][lane]);
        self.forward[self.place(site)].iter().map(scaled).collect()
    }

    /// After a forward pass with no allele missing, adds the share of the `present` lanes to `counts`.
    pub fn count(&mut self, present: u16, counts: &mut Counts) {
        dispatch!(self.simd, simd => self.run_backward(simd, present, 0, Some(counts), |_, _| ()));
    }

    /// After a forward pass, hands `found` the chance of ALT at each site from the last to `first`.
    pub fn predict(&mut self, first: usize, found: impl FnMut(usize, &Lanes)) {
        dispatch!(self.simd, simd => self.run_backward(simd, u16::MAX, first, None, found));
    }

    #[inline(always)]
    fn run_backward<S: Simd>(
        &mut self,
        simd: S,
        present: u16,
        first: usize,
        mut counts: Option<&mut Counts>,
        mut found: impl FnMut(usize, &Lanes),
    ) {
        let (chain, one) = (self.chain, f32x16::splat(simd, 1.0));
        // What a jump adds to every cluster is held apart, until the next site reads them.
        self.backward.fill([0.0; LANES]);
        let mut jumped = marked(simd, present);
        for site in (first..chain.sites()).rev() {
            let (allowed, row) = (self.allowed[site].unwrap_or([u16::MAX; 2]), chain.row(site));
            let inverse = one / f32x16::load_array_ref(simd, &self.scales[site]);
            let (offset, slope) = emission(simd, allowed);
            let (forward, stay) = (&self.forward[self.place(site)], chain.stay[site]);
            let parameters = chain.jump[row.clone()].iter().zip(&chain.alt[row.clone()]);
            let cells = self.backward.iter_mut().zip(forward).zip(parameters);
            let mut expected = f32x16::splat(simd, 0.0);
            let carried = std::mem::replace(&mut jumped, expected);
            for (cell, ((backward, forward), (&jump, &alt))) in row.zip(cells) {
                let later = (f32x16::load_array_ref(simd, backward) + carried) * inverse;
                let member = f32x16::load_array_ref(simd, forward) * later;
                let onward = later * (slope * alt + offset);
                (onward * stay).store_array(backward);
                jumped += onward * jump;
                expected += member * alt;
                if let Some(counts) = &mut counts {
                    counts.jumps[cell] += onward.reduce_sum() * jump;
                    counts.members[0][cell] += (member * offset).reduce_sum();
                    counts.members[1][cell] += (member * (one - offset)).reduce_sum();
                }
            }
            let unknown = mask32x16::from_bitmask(simd, (allowed[0] & allowed[1]).into());
            let mut alt = [0.0; LANES];
            unknown.select(expected.min(one), one - offset).store_array(&mut alt);
            found(site, &alt);
        }
    }
}
