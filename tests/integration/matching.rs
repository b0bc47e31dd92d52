//! How the targets' sites meet the panel's.

use crate::{
    support::{Folder, example, rows},
    vcf::{Vcf, alt_count, genotype},
};

fn complement(base: &str) -> String {
    "TGCA"["ACGT".find(base).unwrap()..][..1].to_owned()
}

fn is_ambiguous(record: &[String]) -> bool {
    complement(&record[3]) == record[4]
}

fn flip(record: &mut [String]) {
    (record[3], record[4]) = (complement(&record[3]), complement(&record[4]));
}

fn swap(record: &mut [String]) {
    record.swap(3, 4);
    record[9..]
        .iter_mut()
        .for_each(|call| *call = call.replace('0', "x").replace('1', "0").replace('x', "1"));
}

/// Phased targets at common sites, among which are many A/T and C/G.
fn targets() -> Vcf {
    let common = |record: &[String]| {
        (40..360).contains(&record[9..].iter().map(|call| alt_count(call)).sum::<usize>())
    };
    Vcf::example("truth").with_records(|index, record| common(record) && index % 3 == 0)
}

#[test]
fn names_swaps_and_clear_flips_are_put_right() {
    let (panel, clean) = (
        Vcf::example("panel"),
        targets().with_samples(&[0, 1, 2]).with_records(|_, record| !is_ambiguous(record)),
    );
    let mut changed = clean.clone();
    for (index, record) in changed.records.iter_mut().enumerate() {
        record[0] = "chr20".to_owned();
        [(index % 2 == 1, flip as fn(&mut [String])), (index % 4 >= 2, swap)]
            .into_iter()
            .filter(|change| change.0)
            .for_each(|change| change.1(record));
    }
    let (output, notes) = changed.predicted_from(&panel, "");
    assert!(output == clean.predicted_from(&panel, "").0);
    assert!(
        ["matched", "swapped", "flipped", "flipped_swapped"]
            .iter()
            .all(|class| notes.contains(&format!(" sites {class}:"))),
        "{notes}"
    );
}

#[test]
fn ambiguous_sites_are_kept_or_settled_by_ld_or_left_out() {
    let clean = targets();
    let folder = Folder::with([example("panel.vcf.gz"), example("chr20.map")]);
    let run = |targets: &Vcf| {
        folder.write("targets.vcf", targets.to_string());
        let output = folder.run("predict --panel panel.vcf.gz --map chr20.map --targets targets.vcf --site-report sites.tsv");
        let report = folder.text("sites.tsv");
        (Vcf::parse(&output), rows(&report).iter().map(|row| row[5].to_owned()).collect::<Vec<_>>())
    };
    let count =
        |classes: &[String], class: &str| classes.iter().filter(|own| *own == class).count();
    let ambiguous = clean.records.iter().filter(|record| is_ambiguous(record)).count();
    assert!(ambiguous > 20 && count(&run(&clean).1, "ambiguous_kept") == ambiguous);

    let mut flipped = clean.clone();
    flipped.records.iter_mut().step_by(2).for_each(|record| flip(record));
    let (output, classes) = run(&flipped);
    for (index, (record, class)) in clean
        .records
        .iter()
        .zip(&classes)
        .enumerate()
        .filter(|(_, (record, _))| is_ambiguous(record))
    {
        let written = output.at(&record[1]);
        if class == "ambiguous_left_out" {
            assert!(written[7].ends_with("IMPUTED"));
        } else {
            assert_eq!(class, ["ambiguous_flipped", "ambiguous_confirmed"][index % 2]);
            assert!(written[9..].iter().map(|call| genotype(call)).eq(&record[9..]));
        }
    }
    assert!(4 * count(&classes, "ambiguous_left_out") < ambiguous);
    // Two samples show no LD.
    assert_eq!(count(&run(&flipped.with_samples(&[0, 1])).1, "ambiguous_left_out"), ambiguous);
}

#[test]
fn records_of_one_position_match_by_alleles_and_the_targets_own_are_kept() {
    let panel = Vcf::of([
        "1 100 A G 0|0 1|1",
        "1 100 A C 1|1 0|0",
        "1 200 AT A 0|0 1|1",
        "1 300 C T 0|0 1|1",
        "1 400 G A 0|0 1|1",
    ]);
    let targets = Vcf::of([
        "1 50 G T 0/1",
        "1 100 A C 0|1",
        "1 100 A G 1|0",
        "1 100 A G 1|1",
        "1 200 A AT 1|1",
        "1 300 C T,G 1|2",
        "1 400 A . 0/0",
        "1 900 G T ./.",
        "21 5 G T 1",
    ]);
    let (output, notes) = targets.predicted_from(&panel, "");
    let brief = |r: &Vec<String>| {
        format!(
            "{} {} {} {} {}",
            r[1],
            r[3],
            r[4],
            r[7].rsplit(';').next().unwrap(),
            genotype(&r[9])
        )
    };
    let expected = [
        "50 G T TYPED_ONLY 0/1",
        "100 A G TYPED 1|0",
        "100 A C TYPED 0|1",
        "200 AT A IMPUTED 1|0",
        "200 A AT TYPED_ONLY 1|1",
        "300 C T TYPED 1|0",
        "300 C G TYPED_ONLY 0|1",
        "400 G A TYPED 1|1",
        "900 G T TYPED_ONLY ./.",
        "5 G T TYPED_ONLY 1",
    ];
    assert_eq!(output.records.iter().map(brief).collect::<Vec<_>>(), expected);
    assert!(
        ["1 target sites repeated", "2 target sites other_alleles", "3 target sites target_only"]
            .iter()
            .all(|words| notes.contains(words)),
        "{notes}"
    );
}

