//! Imputation.

use hapweave::{
    Model, Params, Result, Table,
    data::Genotypes,
    ffi::hpw_status,
    jobs::{self, predict_with_seams},
    prediction::{Dosages, Predicted, PredictionSink, Seams, Summary, write_haplotypes},
};
use libc::c_char;

use crate::{
    context::hpw_context,
    error::hpw_error,
    genotypes,
    items::{
        HPW_MEMORY, HPW_PATH, HPW_TABLE, HPW_WRITER, Slot, Value, Writer, hpw_item, input, output,
    },
    job::{Job, TABLE_OUTPUT},
    model::{hpw_model, on_model},
    result::hpw_result,
};

/// Predicts the panel's sites in the targets. `params` may give a "region", and ask a file for "gp" or "hds".
///
/// In: "targets", a PATH or GENOTYPES. With "probabilities": true in `params`, haplotypes settle doubtful
/// calls. A PATH then needs GP. GENOTYPES need "p_aa", "p_ab" and "p_bb", each a MATRIX with a row a site
/// and a column a sample: the probabilities of 0, 1 and 2 ALT alleles, as from `hpw_call` if B is ALT.
/// Any number of "seams" from `hpw_seams`, each a PATH or a TABLE, spare a region the phasing of those before.
///
/// Out: the tables "samples" (sample) and "summary" (class, sites, meaning), which says how the targets
/// matched the panel; on request, "site_report" (chrom, pos, id, ref, alt, class). "output" is one of a
/// PATH that ends in .vcf, .vcf.gz or .bcf, a WRITER, or the result. The last two get the table "sites"
/// (chrom, pos, id, ref, alt, origin, af, r2) and the `HPW_FLOAT` matrix "haplotype_dosages": the
/// probability of ALT, with a row for each of "sites" and two adjacent columns a sample. NaN marks the
/// second column of a haploid sample, and a missing call at a site that the panel lacks.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_predict(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let own = [
        input("seams", &[HPW_PATH, HPW_TABLE]).repeated(),
        records_slot("output"),
        output("site_report", &[HPW_PATH, HPW_MEMORY]),
    ];
    let slots = [&genotypes::TARGETS[..], &genotypes::PROBABILITY_SLOTS, &own].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, predict) }
}

/// Lists regions that together hold each record of a prediction once, for separate calls of `hpw_predict`.
/// `params` may give the "typed_sites" that a region has at least.
///
/// In: "targets", a PATH or GENOTYPES.
///
/// Out: "output", a PATH or the table "regions" (region, chrom, typed_sites).
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_regions(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&genotypes::TARGETS[..], &[TABLE_OUTPUT]].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, regions) }
}

/// Phases one "region" of unphased targets, so that `hpw_predict` can skip it on its way to a later one.
/// The seed, the other `params` and the targets, with any probabilities, must be those of that prediction.
///
/// Out: "output", a PATH or the table "seams" (chrom, pos, check, samples).
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_seams(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [&genotypes::TARGETS[..], &genotypes::PROBABILITY_SLOTS, &[TABLE_OUTPUT]].concat();
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, seams) }
}

/// An output of records with dosages.
pub const fn records_slot(name: &'static str) -> Slot {
    output(name, &[HPW_PATH, HPW_WRITER, HPW_MEMORY])
}

/// Sends the panel's haplotypes where the item `name` says, if it is given.
pub fn put_haplotypes(model: &Model, name: &str, job: &Job) -> Result<()> {
    let (panel, context, mut dosages) = (model.panel(), &job.context, Dosages::default());
    match job.items.get(name) {
        None => Ok(()),
        #[cfg(feature = "io")]
        Some(Value::Path(path)) => {
            let mut writer =
                hapweave::io::VariantWriter::create(path, &Default::default(), context)?;
            write_haplotypes(panel, &mut writer, context)?;
            writer.finish()
        }
        Some(&Value::Writer(writer)) => {
            write_haplotypes(panel, &mut Blocks { writer, empty: dosages }, context)
        }
        Some(_) => {
            write_haplotypes(panel, &mut dosages, context)?;
            add_dosages(&mut job.result(), dosages);
            Ok(())
        }
    }
}

