//! Fitting by expectation and maximisation, a block of sites at a time.
//!
//! Each haplotype enters a block in the clusters in which it left the last one, so the clusters run
//! on across blocks while the work stays in the cache.

use hapweave::{
    Context, Error, Result,
    data::{BitMatrix, Contig, sixteen_bits},
};
use rand::{RngExt, seq::SliceRandom};

use crate::{
    chain::{Chain, LANES, MAX_CLUSTERS, zeros},
    passes::{Counts, Lanes, Passes},
};

const BLOCK_SITES: usize = 512;

/// The batches of one task. It is fixed, so that sums do not depend on the threads.
const GROUP: usize = 4;

/// No allele is ever ruled out.
const LEAST_CHANCE: f32 = 1e-4;

/// What the counts of a site are smoothed by.
const PSEUDOCOUNT: f32 = 0.05;

/// The jumps per cM that fitting starts from.
const FIRST_RATE: f64 = 10.0;

hapweave::parameters! {
    pub struct Options {
        /// The number of clusters.
        clusters: usize = 32,
        /// The rounds of expectation and maximisation.
        cluster_rounds: usize = 20,
        /// The most haplotypes that are fitted; a larger panel is sampled.
        cluster_haplotypes: usize = 1000,
    }
}

struct Block<'a> {
    clusters: usize,
    /// A row for each site.
    alleles: BitMatrix,
    /// Each batch's clusters before the block; empty in the first.
    before: &'a [Vec<Lanes>],
    context: &'a Context,
}

impl Block<'_> {
    /// Runs each batch forward, and lets `visit` add the lanes that are present to its group's `T`.
    fn each_group<T: Send>(
        &self,
        chain: &Chain,
        start: impl Fn() -> Result<T> + Sync,
        visit: impl Fn(&mut T, &mut Passes, u16) + Sync,
    ) -> Result<Vec<T>> {
        let (haplotypes, simd) = (self.alleles.columns(), self.context.simd());
        let batches = Vec::from_iter(0..haplotypes.div_ceil(LANES));
        self.context.map_each(batches.chunks(GROUP), |batches| {
            let (mut gathered, mut passes) = (start()?, Passes::new(chain, chain.sites(), simd)?);
            for &batch in batches {
                passes.forward(self.before.get(batch).map_or(&[], |before| before), |site| {
                    let alt = sixteen_bits(self.alleles.row(site), batch);
                    Some([!alt, alt])
                });
                let absent = (LANES * (batch + 1)).saturating_sub(haplotypes);
                visit(&mut gathered, &mut passes, u16::MAX >> absent);
            }
            Ok(gathered)
        })
    }

    fn improve(&self, chain: &mut Chain) -> Result<()> {
        let size = chain.alt.len();
        let empty = || Ok(Counts { jumps: zeros(size)?, members: [zeros(size)?, zeros(size)?] });
        let groups =
            self.each_group(chain, empty, |counts, passes, present| passes.count(present, counts))?;
        let [jumps, reference, alternate] = [0, 1, 2].map(|part| {
            let parts =
                groups.iter().map(|own| [&own.jumps, &own.members[0], &own.members[1]][part]);
            parts
                .fold(vec![0.0; size], |sum, own| sum.iter().zip(own).map(|(a, b)| a + b).collect())
        });
        let haplotypes = self.alleles.columns() as f32;
        for site in 0..chain.sites() {
            let cells = chain.row(site).take(self.clusters);
            let jumped = cells.clone().map(|cell| jumps[cell]).sum::<f32>() + PSEUDOCOUNT;
            let frequency = cells.clone().map(|cell| alternate[cell]).sum::<f32>() / haplotypes;
            if chain.stay[site] > 0.0 {
                chain.stay[site] =
                    (1.0 - jumped / (haplotypes + 1.0)).clamp(LEAST_CHANCE, 1.0 - 1e-6);
            }
            for cell in cells {
                let weight = (jumps[cell] + PSEUDOCOUNT / self.clusters as f32) / jumped;
                let members = reference[cell] + alternate[cell] + PSEUDOCOUNT;
                let alt = (alternate[cell] + PSEUDOCOUNT * frequency) / members;
                chain.jump[cell] = (1.0 - chain.stay[site]) * weight;
                chain.alt[cell] = alt.clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE);
            }
        }
        Ok(())
    }

    /// Even weights, and chances of ALT scattered about each site's frequency.
    fn first_guess(&self, gaps_cm: &[f64], number: usize) -> Result<Chain> {
        let mut chain = Chain::zeros(gaps_cm.len(), self.clusters.next_multiple_of(LANES))?;
        let (mut random, sites) = (self.context.random("clusters", number as u64), &self.alleles);
        for (site, gap_cm) in gaps_cm.iter().enumerate() {
            let frequency = (sites.count(site) as f32 + 0.5) / (sites.columns() as f32 + 1.0);
            chain.stay[site] = (libm::exp(-FIRST_RATE * gap_cm) as f32).clamp(0.5, 0.9999);
            chain.stay[site] *= f32::from(site > 0 || !self.before.is_empty());
            for cell in chain.row(site).take(self.clusters) {
                let odds =
                    frequency / (1.0 - frequency) * libm::expf(random.random_range(-1.0..1.0));
                chain.alt[cell] = odds / (1.0 + odds);
                chain.jump[cell] = (1.0 - chain.stay[site]) / self.clusters as f32;
            }
        }
        Ok(chain)
    }
}

pub fn fit(contig: &Contig, options: &Options, context: &Context) -> Result<Chain> {
    let &Options { clusters, cluster_rounds, cluster_haplotypes, .. } = options;
    if !(1..=MAX_CLUSTERS).contains(&clusters) || cluster_rounds == 0 || cluster_haplotypes == 0 {
        return Err(Error::usage(format!(
            "clusters must be from 1 to {MAX_CLUSTERS}, and the rounds and haplotypes above 0"
        )));
    }
    let mut chosen = Vec::from_iter(0..contig.haplotypes());
    chosen.shuffle(&mut context.random("fitted haplotypes", 0));
    chosen.truncate(cluster_haplotypes);

    let rows = Vec::from_iter(0..contig.chunks.rows());
    let mut whole = Chain::zeros(rows.len(), clusters.next_multiple_of(LANES))?;
    let (mut before, mut last_cm) = (Vec::new(), f64::NEG_INFINITY);
    for (number, rows) in rows.chunks(BLOCK_SITES).enumerate() {
        let window = contig.window(rows, context)?;
        let alleles = window.alleles.select_columns(&chosen)?;
        let gaps = window.positions_cm.iter().map(|&cm| cm - std::mem::replace(&mut last_cm, cm));
        let block = Block { clusters, alleles, before: &before, context };
        let mut chain = block.first_guess(&Vec::from_iter(gaps), number)?;
        (0..cluster_rounds).try_for_each(|_| block.improve(&mut chain))?;
        let ends = |all: &mut Vec<_>, passes: &mut Passes, _| all.push(passes.last());
        before = block.each_group(&chain, || Ok(Vec::new()), ends)?.concat();
        whole.set(rows[0], &chain);
    }
    Ok(whole)
}
