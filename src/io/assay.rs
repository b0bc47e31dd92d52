//! What the tables of a batch of arrays share, and the table of known genotypes.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::{
    arrays::ReportedGenotypes,
    at_file,
    input::Input,
    text::{Line, is_comment, read_lines_within},
};
use crate::{Context, Error, Result, data::Assay, error::bail};

// A Final Report may have all of SNP Name, SNP, Sample ID and Sample Name.
pub(super) const MARKER_NAMES: &[&str] =
    &["snpname", "snp", "snpid", "marker", "markername", "probesetid", "rsid"];
pub(super) const SAMPLE_NAMES: &[&str] = &["sample", "sampleid", "samplename", "iid"];

/// What stands for a value that is not known.
const BLANKS: [&str; 10] = ["", ".", "-", "---", "?", "na", "n/a", "#n/a", "null", "none"];

/// A header is looked for in this many lines, and those above it are a title.
pub(super) const TITLE_LINES: u64 = 100;

pub(super) fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn is_blank(text: &str) -> bool {
    is_any(text, &BLANKS)
}

pub(super) fn too_many_fields(found: usize, width: usize) -> Error {
    Error::input(format!(
        "there are {found} fields under a header of {width}; look for a stray separator or decimal comma"
    ))
}

/// Hands `visit` each row under the first line in which `header` finds its columns, which are
/// described as `wanted`. The header may come again, as where files were joined.
pub(super) fn read_rows<C>(
    input: Input,
    wanted: &str,
    header: impl Fn(&Line) -> Option<C>,
    mut visit: impl FnMut(&C, &Line) -> Result<()>,
) -> Result<()> {
    let mut found: Option<(C, Vec<String>)> = None;
    let (mut width, mut titles) = (0, 0);
    read_lines_within(input.into_unpacked(), u64::MAX, |line| match &found {
        Some((_, names)) if names == line.fields || is_comment(line.fields[0]) => Ok(()),
        Some(_) if line.fields.len() > width => Err(too_many_fields(line.fields.len(), width)),
        Some((columns, _)) => visit(columns, &line),
        None if titles > TITLE_LINES => bail!("no header so far names the columns {wanted}"),
        None => {
            found = header(&line).map(|columns| {
                (columns, line.fields.iter().map(|&name| name.to_owned()).collect())
            });
            (width, titles) = (line.fields.len(), titles + u64::from(!is_comment(line.fields[0])));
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
pub(super) struct Matcher<'a> {
    what: &'static str,
    numbers: FxHashMap<&'a str, usize>,
    /// The line of each name, or 0.
    lines: Vec<u64>,
    others: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(what: &'static str, names: impl Iterator<Item = &'a String>) -> Self {
        let numbers = numbers(names);
        Self { what, lines: vec![0; numbers.len()], numbers, others: 0 }
    }

    pub fn has(&self, name: &str) -> bool {
        self.numbers.contains_key(name)
    }

    pub fn find(&mut self, name: &str, line: u64) -> Result<Option<usize>> {
        let number = self.numbers.get(name).copied();
        self.others += usize::from(number.is_none());
        match number.map(|number| std::mem::replace(&mut self.lines[number], line)) {
            Some(earlier @ 1..) => bail!("the {} {name} is already on line {earlier}", self.what),
            _ => Ok(number),
        }
    }

    pub fn finish(self, path: &Path, otherwise: &str, context: &Context) -> Result<()> {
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

/// Gives `assay` the known genotypes of a Final Report, or of a table with snp, sample and genotype.
pub fn read_known(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    let input = Input::of_pipe(path)?;
    let (known, others) = match ReportedGenotypes::is_at(path, input.as_ref()) {
        true => ReportedGenotypes::known(path, input, assay, context)?,
        false => at_file(path, || read_known_table(Input::or_open(input, path)?, assay))?,
    };
    let path = path.display();
    if known.is_empty() {
        bail!(
            "{path}: no genotype is of a marker and a sample that have intensities; check that the names agree"
        );
    } else if others > 0 {
        context.warn(format!("{path}: genotypes without intensities, which are skipped: {others}"));
    }
    assay.known = known;
    Ok(())
}

/// The known genotypes of an assay, and the number of others that their file has.
pub(super) type Known = (Vec<(u32, u32, u8)>, usize);

/// The columns snp, sample and genotype, if this line is a header that has them.
pub(super) fn genotype_columns(line: &Line) -> Option<[usize; 3]> {
    Some([
        line.column_named(MARKER_NAMES)?,
        line.column_named(SAMPLE_NAMES)?,
        line.column_named(&["genotype", "call"])?,
    ])
}

fn read_known_table(input: Input, assay: &Assay) -> Result<Known> {
    let (markers, samples) =
        (numbers(assay.markers.iter().map(|marker| &marker.name)), assay.samples_by_any_name());
    let (mut known, mut others) = (Vec::new(), 0);
    read_rows(
        input,
        "snp, sample and genotype",
        genotype_columns,
        |&[marker, sample, genotype], line| {
            let Some(copies) = crate::data::parse_genotype(line.text(genotype))? else {
                return Ok(());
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
    if let Some(&[(marker, sample, first, _), (.., second, _)]) =
        known.windows(2).find(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1))
    {
        let (marker, sample) =
            (&assay.markers[marker as usize].name, &assay.samples[sample as usize]);
        bail!(
            "line {second}: marker {marker} of sample {sample} is repeated from line {first}; give each pair once"
        );
    }
    Ok((
        known.into_iter().map(|(marker, sample, _, copies)| (marker, sample, copies)).collect(),
        others,
    ))
}
