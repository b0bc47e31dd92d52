//! A plugin's haplotype model as a [`HaplotypeMethod`].

use std::{ffi::c_void, ops::Range, ptr, sync::Arc};

use super::{
    method::{Handle, Method, Owned, ROUNDING, described},
    services::serve,
};
use crate::{
    Context, Error, Params, Result,
    data::{BitMatrix, Contig, Window},
    error::try_filled,
    ffi::{self, c_string, hpw_status},
    haplotype::{HaplotypeMethod, HaplotypeModel, Observed},
    plugin::abi::{hpw_haplotype_model, hpw_host, hpw_observed, hpw_panel, hpw_window},
};

#[derive(Clone)]
struct Adapter {
    method: Arc<Method>,
    table: hpw_haplotype_model,
}

// SAFETY: the table is only read, and its pointers lead to the plugin's constants.
unsafe impl Send for Adapter {}
// SAFETY: as above.
unsafe impl Sync for Adapter {}

struct Fitted {
    adapter: Adapter,
    model: Owned,
}

/// # Safety
/// The table keeps the header's contract.
pub unsafe fn adapt(table: &hpw_haplotype_model, plugin: &str) -> Result<Arc<dyn HaplotypeMethod>> {
    // SAFETY: by this function's contract.
    let method = unsafe { Method::new(&table.method, plugin) }?;
    method.require(table.fit, "fit")?;
    method.require(table.load, "load")?;
    method.require(table.save, "save")?;
    method.require(table.release, "release")?;
    method.require(table.log_likelihoods, "log_likelihoods")?;
    method.require(table.posteriors, "posteriors")?;
    method.require(table.sample, "sample")?;
    Ok(Arc::new(Adapter { method: Arc::new(method), table: *table }))
}

/// It starts with the table, so that the table's address leads back to it.
#[repr(C)]
struct LentPanel<'a> {
    table: hpw_panel,
    contig: &'a Contig,
}

unsafe extern "C" fn read_panel(
    host: *const hpw_host,
    panel: *const hpw_panel,
    first: usize,
    count: usize,
    words: *mut u64,
) -> hpw_status {
    // SAFETY: the plugin passes back our tables, with room for `count` rows.
    unsafe {
        serve(host, |context| {
            let contig = (*panel.cast::<LentPanel>()).contig;
            if first.checked_add(count).is_none_or(|end| end > contig.chunks.rows()) {
                return Err(Error::plugin("it reads past the panel's last site"));
            }
            let size = count * contig.haplotypes().div_ceil(64);
            contig.unpack(first..first + count, ffi::slice_mut(words, size, "words")?, context)
        })
    }
}

impl Adapter {
    fn make(
        &self,
        function: &str,
        params: &Params,
        context: &Context,
        run: impl FnOnce(*const hpw_host, *mut *mut c_void) -> hpw_status,
    ) -> Result<Box<dyn HaplotypeModel>> {
        let (mut model, release) = (ptr::null_mut(), self.method.require(self.table.release, "")?);
        self.method.call(function, params, context, |host| run(host, &mut model))?;
        Ok(Box::new(Fitted {
            adapter: self.clone(),
            model: Owned { handle: Handle(model), release },
        }))
    }
}

impl HaplotypeMethod for Adapter {
    described!();

    fn revision(&self) -> u32 {
        self.method.revision
    }

    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>> {
        let (chrom, owners) = (c_string(&contig.chrom), contig.owners());
        let sites = context.map_each(contig.chunks.index(), |chunk| contig.chunks.sites(chunk))?;
        let position_bp: Vec<_> =
            sites.iter().flat_map(|own| own.positions_bp()).copied().collect();
        drop(sites);
        let position_cm: Vec<_> = position_bp.iter().map(|&bp| contig.position_cm(bp)).collect();
        let (map_bp, map_cm): (Vec<_>, Vec<_>) =
            contig.map.iter().flat_map(|map| map.knots()).copied().unzip();
        let table = hpw_panel {
            chrom: chrom.as_ptr(),
            site_count: position_bp.len(),
            haplotype_count: owners.len(),
            owners: owners.as_ptr(),
            position_bp: position_bp.as_ptr(),
            position_cm: position_cm.as_ptr(),
            map_count: map_bp.len(),
            map_bp: map_bp.as_ptr(),
            map_cm: map_cm.as_ptr(),
            read: read_panel,
        };
        let (panel, fit) = (LentPanel { table, contig }, self.method.require(self.table.fit, "")?);
        // SAFETY: the panel's arrays outlive the call.
        self.make("fit", &self.method.settings(params), context, |host, model| unsafe {
            fit(self.method.data.0, host, ptr::from_ref(&panel).cast(), model)
        })
    }

