//! The C API, through C programs.

use crate::support::{Folder, example};

const HAPLOTYPES: [&str; 2] = ["panel.vcf.gz", "typed.vcf.gz"];
const CODING: [&str; 2] = ["coding/cds.fasta", "coding/observed.tsv"];

#[test]
fn the_boundary_holds_without_a_memory_error() {
    let folder = Folder::new();
    folder.run_checked(&folder.program("bindings/c/tests/c/boundary.c"), &[], 0);
}

#[test]
fn threads_forks_cancellation_and_lack_of_memory_leave_the_host_alive() {
    Folder::with_examples(&HAPLOTYPES).run("bindings/c/tests/c/process.c", &HAPLOTYPES);
}

#[test]
fn a_vendors_report_gives_intensities_and_genotypes() {
    Folder::with_examples(&[]).run("bindings/c/tests/c/vendor.c", &[]);
}

#[test]
fn jobs_on_haplotypes_write_what_the_command_line_does() {
    let inputs = ["panel.vcf.gz", "typed.vcf.gz", "truth.vcf.gz"];
    let [by_c, by_command] = [(); 2].map(|()| Folder::with_examples(&inputs));
    by_c.run("bindings/c/tests/c/files.c", &inputs);
    std::fs::write(by_command.path("in.txt"), "rs376678365\nrs0\n").unwrap();
    std::fs::write(by_command.path("out.txt"), "20:1100000-1400000\n").unwrap();
    for command in [
        "fit --panel panel.vcf.gz -o panel.hwm",
        "tag --panel panel.hwm --count 10 -o tags.tsv",
        "tag --panel panel.hwm --budget 5 --include in.txt --exclude out.txt --existing tags.tsv --substitutes substitutes.tsv -o design.vcf",
        "evaluate --panel panel.hwm --tags tags.tsv --report report.html -o scores.tsv",
        "predict --panel panel.hwm --targets typed.vcf.gz --gp --site-report sites.tsv -o imputed.vcf",
        "regions --panel panel.hwm --targets truth.vcf.gz --typed-sites 1000 -o regions.tsv",
        "seams --panel panel.hwm --targets truth.vcf.gz --region 20:1-1300000 -o seams.tsv",
        "predict --panel panel.hwm --targets truth.vcf.gz --region 20:1300001- -o late.vcf",
    ] {
        by_command.hapweave(&format!("{command} --seed 7"));
    }
    let designed = ["tags.tsv", "design.vcf", "substitutes.tsv"];
    let others = ["panel.hwm", "scores.tsv", "report.html", "imputed.vcf", "sites.tsv"];
    for name in designed.into_iter().chain(others).chain(["regions.tsv", "seams.tsv", "late.vcf"]) {
        assert!(by_c.bytes(name) == by_command.bytes(name), "{name} differs");
    }
}

#[test]
fn filter_sets_are_chosen_applied_and_compared() {
    Folder::new().run("bindings/c/tests/c/study.c", &[]);
}

#[test]
fn calling_works_whole_in_blocks_and_from_saved_clusters() {
    Folder::new().run("bindings/c/tests/c/calling.c", &[]);
}

#[test]
fn scoring_writes_what_the_command_line_does() {
    let folder = Folder::with_examples(&CODING);
    folder.run("bindings/c/tests/c/scoring.c", &["cds.fasta", "observed.tsv"]);
    assert!(!folder.path("roc.svg").exists() && !folder.path("none.vcf").exists());
    folder.hapweave(
        "score --cds cds.fasta --observed observed.tsv --model tn93 --fit -o command.vcf",
    );
    assert!(folder.bytes("changes.vcf") == folder.bytes("command.vcf"));
}

#[test]
fn the_examples_work_and_fail_without_a_memory_error() {
    let folder = Folder::new();
    let [panel, map, cds] = ["panel.vcf.gz", "chr20.map", CODING[0]].map(example);
    let program = folder.program("examples/c/tag_and_predict.c");
    let printed = folder.run_checked(&program, &[&panel, &map], 0);
    assert!(printed.starts_with("20 tags; the best is rs"), "{printed}");
    assert_eq!(printed.matches("ALT alleles expected").count(), 2, "{printed}");
    assert!(folder.run_checked(&program, &[&map, &map], 1).contains("error: "));

    let program = folder.program("examples/c/variant_peptides.c");
    let printed = folder.run_checked(&program, &[&cds, "peptides.fasta"], 0);
    assert!(printed.contains("the likeliest is gene"), "{printed}");
    assert!(folder.bytes("peptides.fasta").starts_with(b">var1|gene"));
    assert!(folder.run_checked(&program, &[&map, "none.fasta"], 1).contains("error: "));
}
