//! The bottom-up construction of a greedy model, until every site is in.
//!
//! Two departures keep it fast. Parents are sought within `reach` distinct sites on each side, which
//! makes the cost O(sites × reach²) in place of O(sites³). A site with the same carriers as a nearby
//! one gets that as its only parent, and comes last.

use std::collections::BinaryHeap;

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

impl Counter<'_> {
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

    /// Each word in which a site has ALT: its place, itself, and its overlap with `parent`.
    /// Most sites are rare, and have few such words.
    #[inline(always)]
    fn carriers(&self, site: usize, parent: usize) -> Vec<(usize, [u64; 2])> {
        let words = self.alleles.row(site).iter().zip(self.alleles.row(parent)).enumerate();
        let words = words.map(|(place, (own, parent))| (place, [*own, own & parent]));
        words.filter(|word| word.1[0] != 0).collect()
    }

    /// The ALT alleles that `other` has in common with the site of these carriers, and with its parent too.
    #[inline(always)]
    fn overlaps(&self, carriers: &[(usize, [u64; 2])], other: usize) -> [usize; 2] {
        let (row, mut counts) = (self.alleles.row(other), [0; 2]);
        for &(place, words) in carriers {
            counts[0] += (words[0] & row[place]).count_ones() as usize;
            counts[1] += (words[1] & row[place]).count_ones() as usize;
        }
        counts
    }

    /// The cells of a site with these parents. A parent that is absent counts as REF.
    fn cells_of(&self, site: usize, parents: [Option<usize>; 2]) -> Cells {
        match parents {
            [Some(a), Some(b)] => {
                let [with_b, all] = self.overlaps(&self.carriers(site, a), b);
                self.cells(site, [a, b], [self.shared(site, a), with_b, self.shared(a, b)], all)
            }
            [Some(a), None] => {
                let (total, both) = (self.alleles.columns(), self.shared(site, a));
                [
                    (total - self.counts[a], self.counts[site] - both),
                    (self.counts[a], both),
                    (0, 0),
                    (0, 0),
                ]
            }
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

    /// The best parents for `site` that include `newest`. `others` has the sites already in, each
    /// with the ALT alleles that it shares with `newest`.
    #[inline(always)]
    fn best_with(
        &self,
        site: usize,
        newest: usize,
        others: &[(usize, usize)],
    ) -> (f64, [Option<usize>; 2]) {
        let mut best = (self.bits(self.cells_of(site, [Some(newest), None])), [Some(newest), None]);
        let (with_newest, carriers) = (self.shared(site, newest), self.carriers(site, newest));
        for &(other, parents) in others {
            let [with_other, all] = self.overlaps(&carriers, other);
            let shared = [with_newest, with_other, parents];
            let bits = self.bits(self.cells(site, [newest, other], shared, all));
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
        let partners: Vec<_> = partners
            .map(|other| (distinct[other], counter.shared(distinct[newest], distinct[other])))
            .collect();
        let waiting: Vec<_> = near(newest, options.reach).filter(|&index| !added[index]).collect();
        let improve = |&index: &usize| {
            let range = near(index, options.reach);
            let first_from = |bound: usize| {
                partners.partition_point(|partner| {
                    distinct.get(bound).is_none_or(|&site| partner.0 < site)
                })
            };
            dispatch!(context.simd(), _simd => counter.best_with(distinct[index], distinct[newest], &partners[first_from(range.start)..first_from(range.end)]))
        };
        let found = context.map_each(waiting.chunks(1 + 8192 / (partners.len() + 1)), |part| {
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
