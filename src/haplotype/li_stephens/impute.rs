//! Imputation with the copying model: which templates each target copies between typed sites.
//!
//! The kernel runs at typed sites only, over templates merged across the window and, in a large
//! panel, selected for the target. An unphased sample is imputed under several phasings, whose
//! posteriors are turned to agree with one another and averaged.

use std::ops::Range;

use super::{
    LiStephens, calibrate,
    dosage::{self, Copied, Copying},
    kernel::{self, Chain, Strongest},
    merge::{Merged, States},
    phase::{self, Haplotype, Phaser, Phasing, Sample},
    select::{self, BLOCK, MAX_UNSELECTED, Selector},
};
use crate::{
    Context, Result,
    data::{BitMatrix, Block, Contig},
    haplotype::{DosageSink, ImputeOptions, Imputer, Observed, PhasedWindow, TypedWindow},
    params::require_within,
};

/// A template is dropped from a gap when its posterior is under this share of the largest.
const CUTOFF: f32 = 0.003;

pub struct CopyingImputer {
    model: LiStephens,
    options: ImputeOptions,
}

impl CopyingImputer {
    pub fn new(fitted: &LiStephens, contig: &Contig, typed: &[usize], options: &ImputeOptions, context: &Context) -> Result<Self> {
        require_within("templates", options.templates, 1..=512)?;
        require_within("phasing_templates", options.phasing_templates, 2..=1024)?;
        require_within("phasings", options.phasings, 1..=1024)?;
        let model = if options.calibrate { calibrate::calibrate(fitted, contig, typed, options, context)? } else { fitted.clone() };
        Ok(Self { model, options: options.clone() })
    }
}

impl Imputer for CopyingImputer {
    fn phase<'a>(&'a self, window: &'a TypedWindow, context: &Context) -> Result<Box<dyn PhasedWindow + 'a>> {
        let templates = Merged::new(&window.panel.alleles)?;
        let places = self.model.places(window.panel.positions_cm.iter().copied());
        let mut phased = CopyingWindow {
            imputer: self,
            window,
            selector: Selector::new(&templates.patterns),
            all_states: (templates.len() <= MAX_UNSELECTED).then(|| templates.all_states()).transpose()?,
            templates,
            switches: kernel::switches(&places),
            places,
            alleles: window.calls.alleles.transposed()?,
            missing: window.calls.missing.transposed()?,
            unphased: window.calls.unphased.transposed()?,
            phasings: Vec::new(),
            haplotypes: Observed::default(),
            copying: Vec::new(),
            first_gap: 0,
        };
        phased.draw_phasings(context)?;
        Ok(Box::new(phased))
    }

    fn rates(&self) -> Option<(f64, f64)> {
        Some((self.model.rho.mean_slope(), self.model.mismatch))
    }
}

struct CopyingWindow<'a> {
    imputer: &'a CopyingImputer,
    window: &'a TypedWindow,
    templates: Merged,
    selector: Selector,
    /// The states of every target, where the panel is small enough to be used whole.
    all_states: Option<States>,
    places: Vec<f64>,
    switches: Vec<f32>,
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
    kernel: kernel::Scratch,
    strongest: Strongest,
}

