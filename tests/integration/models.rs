//! What every haplotype model must do, and the searches and tests that are particular to some.

use std::{f64::consts::LN_2, sync::Arc};

use hapweave::{
    Context, Model, Params, Registry, Result,
    data::{BitMatrix, Curve, Window},
    haplotype::{HaplotypeModel, Observed, li_stephens::LiStephens},
    jobs,
    prediction::Dosages,
};
use ndarray::{Array2, s};

use crate::{
    panels::{bits, mosaic, panel, targets},
    support::{Folder, example, rows},
};

const SITES: usize = 8;

fn names() -> Vec<String> {
    Registry::new().models().iter().map(|method| method.name().to_owned()).collect()
}

/// A model that has been saved and loaded again, with the window of all its sites.
pub fn fitted(
    alleles: &Array2<i8>,
    name: &str,
) -> Result<(Model, Arc<dyn HaplotypeModel>, Window)> {
    let (context, registry, mut saved) = (Context::new(), Registry::new(), Vec::new());
    let original =
        jobs::fit(panel(alleles), &registry, &Params::new().with("model", name), &context)?;
    original.save(&mut saved, &context)?;
    let model = Model::open(saved, |name| registry.model(name))?;
    let window =
        model.panel().contigs()[0].window(&(0..alleles.nrows()).collect::<Vec<_>>(), &context)?;
    let fitted = model.fitted(0, &context)?;
    assert!(fitted.save()? == original.fitted(0, &context)?.save()?);
    Ok((model, fitted, window))
}

/// Every haplotype of these sites; haplotype `h` has bit `i` of `h` at the `i`th.
pub fn every_haplotype(sites: Vec<usize>) -> Observed {
    let alleles =
        BitMatrix::from_fn(sites.len(), 1 << sites.len(), |site, h| h >> site & 1 == 1).unwrap();
    Observed::complete(sites, alleles).unwrap()
}

fn probabilities(
    model: &dyn HaplotypeModel,
    window: &Window,
    sites: Vec<usize>,
) -> Result<Vec<f64>> {
    Ok(model
        .log_likelihoods(window, &every_haplotype(sites), &Context::new())?
        .into_iter()
        .map(f64::exp)
        .collect())
}

fn small_panel(seed: u64) -> Array2<i8> {
    let mut alleles = mosaic(seed, SITES, 50, 5, |_| 0.15);
    let twin = alleles.row(1).mapv(|allele| 1 - allele);
    alleles.row_mut(5).assign(&twin);
    alleles.row_mut(3).fill(0);
    alleles
}

