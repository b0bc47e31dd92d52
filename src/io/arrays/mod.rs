//! The files of SNP arrays, as their vendors' programs write them and as plain tables.

mod batch;
pub(super) mod binary;
mod bpm;
mod cells;
mod files;
mod genotypes;
mod gtc;
mod idat;
mod layout;
mod manifest;
mod names;
mod reference;
mod report;
mod samples;
mod spaced;

use std::path::{Path, PathBuf};

pub(super) use genotypes::ReportedGenotypes;
pub use reference::read_reference;
pub use samples::read_samples;

use super::{SpooledIntensities, assay::is_any};
use crate::{Context, Error, Result, data::Assay, params::parameters};
use batch::Reading;
use layout::{Content, Wanted};
use manifest::Manifest;

parameters! {
    /// How files of intensities are read.
    pub struct ReadOptions {
        /// Carry on without the files that cannot be read, and name each.
        skip_unreadable: bool = false,
        /// Take the raw intensities of a file that has normalised ones too.
        raw: bool = false,
        /// The MiB of intensities that are held in memory; more go through a temporary file.
        memory_mb: usize = 512,
    }
}

/// What a binary file has for one sample.
struct Scanned {
    name: Option<String>,
    plate: Option<String>,
    /// In the order of the manifest.
    signals: Vec<[f32; 2]>,
    /// What the user is to be told of it.
    notes: Vec<&'static str>,
}

fn polyploid(evidence: std::fmt::Arguments) -> Error {
    Error::input(format!(
        "the data are polyploid ({evidence}), and only diploids and haploids can be called"
    ))
}

/// Fails for a ploidy such as `4`, `4x` or `tetraploid`.
fn refuse_polyploid(ploidy: &str) -> Result<()> {
    let above_two = match ploidy.trim_matches(['x', 'X', 'n', 'N']).parse::<f32>() {
        Ok(copies) => copies > 2.0,
        Err(_) => {
            !is_any(ploidy, &["diploid", "haploid", "monoploid", "dihaploid", "doubled haploid"])
                && ploidy.to_ascii_lowercase().ends_with("ploid")
        }
    };
    if above_two { Err(polyploid(format_args!("the ploidy is {ploidy:.40}"))) } else { Ok(()) }
}

/// The files that [`read_intensities`] may read for these paths, some of which may be folders.
pub fn intensity_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files: Vec<_> = files::list(paths)?.into_iter().map(|file| file.path).collect();
    let pairs = files.iter().filter_map(|path| idat::pair(path, &[]).ok()).flat_map(|pair| pair.1);
    Ok(pairs.chain(files.iter().cloned()).collect())
}

/// These paths, with the files that they may bring along: a folder's, a SNP map, and those of one stem.
pub fn genotype_inputs<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = paths.into_iter().map(Path::to_owned).collect();
    let maps = paths.iter().filter_map(|path| genotypes::map_beside(path));
    let companions = paths.iter().flat_map(|path| super::genotype_files::companions(path));
    Ok(files::list(&paths)?
        .into_iter()
        .map(|file| file.path)
        .chain(maps)
        .chain(companions)
        .collect())
}

/// Reads files and folders of intensities, each known by its content, and describes their markers from
/// a `manifest`, which GTC and IDAT files need. Markers and samples are joined by name, in the order in
/// which they first come, and a pair that no file has is missing.
pub fn read_intensities(
    paths: &[PathBuf],
    manifest: Option<&Path>,
    options: &ReadOptions,
    context: &Context,
) -> Result<(Assay, SpooledIntensities)> {
    let files = files::list(paths)?;
    if files.is_empty() {
        return Err(Error::usage("name a file or folder of intensities"));
    }
    let manifest = manifest.map(|path| Manifest::read(path, context)).transpose()?;
    let (mut assay, values, content) = Reading::new(manifest.as_ref(), options, context)
        .read(&files, Wanted::Intensities { raw: options.raw })?;
    manifest.iter().try_for_each(|manifest| manifest.describe(&mut assay, UNDESCRIBED, context))?;
    let (channels, of_bases) = (content.channels(), content == Content::ChannelsOfBases);
    Ok((assay, SpooledIntensities { channels, of_bases, values }))
}

pub(super) const UNDESCRIBED: &str =
    "which are called as autosomal unless another file places them";

/// Gives the markers of `assay` the place, alleles and strand that a manifest or a table has for them.
pub fn read_markers(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    Manifest::read(path, context)?.describe(assay, UNDESCRIBED, context)
}
