//! Haplotype models, and the jobs that use them.

use hapweave::{
    Context, Model, Parameters, Registry, Result, Table,
    data::Panel,
    io::{self, Output, Spool, VariantWriter, WriteOptions},
    jobs::{self, Job},
    prediction::{self, Dosages, Summary},
    tagging::TagName,
};
use libc::c_char;

use crate::{
    arguments::{self, free, optional_text, required, slice, texts},
    context::{context_from, hpw_context},
    data::{hpw_genotypes, hpw_map},
    error::{create, guard, hpw_error, hpw_status},
    result::hpw_result,
};

/// A panel with its haplotype model.
pub struct hpw_model(Model);

/// Fits a model to phased genotypes without missing calls. `map` may be NULL for physical distance.
/// `params` may name the "model" and set its parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_fit(
    panel: *const hpw_genotypes,
    map: *const hpw_map,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_model,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (params, context) = (arguments::params(params)?, context_from(context)?);
            let panel = Panel::read(&mut &required(panel, "panel")?.0, Spool::new(), &context)?;
            let panel = map
                .as_ref()
                .into_iter()
                .try_fold(panel, |panel, map| panel.with_map(&map.0, &context))?;
            jobs::fit(panel, &Registry::new(), &params, &context).map(hpw_model)
        })
    }
}

/// Opens a saved model, or reads a file of phased haplotypes as a model that is fitted when a job first
/// needs it, with this call's seed. `map` and `params` are as in `hpw_model_fit`; if they differ from a
/// saved model's, it is fitted again. A saved model is read as it is used, so its file must not be
/// changed in place while the handle lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_open(
    path: *const c_char,
    map: *const hpw_map,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_model,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (path, map) = (arguments::path(path)?, map.as_ref().map(|map| &map.0));
            jobs::open(
                path,
                map,
                None,
                &Registry::new(),
                &arguments::params(params)?,
                &context_from(context)?,
            )
            .map(hpw_model)
        })
    }
}

/// Saves a model with its panel. A failure leaves any earlier file as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_save(
    model: *const hpw_model,
    path: *const c_char,
    context: *const hpw_context,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            io::write_model(
                &required(model, "model")?.0,
                Output::create(arguments::path(path)?)?,
                &context_from(context)?,
            )
        })
    }
}

/// Frees a model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_free(model: *mut hpw_model) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(model) }
}

/// Runs a job whose result is one table.
unsafe fn on_model(
    model: *const hpw_model,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
    job: impl FnOnce(&Model, &Context) -> Result<(&'static str, Table)>,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            job(&required(model, "model")?.0, &context_from(context)?)
                .map(|(name, table)| hpw_result::default().with_table(name, table))
        })
    }
}

/// Gives a copying model's recombination rates, in the table "rates": chrom, start, end, switches, rho_per_kb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_model_rates(
    model: *const hpw_model,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        on_model(model, context, out, error, |model, context| {
            Ok(("rates", model.rates_table(context)?))
        })
    }
}

/// Gives the natural logarithm of the probability of each haplotype of the phased `targets`, in the
/// table "likelihoods": sample, haplotype, sites, log_likelihood.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_likelihood(
    model: *const hpw_model,
    targets: *const hpw_genotypes,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        on_model(model, context, out, error, |model, context| {
            Ok((
                "likelihoods",
                prediction::log_likelihoods(model, &required(targets, "targets")?.0, context)?,
            ))
        })
    }
}

/// Draws the "count" of haplotypes that `params` gives, into the table "haplotypes": chrom, pos, id,
/// ref, alt, then h1, h2 and so on, of 0 and 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_sample(
    model: *const hpw_model,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        on_model(model, context, out, error, |model, context| {
            Ok(("haplotypes", jobs::sample(model, &arguments::params(params)?, context)?))
        })
    }
}

/// Compares the "models" that `params` names, or all, on the panel and map of `model`. The result has
/// the table "code_lengths", shortest first: model, bits, bits_se, excess, excess_se, pac_bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_compare(
    model: *const hpw_model,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        on_model(model, context, out, error, |model, context| {
            Ok((
                "code_lengths",
                jobs::compare(
                    model.panel(),
                    &Registry::new(),
                    &arguments::params(params)?,
                    context,
                )?
                .table(),
            ))
        })
    }
}

/// Ranks tag SNPs. `params` gives the "count", and may name the "method" and set its parameters.
///
/// The result has the table "tags": rank, chrom, pos, id, ref, alt, maf, gain; and "bins", which ldselect
/// fills: rank, chrom, pos, id, ref, alt, role, r2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_tag(
    model: *const hpw_model,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let tags = jobs::tag(
                &required(model, "model")?.0,
                &Registry::new(),
                &arguments::params(params)?,
                &context_from(context)?,
            )?;
            Ok(hpw_result::default()
                .with_table("tags", tags.table())
                .with_table("bins", tags.bins_table()))
        })
    }
}

