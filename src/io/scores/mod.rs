//! Everything that scoring writes.

mod database;
mod ranked;
mod vcf;

use std::{
    io::{Read, Write},
    ops::Range,
    path::Path,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

pub(super) use vcf::contig_name;

use super::{Output, TableWriter, at_file, input::Input, table::delimiter_of};
use crate::{
    Context, Error, Registry, Result,
    report::roc_svg,
    scoring::{Formula, Posterior, Scores},
};

/// The rows that one thread formats at a time.
const PIECE_ROWS: usize = 4096;

/// A hundred times a mixture of ten 64 by 64 tables.
const MAX_FORMULA_BYTES: u64 = 64 << 20;

/// What could end a field of VCF, FASTA or PEFF, and so is percent-encoded in a name.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'_')
    .remove(b'.')
    .remove(b'-')
    .remove(b'|')
    .remove(b':')
    .remove(b'+')
    .remove(b'/');

/// What a file of scores holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScoreFormat {
    /// The ranked changes, as TSV, CSV or JSON.
    Changes,
    /// The changes that are kept, by position.
    Vcf,
    /// The proteins, with the changes that are kept as annotations.
    Peff,
    /// Variant peptides as FASTA.
    Peptides,
    /// One of the tables of [`Scores::table`].
    Table(&'static str),
    /// The ROC curves as SVG.
    Plot,
    /// The first model, to be loaded again.
    Model,
}

impl ScoreFormat {
    /// The formats that an output's own name asks for, whatever its file is called.
    pub const NAMED: [(&str, Self); 9] = [
        ("fit", Self::Model),
        ("peptides", Self::Peptides),
        ("peff", Self::Peff),
        ("vcf", Self::Vcf),
        ("mass_offsets", Self::Table("mass_offsets")),
        ("auc", Self::Table("auc")),
        ("delong", Self::Table("delong")),
        ("roc", Self::Table("roc")),
        ("plot", Self::Plot),
    ];

    /// The format that a file's ending names, before any `.gz`.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let bare = name.strip_suffix(".gz").unwrap_or(&name);
        Ok(match bare.rsplit_once('.').map_or("", |parts| parts.1) {
            "vcf" => Self::Vcf,
            "peff" => Self::Peff,
            "fasta" | "fa" | "faa" | "fas" => Self::Peptides,
            "offsets" => Self::Table("mass_offsets"),
            "svg" => Self::Plot,
            "hws" => Self::Model,
            "bcf" | "png" | "pdf" | "xlsx" | "html" => {
                let known = ".tsv, .csv, .json, .vcf, .peff, .fasta, .offsets, .svg or .hws";
                return Err(Error::usage(format!(
                    "{}: scores are written as {known}",
                    path.display()
                )));
            }
            _ => Self::Changes,
        })
    }

    /// Whether it shows how the models do on observed variants.
    pub fn needs_observed(self) -> bool {
        matches!(self, Self::Plot | Self::Table("auc" | "delong" | "roc"))
    }
}

/// A file that is to hold scores. A name that ends in `.gz` compresses it.
pub struct ScoreWriter {
    output: Output,
    format: ScoreFormat,
}

impl ScoreWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path, format: ScoreFormat) -> Result<Self> {
        Ok(Self { output: Output::create(path)?, format })
    }

    /// Writes the scores and completes the file.
    pub fn write(self, scores: &Scores, context: &Context) -> Result<()> {
        self.stage(scores, context)?.commit()
    }

    /// Writes the scores, and leaves the file to be committed once a job's other outputs are safe too.
    pub fn stage(self, scores: &Scores, context: &Context) -> Result<Output> {
        let Self { output, format } = self;
        let table = |output, name| TableWriter::over(output).stage(&scores.table(name, context)?);
        let mut sink = Sink { compress: output.ends_with(&[".gz"]), output, context };
        match format {
            ScoreFormat::Table(name) => return table(sink.output, name),
            ScoreFormat::Changes => match delimiter_of(&sink.output) {
                Some(delimiter) => ranked::write(scores, delimiter, &mut sink)?,
                None => return table(sink.output, "changes"),
            },
            ScoreFormat::Vcf => vcf::write(scores, &mut sink)?,
            ScoreFormat::Peff => database::write_peff(scores, &mut sink)?,
            ScoreFormat::Peptides => database::write_peptides(scores, &mut sink)?,
            ScoreFormat::Model => sink.text(scores.posteriors()[0].formula.save())?,
            ScoreFormat::Plot => {
                let curves = scores.comparison()?.curves.iter();
                let named =
                    curves.map(|(model, prior, roc)| (format!("{model}, {}", prior.name()), roc));
                sink.text(roc_svg(&named.collect::<Vec<_>>())?.into_bytes())?;
            }
        }
        if sink.compress {
            noodles_bgzf::io::Writer::new(&mut sink.output).finish()?;
        }
        sink.output.flush()?;
        Ok(sink.output)
    }
}

