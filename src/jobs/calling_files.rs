//! Genotype calling from files and into files.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::ArrayFiles;
use crate::{
    Context, Error, Params, Registry, Result,
    calling::{Batch, CallSink, ClusterFile, ClusterSaver, Summary},
    data::{Assay, IntensitySource},
    io::{self, CallWriter, Output, ReportWriter, Spool, TableWriter, WriteOptions},
    report::clusters::ClusterPlots,
};

/// The files of one run. Any may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallFiles {
    /// The intensities and what describes them.
    pub inputs: ArrayFiles,
    /// Saved clusters to apply.
    pub clusters: Option<PathBuf>,
    /// Saved clusters that are open already, in place of those.
    pub open_clusters: Option<Arc<ClusterFile>>,
    /// A saved filter set: parameters that hold unless others are given.
    pub filters: Option<PathBuf>,
    /// Where the calls go, in the format that [`CallWriter`] chooses.
    pub output: Option<PathBuf>,
    /// Where the clusters are saved.
    pub save_clusters: Option<PathBuf>,
    /// Where the intensities go as they were read, as a long table.
    pub save_intensities: Option<PathBuf>,
    /// Where the table of marker quality goes.
    pub marker_report: Option<PathBuf>,
    /// Where the table of sample quality goes.
    pub sample_report: Option<PathBuf>,
    /// Where the table of clusters goes.
    pub cluster_report: Option<PathBuf>,
    /// The markers to plot. An entry that is no marker's name is split at its commas.
    pub plot: Vec<String>,
    /// The folder of their plots, which is made if need be; the working folder if it is left out.
    pub plot_folder: Option<PathBuf>,
}

impl CallFiles {
    /// A marker's name cannot lead out of the folder, and no two names share a file.
    fn plot_path(&self, marker: &str) -> PathBuf {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let name = utf8_percent_encode(marker, RESERVED);
        self.plot_folder.clone().unwrap_or_default().join(format!("{name}.svg"))
    }

    fn plotted(&self, assay: &Assay) -> Vec<String> {
        let mut names = Vec::new();
        for text in &self.plot {
            if text.contains(',') && assay.markers.iter().all(|marker| marker.name != *text) {
                names.extend(text.split(',').map(String::from));
            } else {
                names.push(text.clone());
            }
        }
        names
    }

    /// Returns the paths that are taken, since those of the plots are not known without the assay.
    fn refuse_overwrites(&self) -> Result<Vec<PathBuf>> {
        let outputs = [
            &self.output,
            &self.save_clusters,
            &self.save_intensities,
            &self.marker_report,
            &self.sample_report,
            &self.cluster_report,
        ];
        let bed = self.output.iter().filter(|path| {
            path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("bed"))
        });
        let beside = bed.flat_map(|bed| ["bim", "fam"].map(|ending| bed.with_extension(ending)));
        let mut taken = self.inputs.paths()?;
        taken.extend(self.clusters.clone());
        taken.extend(self.filters.clone());
        let outputs: Vec<_> = outputs.into_iter().flatten().cloned().chain(beside).collect();
        io::refuse_overwrites(&outputs, &taken)?;
        taken.extend(outputs);
        Ok(taken)
    }
}

