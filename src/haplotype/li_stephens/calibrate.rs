//! The choice of the recombination scale and the mismatch rate for one set of typed sites.
//!
//! Some panel samples are held out and imputed at untyped probe sites, just as targets are, and a
//! search finds the two rates with the least squared error in dosage. The targets' calls play no
//! part, so a sample's result does not depend on its batch.

use std::{borrow::Cow, ops::Range};

use rand::seq::SliceRandom;

use super::{
    LiStephens,
    dosage::Index,
    merge::States,
    select,
    templates::{Haplotype, Templates},
    track::{self, Track},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Chunk, Contig, Curve, PackedRows, Window},
    haplotype::ImputeOptions,
};

/// A contig with more typed sites than this many stretches hold is sampled.
const STRETCHES: usize = 4;
const STRETCH_SITES: usize = 256;

/// Probes and the counts of rare alleles come from at most this many chunks at a time.
const SAMPLED_CHUNKS: usize = 8;

/// The most gaps of a stretch that have probes, and the most probes in a stretch.
const PROBED_GAPS: usize = 48;
const PROBES: usize = 384;

/// A probe's minor allele is on at least one haplotype in this many.
const PROBE_RARITY: usize = 200;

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
        context.map_each(&spans, |span| Stretch::load(contig, typed, span.clone(), context))?;
    stretches.retain(|stretch| !stretch.probes.is_empty());
    let mut plans = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        let mut chosen = samples.clone();
        chosen.shuffle(&mut context.random("calibrate", index as u64));
        chosen.truncate(
            (SAMPLE_SITES / stretches.len() / stretch.typed.rows.len()).min(MOST_SAMPLES),
        );
        plans.extend(
            chosen.chunks(samples.len() / FOLDS).map(|held_out| (stretch, held_out.to_vec())),
        );
    }
    if plans.is_empty() {
        return Ok(base.clone());
    }
    let templates = context.map_each(&plans, |(stretch, held_out)| {
        Templates::new(&stretch.typed, &held_out.concat())
    })?;
    let groups = plans.iter().zip(&templates).flat_map(|((stretch, held_out), templates)| {
        held_out.chunks(8).map(move |samples| (*stretch, templates, samples))
    });
    let trials = context.map_each(groups, |(stretch, templates, samples)| {
        Trial::new(stretch, templates, samples, options, context)
    })?;

    let error = |every: usize, ln_scale: f64, ln_mismatch: f64| {
        let rates = (base, libm::exp(ln_scale), libm::exp(ln_mismatch));
        let errors = context.map_with(
            trials.len().div_ceil(every),
            track::Scratch::default,
            |scratch, index| Ok(trials[index * every].error(rates, scratch, context)),
        )?;
        Ok(errors.iter().sum())
    };
    let (scales, mismatches) =
        (-8.0..6.0, libm::log(MISMATCH_BOUNDS.0)..libm::log(MISMATCH_BOUNDS.1));
    let ln_mismatch = libm::log(0.003);
    // Livestock are far from the starting point, so a few trials first find the neighbourhood.
    let ln_scale = descend(0.0, 1.6, &scales, |x| error(trials.len().div_ceil(2), x, ln_mismatch))?;
    let ln_scale = descend(ln_scale, 0.8, &scales, |x| error(1, x, ln_mismatch))?;
    let ln_mismatch = descend(ln_mismatch, 1.5, &mismatches, |y| error(1, ln_scale, y))?;

    let mut rho = Curve::default();
    for &(position_cm, place) in base.rho.knots() {
        let in_order = rho.push(position_cm, place * libm::exp(ln_scale));
        debug_assert!(in_order);
    }
    LiStephens::new(rho, libm::exp(ln_mismatch))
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

/// Evenly spread runs of the typed sites.
fn stretches(typed: usize) -> Vec<Range<usize>> {
    let count = typed.div_ceil(STRETCH_SITES).min(STRETCHES);
    let stretch = |index: usize| {
        let share = index * typed / count..(index + 1) * typed / count;
        let start = share.start + share.len().saturating_sub(STRETCH_SITES) / 2;
        start..share.end.min(start + STRETCH_SITES)
    };
    (0..count).map(stretch).collect()
}

/// Up to `wanted` evenly spread numbers below `count`.
fn spread(count: usize, wanted: usize) -> impl Iterator<Item = usize> {
    (0..count.min(wanted)).map(move |pick| (2 * pick + 1) * count / (2 * count.min(wanted)))
}

/// A run of typed sites, with the untyped sites at which predictions are tested.
struct Stretch {
    typed: Window,
    /// The gap of each probe, and its place in cM.
    probes: Vec<(usize, f64)>,
    probe_rows: PackedRows,
    probe_alleles: BitMatrix,
}

