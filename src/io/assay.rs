//! The tables that describe a batch of arrays: its markers, its samples and known genotypes.

use std::{path::Path, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    at_file,
    text::{Line, read_lines_within},
};
use crate::{
    Context, Result,
    data::{Assay, MAX_POSITION_BP, Marker, SampleDetails, Sex, chromosome_key},
    error::bail,
};

pub(super) const MARKER_NAMES: &[&str] =
    &["snp", "snpname", "snpid", "marker", "markername", "probesetid", "rsid"];
pub(super) const SAMPLE_NAMES: &[&str] = &["sample", "sampleid", "samplename", "iid"];

/// What stands for a value that is not known.
const BLANKS: [&str; 9] = ["", ".", "-", "?", "na", "n/a", "#n/a", "null", "none"];

/// A header is looked for in this many lines, and those above it are a title.
const TITLE_LINES: u64 = 100;

pub(super) fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn is_blank(text: &str) -> bool {
    is_any(text, &BLANKS)
}

/// Hands `visit` each row under the first line in which `header` finds its columns, which are
/// described as `wanted`. The header may come again, as where files were joined.
pub(super) fn read_rows<C>(
    path: &Path,
    wanted: &str,
    header: impl Fn(&Line) -> Option<C>,
    mut visit: impl FnMut(&C, &Line) -> Result<()>,
) -> Result<()> {
    let mut found: Option<(C, Vec<String>)> = None;
    let mut width = 0;
    read_lines_within(super::Input::open(path)?.into_unpacked(), u64::MAX, |line| match &found {
        Some((_, names)) if names == line.fields || line.fields[0].starts_with("# ") => Ok(()),
        Some(_) if line.fields.len() > width => {
            bail!(
                "there are {} fields under a header of {width}; look for a stray separator or decimal comma",
                line.fields.len()
            )
        }
        Some((columns, _)) => visit(columns, &line),
        None if line.number > TITLE_LINES => bail!("no header so far names the columns {wanted}"),
        None => {
            found = header(&line).map(|columns| {
                (columns, line.fields.iter().map(|&name| name.to_owned()).collect())
            });
            width = line.fields.len();
            Ok(())
        }
    })?;
    if found.is_none() {
        bail!("no header names the columns {wanted}");
    }
    Ok(())
}

fn numbers<'a>(names: impl Iterator<Item = &'a String>) -> FxHashMap<&'a str, usize> {
    names.enumerate().map(|(number, name)| (name.as_str(), number)).collect()
}

/// Matches the rows of a table to the names that the intensities have.
struct Matcher<'a> {
    what: &'static str,
    numbers: FxHashMap<&'a str, usize>,
    /// The line of each name, or 0.
    lines: Vec<u64>,
    others: usize,
}

impl<'a> Matcher<'a> {
    fn new(what: &'static str, names: impl Iterator<Item = &'a String>) -> Self {
        let numbers = numbers(names);
        Self { what, lines: vec![0; numbers.len()], numbers, others: 0 }
    }

    fn find(&mut self, line: &Line, column: usize) -> Result<Option<usize>> {
        let number = self.numbers.get(line.text(column)).copied();
        self.others += usize::from(number.is_none());
        match number.map(|number| std::mem::replace(&mut self.lines[number], line.number)) {
            Some(earlier @ 1..) => {
                bail!("the {} {} is already on line {earlier}", self.what, line.text(column))
            }
            _ => Ok(number),
        }
    }

    fn finish(self, path: &Path, otherwise: &str, context: &Context) -> Result<()> {
        let mut absent: Vec<_> =
            self.numbers.iter().filter(|(_, number)| self.lines[**number] == 0).collect();
        absent.sort_unstable_by_key(|(_, number)| **number);
        let (what, path) = (self.what, path.display());
        if let Some((name, _)) = absent.first().filter(|_| absent.len() == self.lines.len()) {
            bail!(
                "the table has no {what} of the intensities, such as {name}; check that the names agree"
            );
        }
        context.warn_of(
            &format!("{path}: {what}s that it lacks, {otherwise}"),
            absent.iter().map(|own| *own.0),
        );
        if self.others > 0 {
            context.warn(format!(
                "{path}: {what}s without intensities, which are skipped: {}",
                self.others
            ));
        }
        Ok(())
    }
}

