//! Power and sample size, against published figures, R and simulated studies.

use hapweave::{Column, Context, Params, Table, data::CallSet, jobs};
use rand::RngExt;

use crate::support::{Folder, has_program, rows};

pub fn reals<'a>(table: &'a Table, name: &str) -> &'a [f64] {
    match table.column(name) {
        Some(Column::Real(values)) => values,
        other => panic!("{name} is {other:?}"),
    }
}

fn power(json: &str) -> Table {
    jobs::power(&Params::from_json(json).unwrap()).unwrap()
}

#[test]
fn the_three_studies_of_the_paper() {
    for (frequency, risk, percent, samples) in
        [(0.01, 4.0, 81.2, 1673.0), (0.1, 1.75, 80.4, 1690.0), (0.2, 1.54, 77.9, 1746.0)]
    {
        let table = power(&format!(r#"{{"frequency": {frequency}, "relative_risk": {risk}}}"#));
        assert!((100.0 * reals(&table, "power")[0] - percent).abs() < 0.05, "{table:?}");
        assert_eq!(reals(&table, "samples_needed")[0].round(), samples);
    }
    for (frequency, risk, percent) in [(0.01, 4.0, 138.0), (0.1, 1.75, 29.0)] {
        let table = power(&format!(
            r#"{{"frequency": {frequency}, "relative_risk": {risk}, "error": 0.03}}"#
        ));
        assert_eq!((100.0 * (reals(&table, "inflation")[0] - 1.0)).round(), percent);
    }
}

#[test]
fn missing_calls_and_proxies_cost_their_reciprocals() {
    let inflation = |json: &str| reals(&power(json), "inflation")[0];
    assert!((inflation(r#"{"call_rate": 0.8}"#) - 1.25).abs() < 1e-9);
    assert!((inflation(r#"{"conversion": 0, "proxy_r2": 0.5}"#) - 2.0).abs() < 1e-9);
    assert!(inflation(r#"{"conversion": 0.7}"#).is_nan());
    let table = power(r#"{"conversion": "1,0.9", "proxy_r2": [1, 0]}"#);
    let [all, most] = reals(&table, "power") else { panic!("{table:?}") };
    assert!((most - 0.95 * all).abs() < 1e-6);
    assert_eq!(power(r#"{"alpha": 5e-6}"#), power(r#"{"alpha": 0.5, "tests": 1e5}"#));
}

/// The share of simulated studies in which the χ² test of alleles has p < 0.05/10,000.
fn simulated(samples: [usize; 2], frequency: f64, risk: f64, error: f64, call_rate: f64) -> f64 {
    const STUDIES: usize = 3000;
    const CRITICAL: f64 = 20.837;
    // The genotypes of cases follow from the risks, without the formula for their allele frequency.
    let population =
        [(1.0 - frequency).powi(2), 2.0 * frequency * (1.0 - frequency), frequency.powi(2)];
    let groups = [[population[0], population[1] * risk, population[2] * risk * risk], population];
    let mut random = Context::new().random("studies", 0);
    let mut is_significant = || {
        let [[a, b], [c, d]] = [0, 1].map(|group| {
            let (weights, mut alleles) = (groups[group], [0.0; 2]);
            for _ in 0..samples[group] {
                let drawn = random.random::<f64>() * weights.iter().sum::<f64>();
                if random.random_bool(call_rate) {
                    for has in [drawn >= weights[0], drawn >= weights[0] + weights[1]] {
                        alleles[usize::from(has != random.random_bool(error))] += 1.0;
                    }
                }
            }
            alleles
        });
        let margins: f64 = (a + b) * (c + d) * (a + c) * (b + d);
        (a + b + c + d) * (a * d - b * c) * (a * d - b * c) / margins > CRITICAL
    };
    (0..STUDIES).filter(|_| is_significant()).count() as f64 / STUDIES as f64
}

#[test]
fn simulated_studies_have_the_power_that_is_stated() {
    for (samples @ [cases, controls], frequency, risk, error, call_rate) in [
        ([850, 850], 0.01, 4.0, 0.0, 1.0),
        ([850, 850], 0.1, 1.75, 0.0, 1.0),
        ([850, 850], 0.2, 1.54, 0.0, 1.0),
        ([850, 850], 0.01, 4.0, 0.01, 1.0),
        ([850, 850], 0.1, 1.75, 0.03, 0.9),
        ([400, 1600], 0.2, 1.54, 0.005, 0.95),
    ] {
        let params = Params::new()
            .with("cases", cases)
            .with("controls", controls)
            .with("frequency", frequency)
            .with("relative_risk", risk)
            .with("error", error)
            .with("call_rate", call_rate);
        let stated = reals(&jobs::power(&params).unwrap(), "power")[0];
        let found = simulated(samples, frequency, risk, error, call_rate);
        println!("{params:?}: stated {stated:.4}, simulated {found:.4}");
        // Three standard errors of the simulation, and a point for the normal approximation.
        assert!((found - stated).abs() < 0.035, "{params:?}: {stated} but {found}");
    }
}

#[test]
fn r_gives_the_same_power() {
    if !has_program("Rscript") {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "power.R",
        "p <- 0.05; cases <- 2 * p / (1 + p); controls <- (p - 0.1 * cases) / 0.9
         found <- power.prop.test(n = 1200, cases, controls, sig.level = 1e-4, strict = TRUE)
         cat(format(found$power, digits = 12))",
    );
    let expected: f64 = folder.program("Rscript", "power.R").0.parse().unwrap();
    let table = folder.run(
        "power --cases 600 --controls 600 --frequency 0.05 --relative-risk 2 --alpha 1e-4 --set prevalence=0.1",
    );
    assert!((rows(&table)[0][9].parse::<f64>().unwrap() - expected).abs() < 1e-6, "{table}");
}

#[test]
fn call_sets_lose_the_power_of_their_errors_and_missing_calls() {
    let set = |name: &str, genotypes: &str| {
        let table = Table::new()
            .text("snp", ["rs1"; 10])
            .integer("sample", 0..10)
            .text("genotype", genotypes.split(' '));
        CallSet::from_table(name, &table).unwrap()
    };
    let truth = "AB AB AB AB AA AA AA AA AA AA";
    let sets = vec![
        set("right", truth),
        set("halved", "AB AB NC NC NC NC NC AA AA AA"),
        set("false carrier", "AB AB AB AB AB AA AA AA AA AA"),
    ];
    let calls = jobs::CallSets::new(sets, Some(set("truth", truth)));
    let params = Params::new().with("relative_risk", 1.54);
    let table = jobs::power_of_calls(&calls, &params, &Context::new()).unwrap();
    // The false carrier leaves r² = (10·4 - 4·5)² / (4·6·5·5) = 2/3.
    let expected = power(r#"{"call_rate": [1, 0.5, 0.6666666666666666]}"#);
    for (found, expected) in reals(&table, "power").iter().zip(reals(&expected, "power")) {
        assert!((found - expected).abs() < 1e-12, "{table:?}");
    }
    assert_eq!(reals(&table, "ideal_power"), [reals(&expected, "power")[0]; 3]);
    assert_eq!(
        reals(&table, "observed_power")[2],
        reals(&power(r#"{"frequency": 0.25}"#), "power")[0]
    );
}

#[test]
fn bad_designs_are_refused() {
    let folder = Folder::new();
    for (arguments, word) in [
        ("--frequency 20", "frequency"),
        ("--frequency 0.1,x", "frequency"),
        ("--error 0.6", "error"),
        ("--alpha 0", "alpha"),
        ("--cases 0", "cases"),
        ("--relative-risk 5 --set prevalence=0.5", "over 1"),
        ("--set risk=2", "relative_risk"),
    ] {
        folder.fails(&format!("power {arguments} -o power.tsv"), 2, &[word]);
    }
}
