//! The command `tag`.

use std::path::PathBuf;

use clap::Args;
use hapweave::{
    Error, Result,
    io::{self, Output, TableWriter, TagWriter},
    jobs::{self, Job},
    tagging::DesignInputs,
};

use crate::{
    Run,
    args::{Flags, PanelArgs, real},
};

const LISTS: &str = "Lists of sites (ids, chrom:pos, chrom:start-end, a table, VCF, BED or .bim)";

#[derive(Args)]
pub struct TagArgs {
    #[command(flatten)]
    panel: PanelArgs,

    /// The number of tags
    #[arg(long, value_name = "N", required_unless_present_any = ["budget", "target_r2", "set"])]
    count: Option<usize>,

    /// The greatest total cost of the tags
    #[arg(long, value_name = "COST")]
    budget: Option<f64>,

    /// Take the fewest tags that predict held-out samples, of every population, with this r2
    #[arg(long, value_name = "R2")]
    target_r2: Option<f64>,

    /// The selector: accuracy (default), entropy, likelihood, redundancy, exhaustive, ldselect, blocks, even or random
    #[arg(long, value_name = "NAME")]
    method: Option<String>,

    /// The least distance between two tags
    #[arg(long, value_name = "BP")]
    min_distance: Option<u32>,

    /// The chance that an assay fails; backups are added where they pay
    #[arg(long, value_name = "P")]
    failure_rate: Option<f64>,

    /// A table with sample and population, to leave no population behind
    #[arg(long, value_name = "FILE")]
    populations: Option<PathBuf>,

    /// The column of that table that holds the populations
    #[arg(long, value_name = "NAME", requires = "populations")]
    population_column: Option<String>,

    /// Sites that must be tags; they count towards the budget
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    include: Vec<PathBuf>,

    /// Sites that are on the array already; they are free
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    existing: Vec<PathBuf>,

    /// Sites that cannot be tags
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    exclude: Vec<PathBuf>,

    /// The only sites that can be chosen
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    candidates: Vec<PathBuf>,

    /// Sites with a column cost, or score (the chance that the assay works), or both
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    assays: Vec<PathBuf>,

    /// Sites with a column weight: how much it matters that they are predicted
    #[arg(long, value_name = "FILE", help_heading = LISTS)]
    weights: Vec<PathBuf>,

    /// The tags again, in the format that the ending names: .tsv, .csv, .json, .bed, .vcf, or .snplist for PLINK's --extract
    #[arg(long, value_name = "FILE", help_heading = "Further outputs")]
    also: Vec<PathBuf>,

    /// The best sites to take each tag's place; --set substitutes=N gives other than 3
    #[arg(long, value_name = "FILE", help_heading = "Further outputs")]
    substitutes: Option<PathBuf>,

    /// The r2 of held-out samples, in each population
    #[arg(long, value_name = "FILE", help_heading = "Further outputs")]
    accuracy: Option<PathBuf>,

    /// Each listed site that the panel lacks
    #[arg(long, value_name = "FILE", help_heading = "Further outputs")]
    unmatched: Option<PathBuf>,

    /// With ldselect, each bin, with its alternative tags and each site's r2
    #[arg(long, value_name = "FILE", help_heading = "Further outputs")]
    bins: Option<PathBuf>,
}

impl TagArgs {
    pub fn flags(&self) -> Flags {
        let own = vec![
            ("count", self.count.into()),
            ("budget", self.budget.map(real).into()),
            ("target_r2", self.target_r2.map(real).into()),
            ("method", self.method.clone().into()),
            ("min_distance_bp", self.min_distance.into()),
            ("failure_rate", self.failure_rate.map(real).into()),
        ];
        [self.panel.flags(), own].concat()
    }

    /// In the order of [`DesignInputs::LISTS`].
    fn lists(&self) -> [&[PathBuf]; 6] {
        [
            &self.include,
            &self.existing,
            &self.exclude,
            &self.candidates,
            &self.assays,
            &self.weights,
        ]
    }

    fn inputs(&self) -> Result<DesignInputs> {
        let mut inputs = DesignInputs::default();
        for (list, paths) in DesignInputs::LISTS.into_iter().zip(self.lists()) {
            for path in paths {
                inputs
                    .add_sites(list, io::read_sites(path, list)?)
                    .map_err(|error| error.at(path.display()))?;
            }
        }
        let read = |path| io::read_populations(path, self.population_column.as_deref());
        inputs.populations = self.populations.as_deref().map(read).transpose()?;
        Ok(inputs)
    }
}

impl Run<'_> {
    pub fn tag(&self, args: &TagArgs) -> Result<()> {
        let params = jobs::design_params(
            &self.job_params(Job::Tag, &[])?,
            args.substitutes.is_some(),
            args.accuracy.is_some(),
        );
        let tables = [
            ("bins", &args.bins),
            ("substitutes", &args.substitutes),
            ("accuracy", &args.accuracy),
            ("unmatched", &args.unmatched),
        ];
        let tables = tables.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?)));
        let inputs = args.lists().into_iter().flatten().chain(&args.populations);
        let outputs = args.also.iter().chain(tables.clone().map(|table| table.1));
        self.protect(&args.panel, inputs, outputs)?;
        let tables = tables.map(|(name, path)| Ok((name, TableWriter::create(path)?)));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let tag_files = self.output.into_iter().chain(args.also.iter().map(PathBuf::as_path));
        let tag_files = tag_files.map(TagWriter::create).collect::<Result<Vec<_>>>()?;

        let inputs = args.inputs()?;
        let tags = jobs::design(
            &self.model(&args.panel, None)?,
            &inputs,
            &self.registry,
            &params,
            &self.context,
        )?;
        if args.bins.is_some() && tags.bins.relations.is_empty() {
            return Err(Error::usage("this method makes no bins; use --method ldselect"));
        }
        let (made, mut staged) = (tags.tables(), Vec::new());
        for (name, writer) in tables {
            let (_, table) = made.iter().find(|table| table.0 == name).unwrap_or(&made[0]);
            staged.push(writer.stage(table)?);
        }
        for writer in tag_files {
            staged.push(writer.stage(&tags, &self.context)?);
        }
        staged.into_iter().try_for_each(Output::commit)?;
        for row in &tags.accuracy {
            self.terminal.note(&format!(
                "{}: r2 {:.4} in {} held-out samples",
                row.population, row.r2, row.samples
            ));
        }
        if self.output.is_none() { self.print(|| Ok(tags.table())) } else { Ok(()) }
    }
}
