//! The vendors' text layouts, written from one simulation, and the BAF and LRR of the output.

use std::{collections::HashMap, fs};

use hapweave::{
    Context, Params, Registry,
    calling::{self, Batch, Calls},
    data::Assay,
    io, jobs,
};

use crate::support::{Folder, example, has_program, rows};

const HEADER: &str = "[Header]\nGSGT Version\t2.0.4\nProcessing Date\t1/2/2020 3:04 PM\nContent\t\town.bpm\nNum SNPs\t9\nTotal SNPs\t9\nNum Samples\t9\nTotal Samples\t9\n[Data]\n";

/// The two intensities of each marker and sample.
pub type Points = HashMap<(String, String), [f32; 2]>;

fn points(table: &str) -> Points {
    let point = |row: &Vec<&str>| {
        ((row[0].into(), row[1].into()), [2, 3].map(|n| row[n].parse().unwrap_or(f32::NAN)))
    };
    rows(table).iter().map(point).collect()
}

/// What `call` reads from some inputs, and its notes.
pub fn saved(folder: &Folder, inputs: &str) -> (Points, String) {
    let notes = folder
        .run_with_notes(&format!("call --save-intensities saved.tsv --intensities {inputs}"))
        .1;
    let table = folder.text("saved.tsv");
    fs::remove_file(folder.path("saved.tsv")).unwrap();
    (points(&table), notes)
}

/// A simulation, and its long table, which has all samples of one marker before the next.
fn simulated(markers: usize, samples: usize, more: &str) -> (Folder, String) {
    let folder = Folder::new();
    folder.run(&format!(
        "simulate-intensities --set markers={markers} --set samples={samples} {more} -o ."
    ));
    let table = folder.program("gzip", "-dc intensities.tsv.gz").0;
    (folder, table)
}

/// The rows of some samples as a Final Report, one sample after another.
fn final_report(all: &[Vec<&str>], samples: usize, wanted: std::ops::Range<usize>) -> String {
    let rows = wanted.flat_map(|sample| all[sample..].iter().step_by(samples));
    let rows = rows
        .map(|row| format!("{}\t[A/G]\tanimal\t{}\t-\t{}\t{}\r\n", row[3], row[1], row[0], row[2]));
    format!("{HEADER}Y\tSNP\tSample Name\tSample ID\tAllele1 - Top\tSNP Name\tX\r\n")
        + &rows.collect::<String>()
}

