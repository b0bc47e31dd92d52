//! Imputation with the copying model: which templates each target copies between typed sites.
//!
//! The kernel runs at typed sites only, over templates merged across the window and, in a large
//! panel, selected for the target. An unphased sample is imputed under several phasings, whose
//! posteriors are turned to agree with one another and averaged.

use std::{borrow::Cow, ops::Range};

use super::{
    LiStephens, calibrate,
    dosage::{Averager, Copying, Index},
    kernel::Strongest,
    merge::States,
    phase::{self, Phaser, Phasing, Sample},
    refine::{self, Draw, Refiner},
    select::{self, BLOCK},
    templates::Templates,
    track::{self, Track},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Block, Contig},
    haplotype::{DosageSink, ImputeOptions, Imputer, Observed, PhasedWindow, TypedWindow},
    params::require_within,
};

/// Phasings are refined in the core of a window and this many typed sites around it.
const REFINED_FLANK: usize = 32;

pub struct CopyingImputer {
    model: LiStephens,
    options: ImputeOptions,
    singleton_excess: f32,
}

impl CopyingImputer {
    pub fn new(
        fitted: &LiStephens,
        contig: &Contig,
        typed: &[usize],
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Self> {
        require_within("templates", options.templates, 1..=1024)?;
        require_within("phasing_templates", options.phasing_templates, 2..=1024)?;
        require_within("phasings", options.phasings.unwrap_or(1), 1..=1024)?;
        require_within("sweeps", options.sweeps, 0..=1024)?;
        let mut imputer =
            Self { model: fitted.clone(), options: options.clone(), singleton_excess: 0.0 };
        if options.calibrate {
            imputer.model = calibrate::calibrate(fitted, contig, typed, options, context)?;
            imputer.singleton_excess = calibrate::singleton_excess(contig, context)?;
        }
        Ok(imputer)
    }
}

impl Imputer for CopyingImputer {
    fn phase<'a>(
        &'a self,
        window: &'a TypedWindow,
        context: &Context,
    ) -> Result<Box<dyn PhasedWindow + 'a>> {
        let track =
            Track::new(context.simd(), &self.model, window.panel.positions_cm.iter().copied());
        let mut phased = CopyingWindow {
            imputer: self,
            window,
            templates: Templates::new(&window.panel, &[])?,
            track: if self.options.calibrate { track.loosened() } else { track },
            alleles: window.calls.alleles.transposed()?,
            missing: window.calls.missing.transposed()?,
            unphased: window.calls.unphased.transposed()?,
            phasings: Vec::new(),
            haplotypes: Observed::default(),
            copying: Vec::new(),
            first_gap: 0,
        };
        phased.phase_samples(context)?;
        Ok(Box::new(phased))
    }

    fn rates(&self) -> Option<(f64, f64)> {
        Some((self.model.rho.mean_slope(), self.model.mismatch))
    }
}

struct CopyingWindow<'a> {
    imputer: &'a CopyingImputer,
    window: &'a TypedWindow,
    templates: Templates,
    track: Track,
    /// The window's calls, with one row a haplotype.
    alleles: BitMatrix,
    missing: BitMatrix,
    unphased: BitMatrix,
    /// For each sample, its consensus phasing and the drawn ones, of which a phased sample has none.
    phasings: Vec<(Phasing, Vec<Phasing>)>,
    haplotypes: Observed,
    /// What each haplotype copies, from `first_gap` on.
    copying: Vec<Copying>,
    first_gap: usize,
}

#[derive(Default)]
struct Scratch {
    select: select::Scratch,
    phase: phase::Scratch,
    refine: refine::Scratch,
    track: track::Scratch,
    strongest: Strongest,
    averagers: [Averager; 2],
}