#[test]
fn another_genome_build_is_refused_with_an_example_from_each_file() {
    let folder = Folder::with([example("panel.vcf.gz")]);
    let refused = |change: &dyn Fn(usize, &mut Vec<String>), words: &[&str]| {
        let mut changed = targets();
        changed.records.iter_mut().enumerate().for_each(|(index, record)| change(index, record));
        folder.write("targets.vcf", changed.to_string());
        folder.fails("predict --panel panel.vcf.gz --targets targets.vcf -o out.vcf.gz", 1, words);
    };
    refused(
        &|_, record| record[0] = "7".to_owned(),
        &["no sites in common", "targets have 7:", "panel has 20:"],
    );
    refused(
        &|_, record| record[1] = (record[1].parse::<u32>().unwrap() + 137).to_string(),
        &["genome build", "targets have 20:", "panel has 20:"],
    );
    let alleles = targets().records;
    refused(
        &|index, record| record[3..5].clone_from_slice(&alleles[(index + 1) % alleles.len()][3..5]),
        &["genome build"],
    );
}

fn renamed(vcf: &Vcf, chrom: &str) -> Vec<Vec<String>> {
    vcf.records.iter().map(|record| [&[chrom.to_owned()], &record[1..]].concat()).collect()
}

#[test]
fn flips_count_from_homozygous_sites_and_from_other_chromosomes() {
    let (panel, mut flipped) = (
        Vcf::example("panel").with_samples(&(0..40).collect::<Vec<_>>()),
        targets().with_samples(&[0]),
    );
    flipped.records.iter_mut().for_each(|record| flip(record));
    let mut inbred = flipped.with_calls(|_, _, _| "0/0".to_owned());
    inbred.records.iter_mut().for_each(|record| record[4] = ".".to_owned());
    let (_, notes) = inbred.predicted_from(&panel, "");
    assert!(notes.contains("ambiguous_left_out") && !notes.contains("ambiguous_kept"), "{notes}");

    let panel = Vcf { records: [renamed(&panel, "20"), renamed(&panel, "21")].concat(), ..panel };
    let ambiguous = flipped.with_records(|_, record| is_ambiguous(record));
    let both =
        Vcf { records: [renamed(&flipped, "20"), renamed(&ambiguous, "21")].concat(), ..flipped };
    for arguments in ["", "--region 21"] {
        let (_, notes) = both.predicted_from(&panel, arguments);
        assert!(
            notes.contains("ambiguous_left_out") && !notes.contains("ambiguous_kept"),
            "{notes}"
        );
    }
}

#[test]
fn one_chromosome_that_matches_by_chance_is_refused() {
    let (panel, good) = (Vcf::example("panel").with_samples(&[0, 1]), targets().with_samples(&[0]));
    let mut shifted = good.with_records(|index, _| index < 30);
    shifted.records[1..]
        .iter_mut()
        .for_each(|record| record[1] = (record[1].parse::<u32>().unwrap() + 1).to_string());
    let folder = Folder::new();
    folder.write(
        "panel.vcf",
        Vcf { records: [renamed(&panel, "20"), renamed(&panel, "21")].concat(), ..panel }
            .to_string(),
    );
    folder.write(
        "targets.vcf",
        Vcf { records: [renamed(&good, "20"), renamed(&shifted, "21")].concat(), ..good }
            .to_string(),
    );
    folder.fails(
        "predict --panel panel.vcf --targets targets.vcf -o out.vcf",
        1,
        &["chromosome 21", "genome build"],
    );
}

#[test]
fn repeats_gvcf_alleles_empty_phase_sets_and_plink_indels_lose_no_calls() {
    let panel = Vcf::of([
        "1 100 A G 0|0 1|1",
        "1 200 C T 0|0 1|1",
        "1 300 G GTT 0|0 1|1",
        "1 400 T C 0|0 1|1",
    ]);
    let mut targets = Vcf::of([
        "1 100 A G ./.",
        "1 100 A G 1|0",
        "1 200 C <NON_REF> 0/0",
        "1 400 T C,<NON_REF> 0|1:.",
    ]);
    targets.records[3][8] = "GT:PS".to_owned();
    let (output, _) = targets.predicted_from(&panel, "");
    assert!(
        output.records.len() == 4
            && [0, 1, 3].map(|index| genotype(&output.records[index][9])) == ["1|0", "0|0", "0|1"]
    );

    let folder = Folder::new();
    folder.write("panel.vcf", panel.to_string());
    folder.write("targets.map", "1 a 0 100\n1 b 0 300\n");
    folder.write("targets.ped", "f a 0 0 1 0 G G GTT GTT\nf b 0 0 1 0 A G G GTT\n");
    let output = Vcf::parse(&folder.run("predict --panel panel.vcf --targets targets.ped"));
    assert!(
        output.records.len() == 4
            && output.at("300")[7].ends_with("TYPED")
            && output.at("300")[9] == "1|1:2"
    );
}
