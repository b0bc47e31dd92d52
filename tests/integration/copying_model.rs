//! The Li-Stephens model against sums over every path, and prediction against the exact model.

use std::{ops::Range, sync::Arc};

use fearless_simd::Level;
use hapweave::{
    Context, Model, Parameter, Params, Registry, Result,
    data::{BitMatrix, Contig, Curve, Window},
    haplotype::{HaplotypeMethod, HaplotypeModel, Observed, li_stephens::LiStephens},
    jobs,
    prediction::Dosages,
};
use ndarray::{Array2, s};
use rand::RngExt;

use crate::{
    panels::{bits, mosaic, panel, targets},
    support::{Folder, has_python_module},
};

const MISMATCH: f64 = 0.03;

/// A few templates at a few sites, some of them monomorphic or with no distance between them.
fn small_window(seed: u64, sites: usize, templates: usize) -> Window {
    let mut random = Context::new().random("window", seed);
    let mut place = 0.0;
    let mut advance = || {
        place += [0.0, 0.02, 0.3, 2.0][random.random_range(0..4)];
        place
    };
    let positions_cm = (0..sites).map(|_| advance()).collect();
    let alleles =
        BitMatrix::from_fn(sites, templates, |site, _| site != 1 && random.random()).unwrap();
    Window { rows: (0..sites).collect(), positions_cm, alleles }
}

/// The probability of each haplotype, whose bit `s` is its allele at site `s`, summed over all paths.
fn enumerate_paths(window: &Window) -> Vec<f64> {
    let (sites, templates) = (window.rows.len(), window.alleles.columns());
    let mut probabilities = vec![0.0; 1 << sites];
    for path in 0..templates.pow(sites as u32) {
        let state = |site: usize| path / templates.pow(site as u32) % templates;
        let transition = |site: usize| {
            let stay = (window.positions_cm[site - 1] - window.positions_cm[site]).exp();
            (1.0 - stay) / templates as f64
                + if state(site) == state(site - 1) { stay } else { 0.0 }
        };
        let prior = (1..sites).map(transition).product::<f64>() / templates as f64;
        for (haplotype, probability) in probabilities.iter_mut().enumerate() {
            let differs =
                |site: usize| (haplotype >> site & 1 == 1) != window.alleles.get(site, state(site));
            *probability += prior
                * (0..sites)
                    .map(|site| if differs(site) { MISMATCH } else { 1.0 - MISMATCH })
                    .product::<f64>();
        }
    }
    probabilities
}

/// Random alleles with some missing, at all sites but the first and the fourth.
fn random_observations(seed: u64, sites: usize) -> Observed {
    let mut random = Context::new().random("observed", seed);
    let sites: Vec<_> = (0..sites).filter(|site| site % 3 != 0).collect();
    let mut draw =
        |share| BitMatrix::from_fn(sites.len(), 12, |_, _| random.random_bool(share)).unwrap();
    Observed { alleles: draw(0.5), missing: draw(0.2), sites }
}

fn unit_model() -> LiStephens {
    LiStephens::new(Curve::line(1.0), MISMATCH).unwrap()
}

fn assert_close(found: f64, expected: f64) {
    // The kernel works in single precision.
    assert!((found - expected).abs() < 2e-5, "{found} is not {expected}");
}

#[test]
fn haploid_likelihoods_and_posteriors_are_sums_over_paths() -> Result<()> {
    for seed in 0..20 {
        let (window, observed) =
            (small_window(seed, 6, 1 + seed as usize % 4), random_observations(seed, 6));
        let probabilities = enumerate_paths(&window);
        let likelihoods = unit_model().log_likelihoods(&window, &observed, &Context::new())?;
        let posteriors = unit_model().posteriors(&window, &observed, 0..6, &Context::new())?;
        for (column, likelihood) in likelihoods.into_iter().enumerate() {
            let fits = |h: usize| {
                observed.sites.iter().enumerate().all(|(i, site)| {
                    observed.get(i, column).is_none_or(|a| a == (h >> site & 1 == 1))
                })
            };
            let total = |also: &dyn Fn(usize) -> bool| {
                (0..64).filter(|&h| fits(h) && also(h)).map(|h| probabilities[h]).sum::<f64>()
            };
            assert_close(likelihood, total(&|_| true).ln());
            for site in 0..6 {
                assert_close(
                    posteriors[[site, column]].into(),
                    total(&|h| h >> site & 1 == 1) / total(&|_| true),
                );
            }
        }
    }
    Ok(())
}

