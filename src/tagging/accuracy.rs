//! Tags that remove the most prediction error. This method is hapweave's own.
//!
//! With `r_j` the residuals of site `j` over haplotypes drawn from the model, the gain of candidate
//! `i` is the squared error that regressing on `r_i` would remove at the sites near it:
//!
//! ```text
//! Σ_j w_j (r_i · r_j)² / (r_i · r_i + 1)        w_j = (f_j (1 - f_j))^-weighting
//! ```
//!
//! Nearby sites with the same carriers are one candidate, with their weights added.

use fearless_simd::dispatch;

use super::{
    Candidates, Pick, TagSelector,
    greedy::{self, Criterion, Queries, Residuals, UNIT},
    minor_frequency,
};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    params::{parameters, require_within},
};

parameters! {
    /// The settings of [`Accuracy`].
    pub struct AccuracyOptions {
        /// Haplotypes drawn from the model.
        draws: usize = 2048,
        /// The change in a site's probabilities at which the update around a new tag stops.
        tolerance: f64 = 0.02,
        /// The distinct sites on each side whose error counts towards a candidate's gain.
        neighbours: usize = 64,
        /// 0 minimises wrong alleles, and 1 maximises the mean r2, which favours rare sites.
        weighting: f64 = 0.25,
    }
}

/// The selector `accuracy`.
pub struct Accuracy;

impl TagSelector for Accuracy {
    fn name(&self) -> &str {
        "accuracy"
    }

    fn summary(&self) -> &str {
        "adds the site that removes most prediction error; the gain is weighted squared error per haplotype"
    }

    fn parameters(&self) -> Vec<Parameter> {
        AccuracyOptions::describe()
    }

    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>> {
        let AccuracyOptions { draws, tolerance, neighbours, weighting } = params.parse()?;
        require_within("weighting", weighting, 0.0..=1.0)?;
        require_within("neighbours", neighbours, 0..=1_000_000)?;
        let window = &candidates.window;
        let middle = |group: &Vec<usize>| group[group.len() / 2];
        let mut groups = window.identical_sites(neighbours);
        groups.sort_by_key(middle);
        let weight = |group: &Vec<usize>| {
            let frequency = minor_frequency(window, group[0]);
            group.len() as f64 * libm::pow(frequency * (1.0 - frequency), -weighting)
        };
        let criterion = ErrorRemoved { weights: groups.iter().map(weight).collect(), neighbours };
        let distinct: Vec<_> = groups.iter().map(middle).collect();
        let window = window.select(&distinct)?;
        let queries = Queries::drawn(candidates.model(context)?, &window, draws, false, context)?;
        let picks = greedy::select(queries, count, tolerance, &criterion, context)?;
        Ok(picks.into_iter().map(|pick| Pick::new(distinct[pick.candidate], pick.gain)).collect())
    }
}

struct ErrorRemoved {
    weights: Vec<f64>,
    neighbours: usize,
}

impl Criterion for ErrorRemoved {
    fn gains(&self, residuals: &Residuals, sites: &[usize], context: &Context) -> Vec<f64> {
        let mut gains = vec![0.0; sites.len()];
        dispatch!(context.simd(), _simd => self.fill(residuals, sites, &mut gains));
        gains
    }

    fn reach(&self) -> usize {
        self.neighbours
    }
}

impl ErrorRemoved {
    #[inline(always)]
    fn fill(&self, residuals: &Residuals, sites: &[usize], gains: &mut [f64]) {
        // Neighbour by neighbour, so that each is fetched once for all the sites near it.
        let mut next = 0;
        for (index, &site) in sites.iter().enumerate() {
            let end = self.weights.len().min(site + self.neighbours + 1);
            for other in
                site.saturating_sub(self.neighbours).max(std::mem::replace(&mut next, end))..end
            {
                for (&site, gain) in sites[index..].iter().zip(&mut gains[index..]) {
                    if site <= other + self.neighbours {
                        let product = dot(residuals.of(site), residuals.of(other));
                        *gain += self.weights[other] * product * product;
                    }
                }
            }
            gains[index] /=
                (dot(residuals.of(site), residuals.of(site)) + 1.0) * residuals.haplotypes as f64;
        }
    }
}

/// The inner product of two sites' residuals.
#[inline(always)]
fn dot(a: &[i16], b: &[i16]) -> f64 {
    let mut total = 0;
    // 1,024 products of at most UNIT² fit in 32 bits.
    for (a, b) in a.chunks(1024).zip(b.chunks(1024)) {
        let mut sum = 0_i32;
        for (&a, &b) in a.iter().zip(b) {
            sum = sum.wrapping_add(i32::from(a).wrapping_mul(b.into()));
        }
        total += i64::from(sum);
    }
    total as f64 / f64::from(UNIT * UNIT)
}
