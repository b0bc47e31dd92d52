//! The selectors against their definitions, and `evaluate` against sums made here.

use hapweave::{Context, Params, Registry, Result, jobs};
use ndarray::Array2;

use crate::{
    models::every_haplotype,
    panels::{mosaic, panel},
    support::{Folder, example, rows},
    vcf::{Vcf, alt_count, numbers},
};

fn r_squared(x: &[f64], y: &[f64]) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let product = |a: &[f64], b: &[f64]| {
        let (mean_a, mean_b) = (mean(a), mean(b));
        a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
    };
    product(x, y).powi(2) / (product(x, x) * product(y, y))
}

pub fn picks(alleles: &Array2<i8>, params: Params) -> Result<Vec<(usize, f64)>> {
    let model = jobs::model(panel(alleles), &Registry::new(), &Params::new(), &Context::new())?;
    let tags = jobs::tag(&model, &Registry::new(), &params, &Context::new())?;
    Ok(tags.ranked.iter().map(|tag| (tag.row, tag.gain)).collect())
}

#[test]
fn ldselect_is_the_obvious_greedy_cover() -> Result<()> {
    for seed in 0..5 {
        let alleles = mosaic(seed, 120, 70, 5, |_| 0.01);
        let sites: Vec<Vec<f64>> =
            alleles.rows().into_iter().map(|row| row.iter().map(|&a| a.into()).collect()).collect();
        let minor = |site: usize| {
            sites[site].iter().sum::<f64>().min(70.0 - sites[site].iter().sum::<f64>()) as usize
        };
        let covers =
            |a: usize, b: usize| a.abs_diff(b) <= 40 && r_squared(&sites[a], &sites[b]) >= 0.7123;
        let mut uncovered: Vec<_> = (0..120).filter(|&site| minor(site) > 0).collect();
        let mut expected = Vec::new();
        while !uncovered.is_empty() {
            let gain = |site: usize| uncovered.iter().filter(|&&other| covers(site, other)).count();
            let best =
                *uncovered.iter().max_by_key(|&&site| (gain(site), minor(site), !site)).unwrap();
            expected.push((best, gain(best) as f64));
            uncovered.retain(|&other| !covers(best, other));
        }
        let params = Params::new()
            .with("method", "ldselect")
            .with("count", 999)
            .with("r2", 0.7123)
            .with("distance_bp", 40_000);
        assert_eq!(picks(&alleles, params)?, expected);
    }
    Ok(())
}

#[test]
fn each_entropy_tag_has_the_greatest_exact_conditional_entropy() -> Result<()> {
    let (alleles, context) = (mosaic(7, 30, 60, 6, |_| 0.05), Context::new());
    let fitted = jobs::model(panel(&alleles), &Registry::new(), &Params::new(), &context)?;
    let window = fitted.panel().contigs()[0].window(&(0..30).collect::<Vec<_>>(), &context)?;
    let entropy = |mut sites: Vec<usize>| -> f64 {
        sites.sort_unstable();
        sites.dedup();
        let logs = fitted
            .fitted(0, &context)
            .unwrap()
            .log_likelihoods(&window, &every_haplotype(sites), &context)
            .unwrap();
        logs.iter().map(|ln| -ln.exp() * ln / std::f64::consts::LN_2).sum()
    };
    let mut tags = Vec::new();
    for (site, gain) in picks(
        &alleles,
        Params::new().with("method", "entropy").with("count", 4).with("draws", 20_000),
    )? {
        let exact = |site: usize| entropy([&tags[..], &[site]].concat()) - entropy(tags.clone());
        // The draws leave a standard error of about 0.003 bits.
        assert!(
            (gain - exact(site)).abs() < 0.015 && (0..30).all(|other| exact(other) < gain + 0.02),
            "{site}"
        );
        tags.push(site);
    }
    assert_eq!(tags.len(), 4);
    Ok(())
}

#[test]
fn accuracy_takes_one_tag_from_each_group_the_largest_first() -> Result<()> {
    // Three independent groups of 8, 4 and 2 identical sites, mixed together.
    let group = |site: usize| [0, 0, 1, 0, 2, 0, 1, 0, 0, 1, 2, 0, 1, 0][site];
    let alleles =
        Array2::from_shape_fn((14, 64), |(site, haplotype)| (haplotype >> group(site) & 1) as i8);
    let picks = picks(&alleles, Params::new().with("count", 3))?;
    assert_eq!(picks.iter().map(|pick| group(pick.0)).collect::<Vec<_>>(), [0, 1, 2]);
    assert!(picks[0].1 > 1.7 * picks[1].1 && picks[1].1 > 1.7 * picks[2].1, "{picks:?}");
    Ok(())
}

