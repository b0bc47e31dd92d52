//! Chromosome names and regions.

use std::{fmt, ops::Range, str::FromStr};

use super::MAX_POSITION_BP;
use crate::Error;

/// The name given to the chromosome of a file that does not say which it is.
pub const UNKNOWN_CHROMOSOME: &str = "unknown";

/// Whether two names mean one chromosome: case and a leading `chr` do not count, and `M` is `MT`.
///
/// ```
/// use hapweave::data::same_chromosome;
/// assert!(same_chromosome("chr20", "20") && !same_chromosome("23", "X"));
/// ```
pub fn same_chromosome(a: &str, b: &str) -> bool {
    bare_name(a).eq_ignore_ascii_case(bare_name(b))
}

/// As [`same_chromosome`], where a file that names none may have any.
pub fn may_be_chromosome(in_file: &str, wanted: &str) -> bool {
    in_file == UNKNOWN_CHROMOSOME || same_chromosome(in_file, wanted)
}

/// A key that is equal for names of one chromosome.
pub(crate) fn chromosome_key(name: &str) -> String {
    bare_name(name).to_ascii_uppercase()
}

fn bare_name(name: &str) -> &str {
    let name = match name.split_at_checked(3) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("chr") && !rest.is_empty() => rest,
        _ => name,
    };
    if name.eq_ignore_ascii_case("M") { "MT" } else { name }
}

/// Names for numbered chromosomes, written `23=X,24=Y,26=MT`: pairs of the old name and the new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChromosomeNames(pub Vec<(String, String)>);

impl ChromosomeNames {
    /// The name that `chrom` is given, if any.
    pub fn of(&self, chrom: &str) -> Option<&str> {
        self.0.iter().find(|pair| same_chromosome(&pair.0, chrom)).map(|pair| pair.1.as_str())
    }
}

impl FromStr for ChromosomeNames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let pair = |entry: &str| {
            let names = entry
                .split_once('=')
                .map(|(old, new)| (old.trim().to_owned(), new.trim().to_owned()));
            names.filter(|(old, new)| !old.is_empty() && !new.is_empty()).ok_or_else(|| {
                Error::usage(format!(
                    "cannot read the chromosome {entry:?}; write it as 23=X,24=Y,26=MT"
                ))
            })
        };
        text.split(',').map(pair).collect::<Result<_, _>>().map(Self)
    }
}

/// A chromosome or part of one, written `20`, `20:1000000-` or `20:1,000,000-2,000,000`.
///
/// Both ends of the written form are included. A record belongs to the region of its position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The chromosome.
    pub chrom: String,
    /// The positions.
    pub range_bp: Range<u32>,
}

impl FromStr for Region {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (chrom, span) = text.rsplit_once(':').unwrap_or((text, "0-"));
        let (start, end) = span.split_once('-').unwrap_or((span, span));
        let number = |text: &str| {
            let number: u64 = text.replace(',', "").trim().parse().ok()?;
            Some(number.min(MAX_POSITION_BP.into()) as u32)
        };
        let end = if end.is_empty() { Some(MAX_POSITION_BP) } else { number(end) };
        match (number(start), end) {
            (Some(start), Some(end)) if start <= end && !chrom.is_empty() => {
                Ok(Self { chrom: chrom.to_owned(), range_bp: start..end + 1 })
            }
            _ => Err(Error::usage(format!(
                "cannot read the region {text}; write it as 20 or 20:1000000-2000000"
            ))),
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.range_bp.start, self.range_bp.end.saturating_sub(1)) {
            (0, MAX_POSITION_BP) => write!(out, "{}", self.chrom),
            (start, end) => write!(out, "{}:{start}-{end}", self.chrom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_include_both_ends() {
        let range = |text: &str| text.parse::<Region>().map(|region| region.range_bp).ok();
        assert_eq!(range("chr2:1,000-2,000"), Some(1000..2001));
        assert_eq!(range("2:7"), Some(7..8));
        assert_eq!(range("2:7-"), Some(7..MAX_POSITION_BP + 1));
        assert_eq!(range("2"), Some(0..MAX_POSITION_BP + 1));
        assert_eq!([range("2:9-7"), range("2:x"), range("")], [None, None, None]);
    }
}