impl CopyingWindow<'_> {
    fn sample(&self, sample: usize) -> Sample<'_> {
        let columns = [2 * sample, 2 * sample + 1];
        Sample {
            alleles: columns.map(|column| self.alleles.row(column)),
            missing: columns.map(|column| self.missing.row(column)),
            unphased: self.unphased.row(2 * sample),
        }
    }

    fn draw_phasings(&mut self, context: &Context) -> Result<()> {
        let CopyingImputer { model, options } = self.imputer;
        let phaser = Phaser {
            simd: context.simd(),
            templates: &self.templates,
            selector: &self.selector,
            switches: &self.switches,
            mismatch: model.mismatch as f32,
            slots: options.phasing_templates,
        };
        self.phasings = context.map_with(self.alleles.rows() / 2, phase::Scratch::default, |scratch, index| {
            let sample = self.sample(index);
            if sample.unphased.iter().all(|&word| word == 0) {
                return Ok((sample.unphased.to_vec(), Vec::new()));
            }
            // One stream for all samples, so that a sample's place in the batch does not matter.
            let random = &mut context.random("phase", self.window.panel.rows[0] as u64);
            let drawn = phaser.draw(sample, options.phasings, random, scratch);
            Ok((sample.consensus(&drawn), drawn))
        })?;
        let (mut alleles, mut missing) = (self.alleles.clone(), self.missing.clone());
        for column in 0..alleles.rows() {
            let haplotype = self.sample(column / 2).haplotype(&self.phasings[column / 2].0, column % 2);
            alleles.row_mut(column).copy_from_slice(&haplotype.alleles);
            missing.row_mut(column).copy_from_slice(&haplotype.missing);
        }
        let sites = (0..self.places.len()).collect();
        self.haplotypes = Observed { sites, alleles: alleles.transposed()?, missing: missing.transposed()? };
        Ok(())
    }

    /// Runs `work` on the states that suit these haplotypes.
    fn with_states<T>(&self, haplotypes: &[Haplotype], context: &Context, work: impl FnOnce(&States) -> T) -> Result<T> {
        if let Some(states) = &self.all_states {
            return Ok(work(states));
        }
        let core = &self.window.core;
        let blocks = (core.start / BLOCK).saturating_sub(1)..self.selector.blocks().min(core.end.div_ceil(BLOCK) + 1);
        let rank = |h: &Haplotype| self.selector.rank(context.simd(), &h.alleles, &h.missing, blocks.clone(), self.imputer.options.templates);
        let rankings: Vec<_> = haplotypes.iter().flat_map(rank).collect();
        Ok(work(&self.templates.states(select::union(&rankings))?))
    }

    /// Hands `visit` the strongest states of one haplotype in each gap.
    fn sweep(
        &self,
        haplotype: &Haplotype,
        states: &States,
        gaps: &Range<usize>,
        scratch: &mut Scratch,
        context: &Context,
        mut visit: impl FnMut(usize, &[(u32, [f32; 3])]),
    ) {
        let sites = self.places.len();
        if (0..sites).all(|site| haplotype.get(site).is_none()) {
            // No template then stands out, and the dosage is the allele frequency.
            return gaps.clone().for_each(|gap| visit(gap, &[]));
        }
        let mismatch = self.imputer.model.mismatch as f32;
        let emissions: Vec<_> = (0..sites).map(|site| kernel::emission(haplotype.get(site), mismatch)).collect();
        let States { weights, alleles, .. } = states;
        let chain = Chain { simd: context.simd(), weights, alleles, switches: &self.switches, emissions: &emissions };
        chain.sweep(gaps.clone(), &mut scratch.kernel, |index, gap| {
            gap.strongest(self.switches[index], [index > 0, index < sites], CUTOFF, &mut scratch.strongest);
            visit(index, &scratch.strongest.states);
        });
    }

    fn copy_phased(&self, haplotype: &Haplotype, gaps: &Range<usize>, scratch: &mut Scratch, context: &Context) -> Result<Copying> {
        self.with_states(std::slice::from_ref(haplotype), context, |states| {
            let mut copying = Copying::default();
            self.sweep(haplotype, states, gaps, scratch, context, |_, strongest| {
                copying.push_gap(strongest.iter().map(|&(state, parts)| Copied::new(states.classes[state as usize], parts)));
            });
            copying.finished()
        })
    }

    fn copy_unphased(&self, index: usize, gaps: &Range<usize>, scratch: &mut Scratch, context: &Context) -> Result<[Copying; 2]> {
        let (sample, (consensus, drawn)) = (self.sample(index), &self.phasings[index]);
        self.with_states(&[0, 1].map(|side| sample.haplotype(consensus, side)), context, |states| {
            let mut gathered = [(); 2].map(|()| vec![Vec::new(); gaps.len()]);
            for phasing in drawn {
                let crossed = sample.crossed_gaps(phasing, consensus, self.places.len());
                for side in 0..2 {
                    self.sweep(&sample.haplotype(phasing, side), states, gaps, scratch, context, |gap, strongest| {
                        gathered[side ^ usize::from(crossed[gap])][gap - gaps.start].extend_from_slice(strongest);
                    });
                }
            }
            gathered.map(|gaps| average(gaps, drawn.len(), &states.classes))
        })
    }
}

/// The mean over `count` phasings of the states that were gathered for each gap.
fn average(gaps: Vec<Vec<(u32, [f32; 3])>>, count: usize, classes: &[u32]) -> Copying {
    let mut copying = Copying::default();
    let mut sums = vec![None; classes.len()];
    let mut seen = Vec::new();
    for gathered in gaps {
        for (state, parts) in gathered {
            let sum = sums[state as usize].get_or_insert_with(|| {
                seen.push(state as usize);
                [0.0; 3]
            });
            *sum = [0, 1, 2].map(|part| sum[part] + parts[part] / count as f32);
        }
        copying.push_gap(seen.drain(..).filter_map(|state| Some(Copied::new(classes[state], sums[state].take()?))));
    }
    copying.finished()
}

impl PhasedWindow for CopyingWindow<'_> {
    fn haplotypes(&self) -> &Observed {
        &self.haplotypes
    }

    fn prepare(&mut self, gaps: Range<usize>, context: &Context) -> Result<()> {
        self.copying.clear();
        let pairs = context.map_with(self.phasings.len(), Scratch::default, |scratch, sample| {
            let (consensus, drawn) = &self.phasings[sample];
            if !drawn.is_empty() {
                return self.copy_unphased(sample, &gaps, scratch, context);
            }
            let [first, second] = [0, 1].map(|side| self.sample(sample).haplotype(consensus, side));
            let copying = self.copy_phased(&first, &gaps, scratch, context)?;
            let other = if second == first { copying.clone() } else { self.copy_phased(&second, &gaps, scratch, context)? };
            Ok([copying, other])
        })?;
        (self.copying, self.first_gap) = (pairs.into_flattened(), gaps.start);
        Ok(())
    }

    fn dosages(&self, contig: &Contig, block: &Block, first_row: usize, sites: Range<usize>, sink: &mut DosageSink, context: &Context) -> Result<()> {
        let mut index = dosage::Index::new(&self.templates, context.simd());
        let mut dosages = vec![0.0; self.copying.len()];
        let mut indexed_gap = None;
        for site in sites {
            let gap = self.window.panel.rows.partition_point(|&typed| typed <= first_row + site);
            if indexed_gap.replace(gap) != Some(gap) {
                index.load(&self.copying, gap - self.first_gap);
            }
            let place = self.imputer.model.rho.at(contig.position_cm(block.sites.positions_bp()[site]));
            let distance = |other: Option<&f64>| other.map_or(f64::INFINITY, |other| (place - other).abs());
            let distances = [distance(self.places[..gap].last()), distance(self.places.get(gap))];
            index.dosages(&block.calls.alleles, site, distances, &mut dosages);
            sink(site, &mut dosages)?;
        }
        Ok(())
    }
}
