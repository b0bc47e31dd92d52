//! Held-out samples, and the error with which a pair of rates imputes them.

use std::sync::OnceLock;

use fearless_simd::Level;

use super::stretch::Stretch;
use crate::{
    Context, Result,
    data::BitMatrix,
    haplotype::{
        ImputeOptions, Observed,
        lanes::LANES,
        li_stephens::{
            batch::{self, BatchStates, BatchTrack},
            carriers::MinorAlleles,
            dosage::Index,
            merge::{Merged, States},
            select,
            templates::{Haplotype, MAX_UNSELECTED, Templates},
            track::{self, Track},
        },
    },
};

/// The most samples of a trial, whose haplotypes then fill one batch.
pub const TRIAL_SAMPLES: usize = LANES / 2;

/// The templates that are left in a stretch when some samples are held out.
pub enum Fold {
    /// So few that every haplotype copies from all.
    Whole(BatchStates),
    /// Each haplotype has a selection of its own.
    Selected(Templates),
}

impl Fold {
    pub fn new(stretch: &Stretch, held_out: &[usize], context: &Context) -> Result<Self> {
        let merged = Merged::without(&stretch.typed.alleles, held_out)?;
        let classes = merged.len();
        if classes > MAX_UNSELECTED {
            return Templates::of(merged, &stretch.typed).map(Self::Selected);
        }
        let kept = (0..).zip(&merged.class_of).filter(|(_, class)| (**class as usize) < classes);
        let (columns, class_of): (Vec<usize>, Vec<u32>) = kept.unzip();
        let probes = MinorAlleles::new(&stretch.probe_alleles.select_columns(&columns)?)?;
        Ok(Self::Whole(BatchStates::new(
            merged.patterns.transposed()?,
            (0..classes as u32).map(|class| merged.weight(class)),
            probes.carriers(&class_of, classes, 0..stretch.probes.len(), context.simd())?,
        )))
    }
}

/// A pair of rates along one stretch, with the track of each kind of fold once that is needed.
pub struct Rates<'a> {
    stretch: &'a Stretch,
    scale: f64,
    mismatch: f32,
    simd: Level,
    track: OnceLock<Track>,
    batch: OnceLock<BatchTrack>,
}

impl<'a> Rates<'a> {
    pub fn new(stretch: &'a Stretch, scale: f64, mismatch: f32, context: &Context) -> Self {
        let (track, batch) = Default::default();
        Self { stretch, scale, mismatch, simd: context.simd(), track, batch }
    }

    fn places(&self) -> Vec<f64> {
        self.stretch.places.iter().map(|place| self.scale * place).collect()
    }

    fn track(&self) -> &Track {
        self.track.get_or_init(|| Track::along(self.simd, self.places(), self.mismatch))
    }

    fn batch(&self) -> &BatchTrack {
        let probes = self.stretch.probes.iter().map(|&(gap, place)| (gap, self.scale * place));
        self.batch.get_or_init(|| BatchTrack::new(&self.places(), probes, [self.mismatch, 0.0]))
    }
}

/// Space that one thread reuses from one trial to the next.
#[derive(Default)]
pub struct Scratch {
    track: track::Scratch,
    batch: batch::Scratch,
}

/// The haplotypes of a trial at the typed sites, with what they may copy.
enum Haplotypes<'a> {
    Together(&'a BatchStates, Observed),
    Apart(&'a Templates, Vec<(Haplotype, States)>),
}

/// Some held-out samples of one stretch.
pub struct Trial<'a> {
    stretch: &'a Stretch,
    samples: &'a [&'a [usize]],
    haplotypes: Haplotypes<'a>,
    /// One row a probe and one column a haplotype.
    truth: BitMatrix,
}

