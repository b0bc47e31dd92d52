//! `call` on the command line: its tables, formats, errors and saved clusters.

use std::collections::HashMap;

use crate::support::{Folder, example, has_program, rows};

const CALL: &str = "call --intensities plain.tsv --markers markers.tsv --samples samples.tsv";

/// Simulated arrays, with the intensities unpacked as `plain.tsv`.
fn arrays() -> Folder {
    let folder = Folder::new();
    folder.run("simulate-intensities --set markers=120 --set samples=30 --set x_markers=0.2 -o .");
    let text = folder.program("gzip", "-dc intensities.tsv.gz").0;
    folder
        .write("plain.tsv", text.replacen("\nsnp2\tsample2\t", "\nsnp2\tsample2\tNaN\tNaN\n# ", 1));
    folder
}

fn genotypes(table: &str) -> HashMap<(String, String), String> {
    rows(table).iter().map(|row| ((row[0].into(), row[1].into()), row[2].into())).collect()
}

#[test]
fn the_table_is_the_same_however_the_input_was_saved() {
    let folder = arrays();
    let (clean, plain) = (folder.run(CALL), folder.text("plain.tsv"));
    assert!(clean.starts_with("snp\tsample\tgenotype\tconfidence\tp_aa\tp_ab\tp_bb\tbaf\tlrr\n"));
    assert!(clean.contains("\nsnp2\tsample2\tNC\t0.0000\tNA\tNA\tNA\tNA\tNA\n"));
    let spreadsheet = plain.replace('\t', ";").replace('\n', "\r\n\r\n").replacen(
        "snp;sample;a;b",
        "SNP Name;Sample ID;A;B",
        1,
    );
    let mut by_sample: Vec<_> = plain.lines().filter(|line| !line.starts_with('#')).collect();
    by_sample[1..]
        .sort_by_key(|line| line.split('\t').nth(1).unwrap()[6..].parse::<u32>().unwrap());
    for text in [format!("\u{feff}Plate 7\r\n{spreadsheet}"), by_sample.join("\n")] {
        folder.write("plain.tsv", text);
        assert!(folder.run(CALL) == clean);
    }
    folder
        .run(&format!("{CALL} --set block_markers=7 -o calls.json --marker-report markers.csv.gz"));
    let json: serde_json::Value = serde_json::from_str(&folder.text("calls.json")).unwrap();
    assert!(
        json.as_array()
            .unwrap()
            .iter()
            .map(|row| &row["genotype"])
            .eq(rows(&clean).iter().map(|row| row[2]))
    );
    assert_eq!(folder.program("gzip", "-dc markers.csv.gz").0.lines().count(), 121);
}

#[test]
fn bad_input_is_named_and_leaves_no_file() {
    let folder = arrays();
    let header = "snp\tsample\ta\tb\nm\ts\t1\t0\n";
    for (rest, words) in [
        ("n\ts\t1\t0\nm\ts\t0\t1\n", &["bad.tsv", "line 4", "repeated from line 2"][..]),
        ("n\ts\tone\t0\n", &["bad.tsv", "line 3", "not a number"]),
        ("n\ts\t1\t0\t5\n", &["line 3", "5 fields"]),
        ("n\ts\t1,234\t0\n", &["line 3", "thousands"]),
    ] {
        folder.write("bad.tsv", format!("{header}{rest}"));
        folder.fails("call --intensities bad.tsv -o out.bed --save-clusters c.hwc", 1, words);
    }
    folder.write("bad.tsv", "sample\tsex\nsample1\tQ\n");
    folder.fails(
        "call --intensities plain.tsv --samples bad.tsv",
        1,
        &["bad.tsv", "line 2", "sex"],
    );
    folder.fails("call --intensities markers.tsv", 1, &["markers.tsv", "snp, sample, a and b"]);
    folder.fails(&format!("{CALL} --clusters markers.tsv"), 1, &["not a hapweave cluster file"]);
    folder.fails(&format!("{CALL} --marker-report markers.tsv"), 2, &["overwrite"]);
    folder.fails(&format!("{CALL} --plot nothing -o out.tsv"), 2, &["no marker nothing"]);
    folder.fails(
        &format!("{CALL} --set alpha=1"),
        2,
        &["unknown parameter alpha", "min_confidence"],
    );
    folder.fails("simulate-intensities -o .", 2, &["there already"]);
}

