//! Which markers are on X, Y or MT. No species is assumed.

use std::ops::RangeInclusive;

use super::{CallOptions, Inheritance};
use crate::{
    Error, Result,
    data::{Marker, same_chromosome},
};

const NAMES: [(&str, Inheritance); 7] = [
    ("X", Inheritance::X),
    ("Y", Inheritance::Y),
    ("MT", Inheritance::Mitochondrial),
    ("XY", Inheritance::Diploid),
    ("PAR", Inheritance::Diploid),
    ("PAR1", Inheritance::Diploid),
    ("PAR2", Inheritance::Diploid),
];

/// The pseudoautosomal regions of the human X, by genome build.
const HUMAN_REGIONS: [(&str, &str); 2] = [
    ("GRCh37", "60001-2699520,154931044-155260560"),
    ("GRCh38", "10001-2781479,155701383-156030895"),
];

/// The inheritance of each marker.
pub(super) fn inheritance(markers: &[Marker], options: &CallOptions) -> Result<Vec<Inheritance>> {
    let declared = list(&options.chromosomes, "chromosomes", "23=X,24=Y,25=XY,26=MT", |entry| {
        let (name, kind) = entry.split_once('=')?;
        Some((name.trim(), kind_of(kind.trim(), &NAMES)?))
    })?;
    let build = HUMAN_REGIONS.iter().find(|build| build.0.eq_ignore_ascii_case(&options.par));
    let example = "10001-2781479,155701383-156030895, or as GRCh37 or GRCh38";
    let regions: Vec<RangeInclusive<u32>> =
        list(build.map_or(&options.par, |build| build.1), "par", example, |entry| {
            let (start, end) = entry.split_once('-')?;
            Some(start.trim().parse().ok()?..=end.trim().parse().ok()?)
                .filter(|range| !range.is_empty())
        })?;
    let mut kinds = Vec::new();
    kinds.try_reserve_exact(markers.len())?;
    for run in markers.chunk_by(|a, b| a.chrom == b.chrom) {
        let kind = kind_of(&run[0].chrom, &declared).or_else(|| kind_of(&run[0].chrom, &NAMES));
        kinds.extend(run.iter().map(|marker| match kind {
            Some(Inheritance::X)
                if regions.iter().any(|region| region.contains(&marker.position_bp)) =>
            {
                Inheritance::Diploid
            }
            kind => kind.unwrap_or(Inheritance::Diploid),
        }));
    }
    Ok(kinds)
}

fn kind_of(chrom: &str, names: &[(&str, Inheritance)]) -> Option<Inheritance> {
    names.iter().find(|(name, _)| same_chromosome(name, chrom)).map(|named| named.1)
}

fn list<'a, T>(
    text: &'a str,
    key: &str,
    example: &str,
    parse: impl Fn(&'a str) -> Option<T>,
) -> Result<Vec<T>> {
    let unreadable = |entry: &str| {
        Error::usage(format!("parameter {key}: cannot read {entry:?}; write it as {example}"))
    };
    let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| parse(entry).ok_or_else(|| unreadable(entry))).collect()
}
