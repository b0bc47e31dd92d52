//! Plugins, and the list of methods.

use std::path::Path;

use hapweave::{
    Registry, Result,
    ffi::{self, hpw_status},
    jobs,
    plugin::Plugin,
};
use libc::c_char;

use crate::{
    context::hpw_context,
    error::{create, free, hpw_error},
    items::hpw_item,
    job::{self, Job, TABLE_OUTPUT},
    result::hpw_result,
};

/// The methods of some plugins, beside the built-in ones.
pub struct hpw_plugins(pub(crate) Registry);

#[cfg(feature = "plugins")]
fn load(path: &Path) -> Result<Plugin> {
    // SAFETY: the host named this library in order to run it.
    unsafe { Plugin::load(path) }
}

#[cfg(not(feature = "plugins"))]
fn load(path: &Path) -> Result<Plugin> {
    Err(hapweave::Error::plugin("this hapweave is built without plugins").at(path.display()))
}

/// Loads the shared libraries at `count` paths, whose code then runs in this process. No search path is
/// tried. A call uses their methods if its context has the handle.
///
/// `paths` may be NULL if `count` is 0. The caller owns `*out`, which is NULL after a failure.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_plugins_load(
    paths: *const *const c_char,
    count: usize,
    out: *mut *mut hpw_plugins,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let mut registry = Registry::new();
            for &path in ffi::slice(paths, count, "paths")? {
                registry.add_plugin(&load(ffi::text(path, "a path")?.as_ref())?)?;
            }
            Ok(hpw_plugins(registry))
        })
    }
}

/// Frees the handle. The libraries stay loaded, so models that were made with it still work.
///
/// It accepts NULL, and cannot fail. Threads: any, once no other uses the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_plugins_free(plugins: *mut hpw_plugins) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(plugins) }
}

/// Loads the plugin at `path`, and tests whether each of its methods keeps its contract. `params` may set
/// their parameters. A check that fails is a row of the result, not a failure of the job.
///
/// Out: "output", the table "checks": kind, name, check, result ("pass" or "fail"), detail.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_plugin_check(
    path: *const c_char,
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT];
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        job::run(&slots, (items, params, context), out, error, |job| {
            check(ffi::text(path, "path")?, job)
        })
    }
}

fn check(path: &str, job: &Job) -> Result<()> {
    let plugin = load(path.as_ref())?;
    job.one_table("checks", || Ok(jobs::check_plugin(&plugin, &job.params, &job.context)?.table()))
}

/// Lists every method and job with its parameters, those of the context's plugins included.
///
/// Out: "output", the table "methods": kind, name, parameter, default, description.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_methods(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [TABLE_OUTPUT];
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, methods) }
}

fn methods(job: &Job) -> Result<()> {
    job.params.reject_unknown(&[])?;
    job.one_table("methods", || Ok(jobs::methods(&job.registry)))
}
