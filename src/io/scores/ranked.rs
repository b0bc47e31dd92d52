//! The ranked changes as TSV or CSV. Whatever repeats between rows is formatted once.

use super::{MassTexts, posterior_texts};
use crate::{
    Context, Result,
    io::{
        table::{field, header},
        text_output::TextOutput,
    },
    scoring::Scores,
};

pub(super) fn write(
    scores: &Scores,
    delimiter: u8,
    output: &mut TextOutput,
    context: &Context,
) -> Result<()> {
    let (changes, mark) = (scores.changes(), char::from(delimiter));
    let (mut ids, mut chroms) = (Vec::new(), Vec::new());
    for transcript in changes.transcripts() {
        ids.push(field(transcript.id(), delimiter)?);
        chroms.push(field(transcript.chrom().unwrap_or("."), delimiter)?);
    }
    output.text(header(scores.column_names().into_iter(), delimiter)?)?;

    let posteriors: Vec<_> = scores.posteriors().iter().map(|p| (p, posterior_texts(p))).collect();
    let (masses, has_genome) = (MassTexts::new(), changes.has_genome());
    output.rows(scores.ranked().len(), context, |rows, out| {
        let mut number = itoa::Buffer::new();
        for &id in &scores.ranked()[rows] {
            let change = changes.get(id);
            let push_letters = |out: &mut String, letters: [u8; 2]| {
                for letter in [mark, letters[0].into(), mark, letters[1].into(), mark] {
                    out.push(letter);
                }
            };
            out.push_str(&ids[change.transcript_index]);
            out.push(mark);
            out.push_str(number.format(change.cds_position()));
            push_letters(out, change.bases());
            out.push_str(&posteriors[0].1[posteriors[0].0.level(id)]);
            out.push(mark);
            change.push_hgvs_coding(out);
            out.push(mark);
            change.push_hgvs_protein(out);
            push_letters(out, change.amino_acids());
            out.push_str(masses.get(change.amino_acids()));
            if has_genome {
                for field in [&chroms[change.transcript_index], number.format(change.position_bp())]
                {
                    out.push(mark);
                    out.push_str(field);
                }
                out.extend([mark, change.transcript.strand_sign()]);
            }
            if changes.has_observed() {
                out.extend([mark, if changes.is_observed(id) { '1' } else { '0' }]);
            }
            for (posterior, texts) in &posteriors[1..] {
                out.push(mark);
                out.push_str(&texts[posterior.level(id)]);
            }
            out.push('\n');
        }
    })
}
