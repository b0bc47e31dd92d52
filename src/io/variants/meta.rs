//! What every VCF header that we write shares, and names as VCF can hold them.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

/// The first lines of a file without samples.
const START: &str =
    concat!("##fileformat=VCFv4.3\n##source=hapweave ", env!("CARGO_PKG_VERSION"), "\n");

/// The definition of the flag `PR`.
pub const PROVISIONAL: &str = "##INFO=<ID=PR,Number=0,Type=Flag,Description=\"Provisional: REF may be neither the reference base nor on the forward strand\">\n";

/// What could end a field of VCF, FASTA or PEFF, and so is percent-encoded in a name.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'_')
    .remove(b'.')
    .remove(b'-')
    .remove(b'|')
    .remove(b':')
    .remove(b'+')
    .remove(b'/');

/// The id, type and description of an INFO field.
pub type Info = (&'static str, &'static str, &'static str);

/// The header of a file without samples. Each of `fields` has `number` values.
pub fn sites_header<'a>(
    chroms: impl IntoIterator<Item = &'a str>,
    fields: &[Info],
    number: char,
    provisional: bool,
) -> String {
    let mut header = START.to_owned();
    header
        .extend(chroms.into_iter().map(|chrom| format!("##contig=<ID={}>\n", contig_name(chrom))));
    header.extend(fields.iter().map(|(id, kind, about)| {
        format!("##INFO=<ID={id},Number={number},Type={kind},Description=\"{about}\">\n")
    }));
    header.extend(provisional.then_some(PROVISIONAL));
    header + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
}

pub fn escaped(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, RESERVED).to_string()
}

pub fn unescaped(text: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy()
}

/// Whether VCF 4.3, section 1.4.7, allows this name of a contig.
pub fn is_contig_name(name: &str) -> bool {
    !name.starts_with(['#', '*', '='])
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#$%&*+./:;=?@^_|~-".contains(&b))
}

/// The name as it is if that is allowed, so that it still matches the genome's, and else escaped.
pub fn contig_name(name: &str) -> String {
    if is_contig_name(name) { name.to_owned() } else { escaped(name) }
}

/// The name that [`contig_name`] was given.
pub fn original_name(contig: &str) -> Cow<'_, str> {
    let name = unescaped(contig);
    if is_contig_name(&name) { contig.into() } else { name }
}
