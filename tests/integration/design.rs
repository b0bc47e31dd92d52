//! Designing an array: budgets, constraints, populations and backups.

use std::collections::BTreeSet;

use hapweave::{
    Context, Model, Params, Registry, Result, Table,
    data::{MatrixSource, Panel, SiteList},
    haplotype::Observed,
    jobs,
    tagging::{DesignInputs, Role, Tags},
};
use ndarray::{Array2, Axis, concatenate};
use rand::RngExt;

use crate::panels::{mosaic, panel, position_bp};

fn model_of(panel: Panel) -> Model {
    let params = Params::new().with("model", "ls-hom").with("fit_queries", 8);
    jobs::model(panel, &Registry::new(), &params, &Context::new()).unwrap()
}

fn design(model: &Model, tables: &[(&str, Table)], params: Params) -> Result<Tags> {
    let mut inputs = DesignInputs::default();
    tables.iter().try_for_each(|(name, table)| inputs.add_table(name, table))?;
    jobs::design(model, &inputs, &Registry::new(), &params, &Context::new())
}

fn count(tags: usize) -> Params {
    Params::new().with("count", tags)
}

fn at(sites: impl IntoIterator<Item = usize>) -> Table {
    let positions: Vec<_> = sites.into_iter().map(position_bp).collect();
    Table::new().text("chrom", positions.iter().map(|_| "chr1")).integer("pos", positions)
}

fn chosen(tags: &Tags) -> Vec<usize> {
    tags.ranked.iter().map(|tag| tag.row).collect()
}

/// Independent groups of identical sites, of these sizes, and the group of each site.
fn groups(sizes: &[usize]) -> (Model, Vec<usize>) {
    let group: Vec<_> = (0..sizes.len()).flat_map(|group| vec![group; sizes[group]]).collect();
    let alleles =
        Array2::from_shape_fn((group.len(), 64), |(site, h)| (h >> group[site] & 1) as i8);
    (model_of(panel(&alleles)), group)
}

/// The squared error of haplotypes that the panel lacks, by the model's exact posteriors.
fn error(model: &Model, others: &Array2<i8>, tags: impl IntoIterator<Item = usize>) -> f64 {
    let (context, all) = (Context::new(), Vec::from_iter(0..others.nrows()));
    let tags = Vec::from_iter(BTreeSet::from_iter(tags));
    let window = model.panel().contigs()[0].window(&all, &context).unwrap();
    let observed = Observed::complete(tags.clone(), crate::panels::bits(others, &tags, 1)).unwrap();
    let fitted = model.fitted(0, &context).unwrap();
    let alt = fitted.posteriors(&window, &observed, 0..all.len(), &context).unwrap();
    alt.iter().zip(others).map(|(&alt, &allele)| (f64::from(alt) - f64::from(allele)).powi(2)).sum()
}

/// A model of the first half of some haplotypes, and the second half.
fn halves(alleles: &Array2<i8>) -> (Model, Array2<i8>) {
    let (first, second) = alleles.view().split_at(Axis(1), alleles.ncols() / 2);
    (model_of(panel(&first.to_owned())), second.to_owned())
}

