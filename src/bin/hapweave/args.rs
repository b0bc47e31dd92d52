//! The command line's grammar.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use hapweave::{Params, io::GenotypeFile};
use serde_json::Value;

use crate::{call, evaluate, examples, model, plugin, predict, score, study, tag};

const GLOBAL: &str = "Options of every command";

/// Fit haplotype models, choose tag SNPs, call and impute genotypes, and rank coding changes.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = examples::ALL)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Write here, in the format that the ending names [default: standard output]
    #[arg(short, long, global = true, help_heading = GLOBAL, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Set a parameter; `hapweave methods` lists them
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "KEY=VALUE", value_parser = parse_setting)]
    pub set: Vec<(String, Value)>,

    /// Add the models and callers of this shared library; may be repeated
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "PATH")]
    pub plugin: Vec<PathBuf>,

    /// Threads to use [default: all cores]
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "N")]
    pub threads: Option<usize>,

    /// The seed of all random choices
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "N", default_value_t = hapweave::Context::DEFAULT_SEED)]
    pub seed: u64,

    /// Print only warnings and errors to standard error
    #[arg(short, long, global = true, help_heading = GLOBAL)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct PanelArgs {
    /// Genotypes (VCF, BCF, PLINK, IMPUTE, SHAPEIT or HapMap), which are phased if need be, or a file written by `fit`
    #[arg(long, value_name = "FILE")]
    pub panel: PathBuf,

    /// A genetic map [default: physical distance and fitted rates]
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,

    /// The haplotype model: ls-het (default), ls-hom, markov, hmm2, daly, greedy1, greedy2 or a plugin's
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,

    /// For genotypes in a Final Report: the array's manifest or SNP map [default: SNP_Map.txt beside it]
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,

    /// For genotypes in a Final Report: the genome as FASTA, which says which allele is REF
    #[arg(long, value_name = "FILE")]
    pub reference: Option<PathBuf>,

    /// For PLINK files: name the sex chromosomes, such as 23=X,24=Y,26=MT, so that males are haploid there
    #[arg(long, value_name = "NUMBER=NAME,...")]
    pub chromosomes: Option<hapweave::data::ChromosomeNames>,
}

impl PanelArgs {
    pub fn flags(&self) -> Flags {
        vec![("model", self.model.clone().into())]
    }

    /// The panel, the targets or the truth, with what a vendor's report needs.
    pub fn file<'a>(&'a self, path: &'a Path) -> GenotypeFile<'a> {
        GenotypeFile {
            path,
            manifest: self.manifest.as_deref(),
            reference: self.reference.as_deref(),
            chromosomes: self.chromosomes.as_ref(),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit a haplotype model, and save it with its panel
    #[command(after_help = examples::FIT)]
    Fit(model::FitArgs),

    /// Compare haplotype models by cross-validated code length
    #[command(after_help = examples::COMPARE)]
    Compare(model::CompareArgs),

    /// Give the log-likelihood of each of the targets' haplotypes
    #[command(after_help = examples::LIKELIHOOD)]
    Likelihood(model::LikelihoodArgs),

    /// Draw haplotypes from a model, as a table with a column for each
    #[command(after_help = examples::SAMPLE)]
    Sample(model::SampleArgs),

    /// Choose and rank the tag SNPs of an array, under one budget for all chromosomes
    #[command(after_help = examples::TAG)]
    Tag(Box<tag::TagArgs>),

    /// Measure how well tags predict held-out samples
    #[command(after_help = examples::EVALUATE)]
    Evaluate(evaluate::EvaluateArgs),

    /// Impute the panel's sites in targets that are typed at some of them
    #[command(after_help = examples::PREDICT)]
    Predict(predict::PredictArgs),

    /// Split a prediction into regions, for separate machines
    #[command(after_help = examples::REGIONS)]
    Regions(predict::RegionsArgs),

    /// Phase a region of unphased targets, so that `predict` can skip it on its way to a later one
    #[command(after_help = examples::SEAMS)]
    Seams(predict::TargetArgs),

    /// Call genotypes from array intensities
    #[command(after_help = examples::CALL)]
    Call(call::CallArgs),

    /// Try many filter sets on one clustering, and recommend one by the power of a study
    #[command(after_help = examples::MULTIFILTER)]
    Multifilter(Box<study::MultifilterArgs>),

    /// Give a study's power and sample size, or compare call sets by power; any number may be a list
    #[command(after_help = examples::POWER)]
    Power(Box<study::PowerArgs>),

    /// Compare calls with known genotypes or other calls, and test Hardy-Weinberg proportions
    #[command(after_help = examples::CONCORDANCE)]
    Concordance(Box<study::ConcordanceArgs>),

    /// Simulate array intensities with known genotypes, into the folder that -o names
    #[command(after_help = examples::SIMULATE_INTENSITIES)]
    SimulateIntensities {
        /// Simulate these samples at these SNPs, in any format of genotypes [default: random genotypes]
        #[arg(long, value_name = "FILE")]
        genotypes: Option<PathBuf>,
    },

    /// Rank the single-base changes of coding sequences, and write a database for a search engine
    #[command(after_help = examples::SCORE)]
    Score(Box<score::ScoreArgs>),

    /// List models, selectors, callers and jobs with their parameters
    #[command(after_help = examples::METHODS)]
    Methods,

    /// Work with plugins
    #[command(subcommand, after_help = examples::PLUGIN)]
    Plugin(plugin::PluginCommand),
}

/// The flags that are short for a setting, by its key. One that is not given is null.
pub type Flags = Vec<(&'static str, Value)>;

impl Cli {
    /// The settings, with the flags that are short for one.
    pub fn params(&self) -> Params {
        let flags = match &self.command {
            Command::Fit(args) => args.panel.flags(),
            Command::Compare(args) => args.flags(),
            Command::Likelihood(args) => args.panel.flags(),
            Command::Sample(args) => args.flags(),
            Command::Tag(args) => args.flags(),
            Command::Evaluate(args) => args.flags(),
            Command::Predict(args) => args.flags(),
            Command::Regions(args) => args.flags(),
            Command::Seams(args) => args.flags(),
            Command::Call(args) => args.array.flags(),
            Command::Multifilter(args) => args.flags(),
            Command::Power(args) => args.flags(),
            Command::Score(args) => args.flags(),
            Command::Concordance(_)
            | Command::SimulateIntensities { .. }
            | Command::Methods
            | Command::Plugin(_) => Vec::new(),
        };
        let settings = self.set.iter().map(|(key, value)| (key.as_str(), value.clone()));
        settings
            .chain(flags)
            .filter(|(_, value)| !value.is_null())
            .fold(Params::new(), |params, (key, value)| params.with(key, value))
    }
}

/// A flag that takes no value, and leaves its setting alone unless it is given.
pub fn switch(is_given: bool) -> Value {
    is_given.then_some(true).into()
}

/// A number that JSON cannot hold goes as text, to be refused by name and not dropped.
pub fn real(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

/// A value is a number or a truth value if it reads as one, and otherwise text.
fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().replace('-', "_"), value.parse().unwrap_or_else(|_| value.into())))
}
