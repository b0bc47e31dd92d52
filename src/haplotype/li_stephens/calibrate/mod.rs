//! The choice of the recombination scale and the mismatch rate for one set of typed sites.
//!
//! Some panel samples are held out and imputed at untyped probe sites, just as targets are, and a
//! search finds the two rates with the least squared error in dosage. The targets' calls play no
//! part, so a sample's result does not depend on its batch.

mod stretch;
mod trial;

use std::ops::Range;

use rand::seq::SliceRandom;

use super::LiStephens;
use crate::{Context, Result, data::Contig, haplotype::ImputeOptions};
use stretch::{SAMPLED_CHUNKS, Stretch, spread, stretches};
use trial::{Fold, Rates, Scratch, TRIAL_SAMPLES, Trial};

/// Held-out samples times typed sites, over all stretches: the cost of trying a pair of rates.
const SAMPLE_SITES: usize = 12_000;
const MOST_SAMPLES: usize = 96;

/// At most one sample in this many is held out at a time.
const FOLDS: usize = 8;

/// Below this, one genotyping error in a target would count for too much.
const MISMATCH_BOUNDS: (f64, f64) = (1e-3, 0.1);

/// With a map, rates fitted to every site add almost nothing to the calibrated scale.
pub fn ignores_fit(contig: &Contig, options: &ImputeOptions) -> bool {
    options.calibrate && contig.has_map()
}

/// The model with its rates chosen for the contig's sites `typed`.
pub fn calibrate(
    fitted: &LiStephens,
    contig: &Contig,
    typed: &[usize],
    options: &ImputeOptions,
    context: &Context,
) -> Result<LiStephens> {
    let unfitted = LiStephens::unfitted(contig.haplotypes());
    let base = if ignores_fit(contig, options) { &unfitted } else { fitted };
    let owners = contig.owners();
    let columns: Vec<_> = (0..owners.len()).collect();
    let samples: Vec<_> = columns.chunk_by(|&a, &b| owners[a] == owners[b]).collect();
    if samples.len() < FOLDS {
        return Ok(base.clone());
    }

    context.stage("calibrating", 0);
    let spans = stretches(typed.len());
    let mut stretches =
        context.map_each(spans, |span| Stretch::load(contig, typed, span, &base.rho, context))?;
    stretches.retain(|stretch| !stretch.probes.is_empty());
    let mut plans = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        let mut chosen = samples.clone();
        chosen.shuffle(&mut context.random("calibrate", index as u64));
        chosen.truncate(
            (SAMPLE_SITES / stretches.len() / stretch.typed.rows.len()).min(MOST_SAMPLES),
        );
        plans.extend(
            chosen.chunks(samples.len() / FOLDS).map(|held_out| (index, held_out.to_vec())),
        );
    }
    if plans.is_empty() {
        return Ok(base.clone());
    }
    let folds = context.map_each(&plans, |(index, held_out)| {
        Fold::new(&stretches[*index], &held_out.concat(), context)
    })?;
    let groups = plans.iter().zip(&folds).flat_map(|((index, held_out), fold)| {
        held_out.chunks(TRIAL_SAMPLES).map(move |samples| (*index, fold, samples))
    });
    let trials = context.map_each(groups, |(index, fold, samples)| {
        Ok((index, Trial::new(&stretches[index], fold, samples, options, context)?))
    })?;

    let error = |every: usize, ln_scale: f64, ln_mismatch: f64| {
        let (scale, mismatch) = (libm::exp(ln_scale), libm::exp(ln_mismatch) as f32);
        let rates =
            Vec::from_iter(stretches.iter().map(|own| Rates::new(own, scale, mismatch, context)));
        let errors =
            context.map_with(trials.len().div_ceil(every), Scratch::default, |scratch, pick| {
                let (index, trial) = &trials[pick * every];
                Ok(trial.error(&rates[*index], scratch))
            })?;
        Ok(errors.iter().sum())
    };
    let (scales, mismatches) =
        (-8.0..6.0, libm::log(MISMATCH_BOUNDS.0)..libm::log(MISMATCH_BOUNDS.1));
    let ln_mismatch = libm::log(0.003);
    // Livestock are far from the starting point, so a few trials first find the neighbourhood.
    let ln_scale = descend(0.0, 1.6, &scales, |x| error(trials.len().div_ceil(2), x, ln_mismatch))?;
    let ln_scale = descend(ln_scale, 0.8, &scales, |x| error(1, x, ln_mismatch))?;
    let ln_mismatch = descend(ln_mismatch, 1.5, &mismatches, |y| error(1, ln_scale, y))?;

    LiStephens::new(base.rho.scaled(libm::exp(ln_scale)), libm::exp(ln_mismatch))
}

/// Walks downhill in fixed steps, then takes the bottom of the parabola through the last three points.
fn descend(
    mut x: f64,
    step: f64,
    bounds: &Range<f64>,
    error: impl Fn(f64) -> Result<f64>,
) -> Result<f64> {
    let mut near = [error(x - step)?, error(x)?, error(x + step)?];
    while bounds.contains(&x) {
        if near[0] < near[1] && near[0] <= near[2] {
            x -= step;
            near = [error(x - step)?, near[0], near[1]];
        } else if near[2] < near[1] {
            x += step;
            near = [near[1], near[2], error(x + step)?];
        } else {
            let curvature = near[0] - 2.0 * near[1] + near[2];
            x += if curvature > 0.0 { 0.5 * step * (near[0] - near[2]) / curvature } else { 0.0 };
            break;
        }
    }
    Ok(x.clamp(bounds.start, bounds.end))
}

/// By how much a panel haplotype has more singletons than a new one would share with the panel.
///
/// A haplotype that is left out shares as singletons the alleles that were doubletons, so the ratio
/// is `n₁ / 2n₂` (Good and Turing). It is 1 for sites chosen as common, and about 2 in human sequence.
pub fn singleton_excess(contig: &Contig, context: &Context) -> Result<f32> {
    // So that a few sites do not count as evidence.
    const PRIOR_SITES: f32 = 100.0;
    let index = contig.chunks.index();
    let counts = context.map_each(spread(index.len(), SAMPLED_CHUNKS), |chunk| {
        let alleles = contig.chunks.calls(&index[chunk])?.alleles;
        Ok([1, 2].map(|count| {
            (0..alleles.counts().len()).filter(|&site| alleles.minor_count(site) == count).count()
        }))
    })?;
    let [singletons, doubletons] =
        [0, 1].map(|class| counts.iter().map(|counts| counts[class]).sum::<usize>() as f32);
    Ok(((singletons + PRIOR_SITES) / (2.0 * doubletons + PRIOR_SITES) - 1.0).clamp(0.0, 2.0))
}
