//! Hidden Markov models with a few states and their own parameters at each site (Nicolas, Sun and
//! Li 2006). One implementation serves all three:
//!
//! - `markov`: two states that are the alleles themselves.
//! - `hmm2`: two states with free transitions and emissions.
//! - `daly`: four equally likely states, and one switch probability for each interval.

mod best_tags;
mod fit;
mod passes;

use std::ops::Range;

use rand::RngExt;

pub use fit::SmallHmmOptions;
use passes::Space;

use super::{HaplotypeMethod, HaplotypeModel, Observed, draw_haplotypes, lanes};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    data::{BitMatrix, Contig, Window, damaged},
    stats::draw_index,
};

/// The method behind `markov`, `hmm2` and `daly`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SmallHmmMethod {
    /// A first-order Markov chain of alleles.
    Markov,
    /// The unconstrained two-state model.
    TwoState,
    /// The four-state model of Daly et al. (2001).
    Daly,
}

impl HaplotypeMethod for SmallHmmMethod {
    fn name(&self) -> &str {
        match self {
            Self::Markov => "markov",
            Self::TwoState => "hmm2",
            Self::Daly => "daly",
        }
    }

    fn summary(&self) -> &str {
        match self {
            Self::Markov => "Markov chain in which each allele depends on the one before",
            Self::TwoState => "hidden Markov model with two states and no constraints",
            Self::Daly => {
                "hidden Markov model with four states and one switch rate for each interval"
            }
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        SmallHmmOptions::describe()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>> {
        Ok(match self {
            Self::Daly => Box::new(fit::fit::<4>(*self, contig, &params.parse()?, context)?),
            _ => Box::new(fit::fit::<2>(*self, contig, &params.parse()?, context)?),
        })
    }

    fn load(&self, state: &[u8], _revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        Ok(match self {
            Self::Daly => Box::new(SmallHmm::<4>::load(*self, state)?),
            _ => Box::new(SmallHmm::<2>::load(*self, state)?),
        })
    }
}

/// The parameters of one site.
#[derive(Clone, Copy)]
struct Site<const S: usize> {
    /// From each state at the site before to each here. At the first site, every row is the prior.
    transition: [[f32; S]; S],
    /// The probability of ALT in each state.
    alt: [f32; S],
}

impl<const S: usize> Site<S> {
    /// Whether all states are left and entered alike, as the passes assume of more than two.
    fn has_one_switch_rate(&self) -> bool {
        let usual = |from: usize, to: usize| self.transition[0][usize::from(from != to)];
        (0..S).all(|from| (0..S).all(|to| self.transition[from][to] == usual(from, to)))
    }

    /// The transitions to this site and then through `later` ones.
    #[inline(always)]
    fn followed_by(&self, later: &[[f64; S]; S]) -> [[f64; S]; S] {
        let mut product = [[0.0; S]; S];
        for (sums, first) in product.iter_mut().zip(&self.transition) {
            for (&first, onward) in first.iter().zip(later) {
                sums.iter_mut().zip(onward).for_each(|(sum, p)| *sum += f64::from(first) * p);
            }
        }
        product
    }
}

struct SmallHmm<const S: usize> {
    method: SmallHmmMethod,
    sites: Vec<Site<S>>,
}

impl<const S: usize> SmallHmm<S> {
    fn load(method: SmallHmmMethod, state: &[u8]) -> Result<Self> {
        let numbers: Vec<_> =
            state.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let site = |rows: &[[f32; S]]| Site {
            transition: std::array::from_fn(|from| rows[from]),
            alt: rows[S],
        };
        let sites: Vec<_> = numbers.as_chunks::<S>().0.chunks_exact(S + 1).map(site).collect();
        let valid = numbers.iter().all(|p| (0.0..=1.0).contains(p))
            && sites.iter().all(|site| !site.transition.as_flattened().contains(&0.0))
            && (S == 2 || sites.iter().all(Site::has_one_switch_rate));
        valid
            .then_some(Self { method, sites })
            .ok_or_else(|| damaged("a probability is out of range"))
    }

    /// The model at these rows alone: the transitions over the rows between them are multiplied out.
    fn at_rows(&self, rows: &[usize]) -> Result<Vec<Site<S>>> {
        lanes::check_rows(rows, self.sites.len())?;
        let mut next = 0;
        let site = |&row: &usize| {
            let mut product = self.sites[row].transition.map(|row| row.map(f64::from));
            for some in self.sites[std::mem::replace(&mut next, row + 1)..row].rchunks(16) {
                // Once the rows agree, the chain has forgotten everything before.
                let is_like_first =
                    |row: &[f64; S]| row.iter().zip(product[0]).all(|(a, b)| (a - b).abs() < 1e-12);
                if product.iter().all(is_like_first) {
                    break;
                }
                some.iter().rev().for_each(|earlier| product = earlier.followed_by(&product));
                product = product.map(|row| row.map(|p| p / row.iter().sum::<f64>()));
            }
            Site { transition: product.map(|row| row.map(|p| p as f32)), alt: self.sites[row].alt }
        };
        Ok(rows.iter().map(site).collect())
    }
}

impl<const S: usize> HaplotypeModel for SmallHmm<S> {
    fn save(&self) -> Result<Vec<u8>> {
        let numbers = self
            .sites
            .iter()
            .flat_map(|site| site.transition.as_flattened().iter().chain(&site.alt));
        Ok(numbers.flat_map(|number| number.to_le_bytes()).collect())
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        observed.check(window, &(0..0))?;
        let sites = self
            .at_rows(&observed.sites.iter().map(|&site| window.rows[site]).collect::<Vec<_>>())?;
        lanes::collect_likelihoods(observed, context, |batch| {
            let allowed = |index| observed.allowed(index, batch);
            Space::default().forward(context.simd(), &sites, allowed).log_likelihoods()
        })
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
        let visited = observed.sites_with(&wanted);
        let first = visited.partition_point(|&site| site < wanted.start);
        let sites =
            self.at_rows(&visited.iter().map(|&site| window.rows[site]).collect::<Vec<_>>())?;
        let indices: Vec<_> =
            visited.iter().map(|site| observed.sites.binary_search(site).ok()).collect();
        lanes::collect_posteriors(observed, out, context, |batch| {
            let allowed = |site: usize| {
                indices[site].map_or([u16::MAX; 2], |index| observed.allowed(index, batch))
            };
            let mut posteriors =
                Space::default().forward(context.simd(), &sites, allowed).posteriors();
            posteriors.drain(first..first + wanted.len()).collect()
        })
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        _mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        let sites = self.at_rows(&window.rows)?;
        draw_haplotypes(count, context, |random| {
            let mut state = 0;
            BitMatrix::from_fn(1, sites.len(), |_, site| {
                state = draw_index(sites[site].transition[state].into_iter(), 1.0, random.random());
                random.random::<f32>() < sites[site].alt[state]
            })
        })
    }

    fn entropy_tags(
        &self,
        window: &Window,
        count: usize,
        context: &Context,
    ) -> Result<Option<Vec<(usize, f64)>>> {
        if self.method != SmallHmmMethod::Markov {
            return Ok(None);
        }
        let to_alt = |site: &Site<S>| [0, 1].map(|from| f64::from(site.transition[from][1]));
        best_tags::best_tags(
            &self.at_rows(&window.rows)?.iter().map(to_alt).collect::<Vec<_>>(),
            count,
            context,
        )
        .map(Some)
    }
}
