//! The host's side: a library's function tables as trait objects.
//!
//! Every `unsafe` block here rests on the plugin keeping the contract in its header, which whoever
//! loads it vouches for. Its numbers are checked all the same.

mod caller;
mod evolution;
mod haplotypes;
mod method;
mod services;

use std::{ffi::CStr, sync::Arc};

use super::abi::{self, HPW_INTERFACE_REVISION, HPW_PLUGIN_ABI_VERSION, hpw_plugin, hpw_query};
use crate::{
    Error, Result, calling::GenotypeCaller, ffi, haplotype::HaplotypeMethod,
    scoring::EvolutionaryModel,
};

/// The most tables of one interface. It stops a plugin that ignores the index.
const MAX_TABLES: usize = 1000;

/// The methods of one plugin, to [add](crate::Registry::add_plugin) to a registry.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Plugin {
    /// The name that it gives itself.
    pub name: String,
    /// Its release.
    pub version: String,
    /// Its haplotype models.
    pub models: Vec<Arc<dyn HaplotypeMethod>>,
    /// Its evolutionary models.
    pub evolutionary_models: Vec<Arc<dyn EvolutionaryModel>>,
    /// Its genotype callers.
    pub callers: Vec<Arc<dyn GenotypeCaller>>,
}

impl Plugin {
    /// Loads the shared library at `path`. No search path is tried, and it is never unloaded.
    ///
    /// # Safety
    /// The library's code runs in this process, so it must be trusted as any program is.
    #[cfg(feature = "plugins")]
    pub unsafe fn load(path: &std::path::Path) -> Result<Self> {
        let load = || {
            // The loader would look for a bare name among the system's libraries.
            let file = std::fs::canonicalize(path).map_err(Error::plugin)?;
            // SAFETY: by this function's contract.
            let library = unsafe { libloading::Library::new(&file) }.map_err(|error| {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                Error::plugin(format!("it cannot be loaded as a shared library ({cause})"))
            })?;
            // Unloading would leave a Rust plugin's thread-local destructors dangling.
            let library = std::mem::ManuallyDrop::new(library);
            // SAFETY: as above; the header gives the symbol this type.
            unsafe {
                let query = library.get::<hpw_query>(c"hpw_plugin_query").map_err(|_| {
                    Error::plugin("it is not a hapweave plugin: it lacks hpw_plugin_query")
                })?;
                Self::from_query(*query)
            }
        };
        load().map_err(|error| error.at(format!("plugin {}", path.display())))
    }

    /// Takes the methods of a plugin that is linked into this program.
    ///
    /// # Safety
    /// `query` and the tables that it gives keep the contract in `hapweave_plugin.h`.
    pub unsafe fn from_query(query: hpw_query) -> Result<Self> {
        // SAFETY: by this function's contract, which also makes each table the type that is asked for.
        let read = || unsafe {
            let Some(about) = tables::<hpw_plugin>(query, abi::HPW_INTERFACE_PLUGIN)?.pop() else {
                return Err(Error::plugin(format!(
                    "it has no table {:?}",
                    abi::HPW_INTERFACE_PLUGIN
                )));
            };
            if about.abi_version != HPW_PLUGIN_ABI_VERSION {
                return Err(Error::plugin(format!(
                    "it has plugin ABI version {}, but this hapweave has {HPW_PLUGIN_ABI_VERSION}; build it again with this hapweave",
                    about.abi_version
                )));
            }
            let name = ffi::text(about.name, "its name")?;
            Ok(Self {
                name: name.to_owned(),
                version: ffi::text(about.version, "its version")?.to_owned(),
                models: (tables(query, abi::HPW_INTERFACE_HAPLOTYPE_MODEL)?.iter())
                    .map(|table| haplotypes::adapt(table, name))
                    .collect::<Result<_>>()?,
                evolutionary_models: (tables(query, abi::HPW_INTERFACE_EVOLUTIONARY_MODEL)?.iter())
                    .map(|table| evolution::adapt(table, name))
                    .collect::<Result<_>>()?,
                callers: (tables(query, abi::HPW_INTERFACE_CALLER)?.iter())
                    .map(|table| caller::adapt(table, name))
                    .collect::<Result<_>>()?,
            })
        };
        let plugin = read().map_err(Error::plugin)?;
        if plugin.models.len() + plugin.evolutionary_models.len() + plugin.callers.len() == 0 {
            return Err(Error::plugin(format!(
                "it has no model or caller of interface revision {HPW_INTERFACE_REVISION}"
            )));
        }
        Ok(plugin)
    }
}

/// Copies each table of one interface. Functions of a later release are left out.
unsafe fn tables<T>(query: hpw_query, name: &CStr) -> Result<Vec<T>> {
    let mut found = Vec::new();
    let most = if name == abi::HPW_INTERFACE_PLUGIN { 1 } else { MAX_TABLES };
    while found.len() < most {
        // SAFETY: the caller vouches for the function, and for `T` being the interface's table.
        unsafe {
            let table = query(name.as_ptr(), HPW_INTERFACE_REVISION, found.len());
            if table.is_null() {
                break;
            } else if *ffi::required(table.cast::<usize>(), "a table")? == 0 {
                return Err(Error::plugin(format!("its table {name:?} does not set struct_size")));
            }
            found.push(ffi::sized(table.cast(), size_of::<usize>(), &name.to_string_lossy())?.0);
        }
    }
    Ok(found)
}
