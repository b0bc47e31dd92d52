//! Names that mean something to HTML, to a spreadsheet or to CSV stay text, and are read back.

use crate::{
    small_files::{printed, small_files},
    support::Folder,
};

const NAMES: [&str; 5] = ["<script>", "=1+1", "a,b\"c", "'=2", "5\""];

/// The small files, with the first samples, the markers, the populations and the transcripts renamed.
fn renamed() -> Folder {
    let folder = small_files();
    let files = [
        "panel.vcf",
        "doubts.vcf",
        "signals.tsv",
        "markers.tsv",
        "truth.tsv",
        "populations.tsv",
        "cds.fasta",
        "observed.tsv",
    ];
    for file in files {
        let rename = |word: &str| {
            let number =
                ["s", "rs", "pop", "t"].iter().find_map(|own| word.strip_prefix(own)?.parse().ok());
            match number.and_then(|number: usize| NAMES.get(number)) {
                Some(&"'=2") if file.ends_with(".tsv") => "''=2".to_owned(),
                Some(&"5\"") if file.ends_with(".tsv") => "\"5\"\"\"".to_owned(),
                name => name.map_or(word, |name| name).to_owned(),
            }
        };
        let text = folder.text(file);
        let words =
            text.split_inclusive(['\t', '\n', '>']).map(|word| word.split_at(word.len() - 1));
        folder.write(file, words.map(|(word, end)| rename(word) + end).collect::<String>());
    }
    folder
}

fn cells(text: &str, delimiter: u8) -> Vec<String> {
    let mut builder = csv::ReaderBuilder::new();
    let rows =
        builder.has_headers(false).delimiter(delimiter).from_reader(text.as_bytes()).into_records();
    rows.flat_map(|row| Vec::from_iter(row.unwrap().iter().map(String::from))).collect()
}

#[test]
fn every_table_keeps_them_as_text() {
    let folder = renamed();
    folder.write("=1+1", folder.text("tags.tsv"));
    let call = "call --intensities signals.tsv";
    for command in [
        "tag --panel panel.vcf --count 10 --method even -o",
        "tag --panel panel.vcf --count 2 --populations populations.tsv --accuracy",
        "evaluate --panel panel.vcf --tags =1+1 -o",
        "likelihood --panel panel.vcf --targets panel.vcf -o",
        "predict --panel panel.vcf --targets panel.vcf --site-report",
        &format!("{call} -o"),
        &format!("{call} --marker-report"),
        &format!("{call} --sample-report"),
        &format!("{call} --cluster-report"),
        &format!("{call} --save-intensities"),
        "multifilter --intensities signals.tsv --table samples -o",
        "concordance --calls truth.tsv --table hardy_weinberg_tests -o",
        "score --cds cds.fasta -o",
    ] {
        ["tsv", "csv", "json"]
            .iter()
            .for_each(|ending| _ = folder.run(&format!("{command} out.{ending}")));
        let json: serde_json::Value = serde_json::from_str(&folder.text("out.json")).unwrap();
        let values =
            json.as_array().unwrap().iter().flat_map(|row| row.as_object().unwrap().values());
        let named: Vec<_> =
            values.filter_map(|own| own.as_str()).filter(|own| NAMES.contains(own)).collect();
        assert!(named.contains(&"=1+1"), "{command}");
        for cells in [cells(&folder.text("out.tsv"), b'\t'), cells(&folder.text("out.csv"), b',')] {
            assert!(cells.iter().all(|cell| !cell.starts_with('=')), "{command}");
            let read = cells.iter().map(|cell| cell.strip_prefix('\'').unwrap_or(cell));
            assert_eq!(Vec::from_iter(read.filter(|own| NAMES.contains(own))), named, "{command}");
        }
    }
}

#[test]
fn our_own_files_give_the_same_names_back() {
    let folder = renamed();
    let call = "call --markers markers.tsv --intensities";
    let vcf = |inputs: &str| {
        folder.run(&format!("{call} {inputs} -o calls.vcf"));
        folder.text("calls.vcf")
    };
    let first = vcf("signals.tsv");
    assert!(first.contains(&format!("FORMAT\t{}\ts5", NAMES.join("\t"))));
    assert!(NAMES[..3].iter().all(|name| first.contains(&format!("\t{name}\tA\tG"))));
    for ending in ["tsv", "csv"] {
        folder.run(&format!(
            "{call} signals.tsv --save-intensities again.{ending} --sample-report own.{ending}"
        ));
        assert_eq!(vcf(&format!("again.{ending} --samples own.{ending}")), first);
    }
    for ending in ["tsv", "csv", "bed", "bcf"] {
        folder.run(&format!("{call} signals.tsv -o calls.{ending}"));
        let options = "--truth truth.tsv --markers markers.tsv";
        let (table, notes) =
            folder.run_with_notes(&format!("concordance --calls calls.{ending} {options}"));
        assert!(table.contains("autosomes\t3\t36\t"), "{ending}\n{table}{notes}");
    }
    let tag = "tag --panel panel.vcf --method even --count 9";
    folder.run(&format!("{tag} -o tags.csv"));
    printed(&folder, "sed -i 's/chrom,pos/c,p/' tags.csv");
    assert_eq!(folder.run(&format!("{tag} --include tags.csv")).matches("required").count(), 9);
    for changes in ["top.tsv", "top.csv", "top.vcf"] {
        folder.run(&format!("score --cds cds.fasta --top 30 -o {changes}"));
        let marked = folder.run(&format!("score --cds cds.fasta --observed {changes}"));
        assert_eq!(marked.matches("\t1\n").count(), folder.text("top.tsv").lines().count() - 1);
    }
}

#[test]
fn pages_plots_and_databases_escape_them() {
    let folder = renamed();
    folder.write("<script>", folder.text("tags.tsv"));
    folder.run("score --cds cds.fasta -o <script>.hws");
    for (command, file) in [
        ("evaluate --panel panel.vcf --tags <script> --report out.html", "out.html"),
        ("multifilter --intensities signals.tsv --report out.html", "out.html"),
        ("call --intensities signals.tsv --plot <script>", "%3Cscript%3E.svg"),
        (
            "score --cds cds.fasta --observed observed.tsv --model <script>.hws --plot out.svg",
            "out.svg",
        ),
    ] {
        folder.run(command);
        let text = folder.text(file);
        assert!(text.contains("&lt;script&gt;") && !text.contains("<script"), "{command}");
    }
    folder.run(
        "score --cds cds.fasta --set min_length=1 --peptides out.fasta --peff out.peff -o out.vcf",
    );
    for text in ["out.fasta", "out.peff", "out.vcf"].map(|file| folder.text(file)) {
        assert!(
            text.contains("%3D1+1") && text.contains("a%2Cb%22c") && !text.contains("a,b"),
            "{text}"
        );
    }
}
