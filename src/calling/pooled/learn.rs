//! The priors of the markers and the biases of the samples, by EM over the training markers.

use std::array;

use fearless_simd::{Level, Simd, dispatch};

use super::{
    FAILED_VARIANCE, factors,
    fit::{Fit, Fitter, Joint, invert},
};
use crate::{
    Context, Result,
    calling::{
        Axes, Inheritance, Signals,
        block::Group,
        kernel::{Bias, FACTORS, FREEDOM, Mixtures, Point, Points, Shape},
        lanes::{Lanes, each, inverse, outer, trace},
        median,
    },
};

/// Under random mating each round goes on from the one before. Otherwise there are more,
/// and each starts afresh.
const ROUNDS: [usize; 2] = [3, 6];

/// Dim and bright markers get priors of their own, if each class has 300 markers.
const CLASSES: usize = 2;

/// The vague prior counts as this many markers in that of all markers, and that as this many in a class's.
const VAGUE_MARKERS: f32 = 5.0;
const COMMON_MARKERS: f32 = 30.0;

/// The batch factors are found in this many markers.
const FACTOR_MARKERS: usize = 1024;

/// What is expected of the markers of one level of brightness.
#[derive(Clone)]
pub struct Prior {
    /// x and y of AA, AB and BB.
    pub mean: [f32; 6],
    covariance: Joint<f32>,
    pub precision: Joint<f32>,
    /// The usual scale matrix of each cluster.
    pub scatter: [[f32; 3]; 3],
}

/// What is expected of any marker.
pub struct Priors {
    /// From the dimmest markers to the brightest.
    pub classes: Vec<Prior>,
    /// The levels between the classes.
    borders: Vec<f32>,
    /// How one copy of X moves each cluster.
    pub haploid_shift: [[f32; 2]; 3],
    pub mating: Mating,
    /// A marker with a lower mean y has failed.
    pub least_level: f32,
    /// The share of the variance within clusters that each batch factor explains.
    pub factor_shares: [f32; FACTORS],
}

/// What the counts of genotypes are like in the batch.
#[derive(Clone, Copy)]
pub struct Mating {
    /// The share of the expected heterozygotes that it lacks.
    pub inbreeding: f32,
    /// The shares of markers with far fewer heterozygotes than that leaves, and with far more.
    pub lacking: f32,
    pub excess: f32,
    /// The share of markers with one genotype.
    pub fixed: f32,
}

impl Mating {
    /// Any counts are about as likely as any others.
    const UNKNOWN: Self = Self { inbreeding: 0.0, lacking: 0.3, excess: 0.3, fixed: 0.5 };

    fn of(witnesses: &[&Witness]) -> Self {
        let expected = |[aa, ab, bb]: [f32; 3]| {
            (2.0 * aa + ab) * (2.0 * bb + ab) / (2.0 * (aa + ab + bb)).max(1.0)
        };
        let sum = |value: &dyn Fn([f32; 3]) -> f32| {
            witnesses.iter().map(|own| value(own.diploid_counts)).sum::<f32>() + 1.0
        };
        let share = |test: &dyn Fn(&Witness) -> bool| {
            (witnesses.iter().filter(|own| test(own)).count() as f32 + 1.0)
                / (witnesses.len() as f32 + 4.0)
        };
        let in_excess = |own: &Witness| own.diploid_counts[1] > expected(own.diploid_counts);
        Self {
            inbreeding: (1.0 - sum(&|counts| counts[1]) / sum(&expected)).clamp(0.0, 0.99),
            lacking: share(&|own| own.unbalanced && !in_excess(own)),
            excess: share(&|own| own.unbalanced && in_excess(own)),
            fixed: share(&|own| own.counts.iter().filter(|&&count| count > 0.5).count() == 1),
        }
    }

    fn is_random(&self) -> bool {
        self.inbreeding < 0.3 && self.excess < 0.05
    }
}

