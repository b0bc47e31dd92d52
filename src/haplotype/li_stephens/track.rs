//! A model's rates along the typed sites of one window, and the passage of a target along them.

use std::{borrow::Cow, ops::Range};

use fearless_simd::Level;

use super::{
    LiStephens,
    dosage::Copying,
    kernel::{self, Chain, Gap, Strongest},
    merge::States,
    templates::Haplotype,
};
use crate::haplotype::SoftCall;

/// A template is dropped from a gap when its posterior is under this share of the largest.
pub const CUTOFF: f32 = 0.003;

/// A call that only the caller's prior chose may have odds against it, up to these.
const MOST_ODDS: f32 = 10.0;

/// What [`Track::loosened`] adds to the expected switches of a gap: this share of them, up to a bound.
const EXTRA_SHARE: f64 = 0.5;
const MOST_EXTRA_SWITCHES: f64 = 0.02;

/// Space that one thread reuses from one haplotype to the next.
#[derive(Default)]
pub struct Scratch {
    kernel: kernel::Scratch,
    strongest: Strongest,
    copying: Copying,
}

#[derive(Clone)]
pub struct Track {
    pub simd: Level,
    /// The expected switches up to each typed site.
    places: Vec<f64>,
    pub switches: Vec<f32>,
    mismatch: f32,
    /// For one sample with doubtful calls, the mismatch rate of REF and of ALT at each site.
    softened: Vec<[f32; 2]>,
}

impl Track {
    pub fn new(simd: Level, model: &LiStephens, positions_cm: impl Iterator<Item = f64>) -> Self {
        Self::along(simd, model.places(positions_cm), model.mismatch as f32)
    }

    /// A track of sites at these `places`, in expected switches.
    pub fn along(simd: Level, places: Vec<f64>, mismatch: f32) -> Self {
        Self { simd, switches: kernel::switches(&places), places, mismatch, softened: Vec::new() }
    }

    /// The track with more switches in its short gaps. Calibrated rates suit common alleles in panel
    /// samples; targets, and their rare alleles most, gain from some more doubt about the template.
    pub fn loosened(mut self) -> Self {
        for (switch, ends) in self.switches.iter_mut().skip(1).zip(self.places.windows(2)) {
            let rho = ends[1] - ends[0];
            *switch = kernel::switch_probability(rho + MOST_EXTRA_SWITCHES.min(EXTRA_SHARE * rho));
        }
        self
    }

    /// The track for a sample with these doubtful calls, which count for less.
    pub fn softened(&self, calls: &[SoftCall]) -> Cow<'_, Self> {
        if calls.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut softened = vec![[self.mismatch; 2]; self.sites()];
        for call in calls {
            let odds =
                call.odds.map(|odds| (odds + self.mismatch / (1.0 - self.mismatch)).min(MOST_ODDS));
            softened[call.site] = odds.map(|odds| odds / (1.0 + odds));
        }
        Cow::Owned(Self { softened, ..self.clone() })
    }

    /// The probability of an observation at a site, from a template with REF and with ALT.
    #[inline]
    pub fn emission(&self, site: usize, allele: Option<bool>) -> [f32; 2] {
        let softened = self.softened.get(site).map(|own| own[usize::from(allele == Some(true))]);
        kernel::emission(allele, softened.unwrap_or(self.mismatch))
    }

    pub fn sites(&self) -> usize {
        self.places.len()
    }

    /// The probability of a switch between a `place` in `gap` and the typed site on each side.
    pub fn switches_around(&self, gap: usize, place: f64) -> [f32; 2] {
        kernel::switches_around(&self.places, gap, place)
    }

    /// The emission at each site of a haplotype with these alleles.
    pub fn emissions(&self, allele: impl Fn(usize) -> Option<bool>) -> Vec<[f32; 2]> {
        (0..self.sites()).map(|site| self.emission(site, allele(site))).collect()
    }

    pub fn chain<'a>(&'a self, states: &'a States, emissions: &'a [[f32; 2]]) -> Chain<'a> {
        Chain {
            simd: self.simd,
            weights: &states.weights,
            alleles: &states.alleles,
            switches: &self.switches,
            emissions,
        }
    }

    /// Lists the states that matter in the gap of this `index`.
    pub fn strongest(&self, index: usize, gap: Gap, out: &mut Strongest) {
        gap.strongest(self.switches[index], [index > 0, index < self.sites()], CUTOFF, out);
    }

    /// What a haplotype copies in `gaps`. The gaps that are not `wanted` are left empty.
    pub fn copy(
        &self,
        haplotype: &Haplotype,
        states: &States,
        gaps: Range<usize>,
        wanted: impl Fn(usize) -> bool,
        scratch: &mut Scratch,
    ) -> Copying {
        let Scratch { kernel, strongest, copying } = scratch;
        let emissions = self.emissions(|site| haplotype.get(site));
        // With no call at all no template stands out, and an empty gap gives the allele frequency.
        let informed = (0..self.sites()).any(|site| haplotype.get(site).is_some());
        copying.clear();
        self.chain(states, &emissions).sweep(gaps, kernel, |index, gap| {
            strongest.states.clear();
            if informed && wanted(index) {
                self.strongest(index, gap, strongest);
            }
            copying.push_gap(&strongest.states, &states.classes);
        });
        copying.clone()
    }
}
