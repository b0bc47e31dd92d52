//! VCF records to bits.

use fearless_simd::{Level, dispatch, prelude::*, u8x64, u16x32};
use memchr::{memchr, memchr_iter, memrchr};

use super::{header::Header, reader::Parsed};
use crate::{Error, Result, data::FIRST_COLUMNS, error::bail};

/// The length of the whole lines at the start of `text`, stopping at the first past `target` bytes.
pub fn whole_lines(text: &[u8], target: usize, end: bool) -> usize {
    let target = target.min(text.len());
    match memchr(b'\n', &text[target..]) {
        Some(offset) => target + offset + 1,
        None if end => text.len(),
        None => memrchr(b'\n', text).map_or(0, |last| last + 1),
    }
}

pub fn parse(simd: Level, mut text: &[u8], header: &Header, parsed: &mut Parsed) -> Result<()> {
    let may_be_provisional = header.keys.contains_key("PR");
    while !text.is_empty() {
        let length = memchr(b'\n', text).map_or(text.len(), |end| end + 1);
        let line = text[..length].trim_ascii();
        text = &text[length..];
        parsed.passed += 1;
        if line.first().is_some_and(|&first| first != b'#') {
            dispatch!(simd, simd => parse_line(simd, line, header.samples.len(), may_be_provisional, parsed))?;
        } else if line.starts_with(b"#CHROM") {
            bail!(
                "a second header starts here; join files with bcftools concat, which checks their samples"
            );
        } else {
            parsed.ignored += length;
        }
    }
    Ok(())
}

#[inline(always)]
fn parse_line<S: Simd>(
    simd: S,
    line: &[u8],
    samples: usize,
    may_be_provisional: bool,
    parsed: &mut Parsed,
) -> Result<()> {
    let mut tabs = memchr_iter(b'\t', line);
    let mut start = 0;
    let mut fields = [&line[..0]; 9];
    for field in &mut fields {
        let Some(end) = tabs.next() else { return Err(wrong_width(line, samples)) };
        (*field, start) = (&line[start..end], end + 1);
    }
    let text = |field: usize| {
        std::str::from_utf8(fields[field]).map_err(|_| Error::input("the text is not UTF-8"))
    };
    let (chrom, position, alternate) = (text(0)?, text(1)?, text(4)?);
    if !parsed.wants(chrom) {
        return Ok(());
    }
    let Ok(position) = position.parse() else {
        bail!("the position {position:?} is not a whole number")
    };
    let mut keys = fields[8].split(|&byte| byte == b':');
    if keys.next() != Some(b"GT") {
        bail!(
            "FORMAT is {:?}, which does not start with GT; called genotypes are needed",
            text(8)?
        );
    }
    let alternates = if alternate == "." { 0 } else { alternate.split(',').count() };
    parsed.record.begin(alternates)?;

    let mut calls = Some(&line[start..]);
    let mut sample = 0;
    let bare = fields[8].len() == 2 && alternates > 0;
    while let Some(mut rest) = calls.filter(|_| sample < samples) {
        if bare && sample.is_multiple_of(32) {
            let (alleles, unphased) =
                (&mut parsed.record.calls.alleles, &mut parsed.record.calls.unphased);
            let words =
                alleles[sample / 32..samples / 32].iter_mut().zip(&mut unphased[sample / 32..]);
            let mut read = 0;
            for (text, (alleles, unphased)) in rest.as_chunks::<128>().0.iter().zip(words) {
                let Some((bits, slashes)) = plain_calls(simd, text) else { break };
                (*alleles, *unphased) = (bits, (bits ^ bits >> 1) & slashes & FIRST_COLUMNS);
                read += 1;
            }
            (rest, sample) = (&rest[128 * read..], sample + 32 * read);
            if sample == samples {
                return Err(wrong_width(line, samples));
            }
        }
        calls = any_call(rest, sample, parsed)?;
        sample += 1;
    }
    if sample < samples || calls.is_some() {
        return Err(wrong_width(line, samples));
    }
    let mut info = fields[7].split(|&byte| byte == b';').take_while(|_| alternate.contains('<'));
    let end =
        info.find_map(|field| std::str::from_utf8(field.strip_prefix(b"END=")?).ok()?.parse().ok());
    if may_be_provisional && fields[7].split(|&byte| byte == b';').any(|field| field == b"PR") {
        parsed.record.mark_provisional();
    }
    if parsed.keeps_probabilities
        && alternates == 1
        && let Some(key) = keys.clone().position(|key| key == b"GP")
    {
        read_probabilities(&line[start..], key + 1, parsed)?;
    }
    let has_phase_sets = keys.position(|key| key == b"PS").is_some_and(|key| {
        let mut sets = line[start..]
            .split(|&byte| byte == b'\t')
            .filter_map(|call| call.split(|&byte| byte == b':').nth(key + 1));
        sets.any(|set| set != b".")
    });
    parsed.finish(chrom, position, [text(2)?, text(3)?, alternate], end, has_phase_sets)
}

