//! The files of filtering: masks, saved filter sets, and call sets to compare.

use std::{io::Write, path::Path};

use super::{
    Input, Output, Spool,
    arrays::ReportedGenotypes,
    assay::{MARKER_NAMES, SAMPLE_NAMES, genotype_columns, read_rows},
    at_file,
    name::has_ending,
    read_file,
    text::Line,
};
use crate::{
    Context, Error, Params, Result,
    data::{Assay, CallSet, Genotypes, Mask, Source},
};

/// Far more than any parameters take.
const MAX_FILTER_BYTES: u64 = 1 << 20;

/// The endings of files that name alleles by their bases.
const VARIANT_ENDINGS: [&str; 7] =
    [".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bed", ".ped", ".ped.gz"];

/// Gives `assay` the mask of a table with the column snp, sample or both.
pub fn read_mask(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    let header = |line: &Line| {
        let columns = [MARKER_NAMES, SAMPLE_NAMES].map(|names| line.column_named(names));
        (columns != [None; 2]).then_some((columns, line.fields.len()))
    };
    assay.mask = at_file(path, || {
        Mask::from_names(assay, context, |add| {
            read_rows(Input::open(path)?, "snp or sample", header, |&(columns, width), line| {
                Mask::check_columns(columns.map(|own| own.is_some()), width)?;
                add(columns.map(|own| line.text(own)))
            })
        })
    })?;
    Ok(())
}

/// Reads the parameters of `call` that [`write_filters`] wrote.
pub fn read_filters(path: &Path) -> Result<Params> {
    at_file(path, || {
        let text = Input::open(path)?.into_bytes(MAX_FILTER_BYTES)?;
        serde_json::from_slice(&text).map_err(|error| {
            Error::input(format!(
                "this is not the JSON that multifilter --save-filters writes ({error})"
            ))
        })
    })
}

/// Writes parameters as JSON, and leaves the file to be committed.
pub fn write_filters(params: &Params, output: &mut Output) -> Result<()> {
    writeln!(output, "{}", serde_json::to_string_pretty(params).map_err(Error::input)?)?;
    Ok(output.flush()?)
}

/// Reads a table with the columns snp, sample and genotype, a vendor's report, or a VCF, BCF or PLINK file. The set
/// takes the path as its name. A `manifest` says which of a report's bases are alleles A and B.
pub fn read_call_set(path: &Path, manifest: Option<&Path>, context: &Context) -> Result<CallSet> {
    let name = path.display().to_string();
    let input = if path.is_dir() { None } else { Some(at_file(path, || Input::open(path))?) };
    let start = input.as_ref().map(Input::unpacked_start).unwrap_or_default();
    if has_ending(path, &VARIANT_ENDINGS)
        || start.starts_with(b"##fileformat=VCF")
        || start.starts_with(b"BCF\x02")
    {
        let build = |source: &mut dyn Source| Genotypes::read(source, Spool::new(), context);
        let genotypes = read_file(path.into(), input, None, context, build)?;
        return CallSet::from_genotypes(&name, &genotypes, context);
    } else if ReportedGenotypes::is_at(path, input.as_ref()) {
        return ReportedGenotypes::call_set(path, input, manifest, context);
    }
    at_file(path, || {
        CallSet::from_rows(&name, |add| {
            read_rows(
                Input::or_open(input, path)?,
                "snp, sample and genotype",
                genotype_columns,
                |columns, line| {
                    if line.number % 4096 == 0 {
                        context.check()?;
                    }
                    add(columns.map(|own| line.text(own)))
                },
            )
        })
    })
}
