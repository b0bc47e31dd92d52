//! Pearl's belief propagation on a greedy model's graph, for 16 haplotypes at a time.
//!
//! Messages are odds of ALT. One sweep up and one down is exact on a tree. With two parents there
//! are loops, so sweeps repeat with damping, and the likelihood is Bethe's approximation. That is
//! still exact when the parents of every observed site are observed. A site with no observed
//! descendant has nothing to tell its parents, so it is visited once, after the sweeps.

use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch};

use super::Node;
use crate::haplotype::lanes::{LANES, Products};

/// More of these leave the accuracy of predictions as it is.
const LOOPY_SWEEPS: usize = 4;

/// Odds stay within this and its reciprocal, so that their products are finite.
const MOST_ODDS: f64 = 1e140;

type Lanes = [f64; LANES];

/// Some nodes with all their ancestors, with parents first and numbered among them.
pub struct Network {
    pub nodes: Vec<Node>,
    /// The first this many are observed, or are ancestors of those that are.
    informed: usize,
    loopy: bool,
}

#[derive(Clone, Copy)]
struct State {
    /// 1 or 0 for whether the evidence allows REF, and ALT.
    allowed: [Lanes; 2],
    /// Whether every lane has one allele, so that no message matters.
    is_known: bool,
    /// The probability of ALT given what the parents say.
    prior: Lanes,
    /// The product of the children's messages.
    from_children: Lanes,
    to_parents: [Lanes; 2],
    /// Each parent's probability of ALT, leaving out what this node says of it.
    from_parents: [Lanes; 2],
}

pub struct Beliefs(Vec<State>);

/// The nodes at `places` and their ancestors, in order, but for those among the rising `known`.
fn ancestors(all: &[Node], places: &[usize], known: &[usize]) -> Vec<usize> {
    let (mut waiting, mut found) = (BinaryHeap::from(places.to_vec()), Vec::new());
    while let Some(place) = waiting.pop() {
        if found.last() != Some(&place) && known.binary_search(&place).is_err() {
            waiting.extend(all[place].parents.into_iter().flatten());
            found.push(place);
        }
    }
    found.reverse();
    found
}

impl Network {
    /// The ancestors of the nodes at the `observed` and the `wanted` places, and the new places of those.
    pub fn of_ancestors(
        all: &[Node],
        [observed, wanted]: [&[usize]; 2],
    ) -> (Self, [Vec<usize>; 2]) {
        let informed = ancestors(all, observed, &[]);
        let others = ancestors(all, wanted, &informed);
        let renumber = |place: usize| {
            let among_others = |_| informed.len() + others.partition_point(|&other| other < place);
            informed.binary_search(&place).unwrap_or_else(among_others)
        };
        let node = |&place: &usize| Node {
            parents: all[place].parents.map(|parent| parent.map(renumber)),
            ..all[place]
        };
        let nodes: Vec<_> = informed.iter().chain(&others).map(node).collect();
        let loopy = nodes[..informed.len()].iter().any(|node| node.parents[1].is_some());
        let places = [observed, wanted].map(|own| own.iter().copied().map(renumber).collect());
        (Self { nodes, informed: informed.len(), loopy }, places)
    }

    /// `evidence` gives nodes, each with the lanes that may have REF there and those that may have ALT.
    pub fn propagate(
        &self,
        simd: Level,
        evidence: impl Iterator<Item = (usize, [u16; 2])>,
    ) -> Beliefs {
        let [zero, one] = [[0.0; LANES], [1.0; LANES]];
        let mut states = vec![
            State {
                allowed: [one; 2],
                is_known: false,
                prior: zero,
                from_children: one,
                to_parents: [one; 2],
                from_parents: [zero; 2]
            };
            self.informed
        ];
        for (node, allowed) in evidence {
            states[node].is_known = allowed[0] == !allowed[1];
            states[node].allowed =
                allowed.map(|bits| std::array::from_fn(|lane| f64::from(bits >> lane & 1)));
        }
        dispatch!(simd, _simd => {
            self.sweep_down(&mut states);
            for sweep in 0..if self.loopy { LOOPY_SWEEPS } else { 1 } {
                self.sweep_up(&mut states, sweep > 0);
                self.sweep_down(&mut states);
            }
        });
        Beliefs(states)
    }

