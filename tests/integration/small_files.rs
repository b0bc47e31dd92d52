//! A tiny file of every kind that is read, a command for each, and a shell to run them in.

use std::process::Command;

use crate::support::Folder;

pub const SAMPLES: usize = 12;

const FIT: &str = "--model markov -o /dev/null --haplotypes -";
const CALL: &str = "call --caller per-sample --intensities";

/// Each file, with a command that reads it as `{}` and prints what depends on it.
pub fn readers() -> Vec<(&'static str, String)> {
    let signals = format!("{CALL} {{}} -o /dev/null --save-intensities -");
    let markers = "-o /dev/null --marker-report -";
    vec![
        ("panel.vcf", format!("fit --panel {{}} {FIT}")),
        ("doubts.vcf", "predict --panel panel.vcf --targets {} --probabilities".into()),
        ("plink.map", "fit --panel panel.vcf --map {} -o /dev/null --rates -".into()),
        ("tags.tsv", "tag --panel panel.vcf --count 3 --include {}".into()),
        ("weights.tsv", "tag --panel panel.vcf --count 2 --weights {}".into()),
        ("populations.tsv", "tag --panel panel.vcf --count 2 --populations {}".into()),
        ("signals.tsv", signals.clone()),
        ("report.txt", signals),
        ("report.txt", format!("fit --panel {{}} --manifest markers.tsv {FIT}")),
        ("report.txt", format!("{CALL} signals.tsv --known {{}}")),
        ("markers.tsv", format!("{CALL} signals.tsv --markers {{}} {markers}")),
        (
            "samples.tsv",
            format!("{CALL} signals.tsv --samples {{}} -o /dev/null --sample-report -"),
        ),
        ("mask.tsv", format!("{CALL} signals.tsv --mask {{}}")),
        ("filters.json", format!("{CALL} signals.tsv --filters {{}}")),
        ("truth.tsv", "concordance --calls truth.tsv --truth {} | cut -f 3-".into()),
        ("report.txt", "concordance --calls truth.tsv --truth {} | cut -f 3-".into()),
        ("panel.vcf", "concordance --calls panel.vcf --truth {} | cut -f 3-".into()),
        ("cds.fasta", "score --cds {}".into()),
        ("genes.gtf", "score --genome cds.fasta --annotation {}".into()),
        ("observed.tsv", "score --cds cds.fasta --observed {}".into()),
        ("matrix.tsv", "score --cds cds.fasta --set matrix={}".into()),
    ]
}

/// A header and rows, with tabs in place of their spaces and spaces in place of `~`.
pub fn table(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    let lines = header.lines().map(String::from).chain(rows);
    lines.map(|line| line.replace(' ', "\t").replace('~', " ") + "\n").collect()
}

fn position_bp(site: usize) -> usize {
    10_500 + 1237 * site
}

fn allele(site: usize, haplotype: usize) -> usize {
    (haplotype * (site + 3) / 4 + site / 3) % 2
}

/// A row for each of three markers of each sample, from the two names, the genotype and the signals.
fn cells(row: impl Fn(String, [char; 2], [f64; 2]) -> String) -> impl Iterator<Item = String> {
    (0..3 * SAMPLES).map(move |cell| {
        let (marker, sample) = (cell % 3, cell / 3);
        let copies = (marker + sample) % 3;
        let signals = [[1300.5, 200.5], [800.5, 800.5], [200.5, 1300.5]][copies];
        let signals = signals.map(|signal| signal + (cell * 7 % 40) as f64);
        row(format!("rs{marker} s{sample}"), [['A', 'A'], ['A', 'B'], ['B', 'B']][copies], signals)
    })
}

fn each(count: usize, text: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(text).collect()
}

