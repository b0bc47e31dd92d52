//! A [`GenotypeCaller`] behind its table.

use std::ffi::c_void;

use super::services::{release, serve};
use crate::{
    Result,
    calling::{Axes, GenotypeCaller, Posteriors, Signals, TrainedCaller},
    ffi::{self, hpw_status},
    plugin::{
        abi::{hpw_caller, hpw_host, hpw_learned, hpw_method, hpw_posteriors, hpw_signals},
        codes::{AXES, INHERITANCE, SEXES, code_of},
    },
};

pub fn table<T: GenotypeCaller>(method: hpw_method, axes: Axes) -> hpw_caller {
    hpw_caller {
        struct_size: size_of::<hpw_caller>(),
        method,
        axes: code_of(&axes, &AXES).into(),
        learn: Some(learn::<T>),
        call: Some(call),
        release: Some(release::<Box<dyn TrainedCaller>>),
    }
}

/// An array that is empty if it is null.
unsafe fn optional<'a, T>(values: *const T, count: usize) -> Result<&'a [T]> {
    // SAFETY: the caller vouches for the length.
    unsafe { ffi::slice(values, if values.is_null() { 0 } else { count }, "signals") }
}

unsafe fn signals_from(signals: *const hpw_signals) -> Result<Signals> {
    // SAFETY: the host gives arrays of the stated lengths.
    unsafe {
        let lent = ffi::required(signals, "signals")?;
        let (markers, points) = (lent.marker_count, lent.marker_count * lent.sample_count);
        let (kinds, sexes) =
            (optional(lent.inheritance, markers)?, optional(lent.sexes, lent.sample_count)?);
        Ok(Signals {
            markers: optional(lent.markers, markers)?.to_vec(),
            inheritance: kinds.iter().map(|&code| INHERITANCE[usize::from(code)]).collect(),
            sexes: sexes.iter().map(|&code| SEXES[usize::from(code)]).collect(),
            a: optional(lent.a, points)?.to_vec(),
            b: optional(lent.b, points)?.to_vec(),
            signal_to_noise: optional(lent.signal_to_noise, points)?.to_vec(),
            known: optional(lent.known, points)?.to_vec(),
            saved: optional(lent.saved, markers)?.iter().map(Into::into).collect(),
        })
    }
}

unsafe extern "C" fn learn<T: GenotypeCaller>(
    method: *const c_void,
    host: *const hpw_host,
    training: *const hpw_signals,
    state: *const u8,
    size: usize,
    out: *mut hpw_learned,
) -> hpw_status {
    // SAFETY: `method` is the `T` that the table was made with, and `out` has a flag for each sample.
    unsafe {
        serve(host, |services, context| {
            let (training, state) = (signals_from(training)?, ffi::slice(state, size, "state")?);
            let trained =
                (*method.cast::<T>()).learn(&training, state, &services.params()?, context)?;
            services.write(&trained.state())?;
            let failed = ffi::slice_mut((*out).failed_samples, training.samples(), "failed")?;
            trained.failed_samples().into_iter().for_each(|sample| failed[sample] = 1);
            (*out).min_confidence = trained.min_confidence();
            (*out).trained = Box::into_raw(Box::new(trained)).cast();
            Ok(())
        })
    }
}

unsafe extern "C" fn call(
    trained: *const c_void,
    host: *const hpw_host,
    block: *const hpw_signals,
    out: *const hpw_posteriors,
) -> hpw_status {
    // SAFETY: `trained` came from `learn`, and `out` has room for each point and marker.
    unsafe {
        serve(host, |_, context| {
            let (block, out) = (signals_from(block)?, ffi::required(out, "out")?);
            let (markers, points) = (block.markers.len(), block.a.len());
            let mut found = Posteriors::missing(markers, block.samples())?;
            (*trained.cast::<Box<dyn TrainedCaller>>()).call(&block, &mut found, context)?;
            ffi::slice_mut(out.probabilities.cast(), points, "probabilities")?
                .copy_from_slice(&found.probabilities);
            ffi::slice_mut(out.confidence, points, "confidence")?
                .copy_from_slice(&found.confidence);
            let clusters = ffi::slice_mut(out.clusters, markers, "clusters")?.iter_mut();
            clusters.zip(&found.clusters).for_each(|(out, own)| *out = own.into());
            Ok(())
        })
    }
}
