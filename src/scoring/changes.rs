//! Every possible change of a set of coding sequences, held as one number for each codon.

use std::{ops::Range, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{
    CHANGES_PER_CODON, Change, ChangeId, Codon, GeneticCode, Transcript, code::STOP,
    model::each_change,
};
use crate::{
    Context, Result, Table,
    error::bail,
    params::{parameters, require_within},
};

/// So that a [`ChangeId`] fits 32 bits.
const MAX_CODONS: usize = 400_000_000;

/// The kind of a codon that is not scored.
const NO_KIND: u32 = u32::MAX;

/// The transcripts whose codons are described at once.
const BATCH_TRANSCRIPTS: usize = 512;

const CPG_REACH: usize = 150;

/// What becomes of the first codon of each sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Initiator {
    /// It is scored like any other.
    Keep,
    /// It has no changes.
    Drop,
}

parameters! {
    /// Which changes count.
    pub struct ChangeOptions {
        /// The number of an NCBI genetic code.
        genetic_code: u8 = 1,
        /// Whether to keep or drop the first codon of each sequence.
        initiator: Initiator = Initiator::Keep,
        /// A change that shifts the mass by no more than this many daltons is undetectable.
        mass_tolerance: f64 = 0.0,
        /// Skip and count broken frames and wrong reference bases, in place of failing.
        skip_broken: bool = false,
    }
}

/// A number of things met in the input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub what: &'static str,
    pub number: u64,
}

/// How often each change of each kind of codon is valid, and how often it was seen.
#[derive(Clone)]
pub(super) struct Tally {
    pub possible: Vec<f64>,
    pub observed: Vec<f64>,
}

pub(super) struct Index {
    pub transcripts: Vec<Transcript>,
    /// The first codon of each transcript, then the number of codons.
    starts: Vec<u32>,
    /// The amino acid of each codon.
    residues: Vec<u8>,
    /// The place in `kinds` of each codon.
    kind_of: Vec<u32>,
    pub kinds: Vec<Codon>,
    /// One bit for each valid change of each kind.
    valid: Vec<u16>,
    pub code: GeneticCode,
    pub options: ChangeOptions,
}

/// The valid changes of some coding sequences, and which of them were observed. Clones share memory.
#[derive(Clone)]
pub struct Changes {
    pub(super) index: Arc<Index>,
    /// One bit for each observed change of each codon.
    pub(super) observed: Option<Arc<Vec<u16>>>,
    pub(super) counts: Vec<Count>,
}

impl Changes {
    /// Checks the frame of each transcript, and finds its changes.
    pub fn new(
        transcripts: Vec<Transcript>,
        options: &ChangeOptions,
        context: &Context,
    ) -> Result<Self> {
        require_within("mass_tolerance", options.mass_tolerance, 0.0..=100.0)?;
        let code = GeneticCode::new(options.genetic_code)?;
        let mut ids = FxHashSet::default();
        if let Some(repeat) = transcripts.iter().find(|transcript| !ids.insert(transcript.id())) {
            return Err(repeat.fault("an earlier record has this id; give each its own"));
        }
        let codons: usize = transcripts.iter().map(|transcript| transcript.bases.len() / 3).sum();
        if codons > MAX_CODONS {
            bail!("{codons} codons are more than the limit of {MAX_CODONS}");
        }
        let (mut starts, mut residues, mut whole) = (vec![0], Vec::new(), Vec::new());
        residues.try_reserve_exact(codons)?;
        let mut broken = 0;
        context.stage("translating", 0);
        let proteins = context.map_each(&transcripts, |one| Ok(protein(one, &code)))?;
        for (transcript, protein) in transcripts.into_iter().zip(proteins) {
            match protein {
                Ok(protein) => {
                    residues.extend(protein);
                    starts.push(residues.len() as u32);
                    whole.push(transcript);
                }
                Err(fault) => skip_or_fail(fault, options, &mut broken, context)?,
            }
        }
        let mut index = Index {
            transcripts: whole,
            starts,
            residues,
            kind_of: Vec::new(),
            kinds: Vec::new(),
            valid: Vec::new(),
            code,
            options: options.clone(),
        };
        index.sort_into_kinds(context)?;

        let unknown = index.residues.iter().filter(|&&residue| residue == b'X').count();
        let valid = index.kind_of.iter().filter_map(|&kind| index.valid.get(kind as usize));
        let valid: u64 = valid.map(|bits| u64::from(bits.count_ones())).sum();
        let scored = index.kind_of.iter().filter(|&&kind| kind != NO_KIND).count();
        let sequences = index.transcripts.len();
        let mut changes = Self { index: Arc::new(index), observed: None, counts: Vec::new() };
        changes.count("sequences", sequences as u64);
        changes.count("codons", scored as u64);
        changes.count("valid changes", valid);
        changes.count_skipped("sequences with a broken frame", broken, context);
        changes.count_skipped("codons with an unknown base or a gap", unknown as u64, context);
        if valid == 0 {
            bail!("the sequences have no valid change");
        }
        Ok(changes)
    }

