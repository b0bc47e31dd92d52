//! Small text tables, however they were saved. Every reader of such a file goes through here.

use std::{io::Read, path::Path};

use super::input::Input;
use crate::{Result, error::bail};

/// Several times a genetic map of a whole genome.
const MAX_TEXT_BYTES: u64 = 512 << 20;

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
pub fn read_lines_from(text: impl Read, mut visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
    let mut bytes = Vec::new();
    text.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        bail!("the file is larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines = || {
        text.split_inclusive('\n').flat_map(|line| line.trim_end_matches(['\r', '\n']).split('\r'))
    };

    // The separator is the first that most lines have, so a title or a comment does not decide it.
    let sample: Vec<_> =
        lines().filter(|line| !line.trim().is_empty()).take(SNIFFED_LINES).collect();
    let common =
        |mark: &char| 2 * sample.iter().filter(|line| line.contains(*mark)).count() > sample.len();
    let spaced = |line: &&str| {
        line.split(',').any(|field| field.trim().contains(' ') && !field.contains('"'))
    };
    let separator = ['\t', ';', '|', ',']
        .into_iter()
        .find(common)
        .filter(|&mark| mark != ',' || !sample.iter().all(spaced));

    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).delimiter(separator.unwrap_or(' ') as u8);
    let mut quoted = csv::StringRecord::new();
    for (number, line) in (1..).zip(lines()) {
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
