//! The vendors' real files, against what the vendors' programs and a plain reading make of them.

use std::{collections::HashMap, fs};

use crate::{
    support::{Folder, real_data, rows},
    vendor_reports::{Points, saved},
};

const GTC: &str = "201142750001_R01C01";

/// Copies of the files of one format.
fn copies(format: &str) -> Option<Folder> {
    let files = fs::read_dir(real_data(&format!("intensities/formats/{format}"))?).unwrap();
    Some(Folder::with(files.map(|file| file.unwrap().path().to_str().unwrap().to_owned())))
}

fn number(text: &str) -> f32 {
    text.parse().unwrap_or(f32::NAN)
}

fn assert_same(found: &Points, expected: &Points, tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (key, expected) in expected {
        let close = |n: usize| {
            (found[key][n] - expected[n]).abs() <= tolerance
                || (found[key][n].is_nan() && expected[n].is_nan())
        };
        assert!(close(0) && close(1), "{key:?}: {:?} is not {expected:?}", found[key]);
    }
}

fn records(vcf: &str) -> impl Iterator<Item = Vec<&str>> {
    vcf.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}

#[test]
fn the_gtc_gives_the_vendors_intensities_and_alleles_with_either_manifest() {
    let Some(folder) = copies("gtc") else { return };
    let expected = folder.text(&format!("{GTC}.expected.tsv"));
    let columns = |first: usize| -> Points {
        let point = |row: &Vec<&str>| {
            ((row[0].into(), "NA12753".into()), [first, first + 1].map(|n| number(row[n])))
        };
        rows(&expected).iter().map(point).collect()
    };
    let vendor = folder.program("gzip", &format!("-dc {GTC}.vcf.gz")).0;
    let snps: Vec<_> =
        records(&vendor).filter(|own| own[3].len() == 1 && own[4].len() == 1).collect();
    assert_eq!(snps.len(), 1004);
    // The genome is not at hand, so the vendor's REF stands in for it.
    let bases = snps.iter().map(|own| format!("{}\t{}\t{}\t{}\n", own[2], own[0], own[1], own[3]));
    folder.write("ref.tsv", "snp\tchrom\tpos\tref\n".to_owned() + &bases.collect::<String>());
    folder.write("sex.tsv", "sample\tsex\nNA12753\tM\n");
    folder.write("renamed.dat", folder.bytes("small_manifest.bpm"));
    for manifest in ["small_manifest.bpm", "small_manifest.csv.gz", "renamed.dat"] {
        let inputs = format!("{GTC}.gtc --manifest {manifest}");
        assert_same(&saved(&folder, &inputs).0, &columns(3), 2e-6);
        assert_same(&saved(&folder, &format!("{inputs} --set raw=true")).0, &columns(1), 0.0);
        folder.run(&format!("call --intensities {inputs} -o plain.vcf"));
        folder.run(&format!(
            "call --intensities {inputs} --markers ref.tsv --samples sex.tsv -o ref.vcf"
        ));
        let [plain, with_ref] = ["plain.vcf", "ref.vcf"].map(|name| folder.text(name));
        let [plain, with_ref] = [&plain, &with_ref]
            .map(|vcf| records(vcf).map(|own| (own[2], own)).collect::<HashMap<_, _>>());
        let (mut called, mut agreeing) = (0, 0);
        for theirs in &snps {
            let (plain, ours) = (&plain[theirs[2]], &with_ref[theirs[2]]);
            assert_eq!(plain[..2], theirs[..2]);
            assert!(
                plain[3..5] == theirs[3..5] || [plain[4], plain[3]] == theirs[3..5],
                "{theirs:?}"
            );
            assert_eq!(ours[..5], theirs[..5]);
            let [ours, theirs] =
                [ours, theirs].map(|own| own[9].split(':').next().unwrap().replace("1/0", "0/1"));
            called += usize::from(!ours.contains('.') && !theirs.contains('.'));
            agreeing += usize::from(!ours.contains('.') && ours == theirs);
        }
        println!("{agreeing} of {called} calls agree");
        // One array alone, with no saved clusters, is the hardest case for a caller.
        assert!(called > 900 && agreeing as f64 > 0.97 * called as f64, "{agreeing} of {called}");
    }
}