/// Predicts the panel's sites in `targets`, into memory if `path` is NULL and otherwise into a .vcf,
/// .vcf.gz or .bcf file. A failure leaves any earlier file as it was.
///
/// The result has the tables "summary" (class, sites, meaning) and "target_sites" (chrom, pos, id, ref,
/// alt, class), which say how the targets matched the panel. In memory it also has the tables "sites"
/// (chrom, pos, id, ref, alt, origin, af, r2) and "samples" (sample), and the `HPW_FLOAT` matrix
/// "haplotype_dosages": the probability of ALT, with a row for each of "sites" and two adjacent columns
/// a sample. NaN marks the second column of a haploid sample, and a missing call at a site that
/// the panel lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_predict(
    model: *const hpw_model,
    targets: *const hpw_genotypes,
    path: *const c_char,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let summarised = |summary: Summary| {
        hpw_result::default()
            .with_table("summary", summary.table())
            .with_table("target_sites", summary.sites_table())
    };
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (model, targets) = (&required(model, "model")?.0, &required(targets, "targets")?.0);
            let (params, context) = (arguments::params(params)?, context_from(context)?);
            let Some(path) = optional_text(path, "path")? else {
                let mut dosages = Dosages::default();
                let result =
                    summarised(jobs::predict(model, targets, &params, &mut dosages, &context)?);
                let result = result
                    .with_table("sites", dosages.table())
                    .with_table("samples", Table::new().text("sample", dosages.samples()));
                return Ok(result.with_matrix("haplotype_dosages", dosages.into_haplotypes()));
            };
            let own = Job::Predict.parameters(&Registry::new(), &params)?;
            params.reject_unknown(&[own.clone(), WriteOptions::describe()].concat())?;
            let mut writer = VariantWriter::create(path.as_ref(), &params.parse()?, &context)?;
            let summary = jobs::predict(model, targets, &params.only(&own), &mut writer, &context)?;
            writer.finish().map(|()| summarised(summary))
        })
    }
}

/// Reads a list of tags, such as the command line's `tag` writes. The result has the table "tags",
/// whose one column, tag, can be passed to `hpw_evaluate`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_tags_read(
    path: *const c_char,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            Ok(hpw_result::default().with_table(
                "tags",
                Table::new().text("tag", io::read_tags(arguments::path(path)?)?),
            ))
        })
    }
}

/// Measures how well tags predict `truth` or, if that is NULL, samples held out of the panel.
///
/// Each of the `tag_count` strings in `tags` is an id, "chrom:pos" or "chrom:pos:ref:alt". `lists` names
/// the list that each belongs to, or is NULL for one list. With no tags, both may be NULL. `params` may
/// name selectors in "method", and gives their "count" or "budgets". Unless `report_path` is NULL, an
/// HTML report is written there.
///
/// The result has the tables "scores", "summary", "rare", "fisher" and "recommendation".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_evaluate(
    model: *const hpw_model,
    truth: *const hpw_genotypes,
    tags: *const *const c_char,
    lists: *const *const c_char,
    tag_count: usize,
    report_path: *const c_char,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let (model, truth) =
                (&required(model, "model")?.0, truth.as_ref().map(|truth| &truth.0));
            let (registry, context) = (Registry::new(), context_from(context)?);
            slice(tags, tag_count, "tags")?;
            let (labels, mut lists) =
                (texts(lists, tag_count, "lists")?, Vec::<(String, Vec<TagName>)>::new());
            for (index, tag) in texts(tags, tag_count, "tags")?.into_iter().flatten().enumerate() {
                let label = labels.as_ref().map_or("given", |labels| labels[index]);
                match lists.iter_mut().find(|list| list.0 == label) {
                    Some(list) => list.1.push(tag.into()),
                    None => lists.push((label.to_owned(), vec![tag.into()])),
                }
            }
            let report = optional_text(report_path, "report_path")?
                .map(|path| Output::create(path.as_ref()))
                .transpose()?;
            let evaluation = jobs::evaluate(
                model,
                truth,
                lists,
                &registry,
                &arguments::params(params)?,
                &context,
            )?;
            if let Some(report) = report {
                report.commit_with(
                    jobs::evaluation_report(&evaluation, model, &registry, &context)?.as_bytes(),
                )?;
            }
            Ok(evaluation
                .tables()
                .into_iter()
                .fold(hpw_result::default(), |result, (name, table)| {
                    result.with_table(name, table)
                }))
        })
    }
}
