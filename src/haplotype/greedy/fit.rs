//! The bottom-up construction of a greedy model, until every site is in.
//!
//! Two departures keep it fast. Parents are sought within `reach` distinct sites on each side, which
//! makes the cost O(sites × reach²) in place of O(sites³). A site with the same carriers as a nearby
//! one gets that as its only parent, and comes last.

use std::{collections::BinaryHeap, ops::Range};

use fearless_simd::dispatch;

use super::Node;
use crate::{
    Context, Result,
    data::{BitMatrix, Contig},
    haplotype::{PSEUDOCOUNT, Subsample},
    params::{parameters, require_within},
    stats::shared_ones,
};

parameters! {
    /// How `greedy1` and `greedy2` are fitted.
    pub struct GreedyOptions {
        /// The most panel haplotypes that are used.
        fit_haplotypes: usize = 1024,
        /// The distinct sites on each side among which a site's parents are sought.
        reach: usize = 200,
    }
}

/// The haplotypes, and those with ALT at a site, for each combination of two parents' alleles.
type Cells = [(usize, usize); 4];

struct Counter<'a> {
    alleles: &'a BitMatrix,
    counts: Vec<usize>,
    /// `n log₂(n + 0.1)` and `n log₂(n + 0.2)`.
    logs: [Vec<f64>; 2],
}

/// The sites that are in, and may be a second parent beside the newest one.
struct Partners {
    /// Each site, with the ALT alleles that it shares with the newest.
    sites: Vec<(usize, usize)>,
    /// The first word of alleles of each, then the second, and so on.
    words: Vec<u64>,
}

impl Counter<'_> {
    #[inline(always)]
    fn partners(&self, newest: usize, sites: &[usize]) -> Partners {
        let mut words = vec![0; sites.len() * self.alleles.stride()];
        let mut shared = Vec::with_capacity(sites.len());
        for (index, &site) in sites.iter().enumerate() {
            shared.push((site, self.shared(newest, site)));
            let places = words[index..].iter_mut().step_by(sites.len());
            places.zip(self.alleles.row(site)).for_each(|(place, &word)| *place = word);
        }
        Partners { sites: shared, words }
    }

    /// `shared` has the ALT alleles in common of the site and each parent, and of the two parents;
    /// `all` those of the three.
    #[inline(always)]
    fn cells(
        &self,
        site: usize,
        [first, second]: [usize; 2],
        shared: [usize; 3],
        all: usize,
    ) -> Cells {
        let ([with_first, with_second, parents], [first, second]) =
            (shared, [self.counts[first], self.counts[second]]);
        [
            (
                self.alleles.columns() + parents - first - second,
                self.counts[site] + all - with_first - with_second,
            ),
            (first - parents, with_first - all),
            (second - parents, with_second - all),
            (parents, all),
        ]
    }

    #[inline(always)]
    fn shared(&self, a: usize, b: usize) -> usize {
        shared_ones(self.alleles.row(a), self.alleles.row(b))
    }

    /// The cells of a site that has `shared` ALT alleles in common with its one parent.
    #[inline(always)]
    fn single(&self, site: usize, parent: usize, shared: usize) -> Cells {
        let without = (self.alleles.columns() - self.counts[parent], self.counts[site] - shared);
        [without, (self.counts[parent], shared), (0, 0), (0, 0)]
    }

    /// The cells of a site with these parents. A parent that is absent counts as REF.
    fn cells_of(&self, site: usize, parents: [Option<usize>; 2]) -> Cells {
        match parents {
            [Some(a), Some(b)] => {
                let [own, first, second] = [site, a, b].map(|row| self.alleles.row(row));
                let words = own.iter().zip(first).zip(second);
                let all = words.map(|((x, y), z)| (x & y & z).count_ones() as usize).sum();
                let shared = [self.shared(site, a), self.shared(site, b), self.shared(a, b)];
                self.cells(site, [a, b], shared, all)
            }
            [Some(a), None] => self.single(site, a, self.shared(site, a)),
            _ => [(self.alleles.columns(), self.counts[site]), (0, 0), (0, 0), (0, 0)],
        }
    }

    /// The bits of all haplotypes at the site given its parents, with smoothed probabilities.
    #[inline(always)]
    fn bits(&self, cells: Cells) -> f64 {
        let [outcome, context] = &self.logs;
        let mut total = 0.0;
        for (haplotypes, alt) in cells {
            total += context[haplotypes] - outcome[alt] - outcome[haplotypes - alt];
        }
        total
    }

    /// The best parents for `site` that include `newest`, and perhaps one of the partners `near` it.
    #[inline(always)]
    fn best_with(
        &self,
        [site, newest]: [usize; 2],
        partners: &Partners,
        near: Range<usize>,
    ) -> (f64, [Option<usize>; 2]) {
        let with_newest = self.shared(site, newest);
        let mut best = (self.bits(self.single(site, newest, with_newest)), [Some(newest), None]);
        if near.is_empty() {
            return best;
        }
        // The ALT alleles of each partner that the site has, and above those the ones that all three have.
        let mut overlaps = vec![0_u64; near.len()];
        let words = self.alleles.row(site).iter().zip(self.alleles.row(newest));
        for ((&own, &parent), others) in words.zip(partners.words.chunks(partners.sites.len())) {
            // Most sites are rare.
            if own != 0 {
                for (sum, other) in overlaps.iter_mut().zip(&others[near.clone()]) {
                    let [two, three] = [own & other, own & parent & other];
                    *sum += u64::from(two.count_ones()) | u64::from(three.count_ones()) << 32;
                }
            }
        }
        for (&(other, parents), overlap) in partners.sites[near].iter().zip(overlaps) {
            let shared = [with_newest, overlap as u32 as usize, parents];
            let bits =
                self.bits(self.cells(site, [newest, other], shared, (overlap >> 32) as usize));
            if bits < best.0 {
                best = (bits, [Some(newest), Some(other)]);
            }
        }
        best
    }
}

