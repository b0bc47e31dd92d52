//! The choice of tag SNPs, and their evaluation on held-out samples.

mod accuracy;
mod blocks;
mod entropy;
mod evaluate;
mod greedy;
mod ldselect;
mod likelihood;
mod simple;
mod tag_set;

pub use accuracy::{Accuracy, AccuracyOptions};
pub use blocks::{BlockCriterion, Blocks, BlocksOptions};
pub use entropy::{Entropy, EntropyOptions};
pub use evaluate::{
    Contender, EvaluateOptions, Evaluation, Group, Point, Recommendation, Scores, evaluate,
};
pub use ldselect::{LdSelect, LdSelectOptions};
pub use likelihood::{Exhaustive, ExhaustiveOptions, Likelihood, LikelihoodOptions, Redundancy};
pub use simple::{Even, RandomTags};
pub use tag_set::TagName;

use std::sync::Arc;

use crate::{
    Context, Error, Model, Parameter, Params, Result, Table,
    data::{Block, Contig, Sites, Window},
    error::bail,
    haplotype::HaplotypeModel,
    params::{parameters, require_within},
};

/// A way to rank tag SNPs.
pub trait TagSelector: Send + Sync {
    /// The name that selects it.
    fn name(&self) -> &str;

    /// One line on what it does, and on the unit of its gain.
    fn summary(&self) -> &str;

    /// The parameters of [`rank`](Self::rank).
    fn parameters(&self) -> Vec<Parameter>;

    /// Whether its best few tags under `model` are the first of its best many. A search for the best
    /// set of exactly some size is not.
    fn is_nested(&self, _model: &Model) -> bool {
        true
    }

    /// Up to `count` candidates, best first, so that any prefix is a tag set. It stops early when no
    /// candidate has anything to add.
    fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<Pick>>;
}

/// The sites of one contig that may become tags, which are also the sites to be predicted.
pub struct Candidates<'a> {
    /// The panel at those sites.
    pub window: Window,
    /// Their positions, names and alleles.
    pub sites: Sites,
    model: &'a Model,
    contig: usize,
}

impl Candidates<'_> {
    /// The contig's haplotype model. A selector that does not ask for it saves fitting it.
    pub fn model(&self, context: &Context) -> Result<Arc<dyn HaplotypeModel>> {
        self.model.fitted(self.contig, context)
    }
}

/// One choice of a selector.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pick {
    /// The index among the candidates.
    pub candidate: usize,
    /// What it adds to the picks before it, in the selector's unit.
    pub gain: f64,
    /// The candidates that it stands for, itself included, if the selector puts sites in bins.
    pub bin: Vec<BinMember>,
}

impl Pick {
    /// A pick without a bin.
    pub fn new(candidate: usize, gain: f64) -> Self {
        Self { candidate, gain, bin: Vec::new() }
    }
}

/// A site in a tag's bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinMember {
    /// The index among the candidates.
    pub candidate: usize,
    /// Its r² with the tag.
    pub r2: f64,
    /// Whether it covers the whole bin, and so could be its tag.
    pub could_tag: bool,
}

parameters! {
    /// Which tags to look for.
    pub struct TagOptions {
        /// The number of tags; it must be given.
        count: usize = 0,
        /// The least minor allele frequency of a site that is a candidate or is to be predicted.
        min_maf: f64 = 0.01,
    }
}

/// A chosen site.
#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    /// The contig.
    pub contig: usize,
    /// The number of the site in its contig.
    pub row: usize,
    /// The chromosome.
    pub chrom: String,
    /// The minor allele frequency in the panel.
    pub maf: f64,
    /// What it adds to the tags before it, in the selector's unit.
    pub gain: f64,
    /// The sites of its bin, if the selector makes bins.
    pub bin_sites: Sites,
    /// The role of each, `tag`, `alternative` or `member`, and its r² with the tag.
    pub bin_roles: Vec<(&'static str, f64)>,
}

/// Ranked tags. Any prefix is a tag set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags {
    /// The tags, best first.
    pub ranked: Vec<Tag>,
    /// The site of each.
    pub sites: Sites,
}

impl Tags {
    /// The columns `rank`, `chrom`, `pos`, `id`, `ref`, `alt`, `maf` and `gain`.
    pub fn table(&self) -> Table {
        Table::new()
            .integer("rank", 1..=self.ranked.len())
            .sites(
                self.ranked
                    .iter()
                    .enumerate()
                    .map(|(rank, tag)| (tag.chrom.as_str(), self.sites.get(rank))),
            )
            .real("maf", self.ranked.iter().map(|tag| tag.maf))
            .real("gain", self.ranked.iter().map(|tag| tag.gain))
    }