/// Reads the field of number `key` in each sample's column.
fn read_probabilities(columns: &[u8], key: usize, parsed: &mut Parsed) -> Result<()> {
    parsed.with_probabilities += 1;
    for (sample, column) in columns.split(|&byte| byte == b'\t').enumerate() {
        let field = column.split(|&byte| byte == b':').nth(key).unwrap_or(b".");
        let values = field.split(|&byte| byte == b',').map(|text| match text {
            b"." => Some(f32::NAN),
            _ => std::str::from_utf8(text).ok()?.parse().ok(),
        });
        parsed.set_probabilities(sample, values)?;
    }
    Ok(())
}

/// The alleles of 32 calls, and which have a slash, if all are like `0|1` or `0/1` and end in a tab.
#[inline(always)]
fn plain_calls<S: Simd>(simd: S, text: &[u8; 128]) -> Option<(u64, u64)> {
    // Each 16-bit lane is an allele with the byte after it.
    let pattern = |separator: u8| {
        u16x32::from_fn(simd, |lane| {
            u16::from_le_bytes([b'0', if lane % 2 == 0 { separator } else { b'\t' }])
        })
    };
    let (mut alleles, mut phased, mut slashes) = (0, 0, 0);
    for (half, text) in text.as_chunks::<64>().0.iter().enumerate() {
        let lanes = u16x32::from_bytes(u8x64::load_array_ref(simd, text));
        let shape = lanes & 0xfffe;
        alleles |= (lanes & 1).simd_eq(1).to_bitmask() << (32 * half);
        phased |= shape.simd_eq(pattern(b'|')).to_bitmask() << (32 * half);
        slashes |= shape.simd_eq(pattern(b'/')).to_bitmask() << (32 * half);
    }
    (phased | slashes == u64::MAX).then_some((alleles, slashes))
}

/// Reads one sample's column, and returns the text after it unless it is the last.
#[inline]
fn any_call<'a>(text: &'a [u8], sample: usize, parsed: &mut Parsed) -> Result<Option<&'a [u8]>> {
    if let [a @ b'0'..=b'9', separator @ (b'|' | b'/'), b @ b'0'..=b'9', b'\t', ref rest @ ..] =
        *text
    {
        parsed.set(
            sample,
            &[a, b].map(|digit| Some(usize::from(digit - b'0'))),
            separator == b'|',
        )?;
        return Ok(Some(rest));
    }
    let end = text.iter().position(|&byte| byte == b'\t');
    let column = &text[..end.unwrap_or(text.len())];
    let call = column.split(|&byte| byte == b':').next().unwrap_or(column);
    // From VCF 4.4, the first allele may have a phasing mark too.
    let call = call.strip_prefix(b"|").or(call.strip_prefix(b"/")).unwrap_or(call);
    let (mut alleles, mut count) = ([None; 3], 0);
    for (allele, digits) in alleles.iter_mut().zip(call.split(|&byte| byte == b'|' || byte == b'/'))
    {
        count += 1;
        if digits == b"." {
            continue;
        }
        if !(1..=6).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
            return Err(parsed.at_sample(
                sample,
                Error::input(format!(
                    "cannot read the call {:.40?}",
                    String::from_utf8_lossy(call)
                )),
            ));
        }
        *allele =
            Some(digits.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0')));
    }
    parsed.set(sample, &alleles[..count], !call.contains(&b'/'))?;
    Ok(end.map(|end| &text[end + 1..]))
}

fn wrong_width(line: &[u8], samples: usize) -> Error {
    let columns = memchr_iter(b'\t', line).count() + 1;
    Error::input(format!(
        "the line has {columns} tab-separated columns, but the header has {}",
        samples + 9
    ))
}
