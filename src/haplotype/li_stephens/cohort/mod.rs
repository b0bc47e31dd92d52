//! Phasing of a panel by itself: each sample is a pair of mosaics of the others' haplotypes.
//!
//! All but the rarest sites form a *scaffold*, which is phased a window at a time by Gibbs sampling
//! (`sampler`). The rare sites are then placed on its haplotypes (`rare`). Time is linear in samples
//! and in sites, and memory is that of one window.

mod guess;
mod mosaics;
mod neighbours;
mod rare;
mod rates;
mod sampler;
mod steps;

use std::ops::Range;

use rare::Placer;
use sampler::Sampler;

use crate::{
    Context, Result,
    data::{BitMatrix, Block, Calls, Contig, Panel, Phase, Storage, ones},
    haplotype::seams::seam,
    params::{parameters, require_within},
};

parameters! {
    /// How a panel with unphased or missing calls is phased.
    pub struct PhaseOptions {
        /// Runs, each from its own first guess, whose votes phase an unphased panel.
        panel_runs: usize = 6,
        /// Rounds of each run, in which every sample is phased against the others.
        panel_rounds: usize = 4,
        /// Templates that a sample of an unphased panel may copy at any one place.
        panel_templates: usize = 128,
    }
}

/// The most scaffold sites in the core of a window, give or take a chunk, and those on each side of it.
const CORE_SITES: usize = 16_384;
const FLANK_SITES: usize = 1024;

/// Phases a panel's unphased calls and fills its missing ones, and warns of how many there were.
/// Phase that was given is kept, and a panel of whole haplotypes is returned as it is.
///
/// Give the panel its map first. The new alleles go to `storage`.
pub fn phase_panel(
    panel: Panel,
    options: &PhaseOptions,
    storage: impl Storage,
    context: &Context,
) -> Result<Panel> {
    require_within("panel_runs", options.panel_runs, 1..=100)?;
    require_within("panel_rounds", options.panel_rounds, 2..=100)?;
    require_within("panel_templates", options.panel_templates, 2..=1024)?;
    if !panel.has_phase(Phase::Unknown) {
        return Ok(panel);
    }
    let samples = panel.samples().len();
    let (mut unphased, mut missing, mut alleles) = (0, 0, 0);
    let panel = panel.with_inferred(storage, |contig, write| {
        let census = Census::take(contig, context)?;
        unphased += census.unphased;
        missing += census.missing;
        alleles += contig.haplotypes() * contig.chunks.rows();
        phase_contig(contig, samples, &census, options, write, context)
    })?;
    context.warn(format!(
        "the panel's {samples} samples were phased against one another: {unphased} unphased calls \
         were ordered, and {missing} missing alleles ({:.2}%) were filled",
        100.0 * missing as f64 / alleles as f64
    ));
    Ok(panel)
}

/// These samples of a panel, with haplotypes that owe nothing to its other samples.
///
/// Phase that was inferred has seen every sample, so it is inferred again from these alone.
pub fn phase_apart(
    panel: &Panel,
    samples: &[usize],
    options: &PhaseOptions,
    context: &Context,
) -> Result<Panel> {
    let context = &context.without_warnings();
    phase_panel(panel.subset(samples, context)?.as_typed(), options, Vec::new(), context)
}

/// What one pass over a contig finds.
#[derive(Default)]
struct Census {
    /// The number in the contig of each site of the scaffold, and its place in cM.
    rows: Vec<usize>,
    positions_cm: Vec<f64>,
    unphased: u64,
    missing: u64,
}

