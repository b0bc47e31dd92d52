//! What `accuracy` does once its budget is full: exchanging tags, weighing populations against each
//! other, and finding substitutes.
//!
//! A pass adds some tags beyond the budget, takes out each tag in turn and puts the best of a few
//! rivals in its place, and drops those that are worth least. Rivals are proposed by their linear gain,
//! but judged by the error that is left when the model predicts with them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bound, Chosen, Search, Workspace, places, scene::Scene};
use crate::{
    Result,
    tagging::{
        Pick,
        plan::{Limit, Role},
    },
};

/// The power of each population's `1 - r²` in the sum that is minimised. The higher it is, the more the
/// worst population counts.
const FAIRNESS: i32 = 3;

/// The share of the budget that the first pass adds beyond it. The last adds none.
const FIRST_SURPLUS: f64 = 0.2;

/// The tags on each side of a dropped one whose worth is taken to be out of date.
const SPARED_TAGS: usize = 2;

/// Sites that may stand in for a tag, each with the share of the tag's own worth that it has.
pub type Standins = Vec<(usize, f64)>;

impl Search<'_> {
    /// Fills the plan's budget, improves the set in `passes` passes with `rivals` rivals for each tag,
    /// and ranks it.
    pub fn refined(mut self, passes: usize, rivals: usize) -> Result<Vec<(usize, Pick)>> {
        let limit = self.plan.limit;
        let mut variances = Vec::new();
        if self.plan.populations.is_some() {
            variances = self.errors(false)?;
            self.set_emphasis(variances.iter().map(|variance| 1.0 / variance));
        }
        if passes == 0 {
            return self.greedy();
        }
        for pass in 0..passes {
            let surplus = FIRST_SURPLUS * (passes - 1 - pass) as f64 / (passes - 1).max(1) as f64;
            self.grow(limit.times(1.0 + surplus), false)?;
            if !variances.is_empty() {
                let (errors, before) = (self.errors(true)?, self.emphasis.clone());
                let slope = |(error, variance): (&f64, &f64)| {
                    (error / variance).powi(FAIRNESS - 1) / variance
                };
                // Half way, as a population that gets more weight needs less of it next time.
                let slopes = errors.iter().zip(&variances).map(slope);
                self.set_emphasis(
                    slopes.zip(before).map(|(slope, before)| (slope * before).sqrt()),
                );
            }
            self.exchange(rivals)?;
            self.prune(limit);
            self.tracks.iter_mut().flat_map(|track| &mut track.bounds).for_each(Bound::forget);
        }
        self.grow(limit, false)?;
        self.rank()
    }

    fn set_emphasis(&mut self, weights: impl Iterator<Item = f64>) {
        let weights: Vec<_> = weights.collect();
        let total: f64 = weights.iter().sum();
        if total.is_normal() {
            self.emphasis = weights.iter().map(|weight| weight / total).collect();
        }
    }

    /// The error of each population at all sites, with the tags or with none.
    fn errors(&mut self, tagged: bool) -> Result<Vec<f64>> {
        let parts = self.each_window(|_| true, |space| space.errors(tagged))?;
        let mut errors = vec![1e-9; self.emphasis.len()];
        for (_, part) in parts {
            errors.iter_mut().zip(part).for_each(|(sum, error)| *sum += error);
        }
        Ok(errors)
    }

    /// Puts the best rival in the place of each tag, and leaves each tag's worth as its gain.
    fn exchange(&mut self, rivals: usize) -> Result<()> {
        self.context.stage("refining tags", self.chosen.len() as u64);
        let is_priced = self.plan.limit.cost.is_finite() && self.threshold.is_finite();
        let price = is_priced.then_some(f64::from(self.threshold));
        let kept = self.each_window(|_| true, |space| space.exchange(rivals, price))?;
        self.chosen =
            kept.into_iter().map(|(part, (site, gain))| Chosen { part, site, gain }).collect();
        Ok(())
    }

    /// Drops the tags of least worth until the rest fit `limit`. A tag next to a dropped one may now be
    /// worth more, so it goes only if the others do not suffice.
    fn prune(&mut self, limit: Limit) {
        let mut chosen = std::mem::take(&mut self.chosen);
        chosen.sort_by(|a, b| (a.gain / self.cost(a)).total_cmp(&(b.gain / self.cost(b))));
        let mut cost: f64 = chosen.iter().map(|tag| f64::from(self.cost(tag))).sum();
        let mut count = chosen.len();
        while !limit.holds(count, cost) {
            let mut spared = FxHashSet::default();
            chosen.retain(|tag| {
                if limit.holds(count, cost) || spared.contains(&(tag.part, tag.site)) {
                    return true;
                }
                let tags = &self.tracks[tag.part].tags;
                let place = tags.partition_point(|&other| other < tag.site);
                spared.extend(
                    tags[place.saturating_sub(SPARED_TAGS)..]
                        .iter()
                        .take(2 * SPARED_TAGS + 1)
                        .map(|&site| (tag.part, site)),
                );
                (count, cost) = (count - 1, cost - f64::from(self.cost(tag)));
                self.remove(tag.part, tag.site);
                false
            });
        }
        self.chosen = chosen;
    }

    /// Orders the chosen tags by adding them one at a time.
    fn rank(mut self) -> Result<Vec<(usize, Pick)>> {
        let set = std::mem::take(&mut self.chosen);
        for (track, part) in self.tracks.iter_mut().zip(self.plan.parts) {
            track.tags = part.given().collect();
            track.bounds.fill(Bound { ratio: 0.0, stale: false, open: false });
        }
        for tag in &set {
            let bound = &mut self.tracks[tag.part].bounds[tag.site];
            bound.open = true;
            bound.forget();
        }
        self.grow(Limit { count: set.len(), cost: f64::INFINITY }, true)?;
        // A tag that adds nothing at its turn is still part of the set that was judged as a whole.
        let rest =
            set.iter().filter(|tag| self.tracks[tag.part].tags.binary_search(&tag.site).is_err());
        let rest: Vec<_> = rest.map(|&tag| Chosen { gain: 0.0, ..tag }).collect();
        self.chosen.extend(rest);
        Ok(self.picks())
    }

    /// Up to `count` substitutes for each of these tags, best first, by part and site.
    pub fn substitutes(
        mut self,
        tags: &[(usize, usize)],
        count: usize,
    ) -> Result<FxHashMap<(usize, usize), Standins>> {
        tags.iter().for_each(|&(part, site)| self.tracks[part].tags.push(site));
        for track in &mut self.tracks {
            track.tags.sort_unstable();
            track.tags.dedup();
        }
        self.context.stage("finding substitutes", tags.len() as u64);
        let found = self.each_window(|_| true, |space| space.substitutes(count))?;
        Ok(found.into_iter().map(|(part, (site, standins))| ((part, site), standins)).collect())
    }
}

