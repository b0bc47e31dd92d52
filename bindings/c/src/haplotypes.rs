//! What a haplotype model says of haplotypes.

use hapweave::{Model, Result, ffi::hpw_status, jobs, prediction};
use libc::c_char;
use ndarray::Array2;

use crate::{
    context::hpw_context,
    error::hpw_error,
    genotypes,
    items::hpw_item,
    job::{Job, TABLE_OUTPUT},
    model::{hpw_model, on_model},
    result::hpw_result,
};

/// Compares the "models" that `params` names, or all, on the panel and map of `model`.
///
/// Out: "output", the table "code_lengths", shortest first: model, bits, bits_se, excess, excess_se, pac_bits.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_compare(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, compare) }
}

fn compare(model: &Model, job: &Job) -> Result<()> {
    let Job { params, registry, context, .. } = job;
    job.one_table("code_lengths", || {
        Ok(jobs::compare(model.panel(), registry, params, context)?.table())
    })
}

/// Gives the natural logarithm of the probability of each haplotype.
///
/// In: "targets", a PATH or GENOTYPES, phased.
///
/// Out: "output", the table "likelihoods": sample, haplotype, sites, log_likelihood.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_likelihood(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&genotypes::TARGETS[..], &[TABLE_OUTPUT]].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, likelihood) }
}

fn likelihood(model: &Model, job: &Job) -> Result<()> {
    job.params.reject_unknown(&[])?;
    job.one_table("likelihoods", || {
        prediction::log_likelihoods(model, &job.required_genotypes("targets")?, &job.context)
    })
}

/// Draws the "count" of haplotypes that `params` gives.
///
/// Out: "output", a PATH for a table with a column a haplotype; or the table "sites" (chrom, pos, id, ref,
/// alt) and the `HPW_INT8` matrix "haplotypes", of 0 and 1, with a row a site.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_sample(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, sample) }
}

fn sample(model: &Model, job: &Job) -> Result<()> {
    let files = job.table_files("output")?;
    let drawn = jobs::sample(model, &job.params, &job.context)?;
    files.put_parts(drawn.sites.rows(), |rows| drawn.table(rows))?;
    if job.items.keeps("output") {
        let shape = (drawn.alleles.rows(), drawn.alleles.columns());
        let alleles =
            Array2::from_shape_fn(shape, |(row, own)| i8::from(drawn.alleles.get(row, own)));
        job.result().add_table("sites", drawn.sites);
        job.result().add_matrix("haplotypes", alleles);
    }
    Ok(())
}
