//! Files as people save them, pack them and pipe them.

use std::io::Write;

use crate::small_files::{printed, readers, reading, refused, shell, small_files};

type Change = fn(&str) -> String;

#[test]
fn every_reader_takes_gzip_and_pipes() {
    let folder = small_files();
    for (file, command) in readers() {
        let run = |before: &str, path: &str| {
            printed(&folder, &format!("{before} hapweave {}", command.replace("{}", path)))
        };
        let plain = run("", file);
        assert!(plain.lines().count() > 1, "{command}");
        assert_eq!(run(&format!("gzip -c {file} > packed;"), "packed"), plain, "{command}");
        assert_eq!(run(&format!("gzip -c {file} |"), "-"), plain, "{command}");
        assert_eq!(run("", &format!("<(cat {file})")), plain, "{command}");
    }
    let fam = "awk 'NR > 1 { print \"f\", $1, 0, 0, $2, -9 }' samples.tsv |";
    let from_fam = printed(&folder, &format!("{fam} {}", reading("samples.tsv", "-")));
    assert_eq!(from_fam, printed(&folder, &reading("samples.tsv", "samples.tsv")));
}

#[test]
fn standard_input_can_be_read_once() {
    let script = "cat panel.vcf | hapweave predict --panel - --targets -";
    refused(&small_files(), script, 1, "another input has read it");
}

