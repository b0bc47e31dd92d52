//! Text files of any size, a line at a time.

use std::io::{BufRead, BufReader, Read};

use crate::{Context, Result, error::bail};

/// Room for the longest chromosome on one line.
const MAX_LINE_BYTES: u64 = 1 << 31;

/// Hands `visit` each line that is not empty, trimmed, with its number. It names the line in any
/// error, and reading ends when it returns false.
pub fn stream_lines(
    text: impl Read,
    context: &Context,
    mut visit: impl FnMut(u64, &[u8]) -> Result<bool>,
) -> Result<()> {
    context.stage("reading", 0);
    let mut reader = BufReader::with_capacity(1 << 16, text);
    let (mut buffer, mut number) = (Vec::new(), 0_u64);
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut buffer)? > 0 {
        if buffer.len() as u64 == MAX_LINE_BYTES {
            bail!("line {} is longer than the limit of {} GiB", number + 1, MAX_LINE_BYTES >> 30);
        }
        let (lines, mut start) = (buffer.trim_ascii_end(), 0);
        for end in memchr::memchr_iter(b'\r', lines).chain([lines.len()]) {
            let line = lines[start..end].trim_ascii();
            (start, number) = (end + 1, number + 1);
            let place = |error: crate::Error| error.at(format!("line {number}"));
            if !line.is_empty() && !visit(number, line).map_err(place)? {
                return Ok(());
            } else if number.is_multiple_of(1 << 14) {
                context.check()?;
            }
        }
        buffer.clear();
    }
    Ok(())
}
