//! Panels of unphased genotypes with missing calls.

use std::sync::Arc;

use hapweave::{
    Context, ErrorKind, Model, Params, Registry,
    data::{Genotypes, Panel, Phase},
    haplotype::{PhaseOptions, phase_panel},
    jobs,
    prediction::{Dosages, write_haplotypes},
};
use ndarray::{Array2, s};
use rand::RngExt;

use crate::{
    panels::{mosaic, panel, targets},
    support::{Folder, real_data, rows},
    vcf::{Vcf, alt_count, genotype, unphased},
};

fn unphased_panel(alleles: &Array2<i8>) -> Panel {
    let genotypes = targets(alleles, &Vec::from_iter(0..alleles.nrows()), false);
    Panel::read(&mut &genotypes, Vec::new(), &Context::new()).unwrap()
}

fn haplotypes(panel: &Panel) -> Array2<i8> {
    let mut dosages = Dosages::default();
    write_haplotypes(panel, &mut dosages, &Context::new()).unwrap();
    dosages.haplotypes().map(|&dosage| dosage as i8)
}

fn phased(alleles: &Array2<i8>, options: &PhaseOptions, context: &Context) -> Array2<i8> {
    haplotypes(&phase_panel(unphased_panel(alleles), options, Vec::new(), context).unwrap())
}

/// The share of neighbouring heterozygotes whose order differs from the truth's.
fn switch_error(truth: &Array2<i8>, found: &Array2<i8>) -> f64 {
    let (mut switches, mut pairs) = (0, 0);
    for first in (0..truth.ncols()).step_by(2) {
        let differ =
            |alleles: &Array2<i8>, site| alleles[[site, first]] != alleles[[site, first + 1]];
        let sites = (0..truth.nrows()).filter(|&site| differ(truth, site) && differ(found, site));
        let turned: Vec<_> =
            sites.map(|site| truth[[site, first]] != found[[site, first]]).collect();
        switches += turned.windows(2).filter(|pair| pair[0] != pair[1]).count();
        pairs += turned.len().saturating_sub(1);
    }
    switches as f64 / pairs as f64
}

fn alleles_of(vcf: &Vcf) -> Array2<i8> {
    Array2::from_shape_fn((vcf.records.len(), 2 * vcf.samples.len()), |(site, column)| {
        i8::from(vcf.records[site][9 + column / 2].as_bytes()[2 * (column % 2)] == b'1')
    })
}

/// What `fit` makes of a panel, and what it says.
fn fitted(panel: &Vcf) -> (Vcf, String) {
    let folder = Folder::new();
    folder.write("panel.vcf", panel.to_string());
    let (_, notes) = folder
        .run_with_notes("fit --panel panel.vcf --model markov --haplotypes out.vcf -o out.hwm");
    (Vcf::parse(&folder.text("out.vcf")).with_calls(|_, _, call| genotype(call).into()), notes)
}

fn real_haplotypes() -> Vcf {
    let samples = Vec::from_iter(0..80);
    Vcf::example("panel").with_records(|site, _| site < 900).with_samples(&samples)
}

#[test]
fn mosaics_are_recovered_with_their_genotypes_at_any_thread_count() {
    for (seed, samples) in [(1, 30), (2, 150)] {
        let truth = mosaic(seed, 400, 2 * samples, 6, |_| 0.004);
        let run = |threads| {
            phased(&truth, &PhaseOptions::default(), &Context::new().with_threads(threads))
        };
        let found = run(1);
        assert_eq!(found, run(3));
        let counts =
            |alleles: &Array2<i8>| &alleles.slice(s![.., ..;2]) + &alleles.slice(s![.., 1..;2]);
        assert_eq!(counts(&found), counts(&truth));
        assert!(switch_error(&truth, &found) < 0.03, "{}", switch_error(&truth, &found));
    }
}

#[test]
fn phase_carries_over_from_one_window_to_the_next() {
    // Four founders and no recombination, so that a seam is the only place to go wrong.
    let founders = mosaic(3, 24_000, 4, 1000, |_| 1.0);
    let truth = Array2::from_shape_fn((24_000, 32), |(site, column)| {
        founders[[site, if column % 2 == 0 { column / 8 } else { column / 2 % 4 }]]
    });
    let options = Params::new().with("panel_runs", 1).parse().unwrap();
    assert_eq!(switch_error(&truth, &phased(&truth, &options, &Context::new())), 0.0);
}

