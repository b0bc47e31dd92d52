//! `mixture` and `m3`: the two-stage caller of Li et al. (2012), M³.
//!
//! Stage 1, which alone is `mixture`, fits three bivariate normals and a fixed null to the two
//! channels of each marker, with males apart on X. Stage 2 takes each marker with a rare allele or
//! a low average posterior (APR), chooses a good reference marker nearby, fits the points of both
//! together and keeps the calls of the first.
//!
//! Ours: the start, a floor under the covariances, the cluster distance (equation 11), and that
//! references come from the markers seen in learning. Time is O(markers × samples).

use std::array;

use fearless_simd::Level;

use super::{
    Axes, Cluster, Clusters, GenotypeCaller, Inheritance, LEAST_POSTERIOR, Posteriors, Signals,
    TrainedCaller,
    block::Group,
    kernel::{Expectation, Mixtures, Point, Points, Shape},
    lanes::{LANES, Lanes, inverse, outer, trace},
    threshold,
};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    params::{parameters, require_within},
};

const STEPS: usize = 30;
const TOLERANCE: f32 = 1e-3;

/// The references that are tried, in sixteens. Choosing by APR takes a fit for each, and tries sixteen.
const NEAR_GROUPS: usize = 4;

/// The variance of a cluster at the start, and what is added to it later, over its squared signal.
const START_VARIANCE: f32 = 0.005;
const ADDED_VARIANCE: f32 = 0.004;

/// The least share of the samples in each cluster of a reference marker.
const REFERENCE_SHARE: f32 = 0.1;

/// How the reference marker is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReferenceChoice {
    /// The highest average posterior when the two markers are fitted together.
    Apr,
    /// The least Mahalanobis distance between all points of the two.
    Mahalanobis,
    /// The least Mahalanobis distance, summed over the clusters that the marker has.
    ClusterDistance,
}

/// That of `mixture` and `per-sample` too.
pub(super) const MIN_CONFIDENCE: f64 = 0.85;

parameters! {
    /// The parameters of `m3`.
    pub struct M3Options {
        /// A marker with a lower minor allele frequency is called again.
        recall_maf: f64 = 0.05,
        /// So is one with a lower average posterior; a reference marker has a higher one.
        recall_apr: f64 = 0.9,
        /// How the reference marker is chosen: cluster-distance, mahalanobis or apr.
        reference: ReferenceChoice = ReferenceChoice::ClusterDistance,
    }
}

/// M³, or with one stage the plain mixture.
pub struct M3 {
    /// Whether poor markers are called again.
    pub second_stage: bool,
}

/// A marker's diploid points, split by their likeliest genotype, and how well they cluster.
#[derive(Clone, Copy)]
struct Outline {
    /// The weights are shares of the points.
    clusters: [Cluster; 3],
    maf: f32,
    apr: f32,
}

struct Reference {
    marker: usize,
    outline: Outline,
    fitted: Clusters,
    channels: [Vec<f32>; 2],
}

struct Trained {
    options: M3Options,
    typical: [[f32; 2]; 3],
    /// In the order of the assay.
    references: Vec<Reference>,
}

impl GenotypeCaller for M3 {
    fn name(&self) -> &str {
        if self.second_stage { "m3" } else { "mixture" }
    }

