//! EM for the small HMMs. Every count is smoothed by 0.1, so the objective is the log-likelihood
//! plus 0.1 times the logarithm of each free probability.
//!
//! The paper does not say how it starts EM. Here each start gives the states the alleles of random
//! haplotypes. The starts compete on a part of a large panel, and the best goes on with all of it.

use std::array::from_fn;

use rand::RngExt;

use super::{
    Site, SmallHmm, SmallHmmMethod,
    passes::{Counts, Space, Tally},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Contig, sixteen_bits},
    error::try_filled,
    haplotype::{PSEUDOCOUNT, Subsample, lanes::LANES},
    params::{parameters, require_within},
    stats::Product,
};

parameters! {
    /// How `markov`, `hmm2` and `daly` are fitted.
    pub struct SmallHmmOptions {
        /// The most panel haplotypes that are used.
        fit_haplotypes: usize = 1024,
        /// The most EM iterations from each start.
        iterations: usize = 100,
        /// Random starts of EM; a Markov chain needs none.
        starts: usize = 3,
    }
}

/// EM ends when an iteration raises its objective by less than this share.
const TOLERANCE: f64 = 1e-4;

/// Batches in one parallel item. Fixed, so that sums do not depend on the thread count.
const BATCHES_PER_ITEM: usize = 8;

/// The haplotypes on which the starts compete.
const STARTING_HAPLOTYPES: usize = 192;

pub(super) fn fit<const S: usize>(
    method: SmallHmmMethod,
    contig: &Contig,
    options: &SmallHmmOptions,
    context: &Context,
) -> Result<SmallHmm<S>> {
    require_within("fit_haplotypes", options.fit_haplotypes, 1..=10_000_000)?;
    require_within("iterations", options.iterations, 1..=10_000)?;
    require_within("starts", options.starts, 1..=1000)?;
    let alleles = Subsample::draw(contig, options.fit_haplotypes, false, context)?.window.alleles;
    context.stage("fitting", 0);
    let improved = |start, alleles: &BitMatrix, iterations| {
        let mut model = SmallHmm::start(method, alleles, start, context);
        Ok((model.improve(alleles, iterations, context)?.pop().unwrap_or(0.0), model))
    };
    if method == SmallHmmMethod::Markov {
        return Ok(improved(0, &alleles, 1)?.1);
    }
    // The haplotypes are in a random order.
    let few = Vec::from_iter(0..alleles.columns().min(STARTING_HAPLOTYPES));
    let few = alleles.select_columns(&few)?;
    let started = context.map(options.starts, |start| improved(start, &few, options.iterations))?;
    let best = started.into_iter().reduce(|best, next| if next.0 > best.0 { next } else { best });
    let mut model = best.expect("there is at least one start").1;
    if few.columns() < alleles.columns() {
        model.improve(&alleles, options.iterations, context)?;
    }
    Ok(model)
}

impl<const S: usize> SmallHmm<S> {
    fn start(method: SmallHmmMethod, alleles: &BitMatrix, start: usize, context: &Context) -> Self {
        let mut random = context.random("start", start as u64);
        let founders: [usize; S] =
            from_fn(|_| random.random_range(0..alleles.columns() as u32) as usize);
        let site = |site: usize| Site {
            transition: from_fn(|from| {
                from_fn(|to| {
                    if site == 0 {
                        1.0 / S as f32
                    } else {
                        0.05 / S as f32 + 0.95 * f32::from(from == to)
                    }
                })
            }),
            alt: from_fn(|state| match method {
                SmallHmmMethod::Markov => state as f32,
                // The noise parts states whose founders happen to agree.
                _ => {
                    0.2 + 0.5 * f32::from(alleles.get(site, founders[state]))
                        + 0.1 * random.random::<f32>()
                }
            }),
        };
        Self { method, sites: (0..alleles.rows()).map(site).collect() }
    }

    /// Runs EM, and returns the objective before each iteration.
    fn improve(
        &mut self,
        alleles: &BitMatrix,
        iterations: usize,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut objectives: Vec<f64> = Vec::new();
        let mut counts = try_filled(Counts::ZERO, self.sites.len())?;
        let mut workers = Vec::from_iter((0..context.threads()).map(|_| Default::default()));
        while objectives.len() < iterations
            && !matches!(objectives[..], [.., before, last] if last - before < TOLERANCE * last.abs())
        {
            let log_likelihood = self.expect(alleles, &mut workers, &mut counts, context)?;
            objectives.push(log_likelihood + self.log_prior());
            for (index, (site, counts)) in self.sites.iter_mut().zip(&counts).enumerate() {
                *site = maximise(self.method, counts, index == 0);
            }
        }
        Ok(objectives)
    }

