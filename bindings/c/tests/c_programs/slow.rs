//! The commands of the docs that install, build anew, fuzz or measure, which take too long for every run.

use std::{collections::BTreeSet, env, process::Command};

use crate::{
    checkout::{is_only_checked, words},
    pages::Page,
    support::{Folder, source},
};

/// What stands for the docs' placeholders.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("SET", "$HAPWEAVE_DATA/haplotypes/hapmap_enr131_ceu"),
    ("ARRAYS", "$HAPWEAVE_DATA/intensities/hapmap_affy6_small"),
    ("CDS", "$HAPWEAVE_DATA/coding/chr22/cds.fasta.gz"),
    ("TABLE", "accuracy"),
    ("FOLDER", "$SCRATCH/report"),
];

/// Builds that no benchmark needs go without optimisation, in a folder of their own.
const QUICKLY: &str = "CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_TARGET_DIR=target/unoptimised";

/// The command at its smallest size, unless it is or runs one of the usual tests, or needs a bucket.
fn shortened(line: &str) -> Option<String> {
    let fill = |word: &str| {
        let known = PLACEHOLDERS.iter().find(|own| own.0 == word.trim_end_matches('…'));
        known.map_or(word, |own| own.1).to_owned()
    };
    let line = Vec::from_iter(words(line).into_iter().map(fill)).join(" ");
    Some(match *words(&line) {
        ["cargo", "test" | "run", ..] | ["cargo", "build", "--release"] => {
            return None;
        }
        // A file or folder that the prose only names.
        [path] if !path.ends_with(".py") => return None,
        ["snakemake", ..] if line.contains("s3://") => return None,
        ["snakemake", ..] => format!("cd examples/workflow; $SCRATCH/venv/bin/{line} --dry-run"),
        ["pip", ..] => format!("python3 -m venv $SCRATCH/venv; $SCRATCH/venv/bin/{line} -q"),
        ["cargo", "install", ..] => format!("{QUICKLY} {line} --debug --root $SCRATCH"),
        ["cargo", "build" | "doc", ..] => format!("{QUICKLY} {}", line.replace(" --release", "")),
        ["cargo", "metadata", ..] => format!("{line} --locked > /dev/null"),
        ["cargo", "fuzz", ..] => format!("{line} -max_total_time=20"),
        ["benches/everything.py"] => format!("{line} --sizes small"),
        ["benches/vendor.py", ..] => format!("{line} --markers 5000 --samples 50"),
        ["Rscript", "benches/r_overhead.R"] => format!("{line} model_fit"),
        _ => line,
    })
}

#[test]
#[ignore = "takes half an hour, and needs the registries, HAPWEAVE_DATA and the benchmarks' programs"]
fn the_commands_that_are_otherwise_only_checked_run() {
    env::var("HAPWEAVE_DATA").expect("HAPWEAVE_DATA names the real data sets");
    let mut commands = Vec::new();
    for page in Page::all() {
        let blocks = page.blocks.iter().filter(|block| block.0 == "sh");
        let code = String::from_iter(blocks.map(|block| block.1.replace("\\\n", " ")));
        let lines = code.lines().chain(page.spans.iter().map(String::as_str));
        commands.extend(lines.filter(|line| is_only_checked(line)).filter_map(shortened));
    }
    // It builds the release profile and installs the R package, which the other benchmarks need.
    commands.sort_by_key(|command| !command.starts_with("benches/everything.py"));
    let mut seen = BTreeSet::new();
    commands.retain(|command| seen.insert(command.clone()));
    assert!(commands.len() > 20, "{commands:#?}");

    let scratch = Folder::new();
    let path = format!("{}:{}", scratch.path("bin").display(), env::var("PATH").unwrap());
    commands.retain(|command| {
        let mut shell = Command::new("bash");
        shell.args(["-exc", command]).current_dir(source(""));
        shell.env("SCRATCH", scratch.path("")).env("PATH", &path).env("BROWSER", "true");
        !shell.env("R_LIBS", source("target/everything/R")).status().unwrap().success()
    });
    assert!(commands.is_empty(), "these failed: {commands:#?}");
}
