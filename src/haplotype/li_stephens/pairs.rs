//! The diploid form of the kernel: a state is an ordered pair of templates.
//!
//! Each haplotype switches on its own, so a step needs only the row and column sums of the last
//! matrix and costs O(templates²). Templates sit in slots, and a slot may take a new template
//! between two sites; what the old one had is then reachable only by a switch.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::Array3;
use rand::RngExt;

use super::{
    LiStephens,
    kernel::{self, Group, quarter_mask, values, values_mut},
};
use crate::{
    Context, Error, Random, Result,
    data::{Window, bit},
    haplotype::Observed,
    stats::{Product, draw_index},
};

/// Two switches and two mismatches can meet in one state, so this is larger than the haploid scale.
const SCALE: f32 = 1.0e24;

/// Exact posteriors keep a matrix for every site, up to this many bytes.
const MAX_EXACT_BYTES: usize = 1 << 30;

/// The probability of a call from each pair of template alleles.
pub type PairEmission = [[f32; 2]; 2];

/// The emission of a call, from those of its alleles, in this order or, if it is `unphased`, in either.
pub fn pair_emission([a, b]: [[f32; 2]; 2], unphased: bool) -> PairEmission {
    [0, 1].map(|j| [0, 1].map(|k| a[j] * b[k] + if unphased { b[j] * a[k] } else { 0.0 }))
}

/// One site, and the gap before it.
#[derive(Clone, Copy)]
pub struct PairStep<'a> {
    pub switch: f32,
    /// The weight of the template in each slot.
    pub weights: &'a [Group],
    /// 1 for a slot that holds the template that it held at the site before, otherwise 0.
    pub retained: &'a [Group],
    pub alleles: &'a [u64],
    pub emission: PairEmission,
}

/// The forward probability of each pair of slots.
#[derive(Clone, Default)]
pub struct PairState {
    cells: Vec<Group>,
    row_sums: Vec<Group>,
    column_sums: Vec<Group>,
    total: f32,
}

impl PairState {
    /// The state before any site. The first step from it must have a switch probability of 1.
    pub fn start(slots: usize) -> Self {
        let sums = vec![Group::ZERO; slots.div_ceil(64)];
        Self {
            cells: vec![Group::ZERO; slots * sums.len()],
            row_sums: sums.clone(),
            column_sums: sums,
            total: SCALE,
        }
    }

    fn row(&self, slot: usize) -> &[f32] {
        values(&self.cells[slot * self.row_sums.len()..][..self.row_sums.len()])
    }

    fn slots(&self) -> usize {
        self.cells.len() / self.row_sums.len()
    }

