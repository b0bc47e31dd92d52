//! Changes as VCF without samples: one record for each allele, listing every transcript it changes.
//! Without a genome, each coding sequence is a contig.

use rustc_hash::FxHashMap;

use super::{MassTexts, posterior_texts};
use crate::{
    Context, Result,
    io::{
        text_output::TextOutput,
        variants::meta::{Info, contig_name, escaped, sites_header},
    },
    scoring::{Change, ChangeId, Scores},
};

const FIELDS: [Info; 5] = [
    ("TRANSCRIPT", "String", "The coding sequences that the allele changes"),
    ("HGVSC", "String", "The change in each coding sequence"),
    ("HGVSP", "String", "The change in each protein"),
    ("MASS_SHIFT", "Float", "The monoisotopic mass that each protein gains, in daltons"),
    ("POSTERIOR", "Float", "The posterior probability of each change"),
];

pub(super) fn write(scores: &Scores, output: &mut TextOutput, context: &Context) -> Result<()> {
    let (changes, posterior) = (scores.changes(), &scores.posteriors()[0]);
    let ids: Vec<_> = changes.transcripts().iter().map(|t| escaped(t.id())).collect();
    let (mut contigs, mut numbers, mut contig_of) = (Vec::new(), FxHashMap::default(), Vec::new());
    for transcript in changes.transcripts() {
        let name = transcript.chrom().unwrap_or(transcript.id());
        contig_of.push(*numbers.entry(name).or_insert_with(|| {
            contigs.push(contig_name(name));
            contigs.len() as u32 - 1
        }));
    }
    output.text(sites_header(contigs.iter().map(String::as_str), &FIELDS, '.', false))?;

    let mut alleles = Vec::new();
    alleles.try_reserve_exact(scores.ranked().len())?;
    alleles.extend(scores.ranked().iter().map(|&id| {
        let change = changes.get(id);
        ((contig_of[change.transcript_index], change.position_bp(), change.genome_bases()), id)
    }));
    alleles.sort_unstable();
    let (texts, masses) = (posterior_texts(posterior), MassTexts::new());
    let push_field = |field: usize, id: ChangeId, change: Change, out: &mut String| match field {
        0 => out.push_str(&ids[change.transcript_index]),
        1 => change.push_hgvs_coding(out),
        2 => change.push_hgvs_protein(out),
        3 => out.push_str(masses.get(change.amino_acids())),
        _ => out.push_str(&texts[posterior.level(id)]),
    };
    output.rows(alleles.len(), context, |rows, out| {
        let mut record = Vec::new();
        for first in rows.filter(|&row| row == 0 || alleles[row - 1].0 != alleles[row].0) {
            let allele @ (contig, position, [reference, alternate]) = alleles[first].0;
            let same = alleles[first..].iter().take_while(|other| other.0 == allele);
            record.clear();
            record.extend(same.map(|&(_, id)| (id, changes.get(id))));
            out.extend([&contigs[contig as usize], "\t", itoa::Buffer::new().format(position)]);
            out.extend(['\t', '.', '\t', reference.into(), '\t', alternate.into()]);
            for (field, (name, ..)) in FIELDS.iter().enumerate() {
                out.extend([if field == 0 { "\t.\t.\t" } else { ";" }, name]);
                for (index, &(id, change)) in record.iter().enumerate() {
                    out.push(if index == 0 { '=' } else { ',' });
                    push_field(field, id, change, out);
                }
            }
            out.push('\n');
        }
    })
}
