//! Likelihoods of users' haplotypes, and haplotypes drawn from a model, as tables.

use std::ops::Range;

use super::match_sites;
use crate::{
    Context, Model, Result, Table,
    data::{BitMatrix, Genotypes},
    error::bail,
    haplotype::Observed,
    params::{parameters, require_within},
};

parameters! {
    /// What to draw from a model.
    pub struct SampleOptions {
        /// The number of haplotypes.
        count: usize = 2,
        /// Give a copying model's haplotypes their mismatches.
        mutations: bool = true,
    }
}

/// The natural logarithm of the probability of each of the targets' haplotypes at the sites that the
/// panel has too: `sample`, `haplotype` (1 or 2), `sites` and `log_likelihood`.
pub fn log_likelihoods(model: &Model, targets: &Genotypes, context: &Context) -> Result<Table> {
    let columns = 2 * targets.samples().len();
    let (mut totals, mut sites) = (vec![0.0; columns], vec![0_usize; columns]);
    for matched in match_sites(model.panel(), targets, None, context)? {
        for (index, pairs) in &matched.contigs {
            let calls = matched.calls(pairs, context)?;
            if calls.unphased.any() {
                bail!(
                    "the targets are unphased on chromosome {}; a likelihood needs haplotypes, which predict gives",
                    matched.chrom
                );
            }
            let absent = |site: usize, column: usize| {
                calls.missing.get(site, column)
                    || (column % 2 == 1 && calls.haploid.get(site, column - 1))
            };
            let missing = BitMatrix::from_fn(pairs.len(), columns, absent)?;
            let window = model.panel().contigs()[*index]
                .window(&pairs.iter().map(|pair| pair.panel_row).collect::<Vec<_>>(), context)?;
            let observed =
                Observed { sites: (0..pairs.len()).collect(), alleles: calls.alleles, missing };
            let (logs, missing) = (
                model.fitted(*index, context)?.log_likelihoods(&window, &observed, context)?,
                observed.missing.transposed()?,
            );
            for (column, log) in logs.into_iter().enumerate() {
                totals[column] += log;
                sites[column] += pairs.len() - missing.count(column);
            }
        }
    }
    Ok(Table::new()
        .text("sample", (0..columns).map(|column| &targets.samples()[column / 2]))
        .integer("haplotype", (0..columns).map(|column| column % 2 + 1))
        .integer("sites", sites)
        .real("log_likelihood", totals))
}

/// Haplotypes drawn from a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Drawn {
    /// The columns `chrom`, `pos`, `id`, `ref` and `alt`.
    pub sites: Table,
    /// A row for each of those, and a column a haplotype.
    pub alleles: BitMatrix,
}

impl Drawn {
    /// Some of the sites, then a column of 0 and 1 for each haplotype.
    pub fn table(&self, rows: Range<usize>) -> Table {
        let sites = self.sites.select_rows(&Vec::from_iter(rows.clone()));
        (0..self.alleles.columns()).fold(sites, |table, column| {
            let own = rows.clone().map(|row| u8::from(self.alleles.get(row, column)));
            table.integer(&format!("h{}", column + 1), own)
        })
    }
}

/// Draws haplotypes at every site of the model's panel.
pub fn sample(model: &Model, options: &SampleOptions, context: &Context) -> Result<Drawn> {
    const MOST_ALLELES: usize = 1 << 27;
    let contigs = model.panel().contigs();
    require_within(
        "count",
        options.count,
        1..=MOST_ALLELES / contigs.iter().map(|contig| contig.chunks.rows()).sum::<usize>(),
    )?;
    let mut alleles = BitMatrix::zeros(0, options.count)?;
    for (index, contig) in contigs.iter().enumerate() {
        let window = contig.window(&(0..contig.chunks.rows()).collect::<Vec<_>>(), context)?;
        let own_draws = context.reseeded(context.seed() ^ (index as u64) << 32);
        alleles.append(&model.fitted(index, context)?.sample(
            &window,
            options.count,
            options.mutations,
            &own_draws,
        )?)?;
    }
    Ok(Drawn { sites: model.panel().sites_table()?, alleles })
}
