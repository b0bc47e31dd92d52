//! A fitted chain as a [`HaplotypeModel`].

use std::ops::Range;

use hapweave::{
    Context, Error, Result,
    data::{BitMatrix, Window},
    haplotype::{HaplotypeModel, Observed},
    ndarray::{ArrayViewMut2, Axis},
};
use rand::RngExt;

use crate::{
    chain::{Chain, LANES, zeros},
    passes::Passes,
};

/// The sites, over all its batches, that make a task worth handing to another thread.
const TASK_SITES: usize = 256;

pub struct Model {
    chain: Chain,
    /// The chance of each cluster at each site, with nothing observed.
    marginal: Vec<f64>,
    /// The logarithm of the chance of no jump from the first site to each.
    log_stay: Vec<f64>,
}

impl Model {
    pub fn new(chain: Chain) -> Result<Self> {
        let (mut marginal, mut log_stay) = (zeros::<f64>(chain.alt.len())?, zeros(chain.sites())?);
        for site in 0..chain.sites() {
            let stay = f64::from(chain.stay[site]);
            // Scaled again, so that the rounding of `f32` does not add up along a chromosome.
            let jumps: f64 = chain.jump[chain.row(site)].iter().copied().map(f64::from).sum();
            for cell in chain.row(site) {
                let stayed =
                    cell.checked_sub(chain.width).map_or(0.0, |last| stay * marginal[last]);
                marginal[cell] = stayed + (1.0 - stay) * f64::from(chain.jump[cell]) / jumps;
            }
            log_stay[site] =
                site.checked_sub(1).map_or(0.0, |last| log_stay[last] + libm::log(stay));
        }
        Ok(Self { chain, marginal, log_stay })
    }