    /// Sets the `total` of each site, and returns the log-likelihood. Each worker takes one item at a time.
    fn expect(
        &self,
        alleles: &BitMatrix,
        workers: &mut [(Space<S>, Vec<Tally<S>>)],
        total: &mut [Counts<S>],
        context: &Context,
    ) -> Result<f64> {
        let batches = Vec::from_iter(0..alleles.columns().div_ceil(LANES));
        let mut log_likelihood = 0.0;
        total.fill(Counts::ZERO);
        for wave in batches.chunks(BATCHES_PER_ITEM * workers.len()) {
            let items = wave.chunks(BATCHES_PER_ITEM).zip(&mut *workers);
            let logs = context.map_each(items, |(batches, (space, tallies))| {
                tallies.clear();
                tallies.resize(self.sites.len(), Tally::ZERO);
                let count = |&batch: &usize| {
                    let present = (alleles.columns() - LANES * batch).min(LANES);
                    let pass = space.forward(context.simd(), &self.sites, |site| {
                        let alt = sixteen_bits(alleles.row(site), batch);
                        [!alt, alt]
                    });
                    pass.count(u16::MAX >> (LANES - present), tallies);
                    pass.log_likelihoods()[..present].iter().sum::<f64>()
                };
                Ok(batches.iter().map(count).sum::<f64>())
            })?;
            for (log, (_, tallies)) in logs.into_iter().zip(&*workers) {
                log_likelihood += log;
                total.iter_mut().zip(tallies).for_each(|(total, tally)| total.add(&tally.counts()));
            }
        }
        Ok(log_likelihood)
    }

    fn log_prior(&self) -> f64 {
        let mut product = Product::default();
        for (index, Site { transition, alt }) in self.sites.iter().enumerate() {
            let free: &[f32] = match (self.method, index) {
                (SmallHmmMethod::Daly, 0) => &[],
                (SmallHmmMethod::Daly, _) => &transition[0][..2],
                (_, 0) => &transition[0],
                _ => transition.as_flattened(),
            };
            let emissions = alt
                .iter()
                .filter(|_| self.method != SmallHmmMethod::Markov)
                .map(|alt| alt * (1.0 - alt));
            free.iter().copied().chain(emissions).for_each(|p| product.multiply(p.into()));
        }
        f64::from(PSEUDOCOUNT) * product.ln()
    }
}

fn maximise<const S: usize>(method: SmallHmmMethod, counts: &Counts<S>, first: bool) -> Site<S> {
    let share = |count: f32, total: f32, outcomes: usize| {
        (count + PSEUDOCOUNT) / (total + outcomes as f32 * PSEUDOCOUNT)
    };
    let smoothed = |row: [f32; S]| row.map(|count| share(count, row.iter().sum(), S));
    let visits: [f32; S] = from_fn(|state| counts.stays[state] + counts.entries[state]);
    let transition = match (method, first) {
        (SmallHmmMethod::Daly, true) => [[1.0 / S as f32; S]; S],
        (SmallHmmMethod::Daly, false) => {
            let moves = counts.entries.iter().sum();
            let switch = share(moves, visits.iter().sum(), 2).min(1.0 - f32::EPSILON);
            from_fn(|from| {
                from_fn(|to| if from == to { 1.0 - switch } else { switch / (S - 1) as f32 })
            })
        }
        (_, true) => [smoothed(visits); S],
        // With two states, an entry tells where it came from.
        (_, false) => from_fn(|from| {
            smoothed(from_fn(|to| if from == to { counts.stays[to] } else { counts.entries[to] }))
        }),
    };
    let alt = from_fn(|state| match method {
        SmallHmmMethod::Markov => state as f32,
        _ => share(counts.alt[state], visits[state], 2).min(1.0 - f32::EPSILON),
    });
    Site { transition, alt }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objectives<const S: usize>(method: SmallHmmMethod, seed: u64) -> Result<Vec<f64>> {
        let context = Context::new().with_seed(seed);
        let mut random = context.random("test", 0);
        let alleles = BitMatrix::from_fn(80, 150, |site, h| {
            ((h % 5 + site / 9) % 3 == 0) ^ random.random_bool(0.05)
        })?;
        SmallHmm::<S>::start(method, &alleles, 0, &context).improve(&alleles, 50, &context)
    }

    #[test]
    fn em_never_lowers_its_objective() -> Result<()> {
        for seed in 0..5 {
            for objectives in [
                objectives::<2>(SmallHmmMethod::TwoState, seed)?,
                objectives::<4>(SmallHmmMethod::Daly, seed)?,
            ] {
                assert!(objectives.len() > 4 && objectives.is_sorted(), "{objectives:?}");
            }
        }
        Ok(())
    }
}
