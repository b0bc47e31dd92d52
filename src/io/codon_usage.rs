//! Codon usage: a codon and its count on each line, or the layouts of EMBOSS, GCG and Kazusa.

use std::path::Path;

use super::{
    at_file,
    text::{Line, read_lines},
};
use crate::{
    Result,
    error::bail,
    scoring::{BASES, codon_index},
};

/// A number taken with marked thousands, and with a decimal mark. A column is read all one way.
type Readings = [Option<f64>; 2];

/// Reads the count of each codon, from AAA to TTT. Where a codon has several numbers, the column
/// with the largest total holds the counts. TAA, TAG and TGA may be left out.
pub fn read_codon_usage(path: &Path) -> Result<[f64; 64]> {
    let mut entries = [const { None::<(u64, Vec<Readings>)> }; 64];
    at_file(path, || {
        read_lines(path, |line| {
            for (codon, numbers) in codons_on(&line) {
                if entries[codon].replace((line.number, numbers)).is_some() {
                    bail!("the codon {} is listed twice", name(codon));
                }
            }
            Ok(())
        })?;
        let listed = || entries.iter().flatten().map(|entry| &entry.1);
        let columns = listed().map(Vec::len).max().unwrap_or(0).max(1);
        for (codon, entry) in entries.iter().enumerate() {
            match entry {
                None if !["TAA", "TAG", "TGA"].contains(&&*name(codon)) => {
                    bail!("{} is not listed, and every codon needs a count", name(codon))
                }
                Some((line, numbers)) if numbers.len() < columns => {
                    bail!("line {line}: a number for {} is missing or unreadable", name(codon))
                }
                _ => {}
            }
        }
        let read = |column: usize, way: usize| -> Option<[f64; 64]> {
            let count = |entry: &Option<(_, Vec<Readings>)>| {
                entry.as_ref().map_or(Some(0.0), |entry| entry.1[column][way])
            };
            entries.iter().map(count).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        let total = |counts: &[f64; 64]| counts.iter().sum::<f64>();
        let readable =
            (0..columns).filter_map(|column| read(column, 0).or_else(|| read(column, 1)));
        match readable.max_by(|a, b| total(a).total_cmp(&total(b))) {
            Some(counts) => Ok(counts),
            None => bail!("the counts mix marked thousands with decimals; write plain numbers"),
        }
    })
}

fn name(codon: usize) -> String {
    [codon / 16, codon / 4 % 4, codon % 4].map(|base| char::from(BASES[base])).iter().collect()
}

/// Each codon on a line, with its numbers: all of the line's, or those up to the next codon.
fn codons_on(line: &Line) -> Vec<(usize, Vec<Readings>)> {
    let bracketed = line.fields.iter().any(|field| field.contains('('));
    let fields = line.fields.iter().take_while(|field| !field.starts_with('#'));
    let words: Vec<_> = fields.flat_map(|f| f.split(|c| bracketed && " ()".contains(c))).collect();
    let line = line.with_fields(&words);
    let number = |at: usize| {
        let readings = [line.position_bp(at).map(|whole| whole as f64), line.real(at)];
        Some(readings).filter(|readings| readings.iter().any(Option::is_some))
    };
    let codons: Vec<_> =
        (0..words.len()).filter_map(|at| Some((at, codon_index(words[at])?))).collect();
    let entry = |(index, &(at, codon)): (usize, &(usize, usize))| {
        let start = if codons.len() == 1 { 0 } else { at };
        let end = codons.get(index + 1).map_or(words.len(), |next| next.0);
        (codon, (start..end).filter_map(number).collect())
    };
    codons.iter().enumerate().map(entry).collect()
}
