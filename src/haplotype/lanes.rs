//! Haplotypes side by side in SIMD lanes, for models with few states.

use std::ops::Range;

use ndarray::Array2;

use super::Observed;
use crate::{Context, Error, Result, data::BitMatrix, error::try_filled};

/// The haplotypes in a batch. Fixed, so that results do not depend on the SIMD level.
pub(super) const LANES: usize = 16;

/// A product of many factors in each lane.
pub(super) struct Products {
    recent: [f64; LANES],
    /// The logarithm of the factors that were set aside, lest `recent` leave its range.
    earlier: [f64; LANES],
}

impl Products {
    pub fn new() -> Self {
        Self { recent: [1.0; LANES], earlier: [0.0; LANES] }
    }

    /// Multiplies by factors between 10⁻¹⁵⁰ and 10¹⁵⁰. A lane's result does not depend on the others.
    #[inline(always)]
    pub fn multiply(&mut self, factor: impl Fn(usize) -> f64) {
        let (is_safe, mut all_safe) = (|own: f64| (1e-100 < own) & (own < 1e100), true);
        for (lane, recent) in self.recent.iter_mut().enumerate() {
            *recent *= factor(lane);
            all_safe &= is_safe(*recent);
        }
        if !all_safe {
            for (recent, earlier) in self.recent.iter_mut().zip(&mut self.earlier) {
                if !is_safe(*recent) {
                    *earlier += libm::log(std::mem::replace(recent, 1.0));
                }
            }
        }
    }

    pub fn ln(&self) -> [f64; LANES] {
        std::array::from_fn(|lane| self.earlier[lane] + libm::log(self.recent[lane]))
    }
}

/// The bits of one batch in one row.
#[inline(always)]
pub(super) fn batch_bits(matrix: &BitMatrix, row: usize, batch: usize) -> u16 {
    (matrix.row(row)[batch / 4] >> (LANES * (batch % 4))) as u16
}

/// Which lanes may have REF, and which ALT, at the observed site `index`.
#[inline(always)]
pub(super) fn allowed(observed: &Observed, index: usize, batch: usize) -> [u16; 2] {
    let [alleles, missing] =
        [&observed.alleles, &observed.missing].map(|plane| batch_bits(plane, index, batch));
    [!alleles | missing, alleles | missing]
}

/// A log-likelihood for each haplotype, from those of each batch.
pub(super) fn collect_likelihoods(
    observed: &Observed,
    context: &Context,
    batch: impl Fn(usize) -> [f64; LANES] + Sync,
) -> Result<Vec<f64>> {
    let mut all = context
        .map(observed.haplotypes().div_ceil(LANES), |index| Ok(batch(index)))?
        .into_flattened();
    all.truncate(observed.haplotypes());
    Ok(all)
}

/// Posteriors with a row for each `wanted` site, from those of each batch.
pub(super) fn collect_posteriors(
    observed: &Observed,
    wanted: &Range<usize>,
    context: &Context,
    batch: impl Fn(usize) -> Vec<[f32; LANES]> + Sync,
) -> Result<Array2<f32>> {
    let haplotypes = observed.haplotypes();
    let batches = context.map(haplotypes.div_ceil(LANES), |index| Ok(batch(index)))?;
    let mut values = try_filled(0.0, wanted.len() * haplotypes)?;
    for (site, row) in values.chunks_mut(haplotypes.max(1)).enumerate() {
        row.chunks_mut(LANES)
            .zip(&batches)
            .for_each(|(cells, batch)| cells.copy_from_slice(&batch[site][..cells.len()]));
    }
    Array2::from_shape_vec((wanted.len(), haplotypes), values).map_err(Error::usage)
}

/// Fails unless a model of `sites` sites covers these rows of its contig.
pub(super) fn check_rows(rows: &[usize], sites: usize) -> Result<()> {
    let fits = rows.is_sorted_by(|a, b| a < b) && rows.last().is_none_or(|&last| last < sites);
    fits.then_some(())
        .ok_or_else(|| Error::input("the model was fitted to other sites than the panel has"))
}
