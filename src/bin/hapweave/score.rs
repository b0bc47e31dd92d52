//! The `score` command.

use std::path::{Path, PathBuf};

use clap::Args;
use hapweave::{
    Parameters, Result, Table,
    io::{self, ScoreFormat, ScoreWriter},
    jobs,
    scoring::{ChangeOptions, Scores},
};
use serde_json::Value;

use crate::{
    Run,
    args::{Flags, switch},
};

#[derive(Args)]
pub struct ScoreArgs {
    /// Coding sequences in FASTA
    #[arg(long, value_name = "FILE", required_unless_present = "genome", conflicts_with_all = ["genome", "annotation"])]
    cds: Option<PathBuf>,

    /// A genome in FASTA, in place of --cds
    #[arg(long, value_name = "FILE", requires = "annotation")]
    genome: Option<PathBuf>,

    /// The genome's transcripts in GTF or GFF3
    #[arg(long, value_name = "FILE", visible_aliases = ["gtf", "gff"], requires = "genome")]
    annotation: Option<PathBuf>,

    /// trinucleotide (default), blosum80, human-aa, tn93, hky85, matrix, human-exome or a .hws file.
    /// A*B is a product, 0.7*A+0.3*B a mixture, and A,B compares them
    #[arg(long, value_name = "FORMULA")]
    model: Option<String>,

    /// neutral (default), genetic-code or codon-usage; A,B compares them
    #[arg(long, value_name = "NAME")]
    prior: Option<String>,

    /// Known variants, as a table or VCF, on which to compare or fit the models
    #[arg(long, value_name = "FILE")]
    observed: Option<PathBuf>,

    /// Fit the models to --observed, cross-validate them by gene, and save the first as FILE.hws
    #[arg(long, value_name = "FILE", requires = "observed", num_args = 0..=1)]
    fit: Option<Option<PathBuf>>,

    /// Keep the likeliest changes: a count, or a share such as 5% or 0.05
    #[arg(long, value_name = "N", value_parser = parse_top)]
    top: Option<(&'static str, Value)>,

    /// Also write the variant peptides as FASTA
    #[arg(long, value_name = "FILE")]
    peptides: Option<PathBuf>,

    /// Also write the proteins with their variants as PEFF
    #[arg(long, value_name = "FILE")]
    peff: Option<PathBuf>,

    /// Also write the changes as VCF
    #[arg(long, value_name = "FILE")]
    vcf: Option<PathBuf>,

    /// Also write a table of the distinct mass shifts
    #[arg(long, value_name = "FILE")]
    mass_offsets: Option<PathBuf>,

    /// Write a table of each AUC with its interval and its test against chance
    #[arg(long, value_name = "FILE", requires = "observed")]
    auc: Option<PathBuf>,

    /// Write a table of DeLong's test between every two models and priors
    #[arg(long, value_name = "FILE", requires = "observed")]
    delong: Option<PathBuf>,

    /// Write a table of the points of each ROC curve
    #[arg(long, value_name = "FILE", requires = "observed")]
    roc: Option<PathBuf>,

    /// Draw the ROC curves as SVG
    #[arg(long, value_name = "FILE", requires = "observed")]
    plot: Option<PathBuf>,
}

fn parse_top(text: &str) -> std::result::Result<(&'static str, Value), &'static str> {
    let percent = || Some(text.strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0);
    match (text.parse::<u64>(), text.parse().ok().or_else(percent)) {
        (Ok(count @ 1..), _) => Ok(("top", count.into())),
        (_, Some(share)) if share > 0.0 && share <= 1.0 => Ok(("top_fraction", share.into())),
        _ => Err("give a count such as 1000, or a share such as 5% or 0.05"),
    }
}

impl ScoreArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = vec![
            ("model", self.model.clone().into()),
            ("prior", self.prior.clone().into()),
            ("fit", switch(self.fit.is_some())),
        ];
        flags.extend(self.top.clone());
        flags
    }

    fn further_outputs(&self) -> impl Iterator<Item = (&Path, ScoreFormat)> {
        let Self { peptides, peff, vcf, mass_offsets, auc, delong, roc, plot, .. } = self;
        let others =
            [peptides, peff, vcf, mass_offsets, auc, delong, roc, plot].map(Option::as_deref);
        let paths = [self.fit.as_ref().and_then(Option::as_deref)].into_iter().chain(others);
        paths.zip(ScoreFormat::NAMED).filter_map(|(path, (_, format))| Some((path?, format)))
    }
}

impl Run<'_> {
    pub fn score(&self, args: &ScoreArgs) -> Result<()> {
        let Self { params, registry, context, .. } = self;
        let own = jobs::score_parameters(registry);
        params.reject_unknown(&[own.clone(), ChangeOptions::describe()].concat())?;
        let writers = self.score_writers(args)?;

        let fasta = args.cds.as_ref().or(args.genome.as_ref()).expect("clap requires one");
        let mut changes =
            io::read_coding(fasta, args.annotation.as_deref(), &params.parse()?, context)?;
        if let Some(path) = &args.observed {
            changes = io::read_observed(path, &changes, context)?;
        }
        let mut params = params.only(&own);
        let saves_model = self.output.map(ScoreFormat::of).transpose()? == Some(ScoreFormat::Model);
        if saves_model && changes.has_observed() && params.get("fit").is_none() {
            params = params.with("fit", true);
        }
        let scores = jobs::score(&changes, registry, &params, context)?;
        self.summarise(&scores)?;
        writers.into_iter().try_for_each(|writer| writer.write(&scores, context))
    }

    /// Opens every output. The main one is last, so that a closed pipe costs none of the others.
    fn score_writers(&self, args: &ScoreArgs) -> Result<Vec<ScoreWriter>> {
        let given = [&args.cds, &args.genome, &args.annotation, &args.observed];
        let main = self.main_output();
        let mut writers = jobs::score_writers(
            args.further_outputs().chain([(main, ScoreFormat::of(main)?)]),
            given.into_iter().filter_map(Option::as_deref),
            args.observed.is_some(),
            &self.params,
        )?;
        // An output that was sent to standard output takes the place of the ranking.
        if self.output.is_none() && args.further_outputs().any(|output| output.0 == main) {
            writers.pop();
        }
        Ok(writers)
    }

    fn summarise(&self, scores: &Scores) -> Result<()> {
        let count = |what| scores.changes().counted(what).unwrap_or(0);
        self.terminal.note(&format!(
            "kept {} of {} valid changes in {} codons of {} sequences",
            scores.ranked().len(),
            count("valid changes"),
            count("codons"),
            count("sequences")
        ));
        let Ok(comparison) = scores.comparison() else { return Ok(()) };
        self.terminal.note(&format!(
            "{} valid changes were observed, beside {} that are silent or otherwise not valid",
            count("observed valid changes"),
            count("observed changes that are not valid")
        ));
        let tables: [Table; 2] = [comparison.auc_table(), comparison.delong_table()];
        for table in tables.iter().filter(|table| table.rows() > 0) {
            let mut text = Vec::new();
            io::write_aligned(table, &mut text)?;
            self.terminal.note(&format!("\n{}", String::from_utf8_lossy(&text).trim_end()));
        }
        Ok(())
    }
}
