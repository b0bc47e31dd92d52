//! Leave-one-out EM for the switch and mismatch rates (Nicolas, Sun and Li 2006).
//!
//! It maximises the product over haplotypes of the probability of each given the others. The
//! heterogeneous model gives interval `i` the rate `γ λ_i`, with `log10 λ_i ~ N(0, 0.5²)`.
//! An iteration costs O(queries × templates × variable sites).
//!
//! Departures from the paper:
//! - A haplotype's partner is left out with it, or an inbred panel would show no recombination.
//! - The hidden event is any switch, one to the same template too. The maximum is the same.
//! - A large panel is sampled, and the rates are carried over to its full size in proportion
//!   to 1/templates.

use super::{
    LiStephens,
    kernel::{self, Chain, MIN_MISMATCH, Scratch, Weights},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Contig, Curve, Window},
    haplotype::Subsample,
    params::{parameters, require_within},
};

parameters! {
    /// How the Li-Stephens models are fitted.
    pub struct FitOptions {
        /// The most panel haplotypes that serve as templates while fitting.
        fit_templates: usize = 256,
        /// The most of those that are left out in turn.
        fit_queries: usize = 128,
        /// The most EM iterations.
        iterations: usize = 20,
        /// Let the baseline rate change after this many variable sites, as the paper does every 100; 0 keeps one.
        baseline_sites: usize = 0,
    }
}

/// The precision of the prior on `ln λ`.
const PRIOR_PRECISION: f64 = 1.0 / (0.5 * std::f64::consts::LN_10 * 0.5 * std::f64::consts::LN_10);

/// EM ends when an iteration raises its objective by less than this share.
const TOLERANCE: f64 = 0.002;

/// The two overall rates are first found from this few queries, which is cheap.
const WARM_UP_QUERIES: usize = 16;

/// Queries in one parallel item. Fixed, so that sums do not depend on the thread count.
const QUERIES_PER_ITEM: usize = 4;

/// Bounds on the mean number of switches per interval, so that a degenerate panel stays finite.
const RHO_BOUNDS: (f64, f64) = (1e-8, 10.0);

pub(super) fn fit(
    contig: &Contig,
    options: &FitOptions,
    heterogeneous: bool,
    context: &Context,
) -> Result<LiStephens> {
    require_within("fit_templates", options.fit_templates, 4..=1_000_000)?;
    require_within("fit_queries", options.fit_queries, 1..=1_000_000)?;
    require_within("iterations", options.iterations, 1..=10_000)?;
    let sample = Sample::draw(contig, options.fit_templates, context)?;
    let several_samples = sample.owners.iter().any(|&owner| owner != sample.owners[0]);
    if sample.lengths_cm.is_empty() || !several_samples {
        return Ok(LiStephens::unfitted(contig.haplotypes()));
    }

    let templates = sample.owners.len();
    let queries = options.fit_queries.min(templates);
    let start = LiStephens::unfitted(templates);
    let mut rates = Rates {
        ln_baselines: vec![libm::log(start.rho.mean_slope())],
        stretch: sample.lengths_cm.len(),
        ln_factors: vec![0.0; sample.lengths_cm.len()],
        mismatch: start.mismatch,
    };
    context.stage("fitting", 0);
    rates.improve(&sample, queries.min(WARM_UP_QUERIES), false, options.iterations, context)?;
    if options.baseline_sites > 0 {
        rates.stretch = options.baseline_sites;
        rates.ln_baselines =
            vec![rates.ln_baselines[0]; sample.lengths_cm.len().div_ceil(rates.stretch)];
    }
    rates.improve(&sample, queries, heterogeneous, options.iterations, context)?;

    let shrink = templates as f64 / contig.haplotypes() as f64;
    let mut rho = Curve::line(shrink * libm::exp(rates.ln_baselines[0]));
    if heterogeneous || rates.ln_baselines.len() > 1 {
        rho = Curve::default();
        for (&position_cm, place) in sample.positions_cm.iter().zip(rates.places(&sample)) {
            let in_order = rho.push(position_cm, shrink * place);
            debug_assert!(in_order);
        }
    }
    Ok(LiStephens { rho, mismatch: (shrink * rates.mismatch).max(MIN_MISMATCH) })
}

