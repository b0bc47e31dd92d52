//! `multifilter`, `concordance` and the filters of `call`, from the command line.

use crate::support::{Folder, has_program, real_data, rows};

const ARRAYS: &str = "--intensities intensities.tsv.gz --markers markers.tsv --samples samples.tsv";

fn arrays() -> Folder {
    let folder = Folder::new();
    folder.run("simulate-intensities --set markers=300 --set samples=60 --set noise=0.25 --set x_markers=0.1 -o .");
    folder
}

fn column<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let index = table.lines().next().unwrap().split('\t').position(|own| own == name).unwrap();
    rows(table).into_iter().map(|row| row[index]).collect()
}

/// The line that states conversion, call rate and concordance.
fn figures(notes: &str) -> &str {
    notes.lines().find(|line| line.contains("markers converted; call rate")).unwrap()
}

#[test]
fn call_applies_the_saved_set_and_gives_its_figures() {
    let folder = arrays();
    folder.write("mask.csv", "SNP,Sample\r\nsnp1,sample2\r\nsnp5,\r\nnone,sample1\r\n");
    let (table, stated) = folder.run_with_notes(&format!(
        "multifilter {ARRAYS} --caller m3 --mask mask.csv --set min_intensity=0.3 --truth truth.tsv.gz \
         --frequency 0.01 --relative-risk 4 --set min_marker_call_rate=0.95,0.98 --save-filters set.json --table recommended"
    ));
    let apply = format!("call {ARRAYS} --mask mask.csv --filters set.json");
    let (calls, notes) = folder.run_with_notes(&format!("{apply} --marker-report quality.tsv"));
    assert_eq!(figures(&notes), figures(&stated));
    assert!(notes.contains("masked 61") && notes.contains("skipped: 1"), "{notes}");
    let called = column(&calls, "genotype").into_iter().filter(|&own| own != "NC").count();
    assert_eq!(column(&table, "called"), [called.to_string()]);

    let quality = folder.text("quality.tsv");
    let filtered = column(&quality, "status")
        .into_iter()
        .filter(|own| !["ok", "no_calls"].contains(own))
        .count();
    folder.run(&format!("{apply} -o calls.vcf"));
    let vcf = folder.text("calls.vcf");
    let records: Vec<_> = vcf.lines().filter(|line| line.contains("\tFILTERED\t")).collect();
    assert!(filtered > 0 && records.len() == filtered);
    assert!(
        records.iter().flat_map(|line| line.split('\t').skip(9)).all(|call| call.contains(".:.:."))
    );
    if has_program("bcftools") {
        folder.run(&format!("{apply} -o calls.bcf"));
        let kept = folder.program("bcftools", "view -H -f FILTERED calls.bcf").0;
        assert_eq!(kept.lines().count(), filtered);
    }
}

#[test]
fn the_report_is_self_contained_and_keeps_names_as_text() {
    let folder = arrays();
    let batches = (1..=60).map(|own| format!("sample{own}\tF\t<script>{}\n", own % 2));
    folder.write("samples.tsv", format!("sample\tsex\tbatch\n{}", batches.collect::<String>()));
    folder.run(&format!("multifilter {ARRAYS} --truth truth.tsv.gz --report study.html"));
    let page = folder.text("study.html");
    for heading in
        ["Recommended filters", "The frontier", "Power", "Samples", "Sex", "Batches", "Markers"]
    {
        assert!(page.contains(&format!("<h2>{heading}</h2>")), "{heading}");
    }
    assert!(page.matches("<svg").count() >= 13 && page.contains("&lt;script&gt;1"));
    assert!(["<script", "src=", "href="].iter().all(|word| !page.contains(word)));
}

