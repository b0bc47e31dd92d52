//! The same genotypes in the formats other than VCF.

use crate::{
    support::{Folder, has_program, real_data},
    vcf::{Vcf, genotype, numbers, unphased},
};

/// The expected count of the alphabetically first allele, which does not depend on which is REF.
fn first_allele_counts(output: &str) -> Vec<f64> {
    let output = Vcf::parse(output);
    let counts = |record: &Vec<String>| {
        record[9..]
            .iter()
            .map(|call| numbers(call, 1)[0])
            .map(|alt| if record[4] < record[3] { alt } else { 2.0 - alt })
            .collect::<Vec<_>>()
    };
    output.records.iter().flat_map(counts).collect()
}

fn assert_alike(found: &str, expected: &str, name: &str) {
    let (found, expected) = (first_allele_counts(found), first_allele_counts(expected));
    assert!(
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.011),
        "{name}"
    );
}

/// A panel and targets at sites that vary in both, with a way to write each of the panel's rows.
fn small_sets() -> (Folder, Vcf, Vcf) {
    let varies = |record: &[String]| record[9..].iter().any(|call| call == "0|1");
    let panel = Vcf::example("panel")
        .with_samples(&(0..35).collect::<Vec<_>>())
        .with_records(|index, record| index < 900 && varies(record));
    let typed = |index: usize, record: &[String]| {
        index.is_multiple_of(3)
            && varies(record)
            && panel.records.iter().any(|own| own[1] == record[1])
    };
    let targets =
        Vcf::example("truth").with_samples(&(0..35).collect::<Vec<_>>()).with_records(typed);
    let targets = targets.with_calls(|record, sample, call| {
        if (record + sample) % 11 == 0 && call == "0|0" { "./.".to_owned() } else { unphased(call) }
    });
    let folder = Folder::new();
    folder.write("panel.vcf", panel.to_string());
    folder.write("targets.vcf", targets.to_string());
    (folder, panel, targets)
}

fn lines(vcf: &Vcf, line: impl Fn(&[String]) -> String) -> String {
    vcf.records.iter().map(|record| line(record) + "\n").collect()
}

/// A call's alleles as letters, with `missing` for those that are not known.
fn letters(record: &[String], call: &str, missing: &str) -> [String; 2] {
    [0, 2].map(|place| {
        call[place..=place]
            .parse::<usize>()
            .map_or(missing, |allele| &record[3 + allele])
            .to_owned()
    })
}

#[test]
fn phased_formats_give_the_same_panel() {
    let (folder, panel, _) = small_sets();
    let digits = |record: &[String]| record[9..].join(" ").replace('|', " ");
    folder.write(
        "oxford.haps",
        lines(&panel, |r| format!("20 {} {} {} {} {}", r[2], r[1], r[3], r[4], digits(r))),
    );
    folder.write(
        "oxford.sample",
        format!(
            "ID_1 ID_2 missing\n0 0 0\n{}",
            panel.samples.iter().map(|name| format!("f {name} 0\r\n")).collect::<String>()
        ),
    );
    folder.write("impute.chr20.hap", lines(&panel, digits));
    let legend = format!(
        "id position a0 a1\n{}",
        lines(&panel, |r| format!("{} {} {} {}", r[2], r[1], r[3], r[4]))
    );
    folder.write("impute.chr20.legend", &legend);
    folder.write("two_legend.txt", &legend);
    let haplotype = |column: usize| {
        panel
            .records
            .iter()
            .map(|r| &r[9 + column / 2][column % 2 * 2..][..1])
            .collect::<Vec<_>>()
            .join(" ")
            + " \n"
    };
    folder.write("two_phased.txt", (0..70).map(haplotype).collect::<String>());
    let header: String = panel.samples.iter().map(|name| format!(" {name}_A {name}_B")).collect();
    let row = |r: &[String]| {
        format!(
            "{} {} {}",
            r[2],
            r[1],
            r[9..].iter().flat_map(|call| letters(r, call, "")).collect::<Vec<_>>().join(" ")
        )
    };
    folder.write("three.phased", format!("rsID position_b36{header}\n{}", lines(&panel, row)));

    let predict = |name: &str| folder.run(&format!("predict --panel {name} --targets targets.vcf"));
    // These formats cannot vouch for REF.
    let expected = predict("panel.vcf").replace("\tGT:DS\t", ";PR\tGT:DS\t");
    for name in ["oxford.haps", "impute.chr20.hap", "two_phased.txt"] {
        assert!(predict(name) == expected, "{name}");
    }
    folder.write(
        "phased.vcf",
        Vcf::parse(&folder.text("targets.vcf"))
            .with_calls(|_, _, call| call.replace('/', "|"))
            .to_string(),
    );
    let predict = |name: &str| folder.run(&format!("predict --panel {name} --targets phased.vcf"));
    assert_alike(&predict("three.phased"), &predict("panel.vcf"), "three.phased");

    folder.write("impute.chr20.hap", lines(&panel.with_records(|index, _| index > 0), digits));
    folder.fails("fit --panel impute.chr20.hap -o out.hwm", 1, &["truncated", "companion"]);
    folder.write("alone.hap", lines(&panel, digits));
    folder.fails("fit --panel alone.hap -o out.hwm", 1, &["alone.legend"]);
    folder.write("oxford.sample", "ID_1 ID_2 missing\n0 0 0\na a 0\n");
    folder.fails(
        "fit --panel oxford.haps -o out.hwm",
        1,
        &["line 1", "70 alleles", "2 are expected"],
    );
}

