//! HapMap's files: the phased matrix of release 2 with its legend, the phased table of release 3, and
//! the dump of unphased genotypes.

use super::{
    Files, impute, numbered_samples, read_companion,
    rows::{self, Body, Letters, Lines, Marker, Rows, fields, text},
};
use crate::{
    Context, Result,
    data::{BitMatrix, collect_sample_names},
    error::bail,
    io::variants::Parsed,
};

/// The names that the last column before a dump's genotypes has had.
const LAST_DUMP_COLUMNS: [&str; 4] = ["QCcode", "QC_code", "panelLSID", "panel"];

/// A line of 0 and 1 for each haplotype.
pub fn open_release_2(files: &Files) -> Result<Rows<'static>> {
    let markers = impute::read_legend(
        &files.require(&["_legend.txt", "_legend", ".legend"])?,
        &files.chromosome(),
    )?;
    let mut planes = [BitMatrix::zeros(0, markers.len())?, BitMatrix::zeros(0, markers.len())?];
    Lines::open_whole(files.path)?.each(&Context::new().with_threads(1), |line| {
        let alleles = rows::exactly(fields(line).map(impute::allele), markers.len())?;
        let row = |value: Option<usize>| {
            BitMatrix::from_fn(1, alleles.len(), |_, site| alleles[site] == value)
        };
        planes[0].append(&row(Some(1))?).and_then(|()| planes[1].append(&row(None)?))
    })?;
    let mut samples = Vec::new();
    if let Some(path) = files.find(&["_sample.txt"]) {
        read_companion(&path, |line| {
            samples.push(line.fields[0].to_owned());
            Ok(())
        })?;
    }
    // The list of a set of trios goes on to the children, who have no lines.
    let count = planes[0].rows() / 2;
    samples = if samples.is_empty() {
        numbered_samples(count)
    } else {
        samples.into_iter().take(count).collect()
    };
    if planes[0].rows() != 2 * samples.len() {
        bail!("{} lines are not two for each of {} samples", planes[0].rows(), samples.len());
    }
    Rows::transposed(
        samples,
        markers.into_iter().map(|marker| (marker, false)).collect(),
        planes,
        true,
    )
}

/// A header, then a line of letters for each site.
pub fn open_table(files: &Files, context: &Context) -> Result<Rows<'static>> {
    let mut lines = Lines::open(files.path)?;
    let header = lines.first(true)?;
    let header = text(&header).map(|_| fields(&header).filter_map(|name| text(name).ok()))?;
    let starts =
        |name: &str| header.clone().next().is_some_and(|own| own.eq_ignore_ascii_case(name));
    let is_dump = starts("rs#");
    if !is_dump && !starts("rsID") {
        bail!(
            "this is not a HapMap file: its header starts with neither rs# nor rsID, and a tab or space"
        );
    }
    let is_last = |name: &str| LAST_DUMP_COLUMNS.iter().any(|last| name.eq_ignore_ascii_case(last));
    let leading = match header.clone().enumerate().filter(|own| is_last(own.1)).last() {
        _ if !is_dump => 2,
        Some((last, _)) => last + 1,
        None => bail!(
            "the header has neither QCcode nor panelLSID, so it is not clear where the samples start"
        ),
    };
    let names = header.skip(leading).step_by(if is_dump { 1 } else { 2 });
    let samples = collect_sample_names(
        names.map(|name| name.strip_suffix("_A").filter(|_| !is_dump).unwrap_or(name)),
    )?;
    if !is_dump {
        rows::warn_of_guessed_reference(files.path, context);
    }
    let (chromosome, haplotypes) = (files.chromosome(), 2 * samples.len());
    let parse = move |_: usize, line: &[u8], parsed: &mut Parsed| {
        let site = fields(line).take(leading).map(text).collect::<Result<Vec<_>>>()?;
        let (chrom, position, reversed) = match site[..] {
            [_, _, chrom, position, strand, ..] => (chrom, position, strand == "-"),
            [_, position] if !is_dump => (&chromosome[..], position, false),
            _ => return Err(rows::wrong_count(0, haplotypes)),
        };
        let mut letters = Letters::default();
        let alleles = fields(line)
            .skip(leading)
            .flat_map(|field| field.chunks(if is_dump { 1 } else { field.len() }));
        let numbers = rows::exactly(alleles.map(|allele| letters.number(allele)), haplotypes)?;
        let (alleles, turned) = letters.ordered();
        let forward = alleles
            .each_ref()
            .map(|allele| crate::data::complement(allele).filter(|_| reversed).unwrap_or(allele));
        Marker::new(chrom, position, site[0], forward)?.record(parsed, |parsed| {
            let mut calls = numbers.as_chunks::<2>().0.iter().enumerate();
            calls.try_for_each(|(sample, call)| {
                parsed.set(
                    sample,
                    &call.map(|number| number.map(|n| n ^ usize::from(turned))),
                    !is_dump,
                )
            })
        })
    };
    Ok(Rows::new(samples, Body::Lines(lines, None), Box::new(parse)))
}
