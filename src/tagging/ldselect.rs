//! Greedy covering by pairwise r² (ldSelect: Carlson et al. 2004).
//!
//! The next tag is the uncovered site that covers most uncovered sites. Ties go to the higher minor
//! allele frequency, then to the lower position.

use std::collections::BinaryHeap;

use fearless_simd::dispatch;

use super::{BinMember, Candidates, Pick, TagSelector};
use crate::{
    Context, Parameter, Parameters, Params, Result,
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

    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>> {
        let options: LdSelectOptions = params.parse()?;
        require_within("r2", options.r2, 0.01..=1.0)?;
        let alleles = &candidates.window.alleles;
        let counts: Vec<_> = (0..alleles.rows()).map(|site| alleles.count(site)).collect();
        let pairs = Pairs { candidates, counts: &counts, options };
        let sites: Vec<_> = (0..counts.len()).collect();
        context.stage("tagging", sites.len() as u64);
        let later = context.map_each(sites.chunks(64), |sites| {
            let partners = sites
                .iter()
                .map(|&site| dispatch!(context.simd(), _simd => pairs.later_partners(site)));
            context.advance(sites.len() as u64).map(|()| partners.collect::<Vec<_>>())
        })?;
        // In order, each site among its own.
        let mut partners = vec![Vec::new(); sites.len()];
        for (site, later) in later.into_iter().flatten().enumerate() {
            later.iter().for_each(|&other| partners[other as usize].push(site as u32));
            partners[site].extend([site as u32].into_iter().chain(later));
        }

        let mut covered = vec![false; sites.len()];
        let mut queue: BinaryHeap<_> = sites
            .iter()
            .map(|&site| (partners[site].len(), pairs.minor_count(site), !site))
            .collect();
        let mut picks = Vec::new();
        while let Some((bound, minor_count, key)) = queue.pop().filter(|_| picks.len() < count) {
            let site = !key;
            if covered[site] {
                continue;
            }
            let mut bin: Vec<_> = partners[site]
                .iter()
                .map(|&other| other as usize)
                .filter(|&other| !covered[other])
                .collect();
            if bin.len() < bound {
                queue.push((bin.len(), minor_count, key));
                continue;
            }
            bin.sort_unstable();
            bin.iter().for_each(|&other| covered[other] = true);
            let member = |&candidate: &usize| BinMember {
                candidate,
                r2: pairs.r_squared(site, candidate).unwrap_or(0.0),
                could_tag: bin
                    .iter()
                    .all(|&other| partners[candidate].binary_search(&(other as u32)).is_ok()),
            };
            picks.push(Pick {
                candidate: site,
                gain: bin.len() as f64,
                bin: bin.iter().map(member).collect(),
            });
        }
        Ok(picks)
    }
}

struct Pairs<'a> {
    candidates: &'a Candidates<'a>,
    counts: &'a [usize],
    options: LdSelectOptions,
}

impl Pairs<'_> {
    fn minor_count(&self, site: usize) -> usize {
        self.counts[site].min(self.candidates.window.alleles.columns() - self.counts[site])
    }

    #[inline(always)]
    fn r_squared(&self, a: usize, b: usize) -> Option<f64> {
        let alleles = &self.candidates.window.alleles;
        Moments::of_bits(
            alleles.columns(),
            self.counts[a],
            self.counts[b],
            shared_ones(alleles.row(a), alleles.row(b)),
        )
        .r_squared()
    }

    /// The sites after `site` that it covers.
    #[inline(always)]
    fn later_partners(&self, site: usize) -> Vec<u32> {
        let positions = self.candidates.sites.positions_bp();
        let end = positions.partition_point(|&position| {
            position <= positions[site].saturating_add(self.options.distance_bp)
        });
        // r² is at most the ratio of the smaller minor count to the larger.
        let own = self.minor_count(site) as f64;
        let possible = (own * self.options.r2) as usize..=(own / self.options.r2) as usize + 1;
        let mut partners = Vec::new();
        for other in site + 1..end {
            if possible.contains(&self.minor_count(other))
                && self.r_squared(site, other).is_some_and(|r2| r2 >= self.options.r2)
            {
                partners.push(other as u32);
            }
        }
        partners
    }
}