    fn summary(&self) -> &str {
        match self.second_stage {
            true => "M³: mixture, then rare and poor markers again beside a reference marker",
            false => "three normal clusters and a null for each marker alone",
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        [
            threshold(MIN_CONFIDENCE, LEAST_POSTERIOR),
            if self.second_stage { M3Options::describe() } else { Vec::new() },
        ]
        .concat()
    }

    fn axes(&self) -> Axes {
        Axes::Signals
    }

    fn learn(
        &self,
        training: &Signals,
        _: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        let options: M3Options = params.parse()?;
        require_within("recall_maf", options.recall_maf, 0.0..=0.5)?;
        require_within("recall_apr", options.recall_apr, 0.0..=1.0)?;
        let mut trained =
            Trained { options, typical: training.typical_signals(), references: Vec::new() };
        if self.second_stage && training.saved.is_empty() {
            let groups = training.groups(|row| training.inheritance[row] == Inheritance::Diploid);
            let found = context.map_each(groups, |group| {
                Ok(trained.references_in(training, &group, context.simd()))
            })?;
            trained.references = found.into_iter().flatten().collect();
            if trained.references.is_empty() {
                context.warn("no marker has three good clusters to serve as a reference, so m3 has no second stage");
            }
        }
        Ok(Box::new(trained))
    }
}

impl TrainedCaller for Trained {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        let points_of =
            |group: &Group| block.points(group, Axes::Signals, Shape::Normal, context.simd());
        let mut poor = vec![None; block.markers.len()];
        for group in block.groups(|_| true) {
            let points = points_of(&group);
            let mixtures = block.saved(&group).unwrap_or_else(|| self.first_stage(&points));
            let posteriors = points.posteriors(&mixtures);
            out.set_group(&group, &points, &mixtures, &posteriors);
            if !self.references.is_empty() {
                for (&row, own) in group.rows.iter().zip(outlines(&points, &posteriors)) {
                    let is_poor = f64::from(own.maf) < self.options.recall_maf
                        || f64::from(own.apr) < self.options.recall_apr;
                    poor[row] = is_poor.then_some(own);
                }
            }
        }
        for group in block.groups(|row| poor[row].is_some()) {
            let choose = |&row: &usize| Some(self.choose(block, row, &poor[row]?, context.simd()));
            let chosen: Vec<_> = group.rows.iter().filter_map(choose).collect();
            let points = points_of(&group);
            let mixtures = together(&points, &chosen).1;
            out.set_group(&group, &points, &mixtures, &points.posteriors(&mixtures));
        }
        Ok(())
    }

    fn min_confidence(&self) -> f32 {
        MIN_CONFIDENCE as f32
    }
}

impl Trained {
    fn first_stage(&self, points: &Points) -> Mixtures {
        let [a, b] = points.centre();
        let total = (a + b).max(0.01);
        let variance = total * total * START_VARIANCE;
        let cluster = |place: [f32; 2]| Cluster {
            mean: place.map(|share| total * share),
            covariance: [variance, Lanes::ZERO, variance],
            weight: 0.33.into(),
        };
        let start = Mixtures::for_both_ploidies(self.typical.map(cluster), 0.01.into());
        let start = points.anchored(&start).map_or(start, |anchored| anchored.0);
        points.converge(start, STEPS, TOLERANCE, maximise)
    }

    fn references_in(&self, training: &Signals, group: &Group, simd: Level) -> Vec<Reference> {
        let points = training.points(group, Axes::Signals, Shape::Normal, simd);
        let mixtures = self.first_stage(&points);
        let outlines = outlines(&points, &points.posteriors(&mixtures));
        let is_good = |own: &Outline| {
            f64::from(own.apr) >= self.options.recall_apr
                && own.clusters.iter().all(|own| own.weight >= REFERENCE_SHARE)
        };
        let good = group.rows.iter().enumerate().filter(|(lane, _)| is_good(&outlines[*lane]));
        good.map(|(lane, &row)| Reference {
            marker: training.markers[row],
            outline: outlines[lane],
            fitted: mixtures.lane(lane),
            channels: training.row(row).map(<[f32]>::to_vec),
        })
        .collect()
    }