    fn load(&self, state: &[u8], revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        let load = self.method.require(self.table.load, "")?;
        // SAFETY: the bytes outlive the call.
        self.make("load", &Params::new(), &Context::new().with_threads(1), |host, model| unsafe {
            load(self.method.data.0, host, state.as_ptr(), state.len(), revision, model)
        })
    }
}

/// The plugin trusts these shapes, and a Rust caller may have made them by hand.
fn lend_window(window: &Window) -> Result<hpw_window> {
    if [window.positions_cm.len(), window.alleles.rows()] != [window.rows.len(); 2] {
        return Err(Error::usage("the parts of the window differ in length"));
    }
    Ok(hpw_window {
        alleles: (&window.alleles).into(),
        sites: window.rows.as_ptr(),
        position_cm: window.positions_cm.as_ptr(),
    })
}

fn lend(window: &Window, observed: &Observed) -> Result<(hpw_window, hpw_observed)> {
    let (alleles, missing) = ((&observed.alleles).into(), (&observed.missing).into());
    Ok((lend_window(window)?, hpw_observed { alleles, missing, sites: observed.sites.as_ptr() }))
}

impl Fitted {
    fn call<F>(
        &self,
        (name, function): (&str, Option<F>),
        context: &Context,
        run: impl FnOnce(F, *const c_void, *const hpw_host) -> hpw_status,
    ) -> Result<Vec<u8>> {
        let (method, model) = (&self.adapter.method, self.model.handle.0);
        let function = method.require(function, name)?;
        method.call(name, &Params::new(), context, |host| run(function, model, host))
    }
}

impl HaplotypeModel for Fitted {
    fn save(&self) -> Result<Vec<u8>> {
        let (function, context) =
            (("save", self.adapter.table.save), Context::new().with_threads(1));
        // SAFETY: the model is the plugin's own.
        self.call(function, &context, |save, model, host| unsafe { save(model, host) })
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let function = ("log_likelihoods", self.adapter.table.log_likelihoods);
        let mut logs = try_filled(f64::NAN, observed.haplotypes())?;
        observed.check(window, &(0..0))?;
        let (window, observed) = lend(window, observed)?;
        // SAFETY: the shapes are checked, and there is room for each haplotype.
        self.call(function, context, |run, model, host| unsafe {
            run(model, host, &window, &observed, logs.as_mut_ptr())
        })?;
        match logs.iter().find(|log| log.is_nan() || **log > ROUNDING.into()) {
            Some(log) => {
                Err(self.adapter.method.fault(function.0, format!("the log-likelihood {log}")))
            }
            None => Ok(logs),
        }
    }

    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()> {
        let function = ("posteriors", self.adapter.table.posteriors);
        observed.check_room(window, &wanted, out)?;
        let (window, observed) = lend(window, observed)?;
        // SAFETY: the shapes are checked, and there is room for each wanted site of each haplotype.
        self.call(function, context, |run, model, host| unsafe {
            run(model, host, &window, &observed, wanted.start, wanted.len(), out.as_mut_ptr())
        })?;
        self.adapter.method.check_probabilities(function.0, out, context.simd())
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        let (function, lent) = (("sample", self.adapter.table.sample), lend_window(window)?);
        BitMatrix::filled_by(window.rows.len(), count, |words| {
            // SAFETY: the shapes are checked, and there is a row of words for each site.
            let draw = self.call(function, context, |run, model, host| unsafe {
                run(model, host, &lent, count, mutations.into(), words.as_mut_ptr())
            });
            draw.map(drop)
        })
    }
}
