//! The copying model of Li and Stephens (2003): a haplotype is a mosaic of the panel's.
//!
//! Between two sites it switches to a template drawn at random with probability `1 - exp(-ρ)`, and
//! at each site it differs from its template with a fixed probability. `ls-hom` makes `ρ`
//! proportional to distance, and `ls-het` fits a factor for each interval between sites.

pub(crate) mod batch;
mod calibrate;
pub(crate) mod carriers;
pub(super) mod cohort;
mod dosage;
mod fit;
mod impute;
pub mod kernel;
mod merge;
mod pac;
mod pairs;
mod phase;
mod refine;
mod select;
mod templates;
mod track;

use std::ops::Range;

use ndarray::Array3;
use rand::RngExt;

pub use fit::FitOptions;
use kernel::{Chain, Group, MIN_MISMATCH, Scratch};
use merge::{Merged, States};
use track::Track;

use super::{HaplotypeMethod, HaplotypeModel, ImputeOptions, Imputer, Observed, draw_haplotypes};
use crate::{
    Context, Error, Parameter, Parameters, Params, Random, Result,
    data::{BitMatrix, Contig, Curve, Window, damaged, ones},
};

/// `4 N r` per cM for an effective population of 25,000: where every search starts.
const STARTING_RHO_PER_CM: f64 = 1000.0;

/// The method behind `ls-het` and `ls-hom`.
pub struct LiStephensMethod {
    /// Whether each interval between sites has a rate of its own.
    pub heterogeneous: bool,
}

impl HaplotypeMethod for LiStephensMethod {
    fn name(&self) -> &str {
        if self.heterogeneous { "ls-het" } else { "ls-hom" }
    }

    fn summary(&self) -> &str {
        if self.heterogeneous {
            "Li-Stephens copying model with a recombination rate for each interval"
        } else {
            "Li-Stephens copying model with one recombination rate"
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        FitOptions::describe()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>> {
        Ok(Box::new(fit::fit(contig, &params.parse()?, self.heterogeneous, context)?))
    }

    fn load(&self, state: &[u8], _revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        let (&mismatch, rho) = state.split_first_chunk().ok_or_else(|| damaged("no rates"))?;
        let model = LiStephens::new(Curve::decode(rho)?, f64::from_le_bytes(mismatch));
        Ok(Box::new(model.map_err(damaged)?))
    }

    fn unfitted_imputer(
        &self,
        contig: &Contig,
        options: &ImputeOptions,
    ) -> Option<Box<dyn HaplotypeModel>> {
        let model = || Box::new(LiStephens::unfitted(contig.haplotypes())) as _;
        calibrate::ignores_fit(contig, options).then(model)
    }
}

/// The rates of a copying model. The templates come with each window.
#[derive(Clone, Debug, PartialEq)]
pub struct LiStephens {
    /// The expected number of switches up to each place, against that place in cM.
    rho: Curve,
    mismatch: f64,
}

impl LiStephens {
    /// A model with given rates: `rho` is the running count of expected switches against cM.
    pub fn new(rho: Curve, mismatch: f64) -> Result<Self> {
        if !(MIN_MISMATCH..=0.5).contains(&mismatch) || !rho.mean_slope().is_finite() {
            return Err(Error::usage(format!(
                "the mismatch rate must be from {MIN_MISMATCH} to 0.5, and the switch rate finite"
            )));
        }
        Ok(Self { rho, mismatch })
    }

    fn unfitted(templates: usize) -> Self {
        // A few templates are mostly unrelated to the target, yet the only guide that there is.
        Self { rho: Curve::line(STARTING_RHO_PER_CM / templates.max(100) as f64), mismatch: 0.002 }
    }

    /// The chance that a haplotype differs from its template at a site.
    pub fn mismatch(&self) -> f64 {
        self.mismatch
    }

    /// The model with both rates `factor` times as high, as suits so many times fewer templates.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self {
            rho: self.rho.scaled(factor),
            mismatch: (self.mismatch * factor).clamp(MIN_MISMATCH, 0.5),
        }
    }

    /// The expected number of switches from some origin up to each of these places.
    pub fn places(&self, positions_cm: impl Iterator<Item = f64>) -> Vec<f64> {
        positions_cm.map(|position| self.rho.at(position)).collect()
    }

    /// For unphased samples, the exact log-likelihood of each, and its probability of 0, 1 and 2
    /// ALT alleles in an array of site, sample and count.
    ///
    /// `observed` has two columns a sample, and their order means nothing. The cost is
    /// O(templates²) a site; `predict` approximates this at any size.
    pub fn genotype_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<(Vec<f64>, Array3<f32>)> {
        observed.check(window, &(0..0))?;
        pairs::exact_posteriors(self, window, observed, context)
    }
}

/// The panel and the haplotypes of one call, each merged over the observed sites.
struct Conditioned {
    templates: Merged,
    states: States,
    /// Columns are alleles, then missing flags.
    queries: Merged,
    track: Track,
}

