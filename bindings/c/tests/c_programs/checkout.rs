//! A new user's home folder with a checkout in it, in which the commands of the docs run.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use crate::{
    pages::{Page, is_generated},
    support::{Folder, built, has_program, output_of, skip, source},
};

/// The outside programs that a page may use, and that a machine may lack.
const PROGRAMS: [&str; 8] =
    ["R", "Rscript", "bcftools", "cmake", "mcs", "mono", "pkg-config", "snakemake"];

/// What the docs' commands read of a checkout.
const COPIED: [&str; 12] = [
    "Cargo.lock",
    "Cargo.toml",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "README.md",
    "benches",
    "bindings",
    "examples",
    "include",
    "plugins",
    "src",
    "tests",
];

pub struct Checkout {
    pub home: Folder,
}

impl Checkout {
    pub fn new() -> Self {
        let home = Folder::new();
        for folder in ["hapweave/target", "bin", "R", "cran/src/contrib"] {
            fs::create_dir_all(home.path(folder)).unwrap();
        }
        output_of(home.command("cp").arg("-r").args(COPIED.map(source)).arg("hapweave"));
        symlink(built("hapweave"), home.path("bin/hapweave")).unwrap();
        // R would otherwise fetch the index of every repository.
        fs::write(home.path("cran/src/contrib/PACKAGES"), "").unwrap();
        let repository = format!("options(repos = 'file://{}')\n", home.path("cran").display());
        fs::write(home.path("profile.R"), repository).unwrap();
        Self { home }
    }

    /// A file of the checkout.
    pub fn path(&self, name: &str) -> String {
        self.home.path("hapweave").join(name).display().to_string()
    }

    /// Runs a page's blocks as one session, and gives what they printed. If a program is absent, says so.
    pub fn follow(&self, page: &Page) -> Option<String> {
        let mut script = String::new();
        for (info, code) in &page.blocks {
            script += &match *Vec::from_iter(info.split_whitespace()) {
                ["text"] => continue,
                ["sh"] if code.contains("$HAPWEAVE_DATA") && !has_real_data() => continue,
                ["sh"] => self.runnable(code),
                ["r"] => format!("Rscript - <<'END_OF_BLOCK'\n{code}END_OF_BLOCK\n"),
                [_, file] => {
                    // The copy's path is new each time, so cargo would build it again.
                    let code = code.replace("\"../hapweave\"", &format!("{:?}", source("")));
                    format!("cat > {file} <<'END_OF_BLOCK'\n{code}END_OF_BLOCK\n")
                }
                _ => {
                    panic!("{}: a block of {info:?} is not sh, r, text or a named file", page.path)
                }
            };
        }
        let is_used = |program: &&str| script.split([' ', '\n', '(']).any(|word| word == *program);
        PROGRAMS.into_iter().filter(is_used).all(has_program).then(|| self.bash(&script))
    }

    /// Runs commands as a page would have them, and gives what they printed.
    pub fn shell(&self, commands: &str) -> String {
        self.bash(&self.runnable(commands))
    }

    fn bash(&self, script: &str) -> String {
        let path = std::env::var("PATH").unwrap();
        let [installed, linked] = [".local/bin", "bin"].map(|own| self.home.path(own));
        let warnings = "-Wall -Wextra -Wpedantic -Werror";
        let mut command = Command::new("bash");
        command.current_dir(self.path("")).args(["-eo", "pipefail", "-xc", script]);
        command.env("PATH", format!("{}:{}:{path}", installed.display(), linked.display()));
        command.env("CFLAGS", warnings).env("CXXFLAGS", warnings).env_remove("LD_LIBRARY_PATH");
        command
            .env("R_LIBS", self.home.path("R"))
            .env("R_PROFILE_USER", self.home.path("profile.R"));
        output_of(command.env("HAPWEAVE_STATIC_LIB", built("libhapweave.a")))
    }

