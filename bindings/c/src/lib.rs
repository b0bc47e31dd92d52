//! The C API. It checks arguments and calls the library; `include/hapweave.h` states its rules.
//!
//! Pointers become references in `items`, so that the bodies of the jobs are safe code.

#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(
    clippy::missing_safety_doc,
    reason = "the header's opening states the contract of every function"
)]

mod arrays;
mod bytes;
mod calling;
mod context;
mod error;
mod genotypes;
mod haplotypes;
mod items;
mod job;
mod matrix;
mod model;
mod plugins;
mod prediction;
mod result;
mod scoring;
mod study;
mod table;
mod tagging;

/// The version of the ABI that this header describes. It rises when anything is added.
pub const HPW_ABI_VERSION: u32 = 1;

/// The ABI version of the loaded library, which serves any header up to that version.
///
/// It cannot fail. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn hpw_abi_version() -> u32 {
    HPW_ABI_VERSION
}

/// The release of the loaded library, such as "0.1.0".
///
/// The string is the library's, and is never NULL. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn hpw_version() -> *const libc::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