/// Some of the panel's haplotypes in a random order, at the sites where they vary.
struct Sample {
    owners: Vec<usize>,
    alleles: BitMatrix,
    positions_cm: Vec<f64>,
    lengths_cm: Vec<f64>,
    /// All the contig's sites. Those that do not vary still count towards the mismatch rate.
    sites: usize,
}

impl Sample {
    fn draw(contig: &Contig, templates: usize, context: &Context) -> Result<Self> {
        let Subsample { owners, window: Window { positions_cm, alleles, .. } } =
            Subsample::draw(contig, templates, true, context)?;
        let lengths_cm =
            positions_cm.windows(2).map(|pair| (pair[1] - pair[0]).max(1e-9)).collect();
        Ok(Self { owners, alleles, positions_cm, lengths_cm, sites: contig.chunks.rows() })
    }
}

struct Rates {
    /// `ln γ`, in switches per cM, of each stretch of intervals.
    ln_baselines: Vec<f64>,
    stretch: usize,
    /// `ln λ` of each interval.
    ln_factors: Vec<f64>,
    mismatch: f64,
}

/// Expected counts, summed over queries.
struct Expected {
    switches: Vec<f32>,
    mismatches: f64,
    log_likelihood: f64,
}

impl Rates {
    fn rho(&self, sample: &Sample, interval: usize) -> f64 {
        libm::exp(self.ln_baselines[interval / self.stretch] + self.ln_factors[interval])
            * sample.lengths_cm[interval]
    }

    /// The expected switches from the first site to each site.
    fn places(&self, sample: &Sample) -> Vec<f64> {
        let mut places = vec![0.0; sample.positions_cm.len()];
        for interval in 0..sample.lengths_cm.len() {
            places[interval + 1] = places[interval] + self.rho(sample, interval);
        }
        places
    }

    /// Runs EM, and returns the objective before each iteration.
    fn improve(
        &mut self,
        sample: &Sample,
        queries: usize,
        heterogeneous: bool,
        iterations: usize,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut objectives: Vec<f64> = Vec::new();
        for _ in 0..iterations {
            let expected = self.expect(sample, queries, context)?;
            let penalty: f64 = self.ln_factors.iter().map(|x| 0.5 * PRIOR_PRECISION * x * x).sum();
            let objective = expected.log_likelihood - penalty;
            self.mismatch =
                (expected.mismatches / (queries * sample.sites) as f64).clamp(MIN_MISMATCH, 0.25);
            for (stretch, switches) in expected.switches.chunks(self.stretch).enumerate() {
                self.maximise(sample, stretch, switches, queries as f64, heterogeneous);
            }
            let settled =
                objectives.last().is_some_and(|last| objective - last < TOLERANCE * last.abs());
            objectives.push(objective);
            if settled {
                break;
            }
        }
        Ok(objectives)
    }

    fn expect(&self, sample: &Sample, queries: usize, context: &Context) -> Result<Expected> {
        let switches = kernel::switches(&self.places(sample));
        let sites = sample.alleles.rows();
        let nothing =
            || Expected { switches: vec![0.0; sites], mismatches: 0.0, log_likelihood: 0.0 };
        let add_query = |sum: &mut Expected, query: usize, scratch: &mut Scratch| {
            let allele = |site| sample.alleles.get(site, query);
            let emissions: Vec<_> = (0..sites)
                .map(|s| kernel::emission(Some(allele(s)), self.mismatch as f32))
                .collect();
            let chain = Chain {
                simd: context.simd(),
                weights: &Weights::leaving_out(&sample.owners, sample.owners[query]),
                alleles: &sample.alleles,
                switches: &switches,
                emissions: &emissions,
            };
            sum.log_likelihood += chain.sweep(0..sites + 1, scratch, |site, gap| {
                if site < sites {
                    let (alt, likelihood) =
                        gap.carries([switches[site], 0.0], sample.alleles.row(site));
                    sum.switches[site] += switches[site] / likelihood;
                    sum.mismatches += f64::from(if allele(site) { 1.0 - alt } else { alt });
                }
            });
        };

        let mut total = nothing();
        let all: Vec<_> = (0..queries).collect();
        // In batches, so that the counts of only a few items are in memory at once.
        for batch in all.chunks(QUERIES_PER_ITEM * 4 * context.threads()) {
            let items: Vec<_> = batch.chunks(QUERIES_PER_ITEM).collect();
            let parts = context.map_with(items.len(), Scratch::default, |scratch, item| {
                let mut sum = nothing();
                for &query in items[item] {
                    add_query(&mut sum, query, scratch);
                    context.advance(1)?;
                }
                Ok(sum)
            })?;
            for part in parts {
                total.switches.iter_mut().zip(part.switches).for_each(|(sum, count)| *sum += count);
                total.mismatches += part.mismatches;
                total.log_likelihood += part.log_likelihood;
            }
        }
        // The gap before the first site is no interval.
        total.switches.remove(0);
        total.log_likelihood +=
            (queries * (sample.sites - sites)) as f64 * libm::log1p(-self.mismatch);
        Ok(total)
    }

