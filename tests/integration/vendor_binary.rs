//! GTC, IDAT and BPM files that the tests write themselves, with what the real ones lack: several
//! transforms, two-bead assays and both colours.

use std::fs;

use hapweave::{Context, ErrorKind, io};
use rand::RngExt;

use crate::{
    support::{Folder, rows},
    vendor_reports::saved,
    vendor_writers::{MARKERS, TRANSFORMS, bpm, csv, design, gtc, idat, raw},
};

/// Both manifests, and three arrays in `gtc` and in `idat/200`.
fn scanned() -> Folder {
    let folder = Folder::new();
    ["gtc", "idat/200"].iter().for_each(|name| fs::create_dir_all(folder.path(name)).unwrap());
    folder.write("array.bpm", bpm(MARKERS, "diploid"));
    folder.write("array.csv", csv());
    for sample in 0..3 {
        folder.write(
            &format!("gtc/200_R0{sample}.gtc"),
            gtc(&format!("s{sample}"), sample, 2, &TRANSFORMS),
        );
        folder.write(&format!("idat/200/200_R0{sample}_Red.idat"), idat(sample, 0));
        folder.write(&format!("idat/200/200_R0{sample}_Grn.idat"), idat(sample, 1));
    }
    folder
}

#[test]
fn each_marker_takes_its_own_transform_or_else_stays_raw() {
    let folder = scanned();
    let (normalised, _) = saved(&folder, "gtc --manifest array.bpm");
    let (plain, notes) = saved(&folder, "gtc --manifest array.csv");
    assert!(
        notes.contains("raw intensities are used") && notes.contains(": 3 (200_R00"),
        "{notes}"
    );
    assert!(normalised[&("m0".into(), "s1".into())][0].is_nan());
    for (marker, sample) in
        (1..MARKERS).flat_map(|marker| (0..3).map(move |sample| (marker, sample)))
    {
        let (key, [x, y]) =
            ((format!("m{marker}"), format!("s{sample}")), raw(marker, sample).map(f32::from));
        assert_eq!(plain[&key], [x, y]);
        // Undo the transform.
        let [offset_x, offset_y, scale_x, scale_y, shear, theta] = TRANSFORMS[design(marker).2];
        let q = normalised[&key][1] * scale_y;
        let p = normalised[&key][0] * scale_x + shear * q;
        let back = [
            p * theta.cos() - q * theta.sin() + offset_x,
            p * theta.sin() + q * theta.cos() + offset_y,
        ];
        assert!((back[0] - x).abs() < 0.01 && (back[1] - y).abs() < 0.01, "{key:?}");
    }

    let mut transforms = TRANSFORMS;
    transforms[2][3] = 0.0;
    folder.write("gtc/200_R01.gtc", gtc("s1", 1, 2, &transforms));
    let (calls, notes) = folder.run_with_notes("call --intensities gtc --manifest array.bpm");
    assert!(notes.contains("zero scale, whose markers get no calls: 1 (200_R01)"), "{notes}");
    for row in rows(&calls).iter().filter(|row| row[0] != "m0") {
        let unscaled = row[1] == "s1" && design(row[0][1..].parse().unwrap()).2 == 2;
        assert!((row[4] == "NA") == unscaled && (row[2] == "NC" || !unscaled), "{row:?}");
    }
}

#[test]
fn idat_pairs_give_each_assay_its_beads_and_a_sheet_names_them() {
    let folder = scanned();
    let sheet = "[Header],,,\r\nProject Name,trial,,\r\n[Manifests],,,\r\nA,own.bpm\r\n[Data],,,\r\n\
        Sample_ID,SentrixBarcode_A,SentrixPosition_A,Sample_Plate,Gender,Parent1,Parent2\r\n\
        calf,200,R02,P1,Female,cow,bull\r\ncow,200,R00,P1,Female,,\r\nbull,200,R01,P2,Male,,\r\n";
    folder.write("sheet.csv", sheet);
    for manifest in ["array.bpm", "array.csv"] {
        let (points, _) =
            saved(&folder, &format!("idat --manifest {manifest} --samples sheet.csv"));
        assert!(points[&("m0".into(), "cow".into())][0].is_nan());
        for (sample, name) in ["cow", "bull", "calf"].into_iter().enumerate() {
            assert!((1..MARKERS).all(|marker| points[&(format!("m{marker}"), name.into())]
                == raw(marker, sample).map(f32::from)));
        }
    }
    for inputs in ["idat", "gtc", "gtc idat"] {
        folder.run(&format!(
            "call --intensities {inputs} --manifest array.bpm --samples sheet.csv -o calls.bed"
        ));
        assert_eq!(
            folder.text("calls.fam"),
            "cow\tcow\t0\t0\t2\t-9\ncow\tbull\t0\t0\t1\t-9\ncow\tcalf\tbull\tcow\t2\t-9\n"
        );
    }
    folder.fails("call --intensities idat/200/200_R01_Red.idat --manifest array.bpm -o idat/200/200_R01_Grn.idat", 2, &["overwrite"]);
    fs::remove_file(folder.path("idat/200/200_R01_Grn.idat")).unwrap();
    folder.fails("call --intensities idat --manifest array.bpm", 1, &["200_R01_Grn.idat", "pairs"]);
}