#[test]
fn every_layout_gives_the_same_calls_within_any_memory() {
    let (folder, table) = simulated(700, 40, "");
    let (all, call) =
        (rows(&table), "call --markers markers.tsv --samples samples.tsv --intensities");
    let expected = folder.run(&format!("{call} intensities.tsv.gz"));
    let across =
        |header: &str, name: &dyn Fn(&str) -> String, row: &dyn Fn(&[Vec<&str>]) -> String| {
            let names: String = all[..40].iter().map(|own| name(own[1])).collect();
            format!("{header}{names}\n") + &all.chunks(40).map(row).collect::<String>()
        };
    folder.write(
        "full.txt",
        across("Index\tName\tChr", &|name| format!("\t{name}.GType\t{name}.Y\t{name}.X"), &|own| {
            format!(
                "1\t{}\t1{}\n",
                own[0][0],
                own.iter().map(|row| format!("\tNC\t{}\t{}", row[3], row[2])).collect::<String>()
            )
        }),
    );
    let comments = "#%key=a value, with commas\n".repeat(3000) + "probeset_id";
    folder.write(
        "apt.txt",
        across(&comments, &|name| format!("\t{name}.CEL"), &|own| {
            let [a, b] =
                [2, 3].map(|n| own.iter().map(|row| format!("\t{}", row[n])).collect::<String>());
            format!("{0}-B{b}\nCN_{0}{a}\n{0}-A{a}\nx{0}-A{a}\nx{0}-B{a}\nx{0}-C{a}\n", own[0][0])
        }),
    );
    folder.write("one.txt", final_report(&all, 40, 0..40));
    folder.write(
        "joined.csv",
        (final_report(&all, 40, 0..7) + &final_report(&all, 40, 7..40)).replace('\t', ","),
    );
    fs::create_dir(folder.path("apt")).unwrap();
    fs::rename(folder.path("apt.txt"), folder.path("apt/summary.txt")).unwrap();
    folder.write("apt/calls.txt", "probeset_id\tsample1.CEL\nsnp1\t2\nsnp2\t-1\n");
    folder.write("apt/confidences.txt", "probeset_id\tsample1.CEL\nsnp1\t0.001\n");
    fs::create_dir(folder.path("each")).unwrap();
    (0..40)
        .for_each(|n| folder.write(&format!("each/{n:02}.txt"), final_report(&all, 40, n..n + 1)));
    folder.write("each/Sample_Map.txt", "Index\tName\tID\n1\ta\tb\n");
    for inputs in [
        "full.txt",
        "apt",
        "one.txt --threads 1",
        "one.txt --threads 5 --set memory_mb=0",
        "joined.csv",
        "each --set memory_mb=0",
    ] {
        assert!(folder.run(&format!("{call} {inputs}")) == expected, "{inputs}");
    }

    // A file that fails half way leaves nothing of itself.
    let broken = final_report(&all, 40, 0..40)
        .replace("\tsample3", "\tother")
        .replace("\tsnp9\t", "\tnew\t")
        + "1\t\t\ts\t\tm\tone\n";
    folder.write("each/20b.txt", broken);
    folder.fails(&format!("{call} each"), 1, &["20b.txt", "line 28011", "not a number"]);
    let (calls, notes) = folder.run_with_notes(&format!("{call} each --skip-unreadable"));
    assert!(calls == expected && notes.contains("skipped each/20b.txt"), "{notes}");
    folder.fails(
        &format!("{call} each/03.txt one.txt"),
        1,
        &["one.txt: line 2111", "snp1 of sample sample4", "03.txt: line 11"],
    );
    folder.fails(&format!("{call} each -o each/03.txt"), 2, &["overwrite"]);
}

#[test]
fn polar_logarithmic_and_four_base_signals_are_converted() {
    let (folder, table) = simulated(30, 10, "--set channels=4");
    let (all, expected) = (rows(&table), points(&table));
    let close = |name: &str| {
        let found = saved(&folder, name).0;
        found.len() == 300
            && expected.iter().all(|(key, own)| {
                (0..2).all(|n| (found[key][n] - own[n]).abs() < 1e-5 * (own[0] + own[1]))
            })
    };
    let polar = expected.iter().map(|((marker, sample), [x, y])| {
        format!("{marker}\t{sample}\t{}\t{}\n", y.atan2(*x) / std::f32::consts::FRAC_PI_2, x + y)
    });
    folder.write(
        "polar.txt",
        format!("{HEADER}SNP Name\tSample ID\tTheta\tR\n")
            + &polar.collect::<String>().replace('.', ","),
    );
    assert!(close("polar.txt"));
    folder.write("log.txt", "s.cel\tprobeset_id\n10\tm-A\n8\tm-B\n");
    let (found, notes) = saved(&folder, "log.txt");
    assert!(found[&("m".into(), "s".into())] == [1024.0, 256.0] && notes.contains("logarithms"));

    let bases = all.iter().map(|row| {
        format!("{}\t{}\t{}\t{}\t{}\t{}\n", row[0], row[1], row[4], row[3], row[5], row[2])
    });
    folder.write("bases.tsv", "snp\tsample\tA\tC\tG\tT\n".to_owned() + &bases.collect::<String>());
    folder.write(
        "tc.tsv",
        "snp\tchrom\tallele_a\tallele_b\n".to_owned()
            + &(1..=30).map(|n| format!("snp{n}\t1\tT\tC\n")).collect::<String>(),
    );
    folder.run("call --intensities bases.tsv --markers tc.tsv --save-intensities four.tsv");
    assert_eq!(folder.text("four.tsv").replace(".000000", ""), table);
    folder.fails("call --intensities bases.tsv", 1, &["A, C, G and T", "allele_a"]);
    folder.fails(
        "call --intensities polar.txt intensities.tsv.gz",
        1,
        &["intensities.tsv.gz", "channels"],
    );
}

