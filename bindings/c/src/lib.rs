//! The C API. It checks arguments and calls the library; `include/hapweave.h` states its rules.

#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(
    clippy::missing_safety_doc,
    reason = "the header's opening states the contract of every function"
)]

mod arguments;
mod calling;
mod context;
mod data;
mod error;
mod haplotypes;
mod matrix;
mod result;
mod scoring;

/// The version of the ABI that this header describes. It grows when functions or fields are added.
pub const HPW_ABI_VERSION: u32 = 1;

/// The ABI version of the loaded library, which is at least that of any header it can serve.
#[unsafe(no_mangle)]
pub extern "C" fn hpw_abi_version() -> u32 {
    HPW_ABI_VERSION
}

/// The release of the loaded library, such as "0.1.0". The string lives as long as the library.
#[unsafe(no_mangle)]
pub extern "C" fn hpw_version() -> *const libc::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