#[test]
fn final_reports_are_joined_by_name() {
    let Some(folder) = copies("final_report") else { return };
    let names = ["37", "5", "58"].map(|number| format!("GENEVA_1M_HapMap_{number}.csv.gz"));
    let mut expected = Points::new();
    for text in names.iter().map(|name| folder.program("gzip", &format!("-dc {name}")).0) {
        let lines = text.lines().skip_while(|line| *line != "[Data]").skip(2);
        for row in lines.map(|line| line.split(',').collect::<Vec<_>>()) {
            expected.insert((row[0].into(), row[1].into()), [number(row[15]), number(row[16])]);
        }
    }
    assert_eq!(expected.len(), 3 * 3300);
    assert_same(&saved(&folder, ".").0, &expected, 0.0);
    assert_same(&saved(&folder, &names.join(" ")).0, &expected, 0.0);
}

#[test]
fn full_data_tables_give_their_x_and_y() {
    let Some(folder) = copies("full_data_table") else { return };
    for (name, count) in [("FullDataTable.txt", 100), ("example.genome.studio.report.txt", 705)] {
        let text = folder.text(name);
        let header: Vec<_> = text.lines().next().unwrap().split('\t').collect();
        let (marker, mut expected) =
            (header.iter().position(|&own| own == "Name").unwrap(), Points::new());
        for (row, (column, field)) in
            rows(&text).iter().flat_map(|row| header.iter().enumerate().map(move |own| (row, own)))
        {
            if let Some(sample) = field.strip_suffix(".X") {
                expected.insert(
                    (row[marker].into(), sample.into()),
                    [number(row[column]), number(row[column + 1])],
                );
            }
        }
        assert_eq!(expected.len(), count);
        // The saved table has six decimals.
        assert_same(&saved(&folder, name).0, &expected, 1e-6);
    }
}

#[test]
fn apt_summaries_give_their_two_rows_and_tetraploids_are_refused() {
    let Some(folder) = copies("apt") else { return };
    let birdseed =
        "GIGAS_g_GAINmixHapMapAffy2_GenomeWideEx_6_A03_31250.BIRDSEED.ALLELE_SUMMARY.TXT";
    for (name, count) in [(birdseed, 3300), ("AxiomGT1.summary.txt", 150)] {
        let text = folder.text(name);
        let lines: Vec<Vec<_>> = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| line.split('\t').collect())
            .collect();
        let mut expected = Points::new();
        for pair in lines.windows(2).filter(|pair| pair[1][0].ends_with("-B")) {
            for (column, cel) in lines[0].iter().enumerate().skip(1) {
                let key = (pair[1][0][..pair[1][0].len() - 2].into(), cel[..cel.len() - 4].into());
                expected.insert(key, [0, 1].map(|allele| number(pair[allele][column])));
            }
        }
        assert_eq!(expected.len(), count);
        assert_same(&saved(&folder, name).0, &expected, 0.0);
    }
    let axiom = "call --intensities AxiomGT1.summary.txt --manifest CsvAnnotationFile.v1.txt";
    let notes = folder.run_with_notes(&format!("{axiom} -o calls.vcf")).1;
    assert!(notes.contains("without exactly the two alleles"), "{notes}");
    assert!(folder.text("calls.vcf").contains("\tAX-86752740\tT\tC\t"));
    folder.write("samples.csv", copies("sample_sheet").unwrap().bytes("AX_sampletable.csv"));
    folder.fails(
        &format!("{axiom} --samples samples.csv"),
        1,
        &["samples.csv", "line 2", "polyploid", "4x"],
    );
    folder.fails(
        "call --intensities AxiomGT1.summary.txt --manifest samples.csv",
        1,
        &["sample sheet"],
    );
}