    pub(super) fn count(&mut self, what: &'static str, number: u64) {
        self.counts.retain(|count| count.what != what);
        self.counts.push(Count { what, number });
    }

    /// Counts things that were left out, and warns of them if there are any.
    pub(crate) fn count_skipped(&mut self, what: &'static str, number: u64, context: &Context) {
        self.count(what, number);
        if number > 0 {
            context.warn(format!("skipped {number} {what}"));
        }
    }

    /// What was read and what was skipped: `what`, `count`.
    pub fn counts_table(&self) -> Table {
        Table::new()
            .text("what", self.counts.iter().map(|count| count.what))
            .integer("count", self.counts.iter().map(|count| count.number))
    }

    /// The number in one row of [`counts_table`](Self::counts_table).
    pub fn counted(&self, what: &str) -> Option<u64> {
        self.counts.iter().find(|count| count.what == what).map(|count| count.number)
    }

    /// The transcripts, without any that were skipped.
    pub fn transcripts(&self) -> &[Transcript] {
        &self.index.transcripts
    }

    /// The protein of a transcript, with `X` for a codon that has an unknown base.
    pub fn protein(&self, transcript: usize) -> &[u8] {
        &self.index.residues[self.index.codons_of(transcript)]
    }

    /// Whether every transcript has a place in a genome.
    pub fn has_genome(&self) -> bool {
        self.transcripts().iter().all(|transcript| transcript.chrom().is_some())
    }

    /// Whether observed variants were added.
    pub fn has_observed(&self) -> bool {
        self.observed.is_some()
    }

    /// Whether a change was observed.
    pub fn is_observed(&self, id: ChangeId) -> bool {
        self.observed.as_ref().is_some_and(|bits| bits[id.codon()] >> id.change() & 1 == 1)
    }

    /// Describes a change, whose `id` came from these changes.
    #[inline]
    pub fn get(&self, id: ChangeId) -> Change<'_> {
        let index = &*self.index;
        let transcript = index.starts.partition_point(|&start| start as usize <= id.codon()) - 1;
        Change {
            transcript: &index.transcripts[transcript],
            transcript_index: transcript,
            residue: id.codon() - index.starts[transcript] as usize,
            codon: &index.kinds[index.kind_of[id.codon()] as usize],
            change: id.change(),
        }
    }

    /// As [`Change::amino_acids`], without the search for the transcript.
    pub(super) fn amino_acids(&self, id: ChangeId) -> [u8; 2] {
        self.index.kinds[self.index.kind_of[id.codon()] as usize].amino_acids(id.change())
    }

    /// The place of a change in an array over kinds of codon.
    pub(super) fn cell(&self, id: ChangeId) -> usize {
        CHANGES_PER_CODON * self.index.kind_of[id.codon()] as usize + id.change()
    }

    /// Hands `visit` each valid change of a transcript in order, with its [`cell`](Self::cell).
    #[inline]
    pub(super) fn visit(&self, transcript: usize, mut visit: impl FnMut(ChangeId, usize)) {
        for codon in self.index.codons_of(transcript) {
            let kind = self.index.kind_of[codon] as usize;
            let mut bits = self.index.valid_bits(codon);
            while bits != 0 {
                let change = bits.trailing_zeros() as usize;
                visit(ChangeId::new(codon, change), CHANGES_PER_CODON * kind + change);
                bits &= bits - 1;
            }
        }
    }

    /// The tally of the transcripts that pass `test`.
    pub(super) fn tally(&self, test: impl Fn(usize) -> bool) -> Tally {
        let index = &*self.index;
        let mut codons = vec![0_u32; index.kinds.len()];
        let mut observed = vec![0.0; CHANGES_PER_CODON * codons.len()];
        let chosen = (0..index.transcripts.len()).filter(|&transcript| test(transcript));
        for codon in chosen.flat_map(|transcript| index.codons_of(transcript)) {
            let kind = index.kind_of[codon] as usize;
            let Some(count) = codons.get_mut(kind) else { continue };
            *count += 1;
            let seen = self.observed.as_ref().map_or(0, |bits| bits[codon]);
            for change in (0..CHANGES_PER_CODON).take_while(|change| seen >> change != 0) {
                observed[CHANGES_PER_CODON * kind + change] += f64::from(seen >> change & 1);
            }
        }
        let possible = codons.iter().zip(&index.valid).flat_map(|(&count, &bits)| {
            (0..CHANGES_PER_CODON).map(move |c| f64::from(count * u32::from(bits >> c & 1)))
        });
        Tally { possible: possible.collect(), observed }
    }
}