#[test]
fn each_wrong_report_is_named_with_its_cause() {
    let folder = Folder::new();
    for (rest, words) in [
        ("", &["no data rows"][..]),
        ("SNP Name\tSample ID\tX\tY\n", &["no data rows"]),
        (
            "SNP Name\tSample ID\tAllele1 - Top\tAllele2 - Top\nm\ts\tA\tG\n",
            &["no intensities", "predict"],
        ),
        ("SNP Name\tX\tY\nm\t1\t0\n", &["lacks the column", "Sample ID"]),
        ("\ts1\ts2\nm\tAB\tBB\n", &["no intensities"]),
        ("SNP Name\tSample ID\tGType\tX\tY\nm\ts\tAAAB\t1\t0\n", &["line 11", "polyploid"]),
        ("SNP Name\tSample ID\tX\tY\tR\nm\ts\t1\t0\t1\nn\ts\t1\t0.", &["line 12", "truncated"]),
    ] {
        folder.write("report.txt", format!("{HEADER}{rest}"));
        folder.fails(
            "call --intensities report.txt -o calls.bcf",
            1,
            &[words, &["report.txt"]].concat(),
        );
    }
    folder.write("report.txt", format!("{HEADER}SNP Name\tSample ID\tX\tY\nm\ts\t1\t0\n"));
    assert!(saved(&folder, "report.txt").1.contains("may be cut short: 1 (report.txt)"));
}

#[test]
fn a_fam_file_gives_sexes_and_parents() {
    let (folder, _) = simulated(30, 3, "");
    let fam =
        "herd sample1\t0 0 1 -9\nherd sample2\t0 absent 2 -9\nherd sample3\tsample1 sample2 2 -9\n";
    for name in ["herd.fam", "pedigree.txt"] {
        folder.write(name, fam);
        let notes = folder
            .run_with_notes(&format!(
                "call --intensities intensities.tsv.gz --samples {name} -o calls.bed"
            ))
            .1;
        assert_eq!(folder.text("calls.fam"), fam.replace(' ', "\t"));
        assert!(
            notes.contains("of 90 genotypes")
                && notes.contains("of all that the samples' sexes have"),
            "{notes}"
        );
    }
}

#[test]
fn replicates_and_families_with_the_same_ids_are_told_apart() {
    let (folder, mut assay) = (Folder::new(), Assay::numbered(1, 4));
    assay.samples = ["a_1", "a_2", "b_1", "b_2"].map(String::from).into();
    folder.write("two.fam", "a 1 0 0 1 -9\na 2 1 0 2 -9\nb 1 0 0 2 -9\nb 2 0 1 1 -9\n");
    io::read_samples(&folder.path("two.fam"), &mut assay, &Context::new()).unwrap();
    assert_eq!(assay.parents(), [[None; 2], [Some(0), None], [None; 2], [None, Some(2)]]);
    assert_eq!(assay.subjects(), [0, 1, 2, 3]);
    folder
        .write("sheet.csv", "Sample_ID,SentrixBarcode_A,SentrixPosition_A\nx,a,1\ny,a,2\nx,b,1\n");
    io::read_samples(&folder.path("sheet.csv"), &mut assay, &Context::new()).unwrap();
    assert!(assay.samples == ["a_1", "y", "b_1", "b_2"] && assay.subjects() == [0, 1, 0, 3]);
}

fn complement(base: &str) -> &'static str {
    ["T", "G", "C", "A"]["ACGT".find(base).unwrap()]
}