pub(super) fn fit(
    contig: &Contig,
    two_parents: bool,
    options: &GreedyOptions,
    context: &Context,
) -> Result<Vec<Node>> {
    require_within("fit_haplotypes", options.fit_haplotypes, 1..=1_000_000)?;
    require_within("reach", options.reach, 1..=10_000_000)?;
    let window = Subsample::draw(contig, options.fit_haplotypes, false, context)?.window;
    let alleles = &window.alleles;
    let log = |extra: f32| {
        (0..=alleles.columns())
            .map(|n| n as f64 * libm::log2(n as f64 + f64::from(extra)))
            .collect()
    };
    let counter = Counter {
        alleles,
        counts: (0..alleles.rows()).map(|site| alleles.count(site)).collect(),
        logs: [log(PSEUDOCOUNT), log(2.0 * PSEUDOCOUNT)],
    };
    let (constant, groups): (Vec<_>, Vec<_>) = window
        .identical_sites(options.reach)
        .into_iter()
        .partition(|group| counter.counts[group[0]].is_multiple_of(alleles.columns()));
    let distinct: Vec<_> = groups.iter().map(|group| group[0]).collect();

    let mut best: Vec<_> = distinct
        .iter()
        .map(|&site| (counter.bits(counter.cells_of(site, [None; 2])), [None; 2]))
        .collect();
    let mut queue: BinaryHeap<_> =
        best.iter().enumerate().map(|(index, best)| (best.0.to_bits(), !index)).collect();
    let mut added = vec![false; distinct.len()];
    let mut order = Vec::new();
    context.stage("fitting", distinct.len() as u64);
    while let Some((bits, newest)) = queue.pop().map(|(bits, key)| (bits, !key)) {
        if bits != best[newest].0.to_bits() || std::mem::replace(&mut added[newest], true) {
            continue;
        }
        order.push((distinct[newest], best[newest].1));
        let near = |index: usize, reach: usize| {
            index.saturating_sub(reach)..distinct.len().min(index + reach + 1)
        };
        let partners = near(newest, 2 * options.reach)
            .filter(|&other| two_parents && added[other] && other != newest);
        let sites: Vec<_> = partners.map(|other| distinct[other]).collect();
        let partners =
            dispatch!(context.simd(), _simd => counter.partners(distinct[newest], &sites));
        let waiting: Vec<_> = near(newest, options.reach).filter(|&index| !added[index]).collect();
        let improve = |&index: &usize| {
            let reach = near(index, options.reach);
            let first = sites.partition_point(|&site| site < distinct[reach.start]);
            let end = sites.partition_point(|&site| site <= distinct[reach.end - 1]);
            let pair = [distinct[index], distinct[newest]];
            dispatch!(context.simd(), _simd => counter.best_with(pair, &partners, first..end))
        };
        let found = context.map_each(waiting.chunks(1 + 8192 / (sites.len() + 1)), |part| {
            Ok(part.iter().map(improve).collect::<Vec<_>>())
        })?;
        for (&index, found) in waiting.iter().zip(found.into_iter().flatten()) {
            if found.0 < best[index].0 {
                best[index] = found;
                queue.push((found.0.to_bits(), !index));
            }
        }
        context.advance(1)?;
    }
    order.extend(
        groups
            .iter()
            .flat_map(|group| group[1..].iter().map(|&twin| (twin, [Some(group[0]), None]))),
    );
    order.extend(constant.into_iter().flatten().map(|site| (site, [None; 2])));

    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &(site, _))| places[site] = place);
    let node = |(row, parents): (usize, [Option<usize>; 2])| {
        let cells = counter.cells_of(row, parents);
        let alt = cells.map(|(haplotypes, alt)| {
            ((alt as f32 + PSEUDOCOUNT) / (haplotypes as f32 + 2.0 * PSEUDOCOUNT))
                .min(1.0 - f32::EPSILON)
        });
        Node {
            row,
            parents: parents.map(|parent| parent.map(|parent| places[parent])),
            alt,
            bits: (counter.bits(cells) / alleles.columns() as f64) as f32,
        }
    };
    Ok(order.into_iter().map(node).collect())
}