impl<'a> Trial<'a> {
    pub fn new(
        stretch: &'a Stretch,
        fold: &'a Fold,
        samples: &'a [&'a [usize]],
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Self> {
        let columns = samples.concat();
        let alleles = stretch.typed.alleles.select_columns(&columns)?;
        let haplotypes = match fold {
            Fold::Whole(states) => {
                let sites = (0..alleles.rows()).collect();
                Haplotypes::Together(states, Observed::complete(sites, alleles)?)
            }
            Fold::Selected(templates) => {
                let (rows, mut scratch) = (alleles.transposed()?, select::Scratch::default());
                let with_states = |row: usize| {
                    let haplotype = Haplotype {
                        alleles: rows.row(row).to_vec(),
                        missing: vec![0; rows.stride()],
                    };
                    let states = templates.states(
                        context.simd(),
                        std::slice::from_ref(&haplotype),
                        0..templates.selector.blocks(),
                        options.templates,
                        &mut scratch,
                    )?;
                    Ok((haplotype, states.into_owned()))
                };
                let all: Result<_> = (0..rows.rows()).map(with_states).collect();
                Haplotypes::Apart(templates, all?)
            }
        };
        let truth = stretch.probe_alleles.select_columns(&columns)?;
        Ok(Self { stretch, samples, haplotypes, truth })
    }

    /// The squared error of the samples' dosages at all probes.
    pub fn error(&self, rates: &Rates, scratch: &mut Scratch) -> f64 {
        let mut error = 0.0;
        match &self.haplotypes {
            Haplotypes::Together(states, observed) => {
                rates.batch().predict(
                    rates.simd,
                    states,
                    (observed, 0),
                    &mut scratch.batch,
                    |probe, alt| {
                        error += self.error_at(probe, alt);
                    },
                );
            }
            Haplotypes::Apart(templates, haplotypes) => {
                let (Stretch { probes, probe_rows, .. }, track) = (self.stretch, rates.track());
                let gaps = probes[0].0..probes[probes.len() - 1].0 + 1;
                let probed = |gap: usize| probes.binary_search_by_key(&gap, |own| own.0).is_ok();
                let copy = |(haplotype, states): &(Haplotype, States)| {
                    track.copy(haplotype, states, gaps.clone(), probed, &mut scratch.track)
                };
                let copying = Vec::from_iter(haplotypes.iter().map(copy));
                let mut index =
                    Index::new(&templates.merged, &copying, gaps.start, 0.0, track.simd);
                let mut dosages = vec![0.0; copying.len()];
                for (probe, &(gap, place)) in probes.iter().enumerate() {
                    let switches = track.switches_around(gap, rates.scale * place);
                    index.dosages(probe_rows, probe, gap, switches, &mut dosages);
                    error += self.error_at(probe, &dosages);
                }
            }
        }
        error
    }

    #[inline]
    fn error_at(&self, probe: usize, dosages: &[f32]) -> f64 {
        let truth = self.truth.row(probe)[0];
        let mut misses = (0..).zip(dosages).map(|(column, own)| own - (truth >> column & 1) as f32);
        let of_sample = |columns: &&[usize]| misses.by_ref().take(columns.len()).sum::<f32>();
        self.samples.iter().map(of_sample).map(|miss| f64::from(miss * miss)).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::data::Window;

    #[test]
    fn a_batch_has_the_error_of_its_haplotypes_one_by_one() -> Result<()> {
        let context = Context::new();
        let mut random = context.random("test", 0);
        let mut window = |rows: Vec<usize>| -> Result<_> {
            let alleles = BitMatrix::from_fn(rows.len(), 150, |site, haplotype| {
                (rows[site] * (haplotype % 7 + 1) % 5 < 2) ^ random.random_bool(0.1)
            })?;
            Ok(Window { positions_cm: rows.iter().map(|&row| row as f64).collect(), rows, alleles })
        };
        let typed = window((10..400).step_by(5).collect())?;
        let probes = window((0..410).filter(|row| row % 5 != 0 && row / 50 != 3).collect())?;
        let stretch = Stretch::new(typed, probes, |position_cm| position_cm);
        let samples: [&[usize]; 3] = [&[4, 5], &[20], &[148, 149]];
        let whole = Fold::new(&stretch, &samples.concat(), &context)?;
        assert!(matches!(whole, Fold::Whole(_)));
        let apart = Fold::Selected(Templates::new(&stretch.typed, &samples.concat())?);
        let options = ImputeOptions::default();
        for scale in [0.001, 0.02, 0.3] {
            let rates = Rates::new(&stretch, scale, 0.05, &context);
            let [together, alone] = [&whole, &apart].map(|fold| {
                let trial = Trial::new(&stretch, fold, &samples, &options, &context).unwrap();
                trial.error(&rates, &mut Scratch::default())
            });
            // One by one, the weakest templates are dropped.
            assert!((together / alone - 1.0).abs() < 0.02, "{scale}: {together} and {alone}");
        }
        Ok(())
    }
}
