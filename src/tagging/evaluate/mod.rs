//! How well tag sets predict samples that had no part in choosing them.

mod permutation;
mod results;
mod scorer;
mod scores;
mod trial;
mod truth;

use std::{collections::HashSet, f64::consts::LN_2, sync::Arc};

use rand::{RngExt, SeedableRng};

pub use results::{Evaluation, Group, Point, Recommendation};
use scorer::Judge;
pub use scores::Scores;
pub(super) use trial::Trial;
use truth::Truth;

use super::{TagName, TagOptions, TagSelector, design::choose_among, tag_set::find_tags};
use crate::{
    Context, Error, Model, Params, Random, Result,
    data::Genotypes,
    error::bail,
    haplotype::{HaplotypeMethod, Observed},
    params::{parameters, require_within},
};

parameters! {
    /// How tags are evaluated.
    pub struct EvaluateOptions {
        /// Several numbers of tags to try, such as `[25,50,100]`, in place of count.
        budgets: Vec<usize> = Vec::new(),
        /// The share of the panel's samples that is held out when no truth is given.
        held_out: f64 = 0.25,
        /// How many times samples are held out at random.
        splits: usize = 1,
        /// Hold out each of this many folds in turn instead; 0 for random splits.
        folds: usize = 0,
        /// Score the tags too, so that every tag set is judged on the same sites.
        score_tags: bool = true,
        /// Also predict from the tags' unphased genotypes.
        unphased: bool = true,
        /// Run the two Fisher tests.
        fisher: bool = false,
        /// The share of sites hidden from the selectors; by default 0.1 with several budgets, else 0.
        hidden_sites: Option<f64> = None,
        /// The misclassification that a recommended budget may have above the best one's.
        excess_error: f64 = 0.005,
    }
}

/// Haplotypes drawn to estimate the entropy of a tag set.
const INFORMATION_DRAWS: usize = 1000;

/// A source of ranked tags.
#[derive(Clone)]
pub enum Contender {
    /// A selector, which chooses afresh in each split.
    Selector(Arc<dyn TagSelector>),
    /// A list, under a label.
    List(String, Vec<TagName>),
}

/// A random share of the sites that is the same for every method.
#[derive(Clone, Copy)]
struct Hidden {
    share: f64,
    seed: u64,
}

impl Hidden {
    fn contains(self, contig: usize, row: usize) -> bool {
        self.share > 0.0
            && Random::seed_from_u64(self.seed ^ (contig as u64) << 40 ^ row as u64)
                .random_bool(self.share)
    }
}

/// Scores each contender at each budget, on `truth` or else on samples held out of the panel.
///
/// `params` has the keys of [`EvaluateOptions`], [`TagOptions`], the selectors and the imputer.
/// Information is measured under the model's own method, unless `information` is another.
pub fn evaluate(
    model: &Model,
    truth: Option<&Genotypes>,
    contenders: &[Contender],
    information: Option<Arc<dyn HaplotypeMethod>>,
    params: &Params,
    context: &Context,
) -> Result<Evaluation> {
    let (options, tag_options): (EvaluateOptions, TagOptions) = (params.parse()?, params.parse()?);
    let mut budgets = options.budgets.clone();
    budgets.extend(Some(tag_options.count).filter(|&count| count > 0));
    budgets.sort_unstable();
    budgets.dedup();
    let selecting = contenders.iter().any(|contender| matches!(contender, Contender::Selector(_)));
    if budgets.contains(&0) || (budgets.is_empty() && selecting) {
        return Err(Error::usage(
            "give a list of tags to evaluate, or a count of at least 1 tag to choose",
        ));
    }
    let share =
        options.hidden_sites.unwrap_or(if budgets.len() > 1 && selecting { 0.1 } else { 0.0 });
    require_within("hidden_sites", share, 0.0..=0.9)?;
    require_within("held_out", options.held_out, 0.001..=0.999)?;
    require_within("splits", options.splits, 1..=10_000)?;
    budgets.resize(budgets.len().max(1), usize::MAX);

    let points = vec![Point::default(); contenders.len() * budgets.len()];
    let mut evaluation = Evaluation { points, splits: 0, tolerance: options.excess_error };
    let mut run = |model: &Model, truth: &Genotypes| {
        let other = information.clone().filter(|method| method.name() != model.method().name());
        let other = other.map(|method| {
            Model::new(model.panel().clone(), method, &Params::new(), context.seed())
        });
        // Each split has its own draws, and the later ones would only repeat the first one's warnings.
        let context = context.reseeded(context.seed().wrapping_add(evaluation.splits as u64));
        let context = if evaluation.splits == 0 { context } else { context.without_warnings() };
        let split = Split {
            model,
            information: other.as_ref().unwrap_or(model),
            truth: Truth::new(model.panel(), truth, &context)?,
            hidden: Hidden { share, seed: context.random("hidden sites", 0).random() },
            options: &options,
            params,
            context: &context,
        };
        evaluation.splits += 1;
        contenders
            .iter()
            .zip(evaluation.points.chunks_mut(budgets.len()))
            .try_for_each(|(contender, points)| split.score(contender, &budgets, points))
    };

    let panel = model.panel();
    if let Some(truth) = truth {
        if options.splits > 1 || options.folds > 0 {
            return Err(Error::usage(
                "splits and folds hold samples out of the panel, so they cannot go with a truth",
            ));
        }
        let in_panel: HashSet<_> = panel.samples().iter().collect();
        let shared: Vec<_> =
            truth.samples().iter().filter(|name| in_panel.contains(name)).collect();
        if let Some(first) = shared.first() {
            context.warn(format!("{} samples of the truth, such as {first}, share a name with the panel's; if they are the same, the scores are too high", shared.len()));
        }
        run(model, truth)?;
    } else {
        let splits = match options.folds {
            0 => (0..options.splits as u64)
                .map(|round| panel.split(options.held_out, round, context))
                .collect(),
            folds => panel.folds(folds, context),
        };
        for (held_out, kept) in splits? {
            let truth = Genotypes::read(&mut panel.samples_source(&held_out), Vec::new(), context)?;
            run(&model.for_samples(&kept, context)?, &truth)?;
        }
    }
    // A method that ran out of tags has the same point at each later budget.
    evaluation.points.dedup_by(|a, b| (&a.method, a.tags) == (&b.method, b.tags));
    Ok(evaluation)
}

