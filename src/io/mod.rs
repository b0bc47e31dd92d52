//! Files: bytes to data types and back. A path of `-` is standard input or output.

mod annotation;
mod arrays;
mod assay;
mod batches;
mod calls;
mod codon_usage;
mod designs;
mod fasta;
mod filters;
mod genotype_files;
pub(crate) mod host_tables;
mod input;
mod intensities;
mod limits;
mod lines;
mod map;
mod name;
mod observed;
mod output;
mod overwrite;
mod plink_calls;
mod populations;
mod scores;
mod seams;
mod storage;
mod substitution_matrix;
mod table;
mod tags;
mod text;
mod text_output;
mod variants;

use std::{io::Write, path::Path};

pub use arrays::{
    ReadOptions, genotype_inputs, intensity_files, read_intensities, read_markers, read_reference,
    read_samples,
};
pub use assay::read_known;
pub use calls::{CallWriter, ReportWriter};
pub use codon_usage::read_codon_usage;
pub use designs::TagWriter;
pub use fasta::read_coding;
pub use filters::{read_call_set, read_filters, read_mask, write_filters};
pub use genotype_files::GenotypeFile;
pub use intensities::{SpooledIntensities, stage_intensities, stage_simulation};
pub use map::read_map;
pub use observed::read_observed;
pub use output::Output;
pub use overwrite::refuse_overwrites;
pub use populations::read_populations;
pub use scores::{ScoreFormat, ScoreWriter, read_formula};
pub use seams::read_seams;
pub use storage::{FileStorage, Spool};
pub use substitution_matrix::read_substitution_matrix;
pub use table::{TableWriter, write_aligned};
pub use tags::{read_sites, read_tags};
pub use variants::{VariantWriter, WriteOptions};

use crate::{
    Context, Model, Registry, Result,
    data::{Genotypes, Panel, Source},
};
use input::Input;

/// What a path given as a panel turns out to hold.
pub enum PanelFile {
    /// Haplotypes.
    Haplotypes(Panel),
    /// A file written by `fit`.
    Model(Model),
}

/// Reads haplotypes in any supported format, or `only` one chromosome of it.
pub fn read_panel<'a>(
    file: impl Into<GenotypeFile<'a>>,
    only: Option<&str>,
    context: &Context,
) -> Result<Panel> {
    read_file(file.into(), None, only, context, |source| panel_from(source, context))
}

/// Reads genotypes in any supported format, or `only` one chromosome of them.
pub fn read_genotypes<'a>(
    file: impl Into<GenotypeFile<'a>>,
    only: Option<&str>,
    context: &Context,
) -> Result<Genotypes> {
    let build = |source: &mut dyn Source| Genotypes::read(source, Spool::new(), context);
    read_file(file.into(), None, only, context, build)
}

/// As [`read_genotypes`], keeping the probabilities of doubtful genotypes: GP in VCF or BCF.
pub fn read_genotypes_with_probabilities<'a>(
    file: impl Into<GenotypeFile<'a>>,
    only: Option<&str>,
    context: &Context,
) -> Result<Genotypes> {
    read_file(file.into(), None, only, context, |source| {
        Genotypes::read_with_probabilities(source, Spool::new(), context)
    })
}

/// Opens a model file.
pub fn read_model(path: &Path, registry: &Registry) -> Result<Model> {
    model_from(at_file(path, || Input::open(path))?, path, registry)
}

/// Opens a model file, or else reads a panel as [`read_panel`] does.
pub fn read_panel_or_model<'a>(
    file: impl Into<GenotypeFile<'a>>,
    only: Option<&str>,
    registry: &Registry,
    context: &Context,
) -> Result<PanelFile> {
    let file @ GenotypeFile { path, .. } = file.into();
    if path.is_dir() {
        return read_panel(file, only, context).map(PanelFile::Haplotypes);
    }
    let input = at_file(path, || Input::open(path))?;
    if Model::is_model_file(input.start()) || name::has_ending(path, &[".hwm"]) {
        return model_from(input, path, registry).map(PanelFile::Model);
    }
    read_file(file, Some(input), only, context, |source| panel_from(source, context))
        .map(PanelFile::Haplotypes)
}

/// Reads a file of saved clusters.
pub fn read_clusters(path: &Path) -> Result<crate::calling::ClusterFile> {
    at_file(path, || {
        crate::calling::ClusterFile::open(&FileStorage::from_input(Input::open(path)?, path)?)
    })
}

/// Saves a model, first fitting whatever is not yet fitted.
pub fn write_model(model: &Model, mut output: Output, context: &Context) -> Result<()> {
    model.save(&mut output as &mut dyn Write, context)?;
    output.commit()
}

fn panel_from(source: &mut dyn Source, context: &Context) -> Result<Panel> {
    Panel::read(source, Spool::new(), context)
}

/// Runs `build` on the sites of a file, which may be open already as `input`.
fn read_file<T>(
    file: GenotypeFile,
    input: Option<Input>,
    only: Option<&str>,
    context: &Context,
    build: impl Fn(&mut dyn Source) -> Result<T>,
) -> Result<T> {
    let path = file.path;
    let input = input.map_or_else(|| Input::of_pipe(path), |input| Ok(Some(input)))?;
    if arrays::ReportedGenotypes::is_at(path, input.as_ref()) {
        let mut report = genotype_files::open_report(file, input, only, context)?;
        return at_file(path, || build(&mut *report));
    }
    at_file(path, || {
        let input = Input::or_open(input, path)?;
        match genotype_files::open(file, only, context) {
            Some(source) => build(&mut *source?),
            None => variants::read(input, path, only, context, build),
        }
    })
}

fn model_from(input: Input, path: &Path, registry: &Registry) -> Result<Model> {
    let storage = at_file(path, || FileStorage::from_input(input, path))?;
    Model::open(storage, |name| registry.model(name))
}

/// Runs `work`, and puts the file's name in front of its error.
fn at_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.at(path.display()))
}
