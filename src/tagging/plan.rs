//! A design problem as selectors see it: the sites that matter, the terms of each, and the budget.

use std::{ops::Range, sync::Arc};

use super::{Pick, inputs::Populations};
use crate::{
    Context, Model, Result,
    data::{Sites, Window},
    haplotype::HaplotypeModel,
};

/// Costs are rounded, so a sum may pass its budget by this share.
const COST_SLACK: f64 = 1e-6;

/// Whether a site is or may be a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It cannot be a tag.
    Barred,
    /// A selector may choose it.
    Candidate,
    /// It must be a tag.
    Required,
    /// It is on the array already.
    Existing,
}

/// What a design asks and allows at one site.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Terms {
    /// Whether it is or may be a tag.
    pub role: Role,
    /// The minor allele frequency in the panel.
    pub maf: f32,
    /// How much it matters that the site is predicted.
    pub weight: f32,
    /// What it takes of the budget as a tag.
    pub cost: f32,
    /// The chance that its assay works.
    pub success: f32,
}

/// The sites of one contig that may be tags or are to be predicted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Part {
    /// The contig.
    pub contig: usize,
    /// The number of each site in the contig.
    pub rows: Vec<usize>,
    /// The position of each site.
    pub positions_bp: Vec<u32>,
    /// The terms of each site.
    pub terms: Vec<Terms>,
}

impl Part {
    /// The sites that are tags whatever is chosen.
    pub fn given(&self) -> impl Iterator<Item = usize> {
        (0..self.terms.len())
            .filter(|&site| matches!(self.terms[site].role, Role::Required | Role::Existing))
    }

    /// The sites at less than `distance_bp` from `site`, itself always included.
    pub fn too_near(&self, site: usize, distance_bp: u32) -> Range<usize> {
        let near = |other: &u32| other.abs_diff(self.positions_bp[site]) < distance_bp;
        self.positions_bp[..site].partition_point(|other| !near(other))
            ..site + 1 + self.positions_bp[site + 1..].partition_point(near)
    }

    /// Whether `site` is none of these rising tags, and at least `distance_bp` from each.
    pub fn fits_between(&self, site: usize, tags: &[usize], distance_bp: u32) -> bool {
        tags.binary_search(&site).is_err_and(|place| {
            let mut neighbours = tags[..place].last().into_iter().chain(tags.get(place));
            neighbours
                .all(|&tag| self.positions_bp[tag].abs_diff(self.positions_bp[site]) >= distance_bp)
        })
    }
}

/// A budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// The most tags, or `usize::MAX`.
    pub count: usize,
    /// Their greatest total cost, or infinity.
    pub cost: f64,
}

impl Limit {
    pub(super) fn new(count: usize, cost: f64) -> Self {
        Self { count, cost: cost * (1.0 + COST_SLACK) }
    }

    /// Whether so many tags of this total cost fit.
    pub fn holds(self, count: usize, cost: f64) -> bool {
        count <= self.count && cost <= self.cost
    }

    /// Whether one more tag of this cost fits.
    pub fn admits(self, cost: f32) -> bool {
        self.holds(1, cost.into())
    }

    /// What is left after a tag of this cost.
    #[must_use]
    pub fn after(self, cost: f32) -> Self {
        let count =
            if self.count == usize::MAX { self.count } else { self.count.saturating_sub(1) };
        Self { count, cost: self.cost - f64::from(cost) }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self { count: (self.count as f64 * factor).ceil() as usize, cost: self.cost * factor }
    }

    /// The share of this budget that is gone when `left` is left.
    pub(super) fn share_spent(self, left: Self) -> f64 {
        // An infinite cost gives NaN, which `min` passes over.
        1.0 - (left.count as f64 / self.count as f64).min(left.cost / self.cost)
    }
}

/// What a selector is asked for.
#[derive(Clone)]
#[non_exhaustive]
pub struct Plan<'a> {
    /// The panel and its model.
    pub model: &'a Model,
    /// The sites, by contig.
    pub parts: &'a [Part],
    /// What the required tags leave of the budget.
    pub limit: Limit,
    /// The least distance between two tags.
    pub min_distance_bp: u32,
    pub(super) populations: Option<Populations>,
}

/// The sites of one contig that may become tags, for a selector that takes them to be the sites to be
/// predicted too.
pub struct Candidates<'a> {
    /// The panel at those sites.
    pub window: Window,
    /// Their positions, names and alleles.
    pub sites: Sites,
    pub(super) model: &'a Model,
    pub(super) contig: usize,
}

