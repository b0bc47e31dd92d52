//! The `hapweave` command: it parses, calls the library and prints.

mod args;
mod call;
mod plugin;
mod progress;
mod score;
mod study;
mod tag;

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
    prediction::{self, PredictOptions, SiteClass},
};
use progress::{INTERRUPTED, Terminal};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let terminal = Terminal::new(cli.quiet);
    let context = Context::new()
        .with_threads(cli.threads.unwrap_or(0))
        .with_seed(cli.seed)
        .with_observer(terminal.clone());
    let mut run = Run {
        params: params(&cli),
        registry: Registry::new(),
        output: cli.output.as_deref(),
        context,
        terminal,
    };
    let result = run.load_plugins(&cli.plugin).and_then(|()| run.command(&cli.command));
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
        Command::Fit { panel, .. } | Command::Likelihood { panel, .. } => {
            vec![("model", panel.model.clone().into())]
        }
        Command::Compare { panel, models, folds } => vec![
            ("models", models.clone().or(panel.model.clone()).into()),
            ("folds", (*folds).into()),
        ],
        Command::Sample { panel, count } => {
            vec![("model", panel.model.clone().into()), ("count", (*count).into())]
        }
        Command::Tag(args) => args.flags(),
        Command::Predict { panel, region, probabilities, gp, hds, .. } => vec![
            ("model", panel.model.clone().into()),
            ("region", region.clone().into()),
            ("probabilities", probabilities.then_some(true).into()),
            ("gp", gp.then_some(true).into()),
            ("hds", hds.then_some(true).into()),
        ],
        Command::Evaluate { panel, count, method, folds, splits, table, report, .. } => {
            let shows_tests = (report.is_some() || table == "fisher")
                && cli.set.iter().all(|(key, _)| key != "fisher");
            vec![
                ("model", panel.model.clone().into()),
                ("budgets", Some(count.clone()).filter(|count| !count.is_empty()).into()),
                ("method", method.clone().into()),
                ("folds", (*folds).into()),
                ("splits", (*splits).into()),
                ("fisher", shows_tests.then_some(true).into()),
            ]
        }
        Command::Score(args) => args.flags(),
        Command::Call(args) => {
            [args.inputs.flags(), vec![("caller", args.caller.clone().into())]].concat()
        }
        Command::Multifilter(args) => args.flags(),
        Command::Power(args) => args.flags(),
        Command::Concordance(_) => Vec::new(),
        Command::SimulateIntensities { .. } => Vec::new(),
        Command::Methods | Command::Plugin(_) => Vec::new(),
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
            Command::Fit { panel, rates, haplotypes } => {
                self.fit(panel, rates.as_deref(), haplotypes.as_deref())
            }
            Command::Compare { panel, .. } => {
                self.protect_inputs(self.output, panel, &[])?;
                self.params.reject_unknown(&Job::Compare.parameters(registry, &self.params)?)?;
                self.print(|| {
                    Ok(jobs::compare(
                        self.open(panel, None, &Params::new())?.panel(),
                        registry,
                        &self.params,
                        context,
                    )?
                    .table())
                })
            }
            Command::Likelihood { panel, targets } => {
                self.job_params(Job::Fit, &[])?;
                self.protect_inputs(self.output, panel, &[Some(targets)])?;
                self.print(|| {
                    prediction::log_likelihoods(
                        &self.model(panel, None)?,
                        &io::read_genotypes(panel.file(targets), None, context)?,
                        context,
                    )
                })
            }
            Command::Sample { panel, .. } => {
                let params = self.job_params(Job::Sample, &[])?;
                self.protect_inputs(self.output, panel, &[])?;
                self.print(|| {
                    Ok(jobs::sample(&self.model(panel, None)?, &params, context)?.into_table())
                })
            }
            Command::Tag(args) => self.tag(args),
            Command::Predict { panel, targets, site_report, .. } => {
                self.predict(panel, targets, site_report.as_deref())
            }
            Command::Evaluate { panel, tags, truth, table, report, .. } => {
                self.evaluate(panel, tags, truth.as_deref(), table, report.as_deref())
            }
            Command::Score(args) => self.score(args),
            Command::Call(args) => self.call(args),
            Command::Multifilter(args) => self.multifilter(args),
            Command::Power(args) => self.power(args),
            Command::Concordance(args) => self.concordance(args),
            Command::SimulateIntensities { genotypes } => {
                self.simulate_intensities(genotypes.as_deref())
            }
            Command::Methods => self.print(|| Ok(jobs::methods(registry))),
            Command::Plugin(command) => self.plugin(command),
        }
    }

    fn fit(
        &self,
        panel: &PanelArgs,
        rates: Option<&Path>,
        haplotypes: Option<&Path>,
    ) -> Result<()> {
        self.job_params(Job::Fit, &[])?;
        self.protect_inputs(self.output, panel, &[])?;
        self.protect_inputs(rates, panel, &[self.output])?;
        self.protect_inputs(haplotypes, panel, &[self.output, rates])?;
        let path = self
            .output
            .ok_or_else(|| Error::usage("name the model file with -o, such as -o panel.hwm"))?;
        let (output, rates) = (Output::create(path)?, rates.map(TableWriter::create).transpose()?);
        let create = |path| VariantWriter::create(path, &WriteOptions::default(), &self.context);
        let mut haplotypes = haplotypes.map(create).transpose()?;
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

    fn evaluate(
        &self,
        panel: &PanelArgs,
        tags: &[PathBuf],
        truth: Option<&Path>,
        table: &str,
        report: Option<&Path>,
    ) -> Result<()> {
        let Self { registry, context, .. } = self;
        let params = self.job_params(Job::Evaluate, &[])?;
        let inputs: Vec<_> = tags.iter().map(|path| Some(path.as_path())).chain([truth]).collect();
        self.protect_inputs(self.output, panel, &inputs)?;
        self.protect_inputs(report, panel, &[&inputs[..], &[self.output]].concat())?;
        let report = report.map(Output::create).transpose()?;
        self.print(|| {
            let lists = tags
                .iter()
                .map(|path| Ok((path.display().to_string(), io::read_tags(path)?)))
                .collect::<Result<_>>()?;
            let truth = truth.map(|path| io::read_genotypes(panel.file(path), None, context)).transpose()?;
            let model = self.model(panel, None)?;
            let evaluation =
                jobs::evaluate(&model, truth.as_ref(), lists, registry, &params, context)?;
            if let Some(report) = report {
                report.commit_with(
                    jobs::evaluation_report(&evaluation, &model, registry, context)?.as_bytes(),
                )?;
            }
            for advice in evaluation.recommendations() {
                let caveat = if advice.is_largest { ", the most that were tried" } else { "" };
                self.terminal.note(&format!(
                    "{}: {} tags are recommended{caveat}",
                    advice.method, advice.tags
                ));
            }
            let (_, chosen) = evaluation.tables().into_iter().find(|named| named.0 == table).unwrap_or_default();
            if chosen.rows() == 0 {
                context.warn("the table is empty: fisher needs a phased truth, recommendation several budgets, and rare some rare sites");
            }
            Ok(chosen)
        })
    }

    fn predict(&self, panel: &PanelArgs, targets: &Path, report: Option<&Path>) -> Result<()> {
        let params = self.job_params(Job::Predict, &WriteOptions::describe())?;
        let options: PredictOptions = params.parse()?;
        let region: Option<Region> = options.region.as_deref().map(str::parse).transpose()?;
        self.protect_inputs(self.output, panel, &[Some(targets)])?;
        self.protect_inputs(report, panel, &[Some(targets), self.output])?;
        let report = report.map(TableWriter::create).transpose()?;
        let mut writer = VariantWriter::create(
            self.output.unwrap_or(Path::new("-")),
            &self.params.parse()?,
            &self.context,
        )?;

        let chrom = region.as_ref().map(|region| region.chrom.as_str());
        let targets =
            jobs::read_targets(panel.file(targets), chrom, options.probabilities, &self.context)?;
        let only = chrom.filter(|_| targets.chromosomes().len() == 1);
        let summary = jobs::predict(
            &self.model(panel, only)?,
            &targets,
            &params,
            &mut writer,
            &self.context,
        )?;
        let report = report.map(|report| report.stage(&summary.sites_table())).transpose()?;
        writer.finish()?;
        report.map_or(Ok(()), Output::commit)?;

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
        if options.probabilities {
            self.terminal.note(&format!(
                "{} doubtful calls were weighed against the haplotypes",
                summary.doubts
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
        let Some(output) = output else { return Ok(()) };
        let own = [
            Some(&panel.panel),
            panel.map.as_ref(),
            panel.manifest.as_ref(),
            panel.reference.as_ref(),
        ];
        let inputs =
            own.into_iter().flatten().map(PathBuf::as_path).chain(others.iter().flatten().copied());
        io::refuse_overwrite(output, io::genotype_inputs(inputs)?.iter().map(PathBuf::as_path))
    }

    fn model(&self, args: &PanelArgs, only: Option<&str>) -> Result<Model> {
        self.open(
            args,
            only,
            &self.params.only(&Job::Fit.parameters(&self.registry, &self.params)?),
        )
    }

    fn open(&self, args: &PanelArgs, only: Option<&str>, params: &Params) -> Result<Model> {
        let map = args.map.as_deref().map(|path| io::read_map(path, &self.context)).transpose()?;
        jobs::open(
            args.file(&args.panel),
            map.as_ref(),
            only,
            &self.registry,
            params,
            &self.context,
        )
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
