//! The papers' other selectors, and comparisons of selectors by `evaluate`.

use std::collections::BTreeSet;

use hapweave::{
    Context, Params, Registry, Result, data::Window, haplotype::Observed, jobs, stats::Fisher,
};
use ndarray::Array2;

use crate::{
    models::{fitted, subsets},
    panels::mosaic,
    support::{Folder, example, has_program, rows},
    tagging::picks,
    vcf::Vcf,
};

#[test]
fn exhaustive_matches_brute_force_and_likelihood_its_greedy_form() -> Result<()> {
    let context = Context::new();
    for seed in 0..4 {
        let alleles = mosaic(seed, 10, 60, 20, |_| 0.2);
        let (model, fitted, window) = fitted(&alleles, "ls-het")?;
        let (scored, templates) = model.panel().split(0.5, u64::MAX, &context)?;
        let of = |samples: &[usize]| {
            window.alleles.select_columns(
                &samples.iter().flat_map(|s| [2 * s, 2 * s + 1]).collect::<Vec<_>>(),
            )
        };
        let (templates, scored) =
            (Window { alleles: of(&templates)?, ..window.clone() }, of(&scored)?);
        let bits = |sites: &[usize]| {
            let sites: Vec<_> = BTreeSet::from_iter(sites.iter().copied()).into_iter().collect();
            let observed =
                Observed::complete(sites.clone(), scored.select_rows(sites.into_iter()).unwrap())
                    .unwrap();
            fitted.log_likelihoods(&templates, &observed, &context).unwrap().iter().sum::<f64>()
                / -30.0
                / std::f64::consts::LN_2
        };
        let ranked = |method: &str, count: usize| -> Result<Vec<usize>> {
            Ok(picks(&alleles, Params::new().with("method", method).with("count", count))?
                .into_iter()
                .map(|pick| pick.0)
                .collect())
        };
        let best = subsets(10, 4).map(|set| bits(&set)).fold(0.0, f64::max);
        assert!((bits(&ranked("exhaustive", 4)?) - best).abs() < 1e-6);

        // Probabilities are held to 1/1024 in the greedy search.
        let added = ranked("likelihood", 3)?;
        for size in 1..=3 {
            assert!(
                (0..10).all(|other| bits(&[&added[..size - 1], &[other]].concat())
                    < bits(&added[..size]) + 0.02),
                "seed {seed}"
            );
        }
        let kept = ranked("redundancy", 10)?;
        let without = |site: usize| {
            bits(&kept.iter().copied().filter(|&other| other != site).collect::<Vec<_>>())
        };
        assert!(kept.len() == 10 && (0..10).all(|other| without(other) < without(kept[9]) + 1e-4));
    }
    Ok(())
}

#[test]
fn exhaustive_refuses_a_search_that_would_not_end() {
    let folder = Folder::with([example("panel.vcf.gz")]);
    let sites = rows(&folder.run("tag --panel panel.vcf.gz --method random --count 99999")).len();
    let sets = (sites * (sites - 1) * (sites - 2) / 6).to_string();
    folder.fails("tag --panel panel.vcf.gz --method exhaustive --count 3 -o tags.tsv", 2, &[&sets]);
    folder.fails(
        "tag --panel panel.vcf.gz --method exhaustive --count 500",
        2,
        &["tag sets", "about"],
    );
}

