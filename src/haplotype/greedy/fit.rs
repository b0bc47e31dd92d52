//! The bottom-up construction of a greedy model, until every site is in.
//!
//! Three departures make the cost O(sites × reach × shortlist) in place of O(sites³). Parents are
//! sought within `reach` distinct sites on each side. A pair is tried only if one of the two is on
//! the site's `shortlist` of best single parents. A site with the same carriers as a nearby one gets
//! that as its only parent, and comes last.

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
        /// The best single parents so far of a site, which greedy2 tries beside every other.
        shortlist: usize = 4,
    }
}

/// The pairs of parents that repay waking a thread.
const PAIRS_PER_ITEM: usize = 8192;

/// The haplotypes, and those with ALT at a site, for each combination of two parents' alleles.
type Cells = [(usize, usize); 4];

struct Counter<'a> {
    alleles: &'a BitMatrix,
    counts: Vec<usize>,
    /// `n log₂(n + 0.1)` and `n log₂(n + 0.2)`.
    logs: [Vec<f64>; 2],
}

/// The site that has just come in. Sites are numbered among the distinct ones.
struct Newest<'a> {
    site: usize,
    /// The row of each distinct site.
    rows: &'a [usize],
    /// The sites that were in before, and may be a second parent beside it.
    partners: Vec<usize>,
    /// The ALT alleles that it shares with each of those, by their distance from `first`.
    shared: Vec<usize>,
    first: usize,
}

/// A site that is in, as the only parent of one that is not.
#[derive(Clone, Copy)]
struct Single {
    bits: f64,
    site: usize,
    shared: usize,
}

/// The best parents that a site has found so far.
struct Choice {
    bits: f64,
    /// Their rows.
    parents: [Option<usize>; 2],
    /// The best first.
    shortlist: Vec<Single>,
    is_in: bool,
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

    /// The cells of a site that has `shared` ALT alleles in common with its one parent.
    #[inline(always)]
    fn single(&self, site: usize, parent: usize, shared: usize) -> Cells {
        let without = (self.alleles.columns() - self.counts[parent], self.counts[site] - shared);
        [without, (self.counts[parent], shared), (0, 0), (0, 0)]
    }

    /// The cells of a site with two parents, given what `shared` is to [`cells`](Self::cells).
    #[inline(always)]
    fn paired(&self, site: usize, [a, b]: [usize; 2], shared: [usize; 3]) -> Cells {
        let mut all = 0;
        // Most sites are rare.
        if shared[0].min(shared[1]).min(shared[2]) > 0 {
            let words = self.alleles.row(a).iter().zip(self.alleles.row(b));
            for (own, (first, second)) in self.alleles.row(site).iter().zip(words) {
                all += (own & first & second).count_ones() as usize;
            }
        }
        self.cells(site, [a, b], shared, all)
    }

