//! Each task as a name and parameters: the layer that the command line and the C API share.

mod calling;
#[cfg(feature = "io")]
mod calling_files;
#[cfg(feature = "io")]
mod calling_inputs;
mod job;
mod listing;
mod models;
mod plugins;
mod prediction;
mod scoring;
mod study;
#[cfg(feature = "io")]
mod study_files;
mod tagging;

pub use calling::{call, simulate};
#[cfg(feature = "io")]
pub use calling_files::{CallFiles, call_files, simulate_files};
#[cfg(feature = "io")]
pub use calling_inputs::{ArrayFiles, OpenedIntensities};
pub use job::Job;
pub use listing::methods;
#[cfg(feature = "io")]
pub use models::open;
pub use models::{compare, fit, model};
pub use plugins::check_plugin;
#[cfg(feature = "io")]
pub use prediction::read_targets;
pub use prediction::{predict, predict_with_seams, regions, sample, seams};
#[cfg(feature = "io")]
pub use scoring::score_writers;
pub use scoring::{score, score_parameters, score_with};
pub use study::{CONCORDANCE_TABLES, CallSets, concordance, multifilter, power, power_of_calls};
#[cfg(feature = "io")]
pub use study_files::{CallSetFiles, MultifilterFiles, multifilter_files};
#[cfg(feature = "io")]
pub use tagging::evaluation_report;
pub use tagging::{design, design_params, evaluate, tag};
