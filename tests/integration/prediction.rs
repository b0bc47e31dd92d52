//! What `predict` promises about its records.

use std::{fs::File, time::SystemTime};

use crate::{
    support::{Folder, has_program},
    vcf::{Vcf, alt_count, genotype, numbers, unphased},
};

/// Some held-out samples at every fourth site, which makes several windows.
fn dense_targets() -> Vcf {
    Vcf::example("truth").with_samples(&[0, 1, 2, 3, 4, 5]).with_records(|index, _| index % 4 == 1)
}

fn small_panel() -> Vcf {
    Vcf::example("panel").with_samples(&(0..60).collect::<Vec<_>>())
}

fn assert_sensible(output: &Vcf) {
    for call in output.calls().into_iter().flatten() {
        let (dosage, probabilities) = (numbers(call, 1)[0], numbers(call, 2));
        assert!(probabilities.iter().all(|p| (0.0..=1.0).contains(p)), "{call}");
        assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 0.002, "{call}");
        assert!((probabilities[1] + 2.0 * probabilities[2] - dosage).abs() < 0.007, "{call}");
    }
}

#[test]
fn a_sample_gets_the_same_result_alone_and_in_any_order() {
    let (panel, phased) = (small_panel(), dense_targets());
    let mixed =
        phased.with_calls(|record, sample, call| match (sample % 3, (record + sample) % 7) {
            (_, 0) => "./.".to_owned(),
            (0, _) | (1, 1..4) => unphased(call),
            _ => call.to_owned(),
        });
    let (batch, _) = mixed.predicted_from(&panel, "--gp");
    assert_sensible(&batch);
    for samples in [&[3][..], &[1], &[5, 4, 3, 2, 1, 0]] {
        let (part, _) = mixed.with_samples(samples).predicted_from(&panel, "--gp --threads 1");
        assert!(part.calls() == batch.with_samples(samples).calls(), "{samples:?}");
    }
    for (record, call) in
        mixed.records.iter().flat_map(|record| (9..15).map(move |column| (record, column)))
    {
        let (given, written) = (&record[call], genotype(&batch.at(&record[1])[call]));
        assert!(
            given == "./." || given == written || *given == unphased(written),
            "{given} became {written}"
        );
    }
}

#[test]
fn unphased_calls_are_phased_well_across_windows() {
    let truth = dense_targets();
    let (output, _) =
        truth.with_calls(|_, _, call| unphased(call)).predicted_from(&Vcf::example("panel"), "");
    let (mut switches, mut pairs) = (0, 0);
    for column in 9..15 {
        let heterozygous = truth.records.iter().filter(|record| alt_count(&record[column]) == 1);
        let agrees: Vec<_> = heterozygous
            .map(|record| record[column] == genotype(&output.at(&record[1])[column]))
            .collect();
        switches += agrees.windows(2).filter(|pair| pair[0] != pair[1]).count();
        pairs += agrees.len() - 1;
    }
    // Reading 0/1 as 0|1 would switch at about a third of them.
    assert!(pairs > 300 && switches * 12 < pairs, "{switches} of {pairs}");
}

#[test]
fn phase_carries_over_from_one_window_to_the_next() {
    let sites = |calls: &dyn Fn(usize) -> &'static str| {
        Vcf::of(
            (1..=1500).map(|site| format!("1 {} A G {}", site * 2000, calls(site * site % 7 % 2))),
        )
    };
    let panel = sites(&|odd| ["0|0 1|1 0|0 1|1", "1|1 0|0 1|1 0|0"][odd]);
    let (output, _) = sites(&|_| "0/1").predicted_from(&panel, "");
    let follows_first: Vec<_> = output
        .records
        .iter()
        .zip(&panel.records)
        .map(|(ours, theirs)| ours[9][..1] == theirs[9][..1])
        .collect();
    assert!(follows_first.iter().all(|&follows| follows == follows_first[0]));
}

