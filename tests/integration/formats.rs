//! The same data in each format and spelling gives the same result, and bcftools reads our output.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::{
    support::{Folder, example, has_program, real_data},
    vcf::Vcf,
};

/// A panel and targets with every kind of record, and more samples than one SIMD step reads.
fn awkward_files() -> Folder {
    let widen = |mut vcf: Vcf| {
        vcf.records[3][4] += ",TTT";
        vcf.records[3][11] = "2|1".to_owned();
        (vcf.records[6][4], vcf.records[6][7]) = ("<DEL>".to_owned(), "END=1060000".to_owned());
        vcf.records[5][4] = ".".to_owned();
        vcf.with_calls(|record, _, call| if record == 5 { "0|0" } else { call }.to_owned())
    };
    let folder = Folder::new();
    let panel = widen(
        Vcf::example("panel")
            .with_records(|index, _| index < 1500)
            .with_samples(&(0..70).collect::<Vec<_>>()),
    );
    folder.write("panel.vcf", panel.with_records(|index, _| index % 24 != 11).to_string());
    let targets = widen(Vcf::example("truth").with_samples(&(0..70).collect::<Vec<_>>()))
        .with_records(|index, _| index < 1500 && index % 8 == 3);
    let targets =
        targets.with_calls(|record, sample, call| match (sample, (record + sample) % 9) {
            (69, _) if record > 90 => call[..1].to_owned(),
            (64.., 0) => "./.".to_owned(),
            (64.., 1) => format!(".{}", &call[1..]),
            (..40, _) => call.replace('|', "/"),
            _ => call.to_owned(),
        });
    folder.write("targets.vcf", targets.to_string());
    folder
}

#[test]
fn a_vcf_reads_the_same_however_it_was_saved() {
    let folder = awkward_files();
    let predict = |name: &str| {
        folder.run(&format!("predict --panel panel.vcf --model ls-hom --targets {name}"))
    };
    let (expected, text) = (predict("targets.vcf"), folder.text("targets.vcf"));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let mut more_fields = Vcf::parse(&text).with_calls(|_, _, call| format!("{call}:12"));
    more_fields
        .records
        .iter_mut()
        .for_each(|record| (record[8], record[3]) = ("GT:DP".to_owned(), record[3].to_lowercase()));
    let variants = [
        gzip.finish().unwrap(),
        format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")).into_bytes(),
        text.trim_end().into(),
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        more_fields.to_string().into_bytes(),
    ];
    for (index, bytes) in variants.iter().enumerate() {
        folder.write("variant", bytes);
        assert!(predict("variant") == expected, "variant {index}");
    }
}

#[test]
fn bcftools_and_hapweave_read_each_other_s_files() {
    if !has_program("bcftools") {
        return;
    }
    let folder = awkward_files();
    let bcftools = |arguments: &str| {
        let (output, warnings) = folder.program("bcftools", arguments);
        assert_eq!(warnings, "", "{arguments}");
        output
    };
    for fields in ["", "--gp --hds"] {
        let predict = |panel: &str, targets: &str, output: &str| {
            folder.run(&format!(
                "predict --model ls-hom --panel {panel} --targets {targets} {fields} -o {output}"
            ))
        };
        predict("panel.vcf", "targets.vcf", "out.vcf");
        let expected = bcftools("view -H out.vcf");
        let in_region = bcftools("view -H --targets-overlap 1 -t 20:1050000-1150000 out.vcf");
        assert!(expected.contains("<DEL>\t.\tPASS\tEND=1060000;"));
        for (kind, ending) in [("-Oz", "vcf.gz"), ("-Ob", "bcf")] {
            for name in ["panel", "targets"] {
                bcftools(&format!("view {kind} -o {name}.{ending} {name}.vcf"));
            }
            predict(
                &format!("panel.{ending}"),
                &format!("targets.{ending}"),
                &format!("out.{ending}"),
            );
            assert!(bcftools(&format!("view -H out.{ending}")) == expected, "{ending} {fields}");
            assert!(
                bcftools(&format!("view -H -r 20:1050000-1150000 out.{ending}")) == in_region,
                "our index of {ending}"
            );
            assert_eq!(
                folder.program("bcftools", &format!("index --nrecords out.{ending}")).0.trim(),
                expected.lines().count().to_string()
            );
            bcftools(&format!("index --force --csi out.{ending}"));
        }
    }
}

