//! The phase that carries over from one window to the next.

use crate::data::{BitMatrix, Calls, FIRST_COLUMNS, ones};

/// The first column of each sample that `new`, a phasing of `calls`, has the other way round from
/// `old`, which starts `shift` sites earlier.
///
/// The last heterozygous site before the core decides, or else the first one in it. A sample whose
/// phase is given anywhere in the window keeps it.
pub(crate) fn exchanged_samples(
    calls: &Calls<BitMatrix>,
    core_start: usize,
    new: &BitMatrix,
    old: &BitMatrix,
    shift: usize,
) -> Vec<usize> {
    let differing = |word: u64| (word ^ word >> 1) & FIRST_COLUMNS;
    let exchanged = |word: usize| {
        let heterozygous = |site: usize| {
            let missing = calls.missing.row(site)[word];
            differing(calls.alleles.row(site)[word]) & !(missing | missing >> 1)
        };
        let mut settled = (0..new.rows())
            .fold(0, |given, site| given | heterozygous(site) & !calls.unphased.row(site)[word]);
        let mut exchanged = 0;
        let overlap = (old.rows() - shift).min(new.rows());
        for site in (0..core_start).rev().chain(core_start..overlap) {
            let deciding = heterozygous(site) & !settled;
            exchanged |= deciding & (new.row(site)[word] ^ old.row(site + shift)[word]);
            settled |= deciding;
        }
        exchanged
    };
    ones((0..new.stride()).map(exchanged)).collect()
}
