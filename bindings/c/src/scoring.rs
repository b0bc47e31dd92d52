//! Coding sequences, and the ranking of their changes.

use hapweave::{
    Error, Parameters, Registry, Result,
    io::{self, ScoreFormat, ScoreWriter},
    jobs,
    scoring::{ChangeOptions, Changes, Coordinates, Observations, Scores, Transcript},
};
use libc::c_char;

use crate::{
    arguments::{self, free, optional_text, required, slice, text, texts},
    context::{context_from, hpw_context},
    error::{create, guard, hpw_error, hpw_status},
    result::hpw_result,
};

/// The single-base changes of some coding sequences, and which of them were observed.
pub struct hpw_changes(Changes);

/// Changes ranked by posterior.
pub struct hpw_scores(Scores);

unsafe fn change_options(params: *const c_char) -> Result<ChangeOptions> {
    // SAFETY: the header's contract covers the pointer.
    let params = unsafe { arguments::params(params) }?;
    params.reject_unknown(&ChangeOptions::describe())?;
    params.parse()
}

unsafe fn required_texts<'a>(
    pointer: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: the header's contract covers the pointer.
    unsafe { slice(pointer, count, name).and_then(|_| texts(pointer, count, name)) }
        .map(Option::unwrap_or_default)
}

/// Reads a FASTA file of coding sequences if `annotation` is NULL, and otherwise a genome in FASTA
/// with the GTF or GFF3 file at `annotation`. `params` may set "genetic_code", "initiator",
/// "mass_tolerance" and "skip_broken".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_changes_read(
    path: *const c_char,
    annotation: *const c_char,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_changes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let annotation = optional_text(annotation, "annotation")?.map(AsRef::as_ref);
            let (options, context) = (change_options(params)?, context_from(context)?);
            io::read_coding(arguments::path(path)?, annotation, &options, &context).map(hpw_changes)
        })
    }
}

/// Takes `count` coding sequences with their ids. `params` is as in `hpw_changes_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_changes_from_sequences(
    count: usize,
    ids: *const *const c_char,
    sequences: *const *const c_char,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_changes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let records = required_texts(ids, count, "ids")?.into_iter();
            let transcripts = (records.zip(required_texts(sequences, count, "sequences")?))
                .map(|(id, letters)| Transcript::new(id, letters.as_bytes()))
                .collect::<Result<_>>()?;
            Changes::new(transcripts, &change_options(params)?, &context_from(context)?)
                .map(hpw_changes)
        })
    }
}

/// Makes a handle of the same changes, with those in a table or VCF file marked as observed in
/// place of any that were. The two handles share their sequences, and may be freed in any order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_changes_observe_file(
    changes: *const hpw_changes,
    path: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_changes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (changes, context) = (&required(changes, "changes")?.0, context_from(context)?);
            io::read_observed(arguments::path(path)?, changes, &context).map(hpw_changes)
        })
    }
}

/// As `hpw_changes_observe_file`, from four arrays of `count` entries. A name is a chromosome, with
/// a position and alleles on its plus strand, or else the id of a coding sequence, with a position
/// and alleles in that. Positions count from 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_changes_observe_arrays(
    changes: *const hpw_changes,
    count: usize,
    names: *const *const c_char,
    positions: *const i32,
    refs: *const *const c_char,
    alts: *const *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_changes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let context = context_from(context)?;
            let mut observations = Observations::new(&required(changes, "changes")?.0, &context)?;
            let names = required_texts(names, count, "names")?;
            let (refs, alts) =
                (required_texts(refs, count, "refs")?, required_texts(alts, count, "alts")?);
            for (at, &position) in slice(positions, count, "positions")?.iter().enumerate() {
                u64::try_from(position)
                    .map_err(|_| Error::input("the position is missing or negative"))
                    .and_then(|position| {
                        observations.add(
                            Coordinates::Genome,
                            names[at],
                            position,
                            [refs[at], alts[at]],
                        )
                    })
                    .map_err(|error| error.at(format!("variant {}", at + 1)))?;
            }
            observations.finish().map(hpw_changes)
        })
    }
}

/// Frees changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_changes_free(changes: *mut hpw_changes) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(changes) }
}

/// Ranks changes. `params` may name the "model" and "prior", keep the "top" count or "top_fraction",
/// set the digestion, and "fit" the models to the observed changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_score(
    changes: *const hpw_changes,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_scores,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (changes, params) = (&required(changes, "changes")?.0, arguments::params(params)?);
            jobs::score(changes, &Registry::new(), &params, &context_from(context)?).map(hpw_scores)
        })
    }
}

/// Makes a result with the one table of this name:
///
/// - "changes": id, cds_position, ref, alt, posterior, hgvs_c, hgvs_p, ref_aa, alt_aa, mass_shift;
///   then chrom, pos, strand with a genome, observed with observations, and further posteriors
/// - "peptides": peptide, posterior, origins
/// - "mass_offsets": mass_offset, posterior, changes, substitutions
/// - "counts": what, count
///
/// and, with observations:
///
/// - "auc": model, prior, auc, auc_low, auc_high, z, p, positives, negatives, folds
/// - "delong": model_a, prior_a, model_b, prior_b, difference, z, p
/// - "roc": model, prior, threshold, false_positive_rate, true_positive_rate
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_scores_result(
    scores: *const hpw_scores,
    name: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let name = text(name, "name")?;
            let table = required(scores, "scores")?.0.table(name, &context_from(context)?)?;
            Ok(hpw_result::default().with_table(name, table))
        })
    }
}

/// Writes what the ending of `path` names: .tsv, .csv or .json for the ranked changes, .vcf, .peff,
/// .fasta for peptides, .offsets, .svg for the ROC curves, or .hws for the first model, which
/// "model" can then name. A further .gz compresses it. A failure leaves any earlier file as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_scores_write(
    scores: *const hpw_scores,
    path: *const c_char,
    context: *const hpw_context,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            let (scores, path) = (&required(scores, "scores")?.0, arguments::path(path)?);
            ScoreWriter::create(path, ScoreFormat::of(path)?)?
                .write(scores, &context_from(context)?)
        })
    }
}

/// Frees scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_scores_free(scores: *mut hpw_scores) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(scores) }
}
