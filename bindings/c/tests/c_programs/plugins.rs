//! Plugins, through the command line and C.

use std::fs;

use crate::support::{Folder, built, example, source};

const GOLDMAN_YANG: &str = "plugins/goldman-yang/goldman_yang.c";

/// A folder with the example data, and the plugins as `test.so`, `clusters.so` and `gy.so`.
fn folder() -> Folder {
    let data = [
        "panel.vcf.gz",
        "typed.vcf.gz",
        "truth.vcf.gz",
        "chr20.map",
        "coding/cds.fasta",
        "coding/observed.tsv",
    ];
    let folder = Folder::with_examples(&data);
    for (library, name) in
        [("libtest_plugin.so", "test.so"), ("libhaplotype_clusters.so", "clusters.so")]
    {
        std::os::unix::fs::symlink(built(library), folder.path(name)).unwrap();
    }
    folder.plugin(GOLDMAN_YANG, "gy.so", &[]);
    folder
}

/// The numbers of a column of a TSV table.
fn column(table: &str, name: &str) -> Vec<f64> {
    let mut rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let index = rows.next().unwrap().iter().position(|own| *own == name).expect(name);
    rows.map(|row| row[index].parse().unwrap()).collect()
}

#[test]
fn a_loaded_method_gives_the_results_of_the_same_one_linked_in() {
    let folder = folder();
    folder.hapweave(
        "simulate-intensities --set markers=200 --set x_markers=0.1 --set channels=4 -o arrays",
    );
    let arrays = "--intensities arrays/intensities.tsv.gz --markers arrays/markers.tsv";
    let saved = |name: &str| {
        let run = |command: &str| folder.hapweave(&format!("{command} --plugin test.so"));
        run(&format!(
            "fit --panel panel.vcf.gz --map chr20.map --model {name}daly -o {name}own.hwm"
        ));
        run(&format!("call {arrays} --caller {name}pooled --save-clusters {name}own.hwc"));
        run(&format!(
            "score --cds cds.fasta --observed observed.tsv --model {name}tn93 --fit {name}own.hws"
        ));
    };
    saved("");
    saved("loaded-");
    for command in [
        "compare --panel panel.vcf.gz --models @daly --folds 2",
        "tag --panel @own.hwm --count 5",
        "predict --panel @own.hwm --targets typed.vcf.gz",
        "likelihood --panel @own.hwm --targets truth.vcf.gz",
        "sample --panel @own.hwm --count 70",
        "evaluate --panel @own.hwm --count 5 --method ldselect",
        &format!("call {arrays} --caller @pooled"),
        &format!("call {arrays} --clusters @own.hwc"),
        "score --cds cds.fasta --model 0.5*@tn93+0.5*blosum80",
        "score --cds cds.fasta --model @own.hws",
    ] {
        let [linked, loaded] = ["", "loaded-"].map(|name| {
            folder
                .hapweave(&format!("{} --plugin test.so", command.replace('@', name)))
                .replace("loaded-", "")
        });
        assert!(linked == loaded && linked.lines().count() > 1, "{command}");
    }
    for command in [
        "tag --count 5 --panel loaded-own.hwm",
        &format!("call {arrays} --clusters loaded-own.hwc"),
        "score --cds cds.fasta --model loaded-own.hws",
    ] {
        folder.hapweave_fails(command, &["\"loaded-", "plugin \"hapweave\", which is not loaded"]);
    }
}

#[test]
fn every_plugin_here_passes_its_checks_and_is_listed() {
    let folder = folder();
    for (plugin, row) in [
        ("test.so", "caller\tloaded-pooled"),
        ("clusters.so", "model\tclusters"),
        ("gy.so", "evolutionary-model\tgoldman-yang"),
    ] {
        let checks = folder.hapweave(&format!("plugin check {plugin}"));
        assert!(
            checks.contains(row) && checks.contains("concurrent calls agree\tpass"),
            "{checks}"
        );
        assert!(folder.hapweave(&format!("methods --plugin {plugin}")).contains(row));
    }
}

