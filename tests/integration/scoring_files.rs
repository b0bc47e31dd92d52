//! What `score` reads and writes, and how it fails.

use std::{collections::BTreeSet, fmt::Write};

use crate::support::{Folder, example, has_program, rows};

fn folder() -> Folder {
    Folder::with(["coding/cds.fasta", "coding/observed.tsv"].map(example))
}

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn sequences_may_be_saved_in_other_ways() {
    let folder = Folder::new();
    folder.write("clean.fa", ">a\nATGCGTGAGTGA\n>b\nATGTTTAAATAA\n");
    folder.write("other.fa", "\u{feff}>a gene\r\naugcgu\r\n\r\ngag\r\n> b\rATG TTT AAA uaa");
    assert_eq!(folder.run("score --cds clean.fa"), folder.run("score --cds other.fa"));

    folder.write("gaps.fa", ">a\nATGNGT---GAGTGA\n");
    let (table, notes) = folder.run_with_notes("score --cds gaps.fa");
    assert!(notes.contains("skipped 2 codons with an unknown base or a gap"), "{notes}");
    assert_eq!(rows(&table).len(), 9 + 7);
    assert!(table.contains("c.11A>T\tp.Glu4Val\tE\tV\t-29.974179"), "{table}");
    assert_eq!(rows(&folder.run("score --cds gaps.fa --set initiator=drop")).len(), 7);
}

#[test]
fn faults_are_reported_with_their_record() {
    let folder = folder();
    for (text, words) in [
        (">a\nATGAAA\n>b\nATGAA\n", "bad.fa: line 3: record b: broken frame: 5 bases"),
        (">a\nATGTGAAAA\n", "record a: broken frame, or the wrong genetic code: codon 2"),
        (">a\nMVHLTPEEK\n", "line 1: record a: character 4 is 'L'"),
        (">a\nATG\n>a\nATG\n", "line 3: record a: an earlier record has this id"),
        ("ATG\n", "bad.fa: line 1: this is not FASTA"),
    ] {
        folder.write("bad.fa", text);
        folder.fails("score --cds bad.fa -o out.tsv --peff out.peff", 1, &[words]);
    }
    folder.write("bad.fa", ">a\nATGAAA\n>b\nATGAA\n");
    let notes = folder.run_with_notes("score --cds bad.fa --set skip_broken=true").1;
    assert!(notes.contains("record b") && notes.contains("skipped 1 sequences"), "{notes}");

    for (row, words) in [
        ("gene1\t2\tC\tA", "line 2: gene1 position 2: the reference base is T, not C"),
        ("gene1\t99999\tC\tA", "line 2: gene1 position 99999: it has only"),
        ("gene1\tx\tC\tA", "line 2: cannot read"),
        ("other\t2\tT\tA", "no variant is a valid change"),
    ] {
        folder.write("bad.tsv", format!("id\tcds_position\tref\talt\n{row}\n"));
        folder.fails("score --cds cds.fasta --observed bad.tsv -o out.tsv", 1, &["bad.tsv", words]);
    }
    for (arguments, words) in [
        ("--model jc69", "blosum80"),
        ("--model hky85+", "cannot read the model"),
        ("--model matrix", "needs the parameter matrix"),
        ("--prior flat", "genetic-code"),
        ("--set genetic_code=7", "unknown genetic code"),
        ("--set enzyme=pepsin", "trypsin"),
        ("--set tpo=1", "top_fraction"),
        ("--top 0", "a count"),
        ("-o roc.svg", "--observed"),
        ("-o cds.fasta", "overwrite"),
        ("-o a.fasta --peptides a.fasta", "overwrite"),
    ] {
        folder.fails(&format!("score --cds cds.fasta {arguments}"), 2, &[words]);
    }
}