    /// Becomes `from`, one step on. While every emission so far is `symmetric`, so is the matrix.
    pub fn advance(&mut self, simd: Level, from: &Self, step: &PairStep, symmetric: bool) {
        self.cells.resize(from.cells.len(), Group::ZERO);
        self.row_sums.resize(from.row_sums.len(), Group::ZERO);
        self.column_sums.resize(from.row_sums.len(), Group::ZERO);
        dispatch!(simd, simd => self.fill(simd, from, step, symmetric));
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, from: &Self, step: &PairStep, symmetric: bool) {
        let (switch, rescale) = (step.switch, SCALE / from.total);
        let neither = (1.0 - switch) * (1.0 - switch) * rescale;
        let (one, both) = ((1.0 - switch) * switch * rescale, switch * SCALE * switch);
        let zero = f32x16::splat(simd, 0.0);
        let (groups, slots) = (self.row_sums.len(), self.slots());
        let (weights, retained) = (&values(step.weights)[..slots], &values(step.retained)[..slots]);
        let row_sums = &values(&from.row_sums)[..slots];
        let mut total = zero;
        for group in 0..groups {
            // By the allele of the row's template: the factors of its cell, weight and sum.
            let mut factors = [[[zero; 4]; 3]; 3];
            for quarter in 0..4 {
                let (weight, retained) = (
                    step.weights[group].load(simd, quarter),
                    step.retained[group].load(simd, quarter),
                );
                let arriving =
                    from.column_sums[group].load(simd, quarter) * retained * one + weight * both;
                for (factors, [on_ref, on_alt]) in factors.iter_mut().zip(step.emission) {
                    let has_alt = quarter_mask(simd, step.alleles[group], quarter);
                    let emission =
                        has_alt.select(f32x16::splat(simd, on_alt), f32x16::splat(simd, on_ref));
                    factors[0][quarter] = emission * retained * neither;
                    factors[1][quarter] = emission * arriving;
                    factors[2][quarter] = emission * weight;
                }
            }
            let mut sums = [zero; 4];
            let cells = from.cells[group..]
                .iter()
                .step_by(groups)
                .zip(self.cells[group..].iter_mut().step_by(groups));
            for (slot, (from, to)) in cells.take(slots).enumerate() {
                let allele = usize::from(bit(step.alleles, slot));
                // The third set of factors is all zeros.
                let staying = &factors[if retained[slot] > 0.0 { allele } else { 2 }][0];
                let [_, first_switches, second_switches] = &factors[allele];
                let leaving = row_sums[slot] * retained[slot] * one;
                for quarter in 0..4 {
                    let switched = first_switches[quarter] * weights[slot]
                        + second_switches[quarter] * leaving;
                    let value = from.load(simd, quarter) * staying[quarter] + switched;
                    value.store_array(&mut to.0[quarter]);
                    sums[quarter] += value;
                }
            }
            for (sum, to) in sums.into_iter().zip(&mut self.column_sums[group].0) {
                sum.store_array(to);
                total += sum;
            }
        }
        self.total = total.reduce_sum();
        if symmetric {
            return self.row_sums.copy_from_slice(&self.column_sums);
        }
        for (row, sum) in self.cells.chunks(groups).zip(values_mut(&mut self.row_sums)) {
            let mut lanes = zero;
            for group in row {
                lanes += (group.load(simd, 0) + group.load(simd, 1))
                    + (group.load(simd, 2) + group.load(simd, 3));
            }
            *sum = lanes.reduce_sum();
        }
    }

    /// Draws a pair of slots in proportion to this state.
    pub fn draw(&self, random: &mut Random) -> [usize; 2] {
        let first = draw_index(values(&self.row_sums).iter().copied(), self.total, random.random());
        [first, self.draw_second(first, random)]
    }

    fn draw_second(&self, first: usize, random: &mut Random) -> usize {
        draw_index(self.row(first).iter().copied(), values(&self.row_sums)[first], random.random())
    }

    /// Draws the pair at this state's site, given the pair one `step` later.
    pub fn draw_before(
        &self,
        step: &PairStep,
        [first, second]: [usize; 2],
        random: &mut Random,
    ) -> [usize; 2] {
        let stays = |slot: usize| (1.0 - step.switch) * values(step.retained)[slot];
        let arrives = |slot: usize| step.switch * values(step.weights)[slot];
        let column_sum = values(&self.column_sums)[second];
        let ways = [
            self.row(first)[second] * stays(first) * stays(second),
            values(&self.row_sums)[first] * stays(first) * arrives(second),
            column_sum * arrives(first) * stays(second),
            self.total * arrives(first) * arrives(second),
        ];
        match draw_index(ways.into_iter(), ways.iter().sum(), random.random()) {
            0 => [first, second],
            1 => [first, self.draw_second(first, random)],
            2 => [
                draw_index(
                    (0..self.slots()).map(|slot| self.row(slot)[second]),
                    column_sum,
                    random.random(),
                ),
                second,
            ],
            _ => self.draw(random),
        }
    }
}

