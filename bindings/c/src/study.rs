//! Filter sets, power and concordance.

use std::sync::Arc;

use hapweave::{
    Error, Result,
    calling::{ClusterFile, study::Study},
    data::{Assay, CallSet, IntensitySource},
    ffi::hpw_status,
    jobs::{self, CallSets},
};
use libc::c_char;

use crate::{
    arrays,
    context::hpw_context,
    error::hpw_error,
    items::{
        HPW_BYTES, HPW_MATRIX, HPW_MEMORY, HPW_PATH, HPW_TABLE, Slot, Value, hpw_item, input,
        missing, output,
    },
    job::{self, Job, TABLE_OUTPUT},
    matrix::with_genotypes,
    result::hpw_result,
};

const TRUTH: Slot = input("truth", &[HPW_PATH, HPW_TABLE, HPW_MATRIX]);

const MULTIFILTER: [Slot; 5] = [
    input("clusters", &[HPW_PATH, HPW_BYTES]),
    TRUTH,
    TABLE_OUTPUT,
    output("save_filters", &[HPW_PATH]),
    output("report", &[HPW_PATH]),
];

const CALL_SETS: [Slot; 5] = [
    input("calls", &[HPW_PATH, HPW_TABLE, HPW_MATRIX]).repeated(),
    TRUTH,
    input("markers", &[HPW_PATH, HPW_TABLE]),
    input("samples", &[HPW_PATH, HPW_TABLE]),
    TABLE_OUTPUT,
];

/// Tries many filter sets on one clustering, and recommends one by the power of a study. `params` may
/// describe the study, list thresholds of each filter, and set those of `hpw_call`.
///
/// In: "intensities", "manifest", "reference", "markers", "samples", "known", "mask" and "clusters", as for
/// `hpw_call`. Optionally "truth", known genotypes to measure errors by: a PATH, a TABLE (snp, sample,
/// genotype), or a MATRIX of copies of B beside INTENSITIES.
///
/// Out: "output", the table "sets" or a PATH for it: set, the thresholds, conversion, call_rate,
/// mendelian_concordance, replicate_concordance, truth_concordance, error, power, frontier, recommended, and
/// the counts behind them. Always:
///
/// - the bytes "filters", the JSON parameters with which `hpw_call` applies the recommended set
/// - the tables "frontier" and "recommended", which are rows of "sets", and "bins": set,
///   marker_confidence, markers, call_rate, the two concordances, error, power, samples_needed
/// - under the caller's own threshold, the tables "samples", "markers", "batches", "relatives", "concordance"
///   and "hardy_weinberg"
///
/// On request, "save_filters" is a PATH for those bytes, and "report" one for an HTML page.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_multifilter(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&arrays::SLOTS[..], &MULTIFILTER].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, multifilter) }
}

/// Gives the power and sample size of a study, or compares call sets by power. Any number in `params` may
/// be an array, and there is a row for each combination.
///
/// In: nothing, or the items of `hpw_concordance`.
///
/// Out: "output", the table "power" or a PATH for it. Without "calls": frequency, relative_risk, cases,
/// controls, alpha, error, call_rate, conversion, r2, power, samples_needed, inflation. With them: calls,
/// population, group, markers, relative_risk, cases, controls, alpha, ideal_power, power, observed_power,
/// relative_power.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_power(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let power = |job: &Job| {
        let compares =
            ["calls", "truth", "markers", "samples"].map(|name| job.items.get(name).is_some());
        job.one_table("power", || match compares.contains(&true) {
            true => jobs::power_of_calls(&call_sets(job)?, &job.params, &job.context),
            false => jobs::power(&job.params),
        })
    };
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&CALL_SETS, (items, params, context), out, error, power) }
}

/// Compares call sets with known genotypes and each other, and tests Hardy-Weinberg proportions.
///
/// In: "calls", any number of times, and optionally "truth". Each is a PATH, a TABLE (snp, sample, genotype)
/// or a MATRIX of copies of B with a row a marker. Sets in memory are named calls1, calls2 and so on.
/// Optionally "markers" and "samples", as for `hpw_call`. A TABLE of either names the rows or columns of
/// every MATRIX, and only what it lists is compared.
///
/// Out: "output", the table "concordance" or a PATH for it: calls, reference, group, markers, genotypes,
/// call_rate, concordance, discordant, opposite_homozygotes, carriers, carriers_right, false_carriers,
/// markers_left_out. Always the tables "summary" (calls, conversion, call_rate, mendelian_concordance,
/// replicate_concordance and their counts), "hardy_weinberg" (population, founders, calls, markers, failed)
/// and "relatives". On request, "hardy_weinberg_tests" is a PATH or that table: calls, snp, population, aa,
/// ab, bb, hwe_p.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_concordance(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&CALL_SETS[..], &[output(TESTS, &[HPW_PATH, HPW_MEMORY]).repeated()]].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, concordance) }
}

const TESTS: &str = "hardy_weinberg_tests";

/// `named` gives the markers and samples of a matrix of some shape.
#[cfg_attr(not(feature = "io"), expect(unused_variables))]
fn call_set(
    job: &Job,
    name: &str,
    value: &Value,
    named: impl Fn([usize; 2]) -> Result<Assay>,
) -> Result<CallSet> {
    match value {
        #[cfg(feature = "io")]
        Value::Path(path) => {
            return hapweave::io::read_call_set(
                path,
                job.items.paths("markers").next(),
                &job.context,
            );
        }
        Value::Table(table) => CallSet::from_table(name, table),
        Value::Matrix(matrix) => named(matrix.shape()).and_then(|assay| {
            with_genotypes!(matrix, |view| CallSet::from_matrix(name, &assay, view))
        }),
        _ => Err(missing(name)),
    }
    .map_err(|error| error.at(name))
}

