//! The choice of the recombination scale and the mismatch rate for one set of typed sites.
//!
//! Some panel haplotypes are predicted from the others at untyped probe sites, given only their
//! alleles at the typed sites, and a search finds the two rates with the least squared error.
//! The targets' calls play no part, so a sample's result does not depend on its batch.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::{
    LiStephens,
    kernel::{self, Chain, Scratch, Weights},
    select::{self, MAX_UNSELECTED, Selector},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Chunk, Contig, Curve, Window},
    haplotype::ImputeOptions,
};

/// A contig with more typed sites than this many stretches hold is sampled.
const STRETCHES: usize = 4;
const STRETCH_SITES: usize = 256;

/// Probes come from at most this many chunks of a stretch.
const PROBE_CHUNKS: usize = 12;

/// The typed sites of all queries together, which sets the cost of trying a pair of rates.
const QUERY_SITES: usize = 16_384;
const MAX_QUERIES: usize = 256;

/// Below this, one genotyping error in a target would count for too much.
const MISMATCH_BOUNDS: (f64, f64) = (1e-4, 0.1);

/// A map is a better guide at typed sites than rates fitted to a sample of the panel.
pub fn ignores_fit(contig: &Contig, options: &ImputeOptions) -> bool {
    options.calibrate && contig.has_map() && std::env::var("X_FIT").is_err()
}

/// The model with its rates chosen for the contig's sites `typed`.
pub fn calibrate(fitted: &LiStephens, contig: &Contig, typed: &[usize], options: &ImputeOptions, context: &Context) -> Result<LiStephens> {
    let unfitted = LiStephens::unfitted(contig.haplotypes());
    let base = if ignores_fit(contig, options) { &unfitted } else { fitted };
    let owners = contig.owners();
    if owners.iter().all(|&owner| owner == owners[0]) {
        return Ok(base.clone());
    }
    context.stage("calibrating", 0);
    let spans = stretches(typed.len());
    let mut trials = Vec::new();
    for (index, span) in spans.iter().enumerate() {
        let mut queries: Vec<_> = (0..owners.len()).collect();
        queries.shuffle(&mut context.random("calibrate", index as u64));
        queries.truncate((QUERY_SITES / spans.len() / span.len()).min(MAX_QUERIES));
        let stretch = Stretch::load(base, contig, typed, span.clone(), context)?;
        if !stretch.probes.is_empty() {
            let queries = stretch.queries(&queries, &owners, options.templates, context)?;
            trials.push((stretch, queries));
        }
    }
    if trials.is_empty() {
        return Ok(base.clone());
    }

    let error = |ln_scale: f64, ln_mismatch: f64| {
        let (scale, mismatch) = (libm::exp(ln_scale), libm::exp(ln_mismatch) as f32);
        trials.iter().map(|(stretch, queries)| stretch.error(queries, scale, mismatch, context)).sum::<Result<f64>>()
    };
    let (scales, mismatches) = (-8.0..6.0, libm::log(MISMATCH_BOUNDS.0)..libm::log(MISMATCH_BOUNDS.1));
    let ln_mismatch = libm::log(unfitted.mismatch);
    let ln_scale = descend(0.0, 1.0, &scales, |x| error(x, ln_mismatch))?;
    let ln_mismatch = descend(ln_mismatch, 1.5, &mismatches, |y| error(ln_scale, y))?;
    let ln_scale = descend(ln_scale, 0.6, &scales, |x| error(x, ln_mismatch))?;

    let mut rho = Curve::default();
    for &(position_cm, place) in base.rho.knots() {
        let in_order = rho.push(position_cm, place * libm::exp(ln_scale));
        debug_assert!(in_order);
    }
    LiStephens::new(rho, libm::exp(ln_mismatch))
}