#[test]
fn any_prefix_is_the_tag_set_of_that_size() {
    let folder = Folder::with(["panel.vcf.gz", "chr20.map"].map(example));
    folder.run("fit --panel panel.vcf.gz --map chr20.map -o panel.hwm");
    for method in ["accuracy", "entropy", "likelihood", "ldselect", "blocks", "even", "random"] {
        let tags = |count: usize| {
            let greedy = if method == "accuracy" { "--set passes=0" } else { "" };
            folder.run(&format!("tag --panel panel.hwm --method {method} --count {count} {greedy}"))
        };
        let (few, many) = (tags(6), tags(20));
        assert!(
            many.starts_with(&few)
                && rows(&many).len() == 20
                && few.starts_with("rank\tchrom\tpos\tid\tref\talt\t"),
            "{method}"
        );
    }
}

#[test]
fn the_readme_s_first_command_beats_ldselect() {
    let folder = Folder::with([example("panel.vcf.gz")]);
    let table = folder.run("evaluate --panel panel.vcf.gz --count 100");
    let r2: Vec<(&str, f64)> = rows(&table)
        .iter()
        .filter(|row| row[2] == ">=1%")
        .map(|row| (row[0], row[4].parse().unwrap()))
        .collect();
    assert!(
        matches!(r2[..], [("accuracy", ours), ("ldselect", theirs)] if ours > theirs && theirs > 0.8),
        "{table}"
    );
}

#[test]
fn evaluate_reports_what_predict_gives() {
    let folder = Folder::with(["panel.vcf.gz", "truth.vcf.gz", "chr20.map"].map(example));
    let (panel, truth) = (Vcf::example("panel"), Vcf::example("truth"));
    let typed = Vcf::example("typed");
    let tags =
        truth.with_records(|_, record| typed.records.iter().any(|typed| typed[1] == record[1]));
    folder.write("tags.vcf", tags.to_string());
    let predicted = Vcf::parse(
        &folder.run("predict --panel panel.vcf.gz --map chr20.map --targets tags.vcf --hds"),
    );

    let (mut counts, mut dosages, mut misses, mut captured) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for ((in_panel, true_calls), calls) in
        panel.calls().into_iter().zip(truth.calls()).zip(predicted.calls())
    {
        let frequency = in_panel.iter().map(|call| alt_count(call)).sum::<usize>() as f64 / 600.0;
        if frequency.min(1.0 - frequency) >= 0.05 - 1e-9 {
            let minor = |alt: f64| if frequency > 0.5 { 1.0 - alt } else { alt };
            let alleles: Vec<_> = true_calls
                .iter()
                .flat_map(|call| call.split('|'))
                .map(|allele| minor(allele.parse().unwrap()))
                .collect();
            let guesses: Vec<_> =
                calls.iter().flat_map(|call| numbers(call, 2)).map(minor).collect();
            counts.extend(alleles.chunks(2).map(|pair| pair[0] + pair[1]));
            dosages.extend(guesses.chunks(2).map(|pair| pair[0] + pair[1]));
            misses
                .extend(alleles.iter().zip(&guesses).map(|(allele, guess)| (allele - guess).abs()));
            captured.push(f64::from(
                r_squared(&alleles, &guesses.iter().map(|guess| guess.round()).collect::<Vec<_>>())
                    > 0.8,
            ));
        }
    }
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let expected = [
        captured.len() as f64,
        r_squared(&counts, &dosages),
        mean(captured),
        mean(misses.iter().map(|&miss| f64::from(miss > 0.5)).collect()),
        mean(misses.iter().map(|miss| miss * miss).collect()),
    ];

    type Line = dyn Fn(&[String]) -> String;
    let lists: [(&str, &Line); 3] = [
        ("", &|record| format!("{}\n", record[2].split(';').next().unwrap())),
        ("", &|record| format!("chr20:{}\r\n", record[1])),
        ("My array\n\nPOS;Chrom\n", &|record| format!("{};20\n", record[1])),
    ];
    for (header, line) in lists {
        folder.write(
            "tags.txt",
            format!(
                "{header}{}",
                tags.records.iter().map(|record| line(record)).collect::<String>()
            ),
        );
        let table = folder.run(
            "evaluate --panel panel.vcf.gz --map chr20.map --truth truth.vcf.gz --tags tags.txt",
        );
        let row = rows(&table).into_iter().find(|row| row[2] == ">=5%").unwrap();
        // HDS has three decimals, and a tie there can move one site.
        assert!(
            row[3..]
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found.parse::<f64>().unwrap() - expected).abs()
                    < 2e-3 * expected.min(1.0)),
            "{row:?} {expected:?}"
        );
    }
}
