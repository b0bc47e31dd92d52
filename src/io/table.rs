//! Tables as TSV, CSV or JSON, and aligned for a terminal.

use std::{
    borrow::Cow,
    io::{self, Write},
    ops::Range,
    path::Path,
};

use serde_json::{Map, Value};

use super::{Output, name::ending, text::is_formula, text_output::TextOutput};
use crate::{Column, Context, Result, Table};

/// Below this, six decimals would keep fewer than four digits.
const LEAST_PLAIN: f64 = 1e-3;

/// About the cells of a large table that one thread makes and writes at a time.
const PART_CELLS: usize = 1 << 17;

/// The separator of fields that a file's name asks for, unless it asks for JSON.
pub(super) fn delimiter_of(path: &Path) -> Option<u8> {
    match &*ending(path) {
        "json" => None,
        "csv" => Some(b','),
        _ => Some(b'\t'),
    }
}

/// A file that is to hold one table: JSON if it ends in `.json`, CSV in `.csv`, otherwise TSV.
/// A further `.gz` compresses it.
pub struct TableWriter {
    output: TextOutput,
    delimiter: Option<u8>,
    has_rows: bool,
}

impl TableWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        Output::create(path).map(Self::over)
    }

    pub(super) fn over(output: Output) -> Self {
        Self {
            delimiter: delimiter_of(output.path()),
            output: TextOutput::new(output),
            has_rows: false,
        }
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

    /// As [`stage`](Self::stage), for a table too large to hold. `part` makes some of its `rows`.
    pub fn stage_parts(
        mut self,
        rows: usize,
        part: impl Fn(Range<usize>) -> Table + Sync,
        context: &Context,
    ) -> Result<Output> {
        let empty = part(0..0);
        self.begin(&empty)?;
        let length = PART_CELLS.div_ceil(empty.columns().len().max(1));
        for starts in Vec::from_iter((0..rows).step_by(length)).chunks(4 * context.threads()) {
            let made = |&start: &usize| self.rows(&part(start..rows.min(start + length)));
            context.map_each(starts, made)?.into_iter().try_for_each(|own| self.append(own))?;
        }
        self.close()
    }

    pub(super) fn delimiter(&self) -> Option<u8> {
        self.delimiter
    }

    /// Starts a table with these columns, whose rows follow in parts.
    pub(super) fn begin(&mut self, table: &Table) -> Result<()> {
        let names = table.columns().iter().map(|(name, _)| name);
        self.output.text(self.delimiter.map_or(Ok("[".into()), |mark| header(names, mark))?)
    }

    /// The rows of a table, ready to [`append`](Self::append). Any thread may make them.
    pub(super) fn rows(&self, table: &Table) -> Result<Vec<u8>> {
        self.packed(match self.delimiter() {
            Some(mark) => body(table, mark)?,
            None => json(table)?,
        })
    }

    /// As [`rows`](Self::rows), for rows that are text already.
    pub(super) fn packed(&self, rows: Vec<u8>) -> Result<Vec<u8>> {
        self.output.packed(rows)
    }

    pub(super) fn append(&mut self, rows: Vec<u8>) -> Result<()> {
        if !rows.is_empty()
            && std::mem::replace(&mut self.has_rows, true)
            && self.delimiter().is_none()
        {
            self.output.text(",")?;
        }
        self.output.append(&rows)
    }

    /// Ends the table, and leaves the file to be committed.
    pub(super) fn close(mut self) -> Result<Output> {
        if self.delimiter().is_none() {
            self.output.text("\n]\n")?;
        }
        self.output.close()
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

/// A spreadsheet would run text that starts like a formula.
fn inert(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Text as one field of a row.
pub(super) fn field(text: &str, delimiter: u8) -> io::Result<String> {
    let row = header([text].into_iter(), delimiter)?;
    Ok(String::from_utf8_lossy(&row[..row.len() - 1]).into_owned())
}

pub(super) fn header(names: impl Iterator<Item: AsRef<str>>, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut writer =
        csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(names.map(|name| inert(name.as_ref()).into_owned()))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn body(table: &Table, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let (mut record, mut digits) = (csv::ByteRecord::new(), itoa::Buffer::new());
    for row in 0..table.rows() {
        record.clear();
        for (_, column) in table.columns() {
            let cell: Cow<str> = match column {
                Column::Integer(values) => digits.format(values[row]).into(),
                Column::Text(values) => inert(&values[row]),
                Column::Real(values) if values[row] != 0.0 && values[row].abs() < LEAST_PLAIN => {
                    format!("{:.5e}", values[row]).into()
                }
                Column::Real(_) => column.cell(row, 6).into(),
            };
            record.push_field(cell.as_bytes());
        }
        writer.write_byte_record(&record)?;
    }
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
