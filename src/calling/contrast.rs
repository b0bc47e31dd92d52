//! `contrast`: the caller of Moorhead et al. (2006).
//!
//! Up to three normals are fitted to the contrast of each marker, from 40 starts. A cluster whose
//! weight falls under 0.8/N drops out, and the fit with the highest `Σ ln max f` wins.
//!
//! Ours: the formulas of the contrast and of the confidence `P₁^α (1 - f₂/f₁)^(1-α)`, the starts,
//! the bounds, and that only the winner runs on to the tolerance. Time is O(markers × samples).

use std::array;

use super::{
    Axes, Cluster, GenotypeCaller, Posteriors, Signals, TrainedCaller,
    kernel::{Expectation, Mixtures, Points, Shape},
    lanes::Lanes,
    threshold,
};
use crate::{
    Context, Parameter, Parameters, Params, Result,
    params::{parameters, require_within},
};

/// The starts are every combination of these, in units of the batch's usual homozygous contrast.
const HETEROZYGOTE_STARTS: [f32; 5] = [0.0, -0.2, 0.2, -0.4, 0.4];
const HOMOZYGOTE_STARTS: [[f32; 2]; 4] = [[-1.0, 1.0], [-0.6, 1.0], [-1.0, 0.6], [-0.6, 0.6]];
const SIGMA_STARTS: [f32; 2] = [0.05, 0.1];

const TOLERANCE: f32 = 1e-5;

/// The steps of EM from each start.
const START_STEPS: usize = 4;

/// The bounds on the means, on the gap between them and on σ, in the units of the starts.
const NEAREST_HOMOZYGOTE: f32 = 0.35;
const FARTHEST_HETEROZYGOTE: f32 = 0.45;
const LEAST_GAP: f32 = 0.35;
const LEAST_SIGMA: f32 = 0.09;
const MOST_SIGMA: f32 = 0.2;

/// A cluster with fewer points drops out.
const LEAST_POINTS: f32 = 0.8;

const MIN_CONFIDENCE: f64 = 0.8;

parameters! {
    /// The parameters of [`Contrast`].
    pub struct ContrastOptions {
        /// The weight in the confidence of a point's tail probability in its own cluster.
        alpha: f64 = 0.01,
    }
}

/// The caller that clusters in one dimension.
pub struct Contrast;

struct Trained {
    options: ContrastOptions,
    /// The usual contrast of a homozygote.
    reach: f32,
}

impl GenotypeCaller for Contrast {
    fn name(&self) -> &str {
        "contrast"
    }

    fn summary(&self) -> &str {
        "up to three normal clusters in the contrast of the channels, from 40 starts"
    }

    fn parameters(&self) -> Vec<Parameter> {
        [threshold(MIN_CONFIDENCE, "The least confidence of a call."), ContrastOptions::describe()]
            .concat()
    }

    fn axes(&self) -> Axes {
        Axes::Contrast
    }

    fn learn(
        &self,
        training: &Signals,
        _: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        let options: ContrastOptions = params.parse()?;
        require_within("alpha", options.alpha, 0.0..=1.0)?;
        let [[aa, _], _, [bb, _]] = training.typical_places(Axes::Contrast, context.simd());
        Ok(Box::new(Trained { options, reach: (bb - aa) / 2.0 }))
    }
}

impl TrainedCaller for Trained {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        for group in block.groups(|_| true) {
            let points = block.points(&group, Axes::Contrast, Shape::NormalInX, context.simd());
            let mixtures = block.saved(&group).unwrap_or_else(|| self.fit(&points));
            let posteriors = points.posteriors(&mixtures);
            out.set_group(&group, &points, &mixtures, &posteriors);
            for ((ploidy, point), own) in points.iter().zip(&posteriors) {
                for (lane, row) in
                    group.rows.iter().enumerate().filter(|(lane, _)| point.present >> lane & 1 == 1)
                {
                    let mut ranked =
                        [0, 1, 2].map(|k| (own[k].0[lane], &mixtures.by_ploidy[ploidy][k]));
                    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
                    let [(first, cluster), (second, _), _] = ranked;
                    let z = (point.at[0].0[lane] - cluster.mean[0].0[lane])
                        / cluster.covariance[0].0[lane].sqrt();
                    out.confidence[row * block.samples() + point.index as usize] =
                        confidence(z.into(), (second / first).into(), self.options.alpha);
                }
            }
            context.check()?;
        }
        Ok(())
    }

    fn min_confidence(&self) -> f32 {
        MIN_CONFIDENCE as f32
    }
}

