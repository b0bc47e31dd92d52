//! Everything that scoring writes.

mod database;
mod ranked;
mod vcf;

use std::path::Path;

use super::{
    Output, TableWriter, at_file, input::Input, name::ending, table::delimiter_of,
    text_output::TextOutput,
};
use crate::{
    Context, Error, Registry, Result,
    report::roc_svg,
    scoring::{Formula, Posterior, Scores},
};

/// Twenty times a mixture of ten 64 by 64 tables.
const MAX_FORMULA_BYTES: u64 = 16 << 20;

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
        Ok(match &*ending(path) {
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
        let delimiter = match (format, delimiter_of(output.path())) {
            (ScoreFormat::Table(name), _) => return table(output, name),
            (ScoreFormat::Changes, None) => return table(output, "changes"),
            (_, delimiter) => delimiter.unwrap_or_default(),
        };
        let mut out = TextOutput::new(output);
        match format {
            ScoreFormat::Changes | ScoreFormat::Table(_) => {
                ranked::write(scores, delimiter, &mut out, context)?
            }
            ScoreFormat::Vcf => vcf::write(scores, &mut out, context)?,
            ScoreFormat::Peff => database::write_peff(scores, &mut out, context)?,
            ScoreFormat::Peptides => database::write_peptides(scores, &mut out, context)?,
            ScoreFormat::Model => out.text(scores.posteriors()[0].formula.save())?,
            ScoreFormat::Plot => {
                let curves = scores.comparison()?.curves.iter();
                let named =
                    curves.map(|(model, prior, roc)| (format!("{model}, {}", prior.name()), roc));
                out.text(roc_svg(&named.collect::<Vec<_>>())?)?;
            }
        }
        out.close()
    }
}

/// Opens a file of [`ScoreFormat::Model`].
pub fn read_formula(path: &Path, registry: &Registry) -> Result<Formula> {
    at_file(path, || {
        let bytes = Input::open(path)?.into_bytes(MAX_FORMULA_BYTES)?;
        Formula::load(&bytes, &|name| registry.evolutionary_model(name))
    })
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
