//! Choosing and scoring tags.

use hapweave::{
    Error, Model, Result,
    ffi::hpw_status,
    jobs,
    tagging::{DesignInputs, ListedSite, TagName},
};
use libc::c_char;

use crate::{
    context::hpw_context,
    error::hpw_error,
    genotypes,
    items::{HPW_MEMORY, HPW_PATH, HPW_TABLE, Value, hpw_item, input, output},
    job::{Job, TABLE_OUTPUT},
    model::{hpw_model, on_model},
    result::hpw_result,
};

/// Chooses and ranks tag SNPs. `params` gives a "count", a "budget" or a "target_r2", and may name the
/// "method" and set its parameters.
///
/// In, all optional and each a PATH or a TABLE: any number of "include", "existing", "exclude",
/// "candidates", "assays" and "weights", whose sites have chrom and pos (and perhaps ref and alt), or chrom,
/// start and end, or id, with cost or score for assays and weight for weights; and "populations", with
/// sample and population.
///
/// Out: "output", the table "tags": rank, chrom, pos, id, ref, alt, maf, gain, cost, role; a PATH may also
/// end in .bed, .vcf or .snplist. On request, or else in the result when they have rows: "substitutes"
/// (rank, chrom, pos, id, ref, alt, tag_pos, tag_id, choice, r2, recovers), "accuracy" (population, samples,
/// r2) and "unmatched" (list, site). On request, "bins", which ldselect fills: rank, chrom, pos, id, ref,
/// alt, role, r2.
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
    let lists = DesignInputs::LISTS.map(|name| input(name, &[HPW_PATH, HPW_TABLE]).repeated());
    let tables = FURTHER_TABLES.map(|name| output(name, &[HPW_PATH, HPW_MEMORY]));
    let others = [input("populations", &[HPW_PATH, HPW_TABLE]), TABLE_OUTPUT];
    let slots: Vec<_> = lists.into_iter().chain(others).chain(tables).collect();
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, tag) }
}

const FURTHER_TABLES: [&str; 4] = ["bins", "substitutes", "accuracy", "unmatched"];

fn design_inputs(job: &Job) -> Result<DesignInputs> {
    let mut inputs = DesignInputs::default();
    for name in DesignInputs::LISTS.into_iter().chain(["populations"]) {
        for value in job.items.all(name) {
            match value {
                #[cfg(feature = "io")]
                Value::Path(path) if name == "populations" => {
                    inputs.populations = Some(hapweave::io::read_populations(path, None)?)
                }
                #[cfg(feature = "io")]
                Value::Path(path) => {
                    inputs.add_sites(name, hapweave::io::read_sites(path, name)?)?
                }
                Value::Table(table) => inputs.add_table(name, table)?,
                _ => {}
            }
        }
    }
    Ok(inputs)
}

fn tag(model: &Model, job: &Job) -> Result<()> {
    #[cfg(feature = "io")]
    let files = job
        .items
        .paths("output")
        .map(hapweave::io::TagWriter::create)
        .collect::<Result<Vec<_>>>()?;
    let outputs = FURTHER_TABLES.into_iter().map(|name| job.table_output(name, name, false));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    let is_asked = |name: &str| job.items.get(name).is_some();
    let params = jobs::design_params(&job.params, is_asked("substitutes"), is_asked("accuracy"));
    let tags = jobs::design(model, &design_inputs(job)?, &job.registry, &params, &job.context)?;
    #[cfg(feature = "io")]
    for file in files {
        job.stage(file.stage(&tags, &job.context)?);
    }
    let [(name, ranked), further @ ..] = tags.tables();
    if job.items.keeps("output") {
        job.result().add_table(name, ranked);
    }
    for (output, (name, table)) in outputs.into_iter().zip(further) {
        if !is_asked(name) && name != "bins" && table.rows() > 0 {
            job.result().add_table(name, table);
        } else {
            output.put(|| Ok(table))?;
        }
    }
    Ok(())
}

/// Measures how well tags predict. `params` may name selectors in "method", with their "count" or "budgets".
///
/// In, all optional: any number of "tags", each a PATH, or a TABLE with chrom and pos (and perhaps ref and
/// alt) or with id, whose column list may name several lists; and "truth", a PATH or GENOTYPES, without
/// which samples are held out of the panel.
///
/// Out: tables that start with the columns method and tags. "output" is "scores", with r2, captured,
/// misclassification and brier for each bin of maf. "summary" has those over all sites, "rare" by
/// minor_count, "fisher" the quartiles of each test, and "recommendation" a count for each method. On
/// request, "report" is a PATH for an HTML page.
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
        TABLE_OUTPUT,
        output("report", &[HPW_PATH]),
    ];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, evaluate) }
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
                let names = ListedSite::from_table(table).map_err(|error| error.at("tags"))?;
                for (row, ListedSite { name, .. }) in names.into_iter().enumerate() {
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
    let (scores, truth) = (job.table_output("output", "scores", true)?, job.genotypes("truth")?);
    let evaluation = jobs::evaluate(model, truth.as_ref(), lists(job)?, registry, params, context)?;
    #[cfg(feature = "io")]
    if let Some(report) = report {
        report.commit_with(
            jobs::evaluation_report(&evaluation, model, registry, context)?.as_bytes(),
        )?;
    }
    let [(_, first), others @ ..] = evaluation.tables();
    scores.put(|| Ok(first))?;
    others.into_iter().for_each(|(name, table)| job.result().add_table(name, table));
    Ok(())
}
