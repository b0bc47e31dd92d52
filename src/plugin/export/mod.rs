//! The plugin's side: trait objects behind C function tables.
//!
//! Every `unsafe` block here rests on the host keeping the contract in the plugin header.

mod caller;
mod copies;
mod evolution;
mod haplotypes;
mod services;

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::OnceLock,
};

use super::abi::{
    self, HPW_INTERFACE_REVISION, HPW_PLUGIN_ABI_VERSION, hpw_method, hpw_parameter, hpw_plugin,
};
use crate::{
    Parameter,
    calling::GenotypeCaller,
    ffi::{self, c_string},
    haplotype::HaplotypeMethod,
    scoring::EvolutionaryModel,
};

/// Makes this crate, built as a `cdylib`, a plugin that has the crate's name and version.
///
/// Each entry is `haplotype_model`, `evolutionary_model` or `caller`, with a value that implements
/// [`HaplotypeMethod`], [`EvolutionaryModel`] or [`GenotypeCaller`].
///
/// ```
/// use hapweave::{Params, Result, scoring::{Codon, EvolutionaryModel}};
///
/// struct Even;
///
/// impl EvolutionaryModel for Even {
///     fn name(&self) -> &str { "even" }
///     fn summary(&self) -> &str { "every change is as likely as any other" }
///     fn values(&self, _: &Params) -> Result<Vec<f64>> { Ok(Vec::new()) }
///     fn likelihoods(&self, _: &[f64], _: &[Codon], out: &mut [f64]) -> Result<()> {
///         out.fill(1.0);
///         Ok(())
///     }
/// }
///
/// hapweave::export_plugin! { evolutionary_model: Even }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! export_plugin {
    ($($kind:ident: $method:expr),+ $(,)?) => {
        /// The entry of this plugin.
        ///
        /// # Safety
        /// `name` is a C string.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn hpw_plugin_query(
            name: *const ::std::ffi::c_char,
            revision: u32,
            index: usize,
        ) -> *const ::std::ffi::c_void {
            fn exports() -> $crate::plugin::Exports {
                $crate::plugin::Exports::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
                    $(.$kind($method))+
            }
            static TABLES: $crate::plugin::Tables = $crate::plugin::Tables::new(exports);
            // SAFETY: by this function's contract.
            unsafe { TABLES.query(name, revision, index) }
        }
    };
}

/// The function tables of a plugin. They live as long as the process, as the header requires.
#[doc(hidden)]
pub struct Exports(Vec<(&'static CStr, *const c_void)>);

// SAFETY: the tables are never changed, and the methods behind them are `Send` and `Sync`.
unsafe impl Send for Exports {}
// SAFETY: as above.
unsafe impl Sync for Exports {}

fn forever<T>(value: T) -> *const c_void {
    Box::into_raw(Box::new(value)).cast()
}

fn text_forever(text: &str) -> *const c_char {
    c_string(text).into_raw()
}

/// The description of a method, with the method as its data.
fn describe<T>(
    (name, summary, revision, parameters): (&str, &str, u32, Vec<Parameter>),
) -> impl FnOnce(T) -> hpw_method + use<T> {
    let parameter = |own: &Parameter| hpw_parameter {
        name: text_forever(&own.name),
        default_json: text_forever(&own.default.to_string()),
        help: text_forever(&own.help),
    };
    let parameters = parameters.iter().map(parameter).collect::<Vec<_>>().leak();
    let (name, summary) = (text_forever(name), text_forever(summary));
    let (parameters, parameter_count) = (parameters.as_ptr(), parameters.len());
    move |data| hpw_method {
        name,
        summary,
        revision,
        parameters,
        parameter_count,
        data: forever(data),
    }
}

impl Exports {
    pub fn new(name: &str, version: &str) -> Self {
        let about = hpw_plugin {
            struct_size: size_of::<hpw_plugin>(),
            abi_version: HPW_PLUGIN_ABI_VERSION,
            name: text_forever(name),
            version: text_forever(version),
        };
        Self(vec![(abi::HPW_INTERFACE_PLUGIN, forever(about))])
    }

    pub fn haplotype_model<T: HaplotypeMethod + 'static>(mut self, own: T) -> Self {
        let method = describe((own.name(), own.summary(), own.revision(), own.parameters()))(own);
        self.0.push((abi::HPW_INTERFACE_HAPLOTYPE_MODEL, forever(haplotypes::table::<T>(method))));
        self
    }

    pub fn evolutionary_model<T: EvolutionaryModel + 'static>(mut self, own: T) -> Self {
        let method = describe((own.name(), own.summary(), 1, own.parameters()))(own);
        self.0
            .push((abi::HPW_INTERFACE_EVOLUTIONARY_MODEL, forever(evolution::table::<T>(method))));
        self
    }

    pub fn caller<T: GenotypeCaller + 'static>(mut self, own: T) -> Self {
        let axes = own.axes();
        let method = describe((own.name(), own.summary(), own.revision(), own.parameters()))(own);
        self.0.push((abi::HPW_INTERFACE_CALLER, forever(caller::table::<T>(method, axes))));
        self
    }
}

/// [`Exports`] that are made when the host first asks for one.
#[doc(hidden)]
pub struct Tables {
    make: fn() -> Exports,
    made: OnceLock<Option<Exports>>,
}

impl Tables {
    pub const fn new(make: fn() -> Exports) -> Self {
        Self { make, made: OnceLock::new() }
    }

    /// # Safety
    /// `name` is a C string.
    pub unsafe fn query(&self, name: *const c_char, revision: u32, index: usize) -> *const c_void {
        // SAFETY: by this function's contract.
        let name = unsafe { CStr::from_ptr(name) };
        let made = self.made.get_or_init(|| ffi::contain(|| Ok((self.make)())).ok());
        // Any host may read the first table, if only to find that the versions differ.
        let known = revision == HPW_INTERFACE_REVISION || name == abi::HPW_INTERFACE_PLUGIN;
        let mut tables = made.iter().flat_map(|all| &all.0).filter(|own| known && own.0 == name);
        tables.nth(index).map_or(ptr::null(), |own| own.1)
    }
}
