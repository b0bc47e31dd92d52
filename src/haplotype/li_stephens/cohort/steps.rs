//! One sample's chain over its templates, shortened.
//!
//! Most of a sample's calls are homozygous. A short run of those is one step, at which a template
//! mismatches if it does at any site of the run. A missing call is no step at all.

use fearless_simd::Level;

use super::rates::Rates;
use crate::{
    Result,
    data::{BitMatrix, bit, fill_ones, ones, set_bit},
    haplotype::li_stephens::{
        kernel::Weights,
        merge::States,
        phase::{Phasing, Sample},
        track::Track,
    },
};

/// The length of a run, in expected switches.
const RUN_SWITCHES: f64 = 0.03;

pub struct Steps {
    /// The first site of each step.
    pub sites: Vec<usize>,
    pub track: Track,
    /// At a run, the sample has REF and the templates that mismatch have ALT.
    pub states: States,
    /// The two rows of alleles, the two of missing flags, and the unphased flags.
    calls: BitMatrix,
}

impl Steps {
    /// `templates` has one row for each of the sample's sites.
    pub fn new(sample: Sample, templates: &BitMatrix, rates: &Rates, simd: Level) -> Result<Self> {
        let (count, differing) = (templates.columns(), Vec::from_iter(sample.differing()));
        let mut all = vec![0; templates.stride()];
        fill_ones(&mut all, count);
        let mut alleles = BitMatrix::zeros(templates.rows(), count)?;
        let (mut sites, mut run_end) = (Vec::new(), f64::NEG_INFINITY);
        let mut calls = [(); 5].map(|()| vec![0; differing.len()]);
        for (site, &place) in rates.places.iter().enumerate() {
            let row = templates.row(site);
            if bit(&differing, site) {
                let planes = [sample.alleles, sample.missing];
                for (to, from) in
                    calls.iter_mut().zip(planes.as_flattened().iter().chain([&sample.unphased]))
                {
                    set_bit(to, sites.len(), bit(from, site));
                }
                alleles.row_mut(sites.len()).copy_from_slice(row);
                sites.push(site);
                run_end = f64::NEG_INFINITY;
                continue;
            }
            let own = if bit(sample.alleles[0], site) { u64::MAX } else { 0 };
            if bit(sample.missing[0], site) {
                continue;
            }
            if place > run_end {
                sites.push(site);
                run_end = place + RUN_SWITCHES;
            }
            for ((run, word), all) in alleles.row_mut(sites.len() - 1).iter_mut().zip(row).zip(&all)
            {
                *run |= (word ^ own) & all;
            }
        }
        let places = sites.iter().map(|&site| rates.places[site]).collect();
        let weights = Weights::new((0..count).map(|_| 1.0 / count as f32));
        let mut rows = BitMatrix::zeros(calls.len(), sites.len())?;
        for (row, words) in calls.iter().enumerate() {
            rows.row_mut(row).copy_from_slice(&words[..sites.len().div_ceil(64)]);
        }
        Ok(Self {
            track: Track::along(simd, places, rates.mismatch),
            states: States { classes: Vec::new(), weights, alleles },
            calls: rows,
            sites,
        })
    }

    /// The sample's calls at the steps.
    pub fn sample(&self) -> Sample<'_> {
        let row = |row: usize| self.calls.row(row);
        Sample { alleles: [row(0), row(1)], missing: [row(2), row(3)], unphased: row(4) }
    }

    fn unphased(&self) -> impl Iterator<Item = (usize, usize)> {
        ones(self.sample().unphased.iter().copied()).map(|step| (step, self.sites[step]))
    }

    /// A phasing of the sites as one of the steps.
    pub fn gather(&self, by_site: &Phasing) -> Phasing {
        let mut by_step = vec![0; self.calls.stride()];
        self.unphased().for_each(|(step, site)| set_bit(&mut by_step, step, bit(by_site, site)));
        by_step
    }

    /// A phasing of the steps as one of the sites.
    pub fn scatter(&self, by_step: &Phasing, by_site: &mut Phasing) {
        self.unphased().for_each(|(step, site)| set_bit(by_site, site, bit(by_step, step)));
    }
}
