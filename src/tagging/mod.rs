//! The choice of tag SNPs, and their evaluation on held-out samples.

mod accuracy;
mod blocks;
mod constraints;
mod design;
mod entropy;
mod evaluate;
mod inputs;
mod ldselect;
mod likelihood;
mod plan;
mod search;
mod simple;
mod tag_set;
mod tags;

pub use accuracy::{Accuracy, AccuracyOptions};
pub use blocks::{BlockCriterion, Blocks, BlocksOptions};
pub use design::{DesignOptions, design};
pub use entropy::{Entropy, EntropyOptions};
pub use evaluate::{
    Contender, EvaluateOptions, Evaluation, Group, Point, Recommendation, Scores, evaluate,
};
pub use inputs::{DesignInputs, ListedSite};
pub use ldselect::{LdSelect, LdSelectOptions};
pub use likelihood::{Exhaustive, ExhaustiveOptions, Likelihood, LikelihoodOptions, Redundancy};
pub use plan::{Candidates, Limit, Part, Plan, Role, Terms};
pub use simple::{Even, RandomTags};
pub use tag_set::TagName;
pub use tags::{Companion, Companions, HeldOut, Tag, Tags};

use crate::{Context, Model, Parameter, Params, Result, params::parameters};

/// A way to rank tag SNPs.
pub trait TagSelector: Send + Sync {
    /// The name that selects it.
    fn name(&self) -> &str;

    /// One line on what it does, and on the unit of its gain.
    fn summary(&self) -> &str;

    /// The parameters of [`select`](Self::select).
    fn parameters(&self) -> Vec<Parameter>;

    /// Whether its best few tags under `model` are the first of its best many. A search for the best
    /// set of exactly some size is not.
    fn is_nested(&self, _model: &Model) -> bool {
        true
    }

    /// Candidates that fit the plan's budget, each with the index of its part. They come best first,
    /// so that any prefix is a tag set, and end early when no candidate has anything to add.
    /// [`Plan::merge_rankings`] does the rest for a method that only ranks one contig's candidates.
    fn select(&self, plan: &Plan, params: &Params, context: &Context)
    -> Result<Vec<(usize, Pick)>>;
}

/// One choice of a selector.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pick {
    /// The index among the sites that the selector was given.
    pub site: usize,
    /// What it adds to the picks before it, in the selector's unit.
    pub gain: f64,
    /// The sites that it stands for, itself included, if the selector puts sites in bins.
    pub bin: Vec<BinMember>,
}

impl Pick {
    /// A pick without a bin.
    pub fn new(site: usize, gain: f64) -> Self {
        Self { site, gain, bin: Vec::new() }
    }
}

/// A site in a tag's bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinMember {
    /// The index among the sites that the selector was given.
    pub site: usize,
    /// Its r² with the tag.
    pub r2: f64,
    /// Whether it covers the whole bin, and so could be its tag.
    pub could_tag: bool,
}

parameters! {
    /// Which tags to look for.
    pub struct TagOptions {
        /// The number of tags, with those that must be included.
        count: usize = 0,
        /// The least minor allele frequency of a site that is a candidate or is to be predicted.
        min_maf: f64 = 0.01,
        /// That of a candidate, in place of min_maf.
        candidate_maf: Option<f64> = None,
        /// That of a site to be predicted, in place of min_maf.
        target_maf: Option<f64> = None,
        /// The least distance between two tags.
        min_distance_bp: u32 = 0,
        /// The cost of an A/T or C/G SNP that has none listed; other sites cost 1.
        ambiguous_cost: f64 = 1.0,
        /// The chance that any assay fails. Above 0, accuracy adds backups where they pay.
        failure_rate: f64 = 0.0,
        /// The least design score of a candidate.
        min_score: f64 = 0.0,
        /// The score of a site that has none listed; by default 1, or 0 with min_score.
        other_score: Option<f64> = None,
        /// The weight of a site that has none listed.
        other_weight: f64 = 1.0,
    }
}
