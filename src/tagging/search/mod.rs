//! The search behind `accuracy`, `entropy` and `likelihood`: one budget over a whole genome.
//!
//! Each contig is cut into windows. In a round, every window adds its best site for as long as that
//! gains more for its cost than a threshold, which falls from round to round. A gain that may be out of
//! date is taken as an upper bound, and is worked out again only when it comes to the top. Every
//! second window runs at once, seeing its neighbours' tags, so threads do not change the result.
//!
//! Nothing is kept between steps but the tags and those bounds. Predictions are made afresh for the
//! [`Scene`](scene::Scene) around a site, so a contig's haplotypes can be dropped and drawn again.

mod cohort;
mod copying;
mod forecast;
mod misses;
mod patterns;
mod refine;
mod scene;

use std::{ops::Range, sync::Arc};

pub(super) use cohort::{Cohort, Drawing};
pub(super) use refine::Standins;
pub(super) use scene::Criterion;
use scene::Judge;

use super::{
    Pick, Plan,
    plan::{Limit, Part},
};
use crate::{Context, Result};

const WINDOW_SITES: usize = 1024;

/// What the threshold is multiplied by from one round to the next.
const FALL: f32 = 0.7;

/// The cohorts that are kept in memory together take at most this much.
const KEPT_BYTES: usize = 512 << 20;

/// The bound on a gain that has not been worked out.
const UNKNOWN: f32 = f32::INFINITY;

/// Gives the cohort of one of a plan's parts.
pub(super) type Loader<'a> = dyn Fn(usize) -> Result<Cohort> + 'a;

/// A tag that the search chose.
#[derive(Clone, Copy)]
struct Chosen {
    part: usize,
    site: usize,
    gain: f32,
}

/// What is known of a site as the next tag.
#[derive(Clone, Copy)]
struct Bound {
    /// Its gain for each unit of cost.
    ratio: f32,
    stale: bool,
    /// Whether it is considered at all.
    open: bool,
}

/// The state of one part of the plan.
struct Track {
    /// Rising, and with the tags that were given.
    tags: Vec<usize>,
    bounds: Vec<Bound>,
    weights: Vec<f32>,
    windows: Vec<Range<usize>>,
    cohort: Option<Arc<Cohort>>,
}

/// One window at work. It changes the tags and bounds of its own sites only.
struct Workspace<'a> {
    judge: Judge<'a>,
    sites: Range<usize>,
    bounds: &'a mut [Bound],
    /// The window's tags and the nearest on each side.
    tags: Vec<usize>,
}

pub(super) struct Search<'a> {
    plan: &'a Plan<'a>,
    load: &'a Loader<'a>,
    criterion: Criterion,
    tracks: Vec<Track>,
    /// Best first.
    chosen: Vec<Chosen>,
    emphasis: Vec<f64>,
    /// The least ratio of gain to cost that the last round took.
    threshold: f32,
    context: &'a Context,
}

impl<'a> Search<'a> {
    pub fn new(
        plan: &'a Plan,
        load: &'a Loader,
        criterion: Criterion,
        context: &'a Context,
    ) -> Self {
        let weighting = match criterion {
            Criterion::Error { weighting } => weighting,
            _ => 0.0,
        };
        let track = |part: &Part| {
            let weight = |terms: &super::Terms| {
                let variance = f64::from(terms.maf * (1.0 - terms.maf)).max(1e-6);
                terms.weight * libm::pow(variance, -weighting) as f32
            };
            Track {
                tags: part.given().collect(),
                bounds: vec![Bound { ratio: UNKNOWN, stale: true, open: true }; part.rows.len()],
                weights: part.terms.iter().map(weight).collect(),
                windows: windows(part, plan.min_distance_bp),
                cohort: None,
            }
        };
        let (tracks, emphasis) = (plan.parts.iter().map(track).collect(), vec![1.0]);
        Self {
            plan,
            load,
            criterion,
            tracks,
            chosen: Vec::new(),
            emphasis,
            threshold: UNKNOWN,
            context,
        }
    }

    /// Fills the plan's budget one tag at a time, so that a smaller budget gives a prefix of the result.
    pub fn greedy(mut self) -> Result<Vec<(usize, Pick)>> {
        self.grow(self.plan.limit, true)?;
        Ok(self.picks())
    }

    fn picks(&self) -> Vec<(usize, Pick)> {
        self.chosen.iter().map(|tag| (tag.part, Pick::new(tag.site, tag.gain.into()))).collect()
    }

    fn cost(&self, tag: &Chosen) -> f32 {
        self.plan.parts[tag.part].terms[tag.site].cost
    }

