//! A first phasing, in one pass along the sites.
//!
//! Haplotypes are kept in the order of their matches so far, and an unknown allele follows those
//! next to it. Sampling cannot start from a random phase instead: the few carriers of a haplotype
//! would copy one another's scrambled versions of it for ever.

use crate::{
    Context, Result,
    data::{BitMatrix, Calls, ones},
};

/// The sites at the start that are first passed the other way, so that the order means something there.
const RUN_UP: usize = 200;

/// The places on each side of a haplotype that vote on its allele; the nearer counts twice.
const MARGIN: usize = 2;
const UNANIMOUS: i8 = 6;

fn around(votes: &[i8], place: usize) -> i8 {
    2 * (votes[place - 1] + votes[place + 1]) + votes[place - 2] + votes[place + 2]
}

/// The alleles of `calls`, phased and filled, with one row a site. `present` are the columns that
/// are haplotypes, and the pass may go `backwards`.
pub fn guess(
    calls: &Calls<BitMatrix>,
    present: &[u32],
    backwards: bool,
    context: &Context,
) -> Result<BitMatrix> {
    let (mut alleles, columns) = (calls.alleles.clone(), calls.alleles.columns());
    let (mut order, mut with_alt) = (present.to_vec(), present.to_vec());
    // By place in the order, with a margin: 1 for ALT, -1 for REF and 0 while it is not known.
    let (mut votes, mut places) = (vec![0_i8; order.len() + 2 * MARGIN], vec![MARGIN; columns]);
    let mut open = Vec::new();
    let sites = alleles.rows();
    for site in (0..RUN_UP.min(sites)).rev().chain(0..sites) {
        let site = if backwards { sites - 1 - site } else { site };
        context.check()?;
        for (place, &column) in (MARGIN..).zip(&order) {
            places[column as usize] = place;
            votes[place] = 2 * i8::from(calls.alleles.get(site, column as usize)) - 1;
        }
        let missing = || ones(calls.missing.row(site).iter().copied());
        let whole = |first: &usize| !calls.missing.get(site, first + 1);
        open.extend(ones(calls.unphased.row(site).iter().copied()).filter(whole));
        let is_present =
            |column: &usize| column.is_multiple_of(2) || !calls.haploid.get(site, column - 1);
        for column in
            open.iter().flat_map(|&first| [first, first + 1]).chain(missing().filter(is_present))
        {
            votes[places[column]] = 0;
        }
        // The clearest calls go first, and then have a say in the others.
        let mut least = UNANIMOUS;
        while !open.is_empty() {
            let before = open.len();
            open.retain(|&first| {
                let pair = [places[first], places[first + 1]];
                let lead = around(&votes, pair[0]) - around(&votes, pair[1]);
                if lead.abs() >= least {
                    let vote = if lead > 0 { 1 } else { -1 };
                    (votes[pair[0]], votes[pair[1]]) = (vote, -vote);
                    alleles.set(site, first, lead > 0);
                    alleles.set(site, first + 1, lead <= 0);
                }
                lead.abs() < least
            });
            least -= i8::from(4 * open.len() >= 3 * before && least > 0);
        }
        for column in missing() {
            let own = if is_present(&column) { column } else { column - 1 };
            alleles.set(site, column, around(&votes, places[own]) > 0);
        }
        let (mut refs, mut alts) = (0, 0);
        for index in 0..order.len() {
            let column = order[index];
            let alt = alleles.get(site, column as usize);
            (order[refs], with_alt[alts]) = (column, column);
            (refs, alts) = (refs + usize::from(!alt), alts + usize::from(alt));
        }
        order[refs..].copy_from_slice(&with_alt[..alts]);
    }
    Ok(alleles)
}