/// A panel with its held-out samples.
struct Split<'a> {
    model: &'a Model,
    information: &'a Model,
    truth: Truth<'a>,
    hidden: Hidden,
    options: &'a EvaluateOptions,
    params: &'a Params,
    context: &'a Context,
}

impl Split<'_> {
    /// The contig and row of a contender's best `count` tags that the truth has.
    fn ranked(&self, contender: &Contender, count: usize) -> Result<Vec<(usize, usize)>> {
        let mut tags = match contender {
            Contender::List(label, names) => find_tags(names, self.model.panel(), self.context)
                .map_err(|error| error.at(label))?,
            Contender::Selector(selector) => {
                let visible = |contig: usize, row: usize| {
                    !self.hidden.contains(contig, row) && self.truth.find((contig, row)).is_some()
                };
                let options = TagOptions { count, ..self.params.parse()? };
                choose_among(
                    self.model,
                    &**selector,
                    &options,
                    &visible,
                    self.params,
                    self.context,
                )?
            }
        };
        let listed = tags.len();
        tags.retain(|&tag| self.truth.find(tag).is_some());
        if tags.is_empty() {
            bail!("the truth has none of the {listed} tags");
        } else if tags.len() < listed {
            self.context.warn(format!(
                "the truth lacks {} of the {listed} tags, which are left out",
                listed - tags.len()
            ));
        }
        Ok(tags)
    }

    fn score(&self, contender: &Contender, budgets: &[usize], points: &mut [Point]) -> Result<()> {
        let (label, nested) = match contender {
            Contender::Selector(selector) => (selector.name(), selector.is_nested(self.model)),
            Contender::List(label, _) => (label.as_str(), true),
        };
        let mut ranked = Vec::new();
        for (&budget, point) in budgets.iter().zip(points).rev() {
            if ranked.is_empty() || !nested {
                ranked = self.ranked(contender, budget)?;
            }
            let mut tags = ranked[..budget.min(ranked.len())].to_vec();
            tags.sort_unstable();
            point.method = label.to_owned();
            self.measure(&tags, point)?;
        }
        Ok(())
    }

    fn measure(&self, tags: &[(usize, usize)], point: &mut Point) -> Result<()> {
        let Self { model, truth, options, context, .. } = self;
        let judge = Judge {
            truth,
            tags,
            hidden: self.hidden,
            score_tags: options.score_tags,
            phased: truth.phased,
            fisher: options.fisher && truth.phased,
        };
        let impute_options = self.params.parse()?;
        let tally = judge.by_model(model, &impute_options, context)?;
        if !truth.phased {
            point.unphased.merge(&tally);
        } else {
            point.phased.merge(&tally);
            if options.unphased {
                point.unphased.merge(&Judge { phased: false, fisher: false, ..judge }.by_model(
                    model,
                    &impute_options,
                    context,
                )?);
            }
        }
        point.single_tag.merge(&Judge { fisher: false, ..judge }.by_best_tag(context)?);
        if judge.fisher {
            point.tag_only_p_values.extend(permutation::tag_only_p_values(&judge, context)?);
        }
        if point.splits.is_empty() {
            let position = |&tag: &(usize, usize)| {
                Some((
                    truth.panel.contigs()[tag.0].chrom.clone(),
                    truth.contigs[tag.0].sites.positions_bp()[truth.find(tag)?],
                ))
            };
            point.positions = tags.iter().filter_map(position).collect();
        }
        point.bits.push(self.entropy(&judge)?);
        point.splits.push(tally);
        point.tags = point.tags.max(tags.len());
        Ok(())
    }

    /// The entropy of the tags in bits: the mean of `-log₂ P` over haplotypes drawn from the model.
    fn entropy(&self, judge: &Judge) -> Result<f64> {
        let mut bits = 0.0;
        for (index, contig) in self.information.panel().contigs().iter().enumerate() {
            let window = contig.window(&judge.rows_on(index), self.context)?;
            if !window.rows.is_empty() {
                let fitted = self.information.fitted(index, self.context)?;
                let drawn = fitted.sample(&window, INFORMATION_DRAWS, true, self.context)?;
                let observed = Observed::complete((0..window.rows.len()).collect(), drawn)?;
                bits -=
                    fitted.log_likelihoods(&window, &observed, self.context)?.iter().sum::<f64>()
                        / LN_2
                        / INFORMATION_DRAWS as f64;
            }
        }
        Ok(bits)
    }
}
