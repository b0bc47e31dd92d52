//! Matching observed variants to the changes of coding sequences.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    BASES, Changes, UNKNOWN_BASE,
    changes::skip_or_fail,
    code::{base_of, complement},
};
use crate::{Context, Error, Result, data::chromosome_key, error::bail};

/// What the name and position of a variant refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinates {
    /// A transcript's id and a position in its coding sequence, with bases on the coding strand.
    Coding,
    /// A chromosome and a position, with bases on the plus strand. A name that is no chromosome
    /// with a transcript on it is tried as an id.
    Genome,
}

/// An exon on its chromosome.
struct Span {
    start_bp: u64,
    end_bp: u64,
    /// The furthest end of this span and those that start before it.
    reach_bp: u64,
    transcript: usize,
    first_offset: u64,
}

#[derive(Default)]
struct Counts {
    filtered: u64,
    not_single: u64,
    unknown_name: u64,
    outside: u64,
    wrong: u64,
    not_valid: u64,
}

/// Gathers observed variants one at a time. A variant counts once, however often it is given.
pub struct Observations<'a> {
    changes: &'a Changes,
    context: &'a Context,
    by_id: FxHashMap<&'a str, usize>,
    by_chrom: FxHashMap<String, Vec<Span>>,
    seen: Vec<u16>,
    counts: Counts,
}

impl<'a> Observations<'a> {
    /// Starts with none observed.
    pub fn new(changes: &'a Changes, context: &'a Context) -> Result<Self> {
        let mut by_chrom = FxHashMap::<_, Vec<Span>>::default();
        for (index, transcript) in changes.transcripts().iter().enumerate() {
            let Some(chrom) = transcript.chrom() else { continue };
            let spans = transcript.exons().iter().map(|exon| Span {
                start_bp: exon.start_bp.into(),
                end_bp: u64::from(exon.start_bp) + exon.offsets.len() as u64,
                reach_bp: 0,
                transcript: index,
                first_offset: exon.offsets.start.into(),
            });
            by_chrom.entry(chromosome_key(chrom)).or_default().extend(spans);
        }
        for spans in by_chrom.values_mut() {
            spans.sort_by_key(|span| span.start_bp);
            spans.iter_mut().fold(0, |reach, span| {
                span.reach_bp = span.end_bp.max(reach);
                span.reach_bp
            });
        }
        let by_id = changes.transcripts().iter().map(|t| t.id()).zip(0..).collect();
        let seen = crate::error::try_filled(0, changes.index.codons())?;
        Ok(Self { changes, context, by_id, by_chrom, seen, counts: Counts::default() })
    }

    /// Counts a record that failed its caller's filters.
    pub fn skip_filtered(&mut self) {
        self.counts.filtered += 1;
    }

    /// Adds one allele at a position counted from 1. Any but a single-base change is only counted.
    pub fn add(
        &mut self,
        coordinates: Coordinates,
        name: &str,
        position: u64,
        alleles: [&str; 2],
    ) -> Result<()> {
        let Some((shift, bases)) = single_base_change(alleles) else {
            self.counts.not_single += 1;
            return Ok(());
        };
        let position = position.saturating_add(shift);
        let on_genome = coordinates == Coordinates::Genome && !self.by_chrom.is_empty();
        let spans = on_genome.then(|| self.by_chrom.get(&chromosome_key(name))).flatten();
        let transcripts = self.changes.transcripts();
        let places: Vec<_> = match (spans, self.by_id.get(name)) {
            (Some(spans), _) => {
                let started = &spans[..spans.partition_point(|span| span.start_bp <= position)];
                let near = started.iter().rev().take_while(|span| span.reach_bp > position);
                let place = |span: &Span| match transcripts[span.transcript].is_reverse() {
                    true => (span.transcript, span.first_offset + span.end_bp - position, true),
                    false => {
                        (span.transcript, span.first_offset + position - span.start_bp + 1, false)
                    }
                };
                near.filter(|span| span.end_bp > position).map(place).collect()
            }
            (None, Some(&transcript)) => vec![(transcript, position, false)],
            (None, None) => {
                self.counts.unknown_name += 1;
                return Ok(());
            }
        };
        self.counts.outside += u64::from(places.is_empty());
        for (transcript, cds_position, turned) in places {
            let turn = |base: u8| if turned { complement(base) } else { base };
            let own = &transcripts[transcript].bases;
            let letter = |base: u8| char::from(BASES[usize::from(base)]);
            let offset = (cds_position as usize).wrapping_sub(1);
            let fault = match own.get(offset).map(|&base| turn(base)) {
                Some(base) if base != bases[0] && base != UNKNOWN_BASE => {
                    format!("the reference base is {}, not {}", letter(base), letter(bases[0]))
                }
                // The three places past the end may be a stop codon that the sequence lacks.
                None if offset >= own.len() + 3 => format!("it has only {} bases", own.len()),
                _ => {
                    self.mark(transcript, offset, bases.map(turn));
                    continue;
                }
            };
            let fault = Error::input(format!("{name} position {position}: {fault}"));
            let options = &self.changes.index.options;
            return skip_or_fail(fault, options, &mut self.counts.wrong, self.context);
        }
        Ok(())
    }

    fn mark(&mut self, transcript: usize, offset: usize, [reference, alternate]: [u8; 2]) {
        let index = &self.changes.index;
        let bit = 1 << (3 * (offset % 3) as u8 + alternate - u8::from(alternate > reference));
        match index.codons_of(transcript).nth(offset / 3) {
            Some(codon) if index.valid_bits(codon) & bit != 0 => self.seen[codon] |= bit,
            _ => self.counts.not_valid += 1,
        }
    }

    /// The changes with these observations, in place of any that they had.
    pub fn finish(self) -> Result<Changes> {
        let Self { counts, seen, context, .. } = self;
        let valid: u64 = seen.iter().map(|bits| u64::from(bits.count_ones())).sum();
        let mut changes = Changes { observed: Some(Arc::new(seen)), ..self.changes.clone() };
        changes.count("observed valid changes", valid);
        changes.count("observed changes that are not valid", counts.not_valid);
        for (what, number) in [
            ("variants that failed a filter", counts.filtered),
            ("indels, symbolic or other alleles that are no single-base change", counts.not_single),
            ("variants on a sequence that is not in the input", counts.unknown_name),
            ("variants outside coding sequences", counts.outside),
            ("variants with a wrong reference base or position", counts.wrong),
        ] {
            changes.count_skipped(what, number, context);
        }
        if valid == 0 {
            bail!(
                "no variant is a valid change of the sequences; their names must be ids such as {}, or chromosomes if a genome and its annotation are given",
                changes.transcripts()[0].id()
            );
        }
        Ok(changes)
    }
}

/// The offset and the two bases of the one place where alleles differ, if there is just one.
fn single_base_change([reference, alternate]: [&str; 2]) -> Option<(u64, [u8; 2])> {
    let pairs = reference.bytes().zip(alternate.bytes()).map(|(a, b)| [base_of(a), base_of(b)]);
    let mut differences = (0..).zip(pairs).filter(|(_, [from, to])| from != to);
    match (differences.next()?, differences.next()) {
        ((shift, [Some(from @ 0..4), Some(to @ 0..4)]), None) => {
            (reference.len() == alternate.len()).then_some((shift, [from, to]))
        }
        _ => None,
    }
}
