//! Coding sequences from FASTA: as they are, or spliced out of a genome.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::{
    annotation::read_annotation,
    at_file,
    input::Input,
    limits::{MAX_ROW_BYTES, MAX_SEQUENCE_LINE_BYTES, too_large},
    lines::stream_lines,
    text::lossy,
};
use crate::{
    Context, Result,
    data::chromosome_key,
    error::bail,
    scoring::{ChangeOptions, Changes, Transcript},
};

/// Reads a FASTA file of coding sequences or, with a GTF or GFF3 `annotation`, of a genome.
/// A genome is read one chromosome at a time.
pub fn read_coding(
    fasta: &Path,
    annotation: Option<&Path>,
    options: &ChangeOptions,
    context: &Context,
) -> Result<Changes> {
    let Some(annotation) = annotation else {
        let mut transcripts = Vec::new();
        read_records(fasta, context, |id, line, letters| {
            let source = format!("{}: line {line}", fasta.display());
            let mut transcript = Transcript::new(id, letters).map_err(|error| error.at(&source))?;
            transcript.source = source;
            transcripts.try_reserve(1)?;
            transcripts.push(transcript);
            Ok(())
        })?;
        return Changes::new(transcripts, options, context);
    };

    let mut by_chrom = FxHashMap::<_, Vec<_>>::default();
    for feature in read_annotation(annotation, context)? {
        by_chrom.entry(chromosome_key(&feature.locus.chrom)).or_default().push(feature);
    }
    let mut transcripts = Vec::new();
    read_records(fasta, context, |chrom, _, letters| {
        let features = by_chrom.remove(&chromosome_key(chrom)).unwrap_or_default();
        transcripts.extend(context.map_each(features, |mut feature| {
            let source = format!("{}: line {}", annotation.display(), feature.line);
            feature.locus.chrom = chrom.to_owned();
            let mut transcript = Transcript::from_genome(&feature.id, feature.locus, letters)
                .map_err(|error| error.at(&source))?;
            (transcript.gene, transcript.source) = (feature.gene, source);
            Ok(transcript)
        })?);
        Ok(())
    })?;
    let lost = || by_chrom.values().flatten();
    if let Some(first) = lost().min_by_key(|lost| lost.line).filter(|_| transcripts.is_empty()) {
        bail!(
            "{} has none of the chromosomes of {}, such as {}",
            fasta.display(),
            annotation.display(),
            first.locus.chrom
        );
    }
    let mut changes = Changes::new(transcripts, options, context)?;
    let what = "transcripts on a chromosome that the genome lacks";
    changes.count_skipped(what, lost().count() as u64, context);
    Ok(changes)
}

/// Hands `visit` the id, the header's line number and the letters of each record.
pub(super) fn read_records(
    path: &Path,
    context: &Context,
    mut visit: impl FnMut(&str, u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut header, mut letters) = (None::<(String, u64)>, Vec::new());
    // Kept apart from the errors of reading, because it names its own place.
    let mut visited = Ok(());
    let read = |number, line: &[u8]| {
        if let Some(title) = line.strip_prefix(b">") {
            if title.len() > MAX_ROW_BYTES {
                return Err(too_large("the title", MAX_ROW_BYTES));
            }
            let id = lossy(title).split_whitespace().next().unwrap_or_default().to_owned();
            if let Some((id, number)) = header.replace((id, number)) {
                visited = visit(&id, number, &letters);
            }
            letters.clear();
        } else if !matches!(line[0], b';' | b'#') {
            if header.is_none() {
                bail!("this is not FASTA, whose records start with a line such as >name");
            }
            letters.try_reserve(line.len())?;
            match memchr::memchr2(b' ', b'\t', line) {
                None => letters.extend_from_slice(line),
                Some(_) => letters.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace())),
            }
        }
        Ok(visited.is_ok())
    };
    at_file(path, || {
        stream_lines(Input::open(path)?.into_unpacked(), MAX_SEQUENCE_LINE_BYTES, context, read)
    })?;
    visited?;
    let Some((id, number)) = header else { bail!("{}: the file has no records", path.display()) };
    visit(&id, number, &letters)
}