/// A folder with the files of [`readers`], and a HapMap dump of the panel.
pub fn small_files() -> Folder {
    let names = each(SAMPLES, |sample| format!("s{sample}")).join(" ");
    let calls = |site: usize, call: &dyn Fn(usize, usize) -> String| {
        each(SAMPLES, |sample| call(allele(site, 2 * sample), allele(site, 2 * sample + 1)))
            .join(" ")
    };
    let vcf = |step: usize, keys: &str, call: &dyn Fn(usize, usize) -> String| {
        let header =
            format!("##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {names}");
        let record = |site| {
            format!("20 {} rs{site} A G . . . {keys} {}", position_bp(site), calls(site, call))
        };
        table(&header, (0..10).step_by(step).map(record))
    };
    let shares = ["0.9,0.1,0", "0.1,0.8,0.1", "0,0.25,0.75"];
    let letters = |a: usize, b: usize| [a, b].map(|own| ["A", "G"][own]).concat();
    let dump =
        |site| format!("rs{site} A/G 20 {} + NA {}", position_bp(site), calls(site, &letters));
    let report = "[Header]\nGSGT~Version 2.0.4\nNum~SNPs 3\nNum~Samples 12\n[Data]\n\
                  SNP~Name Sample~ID Allele1~-~AB Allele2~-~AB GC~Score X Y";
    let files = [
        ("panel.vcf", vcf(1, "GT", &|a, b| format!("{a}|{b}"))),
        ("doubts.vcf", vcf(2, "GT:DS:GP", &|a, b| format!("{a}/{b}:0.5:{}", shares[a + b]))),
        (
            "dump.hmp.txt",
            table(&format!("rs# alleles chrom pos strand QCcode {names}"), each(10, dump)),
        ),
        (
            "plink.map",
            table("", each(10, |n| format!("20 rs{n} 0.{:02} {}", n * n, position_bp(n)))),
        ),
        ("tags.tsv", table("chrom pos", each(2, |n| format!("20 {}", position_bp(3 * n))))),
        ("weights.tsv", table("id weight", each(10, |n| format!("rs{n} {}", 1 + 150 * n)))),
        (
            "populations.tsv",
            table("sample population", each(SAMPLES, |n| format!("s{n} pop{}", n % 2))),
        ),
        (
            "signals.tsv",
            table("snp sample a b", cells(|names, _, [a, b]| format!("{names} {a} {b}"))),
        ),
        (
            "report.txt",
            table(report, cells(|names, [a, b], [x, y]| format!("{names} {a} {b} 0.8 {x} {y}"))),
        ),
        (
            "truth.tsv",
            table("snp sample genotype", cells(|names, [a, b], _| format!("{names} {a}{b}"))),
        ),
        (
            "markers.tsv",
            table(
                "snp chrom pos allele_a allele_b",
                each(3, |n| format!("rs{n} 20 {} A G", position_bp(n))),
            ),
        ),
        ("samples.tsv", table("sample sex", each(SAMPLES, |n| format!("s{n} {}", 1 + n % 2)))),
        ("mask.tsv", table("snp sample\nrs1 s1\nrs2 s5", [])),
        ("filters.json", "{\"min_confidence\": 0.9999}\n".into()),
        ("cds.fasta", ">t1\nATGGCTAAACGT\nGGTTAA\n>t2\nATGCCCGAGTAA\n".into()),
        ("genes.gtf", table("t1 x CDS 1 18 . + 0 transcript_id~\"t\";", [])),
        ("observed.tsv", table("id cds_position ref alt\nt1 4 G A\nt1 10 C T\nt2 5 C T", [])),
        ("matrix.tsv", table("A C G T\nA 0 1 4 2\nC 1 0 2 5\nG 6 2 0 1\nT 2 3 1 0", [])),
    ];
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

/// Runs a bash script in which `hapweave` is a command, and returns its status, output and errors.
pub fn shell(folder: &Folder, script: &str) -> (Option<i32>, String, String) {
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_hapweave"));
    let output = Command::new("bash")
        .args(["-o", "pipefail", "-c", &format!("PATH=\"$0:$PATH\"\n{script}")])
        .arg(program.parent().unwrap())
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

/// The output of a script that must succeed.
pub fn printed(folder: &Folder, script: &str) -> String {
    let (status, output, errors) = shell(folder, script);
    assert_eq!(status, Some(0), "{script}\n{errors}");
    output
}

/// Runs a script that must end with `status` and say `words`.
pub fn refused(folder: &Folder, script: &str, status: i32, words: &str) {
    let (found, _, errors) = shell(folder, script);
    assert!(found == Some(status) && errors.contains(words), "{script}\n{found:?}: {errors:.400}");
}

/// The command of [`readers`] that reads `file` first, for a file of the name `path`.
pub fn reading(file: &str, path: &str) -> String {
    let command = match file {
        "dump.hmp.txt" => format!("fit --panel {{}} {FIT}"),
        _ => readers().into_iter().find(|own| own.0 == file).unwrap().1,
    };
    format!("hapweave --threads 1 {}", command.replace("{}", path))
}