#[test]
fn the_checks_find_numbers_that_are_in_range_but_inconsistent() {
    let checks = folder().hapweave_fails("plugin check test.so --set fault=skew", &["fails"]);
    for check in [
        "likelihoods add up to 1",
        "with likelihoods",
        "a saved model loads as it was",
        "it calls, and its probabilities are in range",
    ] {
        assert!(checks.contains(&format!("{check}\tfail")), "{check}\n{checks}");
    }
}

#[test]
fn the_cluster_model_codes_haplotypes_better_than_the_small_hmms() {
    let table = folder().hapweave(
        "compare --panel panel.vcf.gz --models hmm2,daly,clusters --folds 3 --plugin clusters.so",
    );
    let bits = column(&table, "bits");
    assert!(
        table.lines().nth(1).unwrap().starts_with("clusters") && bits[0] < 0.7 * bits[1],
        "{table}"
    );
}

#[test]
fn goldman_yang_has_granthams_distances_and_recovers_its_parameters() {
    let folder = folder();
    // Grantham's table has 215 for Cys-Trp, 205 for Cys-Phe, 194 for Cys-Tyr and 112 for Cys-Ser.
    fs::write(folder.path("cys.fasta"), ">cys\nATGTGTTAA\n").unwrap();
    let settings = "--set gy_kappa=3 --set gy_variability=100";
    let table = folder
        .hapweave(&format!("score --plugin gy.so --cds cys.fasta --model goldman-yang {settings}"));
    let posteriors = column(&table, "posterior");
    let of = |change| posteriors[table.lines().position(|line| line.contains(change)).unwrap() - 1];
    for (change, kappa, distance) in
        [("Cys2Trp", 1.0, 215.0), ("Cys2Phe", 1.0, 205.0), ("Cys2Tyr", 3.0, 194.0)]
    {
        let found = 112.0 - 100.0 * (of(change) / kappa / of("Cys2Ser")).ln();
        assert!((found - distance).abs() < 1.5, "{change}: {found}");
    }

    // Every change is observed in proportion to its posterior, by systematic sampling.
    let table = folder
        .hapweave(&format!("score --plugin gy.so --cds cds.fasta --model goldman-yang {settings}"));
    let mut total = 0.0_f64;
    let rows = table.lines().skip(1).zip(column(&table, "posterior")).filter(|&(_, posterior)| {
        let before = total;
        total += 1000.0 * posterior;
        total.floor() > before.floor()
    });
    let drawn: String =
        rows.map(|(row, _)| Vec::from_iter(row.split('\t').take(4)).join("\t") + "\n").collect();
    fs::write(folder.path("drawn.tsv"), format!("id\tcds_position\tref\talt\n{drawn}")).unwrap();
    folder.hapweave("score --plugin gy.so --cds cds.fasta --observed drawn.tsv --model goldman-yang --fit gy.hws");
    let saved = String::from_utf8(folder.bytes("gy.hws")).unwrap();
    let values = saved.split_once("\"values\":[").unwrap().1.split(',').take(2);
    let values: Vec<f64> = values.map(|value| value.parse().unwrap()).collect();
    assert!((values[0] - 3.0).abs() < 0.15 && (values[1] - 100.0).abs() < 8.0, "{values:?}");
}

#[test]
fn a_plugin_that_cannot_load_is_named_with_the_cause() {
    let folder = folder();
    let refused = |plugin: &str, cause: &str| {
        folder.hapweave_fails(&format!("methods --plugin {plugin}"), &["plugin ", cause]);
    };
    refused("absent.so", "absent.so: No such file");
    // The system has a library of this name, and a search would find it.
    refused("libm.so.6", "libm.so.6: No such file");
    refused("chr20.map", "chr20.map: it cannot be loaded as a shared library");
    refused(&built("libhapweave.so"), "libhapweave.so: it is not a hapweave plugin");
    refused("gy.so --plugin gy.so", "goldman-yang: there is already a method named goldman-yang");
    for (mistake, cause) in [
        ("-DABI_VERSION=2", "wrong.so: it has plugin ABI version 2, but this hapweave has 1"),
        ("-DREVISION=7", "wrong.so: it has no model or caller of interface revision 1"),
        ("-DNAME=\"tn93\"", "mistaken: there is already a method named tn93"),
        ("-DNAME=\"a+b\"", "wrong.so: the name \"a+b\" must be"),
        ("-DTABLE_SIZE=0", "does not set struct_size"),
        ("-DNAME=NULL", "wrong.so: a method's name is NULL"),
        (
            "-DTABLE_SIZE=offsetof(hpw_evolutionary_model,likelihoods)",
            "lacks the function likelihoods",
        ),
    ] {
        folder.plugin("bindings/c/tests/c/wrong_plugin.c", "wrong.so", &[mistake]);
        refused("wrong.so", cause);
    }
    for size in ["offsetof(hpw_evolutionary_model,fit)", "sizeof(model)"] {
        folder.plugin(
            "bindings/c/tests/c/wrong_plugin.c",
            "sized.so",
            &[&format!("-DTABLE_SIZE={size}")],
        );
        folder.hapweave(
            "score --plugin sized.so --model wrong --cds cds.fasta --observed observed.tsv --fit",
        );
    }
}