/// The example's panel at some SNPs as `typed.vcf`, unphased, and as reports in each coding.
fn typed() -> Folder {
    let folder = Folder::with([example("panel.vcf.gz")]);
    let panel = folder.program("gzip", "-dc panel.vcf.gz").0;
    let mut sites: Vec<Vec<_>> = panel
        .lines()
        .filter(|line| !line.starts_with("##"))
        .map(|line| line.split('\t').take(29).collect())
        .collect();
    let header = sites.remove(0);
    sites.retain(|site| {
        site[3].len() + site[4].len() == 2
            && site[9..].iter().filter(|call| call.contains('1')).count() > 2
    });
    sites.dedup_by_key(|site| site[1]);
    let mut vcf = format!("##fileformat=VCFv4.2\n{}\n", header.join("\t"));
    let mut manifest = "Name,SNP,Chr,MapInfo,RefStrand\n".to_owned();
    let mut reports: HashMap<&str, Vec<String>> = HashMap::new();
    for (index, site) in sites.iter().step_by(3).take(150).enumerate() {
        // Allele A is the A or T, or else the C; on the TOP strand it is the A, or else the C.
        let plus = [site[3], site[4]];
        let design = if index % 2 == 0 { plus } else { plus.map(complement) };
        let a = usize::from("ATCG".find(design[1]) < "ATCG".find(design[0]))
            ^ usize::from(design[0] == complement(design[1]) && index % 4 == 1);
        let top = if "AC".contains(design[a]) { design } else { design.map(complement) };
        manifest += &format!(
            "m{index},[{}/{}],{},{},{}\n",
            design[a],
            design[1 - a],
            site[0],
            site[1],
            ["+", "-"][index % 2]
        );
        vcf +=
            &format!("{}\t{}\tm{index}\t{}\t{}\t.\t.\t.\tGT", site[0], site[1], site[3], site[4]);
        for (sample, call) in site.iter().enumerate().skip(9) {
            let copies = Some(call.matches('1').count()).filter(|_| (index + sample) % 37 > 0);
            vcf += copies.map_or("\t./.", |copies| ["\t0/0", "\t0/1", "\t1/1"][copies]);
            for (coding, letters) in [
                ("Plus", plus),
                ("Top", top),
                ("Design", design),
                ("AB", if a == 0 { ["A", "B"] } else { ["B", "A"] }),
            ] {
                let [first, second] =
                    copies.map_or(["-"; 2], |copies| [letters[copies.min(1)], letters[copies / 2]]);
                reports.entry(coding).or_default().push(format!(
                    "m{index}\t{}\t{first}\t{second}\t{}\t{}\n",
                    header[sample], site[0], site[1]
                ));
            }
        }
        vcf.push('\n');
    }
    for (coding, rows) in &reports {
        let columns =
            format!("SNP Name\tSample ID\tAllele1 - {coding}\tAllele2 - {coding}\tChr\tPosition\n");
        folder.write(
            &format!("{coding}.txt"),
            format!("{HEADER}{columns}") + &rows.rchunks(20).flatten().cloned().collect::<String>(),
        );
    }
    let matrix = reports["AB"].chunks(20).map(|own| {
        let own: Vec<Vec<_>> = own.iter().map(|row| row.split('\t').collect()).collect();
        format!(
            "{}{}\n",
            own[0][0],
            own.iter().map(|row| format!("\t{}{}|0.9", row[2], row[3])).collect::<String>()
        )
    });
    folder.write(
        "matrix.txt",
        format!("{HEADER}\t{}\n", header[9..].join("\t")) + &matrix.collect::<String>(),
    );
    folder.write("typed.vcf", vcf);
    folder.write("manifest.csv", manifest);
    folder
}

#[test]
fn a_report_of_genotypes_predicts_as_its_vcf_does() {
    let folder = typed();
    folder.run("fit --panel panel.vcf.gz --model ls-hom -o panel.hwm");
    let predicted = |targets: &str| {
        let vcf = folder.run(&format!("predict --panel panel.hwm --targets {targets}"));
        vcf.lines().filter(|line| !line.starts_with("##")).map(String::from).collect::<Vec<_>>()
    };
    let expected = predicted("typed.vcf");
    for report in ["Plus", "Top", "Design", "AB", "matrix"] {
        assert!(
            predicted(&format!("{report}.txt --manifest manifest.csv")) == expected,
            "{report}"
        );
    }
    assert!(predicted("Plus.txt") == expected);
    let notes = folder.run_with_notes("predict --panel panel.hwm --targets Top.txt").1;
    assert!(notes.contains("sites flipped") && !notes.contains("ambiguous_kept"), "{notes}");
    folder.fails(
        "predict --panel panel.hwm --targets matrix.txt",
        1,
        &["matrix.txt", "no positions", "--manifest"],
    );
    folder.write("SNP_Map.txt", folder.text("manifest.csv").replace(',', "\t"));
    assert!(predicted("matrix.txt") == expected);
    folder.fails(
        "predict --panel panel.hwm --targets matrix.txt -o SNP_Map.txt",
        2,
        &["overwrite"],
    );
}