#[test]
fn blocks_and_redundancy_keep_just_the_sites_that_tell_each_block_s_haplotypes_apart() -> Result<()>
{
    // Three independent blocks of six sites, each with four equally common haplotypes.
    let alleles = Array2::from_shape_fn((18, 128), |(site, h)| {
        [0b0011, 0b0001, 0b0101, 0b1100, 0b0111, 0b1010][site % 6] >> (h >> (site / 6 * 2) & 3) & 1
    });
    for params in [Params::new(), Params::new().with("criterion", "entropy")] {
        let picks =
            picks(&alleles, params.with("method", "blocks").with("beta", 0.1).with("count", 18))?;
        assert!(
            (0..3).all(|block| picks.iter().filter(|pick| pick.0 / 6 == block).count() == 2)
                && picks.len() == 6,
            "{picks:?}"
        );
    }
    let picks = picks(&alleles, Params::new().with("method", "redundancy").with("count", 18))?;
    let pattern = |h: usize| {
        picks
            .iter()
            .take_while(|pick| pick.1 > 0.2)
            .map(|pick| alleles[[pick.0, h]])
            .collect::<Vec<_>>()
    };
    assert!(
        BTreeSet::from_iter((0..64).map(pattern)).len() == 64 && pattern(0).len() <= 9,
        "{picks:?}"
    );
    Ok(())
}

#[test]
fn even_halves_the_longest_stretch_and_random_follows_its_seed() -> Result<()> {
    let alleles = Array2::from_shape_fn((17, 4), |(_, h)| (h % 2) as i8);
    let sites = |params: Params| -> Result<Vec<usize>> {
        Ok(picks(&alleles, params)?.into_iter().map(|pick| pick.0).collect())
    };
    assert_eq!(
        sites(Params::new().with("method", "even").with("count", 7))?,
        [8, 4, 12, 2, 6, 10, 14]
    );
    for method in ["even", "random"] {
        assert_eq!(
            BTreeSet::from_iter(sites(Params::new().with("method", method).with("count", 99))?)
                .len(),
            17
        );
    }
    let model = jobs::model(
        crate::panels::panel(&alleles),
        &Registry::new(),
        &Params::new(),
        &Context::new(),
    )?;
    let random = |seed| {
        jobs::tag(
            &model,
            &Registry::new(),
            &Params::new().with("method", "random").with("count", 5),
            &Context::new().with_seed(seed),
        )
    };
    assert!(random(1)? == random(1)? && random(1)? != random(2)?);
    Ok(())
}

#[test]
fn ldselect_s_bins_have_plink_s_r2() {
    if !has_program("plink1.9") {
        return;
    }
    // With each haplotype as a homozygote, PLINK's genotype correlation is that of haplotypes.
    let panel = Vcf::example("panel").with_records(|index, _| index < 600);
    let doubled = panel.with_samples(&(0..600).map(|column| column / 2).collect::<Vec<_>>());
    let mut doubled =
        doubled.with_calls(|_, column, call| format!("{0}/{0}", &call[column % 2 * 2..][..1]));
    doubled.samples = (0..600).map(|column| format!("h{column}")).collect();
    let folder = Folder::new();
    folder.write("panel.vcf", panel.to_string());
    folder.write("doubled.vcf", doubled.to_string());
    folder.program(
        "plink1.9",
        "--vcf doubled.vcf --r2 --ld-window 9999 --ld-window-r2 0.7 --memory 256 --out pairs",
    );
    let pairs = folder.text("pairs.ld");
    let pairs: Vec<Vec<_>> =
        pairs.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let r2 = |a: &str, b: &str| match pairs
        .iter()
        .find(|pair| [pair[1], pair[4]] == [a, b] || [pair[4], pair[1]] == [a, b])
    {
        Some(pair) => pair[6].parse().unwrap(),
        None => f64::from(a == b),
    };

    folder.run("tag --panel panel.vcf --method ldselect --count 20 --bins bins.tsv");
    let bins = folder.text("bins.tsv");
    let bins = rows(&bins);
    assert!(["alternative", "member"].iter().all(|role| bins.iter().any(|row| row[6] == *role)));
    for bin in bins.chunk_by(|a, b| a[0] == b[0]) {
        let tag = bin.iter().find(|row| row[6] == "tag").unwrap();
        for row in bin {
            assert!((row[7].parse::<f64>().unwrap() - r2(tag[2], row[2])).abs() < 2e-6, "{row:?}");
            assert_eq!(
                row[6] != "member",
                bin.iter().all(|other| r2(row[2], other[2]) >= 0.8),
                "{row:?}"
            );
        }
    }
}

