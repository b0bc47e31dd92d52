//! How well a marker that is lost would be stood in for, judged by the best r² that each well called
//! marker has with a neighbour (Moorhead et al. 2006).

use rustc_hash::FxHashMap;

use super::design::Proxies;
use crate::{
    Context, Result,
    calling::{Called, Inheritance, Setting, spread_evenly},
    stats::Moments,
};

/// The genome is sampled in this many runs of so many neighbouring markers.
const RUNS: usize = 16;
const RUN_MARKERS: usize = 128;

/// A proxy is looked for among this many markers on each side.
const NEIGHBOURS: usize = 20;

/// Founders of the largest population. With fewer, a high r² comes by chance.
const FOUNDERS: [usize; 2] = [20, 256];

/// A marker counts if it has this call rate and this many copies of its minor allele.
const LEAST_CALL_RATE: f64 = 0.9;
const LEAST_COPIES: u32 = 3;

/// Markers stand for the design's variant if they are on its side of this minor allele frequency.
const RARE: f64 = 0.05;

/// With fewer markers to judge by, no proxy is assumed.
const LEAST_MARKERS: usize = 20;

const STEPS: usize = 10;

/// The founders with a call, with any B, and with two.
type Planes = [[u64; FOUNDERS[1] / 64]; 3];

#[derive(Default)]
pub(super) struct Neighbourhoods {
    founders: Vec<usize>,
    /// The run of each sampled marker, and its place in it.
    places: FxHashMap<usize, [usize; 2]>,
    /// Each marker that counts, with its minor allele frequency.
    runs: Vec<Vec<Option<(Planes, f64)>>>,
}

impl Neighbourhoods {
    pub fn new(setting: &Setting) -> Self {
        let (cohort, markers) = (setting.cohort, &setting.assay.markers);
        let counts = cohort.founders_by_population();
        let largest = (0..counts.len()).max_by_key(|&population| counts[population].1);
        let mut founders = cohort.founders.clone();
        founders.retain(|&sample| Some(cohort.populations.of_sample[sample]) == largest);
        if founders.len() < FOUNDERS[0] {
            return Self::default();
        }
        let placed = |&marker: &usize| {
            setting.inheritance[marker] == Inheritance::Diploid && markers[marker].position_bp > 0
        };
        let mut order: Vec<_> = (0..markers.len()).filter(placed).collect();
        order.sort_by_key(|&marker| (&markers[marker].chrom, markers[marker].position_bp));
        let chromosomes = order.chunk_by(|&a, &b| markers[a].chrom == markers[b].chrom);
        let runs: Vec<_> = chromosomes.flat_map(|own| own.chunks(RUN_MARKERS)).collect();
        let runs = spread_evenly(&runs, RUNS);
        let places = runs.iter().enumerate().flat_map(|(run, own)| {
            own.iter().enumerate().map(move |(place, &marker)| (marker, [run, place]))
        });
        Self {
            founders: spread_evenly(&founders, FOUNDERS[1]),
            places: places.collect(),
            runs: runs.iter().map(|own| vec![None; own.len()]).collect(),
        }
    }

    pub fn add(&mut self, part: &Called) {
        for (row, marker) in part.signals.markers.iter().enumerate() {
            let Some(&[run, place]) = self.places.get(marker) else { continue };
            let (genotypes, mut planes) = (&part.genotypes[part.cells(row)], Planes::default());
            for (bit, &sample) in self.founders.iter().enumerate() {
                for (least, plane) in (0..).zip(&mut planes) {
                    plane[bit / 64] |= u64::from(genotypes[sample] >= least) << (bit % 64);
                }
            }
            let [called, any, two] =
                planes.map(|plane| plane.iter().map(|word| word.count_ones()).sum::<u32>());
            let minor = (any + two).min(2 * called - any - two);
            let counts = minor >= LEAST_COPIES
                && f64::from(called) >= LEAST_CALL_RATE * self.founders.len() as f64;
            self.runs[run][place] =
                counts.then(|| (planes, f64::from(minor) / f64::from(2 * called)));
        }
    }

    /// The proxies of a variant of this frequency.
    pub fn proxies(&self, frequency: f64, context: &Context) -> Result<Proxies> {
        let (rare, words) =
            (frequency.min(1.0 - frequency) < RARE, self.founders.len().div_ceil(64));
        let best = context.map_each(&self.runs, |run| {
            let mut best = vec![0.0_f64; run.len()];
            let counting =
                || run.iter().enumerate().filter_map(|(place, own)| Some((place, own.as_ref()?)));
            for (place, (own, _)) in counting() {
                for (other, planes) in run.iter().enumerate().skip(place + 1).take(NEIGHBOURS) {
                    let r2 = planes.as_ref().map_or(0.0, |planes| r_squared(own, &planes.0, words));
                    (best[place], best[other]) = (best[place].max(r2), best[other].max(r2));
                }
            }
            let alike = counting().filter(|(_, own)| (own.1 < RARE) == rare);
            Ok(alike.map(|(place, _)| best[place]).collect::<Vec<_>>())
        })?;
        let mut best = best.concat();
        if best.len() < LEAST_MARKERS {
            return Ok(Proxies::default());
        }
        best.sort_unstable_by(f64::total_cmp);
        let steps = best.chunks(best.len().div_ceil(STEPS)).map(|own| {
            (own.iter().sum::<f64>() / own.len() as f64, own.len() as f64 / best.len() as f64)
        });
        Ok(Proxies(steps.collect()))
    }
}

/// Of the copies of B, over the founders with both calls.
fn r_squared(x: &Planes, y: &Planes, words: usize) -> f64 {
    let both =
        |a: usize, b: usize| crate::stats::shared_ones(&x[a][..words], &y[b][..words]) as f64;
    let sums = [both(1, 0) + both(2, 0), both(0, 1) + both(0, 2)];
    let squares = [sums[0] + 2.0 * both(2, 0), sums[1] + 2.0 * both(0, 2)];
    let products = both(1, 1) + both(1, 2) + both(2, 1) + both(2, 2);
    Moments::of_sums(both(0, 0), sums, squares, products).r_squared().unwrap_or(0.0).min(1.0)
}
