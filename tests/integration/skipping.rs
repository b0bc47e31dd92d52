//! Skipping a test that needs what is not there. The tests of the C API use this file too.

use std::{io::Write, process::Command};

/// Says that the test is skipped, past the harness's capture of output.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
}

/// Whether an outside program can be run. If not, says that the test is skipped.
pub fn has_program(name: &str) -> bool {
    let found = Command::new(name).arg("--version").output().is_ok();
    if !found {
        skip(&format!("{name} is not installed"));
    }
    found
}
