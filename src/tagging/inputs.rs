//! What a designer knows beyond the panel: lists of sites, and the population of each sample.

use rustc_hash::FxHashMap;

use super::TagName;
use crate::{
    Context, Error, Result, Table,
    data::{Contig, Panel, Region, position_in_row},
    error::bail,
};

/// One row of a list of sites, with the numbers that it may give.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedSite {
    /// The site, or a region.
    pub name: TagName,
    /// How much it matters that the site is predicted.
    pub weight: Option<f64>,
    /// What it takes of the budget as a tag.
    pub cost: Option<f64>,
    /// The chance that its assay works. More than 1 counts as 1.
    pub score: Option<f64>,
}

impl From<TagName> for ListedSite {
    fn from(name: TagName) -> Self {
        Self { name, weight: None, cost: None, score: None }
    }
}

impl ListedSite {
    /// The rows of a table with `chrom` and `pos` (and perhaps `ref` and `alt`), or `chrom`, `start` and
    /// `end` (both included), or `id`; and any of `weight`, `cost` and `score`.
    pub fn from_table(table: &Table) -> Result<Vec<Self>> {
        if table.rows() == 0 {
            return Ok(Vec::new());
        }
        let [weights, costs, scores] =
            ["weight", "cost", "score"].map(|name| table.number_column(&[name]));
        let numbers = [weights?, costs?, scores?];
        let site = |(row, name): (usize, TagName)| {
            let [weight, cost, score] =
                numbers.each_ref().map(|own| Some(own.as_ref()?[row]).filter(|own| !own.is_nan()));
            Self { name, weight, cost, score }
        };
        Ok(names_in(table)?.into_iter().enumerate().map(site).collect())
    }
}

fn names_in(table: &Table) -> Result<Vec<TagName>> {
    let [ids, references, alternates] = ["id", "ref", "alt"].map(|name| table.text_column(&[name]));
    let rows = 0..table.rows();
    match (table.text_column(Table::CHROM), &ids) {
        (Some(chroms), _) if table.named(Table::POSITION).is_some() => {
            let positions = table.required_numbers(Table::POSITION)?;
            let name = |row: usize| {
                let [id, reference, alternate] =
                    [&ids, &references, &alternates].map(|own| Some(own.as_ref()?[row].to_owned()));
                Ok(TagName::Position {
                    chrom: chroms[row].to_owned(),
                    position_bp: position_in_row(&positions, row)?,
                    alleles: reference.zip(alternate).map(Into::into),
                    id: id.filter(|id| !id.is_empty()),
                })
            };
            rows.map(name).collect()
        }
        (Some(chroms), _) if table.named(&["start"]).is_some() => {
            let (starts, ends) =
                (table.required_numbers(&["start"])?, table.required_numbers(&["end"])?);
            let name = |row: usize| {
                let range_bp = position_in_row(&starts, row)?..position_in_row(&ends, row)? + 1;
                if range_bp.is_empty() {
                    bail!("row {}: the region ends before it starts", row + 1);
                }
                Ok(TagName::Region(Region { chrom: chroms[row].to_owned(), range_bp }))
            };
            rows.map(name).collect()
        }
        (_, Some(ids)) => Ok(rows.map(|row| ids[row].into()).collect()),
        _ => Err(Error::usage(
            "the table needs the columns chrom and pos, or chrom, start and end, or id",
        )),
    }
}

/// The lists that constrain a design. Each may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DesignInputs {
    /// Sites that must be tags. They count towards the budget.
    pub include: Vec<ListedSite>,
    /// Sites that are on the array already. They are free.
    pub existing: Vec<ListedSite>,
    /// Sites that cannot be tags.
    pub exclude: Vec<ListedSite>,
    /// The only sites that can be chosen.
    pub candidates: Option<Vec<ListedSite>>,
    /// Sites with a cost or a score.
    pub assays: Vec<ListedSite>,
    /// Sites with a weight, which is 1 if they give none.
    pub weights: Option<Vec<ListedSite>>,
    /// Samples, each with its population.
    pub populations: Option<Vec<(String, String)>>,
}

impl DesignInputs {
    /// The names of the lists of sites.
    pub const LISTS: [&str; 6] =
        ["include", "existing", "exclude", "candidates", "assays", "weights"];