/// Gives the markers of `assay` the chrom, and any pos, allele_a, allele_b, strand and ref, of a table.
pub fn read_markers(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    let header = |line: &Line| {
        let optional = [
            &["allelea", "a"][..],
            &["alleleb", "b"],
            &["strand", "refstrand"],
            &["ref", "reference", "refallele"],
        ];
        let position = line.position_column().or(line.column_named(&["mapinfo"]));
        let name = line.column_named(MARKER_NAMES).or(line.column_named(&["name", "id"]))?;
        Some((name, line.chrom_column()?, position, optional.map(|names| line.column_named(names))))
    };
    let names: Vec<_> =
        assay.markers.iter_mut().map(|marker| std::mem::take(&mut marker.name)).collect();
    let mut matcher = Matcher::new("marker", names.iter());
    let (mut chroms, mut other_alleles) = (FxHashMap::<String, Arc<str>>::default(), 0);
    let read = at_file(path, || {
        read_rows(
            path,
            "snp and chrom",
            header,
            |&(name, chrom, position, [a, b, strand, reference]), line| {
                let Some(number) = matcher.find(line, name)? else { return Ok(()) };
                let marker = &mut assay.markers[number];
                let chrom = Some(line.text(chrom)).filter(|chrom| !is_blank(chrom)).unwrap_or("0");
                // A chromosome keeps its first spelling, so that it is one contig in the output.
                marker.chrom =
                    Arc::clone(chroms.entry(chromosome_key(chrom)).or_insert_with(|| chrom.into()));
                if let Some(column) = position.filter(|&column| !is_blank(line.text(column))) {
                    match line.position_bp(column).and_then(|position| u32::try_from(position).ok())
                    {
                        Some(position_bp @ ..=MAX_POSITION_BP) => marker.position_bp = position_bp,
                        _ => bail!(
                            "the position {:.40?} is not a whole number from 0 to {MAX_POSITION_BP}",
                            line.text(column)
                        ),
                    }
                }
                let alleles = [line.text(a), line.text(b)];
                (marker.bases, marker.reference) =
                    (alleles.map(Marker::base), Marker::base(line.text(reference)));
                other_alleles += usize::from(
                    alleles.iter().any(|text| Marker::base(text).is_none() && !is_blank(text)),
                );
                marker.forward = match line.text(strand) {
                    "+" | "-" => Some(line.text(strand) == "+"),
                    text if is_blank(text) => None,
                    text => bail!(
                        "the strand {text:.40?} is not +, - or empty; it is that of the reference genome"
                    ),
                };
                Ok(())
            },
        )?;
        matcher.finish(path, "which are called as autosomal", context)
    });
    assay.markers.iter_mut().zip(names).for_each(|(marker, name)| marker.name = name);
    if other_alleles > 0 {
        context.warn(format!("{}: markers with an allele that is not a base, which counts as unknown: {other_alleles}", path.display()));
    }
    read
}

