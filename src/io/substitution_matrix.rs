//! Tables of substitutions, with a row for the old symbol and a column for the new one.

use std::path::Path;

use super::{
    at_file,
    text::{Commas, read_lines},
};
use crate::{
    Result,
    error::bail,
    scoring::{UNKNOWN_BASE, amino_acid_index, base_of, codon_index},
};

/// A row's line number, label and entries.
type Row = (u64, Option<String>, Vec<f64>);

type IndexOf = fn(&str) -> Option<usize>;

/// Reads a square table of bases, amino acids or codons, or 192 lines such as `ACG ATG 1e-7`.
///
/// Labels may be in any order, and symbols such as `X` and `*` are passed over. The rows come back
/// in the standard order, which a table without labels must have.
pub fn read_substitution_matrix(path: &Path) -> Result<Vec<Vec<f64>>> {
    let (mut header, mut rows) = (Vec::new(), Vec::<Row>::new());
    let (mut trinucleotides, mut commas) = ([[None; 4]; 64], Commas::default());
    at_file(path, || {
        read_lines(path, |line| {
            // The diagonal is often left blank.
            let blank = |column: usize| ["", "-", ".", "NA"].contains(&line.fields[column]);
            let entry =
                |column| line.large_real(column, &mut commas).or(blank(column).then_some(f64::NAN));
            let label = line.real(0).is_none() && !["-", ".", "NA"].contains(&line.fields[0]);
            let entries: Option<Vec<_>> =
                (usize::from(label)..line.fields.len()).map(entry).collect();
            let codons = || {
                line.fields
                    .first()
                    .zip(line.fields.get(1))
                    .and_then(|(from, to)| codon_index(from).zip(codon_index(to)))
            };
            let numbers = (0..line.fields.len()).filter_map(|column| line.real(column)).count();
            match (entries, codons().zip(line.real(2))) {
                _ if line.fields[0].starts_with('#') => {}
                (_, Some(((from, to), rate))) if (from ^ to) & !0b1100 == 0 => {
                    trinucleotides[from][to / 4 % 4] = Some(rate);
                }
                (Some(_), _) if rows.len() > 64 => {
                    bail!("there are more rows than the limit of 64 codons")
                }
                (Some(entries), _) if entries.len() >= 3 => {
                    let label =
                        Some(line.fields[0].to_owned()).filter(|own| label && !own.is_empty());
                    rows.push((line.number, label, entries));
                }
                _ if rows.is_empty() && 2 * numbers <= line.fields.len() => {
                    header = line.fields.iter().map(|&f| f.to_owned()).collect()
                }
                _ => bail!(
                    "a row is a label and then only numbers, but this is {:.80?}",
                    line.fields.join(" ")
                ),
            }
            Ok(())
        })?;
        commas.check()?;
        if !rows.is_empty() {
            return square(&header, &rows);
        }
        let changes = |(from, row): (usize, &[Option<f64>; 4])| {
            (0..4).map(|to| if to == from / 4 % 4 { Some(0.0) } else { row[to] }).collect()
        };
        match trinucleotides.iter().enumerate().map(changes).collect() {
            Some(table) => Ok(table),
            None => bail!("this is neither a square table nor all 192 trinucleotide changes"),
        }
    })
}

fn square(header: &[String], rows: &[Row]) -> Result<Vec<Vec<f64>>> {
    let count = rows.len();
    let base = |label: &str| match label.as_bytes() {
        &[letter] => base_of(letter).filter(|&base| base < UNKNOWN_BASE).map(usize::from),
        _ => None,
    };
    let (size, index_of): (_, IndexOf) = match count {
        4..=16 => (4, base),
        20..=28 => (20, amino_acid_index),
        61..=64 => (64, codon_index),
        _ => bail!("{count} rows are not a table of 4 bases, 20 amino acids or 64 codons"),
    };
    let places = |labels: Vec<&str>| {
        let places: Vec<_> = labels.into_iter().map(index_of).collect();
        let mut distinct: Vec<_> = places.iter().flatten().collect();
        distinct.sort_unstable();
        let whole = distinct.len() == size.min(count) && distinct.is_sorted_by(|a, b| a < b);
        whole.then_some(places)
    };
    let row_labels: Option<Vec<_>> = rows.iter().map(|row| row.1.as_deref()).collect();
    let labelled = row_labels.is_some();
    let of_rows = row_labels.and_then(places);
    let last_labels = header.len().checked_sub(count).map(|skip| &header[skip..]);
    let of_columns = last_labels.and_then(|labels| places(labels.iter().map(|l| &**l).collect()));
    let standard = (count == size).then(|| (0..size).map(Some).collect());
    let Some(of_columns) =
        of_columns.or(of_rows.clone()).or(standard).filter(|_| labelled == of_rows.is_some())
    else {
        bail!("the labels of the {count} rows do not name each of {size} symbols once");
    };
    let mut table = vec![vec![0.0; size]; size];
    for (at, (line, _, entries)) in rows.iter().enumerate() {
        let Some(from) = of_rows.as_ref().unwrap_or(&of_columns)[at] else { continue };
        for (column, to) in of_columns.iter().enumerate() {
            match (to.filter(|&to| to != from), entries.get(column)) {
                _ if entries.len() > count => {
                    bail!("line {line}: there are more than {count} numbers")
                }
                (None, _) => {}
                (Some(to), Some(&entry)) if !entry.is_nan() => table[from][to] = entry,
                _ => bail!("line {line}: number {} of {count} is missing", column + 1),
            }
        }
    }
    Ok(table)
}