    /// The cells of a site with these parents. A parent that is absent counts as REF.
    fn cells_of(&self, site: usize, parents: [Option<usize>; 2]) -> Cells {
        match parents {
            [Some(a), Some(b)] => {
                let shared = [self.shared(site, a), self.shared(site, b), self.shared(a, b)];
                self.paired(site, [a, b], shared)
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

    #[inline(always)]
    fn newest<'a>(&self, site: usize, rows: &'a [usize], partners: Vec<usize>) -> Newest<'a> {
        let first = partners.first().copied().unwrap_or(0);
        let mut shared = vec![0; partners.last().map_or(0, |last| last + 1 - first)];
        for &other in &partners {
            shared[other - first] = self.shared(rows[site], rows[other]);
        }
        Newest { site, rows, partners, shared, first }
    }

    /// Offers a waiting site the newest as a parent, alone and beside another one `near` it.
    #[inline(always)]
    fn offer(
        &self,
        newest: &Newest,
        site: usize,
        near: Range<usize>,
        room: usize,
        own: &mut Choice,
    ) {
        let (row, parent) = (newest.rows[site], newest.rows[newest.site]);
        let shared = self.shared(row, parent);
        let bits = self.bits(self.single(row, parent, shared));
        if bits < own.bits {
            (own.bits, own.parents) = (bits, [Some(parent), None]);
        }
        if room == 0 {
            return;
        }
        if own.shortlist.get(room - 1).is_some_and(|last| last.bits <= bits) {
            for index in 0..room {
                let other = own.shortlist[index];
                self.offer_pair(newest, row, other.site, [shared, other.shared], own);
            }
            return;
        }
        let [first, end] =
            [near.start, near.end].map(|edge| newest.partners.partition_point(|&own| own < edge));
        for &other in &newest.partners[first..end] {
            self.offer_pair(
                newest,
                row,
                other,
                [shared, self.shared(row, newest.rows[other])],
                own,
            );
        }
        own.shortlist.truncate(room - 1);
        let rank = own.shortlist.partition_point(|other| other.bits <= bits);
        own.shortlist.insert(rank, Single { bits, site: newest.site, shared });
    }

    #[inline(always)]
    fn offer_pair(
        &self,
        newest: &Newest,
        row: usize,
        other: usize,
        [with_newest, with_other]: [usize; 2],
        own: &mut Choice,
    ) {
        let parents = [newest.rows[newest.site], newest.rows[other]];
        let shared = [with_newest, with_other, newest.shared[other - newest.first]];
        let bits = self.bits(self.paired(row, parents, shared));
        if bits < own.bits {
            (own.bits, own.parents) = (bits, parents.map(Some));
        }
    }

    /// The distinct sites at `rows` in the order in which they come in, each with its parents.
    fn order(
        &self,
        rows: &[usize],
        reach: usize,
        room: usize,
        context: &Context,
    ) -> Result<Vec<(usize, [Option<usize>; 2])>> {
        let alone = |&row: &usize| {
            let bits = self.bits(self.cells_of(row, [None; 2]));
            Choice { bits, parents: [None; 2], shortlist: Vec::new(), is_in: false }
        };
        let mut choices = Vec::from_iter(rows.iter().map(alone));
        // A site's bits only fall, so an entry that is out of date is too high, and goes back in.
        let key = |site: usize, choice: &Choice| (choice.bits.to_bits(), !site);
        let mut queue = BinaryHeap::from_iter((0..).zip(&choices).map(|(at, own)| key(at, own)));
        let near =
            |site: usize, reach| site.saturating_sub(reach)..rows.len().min(site + reach + 1);
        let (simd, share) = (context.simd(), 1 + PAIRS_PER_ITEM / (2 * room + 1));
        let mut order = Vec::new();
        context.stage("fitting", rows.len() as u64);
        while let Some(entry) = queue.pop() {
            let site = !entry.1;
            if entry != key(site, &choices[site]) {
                queue.push(key(site, &choices[site]));
                continue;
            }
            order.push((rows[site], choices[site].parents));
            let around = if room == 0 { 0..0 } else { near(site, 2 * reach) };
            let partners = around.filter(|&other| choices[other].is_in).collect();
            let newest = dispatch!(simd, _simd => self.newest(site, rows, partners));
            (choices[site].is_in, choices[site].shortlist) = (true, Vec::new());
            let starts = near(site, reach).step_by(share);
            let parts = starts.zip(choices[near(site, reach)].chunks_mut(share));
            context.map_each(parts, |(first, part)| {
                dispatch!(simd, _simd => for (site, own) in (first..).zip(part) {
                    if !own.is_in {
                        self.offer(&newest, site, near(site, reach), room, own);
                    }
                });
                Ok(())
            })?;
            context.advance(1)?;
        }
        Ok(order)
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
    require_within("shortlist", options.shortlist, 1..=10_000_000)?;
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
    let room = if two_parents { options.shortlist } else { 0 };
    let mut order = counter.order(&distinct, options.reach, room, context)?;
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
