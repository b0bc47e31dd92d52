//! Compiles and runs real C and C++ programs and plugins against the headers and libraries.
#![cfg(target_os = "linux")]

mod c_api;
mod checkout;
mod docs;
mod headers;
mod installed;
mod pages;
mod plugins;
mod r_package;
#[path = "../../../../tests/integration/skipping.rs"]
mod skipping;
mod slow;
mod support;