#[test]
fn the_idat_gives_the_published_sum_of_means() {
    let Some(folder) = copies("idat") else { return };
    let red = "4019585376_B_Red.idat.gz";
    folder.program("gzip", &format!("-dk {red}"));
    fs::rename(folder.path("4019585376_B_Red.idat"), folder.path("4019585376_B_Grn.idat")).unwrap();
    let file = folder.bytes("4019585376_B_Grn.idat");
    let entry = file[16..].chunks(10).find(|entry| entry[..2] == [102, 0]).unwrap();
    let start = usize::from_le_bytes(entry[2..].try_into().unwrap());
    let addresses =
        file[start..].as_chunks().0[..381_079].iter().map(|&own| u32::from_le_bytes(own));
    let manifest: String = addresses.map(|address| format!("m{address},1,{address}\n")).collect();
    folder.write("manifest.csv", format!("Name,Chr,AddressA_ID\n{manifest}"));
    let manifest = folder.path("manifest.csv");
    let (assay, source) = hapweave::io::read_intensities(
        &[folder.path(red)],
        Some(&manifest),
        &Default::default(),
        &hapweave::Context::new(),
    )
    .unwrap();
    let mut values = vec![0.0; 2 * 381_079];
    hapweave::data::IntensitySource::read(&source, &assay, 0..381_079, &mut values).unwrap();
    let means: Vec<_> =
        values.iter().step_by(2).filter(|mean| !mean.is_nan()).map(|&mean| mean as u64).collect();
    assert_eq!(
        (&*assay.samples[0], means.len(), means.iter().sum::<u64>()),
        ("4019585376_B", 381_070, 1_264_383_273)
    );
}

/// The vendor's come from its own cluster file, and ours from the 77 arrays alone.
#[test]
fn baf_and_lrr_follow_those_of_genomestudio() {
    let Some(folder) = copies("final_report") else { return };
    let set = real_data("intensities/hapmap_illumina1m").unwrap();
    for name in ["intensities.tsv.gz", "markers.tsv", "samples.tsv"] {
        folder.write(name, fs::read(format!("{set}/{name}")).unwrap());
    }
    let batch = folder.run("call --intensities intensities.tsv.gz --markers markers.tsv --samples samples.tsv --save-clusters all.hwc");
    let name = "GENEVA_1M_HapMap_5.csv.gz";
    let alone =
        folder.run(&format!("call --intensities {name} --markers markers.tsv --clusters all.hwc"));
    let text = folder.program("gzip", &format!("-dc {name}")).0;
    let theirs = text.lines().skip(11).map(|line| line.split(',').collect::<Vec<_>>());
    let theirs: HashMap<_, _> =
        theirs.map(|row| (row[0], [number(row[19]), number(row[20])])).collect();
    // The vendor's standard on X mixes the sexes, where ours is two copies.
    let markers = folder.text("markers.tsv");
    let chroms: HashMap<_, _> = rows(&markers).iter().map(|row| (row[0], row[1])).collect();
    for table in [&batch, &alone] {
        let ours = rows(table);
        let ours = ours.iter().filter(|row| row[1] == "NA06991_1" || row[1].contains("06991@"));
        let ours = ours.filter(|row| chroms[row[0]].parse::<u8>().is_ok());
        let pairs: Vec<_> =
            ours.map(|row| [[number(row[7]), number(row[8])], theirs[row[0]]]).collect();
        let correlation = |field: usize| {
            let mut moments = hapweave::stats::Moments::default();
            let known = pairs.iter().filter(|[a, b]| (a[field] + b[field]).is_finite());
            known.for_each(|[a, b]| moments.add(a[field].into(), b[field].into()));
            assert!(moments.count() > 1990.0);
            moments.correlation().unwrap()
        };
        println!("BAF {:.4}, LRR {:.4}", correlation(0), correlation(1));
        assert!(correlation(0) > 0.99 && correlation(1) > 0.88);
    }
}
