//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use serde_json::Value;

/// Fit haplotype models, choose tag SNPs and predict untyped SNPs.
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
    /// Phased haplotypes in VCF or BCF, or a file written by `fit`
    #[arg(long, value_name = "FILE")]
    pub panel: PathBuf,

    /// A genetic map [default: physical distance and fitted rates]
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,

    /// The haplotype model: ls-het (default) or ls-hom
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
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
    },

    /// Rank tag SNPs, so that any prefix is a tag set
    #[command(after_help = "Example:\n  hapweave tag --panel panel.hwm --count 100 -o tags.tsv")]
    Tag {
        #[command(flatten)]
        panel: PanelArgs,

        /// The number of tags
        #[arg(long, value_name = "N")]
        count: usize,

        /// The selector: accuracy (default), entropy or ldselect
        #[arg(long, value_name = "NAME")]
        method: Option<String>,
    },

    /// Impute the panel's sites in targets that are typed at some of them
    #[command(
        after_help = "Example:\n  hapweave predict --panel panel.hwm --targets typed.vcf.gz -o imputed.vcf.gz"
    )]
    Predict {
        #[command(flatten)]
        panel: PanelArgs,

        /// Genotypes in VCF or BCF, phased or not
        #[arg(long, value_name = "FILE")]
        targets: PathBuf,

        /// Only this chromosome or part of one, such as 20:1000000-2000000
        #[arg(long)]
        region: Option<String>,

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
    #[command(after_help = "Example:\n  hapweave evaluate --panel panel.vcf.gz --count 100")]
    Evaluate {
        #[command(flatten)]
        panel: PanelArgs,

        /// A list of tags, such as `tag` writes
        #[arg(long, value_name = "FILE", required_unless_present = "count")]
        tags: Option<PathBuf>,

        /// Choose this many tags, and as many by ldSelect; with --tags, use its first N
        #[arg(long, value_name = "N")]
        count: Option<usize>,

        /// The selector: accuracy (default), entropy or ldselect
        #[arg(long, value_name = "NAME", conflicts_with = "tags")]
        method: Option<String>,

        /// Samples to score on, in VCF or BCF [default: a quarter of the panel's]
        #[arg(long, value_name = "FILE")]
        truth: Option<PathBuf>,
    },

    /// List models, selectors and jobs with their parameters
    #[command(after_help = "Example:\n  hapweave methods -o methods.json")]
    Methods,
}

/// A value is a number or a truth value if it reads as one, and otherwise text.
fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().replace('-', "_"), value.parse().unwrap_or_else(|_| value.into())))
}