    /// What the chosen tags leave of `limit`.
    fn left_of(&self, limit: Limit) -> Limit {
        self.chosen.iter().fold(limit, |left, tag| left.after(self.cost(tag)))
    }

    /// Adds tags until `limit` is reached or nothing is left to gain. Unless the result is to be
    /// `nested`, the threshold slows down near the end, so that few tags are added in vain.
    fn grow(&mut self, limit: Limit, nested: bool) -> Result<()> {
        self.context
            .stage("tagging", if limit.count < usize::MAX { limit.count as u64 } else { 0 });
        self.threshold = UNKNOWN;
        loop {
            let (left, threshold) = (self.left_of(limit), self.threshold);
            if left.count == 0 {
                return Ok(());
            }
            let is_due = |track: &Track| track.bounds.iter().any(|bound| bound.ratio >= threshold);
            let due: Vec<_> = self.tracks.iter().map(is_due).collect();
            let mut added =
                self.each_window(|part| due[part], |space| space.grow(threshold, left))?;
            added.sort_by(|a, b| b.1.2.total_cmp(&a.1.2));
            let mut left = left;
            for (part, (site, gain, _)) in added {
                let tag = Chosen { part, site, gain };
                if left.admits(self.cost(&tag)) {
                    left = left.after(self.cost(&tag));
                    self.chosen.push(tag);
                } else {
                    self.remove(part, site);
                }
            }
            let mut best = 0.0_f32;
            for (track, part) in self.tracks.iter().zip(self.plan.parts) {
                let affordable =
                    track.bounds.iter().zip(&part.terms).filter(|site| left.admits(site.1.cost));
                best = affordable.fold(best, |best, site| best.max(site.0.ratio));
            }
            if best <= 0.0 {
                return Ok(());
            }
            let spent = limit.share_spent(left) as f32;
            let fall = if nested { FALL } else { spent.clamp(FALL, 0.97) };
            self.threshold = best.min(fall * threshold).max(f32::MIN_POSITIVE);
        }
    }

    fn remove(&mut self, part: usize, site: usize) {
        let Track { tags, bounds, .. } = &mut self.tracks[part];
        if let Ok(index) = tags.binary_search(&site) {
            tags.remove(index);
            let first = index.checked_sub(2).map_or(0, |before| tags[before]);
            let end = tags.get(index + 1).map_or(bounds.len(), |&after| after);
            bounds[first..end].iter_mut().for_each(Bound::forget);
        }
    }

    /// Runs `work` on each window of the `wanted` parts. Returns what it gave, with the part.
    fn each_window<T: Send>(
        &mut self,
        wanted: impl Fn(usize) -> bool,
        work: impl Fn(&mut Workspace) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<(usize, T)>> {
        let mut results = Vec::new();
        for index in (0..self.tracks.len()).filter(|&index| wanted(index)) {
            let cohort = self.cohort(index)?;
            let Track { tags, bounds, weights, windows, .. } = &mut self.tracks[index];
            let judge = Judge {
                part: &self.plan.parts[index],
                cohort: &cohort,
                criterion: &self.criterion,
                weights,
                emphasis: &self.emphasis,
                min_distance_bp: self.plan.min_distance_bp,
                context: self.context,
            };
            for parity in 0..2 {
                let mut rest = &mut bounds[..];
                let own = windows
                    .iter()
                    .filter_map(|sites| Some((sites, rest.split_off_mut(..sites.len())?)));
                let done =
                    self.context.map_each(own.skip(parity).step_by(2), |(sites, bounds)| {
                        let [first, end] = places(tags, sites);
                        let near = first.saturating_sub(patterns::MOST_TAGS)
                            ..tags.len().min(end + patterns::MOST_TAGS);
                        let mut space = Workspace {
                            judge,
                            sites: sites.clone(),
                            bounds,
                            tags: tags[near].to_vec(),
                        };
                        let result = work(&mut space)?;
                        let [first, end] = places(&space.tags, sites);
                        Ok((sites, space.tags[first..end].to_vec(), result))
                    })?;
                for (sites, own, result) in done {
                    let [first, end] = places(tags, sites);
                    let old: Vec<_> = tags.splice(first..end, own.iter().copied()).collect();
                    for &new in own.iter().filter(|tag| old.binary_search(tag).is_err()) {
                        let beyond = judge.outdated(new, tags).filter(|site| !sites.contains(site));
                        beyond.for_each(|site| bounds[site].stale = true);
                    }
                    results.extend(result.into_iter().map(|item| (index, item)));
                }
            }
        }
        Ok(results)
    }

    fn cohort(&mut self, part: usize) -> Result<Arc<Cohort>> {
        if let Some(cohort) = &self.tracks[part].cohort {
            return Ok(Arc::clone(cohort));
        }
        let cohort = Arc::new((self.load)(part)?);
        let kept: usize =
            self.tracks.iter().filter_map(|track| Some(track.cohort.as_ref()?.bytes())).sum();
        if kept == 0 || kept + cohort.bytes() <= KEPT_BYTES {
            self.tracks[part].cohort = Some(Arc::clone(&cohort));
        }
        let populations = cohort.populations.len();
        if self.emphasis.len() != populations {
            self.emphasis = vec![1.0 / populations as f64; populations];
        }
        Ok(cohort)
    }
}

impl Bound {
    fn forget(&mut self) {
        (self.ratio, self.stale) = (UNKNOWN, true);
    }
}

impl Judge<'_> {
    /// The sites whose gains a new tag puts out of date.
    fn outdated(&self, tag: usize, tags: &[usize]) -> Range<usize> {
        let near = self.scene(tag..tag + 1, tags).touched;
        let crowded = self.part.too_near(tag, self.min_distance_bp);
        near.start.min(crowded.start)..near.end.max(crowded.end)
    }
}