    /// The probability of ALT at every node.
    pub fn posteriors(&self, simd: Level, beliefs: &Beliefs) -> Vec<Lanes> {
        let mut all = Vec::with_capacity(self.nodes.len());
        dispatch!(simd, _simd => {
            for state in &beliefs.0 {
                all.push(state.alt_without(&[1.0; LANES]));
            }
            for node in &self.nodes[self.informed..] {
                let parents = node.parents.map(|parent| parent.map_or([0.0; LANES], |own| all[own]));
                all.push(given_both(node, &parents));
            }
        });
        all
    }

    #[inline(always)]
    fn sweep_down(&self, states: &mut [State]) {
        for (place, node) in self.nodes[..self.informed].iter().enumerate() {
            let (earlier, rest) = states.split_at_mut(place);
            let state = &mut rest[0];
            for (side, parent) in node.parents.iter().enumerate() {
                state.from_parents[side] = match parent.map(|parent| &earlier[parent]) {
                    Some(parent) if parent.is_known => parent.allowed[1],
                    Some(parent) => parent.alt_without(&state.to_parents[side]),
                    None => continue,
                };
            }
            state.prior = given_both(node, &state.from_parents);
        }
    }

    #[inline(always)]
    fn sweep_up(&self, states: &mut [State], damped: bool) {
        states.iter_mut().for_each(|state| state.from_children = [1.0; LANES]);
        for (place, node) in self.nodes[..self.informed].iter().enumerate().rev() {
            let (earlier, rest) = states.split_at_mut(place);
            let state = &mut rest[0];
            for (side, parent) in node.parents.iter().enumerate() {
                let parent = parent.map(|parent| &mut earlier[parent]);
                let Some(parent) = parent.filter(|parent| !parent.is_known) else { continue };
                for lane in 0..LANES {
                    let [on_ref, on_alt] =
                        given_one(node, side, state.from_parents[1 - side][lane]);
                    let message = state.support(lane, on_alt) / state.support(lane, on_ref);
                    let message = if damped {
                        (message * state.to_parents[side][lane]).sqrt()
                    } else {
                        message
                    };
                    // An observed parent needs no message, and many of them could overflow.
                    let message = if parent.allowed[0][lane] == parent.allowed[1][lane] {
                        message
                    } else {
                        1.0
                    };
                    state.to_parents[side][lane] = message;
                    parent.from_children[lane] =
                        (parent.from_children[lane] * message).clamp(1.0 / MOST_ODDS, MOST_ODDS);
                }
            }
        }
    }
}

/// The probability of ALT when the parent on `side` has REF and when it has ALT, if the other has
/// ALT with probability `other`.
#[inline(always)]
fn given_one(node: &Node, side: usize, other: f64) -> [f64; 2] {
    let (own_step, other_step) = (1 + side, 2 - side);
    let mix = |cell: usize| {
        f64::from(node.alt[cell]) * (1.0 - other) + f64::from(node.alt[cell + other_step]) * other
    };
    [mix(0), mix(own_step)]
}

/// The probability of ALT when the parents have ALT with these probabilities.
#[inline(always)]
fn given_both(node: &Node, [first, second]: &[Lanes; 2]) -> Lanes {
    let mut alt = [0.0; LANES];
    for lane in 0..LANES {
        let [on_ref, on_alt] = given_one(node, 0, second[lane]);
        alt[lane] = on_ref + (on_alt - on_ref) * first[lane];
    }
    alt
}

impl State {
    /// How likely the evidence here and below is, if ALT has this probability.
    #[inline(always)]
    fn support(&self, lane: usize, alt: f64) -> f64 {
        (1.0 - alt) * self.allowed[0][lane] + alt * self.allowed[1][lane] * self.from_children[lane]
    }

    /// The probability of ALT, with one child's message taken out.
    #[inline(always)]
    fn alt_without(&self, message: &Lanes) -> Lanes {
        let mut probabilities = [0.0; LANES];
        for lane in 0..LANES {
            let alt = self.prior[lane] * self.allowed[1][lane] * self.from_children[lane];
            probabilities[lane] =
                alt / (alt + (1.0 - self.prior[lane]) * self.allowed[0][lane] * message[lane]);
        }
        probabilities
    }
}

impl Beliefs {
    pub fn log_likelihoods(&self, simd: Level) -> Lanes {
        let mut products = Products::new();
        dispatch!(simd, _simd => for state in &self.0 {
            products.multiply(|lane| {
                // A node counts its children's messages, and each edge then divides its own out.
                let edge = |side: usize| {
                    1.0 - state.from_parents[side][lane] * (1.0 - state.to_parents[side][lane])
                };
                state.support(lane, state.prior[lane]) / (edge(0) * edge(1))
            });
        });
        products.ln()
    }
}