impl CopyingWindow<'_> {
    fn sample(&self, sample: usize) -> Sample<'_> {
        Sample::of([&self.alleles, &self.missing, &self.unphased], sample)
    }

    fn track_of(&self, sample: usize) -> Cow<'_, Track> {
        let calls = &self.window.soft_calls;
        let before = |sample: usize| calls.partition_point(|call| call.sample < sample);
        self.track.softened(&calls[before(sample)..before(sample + 1)])
    }

    /// The core, and this many sites on each side.
    fn around_core(&self, flank: usize) -> Range<usize> {
        let core = &self.window.core;
        core.start.saturating_sub(flank)..self.track.sites().min(core.end + flank)
    }

    /// The templates for some of a sample's haplotypes under a phasing.
    fn states(
        &self,
        sample: Sample,
        phasing: &Phasing,
        sides: Range<usize>,
        count: usize,
        scratch: &mut Scratch,
    ) -> Result<Cow<'_, States>> {
        let haplotypes: Vec<_> = sides.map(|side| sample.haplotype(phasing, side)).collect();
        let sites = self.around_core(BLOCK);
        self.templates.states(
            self.track.simd,
            &haplotypes,
            sites.start / BLOCK..sites.end.div_ceil(BLOCK),
            count,
            &mut scratch.select,
        )
    }

    fn phase_samples(&mut self, context: &Context) -> Result<()> {
        let options = &self.imputer.options;
        // A large panel leaves less doubt about phase, and each phasing costs more there.
        let count = options.phasings.unwrap_or(if self.templates.is_used_whole() { 6 } else { 4 });
        self.phasings =
            context.map_with(self.alleles.rows() / 2, Scratch::default, |scratch, index| {
                let sample = self.sample(index);
                if sample.unphased.iter().all(|&word| word == 0) {
                    return Ok((sample.unphased.to_vec(), Vec::new()));
                }
                // One stream for all samples, so that a sample's place in the batch does not matter.
                let random = &mut context.random("phase", self.window.panel.rows[0] as u64);
                let track = &*self.track_of(index);
                let phaser =
                    Phaser { track, templates: &self.templates, slots: options.phasing_templates };
                let mut drawn =
                    phaser.draw(sample, count, random, &mut scratch.select, &mut scratch.phase);
                let states = self.states(
                    sample,
                    &sample.consensus(&drawn),
                    0..2,
                    options.templates.div_ceil(2),
                    scratch,
                )?;
                let refiner = Refiner {
                    track,
                    states: &states,
                    sample,
                    sites: self.around_core(REFINED_FLANK),
                    draw: Draw::FromPosterior,
                };
                for phasing in &mut drawn {
                    (0..options.sweeps).for_each(|_| {
                        refiner.sweep(phasing, random, &mut scratch.refine, |_, _, _, _| ());
                    });
                }
                Ok((sample.consensus(&drawn), drawn))
            })?;
        let (mut alleles, mut missing) = (self.alleles.clone(), self.missing.clone());
        for column in 0..alleles.rows() {
            let haplotype =
                self.sample(column / 2).haplotype(&self.phasings[column / 2].0, column % 2);
            alleles.row_mut(column).copy_from_slice(&haplotype.alleles);
            missing.row_mut(column).copy_from_slice(&haplotype.missing);
        }
        let sites = (0..self.track.sites()).collect();
        self.haplotypes =
            Observed { sites, alleles: alleles.transposed()?, missing: missing.transposed()? };
        Ok(())
    }

    fn copy_phased(
        &self,
        index: usize,
        gaps: &Range<usize>,
        scratch: &mut Scratch,
    ) -> Result<[Copying; 2]> {
        let (sample, phasing) = (self.sample(index), &self.phasings[index].0);
        let track = self.track_of(index);
        let mut copy = |side: usize| -> Result<Copying> {
            let states = self.states(
                sample,
                phasing,
                side..side + 1,
                self.imputer.options.templates,
                scratch,
            )?;
            Ok(track.copy(
                &sample.haplotype(phasing, side),
                &states,
                gaps.clone(),
                |_| true,
                &mut scratch.track,
            ))
        };
        let first = copy(0)?;
        let second =
            if sample.differing().all(|word| word == 0) { first.clone() } else { copy(1)? };
        Ok([first, second])
    }

    /// Takes each phasing one sweep further, and averages the posteriors that the sweeps pass.
    fn copy_unphased(
        &self,
        index: usize,
        gaps: &Range<usize>,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<[Copying; 2]> {
        let (sample, (consensus, drawn)) = (self.sample(index), &self.phasings[index]);
        let states =
            self.states(sample, consensus, 0..2, self.imputer.options.templates, scratch)?;
        let track = self.track_of(index);
        let refiner = Refiner {
            track: &track,
            states: &states,
            sample,
            sites: self.around_core(REFINED_FLANK),
            draw: Draw::FromPosterior,
        };
        let random = &mut context.random("impute", self.window.panel.rows[0] as u64);
        let Scratch { refine, strongest, averagers, .. } = scratch;
        averagers.iter_mut().for_each(|averager| averager.begin(gaps.len()));
        for phasing in drawn {
            let mut agreement = sample.agreement(phasing, consensus, self.track.sites());
            refiner.sweep(
                &mut phasing.clone(),
                random,
                refine,
                |index, sides, phasing, crossed| {
                    let opposite = agreement.is_opposite(index, phasing, crossed);
                    for (side, gap) in
                        sides.into_iter().enumerate().filter(|_| gaps.contains(&index))
                    {
                        self.track.strongest(index, gap, strongest);
                        averagers[side ^ usize::from(opposite)]
                            .add(index - gaps.start, &strongest.states);
                    }
                },
            );
        }
        Ok(averagers.each_mut().map(|averager| averager.mean(drawn.len(), &states.classes)))
    }
}

impl PhasedWindow for CopyingWindow<'_> {
    fn haplotypes(&self) -> &Observed {
        &self.haplotypes
    }

    fn prepare(&mut self, gaps: Range<usize>, context: &Context) -> Result<()> {
        self.copying.clear();
        let pairs = context.map_with(
            self.phasings.len(),
            Scratch::default,
            |scratch, sample| match self.phasings[sample].1[..] {
                [] => self.copy_phased(sample, &gaps, scratch),
                _ => self.copy_unphased(sample, &gaps, scratch, context),
            },
        )?;
        (self.copying, self.first_gap) = (pairs.into_flattened(), gaps.start);
        Ok(())
    }

    fn dosages(
        &self,
        contig: &Contig,
        block: &Block,
        first_row: usize,
        sites: Range<usize>,
        sink: &mut DosageSink,
        _context: &Context,
    ) -> Result<()> {
        let mut index = Index::new(
            &self.templates.merged,
            &self.copying,
            self.first_gap,
            self.imputer.singleton_excess,
            self.track.simd,
        );
        let mut dosages = vec![0.0; self.copying.len()];
        for site in sites {
            let gap = self.window.panel.rows.partition_point(|&typed| typed <= first_row + site);
            let place =
                self.imputer.model.rho.at(contig.position_cm(block.sites.positions_bp()[site]));
            index.dosages(
                &block.calls.alleles,
                site,
                gap,
                self.track.switches_around(gap, place),
                &mut dosages,
            );
            sink(site, &mut dosages)?;
        }
        Ok(())
    }
}
