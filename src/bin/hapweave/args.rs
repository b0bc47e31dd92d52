//! The command line's grammar.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use hapweave::io::GenotypeFile;
use serde_json::Value;

/// Fit haplotype models, choose tag SNPs, call and impute genotypes, and rank coding changes.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Write here, in the format that the ending names [default: standard output]
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Set a parameter; `hapweave methods` lists them
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = parse_setting)]
    pub set: Vec<(String, Value)>,

    /// Add the models and callers of this shared library; may be repeated
    #[arg(long, global = true, value_name = "PATH")]
    pub plugin: Vec<PathBuf>,

    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,

    /// The seed of all random choices
    #[arg(long, global = true, value_name = "N", default_value_t = hapweave::Context::DEFAULT_SEED)]
    pub seed: u64,

    /// Print only warnings and errors to standard error
    #[arg(short, long, global = true)]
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
    #[command(
        after_help = "Example:\n  hapweave fit --panel panel.vcf.gz --map chr20.map -o panel.hwm"
    )]
    Fit {
        #[command(flatten)]
        panel: PanelArgs,

        /// Also write the fitted recombination rates here, as a table
        #[arg(long, value_name = "FILE")]
        rates: Option<PathBuf>,

        /// Also write the panel's haplotypes here, phased and filled, as VCF or BCF
        #[arg(long, value_name = "FILE")]
        haplotypes: Option<PathBuf>,
    },

    /// Compare haplotype models by cross-validated code length
    #[command(
        after_help = "Example:\n  hapweave compare --panel panel.vcf.gz --models ls-het,daly"
    )]
    #[command(mut_arg("model", |model| model.hide(true).conflicts_with("models")))]
    Compare {
        #[command(flatten)]
        panel: PanelArgs,

        /// The models, with commas between them [default: all]
        #[arg(long, value_name = "NAMES")]
        models: Option<String>,

        /// The number of folds [default: 6]
        #[arg(long, value_name = "N")]
        folds: Option<usize>,
    },

    /// Give the log-likelihood of each of the targets' haplotypes
    #[command(
        after_help = "Example:\n  hapweave likelihood --panel panel.hwm --targets phased.vcf.gz"
    )]
    Likelihood {
        #[command(flatten)]
        panel: PanelArgs,

        /// Phased genotypes
        #[arg(long, value_name = "FILE")]
        targets: PathBuf,
    },

    /// Draw haplotypes from a model, as a table with a column for each
    #[command(after_help = "Example:\n  hapweave sample --panel panel.hwm --count 10")]
    Sample {
        #[command(flatten)]
        panel: PanelArgs,

        /// The number of haplotypes
        #[arg(long, value_name = "N")]
        count: usize,
    },

    /// Choose and rank the tag SNPs of an array, under one budget for all chromosomes
    #[command(
        after_help = "Examples:\n  hapweave tag --panel panel.hwm --count 100 -o tags.tsv\n  hapweave tag --panel panel.hwm --target-r2 0.9 --include hits.txt --exclude repeats.bed -o tags.vcf"
    )]
    Tag(Box<crate::tag::TagArgs>),

    /// Impute the panel's sites in targets that are typed at some of them
    #[command(
        after_help = "Example:\n  hapweave predict --panel panel.hwm --targets typed.vcf.gz -o imputed.vcf.gz"
    )]
    Predict {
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

        /// Also write GP, the genotype probabilities
        #[arg(long)]
        gp: bool,

        /// Also write HDS, the dosage of each haplotype
        #[arg(long)]
        hds: bool,

        /// List each of the targets' sites here, with how it matched the panel
        #[arg(long, value_name = "FILE")]
        site_report: Option<PathBuf>,
    },

    /// Measure how well tags predict held-out samples
    #[command(
        after_help = "Example:\n  hapweave evaluate --panel panel.vcf.gz --count 25,50,100 --folds 4 --report tags.html"
    )]
    Evaluate {
        #[command(flatten)]
        panel: PanelArgs,

        /// A list of tags, such as `tag` writes; may be repeated
        #[arg(long, value_name = "FILE", required_unless_present_any = ["count", "set"])]
        tags: Vec<PathBuf>,

        /// The number of tags, or several with commas between them; a list gives its first N
        #[arg(long, value_name = "N", value_delimiter = ',')]
        count: Vec<usize>,

        /// Selectors, with commas between them [default without --tags: accuracy,ldselect]
        #[arg(long, value_name = "NAMES")]
        method: Option<String>,

        /// Hold out each of this many folds in turn
        #[arg(long, value_name = "N", conflicts_with = "splits")]
        folds: Option<usize>,

        /// Hold out random samples this many times [default: 1]
        #[arg(long, value_name = "N")]
        splits: Option<usize>,

        /// The table to write
        #[arg(long, default_value = "scores", value_parser = ["scores", "summary", "rare", "fisher", "recommendation"])]
        table: String,

        /// Also write every table, with plots, as one HTML page
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,

        /// Samples to score on [default: a quarter of the panel's]
        #[arg(long, value_name = "FILE")]
        truth: Option<PathBuf>,
    },

    /// Call genotypes from array intensities
    #[command(
        after_help = "Examples:\n  hapweave call --intensities intensities.tsv.gz --markers markers.tsv -o calls.vcf.gz\n  hapweave call --intensities gtc/ --manifest array.bpm --samples sheet.csv --reference genome.fa -o calls.bcf"
    )]
    Call(crate::call::CallArgs),

    /// Try many filter sets on one clustering, and recommend one by the power of a study
    #[command(
        after_help = "Example:\n  hapweave multifilter --intensities intensities.tsv.gz --markers markers.tsv \\\n      --samples samples.tsv --frequency 0.01 --relative-risk 4 \\\n      --save-filters filters.json --report study.html -o sets.tsv"
    )]
    Multifilter(Box<crate::study::MultifilterArgs>),

    /// Give the power and sample size of a study, or compare call sets by power
    #[command(
        after_help = "Any number may be a list, with commas between its values.\n\nExamples:\n  hapweave power --frequency 0.01 --relative-risk 4 --error 0,0.005,0.01 --call-rate 0.99\n  hapweave power --calls pooled.tsv --calls m3.tsv --truth truth.tsv --markers markers.tsv"
    )]
    Power(Box<crate::study::PowerArgs>),

    /// Compare calls with known genotypes or other calls, and test Hardy-Weinberg proportions
    #[command(
        after_help = "Example:\n  hapweave concordance --calls pooled.tsv --calls m3.tsv --truth truth.tsv --markers markers.tsv"
    )]
    Concordance(Box<crate::study::ConcordanceArgs>),

    /// Simulate array intensities with known genotypes, into the folder that -o names
    #[command(after_help = "Example:\n  hapweave simulate-intensities --set samples=200 -o arrays")]
    SimulateIntensities {
        /// Simulate these samples at these SNPs, in any format of genotypes [default: random genotypes]
        #[arg(long, value_name = "FILE")]
        genotypes: Option<PathBuf>,
    },

    /// Rank the single-base changes of coding sequences, and write a database for a search engine
    #[command(
        after_help = "Example:\n  hapweave score --cds cds.fasta --top 5% -o changes.tsv --peptides variants.fasta"
    )]
    Score(Box<crate::score::ScoreArgs>),

    /// List models, selectors and jobs with their parameters
    #[command(after_help = "Example:\n  hapweave methods -o methods.json")]
    Methods,

    /// Work with plugins
    #[command(subcommand)]
    Plugin(crate::plugin::PluginCommand),
}

/// A value is a number or a truth value if it reads as one, and otherwise text.
fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().replace('-', "_"), value.parse().unwrap_or_else(|_| value.into())))
}