pub struct Learned {
    pub priors: Priors,
    pub biases: Vec<Bias>,
}

/// What one fitted marker says of the prior.
struct Witness {
    level: f32,
    counts: [f32; 3],
    diploid_counts: [f32; 3],
    means: [f32; 6],
    uncertainty: Joint<f32>,
    scatter: [[f32; 3]; 3],
    unbalanced: bool,
}

/// Weighted sums of residuals from the clusters.
#[derive(Clone, Copy, Default)]
struct Residuals {
    /// For each genotype and axis, the sum of weights and of weighted residuals.
    shifts: [[[f32; 2]; 2]; 3],
    /// The number of points, and the sum of a bounded measure of their distances.
    distances: [f32; 2],
}

impl Prior {
    fn new(mean: [f32; 6], covariance: Joint<f32>, scatter: [[f32; 3]; 3]) -> Self {
        let mut precision = covariance.map(|row| row.map(Lanes::from));
        invert(&mut precision);
        Self {
            mean,
            covariance,
            precision: precision.map(|row| row.map(|entry| entry.0[0])),
            scatter,
        }
    }

    /// A wide prior around the batch's typical places, for as long as nothing better is known.
    fn vague(places: [[f32; 2]; 3]) -> Self {
        let reach = (places[2][0] - places[0][0]) / 2.0;
        let (x, y) = (|scale: f32| scale * reach, 0.0);
        // Markers differ in brightness, in the balance of their channels, and in their contrast.
        let factors = [
            [x(-0.1), 0.45, y, 0.45, x(0.1), 0.45],
            [x(0.12), y, x(0.14), y, x(0.12), y],
            [x(-0.1), y, y, y, x(0.1), y],
        ];
        let own = [x(0.12), 0.15, x(0.08), 0.12, x(0.12), 0.15];
        let covariance = array::from_fn(|i| {
            array::from_fn(|j| {
                factors.iter().map(|f| f[i] * f[j]).sum::<f32>()
                    + if i == j { own[i] * own[i] } else { 0.0 }
            })
        });
        Self::new(
            array::from_fn(|i| places[i / 2][i % 2]),
            covariance,
            [[x(0.07) * x(0.07), 0.0, 0.01]; 3],
        )
    }

    /// This prior, counting as `strength` markers, updated by `witnesses`.
    fn updated(&self, strength: f32, witnesses: &[&Witness]) -> Self {
        // Three good clusters tell most. The others serve where there are none, as in inbred lines.
        let weight = |own: &Witness| {
            [0.0, 0.02, 0.05, 1.0][own.counts.iter().filter(|&&count| count > 1.5).count()]
        };
        let (mean, total) = weighted_mean(
            strength,
            self.mean,
            witnesses.iter().map(|own| (weight(own), own.means)),
        );
        let mut covariance = self.covariance.map(|row| row.map(|entry| entry * strength / total));
        for own in witnesses {
            let (gaps, share): ([f32; 6], _) =
                (array::from_fn(|i| own.means[i] - mean[i]), weight(own) / total);
            for (i, row) in covariance.iter_mut().enumerate() {
                (0..6).for_each(|j| row[j] += share * (gaps[i] * gaps[j] + own.uncertainty[i][j]));
            }
        }
        (0..6).for_each(|i| covariance[i][i] += 1e-4);
        let scatter = array::from_fn(|k| {
            // Dividing by a cluster's size keeps a few wide ones from deciding the mean.
            let size = |[xx, xy, yy]: [f32; 3]| (xx * yy - xy * xy).max(1e-16).sqrt();
            let weight = |own: &Witness| {
                own.counts[k]
                    / (own.counts[k] + 10.0)
                    / (size(own.scatter[k]) + size(self.scatter[k]))
            };
            let seen = witnesses.iter().map(|own| (weight(own), own.scatter[k]));
            let own_weight = strength / 10.0 / size(self.scatter[k]);
            let [xx, xy, yy] = weighted_mean(own_weight, self.scatter[k], seen).0;
            [xx + 1e-4, xy, yy + 1e-4]
        });
        Self::new(mean, covariance, scatter)
    }
}