#[test]
fn probabilities_sum_to_one_and_agree_with_posteriors_and_draws() -> Result<()> {
    for (seed, name) in (0..4).flat_map(|seed| names().into_iter().map(move |name| (seed, name))) {
        let (_, model, window) = fitted(&small_panel(seed), &name)?;
        let joint = probabilities(&*model, &window, (0..SITES).collect())?;
        assert!((joint.iter().sum::<f64>() - 1.0).abs() < 1e-5, "{name}");

        let drawn = model
            .sample(&window.select(&[0, 2, 6, 7])?, 20_000, true, &Context::new())?
            .transposed()?;
        let pattern = |h: usize| {
            [0, 2, 6, 7].iter().enumerate().map(|(bit, site)| (h >> site & 1) << bit).sum::<usize>()
        };
        let (observed, marginal) =
            (every_haplotype(vec![0, 2, 6, 7]), probabilities(&*model, &window, vec![0, 2, 6, 7])?);
        let posteriors = model.posteriors(&window, &observed, 0..SITES, &Context::new())?;
        // Belief propagation is approximate where two parents make loops.
        let tolerance = if name == "greedy2" { 0.03 } else { 2e-5 };
        for seen in 0..16 {
            let total = |also: &dyn Fn(usize) -> bool| {
                (0..joint.len())
                    .filter(|&h| pattern(h) == seen && also(h))
                    .map(|h| joint[h])
                    .sum::<f64>()
            };
            let share = (0..20_000).filter(|&draw| drawn.row(draw)[0] == seen as u64).count()
                as f64
                / 20_000.0;
            assert!(
                (marginal[seen] - total(&|_| true)).abs() < tolerance
                    && (share - total(&|_| true)).abs() < 0.016,
                "{name} {seed}"
            );
            for site in 0..SITES {
                let joint_with_alt = f64::from(posteriors[[site, seen]]) * total(&|_| true);
                assert!(
                    (joint_with_alt - total(&|h| h >> site & 1 == 1)).abs() < tolerance,
                    "{name} {seed} site {site}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn every_model_tags_and_predicts_better_than_allele_frequencies_at_any_simd_level() -> Result<()> {
    let alleles = mosaic(9, 150, 200, 4, |_| 0.01);
    let (training, held_out) =
        (alleles.slice(s![.., ..160]).to_owned(), alleles.slice(s![.., 160..]).to_owned());
    let counts = |haplotypes: &Array2<f32>| {
        &haplotypes.slice(s![.., ..;2]) + &haplotypes.slice(s![.., 1..;2])
    };
    let truth = counts(&held_out.mapv(f32::from));
    let frequencies =
        training.mapv(f32::from).mean_axis(ndarray::Axis(1)).unwrap().insert_axis(ndarray::Axis(1));
    let guessing = (&truth - 2.0 * frequencies).pow2().mean().unwrap();
    for name in names() {
        let run = |context: Context| -> Result<_> {
            let model = jobs::fit(
                panel(&training),
                &Registry::new(),
                &Params::new().with("model", &*name),
                &context,
            )?;
            let tags = jobs::tag(
                &model,
                &Registry::new(),
                &Params::new().with("method", "entropy").with("count", 30),
                &context,
            )?;
            let mut typed: Vec<_> = tags.ranked.iter().map(|tag| tag.row).collect();
            typed.sort_unstable();
            assert!(
                typed.len() == 30
                    && tags.ranked[0].gain > 0.9
                    && tags.ranked[29].gain < tags.ranked[0].gain,
                "{name}"
            );
            let mut dosages = [Dosages::default(), Dosages::default()];
            for (phased, sink) in [true, false].into_iter().zip(&mut dosages) {
                jobs::predict(
                    &model,
                    &targets(&held_out, &typed, phased),
                    &Params::new(),
                    sink,
                    &context,
                )?;
            }
            Ok(dosages.map(Dosages::into_haplotypes))
        };
        let dosages = run(Context::new().with_threads(3))?;
        assert!(
            dosages
                == run(Context::new().with_threads(1).with_simd(fearless_simd::Level::baseline()))?,
            "{name}"
        );
        let errors =
            dosages.map(|dosages| (counts(&dosages) - &truth).pow2().mean().unwrap() / guessing);
        assert!(
            errors.iter().all(|&error| error < if name == "markov" { 0.8 } else { 0.55 }),
            "{name}: {errors:?}"
        );
    }
    Ok(())
}

pub fn subsets(sites: usize, size: u32) -> impl Iterator<Item = Vec<usize>> {
    (0_u32..1 << sites)
        .filter(move |set| set.count_ones() == size)
        .map(move |set| (0..sites).filter(|site| set >> site & 1 == 1).collect())
}

#[test]
fn the_markov_programme_finds_the_set_of_greatest_entropy() -> Result<()> {
    for (seed, count) in (0..8).zip([1, 2, 3, 4, 5, 3, 4, 11]) {
        let (model, fitted, window) = fitted(&mosaic(seed, 11, 40, 4, |_| 0.1), "markov")?;
        let entropy = |sites: Vec<usize>| {
            probabilities(&*fitted, &window, sites)
                .unwrap()
                .iter()
                .map(|p| -p * p.log2())
                .sum::<f64>()
        };
        let params =
            Params::new().with("method", "entropy").with("count", count).with("min_maf", 0.0);
        let tags = jobs::tag(&model, &Registry::new(), &params, &Context::new())?.ranked;
        let varies = |site: &usize| (1..40).contains(&window.alleles.count(*site));
        let best = subsets(11, tags.len() as u32)
            .filter(|set| set.iter().all(varies))
            .map(entropy)
            .fold(0.0, f64::max);
        let mut chosen: Vec<_> = tags.iter().map(|tag| tag.row).collect();
        chosen.sort_unstable();
        assert_eq!(chosen.len(), (0..11).filter(varies).count().min(count));
        assert!(
            (entropy(chosen) - best).abs() < 1e-4
                && (tags.iter().map(|tag| tag.gain).sum::<f64>() - best).abs() < 1e-4,
            "seed {seed}"
        );
    }
    Ok(())
}

#[test]
fn greedy_models_add_the_site_that_is_least_certain_given_its_best_parents() -> Result<()> {
    let alleles = mosaic(5, 14, 90, 12, |_| 0.3);
    let entropy = |site: usize, parents: &[usize]| {
        let context =
            |h: usize| parents.iter().map(|&parent| alleles[[parent, h]]).collect::<Vec<_>>();
        let bits = |h: usize| {
            let alike: Vec<_> = (0..90).filter(|&other| context(other) == context(h)).collect();
            let same =
                alike.iter().filter(|&&other| alleles[[site, other]] == alleles[[site, h]]).count();
            -((same as f64 + 0.1) / (alike.len() as f64 + 0.2)).log2()
        };
        (0..90).map(bits).sum::<f64>() / 90.0
    };
    for (name, two) in [("greedy1", false), ("greedy2", true)] {
        let (_, model, window) = fitted(&alleles, name)?;
        let (mut added, mut total) = (Vec::new(), 0.0);
        for (site, bits) in model.entropy_tags(&window, 14, &Context::new())?.unwrap() {
            let least = |site: usize| {
                let pairs = added.iter().flat_map(|&a| {
                    added.iter().filter(move |&&b| two || a == b).map(move |&b| [a, b])
                });
                pairs.map(|parents| entropy(site, &parents)).fold(entropy(site, &[]), f64::min)
            };
            assert!(
                (bits - least(site)).abs() < 1e-5
                    && (0..14).all(|other| added.contains(&other) || least(other) < bits + 1e-5),
                "{name} {site}"
            );
            added.push(site);
            total += bits;
        }
        let all: Vec<_> = (0..14).collect();
        let logs = model.log_likelihoods(
            &window,
            &Observed::complete(all.clone(), bits(&alleles, &all, 1))?,
            &Context::new(),
        )?;
        assert!((total + logs.iter().sum::<f64>() / 90.0 / LN_2).abs() < 1e-4, "{name}");
    }
    Ok(())
}

#[test]
fn a_saved_daly_model_with_uneven_switches_is_refused() -> Result<()> {
    let (method, (_, model, _)) =
        (Registry::new().model("daly")?, fitted(&small_panel(0), "daly")?);
    let mut state = model.save()?;
    method.load(&state, 1)?;
    state[4..8].copy_from_slice(&0.3_f32.to_le_bytes());
    assert!(method.load(&state, 1).is_err_and(|error| error.to_string().contains("out of range")));
    Ok(())
}

#[test]
fn a_shortlist_of_parents_codes_a_panel_almost_as_well_as_every_pair() -> Result<()> {
    let (context, alleles) = (Context::new(), mosaic(8, 150, 200, 12, |_| 0.05));
    let (panel, _, window) = fitted(&alleles, "greedy1")?;
    let bits = |params: Params| -> Result<f64> {
        let method = Registry::new().model("greedy2")?;
        let model = method.fit(&panel.panel().contigs()[0], &params, &context)?;
        Ok(model.entropy_tags(&window, 150, &context)?.unwrap().iter().map(|tag| tag.1).sum())
    };
    let [one, every] = [1, 150].map(|shortlist| bits(Params::new().with("shortlist", shortlist)));
    let (one, usual, every) = (one?, bits(Params::new())?, every?);
    assert!(every < one && usual < 1.01 * every, "{one} {usual} {every}");
    Ok(())
}

#[test]
fn the_pac_likelihood_is_the_mean_over_orders_of_the_product_of_conditionals() -> Result<()> {
    let (context, all) = (Context::new(), (0..6).collect::<Vec<_>>());
    let (_, _, window) = fitted(&mosaic(3, 6, 4, 2, |_| 0.3), "ls-hom")?;
    let theta = 1.0 / (1.0 + 1.0 / 2.0 + 1.0 / 3.0);
    let orders = (0..256)
        .map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3))
        .filter(|order| (0..4).all(|h| order.contains(&h)));
    let product = |order: [usize; 4]| {
        let conditional = |k: usize| {
            let model =
                LiStephens::new(Curve::line(400.0 / k as f64), theta / (2.0 * (k as f64 + theta)))
                    .unwrap();
            let templates = Window {
                alleles: window.alleles.select_columns(&order[..k]).unwrap(),
                ..window.clone()
            };
            let next = Observed::complete(
                all.clone(),
                window.alleles.select_columns(&[order[k]]).unwrap(),
            )
            .unwrap();
            model.log_likelihoods(&templates, &next, &context).unwrap()[0].exp()
        };
        (1..4).map(conditional).product::<f64>() / 64.0
    };
    let expected = (orders.map(product).sum::<f64>() / 24.0).ln();
    let found = LiStephens::new(Curve::line(100.0), 0.01)?
        .pac_log_likelihood(&window, 4, 3000, &context)?;
    assert!((found - expected).abs() < 0.03, "{found} is not {expected}");
    Ok(())
}

#[test]
fn a_changing_baseline_follows_a_change_in_the_rate() -> Result<()> {
    let panel = panel(&mosaic(6, 600, 100, 30, |site| if site < 300 { 0.002 } else { 0.05 }));
    let params = Params::new().with("model", "ls-hom").with("baseline_sites", 100);
    let model = jobs::fit(panel, &Registry::new(), &params, &Context::new())?;
    let rates = model.rates(&Context::new())?;
    assert!(
        (rates[10].rho_per_kb / rates[60].rho_per_kb - 1.0).abs() < 1e-6
            && rates[450].rho_per_kb > 5.0 * rates[150].rho_per_kb
    );
    Ok(())
}

#[test]
fn compare_s_bits_are_those_of_fitting_each_fold_alone() -> Result<()> {
    let (panel, registry, context) =
        (panel(&mosaic(8, 60, 48, 5, |_| 0.03)), Registry::new(), Context::new());
    let comparison = jobs::compare(
        &panel,
        &registry,
        &Params::new().with("models", "markov,ls-hom").with("folds", 3).with("pac_orders", 2),
        &context,
    )?;
    let mut bits = Vec::new();
    for (held_out, kept) in panel.folds(3, &context)? {
        let model = jobs::fit(
            panel.subset(&kept, &context)?,
            &registry,
            &Params::new().with("model", "markov"),
            &context,
        )?;
        let truth = hapweave::data::Genotypes::read(
            &mut panel.samples_source(&held_out),
            Vec::new(),
            &context,
        )?;
        let table = hapweave::prediction::log_likelihoods(&model, &truth, &context)?;
        let Some(hapweave::Column::Real(logs)) = table.column("log_likelihood") else { panic!() };
        bits.extend(logs.chunks(2).map(|pair| -(pair[0] + pair[1]) / 2.0 / LN_2));
    }
    let mean = bits.iter().sum::<f64>() / 24.0;
    let error = (bits.iter().map(|bits| (bits - mean).powi(2)).sum::<f64>() / 23.0 / 24.0).sqrt();
    let [copying, markov] = &comparison.0[..] else { panic!() };
    assert!(
        bits.len() == 24
            && (markov.bits.0 - mean).abs() < 1e-9
            && (markov.bits.1 - error).abs() < 1e-9
    );
    assert!(
        (markov.excess.0 - (mean - copying.bits.0)).abs() < 1e-9
            && markov.pac_bits.is_nan()
            && copying.pac_bits > copying.bits.0
    );
    Ok(())
}

#[test]
fn the_command_line_compares_samples_and_writes_rates() {
    let folder =
        Folder::with([format!("{}/tests/fixtures/version-1.vcf.gz", env!("CARGO_MANIFEST_DIR"))]);
    folder.run("fit --panel version-1.vcf.gz -o panel.hwm --rates rates.tsv");
    assert!(
        rows(&folder.text("rates.tsv"))
            .iter()
            .filter(|row| row[4].parse::<f64>().unwrap() > 0.0)
            .count()
            == 1197
    );
    folder.fails(
        "fit --panel version-1.vcf.gz --model daly -o daly.hwm --rates daly.tsv",
        2,
        &["no recombination rates"],
    );
    let table = folder.run("compare --panel panel.hwm --models markov,daly --folds 2");
    assert!(
        table.starts_with("model\tbits\t")
            && rows(&table).iter().map(|row| row[0]).eq(["daly", "markov"]),
        "{table}"
    );
    assert_eq!(
        rows(&folder.run("sample --panel panel.hwm --count 3"))
            .iter()
            .filter(|row| row.len() == 8)
            .count(),
        1201
    );
    let table = folder.run("likelihood --panel panel.hwm --targets version-1.vcf.gz");
    assert!(
        rows(&table).iter().take(4).map(|row| row[2]).eq(["1201", "1151", "1201", "1201"]),
        "{table}"
    );
    folder.write("typed.vcf.gz", std::fs::read(example("typed.vcf.gz")).unwrap());
    folder.fails("likelihood --panel panel.hwm --targets typed.vcf.gz", 1, &["unphased"]);
}
