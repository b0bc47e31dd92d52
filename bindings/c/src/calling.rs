//! Genotype calling.

use std::{rc::Rc, sync::Arc};

use hapweave::{
    Context, Params, Result,
    calling::{
        CallSink, Called, Calls, ClusterFile, ClusterSaver, MarkerQuality, Setting, Summary,
    },
    data::Assay,
    ffi::hpw_status,
    jobs,
};
use libc::c_char;

use crate::{
    arrays,
    bytes::Buffer,
    context::hpw_context,
    error::hpw_error,
    items::{
        HPW_BYTES, HPW_MEMORY, HPW_PATH, HPW_TABLE, HPW_WRITER, Slot, Value, Writer, hpw_item,
        input, output,
    },
    job::{self, Job},
    result::hpw_result,
};

const CALL: [Slot; 10] = [
    input("filters", &[HPW_PATH, HPW_BYTES]),
    input("clusters", &[HPW_PATH, HPW_BYTES]),
    input("plot", &[HPW_TABLE]),
    output("output", &[HPW_PATH, HPW_WRITER, HPW_MEMORY]).repeated(),
    output("save_clusters", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("save_intensities", &[HPW_PATH]),
    output("marker_report", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("sample_report", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("cluster_report", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("plot_folder", &[HPW_PATH]),
];

/// Calls genotypes. `params` may name the "caller" and set its parameters.
///
/// In: "intensities", either INTENSITIES or any number of PATHs of files and folders. Optionally:
///
/// - "manifest" and "reference", the PATHs of the vendor's manifest and of the genome's FASTA
/// - "markers", a PATH, or a TABLE with any of the columns snp, chrom, pos, allele_a, allele_b, strand ("+"
///   or "-", of the genome) and ref. It has a row for each marker of INTENSITIES, and is matched by name
///   to intensities in files
/// - "samples", likewise, with any of sample, sex (M, F, 1 or 2; otherwise it is inferred), family, father,
///   mother, population, batch and replicate_of
/// - "known", a PATH, or a MATRIX of copies of B beside INTENSITIES, which anchor the clusters
/// - "mask", a PATH or a TABLE whose columns snp and sample name points to leave out; "" is all
/// - "filters", the PATH or BYTES of the set that `hpw_multifilter` recommends; `params` are laid over it
/// - "clusters", the PATH or BYTES of saved clusters to apply
/// - "plot", a TABLE whose column snp names markers to draw as SVG into the PATH "plot_folder"
///
/// Out: the tables "summary" (markers, unsaved_markers, samples, genotypes, missing; conversion, call_rate,
/// mendelian_concordance, replicate_concordance and their counts; masked, saturated, noisy, dim) and
/// "sample_report" (sample, status, call_rate, heterozygosity, confidence, given_sex, inferred_sex,
/// sex_conflict). "output" is one or more of a PATH (.vcf, .vcf.gz, .bcf, .bed or a table), a WRITER and
/// the result. The last two get:
///
/// - the table "marker_report": snp, chrom, pos, allele_a, allele_b, call_rate, b_frequency, hwe_p,
///   confidence, aa, ab, bb, a, b, nc, cluster_sd, mendelian_errors, replicate_errors, status; in the
///   markers' own order, or by position beside a VCF, BCF or .bed, for which INTENSITIES must be so already
/// - with a row for each of those and a column a sample, the `HPW_INT8` matrix "genotypes" (copies of B; 0
///   or 2 if haploid; -1 for no call), and the `HPW_FLOAT` matrices "confidence", "p_aa", "p_ab", "p_bb",
///   "baf" (B-allele frequency) and "lrr" (log R ratio); in the first two, the values are adjacent and rows
///   follow one another
/// - on request, the table "cluster_report": snp, genotype, weight, x, y, var_x, cov_xy, var_y
///
/// Each report may also go to a PATH. On request, "save_clusters" is a PATH or the bytes "clusters", and
/// "save_intensities" is the PATH of a long table.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_call(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&arrays::SLOTS[..], &CALL].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, call) }
}

fn add_calls(result: &mut hpw_result, calls: Calls, assay: &Assay, with_clusters: bool) {
    result.add_table("marker_report", MarkerQuality::table(calls.quality(), assay));
    if with_clusters {
        result.add_table("cluster_report", calls.cluster_table(assay));
    }
    let calls = Rc::new(calls);
    result.add_view("genotypes", &calls, Calls::genotypes);
    result.add_view("confidence", &calls, Calls::confidence);
    for (copies, name) in ["p_aa", "p_ab", "p_bb"].into_iter().enumerate() {
        result.add_view(name, &calls, |calls| calls.probabilities()[copies]);
    }
    for (index, name) in ["baf", "lrr"].into_iter().enumerate().filter(|_| calls.ratios().is_some())
    {
        result.add_view(name, &calls, |calls| calls.ratios().expect("just seen")[index]);
    }
}

/// Hands the host each block.
struct Blocks {
    writer: Writer,
    with_clusters: bool,
}

impl CallSink for Blocks {
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        let (mut calls, mut block) = (Calls::default(), hpw_result::new());
        calls.write(setting, parts, context)?;
        add_calls(&mut block, calls, setting.assay, self.with_clusters);
        self.writer.send(&block)
    }
}

/// Fails unless the rows of the calls are those of the host's intensities. It holds the next row.
struct InOrder(usize);

impl CallSink for InOrder {
    fn write(&mut self, _: &Setting, parts: &[Called], _: &Context) -> Result<()> {
        for &marker in parts.iter().flat_map(|part| &part.signals.markers) {
            if marker != std::mem::replace(&mut self.0, marker + 1) {
                return Err(hapweave::Error::usage(
                    "the file needs the markers by position, which the matrices are not; sort them, or ask for one output at a time",
                ));
            }
        }
        Ok(())
    }
}

/// The job's parameters, laid over any filter set in memory.
fn call_params(job: &Job) -> Result<Params> {
    let filters =
        job.items.bytes("filters").map(|bytes| Params::from_json(&String::from_utf8_lossy(bytes)));
    Ok(filters
        .transpose()
        .map_err(|error| error.at("filters"))?
        .unwrap_or_default()
        .merged(&job.params))
}

#[cfg(feature = "io")]
fn run(
    job: &Job,
    saved: Option<Arc<ClusterFile>>,
    sinks: &mut [&mut dyn CallSink],
) -> Result<(Assay, Summary)> {
    let (items, mut files) = (&job.items, jobs::CallFiles::default());
    (files.inputs, files.open_clusters) = (job.array_files()?, saved);
    for (path, name) in [
        (&mut files.clusters, "clusters"),
        (&mut files.filters, "filters"),
        (&mut files.output, "output"),
        (&mut files.save_clusters, "save_clusters"),
        (&mut files.save_intensities, "save_intensities"),
        (&mut files.marker_report, "marker_report"),
        (&mut files.sample_report, "sample_report"),
        (&mut files.cluster_report, "cluster_report"),
        (&mut files.plot_folder, "plot_folder"),
    ] {
        *path = items.path(name)?;
    }
    if let Some(table) = items.table("plot") {
        files.plot = table.required_text(&["snp"])?.iter().map(String::from).collect();
    }
    jobs::call_files(job.arrays()?, &files, &job.registry, &call_params(job)?, sinks, &job.context)
}

#[cfg(not(feature = "io"))]
fn run(
    job: &Job,
    saved: Option<Arc<ClusterFile>>,
    sinks: &mut [&mut dyn CallSink],
) -> Result<(Assay, Summary)> {
    let arrays = job.arrays()?.filter(|_| job.items.get("plot").is_none());
    let (assay, source) = arrays.ok_or_else(crate::items::no_files)?;
    let batch = hapweave::calling::Batch { assay: &assay, source, saved: saved.as_deref() };
    let summary = jobs::call(batch, &job.registry, &call_params(job)?, sinks, &job.context)?;
    Ok((assay, summary))
}

fn call(job: &Job) -> Result<()> {
    let (items, with_clusters) = (&job.items, job.items.asks("cluster_report"));
    let saved = job.saved_clusters()?;
    let mut blocks = items.writer("output").map(|writer| Blocks { writer, with_clusters });
    let mut calls = items.keeps("output").then(Calls::default);
    let mut saver = items.asks("save_clusters").then(|| ClusterSaver::new(Vec::new()));
    if (with_clusters || items.asks("marker_report")) && blocks.is_none() && calls.is_none() {
        return Err(hapweave::Error::usage(
            "with the output in a file, marker_report and cluster_report are files too",
        ));
    }
    let mut sinks = Vec::<&mut dyn CallSink>::new();
    sinks.extend(blocks.as_mut().map(|sink| sink as &mut dyn CallSink));
    sinks.extend(calls.as_mut().map(|sink| sink as &mut dyn CallSink));
    let mut in_order = InOrder(0);
    if !sinks.is_empty() && matches!(items.get("intensities"), Some(Value::Intensities(_))) {
        sinks.insert(0, &mut in_order);
    }
    sinks.extend(saver.as_mut().map(|sink| sink as &mut dyn CallSink));
    let (assay, summary) = run(job, saved, &mut sinks)?;

    let mut result = job.result();
    result.add_table("summary", summary.table());
    result.add_table("sample_report", summary.sample_table());
    if let Some(calls) = calls {
        add_calls(&mut result, calls, &assay, with_clusters);
    }
    if let Some(saver) = saver {
        let mut bytes = Buffer::default();
        saver.save(&mut bytes)?;
        result.add_bytes("clusters", bytes.0);
    }
    Ok(())
}

/// Simulates intensities with known genotypes.
///
/// In: optionally "genotypes", a PATH or GENOTYPES, to use in place of random ones. Allele B is then ALT,
/// and "markers" also has strand and ref.
///
/// Out: "output", the PATH of a folder; or the tables "markers" (snp, chrom, pos, allele_a, allele_b) and
/// "samples" (sample, sex), and with a row a marker the `HPW_INT8` matrix "genotypes", coded as by
/// `hpw_call`, and the `HPW_FLOAT` matrices "a" and "b", and with four channels "b1" and "b2".
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_simulate_intensities(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [crate::genotypes::slot("genotypes"), output("output", &[HPW_PATH, HPW_MEMORY])];
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, simulate) }
}

fn simulate(job: &Job) -> Result<()> {
    let genotypes = job.genotypes("genotypes")?;
    #[cfg(feature = "io")]
    if let Some(folder) = job.items.path("output")? {
        return jobs::simulate_files(&folder, genotypes.as_ref(), &job.params, &job.context);
    }
    let simulated = jobs::simulate(genotypes.as_ref(), &job.params, &job.context)?;
    let mut result = job.result();
    result.add_table("markers", simulated.marker_table());
    result.add_table("samples", simulated.sample_table());
    result.add_matrix("genotypes", simulated.genotypes);
    for (name, channel) in ["a", "b", "b1", "b2"].into_iter().zip(simulated.channels) {
        result.add_matrix(name, channel);
    }
    Ok(())
}
