//! The commands `call` and `simulate-intensities`.

use std::path::{Path, PathBuf};

use clap::Args;
use hapweave::{
    Error, Result,
    jobs::{self, ArrayFiles, CallFiles},
};

use crate::{
    Run,
    args::{Flags, switch},
};

/// What every command that calls genotypes takes.
#[derive(Args)]
pub struct ArrayArgs {
    /// Files or folders: Final Reports, full data tables, APT summaries, GTC or IDAT files, or tables with snp, sample, a and b
    #[arg(long, value_name = "PATH", num_args = 1.., required = true)]
    intensities: Vec<PathBuf>,

    /// The array's BPM or CSV manifest, SNP map or Affymetrix annotation
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// The genome as FASTA, which says which allele is REF
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,

    /// Carry on without the files of intensities that cannot be read
    #[arg(long)]
    skip_unreadable: bool,

    /// A table with snp and chrom, and any of pos, allele_a, allele_b, strand and ref
    #[arg(long, value_name = "FILE")]
    markers: Option<PathBuf>,

    /// A sample sheet, a .fam file, or a table with sample and any of sex, father, mother, population, batch and replicate_of [default: sexes are inferred]
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,

    /// Genotypes that anchor the clusters: a Final Report, or a table with snp, sample and genotype
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,

    /// Features to leave out, such as blemishes: a table with snp, sample or both
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,

    /// The caller: pooled (default), m3, contrast, mixture, per-sample or a plugin's
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,

    /// Apply these saved clusters, to any number of samples
    #[arg(long, value_name = "FILE", conflicts_with = "known")]
    pub clusters: Option<PathBuf>,
}

impl ArrayArgs {
    pub fn flags(&self) -> Flags {
        vec![
            ("skip_unreadable", switch(self.skip_unreadable)),
            ("caller", self.caller.clone().into()),
        ]
    }

    pub fn files(&self) -> ArrayFiles {
        let mut files = ArrayFiles::default();
        files.intensities.clone_from(&self.intensities);
        files.manifest.clone_from(&self.manifest);
        files.reference.clone_from(&self.reference);
        files.markers.clone_from(&self.markers);
        files.samples.clone_from(&self.samples);
        files.known.clone_from(&self.known);
        files.mask.clone_from(&self.mask);
        files
    }
}

#[derive(Args)]
pub struct CallArgs {
    #[command(flatten)]
    pub array: ArrayArgs,

    /// Apply the filter set that `multifilter --save-filters` wrote
    #[arg(long, value_name = "FILE")]
    filters: Option<PathBuf>,

    /// Save the clusters here
    #[arg(long, value_name = "FILE", conflicts_with = "clusters")]
    save_clusters: Option<PathBuf>,

    /// Write the intensities here as they were read, as one long table
    #[arg(long, value_name = "FILE")]
    save_intensities: Option<PathBuf>,

    /// Write each marker's call rate, allele frequency, Hardy-Weinberg test and confidence here
    #[arg(long, value_name = "FILE")]
    marker_report: Option<PathBuf>,

    /// Write each sample's status, call rate, heterozygosity, confidence and sex here
    #[arg(long, value_name = "FILE")]
    sample_report: Option<PathBuf>,

    /// Write the place, shape and weight of each cluster here
    #[arg(long, value_name = "FILE")]
    cluster_report: Option<PathBuf>,

    /// Draw the clusters of these markers, each as MARKER.svg; a name with a comma needs a --plot of its own
    #[arg(long, value_name = "MARKER,...")]
    plot: Vec<String>,

    /// The folder for the plots [default: the working folder]
    #[arg(long, value_name = "FOLDER", requires = "plot")]
    plot_folder: Option<PathBuf>,
}

impl Run<'_> {
    pub fn call(&self, args: &CallArgs) -> Result<()> {
        let mut files = CallFiles::default();
        files.inputs = args.array.files();
        files.clusters.clone_from(&args.array.clusters);
        files.filters.clone_from(&args.filters);
        files.output = Some(self.main_output().into());
        files.save_clusters.clone_from(&args.save_clusters);
        files.save_intensities.clone_from(&args.save_intensities);
        files.marker_report.clone_from(&args.marker_report);
        files.sample_report.clone_from(&args.sample_report);
        files.cluster_report.clone_from(&args.cluster_report);
        files.plot.clone_from(&args.plot);
        files.plot_folder.clone_from(&args.plot_folder);
        let (_, summary) =
            jobs::call_files(None, &files, &self.registry, &self.params, &mut [], &self.context)?;
        self.terminal.note(&format!(
            "called {} of {} genotypes at {} markers of {} samples: a call rate of {:.2}% of all that the samples' sexes have, counting the {} with no usable signal",
            summary.called,
            summary.genotypes,
            summary.markers,
            summary.samples.len(),
            100.0 * summary.called as f64 / summary.genotypes.max(1) as f64,
            summary.missing
        ));
        summary.notes().iter().for_each(|line| self.terminal.note(line));
        Ok(())
    }

    pub fn simulate_intensities(&self, genotypes: Option<&Path>) -> Result<()> {
        let folder =
            self.output.ok_or_else(|| Error::usage("name a folder with -o, such as -o arrays"))?;
        let read = |path: &Path| hapweave::io::read_genotypes(path, None, &self.context);
        jobs::simulate_files(
            folder,
            genotypes.map(read).transpose()?.as_ref(),
            &self.params,
            &self.context,
        )?;
        self.terminal.note(&format!(
            "wrote intensities, markers, samples and truth in {}",
            folder.display()
        ));
        Ok(())
    }
}
