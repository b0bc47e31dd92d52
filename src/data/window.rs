//! Some sites of a panel in memory.

use rustc_hash::FxHashMap;

use super::{BitMatrix, fill_ones};
use crate::{
    Result,
    stats::{Moments, shared_ones},
};

/// The panel at some of a contig's sites, in memory: what a model computes on.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// The number of each site in its contig, rising.
    pub rows: Vec<usize>,
    /// The place of each site on the map, or in Mb without one.
    pub positions_cm: Vec<f64>,
    /// One row a site and one column a haplotype.
    pub alleles: BitMatrix,
}

impl Window {
    /// The sites of several windows of this many haplotypes, in order.
    pub fn joined(haplotypes: usize, parts: impl IntoIterator<Item = Self>) -> Result<Self> {
        let alleles = BitMatrix::zeros(0, haplotypes)?;
        let mut all = Self { rows: Vec::new(), positions_cm: Vec::new(), alleles };
        parts.into_iter().try_for_each(|part| all.append(&part))?;
        Ok(all)
    }

    /// Groups of sites that split the panel alike and span at most `reach` sites.
    pub fn identical_sites(&self, reach: usize) -> Vec<Vec<usize>> {
        let mut all = vec![0; self.alleles.stride()];
        fill_ones(&mut all, self.alleles.columns());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut latest = FxHashMap::default();
        for site in 0..self.rows.len() {
            let flip = if self.alleles.get(site, 0) { u64::MAX } else { 0 };
            let split: Vec<_> = self
                .alleles
                .row(site)
                .iter()
                .zip(&all)
                .map(|(word, all)| (word ^ flip) & all)
                .collect();
            let group = latest.entry(split).or_insert(groups.len());
            match groups.get_mut(*group).filter(|members| site - members[0] <= reach) {
                Some(members) => members.push(site),
                None => {
                    *group = groups.len();
                    groups.push(vec![site]);
                }
            }
        }
        groups
    }

    /// The squared correlation of two of the sites, or `None` if either does not vary.
    pub fn r_squared(&self, a: usize, b: usize) -> Option<f64> {
        let alleles = &self.alleles;
        let both = shared_ones(alleles.row(a), alleles.row(b));
        Moments::of_bits(alleles.columns(), alleles.count(a), alleles.count(b), both).r_squared()
    }

    /// Appends the sites of a later window.
    pub fn append(&mut self, later: &Self) -> Result<()> {
        self.rows.extend(&later.rows);
        self.positions_cm.extend(&later.positions_cm);
        self.alleles.append(&later.alleles)
    }

    /// A copy with only these of the window's sites.
    pub fn select(&self, sites: &[usize]) -> Result<Self> {
        Ok(Self {
            rows: sites.iter().map(|&site| self.rows[site]).collect(),
            positions_cm: sites.iter().map(|&site| self.positions_cm[site]).collect(),
            alleles: self.alleles.select_rows(sites.iter().copied())?,
        })
    }
}
