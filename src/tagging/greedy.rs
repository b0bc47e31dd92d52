//! Bottom-up selection by how well some haplotypes are predicted, shared by `accuracy`, `entropy`
//! and `likelihood`.
//!
//! It keeps, for each site and haplotype, the probability of ALT given the tags so far. A new
//! tag changes these only nearby, so they are updated outwards from it until the change is below a
//! tolerance (Nicolas, Sun and Li 2006), or a few tags are passed. A gain that may be out of date is taken as an upper bound,
//! and is computed again only when it comes to the top.

use std::{collections::BinaryHeap, ops::Range, sync::Arc};

use super::Pick;
use crate::{
    Context, Result,
    data::{BitMatrix, Window},
    error::try_filled,
    haplotype::{HaplotypeModel, Observed},
    params::require_within,
};

/// The residual of a certain but wrong prediction. Integers make sums exact at any SIMD level.
pub const UNIT: f32 = 1024.0;

/// The tags on each side of some sites that their posteriors are conditioned on.
const CONTEXT_TAGS: usize = 6;

/// An update goes no further than this many tags on each side.
const SPREAD_TAGS: usize = 3;

/// The most sites on each side of a new tag in its first update.
const FIRST_REACH: usize = 256;

/// The most sites in one call for posteriors.
const MOST_SITES: usize = 2048;

/// Each allele less its predicted probability, in [`UNIT`]s.
pub struct Residuals {
    values: Vec<i16>,
    pub haplotypes: usize,
}

impl Residuals {
    #[inline]
    pub fn of(&self, site: usize) -> &[i16] {
        &self.values[site * self.haplotypes..][..self.haplotypes]
    }
}

/// What makes a good tag.
pub trait Criterion: Sync {
    /// The gain of each of `sites`, which rise, as the next tag.
    fn gains(&self, residuals: &Residuals, sites: &[usize], context: &Context) -> Vec<f64>;

    /// How many sites away a change in residuals can alter a gain.
    fn reach(&self) -> usize;
}

/// A gain that is the mean over haplotypes of some bits, which depend on the residual's size alone.
pub struct MeanBits(Vec<f32>);

impl MeanBits {
    /// `bits` is a function of the probability given to the wrong allele.
    pub fn new(bits: impl Fn(f64) -> f64) -> Self {
        Self((0..=UNIT as usize).map(|step| bits(step as f64 / f64::from(UNIT)) as f32).collect())
    }
}

impl Criterion for MeanBits {
    fn gains(&self, residuals: &Residuals, sites: &[usize], _context: &Context) -> Vec<f64> {
        let bits = |residual: &i16| f64::from(self.0[usize::from(residual.unsigned_abs())]);
        let mean = |&site: &usize| {
            residuals.of(site).iter().map(bits).sum::<f64>() / residuals.haplotypes as f64
        };
        sites.iter().map(mean).collect()
    }

    fn reach(&self) -> usize {
        0
    }
}

/// The haplotypes that a search predicts.
pub struct Queries<'a> {
    pub model: Arc<dyn HaplotypeModel>,
    /// The candidates, with the templates of a copying model.
    pub window: &'a Window,
    /// One row for each candidate.
    pub alleles: BitMatrix,
}

impl<'a> Queries<'a> {
    /// `draws` haplotypes from the model.
    pub fn drawn(
        model: Arc<dyn HaplotypeModel>,
        window: &'a Window,
        draws: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<Self> {
        require_within("draws", draws, 1..=1_000_000)?;
        Ok(Self { alleles: model.sample(window, draws, mutations, context)?, model, window })
    }
}

struct Search<'a> {
    queries: Queries<'a>,
    residuals: Residuals,
    /// In order of position.
    tags: Vec<usize>,
    least_change: f64,
    context: &'a Context,
}

