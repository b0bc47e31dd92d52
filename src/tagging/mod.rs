//! The choice of tag SNPs, and their evaluation on held-out samples.

mod accuracy;
mod entropy;
mod evaluate;
mod greedy;
mod ldselect;
mod scores;
mod tag_set;

pub use accuracy::{Accuracy, AccuracyOptions};
pub use entropy::{Entropy, EntropyOptions};
pub use evaluate::{EvaluateOptions, Evaluation, evaluate, hold_out};
pub use ldselect::{LdSelect, LdSelectOptions};
pub use scores::Scores;
pub use tag_set::{TagName, TagSet};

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// The index among the candidates.
    pub candidate: usize,
    /// What it adds to the picks before it, in the selector's unit.
    pub gain: f64,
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
}

/// Ranks tags on each contig, and merges the rankings by gain.
pub fn tag(
    model: &Model,
    selector: &dyn TagSelector,
    options: &TagOptions,
    params: &Params,
    context: &Context,
) -> Result<Tags> {
    if options.count == 0 {
        return Err(Error::usage("give the number of tags as count, which is at least 1"));
    }
    require_within("min_maf", options.min_maf, 0.0..=0.5)?;
    let mut rankings = Vec::new();
    for (index, contig) in model.panel().contigs().iter().enumerate() {
        let (window, sites) = common_sites(contig, options.min_maf, context)?;
        if sites.is_empty() {
            continue;
        }
        let candidates = Candidates { window, sites, model, contig: index };
        let mut ranking = Tags::default();
        for Pick { candidate, gain } in
            selector.rank(&candidates, options.count, params, context)?
        {
            let Some(&row) = candidates.window.rows.get(candidate) else {
                bail!("the tag method {} chose a candidate that does not exist", selector.name());
            };
            let maf = minor_frequency(&candidates.window, candidate);
            ranking.ranked.push(Tag { contig: index, row, chrom: contig.chrom.clone(), maf, gain });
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

fn common_sites(contig: &Contig, min_maf: f64, context: &Context) -> Result<(Window, Sites)> {
    let (rows, block): (_, Block) =
        contig.chunks.filter(contig.chunks.index(), context, |chunk, block| {
            let maf = |row: usize| {
                block.calls.alleles.minor_count(row - chunk.rows.start) as f64
                    / contig.haplotypes() as f64
            };
            chunk.rows.clone().filter(|&row| maf(row) > 0.0 && maf(row) >= min_maf).collect()
        })?;
    Ok((contig.window_of(&block, rows)?, block.sites))
}
