//! Predicting from a caller's genotype probabilities, and simulating an array from given genotypes.

use crate::{
    support::{Folder, example, rows},
    vcf::{Vcf, alt_count, genotype, numbers, unphased},
};

const CALL: &str = "call --intensities arrays/intensities.tsv.gz --markers arrays/markers.tsv";
const PREDICT: &str = "predict --panel panel.vcf --map chr20.map --targets";

/// A panel of the example's common sites, and other people at the same sites.
fn panel_and_truth() -> (Folder, Vcf) {
    let (folder, typed) = (Folder::with([example("chr20.map")]), Vcf::example("typed"));
    let is_typed = |_, record: &[String]| typed.records.iter().any(|own| own[1] == record[1]);
    folder.write("panel.vcf", Vcf::example("panel").with_records(is_typed).to_string());
    (folder, typed.with_samples(&Vec::from_iter(0..80)))
}

fn with_gp(vcf: &Vcf) -> String {
    vcf.to_string().replace("\tGT\t", "\tGT:GP\t")
}

fn certain(call: &str) -> String {
    format!("{}:{}", unphased(call), ["1,0,0", "0,1,0", "0,0,1"][alt_count(call)])
}

fn wrong(output: &str, truth: &Vcf) -> usize {
    let (found, truth) = (Vcf::parse(output).calls().concat(), truth.calls().concat());
    assert_eq!(found.len(), truth.len());
    found.iter().zip(&truth).filter(|(found, truth)| alt_count(found) != alt_count(truth)).count()
}

#[test]
fn a_noisy_array_is_predicted_better_from_its_probabilities() {
    let (folder, truth) = panel_and_truth();
    folder.write("truth.vcf", truth.to_string());
    folder.run("simulate-intensities --genotypes truth.vcf --set noise=0.35 -o arrays");
    for name in ["calls.vcf", "calls.bcf"] {
        folder.run(&format!("{CALL} -o {name}"));
    }
    let hard = folder.run(&format!("{PREDICT} calls.vcf"));
    let (soft, notes) = folder.run_with_notes(&format!("{PREDICT} calls.vcf --probabilities"));
    assert!(notes.contains("doubtful calls"), "{notes}");
    assert!(wrong(&soft, &truth) < wrong(&hard, &truth));
    assert!(soft == folder.run(&format!("{PREDICT} calls.bcf --probabilities --threads 1")));
}

#[test]
fn haplotypes_overturn_a_doubtful_call_but_not_a_certain_one() {
    // Every site repeats the first, so a sample's other calls say what its third one is.
    let folder = Folder::new();
    let calls = ["0|0 0|1 1|1 1|0"; 10].join(" ");
    folder.write(
        "panel.vcf",
        Vcf::of((1..8).map(|site| format!("1 {site}00 A G {calls}"))).to_string(),
    );
    let third = "0/1:0.3,0.7,0 0/1:0,1,0 ./.:0.34,0.33,0.33 ./.:. .:0.6,0.4 ./.:0,0.9,0.1";
    let others = "0/0:1,0,0 0/0:1,0,0 1/1:0,0,1 1/1:0,0,1 1:0,1 0/0:1,0,0";
    let targets =
        (1..8).map(|site| format!("1 {site}00 A G {}", if site == 3 { third } else { others }));
    folder.write("targets.vcf", with_gp(&Vcf::of(targets)));
    for model in ["ls-het", "markov"] {
        let command = format!("predict --panel panel.vcf --model {model} --targets targets.vcf");
        let found = Vcf::parse(&folder.run(&format!("{command} --probabilities")));
        let found = &found.at("300")[9..];
        assert_eq!(
            Vec::from_iter(found.iter().map(|call| alt_count(call))),
            [0, 1, 2, 2, 1, 1],
            "{model}"
        );
        assert!(genotype(&found[4]) == "1" && numbers(&found[0], 1)[0] < 0.3, "{found:?}");
        assert_eq!(alt_count(&Vcf::parse(&folder.run(&command)).at("300")[9]), 1);
    }
}