/// Picks up to `count` candidates, one at a time. `tolerance` is the root mean square change in a
/// site's probabilities at which an update stops spreading.
pub fn select(
    queries: Queries,
    count: usize,
    tolerance: f64,
    criterion: &dyn Criterion,
    context: &Context,
) -> Result<Vec<Pick>> {
    require_within("tolerance", tolerance, 0.0..=1.0)?;
    let (sites, haplotypes) = (queries.alleles.rows(), queries.alleles.columns());
    context.stage("tagging", count.min(sites) as u64);
    let mut search = Search {
        queries,
        residuals: Residuals { values: try_filled(0, sites * haplotypes)?, haplotypes },
        least_change: (tolerance * f64::from(UNIT)).powi(2) * haplotypes as f64,
        tags: Vec::new(),
        context,
    };
    for start in (0..sites).step_by(MOST_SITES) {
        search.update(start..sites.min(start + MOST_SITES))?;
    }

    // Gains are never negative, so their bits order as they do. Ties go to the lower position.
    let mut gains = vec![0_u64; sites];
    let mut stale = vec![false; sites];
    let mut queue = BinaryHeap::new();
    let mut outdated: Vec<_> = (0..sites).collect();
    let mut picks = Vec::new();
    while picks.len() < count {
        outdated.sort_unstable();
        let fresh = context.map_each(outdated.chunks(8), |sites| {
            Ok(criterion.gains(&search.residuals, sites, context))
        })?;
        for (site, gain) in outdated.drain(..).zip(fresh.into_iter().flatten()) {
            (gains[site], stale[site]) = (gain.to_bits(), false);
            queue.push((gain.to_bits(), !site));
        }
        let Some((gain, site)) =
            queue.pop().map(|(gain, site)| (gain, !site)).filter(|best| best.0 > 0)
        else {
            break;
        };
        if gain != gains[site] || search.tags.binary_search(&site).is_ok() {
            continue;
        }
        if stale[site] {
            // Its stale neighbours in the queue are likely next, and cost little more.
            outdated.push(site);
            while let Some(&(gain, next)) = queue.peek().filter(|_| outdated.len() < 16) {
                if gain == gains[!next] && !stale[!next] {
                    break;
                }
                queue.pop();
                if gain == gains[!next] && !outdated.contains(&!next) {
                    outdated.push(!next);
                }
            }
            continue;
        }
        picks.push(Pick::new(site, f64::from_bits(gain)));
        let updated = search.add(site)?;
        stale[updated.start.saturating_sub(criterion.reach())
            ..sites.min(updated.end + criterion.reach())]
            .fill(true);
        if criterion.reach() == 0 {
            // Such a gain is cheap, so there is no need to count on it never rising.
            outdated.extend(updated);
        }
        context.advance(1)?;
    }
    Ok(picks)
}

impl Search<'_> {
    /// Makes `tag` a tag. Returns the sites that were updated.
    fn add(&mut self, tag: usize) -> Result<Range<usize>> {
        let (sites, place) =
            (self.queries.window.rows.len(), self.tags.partition_point(|&other| other < tag));
        self.tags.insert(place, tag);
        let first = place.checked_sub(SPREAD_TAGS).map_or(0, |index| self.tags[index] + 1);
        let end = self.tags.get(place + SPREAD_TAGS).map_or(sites, |&other| other);
        let mut updated =
            first.max(tag.saturating_sub(FIRST_REACH))..end.min(tag + 1 + FIRST_REACH);
        let mut changed = self.update(updated.clone())?;

        // A side goes on, twice as far each time, while its outer half still changes.
        while updated.start > first
            && changed.iter().any(|&site| site < updated.start.midpoint(tag))
        {
            let start =
                first.max(updated.start.saturating_sub((tag - updated.start).min(MOST_SITES)));
            changed.extend(self.update(start..std::mem::replace(&mut updated.start, start))?);
        }
        while updated.end < end && changed.iter().any(|&site| site > updated.end.midpoint(tag)) {
            let next = end.min(updated.end + (updated.end - tag).min(MOST_SITES));
            changed.extend(self.update(std::mem::replace(&mut updated.end, next)..next)?);
        }
        Ok(updated)
    }

    /// Computes the residuals of `sites` afresh, and returns those that changed beyond the tolerance.
    fn update(&mut self, sites: Range<usize>) -> Result<Vec<usize>> {
        let first =
            self.tags.partition_point(|&tag| tag < sites.start).saturating_sub(CONTEXT_TAGS);
        let end =
            self.tags.len().min(self.tags.partition_point(|&tag| tag < sites.end) + CONTEXT_TAGS);
        let tags = self.tags[first..end].to_vec();
        let alleles = self.queries.alleles.select_rows(tags.iter().copied())?;
        let posteriors = self.queries.model.posteriors(
            self.queries.window,
            &Observed::complete(tags, alleles)?,
            sites.clone(),
            self.context,
        )?;
        let posteriors = posteriors.as_standard_layout();
        let haplotypes = self.residuals.haplotypes;
        let rows = posteriors.as_slice().unwrap_or_default().chunks(haplotypes);
        let mut changed = Vec::new();
        for (site, probabilities) in sites.zip(rows) {
            let residuals = &mut self.residuals.values[site * haplotypes..][..haplotypes];
            let alleles = self.queries.alleles.row(site);
            let change = fearless_simd::dispatch!(self.context.simd(), _simd => replace(residuals, alleles, probabilities));
            if change as f64 > self.least_change {
                changed.push(site);
            }
        }
        Ok(changed)
    }
}

/// Overwrites one site's residuals, and returns the sum of their squared changes.
#[inline(always)]
fn replace(residuals: &mut [i16], alleles: &[u64], probabilities: &[f32]) -> u64 {
    // Adding 2²³ leaves the rounded integer in the low bits, which vectorises where a cast does not.
    const ROUNDER: f32 = 8_388_608.0;
    let mut total = 0;
    for ((residuals, probabilities), &word) in
        residuals.chunks_mut(64).zip(probabilities.chunks(64)).zip(alleles)
    {
        let mut change = 0;
        for (lane, (residual, probability)) in residuals.iter_mut().zip(probabilities).enumerate() {
            let predicted = (probability.clamp(0.0, 1.0) * UNIT + ROUNDER).to_bits() as i32 & 0x7ff;
            let new = (word >> lane & 1) as i32 * UNIT as i32 - predicted;
            change += (new - i32::from(*residual)).pow(2);
            *residual = new as i16;
        }
        total += change as u64;
    }
    total
}
