//! The tag set of greatest entropy under a Markov chain, by dynamic programming (Nicolas, Sun and
//! Li 2006).
//!
//! A set's entropy is the sum of each tag's given the tag before it. The chain forgets a site after
//! a while, and all tags further back than that are alike, so the cost is O(count × sites × memory)
//! in place of the paper's O(count × sites²).

use crate::{Context, Result, error::try_filled, stats::entropy_bits};

/// Two sites count as independent when one moves the other's probability by less than this.
const FORGOTTEN: f64 = 1e-9;

struct Entropies {
    /// Each site's own.
    alone: Vec<f64>,
    /// Each site's given the one before it, the one before that, and so on while they matter.
    given: Vec<Vec<f64>>,
}

impl Entropies {
    fn new(to_alt: &[[f64; 2]]) -> Self {
        let mut frequencies: Vec<f64> = Vec::new();
        for [from_ref, from_alt] in to_alt {
            frequencies.push(from_ref + (from_alt - from_ref) * frequencies.last().unwrap_or(&0.5));
        }
        let given = |site: usize| {
            let (mut entropies, mut alt) = (Vec::new(), to_alt[site]);
            for earlier in (0..site).rev() {
                if (alt[1] - alt[0]).abs() < FORGOTTEN {
                    break;
                }
                entropies.push(
                    (1.0 - frequencies[earlier]) * entropy_bits(alt[0])
                        + frequencies[earlier] * entropy_bits(alt[1]),
                );
                alt = to_alt[earlier].map(|via_alt| alt[0] + (alt[1] - alt[0]) * via_alt);
            }
            entropies
        };
        Self {
            given: (0..to_alt.len()).map(given).collect(),
            alone: frequencies.into_iter().map(entropy_bits).collect(),
        }
    }

    fn of(&self, site: usize, earlier: Option<usize>) -> f64 {
        *earlier
            .and_then(|earlier| self.given[site].get(site - earlier - 1))
            .unwrap_or(&self.alone[site])
    }
}

/// The best `count` sites of a chain with these probabilities of ALT after REF and after ALT, each
/// with its gain in bits. The set is the best as a whole; within it, the order is greedy.
pub fn best_tags(
    to_alt: &[[f64; 2]],
    count: usize,
    context: &Context,
) -> Result<Vec<(usize, f64)>> {
    let (entropies, sites, count) = (Entropies::new(to_alt), to_alt.len(), count.min(to_alt.len()));
    if count == 0 {
        return Ok(Vec::new());
    }
    context.stage("tagging", count as u64);
    let better = |a: (f64, usize), b: (f64, usize)| if b.0 > a.0 { b } else { a };
    // For sets of each size that end at each site: the greatest entropy, and the tag before.
    let mut best = entropies.alone.clone();
    let mut before = try_filled(0_u32, count.saturating_mul(sites))?;
    for before in before.chunks_mut(sites).skip(1) {
        let mut leaders = vec![(f64::NEG_INFINITY, 0)];
        (0..sites).for_each(|site| leaders.push(better(leaders[site], (best[site], site))));
        for site in (0..sites).rev() {
            let (distant, leader) = leaders[site - entropies.given[site].len()];
            let near = entropies.given[site]
                .iter()
                .zip((0..site).rev())
                .map(|(bits, earlier)| (best[earlier] + bits, earlier));
            let (bits, earlier) = near.fold((distant + entropies.alone[site], leader), better);
            (best[site], before[site]) = (bits, earlier as u32);
        }
        context.advance(1)?;
    }
    let mut waiting = vec![best.into_iter().zip(0..).fold((f64::NEG_INFINITY, 0), better).1];
    before
        .chunks(sites)
        .skip(1)
        .rev()
        .for_each(|before| waiting.push(before[waiting[waiting.len() - 1]] as usize));

    let (mut placed, mut ranked) = (std::collections::BTreeSet::new(), Vec::new());
    while !waiting.is_empty() {
        let gain = |&site: &usize| {
            let (earlier, later) =
                (placed.range(..site).next_back().copied(), placed.range(site..).next().copied());
            entropies.of(site, earlier)
                + later.map_or(0.0, |later| {
                    entropies.of(later, Some(site)) - entropies.of(later, earlier)
                })
        };
        let (gain, index) = waiting.iter().map(gain).zip(0..).fold((f64::NEG_INFINITY, 0), better);
        placed.insert(waiting[index]);
        ranked.push((waiting.remove(index), gain));
    }
    Ok(ranked)
}