impl Workspace<'_> {
    /// Adds tags whose ratio is at least `threshold`. Returns each with its gain, and with the least
    /// ratio so far, by which windows are merged without changing the order within one.
    fn grow(&mut self, threshold: f32, left: Limit) -> Result<Vec<(usize, f32, f32)>> {
        let (judge, first) = (self.judge, self.sites.start);
        let (mut added, mut least) = (Vec::new(), UNKNOWN);
        loop {
            let mut best = (0, 0.0);
            for (index, (bound, terms)) in
                self.bounds.iter().zip(&judge.part.terms[first..]).enumerate()
            {
                if bound.ratio > best.1 && left.admits(terms.cost) {
                    best = (index, bound.ratio);
                }
            }
            let (site, ratio) = (first + best.0, best.1);
            if ratio < threshold {
                return Ok(added);
            } else if self.bounds[best.0].stale {
                self.refresh(site)?;
                judge.context.check()?;
                continue;
            }
            least = least.min(ratio);
            added.push((site, ratio * judge.part.terms[site].cost, least));
            self.tags.insert(self.tags.partition_point(|&tag| tag < site), site);
            let outdated = self.own(judge.outdated(site, &self.tags));
            outdated.for_each(|site| self.bounds[site - first].stale = true);
            self.bounds[best.0].ratio = 0.0;
            judge.context.advance(1)?;
        }
    }

    /// Works out the gains of `site` and its neighbours.
    fn refresh(&mut self, site: usize) -> Result<()> {
        let (judge, first) = (self.judge, self.sites.start);
        let mut candidates = judge.neighbours(site, &self.tags);
        if self.bounds[site - first].ratio == UNKNOWN {
            // Unknown sites are met from the left, so those before this one are done.
            candidates = site..judge.neighbours(candidates.end - 1, &self.tags).end;
        }
        let candidates = self.own(candidates);
        let open = |site: usize| self.bounds[site - first].open && judge.admits(site, &self.tags);
        let mut gains = vec![0.0; candidates.len()];
        if candidates.clone().any(open) {
            let scene = judge.scene(candidates.clone(), &self.tags);
            gains = judge.gains(&scene, &judge.forecast(&scene, None)?, open)?;
        }
        for (site, gain) in candidates.zip(gains) {
            let ratio = gain / judge.part.terms[site].cost;
            let bound = &mut self.bounds[site - first];
            (bound.ratio, bound.stale) = (if ratio.is_normal() { ratio } else { 0.0 }, false);
        }
        Ok(())
    }

    fn own(&self, sites: Range<usize>) -> Range<usize> {
        sites.start.max(self.sites.start)..sites.end.min(self.sites.end)
    }
}

/// Where `sites` begin and end among rising tags.
fn places(tags: &[usize], sites: &Range<usize>) -> [usize; 2] {
    [sites.start, sites.end].map(|site| tags.partition_point(|&tag| tag < site))
}

/// Each window spans the least distance between tags, so that two which run at once cannot break it.
fn windows(part: &Part, min_distance_bp: u32) -> Vec<Range<usize>> {
    let (sites, mut windows, mut start) = (part.rows.len(), Vec::new(), 0);
    let length = sites.div_ceil((sites / WINDOW_SITES).max(1));
    while start < sites {
        let end = sites.min(start + length).max(part.too_near(start, min_distance_bp).end);
        windows.push(std::mem::replace(&mut start, end)..end);
    }
    windows
}
