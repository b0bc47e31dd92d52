//! A little use of what was read, since a parser may pass on what later code cannot take.

use hapweave::{
    Params, Result,
    calling::{Batch, CallSink, Calls, ClusterFile},
    data::{Assay, IntensitySource},
    io::{self, GenotypeFile, SpooledIntensities},
    jobs,
    prediction::{Dosages, write_haplotypes},
    scoring::{Changes, Formula},
};

use crate::{REGISTRY, context, sample_data::BATCH};

/// Reads a file as targets and as a panel, and loads every call.
pub fn genotypes<'a>(file: impl Into<GenotypeFile<'a>>, only: Option<&str>) -> Result<()> {
    let (file, context) = (file.into(), context());
    let genotypes = io::read_genotypes(file, only, &context)?;
    genotypes.sites_table()?;
    genotypes.alleles(&context).ok();
    // Not all genotypes make a panel, nor has every panel haplotypes.
    if let Ok(panel) = io::read_panel(file, only, &context) {
        write_haplotypes(&panel, &mut Dosages::default(), &context).ok();
    }
    Ok(())
}

/// Loads every signal.
pub fn intensities((assay, source): (Assay, SpooledIntensities)) -> Result<()> {
    let markers = assay.markers.len();
    let mut signals = vec![0.0; markers * assay.samples.len() * source.channels()];
    source.read(&assay, 0..markers, &mut signals)
}

/// Calls the sample batch, as `assay` describes it.
pub fn call(assay: &Assay, saved: Option<&ClusterFile>, params: &Params) -> Result<()> {
    call_into(assay, saved, params, &mut Calls::default())
}

pub fn call_into(
    assay: &Assay,
    saved: Option<&ClusterFile>,
    params: &Params,
    sink: &mut dyn CallSink,
) -> Result<()> {
    let batch = Batch { assay, source: &BATCH.source(), saved };
    jobs::call(batch, &REGISTRY, params, &mut [sink], &context()).map(drop)
}

/// Ranks changes, and makes their peptides.
pub fn score(changes: &Changes, formula: Option<&Formula>, params: &Params) -> Result<()> {
    let scores = jobs::score_with(changes, formula, &REGISTRY, params, &context())?;
    scores.changes_table(&context())?;
    scores.peptides(&context()).map(drop)
}
