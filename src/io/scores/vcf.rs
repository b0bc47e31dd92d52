//! Changes as VCF without samples: one record for each allele, listing every transcript it changes.
//! Without a genome, each coding sequence is a contig.

use rustc_hash::FxHashMap;

use super::{MassTexts, Sink, escaped, posterior_texts};
use crate::{
    Result,
    scoring::{Change, ChangeId, Scores},
};

/// The id, type and description of each INFO field.
const FIELDS: [(&str, &str, &str); 5] = [
    ("TRANSCRIPT", "String", "The coding sequences that the allele changes"),
    ("HGVSC", "String", "The change in each coding sequence"),
    ("HGVSP", "String", "The change in each protein"),
    ("MASS_SHIFT", "Float", "The monoisotopic mass that each protein gains, in daltons"),
    ("POSTERIOR", "Float", "The posterior probability of each change"),
];

pub(super) fn write(scores: &Scores, sink: &mut Sink) -> Result<()> {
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
    let mut header =
        format!("##fileformat=VCFv4.3\n##source=hapweave {}\n", env!("CARGO_PKG_VERSION"));
    header.extend(contigs.iter().map(|name| format!("##contig=<ID={name}>\n")));
    header.extend(FIELDS.map(|(id, kind, text)| {
        format!("##INFO=<ID={id},Number=.,Type={kind},Description=\"{text}\">\n")
    }));
    header.push_str("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n");
    sink.text(header.into_bytes())?;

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
    sink.rows(alleles.len(), |rows, out| {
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

/// The name as it is if VCF 4.3 allows that, so that it still matches the genome's, and else escaped.
pub fn contig_name(name: &str) -> String {
    let allowed = !name.starts_with(['#', '*', '='])
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#$%&*+./:;=?@^_|~-".contains(&b));
    if allowed { name.to_owned() } else { escaped(name) }
}
