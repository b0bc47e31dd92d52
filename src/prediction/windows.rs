//! The windows of a contig, and the phase that carries over from one to the next.

use std::ops::Range;

use super::{ChromosomeMatch, Pair, doubts::Doubts};
use crate::{
    Context, Result,
    data::{BitMatrix, Calls, Contig, Doubt, FIRST_COLUMNS, Window},
    haplotype::{Imputer, PhasedWindow, TypedWindow, seams::exchanged_samples},
};

/// The most typed sites in the core of a window.
const CORE_SITES: usize = 320;

/// A flank reaches this far in typed sites and on the map, but has no more sites than the last.
const LEAST_FLANK_SITES: usize = 64;
const LEAST_FLANK_CM: f64 = 1.0;
const MOST_FLANK_SITES: usize = 1024;

/// Samples times gaps whose posteriors are held at once. A larger window is imputed in several passes.
const MOST_SAMPLE_GAPS: usize = 2 << 20;

/// A window that is ready to give dosages.
pub(super) struct Imputed<'a> {
    pub index: usize,
    pub contig: &'a Contig,
    pub typed: &'a TypedWindow,
    pub positions_bp: &'a [u32],
    pub phased: &'a dyn PhasedWindow,
    /// The first column of each sample whose haplotypes change places, to go on from the last window.
    pub exchanged: &'a [usize],
    /// The doubtful calls of the core, as the haplotypes settled them, in order of site.
    pub doubts: &'a [Doubt],
}

pub(super) struct Windows<'a> {
    pub index: usize,
    pub contig: &'a Contig,
    pub matched: &'a ChromosomeMatch,
    pub pairs: &'a [Pair],
    pub imputer: &'a dyn Imputer,
    pub uses_probabilities: bool,
}

