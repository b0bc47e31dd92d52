//! Filter sets and comparisons of call sets, from files and into files.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{ArrayFiles, CallSets};
use crate::{
    Context, Params, Registry, Result,
    calling::{Batch, CallSink, ClusterFile, study::Study},
    data::{Assay, CallSet, IntensitySource},
    io::{self, Output},
    report::{WorstMarkers, study_report},
};

/// The files of one run of [`multifilter_files`]. Any may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MultifilterFiles {
    /// The intensities and what describes them.
    pub inputs: ArrayFiles,
    /// Saved clusters to apply.
    pub clusters: Option<PathBuf>,
    /// Saved clusters that are open already, in place of those.
    pub open_clusters: Option<Arc<ClusterFile>>,
    /// Known genotypes, to measure errors by.
    pub truth: Option<PathBuf>,
    /// Where the recommended set goes, as the parameters of `call` in JSON.
    pub save_filters: Option<PathBuf>,
    /// Where the HTML report goes.
    pub report: Option<PathBuf>,
}

impl MultifilterFiles {
    /// Fails if one of its outputs, or `another`, would replace one of its files.
    pub fn refuse_overwrites(&self, another: Option<&Path>) -> Result<()> {
        let mut taken = self.inputs.paths()?;
        taken.extend(io::genotype_inputs(self.truth.as_deref())?);
        taken.extend(self.clusters.clone());
        let outputs = [self.save_filters.as_deref(), self.report.as_deref(), another];
        io::refuse_overwrites(outputs.into_iter().flatten(), taken)
    }
}

/// As [`multifilter`](super::multifilter), with `files` read and written as well. The intensities
/// are `in_memory` or else in files, and so is the truth. Returns the assay with what the files
/// added to it.
pub fn multifilter_files(
    in_memory: Option<(Assay, &dyn IntensitySource)>,
    truth: Option<&CallSet>,
    files: &MultifilterFiles,
    registry: &Registry,
    params: &Params,
    context: &Context,
) -> Result<(Assay, Study)> {
    files.refuse_overwrites(None)?;
    let saved = files.clusters.as_deref().map(io::read_clusters).transpose()?;
    let saved = saved.as_ref().or(files.open_clusters.as_deref());
    super::study::clustering_params(saved, registry, params)?;
    let mut filters = files.save_filters.as_deref().map(Output::create).transpose()?;
    let mut report = files.report.as_deref().map(Output::create).transpose()?;
    let manifest = files.inputs.manifest.as_deref().or(files.inputs.markers.as_deref());
    let read = files
        .truth
        .as_deref()
        .map(|path| io::read_call_set(path, manifest, context))
        .transpose()?;
    let (assay, source) = files.inputs.open(in_memory, params, context)?;

    let mut worst = WorstMarkers::default();
    let mut sinks = Vec::from_iter(report.is_some().then_some(&mut worst as &mut dyn CallSink));
    let batch = Batch { assay: &assay, source: &source, saved };
    let study =
        super::multifilter(batch, truth.or(read.as_ref()), registry, params, &mut sinks, context)?;
    if let Some(report) = &mut report {
        report.write_all(study_report(&study, &assay, &worst)?.as_bytes())?;
        report.flush()?;
    }
    if let Some(filters) = &mut filters {
        io::write_filters(&study.call_params, filters)?;
    }
    [filters, report].into_iter().flatten().try_for_each(Output::commit)?;
    Ok((assay, study))
}

/// The files of call sets to compare.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallSetFiles {
    /// The sets.
    pub calls: Vec<PathBuf>,
    /// Known genotypes.
    pub truth: Option<PathBuf>,
    /// The table of markers.
    pub markers: Option<PathBuf>,
    /// The table of samples.
    pub samples: Option<PathBuf>,
}

impl CallSetFiles {
    /// Every file that is read, which no output may replace.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths =
            io::genotype_inputs(self.calls.iter().chain(&self.truth).map(PathBuf::as_path))?;
        paths.extend(self.markers.iter().chain(&self.samples).cloned());
        Ok(paths)
    }

    /// Reads the files.
    pub fn open(&self, context: &Context) -> Result<CallSets> {
        let read = |path: &PathBuf| io::read_call_set(path, self.markers.as_deref(), context);
        let sets = self.calls.iter().map(read).collect::<Result<_>>()?;
        let mut calls = CallSets::new(sets, self.truth.as_ref().map(read).transpose()?);
        self.describe(&mut calls.assay, context)?;
        Ok(calls)
    }

    /// Adds what the tables of markers and samples say to `assay`.
    pub fn describe(&self, assay: &mut Assay, context: &Context) -> Result<()> {
        self.markers.iter().try_for_each(|path| io::read_markers(path, assay, context))?;
        self.samples.iter().try_for_each(|path| io::read_samples(path, assay, context))
    }
}
