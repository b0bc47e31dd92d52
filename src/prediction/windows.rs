//! The windows of a contig, and the phase that carries over from one to the next.

use std::{cell::LazyCell, ops::Range};

use crc32fast::Hasher;

use super::{ChromosomeMatch, Pair, Seams, doubts::Doubts};
use crate::{
    Context, Error, Result,
    data::{BitMatrix, Calls, Contig, Doubt, FIRST_COLUMNS, Window, ones},
    haplotype::{
        Imputer, PhasedWindow, TypedWindow,
        seams::{Seam, seam},
    },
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
    /// The positions that are prepared, of which a region may want only some.
    pub range_bp: Range<u32>,
    /// The first column of each sample whose haplotypes change places, to go on from the last window.
    pub exchanged: &'a [usize],
    /// The doubtful calls of the core, as the haplotypes settled them, in order of site.
    pub doubts: &'a [Doubt],
}

/// One window, in a contig's typed sites.
pub(super) struct Span {
    pub core: Range<usize>,
    /// The core with its flanks.
    sites: Range<usize>,
}

/// A window whose samples are phased, each in an order of its own.
struct Phased<'a, 'b> {
    typed: &'a TypedWindow,
    phased: &'a mut (dyn PhasedWindow + 'b),
    doubts: &'a [Doubt],
}

pub(super) struct Windows<'a> {
    pub index: usize,
    pub contig: &'a Contig,
    pub matched: &'a ChromosomeMatch,
    pub pairs: &'a [Pair],
    pub positions_bp: Vec<u32>,
    pub imputer: &'a dyn Imputer,
    pub uses_probabilities: bool,
    /// A checksum of what decides the phase, but for the calls and their probabilities.
    pub settings: LazyCell<Result<Hasher>, &'a dyn Fn() -> Result<Hasher>>,
}