fn call_sets(job: &Job) -> Result<CallSets> {
    let items = &job.items;
    let shape =
        |own: &Value| if let Value::Matrix(matrix) = own { Some(matrix.shape()) } else { None };
    let shapes: Vec<_> = items.all("calls").chain(items.all("truth")).filter_map(shape).collect();
    if let Some([a, b]) = shapes.windows(2).find(|pair| pair[0] != pair[1]) {
        return Err(Error::usage(format!(
            "the matrices have the shapes {a:?} and {b:?}, but must have one"
        )));
    }
    let read =
        |name: &str, value: &Value| call_set(job, name, value, |shape| job.described_assay(shape));
    let sets =
        items.all("calls").zip(1..).map(|(value, number)| read(&format!("calls{number}"), value));
    let sets = sets.collect::<Result<Vec<_>>>()?;
    if sets.is_empty() {
        return Err(missing("calls"));
    }
    let truth = items.get("truth").map(|value| read("truth", value)).transpose()?;
    let mut calls = CallSets::new(sets, truth);
    let rows = ["markers", "samples"].map(|name| items.table(name).map(|table| table.rows()));
    let listed = job.described_assay(rows.map(|rows| rows.unwrap_or(0)))?;
    let markers = if rows[0].is_some() { &listed } else { &calls.assay }.markers.clone();
    if rows[1].is_some() {
        calls.assay = listed;
    }
    calls.assay.markers = markers;
    #[cfg(feature = "io")]
    {
        let mut files = jobs::CallSetFiles::default();
        (files.markers, files.samples) = (items.path("markers")?, items.path("samples")?);
        files.calls = items.paths("calls").chain(items.paths("truth")).map(Into::into).collect();
        items.refuse_overwriting(&files.paths()?)?;
        files.describe(&mut calls.assay, &job.context)?;
    }
    Ok(calls)
}

fn concordance(job: &Job) -> Result<()> {
    let outputs =
        [job.table_output("output", "concordance", true)?, job.table_output(TESTS, TESTS, false)?];
    let mut names = vec!["summary", "hardy_weinberg", "relatives", "concordance"];
    names.extend(job.items.get(TESTS).map(|_| TESTS));
    let mut tables =
        jobs::concordance(&call_sets(job)?, &names, &job.params, &job.context)?.into_iter();
    names[..3]
        .iter()
        .zip(&mut tables)
        .for_each(|(name, table)| job.result().add_table(name, table));
    outputs.into_iter().zip(tables).try_for_each(|(output, table)| output.put(|| Ok(table)))
}

type Arrays<'a> = Option<(Assay, &'a dyn IntensitySource)>;

#[cfg(feature = "io")]
fn study(
    job: &Job,
    arrays: Arrays,
    saved: Option<Arc<ClusterFile>>,
    truth: Option<&CallSet>,
) -> Result<(Assay, Study)> {
    let (items, mut files) = (&job.items, jobs::MultifilterFiles::default());
    (files.inputs, files.open_clusters) = (job.array_files()?, saved);
    (files.clusters, files.truth) = (items.path("clusters")?, items.path("truth")?);
    (files.save_filters, files.report) = (items.path("save_filters")?, items.path("report")?);
    items.paths("output").try_for_each(|path| files.refuse_overwrites(Some(path)))?;
    jobs::multifilter_files(arrays, truth, &files, &job.registry, &job.params, &job.context)
}

#[cfg(not(feature = "io"))]
fn study(
    job: &Job,
    arrays: Arrays,
    saved: Option<Arc<ClusterFile>>,
    truth: Option<&CallSet>,
) -> Result<(Assay, Study)> {
    let (assay, source) = arrays.ok_or_else(crate::items::no_files)?;
    let batch = hapweave::calling::Batch { assay: &assay, source, saved: saved.as_deref() };
    let study = jobs::multifilter(batch, truth, &job.registry, &job.params, &mut [], &job.context)?;
    Ok((assay, study))
}

fn multifilter(job: &Job) -> Result<()> {
    let (output, arrays) = (job.table_output("output", "sets", true)?, job.arrays()?);
    let saved = job.saved_clusters()?;
    let named = |_| {
        let assay = arrays.as_ref().map(|arrays| arrays.0.clone());
        assay.ok_or_else(|| Error::usage("with intensities in files, it must be a file or a table"))
    };
    let truth =
        job.items.get("truth").filter(|own| matches!(own, Value::Table(_) | Value::Matrix(_)));
    let truth = truth.map(|value| call_set(job, "truth", value, named)).transpose()?;
    let (assay, study) = study(job, arrays, saved, truth.as_ref())?;
    let table = |name: &str| study.table(name, &assay).unwrap_or_default();
    output.put(|| Ok(table("sets")))?;
    let mut result = job.result();
    Study::TABLES[1..].iter().for_each(|name| result.add_table(name, table(name)));
    result.add_bytes(
        "filters",
        hapweave::serde_json::to_vec(&study.call_params).map_err(Error::input)?,
    );
    Ok(())
}
