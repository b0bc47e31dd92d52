//! Text tables, however they were saved. Every reader of such a file goes through here.

use std::{
    borrow::Cow,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use rustc_hash::FxHashMap;

use super::{
    input::Input,
    limits::{MAX_COLUMNS, MAX_ROW_BYTES, MAX_TABLE_BYTES, too_large},
};
use crate::{Error, Result, error::bail};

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

    /// A field as a number with a decimal point or comma. A lone comma is taken as the decimal mark.
    pub fn real(&self, column: usize) -> Option<f64> {
        let field = self.fields.get(column)?;
        let with_comma = || field.replacen(',', ".", 1).parse().ok().filter(|_| self.free_commas);
        let number = field.parse().ok().or_else(with_comma).or_else(|| parse_grouped(field));
        number.filter(|number: &f64| number.is_finite())
    }

    /// As [`real`](Self::real), for numbers that may be in the thousands.
    pub fn large_real(&self, column: usize, commas: &mut Commas) -> Option<f64> {
        let (field, number) = (self.text(column), self.real(column)?);
        match field.rsplit_once(',') {
            Some((whole, rest))
                if rest.len() == 3 && whole.len() < 4 && grouped(field).is_some() =>
            {
                commas.grouped = commas.grouped.or(Some(self.number));
            }
            Some((whole, rest)) => commas.decimal |= !whole.contains(',') && !rest.contains('.'),
            None => {}
        }
        Some(number)
    }

    /// A field as a position. Its thousands may be marked, or it may be written as `1e+05` or `100.0`.
    pub fn position_bp(&self, column: usize) -> Option<i64> {
        parse_position(self.fields.get(column)?)
    }

    /// The first column whose name passes `test`. Names are given in lower case, letters only.
    pub fn column(&self, test: impl Fn(&str) -> bool) -> Option<usize> {
        let mut letters = String::new();
        self.fields.iter().position(|name| {
            letters.clear();
            letters.extend(key_of(name).filter(u8::is_ascii_alphabetic).map(char::from));
            test(&letters)
        })
    }

    /// The column that has the first of `names` that any has. Only letters and digits count.
    pub fn column_named(&self, names: &[&str]) -> Option<usize> {
        names
            .iter()
            .find_map(|name| self.fields.iter().position(|own| key_of(own).eq(name.bytes())))
    }

    /// The fields split further at white space, for formats that take any mix of it as a separator.
    pub fn words(&self) -> Result<Vec<&'a str>> {
        let words = self.fields.iter().flat_map(|field| field.split_ascii_whitespace());
        within_columns(words)
    }

    /// A field without the `'` of a [formula](is_formula). It is empty if the line or the table lacks the column.
    #[inline]
    pub fn text(&self, column: impl Into<Option<usize>>) -> &'a str {
        let field = column.into().and_then(|column| self.fields.get(column));
        let field = field.copied().unwrap_or_default();
        field.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(field)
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

/// Whether the commas in a file's numbers are sure to be decimal marks.
#[derive(Clone, Copy, Default)]
pub struct Commas {
    /// The line of the first one that could mark thousands.
    grouped: Option<u64>,
    /// Whether any could not.
    decimal: bool,
}

impl Commas {
    /// Takes in those of the lines that follow `last_line`.
    pub fn add(&mut self, later: Self, last_line: u64) {
        self.grouped = self.grouped.or(later.grouped.map(|line| last_line + line));
        self.decimal |= later.decimal;
    }

    /// Fails if they may all mark thousands.
    pub fn check(self) -> Result<()> {
        match self.grouped.filter(|_| !self.decimal) {
            Some(line) => bail!(
                "line {line}: a comma in a number could mark decimals or thousands; write the numbers without one"
            ),
            None => Ok(()),
        }
    }
}

/// Labels such as populations. Those that differ only in case are one, and keep their first spelling.
#[derive(Default)]
pub struct Spellings(FxHashMap<String, String>);

impl Spellings {
    pub fn first(&mut self, label: &str) -> String {
        self.0.entry(label.to_lowercase()).or_insert_with(|| label.to_owned()).clone()
    }
}