impl Windows<'_> {
    /// Hands `emit` each window that has sites in `span_bp`, with the position at which to stop.
    pub fn visit(
        &self,
        span_bp: Range<u32>,
        context: &Context,
        mut emit: impl FnMut(&Imputed, u32) -> Result<()>,
    ) -> Result<()> {
        let positions_bp: Vec<_> = self
            .pairs
            .iter()
            .map(|pair| self.matched.sites.positions_bp()[pair.target_row])
            .collect();
        let bound_bp = |site: usize| match site {
            0 => span_bp.start,
            _ => positions_bp
                .get(site)
                .map_or(span_bp.end, |&position| position.clamp(span_bp.start, span_bp.end)),
        };
        let plan = self.plan(&positions_bp);
        let mut panel = self.contig.window(&[], context)?;
        let mut previous: Option<(Range<usize>, BitMatrix)> = None;
        for (core, sites) in
            plan.into_iter().take_while(|(core, _)| bound_bp(core.start) < span_bp.end)
        {
            let mut calls = self.matched.calls(&self.pairs[sites.clone()], context)?;
            // The order of a sample's haplotypes follows from the windows before, so those of an
            // unphased sample are phased even where they are outside the span.
            if bound_bp(core.start) == bound_bp(core.end)
                && !calls.unphased.any()
                && !self.uses_probabilities
            {
                previous = Some((sites, calls.alleles));
                continue;
            }
            fill_ploidy_of_missing_calls(&mut calls);
            let mut typed = TypedWindow {
                panel: self.slide(&panel, &sites, context)?,
                calls,
                soft_calls: Vec::new(),
                core: core.start - sites.start..core.end - sites.start,
            };
            let pass_sites = (MOST_SAMPLE_GAPS / (typed.calls.alleles.columns() / 2)).max(16);
            let mut doubts = Vec::new();
            if self.uses_probabilities {
                doubts =
                    Doubts::load(self.matched, &self.pairs[sites.clone()], &mut typed, context)?
                        .settle(&mut typed, self.contig, self.imputer, pass_sites, context)?;
            }
            let mut phased = self.imputer.phase(&typed, context)?;
            let mut alleles = phased.haplotypes().alleles.clone();
            let exchanged = previous.map_or_else(Vec::new, |(before, old)| {
                exchanged_samples(
                    &typed.calls,
                    typed.core.start,
                    &alleles,
                    &old,
                    sites.start - before.start,
                )
            });
            for (site, &first) in (0..alleles.rows())
                .flat_map(|site| exchanged.iter().map(move |first| (site, first)))
            {
                alleles.swap(site, first, first + 1);
            }

            let positions_bp = &positions_bp[sites.clone()];
            for start in core.clone().step_by(pass_sites) {
                let range_bp = bound_bp(start)..bound_bp(core.end.min(start + pass_sites));
                if !range_bp.is_empty() {
                    let gap_at =
                        |bound: u32| positions_bp.partition_point(|&position| position < bound);
                    phased.prepare(gap_at(range_bp.start)..gap_at(range_bp.end) + 1, context)?;
                    let Self { index, contig, .. } = *self;
                    emit(
                        &Imputed {
                            index,
                            contig,
                            typed: &typed,
                            positions_bp,
                            phased: &*phased,
                            exchanged: &exchanged,
                            doubts: &doubts,
                        },
                        range_bp.end,
                    )?;
                }
            }
            drop(phased);
            (panel, previous) = (typed.panel, Some((sites, alleles)));
        }
        Ok(())
    }

    /// The core of each window, and its sites with the flanks. Typed sites of one position stay together.
    fn plan(&self, positions_bp: &[u32]) -> Vec<(Range<usize>, Range<usize>)> {
        let total = positions_bp.len();
        let count = total.div_ceil(CORE_SITES);
        let first_at_position = |site: usize| {
            positions_bp.get(site).map_or(total, |&at| positions_bp.partition_point(|&p| p < at))
        };
        let cm = |position_bp: u32| self.contig.position_cm(position_bp);
        let window = |index: usize| {
            let core = first_at_position(index * total / count)
                ..first_at_position((index + 1) * total / count);
            let (first_cm, last_cm) =
                (cm(*positions_bp[core.clone()].first()?), cm(positions_bp[core.end - 1]));
            let before =
                core.start - positions_bp.partition_point(|&p| cm(p) < first_cm - LEAST_FLANK_CM);
            let after =
                positions_bp.partition_point(|&p| cm(p) <= last_cm + LEAST_FLANK_CM) - core.end;
            let [before, after] =
                [before, after].map(|sites| sites.clamp(LEAST_FLANK_SITES, MOST_FLANK_SITES));
            Some((core.clone(), core.start.saturating_sub(before)..total.min(core.end + after)))
        };
        (0..count).filter_map(window).collect()
    }

    /// The panel at these typed sites, reading only those that `loaded` lacks.
    fn slide(&self, loaded: &Window, sites: &Range<usize>, context: &Context) -> Result<Window> {
        let rows: Vec<_> = self.pairs[sites.clone()].iter().map(|pair| pair.panel_row).collect();
        let kept: Vec<_> =
            rows.iter().map_while(|row| loaded.rows.binary_search(row).ok()).collect();
        let mut window = loaded.select(&kept)?;
        window.append(&self.contig.window(&rows[kept.len()..], context)?)?;
        Ok(window)
    }
}

/// Files write a missing call as `.` or `./.` whatever the ploidy, so it takes a called neighbour's.
fn fill_ploidy_of_missing_calls(calls: &mut Calls<BitMatrix>) {
    let sites = calls.haploid.rows();
    for word in 0..calls.haploid.stride() {
        let called = |site: usize| {
            let missing = calls.missing.row(site)[word];
            !(missing & missing >> 1) & FIRST_COLUMNS
        };
        let carry = |last: u64, site: usize, haploid: &BitMatrix| {
            last & !called(site) | haploid.row(site)[word] & called(site)
        };
        // Before a sample's first call, that call's ploidy holds.
        let mut last = (0..sites)
            .rev()
            .fold(calls.haploid.row(0)[word], |last, site| carry(last, site, &calls.haploid));
        for site in 0..sites {
            last = carry(last, site, &calls.haploid);
            calls.haploid.row_mut(site)[word] = last;
        }
    }
}
