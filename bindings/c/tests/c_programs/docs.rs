//! What the docs and `--help` say: their commands run, and their links, flags and defaults exist.

use std::{collections::BTreeMap, fs, path::Path, sync::LazyLock};

use crate::{
    checkout::{Checkout, check_without_running, flags, has_flag, is_only_checked, words},
    pages::Page,
    support::{Folder, built, has_program, output_of, skip, source},
};

/// The pages whose own tests, in `installed`, look at what they build.
const INSTALLING: [&str; 3] =
    ["docs/c-api.md", "docs/plugins.md", "examples/vendor-plugin/README.md"];
const R_PAGE: &str = "docs/r.md";

/// The help of the program, and of each command and subcommand.
static HELP: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let (folder, mut commands, mut all) = (Folder::new(), vec![String::new()], BTreeMap::new());
    while let Some(command) = commands.pop() {
        let help = folder.hapweave(&format!("{command} --help"));
        let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| format!("{command} {name}").trim().to_owned()));
        all.insert(command, help);
    }
    all
});

#[test]
fn the_commands_of_every_page_run() {
    let mut pages = Page::all();
    pages.retain(|page| page.path != R_PAGE && !INSTALLING.contains(&&*page.path));
    pages.retain(|page| !page.blocks.is_empty());
    assert!(pages.len() > 10);
    for page in pages {
        Checkout::new().follow(&page);
    }
}

#[test]
fn the_r_guide_installs_the_package_and_uses_it() {
    if !has_program("R") || !has_program("git") {
        return;
    }
    let checkout = Checkout::new();
    if checkout.shell("Rscript -e 'cat(system.file(package = \"remotes\"))'").is_empty() {
        return skip("R lacks remotes");
    }
    checkout.shell("git init -q; git add .; git -c user.name=a -c user.email=a commit -qm first");
    let printed = checkout.follow(&Page::read(R_PAGE)).unwrap();
    assert!(printed.contains("3926") && printed.contains("202"), "{printed}");
    let package = concat!("target/hapweave_", env!("CARGO_PKG_VERSION"), ".tar.gz");
    assert!(Path::new(&checkout.path(package)).exists());
}

#[test]
fn the_help_of_every_command_has_an_example_that_runs() {
    assert!(["", "fit", "plugin check"].iter().all(|&command| HELP.contains_key(command)));
    for (command, help) in HELP.iter() {
        let (_, example) = help.split_once("\nExample").unwrap_or_else(|| panic!("{help}"));
        let (_, example) = example.split_once(":\n").unwrap();
        assert!(example.contains(&format!("hapweave {command}")), "{help}");
        let checkout = Checkout::new();
        let plugin = built("libhaplotype_clusters.so");
        let installed =
            format!("mkdir -p ~/.local/lib/hapweave; ln -s {plugin} ~/.local/lib/hapweave");
        checkout.shell(&format!("{installed}\ncd examples/data\n{example}"));
    }
}

#[test]
fn the_headers_open_with_examples_that_run() {
    let folder = Folder::with_examples(&["panel.vcf.gz"]);
    for (header, file, margin) in
        [("hapweave.h", "a.c", " *     "), ("hapweave.hpp", "a.cpp", "//     ")]
    {
        let text = fs::read_to_string(source(&format!("include/{header}"))).unwrap();
        let lines = text.lines().skip_while(|line| !line.starts_with(margin));
        let body = Vec::from_iter(lines.map_while(|line| line.strip_prefix(margin))).join("\n");
        let program =
            format!("#include <stdio.h>\n#include <{header}>\nint main(void) {{\n{body}\n}}\n");
        fs::write(folder.path(file), program).unwrap();
        let program = folder.program(folder.path(file).to_str().unwrap());
        assert!(output_of(&mut folder.command(program)).contains("rs"), "{header}");
    }
}