#[test]
fn positions_past_the_reach_of_tabix_get_a_csi_index() {
    let folder = Folder::new();
    folder.write(
        "panel.vcf",
        Vcf::of(["1 600000000 A G 0|1 1|1", "1 600000100 A G 0|1 1|0"]).to_string(),
    );
    folder.write("out.vcf.gz.tbi", "stale");
    folder.run("predict --panel panel.vcf --targets panel.vcf -o out.vcf.gz");
    assert!(folder.path("out.vcf.gz.csi").exists() && !folder.path("out.vcf.gz.tbi").exists());
    if has_program("bcftools") {
        assert_eq!(
            folder.program("bcftools", "view -H -r 1:600000050- out.vcf.gz").0.lines().count(),
            1
        );
    }
}

fn predicted_with_map(folder: &Folder, map: &str) -> String {
    folder.run(&format!(
        "predict --panel panel.vcf --targets targets.vcf --model ls-hom --set calibrate=false {map}"
    ))
}

fn short_panel() -> Folder {
    let folder = Folder::new();
    let near = |_, record: &[String]| ("1001000".."1050000").contains(&record[1].as_str());
    folder.write("panel.vcf", Vcf::example("panel").with_records(near).to_string());
    folder.write(
        "targets.vcf",
        Vcf::example("truth")
            .with_samples(&[0, 1])
            .with_records(|index, record| near(0, record) && index % 20 == 0)
            .to_string(),
    );
    folder
}

#[test]
fn a_map_reads_the_same_in_each_layout() {
    let folder = short_panel();
    let plink = std::fs::read_to_string(example("chr20.map")).unwrap();
    let written = |header: &str, line: &dyn Fn(&str, &str) -> String| {
        let points = plink.lines().map(|point| point.split('\t').collect::<Vec<_>>());
        folder.write(
            "map",
            format!("{header}{}", points.map(|point| line(point[3], point[2])).collect::<String>()),
        );
        predicted_with_map(&folder, "--map map")
    };
    let expected = written("", &|bp, cm| format!("20\t.\t{cm}\t{bp}\n"));
    type Line = dyn Fn(&str, &str) -> String;
    let layouts: [(&str, &Line); 5] = [
        ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", &|bp, cm| {
            format!("20 {bp} 1.5 {cm}\n")
        }),
        ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", &|bp, cm| {
            format!("{bp}  1.5 {cm}\r\n")
        }),
        ("pos\tchr\tcM\n", &|bp, cm| format!("{bp}\tchr20\t{cm}\n\n")),
        ("\u{feff}My map\n\nCHROMOSOME;Position (bp);Map (cM)\n", &|bp, cm| {
            format!("20;{bp};{}\n", cm.replace('.', ","))
        }),
        ("\"#chr\",\"position\",\"Genetic_Map(cM)\"\n", &|bp, cm| format!("\"20\",{bp},{cm}\n")),
    ];
    for (header, line) in layouts {
        assert!(written(header, line) == expected, "{header}");
    }
    let without_map = predicted_with_map(&folder, "");
    assert!(
        without_map != expected && written("", &|bp, _| format!("20\t.\t0\t{bp}\n")) == without_map
    );
}

#[test]
fn the_distributed_map_layouts_agree() {
    let Some(formats) = real_data("haplotypes/formats") else { return };
    let folder = short_panel();
    let with = |name: &str| {
        folder.write("map", std::fs::read(format!("{formats}/{name}")).unwrap());
        predicted_with_map(&folder, "--map map")
    };
    assert!(
        with("map_hapmap.txt") == with("map_impute.txt")
            && with("map_impute.txt") == with("map_shapeit4.gmap")
    );
    assert!(with("map_plink.map") != predicted_with_map(&folder, ""));
    folder.write("eagle.txt", std::fs::read(format!("{formats}/map_eagle.txt")).unwrap());
    folder.fails(
        "fit --panel panel.vcf --map eagle.txt -o out.hwm",
        1,
        &["lacks chromosome 20", "22"],
    );
}

#[test]
fn tables_keep_text_as_text() {
    let folder = Folder::new();
    let mut panel = Vcf::of(["1 100 A G 0|1 1|0", "1 900000 A G 0|1 0|1"]);
    (panel.records[0][2], panel.records[1][2]) = ("=1+1".to_owned(), "a,b\"c".to_owned());
    folder.write("panel.vcf", panel.to_string());
    for name in ["tags.csv", "tags.json"] {
        folder.run(&format!("tag --panel panel.vcf --method ldselect --count 2 -o {name}"));
    }
    assert!(
        folder.text("tags.csv").contains(",'=1+1,")
            && folder.text("tags.csv").contains(",\"a,b\"\"c\",")
    );
    let json: serde_json::Value = serde_json::from_slice(&folder.bytes("tags.json")).unwrap();
    assert!(json[0]["id"] == "=1+1" && json[1]["pos"] == 900_000);
}
