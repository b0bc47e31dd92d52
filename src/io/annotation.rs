//! The coding parts of transcripts, from GTF or GFF3.
//!
//! Only CDS lines place bases. Whether they take in the stop codon makes no difference to the changes.

use std::{ops::Range, path::Path};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    at_file, input::Input, limits::MAX_ROW_BYTES, lines::stream_lines, text::lossy,
    variants::meta::unescaped,
};
use crate::{Context, Result, data::MAX_POSITION_BP, error::bail, scoring::Locus};

/// One coding transcript.
pub struct Feature {
    pub id: String,
    pub gene: String,
    pub locus: Locus,
    /// The line of its first CDS.
    pub line: u64,
}

#[derive(Default)]
struct Annotation {
    /// Each with the `ID` of each of its parts.
    features: Vec<(Feature, Vec<String>)>,
    by_id_and_chrom: FxHashMap<(String, String), usize>,
    /// The accession and the parent of each GFF3 feature that may be a transcript.
    parents: FxHashMap<String, [Option<String>; 2]>,
}

/// Reads the transcripts in the order of their first CDS lines.
pub fn read_annotation(path: &Path, context: &Context) -> Result<Vec<Feature>> {
    let mut annotation = Annotation::default();
    at_file(path, || {
        stream_lines(
            Input::open(path)?.into_unpacked(),
            MAX_ROW_BYTES,
            context,
            |number, line| {
                if line[0] != b'#' && line[0] != b'>' && !line.starts_with(b"track ") {
                    annotation.add(number, &lossy(line))?;
                }
                // GFF3 may end with sequences.
                Ok(line[0] != b'>')
            },
        )?;
        if annotation.features.is_empty() {
            bail!("the file has no CDS lines");
        }
        Ok(())
    })?;
    let (mut ids, mut features) = (FxHashSet::default(), Vec::new());
    for (mut feature, part_ids) in annotation.features {
        if let Some([accession, gene]) = annotation.parents.get(&feature.id) {
            feature.gene = gene.clone().unwrap_or_else(|| feature.id.clone());
            feature.id = accession.clone().unwrap_or_else(|| feature.id.clone());
        }
        for mut feature in proteins(feature, &part_ids) {
            feature.id = feature.id.replace(char::is_whitespace, "_");
            // A pseudoautosomal gene has one id on two chromosomes.
            if !ids.insert(feature.id.clone()) {
                feature.id = format!("{}_{}_{}", feature.id, feature.locus.chrom, feature.line);
            }
            features.push(feature);
        }
    }
    Ok(features)
}

/// Some files give each exon its own `ID`, and others each protein of one parent. Only the parts of
/// different proteins overlap, and then each `ID` is one.
fn proteins(feature: Feature, part_ids: &[String]) -> Vec<Feature> {
    let mut parts: Vec<_> = feature.locus.parts.iter().zip(part_ids).collect();
    parts.sort_by_key(|(part, _)| part.0.start);
    let overlap = |pair: &[(&(Range<u32>, u8), &String)]| {
        pair[0].1 != pair[1].1 && pair[1].0.0.start < pair[0].0.0.end
    };
    if part_ids.iter().any(String::is_empty) || !parts.windows(2).any(overlap) {
        return vec![feature];
    }
    parts.sort_by_key(|&(_, id)| id);
    let protein = |same: &[(&(Range<u32>, u8), &String)]| Feature {
        id: same[0].1.clone(),
        gene: feature.gene.clone(),
        locus: Locus {
            chrom: feature.locus.chrom.clone(),
            reverse: feature.locus.reverse,
            parts: same.iter().map(|&(part, _)| part.clone()).collect(),
        },
        line: feature.line,
    };
    parts.chunk_by(|a, b| a.1 == b.1).map(protein).collect()
}

impl Annotation {
    fn add(&mut self, line: u64, text: &str) -> Result<()> {
        let fields: Vec<_> = text.splitn(9, '\t').map(|own| own.trim().trim_matches('"')).collect();
        let [chrom, _, kind, start, end, _, strand, phase, ref attributes @ ..] = fields[..] else {
            bail!("GTF and GFF3 have 9 tab-separated columns, but this has {}", fields.len());
        };
        let value = |key: &str| attribute(attributes.first().unwrap_or(&""), key);
        if !kind.eq_ignore_ascii_case("CDS") {
            let is_transcript =
                ["RNA", "transcript", "segment"].iter().any(|end| kind.ends_with(end));
            if let Some(id) = is_transcript.then(|| value("ID")).flatten() {
                let known = ["transcript_id", "Parent"].map(|key| value(key).map(unescape));
                self.parents.insert(unescape(id), known);
            }
            return Ok(());
        }
        let part = match (start.parse::<u32>(), end.parse::<u32>()) {
            (Ok(start @ 1..), Ok(end @ ..=MAX_POSITION_BP)) if start <= end => start - 1..end,
            _ => bail!("{start:.20} to {end:.20} is not a range from 1 to {MAX_POSITION_BP}"),
        };
        let (Ok(phase @ 0..3), "+" | "-") = (phase.replace('.', "0").parse::<u8>(), strand) else {
            bail!("a CDS needs the strand + or - and the phase 0, 1 or 2");
        };
        let Some(owners) = ["Parent", "transcript_id", "ID", "gene_id"].into_iter().find_map(value)
        else {
            bail!("a CDS needs a transcript_id, a Parent or an ID");
        };
        let reverse = strand == "-";
        for id in owners.split(',').map(unescape) {
            let index =
                *self.by_id_and_chrom.entry((id.clone(), chrom.to_owned())).or_insert_with(|| {
                    let gene = value("gene_id").map_or_else(|| id.clone(), unescape);
                    let locus = Locus { chrom: chrom.to_owned(), reverse, parts: Vec::new() };
                    self.features.push((Feature { id, gene, locus, line }, Vec::new()));
                    self.features.len() - 1
                });
            let (feature, part_ids) = &mut self.features[index];
            if feature.locus.reverse != reverse {
                bail!("{} has coding parts on both strands; remove it", feature.id);
            }
            feature.locus.parts.try_reserve(1)?;
            part_ids.try_reserve(1)?;
            feature.locus.parts.push((part.clone(), phase));
            part_ids.push(value("ID").map(unescape).unwrap_or_default());
        }
        Ok(())
    }
}

/// The value of `key "value"` or of `key=value`.
fn attribute<'a>(attributes: &'a str, key: &str) -> Option<&'a str> {
    let value =
        |pair: &'a str| pair.trim_matches([' ', '"']).strip_prefix(key)?.strip_prefix([' ', '=']);
    attributes
        .split(';')
        .find_map(value)
        .map(|v| v.trim_matches([' ', '"']))
        .filter(|v| !v.is_empty())
}

fn unescape(text: &str) -> String {
    unescaped(text).into_owned()
}