fn key_of(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// The letters and digits of a column's name, in lower case.
pub fn column_key(name: &str) -> String {
    key_of(name).map(char::from).collect()
}

/// A code such as a chromosome or a sex, of which a data frame may have turned 2 into `2.0`.
pub fn whole(code: &str) -> &str {
    code.strip_suffix(".0").filter(|number| number.parse::<i32>().is_ok()).unwrap_or(code)
}

/// Whether a spreadsheet would run this text, but for any `'` in front. Such text is written with one
/// `'` more, and read with one less.
pub fn is_formula(text: &str) -> bool {
    matches!(text.trim_start_matches('\'').as_bytes(), [b'=' | b'+' | b'-' | b'@', _, ..])
}

/// Whether a line that starts like this is a remark or metadata. A header may start with a lone `#`.
#[inline]
pub fn is_comment(start: &str) -> bool {
    matches!(start.as_bytes(), [b'#'] | [b'#', b' ' | b'#' | b'%', ..])
}

/// A whole number whose thousands are marked.
fn grouped(field: &str) -> Option<i64> {
    [',', '.', ' ', '\u{a0}', '\u{202f}', '\''].into_iter().find_map(|mark| {
        let mut groups = field.split(mark);
        let first = groups.next()?.trim_start_matches('-');
        let fits = (1..=3).contains(&first.len()) && !first.starts_with('0');
        (fits && groups.all(|group| group.len() == 3))
            .then(|| field.replace(mark, "").parse().ok())?
    })
}

/// A number such as `1,234.5`, `1.234,5` or `1 234`, whose marks can be read in one way only.
fn parse_grouped(field: &str) -> Option<f64> {
    let with_decimals = || {
        let (whole, decimals) = field.split_at(field.rfind([',', '.'])?);
        let whole = grouped(whole).filter(|_| !whole.contains(&decimals[..1]))?;
        format!("{whole}.{}", &decimals[1..]).parse().ok()
    };
    with_decimals().or_else(|| Some(grouped(field)? as f64))
}

/// See [`Line::position_bp`].
pub fn parse_position(field: &str) -> Option<i64> {
    let whole = || {
        // A spreadsheet's 1.23E+06 has lost digits, where R's 1e+06 has not.
        let number: f64 =
            field.replacen(',', ".", 1).parse().ok().filter(|_| !field.contains('E'))?;
        (number.fract() == 0.0 && number.abs() < 1e15).then_some(number as i64)
    };
    field.parse().ok().or_else(|| grouped(field)).or_else(whole)
}

/// Hands `visit` each line of a file that is split by tabs, semicolons, commas or spaces.
pub fn read_lines(path: &Path, visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
    read_lines_within(Input::open(path)?.into_unpacked(), MAX_TABLE_BYTES, visit)
}

/// As [`read_lines`], from a file of up to `limit` bytes that is already open and unpacked.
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
            return Err(too_large("the file", limit));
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
    read_line(reader, MAX_ROW_BYTES, bytes)?;
    Ok(first > 0)
}

/// Adds a line of up to `limit` bytes to `bytes`, with its line feed or lone carriage return.
pub fn read_line(reader: &mut impl BufRead, limit: usize, bytes: &mut Vec<u8>) -> Result<()> {
    let start = bytes.len();
    while bytes.len() - start <= limit {
        let waiting = reader.fill_buf()?;
        let length = match bytes[start..].last() {
            Some(b'\n') => 0,
            Some(b'\r') => usize::from(waiting.starts_with(b"\n")),
            _ => memchr::memchr2(b'\n', b'\r', waiting).map_or(waiting.len(), |end| end + 1),
        };
        if length == 0 {
            return Ok(());
        }
        bytes.try_reserve(length)?;
        bytes.extend_from_slice(&waiting[..length]);
        reader.consume(length);
    }
    Err(too_large("a line", limit))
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
    // A mark that the header lacks is within the names of a CSV file, if its commas are regular.
    let commas = |line: &str| line.matches(',').count();
    let is_in_names = |mark: char| match sample[..] {
        [header, ref rows @ ..] if mark != '\t' && !header.contains(mark) && commas(header) > 0 => {
            rows.iter().all(|row| commas(row) == commas(header) || row.contains('"'))
        }
        _ => false,
    };
    ['\t', ';', '|', ',']
        .into_iter()
        .find(|mark| common(mark) && !is_in_names(*mark))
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
        if fields.len() > MAX_COLUMNS {
            return Err(too_wide().at(format!("line {}", *last + 1)));
        }
        let mut stops = stops(block, mark);
        while stops != 0 {
            let end = offset + stops.trailing_zeros() as usize;
            stops &= stops - 1;
            match bytes[end] {
                b'"' => quotes += 1,
                b'\r' => is_regular &= bytes.get(end + 1) == Some(&b'\n'),
                stop => {
                    let mut field = &text[start..end];
                    if quotes > 0 {
                        field = field.trim();
                        let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                        is_regular &= quotes == 2 && inner.is_some();
                        (field, is_quoted, quotes) = (inner.unwrap_or(field), true, 0);
                    }
                    fields.push(trimmed(field));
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

fn too_wide() -> Error {
    Error::input(format!("there are more columns than the limit of {MAX_COLUMNS}"))
}

fn within_columns<'a>(fields: impl Iterator<Item = &'a str>) -> Result<Vec<&'a str>> {
    let fields: Vec<_> = fields.take(MAX_COLUMNS + 1).collect();
    if fields.len() > MAX_COLUMNS { Err(too_wide()) } else { Ok(fields) }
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
        let fields = if line.contains('"') {
            // The record has no limit of its own.
            let marks = line.matches(separator.unwrap_or(' '));
            within_columns(marks).map_err(|error| error.at(format!("line {number}")))?;
            builder
                .from_reader(line.trim_start_matches(' ').as_bytes())
                .read_record(&mut quoted)
                .map_err(Error::input)?;
            // Quotes after white space are still there.
            let fields = quoted.iter().map(|field| match field.starts_with(char::is_whitespace) {
                true => trimmed(field.trim().trim_matches('"')),
                false => trimmed(field),
            });
            within_columns(fields.filter(|field| separator.is_some() || !field.is_empty()))
        } else if let Some(mark) = separator {
            within_columns(line.split(mark).map(trimmed))
        } else {
            within_columns(line.split_whitespace())
        };
        let fields = fields.map_err(|error| error.at(format!("line {number}")))?;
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