/// Opens a file of [`ScoreFormat::Model`].
pub fn read_formula(path: &Path, registry: &Registry) -> Result<Formula> {
    at_file(path, || {
        let mut bytes = Vec::new();
        Input::open(path)?.into_unpacked().take(MAX_FORMULA_BYTES).read_to_end(&mut bytes)?;
        Formula::load(&bytes, &|name| registry.evolutionary_model(name))
    })
}

/// Text that is formatted, and packed as BGZF, on all threads.
struct Sink<'a> {
    output: Output,
    compress: bool,
    context: &'a Context,
}

impl Sink<'_> {
    fn text(&mut self, text: Vec<u8>) -> Result<()> {
        Ok(self.output.write_all(&pack(text, self.compress)?)?)
    }

    /// Writes `count` rows in order. `format` appends a run of them.
    fn rows(
        &mut self,
        count: usize,
        format: impl Fn(Range<usize>, &mut String) + Sync,
    ) -> Result<()> {
        let Self { output, compress, context } = self;
        context.stage("writing", count as u64);
        // The buffers are used again, since fresh pages would cost as much as the formatting.
        let mut buffers = vec![String::new(); 4 * context.threads().min(16)];
        for first in (0..count).step_by(PIECE_ROWS * buffers.len()) {
            let starts = (first..count).step_by(PIECE_ROWS);
            let packed = context.map_each(starts.zip(&mut buffers), |(start, text)| {
                text.clear();
                format(start..count.min(start + PIECE_ROWS), text);
                compress.then(|| pack(text.clone().into_bytes(), true)).transpose()
            })?;
            for (packed, text) in packed.iter().zip(&buffers) {
                output.write_all(packed.as_deref().unwrap_or(text.as_bytes()))?;
            }
            context.advance((PIECE_ROWS * buffers.len()).min(count - first) as u64)?;
        }
        Ok(())
    }
}

fn pack(text: Vec<u8>, compress: bool) -> Result<Vec<u8>> {
    if !compress {
        return Ok(text);
    }
    let mut blocks = noodles_bgzf::io::Writer::new(Vec::new());
    blocks.write_all(&text)?;
    blocks.flush()?;
    Ok(blocks.into_inner())
}

fn escaped(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, RESERVED).to_string()
}

/// Ten digits, which is as far as ties are told apart.
fn probability(value: f64) -> String {
    format!("{value:.9e}")
}

/// The text of each distinct posterior.
fn posterior_texts(posterior: &Posterior) -> Vec<String> {
    posterior.values().iter().map(|&value| probability(value)).collect()
}

/// The text of the mass shift between every two letters.
struct MassTexts(Vec<String>);

impl MassTexts {
    fn new() -> Self {
        let pairs = (b'A'..=b'Z').flat_map(|from| (b'A'..=b'Z').map(move |to| (from, to)));
        Self(
            pairs
                .map(|(from, to)| format!("{:.6}", crate::scoring::mass_shift_da(from, to)))
                .collect(),
        )
    }

    fn get(&self, [from, to]: [u8; 2]) -> &str {
        &self.0[26 * usize::from(from - b'A') + usize::from(to - b'A')]
    }
}
