//! The surroundings of one site: which sites a change there touches, and which tags bear on them.

use std::ops::Range;

use rand::RngExt;

use super::{
    cohort::Cohort,
    forecast::Forecast,
    patterns::{MOST_TAGS, Partition},
    places,
};
use crate::{
    Context, Result,
    data::BitMatrix,
    stats::entropy_bits,
    tagging::plan::{Part, Role},
};

/// The candidates that are judged together pass this many tags and sites on each side, at most.
const NEIGHBOUR_TAGS: usize = 1;
const NEIGHBOUR_SITES: usize = 112;

/// A scene has this many more tags on each side, and further ones while some of the cohort fall into
/// few classes. More than that cost several times as much and chose no better.
const LEAST_SIDE_TAGS: usize = 4;
const FEW_CLASSES: usize = 80;
const PROBED_HAPLOTYPES: usize = 1024;

/// The outermost tags of each side only give context to the sites within them.
const CONTEXT_TAGS: usize = 2;

/// The most sites beyond the candidates whose error counts.
const REACH_SITES: usize = 224;

/// A tag that is more expected switches than this from a scene says next to nothing about it.
const REACH_SWITCHES: f64 = 2.0;

/// The steps in the tables of bits against probability.
const STEPS: usize = 4096;

/// What makes a good tag.
pub enum Criterion {
    /// The error that it removes at the sites near it.
    Error {
        /// A site's weight is multiplied by `(f (1 - f))^-weighting`.
        weighting: f64,
    },
    /// Its own entropy, from this table against the probability of ALT.
    Entropy(Vec<f32>),
    /// The bits of the cohort's own alleles at it, from this table against their probability.
    Surprise(Vec<f32>),
}

impl Criterion {
    pub fn entropy() -> Self {
        Self::Entropy(tabulate(entropy_bits))
    }

    pub fn surprise() -> Self {
        Self::Surprise(tabulate(|right| libm::log2(right.max(0.5 / STEPS as f64)).abs()))
    }
}

fn tabulate(bits: impl Fn(f64) -> f64) -> Vec<f32> {
    (0..=STEPS).map(|step| bits(step as f64 / STEPS as f64) as f32).collect()
}

fn look_up(table: &[f32], probability: f32) -> f32 {
    table[((probability * STEPS as f32 + 0.5) as usize).min(STEPS)]
}

/// One part of a plan, with all that is needed to judge tags on it.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub part: &'a Part,
    pub cohort: &'a Cohort,
    pub criterion: &'a Criterion,
    /// The weight of each site's error.
    pub weights: &'a [f32],
    /// The weight of each population's error.
    pub emphasis: &'a [f64],
    pub min_distance_bp: u32,
    pub context: &'a Context,
}

pub struct Scene {
    /// The sites whose gains are worked out.
    pub candidates: Range<usize>,
    /// The sites whose error counts.
    pub targets: Range<usize>,
    /// The sites whose predictions a tag among the candidates would change much.
    pub touched: Range<usize>,
    /// The tags that predictions are conditioned on, with room for one more.
    pub tags: Vec<usize>,
}

