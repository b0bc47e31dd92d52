//! The `hapweave` command: it parses, calls the library and prints.

mod args;
mod progress;

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
    process::ExitCode,
};

use args::{Cli, Command, PanelArgs};
use clap::Parser;
use hapweave::{
    Context, Error, ErrorKind, Model, Parameter, Parameters, Params, Registry, Result, Table,
    data::Region,
    io::{self, Output, TableWriter, VariantWriter, WriteOptions},
    jobs::{self, Job},
    prediction::{PredictOptions, SiteClass},
};
use progress::{INTERRUPTED, Terminal};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let terminal = Terminal::new(cli.quiet);
    let context = Context::new()
        .with_threads(cli.threads.unwrap_or(0))
        .with_seed(cli.seed)
        .with_observer(terminal.clone());
    let run = Run {
        params: params(&cli),
        registry: Registry::new(),
        output: cli.output.as_deref(),
        context,
        terminal,
    };
    let result = run.command(&cli.command);
    run.terminal.clear();
    let Err(error) = result else { return ExitCode::SUCCESS };
    let status = match error.kind() {
        ErrorKind::ClosedPipe => return ExitCode::SUCCESS,
        ErrorKind::Cancelled => INTERRUPTED,
        ErrorKind::Usage => 2,
        _ => 1,
    };
    eprintln!("error: {error}");
    ExitCode::from(status)
}

/// The settings, with the flags that are short for one.
fn params(cli: &Cli) -> Params {
    let flags: Vec<(&str, serde_json::Value)> = match &cli.command {
        Command::Fit { panel } => vec![("model", panel.model.clone().into())],
        Command::Tag { panel, count, method } => vec![
            ("model", panel.model.clone().into()),
            ("count", (*count).into()),
            ("method", method.clone().into()),
        ],
        Command::Predict { panel, region, gp, hds, .. } => vec![
            ("model", panel.model.clone().into()),
            ("region", region.clone().into()),
            ("gp", gp.then_some(true).into()),
            ("hds", hds.then_some(true).into()),
        ],
        Command::Evaluate { panel, count, method, .. } => vec![
            ("model", panel.model.clone().into()),
            ("count", (*count).into()),
            ("method", method.clone().into()),
        ],
        Command::Methods => Vec::new(),
    };
    let settings = cli.set.iter().map(|(key, value)| (key.as_str(), value.clone()));
    settings
        .chain(flags)
        .filter(|(_, value)| !value.is_null())
        .fold(Params::new(), |params, (key, value)| params.with(key, value))
}

struct Run<'a> {
    params: Params,
    registry: Registry,
    output: Option<&'a Path>,
    context: Context,
    terminal: Terminal,
}