    /// One row for each site of each bin: `rank` of its tag, `chrom`, `pos`, `id`, `ref`, `alt`, `role` and `r2`.
    pub fn bins_table(&self) -> Table {
        let rows = || {
            (1..).zip(&self.ranked).flat_map(|(rank, tag): (usize, _)| {
                (0..tag.bin_sites.len()).map(move |member| (rank, tag, member))
            })
        };
        Table::new()
            .integer("rank", rows().map(|row| row.0))
            .sites(rows().map(|(_, tag, member)| (tag.chrom.as_str(), tag.bin_sites.get(member))))
            .text("role", rows().map(|(_, tag, member)| tag.bin_roles[member].0))
            .real("r2", rows().map(|(_, tag, member)| tag.bin_roles[member].1))
    }
}

/// Ranks tags on each contig, and merges the rankings by gain.
pub fn tag(
    model: &Model,
    selector: &dyn TagSelector,
    options: &TagOptions,
    params: &Params,
    context: &Context,
) -> Result<Tags> {
    tag_among(model, selector, options, &|_, _| true, params, context)
}

/// As [`tag`], seeing only the sites whose contig and row are `visible`.
fn tag_among(
    model: &Model,
    selector: &dyn TagSelector,
    options: &TagOptions,
    visible: &(dyn Fn(usize, usize) -> bool + Sync),
    params: &Params,
    context: &Context,
) -> Result<Tags> {
    if options.count == 0 {
        return Err(Error::usage("give the number of tags as count, which is at least 1"));
    }
    require_within("min_maf", options.min_maf, 0.0..=0.5)?;
    let mut rankings = Vec::new();
    for (index, contig) in model.panel().contigs().iter().enumerate() {
        let (window, sites) =
            common_sites(contig, options.min_maf, |row| visible(index, row), context)?;
        if sites.is_empty() {
            continue;
        }
        let candidates = Candidates { window, sites, model, contig: index };
        let mut ranking = Tags::default();
        for Pick { candidate, gain, bin } in
            selector.rank(&candidates, options.count, params, context)?
        {
            if bin
                .iter()
                .map(|member| member.candidate)
                .chain([candidate])
                .any(|index| index >= candidates.sites.len())
            {
                bail!("the tag method {} chose a candidate that does not exist", selector.name());
            }
            let (row, maf) =
                (candidates.window.rows[candidate], minor_frequency(&candidates.window, candidate));
            let mut bin_sites = Sites::default();
            bin.iter().for_each(|member| bin_sites.push(candidates.sites.get(member.candidate)));
            let role = |member: &BinMember| {
                if member.candidate == candidate {
                    "tag"
                } else if member.could_tag {
                    "alternative"
                } else {
                    "member"
                }
            };
            let bin_roles = bin.iter().map(|member| (role(member), member.r2)).collect();
            ranking.ranked.push(Tag {
                contig: index,
                row,
                chrom: contig.chrom.clone(),
                maf,
                gain,
                bin_sites,
                bin_roles,
            });
            ranking.sites.push(candidates.sites.get(candidate));
        }
        rankings.push((ranking, 0));
    }
    if rankings.is_empty() {
        bail!(
            "no site of the panel varies with a minor allele frequency of at least {}; lower min_maf",
            options.min_maf
        );
    }

    let mut tags = Tags::default();
    while tags.ranked.len() < options.count {
        let waiting = rankings.iter_mut().filter(|(ranking, next)| *next < ranking.ranked.len());
        let Some((ranking, next)) =
            waiting.min_by(|a, b| b.0.ranked[b.1].gain.total_cmp(&a.0.ranked[a.1].gain))
        else {
            context.warn(format!(
                "{} finds only {} useful tags of the {} asked for",
                selector.name(),
                tags.ranked.len(),
                options.count
            ));
            break;
        };
        tags.ranked.push(ranking.ranked[*next].clone());
        tags.sites.push(ranking.sites.get(*next));
        *next += 1;
    }
    Ok(tags)
}

fn minor_frequency(window: &Window, site: usize) -> f64 {
    let (count, total) = (window.alleles.count(site), window.alleles.columns());
    count.min(total - count) as f64 / total as f64
}

fn common_sites(
    contig: &Contig,
    min_maf: f64,
    visible: impl Fn(usize) -> bool + Sync,
    context: &Context,
) -> Result<(Window, Sites)> {
    let (rows, block): (_, Block) =
        contig.chunks.filter(contig.chunks.index(), context, |chunk, block| {
            let maf = |row: usize| {
                block.calls.alleles.minor_count(row - chunk.rows.start) as f64
                    / contig.haplotypes() as f64
            };
            chunk
                .rows
                .clone()
                .filter(|&row| maf(row) > 0.0 && maf(row) >= min_maf && visible(row))
                .collect()
        })?;
    Ok((contig.window_of(&block, rows)?, block.sites))
}