impl Conditioned {
    fn new(
        model: &LiStephens,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Self> {
        let count = observed.sites.len();
        let templates = Merged::new(&window.alleles.select_rows(observed.sites.iter().copied())?)?;
        let mut both = BitMatrix::zeros(2 * count, observed.haplotypes())?;
        for site in 0..count {
            both.row_mut(site).copy_from_slice(observed.alleles.row(site));
            both.row_mut(count + site).copy_from_slice(observed.missing.row(site));
        }
        let track = Track::new(
            context.simd(),
            model,
            observed.sites.iter().map(|&site| window.positions_cm[site]),
        );
        Ok(Self { states: templates.all_states()?, templates, queries: Merged::new(&both)?, track })
    }

    /// Runs `work` on the chain of each distinct query.
    fn map<T: Send>(
        &self,
        context: &Context,
        work: impl Fn(Chain, &mut Scratch) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (patterns, sites) = (&self.queries.patterns, self.track.sites());
        let queries: Vec<_> = (0..patterns.rows()).collect();
        let items: Vec<_> = queries.chunks((4096 / (sites + 1)).clamp(1, 32)).collect();
        let results = context.map_with(items.len(), Scratch::default, |scratch, item| {
            let run = |&query: &usize| {
                let allele =
                    |site| (!patterns.get(query, sites + site)).then(|| patterns.get(query, site));
                work(self.track.chain(&self.states, &self.track.emissions(allele)), scratch)
            };
            Ok(items[item].iter().map(run).collect::<Vec<_>>())
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// For each of these sites, the share of each state's haplotypes that have ALT.
    fn shares(&self, window: &Window, sites: Range<usize>) -> Vec<Group> {
        let groups = self.templates.len().div_ceil(64);
        let sizes: Vec<_> = (0..self.templates.len())
            .map(|class| self.templates.members(class).len() as f32)
            .collect();
        let mut shares = vec![Group::ZERO; sites.len() * groups];
        for (site, row) in sites.zip(shares.chunks_mut(groups)) {
            let row = kernel::values_mut(row);
            for carrier in ones(window.alleles.row(site).iter().copied()) {
                row[self.templates.class_of[carrier] as usize] += 1.0;
            }
            row.iter_mut().zip(&sizes).for_each(|(count, size)| *count /= size);
        }
        shares
    }
}

impl HaplotypeModel for LiStephens {
    fn save(&self) -> Result<Vec<u8>> {
        Ok([&self.mismatch.to_le_bytes()[..], &self.rho.encode()].concat())
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        observed.check(window, &(0..0))?;
        let conditioned = Conditioned::new(self, window, observed, context)?;
        let distinct = conditioned.map(context, |chain, scratch| chain.log_likelihood(scratch))?;
        Ok(conditioned.queries.class_of.iter().map(|&class| distinct[class as usize]).collect())
    }

    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()> {
        observed.check_room(window, &wanted, out)?;
        let conditioned = Conditioned::new(self, window, observed, context)?;
        let groups = conditioned.templates.len().div_ceil(64);
        let mismatch = self.mismatch as f32;

        // The shares of a run of sites should stay in cache, and repay a pass over the chain.
        let run_length = (2048 / groups).max(observed.sites.len()).max(64);
        for start in wanted.clone().step_by(run_length) {
            let run = start..wanted.end.min(start + run_length);
            let shares = conditioned.shares(window, run.clone());
            let place_of = |site: usize| {
                let gap = observed.sites.partition_point(|&other| other <= site);
                (
                    gap,
                    conditioned.track.switches_around(gap, self.rho.at(window.positions_cm[site])),
                )
            };
            let places: Vec<_> = run.clone().map(place_of).collect();
            let distinct = conditioned.map(context, |chain, scratch| {
                let mut copied = Vec::with_capacity(places.len());
                chain.sweep(places[0].0..places[places.len() - 1].0 + 1, scratch, |index, gap| {
                    while let Some(&(_, switches)) =
                        places.get(copied.len()).filter(|place| place.0 == index)
                    {
                        copied.push(
                            gap.carries_share(switches, &shares[copied.len() * groups..][..groups]),
                        );
                    }
                });
                copied
            })?;
            let rows = out[(start - wanted.start) * observed.haplotypes()..]
                .chunks_mut(observed.haplotypes().max(1));
            for (site, row) in run.zip(rows) {
                let by_class: Vec<_> = distinct
                    .iter()
                    .map(|copied| mismatch + copied[site - start] * (1.0 - 2.0 * mismatch))
                    .collect();
                row.iter_mut()
                    .zip(&conditioned.queries.class_of)
                    .for_each(|(cell, &class)| *cell = by_class[class as usize]);
                if let Ok(index) = observed.sites.binary_search(&site) {
                    for (haplotype, cell) in row.iter_mut().enumerate() {
                        *cell = observed.get(index, haplotype).map_or(*cell, f32::from);
                    }
                }
            }
        }
        Ok(())
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        let places = self.places(window.positions_cm.iter().copied());
        let templates = window.alleles.transposed()?;
        let waiting_time = |random: &mut Random| -libm::log1p(-random.random::<f64>());
        draw_haplotypes(count, context, |random| {
            let (mut template, mut next_switch) = (0, f64::NEG_INFINITY);
            BitMatrix::from_fn(1, places.len(), |_, site| {
                if places[site] > next_switch {
                    template = random.random_range(0..templates.rows() as u32) as usize;
                    next_switch = places[site] + waiting_time(random);
                }
                templates.get(template, site) ^ (mutations && random.random_bool(self.mismatch))
            })
        })
    }

    fn as_li_stephens(&self) -> Option<&Self> {
        Some(self)
    }

    fn imputer(
        &self,
        contig: &Contig,
        typed: &[usize],
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Option<Box<dyn Imputer + '_>>> {
        Ok(Some(Box::new(impute::CopyingImputer::new(self, contig, typed, options, context)?)))
    }
}
