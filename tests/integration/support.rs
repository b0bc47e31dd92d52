//! What the tests share: data, a scratch folder, and running the command and outside programs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

pub use crate::skipping::has_program;
use crate::skipping::skip;

/// A file of `examples/data`.
pub fn example(name: &str) -> String {
    format!("{}/examples/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A path under `HAPWEAVE_DATA`, or `None` after saying that the test is skipped.
pub fn real_data(path: &str) -> Option<String> {
    let folder = std::env::var("HAPWEAVE_DATA").inspect_err(|_| skip("HAPWEAVE_DATA is not set"));
    folder.ok().map(|folder| format!("{folder}/{path}"))
}

/// Whether `python3` has a module. If not, says that the test is skipped.
pub fn has_python_module(name: &str) -> bool {
    let found = Command::new("python3")
        .args(["-c", &format!("import {name}")])
        .output()
        .is_ok_and(|output| output.status.success());
    if !found {
        skip(&format!("the Python module {name} is not installed"));
    }
    found
}

/// The rows of a TSV table, without its header.
pub fn rows(table: &str) -> Vec<Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect()).collect()
}

/// A temporary folder in which commands run. Arguments are split at spaces.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A new folder with copies of these files, so that commands can name them without a path.
    pub fn with(files: impl IntoIterator<Item = String>) -> Self {
        let folder = Self::new();
        for file in files {
            let name = Path::new(&file).file_name().unwrap().to_str().unwrap();
            folder.write(name, fs::read(&file).unwrap());
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn listing(&self) -> Vec<PathBuf> {
        let mut names: Vec<_> =
            fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect();
        names.sort();
        names
    }

    fn output(&self, program: &str, arguments: &str) -> (Output, String) {
        let output = Command::new(program)
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        (output, errors)
    }

    /// Runs a program that must succeed, and returns its standard output and error.
    pub fn program(&self, program: &str, arguments: &str) -> (String, String) {
        let (output, errors) = self.output(program, arguments);
        assert!(output.status.success(), "{program} {arguments}\n{errors}");
        (String::from_utf8(output.stdout).unwrap(), errors)
    }

    /// Runs hapweave, which must succeed, and returns its standard output and error.
    pub fn run_with_notes(&self, arguments: &str) -> (String, String) {
        self.program(env!("CARGO_BIN_EXE_hapweave"), arguments)
    }

    /// Runs hapweave, which must succeed, and returns its standard output.
    pub fn run(&self, arguments: &str) -> String {
        self.run_with_notes(arguments).0
    }

    /// Runs hapweave, which must exit with `status`, say all of `words` and leave no new file.
    pub fn fails(&self, arguments: &str, status: i32, words: &[&str]) {
        let before = self.listing();
        let (output, errors) = self.output(env!("CARGO_BIN_EXE_hapweave"), arguments);
        assert_eq!(output.status.code(), Some(status), "{arguments}\n{errors}");
        assert!(
            words.iter().all(|word| errors.contains(word)),
            "{arguments}\nwanted {words:?} in: {errors}"
        );
        assert_eq!(self.listing(), before, "{arguments}");
    }
}
