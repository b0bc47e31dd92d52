//! What every adapter shares: a method's description, a call into it, and the blame for a fault.

use std::{ffi::c_void, fmt::Display};

use fearless_simd::{Level, dispatch};

use super::services::Services;
use crate::{
    Context, Error, Parameter, Params, Result,
    ffi::{self, HPW_OK, hpw_status},
    plugin::abi::{hpw_host, hpw_method},
};

/// How far rounding may take a probability outside its range.
pub const ROUNDING: f32 = 1e-3;

/// A pointer to something of the plugin's.
#[derive(Clone, Copy)]
pub struct Handle(pub *mut c_void);

// SAFETY: the header has a plugin's objects be immutable, and usable from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// An object that the plugin made, and frees when this is dropped.
pub struct Owned {
    pub handle: Handle,
    pub release: unsafe extern "C" fn(*mut c_void),
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the plugin made the object, and nothing uses it after this.
        unsafe { (self.release)(self.handle.0) }
    }
}

pub struct Method {
    pub plugin: String,
    pub name: String,
    pub summary: String,
    pub revision: u32,
    pub parameters: Vec<Parameter>,
    pub data: Handle,
}

impl Method {
    /// # Safety
    /// The pointers of `method` are null or valid.
    pub unsafe fn new(method: &hpw_method, plugin: &str) -> Result<Self> {
        // SAFETY: by this function's contract.
        let text = |pointer, what| unsafe { ffi::text(pointer, what) };
        let name = text(method.name, "a method's name")?;
        // A formula such as 0.5*a+b must not mistake it for a number, a sign or a file.
        let plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
        if !name.starts_with(|letter: char| letter.is_ascii_lowercase())
            || !name.chars().all(plain)
            || name.parse::<f64>().is_ok()
        {
            return Err(Error::plugin(format!(
                "the name {name:.40?} must be a lower-case letter, then more of those, digits, - or _"
            )));
        }
        let mut parameters = Vec::new();
        // SAFETY: as above.
        for own in unsafe { ffi::slice(method.parameters, method.parameter_count, "parameters") }? {
            let key = text(own.name, "a parameter's name")?;
            let default = serde_json::from_str(text(own.default_json, "a parameter's default")?)
                .map_err(|error| {
                    Error::plugin(format!("the default of {key} is not JSON: {error}"))
                })?;
            let help = text(own.help, "a parameter's help")?.to_owned();
            parameters.push(Parameter { name: key.to_owned(), default, help });
        }
        Ok(Self {
            plugin: plugin.to_owned(),
            name: name.to_owned(),
            summary: text(method.summary, "a method's summary")?.to_owned(),
            revision: method.revision,
            parameters,
            data: Handle(method.data.cast_mut()),
        })
    }

    pub fn require<F>(&self, function: Option<F>, name: &str) -> Result<F> {
        function.ok_or_else(|| Error::plugin(format!("{} lacks the function {name}", self.name)))
    }

    /// The method's own keys of `params`, over their defaults.
    pub fn settings(&self, params: &Params) -> Params {
        let defaults = self.parameters.iter();
        let defaults =
            defaults.fold(Params::new(), |all, own| all.with(&own.name, own.default.clone()));
        defaults.merged(&params.only(&self.parameters))
    }

    /// Runs one of the plugin's functions, and returns the bytes that it wrote.
    pub fn call(
        &self,
        function: &str,
        params: &Params,
        context: &Context,
        run: impl FnOnce(*const hpw_host) -> hpw_status,
    ) -> Result<Vec<u8>> {
        let services = Services::new(params, context)?;
        let status = run(services.host());
        let (written, message) = services.finish();
        if status == HPW_OK {
            return Ok(written);
        }
        context.check()?;
        let message = message.unwrap_or_else(|| format!("it failed with status {status}"));
        // The check has just shown that no one cancelled.
        let status =
            if status == ffi::HPW_ERROR_CANCELLED { ffi::HPW_ERROR_PLUGIN } else { status };
        Err(Error::new(ffi::kind_of(status), message).at(self.place(function)))
    }

    /// The error for a result that breaks the contract.
    pub fn fault(&self, function: &str, what: impl Display) -> Error {
        Error::plugin(format!("it gives {what}")).at(self.place(function))
    }

    /// Fails unless every value is a probability, and takes away rounding errors.
    pub fn check_probabilities(
        &self,
        function: &str,
        values: &mut [f32],
        simd: Level,
    ) -> Result<()> {
        // As bits, NaN and negative numbers lie above 1 too.
        let highest =
            dispatch!(simd, _simd => values.iter().fold(0, |most, own| own.to_bits().max(most)));
        if highest <= 1_f32.to_bits() {
            return Ok(());
        }
        values.iter_mut().try_for_each(|value| {
            if !(-ROUNDING..=1.0 + ROUNDING).contains(value) {
                return Err(self.fault(function, format!("the probability {value}")));
            }
            *value = value.clamp(0.0, 1.0);
            Ok(())
        })
    }

    fn place(&self, function: &str) -> String {
        format!("plugin {}: {function} of {}", self.plugin, self.name)
    }
}

/// The methods that every adapter's trait has, from its field `method`.
macro_rules! described {
    () => {
        fn name(&self) -> &str {
            &self.method.name
        }

        fn summary(&self) -> &str {
            &self.method.summary
        }

        fn parameters(&self) -> Vec<$crate::Parameter> {
            self.method.parameters.clone()
        }

        fn plugin(&self) -> Option<&str> {
            Some(&self.method.plugin)
        }
    };
}
pub(super) use described;