impl Index {
    pub fn codons_of(&self, transcript: usize) -> Range<usize> {
        self.starts[transcript] as usize..self.starts[transcript + 1] as usize
    }

    pub fn codons(&self) -> usize {
        self.residues.len()
    }

    pub fn valid_bits(&self, codon: usize) -> u16 {
        self.valid.get(self.kind_of[codon] as usize).copied().unwrap_or(0)
    }

    fn sort_into_kinds(&mut self, context: &Context) -> Result<()> {
        context.stage("indexing", self.transcripts.len() as u64);
        self.kind_of.try_reserve_exact(self.residues.len())?;
        let mut known = FxHashMap::default();
        for first in (0..self.transcripts.len()).step_by(BATCH_TRANSCRIPTS) {
            let count = BATCH_TRANSCRIPTS.min(self.transcripts.len() - first);
            for key in context.map(count, |at| Ok(self.keys(first + at)))?.into_iter().flatten() {
                let kind = key.map_or(NO_KIND, |key| {
                    *known.entry(key).or_insert_with(|| {
                        self.kinds.push(key.codon(&self.code));
                        self.kinds.len() as u32 - 1
                    })
                });
                self.kind_of.push(kind);
            }
            context.advance(count as u64)?;
        }
        self.valid = vec![0; self.kinds.len()];
        for (cell, (codon, change)) in each_change(&self.kinds).enumerate() {
            let valid = codon.is_valid(change, self.options.mass_tolerance);
            self.valid[cell / CHANGES_PER_CODON] |= u16::from(valid) << change;
        }
        Ok(())
    }

    fn keys(&self, transcript: usize) -> Vec<Option<Key>> {
        let protein = &self.residues[self.codons_of(transcript)];
        let bases = &self.transcripts[transcript].bases[..3 * protein.len()];
        let [before, after] = self.transcripts[transcript].neighbours();
        let mut cpg_before = vec![0; bases.len() + 1];
        for (at, pair) in bases.windows(2).enumerate() {
            cpg_before[at + 2] = cpg_before[at + 1] + usize::from(pair == [1, 2]);
        }
        let key = |(residue, &amino_acid): (usize, &u8)| {
            if amino_acid == b'X' || (residue == 0 && self.options.initiator == Initiator::Drop) {
                return None;
            }
            let at = 3 * residue;
            let (low, high) = (at.saturating_sub(CPG_REACH), (at + 3 + CPG_REACH).min(bases.len()));
            let level = (50 * (cpg_before[high] - cpg_before[low]) / (high - low)).min(7) as u8;
            let trio = |bases: &[u8]| [bases[at], bases[at + 1], bases[at + 2]];
            let starts = residue == 0 && amino_acid == b'M' && self.code.has_other_starts();
            Some(Key([
                trio(bases),
                trio(&before),
                trio(&after),
                [level, amino_acid, starts.into()],
            ]))
        };
        protein.iter().enumerate().map(key).collect()
    }
}

/// The part of a [`Codon`] that decides the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([[u8; 3]; 4]);

impl std::hash::Hash for Key {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self.0.as_flattened());
    }
}

impl Key {
    fn codon(self, code: &GeneticCode) -> Codon {
        let Self([bases, before, after, [cpg_level, amino_acid, starts]]) = self;
        let mut codon = Codon { before, after, cpg_level, amino_acid, ..Codon::new(bases, code) };
        for change in 0..CHANGES_PER_CODON {
            if starts == 1 && code.is_other_start(codon.changed(change)) {
                codon.changed_amino_acids[change] = b'M';
            }
        }
        codon
    }
}

fn protein(transcript: &Transcript, code: &GeneticCode) -> Result<Vec<u8>> {
    let (codons, rest) = transcript.bases.as_chunks();
    if codons.is_empty() || !rest.is_empty() {
        let length = transcript.bases.len();
        return Err(transcript.fault(format!("broken frame: {length} bases are not whole codons")));
    }
    let protein = code.protein(codons);
    match protein.iter().position(|&residue| residue == STOP) {
        Some(at) => Err(transcript.fault(format!(
            "broken frame, or the wrong genetic code: codon {} of {} is a stop",
            at + 1,
            codons.len()
        ))),
        None => Ok(protein),
    }
}

/// Fails with `fault`, or counts it if such faults are skipped. The first few are named.
pub(super) fn skip_or_fail(
    fault: crate::Error,
    options: &ChangeOptions,
    count: &mut u64,
    context: &Context,
) -> Result<()> {
    const NAMED: u64 = 10;
    if !options.skip_broken {
        bail!("{fault}; correct it, or set skip_broken=true to leave such records out");
    }
    *count += 1;
    if *count <= NAMED {
        context.warn(fault.to_string());
    }
    Ok(())
}
