//! The host's services as a [`Context`].

use std::{ffi::c_void, panic, ptr, sync::Mutex};

use crate::{
    Context, Error, Observer, Params, Result,
    context::{LentThreads, lock},
    ffi::{self, HPW_OK, c_string, hpw_status},
    plugin::abi::hpw_host,
};

/// The host's table, during the call that it was lent to.
#[derive(Clone, Copy)]
pub struct Host(pub *const hpw_host);

// SAFETY: the host's services may be called from inside its tasks, and the context that holds this
// is only ever lent for the call.
unsafe impl Send for Host {}
// SAFETY: as above.
unsafe impl Sync for Host {}

impl Host {
    fn table(&self) -> &hpw_host {
        // SAFETY: only `serve` makes a `Host`, from a valid table.
        unsafe { &*self.0 }
    }

    pub fn params(self) -> Result<Params> {
        // SAFETY: the host gives a string.
        Params::from_json(unsafe { ffi::text(self.table().params, "params") }?)
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the bytes outlive the call.
        served(unsafe { (self.table().write)(self.0, bytes.as_ptr().cast(), bytes.len()) })
    }
}

/// The outcome of a service. The host keeps the message of its own failure.
pub fn served(status: hpw_status) -> Result<()> {
    match status {
        HPW_OK => Ok(()),
        status => Err(Error::new(ffi::kind_of(status), "the host failed")),
    }
}

/// Runs the body of one of the plugin's functions, and reports its error or panic.
///
/// # Safety
/// `host` is the table that the function was given.
pub unsafe fn serve(
    host: *const hpw_host,
    body: impl FnOnce(Host, &Context) -> Result<()>,
) -> hpw_status {
    let host = Host(host);
    let context = || Context::within(host, host.table().seed);
    let Err(error) = ffi::contain(|| body(host, &context())) else { return HPW_OK };
    let (status, message) = (ffi::status_of(error.kind()), c_string(&error.to_string()));
    // SAFETY: the string outlives the call.
    unsafe { (host.table().fail)(host.0, status, message.as_ptr()) }
}

/// Frees a boxed object.
///
/// # Safety
/// `object` came from `Box::<T>::into_raw`, and is not used again.
pub unsafe extern "C" fn release<T>(object: *mut c_void) {
    // SAFETY: by this function's contract.
    let object = unsafe { Box::from_raw(object.cast::<T>()) };
    // A panic in a destructor has no one to be reported to.
    let _ = ffi::contain(|| {
        drop(object);
        Ok(())
    });
}

impl Observer for Host {
    fn warning(&self, message: &str) {
        // SAFETY: the string outlives the call.
        unsafe { (self.table().warn)(self.0, c_string(message).as_ptr()) }
    }

    fn cancelled(&self) -> bool {
        // SAFETY: the table is the host's own.
        unsafe { (self.table().check)(self.0) != HPW_OK }
    }
}

struct Work<'a> {
    worker: &'a (dyn Fn() + Sync),
    panic: Mutex<Option<Error>>,
}

unsafe extern "C" fn run_worker(work: *mut c_void, _: usize) -> hpw_status {
    // SAFETY: `LentThreads::run` passes a `Work` that outlives its tasks.
    let work = unsafe { &*work.cast::<Work>() };
    let outcome = ffi::contain(|| {
        (work.worker)();
        Ok(())
    });
    if let Err(error) = outcome {
        *lock(&work.panic) = Some(error);
    }
    HPW_OK
}

impl LentThreads for Host {
    fn count(&self) -> usize {
        // SAFETY: the table is the host's own.
        unsafe { (self.table().threads)(self.0) }
    }

    fn run(&self, copies: usize, worker: &(dyn Fn() + Sync)) {
        let work = Work { worker, panic: Mutex::default() };
        let data = ptr::from_ref(&work).cast_mut().cast();
        // SAFETY: `work` is `Sync`, and the host waits for the tasks.
        let status = unsafe { (self.table().parallel_for)(self.0, copies, Some(run_worker), data) };
        // Unwinding goes on from here, where no frame of the host is in the way.
        if let Some(error) = lock(&work.panic).take().or(served(status).err()) {
            panic::resume_unwind(Box::new(error));
        }
    }
}