    /// The chain of some of a window's sites. Any run of steps is itself a stay or a jump, and
    /// whatever is in a cluster without having stayed there has jumped to it.
    fn chain_of(
        &self,
        window: &Window,
        sites: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Chain> {
        if window.rows.iter().any(|&row| row >= self.chain.sites()) {
            return Err(Error::input("the model was fitted to other sites than the panel has"));
        }
        let (mut chain, mut last) = (Chain::zeros(sites.len(), self.chain.width)?, None);
        for (index, row) in sites.map(|site| window.rows[site]).enumerate() {
            let stay =
                last.map_or(0.0, |last: usize| libm::exp(self.log_stay[row] - self.log_stay[last]));
            let [from, to] =
                [last.unwrap_or(row), row].map(|row| &self.marginal[self.chain.row(row)]);
            let cells = chain.row(index);
            for (jump, (from, to)) in chain.jump[cells.clone()].iter_mut().zip(from.iter().zip(to))
            {
                *jump = (to - stay * from).max(0.0) as f32;
            }
            chain.alt[cells].copy_from_slice(&self.chain.alt[self.chain.row(row)]);
            (chain.stay[index], last) = (stay as f32, Some(row));
        }
        Ok(chain)
    }
}

fn groups(haplotypes: usize) -> impl Iterator<Item = Range<usize>> {
    (0..haplotypes).step_by(LANES).map(move |first| first..haplotypes.min(first + LANES))
}

impl HaplotypeModel for Model {
    fn save(&self) -> Result<Vec<u8>> {
        Ok(self.chain.to_bytes())
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        observed.check(window, &(0..0))?;
        let chain = self.chain_of(window, observed.sites.iter().copied())?;
        let mut logs = zeros(observed.haplotypes())?;
        let share = TASK_SITES.div_ceil(chain.sites().max(1));
        context.map_each(logs.chunks_mut(share * LANES).enumerate(), |(task, logs)| {
            let mut passes = Passes::new(&chain, 0, context.simd())?;
            for (batch, logs) in (task * share..).zip(logs.chunks_mut(LANES)) {
                passes.forward(&[], |index| Some(observed.allowed(index, batch)));
                (0..).zip(logs).for_each(|(lane, log)| *log = passes.log_likelihood(lane));
            }
            Ok(())
        })?;
        Ok(logs)
    }

    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()> {
        observed.check_room(window, &wanted, out)?;
        let sites = observed.sites_with(&wanted);
        let chain = self.chain_of(window, sites.iter().copied())?;
        let indices =
            Vec::from_iter(sites.iter().map(|own| observed.sites.binary_search(own).ok()));
        let first = sites.partition_point(|&site| site < wanted.start);

        let shape = (wanted.len(), observed.haplotypes());
        let mut found = ArrayViewMut2::from_shape(shape, out).map_err(Error::usage)?;
        let mut batches = Vec::from_iter(found.axis_chunks_iter_mut(Axis(1), LANES).enumerate());
        // Space for the passes takes as long to clear as a pass takes.
        let shares = batches.len().div_ceil(context.threads()).max(1);
        context.map_each(batches.chunks_mut(shares), |own| {
            let mut passes = Passes::new(&chain, sites.len() - first, context.simd())?;
            for (batch, columns) in own {
                passes.forward(&[], |site| Some(observed.allowed(indices[site]?, *batch)));
                passes.predict(first, |site, alt| {
                    if site - first < wanted.len() {
                        let cells = columns.row_mut(site - first).into_iter().zip(alt);
                        cells.for_each(|(cell, &alt)| *cell = alt);
                    }
                });
                context.check()?;
            }
            Ok(())
        })?;
        Ok(())
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        _mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        let chain = self.chain_of(window, 0..window.rows.len())?;
        let drawn = context.map_each(groups(count), |group| {
            let mut alleles = BitMatrix::zeros(group.len(), chain.sites())?;
            for (row, haplotype) in group.enumerate() {
                let (mut random, mut cluster) = (context.random("draw", haplotype as u64), 0);
                for site in 0..chain.sites() {
                    let mut left = random.random::<f32>() - chain.stay[site];
                    for (index, &jump) in chain.jump[chain.row(site)].iter().enumerate() {
                        if left < 0.0 || jump == 0.0 {
                            break;
                        }
                        (cluster, left) = (index, left - jump);
                    }
                    alleles.set(
                        row,
                        site,
                        random.random::<f32>() < chain.alt[chain.row(site)][cluster],
                    );
                }
            }
            Ok(alleles)
        })?;
        let mut all = BitMatrix::zeros(0, chain.sites())?;
        drawn.iter().try_for_each(|own| all.append(own))?;
        all.transposed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITES: usize = 6;
    const CLUSTERS: usize = 3;

    /// Sums over every path of clusters.
    fn enumerated(chain: &Chain, alleles: &[Option<bool>]) -> f64 {
        let path_probability = |path: usize| {
            let cluster = |site: usize| path / CLUSTERS.pow(site as u32) % CLUSTERS;
            let step = |site: usize| {
                let cell = site * LANES + cluster(site);
                let stays = site > 0 && cluster(site - 1) == cluster(site);
                let alt = chain.alt[cell];
                let emitted = alleles[site].map_or(1.0, |own| if own { alt } else { 1.0 - alt });
                f64::from((chain.jump[cell] + if stays { chain.stay[site] } else { 0.0 }) * emitted)
            };
            (0..SITES).map(step).product::<f64>()
        };
        (0..CLUSTERS.pow(SITES as u32)).map(path_probability).sum()
    }

    #[test]
    fn the_passes_agree_with_every_path() -> Result<()> {
        let context = Context::new();
        let (mut random, mut chain) = (context.random("test", 0), Chain::zeros(SITES, LANES)?);
        for site in 0..SITES {
            chain.stay[site] = if site == 0 { 0.0 } else { random.random_range(0.3..0.99) };
            for (cluster, weight) in
                [0.2, 0.5, 0.3].into_iter().cycle().skip(site).take(CLUSTERS).enumerate()
            {
                chain.jump[site * LANES + cluster] = (1.0 - chain.stay[site]) * weight;
                chain.alt[site * LANES + cluster] = random.random_range(0.01..0.99);
            }
        }
        let model = Model::new(Chain::from_bytes(&chain.to_bytes())?)?;
        // Site 2 is outside the window, and site 3 is in it but never observed.
        let (rows, alleles) = (vec![0, 1, 3, 4, 5], BitMatrix::zeros(5, 1)?);
        let window = Window { rows, positions_cm: vec![0.0; 5], alleles };
        let patterns = BitMatrix::from_fn(4, 16, |row, pattern| pattern >> row & 1 == 1)?;
        let observed = Observed::complete(vec![0, 1, 3, 4], patterns)?;
        let logs = model.log_likelihoods(&window, &observed, &context)?;
        let posteriors = model.posteriors(&window, &observed, 2..3, &context)?;
        for pattern in 0..16 {
            let own = |row| observed.get(row, pattern);
            let with = |hidden| enumerated(&chain, &[own(0), own(1), None, hidden, own(2), own(3)]);
            assert!((logs[pattern] - with(None).ln()).abs() < 1e-5);
            assert!(
                (f64::from(posteriors[[0, pattern]]) - with(Some(true)) / with(None)).abs() < 1e-5
            );
        }
        Ok(())
    }
}