/// The mean of `usual`, which has the weight `strength`, and of some weighted values; and their total weight.
fn weighted_mean<const N: usize>(
    strength: f32,
    usual: [f32; N],
    seen: impl Iterator<Item = (f32, [f32; N])>,
) -> ([f32; N], f32) {
    let (weight, sums) = seen.fold((0.0, [0.0; N]), |(total, sums), (weight, values)| {
        (total + weight, each!(|i| sums[i] + weight * values[i]))
    });
    let total = strength + weight;
    (each!(|i| (strength * usual[i] + sums[i]) / total), total)
}

impl Priors {
    pub fn class_of(&self, level: f32) -> usize {
        self.borders.partition_point(|&border| border < level)
    }

    fn update(&mut self, vague: &Prior, mut witnesses: Vec<&Witness>) {
        witnesses.retain(|own| own.counts.iter().sum::<f32>() > 0.5);
        witnesses.sort_by(|a, b| a.level.total_cmp(&b.level));
        let all = vague.updated(VAGUE_MARKERS, &witnesses);
        let classes = (witnesses.len() / 300).clamp(1, CLASSES);
        let runs = witnesses.chunks(witnesses.len().div_ceil(classes).max(1));
        self.borders = runs.clone().skip(1).map(|run| run[0].level).collect();
        self.classes = if classes == 1 {
            vec![all]
        } else {
            runs.map(|run| all.updated(COMMON_MARKERS, run)).collect()
        };
        self.mating = Mating::of(&witnesses);
    }
}

impl Learned {
    pub fn new(training: &Signals, least_level: f32, context: &Context) -> Result<Self> {
        let vague = Prior::vague(training.typical_places(Axes::LogRatio, context.simd()));
        let priors = Priors {
            classes: vec![vague.clone()],
            borders: Vec::new(),
            haploid_shift: [[0.0; 2]; 3],
            mating: Mating::UNKNOWN,
            least_level,
            factor_shares: [0.0; FACTORS],
        };
        let mut learned = Self { priors, biases: vec![Bias::default(); training.samples()] };
        let groups = training.groups(|row| {
            matches!(training.inheritance[row], Inheritance::Diploid | Inheritance::X)
        });
        let mut fitted: Vec<_> = groups.iter().map(|group| training.saved(group)).collect();
        let applying = !training.saved.is_empty();
        for round in 0..ROUNDS[1] {
            if round >= ROUNDS[0] && (applying || learned.priors.mating.is_random()) {
                break;
            }
            let found = context.map(groups.len(), |index| {
                let (group, points) =
                    (&groups[index], learned.points(training, &groups[index], context.simd()));
                let (mixtures, witnesses) = match fitted[index] {
                    Some(saved) if applying => (saved, Vec::new()),
                    earlier => learned.refit(group, &points, earlier),
                };
                let samples = training.samples();
                let own =
                    dispatch!(points.simd, simd => residuals(simd, group, &points, &mixtures, samples));
                Ok((own, mixtures, witnesses))
            })?;
            let (mut sums, mut witnesses) =
                (vec![Residuals::default(); training.samples()], Vec::new());
            let (mut shifts, mut heights, mut markers) = (Vec::new(), Vec::new(), 0);
            for (index, ((own, own_heights), mixtures, seen)) in found.into_iter().enumerate() {
                sums.iter_mut().zip(&own).for_each(|(sum, own)| sum.add(own));
                if groups[index].inheritance == Inheritance::X {
                    shifts.push((mixtures, seen.len()));
                }
                if groups[index].inheritance == Inheritance::Diploid && markers < FACTOR_MARKERS {
                    heights.push(own_heights);
                    markers += groups[index].rows.len();
                }
                fitted[index] = Some(mixtures);
                witnesses.push((groups[index].inheritance, seen));
            }
            learned.update_biases(&sums, applying);
            if !applying {
                // X teaches the prior only where the autosomes are too few.
                let enough =
                    groups.iter().filter(|group| group.inheritance == Inheritance::Diploid).count()
                        > 4;
                witnesses.retain(|own| own.0 == Inheritance::Diploid || !enough);
                learned.priors.update(&vague, witnesses.iter().flat_map(|own| &own.1).collect());
                learned.update_haploid_shift(training, &shifts);
                if let Some((scores, shares)) =
                    (round == 0).then(|| factors::find(&heights, markers, context)).flatten()
                {
                    learned
                        .biases
                        .iter_mut()
                        .zip(scores)
                        .for_each(|(bias, scores)| bias.scores = scores);
                    learned.priors.factor_shares = shares;
                }
            }
        }
        Ok(learned)
    }

