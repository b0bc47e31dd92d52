//! Choosing and scoring tags.

use hapweave::{Error, Model, Result, Table, ffi::hpw_status, jobs, tagging::TagName};
use libc::c_char;

use crate::{
    context::hpw_context,
    error::hpw_error,
    genotypes,
    items::{HPW_MEMORY, HPW_PATH, HPW_TABLE, Value, hpw_item, input, output},
    job::{Job, TABLE_OUTPUT},
    model::{hpw_model, on_model},
    result::hpw_result,
    table::{CHROM, Input, POSITION, position_bp},
};

/// Ranks tag SNPs. `params` gives the "count", and may name the "method" and set its parameters.
///
/// Out: "output", the table "tags": rank, chrom, pos, id, ref, alt, maf, gain. On request, "bins", which
/// ldselect fills: rank, chrom, pos, id, ref, alt, role, r2.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_tag(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT, output("bins", &[HPW_PATH, HPW_MEMORY])];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, tag) }
}

fn tag(model: &Model, job: &Job) -> Result<()> {
    let (output, bins) =
        (job.table_output("output", "tags", true)?, job.table_output("bins", "bins", false)?);
    let tags = jobs::tag(model, &job.registry, &job.params, &job.context)?;
    output.put(|| Ok(tags.table()))?;
    bins.put(|| Ok(tags.bins_table()))
}

/// Measures how well tags predict. `params` may name selectors in "method", with their "count" or "budgets".
///
/// In, all optional: any number of "tags", each a PATH, or a TABLE with chrom and pos (and perhaps ref and
/// alt) or with id, whose column list may name several lists; and "truth", a PATH or GENOTYPES, without
/// which samples are held out of the panel.
///
/// Out: the tables "scores", "summary", "rare", "fisher" and "recommendation". On request, "report", a PATH
/// for an HTML page.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_evaluate(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [
        input("tags", &[HPW_PATH, HPW_TABLE]).repeated(),
        genotypes::slot("truth"),
        genotypes::MANIFEST,
        genotypes::REFERENCE,
        genotypes::CHROMOSOMES,
        output("report", &[HPW_PATH]),
    ];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, evaluate) }
}

fn names_in(table: &Table) -> Result<Vec<TagName>> {
    let Some((chroms, positions)) = table.text_column(CHROM).zip(table.number_column(POSITION)?)
    else {
        let lacking = || Error::usage("the table needs the columns chrom and pos, or id");
        return Ok(table
            .text_column(&["id"])
            .ok_or_else(lacking)?
            .iter()
            .map(TagName::from)
            .collect());
    };
    let alleles = table.text_column(&["ref"]).zip(table.text_column(&["alt"]));
    let name = |row: usize| {
        Ok(TagName::Position {
            chrom: chroms[row].to_owned(),
            position_bp: position_bp(&positions, row)?,
            alleles: alleles.as_ref().map(|(a, b)| [a[row].to_owned(), b[row].to_owned()]),
        })
    };
    (0..table.rows()).map(name).collect()
}

fn lists(job: &Job) -> Result<Vec<(String, Vec<TagName>)>> {
    let mut lists = Vec::<(String, Vec<TagName>)>::new();
    for (index, value) in job.items.all("tags").enumerate() {
        match value {
            #[cfg(feature = "io")]
            Value::Path(path) => {
                lists.push((path.display().to_string(), hapweave::io::read_tags(path)?))
            }
            Value::Table(table) if table.rows() > 0 => {
                let (labels, first) = (table.text_column(&["list"]), lists.len());
                let unnamed =
                    if index == 0 { "given".into() } else { format!("given{}", index + 1) };
                let names = names_in(table).map_err(|error| error.at("tags"))?;
                for (row, name) in names.into_iter().enumerate() {
                    let label = labels.as_ref().map_or(&*unnamed, |labels| &labels[row]);
                    match lists[first..].iter_mut().find(|list| list.0 == label) {
                        Some(list) => list.1.push(name),
                        None => lists.push((label.to_owned(), vec![name])),
                    }
                }
            }
            _ => return Err(Error::input("the list of tags is empty")),
        }
    }
    Ok(lists)
}

fn evaluate(model: &Model, job: &Job) -> Result<()> {
    let Job { params, registry, context, .. } = job;
    #[cfg(feature = "io")]
    let report = job.items.paths("report").next().map(hapweave::io::Output::create).transpose()?;
    let truth = job.genotypes("truth")?;
    let evaluation = jobs::evaluate(model, truth.as_ref(), lists(job)?, registry, params, context)?;
    #[cfg(feature = "io")]
    if let Some(report) = report {
        report.commit_with(
            jobs::evaluation_report(&evaluation, model, registry, context)?.as_bytes(),
        )?;
    }
    evaluation.tables().into_iter().for_each(|(name, table)| job.result().add_table(name, table));
    Ok(())
}
