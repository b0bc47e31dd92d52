//! Bad input gets an error that names the cause, and leaves no output.

use crate::{
    support::{Folder, example},
    vcf::Vcf,
};

const FIT: &str = "fit --panel input -o out.hwm";

fn refused(contents: impl AsRef<[u8]>, words: &[&str]) {
    let folder = Folder::new();
    folder.write("input", contents);
    folder.fails(FIT, 1, &[&["input"], words].concat());
}

fn panel_with(records: &[&str]) -> String {
    Vcf::of(["1 100 A G 0|1 1|1"].iter().chain(records)).to_string()
}

#[test]
fn a_missing_or_foreign_file() {
    Folder::new().fails(FIT, 1, &["input", "No such file"]);
    refused("", &["empty"]);
    refused(">chr1\nACGT\n", &["not a VCF"]);
    refused(panel_with(&[]).replace('\t', " "), &["tabs"]);
}

#[test]
fn a_truncated_file() {
    let packed = std::fs::read(example("panel.vcf.gz")).unwrap();
    let first_block = usize::from(u16::from_le_bytes([packed[16], packed[17]])) + 1;
    for length in [10, first_block, first_block + 100, packed.len() - 28] {
        refused(&packed[..length], &["truncated"]);
    }
    let mut damaged = packed.clone();
    damaged[first_block + 200] ^= 1;
    refused(damaged, &["damaged"]);
    let text = panel_with(&["1 200 A G 0|1 1|1"]);
    for cut in 2..9 {
        refused(&text[..text.len() - cut], &["truncated", "line 7"]);
    }
}

#[test]
fn a_panel_whose_ploidy_keeps_changing() {
    let flickering: Vec<_> =
        (2..20).map(|site| format!("1 {site}00 A G 0|1 {}", ["1", "1|1"][site % 2])).collect();
    refused(Vcf::of(flickering).to_string(), &["ploidy", "s1"]);
}

#[test]
fn unsorted_sites_and_repeated_samples() {
    refused(panel_with(&["1 99 A G 0|0 0|1"]), &["not sorted", "1:99", "1:100"]);
    refused(panel_with(&["2 5 A G 0|0 0|1", "chr1 200 A G 0|0 0|1"]), &["not sorted", "chr1"]);
    refused(panel_with(&[]).replace("s1", "s0"), &["s0", "repeated"]);
}

#[test]
fn a_malformed_record() {
    let cases: [(&str, &[&str]); 6] = [
        ("1 200 A G 0|2 0|1", &["s0", "allele 2"]),
        ("1 200 A G 0|1 x|1", &["s1", "x|1"]),
        ("1 200 A G 0|1|1 0|1", &["diploid"]),
        ("1 200 A G 0|1", &["10 tab-separated columns"]),
        ("1 2e2 A G 0|1 0|1", &["position"]),
        ("1 3000000000 A G 0|1 0|1", &["limit"]),
    ];
    for (record, words) in cases {
        refused(panel_with(&[record]), &[words, &["line 7"]].concat());
    }
}

#[test]
fn a_map_that_does_not_fit() {
    let folder = Folder::new();
    folder.write("input", panel_with(&["1 200 A G 0|1 0|0"]));
    let cases: [(&str, &[&str]); 4] = [
        ("2 . 0.1 100\n2 . 0.2 200\n", &["lacks chromosome 1"]),
        ("1 . 0.1 100\n1 . 0.3 200\n1 . 0.2 300\n", &["line 3", "backwards"]),
        ("1 . 0.1 100\n1 . NA 200\n", &["line 2", "NA"]),
        ("1 100 0.1\n1 200 0.2\n", &["line 1", "header"]),
    ];
    for (map, words) in cases {
        folder.write("bad.map", map);
        folder.fails(&format!("{FIT} --map bad.map"), 1, &[words, &["bad.map"]].concat());
    }
}

#[test]
fn bad_usage() {
    let folder = Folder::new();
    folder.write("panel.vcf", panel_with(&[]));
    let cases: [(&str, &[&str]); 7] = [
        ("fit", &["-o"]),
        ("tag --count 0", &["count"]),
        ("tag --count 1 --method best", &["best", "accuracy, entropy"]),
        ("tag --count 1 --set drawz=5", &["drawz", "draws"]),
        ("tag --count 1 --set draws=many", &["draws", "many"]),
        ("predict --targets panel.vcf -o out.txt", &[".vcf.gz"]),
        ("predict --targets panel.vcf -o ./panel.vcf", &["overwrite"]),
    ];
    for (arguments, words) in cases {
        folder.fails(&format!("{arguments} --panel panel.vcf"), 2, words);
    }
    folder.fails("evaluate --panel panel.vcf", 2, &["--count"]);
    folder.fails("methods --set count=1", 2, &["count"]);
}

#[test]
fn a_failed_run_keeps_the_earlier_output() {
    let folder = Folder::new();
    folder.write("panel.vcf", panel_with(&[]));
    folder.write("targets.vcf", Vcf::of(["2 100 A G 0|1"]).to_string());
    folder.write("out.vcf.gz", "earlier");
    folder.fails(
        "predict --panel panel.vcf --targets targets.vcf -o out.vcf.gz",
        1,
        &["no sites in common"],
    );
    #[cfg(target_os = "linux")]
    folder.fails(
        "predict --panel panel.vcf --targets panel.vcf -o out.vcf.gz --site-report /dev/full",
        1,
        &["No space"],
    );
    assert_eq!(folder.text("out.vcf.gz"), "earlier");
}
