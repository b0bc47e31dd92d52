//! For each site of a stretch, the classes of templates that carry its minor allele.
//!
//! A template adds to the counts of its class at 64 sites at once, so the cost does not depend on
//! how common the alleles are.

use std::ops::Range;

use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};

use crate::{
    Result,
    data::{BitMatrix, ones},
};

/// The minor alleles of some templates.
pub struct MinorAlleles {
    /// For each 64 sites in turn, a row with one word for each template.
    words: BitMatrix,
    alt_is_major: Vec<bool>,
}

#[derive(Default)]
pub struct Carriers {
    /// For each site in turn, classes with the share of all templates that carry the allele in them.
    /// A large class may stand several times.
    pub shares: Vec<(u32, f32)>,
    /// For each site, where its shares end and whether ALT is the major allele.
    pub ends: Vec<(usize, bool)>,
}

impl MinorAlleles {
    /// `alleles` has a row a site and a column a template.
    pub fn new(alleles: &BitMatrix) -> Result<Self> {
        let (sites, templates) = (alleles.rows(), alleles.columns());
        let alt_is_major =
            Vec::from_iter((0..sites).map(|site| 2 * alleles.count(site) > templates));
        let mut words = BitMatrix::zeros(sites.div_ceil(64), 64 * templates)?;
        for (index, majors) in alt_is_major.chunks(64).enumerate() {
            let flip = majors.iter().rfold(0, |flip, &major| flip << 1 | u64::from(major));
            let own = alleles.select_rows(64 * index..64 * index + majors.len())?.transposed()?;
            words.row_mut(index).iter_mut().zip(own.words()).for_each(|(to, own)| *to = own ^ flip);
        }
        Ok(Self { words, alt_is_major })
    }

    /// Each template is in one of this many `classes`.
    pub fn carriers(
        &self,
        class_of: &[u32],
        classes: usize,
        sites: Range<usize>,
        simd: Level,
    ) -> Result<Carriers> {
        let (counter_of, class_of) = counters(class_of, classes);
        let (mut counts, mut found) = (vec![[0; 64]; class_of.len()], Carriers::default());
        let mut carrying = BitMatrix::zeros(class_of.len(), 64)?;
        let share = 1.0 / counter_of.len() as f32;
        for index in sites.start / 64..sites.end.div_ceil(64) {
            let words = self.words.row(index);
            dispatch!(simd, simd => count(simd, words, &counter_of, &mut counts, &mut carrying));
            let by_site = carrying.transposed()?;
            for site in sites.start.max(64 * index)..sites.end.min(64 * index + 64) {
                ones(by_site.row(site % 64).iter().copied()).for_each(|counter| {
                    let count = f32::from(counts[counter][site % 64]);
                    found.shares.push((class_of[counter], count * share));
                });
                found.ends.push((found.shares.len(), self.alt_is_major[site]));
            }
        }
        Ok(found)
    }
}

/// The counter of each template, and the class of each counter. None serves more than a byte can count.
fn counters(of_templates: &[u32], classes: usize) -> (Vec<u32>, Vec<u32>) {
    let mut class_of = Vec::from_iter(0..classes as u32);
    let mut open = Vec::from_iter(class_of.iter().map(|&counter| (counter, 0)));
    let counter = |&class: &u32| {
        let (counter, members) = &mut open[class as usize];
        if *members == u8::MAX {
            (*counter, *members) = (class_of.len() as u32, 0);
            class_of.push(class);
        }
        *members += 1;
        *counter
    };
    (of_templates.iter().map(counter).collect(), class_of)
}

/// Counts the carriers at 64 sites, and marks in `carrying` where each counter has any.
#[inline(always)]
fn count<S: Simd>(
    simd: S,
    words: &[u64],
    counter_of: &[u32],
    counts: &mut [[u8; 64]],
    carrying: &mut BitMatrix,
) {
    counts.fill([0; 64]);
    for (&word, &counter) in words.iter().zip(counter_of) {
        let own = &mut counts[counter as usize];
        let before = u8x64::load_array_ref(simd, own);
        mask8x64::from_bitmask(simd, word).select(before + 1, before).store_array(own);
    }
    for (counter, own) in counts.iter().enumerate() {
        carrying.row_mut(counter)[0] = u8x64::load_array_ref(simd, own).simd_gt(0).to_bitmask();
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_shares_are_those_of_counting_one_template_at_a_time() -> Result<()> {
        let mut random = crate::Context::new().random("test", 0);
        let alleles =
            BitMatrix::from_fn(150, 1100, |site, _| random.random_bool(site as f64 / 149.0))?;
        let class_of =
            Vec::from_iter((0..1100_u32).map(|template| template.trailing_ones().min(7)));
        let found = MinorAlleles::new(&alleles)?.carriers(&class_of, 8, 50..150, Level::new())?;
        let mut start = 0;
        assert_eq!(found.ends.len(), 100);
        for (site, &(end, alt_is_major)) in (50..).zip(&found.ends) {
            assert_eq!(alt_is_major, alleles.count(site) > 550);
            let mut left = [0; 8];
            for template in (0..1100).filter(|&own| alleles.get(site, own) != alt_is_major) {
                left[class_of[template] as usize] += 1;
            }
            for &(class, share) in &found.shares[std::mem::replace(&mut start, end)..end] {
                left[class as usize] -= (1100.0 * share).round() as i32;
            }
            assert!(left.iter().all(|&count| count == 0), "site {site}");
        }
        Ok(())
    }
}