#[test]
fn the_gain_is_that_of_a_plain_regression_on_exact_residuals() -> Result<()> {
    let (context, sites, draws) = (Context::new(), 60, 20_000);
    for seed in 0..3 {
        let model = model_of(panel(&mosaic(seed, sites, 90, 7, |_| 0.03)));
        let window = model.panel().contigs()[0].window(&Vec::from_iter(0..sites), &context)?;
        let (fitted, given) = (model.fitted(0, &context)?, vec![10, 31, 50]);
        let drawn = fitted.sample(&window, draws, false, &context)?;
        let observed =
            Observed::complete(given.clone(), drawn.select_rows(given.iter().copied())?)?;
        let alt = fitted.posteriors(&window, &observed, 0..sites, &context)?;
        let residuals = Array2::from_shape_fn(alt.dim(), |(site, h)| {
            f64::from(drawn.get(site, h)) - f64::from(alt[[site, h]])
        });
        let covariances = residuals.dot(&residuals.t()) / draws as f64;
        let varies = |site: &usize| (1..90).contains(&window.alleles.count(*site));
        let gain = |site: usize| {
            let squares = (0..sites).filter(varies).map(|other| covariances[[site, other]].powi(2));
            squares.sum::<f64>() / covariances[[site, site]]
        };
        let params = count(1)
            .with("passes", 0)
            .with("switching", 1)
            .with("weighting", 0)
            .with("draws", draws);
        let tag = design(&model, &[("existing", at(given.clone()))], params)?.ranked.remove(3);
        let best = (0..sites)
            .filter(varies)
            .filter(|site| !given.contains(site))
            .map(gain)
            .fold(0.0, f64::max);
        // The two estimates of a covariance differ by the noise of the draws.
        assert!(
            (tag.gain / gain(tag.row) - 1.0).abs() < 0.06 && gain(tag.row) > 0.94 * best,
            "{tag:?} {} {best}",
            gain(tag.row)
        );
    }
    Ok(())
}

#[test]
fn every_method_keeps_random_constraints() -> Result<()> {
    let methods = ["accuracy", "entropy", "ldselect", "likelihood", "blocks", "even", "random"];
    for (seed, method) in (0..).zip(methods) {
        // Long enough for several windows, whose edges the least distance must hold across.
        let sites = if seed < 2 { 3300 } else { 400 };
        let model = model_of(panel(&mosaic(seed, sites, 40, 6, |_| 0.02)));
        let mut random = Context::new().random("constraints", seed);
        let (include, existing) = ([30, 200], [90, 91]);
        let given = [include, existing].concat();
        let exclude: Vec<_> =
            (0..sites).filter(|site| random.random_bool(0.4) && !given.contains(site)).collect();
        let costs: Vec<_> = (0..sites).map(|_| f64::from(random.random_range(1..4))).collect();
        let tables = [
            ("include", at(include)),
            ("existing", at(existing)),
            ("exclude", at(exclude.clone())),
            ("assays", at(0..sites).real("cost", costs.clone())),
        ];
        let budget = sites as f64 / 20.0;
        let params = Params::new()
            .with("method", method)
            .with("budget", budget)
            .with("min_distance_bp", 9000);
        let tags = design(&model, &tables, params)?;
        let rows = chosen(&tags);
        assert_eq!(rows[..4], [90, 91, 30, 200], "{method}");
        assert_eq!(
            [0, 2, 4].map(|rank| tags.ranked[rank].role),
            [Role::Existing, Role::Required, Role::Candidate]
        );
        let spent: f64 = rows[2..].iter().map(|&row| costs[row]).sum();
        assert!(spent <= budget && spent > budget - 3.0, "{method} spends {spent} of {budget}");
        for (rank, row) in rows.iter().enumerate().skip(2) {
            assert!(
                !exclude.contains(row)
                    && rows[..rank].iter().all(|other| other.abs_diff(*row) >= 9),
                "{method} {row}"
            );
        }
    }
    Ok(())
}

#[test]
fn one_budget_goes_to_the_chromosome_that_gains_most() -> Result<()> {
    let [plain, varied] =
        [(2, 0.001), (12, 0.03)].map(|(founders, switch)| mosaic(1, 200, 80, founders, |_| switch));
    let (alleles, mut sites) = (concatenate![Axis(0), plain, varied], SiteList::default());
    (0..400)
        .for_each(|row| sites.push(["1", "2"][row / 200], position_bp(row % 200), ".", ["A", "G"]));
    let mut source = MatrixSource::haplotypes(sites, None, alleles.view())?;
    let model = model_of(Panel::read(&mut source, Vec::new(), &Context::new())?);
    for method in ["accuracy", "entropy", "ldselect"] {
        let tags = design(&model, &[], count(20).with("method", method).with("min_maf", 0.1))?;
        let on_plain = tags.ranked.iter().filter(|tag| tag.chrom == "1").count();
        assert!(tags.ranked.len() == 20 && (1..=3).contains(&on_plain), "{method}: {on_plain}");
    }
    Ok(())
}

