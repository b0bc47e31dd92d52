//! A [`HaplotypeMethod`] behind its table.

use std::ffi::{c_int, c_void};

use super::{
    copies::{Copies, copy_window},
    services::{release, serve, served},
};
use crate::{
    Context, Error, Result,
    data::{Contig, Curve, Window},
    ffi::{self, hpw_status},
    haplotype::{HaplotypeMethod, HaplotypeModel},
    plugin::abi::{hpw_haplotype_model, hpw_host, hpw_method, hpw_observed, hpw_panel, hpw_window},
};

struct Model {
    inner: Box<dyn HaplotypeModel>,
    copies: Copies,
}

fn exported(inner: Box<dyn HaplotypeModel>) -> *mut c_void {
    Box::into_raw(Box::new(Model { inner, copies: Copies::default() })).cast()
}

pub fn table<T: HaplotypeMethod>(method: hpw_method) -> hpw_haplotype_model {
    hpw_haplotype_model {
        struct_size: size_of::<hpw_haplotype_model>(),
        method,
        fit: Some(fit::<T>),
        load: Some(load::<T>),
        save: Some(save),
        release: Some(release::<Model>),
        log_likelihoods: Some(log_likelihoods),
        posteriors: Some(posteriors),
        sample: Some(sample),
    }
}

fn wrong_shape() -> Error {
    Error::plugin("its result has the wrong shape")
}

unsafe fn contig_from(
    host: *const hpw_host,
    lent: *const hpw_panel,
    context: &Context,
) -> Result<Contig> {
    // SAFETY: the host gives arrays of the stated lengths, and `assemble` has room for `count` rows.
    unsafe {
        let panel = ffi::required(lent, "panel")?;
        let points = ffi::slice(panel.map_bp, panel.map_count, "map_bp")?.iter();
        let mut points = points.zip(ffi::slice(panel.map_cm, panel.map_count, "map_cm")?);
        let mut map = Curve::default();
        let has_map = panel.map_count > 0 && points.all(|(&bp, &cm)| map.push(bp, cm));
        Contig::assemble(
            ffi::text(panel.chrom, "chrom")?,
            ffi::slice(panel.owners, panel.haplotype_count, "owners")?,
            ffi::slice(panel.position_bp, panel.site_count, "position_bp")?,
            has_map.then_some(map),
            |rows, words| {
                served((panel.read)(host, lent, rows.start, rows.len(), words.as_mut_ptr()))
            },
            context,
        )
    }
}

unsafe extern "C" fn fit<T: HaplotypeMethod>(
    method: *const c_void,
    host: *const hpw_host,
    panel: *const hpw_panel,
    out: *mut *mut c_void,
) -> hpw_status {
    // SAFETY: `method` is the `T` that the table was made with, and the rest is the host's.
    unsafe {
        serve(host, |services, context| {
            let contig = contig_from(host, panel, context)?;
            let model = (*method.cast::<T>()).fit(&contig, &services.params()?, context)?;
            out.write(exported(model));
            Ok(())
        })
    }
}

unsafe extern "C" fn load<T: HaplotypeMethod>(
    method: *const c_void,
    host: *const hpw_host,
    state: *const u8,
    size: usize,
    revision: u32,
    out: *mut *mut c_void,
) -> hpw_status {
    // SAFETY: as in `fit`.
    unsafe {
        serve(host, |_, _| {
            let model = (*method.cast::<T>()).load(ffi::slice(state, size, "state")?, revision)?;
            out.write(exported(model));
            Ok(())
        })
    }
}

unsafe extern "C" fn save(model: *const c_void, host: *const hpw_host) -> hpw_status {
    // SAFETY: `model` came from `fit` or `load`.
    unsafe { serve(host, |services, _| services.write(&(*model.cast::<Model>()).inner.save()?)) }
}

unsafe extern "C" fn log_likelihoods(
    model: *const c_void,
    host: *const hpw_host,
    window: *const hpw_window,
    observed: *const hpw_observed,
    out: *mut f64,
) -> hpw_status {
    // SAFETY: `model` came from `fit` or `load`, and `out` has room for each haplotype.
    unsafe {
        serve(host, |_, context| {
            let Model { inner, copies } = &*model.cast();
            copies.with(window, observed, |window, observed| {
                let logs = inner.log_likelihoods(window, observed, context)?;
                let out = ffi::slice_mut(out, observed.haplotypes(), "out")?;
                (out.len() == logs.len())
                    .then(|| out.copy_from_slice(&logs))
                    .ok_or_else(wrong_shape)
            })
        })
    }
}

unsafe extern "C" fn posteriors(
    model: *const c_void,
    host: *const hpw_host,
    window: *const hpw_window,
    observed: *const hpw_observed,
    first: usize,
    count: usize,
    out: *mut f32,
) -> hpw_status {
    // SAFETY: `model` came from `fit` or `load`, and `out` has room for the matrix.
    unsafe {
        serve(host, |_, context| {
            let Model { inner, copies } = &*model.cast();
            copies.with(window, observed, |window, observed| {
                let out = ffi::slice_mut(out, count * observed.haplotypes(), "out")?;
                inner.fill_posteriors(window, observed, first..first + count, out, context)
            })
        })
    }
}

unsafe extern "C" fn sample(
    model: *const c_void,
    host: *const hpw_host,
    lent: *const hpw_window,
    count: usize,
    mutations: c_int,
    words: *mut u64,
) -> hpw_status {
    // SAFETY: `model` came from `fit` or `load`, and `words` has room for the matrix.
    unsafe {
        serve(host, |_, context| {
            let mut window = Window::default();
            copy_window(lent, &mut window)?;
            let drawn =
                (*model.cast::<Model>()).inner.sample(&window, count, mutations != 0, context)?;
            if (drawn.rows(), drawn.columns()) != (window.rows.len(), count) {
                return Err(wrong_shape());
            }
            ffi::slice_mut(words, drawn.words().len(), "words")?.copy_from_slice(drawn.words());
            Ok(())
        })
    }
}
