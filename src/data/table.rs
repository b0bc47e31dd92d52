//! Tables of named, typed columns: the one view of every result.

use std::{fmt::Display, ops::Range};

use super::{Chunks, Site, Texts};
use crate::{Context, Result};

/// The rows of a large table that one thread makes at a time.
const PIECE_ROWS: usize = 4096;

/// The values of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Whole numbers.
    Integer(Vec<i64>),
    /// Real numbers; NaN is missing.
    Real(Vec<f64>),
    /// Text.
    Text(Texts),
}

impl Column {
    /// One value as text. A real number has this many decimals, or an exponent if it is very small.
    pub fn cell(&self, row: usize, decimals: usize) -> String {
        match self {
            Self::Integer(values) => values[row].to_string(),
            Self::Real(values) if values[row].is_nan() => "NA".to_owned(),
            Self::Real(values) if values[row] != 0.0 && values[row].abs() < 1e-4 => {
                format!("{:.2e}", values[row])
            }
            Self::Real(values) => format!("{:.decimals$}", values[row]),
            Self::Text(values) => values[row].to_owned(),
        }
    }

    /// Appends a column of the same type, and makes room for `rows` in all.
    fn append(&mut self, more: &Self, rows: usize) -> Result<()> {
        fn extend<T: Copy>(values: &mut Vec<T>, more: &[T], rows: usize) -> Result<()> {
            values.try_reserve_exact(rows.saturating_sub(values.len()))?;
            values.extend_from_slice(more);
            Ok(())
        }
        match (self, more) {
            (Self::Integer(values), Self::Integer(more)) => extend(values, more, rows),
            (Self::Real(values), Self::Real(more)) => extend(values, more, rows),
            (Self::Text(values), Self::Text(more)) => values.append(more, rows),
            _ => unreachable!("the pieces of a table have the same columns"),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Integer(values) => values.len(),
            Self::Real(values) => values.len(),
            Self::Text(values) => values.len(),
        }
    }
}

/// Named columns of one length.
///
/// ```
/// use hapweave::Table;
/// let table = Table::new().text("model", ["ls-het"]).real("bits", [51.4]);
/// assert_eq!((table.rows(), table.columns().len()), (1, 2));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    columns: Vec<(String, Column)>,
}

impl Table {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// A large table, made on all threads. `piece` gives any run of its `rows`, with all of the columns.
    pub(crate) fn in_pieces(
        rows: usize,
        context: &Context,
        piece: impl Fn(Range<usize>) -> Self + Sync,
    ) -> Result<Self> {
        let (mut table, batch) = (piece(0..0), PIECE_ROWS * 8 * context.threads().min(16));
        context.stage("tabulating", rows as u64);
        for first in (0..rows).step_by(batch) {
            let end = rows.min(first + batch);
            let pieces = context.map_each((first..end).step_by(PIECE_ROWS), |start| {
                Ok(piece(start..end.min(start + PIECE_ROWS)))
            })?;
            context.map_each(table.columns.iter_mut().enumerate(), |(index, (_, column))| {
                pieces.iter().try_for_each(|piece| column.append(&piece.columns[index].1, rows))
            })?;
            context.advance((end - first) as u64)?;
        }
        Ok(table)
    }

    /// Appends a column of whole numbers.
    #[must_use]
    pub fn integer<T: TryInto<i64>>(self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        let values = values.into_iter().map(|value| value.try_into().unwrap_or(i64::MAX));
        self.with(name, Column::Integer(values.collect()))
    }

    /// Appends a column of real numbers.
    #[must_use]
    pub fn real(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        self.with(name, Column::Real(values.into_iter().collect()))
    }

    /// Appends a column of text.
    #[must_use]
    pub fn text<T: Display>(self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        self.with(name, Column::Text(values.into_iter().collect()))
    }

    /// Appends the columns `chrom`, `pos`, `id`, `ref` and `alt`.
    #[must_use]
    pub fn sites<'a>(self, sites: impl Iterator<Item = (&'a str, Site<'a>)> + Clone) -> Self {
        self.text("chrom", sites.clone().map(|(chrom, _)| chrom))
            .integer("pos", sites.clone().map(|(_, site)| site.position_bp))
            .text("id", sites.clone().map(|(_, site)| site.id))
            .text("ref", sites.clone().map(|(_, site)| site.reference))
            .text("alt", sites.map(|(_, site)| site.alternate))
    }

    /// The [`sites`](Self::sites) of these chromosomes.
    pub(super) fn of_sites<'a>(parts: impl Iterator<Item = (&'a str, &'a Chunks)>) -> Result<Self> {
        let parts = parts.map(|(chrom, chunks)| Ok((chrom, chunks.all_sites()?)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let sites =
            parts.iter().flat_map(|(chrom, own)| (0..own.len()).map(|row| (*chrom, own.get(row))));
        Ok(Self::new().sites(sites))
    }

    /// Appends a column.
    #[must_use]
    pub fn with(mut self, name: &str, column: Column) -> Self {
        self.columns.push((name.to_owned(), column));
        self
    }

    /// A copy with only these rows, in this order.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        self.columns.iter().fold(Self::new(), |table, (name, column)| match column {
            Column::Integer(values) => table.integer(name, rows.iter().map(|&row| values[row])),
            Column::Real(values) => table.real(name, rows.iter().map(|&row| values[row])),
            Column::Text(values) => table.text(name, rows.iter().map(|&row| &values[row])),
        })
    }

    /// Drops the columns of these names.
    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.columns.retain(|(name, _)| !names.contains(&&**name));
        self
    }

    /// The number of rows, which is the length of the shortest column.
    pub fn rows(&self) -> usize {
        self.columns.iter().map(|(_, column)| column.len()).min().unwrap_or(0)
    }

    /// The columns with their names, in order.
    pub fn columns(&self) -> &[(String, Column)] {
        &self.columns
    }

    /// The same columns, to own.
    pub fn into_columns(self) -> Vec<(String, Column)> {
        self.columns
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, column)| column)
    }
}