#[test]
fn ref_comes_from_the_genome_of_the_right_build() {
    let folder = scanned();
    // G is allele B of each marker on the plus strand, and C on the minus strand.
    folder.write(
        "genome.fa",
        format!(">chr2\nAAAA\n>chr1 one\n{}\n{}\n", "N".repeat(9), "gc".repeat(MARKERS / 2)),
    );
    let call = "call --intensities gtc --manifest array.bpm --reference genome.fa";
    folder.run(&format!("{call} -o calls.vcf"));
    let vcf = folder.text("calls.vcf");
    for record in [
        "chr1\t14\tm4\tG\tA\t",
        "chr1\t15\tm5\tC\tT\t",
        "chr1\t17\tm7\tC\tT\t",
        "chr1\t51\tm41\tC\tA\t",
    ] {
        assert!(vcf.contains(record), "{record}");
    }
    assert_eq!(vcf.matches(";SWAPPED\t").count(), MARKERS);
    folder.write("genome.fa", format!(">1\n{}\n", "GC".repeat(MARKERS)));
    folder.fails(call, 1, &["genome.fa", "another genome build"]);
    folder.write("genome.fa", ">scaffold\nACGT\n");
    folder.fails(call, 1, &["genome.fa", "none of the markers' chromosomes"]);
}

#[test]
fn each_wrong_file_is_named_with_its_cause() {
    let folder = scanned();
    let whole = folder.bytes("gtc/200_R00.gtc");
    let mut lines: Vec<_> = csv().lines().map(String::from).collect();
    lines[5..5 + MARKERS].reverse();
    folder.write("sorted.csv", lines.join("\n"));
    folder.write("fewer.bpm", bpm(41, "diploid"));
    folder.write("wheat.bpm", bpm(MARKERS, "polyploid"));
    folder.write("cut.bpm", &bpm(MARKERS, "diploid")[..3000]);
    folder.write(
        "sheet.csv",
        "[Header]\n[Data]\nSample_ID,SentrixBarcode_A,SentrixPosition_A\ns0,200,R00\n",
    );
    for (manifest, words) in [
        ("fewer.bpm", &["200_R00.gtc", "has 60 markers", "fewer.bpm has 41", "own.bpm"][..]),
        ("sorted.csv", &["sorted.csv", "in that order"]),
        ("wheat.bpm", &["wheat.bpm", "polyploid"]),
        ("cut.bpm", &["cut.bpm", "truncated"]),
        ("sheet.csv", &["sheet.csv", "sample sheet, not a manifest"]),
        ("gtc/200_R01.gtc", &["not a manifest"]),
    ] {
        folder.fails(&format!("call --intensities gtc --manifest {manifest} -o out.bcf"), 1, words);
    }
    folder.fails("call --intensities gtc", 2, &["--manifest"]);
    let call = "call --intensities gtc --manifest array.bpm";
    for (contents, cause) in [
        (&b"SNP Name\tSample ID\tX\tY\nm1\ts\t1\t0\n"[..], "starts with text"),
        (&whole[..whole.len() - 1], "truncated"),
        (&whole[..30], "truncated"),
        (&gtc("rose", 1, 4, &TRANSFORMS), "polyploid"),
        (&gtc("s1", 1, 2, &TRANSFORMS[..2]), "has 2 transforms"),
        (b"", "empty"),
    ] {
        folder.write("gtc/200_R01.gtc", contents);
        folder.fails(call, 1, &["200_R01.gtc", cause, "--skip-unreadable"]);
        let (calls, notes) = folder.run_with_notes(&format!("{call} --skip-unreadable"));
        assert!(notes.contains("200_R01.gtc") && notes.contains(cause), "{notes}");
        assert_eq!(rows(&calls).len(), 2 * MARKERS);
    }
}

#[test]
fn no_damage_to_a_binary_file_panics_or_asks_for_memory() {
    let (folder, context) = (scanned(), Context::new().with_threads(1));
    let (gtc, idat) = ("gtc/200_R00.gtc", "idat/200/200_R00_Red.idat");
    for (damaged, input) in [("array.bpm", gtc), (gtc, gtc), (idat, idat)] {
        let (whole, mut random) = (folder.bytes(damaged), context.random(damaged, 0));
        let read = |bytes: &[u8]| {
            folder.write(damaged, bytes);
            let read = io::read_intensities(
                &[folder.path(input)],
                Some(&folder.path("array.bpm")),
                &Default::default(),
                &context,
            );
            read.err().inspect(|error| assert_eq!(error.kind(), ErrorKind::Input, "{error}"))
        };
        for start in (4..300).chain((0..100).map(|_| random.random_range(300..whole.len() - 4))) {
            assert!(
                read(&whole[..start]).unwrap().to_string().contains("truncated"),
                "{damaged} {start}"
            );
            read(&[&whole[..start], &[0xff, 0xff, 0xff, 0x7f], &whole[start + 4..]].concat());
        }
        assert!(read(&whole).is_none());
    }
}