    pub fn has_failed(&self, sample: usize) -> bool {
        self.biases[sample].precision * FAILED_VARIANCE < 1.0
    }

    pub fn points(&self, signals: &Signals, group: &Group, simd: Level) -> Points {
        let unbiased = self.biases.iter().all(|own| *own == Bias::default());
        let shape = if unbiased { Shape::Student } else { Shape::BiasedStudent };
        let mut points = signals.points(group, Axes::LogRatio, shape, simd);
        points
            .by_ploidy
            .iter_mut()
            .flatten()
            .for_each(|point| point.bias = self.biases[point.index as usize]);
        points
    }

    fn refit(
        &self,
        group: &Group,
        points: &Points,
        earlier: Option<Mixtures>,
    ) -> (Mixtures, Vec<Witness>) {
        let fitter = Fitter::new(points, &self.priors, group.inheritance);
        let start = earlier
            .filter(|_| self.priors.mating.is_random())
            .unwrap_or_else(|| fitter.best(earlier.is_none()));
        let fit: Fit = fitter.improve(&start, false, 2);
        let (counts, means, disequilibrium) =
            (fit.expectation.counts(), fit.means(), fitter.disequilibrium(&fit.expectation));
        let witness = |lane: usize| Witness {
            level: fitter.level.0[lane],
            counts: counts.each_ref().map(|count| count.0[lane]),
            diploid_counts: fit.expectation.by_ploidy[0].each_ref().map(|own| own.count.0[lane]),
            means: means.each_ref().map(|mean| mean.0[lane]),
            uncertainty: fit
                .uncertainty
                .0
                .each_ref()
                .map(|row| row.each_ref().map(|entry| entry.0[lane])),
            scatter: fit.mixtures.by_ploidy[0]
                .each_ref()
                .map(|own| own.covariance.each_ref().map(|entry| entry.0[lane])),
            unbalanced: disequilibrium.0[lane] > 5.0,
        };
        (fit.predictive(), (0..group.rows.len()).map(witness).collect())
    }

    /// Each sample is compared with the middle one, unless saved clusters already stand for that.
    fn update_biases(&mut self, sums: &[Residuals], applying: bool) {
        for (bias, own) in self.biases.iter_mut().zip(sums) {
            for (shift, [weight, sum]) in
                bias.shift.as_flattened_mut().iter_mut().zip(own.shifts.as_flattened())
            {
                // The weights are precisions, and the prior gives a shift a standard deviation of 0.05.
                *shift = (*shift * weight + sum) / (weight + 400.0);
            }
            let [count, sum] = own.distances;
            // Ten points of the usual variance keep a few odd markers from failing a sample.
            let ratio = (sum + 10.0 * bias.precision.sqrt()) / (count + 10.0);
            bias.precision = (bias.precision / (ratio * ratio.sqrt())).clamp(0.01, 4.0);
        }
        if !applying {
            let seen = || {
                self.biases.iter().zip(sums).filter(|own| own.1.distances[0] > 0.0).map(|own| own.0)
            };
            let usual = median(seen().map(|bias| bias.precision));
            let middle: [f32; 6] =
                array::from_fn(|i| median(seen().map(|bias| bias.shift[i / 2][i % 2])));
            for bias in self.biases.iter_mut().filter(|_| usual > 0.0) {
                bias.precision /= usual;
                bias.shift
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(middle)
                    .for_each(|(shift, middle)| *shift -= middle);
            }
        }
    }

