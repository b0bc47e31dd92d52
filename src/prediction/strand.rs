//! The strand of A/T and C/G sites, whose alleles look the same on both.
//!
//! If no other site is flipped, they are taken as they are. Otherwise the sign of
//! a site's correlation with its neighbours in the targets is compared with that in the panel.
//! Allele frequency is no evidence, since it differs between populations.

use super::{ChromosomeMatch, Pair, SiteClass};
use crate::{
    Context, Result,
    data::{BitMatrix, Calls, Chromosome, Contig, Panel, Site, complement},
    stats::{Moments, shared_ones},
};

/// The typed sites on each side that are consulted.
const NEIGHBOURS: usize = 30;

/// The typed sites that are settled from one load.
const BATCH: usize = 1024;

/// A neighbour has a say when the panel's correlation is at least this strong, and the targets' is
/// at least half as strong and this many standard errors from zero.
const LEAST_CORRELATION: f64 = 0.3;
const LEAST_Z: f64 = 3.0;

/// With this many sites that could show a flip, a chromosome that shows none has none.
const TELLING_SITES: usize = 100;

/// Whether a chromosome of the targets has enough sites to show by itself if strands are flipped.
/// If not, the other chromosomes count too, even when only a region of it is predicted.
pub fn is_judged_alone(target: &Chromosome) -> Result<bool> {
    let tells = |site: &Site| {
        complement(site.reference)
            .is_some_and(|other| complement(site.alternate).is_some() && other != site.alternate)
    };
    let mut telling = 0;
    for chunk in target.chunks.index() {
        telling += target.chunks.sites(chunk)?.iter().filter(tells).count();
        if telling >= TELLING_SITES {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn shows_flips(matched: &ChromosomeMatch) -> bool {
    matched
        .classes
        .iter()
        .any(|class| matches!(class, SiteClass::Flipped | SiteClass::FlippedSwapped))
}

/// Settles each A/T and C/G site by LD, or leaves it out.
pub(super) fn settle(
    panel: &Panel,
    matched: &mut ChromosomeMatch,
    context: &Context,
) -> Result<()> {
    for slot in 0..matched.contigs.len() {
        let (index, pairs) = &matched.contigs[slot];
        let mut verdicts = Vec::new();
        for start in (0..pairs.len()).step_by(BATCH) {
            let near =
                start.saturating_sub(NEIGHBOURS)..pairs.len().min(start + BATCH + NEIGHBOURS);
            let batch = start - near.start..pairs.len().min(start + BATCH) - near.start;
            verdicts.extend(judge(
                &panel.contigs()[*index],
                matched,
                &pairs[near],
                batch,
                context,
            )?);
        }
        let mut verdicts = verdicts.into_iter();
        matched.contigs[slot].1.retain_mut(|pair| {
            let class = verdicts.next().expect("each pair has a verdict");
            matched.classes[pair.target_row] = class;
            pair.inverted ^= class == SiteClass::AmbiguousFlipped;
            class != SiteClass::AmbiguousLeftOut
        });
    }
    Ok(())
}

/// The class of each site of `batch`, a range of `pairs`.
fn judge(
    contig: &Contig,
    matched: &ChromosomeMatch,
    pairs: &[Pair],
    batch: std::ops::Range<usize>,
    context: &Context,
) -> Result<Vec<SiteClass>> {
    let rows: Vec<_> = pairs.iter().map(|pair| pair.panel_row).collect();
    let (panel, calls) = (contig.window(&rows, context)?.alleles, matched.calls(pairs, context)?);
    let class = |site: usize| matched.classes[pairs[site].target_row];
    context.map_each(batch, |site| {
        if class(site) != SiteClass::AmbiguousKept {
            return Ok(class(site));
        }
        let (mut same, mut opposite) = (false, false);
        let near = site.saturating_sub(NEIGHBOURS)..pairs.len().min(site + NEIGHBOURS + 1);
        for other in near.filter(|&other| class(other) != SiteClass::AmbiguousKept) {
            let both = shared_ones(panel.row(site), panel.row(other));
            let expected =
                Moments::of_bits(panel.columns(), panel.count(site), panel.count(other), both)
                    .correlation();
            let Some(expected) = expected.filter(|r| r.abs() >= LEAST_CORRELATION) else {
                continue;
            };
            let moments = genotype_moments(&calls, site, other);
            let seen = moments.correlation().unwrap_or(0.0);
            if seen.abs() >= 0.5 * expected.abs() && seen.abs() * moments.count().sqrt() >= LEAST_Z
            {
                same |= seen * expected > 0.0;
                opposite |= seen * expected < 0.0;
            }
        }
        Ok(match (same, opposite) {
            (true, false) => SiteClass::AmbiguousConfirmed,
            (false, true) => SiteClass::AmbiguousFlipped,
            _ => SiteClass::AmbiguousLeftOut,
        })
    })
}

fn genotype_moments(calls: &Calls<BitMatrix>, a: usize, b: usize) -> Moments {
    let count = |plane: &BitMatrix, site: usize, first: usize| {
        u8::from(plane.get(site, first)) + u8::from(plane.get(site, first + 1))
    };
    let mut moments = Moments::default();
    for first in (0..calls.alleles.columns()).step_by(2) {
        if count(&calls.missing, a, first) + count(&calls.missing, b, first) == 0 {
            moments.add(
                count(&calls.alleles, a, first).into(),
                count(&calls.alleles, b, first).into(),
            );
        }
    }
    moments
}
