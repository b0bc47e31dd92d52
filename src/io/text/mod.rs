//! Text tables, however they were saved. Every reader of such a file goes through here.

mod numbers;
mod split;

use std::{
    borrow::Cow,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use rustc_hash::FxHashMap;

pub use numbers::{Commas, parse_position, whole};
pub use split::{find_separator, split_lines};

use super::{
    input::Input,
    limits::{MAX_ROW_BYTES, MAX_TABLE_BYTES, too_large},
};
use crate::Result;
use numbers::parse_grouped;
use split::within_columns;

/// A file is read in pieces of this size, each with the rest of its last line.
const PIECE_BYTES: usize = 1 << 20;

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
        self.real(column).inspect(|_| commas.note(self.fields[column], self.number))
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