    /// Adds sites to the list of one of the names in [`LISTS`](Self::LISTS).
    pub fn add_sites(&mut self, list: &str, sites: Vec<ListedSite>) -> Result<()> {
        let own = match list {
            "include" => &mut self.include,
            "existing" => &mut self.existing,
            "exclude" => &mut self.exclude,
            "candidates" => self.candidates.get_or_insert_default(),
            "weights" => self.weights.get_or_insert_default(),
            "assays"
                if !sites.is_empty()
                    && sites.iter().all(|site| site.cost.or(site.score).is_none()) =>
            {
                bail!("no assay has a cost or a score; give a header with one of those columns")
            }
            "assays" => &mut self.assays,
            _ => {
                return Err(Error::unknown(
                    "list",
                    list,
                    Self::LISTS.iter().chain(&["populations"]),
                ));
            }
        };
        own.extend(sites);
        Ok(())
    }

    /// Adds a table: one of the [`LISTS`](Self::LISTS), as [`ListedSite::from_table`] reads it, or
    /// `populations`, with the columns `sample` and `population`.
    pub fn add_table(&mut self, name: &str, table: &Table) -> Result<()> {
        if name != "populations" {
            return self
                .add_sites(name, ListedSite::from_table(table).map_err(|error| error.at(name))?);
        }
        let [Some(samples), Some(populations)] =
            ["sample", "population"].map(|name| table.text_column(&[name]))
        else {
            bail!("populations: the table needs the columns sample and population");
        };
        let rows = (0..table.rows()).map(|row| (samples[row].into(), populations[row].into()));
        self.populations.get_or_insert_default().extend(rows);
        Ok(())
    }
}

/// The most populations in a design. Each needs its share of the draws.
const MOST_POPULATIONS: usize = 256;

/// The samples of a panel by population.
#[derive(Clone)]
pub(super) struct Populations {
    /// In order.
    pub names: Vec<String>,
    pub of_sample: Vec<Option<usize>>,
}

impl Populations {
    pub fn new(listed: &[(String, String)], panel: &Panel, context: &Context) -> Result<Self> {
        let (mut by_name, mut spellings) = (FxHashMap::default(), FxHashMap::default());
        let is_given = |text: &String| !["", "NA", "."].contains(&text.as_str());
        for (sample, population) in
            listed.iter().filter(|row| !row.0.is_empty() && is_given(&row.1))
        {
            // `Angus` and `angus.` are one breed, under its first spelling.
            let key = population.trim_end_matches('.').to_lowercase();
            let population = *spellings.entry(key).or_insert(population);
            if let Some(other) =
                by_name.insert(sample, population).filter(|&other| other != population)
            {
                bail!("the sample {sample} is in two populations, {other} and {population}");
            }
        }
        let own: Vec<_> = panel.samples().iter().map(|name| by_name.get(name).copied()).collect();
        let mut names: Vec<_> = own.iter().flatten().map(|&name| name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        if names.is_empty() {
            bail!("no sample of the panel, such as {}, is given a population", panel.samples()[0]);
        } else if names.len() > MOST_POPULATIONS {
            bail!(
                "there are {} populations, more than the limit of {MOST_POPULATIONS}; is the column right?",
                names.len()
            );
        }
        let unlisted = panel.samples().iter().zip(&own).filter(|sample| sample.1.is_none());
        context.warn_of(
            "samples without a population, which the design leaves out",
            unlisted.map(|sample| sample.0.as_str()),
        );
        let of_sample = own.iter().map(|&name| names.binary_search(name?).ok()).collect();
        Ok(Self { names, of_sample })
    }

    /// Those of a panel of only these samples.
    pub fn subset(&self, samples: &[usize]) -> Self {
        let of_sample = samples.iter().map(|&sample| self.of_sample[sample]).collect();
        Self { names: self.names.clone(), of_sample }
    }

    /// The columns of each population on a contig.
    pub fn haplotypes(&self, contig: &Contig) -> Vec<Vec<usize>> {
        let mut columns = vec![Vec::new(); self.names.len()];
        for (column, owner) in contig.owners().into_iter().enumerate() {
            self.of_sample[owner]
                .into_iter()
                .for_each(|population| columns[population].push(column));
        }
        columns
    }
}
