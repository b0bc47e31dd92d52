//! Tests through the public API and the command line. They are one program, so that they link once.
#![cfg(feature = "cli")]

mod bad_input;
mod calling;
mod calling_files;
mod calling_real;
mod conformance;
mod copying_model;
mod design;
mod design_files;
mod filtering;
mod filtering_files;
mod formats;
#[cfg(target_os = "linux")]
mod fuzz_findings;
mod genotype_files;
mod layers;
#[cfg(target_os = "linux")]
mod limits;
mod matching;
mod model_file;
mod models;
#[cfg(target_os = "linux")]
mod odd_names;
#[cfg(target_os = "linux")]
mod overclaiming;
mod panels;
mod phasing;
mod power;
mod prediction;
mod probabilities;
mod real_haplotypes;
mod regions;
#[cfg(target_os = "linux")]
mod safe_output;
#[cfg(target_os = "linux")]
mod saved_files;
#[cfg(target_os = "linux")]
mod saved_parts;
mod scoring;
mod scoring_checksum;
mod scoring_files;
mod scoring_real;
mod selectors;
mod skipping;
#[cfg(target_os = "linux")]
mod small_files;
mod support;
mod tagging;
mod vcf;
mod vendor_binary;
mod vendor_real;
mod vendor_reports;
mod vendor_writers;
