//! Tags by haplotype blocks: the HapBlock method as Nicolas, Sun and Li (2006) describe it.
//!
//! A run of sites is a block when its common haplotypes, each above a share `beta`, make up a share
//! `alpha` of the panel. Dynamic programming finds the cut into blocks that needs the fewest tags.
//!
//! HapBlock searches each block for its smallest tag set. Ours adds tags greedily by entropy until
//! they tell apart `alpha` of the haplotypes (`diversity`) or hold `alpha` of the entropy (`entropy`).

use serde::{Deserialize, Serialize};

use super::{Candidates, Pick, Plan, TagSelector};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    data::{BitMatrix, fill_ones},
    params::{parameters, require_within},
    stats::shared_ones,
};

/// When a block has enough tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BlockCriterion {
    /// The commonest haplotype behind each pattern of tags covers `alpha` of the panel in all.
    Diversity,
    /// The tags hold `alpha` of the block's entropy.
    Entropy,
}

parameters! {
    /// The settings of [`Blocks`].
    pub struct BlocksOptions {
        /// The share of the panel that a block's common haplotypes cover, and that its tags explain.
        alpha: f64 = 0.9,
        /// A haplotype is common when its share is above this.
        beta: f64 = 0.049,
        /// What a block's tags explain: diversity or entropy.
        criterion: BlockCriterion = BlockCriterion::Diversity,
    }
}

/// A larger panel is thinned evenly to about this many haplotypes.
const MOST_HAPLOTYPES: usize = 512;

/// The selector `blocks`.
pub struct Blocks;

impl TagSelector for Blocks {
    fn name(&self) -> &str {
        "blocks"
    }

    fn summary(&self) -> &str {
        "tags each haplotype block, which sets the number of tags; the gain is in bits within the block"
    }

    fn parameters(&self) -> Vec<Parameter> {
        BlocksOptions::describe()
    }

    fn select(
        &self,
        plan: &Plan,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<(usize, Pick)>> {
        let options: BlocksOptions = params.parse()?;
        require_within("alpha", options.alpha, 0.5..=1.0)?;
        require_within("beta", options.beta, 0.01..=0.5)?;
        plan.merge_rankings(true, context, |candidates, count| {
            options.rank(candidates, count, context)
        })
    }
}

impl BlocksOptions {
    fn rank(&self, candidates: &Candidates, count: usize, context: &Context) -> Result<Vec<Pick>> {
        let all = &candidates.window.alleles;
        let alleles = all.select_columns(
            &(0..all.columns())
                .step_by(all.columns().div_ceil(MOST_HAPLOTYPES))
                .collect::<Vec<_>>(),
        )?;
        let total = alleles.columns() as f64;
        let bits = (0..=alleles.columns())
            .map(|size| size as f64 / total * libm::log2(total / size.max(1) as f64))
            .collect();
        let finder = Finder { alleles: &alleles, options: self, bits };
        context.stage("tagging", alleles.rows() as u64);
        let blocks = context
            .map(alleles.rows(), |start| context.advance(1).map(|()| finder.blocks_from(start)))?;

        // From each site to the end: the fewest tags, and the first block of that cut. Longer blocks win ties.
        let mut best: Vec<(usize, usize, &[Pick])> = vec![(0, 0, &[]); alleles.rows() + 1];
        for (start, blocks) in blocks.iter().enumerate().rev() {
            let cuts = blocks.iter().flat_map(|(ends, tags)| {
                ends.clone().map(|end| (tags.len() + best[end].0, end, &tags[..]))
            });
            best[start] =
                cuts.min_by_key(|cut| (cut.0, !cut.1)).expect("one site is always a block");
        }
        let starts = std::iter::successors(Some(0), |&start| {
            Some(best[start].1).filter(|&end| end < alleles.rows())
        });
        let mut picks: Vec<_> = starts.flat_map(|start| best[start].2).cloned().collect();
        picks.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        picks.truncate(count);
        Ok(picks)
    }
}

/// Groups of haplotypes, each as its size and a row of bits.
type Partition = Vec<(usize, Vec<u64>)>;

struct Finder<'a> {
    alleles: &'a BitMatrix,
    options: &'a BlocksOptions,
    /// What a group of each size adds to an entropy.
    bits: Vec<f64>,
}

