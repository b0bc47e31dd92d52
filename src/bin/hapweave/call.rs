//! The commands `call` and `simulate-intensities`.

use std::path::{Path, PathBuf};

use clap::Args;
use hapweave::{
    Error, Result,
    jobs::{self, ArrayFiles, CallFiles},
};

use crate::Run;

/// The inputs of every command that reads intensities.
#[derive(Args)]
pub struct ArrayArgs {
    /// A table with the columns snp, sample, a and b, raw or normalised
    #[arg(long, value_name = "FILE")]
    intensities: PathBuf,

    /// A table with snp and chrom, and any of pos, allele_a, allele_b, strand and ref
    #[arg(long, value_name = "FILE")]
    markers: Option<PathBuf>,

    /// A table with sample and any of sex, father, mother, population, batch and replicate_of [default: sexes are inferred]
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,

    /// Genotypes that anchor the clusters: a table with snp, sample and genotype
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

impl ArrayArgs {
    pub fn files(&self) -> ArrayFiles {
        let mut files = ArrayFiles::default();
        files.intensities = vec![self.intensities.clone()];
        files.markers.clone_from(&self.markers);
        files.samples.clone_from(&self.samples);
        files.known.clone_from(&self.known);
        files
    }
}

#[derive(Args)]
pub struct CallArgs {
    #[command(flatten)]
    inputs: ArrayArgs,

    /// The caller: pooled (default), m3, contrast, mixture or per-sample
    #[arg(long, value_name = "NAME")]
    pub caller: Option<String>,

    /// Apply these saved clusters, to any number of samples
    #[arg(long, value_name = "FILE", conflicts_with = "known")]
    clusters: Option<PathBuf>,

    /// Save the clusters here
    #[arg(long, value_name = "FILE", conflicts_with = "clusters")]
    save_clusters: Option<PathBuf>,

    /// Write each marker's call rate, allele frequency, Hardy-Weinberg test and confidence here
    #[arg(long, value_name = "FILE")]
    marker_report: Option<PathBuf>,

    /// Write each sample's status, call rate, heterozygosity, confidence and sex here
    #[arg(long, value_name = "FILE")]
    sample_report: Option<PathBuf>,

    /// Write the place, shape and weight of each cluster here
    #[arg(long, value_name = "FILE")]
    cluster_report: Option<PathBuf>,

    /// Draw the clusters of these markers, each as MARKER.svg
    #[arg(long, value_name = "MARKER,...", value_delimiter = ',')]
    plot: Vec<String>,

    /// The folder for the plots [default: the working folder]
    #[arg(long, value_name = "FOLDER", requires = "plot")]
    plot_folder: Option<PathBuf>,
}

impl Run<'_> {
    pub fn call(&self, args: &CallArgs) -> Result<()> {
        let mut files = CallFiles::default();
        files.inputs = args.inputs.files();
        files.clusters.clone_from(&args.clusters);
        files.output = Some(self.output.unwrap_or(Path::new("-")).into());
        files.save_clusters.clone_from(&args.save_clusters);
        files.marker_report.clone_from(&args.marker_report);
        files.sample_report.clone_from(&args.sample_report);
        files.cluster_report.clone_from(&args.cluster_report);
        files.plot.clone_from(&args.plot);
        files.plot_folder.clone_from(&args.plot_folder);
        let (_, summary) =
            jobs::call_files(None, &files, &self.registry, &self.params, &mut [], &self.context)?;
        self.terminal.note(&format!(
            "called {} of {} genotypes at {} markers of {} samples; {} were missing",
            summary.called,
            summary.genotypes,
            summary.markers,
            summary.samples.len(),
            summary.missing
        ));
        Ok(())
    }

    pub fn simulate_intensities(&self) -> Result<()> {
        let folder =
            self.output.ok_or_else(|| Error::usage("name a folder with -o, such as -o arrays"))?;
        jobs::simulate_files(folder, &self.params, &self.context)?;
        self.terminal.note(&format!(
            "wrote intensities, markers, samples and truth in {}",
            folder.display()
        ));
        Ok(())
    }
}
