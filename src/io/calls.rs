//! Calls and their reports as files, written a block at a time.

use std::path::Path;

use super::{
    Output, TableWriter, WriteOptions, name::has_ending, plink_calls::BedWriter, table,
    variants::CallRecords,
};
use crate::{
    Context, Result, Table,
    calling::{CallSink, Called, GENOTYPE_NAMES, MarkerQuality, Setting},
    data::Assay,
};

/// Writes calls as VCF (`.vcf`, `.vcf.gz`), BCF (`.bcf`), PLINK (`.bed`, with `.bim` and `.fam`) or
/// else a table. The files appear on [`finish`](Self::finish).
pub struct CallWriter(Format);

enum Format {
    Table(ReportWriter),
    Variants(Box<CallRecords>),
    Bed(Box<BedWriter>),
}

impl CallWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path, options: &WriteOptions, context: &Context) -> Result<Self> {
        Ok(Self(if has_ending(path, &[".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"]) {
            Format::Variants(Box::new(CallRecords::create(path, options, context)?))
        } else if has_ending(path, &[".bed"]) {
            Format::Bed(Box::new(BedWriter::create(path)?))
        } else {
            Format::Table(ReportWriter::create(path, Report::Calls)?)
        }))
    }

    /// Completes the files.
    pub fn finish(self) -> Result<()> {
        match self.0 {
            Format::Table(writer) => writer.close()?.commit(),
            Format::Variants(writer) => writer.finish(),
            Format::Bed(writer) => writer.finish(),
        }
    }

    /// The sink that takes the calls.
    pub fn sink(&mut self) -> &mut dyn CallSink {
        match &mut self.0 {
            Format::Table(writer) => writer,
            Format::Variants(writer) => &mut **writer,
            Format::Bed(writer) => &mut **writer,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Report {
    Calls,
    Markers,
    Clusters,
}

/// Writes a table that has rows for each marker.
pub struct ReportWriter {
    writer: TableWriter,
    report: Report,
    started: bool,
    /// The name of each sample as a field, with the separator after it.
    samples: Vec<Vec<u8>>,
}

impl ReportWriter {
    /// For the table of [`MarkerQuality::table`].
    pub fn markers(path: &Path) -> Result<Self> {
        Self::create(path, Report::Markers)
    }

    /// For the table of [`Called::cluster_table`].
    pub fn clusters(path: &Path) -> Result<Self> {
        Self::create(path, Report::Clusters)
    }

    /// Ends the table, and leaves the file to be committed.
    pub fn close(self) -> Result<Output> {
        self.writer.close()
    }

    fn create(path: &Path, report: Report) -> Result<Self> {
        Ok(Self { writer: TableWriter::create(path)?, report, started: false, samples: Vec::new() })
    }

    fn table(&self, part: &Called, setting: &Setting) -> Table {
        let assay = setting.assay;
        match self.report {
            Report::Calls => part.table(setting),
            Report::Markers => MarkerQuality::table(part.quality(), assay),
            Report::Clusters => part.cluster_table(assay),
        }
    }

    /// The rows of [`Called::table`] with four decimals, without making a string of each cell.
    fn call_rows(&self, part: &Called, setting: &Setting, mark: u8) -> Result<Vec<u8>> {
        let (assay, ratios) = (setting.assay, part.ratios(setting));
        let mut out = Vec::with_capacity(96 * part.genotypes.len());
        for (row, &marker) in part.signals.markers.iter().enumerate() {
            let name = field(&assay.markers[marker].name, mark)?;
            for (cell, sample) in part.cells(row).zip(&self.samples) {
                out.extend_from_slice(&name);
                out.extend_from_slice(sample);
                out.extend_from_slice(
                    GENOTYPE_NAMES[(part.genotypes[cell] + 1) as usize].as_bytes(),
                );
                let [aa, ab, bb] = part.posteriors.probabilities[cell];
                for value in [part.posteriors.confidence[cell], aa, ab, bb] {
                    put_decimal(value, mark, &mut out);
                }
                if let Some(ratios) = &ratios {
                    put_decimal(ratios.baf[cell], mark, &mut out);
                    put_decimal(ratios.lrr[cell], mark, &mut out);
                }
                out.push(b'\n');
            }
        }
        self.writer.packed(out)
    }
}

/// The separator, and a number of less than 100 with four decimals.
#[inline(always)]
fn put_decimal(value: f32, mark: u8, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(&[mark, b'N', b'A']);
    }
    let units = (value.abs().min(99.0) * 1e4 + 0.5) as usize;
    let ([_, _, tens, whole], [a, b, c, d]) = (DIGITS[units / 10_000], DIGITS[units % 10_000]);
    // Half of all ratios are negative, so a branch on the sign would often be mispredicted.
    let end = out.len() + 1 + usize::from(value < 0.0 && units > 0);
    out.extend_from_slice(&[mark, b'-']);
    out.truncate(end);
    if tens != b'0' {
        out.push(tens);
    }
    out.extend_from_slice(&[whole, b'.', a, b, c, d]);
}

/// The four digits of each number below 10,000.
static DIGITS: [[u8; 4]; 10_000] = {
    let (mut all, mut number) = ([[b'0'; 4]; 10_000], 0);
    while number < all.len() {
        let [high, low] = [(number / 100) as u8, (number % 100) as u8];
        all[number] = [b'0' + high / 10, b'0' + high % 10, b'0' + low / 10, b'0' + low % 10];
        number += 1;
    }
    all
};

/// A number of ten-thousandths, without the zeros that would end it.
#[inline(always)]
pub(super) fn put_short_decimal(units: u32, out: &mut Vec<u8>) {
    let units = units.min(999_999) as usize;
    let ([_, _, tens, whole], [a, b, c, d]) = (DIGITS[units / 10_000], DIGITS[units % 10_000]);
    if tens != b'0' {
        out.push(tens);
    }
    let zeros = (u32::from_be_bytes([a, b, c, d]) ^ u32::from_be_bytes([b'0'; 4])).trailing_zeros()
        as usize
        / 8;
    out.extend_from_slice(&[whole, b'.', a, b, c, d]);
    out.truncate(out.len() - zeros - usize::from(zeros == 4));
}

/// Text as a field, with the separator after it.
fn field(text: &str, mark: u8) -> Result<Vec<u8>> {
    let mut bytes = table::field(text, mark)?.into_bytes();
    bytes.push(mark);
    Ok(bytes)
}

impl CallSink for ReportWriter {
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        let (assay, fast) =
            (setting.assay, self.writer.delimiter().filter(|_| self.report == Report::Calls));
        if let Some(first) = parts.first().filter(|_| !std::mem::replace(&mut self.started, true)) {
            let columns = self.table(first, setting);
            self.writer.begin(&columns)?;
            if let Some(mark) = fast {
                self.samples =
                    assay.samples.iter().map(|name| field(name, mark)).collect::<Result<_>>()?;
            }
        }
        let rows = context.map_each(parts, |part| match fast {
            Some(mark) => self.call_rows(part, setting, mark),
            None => self.writer.rows(&self.table(part, setting)),
        })?;
        rows.into_iter().try_for_each(|rows| self.writer.append(rows))
    }
}