#[test]
fn exchanges_lower_the_error_of_other_haplotypes_at_any_thread_count() -> Result<()> {
    let (model, others) = halves(&mosaic(3, 2200, 200, 6, |_| 0.01));
    let run = |params: Params, threads: usize| {
        jobs::tag(
            &model,
            &Registry::new(),
            &params.with("draws", 512),
            &Context::new().with_threads(threads),
        )
    };
    let (greedy, refined) = (run(count(60).with("passes", 0), 1)?, run(count(60), 1)?);
    assert!(refined == run(count(60), 3)? && refined.ranked.len() == 60);
    assert!(
        error(&model, &others, chosen(&refined)) < 0.97 * error(&model, &others, chosen(&greedy))
    );
    Ok(())
}

#[test]
fn given_tags_weights_costs_and_scores_steer_the_choice() -> Result<()> {
    let (model, group) = groups(&[8, 4, 2]);
    for method in ["accuracy", "ldselect"] {
        let last = |tables: &[(&str, Table)]| -> Result<usize> {
            Ok(*chosen(&design(&model, tables, count(1).with("method", method))?).last().unwrap())
        };
        let region =
            Table::new().text("chrom", ["1"]).integer("start", [13_000]).integer("end", [14_000]);
        let dear = at(0..8).real("cost", [3.0; 8]);
        let poor = at(0..8).real("score", (0..8).map(|site| if site == 6 { 0.9 } else { 0.6 }));
        assert_eq!(group[last(&[])?], 0);
        assert_eq!(group[last(&[("existing", at([3]))])?], 1, "{method}");
        assert_eq!(group[last(&[("weights", region.real("weight", [9.0]))])?], 2, "{method}");
        assert_eq!(group[last(&[("assays", dear)])?], 1, "{method}");
        assert_eq!(last(&[("assays", poor)])?, 6, "{method}");
        // Sites that cannot be tags are still to be predicted.
        assert_eq!(last(&[("candidates", at([7, 8, 9, 10]))])?, 7, "{method}");
    }
    Ok(())
}

#[test]
fn frequency_thresholds_of_candidates_and_targets_are_apart() -> Result<()> {
    // Thirty copies of a site of 6%, then two of an independent one of 50%.
    let alleles = Array2::from_shape_fn((32, 64), |(site, h)| {
        i8::from(if site < 30 { h < 4 } else { h % 2 == 0 })
    });
    let model = model_of(panel(&alleles));
    let rare = |params: Params| {
        Ok::<_, hapweave::Error>(Vec::from_iter(
            chosen(&design(&model, &[], params)?).iter().map(|&row| row < 30),
        ))
    };
    assert_eq!(rare(count(1))?, [true]);
    assert_eq!(rare(count(1).with("target_maf", 0.1))?, [false]);
    assert_eq!(rare(count(2).with("candidate_maf", 0.1))?, [false]);
    Ok(())
}

#[test]
fn a_budget_above_the_useful_sites_returns_those() -> Result<()> {
    for sizes in [&[1][..], &[3, 1, 2]] {
        let (model, group) = groups(sizes);
        for method in ["accuracy", "ldselect"] {
            let tags =
                design(&model, &[], count(50).with("method", method).with("substitutes", 2))?;
            let found = BTreeSet::from_iter(chosen(&tags).iter().map(|&row| group[row]));
            assert!(found.len() == sizes.len() && tags.ranked.len() == sizes.len(), "{method}");
        }
    }
    Ok(())
}

