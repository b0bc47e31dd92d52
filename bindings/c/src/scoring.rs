//! The ranking of coding changes.

#[cfg(feature = "io")]
use hapweave::io::{self, ScoreFormat, ScoreWriter};
use hapweave::{
    Context, Error, Parameters, Result, Table,
    data::position_in_row,
    ffi::hpw_status,
    jobs,
    scoring::{ChangeOptions, Changes, Coordinates, Formula, Observations, Scores, Transcript},
};
use libc::c_char;

use crate::{
    context::hpw_context,
    error::hpw_error,
    items::{
        HPW_BYTES, HPW_MEMORY, HPW_PATH, HPW_TABLE, Slot, Value, hpw_item, input, missing, output,
    },
    job::{self, Job, TABLE_OUTPUT},
    result::hpw_result,
};

const SCORE: [Slot; 15] = [
    input("cds", &[HPW_PATH, HPW_TABLE]),
    input("genome", &[HPW_PATH]),
    input("annotation", &[HPW_PATH]),
    input("observed", &[HPW_PATH, HPW_TABLE]),
    input("model", &[HPW_BYTES]),
    TABLE_OUTPUT,
    output("fit", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("peptides", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("mass_offsets", &[HPW_PATH, HPW_MEMORY]).repeated(),
    output("peff", &[HPW_PATH]),
    output("vcf", &[HPW_PATH]),
    output("auc", &[HPW_PATH]),
    output("delong", &[HPW_PATH]),
    output("roc", &[HPW_PATH]),
    output("plot", &[HPW_PATH]),
];

/// Ranks the single-base changes of coding sequences. `params` may name the "model" and "prior", and keep
/// the "top" count or "top_fraction".
///
/// In: "cds", a FASTA PATH or a TABLE of id and sequence; or the PATHs "genome" and "annotation". Optionally
/// "observed", a PATH or a TABLE of ref, alt, and either chrom and pos or id and cds_position; and "model",
/// the BYTES of a fitted model, which is then the default and is called "saved" in a formula.
///
/// Out: the table "counts" (what, count). "output" is any number of PATHs, in the format of their endings,
/// or the table "changes": id, cds_position, ref, alt, posterior, hgvs_c, hgvs_p, ref_aa, alt_aa, mass_shift,
/// then chrom, pos and strand with a genome, observed with observations, and further posteriors. On request:
///
/// - "peptides", a FASTA PATH or a table: peptide, posterior, origins
/// - "mass_offsets", a PATH or a table: mass_offset, posterior, changes, substitutions
/// - "peff" and "vcf", each a PATH
///
/// With "observed" there are these tables too, and each may also go to a PATH:
///
/// - "auc": model, prior, auc, auc_low, auc_high, z, p, positives, negatives, folds
/// - "delong": model_a, prior_a, model_b, prior_b, difference, z, p
/// - "roc": model, prior, threshold, false_positive_rate, true_positive_rate; "plot" is a PATH for its SVG
///
/// "fit" then fits the models, and saves the first to a PATH or as the bytes "model".
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_score(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = SCORE;
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, score) }
}

fn changes(job: &Job) -> Result<Changes> {
    let (items, options, context) = (&job.items, job.params.parse()?, &job.context);
    match ["cds", "genome", "annotation"].map(|name| items.get(name)) {
        [Some(Value::Table(table)), None, None] => {
            let (ids, letters) =
                (table.required_text(&["id"])?, table.required_text(&["sequence"])?);
            let transcripts =
                ids.iter().zip(letters.iter()).map(|(id, own)| Transcript::new(id, own.as_bytes()));
            Changes::new(transcripts.collect::<Result<_>>()?, &options, context)
        }
        #[cfg(feature = "io")]
        [Some(Value::Path(cds)), None, None] => io::read_coding(cds, None, &options, context),
        #[cfg(feature = "io")]
        [None, Some(Value::Path(genome)), Some(Value::Path(annotation))] => {
            io::read_coding(genome, Some(annotation), &options, context)
        }
        [None, None, None] => Err(missing("cds")),
        _ => Err(Error::usage("give either cds, or both genome and annotation")),
    }
}

fn observe(changes: &Changes, table: &Table, context: &Context) -> Result<Changes> {
    let (coordinates, names, positions) = match table.text_column(Table::CHROM) {
        Some(chroms) => (Coordinates::Genome, chroms, Table::POSITION),
        None => (Coordinates::Coding, table.required_text(&["id"])?, &["cds_position"][..]),
    };
    let (references, alternates) = (table.required_text(&["ref"])?, table.required_text(&["alt"])?);
    let (positions, mut observations) =
        (table.required_numbers(positions)?, Observations::new(changes, context)?);
    for row in 0..table.rows() {
        let (position, alleles) =
            (position_in_row(&positions, row)?.into(), [&references[row], &alternates[row]]);
        (observations.add(coordinates, &names[row], position, alleles))
            .map_err(|error| error.at(format!("row {}", row + 1)))?;
    }
    observations.finish()
}

#[cfg(feature = "io")]
fn writers(job: &Job) -> Result<Vec<ScoreWriter>> {
    let named = ScoreFormat::NAMED
        .iter()
        .flat_map(|&(name, format)| job.items.paths(name).map(move |path| (path, Ok(format))));
    let outputs = named.chain(job.items.paths("output").map(|path| (path, ScoreFormat::of(path))));
    let outputs = outputs.map(|(path, format)| Ok((path, format?))).collect::<Result<Vec<_>>>()?;
    jobs::score_writers(outputs, [], job.items.get("observed").is_some(), &job.params)
}

fn score(job: &Job) -> Result<()> {
    let Job { items, params, registry, context, .. } = job;
    let own = jobs::score_parameters(registry);
    params.reject_unknown(&[own.clone(), ChangeOptions::describe()].concat())?;
    let params =
        items.get("fit").iter().fold(params.only(&own), |params, _| params.with("fit", true));
    #[cfg(feature = "io")]
    let writers = writers(job)?;
    let find = |name: &str| registry.evolutionary_model(name);
    let saved = items.bytes("model").map(|bytes| Formula::load(bytes, &find)).transpose()?;
    let changes = changes(job)?;
    let changes = match items.get("observed") {
        #[cfg(feature = "io")]
        Some(Value::Path(path)) => io::read_observed(path, &changes, context)?,
        Some(Value::Table(table)) => {
            observe(&changes, table, context).map_err(|error| error.at("observed"))?
        }
        _ => changes,
    };
    let scores = jobs::score_with(&changes, saved.as_ref(), registry, &params, context)?;

    let wanted = |name: &&str| match *name {
        "changes" => items.keeps("output"),
        "peptides" | "mass_offsets" => items.asks(name),
        other => other == "counts" || changes.has_observed(),
    };
    for name in Scores::TABLES.into_iter().filter(wanted) {
        job.result().add_table(name, scores.table(name, context)?);
    }
    if items.asks("fit") {
        job.result().add_bytes("model", scores.posteriors()[0].formula.save());
    }
    #[cfg(feature = "io")]
    for writer in writers {
        job.stage(writer.stage(&scores, context)?);
    }
    Ok(())
}
