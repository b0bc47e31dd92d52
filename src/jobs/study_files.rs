//! Filter sets and comparisons of call sets, from files and into files.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use super::{ArrayFiles, CallSets};
use crate::{
    Context, Params, Registry, Result,
    calling::{Batch, CallSink, study::Study},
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
        taken.extend(call_set_inputs(self.truth.iter())?);
        taken.extend(self.clusters.clone());
        for output in
            [self.save_filters.as_deref(), self.report.as_deref(), another].into_iter().flatten()
        {
            io::refuse_overwrite(output, taken.iter().map(PathBuf::as_path))?;
            taken.push(output.into());
        }
        Ok(())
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
    super::study::clustering_params(saved.as_ref(), registry, params)?;
    let mut filters = files.save_filters.as_deref().map(Output::create).transpose()?;
    let mut report = files.report.as_deref().map(Output::create).transpose()?;
    let read = files.truth.as_deref().map(|path| io::read_call_set(path, context)).transpose()?;
    let (assay, source) = files.inputs.open(in_memory, params, context)?;

    let mut worst = WorstMarkers::default();
    let mut sinks = Vec::from_iter(report.is_some().then_some(&mut worst as &mut dyn CallSink));
    let batch = Batch { assay: &assay, source: &source, saved: saved.as_ref() };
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

/// The files that are read for these call sets: a folder's, and those beside a PLINK file.
fn call_set_inputs<'a>(paths: impl Iterator<Item = &'a PathBuf> + Clone) -> Result<Vec<PathBuf>> {
    let beside = paths
        .clone()
        .flat_map(|path| ["bim", "fam", "map", "tfam"].map(|own| path.with_extension(own)));
    let mut all = io::genotype_inputs(paths.map(PathBuf::as_path))?;
    all.extend(beside.filter(|path| path.exists()));
    Ok(all)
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
        let mut paths = call_set_inputs(self.calls.iter().chain(&self.truth))?;
        paths.extend(self.markers.iter().chain(&self.samples).cloned());
        Ok(paths)
    }

    /// Reads the files. Their sets follow any that are `in_memory`, and their truth yields to `truth`.
    pub fn open(
        &self,
        mut in_memory: Vec<CallSet>,
        truth: Option<CallSet>,
        context: &Context,
    ) -> Result<CallSets> {
        let read = |path: &PathBuf| io::read_call_set(path, context);
        in_memory.extend(self.calls.iter().map(read).collect::<Result<Vec<_>>>()?);
        let truth = truth.map(Ok).or_else(|| self.truth.as_ref().map(read)).transpose()?;
        let mut calls = CallSets::new(in_memory, truth);
        self.markers
            .iter()
            .try_for_each(|path| io::read_markers(path, &mut calls.assay, context))?;
        self.samples
            .iter()
            .try_for_each(|path| io::read_samples(path, &mut calls.assay, context))?;
        Ok(calls)
    }
}