#[test]
fn archives_and_workbooks_are_named() {
    let folder = small_files();
    let starts: [(&[u8], &str); 4] = [
        (b"\xfd7zXZ\0", "xz"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (b"BZh9", "bzip2"),
        (b"PK\x03\x04", ".xlsx"),
    ];
    for ((file, _), (start, name)) in readers().into_iter().zip(starts.iter().cycle()) {
        folder.write("other", [*start, &[0; 40]].concat());
        refused(&folder, &reading(file, "other"), 1, name);
    }
    folder.run("fit --panel panel.vcf -o saved.hwm");
    for (pack, words) in [
        ("tar cz panel.vcf", "a tar archive"),
        ("gzip -c panel.vcf | gzip", "packed twice"),
        ("gzip -c saved.hwm", "packed twice"),
    ] {
        refused(&folder, &format!("{pack} > packed; {}", reading("panel.vcf", "packed")), 1, words);
    }
    let script = format!("mkdir all; cp other report.txt all; {}", reading("report.txt", "all"));
    refused(&folder, &script, 0, "skipped all/other: the file is compressed with xz");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = small_files();
    let others = [
        "methods",
        "--help",
        "power",
        "compare --panel panel.vcf --models markov --folds 2",
        "sample --panel panel.vcf --count 2",
        "likelihood --panel panel.vcf --targets panel.vcf",
        "evaluate --panel panel.vcf --tags tags.tsv",
        "multifilter --intensities signals.tsv",
    ];
    let readers = readers().into_iter().map(|(file, command)| command.replace("{}", file));
    for command in readers.chain(others.map(String::from)) {
        // The reader of descriptor 3 has gone before the command starts.
        let start = "exec 3> >(:); wait $!; hapweave";
        let command = command.split('|').next().unwrap();
        let (status, _, errors) = shell(&folder, &format!("{start} {command} >&3"));
        assert!(status == Some(0) && !errors.contains("error:"), "{command}\n{errors}");
        assert_eq!(shell(&folder, &format!("{start} {command} >&3 2>&3")).0, Some(0), "{command}");
    }
}

#[test]
fn other_spellings_give_the_same_result() {
    let folder = small_files();
    let cases: [(&str, Change); 14] = [
        ("plink.map", |text| text.replace("20\trs", "20.0\trs")),
        ("plink.map", |text| format!("A title\n{text}")),
        ("markers.tsv", |text| text.replace("\t20\t", "\t20.0\t")),
        ("samples.tsv", |text| text.replace("\t1\n", "\t1.0\n")),
        ("populations.tsv", |text| text.replace("s4\tpop", "s4\tPOP")),
        ("signals.tsv", |text| text.replace("\t13", "\t1,3")),
        ("signals.tsv", |text| text.replace('.', ",").replace("\t13", "\t1.3")),
        ("signals.tsv", |text| text.replace('.', ",").replace("\t13", "\t1\u{a0}3")),
        ("report.txt", |text| text.replace('\t', " ")),
        ("report.txt", |text| text.replace('\n', "\r")),
        ("dump.hmp.txt", |text| text.replace('\n', "\r")),
        ("dump.hmp.txt", |text| text.replace("rs#", "\"rs#\"").replace("GG", "\"GG\"")),
        ("genes.gtf", |text| text.replace("CDS", "\"CDS\"")),
        ("doubts.vcf", |text| text.replace("0.1,", "1e-1,").replace('\n', "\r\n")),
    ];
    for (file, change) in cases {
        let (text, other) = (folder.text(file), format!("other.{file}"));
        assert_ne!(change(&text), text);
        folder.write(&other, change(&text));
        let [found, wanted] = [&other, file].map(|path| printed(&folder, &reading(file, path)));
        assert_eq!(found, wanted, "{}", change(&text));
    }
}

#[test]
fn a_byte_order_mark_within_bgzf_is_dropped() {
    let folder = small_files();
    for file in ["panel.vcf", "dump.hmp.txt"] {
        let (mut blocks, packed) =
            (noodles_bgzf::io::Writer::new(Vec::new()), format!("{file}.gz"));
        write!(blocks, "\u{feff}{}", folder.text(file)).unwrap();
        folder.write(&packed, blocks.finish().unwrap());
        let [found, wanted] = [&packed, file].map(|path| printed(&folder, &reading(file, path)));
        assert_eq!(found, wanted);
    }
}

#[test]
fn a_bar_in_the_names_of_a_csv_file_does_not_split_them() {
    let folder = small_files();
    folder.write("bars.csv", folder.text("signals.tsv").replace('\t', ",").replace("rs", "gi|"));
    let [found, wanted] =
        ["bars.csv", "signals.tsv"].map(|path| printed(&folder, &reading("signals.tsv", path)));
    assert_eq!(found, wanted.replace("rs", "gi|"));
}

#[test]
fn what_could_be_misread_is_refused() {
    let folder = small_files();
    let cases: [(&str, Change, &str); 4] = [
        ("plink.map", |text| text.replacen("0.00", "n/a", 1), "line 1: cannot read"),
        ("weights.tsv", |text| text.replace("1051", "1,051"), "line 9: a comma"),
        ("report.txt", |text| text.replace('\t', " ").replace("s3", "s 3"), "with tabs"),
        ("report.txt", |text| text.replace('\t', " ").replace("GC", "New"), "with tabs"),
    ];
    for (file, change, words) in cases {
        folder.write("other", change(&folder.text(file)));
        refused(&folder, &reading(file, "other"), 1, words);
    }
}

#[test]
fn plink_files_keep_phenotypes_and_their_ref_is_provisional() {
    let folder = small_files();
    let fam: String = (0..12).map(|n| format!("f\ts{n}\t0\t0\t1\t{n}.5\n")).collect();
    folder.write("given.fam", &fam);
    folder.run("call --intensities signals.tsv --markers markers.tsv --samples given.fam -o x.bed");
    assert_eq!(folder.text("x.fam"), fam);
    for (panel, flagged) in [("x.bed", 3), ("panel.vcf", 0)] {
        let records = folder.run(&format!("predict --panel {panel} --targets doubts.vcf"));
        assert_eq!(records.matches(";PR\t").count(), flagged, "{records}");
    }
}

#[test]
fn small_numbers_keep_six_digits_in_tables() {
    let folder = small_files();
    let table = hapweave::Table::new().real("p", [0.0, 0.25, 1.234567e-4, 7.654321e-300]);
    hapweave::io::TableWriter::create(&folder.path("p.tsv")).unwrap().write(&table).unwrap();
    assert_eq!(folder.text("p.tsv"), "p\n0.000000\n0.250000\n1.23457e-4\n7.65432e-300\n");
}

#[test]
fn an_output_is_not_given_the_name_of_another_format() {
    for name in ["power.XLSX", "power.tsv.zst"] {
        small_files().fails(&format!("power -o {name}"), 2, &[name, "not written"]);
    }
}
