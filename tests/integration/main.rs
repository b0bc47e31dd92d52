//! Tests through the public API and the command line. They are one program, so that they link once.
#![cfg(feature = "cli")]

mod support;
