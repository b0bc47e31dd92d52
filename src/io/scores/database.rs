//! What a search engine reads: PEFF 1.0, and FASTA of variant peptides.

use super::probability;
use crate::{
    Context, Result,
    io::{text_output::TextOutput, variants::meta::escaped},
    scoring::Scores,
};

const LINE_RESIDUES: usize = 60;

/// Every protein, with each distinct substitution that is kept as a `VariantSimple`.
pub(super) fn write_peff(
    scores: &Scores,
    output: &mut TextOutput,
    context: &Context,
) -> Result<()> {
    let changes = scores.changes();
    let mut variants = vec![Vec::new(); changes.transcripts().len()];
    for change in scores.ranked().iter().map(|&id| changes.get(id)) {
        let own = &mut variants[change.transcript_index];
        own.try_reserve(1)?;
        own.push((change.residue as u32 + 1, change.amino_acids()[1]));
    }
    let entries = (0..variants.len()).filter(|&index| !changes.protein(index).is_empty());
    let header = format!(
        "# PEFF 1.0\n# //\n# DbName=hapweave\n# Prefix=hpw\n# DbVersion={}\n# DbSource=hapweave score\n\
         # NumberOfEntries={}\n# SequenceType=AA\n# //\n",
        env!("CARGO_PKG_VERSION"),
        entries.clone().count()
    );
    output.text(header)?;
    for index in entries {
        let (protein, own) = (changes.protein(index), &mut variants[index]);
        let id = escaped(changes.transcripts()[index].id());
        let mut entry = format!(">hpw:{id} \\Length={}", protein.len());
        own.sort_unstable();
        own.dedup();
        entry.push_str(if own.is_empty() { "" } else { " \\VariantSimple=" });
        for &(position, amino_acid) in &*own {
            entry.extend(["(", itoa::Buffer::new().format(position)]);
            entry.extend(['|', amino_acid.into(), ')']);
        }
        let mut bytes = entry.into_bytes();
        bytes.push(b'\n');
        bytes.extend(protein.chunks(LINE_RESIDUES).flat_map(|line| line.iter().chain(b"\n")));
        output.text(bytes)?;
        context.check()?;
    }
    Ok(())
}

/// Search engines report only the first word of a header, so that names the first origin.
pub(super) fn write_peptides(
    scores: &Scores,
    output: &mut TextOutput,
    context: &Context,
) -> Result<()> {
    let (changes, peptides) = (scores.changes(), scores.peptides(context)?);
    let ids: Vec<_> = changes.transcripts().iter().map(|t| escaped(t.id())).collect();
    output.rows(peptides.len(), context, |ranks, out| {
        for rank in ranks {
            let peptide = peptides.get(rank);
            let first = changes.get(peptide.origins[0]);
            out.extend([
                ">var",
                itoa::Buffer::new().format(rank + 1),
                "|",
                &ids[first.transcript_index],
                "|",
            ]);
            first.push_hgvs_protein(out);
            let origins = peptide.origin_names(changes, |transcript| &ids[transcript]);
            out.extend([" posterior=", &probability(peptide.posterior), " origins=", &origins]);
            out.extend(["\n", &peptide.sequence, "\n"]);
        }
    })
}