    fn update_haploid_shift(&mut self, training: &Signals, fitted: &[(Mixtures, usize)]) {
        let males = training.sexes.iter().filter(|&&sex| Inheritance::X.copies(sex) == 1).count();
        for (k, axis) in [(0, 0), (0, 1), (2, 0), (2, 1)].into_iter().filter(|_| males > 0) {
            let gaps = fitted.iter().flat_map(|(mixtures, lanes)| {
                let [diploid, haploid] = mixtures.by_ploidy.each_ref().map(|own| &own[k]);
                let common = (0..*lanes).filter(move |&lane| diploid.weight.0[lane] > 0.2);
                common.map(move |lane| haploid.mean[axis].0[lane] - diploid.mean[axis].0[lane])
            });
            self.priors.haploid_shift[k][axis] =
                Some(median(gaps)).filter(|gap| gap.is_finite()).unwrap_or(0.0);
        }
    }
}

impl Residuals {
    fn add(&mut self, other: &Self) {
        let own =
            self.shifts.as_flattened_mut().as_flattened_mut().iter_mut().chain(&mut self.distances);
        own.zip(other.shifts.as_flattened().as_flattened().iter().chain(&other.distances))
            .for_each(|(a, b)| *a += b);
    }
}

/// The residuals of each sample at one group of markers: summed, and in y for each marker, in
/// standard deviations. Haploid points have a shift of their own, and do not count.
#[inline(always)]
fn residuals<S: Simd>(
    simd: S,
    group: &Group,
    points: &Points,
    mixtures: &Mixtures,
    samples: usize,
) -> (Vec<Residuals>, Vec<Lanes>) {
    let clusters = &mixtures.by_ploidy[0];
    let precisions: [_; 3] = each!(|k| inverse(clusters[k].covariance));
    let marginals: [[_; 2]; 3] =
        each!(|k| each!(|axis| clusters[k].covariance[2 * axis].max(1e-9).recip()));
    let used = Lanes::from_fn(|lane| f32::from(lane < group.rows.len()));
    let mut heights = vec![Lanes::ZERO; samples];
    let scales: [_; 3] = each!(|k| marginals[k][1].sqrt());
    let mut out = vec![Residuals::default(); samples];
    for (point, posteriors) in points.by_ploidy[0].iter().zip(points.posteriors(mixtures)) {
        let own = &mut out[point.index as usize];
        let present = Point::ones(point.present) * used;
        // With the right precision, d² / (ν + d²) has the mean 2 / (ν + 2). An outlier counts as 1.
        let mut far = present;
        for k in 0..3 {
            let shifts = mixtures.shifts(&point.bias, k);
            let gap = each!(|axis| point.at[axis] - clusters[k].mean[axis] - shifts[axis]);
            let near = posteriors[k] * used
                / (trace(precisions[k], outer(gap)) * (point.bias.precision / FREEDOM) + 1.0);
            far = far - near;
            heights[point.index as usize] +=
                near * gap[1] * scales[k] * point.bias.precision.sqrt();
            for axis in 0..2 {
                let weight = near * marginals[k][axis] * point.bias.precision;
                own.shifts[k][axis] = [weight.sum(simd), (weight * gap[axis]).sum(simd)];
            }
        }
        own.distances = [present.sum(simd), far.sum(simd) * (FREEDOM + 2.0) / 2.0];
    }
    (out, heights)
}
