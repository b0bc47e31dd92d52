//! The parts of a prediction that separate machines can run.

use super::{PredictOptions, Run, Seams, match_sites, windows::plan};
use crate::{
    Context, Model, Result, Table,
    data::{Genotypes, MAX_POSITION_BP, Panel},
    haplotype::ImputeOptions,
    params::parameters,
};

parameters! {
    /// How a prediction is shared out.
    pub struct RegionOptions {
        /// The typed sites that a region has at least, unless it is a chromosome's last.
        typed_sites: usize = 5000,
    }
}

/// Regions that together have each record of a prediction once, and in its order: `region`, `chrom`
/// and `typed_sites`. They end where windows do.
pub fn regions(
    panel: &Panel,
    targets: &Genotypes,
    options: &RegionOptions,
    context: &Context,
) -> Result<Table> {
    let matches = match_sites(panel, targets, None, context)?;
    let mut rows = Vec::new();
    for matched in &matches {
        let (chrom, mut start_bp, mut held) = (&matched.chrom, 0, 0);
        for (index, pairs) in &matched.contigs {
            let positions_bp = matched.positions_bp(pairs);
            for core in
                plan(&panel.contigs()[*index], &positions_bp).into_iter().map(|own| own.core)
            {
                if core.start > 0 && held >= options.typed_sites {
                    let next_bp = positions_bp[core.start];
                    rows.push((chrom, start_bp, next_bp - 1, held));
                    (start_bp, held) = (next_bp, 0);
                }
                held += core.len();
            }
        }
        rows.push((chrom, start_bp, MAX_POSITION_BP, held));
    }
    Ok(Table::new()
        .text("region", rows.iter().map(|(chrom, start, end, _)| format!("{chrom}:{start}-{end}")))
        .text("chrom", rows.iter().map(|row| row.0))
        .integer("typed_sites", rows.iter().map(|row| row.3)))
}

/// Phases a region without imputing it, for the seams that the regions after it need.
pub fn find_seams(
    model: &Model,
    targets: &Genotypes,
    options: &PredictOptions,
    impute_options: &ImputeOptions,
    context: &Context,
) -> Result<Seams> {
    let run = Run::new(model, targets, options, impute_options, context)?;
    let mut seams = Seams::default();
    for matched in &run.matches {
        run.each_contig(matched, |windows, span| windows.find_seams(&span, &mut seams, context))?;
    }
    Ok(seams)
}