#[test]
fn links_lead_to_a_file_and_a_heading_and_the_readme_has_every_page() {
    let (pages, readme) = (Page::all(), Page::read("README.md"));
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(&page.path);
            let path = if file.is_empty() { own.into() } else { own.with_file_name(file) };
            let path = path.to_str().unwrap();
            assert!(Path::new(&source(path)).exists(), "{}: {link}", page.path);
            let has_heading = || Page::read(path).anchors.iter().any(|own| own == anchor);
            assert!(anchor.is_empty() || has_heading(), "{}: {link}", page.path);
        }
        assert!(
            !page.path.starts_with("docs/") || readme.links.contains(&page.path),
            "{}",
            page.path
        );
    }
}

#[test]
fn commands_and_flags_within_the_prose_exist() {
    let any_help = String::from_iter(HELP.values().map(String::as_str));
    let methods = Folder::new().hapweave("methods");
    for page in Page::all() {
        // A flag by itself may be that of a script which the page names.
        let code = page.spans.iter().chain(page.blocks.iter().map(|block| &block.1));
        let named = code.flat_map(|code| code.split_whitespace());
        let scripts = named.filter_map(|word| fs::read_to_string(source(word)).ok());
        let known = any_help.clone() + &String::from_iter(scripts);
        for span in &page.spans {
            let words = words(span);
            let help = match *words {
                [] => continue,
                _ if is_only_checked(span) => {
                    check_without_running(span);
                    continue;
                }
                ["hapweave", command, ..] if !command.starts_with('-') => {
                    HELP.get(command).unwrap_or_else(|| panic!("{}: {span}", page.path))
                }
                [first, ..] if first.starts_with("--") && !OF_OTHERS.contains(&first) => &known,
                [first, ..] if HELP.contains_key(first) => &HELP[first],
                _ => continue,
            };
            flags(&words).for_each(|flag| assert!(has_flag(help, flag), "{}: {span}", page.path));
            for pair in words.windows(2).filter(|pair| pair[0] == "--set") {
                let key = pair[1].split('=').next().unwrap();
                assert!(
                    key == "key" || methods.contains(&format!("\t{key}\t")),
                    "{}: {span}",
                    page.path
                );
            }
        }
    }
}

/// Flags of cargo and Snakemake that the prose names by themselves.
const OF_OTHERS: [&str; 4] =
    ["--no-default-features", "--release", "--retries", "--slurm-status-command"];

#[test]
fn numbers_that_the_help_gives_as_defaults_agree_with_the_program() {
    let methods = Folder::new().hapweave("methods");
    let known: Vec<Vec<_>> = methods.lines().map(|line| line.split('\t').collect()).collect();
    let mut checked = 0;
    for entry in HELP.values().flat_map(|help| help.split("\n      --").skip(1)) {
        let words = Vec::from_iter(entry.split_whitespace());
        let stated = words.windows(2).find(|pair| pair[0] == "[default:");
        let stated = stated.and_then(|pair| pair[1].strip_suffix(']')?.parse::<f64>().ok());
        let own = known.iter().filter(|own| own[2] == words[0].replace('-', "_"));
        let defaults = Vec::from_iter(own.filter_map(|own| own[3].parse::<f64>().ok()));
        if let Some(stated) = stated.filter(|_| !defaults.is_empty()) {
            assert!(defaults.contains(&stated), "--{entry}");
            checked += 1;
        }
    }
    assert!(checked >= 5, "{checked}");
}

#[test]
fn tables_of_defaults_agree_with_the_program() {
    let methods = Folder::new().hapweave("methods");
    let known: Vec<Vec<_>> = methods.lines().map(|line| line.split('\t').collect()).collect();
    let mut checked = 0;
    for page in Page::all() {
        let tables =
            page.tables.iter().filter(|table| table[0].get(1).is_some_and(|own| own == "default"));
        for row in tables.flat_map(|table| &table[1..]).filter(|row| row[1] != "as above") {
            let agrees = |default: &str| {
                // A default that depends on the input has no one value.
                ["null", &row[1]].contains(&default)
                    || row[1].parse::<f64>().is_ok_and(|stated| default.parse() == Ok(stated))
            };
            for key in row[0].split(", ") {
                let is_right = known.iter().any(|own| own[2] == key && agrees(own[3]));
                assert!(is_right, "{}: {key} is not {}", page.path, row[1]);
                checked += 1;
            }
        }
    }
    assert!(checked > 50);
}
