//! Haplotype models: making, keeping and describing them.

use hapweave::{
    Error, Model, Params, Result, Table,
    data::{GeneticMap, Panel},
    ffi::{self, hpw_status},
    jobs,
};
use libc::c_char;

use crate::{
    bytes::{Buffer, owned},
    context::hpw_context,
    error::{create, free, hpw_error},
    items::{
        HPW_BYTES, HPW_GENOTYPES, HPW_MEMORY, HPW_PATH, HPW_TABLE, Slot, Value, hpw_item, input,
        missing, output,
    },
    job::{self, Arguments, Job, TABLE_OUTPUT},
    prediction,
    result::hpw_result,
};

/// A panel with its haplotype model.
pub struct hpw_model {
    model: Model,
    /// The files that it came from, which no output may replace.
    #[cfg(feature = "io")]
    sources: Vec<std::path::PathBuf>,
}

const PANEL: [Slot; 5] = [
    input("panel", &[HPW_PATH, HPW_GENOTYPES, HPW_BYTES]),
    input("map", &[HPW_PATH, HPW_TABLE]),
    crate::genotypes::MANIFEST,
    crate::genotypes::REFERENCE,
    crate::genotypes::CHROMOSOMES,
];

/// Runs the body of a job on a model.
///
/// # Safety
/// Each pointer is null or valid as the header describes.
pub unsafe fn on_model(
    model: *const hpw_model,
    slots: &[Slot],
    arguments: Arguments,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
    body: fn(&Model, &Job) -> Result<()>,
) -> hpw_status {
    // SAFETY: by this function's contract.
    unsafe {
        job::run(slots, arguments, out, error, |job| {
            let handle = ffi::required(model, "model")?;
            #[cfg(feature = "io")]
            job.items.refuse_overwriting(&handle.sources)?;
            body(&handle.model, job)
        })
    }
}

/// Opens a saved model, or takes a panel whose model is fitted when a job first needs it, with this call's
/// seed. `params` may name the "model" and set its parameters. A panel with unphased or missing calls is
/// phased now, with a warning that says so.
///
/// In: "panel", which is a PATH of genotypes or of a saved model, GENOTYPES, or the BYTES of a saved model;
/// and optionally "map", a PATH or a TABLE of pos, cm and, unless there is one chromosome, chrom.
///
/// A model in a file is fitted again if the map or `params` differ from its own. It is read as it is used,
/// so the file must not be changed in place while the handle lives. BYTES are copied, and take neither.
///
/// The arguments are as for every job, but `out` may not be NULL. The caller owns `*out`, which is NULL
/// after a failure. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_open(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_model,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe { create(out, error, || open(&Job::new(&PANEL, (items, params, context))?, false)) }
}

/// As `hpw_model_open`, but fits every chromosome now.
///
/// The arguments are as for every job, but `out` may not be NULL. The caller owns `*out`, which is NULL
/// after a failure. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_fit(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_model,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe { create(out, error, || open(&Job::new(&PANEL, (items, params, context))?, true)) }
}

fn map_of(table: &Table) -> Result<GeneticMap> {
    let (positions, places) =
        (table.required_numbers(Table::POSITION)?, table.required_numbers(&["cm"])?);
    let (chroms, mut map) = (table.text_column(Table::CHROM), GeneticMap::new("the map"));
    for (row, (&position_bp, &position_cm)) in positions.iter().zip(&*places).enumerate() {
        map.push(chroms.as_ref().map_or("", |chroms| &chroms[row]), position_bp, position_cm)
            .map_err(|error| error.at(format!("row {}", row + 1)))?;
    }
    Ok(map)
}

fn open(job: &Job, fit_now: bool) -> Result<hpw_model> {
    let Job { items, params, registry, context, .. } = job;
    let map = match items.get("map") {
        #[cfg(feature = "io")]
        Some(Value::Path(path)) => Some(hapweave::io::read_map(path, context)?),
        Some(Value::Table(table)) => Some(map_of(table).map_err(|error| error.at("map"))?),
        _ => None,
    };
    let model = match items.get("panel") {
        #[cfg(feature = "io")]
        Some(Value::Path(path)) => {
            jobs::open(job.genotype_file(path), map.as_ref(), None, registry, params, context)?
        }
        Some(Value::Genotypes(own)) => {
            let panel = own.read(|source| Panel::read(source, Vec::new(), context));
            let panel = panel.map_err(|error| error.at("panel"))?;
            let panel = map.iter().try_fold(panel, |panel, map| panel.with_map(map, context))?;
            jobs::model(panel, registry, params, context)?
        }
        Some(Value::Bytes(_)) if map.is_some() || *params != Params::new() => {
            return Err(Error::usage(
                "a model in memory opens as it was saved, with no map or params",
            ));
        }
        Some(Value::Bytes(bytes)) => Model::open(owned(bytes)?, |name| registry.model(name))?,
        _ => return Err(missing("panel")),
    };
    Ok(hpw_model {
        model: if fit_now { model.fit(context)? } else { model },
        #[cfg(feature = "io")]
        sources: hapweave::io::genotype_inputs(
            ["panel", "map", "manifest", "reference"]
                .into_iter()
                .flat_map(|name| items.paths(name)),
        )?
        .iter()
        .filter_map(|path| std::path::absolute(path).ok())
        .collect(),
    })
}

/// Saves a model with its panel, first fitting whatever is not yet fitted.
///
/// Out: "output", a PATH or the bytes "model".
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_save(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, save) }
}

fn save(model: &Model, job: &Job) -> Result<()> {
    job.params.reject_unknown(&[])?;
    #[cfg(feature = "io")]
    for path in job.items.paths("output") {
        let mut output = hapweave::io::Output::create(path)?;
        model.save(&mut output, &job.context)?;
        job.stage(output);
    }
    if job.items.keeps("output") {
        let mut bytes = Buffer::default();
        model.save(&mut bytes, &job.context)?;
        job.result().add_bytes("model", bytes.0);
    }
    Ok(())
}

/// Says what a model holds.
///
/// Out: the tables "summary" (model, plugin, params, samples), "samples" (sample) and "contigs" (chrom,
/// start, end, sites, haplotypes, has_map). On request, "sites" (chrom, pos, id, ref, alt), and "rates" of
/// recombination in a copying model (chrom, start, end, switches, rho_per_kb). Also on request, the panel's
/// "haplotypes", phased and filled, in any form that the "output" of `hpw_predict` has.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_describe(
    model: *const hpw_model,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let [sites, rates] = ["sites", "rates"].map(|name| output(name, &[HPW_PATH, HPW_MEMORY]));
    let slots = [sites, rates, prediction::records_slot("haplotypes")];
    // SAFETY: the header's contract covers every pointer.
    unsafe { on_model(model, &slots, (items, params, context), out, error, describe) }
}

fn describe(model: &Model, job: &Job) -> Result<()> {
    job.params.reject_unknown(&[])?;
    job.result().add_table("summary", model.summary_table());
    job.result().add_table("samples", Table::new().text("sample", model.panel().samples()));
    job.result().add_table("contigs", model.panel().contigs_table());
    job.table_output("sites", "sites", false)?.put(|| model.panel().sites_table())?;
    job.table_output("rates", "rates", false)?.put(|| model.rates_table(&job.context))?;
    prediction::put_haplotypes(model, "haplotypes", job)
}

/// Frees a model.
///
/// It accepts NULL, and cannot fail. Threads: any, once no other uses the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_free(model: *mut hpw_model) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(model) }
}