#[test]
fn diploid_likelihoods_and_posteriors_are_sums_over_pairs_of_paths() -> Result<()> {
    for seed in 0..20 {
        let (window, observed) =
            (small_window(seed, 6, 1 + seed as usize % 4), random_observations(seed, 6));
        let probabilities = enumerate_paths(&window);
        let (likelihoods, posteriors) =
            unit_model().genotype_posteriors(&window, &observed, &Context::new())?;
        for (sample, likelihood) in likelihoods.into_iter().enumerate() {
            let in_order = |index: usize, pair: [usize; 2]| {
                (0..2).all(|side| {
                    observed
                        .get(index, 2 * sample + side)
                        .is_none_or(|a| a == (pair[side] >> observed.sites[index] & 1 == 1))
                })
            };
            let pairs = (0..64 * 64).map(|both| [both / 64, both % 64]);
            let pairs: Vec<_> = pairs
                .filter(|&[a, b]| {
                    (0..observed.sites.len()).all(|i| in_order(i, [a, b]) || in_order(i, [b, a]))
                })
                .collect();
            let total = |also: &dyn Fn([usize; 2]) -> bool| {
                pairs
                    .iter()
                    .filter(|&&pair| also(pair))
                    .map(|&[a, b]| probabilities[a] * probabilities[b])
                    .sum::<f64>()
            };
            assert_close(likelihood, total(&|_| true).ln());
            for (site, count) in (0..18).map(|both| (both / 3, both % 3)) {
                let expected =
                    total(&|[a, b]| (a >> site & 1) + (b >> site & 1) == count) / total(&|_| true);
                assert_close(posteriors[[site, sample, count]].into(), expected);
            }
        }
    }
    Ok(())
}

#[test]
fn sampled_haplotypes_have_the_model_s_frequencies() -> Result<()> {
    let (window, draws) = (small_window(3, 4, 3), 40_000);
    let drawn = unit_model().sample(&window, draws, true, &Context::new())?.transposed()?;
    for (haplotype, expected) in enumerate_paths(&window).into_iter().enumerate() {
        let share = (0..draws).filter(|&draw| drawn.row(draw)[0] == haplotype as u64).count()
            as f64
            / draws as f64;
        assert!(
            (share - expected).abs() < 4.5 * (expected / draws as f64).sqrt(),
            "{share} is not {expected}"
        );
    }
    Ok(())
}

/// A method with given rates. `plain` hides everything but the methods that a model must have.
struct Given {
    model: LiStephens,
    plain: bool,
}

impl HaplotypeMethod for Given {
    fn name(&self) -> &str {
        "given"
    }

    fn summary(&self) -> &str {
        "fixed rates"
    }

    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn fit(&self, _: &Contig, _: &Params, _: &Context) -> Result<Box<dyn HaplotypeModel>> {
        self.load(&[], 1)
    }

    fn load(&self, _: &[u8], _: u32) -> Result<Box<dyn HaplotypeModel>> {
        Ok(if self.plain {
            Box::new(Plain(self.model.clone()))
        } else {
            Box::new(self.model.clone())
        })
    }
}

struct Plain(LiStephens);

impl HaplotypeModel for Plain {
    fn save(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        self.0.log_likelihoods(window, observed, context)
    }

    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()> {
        self.0.fill_posteriors(window, observed, wanted, out, context)
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        self.0.sample(window, count, mutations, context)
    }
}

/// A panel, targets typed at every fifth site, and the exact model to compare predictions with.
struct Case {
    alleles: Array2<i8>,
    templates: usize,
    typed: Vec<usize>,
    model: LiStephens,
}

impl Case {
    fn new(sites: usize, templates: usize) -> Self {
        let alleles = mosaic(1, sites, templates + 12, 8, |_| 0.02);
        let model = LiStephens::new(Curve::line(10.0), 0.001).unwrap();
        Self { alleles, templates, typed: (3..sites - 4).step_by(5).collect(), model }
    }

    fn predict(&self, plain: bool, phased: bool, params: Params) -> Result<Array2<f32>> {
        let panel = panel(&self.alleles.slice(s![.., ..self.templates]).to_owned());
        let model = Model::new(
            panel,
            Arc::new(Given { model: self.model.clone(), plain }),
            &Params::new(),
            0,
        );
        let targets =
            targets(&self.alleles.slice(s![.., self.templates..]).to_owned(), &self.typed, phased);
        let mut dosages = Dosages::default();
        jobs::predict(
            &model,
            &targets,
            &params.with("calibrate", false),
            &mut dosages,
            &Context::new(),
        )?;
        Ok(dosages.into_haplotypes())
    }

