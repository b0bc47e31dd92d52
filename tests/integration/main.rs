//! Tests through the public API and the command line. They are one program, so that they link once.
#![cfg(feature = "cli")]

mod bad_input;
mod copying_model;
mod formats;
mod matching;
mod model_file;
mod panels;
mod prediction;
mod real_haplotypes;
mod support;
mod tagging;
mod vcf;
