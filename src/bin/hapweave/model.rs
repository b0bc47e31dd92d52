//! The commands `fit`, `compare`, `likelihood` and `sample`.

use std::path::PathBuf;

use clap::Args;
use hapweave::{
    Error, Params, Result,
    io::{self, Output, TableWriter, VariantWriter, WriteOptions},
    jobs::{self, Job},
    prediction,
};

use crate::{
    Run,
    args::{Flags, PanelArgs},
};

#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub panel: PanelArgs,

    /// Also write the fitted recombination rates here, as a table
    #[arg(long, value_name = "FILE")]
    rates: Option<PathBuf>,

    /// Also write the panel's haplotypes here, phased and filled, as VCF or BCF
    #[arg(long, value_name = "FILE")]
    haplotypes: Option<PathBuf>,
}

#[derive(Args)]
#[command(mut_arg("model", |model| model.hide(true).conflicts_with("models")))]
pub struct CompareArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// The models, with commas between them [default: all]
    #[arg(long, value_name = "NAMES")]
    models: Option<String>,

    /// The number of folds [default: 6]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
}

impl CompareArgs {
    pub fn flags(&self) -> Flags {
        let models = self.models.clone().or(self.panel.model.clone());
        vec![("models", models.into()), ("folds", self.folds.into())]
    }
}

#[derive(Args)]
pub struct LikelihoodArgs {
    #[command(flatten)]
    pub panel: PanelArgs,

    /// Phased genotypes
    #[arg(long, value_name = "FILE")]
    targets: PathBuf,
}

#[derive(Args)]
pub struct SampleArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// The number of haplotypes
    #[arg(long, value_name = "N")]
    count: usize,
}

impl SampleArgs {
    pub fn flags(&self) -> Flags {
        [self.panel.flags(), vec![("count", self.count.into())]].concat()
    }
}

impl Run<'_> {
    pub fn fit(&self, FitArgs { panel, rates, haplotypes }: &FitArgs) -> Result<()> {
        self.job_params(Job::Fit, &[])?;
        self.protect(panel, [], rates.iter().chain(haplotypes))?;
        let path = self
            .output
            .ok_or_else(|| Error::usage("name the model file with -o, such as -o panel.hwm"))?;
        let output = Output::create(path)?;
        let rates = rates.as_deref().map(TableWriter::create).transpose()?;
        let create = |path| VariantWriter::create(path, &WriteOptions::default(), &self.context);
        let mut haplotypes = haplotypes.as_deref().map(create).transpose()?;
        let model = self.model(panel, None)?;
        if let Some(writer) = &mut haplotypes {
            prediction::write_haplotypes(model.panel(), writer, &self.context)?;
        }
        let rates =
            rates.map(|rates| rates.stage(&model.rates_table(&self.context)?)).transpose()?;
        io::write_model(&model, output, &self.context)?;
        rates.map_or(Ok(()), Output::commit)?;
        haplotypes.map_or(Ok(()), VariantWriter::finish)?;
        let sites: usize = model.panel().contigs().iter().map(|contig| contig.chunks.rows()).sum();
        self.terminal.note(&format!(
            "saved {} for {} samples at {sites} sites",
            model.method().name(),
            model.panel().samples().len()
        ));
        Ok(())
    }

    pub fn compare(&self, CompareArgs { panel, .. }: &CompareArgs) -> Result<()> {
        let Self { registry, params, context, .. } = self;
        self.protect(panel, [], [])?;
        params.reject_unknown(&Job::Compare.parameters(registry, params)?)?;
        self.print(|| {
            let model = self.open(panel, None, &Params::new())?;
            Ok(jobs::compare(model.panel(), registry, params, context)?.table())
        })
    }

    pub fn likelihood(&self, LikelihoodArgs { panel, targets }: &LikelihoodArgs) -> Result<()> {
        self.job_params(Job::Fit, &[])?;
        self.protect(panel, [targets], [])?;
        self.print(|| {
            let model = self.model(panel, None)?;
            let targets = io::read_genotypes(panel.file(targets), None, &self.context)?;
            prediction::log_likelihoods(&model, &targets, &self.context)
        })
    }

    pub fn sample(&self, SampleArgs { panel, .. }: &SampleArgs) -> Result<()> {
        let params = self.job_params(Job::Sample, &[])?;
        self.protect(panel, [], [])?;
        let writer = TableWriter::create(self.main_output())?;
        let drawn = jobs::sample(&self.model(panel, None)?, &params, &self.context)?;
        self.terminal.clear();
        writer.stage_parts(drawn.sites.rows(), |rows| drawn.table(rows), &self.context)?.commit()
    }
}
