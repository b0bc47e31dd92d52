//! Text tables, however they were saved. Every reader of such a file goes through here.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
};

use super::input::Input;
use crate::{Result, error::bail};

/// Several times a genetic map of a whole genome.
const MAX_TEXT_BYTES: u64 = 512 << 20;

/// A file is read in pieces of this size, each with the rest of its last line.
const PIECE_BYTES: u64 = 1 << 20;

/// The lines that are looked at to find the separator.
const SNIFFED_LINES: usize = 50;

/// One line that is not empty.
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    /// Trimmed, and without the empty ones at the end.
    pub fields: &'a [&'a str],
    /// Whether commas do not separate fields, and so can be decimal marks.
    free_commas: bool,
}

impl Line<'_> {
    /// The same line with other fields.
    pub fn with_fields<'b>(&self, fields: &'b [&'b str]) -> Line<'b> {
        Line { number: self.number, fields, free_commas: self.free_commas }
    }

    /// A field as a number with a decimal point or comma.
    pub fn real(&self, column: usize) -> Option<f64> {
        let field = self.fields.get(column)?;
        let with_comma = || field.replacen(',', ".", 1).parse().ok().filter(|_| self.free_commas);
        field.parse().ok().or_else(with_comma).filter(|number: &f64| number.is_finite())
    }

    /// A field as a position. Its thousands may be marked, or it may be written as `1e+05` or `100.0`.
    pub fn position_bp(&self, column: usize) -> Option<i64> {
        parse_position(self.fields.get(column)?)
    }

    /// The first column whose name passes `test`. Names are given in lower case, letters only.
    pub fn column(&self, test: impl Fn(&str) -> bool) -> Option<usize> {
        self.fields.iter().position(|name| {
            test(&name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), ""))
        })
    }

    /// The column that has the first of `names` that any has. Only letters and digits count.
    pub fn column_named(&self, names: &[&str]) -> Option<usize> {
        let letters = |field: &str| {
            field.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
        };
        names.iter().find_map(|&name| self.fields.iter().position(|field| letters(field) == name))
    }

    /// A field, which is empty if the line or the table lacks the column.
    pub fn text(&self, column: impl Into<Option<usize>>) -> &str {
        column.into().and_then(|column| self.fields.get(column)).copied().unwrap_or_default()
    }

    /// The column of chromosome names, if this line is a header that has one.
    pub fn chrom_column(&self) -> Option<usize> {
        self.column(|name| ["chr", "chrom", "chromosome"].contains(&name))
    }

    /// The column of positions, if this line is a header that has one.
    pub fn position_column(&self) -> Option<usize> {
        self.column(|name| {
            ["pos", "position", "positionbp", "posbp", "bp", "physicalposition", "pposition"]
                .contains(&name)
        })
    }
}

/// See [`Line::position_bp`].
pub fn parse_position(field: &str) -> Option<i64> {
    let grouped = |mark: char| {
        let mut groups = field.split(mark);
        let first = groups
            .next()
            .is_some_and(|group| (1..=3).contains(&group.len()) && !group.starts_with('0'));
        (first && groups.all(|group| group.len() == 3))
            .then(|| field.replace(mark, "").parse().ok())?
    };
    let whole = || {
        // A spreadsheet's 1.23E+06 has lost digits, where R's 1e+06 has not.
        let number: f64 =
            field.replacen(',', ".", 1).parse().ok().filter(|_| !field.contains('E'))?;
        (number.fract() == 0.0 && number.abs() < 1e15).then_some(number as i64)
    };
    field
        .parse()
        .ok()
        .or_else(|| [',', '.', ' ', '\u{a0}', '\u{202f}', '\''].into_iter().find_map(grouped))
        .or_else(whole)
}

/// Hands `visit` each line of a file that is split by tabs, semicolons, commas or spaces.
pub fn read_lines(path: &Path, visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
    read_lines_from(Input::open(path)?.into_unpacked(), visit)
}

/// As [`read_lines`], from a file that is already open and unpacked.
pub fn read_lines_from(text: impl Read, visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
    read_lines_within(text, MAX_TEXT_BYTES, visit)
}

/// As [`read_lines_from`], for a file of up to `limit` bytes.
pub fn read_lines_within(
    text: impl Read,
    limit: u64,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let mut reader = BufReader::new(text);
    let (mut bytes, mut total, mut number, mut separator) = (Vec::new(), 0, 0, None);
    loop {
        bytes.clear();
        reader.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)?;
        let rest = reader.by_ref().take(MAX_TEXT_BYTES).read_until(b'\n', &mut bytes)?;
        total += bytes.len() as u64;
        if total > limit || rest as u64 == MAX_TEXT_BYTES {
            bail!(
                "the file or one line of it is larger than the limit of {} MiB",
                MAX_TEXT_BYTES >> 20
            );
        } else if bytes.is_empty() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&bytes);
        let separator = *separator.get_or_insert_with(|| find_separator(&text));
        split_lines(&text, separator, &mut number, &mut visit)?;
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| line.trim_end_matches(['\r', '\n']).split('\r'))
}

/// The separator is the first that most lines have, so a title or a comment does not decide it.
fn find_separator(text: &str) -> Option<char> {
    let sample: Vec<_> =
        lines(text).filter(|line| !line.trim().is_empty()).take(SNIFFED_LINES).collect();
    let common =
        |mark: &char| 2 * sample.iter().filter(|line| line.contains(*mark)).count() > sample.len();
    let spaced = |line: &&str| {
        line.split(',').any(|field| field.trim().contains(' ') && !field.contains('"'))
    };
    ['\t', ';', '|', ',']
        .into_iter()
        .find(common)
        .filter(|&mark| mark != ',' || !sample.iter().all(spaced))
}

/// `last` is the number of the line before `text`, and then of its last line.
fn split_lines(
    text: &str,
    separator: Option<char>,
    last: &mut u64,
    visit: &mut impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).delimiter(separator.unwrap_or(' ') as u8);
    let mut quoted = csv::StringRecord::new();
    for (number, line) in (*last + 1..).zip(lines(text)) {
        *last = number;
        // A line of a tabbed file that was typed by hand may have spaces instead.
        let separator = separator.filter(|&mark| mark != '\t' || line.contains(mark));
        let mut fields: Vec<_> = if line.contains('"') {
            builder
                .from_reader(line.trim_start_matches(' ').as_bytes())
                .read_record(&mut quoted)
                .map_err(crate::Error::input)?;
            quoted
                .iter()
                .map(|field| field.trim().trim_matches('"'))
                .filter(|field| separator.is_some() || !field.is_empty())
                .collect()
        } else {
            separator.map_or_else(
                || line.split_whitespace().collect(),
                |mark| line.split(mark).map(str::trim).collect(),
            )
        };
        fields.truncate(
            fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1),
        );
        if !fields.is_empty() {
            let line = Line {
                number,
                fields: &fields,
                free_commas: separator != Some(',') || line.contains('"'),
            };
            visit(line).map_err(|error| error.at(format!("line {number}")))?;
        }
    }
    Ok(())
}
