//! A coding sequence, and where it lies in a genome.

use std::ops::Range;

use super::code::{UNKNOWN_BASE, base_of, complement};
use crate::{Error, Result, error::bail};

/// Before a bare sequence, the C of the Kozak consensus is assumed.
const ASSUMED_BEFORE: u8 = 1;

/// After one that lacks its stop codon, the T that starts every standard stop is assumed.
const ASSUMED_AFTER: u8 = 3;

/// The coding parts of a transcript on a chromosome.
#[derive(Clone, Debug, Default)]
pub struct Locus {
    /// The chromosome.
    pub chrom: String,
    /// Whether the gene is on the minus strand.
    pub reverse: bool,
    /// Each part counted from 0 with its end left out, and the number of its bases that come
    /// before its first whole codon.
    pub parts: Vec<(Range<u32>, u8)>,
}

/// A run of a coding sequence that is unbroken in the genome.
#[derive(Clone, Debug)]
pub struct Exon {
    /// Its place in the coding sequence, counted from 0.
    pub offsets: Range<u32>,
    /// The lowest position that it covers, counted from 1.
    pub start_bp: u32,
    /// The bases just outside its two ends, on the coding strand.
    pub(super) flanks: [u8; 2],
}

/// The coding sequence of one protein.
#[derive(Clone, Debug)]
pub struct Transcript {
    id: String,
    /// The name that it shares with its isoforms, which cross-validation keeps together.
    pub gene: String,
    /// Where it was read, for messages.
    pub source: String,
    pub(super) bases: Vec<u8>,
    pub(super) exons: Vec<Exon>,
    /// The chromosome, and whether the strand is minus.
    pub(super) strand: Option<(String, bool)>,
}

impl Transcript {
    /// A sequence from its first codon on, in either case, as DNA or RNA.
    pub fn new(id: &str, letters: &[u8]) -> Result<Self> {
        let bases = numbers(letters).map_err(|error| error.at(format!("record {id}")))?;
        let offsets = 0..bases.len().try_into().unwrap_or(u32::MAX);
        let exon = Exon { offsets, start_bp: 1, flanks: [ASSUMED_BEFORE, ASSUMED_AFTER] };
        Self::named(id, bases, vec![exon], None)
    }

    /// Splices a sequence out of the letters of its chromosome. One that starts within a codon is
    /// padded with unknown bases, which count in its positions.
    pub fn from_genome(id: &str, mut locus: Locus, chromosome: &[u8]) -> Result<Self> {
        locus.parts.sort_by_key(|part| part.0.start);
        locus.parts.dedup();
        if locus.reverse {
            locus.parts.reverse();
        }
        let phase = locus.parts.first().map_or(0, |part| usize::from(part.1) % 3);
        let (mut bases, mut exons) = (vec![UNKNOWN_BASE; (3 - phase) % 3], Vec::new());
        for (part, _) in locus.parts {
            let (start, end) = (part.start as usize, part.end as usize);
            if start >= end || end > chromosome.len() {
                bail!(
                    "record {id}: {}-{end} is not within the {} bases of {}; is the annotation of this assembly?",
                    start + 1,
                    chromosome.len(),
                    locus.chrom
                );
            }
            let letter = |at: Option<usize>| at.and_then(|at| chromosome.get(at)).unwrap_or(&b'N');
            let (before, after) = (letter(start.checked_sub(1)), letter(Some(end)));
            let mut run = numbers(&[&[*before], &chromosome[start..end], &[*after]].concat())
                .map_err(|error| error.at(format!("record {id}")))?;
            if locus.reverse {
                run = run.into_iter().rev().map(complement).collect();
            }
            let first = bases.len() as u32;
            bases.try_reserve(run.len())?;
            bases.extend(&run[1..run.len() - 1]);
            let flanks = [run[0], run[run.len() - 1]];
            exons.push(Exon {
                offsets: first..bases.len() as u32,
                start_bp: part.start + 1,
                flanks,
            });
        }
        Self::named(id, bases, exons, Some((locus.chrom, locus.reverse)))
    }

    fn named(
        id: &str,
        bases: Vec<u8>,
        exons: Vec<Exon>,
        strand: Option<(String, bool)>,
    ) -> Result<Self> {
        if id.is_empty() || id.contains(|c: char| c.is_whitespace() || c.is_control()) {
            bail!("the id {id:.40?} is empty or holds white space");
        }
        let (gene, source) = (id.to_owned(), String::new());
        Ok(Self { id: id.to_owned(), gene, source, bases, exons, strand })
    }

    /// The name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The chromosome, if it came from a genome.
    pub fn chrom(&self) -> Option<&str> {
        self.strand.as_ref().map(|strand| strand.0.as_str())
    }

    /// Whether it is on the minus strand of a genome.
    pub fn is_reverse(&self) -> bool {
        self.strand.as_ref().is_some_and(|strand| strand.1)
    }

    /// `+` or `-`.
    pub fn strand_sign(&self) -> char {
        if self.is_reverse() { '-' } else { '+' }
    }

    /// Its exons, in the order of the coding sequence. A bare sequence is one exon at position 1.
    pub fn exons(&self) -> &[Exon] {
        &self.exons
    }

    /// The position of a base that lies in an exon.
    pub(super) fn position_bp(&self, offset: u32) -> u32 {
        let exon = &self.exons[self.exons.partition_point(|exon| exon.offsets.end <= offset)];
        let Range { start, end } = exon.offsets;
        exon.start_bp + if self.is_reverse() { end - 1 - offset } else { offset - start }
    }

    /// The 5' and the 3' neighbour of every base.
    pub(super) fn neighbours(&self) -> [Vec<u8>; 2] {
        let [mut before, mut after] = [self.bases.clone(), self.bases.clone()];
        before.rotate_right(1);
        after.rotate_left(1);
        for exon in &self.exons {
            before[exon.offsets.start as usize] = exon.flanks[0];
            after[exon.offsets.end as usize - 1] = exon.flanks[1];
        }
        [before, after]
    }

    /// An error that names this record.
    pub(super) fn fault(&self, cause: impl std::fmt::Display) -> Error {
        let error = Error::input(format!("record {}: {cause}", self.id));
        if self.source.is_empty() { error } else { error.at(&self.source) }
    }
}

fn numbers(letters: &[u8]) -> Result<Vec<u8>> {
    if let Some(at) = letters.iter().position(|&letter| base_of(letter).is_none()) {
        bail!(
            "character {} is '{}', which is not a base; nucleotide sequences are needed",
            at + 1,
            letters[at].escape_ascii()
        );
    }
    let mut bases = Vec::new();
    bases.try_reserve_exact(letters.len())?;
    bases.extend(letters.iter().map(|&letter| base_of(letter).unwrap_or(UNKNOWN_BASE)));
    Ok(bases)
}