#[test]
fn real_genotypes_are_phased_and_filled_and_given_phase_is_kept() {
    let truth = real_haplotypes();
    let mut random = Context::new().random("test", 0);
    let typed =
        truth.with_calls(|_, sample, call| match (random.random_range(0..100), sample % 4) {
            (0, _) => "./.".into(),
            (1, _) => format!("./{}", &call[..1]),
            (_, 0) | (..30, 1) => call.into(),
            _ => unphased(call),
        });
    let (found, notes) = fitted(&typed);
    assert!(notes.contains("80 samples were phased") && notes.contains("were filled"), "{notes}");
    let (mut missing, mut wrong, mut naive) = (0, 0, 0);
    for ((typed, found), truth) in typed.calls().into_iter().zip(found.calls()).zip(truth.calls()) {
        let mean = truth.iter().map(|call| alt_count(call)).sum::<usize>() as f64 / 80.0;
        for ((typed, found), truth) in typed.iter().zip(found).zip(truth) {
            match typed.as_bytes() {
                [_, b'|', _] => assert_eq!(found, typed),
                b"./." => {
                    missing += 1;
                    wrong += usize::from(alt_count(found) != alt_count(truth));
                    naive += usize::from(mean.round() as usize != alt_count(truth));
                }
                [b'.', _, known] => assert!(found.as_bytes().contains(known)),
                _ => assert_eq!(alt_count(found), alt_count(typed)),
            }
        }
    }
    assert!(missing > 500 && 4 * wrong < naive, "{wrong} and {naive} of {missing}");
    let error = switch_error(&alleles_of(&truth), &alleles_of(&found));
    assert!(error < 0.05, "{error}");
}

#[test]
fn haploid_samples_stay_haploid_however_their_missing_calls_are_written() {
    let truth = real_haplotypes();
    let haploid = |site: usize, sample: usize| site >= 300 && sample.is_multiple_of(2);
    let typed = truth.with_calls(|site, sample, call| match (site + sample) % 50 {
        0 => [".", "./."][site % 4 / 2].into(),
        _ if haploid(site, sample) => call[..1].into(),
        _ => unphased(call),
    });
    let mut wrong = 0;
    fitted(&typed).0.with_calls(|site, sample, call| {
        assert_eq!(call.len(), if haploid(site, sample) { 1 } else { 3 }, "{site} {sample}");
        assert!(!call.contains(['.', '/']));
        let right = !haploid(site, sample) || *call == truth.records[site][9 + sample][..1];
        assert!(right || (site + sample) % 50 == 0);
        wrong += usize::from(!right);
        call.into()
    });
    assert!(wrong < 15, "{wrong} of 480");
}

#[test]
fn tiny_panels_and_odd_records_are_phased() {
    let (one, _) = fitted(&Vcf::of(["1 100 A G 0/1", "1 200 A G ./.", "1 300 A G 1/1"]));
    assert_eq!(one.calls().concat(), ["0|1", "0|0", "1|1"]);

    let calls = "1/2 1/2 0/1 0/2 ./. 2/1 1/1 ./2 ./.";
    let records = (1..40).map(|site| format!("1 {site}00 A G,T {calls}"));
    let (found, notes) = fitted(&Vcf::of(records));
    assert!(notes.contains("no call on 1") && notes.contains("s4, s8"), "{notes}");
    for found in found.calls() {
        assert!([0, 1, 5].iter().all(|&sample| ["1|2", "2|1"].contains(&&*found[sample])));
        assert!(found[7].contains('2') && found[6] == "1|1", "{found:?}");
    }
}

#[test]
fn held_out_samples_have_no_say_in_the_phase_of_the_others() {
    let (registry, context) = (Registry::new(), Context::new());
    let alleles = mosaic(4, 200, 60, 12, |_| 0.03);
    let whole = jobs::model(unphased_panel(&alleles), &registry, &Params::new(), &context).unwrap();
    let mut bytes = Vec::new();
    whole.save(&mut bytes, &context).unwrap();
    let saved = Model::open(bytes, |name| registry.model(name)).unwrap();
    assert_eq!(saved.panel().contigs()[0].phase(), Phase::Inferred);
    assert_eq!(haplotypes(saved.panel()), haplotypes(whole.panel()));

    let kept = Vec::from_iter(0..20);
    let alone = phased(&alleles.slice(s![.., ..40]).to_owned(), &Default::default(), &context);
    assert_eq!(haplotypes(saved.for_samples(&kept, &context).unwrap().panel()), alone);
    assert_ne!(haplotypes(&saved.panel().subset(&kept, &context).unwrap()), alone);

    let truth = Genotypes::read(&mut saved.panel().samples_source(&[25]), Vec::new(), &context);
    assert!(!truth.unwrap().alleles(&context).unwrap().1, "held-out calls stay unphased");
}