    fn inputs(&self) -> Result<(Window, Observed)> {
        let panel = panel(&self.alleles.slice(s![.., ..self.templates]).to_owned());
        let window = panel.contigs()[0]
            .window(&(0..self.alleles.nrows()).collect::<Vec<_>>(), &Context::new())?;
        let alleles =
            bits(&self.alleles.slice(s![.., self.templates..]).to_owned(), &self.typed, 1);
        Ok((window, Observed::complete(self.typed.clone(), alleles)?))
    }

    fn exact_haplotypes(&self) -> Result<Array2<f32>> {
        let (window, observed) = self.inputs()?;
        self.model.posteriors(&window, &observed, 0..window.rows.len(), &Context::new())
    }

    /// The mean distance of predicted ALT counts from the exact diploid model's.
    fn distance_from_exact_genotypes(&self, dosages: &Array2<f32>) -> Result<f32> {
        let (window, observed) = self.inputs()?;
        let (_, exact) = self.model.genotype_posteriors(&window, &observed, &Context::new())?;
        let exact = &exact.slice(s![.., .., 1]) + 2.0 * &exact.slice(s![.., .., 2]);
        Ok((&dosages.slice(s![.., ..;2]) + &dosages.slice(s![.., 1..;2]) - exact)
            .abs()
            .mean()
            .unwrap())
    }
}

#[test]
fn phased_prediction_is_the_exact_posterior_but_for_dropped_templates() -> Result<()> {
    let case = Case::new(300, 60);
    let difference = (case.predict(false, true, Params::new())? - case.exact_haplotypes()?)
        .abs()
        .mean()
        .unwrap();
    assert!(difference < 0.003, "{difference}");
    Ok(())
}

#[test]
fn windows_and_selected_templates_predict_nearly_as_well_as_the_exact_model() -> Result<()> {
    let case = Case::new(2500, 1200);
    let truth = case.alleles.slice(s![.., case.templates..]).mapv(f32::from);
    let error = |dosages: Array2<f32>| (dosages - &truth).pow2().mean().unwrap();
    // Eight founders leave each target some 150 templates that match about equally: a hard case.
    // With all of them, what is left is the cost of dropping the weakest.
    let exact = error(case.exact_haplotypes()?);
    for (templates, excess) in [(64, 1.08), (1024, 1.02)] {
        let ours = error(case.predict(false, true, Params::new().with("templates", templates))?);
        assert!(ours < excess * exact, "{ours} against {exact}");
    }
    Ok(())
}

#[test]
fn unphased_prediction_tends_to_the_exact_diploid_posterior() -> Result<()> {
    let case = Case::new(200, 40);
    let distance =
        |params: Params| case.distance_from_exact_genotypes(&case.predict(false, false, params)?);
    let many = Params::new().with("phasings", 400);
    // The diploid draws alone; then Gibbs sweeps from draws that had too few templates.
    let exact_draws = distance(many.clone().with("sweeps", 0))?;
    let refined = distance(many.with("phasing_templates", 4).with("sweeps", 30))?;
    let single = distance(Params::new().with("phasings", 1))?;
    assert!(
        exact_draws < 0.008 && refined < 0.012 && single > 2.0 * refined,
        "{exact_draws} {refined} {single}"
    );
    Ok(())
}

#[test]
fn a_model_with_only_the_required_methods_predicts() -> Result<()> {
    let case = Case::new(1200, 40);
    let difference = (case.predict(true, true, Params::new())? - case.exact_haplotypes()?).abs();
    assert!(difference.iter().all(|&difference| difference < 1e-5));
    let distance =
        case.distance_from_exact_genotypes(&case.predict(true, false, Params::new())?)?;
    assert!(distance < 0.08, "{distance}");
    Ok(())
}

