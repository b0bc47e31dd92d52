//! Selectors that ignore LD, as baselines.

use std::collections::BinaryHeap;

use rand::RngExt;

use super::{Candidates, Pick, Plan, TagSelector};
use crate::{Context, Parameter, Params, Result};

/// The selector `even`, as Nicolas, Sun and Li (2006) describe it.
pub struct Even;

impl TagSelector for Even {
    fn name(&self) -> &str {
        "even"
    }

    fn summary(&self) -> &str {
        "adds the site nearest the middle of the longest stretch without a tag; the gain is that length in bp"
    }

    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn select(
        &self,
        plan: &Plan,
        _params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        plan.merge_rankings(true, context, |candidates, count| Ok(Self::rank(candidates, count)))
    }
}

impl Even {
    fn rank(candidates: &Candidates, count: usize) -> Vec<Pick> {
        let positions = candidates.sites.positions_bp();
        // A stretch has the candidates `first..end`, and reaches the tag or last site on each side.
        let bounds = |first: usize, end: usize| {
            (positions[first.saturating_sub(1)], positions[end.min(positions.len() - 1)])
        };
        let stretch = |first: usize, end: usize| {
            (first < end).then(|| (bounds(first, end).1 - bounds(first, end).0, !first, end))
        };
        let mut stretches = BinaryHeap::from_iter(stretch(0, positions.len()));
        let mut picks = Vec::new();
        while let Some((length, key, end)) = stretches.pop().filter(|_| picks.len() < count) {
            let (first, (left, right)) = (!key, bounds(!key, end));
            let middle = left.midpoint(right);
            let after =
                first + positions[first..end - 1].partition_point(|&position| position < middle);
            let before = first.max(after.saturating_sub(1));
            let nearest = if positions[before].abs_diff(middle) <= positions[after].abs_diff(middle)
            {
                before
            } else {
                after
            };
            picks.push(Pick::new(nearest, length.into()));
            stretches
                .extend([stretch(first, nearest), stretch(nearest + 1, end)].into_iter().flatten());
        }
        picks
    }
}

/// The selector `random`.
pub struct RandomTags;

impl TagSelector for RandomTags {
    fn name(&self) -> &str {
        "random"
    }

    fn summary(&self) -> &str {
        "adds a site at random; the gain is its random number"
    }

    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn select(
        &self,
        plan: &Plan,
        _params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        plan.merge_rankings(true, context, |candidates, count| {
            let mut random = context.random("random tags", candidates.contig as u64);
            let mut picks: Vec<_> = (0..candidates.sites.len())
                .map(|candidate| Pick::new(candidate, random.random()))
                .collect();
            picks.sort_by(|a, b| b.gain.total_cmp(&a.gain));
            picks.truncate(count);
            Ok(picks)
        })
    }
}