#[test]
fn a_report_of_genotypes_fits_as_its_vcf_does() {
    let folder = typed();
    let sampled = |panel: &str| {
        folder.run(&format!("fit --panel {panel} --model ls-hom -o typed.hwm"));
        folder.run("sample --panel typed.hwm --count 6")
    };
    // The genome has each site's REF, and nothing else.
    let (vcf, mut genome) = (folder.text("typed.vcf"), Vec::new());
    let sites = &rows(&vcf)[1..];
    for site in sites {
        genome.resize(site[1].parse::<usize>().unwrap() - 1, b'N');
        genome.extend(site[3].bytes());
    }
    folder.write("genome.fa", [format!(">{}\n", sites[0][0]).into_bytes(), genome].concat());
    assert!(
        sampled("Top.txt --manifest manifest.csv --reference genome.fa") == sampled("typed.vcf")
    );

    // A and B alone serve where the panel and the targets are of one array.
    sampled("AB.txt");
    let notes = folder.run_with_notes("predict --panel typed.hwm --targets AB.txt").1;
    assert!(notes.contains(&format!("{} target sites matched", sites.len())), "{notes}");
}

#[test]
fn a_report_gives_the_known_genotypes_of_its_table() {
    let (folder, _) = simulated(50, 20, "");
    let truth = folder.program("gzip", "-dc truth.tsv.gz").0;
    let known = |name: &str| {
        let mut files = jobs::ArrayFiles::default();
        (files.intensities, files.known) =
            (vec![folder.path("intensities.tsv.gz")], Some(folder.path(name)));
        files.markers = Some(folder.path("tc.tsv"));
        files.open(None, &Params::new(), &Context::new()).unwrap().0.known
    };
    folder.write(
        "tc.tsv",
        "Name\tChromosome\tSNP\n".to_owned()
            + &(1..=50).map(|n| format!("snp{n}\t1\t[T/C]\n")).collect::<String>(),
    );
    let codes: HashMap<_, _> = rows(&truth)
        .iter()
        .map(|row| ((row[0].to_owned(), row[1].to_owned()), row[2].matches('B').count() as i8))
        .collect();
    let across = |cell: &dyn Fn(String) -> String| {
        (1..=20).map(|n| format!("\t{}", cell(format!("sample{n}")))).collect::<String>()
    };
    let calls = (1..=50).map(|n| {
        format!(
            "snp{n}{}\n",
            across(&|sample| codes.get(&(format!("snp{n}"), sample)).unwrap_or(&-1).to_string())
        )
    });
    folder.write(
        "calls.txt",
        format!("probeset_id{}\n", across(&|sample| sample + ".CEL")) + &calls.collect::<String>(),
    );
    assert!(known("calls.txt") == known("truth.tsv.gz"));
    for (coding, b) in [("AB", "B"), ("Top", "G")] {
        let body: String = rows(&truth)
            .iter()
            .map(|row| {
                format!("{}\t{}\t{}\t{}\n", row[1], row[0], &row[2][..1], &row[2][1..])
                    .replace('B', b)
            })
            .collect();
        folder.write(
            "known.txt",
            format!("{HEADER}Sample ID\tSNP Name\tAllele1 - {coding}\tAllele2 - {coding}\n{body}"),
        );
        assert!(known("known.txt") == known("truth.tsv.gz") && known("known.txt").len() > 900);
    }
}