    /// The commands, with the profile that is built already in place of each release build.
    fn runnable(&self, commands: &str) -> String {
        // A crate of the docs is built beside the minimal library, whose dependencies are the same.
        let target = built("hapweave").replace("debug/hapweave", "minimal");
        let own_crate = format!(
            "cp {} . && cargo build --offline --target-dir {target} --config profile.dev.opt-level=2 \
             --config 'profile.dev.debug=\"line-tables-only\"' \
             --config profile.dev.package.hapweave.opt-level=0",
            source("Cargo.lock")
        );
        let home = self.home.path("").display().to_string();
        let rewrite = |line: &str| match *words(line) {
            ["cargo", "run", "--release", "--example", name, ref rest @ ..] => {
                format!("{} {}", built(name), rest.join(" "))
            }
            ["cargo", "run", "--release", "--", ref rest @ ..] => {
                format!("hapweave {}", rest.join(" "))
            }
            ["cargo", "build", "--release"] => own_crate.clone(),
            // Other CFLAGS than those of `cargo test` would build libdeflate again, and all that uses it.
            ["./install.sh", ref rest @ ..] => {
                format!("env -u CFLAGS {} --debug {}", source("install.sh"), rest.join(" "))
            }
            // The whole suite is this run itself, and is only listed.
            ["cargo", "test", ref rest @ ..] if !rest.contains(&"--ignored") => {
                let rest = if rest.is_empty() { "-- --list".into() } else { rest.join(" ") };
                let found = "grep -E '(: test|\\.\\.\\. ok)$'";
                format!("(cd {}; env -u CFLAGS cargo test {rest}) | {found}", source(""))
            }
            // The test of the R package renders the vignette.
            ["bindings/r/stage.sh", folder] => {
                format!("bindings/r/stage.sh {folder} --no-build-vignettes")
            }
            _ if is_only_checked(line) => {
                check_without_running(line);
                ":".to_owned()
            }
            _ => line.replace("target/release/", &format!("{target}/debug/")),
        };
        let lines = commands.replace("\\\n", " ");
        lines.lines().map(|line| rewrite(line).replace("~/", &home) + "\n").collect()
    }
}

fn has_real_data() -> bool {
    std::env::var("HAPWEAVE_DATA").inspect_err(|_| skip("HAPWEAVE_DATA is not set")).is_ok()
}

/// The words of a command, without its comment or the variables that are set for it.
pub fn words(line: &str) -> Vec<&str> {
    let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.skip_while(|word| word.contains('=')).collect()
}

/// The long flags among some words.
pub fn flags<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let flags = words.iter().filter(|word| word.len() > 2 && word.starts_with("--"));
    flags.map(|flag| flag.split_once('=').map_or(*flag, |pair| pair.0))
}

/// Whether a help text or a program's source has this flag, and not just a longer one.
pub fn has_flag(help: &str, flag: &str) -> bool {
    help.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == flag)
}

fn is_script(word: &str) -> bool {
    let word = word.trim_start_matches("./");
    let within = ["benches/", "fuzz/", ".ci/"].iter().find_map(|own| word.strip_prefix(own));
    within.is_some_and(|within| !within.split('/').any(is_generated))
}

/// Whether a command would run the tests again, build anew, take minutes, or need a registry or a cluster.
pub fn is_only_checked(line: &str) -> bool {
    match *words(line) {
        ["cargo" | "pip" | "rustup", ..] => true,
        ["snakemake", ..] => line.contains("--executor"),
        ["python3" | "Rscript" | "sh", script, ..] | [script, ..] => is_script(script),
        [] => false,
    }
}

/// Fails unless the paths, targets, tests and flags that a command names exist.
pub fn check_without_running(line: &str) {
    let exists = |path: &str| Path::new(&source(path)).exists();
    for path in line.split([' ', '=']).filter(|word| is_script(word)) {
        assert!(exists(path), "{line}: there is no {path}");
    }
    let mut words = words(line);
    words.retain(|word| !word.starts_with('+'));
    let words = words.split(|&word| word == "--").next().unwrap();
    let here = |program: &str, arguments: &[&str]| {
        output_of(Command::new(program).args(arguments).current_dir(source("")))
    };
    let help = match *words {
        // Only a registry knows its names.
        ["pip" | "rustup", ..] => return,
        ["cargo", "fuzz", ..] => {
            let is_target = |word: &&str| exists(&format!("fuzz/fuzz_targets/{word}.rs"));
            return assert!(!words.contains(&"run") || words.iter().any(is_target), "{line}");
        }
        ["cargo", subcommand, ..] => here(env!("CARGO"), &[subcommand, "--help"]),
        ["snakemake", ..] if !has_program("snakemake") => return,
        ["snakemake", ..] => here("snakemake", &["--help"]),
        _ => {
            let script = words.iter().find(|word| is_script(word)).unwrap();
            fs::read_to_string(source(script)).unwrap_or_default()
        }
    };
    flags(words).for_each(|flag| assert!(has_flag(&help, flag), "{line}: there is no {flag}"));

    let ["cargo", subcommand, rest @ ..] = words else { return };
    let targets = here(env!("CARGO"), &["metadata", "--no-deps", "--format-version=1"]);
    for pair in words[1..].windows(2).filter(|_| !rest.contains(&"--manifest-path")) {
        if ["--bench", "--example", "--test", "-p"].contains(&pair[0]) {
            assert!(
                targets.contains(&format!("\"name\":\"{}\"", pair[1])),
                "{line}: no {}",
                pair[1]
            );
        }
    }
    match (*subcommand, rest) {
        ("test", [.., "--test", "c_programs", filter]) => {
            let own = std::env::current_exe().unwrap().display().to_string();
            assert!(here(&own, &["--list", filter]).contains(": test"), "{line}: no such test");
        }
        ("test", [.., "--test", "integration", module]) => {
            assert!(exists(&format!("tests/integration/{module}.rs")), "{line}: no such test");
        }
        _ => {}
    }
}
