//! Pearl's belief propagation on a greedy model's graph, for 16 haplotypes at a time.
//!
//! Messages are odds of ALT. One sweep up and one down is exact on a tree. With two parents there
//! are loops, so sweeps repeat with damping, and the likelihood is Bethe's approximation. That is
//! still exact when the parents of every observed site are observed.

use std::collections::BTreeSet;

use fearless_simd::{Level, dispatch};

use super::Node;
use crate::{haplotype::lanes::LANES, stats::Product};

const LOOPY_SWEEPS: usize = 8;

/// Odds stay within this and its reciprocal, so that their products are finite.
const MOST_ODDS: f64 = 1e140;

type Lanes = [f64; LANES];

/// Some nodes with all their ancestors, in order, with parents numbered among them.
pub struct Network {
    pub nodes: Vec<Node>,
    loopy: bool,
}

#[derive(Clone, Copy)]
struct State {
    /// 1 or 0 for whether the evidence allows REF, and ALT.
    allowed: [Lanes; 2],
    /// The probability of ALT given what the parents say.
    prior: Lanes,
    /// The product of the children's messages.
    from_children: Lanes,
    to_parents: [Lanes; 2],
    /// Each parent's probability of ALT, leaving out what this node says of it.
    from_parents: [Lanes; 2],
}

pub struct Beliefs(Vec<State>);

impl Network {
    /// The ancestors of the nodes at `places`, and the new places of those.
    pub fn of_ancestors(all: &[Node], places: Vec<usize>) -> (Self, Vec<usize>) {
        let mut waiting = BTreeSet::from_iter(places.iter().copied());
        let mut kept = Vec::new();
        while let Some(place) = waiting.pop_last() {
            waiting.extend(all[place].parents.into_iter().flatten());
            kept.push(place);
        }
        kept.reverse();
        let renumber = |place: usize| kept.partition_point(|&other| other < place);
        let nodes: Vec<_> = kept
            .iter()
            .map(|&place| Node {
                parents: all[place].parents.map(|parent| parent.map(renumber)),
                ..all[place]
            })
            .collect();
        (
            Self { loopy: nodes.iter().any(|node| node.parents[1].is_some()), nodes },
            places.into_iter().map(renumber).collect(),
        )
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
                prior: zero,
                from_children: one,
                to_parents: [one; 2],
                from_parents: [zero; 2]
            };
            self.nodes.len()
        ];
        for (node, allowed) in evidence {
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

    #[inline(always)]
    fn sweep_down(&self, states: &mut [State]) {
        for (place, node) in self.nodes.iter().enumerate() {
            let (earlier, rest) = states.split_at_mut(place);
            let state = &mut rest[0];
            for (side, parent) in node.parents.iter().enumerate() {
                if let Some(parent) = parent {
                    state.from_parents[side] =
                        earlier[*parent].alt_without(&state.to_parents[side]);
                }
            }
            for lane in 0..LANES {
                let [on_ref, on_alt] = given_one(node, 0, state.from_parents[1][lane]);
                state.prior[lane] = on_ref + (on_alt - on_ref) * state.from_parents[0][lane];
            }
        }
    }

    #[inline(always)]
    fn sweep_up(&self, states: &mut [State], damped: bool) {
        states.iter_mut().for_each(|state| state.from_children = [1.0; LANES]);
        for (place, node) in self.nodes.iter().enumerate().rev() {
            let (earlier, rest) = states.split_at_mut(place);
            let state = &mut rest[0];
            for (side, parent) in node.parents.iter().enumerate() {
                let Some(parent) = parent.map(|parent| &mut earlier[parent]) else { continue };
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
    pub fn alt(&self, node: usize) -> [f32; LANES] {
        self.0[node].alt_without(&[1.0; LANES]).map(|probability| probability as f32)
    }

    pub fn log_likelihoods(&self) -> [f64; LANES] {
        std::array::from_fn(|lane| {
            let mut product = Product::default();
            for state in &self.0 {
                // A node counts its children's messages, and each edge then divides its own out.
                let edge = |side: usize| {
                    1.0 - state.from_parents[side][lane] * (1.0 - state.to_parents[side][lane])
                };
                product.multiply(state.support(lane, state.prior[lane]) / (edge(0) * edge(1)));
            }
            product.ln()
        })
    }
}
