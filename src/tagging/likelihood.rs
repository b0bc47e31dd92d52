//! The selectors of Eyheramendy et al. (2007), which go by the likelihood of real haplotypes.
//!
//! Half of the panel's samples are scored, with the other half as a copying model's templates. The
//! paper's searches were in a supplement; these two are our reconstruction:
//!
//! - `likelihood` (T1) adds the site that most lowers the probability of the tags, and so most raises
//!   that of the other sites given them.
//! - `redundancy` (T2) drops the site whose removal changes the likelihood least, and ranks in reverse.
//!
//! `exhaustive` (maxT) tries every set for the criterion of `likelihood`.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
    f64::consts::LN_2,
    sync::Arc,
};

use super::{
    Candidates, Part, Pick, Plan, TagSelector,
    search::{Cohort, Criterion, Search},
};
use crate::{
    Context, Error, Model, Parameter, Parameters, Params, Result,
    data::{BitMatrix, Window},
    haplotype::{HaplotypeModel, Observed},
    params::{parameters, require_within},
};

parameters! {
    /// The settings of the selectors that score real haplotypes.
    pub struct LikelihoodOptions {
        /// The most samples that are scored, and the most that serve as templates.
        scored_samples: usize = 128,
    }
}

parameters! {
    /// The further setting of [`Exhaustive`].
    pub struct ExhaustiveOptions {
        /// The most tag sets that are tried; a larger search is refused.
        max_sets: u64 = 2_000_000,
    }
}

/// The remaining sites on each side that a site's redundancy is judged by.
const CONTEXT_SITES: usize = 12;

/// The panel in two halves.
struct Halves {
    model: Arc<dyn HaplotypeModel>,
    templates: Window,
    scored: BitMatrix,
}

impl Halves {
    fn of(candidates: &Candidates, params: &Params, context: &Context) -> Result<Self> {
        Self::new(candidates.model, candidates.contig, &candidates.window, params, context)
    }

    fn new(
        model: &Model,
        contig: usize,
        window: &Window,
        params: &Params,
        context: &Context,
    ) -> Result<Self> {
        let LikelihoodOptions { scored_samples } = params.parse()?;
        require_within("scored_samples", scored_samples, 1..=10_000_000)?;
        let panel = model.panel();
        let owners = panel.contigs()[contig].owners();
        let (first, rest) = panel.split(0.5, u64::MAX, context)?;
        let columns = |samples: &[usize]| {
            let spread = samples.iter().step_by(samples.len().div_ceil(scored_samples));
            let columns = spread.flat_map(|&sample| {
                owners.partition_point(|&o| o < sample)..owners.partition_point(|&o| o <= sample)
            });
            window.alleles.select_columns(&columns.collect::<Vec<_>>())
        };
        let templates = Window {
            rows: window.rows.clone(),
            positions_cm: window.positions_cm.clone(),
            alleles: columns(&rest)?,
        };
        Ok(Self { model: model.fitted(contig, context)?, templates, scored: columns(&first)? })
    }

    fn observed(&self, sites: Vec<usize>) -> Result<Observed> {
        let alleles = self.scored.select_rows(sites.iter().copied())?;
        Observed::complete(sites, alleles)
    }

    /// The mean of `-log₂` of the probability of a scored haplotype's alleles at these rising sites.
    fn bits(&self, sites: Vec<usize>, context: &Context) -> Result<f64> {
        let logs = self.model.log_likelihoods(&self.templates, &self.observed(sites)?, context)?;
        Ok(-logs.iter().sum::<f64>() / LN_2 / logs.len() as f64)
    }

    /// What `site` adds to the bits of the `others` near it.
    fn added_bits(&self, site: usize, others: &BTreeSet<usize>, context: &Context) -> Result<f64> {
        let mut near: Vec<_> = neighbours(site, others).collect();
        near.sort_unstable();
        let alt = self.model.posteriors(
            &self.templates,
            &self.observed(near)?,
            site..site + 1,
            context,
        )?;
        let bits = |(column, &alt): (usize, &f32)| {
            -libm::log2f(if self.scored.get(site, column) { alt } else { 1.0 - alt }.max(1e-7))
        };
        Ok(alt.iter().enumerate().map(bits).map(f64::from).sum::<f64>().abs() / alt.len() as f64)
    }
}

fn neighbours(site: usize, others: &BTreeSet<usize>) -> impl Iterator<Item = usize> {
    others
        .range(..site)
        .rev()
        .take(CONTEXT_SITES)
        .chain(others.range(site + 1..).take(CONTEXT_SITES))
        .copied()
}

/// The selector `likelihood`.
pub struct Likelihood;

impl TagSelector for Likelihood {
    fn name(&self) -> &str {
        "likelihood"
    }

    fn summary(&self) -> &str {
        "adds the site whose real alleles are least likely given the tags so far; the gain is in bits"
    }