/// Gives the samples of `assay` the sex, relatives, population and batch of a table.
pub fn read_samples(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    let header = |line: &Line| {
        let name = line.column_named(SAMPLE_NAMES).or(line.column_named(&["name", "id"]))?;
        let details = [
            &["family", "familyid", "fid"][..],
            &["father", "fatherid", "sire", "pat"],
            &["mother", "motherid", "dam", "mat"],
            &["population", "pop", "breed"],
            &["batch", "plate", "sampleplate"],
            &["replicateof", "replicate", "subject"],
        ];
        let details = details.map(|names| line.column_named(names));
        Some((name, line.column_named(&["sex", "gender"]), details))
    };
    let mut matcher = Matcher::new("sample", assay.samples.iter());
    let mut has_sexes = false;
    at_file(path, || {
        read_rows(path, "sample and sex", header, |&(name, sex, details), line| {
            has_sexes = sex.is_some();
            let Some(number) = matcher.find(line, name)? else { return Ok(()) };
            let [family, father, mother, population, batch, replicate_of] = details.map(|column| {
                Some(line.text(column)).filter(|text| !is_blank(text)).map(String::from)
            });
            let [father, mother, replicate_of] =
                [father, mother, replicate_of].map(|name| name.filter(|name| name != "0"));
            assay.details[number] =
                SampleDetails { family, father, mother, population, batch, replicate_of };
            assay.sexes[number] = match line.text(sex) {
                text if is_any(text, &["m", "male", "1"]) => Sex::Male,
                text if is_any(text, &["f", "female", "2"]) => Sex::Female,
                text if is_blank(text) || is_any(text, &["u", "unknown", "0", "-9"]) => {
                    Sex::Unknown
                }
                text => bail!("the sex {text:.40?} is not M, F or U"),
            };
            Ok(())
        })?;
        matcher.finish(path, "whose sex is inferred", context)
    })?;
    if !has_sexes {
        context.warn(format!("{}: no column is named sex, so sexes are inferred", path.display()));
    }
    Ok(())
}

/// Gives `assay` the known genotypes of a table with the columns snp, sample and genotype.
pub fn read_known(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    let header = |line: &Line| {
        Some([
            line.column_named(MARKER_NAMES)?,
            line.column_named(SAMPLE_NAMES)?,
            line.column_named(&["genotype", "call"])?,
        ])
    };
    let (markers, samples) =
        (numbers(assay.markers.iter().map(|marker| &marker.name)), numbers(assay.samples.iter()));
    let (mut known, mut others) = (Vec::new(), 0);
    at_file(path, || {
        read_rows(
            path,
            "snp, sample and genotype",
            header,
            |&[marker, sample, genotype], line| {
                let copies = match line.text(genotype) {
                    text if is_any(text, &["aa"]) => 0,
                    text if is_any(text, &["ab", "ba"]) => 1,
                    text if is_any(text, &["bb"]) => 2,
                    text if is_blank(text) || is_any(text, &["nc", "--"]) => return Ok(()),
                    text => bail!("the genotype {text:.40?} is not AA, AB, BB or NC"),
                };
                known.try_reserve(1)?;
                match markers.get(line.text(marker)).zip(samples.get(line.text(sample))) {
                    Some((&marker, &sample)) => {
                        known.push((marker as u32, sample as u32, line.number, copies))
                    }
                    None => others += 1,
                }
                Ok(())
            },
        )?;
        known.sort_unstable();
        if let Some(pair) =
            known.windows(2).find(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1))
        {
            return Err(repeated(
                assay,
                pair[0].0 as usize,
                pair[0].1 as usize,
                [pair[0].2, pair[1].2],
            ));
        } else if known.is_empty() {
            bail!(
                "no genotype is of a marker and a sample that have intensities; check that the names agree"
            );
        }
        Ok(())
    })?;
    if others > 0 {
        context.warn(format!(
            "{}: genotypes without intensities, which are skipped: {others}",
            path.display()
        ));
    }
    assay.known =
        known.into_iter().map(|(marker, sample, _, copies)| (marker, sample, copies)).collect();
    Ok(())
}

/// The error for a marker and sample that come on two lines.
pub(super) fn repeated(
    assay: &Assay,
    marker: usize,
    sample: usize,
    [first, second]: [u64; 2],
) -> crate::Error {
    let (marker, sample) = (&assay.markers[marker].name, &assay.samples[sample]);
    crate::Error::input(format!(
        "line {second}: marker {marker} of sample {sample} is repeated from line {first}; give each pair once"
    ))
}
