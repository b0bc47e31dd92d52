//! Fit haplotype models, choose tag SNPs, call and impute genotypes, and rank coding changes.
//!
//! [`jobs`] runs each task from a name and parameters, as the command line and the C API do.
//! The modules beneath it offer the same with typed options.
//!
//! ```
//! # #[cfg(feature = "io")] {
//! use hapweave::{Context, Params, Registry, io, jobs};
//!
//! let (registry, context) = (Registry::new(), Context::new());
//! let panel = io::read_panel("examples/data/panel.vcf.gz", None, &context)?;
//! let model = jobs::fit(panel, &registry, &Params::new().with("model", "ls-hom"), &context)?;
//! let tags = jobs::tag(&model, &registry, &Params::new().with("count", 5), &context)?;
//! assert_eq!(tags.table().rows(), 5);
//! # }
//! # Ok::<(), hapweave::Error>(())
//! ```

#![deny(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::exit))]

#[cfg(target_endian = "big")]
compile_error!("model files hold little-endian words, which are written without conversion");

// So that exported macros name this crate alike inside and outside it.
extern crate self as hapweave;

pub mod calling;
mod context;
pub mod data;
mod error;
#[doc(hidden)]
pub mod ffi;
pub mod haplotype;
#[cfg(feature = "io")]
pub mod io;
pub mod jobs;
mod model;
mod params;
pub mod plugin;
pub mod prediction;
mod registry;
#[cfg(feature = "io")]
pub mod report;
pub mod scoring;
pub mod stats;
pub mod tagging;

pub use context::{Context, Observer, Random};
pub use data::{Column, Table, Texts};
pub use error::{Error, ErrorKind, Result};
pub use model::{Model, Rate};
pub use ndarray;
pub use params::{Numbers, Parameter, Parameters, Params};
pub use registry::Registry;
#[doc(hidden)]
pub use {serde, serde_json};