/// As [`call`](super::call), with `files` read and written as well. The intensities are `in_memory`
/// or else in a file. No file appears unless every marker is called. Returns the assay with what
/// the tables added to it.
pub fn call_files(
    in_memory: Option<(Assay, &dyn IntensitySource)>,
    files: &CallFiles,
    registry: &Registry,
    params: &Params,
    sinks: &mut [&mut dyn CallSink],
    context: &Context,
) -> Result<(Assay, Summary)> {
    let taken = files.refuse_overwrites()?;
    let saved = files.clusters.as_deref().map(io::read_clusters).transpose()?;
    let saved = saved.as_ref().or(files.open_clusters.as_deref());
    let filters = files.filters.as_deref().map(io::read_filters).transpose()?;
    let params = &filters.unwrap_or_default().merged(params);
    super::calling::caller(saved, registry, params)?;
    let mut output = files
        .output
        .as_deref()
        .map(|path| CallWriter::create(path, &WriteOptions::default(), context))
        .transpose()?;
    let mut saver = files
        .save_clusters
        .as_deref()
        .map(Output::create)
        .transpose()?
        .map(|output| (ClusterSaver::new(Spool::new()), output));
    let intensities = files.save_intensities.as_deref().map(TableWriter::create).transpose()?;
    let sample_report = files.sample_report.as_deref().map(TableWriter::create).transpose()?;
    let reports = [
        files.marker_report.as_deref().map(ReportWriter::markers),
        files.cluster_report.as_deref().map(ReportWriter::clusters),
    ];
    let mut reports = reports.into_iter().flatten().collect::<Result<Vec<_>>>()?;

    let (assay, source) = files.inputs.open(in_memory, params, context)?;
    if saved.is_some() && !assay.known.is_empty() {
        context.warn("known genotypes do not move saved clusters, so they are not used");
    }
    let plotted = files.plotted(&assay);
    plotted.iter().try_for_each(|name| io::refuse_overwrites([files.plot_path(name)], &taken))?;
    let mut plots = ClusterPlots::new(&assay, &plotted)?;

    let mut all: Vec<&mut dyn CallSink> = vec![&mut plots];
    all.extend(sinks.iter_mut().map(|sink| &mut **sink as &mut dyn CallSink));
    all.extend(output.as_mut().map(CallWriter::sink));
    all.extend(saver.as_mut().map(|saver| &mut saver.0 as &mut dyn CallSink));
    all.extend(reports.iter_mut().map(|report| report as &mut dyn CallSink));
    let summary = super::call(
        Batch { assay: &assay, source: &source, saved },
        registry,
        params,
        &mut all,
        context,
    )?;

    // The reports and clusters take their names last, once the calls are safe.
    let mut staged = reports.into_iter().map(ReportWriter::close).collect::<Result<Vec<_>>>()?;
    staged.extend(sample_report.map(|report| report.stage(&summary.sample_table())).transpose()?);
    let stage = |writer| io::stage_intensities(&assay, &source, writer, context);
    staged.extend(intensities.map(stage).transpose()?);
    if let Some((saver, mut output)) = saver {
        saver.save(&mut output)?;
        output.flush()?;
        staged.push(output);
    }
    for (marker, svg) in plots.into_plots() {
        files.plot_folder.as_deref().map_or(Ok(()), make_folder)?;
        let output = Output::create(&files.plot_path(&assay.markers[marker].name))?;
        output.commit_with(svg.as_bytes())?;
    }
    output.map_or(Ok(()), CallWriter::finish)?;
    staged.into_iter().try_for_each(Output::commit)?;
    Ok((assay, summary))
}

fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Error::from(error).at(path.display()))
}

/// [Simulates](super::simulate) a batch into `intensities.tsv.gz`, `markers.tsv`, `samples.tsv` and `truth.tsv.gz` in
/// `folder`, which is made if need be. It fails if one of them is there already.
pub fn simulate_files(
    folder: &Path,
    genotypes: Option<&crate::data::Genotypes>,
    params: &Params,
    context: &Context,
) -> Result<()> {
    let paths = ["markers.tsv", "samples.tsv", "intensities.tsv.gz", "truth.tsv.gz"]
        .map(|name| folder.join(name));
    // Real data have these names too, and the user has not named them.
    if let Some(path) = paths.iter().find(|path| path.exists()) {
        return Err(Error::usage(format!(
            "{} is there already; choose another folder",
            path.display()
        )));
    }
    let simulated = super::simulate(genotypes, params, context)?;
    make_folder(folder)?;
    let [markers, samples, intensities, truth] = paths.map(|path| TableWriter::create(&path));
    let long = io::stage_simulation(&simulated, [intensities?, truth?], context)?;
    let short =
        [markers?.stage(&simulated.marker_table())?, samples?.stage(&simulated.sample_table())?];
    long.into_iter().chain(short).try_for_each(Output::commit)
}