fn add_dosages(result: &mut hpw_result, dosages: Dosages) {
    result.add_table("sites", dosages.table());
    result.add_matrix("haplotype_dosages", dosages.into_haplotypes());
}

/// Hands the host each part as a block.
struct Blocks {
    writer: Writer,
    /// Knows the samples, and never holds a site.
    empty: Dosages,
}

impl PredictionSink for Blocks {
    type Part = Dosages;

    fn begin(&mut self, samples: &[String], chroms: &[&str], last_bp: u32) -> Result<()> {
        self.empty.begin(samples, chroms, last_bp)
    }

    fn new_part(&self) -> Dosages {
        self.empty.clone()
    }

    fn encode(&self, part: &mut Dosages, record: &Predicted) -> Result<()> {
        self.empty.encode(part, record)
    }

    fn write(&mut self, part: Dosages) -> Result<()> {
        if part.haplotypes().is_empty() {
            return Ok(());
        }
        let mut block = hpw_result::new();
        add_dosages(&mut block, part);
        self.writer.send(&block)
    }
}

/// The parameters of a prediction, without those that only say how its file is written.
fn without_writing(job: &Job) -> Result<Params> {
    #[cfg(feature = "io")]
    let of_writing = <hapweave::io::WriteOptions as hapweave::Parameters>::describe();
    #[cfg(not(feature = "io"))]
    let of_writing = Vec::new();
    jobs::Job::Predict.pick(&job.registry, &job.params, &of_writing)
}

fn given_seams(job: &Job) -> Result<Seams> {
    #[cfg(feature = "io")]
    let mut seams = hapweave::io::read_seams(&Vec::from_iter(job.items.paths("seams")))?;
    #[cfg(not(feature = "io"))]
    let mut seams = Seams::default();
    for value in job.items.all("seams") {
        if let Value::Table(table) = value {
            seams.add_table(table).map_err(|error| error.at("seams"))?;
        }
    }
    Ok(seams)
}

fn into_output(model: &Model, targets: &Genotypes, job: &Job) -> Result<Summary> {
    let Job { items, params, context, .. } = job;
    let (seams, mut dosages) = (&given_seams(job)?, Dosages::default());
    match items.get("output") {
        #[cfg(feature = "io")]
        Some(Value::Path(path)) => {
            let own = &without_writing(job)?;
            let mut writer = hapweave::io::VariantWriter::create(path, &params.parse()?, context)?;
            let summary = predict_with_seams(model, targets, seams, own, &mut writer, context)?;
            writer.finish().map(|()| summary)
        }
        Some(&Value::Writer(writer)) => {
            let blocks = &mut Blocks { writer, empty: dosages };
            predict_with_seams(model, targets, seams, params, blocks, context)
        }
        _ => {
            let summary = predict_with_seams(model, targets, seams, params, &mut dosages, context)?;
            add_dosages(&mut job.result(), dosages);
            Ok(summary)
        }
    }
}

fn predict(model: &Model, job: &Job) -> Result<()> {
    let report = job.table_output("site_report", "site_report", false)?;
    let targets = job.targets()?;
    let summary = into_output(model, &targets, job)?;
    job.result().add_table("samples", Table::new().text("sample", targets.samples()));
    job.result().add_table("summary", summary.table());
    report.put(|| Ok(summary.sites_table()))
}

fn regions(model: &Model, job: &Job) -> Result<()> {
    job.one_table("regions", || {
        jobs::regions(model, &job.required_genotypes("targets")?, &job.params, &job.context)
    })
}

fn seams(model: &Model, job: &Job) -> Result<()> {
    let params = without_writing(job)?;
    job.one_table("seams", || {
        Ok(jobs::seams(model, &job.targets()?, &params, &job.context)?.table())
    })
}
