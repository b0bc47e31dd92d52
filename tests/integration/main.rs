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
mod genotype_files;
mod layers;
mod matching;
mod model_file;
mod models;
mod panels;
mod phasing;
mod power;
mod prediction;
mod probabilities;
mod real_haplotypes;
mod regions;
mod scoring;
mod scoring_files;
mod scoring_real;
mod selectors;
mod skipping;
mod support;
mod tagging;
mod vcf;
mod vendor_binary;
mod vendor_real;
mod vendor_reports;
