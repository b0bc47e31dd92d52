//! Text to lines and fields.

use super::{Line, is_comment};
use crate::{Error, Result, io::limits::MAX_COLUMNS};

/// The lines that are looked at to find the separator.
const SNIFFED_LINES: usize = 50;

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

pub(super) fn within_columns<'a>(fields: impl Iterator<Item = &'a str>) -> Result<Vec<&'a str>> {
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