impl Judge<'_> {
    /// `range` widened on each side by `sites` sites, but not past more than `passed` of `tags`.
    pub fn widened(
        &self,
        range: &Range<usize>,
        tags: &[usize],
        passed: usize,
        sites: usize,
    ) -> Range<usize> {
        let before = tags.partition_point(|&tag| tag < range.start).checked_sub(passed + 1);
        let after = tags.get(tags.partition_point(|&tag| tag < range.end) + passed);
        before.map_or(0, |index| tags[index] + 1).max(range.start.saturating_sub(sites))
            ..after.map_or(self.part.rows.len(), |&tag| tag).min(range.end + sites)
    }

    /// The candidates that are judged together with `site`.
    pub fn neighbours(&self, site: usize, tags: &[usize]) -> Range<usize> {
        self.widened(&(site..site + 1), tags, NEIGHBOUR_TAGS, NEIGHBOUR_SITES)
    }

    /// The scene of some candidates. It takes in a few tags on each side, and more for as long as they
    /// leave few classes of haplotypes: there haplotypes are long, and the work is small.
    pub fn scene(&self, candidates: Range<usize>, tags: &[usize]) -> Scene {
        let ([first, end], alleles) = (places(tags, &candidates), &self.cohort.alleles);
        let most = (MOST_TAGS - 1).saturating_sub(end - first) / 2;
        let mut partition = Partition::new(alleles.columns().min(PROBED_HAPLOTYPES));
        tags[first..end].iter().for_each(|&tag| partition.split(alleles.row(tag)));
        let mut side = 0;
        while side < most {
            let next =
                [first.checked_sub(side + 1).map(|before| &tags[before]), tags.get(end + side)];
            next.iter().flatten().for_each(|&&tag| partition.split(alleles.row(tag)));
            if side >= LEAST_SIDE_TAGS && partition.classes > FEW_CLASSES {
                break;
            }
            side = if next == [None; 2] { most } else { side + 1 };
        }
        let touched =
            self.widened(&candidates, tags, side.saturating_sub(CONTEXT_TAGS), REACH_SITES);
        let within_reach = |&tag: &usize| {
            let nearest = tag.clamp(touched.start, touched.end - 1);
            let copying = self.cohort.copying.as_ref();
            copying.is_none_or(|copying| {
                (copying.places[tag] - copying.places[nearest]).abs() < REACH_SWITCHES
            })
        };
        let near = &tags[first.saturating_sub(side)..tags.len().min(end + side)];
        let tags = near.iter().copied().filter(within_reach).collect();
        let targets = match self.criterion {
            Criterion::Error { .. } => touched.clone(),
            _ => candidates.clone(),
        };
        Scene { candidates, targets, touched, tags }
    }

    /// What a scene's tags predict, together with an `extra` one whose assay works.
    pub fn forecast(&self, scene: &Scene, extra: Option<usize>) -> Result<Forecast<'_>> {
        let mut tags = scene.tags.clone();
        tags.extend(extra);
        tags.sort_unstable();
        let may_fail = |&tag: &usize| Some(tag) != extra && self.part.terms[tag].success < 1.0;
        let failed =
            tags.iter().any(may_fail).then(|| self.failures(&tags, may_fail)).transpose()?;
        let weight = |site: usize| self.weights[site];
        Forecast::new(
            self.cohort,
            &tags,
            failed.as_ref(),
            scene.targets.clone(),
            weight,
            self.context,
        )
    }

    /// Each sample of the cohort meets its own outcome of the assays, which is the same at every call.
    fn failures(&self, tags: &[usize], may_fail: impl Fn(&usize) -> bool) -> Result<BitMatrix> {
        let columns = self.cohort.alleles.columns();
        let mut failed = BitMatrix::zeros(tags.len(), columns)?;
        for (index, &tag) in tags.iter().enumerate().filter(|(_, tag)| may_fail(tag)) {
            let mut random = self.context.random("failed assays", self.part.rows[tag] as u64);
            for first in (0..columns - 1).step_by(2) {
                if random.random::<f32>() >= self.part.terms[tag].success {
                    failed.row_mut(index)[first / 64] |= 3 << (first % 64);
                }
            }
        }
        Ok(failed)
    }

    /// The error at a scene's targets, over all populations.
    pub fn error(&self, forecast: &Forecast) -> f64 {
        let errors = forecast.errors();
        errors.iter().zip(self.emphasis).map(|(error, emphasis)| error * emphasis).sum()
    }

    /// Whether `site` may join these rising tags.
    pub fn admits(&self, site: usize, tags: &[usize]) -> bool {
        self.part.terms[site].role == Role::Candidate
            && self.part.fits_between(site, tags, self.min_distance_bp)
    }

    /// The expected gain of each of a scene's candidates, or 0 if it is not `open`.
    pub fn gains(
        &self,
        scene: &Scene,
        forecast: &Forecast,
        open: impl Fn(usize) -> bool,
    ) -> Result<Vec<f32>> {
        let (sites, terms) = (scene.candidates.clone(), &self.part.terms);
        let gains = match self.criterion {
            Criterion::Error { .. } => {
                let repeats = |site: usize| {
                    let mut sure = scene.tags.iter().filter(|&&tag| terms[tag].success == 1.0);
                    sure.any(|&tag| self.cohort.are_twins(site, tag))
                };
                forecast.gains(sites.clone(), |site| open(site) && !repeats(site), self.emphasis)?
            }
            Criterion::Entropy(bits) => forecast.means(sites.clone(), |alt| look_up(bits, alt)),
            Criterion::Surprise(bits) => {
                let alleles = &self.cohort.alleles;
                let own = |site: usize, haplotype: usize| {
                    let alt = forecast.alt(site, haplotype);
                    look_up(bits, if alleles.get(site, haplotype) { alt } else { 1.0 - alt })
                };
                let sum = |site| (0..alleles.columns()).map(|h| own(site, h)).sum::<f32>();
                sites.clone().map(|site| sum(site) / alleles.columns() as f32).collect()
            }
        };
        let expected = |(site, gain): (usize, f32)| {
            let weight = match self.criterion {
                Criterion::Error { .. } => 1.0,
                _ => terms[site].weight,
            };
            if open(site) { gain * weight * terms[site].success } else { 0.0 }
        };
        Ok(sites.zip(gains).map(expected).collect())
    }

    /// The error that `site` would remove in the place of the scene's missing tag, and that the most
    /// promising `count` of the others would. Unless `alike`, these are unlike each other.
    pub fn rivals(
        &self,
        site: usize,
        others: &[usize],
        open: impl Fn(usize) -> bool,
        count: usize,
        alike: bool,
    ) -> Result<Vec<(usize, f64)>> {
        let scene = self.scene(self.neighbours(site, others), others);
        let without = self.forecast(&scene, None)?;
        let mut tried = vec![site];
        if count > 0 {
            let open = |other: usize| other != site && open(other) && self.admits(other, others);
            let gains = self.gains(&scene, &without, open)?;
            let ratio =
                |other: usize| gains[other - scene.candidates.start] / self.part.terms[other].cost;
            let mut promising: Vec<_> =
                scene.candidates.clone().filter(|&other| ratio(other) > 0.0).collect();
            promising.sort_by(|&a, &b| ratio(b).total_cmp(&ratio(a)));
            for other in promising {
                if alike || !tried[1..].iter().any(|&known| self.cohort.are_twins(known, other)) {
                    tried.push(other);
                }
                if tried.len() > count {
                    break;
                }
            }
        }
        let error = self.error(&without);
        let removed = |other: usize| {
            let removed = error - self.error(&self.forecast(&scene, Some(other))?);
            Ok((other, removed * f64::from(self.part.terms[other].success)))
        };
        tried.into_iter().map(removed).collect()
    }
}