/// For a point `z` standard deviations from its cluster, where the next has `ratio` of its density.
fn confidence(z: f64, ratio: f64, alpha: f64) -> f32 {
    let tail = libm::erfc(z.abs() / std::f64::consts::SQRT_2);
    (libm::exp(alpha * libm::log(tail.max(1e-300)) + (1.0 - alpha) * libm::log1p(-ratio)) as f32)
        .max(0.0)
}

impl Trained {
    fn fit(&self, points: &Points) -> Mixtures {
        let level = points.centre()[1];
        let mut starts = Vec::new();
        for sigma in SIGMA_STARTS {
            for ([aa, bb], ab) in HOMOZYGOTE_STARTS
                .into_iter()
                .flat_map(|pair| HETEROZYGOTE_STARTS.map(|ab| (pair, ab)))
            {
                let covariance =
                    [sigma * sigma * self.reach * self.reach, 0.0, 0.0].map(Lanes::from);
                let cluster = |x: f32| Cluster {
                    mean: [(x * self.reach).into(), level],
                    covariance,
                    weight: (1.0 / 3.0).into(),
                };
                starts.push(Mixtures::for_both_ploidies([aa, ab, bb].map(cluster), Lanes::ZERO));
            }
        }
        let maximise = |old: &Mixtures, expectation: &Expectation| self.maximise(old, expectation);
        let (mut best, mut top) = (starts[0], Lanes::from(f32::MIN));
        for start in starts {
            let start = points.anchored(&start).map_or(start, |anchored| anchored.0);
            let fit = points.converge(start, START_STEPS, TOLERANCE, maximise);
            let score = points.log_likelihood(&fit);
            best.adopt(score.above(top), &fit);
            top = top.max(score);
        }
        points.converge(best, 100, TOLERANCE, maximise)
    }

    fn maximise(&self, old: &Mixtures, expectation: &Expectation) -> Mixtures {
        let [diploid, haploid] = &expectation.by_ploidy;
        let total = (expectation.clustered(0) + expectation.clustered(1)).max(1e-6);
        let (inner, outer) = (NEAREST_HOMOZYGOTE * self.reach, FARTHEST_HETEROZYGOTE * self.reach);
        let bounds = [[-1.0, -inner], [-outer, outer], [inner, 1.0]];
        let [least, most] =
            [LEAST_SIGMA, MOST_SIGMA].map(|sigma| sigma * sigma * self.reach * self.reach);
        let mut clusters: [_; 3] = array::from_fn(|k| {
            let (sums, [x, y]) = (diploid[k].plus(&haploid[k]), old.by_ploidy[0][k].mean);
            let count = sums.count.max(1e-6);
            let mean = [
                (x + sums.first[0] / count).max(bounds[k][0]).min(bounds[k][1]),
                y + sums.first[1] / count,
            ];
            let [xx, _, yy] = sums.scatter([mean[0] - x, mean[1] - y]);
            let covariance =
                [(xx / count).max(least).min(most), Lanes::ZERO, (yy / count).max(0.0)];
            // With one or two points in all, the bar is lowered so that some cluster stays.
            Cluster {
                mean,
                covariance,
                weight: sums.count / total * sums.count.above((total * 0.3).min(LEAST_POINTS)),
            }
        });
        // Homozygotes that are too near the heterozygotes are one cluster split in two.
        let gap = LEAST_GAP * self.reach;
        let (has_ab, ab) = (clusters[1].weight, clusters[1].mean[0]);
        clusters[0].mean[0] = has_ab.choose(clusters[0].mean[0].min(ab - gap), clusters[0].mean[0]);
        clusters[2].mean[0] = has_ab.choose(clusters[2].mean[0].max(ab + gap), clusters[2].mean[0]);
        Mixtures::for_both_ploidies(clusters, Lanes::ZERO)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn confidence_follows_the_formula() {
        // The two-sided tail beyond 1.959964 is 0.05.
        let expected = 0.05_f32.powf(0.01) * 0.75_f32.powf(0.99);
        assert!((super::confidence(-1.959964, 0.25, 0.01) - expected).abs() < 1e-6);
        assert_eq!(super::confidence(0.0, 1.0, 0.01), 0.0);
    }
}
