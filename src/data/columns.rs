//! Reading a host's table by the names of its columns.

use std::borrow::Cow;

use super::{Column, MAX_POSITION_BP, Table, Texts};
use crate::{
    Error, Result,
    error::{bail, try_collected},
};

impl Table {
    /// The names that a column of chromosomes may have.
    pub const CHROM: &[&str] = &["chrom", "chr", "chromosome"];

    /// The names that a column of positions may have.
    pub const POSITION: &[&str] = &["pos", "position"];

    /// The names that a column of markers' names may have.
    pub const MARKER: &[&str] = &["snp", "marker", "id"];

    /// The names that a column of samples' names may have.
    pub const SAMPLE: &[&str] = &["sample", "id"];

    /// The column of the first of `names` that the table has, whatever its case and spacing.
    pub fn named(&self, names: &[&str]) -> Option<&Column> {
        let plain = |name: &str| name.replace(['_', '.', ' '], "").to_lowercase();
        let find = |name: &&str| self.columns().iter().find(|own| plain(&own.0) == plain(name));
        names.iter().find_map(find).map(|(_, column)| column)
    }

    /// A [`named`](Self::named) column as text. A missing value is empty.
    pub fn text_column(&self, names: &[&str]) -> Option<Cow<'_, Texts>> {
        let shown = |value: &f64| if value.is_nan() { String::new() } else { value.to_string() };
        Some(match self.named(names)? {
            Column::Text(texts) => Cow::Borrowed(texts),
            Column::Integer(values) => Cow::Owned(values.iter().collect()),
            Column::Real(values) => Cow::Owned(values.iter().map(shown).collect()),
        })
    }

    /// A [`named`](Self::named) column as numbers. A missing value is NaN.
    pub fn number_column(&self, names: &[&str]) -> Result<Option<Cow<'_, [f64]>>> {
        Ok(match self.named(names) {
            None => None,
            Some(Column::Real(values)) => Some(values.into()),
            Some(Column::Integer(values)) => {
                Some(try_collected(values.iter().map(|&own| own as f64))?.into())
            }
            Some(Column::Text(_)) => {
                return Err(Error::usage(format!("the column {} must hold numbers", names[0])));
            }
        })
    }

    /// As [`text_column`](Self::text_column), for one that must be there.
    pub fn required_text(&self, names: &[&str]) -> Result<Cow<'_, Texts>> {
        self.text_column(names).ok_or_else(|| absent(names))
    }

    /// As [`number_column`](Self::number_column), for one that must be there.
    pub fn required_numbers(&self, names: &[&str]) -> Result<Cow<'_, [f64]>> {
        self.number_column(names)?.ok_or_else(|| absent(names))
    }
}

fn absent(names: &[&str]) -> Error {
    Error::usage(format!("there is no column {}", names.join(" or ")))
}

/// The position that a column of numbers has in a row, which is counted from 0.
pub fn position_in_row(positions: &[f64], row: usize) -> Result<u32> {
    let (position, number) = (positions[row], row + 1);
    if position > MAX_POSITION_BP.into() {
        bail!("row {number}: the position {position} is past the limit of {MAX_POSITION_BP}");
    } else if f64::from(position as u32) != position {
        bail!("row {number}: the position {position} is missing, negative or not whole");
    }
    Ok(position as u32)
}