    /// Newton's method on one stretch's `ln γ` and every `ln λ` at once. The objective is concave in them.
    fn maximise(
        &mut self,
        sample: &Sample,
        stretch: usize,
        switches: &[f32],
        queries: f64,
        heterogeneous: bool,
    ) {
        let intervals = stretch * self.stretch..stretch * self.stretch + switches.len();
        let mean_length_cm =
            sample.lengths_cm[intervals.clone()].iter().sum::<f64>() / switches.len() as f64;
        let bound = |rho: f64| libm::log(rho / mean_length_cm);
        for _ in 0..20 {
            let slope_and_curvature = |(interval, &switched): (usize, &f32)| {
                let (rho, switched) =
                    (self.rho(sample, interval).min(50.0), f64::from(switched).min(queries));
                let ratio = rho / libm::expm1(rho);
                let stayed = (queries - switched) * rho;
                (
                    switched * ratio - stayed,
                    stayed + switched * ratio * (ratio + rho - 1.0).max(0.0),
                )
            };
            let terms: Vec<_> = intervals.clone().zip(switches).map(slope_and_curvature).collect();
            let give = |curvature: f64| {
                if heterogeneous { 1.0 / (curvature + PRIOR_PRECISION) } else { 1.0 }
            };
            let (mut pull, mut stiffness) = (0.0, f64::MIN_POSITIVE);
            for (&(slope, curvature), ln_factor) in
                terms.iter().zip(&self.ln_factors[intervals.clone()])
            {
                pull += (slope + curvature * ln_factor) * give(curvature);
                stiffness += curvature * give(curvature);
            }
            let moved = self.ln_baselines[stretch] + (pull / stiffness).clamp(-1.0, 1.0);
            let shift =
                moved.clamp(bound(RHO_BOUNDS.0), bound(RHO_BOUNDS.1)) - self.ln_baselines[stretch];
            self.ln_baselines[stretch] += shift;
            let mut largest = shift.abs();
            if heterogeneous {
                for (&(slope, curvature), ln_factor) in
                    terms.iter().zip(&mut self.ln_factors[intervals.clone()])
                {
                    let step = (slope - curvature * shift - PRIOR_PRECISION * *ln_factor)
                        * give(curvature);
                    *ln_factor += step.clamp(-1.0, 1.0);
                    largest = largest.max(step.abs());
                }
            }
            if largest < 0.02 {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn em_never_lowers_its_objective() -> Result<()> {
        for (seed, heterogeneous, stretch) in
            [(0, false, 299), (1, true, 299), (2, false, 100), (3, true, 100)]
        {
            let context = Context::new().with_seed(seed);
            let mut random = context.random("test", 0);
            let founders = BitMatrix::from_fn(300, 6, |_, _| random.random())?;
            let alleles = BitMatrix::from_fn(300, 40, |site, h| {
                founders.get(site, (h + (site + 7 * h) / 60 * h) % 6) ^ random.random_bool(0.01)
            })?;
            let positions_cm = (0..300).map(|site| 0.001 * f64::from(site)).collect();
            let sample = Sample {
                owners: (0..40).collect(),
                alleles,
                positions_cm,
                lengths_cm: vec![0.001; 299],
                sites: 300,
            };
            let mut rates = Rates {
                ln_baselines: vec![6.0; 299_usize.div_ceil(stretch)],
                stretch,
                ln_factors: vec![0.0; 299],
                mismatch: 0.1,
            };
            let objectives = rates.improve(&sample, 40, heterogeneous, 20, &context)?;
            assert!(objectives.len() > 3 && objectives.is_sorted(), "{objectives:?}");
        }
        Ok(())
    }
}
