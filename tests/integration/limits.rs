//! Small files that unpack without end are refused within a gigabyte of memory.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::small_files::{printed, reading, refused, small_files};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Each case is the lines of `file` that are kept, what then goes on for 4 GiB, and the error.
fn endless(file: &str, cases: &[(usize, &str, &str)]) {
    let (folder, name) = (small_files(), format!("endless.{file}.gz"));
    for &(kept, text, words) in cases {
        let start: String = folder.text(file).split_inclusive('\n').take(kept).collect();
        let part = gzip(&text.repeat((4 << 20) / text.len()));
        folder.write(&name, [gzip(&start), part.repeat(1024)].concat());
        refused(&folder, &format!("ulimit -v 1000000; {}", reading(file, &name)), 1, words);
    }
}

const LINES: &str = "limit of a line for each byte";
const RATIO: &str = "limit of 100 times its size";

#[test]
fn tables() {
    let comment = format!("# {}\n", "x".repeat(999));
    let cases =
        [(1, " ", "limit of 32 MiB"), (1, "\n", LINES), (1, "1\t1\n", LINES), (1, &comment, RATIO)];
    endless("tags.tsv", &cases);
    endless("samples.tsv", &[(1, "a\n", LINES)]);
    endless("signals.tsv", &[(0, "a", "limit of 32 MiB"), (9, "a\tb\t1\t1\n", LINES)]);
}

#[test]
fn genotypes() {
    let record = format!("20\t99999\t.\tA\tG\t.\t.\t.\tGT{}\n", "\t0|1".repeat(12));
    let cases = [
        (1, "##a\n", LINES),
        (3, "\n", LINES),
        (3, "a", "limit of 256 MiB"),
        (3, &record, "repeated"),
    ];
    endless("panel.vcf", &cases);
    endless("dump.hmp.txt", &[(2, "#\n", LINES)]);
}

#[test]
fn sequences() {
    endless("cds.fasta", &[(1, "A", RATIO), (1, "\n", LINES)]);
    endless("genes.gtf", &[(1, " ", "limit of 32 MiB")]);
}

#[test]
fn headers_of_too_many_columns() {
    let folder = small_files();
    let vcf = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT";
    let cases = [
        ("panel.vcf", vcf, 30, "limit of 10000000"),
        ("dump.hmp.txt", "rs#\talleles\tchrom\tpos\tstrand\tQCcode", 11, "limit of 10000000"),
        ("signals.tsv", "probeset_id", 15, "limit of 1000000"),
        ("plink.map", "\"pos\"", 15, "limit of 1000000"),
    ];
    let million = gzip(&"\ta".repeat(1_000_000));
    for (file, start, millions, words) in cases {
        let name = format!("wide.{file}.gz");
        folder.write(&name, [gzip(start), million.repeat(millions), gzip("\n")].concat());
        refused(&folder, &format!("ulimit -v 1000000; {}", reading(file, &name)), 1, words);
    }
}

#[test]
fn real_files_that_pack_well_are_read() {
    let folder = small_files();
    let gap = gzip(&format!("{}\n", "N".repeat(60)).repeat(10_000)).repeat(50);
    folder.write("genome.gz", [gzip(">gap\n"), gap, gzip(&folder.text("cds.fasta"))].concat());
    let score =
        |genome| printed(&folder, &format!("hapweave score --genome {genome} --gtf genes.gtf"));
    assert_eq!(score("genome.gz"), score("cds.fasta"));

    // 100 MB of rare variants, which pack a thousandfold.
    let record = gzip(&format!("t1\t4\t.\tG\tA\t.\t.\t.\tGT\t0|1{}\n", "\t0|0".repeat(250_000)));
    folder.write("rare.gz", [gzip("##fileformat=VCFv4.2\n"), record.repeat(100)].concat());
    assert!(printed(&folder, &reading("observed.tsv", "rare.gz")).contains("\t1\n"));
}

#[test]
fn the_lines_of_one_sample_may_take_less_than_a_byte_each() {
    let folder = small_files();
    let legend: String = (1..1_200_000).map(|site| format!(". {site} A G\n")).collect();
    folder.write("one.legend", legend);
    folder.write("one.hap.gz", gzip(&"0 1\n".repeat(1_199_999)));
    let genotypes =
        hapweave::io::read_genotypes(&folder.path("one.hap.gz"), None, &hapweave::Context::new());
    assert_eq!(genotypes.unwrap().chromosomes()[0].chunks.rows(), 1_199_999);
}