#[test]
fn a_vcf_counts_what_it_skips() {
    let folder = Folder::new();
    folder.write("cds.fa", ">a\nATGCGTGAGTGA\n");
    let records = [
        "a 5 . G A,<DEL>,GT . .",
        "a 7 . GA CA . PASS",
        "a 8 . A T . low",
        "z 1 . A C . .",
        "a 6 . T C . .",
    ];
    let records = records.map(|record| record.replace(' ', "\t") + "\t.\n").concat();
    folder.write("v.vcf", format!("##fileformat=VCFv4.2\n{records}"));
    let (table, notes) = folder.run_with_notes("score --cds cds.fa --observed v.vcf");
    let seen: Vec<_> =
        rows(&table).into_iter().filter(|row| row[10] == "1").map(|row| row[5]).collect();
    assert_eq!(seen, ["c.5G>A", "c.7G>C"]);
    for words in ["2 indels", "1 variants that failed", "1 variants on a sequence", "beside 1 that"]
    {
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn gtf_and_gff3_agree_and_a_partial_codon_is_skipped() {
    let folder = Folder::new();
    folder.write("genome.fa", ">chr1\nCCTCACTCctacACGCATGGTTGAGAAATT\n");
    let lines =
        |rows: &[&str]| rows.iter().map(|row| row.replace('|', "\t") + "\n").collect::<String>();
    folder.write(
        "genes.gtf",
        lines(&[
            "1|.|CDS|6|8|.|-|0|gene_id \"g\"; transcript_id \"m\";",
            "1|.|CDS|13|18|.|-|0|gene_id \"g\"; transcript_id \"m\";",
            "1|.|CDS|21|28|.|+|2|gene_id \"h\"; transcript_id \"p\";",
            "2|.|CDS|1|3|.|+|0|gene_id \"i\"; transcript_id \"q\";",
        ]),
    );
    folder.write(
        "genes.gff3",
        lines(&[
            "##gff-version 3",
            "chr1|.|CDS|13|18|.|-|0|ID=c;Parent=rna%3Am",
            "chr1|.|CDS|3|8|.|-|0|ID=c;Parent=rna%3Am",
            "chr1|.|mRNA|1|20|.|-|.|ID=rna%3Am;Parent=g;transcript_id=m",
            "chr1|.|CDS|21|28|.|+|2|Parent=p",
            "##FASTA",
            ">chr1",
            "ACGT",
        ]),
    );
    let (table, notes) = folder.run_with_notes("score --genome genome.fa --gtf genes.gtf");
    assert_eq!(table, folder.run("score --genome genome.fa --gff genes.gff3"));
    assert!(
        notes.contains("1 transcripts on a chromosome") && notes.contains("1 codons"),
        "{notes}"
    );
    for row in [
        "c.8A>T\tp.Glu3Val\tE\tV\t-29.974179\tchr1\t7\t-",
        "c.5A>T\tp.Glu2Val\tE\tV\t-29.974179\tchr1\t24\t+",
    ] {
        assert!(table.contains(row), "{table}");
    }
    folder.write("far.gtf", lines(&["1|.|CDS|28|33|.|+|0|transcript_id \"t\";"]));
    folder.fails(
        "score --genome genome.fa --gtf far.gtf",
        1,
        &["far.gtf: line 1: record t", "30 bases"],
    );
}

#[test]
fn a_matrix_of_any_size_gives_the_model_that_it_spells() {
    let folder = folder();
    let ranked = |arguments: &str| folder.run(&format!("score --cds cds.fasta {arguments}"));
    let tables = format!("{}/src/scoring/tables", env!("CARGO_MANIFEST_DIR"));
    folder.write("blosum.txt", std::fs::read(format!("{tables}/BLOSUM80.half-bit.txt")).unwrap());
    folder.write("rates.txt", std::fs::read(format!("{tables}/trinucleotide_rates.txt")).unwrap());
    assert!(ranked("--set matrix=rates.txt") == ranked(""));
    assert!(
        ranked("--set matrix=blosum.txt --set matrix_units=half-bit") == ranked("--model blosum80")
    );
    folder.fails("score --cds cds.fasta --set matrix=blosum.txt", 1, &["log-odds"]);

    folder.write("bases.csv", "Rates\n,T,C,A,G\nT,-,8,1,1\nC,8,-,1,1\nG,1,1,2,-4\nA,1,1,,2\n");
    let tn93 = ranked("--model tn93 --set tn93_ratios=[2,8] --set tn93_frequencies=[1,1,1,1]");
    assert!(ranked("--model matrix --set matrix=bases.csv") == tn93);
    let mut codons = String::new();
    for from in 0..64 {
        let entry = |to: usize| {
            [(32, "2"), (8, "4"), (2, "8")].iter().find(|e| e.0 == from ^ to).map_or("1", |e| e.1)
        };
        writeln!(codons, "{}", (0..64).map(entry).collect::<Vec<_>>().join(" ")).unwrap();
    }
    folder.write("codons.txt", codons);
    assert!(ranked("--set matrix=codons.txt") == ranked("--model hky85 --set kappa=[2,4,8]"));
    folder.write("short.txt", "0 1 1 1\n1 0 1\n1 1 0 1\n1 1 1 0\n");
    folder.fails("score --cds cds.fasta --set matrix=short.txt", 1, &["short.txt: line 2"]);
}

#[test]
fn even_codon_usage_is_the_genetic_code_prior() {
    let folder = folder();
    let codon = |n: usize| [n / 16, n / 4 % 4, n % 4].map(|b| &"UCAG"[b..=b]).concat();
    let entry = |n: usize| format!("{} {}.5( 7000){}", codon(n), n % 7, [" ", "\n"][n % 4 / 3]);
    folder.write("usage.txt", (0..64).map(entry).collect::<String>());
    let wanted = folder.run("score --cds cds.fasta --prior genetic-code");
    assert!(folder.run("score --cds cds.fasta --set codon_usage=usage.txt") == wanted);
    let marked = |n: usize| format!("{};{}\n", ["7.000", "7000"][n % 2], codon(n));
    folder.write("marked.csv", (0..64).map(marked).collect::<String>());
    assert!(folder.run("score --cds cds.fasta --set codon_usage=marked.csv") == wanted);
    folder.write("few.txt", "AAA 5\n");
    folder.fails("score --cds cds.fasta --set codon_usage=few.txt", 1, &["few.txt", "every codon"]);
}

#[test]
fn a_saved_fit_scores_as_the_fit_did() {
    let folder = folder();
    let score = "score --cds cds.fasta --observed observed.tsv";
    let fitted = folder.run(&format!("{score} --model tn93*human-aa+blosum80 --fit m.hws"));
    assert!(folder.run(&format!("{score} --model m.hws")) == fitted);
    folder.fails(&format!("{score} --model m.hws --fit m.hws"), 2, &["overwrite"]);

    let saved = folder.text("m.hws");
    for (text, words) in [
        (saved[..200].to_owned(), "damaged"),
        (saved.replace("\"version\":1", "\"version\":2"), "newer"),
        (saved.replace("tn93", "hky85"), "do not fit"),
        (saved.replace("tn93", "other"), "unknown evolutionary model"),
    ] {
        folder.write("bad.hws", text);
        folder.fails("score --cds cds.fasta --model bad.hws", 1, &["bad.hws", words]);
    }
}

#[test]
fn a_model_file_of_version_1_still_loads() {
    let names = ["version-1.hws", "version-1-ranked.tsv"];
    let folder = Folder::with(names.map(fixture).into_iter().chain([example("coding/cds.fasta")]));
    assert_eq!(
        folder.run("score --cds cds.fasta --model version-1.hws --top 12"),
        folder.text(names[1])
    );
}

#[test]
fn every_output_is_the_same_on_any_number_of_threads() {
    let folder = folder();
    let outputs =
        ["peptides", "peff", "vcf", "mass-offsets", "auc", "delong", "roc", "plot", "fit"];
    let [one, three] = [1, 3].map(|threads| {
        let files = outputs.map(|name| format!("--{name} {name}")).join(" ");
        let models = "--model trinucleotide*cpg-island,tn93 --prior neutral,codon-usage";
        let table = folder.run(&format!(
            "score --cds cds.fasta --observed observed.tsv {models} {files} --threads {threads}"
        ));
        (table, outputs.map(|name| folder.text(name)))
    });
    assert!(one == three);
    assert_eq!((rows(&one.1[4]).len(), rows(&one.1[5]).len()), (4, 6));
    assert_eq!(one.1[7].matches(": AUC 0.").count(), 4);
}

#[test]
fn the_formats_hold_the_same_changes() {
    let folder = folder();
    let score = "score --cds cds.fasta --observed observed.tsv --model tn93,hky85 --top 50%";
    let table = folder.run(&format!("{score} --vcf out.vcf.gz --mass-offsets offsets.tsv"));
    let tsv = rows(&table);
    folder.run(&format!("{score} -o out.json"));
    let json: Vec<serde_json::Map<_, _>> = serde_json::from_str(&folder.text("out.json")).unwrap();
    assert!(json[0].keys().eq(table.lines().next().unwrap().split('\t')));
    assert_eq!(json.len(), tsv.len());
    for (value, cell) in json.iter().flat_map(|row| row.values()).zip(tsv.iter().flatten()) {
        match value.as_f64() {
            Some(number) => {
                assert!((number - cell.parse::<f64>().unwrap()).abs() <= 2e-5 * number.abs())
            }
            None => assert_eq!(value, cell),
        }
    }
    let offsets = folder.text("offsets.tsv");
    let listed: Vec<_> =
        rows(&offsets).into_iter().map(|row| (row[0], row[2].parse::<usize>().unwrap())).collect();
    assert_eq!(listed.len(), tsv.iter().map(|row| row[9]).collect::<BTreeSet<_>>().len());
    assert!(listed.iter().all(|&(shift, n)| tsv.iter().filter(|row| row[9] == shift).count() == n));

    if has_program("bcftools") {
        folder.program("bcftools", "index out.vcf.gz");
        let format = r"%CHROM\t%POS\t%REF\t%ALT\t%HGVSP\n";
        let records = folder.program("bcftools", &format!("query -f {format} out.vcf.gz")).0;
        let wanted: BTreeSet<_> =
            tsv.iter().map(|row| [&row[..4], &row[6..7]].concat().join("\t")).collect();
        assert_eq!(records.lines().map(String::from).collect::<BTreeSet<_>>(), wanted);
    }
}

#[test]
fn names_stay_text() {
    let folder = Folder::new();
    folder.write("odd.fa", ">=a,<b>;\\c\nATGCGTGAGGATGATGATGATTGA\n");
    folder.write("seen.tsv", "id\tcds_position\tref\talt\n=a,<b>;\\c\t5\tG\tA\n");
    folder.run("score --cds odd.fa --observed seen.tsv --fit <i>&.hws -o out.csv --vcf v --peff p --peptides f");
    assert!(folder.text("out.csv").contains("\n\"'=a,<b>;\\c\","));
    assert!(["v", "p", "f"].iter().all(|name| folder.text(name).contains("%3Da%2C%3Cb%3E%3B%5Cc")));
    folder.run("score --cds odd.fa --observed seen.tsv --model <i>&.hws -o roc.svg");
    assert!(folder.text("roc.svg").contains("&lt;i&gt;&amp;.hws"));
}

#[test]
fn overlapping_parts_with_different_ids_are_different_proteins() {
    let folder = Folder::new();
    folder.write("genome.fa", ">a#1\nCCATGGCTATGAAAGGTTTTTAGGAGTAACC\n");
    let annotate = |name: &str, parts: &[(u32, u32, &str)]| {
        let line = |(from, to, id): &(u32, u32, &str)| {
            format!("a#1\t.\tCDS\t{from}\t{to}\t.\t+\t0\tID={id};Parent=g\n")
        };
        folder.write(name, parts.iter().map(line).collect::<String>());
        folder.run(&format!("score --genome genome.fa --gff {name} --peff a.peff --vcf a.vcf"));
        let proteins = folder.text("a.peff");
        proteins.lines().filter(|line| !line.starts_with(['#', '>'])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(annotate("exons.gff3", &[(3, 14, "e1"), (24, 29, "e2")]), "MAMKE");
    let isoforms = [(3, 14, "long"), (24, 29, "long"), (9, 14, "short"), (24, 29, "short")];
    assert_eq!(annotate("isoforms.gff3", &isoforms), "MAMKE MKE");
    assert!(folder.text("a.vcf").contains("\na#1\t3\t"));
}

#[test]
fn padding_after_the_stop_and_another_start_codon_change_nothing() {
    let folder = Folder::new();
    folder.write("plain.fa", ">g\nATGGCTAAATAA\n");
    folder.write("padded.fa", ">g\nATGGCTAAATAA---NNN\n");
    let standard = folder.run("score --cds plain.fa");
    assert_eq!(standard, folder.run("score --cds padded.fa"));
    let bacterial = folder.run("score --cds plain.fa --set genetic_code=11");
    assert!(standard.contains("c.1A>G") && !bacterial.contains("c.1A>G"), "{bacterial}");
    assert!(bacterial.contains("c.2T>C"));
}

#[test]
fn refitting_a_fit_warns_that_it_may_have_seen_the_genes() {
    let notes = |model: &str| {
        let command = "score --cds cds.fasta --observed observed.tsv -o fit.hws --model";
        folder().run_with_notes(&format!("{command} {model}")).1
    };
    assert!(notes("human-exome").contains("a fit already"));
    assert!(!notes("trinucleotide").contains("a fit already"));
}