    /// The best of the references that are nearest to a marker in the order of the assay.
    fn choose(&self, block: &Signals, row: usize, own: &Outline, simd: Level) -> &Reference {
        let choice = self.options.reference;
        let count = (if choice == ReferenceChoice::Apr { LANES } else { NEAR_GROUPS * LANES })
            .min(self.references.len());
        let place = self.references.partition_point(|other| other.marker < block.markers[row]);
        let near: Vec<_> = self.references
            [place.saturating_sub(count / 2).min(self.references.len() - count)..][..count]
            .iter()
            .collect();
        let costs = near.chunks(LANES).flat_map(|near| {
            let theirs = || {
                Mixtures::gather(|lane| Clusters {
                    by_ploidy: [near[lane.min(near.len() - 1)].outline.clusters; 2],
                    ..Default::default()
                })
                .by_ploidy[0]
            };
            let ours = own.clusters.map(|own| Cluster {
                mean: own.mean.map(Lanes::from),
                covariance: own.covariance.map(Lanes::from),
                weight: own.weight.into(),
            });
            let costs = match choice {
                ReferenceChoice::Apr => {
                    let group = Group { inheritance: block.inheritance[row], rows: vec![row] };
                    let (points, mixtures) =
                        together(&block.points(&group, Axes::Signals, Shape::Normal, simd), near);
                    Lanes(outlines(&points, &points.posteriors(&mixtures)).map(|both| -both.apr))
                }
                ReferenceChoice::Mahalanobis => distance(&merged(&ours), &merged(&theirs())),
                ReferenceChoice::ClusterDistance => {
                    let present =
                        ours.iter().zip(theirs()).filter(|(ours, _)| ours.weight.0[0] > 0.0);
                    present.fold(Lanes::ZERO, |sum, (ours, theirs)| {
                        sum + distance(ours, &theirs)
                            + trace(ours.covariance, inverse(joint(ours, &theirs)))
                    })
                }
            };
            costs.0.into_iter().zip(near)
        });
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(near[0], |best| best.1)
    }
}

fn joint(a: &Cluster<Lanes>, b: &Cluster<Lanes>) -> [Lanes; 3] {
    array::from_fn(|entry| a.covariance[entry] + b.covariance[entry] + [1e-6, 0.0, 1e-6][entry])
}

/// The squared Mahalanobis distance between two means, under the sum of their covariances.
fn distance(a: &Cluster<Lanes>, b: &Cluster<Lanes>) -> Lanes {
    trace(outer(array::from_fn(|axis| a.mean[axis] - b.mean[axis])), inverse(joint(a, b)))
}

/// The mean and covariance of the points of all three clusters.
fn merged(clusters: &[Cluster<Lanes>; 3]) -> Cluster<Lanes> {
    let average = |value: &dyn Fn(&Cluster<Lanes>) -> Lanes| {
        clusters.iter().fold(Lanes::ZERO, |sum, own| sum + value(own) * own.weight)
    };
    let mean = array::from_fn(|axis| average(&|own| own.mean[axis]));
    let spread = |own: &Cluster<Lanes>| outer(array::from_fn(|axis| own.mean[axis] - mean[axis]));
    Cluster {
        mean,
        covariance: array::from_fn(|entry| {
            average(&|own| own.covariance[entry] + spread(own)[entry])
        }),
        weight: 1.0.into(),
    }
}

/// Each lane's points with those of its reference, and their fit from the reference's clusters.
/// Where a marker has haploid samples, the reference's homozygotes join them too.
fn together(points: &Points, references: &[&Reference]) -> (Points, Mixtures) {
    let reference = |lane: usize| references[lane.min(references.len() - 1)];
    let mut both = points.clone();
    let borrowed = (0..references[0].channels[0].len()).map(|sample| {
        let at = [0, 1].map(|axis| Lanes::from_fn(|lane| reference(lane).channels[axis][sample]));
        let present =
            (0..LANES).fold(0, |bits, lane| bits | u16::from(!at[0].0[lane].is_nan()) << lane);
        Point {
            at: at.map(|axis| axis.max(0.0)),
            present,
            allowed: [present; 3],
            index: sample as u32,
            bias: Default::default(),
        }
    });
    let borrowed = Points { by_ploidy: [borrowed.collect(), Vec::new()], ..*points };
    let fitted = Mixtures::gather(|lane| reference(lane).fitted);
    if !points.by_ploidy[0].is_empty() {
        both.by_ploidy[0].extend(&borrowed.by_ploidy[0]);
    }
    if !points.by_ploidy[1].is_empty() {
        for (point, [_, ab, _]) in borrowed.by_ploidy[0].iter().zip(borrowed.posteriors(&fitted)) {
            let present = (0..LANES)
                .fold(point.present, |bits, lane| bits & !(u16::from(ab.0[lane] > 0.5) << lane));
            both.by_ploidy[1].push(Point { present, ..*point });
        }
    }
    let start = Mixtures::for_both_ploidies(fitted.by_ploidy[0], 0.01.into());
    let mixtures = both.converge(start, STEPS, TOLERANCE, maximise);
    (both, mixtures)
}

