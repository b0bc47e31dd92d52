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

/// Reads the count of each codon, from AAA to TTT. Where a codon has several numbers, the column
/// with the largest total holds the counts. TAA, TAG and TGA may be left out.
pub fn read_codon_usage(path: &Path) -> Result<[f64; 64]> {
    let mut entries = [const { None::<(u64, Vec<f64>)> }; 64];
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
        let total = |column: &usize| listed().map(|numbers| numbers[*column]).sum::<f64>();
        let column = (0..columns).max_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or(0);
        Ok(entries.each_ref().map(|entry| entry.as_ref().map_or(0.0, |entry| entry.1[column])))
    })
}

fn name(codon: usize) -> String {
    [codon / 16, codon / 4 % 4, codon % 4].map(|base| char::from(BASES[base])).iter().collect()
}

/// Each codon on a line, with its numbers: all of the line's, or those up to the next codon.
fn codons_on(line: &Line) -> Vec<(usize, Vec<f64>)> {
    let bracketed = line.fields.iter().any(|field| field.contains('('));
    let fields = line.fields.iter().take_while(|field| !field.starts_with('#'));
    let words: Vec<_> = fields.flat_map(|f| f.split(|c| bracketed && " ()".contains(c))).collect();
    let line = line.with_fields(&words);
    // Thousands may be marked as in a position, but one point is a decimal point.
    let number = |at: usize| {
        let whole = line.position_bp(at).filter(|_| words[at].matches('.').count() != 1);
        whole.map(|whole| whole as f64).or_else(|| line.real(at))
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