impl Windows<'_> {
    /// Hands `emit` each window that has sites in `span_bp`, with the position at which to stop.
    pub fn visit(
        &self,
        span_bp: Range<u32>,
        seams: &Seams,
        context: &Context,
        mut emit: impl FnMut(&Imputed, u32) -> Result<()>,
    ) -> Result<()> {
        let edge_bp = |site: usize| match site {
            0 => 0,
            _ => self.positions_bp.get(site).copied().unwrap_or(u32::MAX),
        };
        let bound_bp = |site: usize| edge_bp(site).clamp(span_bp.start, span_bp.end);
        let mut plan = plan(self.contig, &self.positions_bp);
        plan.retain(|span| bound_bp(span.core.start) < span_bp.end);
        let is_wanted = |span: &Span| bound_bp(span.core.start) < bound_bp(span.core.end);

        // The order of a sample's haplotypes follows from the windows before the span, so those
        // are phased too, unless their seams are known.
        let mut exchanged = vec![0; (2 * self.samples()).div_ceil(64)];
        let mut first = 0;
        while let [passed, next, ..] = &plan[first..]
            && !is_wanted(passed)
            && let Some(seam) =
                seams.get(self.start(next), || self.check(next, context), self.samples())?
        {
            seam.carry(&mut exchanged);
            first += 1;
        }

        self.phase_each(&plan[first..], is_wanted, context, |span, seam, window| {
            seam.inspect(|seam| seam.carry(&mut exchanged));
            let Some(Phased { typed, phased, doubts }) = window else { return Ok(()) };
            let exchanged: Vec<_> = ones(exchanged.iter().copied()).collect();
            let (core, positions_bp) = (&span.core, &self.positions_bp[span.sites.clone()]);
            let gap_at = |bound: u32| positions_bp.partition_point(|&position| position < bound);
            for start in core.clone().step_by(self.pass_sites()) {
                let end = core.end.min(start + self.pass_sites());
                if bound_bp(start) < bound_bp(end) {
                    let range_bp = edge_bp(start)..edge_bp(end);
                    phased.prepare(gap_at(range_bp.start)..gap_at(range_bp.end) + 1, context)?;
                    let imputed = Imputed {
                        index: self.index,
                        contig: self.contig,
                        typed,
                        positions_bp,
                        phased,
                        range_bp,
                        exchanged: &exchanged,
                        doubts,
                    };
                    emit(&imputed, bound_bp(end))?;
                }
            }
            Ok(())
        })
    }

    /// Adds the seams that lie within `range_bp` or just after it.
    pub fn find_seams(
        &self,
        range_bp: &Range<u32>,
        seams: &mut Seams,
        context: &Context,
    ) -> Result<()> {
        let plan = plan(self.contig, &self.positions_bp);
        let begun = |position_bp| plan.partition_point(|span| self.start(span).1 <= position_bp);
        let plan = &plan[begun(range_bp.start).saturating_sub(1)..begun(range_bp.end)];
        context.stage("phasing", plan.len() as u64);
        let keep = |span: &Span, seam: Option<Seam>, _: Option<Phased>| {
            if let Some(seam) = seam {
                seams.insert(self.start(span), self.check(span, context)?, &seam, self.samples());
            }
            context.advance(1)
        };
        self.phase_each(plan, |_| false, context, keep)
    }

    /// Hands `visit` each window of `plan`, with its seam unless it is the first. One that is not
    /// wanted, and whose phase is all given, is not phased.
    fn phase_each(
        &self,
        plan: &[Span],
        is_wanted: impl Fn(&Span) -> bool,
        context: &Context,
        mut visit: impl FnMut(&Span, Option<Seam>, Option<Phased>) -> Result<()>,
    ) -> Result<()> {
        let mut panel = self.contig.window(&[], context)?;
        let mut previous: Option<(usize, BitMatrix)> = None;
        for span @ Span { core, sites } in plan {
            let core = core.start - sites.start..core.end - sites.start;
            let mut seam_of = |calls: &Calls<BitMatrix>, alleles: &BitMatrix| {
                let (start, old) = previous.replace((sites.start, alleles.clone()))?;
                Some(seam(calls, core.start, alleles, &old, sites.start - start))
            };
            let pairs = &self.pairs[sites.clone()];
            let mut calls = self.matched.calls(pairs, context)?;
            if !is_wanted(span) && !calls.unphased.any() && !self.uses_probabilities {
                visit(span, seam_of(&calls, &calls.alleles), None)?;
                continue;
            }
            fill_ploidy_of_missing_calls(&mut calls);
            let mut typed = TypedWindow {
                panel: self.slide(&panel, sites, context)?,
                calls,
                soft_calls: Vec::new(),
                core: core.clone(),
            };
            let mut doubts = Vec::new();
            if self.uses_probabilities {
                let open = Doubts::load(self.matched, pairs, &mut typed, context)?;
                if is_wanted(span) {
                    let Self { contig, imputer, .. } = *self;
                    doubts =
                        open.settle(&mut typed, contig, imputer, self.pass_sites(), context)?;
                }
            }
            let mut phased = self.imputer.phase(&typed, context)?;
            let seam = seam_of(&typed.calls, &phased.haplotypes().alleles);
            visit(
                span,
                seam,
                Some(Phased { typed: &typed, phased: &mut *phased, doubts: &doubts }),
            )?;
            drop(phased);
            panel = typed.panel;
        }
        Ok(())
    }

    fn samples(&self) -> usize {
        self.matched.target.chunks.columns / 2
    }

    fn pass_sites(&self) -> usize {
        (MOST_SAMPLE_GAPS / self.samples()).max(16)
    }

    /// The chromosome and position at which a window's core starts.
    fn start(&self, span: &Span) -> (&str, u32) {
        (&self.matched.chrom, self.positions_bp[span.core.start])
    }

    /// What tells a saved seam of this window from that of another run.
    fn check(&self, span: &Span, context: &Context) -> Result<u32> {
        let settings = self.settings.as_ref().map_err(|error| Error::new(error.kind(), error))?;
        let (mut hasher, pairs) = (settings.clone(), &self.pairs[span.sites.clone()]);
        for plane in self.matched.calls(pairs, context)?.planes() {
            hasher.update(bytemuck::cast_slice(plane.words()));
        }
        if self.uses_probabilities {
            let (rows, block) = self.matched.gather(pairs, context)?;
            for doubt in (0..rows.len()).flat_map(|row| block.notes.doubts(row)) {
                hasher.update(bytemuck::cast_slice(&[doubt.site, doubt.sample]));
                hasher.update(bytemuck::cast_slice(&doubt.probabilities));
            }
        }
        Ok(hasher.finalize())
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

/// The windows of a contig that is typed at `positions_bp`. Typed sites of one position stay together.
pub(super) fn plan(contig: &Contig, positions_bp: &[u32]) -> Vec<Span> {
    let total = positions_bp.len();
    let count = total.div_ceil(CORE_SITES);
    let first_at_position = |site: usize| {
        positions_bp.get(site).map_or(total, |&at| positions_bp.partition_point(|&p| p < at))
    };
    let cm = |position_bp: u32| contig.position_cm(position_bp);
    let window = |index: usize| {
        let core = first_at_position(index * total / count)
            ..first_at_position((index + 1) * total / count);
        let (first_cm, last_cm) =
            (cm(*positions_bp[core.clone()].first()?), cm(positions_bp[core.end - 1]));
        let before =
            core.start - positions_bp.partition_point(|&p| cm(p) < first_cm - LEAST_FLANK_CM);
        let after = positions_bp.partition_point(|&p| cm(p) <= last_cm + LEAST_FLANK_CM) - core.end;
        let [before, after] =
            [before, after].map(|sites| sites.clamp(LEAST_FLANK_SITES, MOST_FLANK_SITES));
        Some(Span { sites: core.start.saturating_sub(before)..total.min(core.end + after), core })
    };
    (0..count).filter_map(window).collect()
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