#[test]
fn a_region_has_the_records_of_the_whole_run() {
    let on_21 = |vcf: &Vcf| {
        let copy = vcf
            .records
            .iter()
            .take(vcf.records.len() / 3)
            .map(|record| [&["21".to_owned()], &record[1..]].concat());
        Vcf {
            samples: vcf.samples.clone(),
            records: vcf.records.iter().cloned().chain(copy).collect(),
        }
    };
    let panel = on_21(&small_panel().with_records(|index, _| index % 41 != 1));
    for targets in [dense_targets(), dense_targets().with_calls(|_, _, call| unphased(call))] {
        let targets = on_21(&targets);
        let (whole, _) = targets.predicted_from(&panel, "");
        for (chrom, start, end) in
            [("20", 1_380_000, 1_450_000), ("20", 1, 1_001_000), ("21", 1_050_000, 9_000_000)]
        {
            let (part, _) =
                targets.predicted_from(&panel, &format!("--region chr{chrom}:{start}-{end}"));
            let expected = whole.with_records(|_, record| {
                record[0] == chrom && (start..=end).contains(&record[1].parse().unwrap())
            });
            assert!(!part.records.is_empty() && part == expected, "{chrom}:{start}");
        }
    }
}

#[test]
fn an_index_finds_a_chromosome_and_a_stale_one_is_noticed() {
    if !has_program("bcftools") {
        return;
    }
    let folder = Folder::new();
    let panel = |first_sites: usize| {
        let line = |chrom: &str, site: usize| {
            format!("{chrom} {} A G 0|{} 1|{}", 100 * site, site % 2, site % 3 % 2)
        };
        Vcf::of(
            (1..first_sites)
                .map(|site| line("20", site))
                .chain((1..50).map(|site| line("21", site))),
        )
    };
    folder.write("targets.vcf", Vcf::of(["21 300 A G 0|1"]).to_string());
    for (name, kind, ending) in [("panel.vcf.gz", "-Oz", "tbi"), ("panel.bcf", "-Ob", "csi")] {
        let pack = |first_sites: usize| {
            folder.write("panel.vcf", panel(first_sites).to_string());
            folder.program("bcftools", &format!("view {kind} -o {name} panel.vcf"));
        };
        let predict = || {
            folder.run_with_notes(&format!(
                "predict --panel {name} --targets targets.vcf --region 21"
            ))
        };
        pack(9000);
        let (expected, _) = predict();
        folder.program("bcftools", &format!("index --{ending} {name}"));
        let index =
            File::options().append(true).open(folder.path(&format!("{name}.{ending}"))).unwrap();
        let check = |stale: bool| {
            let (output, notes) = predict();
            assert!(output == expected && notes.contains("stale") == stale, "{notes}");
        };
        check(false);
        pack(8990);
        index.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        check(true);
        index.set_modified(SystemTime::now()).unwrap();
        check(true);
    }
}

#[test]
fn males_keep_their_ploidy_along_x() {
    let is_haploid = |sample: usize, position: &str| {
        sample.is_multiple_of(2) && ("1100000".."1400000").contains(&position)
    };
    let as_x = |vcf: Vcf| {
        let mut vcf = vcf.with_calls(|record, sample, call| {
            call[..if is_haploid(sample, &vcf.records[record][1]) { 1 } else { 3 }].to_owned()
        });
        vcf.records.iter_mut().for_each(|record| record[0] = "X".to_owned());
        vcf
    };
    let truth = as_x(Vcf::example("truth").with_samples(&[0, 1, 2, 3]));
    let targets = truth.with_records(|index, _| index % 3 == 0).with_calls(|record, _, call| {
        match call.len() {
            _ if record % 50 == 25 => "./.".to_owned(),
            1 => call.to_owned(),
            _ => unphased(call),
        }
    });
    let (output, _) = targets.predicted_from(&as_x(Vcf::example("panel")), "--gp --hds");
    let mut wrong = 0;
    for (ours, true_calls) in output.calls().into_iter().zip(truth.calls()) {
        for (call, true_call) in ours.iter().zip(true_calls) {
            let ploidy = true_call.len().div_ceil(2);
            assert_eq!(
                [
                    genotype(call).len().div_ceil(2),
                    numbers(call, 2).len(),
                    numbers(call, 3).len() - 1
                ],
                [ploidy; 3],
                "{call}"
            );
            wrong += usize::from(alt_count(call) != alt_count(true_call));
        }
    }
    assert!(
        output.records.len() == truth.records.len() && wrong * 100 < 4 * output.records.len(),
        "{wrong}"
    );
}