#[test]
fn concordance_of_a_worked_case() {
    let folder = Folder::new();
    let table = |markers: &[(&str, &str)]| {
        let lines = markers.iter().flat_map(|(snp, genotypes)| {
            genotypes
                .split(' ')
                .enumerate()
                .map(move |(sample, own)| format!("{snp}\ts{sample}\t{own}\n"))
        });
        format!("snp\tsample\tgenotype\n{}", lines.collect::<String>())
    };
    folder.write(
        "truth.tsv",
        table(&[("common", "AA AA AB AB BB NC"), ("rare", "BB BB BB BB BB AB")]),
    );
    folder.write(
        "calls.tsv",
        table(&[("common", "BB AA AB NC BB AA"), ("rare", "AB BB BB BB BB AB")]),
    );
    let found = folder.run("concordance --calls calls.tsv --truth truth.tsv");
    assert_eq!(
        rows(&found).iter().map(|row| row[2..].join(" ")).collect::<Vec<_>>(),
        [
            "autosomes 2 11 0.909091 0.800000 2 1 4 3 2 0",
            "maf>=0.1 1 5 0.800000 0.750000 1 1 3 2 1 0",
            "maf<0.1 1 6 1.000000 0.833333 1 0 1 1 1 0"
        ]
    );
    let strict =
        folder.run("concordance --calls calls.tsv --truth truth.tsv --set opposite_limit=1");
    assert_eq!(column(&strict, "markers_left_out"), ["1", "1", "0"]);

    // The same truth by place, with REF as allele B and on the other strand.
    folder.write(
        "markers.tsv",
        "snp\tchrom\tpos\tallele_a\tallele_b\ncommon\t1\t5\tA\tG\nrare\t1\t9\tA\tC\n",
    );
    folder.write(
        "truth.vcf",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts0\ts1\ts2\ts3\ts4\ts5\n\
         chr1\t5\t.\tG\tA\t.\t.\t.\tGT\t1/1\t1/1\t0/1\t1|0\t0/0\t./.\n\
         chr1\t9\t.\tT\tG\t.\t.\t.\tGT\t1/1\t1/1\t1/1\t1/1\t1/1\t0/1\n",
    );
    let by_bases =
        folder.run("concordance --calls calls.tsv --truth truth.vcf --markers markers.tsv");
    assert_eq!(by_bases.replace("truth.vcf", "truth.tsv"), found);
    folder.fails("concordance --calls calls.tsv truth.vcf", 1, &["truth.vcf", "allele_a"]);
}

#[test]
fn every_format_of_the_same_calls_agrees() {
    let folder = arrays();
    for name in ["calls.tsv", "calls.bcf", "calls.bed"] {
        folder.run(&format!("call {ARRAYS} -o {name}"));
    }
    let calls = folder.text("calls.tsv");
    let lines = rows(&calls).into_iter().map(|row| {
        let alleles = row[2].replace("NC", "--");
        format!("{}\t{}\t{}\t{}\n", row[0], row[1], &alleles[..1], &alleles[1..])
    });
    let header =
        "[Header]\nGSGT Version\t2.0.4\n[Data]\nSNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB\n";
    folder.write("report.txt", header.to_owned() + &lines.collect::<String>());
    let table = folder.run("concordance --calls calls.tsv calls.bcf calls.bed report.txt --markers markers.tsv --samples samples.tsv");
    assert!(rows(&table).len() >= 6 * 5);
    assert!(
        ["concordance", "call_rate"]
            .iter()
            .flat_map(|name| column(&table, name))
            .all(|own| own == "1.000000")
    );
}

#[test]
fn hardy_weinberg_tests_are_those_of_plink_in_each_population() {
    if !has_program("plink1.9") {
        return;
    }
    let folder = arrays();
    folder.run(&format!("call {ARRAYS} -o calls.bed"));
    let groups = (1..=60).map(|own| format!("sample{own}\t{}\n", ["north", "south"][own % 2]));
    folder.write("groups.tsv", format!("sample\tpopulation\n{}", groups.collect::<String>()));
    folder.write(
        "south.txt",
        (1..=60).step_by(2).map(|own| format!("sample{own} sample{own}\n")).collect::<String>(),
    );
    folder.program("plink1.9", "--bfile calls --keep south.txt --chr 1 --hardy --out south");
    let ours = folder
        .run("concordance --calls calls.bed --samples groups.tsv --table hardy_weinberg_tests");
    let (ours, theirs) = (rows(&ours), folder.text("south.hwe"));
    let mut compared = 0;
    for fields in theirs.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace())) {
        if let Some(row) = ours.iter().find(|row| row[1] == fields[1] && row[2] == "south") {
            let [own, other] = [row[6], fields[8]].map(|own| own.parse::<f64>().unwrap());
            assert!((own / other - 1.0).abs() < 0.01, "{row:?} {fields:?}");
            compared += 1;
        }
    }
    assert!(compared > 200);
}

