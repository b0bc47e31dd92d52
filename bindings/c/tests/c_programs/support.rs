//! Building the libraries and programs that the tests run.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

pub use crate::skipping::{has_program, skip};

/// A path in the checkout, unless it is absolute.
pub fn source(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).display().to_string()
}

/// A file of `examples/data`.
pub fn example(name: &str) -> String {
    source(&format!("examples/data/{name}"))
}

/// What a command printed, if it succeeded.
pub fn output_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the program starts");
    let program = (command.get_program(), Vec::from_iter(command.get_args()));
    assert!(status.success(), "{program:?}: {status}\n{}", String::from_utf8_lossy(&stderr));
    String::from_utf8_lossy(&stdout).into_owned()
}

/// The file of this name among the workspace's libraries, programs and plugins.
pub fn built(name: &str) -> String {
    // Cargo builds no C library for a test, so ask for them.
    static MESSAGES: LazyLock<String> = LazyLock::new(|| {
        let arguments = ["build", "--lib", "--bins", "--examples", "--message-format=json"];
        output_of(Command::new(env!("CARGO")).args(arguments).current_dir(source("")))
    });
    let is_it = |text: &&str| text.ends_with(&format!("/{name}")) && Path::new(text).is_file();
    MESSAGES.split('"').find(is_it).expect("cargo builds it").to_owned()
}

/// The symbols that a shared library exports.
pub fn exports(library: &str) -> BTreeSet<String> {
    let listed = output_of(Command::new("nm").args(["-D", "--defined-only", library]));
    listed.lines().filter_map(|line| line.split(' ').next_back()).map(String::from).collect()
}

/// The compiler of a C or C++ file, with every warning an error.
pub fn compiler(file: &str) -> Command {
    let (target, is_cpp) = (env!("HAPWEAVE_TARGET"), file.ends_with("pp"));
    let mut build = cc::Build::new();
    build.target(target).host(target).opt_level(0).debug(true).cargo_metadata(false).cpp(is_cpp);
    let mut command = build.std(if is_cpp { "c++17" } else { "c99" }).get_compiler().to_command();
    command.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror"]);
    command
}

/// A temporary folder in which programs are built and run.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);
        command
    }

    fn compile(&self, file: &str, name: &str, arguments: &[&str]) -> String {
        let made = self.path(name).display().to_string();
        let mut command = compiler(file);
        output_of(
            command.args(["-I", &source("include"), &source(file), "-o", &made]).args(arguments),
        );
        made
    }

    /// Builds a program against the shared library, and gives its path.
    pub fn program(&self, file: &str) -> String {
        // Linking statically takes far longer, and the test of the install does that.
        let library = self.path("libhapweave.so.1");
        if !library.exists() {
            std::os::unix::fs::symlink(built("libhapweave.so"), &library).unwrap();
        }
        self.compile(
            file,
            "program",
            &[library.to_str().unwrap(), "-Wl,-rpath,$ORIGIN", "-lm", "-pthread"],
        )
    }

    /// Builds and runs a program that must succeed.
    pub fn run(&self, file: &str, arguments: &[&str]) -> String {
        output_of(self.command(self.program(file)).args(arguments))
    }

    /// Runs a program that must exit with `status`, under valgrind if that is there.
    pub fn run_checked(&self, program: &str, arguments: &[&str], status: i32) -> String {
        let mut command = self.command(if has_program("valgrind") { "valgrind" } else { program });
        if command.get_program() != program {
            command.args(["--quiet", "--error-exitcode=99", "--leak-check=full"]);
            command.args(["--errors-for-leak-kinds=definite,indirect", program]);
        }
        let output = command.args(arguments).output().unwrap();
        let [printed, errors] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{errors}");
        format!("{printed}{errors}")
    }

    /// Builds a plugin from one C file, and gives its path.
    pub fn plugin(&self, file: &str, name: &str, flags: &[&str]) -> String {
        self.compile(
            file,
            name,
            &[flags, &["-O2", "-shared", "-fvisibility=hidden", "-lm"]].concat(),
        )
    }

    /// Runs the command line, which must succeed. Arguments are split at spaces.
    pub fn hapweave(&self, arguments: &str) -> String {
        output_of(self.command(built("hapweave")).args(arguments.split_whitespace()))
    }

    /// Runs the command line, which must exit with 1 and say all of `words`, in one line of errors.
    pub fn hapweave_fails(&self, arguments: &str, words: &[&str]) -> String {
        let mut command = self.command(built("hapweave"));
        let output = command.arg("--quiet").args(arguments.split_whitespace()).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{arguments}\n{errors}");
        let is_clear = errors.lines().filter(|line| !line.starts_with("warning")).count() == 1;
        assert!(
            is_clear && words.iter().all(|word| errors.contains(word)),
            "wanted {words:?} in: {errors}"
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A new folder in which these files of `examples/data` can be named without a path.
    pub fn with_examples(names: &[&str]) -> Self {
        let folder = Self::new();
        for name in names {
            let own = Path::new(name).file_name().unwrap().to_str().unwrap();
            fs::copy(example(name), folder.path(own)).unwrap();
        }
        folder
    }
}
