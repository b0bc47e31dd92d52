//! Text tables, however they were saved. Every reader of such a file goes through here.

use std::{
    borrow::Cow,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use super::input::Input;
use crate::{Result, error::bail};

/// Several times a genetic map of a whole genome.
const MAX_TEXT_BYTES: u64 = 512 << 20;

/// A file is read in pieces of this size, each with the rest of its last line.
const PIECE_BYTES: usize = 1 << 20;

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

impl<'a> Line<'a> {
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
        let keys: Vec<_> = self.fields.iter().map(|field| column_key(field)).collect();
        names.iter().find_map(|&name| keys.iter().position(|key| key == name))
    }

    /// A field, which is empty if the line or the table lacks the column.
    #[inline]
    pub fn text(&self, column: impl Into<Option<usize>>) -> &'a str {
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

/// The letters and digits of a column's name, in lower case.
pub fn column_key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether a line that starts like this is a remark or metadata. A header may start with a lone `#`.
#[inline]
pub fn is_comment(start: &str) -> bool {
    matches!(start.as_bytes(), [b'#'] | [b'#', b' ' | b'#' | b'%', ..])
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
        if !read_piece(&mut reader, PIECE_BYTES, &mut bytes)? {
            return Ok(());
        }
        total += bytes.len() as u64;
        if total > limit {
            bail!("the file is larger than the limit of {} MiB", limit >> 20);
        }
        let text = lossy(&bytes);
        let separator = *separator.get_or_insert_with(|| find_separator(&text));
        split_lines(&text, separator, &mut number, &mut visit)?;
    }
}

/// Adds `size` bytes and the rest of their last line to `bytes`, and returns whether there were any.
pub fn read_piece(reader: &mut impl BufRead, size: usize, bytes: &mut Vec<u8>) -> Result<bool> {
    bytes.try_reserve(size + (size >> 4))?;
    let first = reader.by_ref().take(size as u64).read_to_end(bytes)?;
    if reader.by_ref().take(MAX_TEXT_BYTES).read_until(b'\n', bytes)? as u64 == MAX_TEXT_BYTES {
        bail!("a line is larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    }
    Ok(first > 0)
}

/// As [`String::from_utf8_lossy`], which is slow where nothing needs replacing.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| line.trim_end_matches(['\r', '\n']).split('\r'))
}

/// The separator is the first that most lines have, so a title or a comment does not decide it.
pub fn find_separator(text: &str) -> Option<char> {
    let counts =
        |line: &&str| !line.trim().is_empty() && !is_comment(line) && !line.starts_with('[');
    let sample: Vec<_> = lines(text).filter(counts).take(SNIFFED_LINES).collect();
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

/// Hands `visit` each line of `text`. `last` is the number of the line before it, and then of its last.
pub fn split_lines(
    text: &str,
    separator: Option<char>,
    last: &mut u64,
    visit: &mut impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let Some(mark) = separator.map(|mark| mark as u8) else {
        return split_irregular_lines(text, None, last, visit);
    };
    let (bytes, mut fields) = (text.as_bytes(), Vec::new());
    let (mut line_start, mut start, mut quotes) = (0, 0, 0);
    let (mut is_quoted, mut is_regular) = (false, true);
    for (block, offset) in bytes.as_chunks::<64>().0.iter().zip((0..).step_by(64)) {
        let mut stops = stops(block, mark);
        while stops != 0 {
            let end = offset + stops.trailing_zeros() as usize;
            stops &= stops - 1;
            match bytes[end] {
                b'"' => quotes += 1,
                b'\r' => is_regular &= bytes.get(end + 1) == Some(&b'\n'),
                stop => {
                    let mut field = trimmed(&text[start..end]);
                    if quotes > 0 {
                        let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                        is_regular &= quotes == 2 && inner.is_some();
                        (field, is_quoted, quotes) = (trimmed(inner.unwrap_or(field)), true, 0);
                    }
                    fields.push(field);
                    start = end + 1;
                    if stop != b'\n' {
                        continue;
                    } else if is_regular && fields.len() > 1 {
                        *last += 1;
                        visit_fields(&fields, *last, mark != b',' || is_quoted, visit)?;
                    } else {
                        split_irregular_lines(&text[line_start..start], separator, last, visit)?;
                    }
                    fields.clear();
                    (line_start, is_quoted, is_regular) = (start, false, true);
                }
            }
        }
    }
    split_irregular_lines(&text[line_start..], separator, last, visit)
}

/// A bit for each byte that may end a field or change how its line is split.
#[inline]
fn stops(block: &[u8; 64], mark: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == mark) | (byte == b'\n') | (byte == b'\r') | (byte == b'"'));
    }
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gathered =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gathered(eight))
}

#[inline]
fn trimmed(field: &str) -> &str {
    match field.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => field,
        _ => field.trim(),
    }
}

#[inline]
fn visit_fields(
    fields: &[&str],
    number: u64,
    free_commas: bool,
    visit: &mut impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let Some(last) = fields.iter().rposition(|field| !field.is_empty()) else { return Ok(()) };
    visit(Line { number, fields: &fields[..=last], free_commas })
        .map_err(|error| error.at(format!("line {number}")))
}

/// As [`split_lines`], and slower, for any line: with separators in quotes, or ending in a lone CR.
fn split_irregular_lines(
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
        let fields: Vec<_> = if line.contains('"') {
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
        visit_fields(&fields, number, separator != Some(',') || line.contains('"'), visit)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::*;

    #[test]
    fn the_fast_split_agrees_with_the_slow_one() {
        let words = [
            "a",
            "1,5",
            ",",
            ",",
            "\t",
            "\t",
            " ",
            "\n",
            "\r\n",
            "\r",
            ",\"b\",",
            ",\"c,d\",",
            "é",
            "\u{a0}",
        ];
        for item in 0..200 {
            let mut random = crate::Context::new().random("text", item);
            let text: String = (0..150).map(|_| *words.choose(&mut random).unwrap()).collect();
            let separator = Some([',', '\t'][item as usize % 2]);
            let (mut seen, mut ends) = (Vec::new(), [0; 2]);
            let mut keep = |line: Line| {
                seen.push((line.number, line.fields.join("¦"), line.free_commas));
                Ok(())
            };
            split_lines(&text, separator, &mut ends[0], &mut keep).unwrap();
            split_irregular_lines(&text, separator, &mut ends[1], &mut keep).unwrap();
            let (fast, slow) = seen.split_at(seen.len() / 2);
            assert_eq!((fast, ends[0]), (slow, ends[1]), "{text:?}");
        }
    }
}