impl Candidates<'_> {
    /// The contig's haplotype model. A selector that does not ask for it saves fitting it.
    pub fn model(&self, context: &Context) -> Result<Arc<dyn HaplotypeModel>> {
        self.model.fitted(self.contig, context)
    }
}

impl Plan<'_> {
    /// Whether any site has terms that pass `test`.
    pub fn any(&self, test: impl Fn(&Terms) -> bool) -> bool {
        self.parts.iter().flat_map(|part| &part.terms).any(test)
    }

    /// Whether there is more to the plan than a number of tags among equal candidates.
    pub fn is_weighted(&self) -> bool {
        self.populations.is_some()
            || self.any(|terms| match terms.role {
                Role::Required | Role::Existing => true,
                Role::Candidate => [terms.weight, terms.cost, terms.success] != [1.0; 3],
                Role::Barred => false,
            })
    }

    /// Serves a selector that ranks up to some number of one contig's candidates, best first, and knows
    /// nothing of terms. Its picks are filtered by distance and merged by gain until the budget is full.
    /// If the ranking is `nested`, it is asked for spare picks too.
    pub fn merge_rankings(
        &self,
        nested: bool,
        context: &Context,
        rank: impl Fn(&Candidates, usize) -> Result<Vec<Pick>>,
    ) -> Result<Vec<(usize, Pick)>> {
        if self.is_weighted() {
            context.warn(
                "this method keeps to the constraints, but ranks without regard to given tags, weights, costs, scores or populations; accuracy uses them all",
            );
        }
        let mut rankings = Vec::new();
        for part in self.parts {
            let mut tags: Vec<_> = part.given().collect();
            let open = |&site: &usize| {
                part.terms[site].role == Role::Candidate
                    && part.fits_between(site, &tags, self.min_distance_bp)
            };
            let open: Vec<_> = (0..part.rows.len()).filter(open).collect();
            let cheapest =
                open.iter().map(|&site| part.terms[site].cost).fold(f32::INFINITY, f32::min);
            let most = self.limit.count.min((self.limit.cost / f64::from(cheapest)) as usize);
            let count =
                if nested && self.min_distance_bp > 0 { open.len() } else { most.min(open.len()) };
            let mut picks = Vec::new();
            if count > 0 {
                let (contig, rows) = (
                    &self.model.panel().contigs()[part.contig],
                    open.iter().map(|&site| part.rows[site]),
                );
                let rows: Vec<_> = rows.collect();
                let block = contig.chunks.gather(&rows, context)?;
                let window = contig.window_of(&block, rows)?;
                let candidates = Candidates {
                    window,
                    sites: block.sites,
                    model: self.model,
                    contig: part.contig,
                };
                for pick in rank(&candidates, count)? {
                    let site = open.get(pick.site).copied().unwrap_or(usize::MAX);
                    if site == usize::MAX || part.fits_between(site, &tags, self.min_distance_bp) {
                        tags.insert(tags.partition_point(|&tag| tag < site), site);
                        picks.push(Pick::new(site, pick.gain));
                    }
                }
            }
            rankings.push(picks);
        }
        Ok(self.merged(rankings))
    }

    /// The best of each part's ranking by gain for its cost, as far as the budget goes. Ties go to the
    /// higher minor allele frequency, and so not to the first chromosome.
    pub fn merged(&self, rankings: Vec<Vec<Pick>>) -> Vec<(usize, Pick)> {
        let terms = |part: usize, pick: &Pick| self.parts[part].terms.get(pick.site);
        let cost = |part: usize, pick: &Pick| terms(part, pick).map_or(1.0, |terms| terms.cost);
        let order = |a: &(f64, f32), b: &(f64, f32)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1));
        let mut all = Vec::new();
        for (part, picks) in rankings.into_iter().enumerate() {
            // The least merit so far, so that sorting keeps the order within a part.
            let mut least = (f64::INFINITY, 0.0);
            all.extend(picks.into_iter().map(|pick| {
                let maf = terms(part, &pick).map_or(0.0, |terms| terms.maf);
                least =
                    std::cmp::min_by(least, (pick.gain / f64::from(cost(part, &pick)), maf), order);
                (least, part, pick)
            }));
        }
        all.sort_by(|a, b| order(&b.0, &a.0));
        let mut left = self.limit;
        all.retain(|(_, part, pick)| {
            let fits = left.admits(cost(*part, pick));
            left = if fits { left.after(cost(*part, pick)) } else { left };
            fits
        });
        all.into_iter().map(|(_, part, pick)| (part, pick)).collect()
    }
}
