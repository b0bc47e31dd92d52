//! A failed or stopped run keeps the earlier files, and no output replaces an input.

use crate::{
    small_files::{printed, refused, shell, small_files},
    support::Folder,
};

const PREDICT: &str = "predict --panel panel.vcf --targets doubts.vcf";
const TAG: &str = "tag --panel panel.vcf --count 2";
const CALL: &str = "call --intensities signals.tsv --markers markers.tsv";
const MULTIFILTER: &str = "multifilter --intensities signals.tsv";
const SCORE: &str = "score --cds cds.fasta --observed observed.tsv --set min_length=1";

/// The start of a command, an input of it, and its options that name an output, each with an ending.
const WRITERS: [(&str, &str, &str); 12] = [
    ("fit --panel panel.vcf", "panel.vcf", "-o.hwm"),
    ("fit --panel panel.vcf -o /dev/null", "panel.vcf", "--rates.tsv --haplotypes.bcf"),
    (PREDICT, "doubts.vcf", "-o.vcf -o.vcf.gz -o.bcf --site-report.tsv"),
    (TAG, "panel.vcf", "-o.json --also.bed --also.vcf.gz --substitutes.csv --accuracy.tsv"),
    ("evaluate --panel panel.vcf --tags tags.tsv", "tags.tsv", "-o.tsv --report.html"),
    ("sample --panel panel.vcf --map plink.map --count 2", "plink.map", "-o.tsv.gz"),
    (CALL, "markers.tsv", "-o.bed -o.vcf.gz -o.tsv --save-clusters.hwc --save-intensities.tsv"),
    (CALL, "signals.tsv", "--marker-report.tsv --sample-report.tsv --cluster-report.tsv"),
    (MULTIFILTER, "signals.tsv", "-o.tsv --report.html --save-filters.json"),
    ("concordance --calls truth.tsv", "truth.tsv", "-o.tsv"),
    (SCORE, "cds.fasta", "-o.tsv -o.hws --peptides.fasta --peff.peff --vcf.vcf.gz"),
    (SCORE, "observed.tsv", "--mass-offsets.tsv --auc.tsv --roc.tsv --plot.svg"),
];

/// Each command with one output, the name of that, and an input.
fn writers() -> impl Iterator<Item = (String, String, &'static str)> {
    WRITERS.into_iter().flat_map(|(start, input, outputs)| {
        outputs.split(' ').map(move |output| {
            let (option, ending) = output.split_once('.').unwrap();
            (format!("hapweave {start} {option} out.{ending}"), format!("out.{ending}"), input)
        })
    })
}

const STATE: &str = "find . -type f | sort | xargs cksum";

#[test]
fn a_full_disk_keeps_the_earlier_files() {
    let folder = small_files();
    let earlier = writers().map(|own| own.1);
    let beside = ["out.bim", "out.fam", "out.vcf.gz.tbi", "out.bcf.csi"].map(String::from);
    earlier.chain(beside).for_each(|name| folder.write(&name, "earlier"));
    let before = printed(&folder, STATE);
    let others = [
        "hapweave simulate-intensities --set markers=20 -o new",
        &format!("hapweave {CALL} --plot rs1"),
    ];
    for command in writers().map(|own| own.0).chain(others.map(String::from)) {
        refused(&folder, &format!("ulimit -f 0; {command}"), 1, "File too large");
        assert_eq!(printed(&folder, STATE), before, "{command}");
    }
}

#[test]
fn a_full_temporary_folder_is_named() {
    let script = format!("ulimit -f 0; hapweave {CALL} --set memory_mb=0");
    refused(&small_files(), &script, 1, "a temporary file in");
}

#[test]
fn a_signal_in_mid_write_keeps_the_earlier_file() {
    let folder = Folder::new();
    folder.write("out.tsv", "earlier");
    folder.run("simulate-intensities --set markers=4000 --set samples=12 -o .");
    // The calls go to a pipe, which is read only until the report has begun.
    for (signal, status, left) in [("TERM", 130, "0\n"), ("INT", 130, "0\n"), ("KILL", 137, "1\n")]
    {
        let script = format!(
            "set -m; rm -f pipe; mkfifo pipe
            hapweave call --intensities intensities.tsv.gz --set block_markers=64 -o pipe --marker-report out.tsv &
            job=$!; exec 3<pipe
            until [ -s .hapweave-* ]; do [ -n \"$(head -c 30000 <&3)\" ] || exit; done
            kill -{signal} $job
            while [ -n \"$(head -c 30000 <&3)\" ]; do sleep 0.05; done; wait $job"
        );
        assert_eq!(shell(&folder, &script).0, Some(status), "{signal}");
        assert_eq!(folder.text("out.tsv"), "earlier");
        assert_eq!(printed(&folder, "find . -name '.hapweave-*' | wc -l"), left, "{signal}");
    }
}

#[test]
fn no_stale_index_is_left() {
    let folder = small_files();
    for command in [&format!("{PREDICT} --set index=false"), TAG, SCORE] {
        let script =
            format!("touch out.vcf.gz.{{tbi,csi}}; hapweave {command} -o out.vcf.gz; ls out*");
        assert_eq!(printed(&folder, &script), "out.vcf.gz\n");
    }
}

#[test]
fn no_output_replaces_an_input_by_a_link() {
    let folder = small_files();
    let before = printed(&folder, STATE);
    for ((command, output, input), link) in
        writers().flat_map(|own| [(own.clone(), "ln"), (own, "ln -s")])
    {
        let script =
            format!("{link} {input} {output}; {command}; status=$?; rm {output}; exit $status");
        refused(&folder, &script, 2, "would overwrite");
    }
    assert_eq!(printed(&folder, STATE), before);
}

#[test]
fn no_output_replaces_a_file_that_comes_along() {
    let folder = small_files();
    let setup = format!(
        "hapweave {CALL} -o x.bed; hapweave {PREDICT} -o x.vcf.gz; mkdir all; cp report.txt all
        ln -s all link; cp tags.tsv y.vcf.gz.csi"
    );
    printed(&folder, &setup);
    let before = printed(&folder, STATE);
    for command in [
        &format!("{CALL} --samples x.fam -o x.bed"),
        &format!("{CALL} -o y.bed --sample-report y.fam"),
        &format!("{CALL} -o all/new.tsv --sample-report link/new.tsv"),
        &format!("{PREDICT} -o z.vcf.gz --site-report z.vcf.gz.tbi"),
        &format!("{TAG} --include y.vcf.gz.csi -o y.vcf.gz"),
        "tag --panel x.bed --count 1 -o x.bim",
        "tag --panel x.vcf.gz --count 1 -o x.vcf.gz.tbi",
        "call --intensities all -o link/report.txt",
        "predict --panel panel.vcf --targets - -o doubts.vcf < doubts.vcf",
    ] {
        refused(&folder, &format!("hapweave {command}"), 2, "would overwrite");
    }
    assert_eq!(printed(&folder, STATE), before);
}