#[test]
fn indels_and_multi_allelic_sites_are_imputed() {
    let panel = Vcf::of([
        "1 100 A G 0|0 1|1 1|1 0|0",
        "1 110 C T 0|0 0|0 1|1 0|0",
        "1 120 A C,T 0|0 1|1 2|2 0|0",
        "1 130 G GTT 0|0 1|1 0|0 0|0",
        "1 140 CAT C,CATAT 0|0 2|2 1|1 0|0",
        "1 150 T A,G 0|0 1|1 2|2 0|0",
    ]);
    let targets =
        Vcf::of(["1 100 A G 1|1 0|1 1/1", "1 110 C T 0|1 0|1 0/1", "1 150 T G,A 2|1 0|1 1/2"]);
    let (output, _) = targets.predicted_from(&panel, "--gp");
    let calls = |column: usize| {
        output.records.iter().map(|record| genotype(&record[column])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!([calls(9), calls(10)], ["1|1 0|1 1|2 1|0 2|1 1|2", "0|1 0|1 0|2 0|0 0|1 0|2"]);
    assert!([calls(9), "1|1 1|0 2|1 0|1 1|2 2|1".to_owned()].contains(&calls(11)), "{}", calls(11));
    let call = &output.at("120")[10];
    assert!(
        numbers(call, 1)[1] > 0.95 && numbers(call, 2).len() == 6 && numbers(call, 2)[3] > 0.95,
        "{call}"
    );
}

#[test]
fn degenerate_inputs_give_sensible_probabilities() {
    let (panel, typed) = (small_panel(), Vcf::example("typed").with_samples(&[0, 1, 2]));
    assert_sensible(&typed.with_records(|index, _| index == 7).predicted_from(&panel, "--gp").0);
    assert_sensible(&typed.predicted_from(&panel.with_samples(&[0]), "--gp").0);

    let (output, _) = typed
        .with_calls(|_, sample, call| if sample == 1 { "./." } else { call }.to_owned())
        .predicted_from(&panel, "--gp");
    assert_sensible(&output);
    for (ours, calls) in output.calls().into_iter().zip(panel.calls()) {
        let mean =
            calls.iter().map(|call| alt_count(call)).sum::<usize>() as f64 / calls.len() as f64;
        let rare = mean.min(2.0 - mean) < 0.5;
        assert!(
            (numbers(&ours[1], 1)[0] - mean).abs() < if rare { 0.03 } else { 0.015 },
            "{} is not {mean}",
            ours[1]
        );
    }

    // A map that is flat along thousands of typed sites.
    let folder = Folder::new();
    folder.write("panel.vcf", panel.to_string());
    folder.write(
        "targets.vcf",
        Vcf::example("truth")
            .with_samples(&[0])
            .with_records(|index, _| index % 9 > 0)
            .with_calls(|_, _, call| unphased(call))
            .to_string(),
    );
    folder.write("flat.map", "20 . 0 1\n20 . 0 2000000\n20 . 0 2000000\n20 . 0.000001 9000000\n");
    assert_sensible(&Vcf::parse(
        &folder.run("predict --panel panel.vcf --targets targets.vcf --map flat.map --gp"),
    ));
}

#[test]
fn info_has_the_mean_and_the_relative_variance_of_the_haplotypes_dosages() {
    let (output, _) = Vcf::example("typed").predicted_from(&small_panel(), "--hds");
    for record in &output.records {
        let dosages: Vec<_> = record[9..].iter().flat_map(|call| numbers(call, 2)).collect();
        let mean = |power: i32| {
            dosages.iter().map(|dosage| dosage.powi(power)).sum::<f64>() / dosages.len() as f64
        };
        let info: Vec<f64> =
            record[7].split(';').take(2).map(|field| field[3..].parse().unwrap()).collect();
        let r2 = (mean(2) - mean(1) * mean(1)) / (mean(1) * (1.0 - mean(1)));
        assert!(
            (info[0] - mean(1)).abs() < 5e-4
                && (mean(1).min(1.0 - mean(1)) < 0.02 || (info[1] - r2).abs() < 0.01),
            "{}",
            record[7]
        );
    }
}