impl Workspace<'_> {
    fn own_tags(&self) -> Vec<usize> {
        let [first, end] = places(&self.tags, &self.sites);
        self.tags[first..end].to_vec()
    }

    /// `price` is the error that a unit of cost would remove elsewhere, if cost is what runs out.
    /// Returns each tag with its worth.
    fn exchange(&mut self, rivals: usize, price: Option<f64>) -> Result<Vec<(usize, f32)>> {
        let (judge, mut kept) = (self.judge, Vec::new());
        let terms = &judge.part.terms;
        for tag in self.own_tags().into_iter().filter(|&tag| terms[tag].role == Role::Candidate) {
            self.tags.retain(|&other| other != tag);
            let tried =
                judge.rivals(tag, &self.tags, |site| self.sites.contains(&site), rivals, false)?;
            let profit = |&(site, removed): &(usize, f64)| {
                let cost = f64::from(terms[site].cost);
                price.map_or(removed / cost, |price| removed - price * cost)
            };
            let best = tried.iter().fold(tried[0], |best, &rival| {
                if profit(&rival) > profit(&best) { rival } else { best }
            });
            self.tags.insert(self.tags.partition_point(|&other| other < best.0), best.0);
            kept.push((best.0, best.1 as f32));
            judge.context.advance(1)?;
        }
        Ok(kept)
    }

    fn substitutes(&self, count: usize) -> Result<Vec<(usize, Standins)>> {
        let of_tag = |tag: usize| {
            let others: Vec<_> = self.tags.iter().copied().filter(|&other| other != tag).collect();
            let mut rivals = self.judge.rivals(tag, &others, |_| true, 2 * count, true)?;
            let (_, own) = rivals.remove(0);
            rivals.retain(|rival| rival.1 > 0.0);
            rivals.sort_by(|a, b| b.1.total_cmp(&a.1));
            rivals.truncate(count);
            rivals
                .iter_mut()
                .for_each(|rival| rival.1 = if own > 0.0 { rival.1 / own } else { f64::NAN });
            self.judge.context.advance(1).map(|()| (tag, rivals))
        };
        self.own_tags().into_iter().map(of_tag).collect()
    }

    /// The error of each population, in one item for each stretch of the window.
    fn errors(&self, tagged: bool) -> Result<Vec<Vec<f64>>> {
        let (judge, tags) = (self.judge, if tagged { &self.tags[..] } else { &[] });
        let (mut errors, mut start) = (Vec::new(), self.sites.start);
        while start < self.sites.end {
            let stretch = self.own(start..judge.neighbours(start, tags).end);
            start = stretch.end;
            let scene = Scene { targets: stretch.clone(), ..judge.scene(stretch, tags) };
            errors.push(judge.forecast(&scene, None)?.errors());
            judge.context.check()?;
        }
        Ok(errors)
    }
}
