//! The phase that carries over from one window to the next.

use crate::data::{BitMatrix, Calls, FIRST_COLUMNS};

/// How a window's phasing lies against that of the window before, as a bit at each sample's first column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seam {
    /// The samples whose order of haplotypes follows from the window before.
    pub linked: Vec<u64>,
    /// Those of them that are the other way round there.
    pub crossed: Vec<u64>,
}

impl Seam {
    /// Turns the samples that are `exchanged` in the window before into those to exchange in this one.
    pub fn carry(&self, exchanged: &mut [u64]) {
        for ((exchanged, linked), crossed) in
            exchanged.iter_mut().zip(&self.linked).zip(&self.crossed)
        {
            *exchanged = *exchanged & linked ^ crossed;
        }
    }
}

/// The seam between `new`, a phasing of `calls`, and `old`, which starts `shift` sites earlier.
///
/// The last heterozygous site before the core decides, or else the first one in it. A sample whose
/// phase is given anywhere in the window keeps it.
pub(crate) fn seam(
    calls: &Calls<BitMatrix>,
    core_start: usize,
    new: &BitMatrix,
    old: &BitMatrix,
    shift: usize,
) -> Seam {
    let differing = |word: u64| (word ^ word >> 1) & FIRST_COLUMNS;
    let of_word = |word: usize| {
        let heterozygous = |site: usize| {
            let missing = calls.missing.row(site)[word];
            differing(calls.alleles.row(site)[word]) & !(missing | missing >> 1)
        };
        let given = (0..new.rows())
            .fold(0, |given, site| given | heterozygous(site) & !calls.unphased.row(site)[word]);
        let (mut linked, mut crossed) = (0, 0);
        let overlap = (old.rows() - shift).min(new.rows());
        for site in (0..core_start).rev().chain(core_start..overlap) {
            let deciding = heterozygous(site) & !given & !linked;
            crossed |= deciding & (new.row(site)[word] ^ old.row(site + shift)[word]);
            linked |= deciding;
        }
        (linked, crossed)
    };
    let (linked, crossed) = (0..new.stride()).map(of_word).unzip();
    Seam { linked, crossed }
}