#[test]
fn certain_probabilities_change_nothing_and_swapped_alleles_are_put_right() {
    let (folder, truth) = panel_and_truth();
    folder.write("certain.vcf", with_gp(&truth.with_calls(|_, _, call| certain(call))));
    let predict = |name: &str| folder.run(&format!("{PREDICT} {name} --probabilities"));
    assert!(predict("certain.vcf") == folder.run(&format!("{PREDICT} certain.vcf")));

    let doubtful = |swapped: bool| {
        let mut vcf = truth.with_calls(|site, sample, call| match ((site + sample) % 9, swapped) {
            (0, false) => "./.:0.5,0.375,0.125".into(),
            (0, true) => "./.:0.125,0.375,0.5".into(),
            (_, false) => certain(call),
            (_, true) => certain(["1/1", "0/1", "0/0"][alt_count(call)]),
        });
        vcf.records.iter_mut().filter(|_| swapped).for_each(|record| record.swap(3, 4));
        folder.write("doubtful.vcf", with_gp(&vcf));
        predict("doubtful.vcf")
    };
    assert!(doubtful(false) == doubtful(true));
}

#[test]
fn targets_without_usable_probabilities_are_refused() {
    let folder = Folder::new();
    folder.write("panel.vcf", Vcf::of(["1 100 A G 0|1 1|1"]).to_string());
    let cases: [(String, &[&str]); 4] = [
        (Vcf::of(["1 100 A G 0/1"]).to_string(), &["no record", "GP"]),
        (with_gp(&Vcf::of(["1 100 A G 0/1:30,0,60"])), &["line 6", "s0", "Phred"]),
        (with_gp(&Vcf::of(["1 100 A G 0/1:0.5,x,0.5"])), &["line 6", "s0", "GP"]),
        (with_gp(&Vcf::of(["1 100 A G 0/1:0.5,0.5"])), &["line 6", "s0", "2 values"]),
    ];
    for (targets, words) in cases {
        folder.write("targets.vcf", targets);
        folder.fails(
            "predict --panel panel.vcf --targets targets.vcf --probabilities -o out.vcf",
            1,
            words,
        );
    }
}

#[test]
fn a_provisional_reference_stays_marked_where_only_the_targets_have_the_site() {
    let folder = Folder::new();
    folder.run("simulate-intensities --set markers=40 -o arrays");
    folder.run(&format!("{CALL} -o calls.vcf"));
    folder.run(&format!("{CALL} -o calls.bcf"));
    let calls = Vcf::parse(&folder.text("calls.vcf"));
    let panel =
        calls.with_records(|site, _| site < 30).with_calls(|_, _, call| genotype(call).into());
    folder.write("panel.vcf", panel.with_samples(&[0, 1, 2]).to_string());
    let predict = "predict --panel panel.vcf --targets";
    folder.run(&format!("{predict} calls.bcf -o once.bcf"));
    for targets in ["calls.vcf", "calls.bcf", "once.bcf"] {
        let found = Vcf::parse(&folder.run(&format!("{predict} {targets}")));
        let marked = found.records.iter().map(|record| record[7].ends_with("TYPED_ONLY;PR"));
        assert!(marked.eq((0..40).map(|site| site >= 30)), "{targets}");
    }
}

#[test]
fn an_array_is_simulated_with_the_given_genotypes_ploidy_and_alleles() {
    let folder = Folder::new();
    let records = [
        "1 100 A T 0/1 1|1 ./.",
        "1 200 A AG 0/1 0/0 0/0",
        "1 300 A C,G 0/1 0/2 0/0",
        "X 100 C T 1 0/1 0",
    ];
    folder.write("truth.vcf", Vcf::of(records).to_string());
    let (_, notes) = folder.run_with_notes("simulate-intensities --genotypes truth.vcf -o arrays");
    assert!(notes.contains("2 records"), "{notes}");
    assert_eq!(
        rows(&folder.text("arrays/markers.tsv")),
        [
            ["1:100:A:T", "1", "100", "A", "T", "+", "A"],
            ["X:100:C:T", "X", "100", "C", "T", "+", "C"]
        ]
    );
    assert_eq!(rows(&folder.text("arrays/samples.tsv")), [["s0", "M"], ["s1", "F"], ["s2", "M"]]);
    let truth = flate2::read::MultiGzDecoder::new(
        std::fs::File::open(folder.path("arrays/truth.tsv.gz")).unwrap(),
    );
    let truth = std::io::read_to_string(truth).unwrap();
    assert!(rows(&truth).iter().map(|row| row[2]).eq(["AB", "BB", "BB", "AB", "AA"]), "{truth}");
    folder.fails(
        "simulate-intensities --genotypes truth.vcf --set samples=9 -o more",
        2,
        &["samples"],
    );
}