#[test]
fn substitutes_come_from_the_tag_s_own_group_and_keep_the_constraints() -> Result<()> {
    let (model, group) = groups(&[6, 4]);
    let tags = design(&model, &[("exclude", at([1, 2]))], count(2).with("substitutes", 3))?;
    let (substitutes, rows) = (&tags.substitutes, chosen(&tags));
    assert_eq!(substitutes.relations.len(), 6);
    for (relation, site) in substitutes.relations.iter().zip(substitutes.sites.iter()) {
        let row = site.position_bp as usize / 1000 - 1;
        assert!(
            group[row] == group[rows[relation.tag]]
                && !rows.contains(&row)
                && ![1, 2].contains(&row)
        );
        assert!(relation.r2 == 1.0 && (0.8..1.05).contains(&relation.recovers), "{relation:?}");
    }
    assert!(substitutes.relations.is_sorted_by_key(|relation| (relation.tag, -relation.recovers)));
    Ok(())
}

#[test]
fn backups_go_to_the_tag_that_would_be_missed_most() -> Result<()> {
    let (model, group) = groups(&[40, 2, 2]);
    let sorted = |rate: f64| -> Result<Vec<usize>> {
        let mut found: Vec<_> = chosen(&design(&model, &[], count(3).with("failure_rate", rate))?)
            .iter()
            .map(|&row| group[row])
            .collect();
        found.sort_unstable();
        Ok(found)
    };
    assert_eq!(sorted(0.0)?, [0, 1, 2]);
    assert_eq!(sorted(0.15)?[..2], [0, 0]);
    Ok(())
}

#[test]
fn a_small_population_is_not_left_behind() -> Result<()> {
    let [large, small] =
        [(5, 800), (6, 80)].map(|(seed, haplotypes)| mosaic(seed, 300, haplotypes, 8, |_| 0.01));
    let [(large, _), (small, others)] =
        [&large, &small].map(|own| own.view().split_at(Axis(1), own.ncols() / 2));
    let model = model_of(panel(&concatenate![Axis(1), large, small]));
    let populations = Table::new()
        .text("sample", model.panel().samples())
        .text("population", (0..220).map(|sample| if sample < 200 { "large" } else { "small" }));
    let (pooled, fair) = (
        design(&model, &[], count(12))?,
        design(&model, &[("populations", populations)], count(12))?,
    );
    let [pooled_error, fair_error] =
        [&pooled, &fair].map(|tags| error(&model, &others.to_owned(), chosen(tags)));
    assert!(fair_error < 0.95 * pooled_error, "{fair_error} {pooled_error}");
    let rows: Vec<_> =
        fair.accuracy.iter().map(|row| (row.population.as_str(), row.samples)).collect();
    assert!(pooled.accuracy.is_empty() && rows == [("all", 44), ("large", 40), ("small", 4)]);
    assert!(fair.accuracy.iter().all(|row| (0.3..1.0).contains(&row.r2)), "{:?}", fair.accuracy);
    Ok(())
}

#[test]
fn the_stop_at_an_accuracy_takes_the_fewest_tags_that_reach_it() -> Result<()> {
    let model = model_of(panel(&mosaic(2, 200, 160, 5, |_| 0.01)));
    for method in ["accuracy", "ldselect"] {
        let params = Params::new().with("method", method);
        let tags = design(&model, &[], params.clone().with("target_r2", 0.85))?;
        let with = |tags: usize| {
            design(&model, &[], params.clone().with("count", tags).with("estimate", true))
        };
        let same = with(tags.ranked.len())?;
        assert!((&tags.ranked, &tags.accuracy) == (&same.ranked, &same.accuracy), "{method}");
        assert!(tags.accuracy[0].r2 >= 0.85, "{method}");
        assert!(with(tags.ranked.len() - 1)?.accuracy[0].r2 < 0.85, "{method}");
        let capped = design(&model, &[], params.with("target_r2", 0.99).with("count", 3))?;
        assert!(capped.ranked.len() == 3 && capped.accuracy[0].r2 < 0.85);
    }
    Ok(())
}
