//! Tables as TSV, CSV or JSON, and aligned for a terminal.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Map, Value};

use super::Output;
use crate::{Column, Result, Table};

/// The separator of fields that a file's name asks for, unless it asks for JSON.
pub(super) fn delimiter_of(output: &Output) -> Option<u8> {
    let comma = output.ends_with(&[".csv", ".csv.gz"]);
    (!output.ends_with(&[".json", ".json.gz"])).then_some(if comma { b',' } else { b'\t' })
}

/// A file that is to hold one table: JSON if it ends in `.json`, CSV in `.csv`, otherwise TSV.
/// A further `.gz` compresses it.
pub struct TableWriter {
    output: Output,
    has_rows: bool,
}

impl TableWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        Output::create(path).map(Self::over)
    }

    pub(super) fn over(output: Output) -> Self {
        Self { output, has_rows: false }
    }

    /// Writes the table and completes the file.
    pub fn write(self, table: &Table) -> Result<()> {
        self.stage(table)?.commit()
    }

    /// Writes the table, and leaves the file to be committed once a job's other outputs are safe too.
    pub fn stage(mut self, table: &Table) -> Result<Output> {
        self.begin(table)?;
        self.append(self.rows(table)?)?;
        self.close()
    }

    pub(super) fn delimiter(&self) -> Option<u8> {
        delimiter_of(&self.output)
    }

    /// Starts a table with these columns, whose rows follow in parts.
    pub(super) fn begin(&mut self, table: &Table) -> Result<()> {
        self.put(self.delimiter().map_or(Ok(b"[".into()), |mark| header(table, mark))?)
    }

    /// The rows of a table, ready to [`append`](Self::append). Any thread may make them.
    pub(super) fn rows(&self, table: &Table) -> Result<Vec<u8>> {
        self.packed(match self.delimiter() {
            Some(mark) => body(table, mark)?,
            None => json(table)?,
        })
    }

    /// Compresses a part if the file's name asks for it. Parts of a gzip file may follow each other.
    pub(super) fn packed(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if bytes.is_empty() || !self.output.ends_with(&[".gz"]) {
            return Ok(bytes);
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
        encoder.write_all(&bytes)?;
        Ok(encoder.finish()?)
    }

    pub(super) fn append(&mut self, rows: Vec<u8>) -> Result<()> {
        if !rows.is_empty()
            && std::mem::replace(&mut self.has_rows, true)
            && self.delimiter().is_none()
        {
            self.put(b",".into())?;
        }
        Ok(self.output.write_all(&rows)?)
    }

    /// Ends the table, and leaves the file to be committed.
    pub(super) fn close(mut self) -> Result<Output> {
        if self.delimiter().is_none() {
            self.put(b"\n]\n".into())?;
        }
        self.output.flush()?;
        Ok(self.output)
    }

    fn put(&mut self, bytes: Vec<u8>) -> Result<()> {
        let bytes = self.packed(bytes)?;
        Ok(self.output.write_all(&bytes)?)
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

fn inert_cell(column: &Column, row: usize) -> String {
    match column {
        Column::Text(values) => inert(&values[row]),
        _ => column.cell(row, 6),
    }
}

/// A spreadsheet would run text that starts like a formula.
pub(super) fn inert(text: &str) -> String {
    let formula = text.len() > 1 && text.starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}") } else { text.to_owned() }
}

/// A whole table with its header.
pub(super) fn delimited(table: &Table, delimiter: u8) -> io::Result<Vec<u8>> {
    Ok([header(table, delimiter)?, body(table, delimiter)?].concat())
}

fn header(table: &Table, delimiter: u8) -> io::Result<Vec<u8>> {
    records([table.columns().iter().map(|(name, _)| name)], delimiter)
}

fn body(table: &Table, delimiter: u8) -> io::Result<Vec<u8>> {
    let cells = |row: usize| table.columns().iter().map(move |(_, column)| inert_cell(column, row));
    records((0..table.rows()).map(cells), delimiter)
}

pub(super) fn records(
    rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<[u8]>>>,
    delimiter: u8,
) -> io::Result<Vec<u8>> {
    let mut writer =
        csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(256).from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// The rows as objects, without the brackets of their array.
fn json(table: &Table) -> io::Result<Vec<u8>> {
    let value = |column: &Column, row: usize| match column {
        Column::Integer(values) => Value::from(values[row]),
        Column::Real(values) => Value::from(values[row]),
        Column::Text(values) => Value::from(&values[row]),
    };
    let object = |row: usize| {
        table
            .columns()
            .iter()
            .map(|(name, column)| (name.clone(), value(column, row)))
            .collect::<Map<_, _>>()
    };
    let bytes = serde_json::to_vec_pretty(&(0..table.rows()).map(object).collect::<Vec<_>>())?;
    Ok(bytes[1..bytes.len() - 1].trim_ascii_end().to_vec())
}