#[test]
fn baf_and_lrr_show_a_deletion_with_every_caller() {
    let (context, registry) = (Context::new(), Registry::new());
    let mut arrays =
        calling::simulate(&Params::new().with("markers", 400).parse().unwrap(), &context).unwrap();
    arrays
        .channels
        .iter_mut()
        .for_each(|own| own.slice_mut(ndarray::s![..40, 0]).mapv_inplace(|signal| signal / 2.0));
    let median = |values: &mut dyn Iterator<Item = f32>| {
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_by(f32::total_cmp);
        values[values.len() / 2]
    };
    for caller in ["pooled", "m3", "contrast", "mixture", "per-sample"] {
        let (mut calls, params) = (Calls::default(), Params::new().with("caller", caller));
        let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
        jobs::call(batch, &registry, &params, &mut [&mut calls], &context).unwrap();
        let [baf, lrr] = calls.ratios().unwrap();
        for copies in 0..3 {
            let [baf, lrr] = [baf, lrr].map(|own| {
                median(
                    &mut own
                        .iter()
                        .zip(&arrays.genotypes)
                        .filter(|own| *own.1 == copies)
                        .map(|own| *own.0),
                )
            });
            assert!(
                (baf - f32::from(copies) / 2.0).abs() < 0.02 && lrr.abs() < 0.03,
                "{caller}: {baf} {lrr}"
            );
        }
        let halved = median(&mut (0..40).map(|marker| lrr[(marker, 0)]));
        assert!((-1.2..-0.8).contains(&halved), "{caller}: {halved}");
    }
}

#[test]
fn every_format_has_the_same_baf_and_lrr() {
    if !has_program("bcftools") {
        return;
    }
    let (folder, _) = simulated(40, 20, "");
    let markers = (1..=40).map(|n| format!("snp{n}\t1\t{n}\tA\tG\t{}\n", ["A", "G"][n % 2]));
    folder.write(
        "markers.tsv",
        "snp\tchrom\tpos\tallele_a\tallele_b\tref\n".to_owned() + &markers.collect::<String>(),
    );
    let call = "call --intensities intensities.tsv.gz --markers markers.tsv";
    let table = folder.run(call);
    for name in ["calls.vcf", "calls.bcf"] {
        folder.run(&format!("{call} -o {name}"));
        let queried =
            folder.program("bcftools", &format!(r"query -H -f [%REF\t%BAF\t%LRR\n] {name}")).0;
        let queried: Vec<_> =
            rows(&queried).into_iter().filter(|row| ["A", "G"].contains(&row[0])).collect();
        assert_eq!(queried.len(), 800);
        for (theirs, ours) in queried.iter().zip(rows(&table)) {
            let [baf, lrr, of_b, own] =
                [theirs[1], theirs[2], ours[7], ours[8]].map(|text| text.parse::<f32>().unwrap());
            assert!(
                (baf - if theirs[0] == "G" { 1.0 - of_b } else { of_b }).abs() < 2e-4
                    && (lrr - own).abs() < 2e-4
            );
        }
    }
    folder.run(&format!("{call} --set baf_lrr=false -o plain.vcf"));
    assert!(
        !folder.text("plain.vcf").contains("LRR")
            && !folder.run(&format!("{call} --set baf_lrr=false")).contains("lrr")
    );
}

#[test]
fn a_manifest_lets_every_marker_of_a_report_be_compared() {
    let folder = typed();
    let compared = |report: &str| {
        let command =
            format!("concordance --calls {report}.txt --truth typed.vcf --markers manifest.csv");
        folder.run(&command).replace(report, "")
    };
    assert_eq!([compared("Top"), compared("Design")], [compared("AB"), compared("AB")]);
}

#[test]
fn saturation_is_judged_on_raw_values() {
    let folder = Folder::new();
    let row = |cell: usize| {
        let (a, raw) = (cell % 3, if cell == 7 { 65535 } else { 900 });
        format!(
            "m{}\ts{}\t{a}\t{}\t{}\t{}\n",
            cell / 20,
            cell % 20,
            2 - a,
            100 + a * raw,
            1900 - a * 900
        )
    };
    let rows: String = (0..800).map(row).collect();
    folder.write("report.txt", format!("{HEADER}SNP Name\tSample ID\tX\tY\tX Raw\tY Raw\n{rows}"));
    let notes = folder.run_with_notes("call --intensities report.txt --set saturation=60000").1;
    assert!(notes.contains("saturated 1"), "{notes}");
}