impl Finder<'_> {
    fn undivided(&self) -> Partition {
        let mut all = vec![0; self.alleles.stride()];
        fill_ones(&mut all, self.alleles.columns());
        vec![(self.alleles.columns(), all)]
    }

    /// Splits each group by a site, and returns whether any was split.
    fn split(&self, groups: &mut Partition, site: usize) -> bool {
        let (row, before) = (self.alleles.row(site), groups.len());
        for index in 0..before {
            let (size, members) = &mut groups[index];
            let alt = shared_ones(members, row);
            if (1..*size).contains(&alt) {
                let carriers =
                    members.iter().zip(row).map(|(members, row)| members & row).collect();
                members.iter_mut().zip(row).for_each(|(members, row)| *members &= !row);
                *size -= alt;
                groups.push((alt, carriers));
            }
        }
        groups.len() > before
    }

    fn entropy(&self, groups: &Partition) -> f64 {
        groups.iter().map(|group| self.bits[group.0]).sum()
    }

    /// The blocks that begin at `start`: their ends, in runs that have the same haplotypes, with their tags.
    fn blocks_from(&self, start: usize) -> Vec<(std::ops::Range<usize>, Vec<Pick>)> {
        let (total, mut haplotypes) = (self.alleles.columns() as f64, self.undivided());
        let (mut blocks, mut splitting): (Vec<(std::ops::Range<usize>, _)>, _) =
            (Vec::new(), Vec::new());
        for site in start..self.alleles.rows() {
            let is_new = self.split(&mut haplotypes, site);
            if let Some((ends, _)) = blocks.last_mut().filter(|_| !is_new) {
                ends.end = site + 2;
                continue;
            }
            let common = haplotypes
                .iter()
                .map(|group| group.0)
                .filter(|&size| size as f64 > self.options.beta * total);
            if site > start && (common.sum::<usize>() as f64) < self.options.alpha * total {
                break;
            }
            // A site that splits nothing is a function of the sites before, and is not tried as a tag.
            splitting.push(site);
            blocks.push((site + 1..site + 2, self.tags(&haplotypes, &splitting)));
        }
        blocks
    }

    fn tags(&self, haplotypes: &Partition, sites: &[usize]) -> Vec<Pick> {
        let (mut groups, mut picks) = (self.undivided(), Vec::new());
        let explained = |groups: &Partition| match self.options.criterion {
            BlockCriterion::Entropy => {
                self.entropy(groups) >= self.options.alpha * self.entropy(haplotypes)
            }
            BlockCriterion::Diversity => {
                let commonest = |group: &Vec<u64>| {
                    haplotypes
                        .iter()
                        .map(|haplotype| shared_ones(&haplotype.1, group))
                        .max()
                        .unwrap_or(0)
                };
                groups.iter().map(|group| commonest(&group.1)).sum::<usize>() as f64
                    >= self.options.alpha * self.alleles.columns() as f64
            }
        };
        while groups.len() < haplotypes.len() && !explained(&groups) {
            let gain = |site: usize| {
                let parts = groups
                    .iter()
                    .map(|(size, members)| (*size, shared_ones(members, self.alleles.row(site))));
                parts
                    .map(|(size, alt)| self.bits[alt] + self.bits[size - alt] - self.bits[size])
                    .sum()
            };
            let pick = sites
                .iter()
                .map(|&site| Pick::new(site, gain(site)))
                .max_by(|a, b| a.gain.total_cmp(&b.gain));
            let pick = pick.expect("a block has a site");
            self.split(&mut groups, pick.site);
            picks.push(pick);
        }
        picks
    }
}
