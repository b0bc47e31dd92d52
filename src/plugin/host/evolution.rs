//! A plugin's evolutionary model as an [`EvolutionaryModel`].

use std::sync::Arc;

use super::method::{Method, described};
use crate::{
    Context, Error, Params, Result,
    ffi::hpw_status,
    plugin::abi::{hpw_codon, hpw_evidence, hpw_evolutionary_model, hpw_host},
    scoring::{CHANGES_PER_CODON, Codon, Evidence, EvolutionaryModel},
};

struct Adapter {
    method: Method,
    table: hpw_evolutionary_model,
}

// SAFETY: the table is only read, and its pointers lead to the plugin's constants.
unsafe impl Send for Adapter {}
// SAFETY: as above.
unsafe impl Sync for Adapter {}

/// # Safety
/// The table keeps the header's contract.
pub unsafe fn adapt(
    table: &hpw_evolutionary_model,
    plugin: &str,
) -> Result<Arc<dyn EvolutionaryModel>> {
    // SAFETY: by this function's contract.
    let method = unsafe { Method::new(&table.method, plugin) }?;
    method.require(table.values, "values")?;
    method.require(table.likelihoods, "likelihoods")?;
    Ok(Arc::new(Adapter { method, table: *table }))
}

impl Adapter {
    /// Runs a function, and returns the numbers that it wrote.
    fn call(
        &self,
        function: &str,
        params: &Params,
        run: impl FnOnce(*const hpw_host) -> hpw_status,
    ) -> Result<Vec<f64>> {
        let bytes = self.method.call(function, params, &Context::new().with_threads(1), run)?;
        let (numbers, []) = bytes.as_chunks() else {
            return Err(self.method.fault(function, "bytes that are not whole doubles"));
        };
        let values: Vec<_> = numbers.iter().copied().map(f64::from_ne_bytes).collect();
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(self.method.fault(function, format!("the value {value}"))),
            None => Ok(values),
        }
    }
}

/// The plugin trusts that each of `arrays` has an entry for every change.
fn lend(codons: &[Codon], arrays: &[&[f64]]) -> Result<*const hpw_codon> {
    if arrays.iter().any(|array| array.len() != CHANGES_PER_CODON * codons.len()) {
        return Err(Error::usage("an array does not have an entry for each change"));
    }
    Ok(codons.as_ptr().cast())
}

impl EvolutionaryModel for Adapter {
    described!();

    fn values(&self, params: &Params) -> Result<Vec<f64>> {
        let values = self.method.require(self.table.values, "")?;
        // SAFETY: the data are the plugin's own.
        let run = |host| unsafe { values(self.method.data.0, host) };
        self.call("values", &self.method.settings(params), run)
    }

    fn likelihoods(&self, values: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()> {
        let (run, lent) = (self.method.require(self.table.likelihoods, "")?, lend(codons, &[out])?);
        out.fill(f64::NAN);
        // SAFETY: the lengths are checked.
        self.call("likelihoods", &Params::new(), |host| unsafe {
            let (data, count) = (self.method.data.0, codons.len());
            run(data, host, values.as_ptr(), values.len(), lent, count, out.as_mut_ptr())
        })?;
        match out.iter().find(|value| !(0.0..f64::INFINITY).contains(*value)) {
            Some(value) => Err(self.method.fault("likelihoods", format!("the likelihood {value}"))),
            None => Ok(()),
        }
    }

    fn fit(&self, values: &[f64], evidence: Evidence) -> Result<Vec<f64>> {
        let Some(fit) = self.table.fit else { return Ok(values.to_vec()) };
        let lent = hpw_evidence {
            codons: lend(evidence.codons, &[evidence.observed, evidence.exposure])?,
            codon_count: evidence.codons.len(),
            observed: evidence.observed.as_ptr(),
            exposure: evidence.exposure.as_ptr(),
            pseudocount: evidence.pseudocount,
        };
        // SAFETY: the lengths are checked.
        self.call("fit", &Params::new(), |host| unsafe {
            fit(self.method.data.0, host, values.as_ptr(), values.len(), &lent)
        })
    }
}
