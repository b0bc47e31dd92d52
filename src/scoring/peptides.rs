//! The peptides of changed proteins.
//!
//! The changes that are kept choose the peptides. Every change, kept or not, is then tried against
//! them, so that a peptide names all its origins. A peptide is held as a place in a protein.

use std::{hash::BuildHasher, ops::Range};

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{ChangeId, Changes, DigestOptions, Scores, digest::Digest};
use crate::{Context, Result, Table};

/// The transcripts that are digested at once.
const BATCH_TRANSCRIPTS: usize = 256;

/// One peptide of one change.
#[derive(Clone, Copy)]
struct Origin {
    hash: u64,
    id: ChangeId,
    /// The place of the changed residue, counted from the peptide's first. It is -1 or `length` in
    /// a peptide on the other side of a new cut site.
    lead: i16,
    length: u8,
}

impl Origin {
    fn sequence(&self, changes: &Changes) -> Vec<u8> {
        let change = changes.get(self.id);
        let start = change.residue.wrapping_add_signed((-self.lead).into());
        let mut sequence =
            changes.protein(change.transcript_index)[start..][..self.length.into()].to_vec();
        if let Some(changed) = usize::try_from(self.lead).ok().and_then(|at| sequence.get_mut(at)) {
            *changed = change.amino_acids()[1];
        }
        sequence
    }
}

/// A peptide that holds a changed residue, or that a change cuts loose.
#[derive(Clone, Debug, PartialEq)]
pub struct Peptide {
    /// The residues.
    pub sequence: String,
    /// The sum of the posteriors of its origins.
    pub posterior: f64,
    /// The changes that give it, in the order of the input.
    pub origins: Vec<ChangeId>,
}

impl Peptide {
    /// Its origins, as in `HBB:c.21G>C:p.Glu7Asp,HBB:c.21G>T:p.Glu7Asp`. `id_of` names each
    /// transcript, given its place in the input.
    pub fn origin_names<'a>(&self, changes: &Changes, id_of: impl Fn(usize) -> &'a str) -> String {
        let mut names = String::new();
        for change in self.origins.iter().map(|&id| changes.get(id)) {
            names.extend([id_of(change.transcript_index), ":"]);
            change.push_hgvs_coding(&mut names);
            names.push(':');
            change.push_hgvs_protein(&mut names);
            names.push(',');
        }
        names.pop();
        names
    }
}

/// Distinct variant peptides, the likeliest first.
pub struct Peptides<'a> {
    changes: &'a Changes,
    origins: Vec<Origin>,
    /// The posterior of each peptide, and its run of `origins`.
    runs: Vec<(f64, Range<usize>)>,
}

impl<'a> Peptides<'a> {
    pub(super) fn new(
        scores: &'a Scores,
        options: &DigestOptions,
        context: &Context,
    ) -> Result<Self> {
        let (changes, posterior) = (scores.changes(), &scores.posteriors()[0]);
        let digest = Digest::new(options)?;
        let place = |id: ChangeId| (posterior.level(id), id);
        let last = scores.ranked().last().map(|&id| place(id));
        let is_kept = |id: ChangeId| Some(place(id)) <= last;

        let mut origins = digest_changes(changes, &digest, is_kept, |_| true, context)?;
        let with_peptide = origins.chunk_by(|a, b| a.id == b.id).count();
        if changes.counted("valid changes") != Some(scores.ranked().len() as u64) {
            let mut wanted = FxHashSet::default();
            wanted.try_reserve(origins.len())?;
            wanted.extend(origins.iter().map(|origin| origin.hash));
            let is_wanted = |hash: u64| wanted.contains(&hash);
            let others = digest_changes(changes, &digest, |id| !is_kept(id), is_wanted, context)?;
            origins.try_reserve_exact(others.len())?;
            origins.extend(others);
        }
        origins.sort_unstable_by_key(|origin| (origin.hash, origin.id, origin.lead));
        // A run of one residue can give a peptide twice from one change.
        origins.dedup_by(|a, b| {
            (a.hash, a.id) == (b.hash, b.id) && a.sequence(changes) == b.sequence(changes)
        });

        context.stage("merging", 0);
        let known = match options.keep_known {
            true => FxHashSet::default(),
            false => unchanged_peptides(changes, &digest, context)?,
        };
        let (mut runs, mut start, mut dropped) = (Vec::new(), 0, 0);
        while let Some(&first) = origins.get(start) {
            let sequence = first.sequence(changes);
            // Hashes can collide, so the origins of this sequence are moved to the front of their run.
            let mut end = start + 1;
            for next in start + 1..origins.len() {
                if origins[next].hash != first.hash {
                    break;
                } else if origins[next].sequence(changes) == sequence {
                    origins[end..=next].rotate_right(1);
                    end += 1;
                }
            }
            let ids = origins[start..end].iter().map(|origin| origin.id);
            if known.contains(&as_leucine(&sequence)) {
                dropped += 1;
            } else if ids.clone().any(is_kept) {
                runs.try_reserve(1)?;
                runs.push((ids.map(|id| posterior.of(id)).sum::<f64>(), start..end));
                if runs.len().is_multiple_of(1 << 16) {
                    context.check()?;
                }
            }
            start = end;
        }
        runs.sort_unstable_by(|a, b| {
            let place = |run: &Range<usize>| {
                let first = &origins[run.start];
                (first.id, first.lead, first.length)
            };
            b.0.total_cmp(&a.0).then_with(|| place(&a.1).cmp(&place(&b.1)))
        });

        let without = scores.ranked().len() - with_peptide;
        if without > 0 {
            let DigestOptions { min_length, max_length, .. } = options;
            context.warn(format!(
                "skipped {without} changes that give no peptide of {min_length} to {max_length} known residues"
            ));
        }
        if dropped > 0 {
            context
                .warn(format!("skipped {dropped} peptides that an unchanged protein also gives"));
        }
        Ok(Self { changes, origins, runs })
    }

