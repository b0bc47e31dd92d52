//! The runs of typed sites on which rates are tried, and the untyped sites that they are judged at.

use std::ops::Range;

use crate::{
    Context, Result,
    data::{BitMatrix, Chunk, Contig, Curve, PackedRows, Window},
};

/// A contig with more typed sites than this many stretches hold is sampled.
const STRETCHES: usize = 4;
const STRETCH_SITES: usize = 256;

/// Probes and the counts of rare alleles come from at most this many chunks at a time.
pub const SAMPLED_CHUNKS: usize = 8;

/// The most gaps of a stretch that have probes, and the most probes in a stretch.
const PROBED_GAPS: usize = 48;
const PROBES: usize = 384;

/// A probe's minor allele is on at least one haplotype in this many.
const PROBE_RARITY: usize = 200;

/// Evenly spread runs of the typed sites.
pub fn stretches(typed: usize) -> Vec<Range<usize>> {
    let count = typed.div_ceil(STRETCH_SITES).min(STRETCHES);
    let stretch = |index: usize| {
        let share = index * typed / count..(index + 1) * typed / count;
        let start = share.start + share.len().saturating_sub(STRETCH_SITES) / 2;
        start..share.end.min(start + STRETCH_SITES)
    };
    (0..count).map(stretch).collect()
}

/// Up to `wanted` evenly spread numbers below `count`.
pub fn spread(count: usize, wanted: usize) -> impl Iterator<Item = usize> {
    (0..count.min(wanted)).map(move |pick| (2 * pick + 1) * count / (2 * count.min(wanted)))
}

/// A run of typed sites, with the untyped sites at which predictions are tested.
pub struct Stretch {
    pub typed: Window,
    /// The expected switches up to each typed site, before they are scaled.
    pub places: Vec<f64>,
    /// The gap of each probe, and its place.
    pub probes: Vec<(usize, f64)>,
    pub probe_rows: PackedRows,
    pub probe_alleles: BitMatrix,
}

impl Stretch {
    /// `place` gives the expected switches up to a position in cM.
    pub fn new(typed: Window, probes: Window, place: impl Fn(f64) -> f64) -> Self {
        let mut probe_rows = PackedRows::new(probes.alleles.columns());
        (0..probes.rows.len()).for_each(|probe| probe_rows.push(probes.alleles.row(probe)));
        let gaps = probes.rows.iter().map(|row| typed.rows.partition_point(|other| other < row));
        Self {
            places: typed.positions_cm.iter().copied().map(&place).collect(),
            probes: gaps.zip(probes.positions_cm.iter().copied().map(&place)).collect(),
            probe_rows,
            probe_alleles: probes.alleles,
            typed,
        }
    }

    pub fn load(
        contig: &Contig,
        all_typed: &[usize],
        span: Range<usize>,
        rho: &Curve,
        context: &Context,
    ) -> Result<Self> {
        let first_row = if span.start == 0 { 0 } else { all_typed[span.start] };
        let end_row =
            all_typed.get(span.end).map_or(contig.chunks.rows(), |_| all_typed[span.end - 1]);
        let mut typed = contig.window(&all_typed[span], context)?;
        let mut probes = untyped_probes(contig, &typed.rows, first_row..end_row, context)?;
        if probes.rows.len() < typed.rows.len() / 8 {
            // With nearly every site typed, the job is to fill missing calls: hide some.
            let (hidden, shown): (Vec<_>, Vec<_>) =
                (0..typed.rows.len()).partition(|site| site % 8 == 4);
            (probes, typed) = (typed.select(&hidden)?, typed.select(&shown)?);
        }
        Ok(Self::new(typed, probes, |position_cm| rho.at(position_cm)))
    }
}

/// Untyped sites among `rows` that are not rare, from some of the gaps.
fn untyped_probes(
    contig: &Contig,
    typed: &[usize],
    rows: Range<usize>,
    context: &Context,
) -> Result<Window> {
    let index = contig.chunks.index();
    let chunks = &index[index.partition_point(|c| c.rows.end <= rows.start)
        ..index.partition_point(|c| c.rows.start < rows.end)];
    let chunks: Vec<_> = spread(chunks.len(), SAMPLED_CHUNKS).map(|pick| &chunks[pick]).collect();
    let covered = |chunk: &Chunk| chunk.rows.start.max(rows.start)..chunk.rows.end.min(rows.end);
    let total: usize = chunks.iter().map(|chunk| covered(chunk).len()).sum();
    let least_count = (contig.haplotypes() / PROBE_RARITY).max(2);
    let (picked, block) = contig.chunks.filter(chunks, context, |chunk, block| {
        let usable = |row: &usize| {
            block.calls.alleles.minor_count(row - chunk.rows.start) >= least_count
                && typed.binary_search(row).is_err()
        };
        let share = |wanted: usize| (wanted * covered(chunk).len()).div_ceil(total.max(1));
        let candidates: Vec<_> = covered(chunk).filter(usable).collect();
        let gaps: Vec<_> =
            candidates.chunk_by(|a, b| typed.binary_search(a) == typed.binary_search(b)).collect();
        let candidates: Vec<_> =
            spread(gaps.len(), share(PROBED_GAPS)).flat_map(|pick| gaps[pick]).collect();
        spread(candidates.len(), share(PROBES)).map(|pick| *candidates[pick]).collect()
    })?;
    contig.window_of(&block, picked)
}
