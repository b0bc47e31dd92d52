//! The R package, through `R CMD check`, which installs it and runs its examples, tests and vignette.

use std::fs;

use crate::support::{Folder, built, exports, has_program, output_of, skip, source};

const NEEDED: &str = "cat(Filter(function(name) !nzchar(system.file(package = name)), \
                      c('knitr', 'rmarkdown', 'snpStats', 'testthat')))";

#[test]
fn a_source_package_passes_r_cmd_check() {
    if !has_program("R") || !has_program("pandoc") {
        return;
    }
    let folder = Folder::new();
    let absent = output_of(folder.command("Rscript").args(["-e", NEEDED]));
    if !absent.is_empty() {
        return skip(&format!("R lacks {absent}"));
    }
    let command = |program: &str| {
        let mut command = folder.command(program);
        // The library that is already built spares the package's own build, of some minutes.
        command.env("HAPWEAVE_STATIC_LIB", built("libhapweave.a"));
        command.env("HAPWEAVE_COMMAND", built("hapweave"));
        command.env("HAPWEAVE_PLUGIN", built("libhaplotype_clusters.so"));
        // The check would otherwise fetch the index of every repository.
        command.env("R_PROFILE_USER", folder.path("profile.R"));
        command
    };
    fs::create_dir_all(folder.path("src/contrib")).unwrap();
    fs::write(folder.path("src/contrib/PACKAGES"), "").unwrap();
    let profile = format!("options(repos = c(CRAN = 'file://{}'))\n", folder.path("").display());
    fs::write(folder.path("profile.R"), profile).unwrap();

    output_of(command("sh").arg(source("bindings/r/stage.sh")));
    let package = concat!("hapweave_", env!("CARGO_PKG_VERSION"), ".tar.gz");
    let check = command("R").args(["CMD", "check", "--no-manual", package]).output().unwrap();
    let log = String::from_utf8_lossy(&check.stdout);
    let failures = fs::read_to_string(folder.path("hapweave.Rcheck/tests/testthat.Rout.fail"));
    assert!(
        check.status.success() && !log.contains("WARNING"),
        "{log}{}",
        failures.unwrap_or_default()
    );
    let shim = folder.path("hapweave.Rcheck/hapweave/libs/hapweave.so");
    assert_eq!(Vec::from_iter(exports(shim.to_str().unwrap())), ["R_init_hapweave"]);
    let tests = String::from_utf8(folder.bytes("hapweave.Rcheck/tests/testthat.Rout")).unwrap();
    assert!(tests.contains("[ FAIL 0 | WARN 0 |"), "{tests}");
    assert!(!tests.contains("HAPWEAVE_COMMAND is not set"), "{tests}");
}
