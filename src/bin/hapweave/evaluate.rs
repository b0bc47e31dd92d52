//! The command `evaluate`.

use std::path::PathBuf;

use clap::Args;
use hapweave::{
    Params, Result,
    io::{self, Output},
    jobs::{self, Job},
};

use crate::{
    Run,
    args::{Flags, PanelArgs},
};

#[derive(Args)]
pub struct EvaluateArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// A list of tags, such as `tag` writes; may be repeated
    #[arg(long, value_name = "FILE")]
    tags: Vec<PathBuf>,

    /// The number of tags, or several with commas between them; a list gives its first N
    #[arg(long, value_name = "N", value_delimiter = ',', required_unless_present_any = ["tags", "set"])]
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
}

impl EvaluateArgs {
    pub fn flags(&self) -> Flags {
        let own = vec![
            ("budgets", Some(self.count.clone()).filter(|count| !count.is_empty()).into()),
            ("method", self.method.clone().into()),
            ("folds", self.folds.into()),
            ("splits", self.splits.into()),
        ];
        [self.panel.flags(), own].concat()
    }
}

impl Run<'_> {
    pub fn evaluate(&self, args: &EvaluateArgs) -> Result<()> {
        let (Self { registry, context, .. }, EvaluateArgs { panel, tags, truth, table, .. }) =
            (self, args);
        let implied = Params::new().with("fisher", args.report.is_some() || table == "fisher");
        let params = implied.merged(&self.job_params(Job::Evaluate, &[])?);
        self.protect(panel, tags.iter().chain(truth), &args.report)?;
        let report = args.report.as_deref().map(Output::create).transpose()?;
        self.print(|| {
            let lists = tags
                .iter()
                .map(|path| Ok((path.display().to_string(), io::read_tags(path)?)))
                .collect::<Result<_>>()?;
            let read = |path| io::read_genotypes(panel.file(path), None, context);
            let truth = truth.as_deref().map(read).transpose()?;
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
            let chosen = evaluation.tables().into_iter().find(|named| named.0 == table);
            let (_, chosen) = chosen.unwrap_or_default();
            if chosen.rows() == 0 {
                context.warn("the table is empty: fisher needs a phased truth, recommendation several budgets, and rare some rare sites");
            }
            Ok(chosen)
        })
    }
}
