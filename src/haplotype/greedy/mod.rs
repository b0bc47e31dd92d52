//! The greedy models of Nicolas, Sun and Li (2006), which ignore the order of sites.
//!
//! Sites are added one at a time, each the one that is least certain given its best one or two
//! parents among those already in. The result is a directed graph, and its order is the tag order.
//! The paper only ever conditions on a prefix of that order. To condition on any sites, this uses
//! belief propagation, which is exact with one parent and approximate with two.

mod fit;
mod propagate;

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use fit::GreedyOptions;
use propagate::Network;

use super::{HaplotypeMethod, HaplotypeModel, Observed, draw_haplotypes, lanes};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    data::{BitMatrix, Contig, Window, damaged},
};

/// The method behind `greedy1` and `greedy2`.
pub struct GreedyMethod {
    /// Whether a site has two parents or one.
    pub two_parents: bool,
}

impl HaplotypeMethod for GreedyMethod {
    fn name(&self) -> &str {
        if self.two_parents { "greedy2" } else { "greedy1" }
    }

    fn summary(&self) -> &str {
        if self.two_parents {
            "each site depends on its two most informative predecessors"
        } else {
            "each site depends on its most informative predecessor"
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        GreedyOptions::describe()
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
        Ok(Box::new(Greedy::new(fit::fit(contig, self.two_parents, &params.parse()?, context)?)?))
    }

    fn load(&self, state: &[u8], _revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        Ok(Box::new(Greedy::new(postcard::from_bytes(state).map_err(damaged)?)?))
    }
}

/// One site. This is also its saved form, in revision 1.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Node {
    row: usize,
    /// Places earlier in the order.
    parents: [Option<usize>; 2],
    /// The probability of ALT, by the first parent's allele plus twice the second's.
    alt: [f32; 4],
    /// The entropy given the parents.
    bits: f32,
}

struct Greedy {
    /// In the order in which they were added.
    nodes: Vec<Node>,
    /// The place in that order of each row.
    places: Vec<usize>,
}

impl Greedy {
    fn new(nodes: Vec<Node>) -> Result<Self> {
        let mut places = vec![usize::MAX; nodes.len()];
        for (place, node) in nodes.iter().enumerate() {
            let valid = node.parents.iter().flatten().all(|&parent| parent < place)
                && node.alt.iter().all(|&p| 0.0 < p && p < 1.0);
            match places.get_mut(node.row).filter(|slot| valid && **slot == usize::MAX) {
                Some(slot) => *slot = place,
                None => return Err(damaged("the graph is inconsistent")),
            }
        }
        Ok(Self { nodes, places })
    }

    /// The part of the graph that the `observed` and `wanted` sites of a window descend from, with
    /// the nodes of each in it.
    fn network(
        &self,
        window: &Window,
        observed: &[usize],
        wanted: Range<usize>,
    ) -> Result<(Network, [Vec<usize>; 2])> {
        let places = |rows: &[usize]| -> Result<Vec<_>> {
            lanes::check_rows(rows, self.nodes.len())?;
            Ok(rows.iter().map(|&row| self.places[row]).collect())
        };
        let observed = Vec::from_iter(observed.iter().map(|&site| window.rows[site]));
        Ok(Network::of_ancestors(
            &self.nodes,
            [&places(&observed)?, &places(&window.rows[wanted])?],
        ))
    }
}

/// What one batch allows at each of the observed `nodes`.
fn evidence(
    observed: &Observed,
    nodes: &[usize],
    batch: usize,
) -> impl Iterator<Item = (usize, [u16; 2])> {
    (0..).zip(nodes).map(move |(index, &node)| (node, observed.allowed(index, batch)))
}

impl HaplotypeModel for Greedy {
    fn save(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&self.nodes).map_err(crate::Error::input)
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        observed.check(window, &(0..0))?;
        let (network, [nodes, _]) = self.network(window, &observed.sites, 0..0)?;
        lanes::collect_likelihoods(observed, context, |batch| {
            let beliefs = network.propagate(context.simd(), evidence(observed, &nodes, batch));
            beliefs.log_likelihoods(context.simd())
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
        let (network, [nodes, asked]) = self.network(window, &observed.sites, wanted.clone())?;
        lanes::collect_posteriors(observed, out, context, |batch| {
            let beliefs = network.propagate(context.simd(), evidence(observed, &nodes, batch));
            let all = network.posteriors(context.simd(), &beliefs);
            asked.iter().map(|&node| all[node].map(|alt| alt as f32)).collect()
        })
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        _mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        let (network, [_, nodes]) = self.network(window, &[], 0..window.rows.len())?;
        draw_haplotypes(count, context, |random| {
            let mut alleles = Vec::with_capacity(network.nodes.len());
            for node in &network.nodes {
                let [first, second] = node
                    .parents
                    .map(|parent| parent.map_or(0, |parent| usize::from(alleles[parent])));
                alleles.push(random.random::<f32>() < node.alt[first + 2 * second]);
            }
            BitMatrix::from_fn(1, nodes.len(), |_, site| alleles[nodes[site]])
        })
    }

    fn entropy_tags(
        &self,
        window: &Window,
        count: usize,
        _context: &Context,
    ) -> Result<Option<Vec<(usize, f64)>>> {
        let candidate =
            |node: &Node| Some((window.rows.binary_search(&node.row).ok()?, f64::from(node.bits)));
        Ok(Some(self.nodes.iter().filter_map(candidate).take(count).collect()))
    }
}
