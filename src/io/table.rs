//! Tables as TSV, CSV or JSON, and aligned for a terminal.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Map, Value};

use super::Output;
use crate::{Column, Result, Table};

/// A file that is to hold one table: JSON if it ends in `.json`, CSV in `.csv`, otherwise TSV.
/// A further `.gz` compresses it.
pub struct TableWriter(pub(super) Output);

impl TableWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        Output::create(path).map(Self)
    }

    /// Writes the table and completes the file.
    pub fn write(self, table: &Table) -> Result<()> {
        self.stage(table)?.commit()
    }

    /// Writes the table, and leaves the file to be committed once a job's other outputs are safe too.
    pub fn stage(self, table: &Table) -> Result<Output> {
        let Self(mut output) = self;
        let bytes = if output.ends_with(&[".json", ".json.gz"]) {
            json(table)?
        } else {
            delimited(table, if output.ends_with(&[".csv", ".csv.gz"]) { b',' } else { b'\t' })?
        };
        if output.ends_with(&[".gz"]) {
            let mut encoder = GzEncoder::new(&mut output, Compression::default());
            encoder.write_all(&bytes)?;
            encoder.finish()?;
        } else {
            output.write_all(&bytes)?;
        }
        output.flush()?;
        Ok(output)
    }
}

/// Writes a table with its columns lined up, for reading.
pub fn write_aligned(table: &Table, out: &mut dyn Write) -> Result<()> {
    let cells = |(name, column): &(String, Column)| {
        let cells: Vec<_> = std::iter::once(name.clone())
            .chain((0..table.rows()).map(|row| column.cell(row, 4)))
            .collect();
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let pad = |cell: String| {
            if let Column::Text(_) = column {
                format!("{cell:<width$}")
            } else {
                format!("{cell:>width$}")
            }
        };
        cells.into_iter().map(pad).collect::<Vec<_>>()
    };
    let columns: Vec<_> = table.columns().iter().map(cells).collect();
    for row in 0..=table.rows() {
        let line: Vec<_> = columns.iter().map(|column| column[row].as_str()).collect();
        writeln!(out, "{}", line.join("  ").trim_end())?;
    }
    Ok(())
}

/// A cell that a spreadsheet will not run as a formula.
fn inert_cell(column: &Column, row: usize) -> String {
    match (column, column.cell(row, 6)) {
        (Column::Text(_), text) if text.len() > 1 && text.starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        (_, text) => text,
    }
}

pub(super) fn delimited(table: &Table, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(table.columns().iter().map(|(name, _)| name))?;
    for row in 0..table.rows() {
        writer.write_record(table.columns().iter().map(|(_, column)| inert_cell(column, row)))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn json(table: &Table) -> io::Result<Vec<u8>> {
    let value = |column: &Column, row: usize| match column {
        Column::Integer(values) => Value::from(values[row]),
        Column::Real(values) => Value::from(values[row]),
        Column::Text(values) => Value::from(values[row].as_str()),
    };
    let object = |row: usize| {
        table
            .columns()
            .iter()
            .map(|(name, column)| (name.clone(), value(column, row)))
            .collect::<Map<_, _>>()
    };
    let mut bytes = serde_json::to_vec_pretty(&(0..table.rows()).map(object).collect::<Vec<_>>())?;
    bytes.push(b'\n');
    Ok(bytes)
}
