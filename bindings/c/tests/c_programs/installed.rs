//! The commands in the docs, which install the library and build on it outside the checkout.

use std::{collections::BTreeSet, fs, process::Command};

use crate::support::{Folder, built, exports, has_program, output_of, source};

/// The code of a page's blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(source(page)).unwrap();
    let blocks =
        page.split(&format!("```{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    blocks.iter().map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

impl Folder {
    /// Runs commands from the docs in a folder that has the examples, and that is also the home
    /// folder. The install script builds in the dev profile, of which most is built already.
    fn shell(&self, commands: &str) -> String {
        if !self.path("examples").exists() {
            output_of(self.command("cp").args(["-r", &source("examples"), "."]));
            fs::create_dir(self.path("target")).unwrap();
        }
        let home = self.path("").display().to_string();
        let commands = commands
            .replace("./install.sh", &(source("install.sh") + " --debug"))
            .replace('~', &home);
        let warnings = "-Wall -Wextra -Wpedantic -Werror";
        let mut command = self.command("sh");
        command.env("CFLAGS", warnings).env("CXXFLAGS", warnings).env_remove("LD_LIBRARY_PATH");
        output_of(
            command
                .env("PATH", format!("{home}/.local/bin:{}", std::env::var("PATH").unwrap()))
                .args(["-ec", &commands]),
        )
    }
}

fn needs_shared_library(folder: &Folder, program: &str) -> bool {
    output_of(folder.command("readelf").args(["-d", program])).contains("[libhapweave.so.1]")
}

#[test]
fn the_examples_and_the_plugin_guide_build_on_an_install_that_was_moved() {
    if !["cmake", "pkg-config"].map(has_program).iter().all(|&found| found) {
        return;
    }
    built("hapweave");
    let (folder, page) = (Folder::new(), blocks("docs/c-api.md", "sh"));
    folder.shell(&(page[0].replace(".local", "first") + "mv first .local"));
    let printed = folder.shell(&page[1]);
    assert!(
        printed.contains("20 tags; the best is rs") && printed.contains("chose 40 tags"),
        "{printed}"
    );
    let right: u32 =
        printed.split_once("predicted ").unwrap().1.split_once('%').unwrap().0.parse().unwrap();
    assert!(right >= 90, "{printed}");

    let with_pkg_config = "export PKG_CONFIG_PATH=~/.local/lib/pkgconfig\n";
    let again = folder.shell(&format!(
        "{with_pkg_config}cc examples/c/tag_and_predict.c $(pkg-config --cflags --libs hapweave) -o shared
        LD_LIBRARY_PATH=.local/lib ./shared examples/data/panel.vcf.gz examples/data/chr20.map
        target/cpp/genotyping_static"
    ));
    assert!(
        again.lines().count() == 6 && again.lines().all(|line| printed.contains(line)),
        "{again}"
    );
    let programs = [
        "shared",
        "target/tag_and_predict",
        "target/cpp/genotyping",
        "target/cpp/genotyping_static",
    ];
    assert_eq!(programs.map(|own| needs_shared_library(&folder, own)), [true, false, true, false]);
    folder.run_checked("target/cpp/genotyping", &[], 0);
    assert!(folder.run_checked("target/cpp/genotyping", &["-1"], 1).contains("error: parameter"));

    let guide = blocks("docs/plugins.md", "sh");
    assert!(folder.shell(&format!("cd examples/data\n{}", guide[0])).contains("\nclusters\t"));
    fs::write(folder.path("frequencies.c"), blocks("docs/plugins.md", "c").concat()).unwrap();
    let printed = folder.shell(&format!("{with_pkg_config}{}", guide[1]));
    assert!(
        printed.contains("draws agree with likelihoods\tpass")
            && printed.contains("\nfrequencies\t"),
        "{printed}"
    );
}

#[test]
fn the_rust_plugin_of_the_guide_works() {
    let (folder, guide) = (Folder::new(), blocks("docs/plugins.md", "sh"));
    let manifest = blocks("docs/plugins.md", "toml")[0].replace("../hapweave", &source(""));
    fs::create_dir_all(folder.path("own/src")).unwrap();
    fs::write(
        folder.path("own/Cargo.toml"),
        manifest + "[profile.dev]\nopt-level = 2\ndebug = \"line-tables-only\"\npackage.hapweave.opt-level = 0\n",
    )
    .unwrap();
    fs::write(folder.path("own/src/lib.rs"), &blocks("docs/plugins.md", "rust")[0]).unwrap();
    fs::copy(source("Cargo.lock"), folder.path("own/Cargo.lock")).unwrap();
    // Beside the minimal library, whose dependencies are the same.
    let target = built("hapweave").replace("debug/hapweave", "minimal");
    let commands = (guide[2].replace("--release", &format!("--offline --target-dir {target}")))
        .replace("target/release", &format!("{target}/debug"))
        .replace("hapweave ", &(built("hapweave") + " "));
    let printed =
        folder.shell(&format!("cd own; cp ../examples/data/coding/cds.fasta .\n{commands}"));
    assert!(
        printed.contains("concurrent calls agree\tpass") && printed.contains("hgvs_p"),
        "{printed}"
    );
}

#[test]
fn the_vendor_module_works_from_c_and_csharp_beside_a_twin_and_leaks_nothing() {
    if !["cmake", "mcs", "mono"].map(has_program).iter().all(|&found| found) {
        return;
    }
    let folder = Folder::new();
    let printed = folder.shell(&blocks("examples/vendor-plugin/README.md", "sh")[0]);
    let lines: Vec<_> = printed.lines().skip_while(|line| !line.starts_with("first try")).collect();
    let (by_c, by_csharp) = lines.split_at(4);
    assert_eq!(by_c, by_csharp);
    assert!(by_c[0].ends_with("cancelled") && by_c[3].contains("damaged"), "{printed}");
    for line in &by_c[1..3] {
        let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(numbers[0] > 0.99 * numbers[1], "{line}");
    }

    let module = folder.path("target/vendor/libarray_module.so").display().to_string();
    let entries =
        ["open", "call", "clusters", "message", "close"].map(|name| format!("module_{name}"));
    assert_eq!(exports(&module), BTreeSet::from(entries));
    let symbols = output_of(Command::new("nm").arg(&module));
    assert!(
        symbols.contains(" hpw_call")
            && !symbols.contains("libdeflate")
            && !symbols.contains("dlopen")
    );
    folder.run_checked("target/vendor/host", &[&module], 0);

    fs::copy(&module, folder.path("twin.so")).unwrap();
    let mut cycles = folder.command(folder.program("bindings/c/tests/c/modules.c"));
    // Freed blocks in glibc's per-thread cache would count as in use.
    let printed = output_of(
        cycles.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").args([&module, "./twin.so"]),
    );
    let numbers: Vec<i64> =
        printed.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    // The smallest leak, of one 32-byte block a cycle, would add 16,000.
    assert!(numbers[1] - numbers[0] < 8000 && numbers[2] == numbers[3], "{printed}");
}