/// Walks downhill in fixed steps, then takes the bottom of the parabola through the last three points.
fn descend(mut x: f64, step: f64, bounds: &Range<f64>, error: impl Fn(f64) -> Result<f64>) -> Result<f64> {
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

struct Stretch {
    /// The panel at the typed sites, with one row a haplotype and one row a site.
    typed: Window,
    places: Vec<f64>,
    probes: Vec<Probe>,
    probe_alleles: BitMatrix,
}

struct Probe {
    gap: usize,
    /// The expected switches to the typed site on each side.
    distances: [f64; 2],
}

/// A haplotype that is left out, with its templates.
struct Query {
    haplotype: usize,
    weights: Weights,
    /// The alleles of its templates at the typed sites and at the probes, unless it has them all.
    selected: Option<[BitMatrix; 2]>,
}

impl Stretch {
    fn load(model: &LiStephens, contig: &Contig, all_typed: &[usize], span: Range<usize>, context: &Context) -> Result<Self> {
        let first_row = if span.start == 0 { 0 } else { all_typed[span.start] };
        let end_row = all_typed.get(span.end).map_or(contig.chunks.rows(), |_| all_typed[span.end - 1]);
        let mut typed = contig.window(&all_typed[span], context)?;
        let mut probes = untyped_probes(contig, &typed.rows, first_row..end_row, context)?;
        if probes.rows.len() < typed.rows.len() / 8 {
            // With nearly every site typed, the job is to fill missing calls: hide some.
            let (hidden, shown): (Vec<_>, Vec<_>) = (0..typed.rows.len()).partition(|site| site % 8 == 4);
            (probes, typed) = (typed.select(&hidden)?, typed.select(&shown)?);
        }
        let places = model.places(typed.positions_cm.iter().copied());
        let place = |(row, &position_cm): (&usize, &f64)| {
            let (gap, place) = (typed.rows.partition_point(|other| other < row), model.rho.at(position_cm));
            let distance = |other: Option<&f64>| other.map_or(f64::INFINITY, |other| (place - other).abs());
            Probe { gap, distances: [distance(places[..gap].last()), distance(places.get(gap))] }
        };
        Ok(Self { probes: probes.rows.iter().zip(&probes.positions_cm).map(place).collect(), probe_alleles: probes.alleles, typed, places })
    }

    fn queries(&self, haplotypes: &[usize], owners: &[usize], templates: usize, context: &Context) -> Result<Vec<Query>> {
        if owners.len() <= MAX_UNSELECTED {
            let query = |&haplotype: &usize| Query { haplotype, weights: Weights::leaving_out(owners, owners[haplotype]), selected: None };
            return Ok(haplotypes.iter().map(query).collect());
        }
        // Shuffled, because the selector settles ties by order.
        let mut order: Vec<_> = (0..owners.len()).collect();
        order.shuffle(&mut context.random("calibration order", 0));
        let by_haplotype = context.map_each([&self.typed.alleles, &self.probe_alleles], BitMatrix::transposed)?;
        let selector = Selector::new(&by_haplotype[0].select_rows(order.iter().copied())?);
        let all_known = vec![0; by_haplotype[0].stride()];
        context.map_each(haplotypes, |&haplotype| {
            let alleles = by_haplotype[0].row(haplotype);
            // Two more, for the sample's own haplotypes. Short stretches need more for each block.
            let count = 2 + templates.max(256 / selector.blocks());
            let rankings = selector.rank(context.simd(), alleles, &all_known, 0..selector.blocks(), count);
            let mut chosen: Vec<_> = select::union(&rankings).into_iter().map(|rank| order[rank as usize]).collect();
            chosen.retain(|&other| owners[other] != owners[haplotype]);
            let gather = |matrix: &BitMatrix| matrix.select_rows(chosen.iter().copied())?.transposed();
            let weights = Weights::new(chosen.iter().map(|_| 1.0 / owners.len() as f32));
            Ok(Query { haplotype, weights, selected: Some([gather(&by_haplotype[0])?, gather(&by_haplotype[1])?]) })
        })
    }

    /// The squared error of all queries at all probes.
    fn error(&self, queries: &[Query], scale: f64, mismatch: f32, context: &Context) -> Result<f64> {
        let switches = kernel::switches(&self.places.iter().map(|place| place * scale).collect::<Vec<_>>());
        let around = |probe: &Probe| probe.distances.map(|distance| kernel::switch_probability(distance * scale));
        let probe_switches: Vec<_> = self.probes.iter().map(around).collect();
        let gaps = self.probes[0].gap..self.probes[self.probes.len() - 1].gap + 1;
        let errors = context.map_with(queries.len(), Scratch::default, |scratch, index| {
            let Query { haplotype, weights, selected } = &queries[index];
            let [alleles, probe_alleles] = selected.as_ref().map_or([&self.typed.alleles, &self.probe_alleles], <[_; 2]>::each_ref);
            let emission = |site| kernel::emission(Some(self.typed.alleles.get(site, *haplotype)), mismatch);
            let emissions: Vec<_> = (0..self.places.len()).map(emission).collect();
            let chain = Chain { simd: context.simd(), weights, alleles, switches: &switches, emissions: &emissions };
            let (mut probe, mut error) = (0, 0.0);
            chain.sweep(gaps.clone(), scratch, |index, gap| {
                while self.probes.get(probe).is_some_and(|probe| probe.gap == index) {
                    let (dosage, _) = gap.carries(probe_switches[probe], probe_alleles.row(probe));
                    let miss = f64::from(dosage) - f64::from(self.probe_alleles.get(probe, *haplotype));
                    error += miss * miss;
                    probe += 1;
                }
            });
            Ok(error)
        })?;
        Ok(errors.iter().sum())
    }
}

/// Untyped sites among `rows` that are not rare, about two for each typed site.
fn untyped_probes(contig: &Contig, typed: &[usize], rows: Range<usize>, context: &Context) -> Result<Window> {
    let index = contig.chunks.index();
    let chunks = &index[index.partition_point(|c| c.rows.end <= rows.start)..index.partition_point(|c| c.rows.start < rows.end)];
    let spread = |count: usize, wanted: usize| (0..count.min(wanted)).map(move |pick| (2 * pick + 1) * count / (2 * count.min(wanted)));
    let chunks: Vec<_> = spread(chunks.len(), PROBE_CHUNKS).map(|pick| &chunks[pick]).collect();
    let covered = |chunk: &Chunk| chunk.rows.start.max(rows.start)..chunk.rows.end.min(rows.end);
    let total: usize = chunks.iter().map(|chunk| covered(chunk).len()).sum();
    let (wanted, least_count) = ((2 * typed.len()).max(128), (contig.haplotypes() / 100).max(2));
    let (picked, block) = contig.chunks.filter(chunks, context, |chunk, block| {
        let usable = |row: &usize| block.calls.alleles.minor_count(row - chunk.rows.start) >= least_count && typed.binary_search(row).is_err();
        let candidates: Vec<_> = covered(chunk).filter(usable).collect();
        let share = (wanted * covered(chunk).len()).div_ceil(total.max(1));
        spread(candidates.len(), share).map(|pick| candidates[pick]).collect()
    })?;
    contig.window_of(&block, picked)
}
