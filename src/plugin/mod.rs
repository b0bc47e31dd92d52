//! Methods in shared libraries, behind the C function tables of `include/hapweave_plugin.h`.
//!
//! [`export_plugin!`](crate::export_plugin) puts trait objects behind those tables, and
//! [`Plugin`] turns any library's tables back into trait objects for a [`Registry`](crate::Registry).
//! [`check`] tests whether methods keep their contract.

#[allow(non_camel_case_types, reason = "the names are those of the header")]
pub mod abi;
mod check;
mod codes;
#[allow(unsafe_code, reason = "this is the plugin boundary")]
mod export;
#[allow(unsafe_code, reason = "this is the plugin boundary")]
mod host;

pub use check::{Conformance, Finding, check};

#[doc(hidden)]
pub use export::{Exports, Tables};
pub use host::Plugin;