#[test]
fn bcftools_and_plink_read_the_same_calls() {
    if !has_program("bcftools") || !has_program("plink1.9") {
        return;
    }
    let folder = arrays();
    // Out of order, and with each kind of allele.
    let markers = folder.text("markers.tsv");
    let mut lines: Vec<_> = markers.lines().map(|line| format!("{line}\t.\t.")).collect();
    lines[0] = "snp\tchrom\tpos\tallele_a\tallele_b\tstrand\tref".into();
    for (number, rest) in
        (1..).zip(["900000\tA\tG\t-\tC", "7\tA\tT\t.\t.", "8\t.\tG\t.\t.", "9\tT\tC\t.\t."])
    {
        lines[number] = format!("snp{number}\t1\t{rest}");
    }
    folder.write("markers.tsv", lines.join("\n"));
    let table = genotypes(&folder.run(&format!("{CALL} --marker-report report.tsv")));
    ["calls.vcf.gz", "calls.bcf", "calls.bed"]
        .iter()
        .for_each(|name| drop(folder.run(&format!("{CALL} -o {name}"))));

    let [text, binary] = ["calls.vcf.gz", "calls.bcf"]
        .map(|name| folder.program("bcftools", &format!("view -H -r 1,X,XY,Y,MT {name}")));
    assert!(text == binary && text.1.is_empty(), "{}", text.1);
    for record in [
        "snp1\tC\tT\t.\tPASS\tAB_BASES=A,G;SWAPPED",
        "snp2\tN\t<B>\t.\tPASS\tAB_BASES=A,T;PR",
        "snp3\tN\t<B>",
        "snp4\tT\tC\t.\tPASS\tAB_BASES=T,C;PR",
    ] {
        assert!(text.0.contains(record), "{record}");
    }
    folder.program(
        "plink1.9",
        "--bfile calls --keep-allele-order --recode A-transpose --hardy --out plink",
    );
    let queried = folder.program("bcftools", r"query -f %ID[\t%GT]\n calls.bcf").0;
    let traw = folder.text("plink.traw");
    let by_plink: HashMap<_, _> =
        rows(&traw).into_iter().map(|row| (row[1], row[6..].to_vec())).collect();
    for record in queried.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
        let names = if record[0] == "snp1" { ["BB", "AB", "AA"] } else { ["AA", "AB", "BB"] };
        for (sample, (&gt, &count)) in (1..).zip(record[1..].iter().zip(&by_plink[record[0]])) {
            let expected = &table[&(record[0].into(), format!("sample{sample}"))];
            let alternates = gt.matches('1').count() * if gt.len() == 1 { 2 } else { 1 };
            assert_eq!(if gt.contains('.') { "NC" } else { names[alternates] }, expected);
            assert_eq!(count.parse().map_or("NC", |count: usize| names[count]), expected);
        }
    }
    let (report, hardy) = (folder.text("report.tsv"), folder.text("plink.hwe"));
    let ours: HashMap<_, f64> = rows(&report)
        .iter()
        .filter(|row| row[1] == "1")
        .map(|row| (row[0], row[7].parse().unwrap()))
        .collect();
    let theirs = hardy
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row[0] == "1");
    // PLINK prints four digits.
    assert_eq!(
        theirs
            .filter(|row| (row[8].parse::<f64>().unwrap() / ours[row[1]] - 1.0).abs() < 0.005)
            .count(),
        ours.len()
    );
}