#[test]
fn a_phased_panel_is_left_alone_and_an_unphased_one_reaches_no_model() {
    let (context, alleles) = (Context::new(), mosaic(5, 50, 20, 4, |_| 0.05));
    let same = phase_panel(panel(&alleles), &Default::default(), Vec::new(), &context).unwrap();
    assert_eq!((same.contigs()[0].phase(), haplotypes(&same)), (Phase::Given, alleles.clone()));

    let method = Arc::clone(&Registry::new().models()[0]);
    let model = Model::new(unphased_panel(&alleles), method, &Params::new(), 0);
    assert_eq!(model.fit(&context).err().map(|error| error.kind()), Some(ErrorKind::Usage));
}

#[test]
fn every_command_takes_an_unphased_panel() {
    let folder = Folder::new();
    let truth = real_haplotypes().with_records(|site, _| site < 300);
    let hide = |site, sample, call: &str| match (site + 7 * sample) % 40 {
        0 => "./.".into(),
        _ => unphased(call),
    };
    folder.write(
        "panel.vcf",
        truth.with_samples(&Vec::from_iter(0..40)).with_calls(hide).to_string(),
    );
    let typed = truth.with_samples(&[50, 51]).with_records(|site, _| site % 5 == 0);
    folder.write("typed.vcf", typed.to_string());
    folder.run("fit --panel panel.vcf -o panel.hwm");
    for command in [
        "tag --count 5",
        "predict --targets typed.vcf",
        "evaluate --count 5",
        "compare --models ls-hom,markov --folds 2",
    ] {
        let (output, notes) = folder.run_with_notes(&format!("{command} --panel panel.vcf"));
        assert!(notes.contains("were phased") && rows(&output).len() > 1, "{command}: {notes}");
        assert_eq!(folder.run(&format!("{command} --panel panel.hwm")), output, "{command}");
    }
    folder.fails("fit --panel panel.vcf --haplotypes panel.vcf -o new.hwm", 2, &["panel.vcf"]);
}

#[test]
fn a_plink_panel_is_phased_as_the_same_genotypes_in_a_vcf_are() {
    let Some(stem) = real_data("haplotypes/formats/chr20_small") else { return };
    let folder = Folder::with(["bed", "bim", "fam"].map(|ending| format!("{stem}.{ending}")));
    folder.run("fit --panel chr20_small.bed --haplotypes out.vcf -o out.hwm");
    let written = folder.text("out.vcf");
    let found = Vcf::parse(&written.replace(";PR\t", "\t"));
    // PLINK does not say which allele is REF.
    assert_eq!(written.matches(";PR\t").count(), found.records.len());
    let found = found.with_calls(|_, _, call| genotype(call).into());
    assert_eq!(fitted(&found.with_calls(|_, _, call| unphased(call))).0, found);
}

#[test]
fn cattle_are_phased_better_than_beagle_phases_them() {
    let Some(path) = real_data("haplotypes/cattle_bta12/panel.vcf.gz") else { return };
    let truth = Vcf::read_gzip(path);
    let found = fitted(&truth.with_calls(|_, _, call| unphased(call))).0;
    // Beagle 5.4 makes 14%, by benches/phasing.py.
    assert!(switch_error(&alleles_of(&truth), &alleles_of(&found)) < 0.13);
}

#[test]
fn males_are_haploid_on_the_plink_chromosome_that_is_declared_as_x() {
    let folder = Folder::new();
    folder.write("x.map", "23 a 0.1 100\n23 b 0.2 200\n23 c 0.3 300\n");
    let samples = ["1 -9 A A A A A A", "1 -9 G G A G G G", "2 -9 A G A G A G", "0 -9 A A A A 0 0"];
    let lines = samples.iter().enumerate().map(|(index, rest)| format!("f s{index} 0 0 {rest}\n"));
    folder.write("x.ped", lines.collect::<String>());
    let ploidies = |text: &str| {
        let vcf = Vcf::parse(text);
        let ploidy = |call: &String| genotype(call).len().div_ceil(2);
        assert!(
            vcf.calls()
                .iter()
                .all(|calls| calls.iter().map(ploidy).eq(vcf.calls()[0].iter().map(ploidy)))
        );
        (vcf.records[0][0].clone(), Vec::from_iter(vcf.calls()[0].iter().map(ploidy)))
    };
    let fit = "fit --panel x.ped --map x.map --haplotypes out.vcf -o out.hwm";
    folder.run(fit);
    assert_eq!(ploidies(&folder.text("out.vcf")), ("23".into(), vec![2; 4]));
    let (_, notes) = folder.run_with_notes(&format!("{fit} --chromosomes 23=X"));
    assert!(notes.contains("1 heterozygous calls of haploid samples"), "{notes}");
    let predicted = folder.run("predict --panel out.hwm --targets x.ped --chromosomes 23=X");
    for text in [folder.text("out.vcf"), predicted] {
        assert_eq!(ploidies(&text), ("X".into(), vec![1, 1, 2, 2]));
    }
    folder.fails(&format!("{fit} --chromosomes 23"), 2, &["23=X"]);
}
