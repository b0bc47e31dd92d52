//! The commands `multifilter`, `power` and `concordance`.

use std::path::PathBuf;

use clap::Args;
use hapweave::{
    Result,
    calling::study::{Evidence, Study},
    jobs::{self, CallSetFiles, CallSets, MultifilterFiles},
};
use serde_json::Value;

use crate::{
    Run,
    args::{Flags, real},
    call::ArrayArgs,
};

/// A number stays one, and anything else is left for the library to read as a list or to refuse.
fn number(text: &Option<String>) -> Value {
    text.as_deref().map_or(Value::Null, |text| text.parse().map_or(text.into(), real))
}

#[derive(Args)]
#[command(next_help_heading = "The study")]
struct DesignArgs {
    /// The number of cases [default: 850]
    #[arg(long, value_name = "N")]
    cases: Option<String>,

    /// The number of controls [default: 850]
    #[arg(long, value_name = "N")]
    controls: Option<String>,

    /// The frequency of the risk allele [default: 0.2]
    #[arg(long, value_name = "P")]
    frequency: Option<String>,

    /// The factor by which each copy of it multiplies the risk [default: 1.54]
    #[arg(long, value_name = "X")]
    relative_risk: Option<String>,

    /// The level of significance, which is divided by --tests if that is given [default: 0.05/10,000]
    #[arg(long, value_name = "P")]
    alpha: Option<String>,

    /// The number of tests to correct for
    #[arg(long, value_name = "N")]
    tests: Option<String>,
}

impl DesignArgs {
    fn flags(&self) -> Flags {
        vec![
            ("cases", number(&self.cases)),
            ("controls", number(&self.controls)),
            ("frequency", number(&self.frequency)),
            ("relative_risk", number(&self.relative_risk)),
            ("alpha", number(&self.alpha)),
            ("tests", number(&self.tests)),
        ]
    }
}

#[derive(Args)]
pub struct MultifilterArgs {
    #[command(flatten)]
    array: ArrayArgs,

    /// Known genotypes to measure errors by [default: trios, replicates or the caller's probabilities]
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,

    /// The table to write
    #[arg(long, default_value = "sets", value_parser = Study::TABLES)]
    table: String,

    /// Save the recommended set here, for `call --filters`
    #[arg(long, value_name = "FILE")]
    save_filters: Option<PathBuf>,

    /// Also write the checks of samples and markers, the frontier and power as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    design: DesignArgs,
}

impl MultifilterArgs {
    pub fn flags(&self) -> Flags {
        [self.array.flags(), self.design.flags()].concat()
    }
}

#[derive(Args)]
struct CallSetArgs {
    /// Calls: a table with snp, sample and genotype, a Final Report, or a VCF, BCF or PLINK file; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    calls: Vec<PathBuf>,

    /// Known genotypes, in the same formats
    #[arg(long, value_name = "FILE", requires = "calls")]
    truth: Option<PathBuf>,

    /// A manifest, or a table with snp and chrom, and with allele_a and allele_b to match A and B to bases
    #[arg(long, value_name = "FILE", requires = "calls")]
    markers: Option<PathBuf>,

    /// A table with sample and any of sex, father, mother, population and replicate_of
    #[arg(long, value_name = "FILE", requires = "calls")]
    samples: Option<PathBuf>,
}

#[derive(Args)]
pub struct PowerArgs {
    /// The chance that one allele is called as the other [default: 0]
    #[arg(long, value_name = "P", conflicts_with = "calls")]
    error: Option<String>,

    /// The share of genotypes that are called [default: 1]
    #[arg(long, value_name = "P", conflicts_with = "calls")]
    call_rate: Option<String>,

    /// The share of markers that are converted [default: 1]
    #[arg(long, value_name = "P", conflicts_with = "calls")]
    conversion: Option<String>,

    /// The r2 of an unconverted marker with its best neighbour, or several equally likely ones [default: 0]
    #[arg(long, value_name = "R2", conflicts_with = "calls")]
    proxy_r2: Option<String>,

    #[command(flatten)]
    sets: CallSetArgs,

    #[command(flatten)]
    design: DesignArgs,
}

impl PowerArgs {
    pub fn flags(&self) -> Flags {
        let losses = vec![
            ("error", number(&self.error)),
            ("call_rate", number(&self.call_rate)),
            ("conversion", number(&self.conversion)),
            ("proxy_r2", number(&self.proxy_r2)),
        ];
        [self.design.flags(), losses].concat()
    }
}

#[derive(Args)]
#[command(mut_arg("calls", |calls| calls.required(true)))]
pub struct ConcordanceArgs {
    #[command(flatten)]
    sets: CallSetArgs,

    /// The table to write [default: concordance, or summary for one set and no truth]
    #[arg(long, value_parser = jobs::CONCORDANCE_TABLES)]
    table: Option<String>,
}

impl Run<'_> {
    pub fn multifilter(&self, args: &MultifilterArgs) -> Result<()> {
        let mut files = MultifilterFiles::default();
        files.inputs = args.array.files();
        files.clusters.clone_from(&args.array.clusters);
        files.truth.clone_from(&args.truth);
        files.save_filters.clone_from(&args.save_filters);
        files.report.clone_from(&args.report);
        files.refuse_overwrites(self.output)?;
        let mut notes = Vec::new();
        self.print(|| {
            let (assay, study) =
                jobs::multifilter_files(None, None, &files, &self.registry, &self.params, &self.context)?;
            notes = study.multifilter.notes();
            if study.multifilter.evidence == Evidence::Probabilities && self.params.get("error_from").is_none() {
                self.context.warn("there are no trios, replicates or truth, so errors are only those that the caller admits");
            }
            Ok(study.table(&args.table, &assay).unwrap_or_default())
        })?;
        notes.iter().for_each(|line| self.terminal.note(line));
        Ok(())
    }

    pub fn power(&self, args: &PowerArgs) -> Result<()> {
        self.print(|| match args.sets.calls.is_empty() {
            true => jobs::power(&self.params),
            false => {
                jobs::power_of_calls(&self.call_sets(&args.sets)?, &self.params, &self.context)
            }
        })
    }

    pub fn concordance(&self, args: &ConcordanceArgs) -> Result<()> {
        let alone = args.sets.calls.len() == 1 && args.sets.truth.is_none();
        let table = args.table.as_deref().unwrap_or(if alone { "summary" } else { "concordance" });
        self.print(|| {
            let calls = self.call_sets(&args.sets)?;
            Ok(jobs::concordance(&calls, &[table], &self.params, &self.context)?.remove(0))
        })
    }

    fn call_sets(&self, args: &CallSetArgs) -> Result<CallSets> {
        let mut files = CallSetFiles::default();
        files.calls.clone_from(&args.calls);
        files.truth.clone_from(&args.truth);
        files.markers.clone_from(&args.markers);
        files.samples.clone_from(&args.samples);
        self.protect_from_output(&files.paths()?)?;
        files.open(&self.context)
    }
}
