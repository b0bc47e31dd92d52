//! Where an enzyme cuts a protein.

use std::ops::Range;

use crate::{
    Error, Result,
    params::{parameters, require_within},
};

/// The name, the residues that it cuts after, those that then block it, and those it cuts before.
const ENZYMES: [(&str, &str, &str, &str); 8] = [
    ("trypsin", "KR", "P", ""),
    ("trypsin/p", "KR", "", ""),
    ("lys-c", "K", "P", ""),
    ("lys-n", "", "", "K"),
    ("arg-c", "R", "P", ""),
    ("asp-n", "", "", "D"),
    ("glu-c", "DE", "P", ""),
    ("chymotrypsin", "FWYL", "P", ""),
];

const MAX_MISSED_CLEAVAGES: usize = 5;

parameters! {
    /// How proteins become peptides.
    pub struct DigestOptions {
        /// One of trypsin, trypsin/p, lys-c, lys-n, arg-c, asp-n, glu-c and chymotrypsin.
        enzyme: String = "trypsin".into(),
        /// The most cut sites that a peptide may hold, up to 5.
        missed_cleavages: usize = 0,
        /// The fewest residues in a peptide.
        min_length: usize = 6,
        /// The most residues in a peptide, up to 255.
        max_length: usize = 50,
        /// Also make the peptides of a protein that has lost its first methionine.
        clip_methionine: bool = false,
        /// Keep variant peptides that an unchanged protein also gives, taking I and L as one.
        keep_known: bool = false,
    }
}

impl DigestOptions {
    pub(super) fn check(&self) -> Result<()> {
        require_within("missed_cleavages", self.missed_cleavages, 0..=MAX_MISSED_CLEAVAGES)?;
        require_within("max_length", self.max_length, 1..=255)?;
        require_within("min_length", self.min_length, 1..=self.max_length)?;
        Digest::new(self).map(drop)
    }
}

pub(super) struct Digest<'a> {
    /// For each letter from A, one bit for each letter after it with a cut between the two.
    cuts: [u32; 26],
    options: &'a DigestOptions,
}

impl<'a> Digest<'a> {
    pub fn new(options: &'a DigestOptions) -> Result<Self> {
        let Some((_, after, unless, before)) =
            ENZYMES.iter().find(|enzyme| enzyme.0.eq_ignore_ascii_case(&options.enzyme))
        else {
            let names = ENZYMES.map(|enzyme| enzyme.0).join(", ");
            let name = &options.enzyme;
            return Err(Error::usage(format!(
                "unknown enzyme {name}; the known ones are: {names}"
            )));
        };
        let set = |letters: &str| letters.bytes().map(|letter| 1 << (letter - b'A')).sum::<u32>();
        let cuts = std::array::from_fn(|left| {
            set(before) | if set(after) >> left & 1 == 1 { !set(unless) } else { 0 }
        });
        Ok(Self { cuts, options })
    }

    /// Hands `visit` each peptide of a wanted length that holds residue `at`.
    #[inline]
    pub fn around(&self, protein: &[u8], at: usize, mut visit: impl FnMut(Range<usize>)) {
        let &DigestOptions { missed_cleavages, min_length, max_length, .. } = self.options;
        let is_edge = |&edge: &usize| {
            edge == 0
                || edge == protein.len()
                || self.cuts[usize::from(protein[edge - 1] - b'A')] >> (protein[edge] - b'A') & 1
                    == 1
        };
        let (mut ends, mut found) = ([0; MAX_MISSED_CLEAVAGES + 1], 0);
        let later = (at + 1..protein.len().min(at + max_length) + 1).filter(is_edge);
        for (slot, end) in ends[..=missed_cleavages].iter_mut().zip(later) {
            (*slot, found) = (end, found + 1);
        }
        let mut offer = |start: usize, missed: usize| {
            for &end in &ends[..found.min(missed_cleavages + 1 - missed)] {
                if (min_length..=max_length).contains(&(end - start)) {
                    visit(start..end);
                }
            }
        };
        let clips = self.options.clip_methionine && protein[0] == b'M';
        let mut missed = 0;
        for start in ((at + 1).saturating_sub(max_length)..at + 1).rev() {
            if is_edge(&start) {
                offer(start, missed);
                missed += 1;
                if missed > missed_cleavages {
                    break;
                }
            } else if clips && start == 1 {
                offer(start, missed);
            }
        }
    }
}
