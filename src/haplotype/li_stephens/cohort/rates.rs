//! The rates of the copying model, learned while a window is phased.
//!
//! Each round takes one step of expectation maximisation on some of the samples. Every interval has
//! its own switch rate, drawn towards a common multiple of the map, so hotspots are found without one.

use super::steps::Steps;
use crate::haplotype::li_stephens::{STARTING_RHO_PER_CM, kernel::Gap};

/// The most switches that the first guess puts between two sites: livestock have far fewer than humans.
const MOST_STARTING_SWITCHES: f64 = 0.05;

/// The common rate counts for this many samples in each interval.
const PRIOR_SAMPLES: f64 = 100.0;

const MISMATCH_BOUNDS: (f64, f64) = (1e-4, 0.05);

pub struct Rates {
    /// The expected switches up to each site.
    pub places: Vec<f64>,
    pub mismatch: f32,
}

/// What the haplotypes of one sample say about the rates.
#[derive(Default)]
pub struct Evidence {
    /// The site after each gap, and the probability of a switch in the gap over its prior.
    gaps: Vec<(usize, f32)>,
    mismatches: f64,
    alleles: f64,
}

impl Evidence {
    /// Counts the gap before `step`, where the haplotypes had these alleles.
    pub fn add(&mut self, steps: &Steps, step: usize, gaps: [Gap; 2], alleles: [Option<bool>; 2]) {
        let (switch, mut ratio) = (steps.track.switches[step], 0.0);
        for (gap, allele) in gaps.iter().zip(alleles) {
            let (alt, likelihood) = gap.carries([switch, 0.0], steps.states.alleles.row(step));
            ratio += 0.5 / likelihood;
            if let Some(allele) = allele {
                self.mismatches += f64::from(if allele { 1.0 - alt } else { alt });
                self.alleles += 1.0;
            }
        }
        self.gaps.push((steps.sites[step], ratio));
    }
}

impl Rates {
    pub fn start(positions_cm: &[f64], haplotypes: usize) -> Self {
        let span = positions_cm[positions_cm.len() - 1] - positions_cm[0];
        let per_cm = (STARTING_RHO_PER_CM / haplotypes.clamp(100, 1000) as f64)
            .min(MOST_STARTING_SWITCHES * positions_cm.len() as f64 / span);
        let places = positions_cm.iter().map(|cm| (cm - positions_cm[0]) * per_cm).collect();
        Self { places, mismatch: 0.003 }
    }

    pub fn update(&mut self, positions_cm: &[f64], evidence: &[Evidence]) {
        // For each interval, the samples that have steps on both sides of it and the sum of their ratios.
        let mut totals = vec![(0.0, 0.0); self.places.len()];
        for pair in evidence.iter().flat_map(|sample| sample.gaps.windows(2)) {
            for (samples, ratios) in &mut totals[pair[0].0..pair[1].0] {
                (*samples, *ratios) = (*samples + 1.0, *ratios + f64::from(pair[1].1));
            }
        }
        let intervals = |values: &[f64]| Vec::from_iter(values.windows(2).map(|v| v[1] - v[0]));
        let (old, lengths_cm) = (intervals(&self.places), intervals(positions_cm));
        // A gap shows one switch at most, however long it is.
        let switches: f64 =
            totals.iter().zip(&old).map(|(total, old)| total.1 * old.min(1.0)).sum();
        let exposure: f64 = totals
            .iter()
            .zip(&lengths_cm)
            .zip(&old)
            .map(|((total, cm), old)| total.0 * cm / old.max(1.0))
            .sum();
        if !(switches > 0.0 && exposure > 0.0) {
            return;
        }
        let per_cm = switches / exposure;
        for (index, ((samples, ratios), old)) in totals.into_iter().zip(old).enumerate() {
            let rate = (ratios * old + PRIOR_SAMPLES * per_cm * lengths_cm[index])
                / (samples + PRIOR_SAMPLES);
            self.places[index + 1] = self.places[index] + rate;
        }
        let total = |count: fn(&Evidence) -> f64| evidence.iter().map(count).sum::<f64>();
        let mismatch = total(|e| e.mismatches) / total(|e| e.alleles).max(1.0);
        self.mismatch = mismatch.clamp(MISMATCH_BOUNDS.0, MISMATCH_BOUNDS.1) as f32;
    }
}