impl Run<'_> {
    fn command(&self, command: &Command) -> Result<()> {
        let Self { registry, context, .. } = self;
        match command {
            Command::Fit { panel } => {
                self.job_params(Job::Fit, &[])?;
                self.protect_inputs(self.output, panel, &[])?;
                let path = self.output.ok_or_else(|| {
                    Error::usage("name the model file with -o, such as -o panel.hwm")
                })?;
                let output = Output::create(path)?;
                let model = self.model(panel, None)?;
                io::write_model(&model, output, context)?;
                let sites: usize =
                    model.panel().contigs().iter().map(|contig| contig.chunks.rows()).sum();
                self.terminal.note(&format!(
                    "saved {} for {} samples at {sites} sites",
                    model.method().name(),
                    model.panel().samples().len()
                ));
                Ok(())
            }
            Command::Tag { panel, .. } => {
                let params = self.job_params(Job::Tag, &[])?;
                self.protect_inputs(self.output, panel, &[])?;
                self.print(|| {
                    Ok(jobs::tag(&self.model(panel, None)?, registry, &params, context)?.table())
                })
            }
            Command::Predict { panel, targets, site_report, .. } => {
                self.predict(panel, targets, site_report.as_deref())
            }
            Command::Evaluate { panel, tags, truth, .. } => {
                let params = self.job_params(Job::Evaluate, &[])?;
                self.protect_inputs(self.output, panel, &[tags.as_deref(), truth.as_deref()])?;
                self.print(|| {
                    let tags = tags.as_deref().map(io::read_tags).transpose()?;
                    let truth = truth
                        .as_deref()
                        .map(|path| io::read_genotypes(path, None, context))
                        .transpose()?;
                    Ok(jobs::evaluate(
                        &self.model(panel, None)?,
                        truth.as_ref(),
                        tags.as_deref(),
                        registry,
                        &params,
                        context,
                    )?
                    .table())
                })
            }
            Command::Methods => self.print(|| Ok(jobs::methods(registry))),
        }
    }

    fn predict(&self, panel: &PanelArgs, targets: &Path, report: Option<&Path>) -> Result<()> {
        let params = self.job_params(Job::Predict, &WriteOptions::describe())?;
        let region: Option<Region> =
            params.parse::<PredictOptions>()?.region.as_deref().map(str::parse).transpose()?;
        let only = region.as_ref().map(|region| region.chrom.as_str());
        self.protect_inputs(self.output, panel, &[Some(targets)])?;
        self.protect_inputs(report, panel, &[Some(targets), self.output])?;
        let report = report.map(TableWriter::create).transpose()?;
        let mut writer = VariantWriter::create(
            self.output.unwrap_or(Path::new("-")),
            &self.params.parse()?,
            &self.context,
        )?;

        let targets = io::read_genotypes(targets, only, &self.context)?;
        let summary = jobs::predict(
            &self.model(panel, only)?,
            &targets,
            &params,
            &mut writer,
            &self.context,
        )?;
        writer.finish()?;
        report.map_or(Ok(()), |report| report.write(&summary.sites_table()))?;

        for (class, count) in SiteClass::ALL
            .map(|class| (class, summary.count(class)))
            .into_iter()
            .filter(|entry| entry.1 > 0)
        {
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
        self.terminal.note(&format!(
            "wrote {} records of {} samples",
            summary.records,
            targets.samples().len()
        ));
        Ok(())
    }

    /// The parameters of `job`, after checking that it, the model or `others` know every key.
    fn job_params(&self, job: Job, others: &[Parameter]) -> Result<Params> {
        let own = job.parameters(&self.registry, &self.params)?;
        let of_model = if job == Job::Fit {
            Vec::new()
        } else {
            Job::Fit.parameters(&self.registry, &self.params)?
        };
        self.params.reject_unknown(&[&own, &of_model, others].concat())?;
        Ok(self.params.only(&own))
    }

    fn protect_inputs(
        &self,
        output: Option<&Path>,
        panel: &PanelArgs,
        others: &[Option<&Path>],
    ) -> Result<()> {
        let inputs =
            [Some(&panel.panel), panel.map.as_ref()].map(|path| path.map(PathBuf::as_path));
        output.map_or(Ok(()), |output| {
            io::refuse_overwrite(output, inputs.iter().chain(others).flatten().copied())
        })
    }

    fn model(&self, args: &PanelArgs, only: Option<&str>) -> Result<Model> {
        let Self { registry, context, .. } = self;
        let params = self.params.only(&Job::Fit.parameters(registry, &self.params)?);
        let map = args.map.as_deref().map(|path| io::read_map(path, context)).transpose()?;
        jobs::open(&args.panel, map.as_ref(), only, registry, &params, context)
    }

    /// Writes the table that `make` makes: lined up on a terminal, and otherwise as a file.
    fn print(&self, make: impl FnOnce() -> Result<Table>) -> Result<()> {
        let to_screen = self.output.is_none() && std::io::stdout().is_terminal();
        let writer = TableWriter::create(self.output.unwrap_or(Path::new("-")))?;
        let table = make()?;
        self.terminal.clear();
        if to_screen {
            io::write_aligned(&table, &mut std::io::stdout())
        } else {
            writer.write(&table)
        }
    }
}
