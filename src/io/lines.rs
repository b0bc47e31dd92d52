//! Text files of any size, a line at a time.

use std::io::{BufReader, Read};

use super::{limits::check_ignored, text::read_line};
use crate::{Context, Result};

/// Hands `visit` each line that is not empty, trimmed, with its number. It names the line in any
/// error, and reading ends when it returns false. A line may have `limit` bytes.
pub fn stream_lines(
    text: impl Read,
    limit: usize,
    context: &Context,
    mut visit: impl FnMut(u64, &[u8]) -> Result<bool>,
) -> Result<()> {
    context.stage("reading", 0);
    let mut reader = BufReader::with_capacity(1 << 16, text);
    let (mut buffer, mut ignored) = (Vec::new(), 0);
    for number in 1_u64.. {
        let place = |error: crate::Error| error.at(format!("line {number}"));
        buffer.clear();
        read_line(&mut reader, limit, &mut buffer).map_err(place)?;
        let line = buffer.trim_ascii();
        if line.first().is_none_or(|&first| first == b'#') {
            ignored += buffer.len();
            check_ignored(ignored)?;
        }
        if buffer.is_empty() || (!line.is_empty() && !visit(number, line).map_err(place)?) {
            break;
        } else if number.is_multiple_of(1 << 14) {
            context.check()?;
        }
    }
    Ok(())
}
