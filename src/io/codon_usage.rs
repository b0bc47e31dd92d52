//! Codon usage: a codon and its count on each line, or the layouts of EMBOSS, GCG and Kazusa.

use std::path::Path;

use super::{at_file, text::read_lines};
use crate::{Result, error::bail, scoring::codon_index};

/// Reads the count of each codon, from AAA to TTT. Where a codon has several numbers, the column
/// with the largest total holds the counts. Stop codons may be left out.
pub fn read_codon_usage(path: &Path) -> Result<[f64; 64]> {
    let mut numbers = [const { None::<Vec<f64>> }; 64];
    at_file(path, || {
        read_lines(path, |line| {
            let mut current = None;
            for (column, field) in line.fields.iter().enumerate() {
                if field.starts_with('#') {
                    break;
                }
                for word in field.split([' ', '(', ')']) {
                    if let Some(codon) = codon_index(word) {
                        if numbers[codon].replace(Vec::new()).is_some() {
                            bail!("the codon {word} is listed twice");
                        }
                        current = Some(codon);
                    } else if let Some(own) = current.and_then(|codon| numbers[codon].as_mut()) {
                        // A count may have its thousands marked, as a position may.
                        let grouped = line.position_bp(column).filter(|_| field.contains(','));
                        let whole_field = grouped.map(|n| n as f64).or_else(|| line.real(column));
                        own.extend(whole_field.or_else(|| word.parse().ok()));
                    }
                }
            }
            Ok(())
        })?;
        let listed = || numbers.iter().flatten();
        let columns = listed().map(Vec::len).max().unwrap_or(0);
        let total = |column: &usize| listed().filter_map(|own| own.get(*column)).sum::<f64>();
        let best = (0..columns).max_by(|a, b| total(a).total_cmp(&total(b)));
        let complete = listed().filter(|own| own.len() == columns).count();
        let Some(column) = best.filter(|_| complete >= 60 && complete == listed().count()) else {
            bail!("a count is needed after every codon, but only {complete} codons have one");
        };
        Ok(std::array::from_fn(|codon| numbers[codon].as_ref().map_or(0.0, |own| own[column])))
    })
}