#[test]
fn fisher_s_test_matches_r() {
    if !has_program("Rscript") {
        return;
    }
    let margins = [(8, 4, 4), (30, 3, 17), (60, 30, 30), (60, 59, 2), (1000, 40, 45), (12, 0, 5)];
    let tables: Vec<_> = margins
        .into_iter()
        .flat_map(|(n, a, b): (usize, usize, usize)| {
            ((a + b).saturating_sub(n)..=a.min(b)).map(move |both| (n, a, b, both))
        })
        .collect();
    let call = |&(n, a, b, both): &(usize, usize, usize, usize)| {
        format!(
            "cat(sprintf('%.12e\\n', fisher.test(matrix(c({both}, {}, {}, {}), 2))$p.value))\n",
            a - both,
            b - both,
            n + both - a - b
        )
    };
    let folder = Folder::new();
    folder.write("tests.R", tables.iter().map(call).collect::<String>());
    let (printed, _) = folder.program("Rscript", "tests.R");
    assert_eq!(printed.lines().count(), tables.len());
    for ((n, a, b, both), expected) in tables.into_iter().zip(printed.lines()) {
        assert!(
            (Fisher::new(n, a, b).p_value(both) / expected.parse::<f64>().unwrap() - 1.0).abs()
                < 1e-9,
            "{n} {a} {b} {both}"
        );
    }
}

#[test]
fn evaluate_compares_methods_and_lists_across_budgets_and_folds() {
    let folder = Folder::new();
    folder.write(
        "panel.vcf",
        Vcf::example("panel")
            .with_records(|index, _| index < 700)
            .with_samples(&(0..90).collect::<Vec<_>>())
            .to_string(),
    );
    folder.write("<b>.tsv", folder.run("tag --panel panel.vcf --method random --count 60"));
    let evaluate = |more: &str| {
        folder.run(&format!("evaluate --panel panel.vcf --tags <b>.tsv --method accuracy --count 3,20,50,60 --folds 3 --set phasings=1 {more}"))
    };
    let summary = evaluate("--table summary --report report.html");
    let names: Vec<_> = summary.lines().next().unwrap().split('\t').collect();
    let summary = rows(&summary);
    let value = |row: usize, name: &str| {
        summary[row][names.iter().position(|own| *own == name).unwrap()].parse::<f64>().unwrap()
    };
    assert!(summary.iter().map(|row| (row[0], row[1])).eq(
        ["<b>.tsv", "accuracy"].into_iter().flat_map(|m| ["3", "20", "50", "60"].map(|n| (m, n)))
    ));
    for row in [0, 1, 4, 5] {
        assert!(
            value(row, "bits") < value(row + 1, "bits") && value(row, "bits") < value(row, "tags")
        );
        assert!(value(row, "r2") < value(row + 1, "r2") && value(row, "r2_se") > 0.0);
        assert!(value(row, "misclassification") < value(row, "misclassification_single"));
        assert!((value(row, "correct_phased") - value(row, "correct_unphased")).abs() < 0.04);
    }
    assert!(value(5, "r2") > value(1, "r2"));

    let report = folder.text("report.html");
    assert!(
        report.matches("<svg").count() == 6
            && report.contains("&lt;b&gt;.tsv")
            && !report.contains("<b>")
            && !report.contains("NaN")
    );
    let advice = evaluate("--table recommendation --set unphased=false --set excess_error=0.02");
    assert!(rows(&advice)[1][..3] == ["accuracy", "20", "hidden"], "{advice}");
    let fisher = evaluate("--table fisher --set unphased=false");
    let median = |row: usize| rows(&fisher)[row][5].parse::<f64>().unwrap();
    assert!(
        median(14) < 1e-4 && (1.0 / 1002.0..0.05).contains(&median(15)) && median(1) > median(7),
        "{fisher}"
    );
    let under_markov =
        evaluate("--table summary --set unphased=false --set information_model=markov");
    assert!(rows(&under_markov)[7][2].parse::<f64>().unwrap() > 1.3 * value(7, "bits"));
}