#[test]
fn every_simd_level_and_thread_count_gives_the_same_bits() -> Result<()> {
    let alleles = mosaic(2, 900, 1012, 30, |_| 0.03);
    let (panel, typed) =
        (panel(&alleles.slice(s![.., ..1000]).to_owned()), (0..900).step_by(2).collect::<Vec<_>>());
    let run = |simd: Level, threads: usize| -> Result<_> {
        let context = Context::new().with_simd(simd).with_threads(threads);
        let model = jobs::fit(
            panel.clone(),
            &Registry::new(),
            &Params::new().with("fit_queries", 24),
            &context,
        )?;
        let tags = jobs::tag(
            &model,
            &Registry::new(),
            &Params::new().with("count", 12).with("draws", 200),
            &context,
        )?;
        let mut dosages = [Dosages::default(), Dosages::default()];
        for (phased, sink) in [true, false].into_iter().zip(&mut dosages) {
            jobs::predict(
                &model,
                &targets(&alleles.slice(s![.., 1000..]).to_owned(), &typed, phased),
                &Params::new(),
                sink,
                &context,
            )?;
        }
        Ok((model.fitted(0, &context)?.save()?, tags, dosages))
    };
    let expected = run(Level::new(), 1)?;
    let mut others = vec![(Level::new(), 3), (Level::baseline(), 2)];
    #[cfg(target_arch = "x86_64")]
    others.extend(
        [Level::new().as_avx2().map(Level::Avx2), Level::new().as_sse4_2().map(Level::Sse4_2)]
            .into_iter()
            .flatten()
            .map(|level| (level, 2)),
    );
    for (simd, threads) in others {
        assert!(run(simd, threads)? == expected, "{simd:?} with {threads} threads");
    }
    Ok(())
}

#[test]
fn ls_het_finds_a_hotspot_and_codes_new_haplotypes_better_than_ls_hom() -> Result<()> {
    let alleles = mosaic(4, 400, 160, 12, |site| if site % 100 == 50 { 1.0 } else { 0.001 });
    let (context, all) = (Context::new(), (0..400).collect::<Vec<_>>());
    let panel = panel(&alleles.slice(s![.., ..120]).to_owned());
    let window = panel.contigs()[0].window(&all, &context)?;
    let held_out =
        Observed::complete(all.clone(), bits(&alleles.slice(s![.., 120..]).to_owned(), &all, 1))?;
    let log_likelihood = |name: &str, iterations: usize| -> Result<f64> {
        let params = Params::new().with("model", name).with("iterations", iterations);
        let model =
            jobs::fit(panel.clone(), &Registry::new(), &params, &context)?.fitted(0, &context)?;
        Ok(model.log_likelihoods(&window, &held_out, &context)?.iter().sum())
    };
    let (het, hom) = (log_likelihood("ls-het", 20)?, log_likelihood("ls-hom", 20)?);
    let unfitted: f64 = unit_model().log_likelihoods(&window, &held_out, &context)?.iter().sum();
    assert!(het > 0.95 * hom && hom > unfitted, "{het} {hom} {unfitted}");
    Ok(())
}

/// `lshmm` (from PyPI) is an independent implementation of the haploid model.
#[test]
fn likelihood_and_posteriors_match_lshmm() -> Result<()> {
    if !has_python_module("lshmm") {
        return Ok(());
    }
    const SCRIPT: &str = "
import lshmm, numpy as np
panel, query = np.loadtxt('panel', np.int8), np.loadtxt('query', np.int8)[None]
rates = dict(prob_recombination=np.r_[0, np.full(len(panel) - 1, -np.expm1(-0.01))], prob_mutation=0.001)
forward, scales, log10 = lshmm.forwards(panel, query, ploidy=1, **rates)
backward = lshmm.backwards(panel, query, ploidy=1, normalisation_factor_from_forward=scales, **rates)
print(log10 * np.log(10), *(forward * backward * panel).sum(axis=1))
";
    let mut case = Case::new(300, 150);
    // lshmm leaves out mismatches at a site where every allele is the same.
    case.alleles.column_mut(0).fill(0);
    case.alleles.column_mut(1).fill(1);
    let (folder, (window, observed)) = (Folder::new(), case.inputs()?);
    let line = |row: ndarray::ArrayView1<i8>| {
        row.iter().take(150).map(|allele| format!("{allele} ")).collect::<String>() + "\n"
    };
    folder.write("panel", case.alleles.rows().into_iter().map(line).collect::<String>());
    let allele =
        |site: usize| if case.typed.contains(&site) { case.alleles[[site, 150]] } else { -1 };
    folder.write("query", (0..300).map(|site| format!("{}\n", allele(site))).collect::<String>());
    folder.write("oracle.py", SCRIPT);
    let printed = folder.program("python3", "oracle.py").0;
    let expected: Vec<f64> =
        printed.split_whitespace().map(|number| number.parse().unwrap()).collect();

    assert_close(case.model.log_likelihoods(&window, &observed, &Context::new())?[0], expected[0]);
    let posteriors = case.exact_haplotypes()?;
    for site in (0..300).filter(|site| !case.typed.contains(site)) {
        assert_close(posteriors[[site, 0]].into(), 0.001 + 0.998 * expected[1 + site]);
    }
    Ok(())
}
