//! Haplotypes side by side in SIMD lanes, for models with few states.

use super::Observed;
use crate::{Context, Error, Result};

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

/// Fills `out` with a row of posteriors for each site, from those of each batch.
pub(super) fn collect_posteriors(
    observed: &Observed,
    out: &mut [f32],
    context: &Context,
    batch: impl Fn(usize) -> Vec<[f32; LANES]> + Sync,
) -> Result<()> {
    let haplotypes = observed.haplotypes();
    let batches = context.map(haplotypes.div_ceil(LANES), |index| Ok(batch(index)))?;
    for (site, row) in out.chunks_mut(haplotypes.max(1)).enumerate() {
        let (whole, rest) = row.as_chunks_mut();
        whole.iter_mut().zip(&batches).for_each(|(cells, batch)| *cells = batch[site]);
        rest.copy_from_slice(&batches[batches.len() - 1][site][..rest.len()]);
    }
    Ok(())
}

/// Fails unless a model of `sites` sites covers these rows of its contig.
pub(super) fn check_rows(rows: &[usize], sites: usize) -> Result<()> {
    let fits = rows.is_sorted_by(|a, b| a < b) && rows.last().is_none_or(|&last| last < sites);
    fits.then_some(())
        .ok_or_else(|| Error::input("the model was fitted to other sites than the panel has"))
}