/// How the alleles of a marker are written.
pub(super) struct WrittenAlleles {
    /// REF and ALT; `None` where they cannot be named without a guess.
    pub bases: Option<[String; 2]>,
    /// Whether REF is allele B.
    pub swapped: bool,
    /// Whether REF is known to be the base of the reference genome.
    pub certain: bool,
}

impl WrittenAlleles {
    pub fn of(marker: &crate::data::Marker) -> Self {
        use crate::data::Orientation::{Provisional, Reference, Unknown};
        let (bases, swapped, certain) = match marker.orientation() {
            Reference { bases, swapped } => (Some(bases), swapped, true),
            Provisional(bases) => (Some(bases), false, false),
            Unknown => (None, false, false),
        };
        Self {
            bases: bases.map(|bases| bases.map(|base| char::from(base).into())),
            swapped,
            certain,
        }
    }

    /// REF and ALT, or `unknown` in their place.
    pub fn or<'a>(&'a self, unknown: [&'a str; 2]) -> [&'a str; 2] {
        self.bases.as_ref().map_or(unknown, |bases| bases.each_ref().map(String::as_str))
    }

    /// The copies of ALT in a genotype, if it is called.
    pub fn alternates(&self, genotype: i8) -> Option<u8> {
        u8::try_from(genotype).ok().map(|b| if self.swapped { 2 - b } else { b })
    }

    /// Tells the user how many markers have alleles that are not known to be the genome's.
    pub fn warn(assay: &Assay, context: &Context) {
        let mut counts = [0; 3];
        for own in assay.markers.iter().map(Self::of) {
            counts[usize::from(own.bases.is_some()) + usize::from(own.certain)] += 1;
        }
        let meanings = [
            "markers whose bases or strand are not known, which get symbolic alleles",
            "markers without a base from --reference or a ref in the marker table, whose allele A stands in as the reference",
        ];
        for (count, meaning) in counts.into_iter().zip(meanings).filter(|own| own.0 > 0) {
            context.warn(format!("{meaning}: {count}"));
        }
    }
}