#[test]
fn bad_input_names_its_cause_and_leaves_nothing() {
    let folder = arrays();
    folder.write("strangers.tsv", "snp\tsample\tgenotype\nsnp1\tnobody\tAA\n");
    folder.write("wells.tsv", "snp\twell\nsnp1\tsample1\n");
    folder.write("twice.tsv", "snp\tsample\tgenotype\nsnp1\ts\tAA\nsnp1\ts\tAB\n");
    folder.write("digits.tsv", "snp\tsample\tgenotype\nsnp1\ts\t2\n");
    let multifilter =
        format!("multifilter {ARRAYS} --report study.html --save-filters set.json -o sets.tsv");
    for (arguments, status, words) in [
        ("--set min_confidence=0.5,2", 2, &["min_confidence", "from 0 to 1"][..]),
        ("--set error_from=trios", 2, &["no call has trios"]),
        ("--set min_hwe=0", 2, &["min_hwe_p", "saturation"]),
        ("--frequency 0.1,0.2", 2, &["frequency"]),
        ("--truth strangers.tsv", 1, &["strangers.tsv", "no sample is like sample1"]),
        ("--truth twice.tsv", 1, &["twice.tsv", "line 3", "repeated"]),
        ("--truth digits.tsv", 1, &["line 2", "not AA, AB, BB or NC"]),
        ("--mask strangers.tsv", 1, &["strangers.tsv", "no masked feature"]),
        ("--mask wells.tsv", 1, &["wells.tsv", "snp and sample"]),
        ("--set max_cluster_sd=0", 1, &["no filter set converts"]),
    ] {
        folder.fails(&format!("{multifilter} {arguments}"), status, words);
    }
    folder.fails(&format!("multifilter {ARRAYS} --report markers.tsv"), 2, &["overwrite"]);
    folder.fails("concordance --calls twice.tsv -o twice.tsv", 2, &["overwrite"]);
    folder.fails(
        &format!("call {ARRAYS} --filters markers.tsv -o calls.tsv"),
        1,
        &["markers.tsv", "--save-filters"],
    );
}

#[test]
fn real_arrays_give_the_published_scores_and_the_stated_figures() {
    let Some(data) = real_data("intensities/hapmap_illumina1m") else { return };
    let names =
        ["intensities.tsv.gz", "markers.tsv", "samples.tsv", "truth.tsv.gz", "vendor_calls.tsv.gz"];
    let folder = Folder::with(names.map(|name| format!("{data}/{name}")));
    let table = folder
        .run("concordance --calls vendor_calls.tsv.gz --truth truth.tsv.gz --markers markers.tsv");
    let rare = rows(&table).into_iter().find(|row| row[2] == "maf<0.05").unwrap();
    assert_eq!(rare[9..12], ["761", "750", "7"]);

    let (sets, stated) = folder.run_with_notes(&format!(
        "multifilter {ARRAYS} --frequency 0.01 --relative-risk 4 --save-filters set.json"
    ));
    assert!(rows(&sets).len() > 1000 && stated.contains("measured by trios"));
    let notes = folder.run_with_notes(&format!("call {ARRAYS} --filters set.json -o calls.bed")).1;
    assert_eq!(figures(&notes), figures(&stated));
}

#[test]
fn a_truth_with_its_alleles_exchanged_is_refused() {
    let folder = arrays();
    let calls = folder.run("call --intensities intensities.tsv.gz");
    folder.write("other.tsv", calls.replace("\tAA\t", "\tbb\t").replace("\tBB\t", "\taa\t"));
    folder.fails(
        "multifilter --intensities intensities.tsv.gz --truth other.tsv",
        1,
        &["agree with the truth"],
    );
}
