//! The second Fisher test of Eyheramendy et al. (2007): could the tags alone detect each site?
//!
//! A site's statistic is its least Fisher p-value with any tag of its contig, and that is ranked
//! among those of random permutations of its alleles. They depend only on the number of carriers,
//! so the sites with one number share them.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use super::scorer::Judge;
use crate::{
    Context, Result,
    data::{bit, set_bit},
    stats::{Fisher, shared_ones},
};

const PERMUTATIONS: usize = 1000;

/// The p-value of each non-tag that varies in the truth, which is phased. A missing allele counts as REF.
pub fn tag_only_p_values(judge: &Judge, context: &Context) -> Result<Vec<f64>> {
    let mut p_values = Vec::new();
    for (index, aligned) in
        judge.truth.contigs.iter().enumerate().filter(|(_, aligned)| !aligned.rows.is_empty())
    {
        let haploid = judge.truth.calls(index, 0).haploid;
        let columns: Vec<_> = (0..aligned.calls.alleles.width())
            .filter(|&column| column % 2 == 0 || !bit(&haploid, column - 1))
            .collect();
        let alleles = aligned.calls.alleles.select_columns(&columns);
        let row_of = |site: usize| {
            let mut row = vec![0; columns.len().div_ceil(64)];
            alleles.unpack(site, &mut row);
            row
        };
        let tag_rows = judge.rows_on(index);
        let (mut tags, mut by_carriers) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (site, &carriers) in alleles.counts().iter().enumerate() {
            let varies_in_panel = !(aligned.alt_counts[site] as usize)
                .is_multiple_of(judge.truth.panel.contigs()[index].haplotypes());
            if tag_rows.binary_search(&aligned.rows[site]).is_ok() {
                tags.entry(carriers as usize).or_default().push(row_of(site));
            } else if varies_in_panel && alleles.minor_count(site) > 0 {
                by_carriers.entry(carriers as usize).or_default().push(site);
            }
        }
        let parts = context.map_each(by_carriers, |(carriers, sites)| {
            let tests: Vec<_> = tags.iter().map(|(&count, rows)| (Fisher::new(columns.len(), carriers, count), rows)).collect();
            let least = |row: &[u64]| fearless_simd::dispatch!(context.simd(), _simd => least_p_value(&tests, row));
            let (mut random, mut order) = (context.random("permutation", carriers as u64), (0..columns.len()).collect::<Vec<_>>());
            let mut permuted = |_| {
                let mut row = vec![0; columns.len().div_ceil(64)];
                order.partial_shuffle(&mut random, carriers).0.iter().for_each(|&column| set_bit(&mut row, column, true));
                least(&row)
            };
            let null: Vec<_> = (0..PERMUTATIONS).map(&mut permuted).collect();
            // Ties count against the site, and the site counts as one permutation, so no p-value is 0.
            let p_value = |least: f64| (1 + null.iter().filter(|&&other| other <= least).count()) as f64 / (1 + PERMUTATIONS) as f64;
            Ok(sites.into_iter().map(|site| p_value(least(&row_of(site)))).collect::<Vec<_>>())
        })?;
        p_values.extend(parts.into_iter().flatten());
    }
    Ok(p_values)
}

#[inline(always)]
fn least_p_value(tests: &[(Fisher, &Vec<Vec<u64>>)], row: &[u64]) -> f64 {
    let mut least = 1.0_f64;
    for (test, tags) in tests {
        for tag in *tags {
            least = least.min(test.p_value(shared_ones(row, tag)));
        }
    }
    least
}
