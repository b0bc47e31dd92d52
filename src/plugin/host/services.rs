//! What the host lends a plugin for one call.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
    sync::Mutex,
};

use serde_json::Value;

use super::method::Handle;
use crate::{
    Context, Error, Params, Result,
    context::lock,
    ffi::{self, HPW_OK, c_string, hpw_status},
    plugin::abi::{hpw_host, hpw_task},
};

/// It starts with the table, so that the table's address leads back to it.
#[repr(C)]
pub struct Services<'a> {
    table: hpw_host,
    params: &'a Params,
    context: &'a Context,
    /// The strings that the plugin may be reading.
    lent: Mutex<Vec<CString>>,
    written: Mutex<Vec<u8>>,
    message: Mutex<Option<String>>,
}

impl<'a> Services<'a> {
    pub fn new(params: &'a Params, context: &'a Context) -> Result<Self> {
        // Most calls have none, and many take only microseconds.
        let mut lent = Vec::new();
        if *params != Params::new() {
            lent.push(c_string(&serde_json::to_string(params).map_err(Error::usage)?));
        }
        let table = hpw_host {
            struct_size: size_of::<hpw_host>(),
            seed: context.seed(),
            params: lent.first().map_or(c"{}".as_ptr(), |json| json.as_ptr()),
            numbers,
            text,
            write,
            fail,
            warn,
            check,
            threads,
            parallel_for,
        };
        let (lent, written, message) = (lent.into(), Mutex::default(), Mutex::default());
        Ok(Self { table, params, context, lent, written, message })
    }

    pub fn host(&self) -> *const hpw_host {
        ptr::from_ref(self).cast()
    }

    /// What the plugin wrote, and why it failed if it said so.
    pub fn finish(self) -> (Vec<u8>, Option<String>) {
        (std::mem::take(&mut *lock(&self.written)), lock(&self.message).take())
    }

    /// # Safety
    /// `host` came from [`host`](Self::host), and its call is still running.
    unsafe fn of(host: *const hpw_host) -> &'a Self {
        // SAFETY: by this function's contract.
        unsafe { &*host.cast() }
    }

    /// # Safety
    /// `name` is null or a string.
    unsafe fn parameter(&self, name: *const c_char) -> Option<&Value> {
        // SAFETY: by this function's contract.
        self.params.get(unsafe { ffi::text(name, "name") }.ok()?)
    }

    fn record(&self, message: String) {
        lock(&self.message).get_or_insert(message);
    }
}

/// Runs a service. Neither its error nor a panic of the user's observer may unwind into the plugin.
///
/// # Safety
/// As for [`Services::of`].
pub unsafe fn serve(
    host: *const hpw_host,
    body: impl FnOnce(&Context) -> Result<()>,
) -> hpw_status {
    // SAFETY: by this function's contract.
    let services = unsafe { Services::of(host) };
    let Err(error) = ffi::contain(|| body(services.context)) else { return HPW_OK };
    services.record(error.to_string());
    ffi::status_of(error.kind())
}

unsafe extern "C" fn numbers(
    host: *const hpw_host,
    name: *const c_char,
    out: *mut f64,
    capacity: usize,
) -> usize {
    // SAFETY: the plugin passes our table, a string and room for `capacity` numbers.
    let (value, out) =
        unsafe { (Services::of(host).parameter(name), ffi::slice_mut(out, capacity, "out")) };
    let number = |value: &Value| value.as_f64().or(value.as_bool().map(f64::from));
    let numbers: Option<Vec<_>> = match value {
        Some(Value::Array(values)) => values.iter().map(number).collect(),
        other => other.and_then(number).map(|number| vec![number]),
    };
    let numbers = numbers.unwrap_or_default();
    out.into_iter().flatten().zip(&numbers).for_each(|(out, number)| *out = *number);
    numbers.len()
}

unsafe extern "C" fn text(host: *const hpw_host, name: *const c_char) -> *const c_char {
    // SAFETY: the plugin passes our table and a string.
    let (services, value) = unsafe { (Services::of(host), Services::of(host).parameter(name)) };
    let Some(text) = value.and_then(Value::as_str) else { return ptr::null() };
    let mut lent = lock(&services.lent);
    lent.push(c_string(text));
    lent[lent.len() - 1].as_ptr()
}

unsafe extern "C" fn write(host: *const hpw_host, bytes: *const c_void, size: usize) -> hpw_status {
    // SAFETY: the plugin passes our table and `size` bytes.
    unsafe {
        serve(host, |_| {
            let bytes = ffi::slice(bytes.cast(), size, "bytes")?;
            crate::data::Storage::append(&mut *lock(&Services::of(host).written), bytes)
        })
    }
}

unsafe extern "C" fn fail(
    host: *const hpw_host,
    status: hpw_status,
    message: *const c_char,
) -> hpw_status {
    // SAFETY: the plugin passes our table and a string.
    unsafe { Services::of(host).record(ffi::text(message, "").unwrap_or("it failed").to_owned()) };
    status
}

unsafe extern "C" fn warn(host: *const hpw_host, message: *const c_char) {
    // SAFETY: the plugin passes our table and a string.
    unsafe { serve(host, |context| ffi::text(message, "message").map(|text| context.warn(text))) };
}

unsafe extern "C" fn check(host: *const hpw_host) -> hpw_status {
    // SAFETY: the plugin passes our table.
    unsafe { serve(host, Context::check) }
}

unsafe extern "C" fn threads(host: *const hpw_host) -> usize {
    // SAFETY: the plugin passes our table.
    unsafe { Services::of(host) }.context.threads()
}

unsafe extern "C" fn parallel_for(
    host: *const hpw_host,
    count: usize,
    task: hpw_task,
    data: *mut c_void,
) -> hpw_status {
    // A map keeps a result for each item, so very many tasks are run in runs.
    const MAX_RUNS: usize = 1 << 16;
    let (data, run_length) = (&Handle(data), count.div_ceil(MAX_RUNS).max(1));
    // SAFETY: the plugin passes our table, and a task that any thread may run on `data`.
    unsafe {
        serve(host, |context| {
            let task = task.ok_or_else(|| Error::plugin("its task is NULL"))?;
            let one = |index| match task({ *data }.0, index) {
                HPW_OK => Ok(()),
                status => Err(Error::new(ffi::kind_of(status), "a task failed")),
            };
            let run = |run: usize| (run * run_length..count).take(run_length).try_for_each(one);
            context.map(count.div_ceil(run_length), run).map(drop)
        })
    }
}