#[test]
fn a_plugin_that_fails_is_named_with_the_cause() {
    let folder = folder();
    for (mistake, cause) in
        [("-DLIKELIHOOD=NAN", "the likelihood NaN"), ("-DSTATUS=42", "status 42")]
    {
        folder.plugin("bindings/c/tests/c/wrong_plugin.c", "wrong.so", &[mistake]);
        folder.hapweave_fails(
            "score --plugin wrong.so --model wrong --cds cds.fasta",
            &["plugin mistaken", cause],
        );
    }
    folder.hapweave("simulate-intensities --set markers=50 -o arrays");
    for command in [
        "likelihood --panel panel.vcf.gz --targets truth.vcf.gz --model loaded-daly",
        "predict --panel panel.vcf.gz --targets truth.vcf.gz --model loaded-daly",
        "call --intensities arrays/intensities.tsv.gz --caller loaded-pooled",
        "score --cds cds.fasta --model loaded-tn93",
    ] {
        for (fault, cause) in [
            ("fail", "failed on purpose"),
            ("panic", "panicked on purpose"),
            ("panic-in-task", "panicked on purpose"),
            ("nan", "NaN"),
        ] {
            let command = format!("{command} --plugin test.so --set fault={fault} -o result.vcf");
            folder.hapweave_fails(&command, &["plugin hapweave: ", " of loaded-", cause]);
            assert!(!folder.path("result.vcf").exists());
        }
    }
}

#[test]
fn c_loads_plugins_and_outlives_their_faults() {
    folder().run("bindings/c/tests/c/plugins.c", &["test.so", "gy.so", &example("panel.vcf.gz")]);
}

#[test]
fn the_cpp_header_owns_throws_and_calls_back_without_a_memory_error() {
    let folder = Folder::new();
    let plugin = folder.plugin(GOLDMAN_YANG, "gy.so", &[]);
    folder.run_checked(&folder.program("bindings/c/tests/c/wrapper.cpp"), &[&plugin], 0);
}

#[test]
fn a_caller_in_c_passes_its_checks_and_each_mistake_in_it_is_found() {
    let (folder, example) = (Folder::new(), "examples/c/caller_plugin.c");
    folder.plugin(example, "bands.so", &[]);
    folder.hapweave("plugin check bands.so");
    let code = fs::read_to_string(source(example)).unwrap();
    for (right, wrong, finding) in [
        ("job->block->saved != NULL", "0", "applied as they are\tfail"),
        ("size != sizeof chosen", "size > sizeof chosen", "truncated state is refused\tfail"),
        ("variance, 0, 0.04f", "variance, 0, -1", "a negative variance"),
        ("\"bands_sd\"", "\"saturation\"", "saturation is taken"),
        ("call_marker, &job", "block ? NULL : call_marker, &job", "its task is NULL"),
        (
            "0.9F;\n    return HPW_OK",
            "0.9F;\n    return HPW_ERROR_CANCELLED",
            "learn of bands: it failed",
        ),
    ] {
        assert!(code.contains(right), "{right}");
        fs::write(folder.path("wrong.c"), code.replace(right, wrong)).unwrap();
        folder.plugin(folder.path("wrong.c").to_str().unwrap(), "wrong.so", &[]);
        let checks = folder.hapweave_fails("plugin check wrong.so", &["plugin bands"]);
        assert!(checks.contains(finding), "{finding}\n{checks}");
    }
}