#[test]
fn unphased_formats_give_the_same_targets() {
    let (folder, _, targets) = small_sets();
    let ped = |spell: &dyn Fn([String; 2]) -> String| {
        let line = |(sample, name): (usize, &String)| {
            let calls: Vec<_> = targets
                .records
                .iter()
                .map(|record| spell(letters(record, &record[9 + sample], "0")))
                .collect();
            format!("f {name} 0 0 1 -9 {}\r\n", calls.join("\t"))
        };
        targets.samples.iter().enumerate().map(line).collect::<String>()
    };
    folder.write("plink.ped", ped(&|call| call.join(" ")));
    folder.write("plink.map", lines(&targets, |r| format!("20\t{}\t0\t{}", r[2], r[1])));
    folder.write(
        "haploview.ped",
        ped(&|call| call.map(|base| "0ACGT".find(&base).unwrap().to_string()).join("  ")),
    );
    folder.write("haploview.info", lines(&targets, |r| format!("{}\t{}", r[2], r[1])));
    let row = |r: &[String]| {
        let reverse = r[1].ends_with(['1', '5']);
        let base = |base: char| {
            "ACGT".find(base).filter(|_| reverse).map_or(base, |place| char::from(b"TGCA"[place]))
        };
        let calls: String =
            r[9..].iter().map(|call| letters(r, call, "N").concat() + " ").collect();
        format!(
            "{} A/C chr20 {} {} b . . . . QC+ {}",
            r[2],
            r[1],
            if reverse { '-' } else { '+' },
            calls.chars().map(base).collect::<String>()
        )
    };
    folder.write(
        "dump.hmp",
        format!(
            "#a comment\nrs# alleles chrom pos strand a c p a p QCcode {}\n{}",
            targets.samples.join(" "),
            lines(&targets, row)
        ),
    );
    let mut names = vec!["plink.ped", "haploview.ped", "dump.hmp"];
    if has_program("plink1.9") {
        folder.program("plink1.9", "--file plink --make-bed --memory 256 --out binary");
        names.push("binary.bed");
    }
    let predict = |name: &str| folder.run(&format!("predict --panel panel.vcf --targets {name}"));
    let expected = predict("targets.vcf");
    for name in names {
        assert!(predict(name) == expected, "{name}");
        assert!(
            folder
                .run_with_notes(&format!("fit --panel {name} -o out.hwm"))
                .1
                .contains("were phased")
        );
    }
}

#[test]
fn the_distributed_files_agree_with_their_vcf() {
    let Some(formats) = real_data("haplotypes/formats") else { return };
    let folder = Folder::with(
        std::fs::read_dir(&formats)
            .unwrap()
            .map(|entry| entry.unwrap().path().display().to_string()),
    );
    let source = Vcf::read_gzip(folder.path("chr20_small.vcf.gz"));
    folder.write(
        "typed.vcf",
        source.with_records(|index, _| index % 5 == 0).with_samples(&[3, 4]).to_string(),
    );
    folder.write("unphased.vcf", source.with_calls(|_, _, call| unphased(call)).to_string());
    let predict = |panel: &str, targets: &str| {
        folder.run(&format!("predict --panel {panel} --targets {targets}"))
    };
    for ending in ["bcf", "hap.gz", "hapmap2_phased.txt", "hapmap3.phased"] {
        assert_alike(
            &predict(&format!("chr20_small.{ending}"), "typed.vcf"),
            &predict("chr20_small.vcf.gz", "typed.vcf"),
            ending,
        );
    }
    for ending in ["bed", "ped"] {
        assert!(
            predict("chr20_small.vcf.gz", &format!("chr20_small.{ending}"))
                == predict("chr20_small.vcf.gz", "unphased.vcf"),
            "{ending}"
        );
    }

    // Eagle's haplotypes are the phased form of its PLINK files.
    let both = |targets: &str| {
        Vcf::parse(&folder.run(&format!(
            "predict --panel eagle_phased.haps.gz --model markov --targets {targets} --region 21"
        )))
    };
    let (phased, from_plink) = (both("eagle_phased.haps.gz"), both("eagle_EUR_test.bed"));
    let counts = |vcf: &Vcf| vcf.with_calls(|_, _, call| unphased(genotype(call))).calls().concat();
    let differing =
        counts(&phased).iter().zip(counts(&from_plink)).filter(|(a, b)| **a != *b).count();
    assert!(
        phased.samples == from_plink.samples && phased.records.len() == 1813 && differing < 100,
        "{differing}"
    );

    for (name, samples, sites) in [
        ("haploview_sample.ped", 120, 20),
        ("mouse_chr19.bed", 1940, 258),
        ("hapmap_genotype_dump.hmp", 90, 31),
    ] {
        let genotypes =
            hapweave::io::read_genotypes(&folder.path(name), None, &hapweave::Context::new())
                .unwrap();
        assert_eq!(
            (genotypes.samples().len(), genotypes.chromosomes()[0].chunks.rows()),
            (samples, sites),
            "{name}"
        );
    }
}