impl Stretch {
    fn load(
        contig: &Contig,
        all_typed: &[usize],
        span: Range<usize>,
        context: &Context,
    ) -> Result<Self> {
        let first_row = if span.start == 0 { 0 } else { all_typed[span.start] };
        let end_row =
            all_typed.get(span.end).map_or(contig.chunks.rows(), |_| all_typed[span.end - 1]);
        let mut typed = contig.window(&all_typed[span], context)?;
        let mut probes = untyped_probes(contig, &typed.rows, first_row..end_row, context)?;
        if probes.rows.len() < typed.rows.len() / 8 {
            // With nearly every site typed, the job is to fill missing calls: hide some.
            let (hidden, shown): (Vec<_>, Vec<_>) =
                (0..typed.rows.len()).partition(|site| site % 8 == 4);
            (probes, typed) = (typed.select(&hidden)?, typed.select(&shown)?);
        }
        let mut probe_rows = PackedRows::new(contig.haplotypes());
        (0..probes.rows.len()).for_each(|probe| probe_rows.push(probes.alleles.row(probe)));
        let gaps = probes.rows.iter().map(|row| typed.rows.partition_point(|other| other < row));
        Ok(Self {
            probes: gaps.zip(probes.positions_cm).collect(),
            probe_rows,
            probe_alleles: probes.alleles,
            typed,
        })
    }
}

/// Untyped sites among `rows` that are not rare, from some of the gaps.
fn untyped_probes(
    contig: &Contig,
    typed: &[usize],
    rows: Range<usize>,
    context: &Context,
) -> Result<Window> {
    let index = contig.chunks.index();
    let chunks = &index[index.partition_point(|c| c.rows.end <= rows.start)
        ..index.partition_point(|c| c.rows.start < rows.end)];
    let chunks: Vec<_> = spread(chunks.len(), SAMPLED_CHUNKS).map(|pick| &chunks[pick]).collect();
    let covered = |chunk: &Chunk| chunk.rows.start.max(rows.start)..chunk.rows.end.min(rows.end);
    let total: usize = chunks.iter().map(|chunk| covered(chunk).len()).sum();
    let least_count = (contig.haplotypes() / PROBE_RARITY).max(2);
    let (picked, block) = contig.chunks.filter(chunks, context, |chunk, block| {
        let usable = |row: &usize| {
            block.calls.alleles.minor_count(row - chunk.rows.start) >= least_count
                && typed.binary_search(row).is_err()
        };
        let share = |wanted: usize| (wanted * covered(chunk).len()).div_ceil(total.max(1));
        let candidates: Vec<_> = covered(chunk).filter(usable).collect();
        let gaps: Vec<_> =
            candidates.chunk_by(|a, b| typed.binary_search(a) == typed.binary_search(b)).collect();
        let candidates: Vec<_> =
            spread(gaps.len(), share(PROBED_GAPS)).flat_map(|pick| gaps[pick]).collect();
        spread(candidates.len(), share(PROBES)).map(|pick| *candidates[pick]).collect()
    })?;
    contig.window_of(&block, picked)
}

/// Some held-out samples of one stretch, with the templates of each of their haplotypes.
struct Trial<'a> {
    stretch: &'a Stretch,
    templates: &'a Templates,
    samples: &'a [&'a [usize]],
    haplotypes: Vec<(Haplotype, Cow<'a, States>)>,
}

impl<'a> Trial<'a> {
    fn new(
        stretch: &'a Stretch,
        templates: &'a Templates,
        samples: &'a [&'a [usize]],
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Self> {
        let alleles = stretch.typed.alleles.select_columns(&samples.concat())?.transposed()?;
        let mut scratch = select::Scratch::default();
        let with_states = |index: usize| {
            let haplotype = Haplotype {
                alleles: alleles.row(index).to_vec(),
                missing: vec![0; alleles.stride()],
            };
            let states = templates.states(
                context.simd(),
                std::slice::from_ref(&haplotype),
                0..templates.selector.blocks(),
                options.templates,
                &mut scratch,
            )?;
            Ok((haplotype, states))
        };
        Ok(Self {
            stretch,
            templates,
            samples,
            haplotypes: (0..alleles.rows()).map(with_states).collect::<Result<_>>()?,
        })
    }

    /// The squared error of the samples' dosages at all probes, with the model's rates scaled.
    fn error(
        &self,
        (model, scale, mismatch): (&LiStephens, f64, f64),
        scratch: &mut track::Scratch,
        context: &Context,
    ) -> f64 {
        let Stretch { typed, probes, probe_rows, probe_alleles } = self.stretch;
        let scaled = LiStephens { rho: Curve::line(scale), mismatch };
        let track = Track::new(
            context.simd(),
            &scaled,
            typed.positions_cm.iter().map(|&position| model.rho.at(position)),
        );
        let gaps = probes[0].0..probes[probes.len() - 1].0 + 1;
        let probed = |gap: usize| probes.binary_search_by_key(&gap, |probe| probe.0).is_ok();
        let copy = |(haplotype, states): &(Haplotype, Cow<States>)| {
            track.copy(haplotype, states, gaps.clone(), probed, scratch)
        };
        let copying: Vec<_> = self.haplotypes.iter().map(copy).collect();

        let mut index =
            Index::new(&self.templates.merged, &copying, gaps.start, 0.0, context.simd());
        let (mut dosages, mut error) = (vec![0.0; copying.len()], 0.0);
        for (probe, &(gap, position_cm)) in probes.iter().enumerate() {
            index.dosages(
                probe_rows,
                probe,
                gap,
                track.switches_around(gap, scale * model.rho.at(position_cm)),
                &mut dosages,
            );
            let mut dosages = dosages.iter();
            for columns in self.samples {
                let misses = columns
                    .iter()
                    .zip(&mut dosages)
                    .map(|(&column, dosage)| dosage - f32::from(probe_alleles.get(probe, column)));
                error += f64::from(misses.sum::<f32>()).powi(2);
            }
        }
        error
    }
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