impl Census {
    fn take(contig: &Contig, context: &Context) -> Result<Self> {
        // An allele with so few carriers is placed better from their matches than by sampling.
        let most_rare = (contig.haplotypes() / 200).clamp(1, 3).max(contig.haplotypes() / 1000);
        let parts = context.map_each(contig.chunks.index(), |chunk| {
            let (Block { sites, calls, .. }, mut part) =
                (contig.wide_block(chunk, true)?, Self::default());
            for (index, row) in chunk.rows.clone().enumerate() {
                let [alt, missing, unphased, _] = calls.planes().map(|plane| plane.counts()[index]);
                let reference = contig.haplotypes().saturating_sub((alt + missing) as usize);
                if reference.min(alt as usize) > most_rare {
                    part.rows.push(row);
                    part.positions_cm.push(contig.position_cm(sites.positions_bp()[index]));
                }
                if !sites.get(index).continues_record {
                    part.unphased += u64::from(unphased);
                    part.missing += u64::from(missing);
                }
            }
            Ok(part)
        })?;
        Ok(parts.into_iter().fold(Self::default(), |mut all, part| {
            all.rows.extend(part.rows);
            all.positions_cm.extend(part.positions_cm);
            Self {
                unphased: all.unphased + part.unphased,
                missing: all.missing + part.missing,
                ..all
            }
        }))
    }

    /// The number of scaffold sites before a row.
    fn before(&self, row: usize) -> usize {
        self.rows.partition_point(|&other| other < row)
    }

    /// The calls at these scaffold sites, with one row a site.
    fn load(
        &self,
        contig: &Contig,
        samples: usize,
        sites: Range<usize>,
        context: &Context,
    ) -> Result<Calls<BitMatrix>> {
        let mut calls = Calls::try_new(|| BitMatrix::zeros(sites.len(), 2 * samples))?;
        for chunk in contig.chunks.index() {
            let here = self.before(chunk.rows.start).max(sites.start)
                ..self.before(chunk.rows.end).min(sites.end);
            if !here.is_empty() {
                context.check()?;
                let block = contig.wide_block(chunk, true)?;
                for site in here {
                    let row = self.rows[site] - chunk.rows.start;
                    calls.set_site(site - sites.start, &block.calls, row, false);
                }
            }
        }
        Ok(calls)
    }
}

fn phase_contig(
    contig: &Contig,
    samples: usize,
    census: &Census,
    options: &PhaseOptions,
    write: &mut dyn FnMut(Block) -> Result<()>,
    context: &Context,
) -> Result<()> {
    let total = census.rows.len();
    let windows = total.div_ceil(CORE_SITES).max(1);
    let window_of = |row: usize| (census.before(row) * windows / total.max(1)).min(windows - 1);
    let cores =
        contig.chunks.index().chunk_by(|a, b| window_of(a.rows.start) == window_of(b.rows.start));
    let rounds = options.panel_runs * options.panel_rounds + 1;
    context.stage("phasing", (windows * rounds * samples) as u64);

    let mut previous: Option<(usize, BitMatrix)> = None;
    for chunks in cores {
        let core =
            census.before(chunks[0].rows.start)..census.before(chunks[chunks.len() - 1].rows.end);
        let sites = core.start.saturating_sub(FLANK_SITES)..total.min(core.end + FLANK_SITES);
        let calls = census.load(contig, samples, sites.clone(), context)?;
        let positions_cm = &census.positions_cm[sites.clone()];
        let seed = context.seed() ^ u64::from(chunks[0].range_bp.start) << 32;
        let mut phased =
            Sampler::run(contig, &calls, positions_cm, options, &context.reseeded(seed))?;
        let mut alleles = phased.alleles.transposed()?;
        if let Some((start, old)) = previous {
            let (core_start, shift) = (core.start - sites.start, sites.start - start);
            for first in ones(seam(&calls, core_start, &alleles, &old, shift).crossed) {
                phased.alleles.swap_rows(first, first + 1);
                phased.missing.swap_rows(first, first + 1);
            }
            alleles = phased.alleles.transposed()?;
        }
        drop(calls);

        let rows = &census.rows[sites.clone()];
        let placer = Placer::new(contig, rows, positions_cm, &phased, &alleles, context)?;
        for batch in chunks.chunks(2 * context.threads()) {
            let blocks = context.map_each(batch, |chunk| placer.complete(chunk, context))?;
            blocks.into_iter().try_for_each(&mut *write)?;
        }
        drop(placer);
        previous = Some((sites.start, alleles));
    }
    Ok(())
}