    /// The number of peptides.
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The peptide of a rank below [`len`](Self::len).
    pub fn get(&self, rank: usize) -> Peptide {
        let (posterior, run) = self.runs[rank].clone();
        let origins = &self.origins[run];
        Peptide {
            sequence: origins[0].sequence(self.changes).into_iter().map(char::from).collect(),
            posterior,
            origins: origins.iter().map(|origin| origin.id).collect(),
        }
    }

    /// The columns `peptide`, `posterior` and `origins`.
    pub fn table(&self, context: &Context) -> Result<Table> {
        let id_of = |transcript: usize| self.changes.transcripts()[transcript].id();
        Table::in_pieces(self.len(), context, |ranks| {
            let rows: Vec<_> = ranks.map(|rank| self.get(rank)).collect();
            Table::new()
                .text("peptide", rows.iter().map(|row| &row.sequence))
                .real("posterior", rows.iter().map(|row| row.posterior))
                .text("origins", rows.iter().map(|row| row.origin_names(self.changes, id_of)))
        })
    }
}

/// The wanted peptides of the chosen changes, in the order of the input.
fn digest_changes(
    changes: &Changes,
    digest: &Digest,
    is_chosen: impl Fn(ChangeId) -> bool + Sync,
    is_wanted: impl Fn(u64) -> bool + Sync,
    context: &Context,
) -> Result<Vec<Origin>> {
    let of_transcript = |transcript: usize| {
        let unchanged = changes.protein(transcript);
        let (mut protein, mut origins) = (unchanged.to_vec(), Vec::new());
        let (first, has_unknown) =
            (changes.index.codons_of(transcript).start, protein.contains(&b'X'));
        changes.visit(transcript, |id, cell| {
            if !is_chosen(id) {
                return;
            }
            let (at, codon) =
                (id.codon() - first, &changes.index.kinds[cell / super::CHANGES_PER_CODON]);
            protein[at] = codon.changed_amino_acids[id.change()];
            digest.changed(unchanged, &protein, at, |span| {
                let (lead, length) = ((at as isize - span.start as isize) as i16, span.len() as u8);
                let sequence = &protein[span];
                if !(has_unknown && sequence.contains(&b'X')) {
                    origins.push(Origin {
                        hash: FxBuildHasher.hash_one(sequence),
                        id,
                        lead,
                        length,
                    });
                }
            });
            protein[at] = codon.amino_acid;
        });
        // Looked up together, so that the cache misses overlap.
        origins.retain(|origin| is_wanted(origin.hash));
        origins.shrink_to_fit();
        context.advance(1).map(|()| origins)
    };
    let count = changes.transcripts().len();
    context.stage("digesting", count as u64);
    let mut origins = Vec::new();
    for first in (0..count).step_by(BATCH_TRANSCRIPTS) {
        for some in
            context.map(BATCH_TRANSCRIPTS.min(count - first), |at| of_transcript(first + at))?
        {
            origins.try_reserve(some.len())?;
            origins.extend(some);
        }
    }
    Ok(origins)
}

fn as_leucine(sequence: &[u8]) -> Box<[u8]> {
    sequence.iter().map(|&residue| if residue == b'I' { b'L' } else { residue }).collect()
}

fn unchanged_peptides(
    changes: &Changes,
    digest: &Digest,
    context: &Context,
) -> Result<FxHashSet<Box<[u8]>>> {
    let peptides = context.map(changes.transcripts().len(), |transcript| {
        let (protein, mut peptides) = (changes.protein(transcript), Vec::new());
        for at in 0..protein.len() {
            digest.around(protein, at, |span| {
                peptides.extend((span.start == at).then(|| as_leucine(&protein[span])));
            });
        }
        Ok(peptides)
    })?;
    Ok(peptides.into_iter().flatten().collect())
}
