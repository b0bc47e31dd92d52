//! Genotype files other than VCF and BCF, known by the ending of their names or, for a vendor's
//! report, by its content.
//!
//! Most come with companion files of the same stem. Some do not name their chromosome: it is then
//! taken from a `chr20` in the file's name, or else is [`UNKNOWN_CHROMOSOME`].

mod hapmap;
mod impute;
mod plink;
mod report;
mod rows;

use std::path::{Path, PathBuf};

use super::{at_file, input::Input, text::read_lines};
use crate::{
    Context, Error, Result,
    data::{ChromosomeNames, Source, UNKNOWN_CHROMOSOME, numbered_samples},
};

/// A file of genotypes or haplotypes, with the files that a vendor's report needs. A path converts to one.
#[derive(Clone, Copy, Debug)]
pub struct GenotypeFile<'a> {
    /// The file, or a folder of reports.
    pub path: &'a Path,
    /// The manifest or table that gives the place and alleles of a report's markers.
    pub manifest: Option<&'a Path>,
    /// The FASTA file of the genome, which says which of a report's alleles is REF.
    pub reference: Option<&'a Path>,
    /// For PLINK files: which chromosomes are X, Y and MT. They take those names, and haploid calls.
    pub chromosomes: Option<&'a ChromosomeNames>,
}

impl<'a, P: AsRef<Path> + ?Sized> From<&'a P> for GenotypeFile<'a> {
    fn from(path: &'a P) -> Self {
        Self { path: path.as_ref(), manifest: None, reference: None, chromosomes: None }
    }
}

/// Reads a vendor's report, which may be open already as `input`.
pub(super) fn open_report<'a>(
    file: GenotypeFile,
    input: Option<Input>,
    only: Option<&'a str>,
    context: &Context,
) -> Result<Box<dyn Source + 'a>> {
    Ok(Box::new(report::open(file, input, context)?.only(only)))
}

/// Opens a file of one of these formats, or gives `None` if its name is not one of theirs.
pub(super) fn open<'a>(
    GenotypeFile { path, chromosomes, .. }: GenotypeFile,
    only: Option<&'a str>,
    context: &Context,
) -> Option<Result<Box<dyn Source + 'a>>> {
    let ends = |ending: &str| Files::ending_in(path, ending);
    let first = |endings: &[&str]| endings.iter().find_map(|ending| ends(ending));
    let rows = if let Some(files) = ends(".bed") {
        plink::open_bed(&files, chromosomes, context)
    } else if let Some(files) = ends(".ped") {
        plink::open_ped(&files, chromosomes, context)
    } else if let Some(files) = first(&[".hap", ".haps"]) {
        impute::open(&files)
    } else if let Some(files) = first(&["_phased.txt", "_phased", ".phase"]) {
        hapmap::open_release_2(&files)
    } else {
        let dump =
            ends(".txt").filter(|own| own.stem.to_ascii_lowercase().starts_with("genotypes_"));
        hapmap::open_table(&first(&[".phased", ".hmp", ".hmp.txt"]).or(dump)?, context)
    };
    Some(rows.map(|rows| Box::new(rows.only(only)) as _))
}

/// The files beside `path` that its reader may open.
pub(super) fn companions(path: &Path) -> Vec<PathBuf> {
    const SETS: [(&[&str], &[&str]); 4] = [
        (&[".bed"], &[".bim", ".fam"]),
        (&[".ped"], &[".map", ".info"]),
        (&[".hap", ".haps"], &[".legend", ".leg", ".sample", ".samples"]),
        (
            &["_phased.txt", "_phased", ".phase"],
            &["_legend.txt", "_legend", ".legend", "_sample.txt"],
        ),
    ];
    let of_set = |(endings, beside): (&[&str], &'static [&str])| {
        let files = endings.iter().find_map(|ending| Files::ending_in(path, ending))?;
        Some(beside.iter().filter_map(move |ending| files.find(&[ending])))
    };
    SETS.into_iter().filter_map(of_set).flatten().collect()
}

/// A file, and the part of its name that its companions share.
struct Files<'a> {
    path: &'a Path,
    stem: &'a str,
}

impl<'a> Files<'a> {
    /// `None` unless the file's name has this ending, in any case and before any `.gz`.
    fn ending_in(path: &'a Path, ending: &str) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let lower = name.to_ascii_lowercase();
        let stem = lower.strip_suffix(".gz").unwrap_or(&lower).strip_suffix(ending)?;
        Some(Self { path, stem: &name[..stem.len()] })
    }

    /// The first companion with one of these endings, compressed or not.
    fn find(&self, endings: &[&str]) -> Option<PathBuf> {
        let names = endings.iter().flat_map(|ending| {
            [(*ending).to_owned(), format!("{ending}.gz"), ending.to_ascii_uppercase()]
        });
        names
            .map(|ending| self.path.with_file_name(format!("{}{ending}", self.stem)))
            .find(|path| path.is_file())
    }

    fn require(&self, endings: &[&str]) -> Result<PathBuf> {
        let names: Vec<_> = endings.iter().map(|ending| format!("{}{ending}", self.stem)).collect();
        self.find(endings).ok_or_else(|| {
            Error::input(format!("this format needs {} beside it", names.join(" or ")))
        })
    }

    fn chromosome(&self) -> String {
        let words = self.stem.split(|c: char| !c.is_ascii_alphanumeric());
        let named = words
            .filter_map(|word| word.get(3..).filter(|_| word[..3].eq_ignore_ascii_case("chr")));
        let mut plausible = named.filter(|name| {
            name.parse::<u32>().is_ok()
                || ["X", "Y", "Z", "W", "M", "MT"].contains(&&*name.to_ascii_uppercase())
        });
        plausible.next().unwrap_or(UNKNOWN_CHROMOSOME).to_owned()
    }
}

/// The fields of each line of a companion file. `#` starts a comment.
fn read_companion(
    path: &Path,
    mut visit: impl FnMut(super::text::Line) -> Result<()>,
) -> Result<()> {
    let split = |line: super::text::Line| {
        let fields = line.words()?;
        if fields[0].starts_with('#') { Ok(()) } else { visit(line.with_fields(&fields)) }
    };
    at_file(path, || read_lines(path, split))
}

/// Each sample's own id or, if those repeat, its family's and its own joined by `_`.
fn sample_names(ids: Vec<(String, String)>) -> Vec<String> {
    let distinct =
        ids.iter().map(|id| &id.1).collect::<std::collections::HashSet<_>>().len() == ids.len();
    ids.into_iter()
        .map(|(family, own)| if distinct { own } else { format!("{family}_{own}") })
        .collect()
}