#[test]
fn predict_uses_known_bases_and_never_takes_allele_a_for_one() {
    let folder = Folder::with([example("panel.vcf.gz")]);
    let panel = folder.program("gzip", "-dc panel.vcf.gz").0;
    let sites = panel
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').take(5).collect::<Vec<_>>());
    let mut sites: Vec<_> = sites
        .filter(|site| ["AG", "GA", "CT", "TC"].contains(&&*site[3..].concat()))
        .step_by(20)
        .take(40)
        .collect();
    sites.dedup_by_key(|site| site[1]);
    assert_eq!(sites.len(), 40);
    folder.run("simulate-intensities --set markers=40 --set samples=20 -o .");
    let row = |(index, site): (usize, &Vec<&str>)| {
        let alleles = if index < 20 { [site[4], site[3]] } else { [".", "."] };
        format!("snp{}\t{}\t{}\t{}\n", index + 1, site[0], site[1], alleles.join("\t"))
    };
    folder.write(
        "markers.tsv",
        "snp\tchrom\tpos\tallele_a\tallele_b\n".to_owned()
            + &sites.iter().enumerate().map(row).collect::<String>(),
    );
    for calls in ["calls.vcf.gz", "calls.bed"] {
        folder.run(&format!(
            "call --intensities intensities.tsv.gz --markers markers.tsv -o {calls}"
        ));
        let notes = folder
            .run_with_notes(&format!(
                "predict --panel panel.vcf.gz --model ls-hom --targets {calls} -o out.bcf"
            ))
            .1;
        assert!(
            notes.contains("20 target sites swapped")
                && notes.contains("20 target sites other_alleles"),
            "{notes}"
        );
    }
}

#[test]
fn names_stay_text_in_plots_and_tables() {
    let folder = arrays();
    folder.write("plain.tsv", folder.text("plain.tsv").replace("snp1\t", "=../<b>&\t"));
    let table = folder.run("call --intensities plain.tsv --plot =../<b>& --plot-folder plots");
    let svg = folder.text("plots/%3D..%2F%3Cb%3E%26.svg");
    assert!(table.contains("\n'=../<b>&\tsample1\t") && svg.contains("=../&lt;b&gt;&amp;"));
    // Each sample, and the four keys of the legend.
    assert_eq!(svg.matches("<circle").count(), 34);
}

#[test]
fn a_marker_with_a_comma_can_be_plotted_beside_a_list() {
    let folder = arrays();
    folder.write("plain.tsv", folder.text("plain.tsv").replace("snp1\t", "a,b\t"));
    folder.run("call --intensities plain.tsv --plot a,b --plot snp2,snp3");
    for (file, name) in [("a%2Cb.svg", "a,b"), ("snp2.svg", "snp2"), ("snp3.svg", "snp3")] {
        assert!(folder.text(file).contains(&format!("{name} (pooled)")), "{file}");
    }
    folder.write("snp2.svg", folder.text("plain.tsv"));
    folder.fails("call --intensities snp2.svg --plot snp2,snp3", 2, &["would overwrite"]);
}

#[test]
fn known_genotypes_and_sexes_are_read_and_reported() {
    let folder = arrays();
    let samples = folder.text("samples.tsv");
    let wrong = if samples.contains("sample1\tM") { "female" } else { "male" };
    folder.write("samples.tsv", format!("sample\tsex\nsample1\t{wrong}\nabsent\tM\n"));
    let notes =
        folder.run_with_notes(&format!("{CALL} --known truth.tsv.gz --sample-report report.tsv")).1;
    assert!(
        notes.contains("conflicts with their signals: 1 (sample1)") && notes.contains("skipped: 1"),
        "{notes}"
    );
    let report = folder.text("report.tsv");
    assert!(
        rows(&report).iter().map(|row| row[6]).eq(rows(&samples).iter().map(|row| row[1])),
        "{report}"
    );
}

/// The fixture is never made again: every later version must load it.
#[test]
fn clusters_of_format_version_1_call_a_single_sample() {
    let fixture = |name: &str| format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let folder = Folder::with(["version-1.hwc", "version-1-sample.tsv"].map(fixture));
    let text = folder.text("version-1-sample.tsv");
    folder.write("one.tsv", format!("{text}new\tsample1\t900\t50\tNC\n"));
    let (calls, notes) =
        folder.run_with_notes("call --intensities one.tsv --clusters version-1.hwc");
    assert!(
        rows(&calls)
            .iter()
            .map(|row| row[2])
            .eq(rows(&folder.text("one.tsv")).iter().map(|row| row[4])),
        "{calls}"
    );
    assert!(notes.contains("1 markers have no saved clusters"), "{notes}");
    folder.fails(
        "call --intensities one.tsv --clusters version-1.hwc --caller m3",
        2,
        &["saved by pooled"],
    );
}