    fn parameters(&self) -> Vec<Parameter> {
        LikelihoodOptions::describe()
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        let load = |part: usize| {
            let Part { contig, rows, .. } = &plan.parts[part];
            let window = plan.model.panel().contigs()[*contig].window(rows, context)?;
            let Halves { model, templates, scored } =
                Halves::new(plan.model, *contig, &window, params, context)?;
            Cohort::new(model, templates, scored)
        };
        Search::new(plan, &load, Criterion::surprise(), context).greedy()
    }
}

/// The selector `redundancy`.
pub struct Redundancy;

impl TagSelector for Redundancy {
    fn name(&self) -> &str {
        "redundancy"
    }

    fn summary(&self) -> &str {
        "drops the site that the others predict best, and ranks in reverse; the gain is in bits"
    }

    fn parameters(&self) -> Vec<Parameter> {
        LikelihoodOptions::describe()
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        plan.merge_rankings(true, context, |candidates, count| {
            Halves::of(candidates, params, context)?.last_dropped(
                candidates.sites.len(),
                count,
                context,
            )
        })
    }
}

impl Halves {
    /// Drops all of the `sites` in turn, and returns the last `count`, the very last first.
    fn last_dropped(&self, sites: usize, count: usize, context: &Context) -> Result<Vec<Pick>> {
        context.stage("tagging", sites as u64);
        let mut remaining: BTreeSet<_> = (0..sites).collect();
        let first = context.map(sites, |site| {
            Ok(Reverse((self.added_bits(site, &remaining, context)?.to_bits(), site)))
        })?;
        // Dropping a neighbour seldom makes a site easier to predict, so a stale value is taken as a bound.
        let (mut queue, mut stale, mut dropped) =
            (BinaryHeap::from(first), vec![false; sites], Vec::new());
        while let Some(Reverse((bits, site))) = queue.pop() {
            if std::mem::take(&mut stale[site]) {
                queue.push(Reverse((self.added_bits(site, &remaining, context)?.to_bits(), site)));
                continue;
            }
            remaining.remove(&site);
            neighbours(site, &remaining).for_each(|other| stale[other] = true);
            dropped.push(Pick::new(site, f64::from_bits(bits)));
            context.advance(1)?;
        }
        Ok(dropped.into_iter().rev().take(count).collect())
    }
}

/// The selector `exhaustive`.
pub struct Exhaustive;

impl TagSelector for Exhaustive {
    fn name(&self) -> &str {
        "exhaustive"
    }

    fn summary(&self) -> &str {
        "tries every set for the one whose real alleles are least likely; the gain is in bits"
    }

    fn parameters(&self) -> Vec<Parameter> {
        [LikelihoodOptions::describe(), ExhaustiveOptions::describe()].concat()
    }

    fn is_nested(&self, _model: &Model) -> bool {
        false
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        plan.merge_rankings(false, context, |candidates, count| {
            self.rank(candidates, count, params, context)
        })
    }
}

impl Exhaustive {
    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>> {
        const BATCH: usize = 4096;
        let (sites, ExhaustiveOptions { max_sets }) = (candidates.sites.len(), params.parse()?);
        let count = count.min(sites);
        let digits: f64 =
            (0..count).map(|taken| libm::log10((sites - taken) as f64 / (taken + 1) as f64)).sum();
        let sets = libm::exp10(digits).round();
        if sets > max_sets as f64 {
            let sets = if digits < 12.0 {
                sets.to_string()
            } else {
                format!("about {:.1}e{}", libm::exp10(digits.fract()), digits.trunc())
            };
            return Err(Error::usage(format!(
                "{count} of {sites} sites make {sets} tag sets, more than max_sets ({max_sets}); use fewer tags or sites, or the method likelihood"
            )));
        }
        let halves = Halves::of(candidates, params, context)?;
        context.stage("tagging", sets as u64);
        let mut all = std::iter::successors(Some((0..count).collect::<Vec<_>>()), |set| {
            let moved = (0..count).rfind(|&place| set[place] + count - place < sites)?;
            Some(set[..moved].iter().copied().chain(set[moved] + 1..).take(count).collect())
        });
        let mut best = (f64::NEG_INFINITY, Vec::new());
        while let batch @ [_, ..] = &all.by_ref().take(BATCH).collect::<Vec<_>>()[..] {
            for (bits, set) in context
                .map_each(batch, |set| halves.bits(set.clone(), context))?
                .into_iter()
                .zip(batch)
            {
                if bits > best.0 {
                    best = (bits, set.clone());
                }
            }
            context.advance(batch.len() as u64)?;
        }

        // The set is the best as a whole; within it, the order is greedy.
        let (mut waiting, mut placed, mut picks) = (best.1, BTreeSet::new(), Vec::new());
        while !waiting.is_empty() {
            let gains =
                context.map_each(&waiting, |&site| halves.added_bits(site, &placed, context))?;
            let index =
                (0..gains.len()).rev().max_by(|&a, &b| gains[a].total_cmp(&gains[b])).unwrap_or(0);
            placed.insert(waiting[index]);
            picks.push(Pick::new(waiting.remove(index), gains[index]));
        }
        Ok(picks)
    }
}