/// See [`LiStephens::genotype_posteriors`].
pub fn exact_posteriors(
    model: &LiStephens,
    window: &Window,
    observed: &Observed,
    context: &Context,
) -> Result<(Vec<f64>, Array3<f32>)> {
    let (sites, slots, samples) =
        (window.rows.len(), window.alleles.columns(), observed.haplotypes() / 2);
    if sites.saturating_mul(slots * slots.next_multiple_of(64)) > MAX_EXACT_BYTES / 4 {
        return Err(Error::usage(format!(
            "exact genotype posteriors for {sites} sites of {slots} haplotypes need over 1 GiB; use predict"
        )));
    }
    let filled = |value: f32| {
        let mut vector = vec![Group::ZERO; slots.div_ceil(64)];
        values_mut(&mut vector)[..slots].fill(value);
        vector
    };
    let (weights, retained) = (filled(1.0 / slots as f32), filled(1.0));
    let switches = kernel::switches(&model.places(window.positions_cm.iter().copied()));
    let emission_of = |call: [Option<bool>; 2], unphased: bool| {
        pair_emission(call.map(|allele| kernel::emission(allele, model.mismatch as f32)), unphased)
    };

    let results = context.map(samples, |sample| {
        let call = |site: usize| match observed.sites.binary_search(&site) {
            Ok(index) => [0, 1].map(|side| observed.get(index, 2 * sample + side)),
            Err(_) => [None; 2],
        };
        let advance = |from: &PairState, site: usize, gap: usize, call: [Option<bool>; 2]| {
            // One allele and one missing is "at least one": either order, less the overlap.
            let mut emission = emission_of(call, call[0] != call[1]);
            if let [Some(allele), None] | [None, Some(allele)] = call {
                let overlap = emission_of([Some(allele); 2], false);
                emission = [0, 1].map(|j| [0, 1].map(|k| emission[j][k] - overlap[j][k]));
            }
            let step = PairStep {
                switch: switches[gap],
                weights: &weights,
                retained: &retained,
                alleles: window.alleles.row(site),
                emission,
            };
            let mut to = PairState::default();
            to.advance(context.simd(), from, &step, true);
            to
        };

        // What the sites to the right say about each site, with the site's own call left out.
        let mut from_right = vec![PairState::default(); sites];
        let mut state = PairState::start(slots);
        for site in (0..sites).rev() {
            from_right[site] = advance(&state, site, site + 1, [None; 2]);
            state = advance(&state, site, site + 1, call(site));
        }

        let (mut likelihood, mut posteriors) = (Product::default(), Vec::with_capacity(sites));
        state = PairState::start(slots);
        for (site, right) in from_right.iter().enumerate() {
            let left = advance(&state, site, site, [None; 2]);
            let mut by_alleles = [[0.0_f64; 2]; 2];
            for first in 0..slots {
                let sums = &mut by_alleles[usize::from(window.alleles.get(site, first))];
                for (second, (&l, &r)) in
                    left.row(first).iter().zip(right.row(first)).take(slots).enumerate()
                {
                    sums[usize::from(window.alleles.get(site, second))] +=
                        f64::from(l) * f64::from(r);
                }
            }
            let genotypes = [[false, false], [false, true], [true, true]].map(|genotype| {
                let fits = |order: [usize; 2]| {
                    (0..2).all(|side| call(site)[side].is_none_or(|a| a == genotype[order[side]]))
                };
                let emission = emission_of(genotype.map(Some), genotype[0] != genotype[1]);
                let terms = emission.as_flattened().iter().zip(by_alleles.as_flattened());
                f64::from(fits([0, 1]) || fits([1, 0]))
                    * terms.map(|(&e, p)| f64::from(e) * p).sum::<f64>()
            });
            posteriors.push(genotypes.map(|p| (p / genotypes.iter().sum::<f64>()) as f32));
            state = advance(&state, site, site, call(site));
            likelihood.multiply(f64::from(state.total / SCALE));
        }
        Ok((likelihood.ln(), posteriors))
    })?;
    let posteriors = Array3::from_shape_fn((sites, samples, 3), |(site, sample, count)| {
        results[sample].1[site][count]
    });
    Ok((results.iter().map(|result| result.0).collect(), posteriors))
}
