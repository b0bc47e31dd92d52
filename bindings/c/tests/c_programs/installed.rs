//! The commands in the docs, which install the library and build on it outside the checkout.

use std::{collections::BTreeSet, fs, process::Command};

use crate::{
    checkout::Checkout,
    pages::Page,
    support::{exports, output_of},
};

fn needs_shared_library(program: &str) -> bool {
    output_of(Command::new("readelf").args(["-d", program])).contains("[libhapweave.so.1]")
}

#[test]
fn the_guides_to_c_and_to_plugins_work_on_an_install_that_was_moved() {
    let (checkout, mut page) = (Checkout::new(), Page::read("docs/c-api.md"));
    let install = &mut page.blocks[0].1;
    *install = install.replace(".local", "first") + "mv ~/first ~/.local\n";
    let Some(printed) = checkout.follow(&page) else { return };
    assert!(printed.contains("the likeliest change is p."), "{printed}");
    assert!(
        printed.contains("20 tags; the best is rs") && printed.contains("chose 40 tags"),
        "{printed}"
    );
    let right: u32 =
        printed.split_once("predicted ").unwrap().1.split_once('%').unwrap().0.parse().unwrap();
    assert!(right >= 90, "{printed}");

    let again = checkout.shell(
        "export PKG_CONFIG_PATH=~/.local/lib/pkgconfig
        cc examples/c/tag_and_predict.c $(pkg-config --cflags --libs hapweave) -o shared
        LD_LIBRARY_PATH=~/.local/lib ./shared examples/data/panel.vcf.gz examples/data/chr20.map
        target/cpp/genotyping_static",
    );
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
    let programs = programs.map(|own| checkout.path(own));
    assert_eq!(
        programs.each_ref().map(|own| needs_shared_library(own)),
        [true, false, true, false]
    );
    checkout.home.run_checked(&programs[2], &[], 0);
    assert!(checkout.home.run_checked(&programs[2], &["-1"], 1).contains("error: parameter"));

    let printed = checkout.follow(&Page::read("docs/plugins.md")).unwrap();
    for wanted in ["\nclusters\t", "draws agree with likelihoods\tpass", "\nfrequencies\t"] {
        assert!(printed.contains(wanted), "{printed}");
    }
    let (_, in_rust) = printed.split_once("\ttransitions\t").unwrap();
    assert!(in_rust.contains("calls agree\tpass") && in_rust.contains("hgvs_p"), "{printed}");
}

#[test]
fn the_vendor_module_works_from_c_and_csharp_beside_a_twin_and_leaks_nothing() {
    let (checkout, page) = (Checkout::new(), Page::read("examples/vendor-plugin/README.md"));
    let (folder, Some(printed)) = (&checkout.home, checkout.follow(&page)) else { return };
    let lines: Vec<_> = printed.lines().skip_while(|line| !line.starts_with("first try")).collect();
    let (by_c, by_csharp) = lines.split_at(4);
    assert_eq!(by_c, by_csharp);
    assert!(by_c[0].ends_with("cancelled") && by_c[3].contains("damaged"), "{printed}");
    for line in &by_c[1..3] {
        let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(numbers[0] > 0.99 * numbers[1], "{line}");
    }

    let module = checkout.path("target/vendor/libarray_module.so");
    let entries =
        ["open", "call", "clusters", "message", "close"].map(|name| format!("module_{name}"));
    assert_eq!(exports(&module), BTreeSet::from(entries));
    let symbols = output_of(Command::new("nm").arg(&module));
    assert!(
        symbols.contains(" hpw_call")
            && !symbols.contains("libdeflate")
            && !symbols.contains("dlopen")
    );
    folder.run_checked(&checkout.path("target/vendor/host"), &[&module], 0);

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
