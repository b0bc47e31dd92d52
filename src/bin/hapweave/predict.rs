//! The command `predict`, and `regions` and `seams`, which share it out among machines.

use std::path::PathBuf;

use clap::Args;
use hapweave::{
    Model, Parameters, Result,
    data::Genotypes,
    io::{self, Output, TableWriter, VariantWriter, WriteOptions},
    jobs::{self, Job},
    prediction::{PredictOptions, SiteClass, Summary},
};

use crate::{
    Run,
    args::{Flags, PanelArgs, switch},
};

#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// Genotypes, phased or not, in a panel's formats, or a Final Report
    #[arg(long, value_name = "FILE")]
    targets: PathBuf,

    /// Only this chromosome or part of one, such as 20:1000000-2000000
    #[arg(long)]
    region: Option<String>,

    /// Use the targets' GP, so that haplotypes settle doubtful calls and no-calls
    #[arg(long)]
    probabilities: bool,
}

impl TargetArgs {
    pub fn flags(&self) -> Flags {
        let own =
            [("region", self.region.clone().into()), ("probabilities", switch(self.probabilities))];
        [self.panel.flags(), own.into()].concat()
    }
}

#[derive(Args)]
pub struct PredictArgs {
    #[command(flatten)]
    inputs: TargetArgs,

    /// Also write GP, the genotype probabilities
    #[arg(long)]
    gp: bool,

    /// Also write HDS, the dosage of each haplotype
    #[arg(long)]
    hds: bool,

    /// List each of the targets' sites here, with how it matched the panel
    #[arg(long, value_name = "FILE")]
    site_report: Option<PathBuf>,

    /// What `seams` wrote for the regions before this one, so that they are not phased again
    #[arg(long, value_name = "FILE", num_args = 0..)]
    seams: Vec<PathBuf>,
}

impl PredictArgs {
    pub fn flags(&self) -> Flags {
        [self.inputs.flags(), vec![("gp", switch(self.gp)), ("hds", switch(self.hds))]].concat()
    }
}

#[derive(Args)]
pub struct RegionsArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// The genotypes that are to be predicted
    #[arg(long, value_name = "FILE")]
    targets: PathBuf,

    /// The typed sites that a region has at least, unless it is a chromosome's last [default: 5000]
    #[arg(long, value_name = "N")]
    typed_sites: Option<usize>,
}

impl RegionsArgs {
    pub fn flags(&self) -> Flags {
        [self.panel.flags(), vec![("typed_sites", self.typed_sites.into())]].concat()
    }
}

impl Run<'_> {
    pub fn predict(&self, args: &PredictArgs) -> Result<()> {
        let (params, inputs) =
            (self.job_params(Job::Predict, &WriteOptions::describe())?, &args.inputs);
        let options: PredictOptions = params.parse()?;
        self.protect(&inputs.panel, args.seams.iter().chain([&inputs.targets]), &args.site_report)?;
        let report = args.site_report.as_deref().map(TableWriter::create).transpose()?;
        let mut writer =
            VariantWriter::create(self.main_output(), &self.params.parse()?, &self.context)?;

        let seams = io::read_seams(&args.seams)?;
        let (model, targets) = self.model_and_targets(inputs, &options)?;
        let summary = jobs::predict_with_seams(
            &model,
            &targets,
            &seams,
            &params,
            &mut writer,
            &self.context,
        )?;
        let report = report.map(|report| report.stage(&summary.sites_table())).transpose()?;
        writer.finish()?;
        report.map_or(Ok(()), Output::commit)?;
        self.summarise_prediction(&summary, &options, targets.samples().len());
        Ok(())
    }

    pub fn regions(&self, RegionsArgs { panel, targets, .. }: &RegionsArgs) -> Result<()> {
        let params = self.job_params(Job::Regions, &[])?;
        self.protect(panel, [targets], [])?;
        self.print(|| {
            let targets = io::read_genotypes(panel.file(targets), None, &self.context)?;
            jobs::regions(&self.model(panel, None)?, &targets, &params, &self.context)
        })
    }

    pub fn seams(&self, args: &TargetArgs) -> Result<()> {
        // The settings of `predict` are taken whole, though those of its output change nothing.
        let params = self.job_params(Job::Predict, &WriteOptions::describe())?;
        let options: PredictOptions = params.parse()?;
        self.protect(&args.panel, [&args.targets], [])?;
        self.print(|| {
            let (model, targets) = self.model_and_targets(args, &options)?;
            Ok(jobs::seams(&model, &targets, &params, &self.context)?.table())
        })
    }

    /// Reads as much of each as the region needs.
    fn model_and_targets(
        &self,
        TargetArgs { panel, targets, .. }: &TargetArgs,
        options: &PredictOptions,
    ) -> Result<(Model, Genotypes)> {
        let region = options.parsed_region()?;
        let chrom = region.as_ref().map(|region| region.chrom.as_str());
        let targets = jobs::read_targets(panel.file(targets), options, &self.context)?;
        Ok((self.model(panel, chrom.filter(|_| targets.chromosomes().len() == 1))?, targets))
    }

    fn summarise_prediction(&self, summary: &Summary, options: &PredictOptions, samples: usize) {
        let counts = SiteClass::ALL.map(|class| (class, summary.count(class)));
        for (class, count) in counts.into_iter().filter(|entry| entry.1 > 0) {
            let line = format!("{count} target sites {}: {}", class.name(), class.meaning());
            if class.is_left_out() { self.context.warn(line) } else { self.terminal.note(&line) }
        }
        for (chrom, (switches, mismatch)) in
            summary.rates.iter().filter_map(|(chrom, rates)| Some((chrom, (*rates)?)))
        {
            self.terminal.note(&format!(
                "chromosome {chrom}: {switches:.3} switches per cM, mismatch rate {mismatch:.5}"
            ));
        }
        if options.probabilities {
            self.terminal.note(&format!(
                "{} doubtful calls were weighed against the haplotypes",
                summary.doubts
            ));
        }
        self.terminal.note(&format!("wrote {} records of {samples} samples", summary.records));
    }
}