/// The M step of equations 5 and 6, for each ploidy alone. A cluster without points stays put.
pub(super) fn maximise(old: &Mixtures, expectation: &Expectation) -> Mixtures {
    let cluster = |ploidy: usize, k: usize| {
        let (old, sums) = (&old.by_ploidy[ploidy][k], &expectation.by_ploidy[ploidy][k]);
        let total = expectation.clustered(ploidy);
        let step = sums.first.map(|first| first / (sums.mass + 0.01));
        let mean: [Lanes; 2] = array::from_fn(|axis| old.mean[axis] + step[axis]);
        // One channel is often exactly 0, and a cluster may have one point.
        let floor = (mean[0] * mean[0] + mean[1] * mean[1]).min(4.0) * ADDED_VARIANCE + 1e-4;
        let scatter = sums.scatter(step);
        let covariance: [_; 3] = array::from_fn(|entry| {
            scatter[entry] / (sums.count + 0.01) + floor * [1.0, 0.0, 1.0][entry]
        });
        let weight = if (ploidy, k) == (1, 1) {
            Lanes::ZERO
        } else {
            sums.count / (total + expectation.outliers + 1e-6)
        };
        let seen = total.above(0.0);
        Cluster {
            mean,
            covariance: array::from_fn(|entry| {
                seen.choose(covariance[entry], old.covariance[entry])
            }),
            weight: seen.choose(weight, old.weight),
        }
    };
    let by_ploidy = array::from_fn(|ploidy| array::from_fn(|k| cluster(ploidy, k)));
    Mixtures { by_ploidy, outliers: expectation.outlier_share(0.01).min(0.005), ..*old }
}

fn outlines(points: &Points, posteriors: &[[Lanes; 3]]) -> [Outline; LANES] {
    let (mut sums, mut confidence, mut total) =
        ([super::kernel::Sums::default(); 3], Lanes::ZERO, Lanes::from(1e-6));
    for ((_, point), own) in points.iter().zip(posteriors) {
        let best = own[0].max(own[1]).max(own[2]);
        confidence += best;
        total += Point::ones(point.present);
        for (sums, posterior) in sums.iter_mut().zip(own) {
            let count = posterior.above(0.5);
            let (first, second) =
                (point.at.map(|axis| axis * count), outer(point.at).map(|entry| entry * count));
            *sums = sums.plus(&super::kernel::Sums { count, mass: count, first, second });
        }
    }
    let clustered = sums[0].count + sums[1].count + sums[2].count + 1e-6;
    let clusters = sums.map(|own| {
        let mean = own.first.map(|first| first / own.count.max(1.0));
        Cluster {
            mean,
            covariance: own.scatter(mean).map(|entry| entry / own.count.max(1.0)),
            weight: own.count / clustered,
        }
    });
    let (frequency, both) = (
        clusters[2].weight + clusters[1].weight * 0.5,
        Mixtures::for_both_ploidies(clusters, Lanes::ZERO),
    );
    array::from_fn(|lane| Outline {
        clusters: both.lane(lane).by_ploidy[0],
        maf: frequency.0[lane].min(1.0 - frequency.0[lane]),
        apr: confidence.0[lane] / total.0[lane],
    })
}
