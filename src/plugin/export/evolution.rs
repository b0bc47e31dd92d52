//! An [`EvolutionaryModel`] behind its table.

use std::ffi::c_void;

use bytemuck::cast_slice;

use super::services::serve;
use crate::{
    ffi::{self, hpw_status},
    plugin::abi::{hpw_codon, hpw_evidence, hpw_evolutionary_model, hpw_host, hpw_method},
    scoring::{CHANGES_PER_CODON, Evidence, EvolutionaryModel},
};

pub fn table<T: EvolutionaryModel>(method: hpw_method) -> hpw_evolutionary_model {
    hpw_evolutionary_model {
        struct_size: size_of::<hpw_evolutionary_model>(),
        method,
        values: Some(values::<T>),
        likelihoods: Some(likelihoods::<T>),
        fit: Some(fit::<T>),
    }
}

unsafe extern "C" fn values<T: EvolutionaryModel>(
    method: *const c_void,
    host: *const hpw_host,
) -> hpw_status {
    // SAFETY: `method` is the `T` that the table was made with.
    unsafe {
        serve(host, |services, _| {
            services.write(cast_slice(&(*method.cast::<T>()).values(&services.params()?)?))
        })
    }
}

unsafe extern "C" fn likelihoods<T: EvolutionaryModel>(
    method: *const c_void,
    host: *const hpw_host,
    values: *const f64,
    value_count: usize,
    codons: *const hpw_codon,
    codon_count: usize,
    out: *mut f64,
) -> hpw_status {
    // SAFETY: as in `values`; the arrays have the stated lengths, and the two codons one layout.
    unsafe {
        serve(host, |_, _| {
            (*method.cast::<T>()).likelihoods(
                ffi::slice(values, value_count, "values")?,
                ffi::slice(codons.cast(), codon_count, "codons")?,
                ffi::slice_mut(out, CHANGES_PER_CODON * codon_count, "out")?,
            )
        })
    }
}

unsafe extern "C" fn fit<T: EvolutionaryModel>(
    method: *const c_void,
    host: *const hpw_host,
    values: *const f64,
    value_count: usize,
    evidence: *const hpw_evidence,
) -> hpw_status {
    // SAFETY: as in `likelihoods`.
    unsafe {
        serve(host, |services, _| {
            let lent = ffi::required(evidence, "evidence")?;
            let changes = CHANGES_PER_CODON * lent.codon_count;
            let evidence = Evidence {
                codons: ffi::slice(lent.codons.cast(), lent.codon_count, "codons")?,
                observed: ffi::slice(lent.observed, changes, "observed")?,
                exposure: ffi::slice(lent.exposure, changes, "exposure")?,
                pseudocount: lent.pseudocount,
            };
            let values = ffi::slice(values, value_count, "values")?;
            services.write(cast_slice(&(*method.cast::<T>()).fit(values, evidence)?))
        })
    }
}
