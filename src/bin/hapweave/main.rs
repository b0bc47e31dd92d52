//! The `hapweave` command: it parses, calls the library and prints.

mod args;
mod call;
mod evaluate;
mod examples;
mod model;
mod plugin;
mod predict;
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
    Context, ErrorKind, Model, Parameter, Params, Registry, Result, Table,
    io::{self, TableWriter},
    jobs::{self, Job},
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
        params: cli.params(),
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
    progress::say(format_args!("error: {error}"));
    ExitCode::from(status)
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
        match command {
            Command::Fit(args) => self.fit(args),
            Command::Compare(args) => self.compare(args),
            Command::Likelihood(args) => self.likelihood(args),
            Command::Sample(args) => self.sample(args),
            Command::Tag(args) => self.tag(args),
            Command::Evaluate(args) => self.evaluate(args),
            Command::Predict(args) => self.predict(args),
            Command::Regions(args) => self.regions(args),
            Command::Seams(args) => self.seams(args),
            Command::Call(args) => self.call(args),
            Command::Multifilter(args) => self.multifilter(args),
            Command::Power(args) => self.power(args),
            Command::Concordance(args) => self.concordance(args),
            Command::SimulateIntensities { genotypes } => {
                self.simulate_intensities(genotypes.as_deref())
            }
            Command::Score(args) => self.score(args),
            Command::Methods => self.print(|| {
                self.params.reject_unknown(&[])?;
                Ok(jobs::methods(&self.registry))
            }),
            Command::Plugin(command) => self.plugin(command),
        }
    }

    /// The parameters of `job`, after checking that it, the model or `others` know every key.
    fn job_params(&self, job: Job, others: &[Parameter]) -> Result<Params> {
        let of_model = Job::Fit.parameters(&self.registry, &self.params)?;
        job.pick(&self.registry, &self.params, &[&of_model, others].concat())
    }

    fn main_output(&self) -> &Path {
        self.output.unwrap_or(Path::new("-"))
    }

    /// Fails if `-o` names one of `inputs`.
    fn protect_from_output(&self, inputs: &[PathBuf]) -> Result<()> {
        io::refuse_overwrites(self.output, inputs)
    }

    /// Fails if `-o` or one of `outputs` names another of them, a file of the panel or one of `inputs`.
    fn protect<'a>(
        &self,
        panel: &'a PanelArgs,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let own = [&panel.map, &panel.manifest, &panel.reference].into_iter().flatten();
        let inputs = own.chain([&panel.panel]).chain(inputs);
        let outputs = self.output.into_iter().chain(outputs.into_iter().map(|own| own as &Path));
        io::refuse_overwrites(outputs, io::genotype_inputs(inputs.map(PathBuf::as_path))?)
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
        let writer = TableWriter::create(self.main_output())?;
        let table = make()?;
        self.terminal.clear();
        if to_screen {
            io::write_aligned(&table, &mut std::io::stdout())
        } else {
            writer.write(&table)
        }
    }
}
