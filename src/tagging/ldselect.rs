//! Greedy covering by pairwise r² (ldSelect: Carlson et al. 2004).
//!
//! The next tag is the uncovered site that covers most uncovered sites, by weight and for its cost. Ties
//! go to the higher minor allele frequency, then to the lower position.

use std::collections::BinaryHeap;

use fearless_simd::dispatch;

use super::{BinMember, Part, Pick, Plan, Role, TagSelector, Terms};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    data::{BitMatrix, Contig},
    params::{parameters, require_within},
    stats::{Moments, shared_ones},
};

parameters! {
    /// The settings of [`LdSelect`].
    pub struct LdSelectOptions {
        /// The least r2 at which a tag covers a site.
        r2: f64 = 0.8,
        /// The greatest distance at which a tag covers a site.
        distance_bp: u32 = 250_000,
    }
}

/// Sites that are unpacked at one time, beside those within reach of them.
const LOADED_SITES: usize = 8192;

/// The selector `ldselect`.
pub struct LdSelect;

impl TagSelector for LdSelect {
    fn name(&self) -> &str {
        "ldselect"
    }

    fn summary(&self) -> &str {
        "adds the site in strong pairwise LD with most uncovered sites; the gain is their number"
    }

    fn parameters(&self) -> Vec<Parameter> {
        LdSelectOptions::describe()
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        let options: LdSelectOptions = params.parse()?;
        require_within("r2", options.r2, 0.01..=1.0)?;
        if plan.populations.is_some() || plan.any(|terms| terms.success < 1.0) {
            context.warn("ldselect pools populations and adds no backups; accuracy does both");
        }
        context.stage("tagging", plan.parts.iter().map(|part| part.rows.len() as u64).sum());
        let rank = |part: &Part| {
            let contig = &plan.model.panel().contigs()[part.contig];
            cover(plan, part, &partners(contig, part, &options, context)?, context)
        };
        Ok(plan.merged(plan.parts.iter().map(rank).collect::<Result<_>>()?))
    }
}

/// The sites that one site covers, in order and itself included, each with its r².
type Partners = Vec<(u32, f32)>;

fn partners(
    contig: &Contig,
    part: &Part,
    options: &LdSelectOptions,
    context: &Context,
) -> Result<Vec<Partners>> {
    let reach = |site: usize| part.too_near(site, options.distance_bp.saturating_add(1)).end;
    let (sites, mut partners) = (part.rows.len(), vec![Vec::new(); part.rows.len()]);
    for start in (0..sites).step_by(LOADED_SITES) {
        let own: Vec<_> = (start..sites.min(start + LOADED_SITES)).collect();
        let alleles = contig.window(&part.rows[start..reach(own[own.len() - 1])], context)?.alleles;
        let counts: Vec<_> = (0..alleles.rows()).map(|site| alleles.count(site)).collect();
        let pairs = Pairs { alleles: &alleles, counts: &counts, least_r2: options.r2 };
        let later = context.map_each(own.chunks(64), |sites| {
            let later = |&site: &usize| dispatch!(context.simd(), _simd => pairs.later_partners(site - start, reach(site) - start));
            context.advance(sites.len() as u64).map(|()| sites.iter().map(later).collect::<Vec<_>>())
        })?;
        for (site, later) in own.into_iter().zip(later.into_iter().flatten()) {
            partners[site].push((site as u32, 1.0));
            for (other, r2) in later {
                partners[start + other].push((site as u32, r2));
                partners[site].push(((start + other) as u32, r2));
            }
        }
    }
    Ok(partners)
}

/// Ranks as many of a part's candidates as the whole budget could take.
fn cover(plan: &Plan, part: &Part, partners: &[Partners], context: &Context) -> Result<Vec<Pick>> {
    let is_candidate = |site: usize| part.terms[site].role == Role::Candidate;
    let (mut tags, mut covered): (Vec<_>, _) =
        (part.given().collect(), vec![false; partners.len()]);
    tags.iter().flat_map(|&tag| &partners[tag]).for_each(|other| covered[other.0 as usize] = true);
    let mut queue: BinaryHeap<_> = (0..partners.len())
        .filter(|&site| is_candidate(site))
        .map(|site| (u64::MAX, part.terms[site].maf.to_bits(), !site))
        .collect();
    let (mut picks, mut left) = (Vec::new(), plan.limit);
    while let Some((bound, maf, key)) = queue.pop().filter(|_| left.count > 0) {
        let (site, Terms { cost, success, .. }) = (!key, part.terms[!key]);
        if !left.admits(cost) || !part.fits_between(site, &tags, plan.min_distance_bp) {
            continue;
        }
        // A covered site is still of use to those that cannot be tags themselves.
        let is_open =
            |other| is_candidate(other) && part.fits_between(other, &tags, plan.min_distance_bp);
        let needs = |other: usize| !(covered[other] || covered[site] && is_open(other));
        let bin: Partners =
            partners[site].iter().copied().filter(|other| needs(other.0 as usize)).collect();
        let weight: f64 =
            bin.iter().map(|other| f64::from(part.terms[other.0 as usize].weight)).sum();
        let gain = weight * f64::from(success);
        // Ratios are above 0, so their bits order as they do.
        let ratio = (gain / f64::from(cost)).to_bits();
        if gain <= 0.0 {
            continue;
        } else if ratio < bound {
            queue.push((ratio, maf, key));
            continue;
        }
        partners[site].iter().for_each(|other| covered[other.0 as usize] = true);
        tags.insert(tags.partition_point(|&tag| tag < site), site);
        left = left.after(cost);
        let member = |&(member, r2): &(u32, f32)| {
            let own = &partners[member as usize];
            let covers =
                |other: &(u32, f32)| own.binary_search_by_key(&other.0, |own| own.0).is_ok();
            let could_tag = is_candidate(member as usize) && bin.iter().all(covers);
            BinMember { site: member as usize, r2: r2.into(), could_tag }
        };
        picks.push(Pick { site, gain, bin: bin.iter().map(member).collect() });
        context.check()?;
    }
    Ok(picks)
}

struct Pairs<'a> {
    alleles: &'a BitMatrix,
    counts: &'a [usize],
    least_r2: f64,
}

impl Pairs<'_> {
    fn minor_count(&self, site: usize) -> usize {
        self.counts[site].min(self.alleles.columns() - self.counts[site])
    }

    /// The sites after `site` and before `end` that it covers.
    #[inline(always)]
    fn later_partners(&self, site: usize, end: usize) -> Vec<(usize, f32)> {
        let Self { alleles, counts, least_r2 } = *self;
        // r² is at most the ratio of the smaller minor count to the larger.
        let own = self.minor_count(site) as f64;
        let possible = (own * least_r2) as usize..=(own / least_r2) as usize + 1;
        let mut partners = Vec::new();
        for other in site + 1..end {
            if possible.contains(&self.minor_count(other)) {
                let both = shared_ones(alleles.row(site), alleles.row(other));
                let r2 = Moments::of_bits(alleles.columns(), counts[site], counts[other], both)
                    .r_squared();
                partners.extend(r2.filter(|&r2| r2 >= least_r2).map(|r2| (other, r2 as f32)));
            }
        }
        partners
    }
}
