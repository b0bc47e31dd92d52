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
            return Err(Error::unknown("enzyme", &options.enzyme, ENZYMES.map(|enzyme| enzyme.0)));
        };
        let set = |letters: &str| letters.bytes().map(|letter| 1 << (letter - b'A')).sum::<u32>();
        let cuts = std::array::from_fn(|left| {
            set(before) | if set(after) >> left & 1 == 1 { !set(unless) } else { 0 }
        });
        Ok(Self { cuts, options })
    }

    /// Whether the protein ends, or is cut, before the residue `edge`.
    #[inline]
    fn is_edge(&self, protein: &[u8], edge: usize) -> bool {
        edge == 0
            || edge == protein.len()
            || self.cuts[usize::from(protein[edge - 1] - b'A')] >> (protein[edge] - b'A') & 1 == 1
    }

    fn clips(&self, protein: &[u8]) -> bool {
        self.options.clip_methionine && protein[0] == b'M'
    }

    /// Hands `visit` each peptide that is new when residue `at` changes: those that hold it, and
    /// those on the other side of a cut that the change makes.
    #[inline]
    pub fn changed(&self, old: &[u8], new: &[u8], at: usize, mut visit: impl FnMut(Range<usize>)) {
        self.around(new, at, &mut visit);
        if self.is_edge(new, at) && !self.is_edge(old, at) {
            self.around(new, at - 1, |span| {
                if span.end == at {
                    visit(span);
                }
            });
        }
        let starts_after = |own: &[u8]| self.is_edge(own, at + 1) || (at == 0 && self.clips(own));
        if starts_after(new) && !starts_after(old) {
            self.around(new, at + 1, |span| {
                if span.start == at + 1 {
                    visit(span);
                }
            });
        }
    }

    /// Hands `visit` each peptide of a wanted length that holds residue `at`.
    #[inline]
    pub fn around(&self, protein: &[u8], at: usize, mut visit: impl FnMut(Range<usize>)) {
        let &DigestOptions { missed_cleavages, min_length, max_length, .. } = self.options;
        let is_edge = |&edge: &usize| self.is_edge(protein, edge);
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
        let clips = self.clips(protein);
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
