//! The fit of sixteen markers under the prior.

use fearless_simd::dispatch;

use super::learn::{Mating, Priors};
use crate::calling::{
    Cluster, Inheritance,
    kernel::{Expectation, Mixtures, Point, Points, Sums},
    lanes::{LANES, Lanes, determinant, each, inverse, trace},
};

/// A symmetric matrix over x and y of AA, AB and BB.
pub type Joint<T = Lanes> = [[T; 6]; 6];

/// The x of AA, AB and BB at each start, where -1, 0 and 1 are their usual places.
const STARTS: [[f32; 3]; 4] =
    [[-1.0, 0.0, 1.0], [-1.0, -0.5, 0.5], [-0.5, 0.5, 1.0], [-0.45, 0.0, 0.45]];

/// The weights are pulled towards Hardy-Weinberg proportions as by this many samples, at most.
const HARDY_WEINBERG_SAMPLES: f32 = 60.0;

/// The steps of EM from each start, and then from the best.
const START_STEPS: usize = 4;
const FINAL_STEPS: usize = 3;

/// The usual shape of a cluster counts as this many points, and the usual noise of a marker as this many.
const SHAPE_POINTS: f32 = 15.0;
const NOISE_POINTS: f32 = 100.0;

/// A marker's haploid clusters stray from where the shift puts them as far as a mean of this many
/// points would, so that is the most that haploid points can count for in the diploid ones.
const HAPLOID_SLACK: f32 = 6.0;

/// Fits are compared under a Student-t prior on the means, since some markers are like no others.
const PRIOR_FREEDOM: f32 = 7.0;

/// The likelihood of counts that owe nothing to Hardy-Weinberg, against those that fit it well.
const UNBALANCED_DENSITY: f32 = 0.004;

/// A marker that loses this much log-likelihood by being unlike others has as likely failed as not.
const MOST_STRANGENESS: f32 = 36.0;

/// A plain fit is no stranger than this, and its clusters are this many standard deviations apart.
const PLAIN_STRANGENESS: f32 = 5.5;
const PLAIN_GAP: f32 = 7.0;

/// The most weight of outliers, so that a small cluster is not given up to them.
const MOST_OUTLIERS: f32 = 0.003;

/// Inverts a positive definite matrix, of which it reads the lower triangle, and returns the square
/// root of that inverse's determinant.
#[allow(clippy::needless_range_loop, reason = "the indices are those of the formulas")]
#[inline(always)]
pub fn invert(matrix: &mut Joint) -> Lanes {
    // The Cholesky factor L goes below the diagonal, and the transpose of L⁻¹ on and above it.
    let mut root = Lanes::from(1.0);
    for i in 0..6 {
        for j in 0..=i {
            let mut rest = matrix[i][j];
            for k in 0..j {
                rest = rest - matrix[i][k] * matrix[j][k];
            }
            matrix[i][j] = if j < i { rest * matrix[j][j] } else { rest.max(1e-9).sqrt().recip() };
        }
        for j in 0..i {
            let mut sum = Lanes::ZERO;
            for k in j..i {
                sum = sum - matrix[i][k] * matrix[j][k];
            }
            matrix[j][i] = sum * matrix[i][i];
        }
        root = root * matrix[i][i];
    }
    for i in 0..6 {
        for j in 0..=i {
            let sum = dot(&matrix[i][i..], &matrix[j][i..]);
            (matrix[i][j], matrix[j][i]) = (sum, sum);
        }
    }
    root
}

#[inline(always)]
fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (a, b) in a.iter().zip(b) {
        sum += *a * *b;
    }
    sum
}

#[inline(always)]
fn times(matrix: &Joint, vector: &[Lanes; 6]) -> [Lanes; 6] {
    each!(|i| dot(&matrix[i], vector))
}

#[inline(always)]
fn block(matrix: &Joint, k: usize) -> [Lanes; 3] {
    [matrix[2 * k][2 * k], matrix[2 * k][2 * k + 1], matrix[2 * k + 1][2 * k + 1]]
}

/// The state of EM.
#[derive(Clone, Default)]
pub struct Fit {
    pub mixtures: Mixtures,
    /// The posterior covariance of the means, and the square root of its determinant.
    pub uncertainty: (Joint, Lanes),
    pub expectation: Expectation,
    /// The determinant of the loadings' posterior precision over their prior's, and their squared distance.
    loading_cost: [Lanes; 2],
}

impl Fit {
    pub fn means(&self) -> [Lanes; 6] {
        each!(|i| self.mixtures.by_ploidy[0][i / 2].mean[i % 2])
    }

    /// The density of a new point, which allows for the doubt about the means.
    #[inline(always)]
    pub fn predictive(&self) -> Mixtures {
        let mut wider = self.mixtures;
        for k in 0..3 {
            let doubt = block(&self.uncertainty.0, k);
            for own in &mut wider.by_ploidy {
                own[k].covariance = each!(|entry| own[k].covariance[entry] + doubt[entry]);
            }
        }
        wider
    }
}

/// Sixteen markers with the prior of each.
pub struct Fitter<'a> {
    points: &'a Points,
    priors: &'a Priors,
    /// The mean y of each marker.
    pub level: Lanes,
    mean: [Lanes; 6],
    precision: Joint,
    pub scatter: [[Lanes; 3]; 3],
    /// From the diploid clusters to the haploid ones.
    haploid_shift: [[f32; 2]; 3],
}

impl<'a> Fitter<'a> {
    pub fn new(points: &'a Points, priors: &'a Priors, inheritance: Inheritance) -> Self {
        let level = points.centre()[1];
        let own: [_; LANES] =
            std::array::from_fn(|lane| &priors.classes[priors.class_of(level.0[lane])]);
        Self {
            points,
            priors,
            level,
            mean: each!(|i| Lanes::from_fn(|lane| own[lane].mean[i])),
            precision: each!(|i| each!(|j| Lanes::from_fn(|lane| own[lane].precision[i][j]))),
            scatter: each!(|k| each!(|entry| Lanes::from_fn(|lane| own[lane].scatter[k][entry]))),
            haploid_shift: if inheritance == Inheritance::X {
                priors.haploid_shift
            } else {
                [[0.0; 2]; 3]
            },
        }
    }

    /// The clusters to keep, and the posteriors of the points. Those of a marker that is very strange,
    /// or whose mean y is under the least level, go to the outliers.
    pub fn call(&self) -> (Mixtures, Vec<[Lanes; 3]>) {
        let (simd, fits) = (self.points.simd, self.fits(&STARTS));
        let best = best_of(&fits, |_| 1.0.into());
        let rival = best_of(&fits, |own| {
            let gaps = own.counts.iter().zip(best.counts).map(|(own, best)| (*own - best).abs());
            gaps.fold(Lanes::ZERO, Lanes::max).above(0.5)
        });
        let logistic = |log_odds: Lanes| ((log_odds * -1.0).exp(simd) + 1.0).recip();
        let (share, trust) = (
            logistic(rival.score - best.score),
            logistic(Lanes::from(MOST_STRANGENESS) - best.strangeness),
        );
        let trust = trust * self.level.above(self.priors.least_level);
        let best = self.improve(&best.mixtures, false, FINAL_STEPS).predictive();
        let mut posteriors = self.points.posteriors(&best);
        for (own, other) in posteriors.iter_mut().zip(self.points.posteriors(&rival.mixtures)) {
            *own = each!(|k| (own[k] + (other[k] - own[k]) * share) * trust);
        }
        // Saved clusters are to be trusted no more than these calls.
        let mut kept = best;
        kept.by_ploidy
            .as_flattened_mut()
            .iter_mut()
            .for_each(|own| own.weight = own.weight * trust.above(0.5));
        (kept, posteriors)
    }

    /// The fit from the usual places, and 1 in the lanes where it is so plain that no other start
    /// need be tried: the clusters lie where they should, are narrow and hold every point.
    pub fn plain(&self) -> (Mixtures, Lanes) {
        let fit = self.improve(&self.start([0, 2, 4].map(|i| self.mean[i])), true, START_STEPS);
        let mut plain = Lanes::from(PLAIN_STRANGENESS).above(self.strangeness(&fit))
            * Lanes::from(0.5).above(fit.expectation.outliers)
            * self.level.above(self.priors.least_level);
        let clusters = &fit.mixtures.by_ploidy[0];
        for (k, cluster) in clusters.iter().enumerate() {
            let gap = (cluster.mean[0] - clusters[if k == 1 { 0 } else { 1 }].mean[0]).abs();
            plain = plain
                * (self.scatter[k][0] * 2.0)
                    .min(gap * gap / (PLAIN_GAP * PLAIN_GAP))
                    .above(cluster.covariance[0]);
        }
        (fit.predictive(), plain)
    }

    /// The clusters of the best start, among all or, if `hasty`, few.
    pub fn best(&self, hasty: bool) -> Mixtures {
        best_of(&self.fits(if hasty { &STARTS[..1] } else { &STARTS }), |_| 1.0.into()).mixtures
    }

    /// The fit from each start, with its log marginal likelihood.
    fn fits(&self, starts: &[[f32; 3]]) -> Vec<Candidate> {
        let [aa, _, ab, _, bb, _] = self.mean;
        let place = |unit: f32| ab + (if unit < 0.0 { ab - aa } else { bb - ab }) * unit;
        let mut starts: Vec<_> =
            starts.iter().map(|start| (self.start(start.map(place)), Lanes::from(1.0))).collect();

        // A marker whose three clusters are squeezed or shifted shows them at its ends and middle.
        let (mut low, mut high) = (Lanes::from(f32::MAX), Lanes::from(f32::MIN));
        for (_, point) in self.points.iter() {
            let present = Point::ones(point.present);
            (low, high) = (
                present.choose(low.min(point.at[0]), low),
                present.choose(high.max(point.at[0]), high),
            );
        }
        let (low, high) = (low.min(10.0), high.max(-10.0));
        let width = (high - low).max(0.1);
        starts.push((self.start([0.1, 0.5, 0.9].map(|share| low + width * share)), 1.0.into()));
        let anchored = self.points.anchored(&starts[0].0);
        let unanchored = anchored.map_or(1.0.into(), |(_, lanes)| Lanes::from(1.0) - lanes);
        starts.extend(anchored);

        let run = |(start, valid): (Mixtures, Lanes)| {
            let fit = self.improve(&start, true, START_STEPS);
            let strangeness = self.strangeness(&fit);
            let score = self.evidence(&fit) - strangeness;
            // Too many heterozygotes are the usual sign of a probe that also binds elsewhere.
            let [aa, ab, bb] = fit.expectation.counts();
            let suspect = ab.above((aa + bb) * 3.0) * (aa + bb).above(0.5);
            let strangeness = strangeness * (suspect * 0.75 + 1.0);
            Candidate {
                mixtures: fit.predictive(),
                counts: fit.expectation.counts(),
                score: valid.choose(score, f32::MIN.into()),
                strangeness: strangeness * unanchored,
            }
        };
        starts.into_iter().map(run).collect()
    }

    /// Clusters that share out the points by x, with borders halfway between `places`.
    fn start(&self, places: [Lanes; 3]) -> Mixtures {
        let width = (places[2] - places[0]) * 0.05;
        let cluster = |x: Lanes| Cluster {
            mean: [x, self.level],
            covariance: [width * width, Lanes::ZERO, 0.25.into()],
            weight: 0.33.into(),
        };
        Mixtures::for_both_ploidies(places.map(cluster), 1e-4.into())
    }

    /// Runs `steps` of EM from `start`, whose covariances give way to the usual ones once they have
    /// shared out the points, if it is `rough`.
    pub fn improve(&self, start: &Mixtures, rough: bool, steps: usize) -> Fit {
        let mut fit = Fit { mixtures: *start, ..Fit::default() };
        for step in 0..steps {
            self.points.expect(&fit.predictive(), &mut fit.expectation);
            if rough && step == 0 {
                (0..3).for_each(|k| fit.mixtures.by_ploidy[0][k].covariance = self.scatter[k]);
                fit.expectation.slopes = Default::default();
            }
            dispatch!(self.points.simd, _simd => self.maximise(&mut fit));
        }
        fit
    }

    #[inline(always)]
    fn maximise(&self, fit: &mut Fit) {
        let Fit { mixtures, uncertainty, expectation, loading_cost } = fit;
        // First, since the slopes were summed under the covariances that this step replaces.
        *loading_cost = self.update_loadings(mixtures, expectation);
        let [diploid, haploid] = &mut mixtures.by_ploidy;
        let sums = &expectation.by_ploidy;
        let has_haploids = !self.points.by_ploidy[1].is_empty();
        let slack = if self.haploid_shift == [[0.0; 2]; 3] { 1e6 } else { HAPLOID_SLACK };

        let gaps = each!(|i| self.mean[i] - diploid[i / 2].mean[i % 2]);
        let mut pull = times(&self.precision, &gaps);
        let precision = &mut uncertainty.0;
        *precision = self.precision;
        for k in 0..3 {
            let (Sums { mut mass, mut first, .. }, [xx, xy, yy]) =
                (sums[0][k], inverse(diploid[k].covariance));
            if has_haploids {
                let (own, gap) = (&sums[1][k], self.haploid_gap(k, &diploid[k], &haploid[k]));
                let share = Lanes::from(slack) / (own.mass + slack);
                mass += own.mass * share;
                first =
                    each!(|axis| first[axis] + (own.first[axis] - own.mass * gap[axis]) * share);
            }
            precision[2 * k][2 * k] += xx * mass;
            precision[2 * k + 1][2 * k] += xy * mass;
            precision[2 * k + 1][2 * k + 1] += yy * mass;
            pull[2 * k] += xx * first[0] + xy * first[1];
            pull[2 * k + 1] += xy * first[0] + yy * first[1];
        }
        uncertainty.1 = invert(precision);
        let steps = times(&uncertainty.0, &pull);

        let mut scatters = [[Lanes::ZERO; 3]; 3];
        for k in 0..3 {
            let step = [steps[2 * k], steps[2 * k + 1]];
            diploid[k].mean = each!(|axis| diploid[k].mean[axis] + step[axis]);
            let (own, doubt) = (sums[0][k].scatter(step), block(&uncertainty.0, k));
            scatters[k] = each!(|entry| own[entry] + doubt[entry] * sums[0][k].mass);
            if has_haploids {
                let (own, gap) = (&sums[1][k], self.haploid_gap(k, &diploid[k], &haploid[k]));
                let step = each!(|axis| (own.first[axis] + gap[axis] * slack) / (own.mass + slack));
                haploid[k].mean = each!(|axis| haploid[k].mean[axis] + step[axis]);
                let own = own.scatter(step);
                scatters[k] = each!(|entry| scatters[k][entry] + own[entry]);
            } else {
                haploid[k].mean = each!(|axis| diploid[k].mean[axis] + self.haploid_shift[k][axis]);
            }
        }
        let (counts, weights) = (expectation.counts(), self.weights(expectation));
        let noise = self.noise(&scatters, counts);
        for k in 0..3 {
            let share = (counts[k] + SHAPE_POINTS).recip();
            diploid[k].covariance = each!(|entry| {
                (scatters[k][entry] + self.scatter[k][entry] * noise * SHAPE_POINTS) * share
            });
            diploid[k].weight = weights[k];
        }
        mixtures.outliers = expectation.outlier_share(0.005).min(MOST_OUTLIERS);
        mixtures.shape_haploids();
    }

    /// From haploid cluster `k` to where the diploid one and the shift put it.
    #[inline(always)]
    fn haploid_gap(&self, k: usize, diploid: &Cluster<Lanes>, own: &Cluster<Lanes>) -> [Lanes; 2] {
        each!(|axis| diploid.mean[axis] + self.haploid_shift[k][axis] - own.mean[axis])
    }

    /// One step of ridge regression, which takes the scores to be uncorrelated within each cluster.
    #[inline(always)]
    fn update_loadings(&self, mixtures: &mut Mixtures, expectation: &Expectation) -> [Lanes; 2] {
        let ([diploid, haploid], clusters) = (&expectation.by_ploidy, &mixtures.by_ploidy[0]);
        let [[aa, ab, bb], [y_aa, y_ab, y_bb]] = each!(|axis| each!(|k| {
            (diploid[k].mass + haploid[k].mass) / clusters[k].covariance[2 * axis]
        }));
        let [x, y] = each!(|axis| (self.scatter[0][2 * axis] + self.scatter[2][2 * axis]) * 0.5);
        // The prior variance of a loading is its factor's share of these.
        let unit = [(x * 0.7).recip(), (x * 2.0).recip(), (y * 2.5).recip()];
        let (mut narrowing, mut distance) = (Lanes::from(1.0), Lanes::ZERO);
        for (factor, &share) in
            self.priors.factor_shares.iter().enumerate().filter(|own| *own.1 > 1e-4)
        {
            let (ridge, own): ([_; 3], _) =
                (each!(|kind| unit[kind] * (1.0 / share)), &mut mixtures.loadings[factor]);
            let [all, contrast, y] =
                each!(|kind| expectation.slopes[factor][kind] - ridge[kind] * own[kind]);
            let of_x = [aa + ab + bb + ridge[0], bb - aa, aa + bb + ridge[1]];
            let ([xx, xy, yy], of_y) = (inverse(of_x), y_aa + y_ab + y_bb + ridge[2]);
            *own = [
                own[0] + xx * all + xy * contrast,
                own[1] + xy * all + yy * contrast,
                own[2] + y / of_y,
            ];
            narrowing = narrowing
                * (determinant(of_x) / (ridge[0] * ridge[1]) * (of_y / ridge[2])).min(1e12);
            for (&own, ridge) in own.iter().zip(ridge) {
                distance += own * own * ridge;
            }
        }
        [narrowing, distance]
    }

    /// How much wider than usual the marker's clusters are. It tells a small cluster its width.
    #[inline(always)]
    fn noise(&self, scatters: &[[Lanes; 3]; 3], counts: [Lanes; 3]) -> Lanes {
        let (mut sum, mut total) = (Lanes::from(NOISE_POINTS), Lanes::from(NOISE_POINTS));
        for k in 0..3 {
            let share = Lanes::from(SHAPE_POINTS) / (counts[k] + SHAPE_POINTS);
            sum += trace(inverse(self.scatter[k]), scatters[k]) * share * 0.5;
            total += counts[k] * share;
        }
        sum / total
    }

    /// The pull fades where many markers are out of those proportions, as in a cross.
    fn pull(&self) -> f32 {
        let Mating { lacking, excess, .. } = self.priors.mating;
        HARDY_WEINBERG_SAMPLES / (1.0 + (lacking + excess) / 0.02 + 4000.0 * excess * excess)
    }

    /// Hardy-Weinberg proportions at the marker's allele frequency and the batch's inbreeding.
    #[inline(always)]
    fn proportions(&self, expectation: &Expectation, pseudo: f32) -> [Lanes; 3] {
        let [[aa, ab, bb], [a, _, b]] =
            each!(|ploidy| each!(|k| expectation.by_ploidy[ploidy][k].count));
        let (a, b) = (aa * 2.0 + ab + a + pseudo, bb * 2.0 + ab + b + pseudo);
        let (p, q) = (a / (a + b), b / (a + b));
        let lost = p * q * self.priors.mating.inbreeding;
        [p * p + lost, (p * q - lost) * 2.0, q * q + lost]
    }

    #[inline(always)]
    fn weights(&self, expectation: &Expectation) -> [Lanes; 3] {
        let (expected, pull) =
            (self.proportions(expectation, 0.5), expectation.clustered(1) + self.pull());
        let floor = 0.1;
        let total = expectation.clustered(0) + pull + 3.0 * floor;
        each!(|k| (expectation.by_ploidy[0][k].count + expected[k] * pull + floor) / total)
    }

    /// How far the diploid counts are from Hardy-Weinberg proportions, as a log-likelihood ratio.
    pub fn disequilibrium(&self, expectation: &Expectation) -> Lanes {
        let (expected, total) = (self.proportions(expectation, 0.01), expectation.clustered(0));
        expectation.by_ploidy[0].iter().zip(expected).fold(Lanes::ZERO, |sum, (own, expected)| {
            sum + own.count * ((own.count + 1e-6) / (expected * total + 1e-6)).ln(self.points.simd)
        })
    }

    /// How likely such counts are in this batch, against counts in Hardy-Weinberg proportions.
    fn plausibility(&self, expectation: &Expectation) -> Lanes {
        let Mating { lacking, excess, fixed, .. } = self.priors.mating;
        let ([aa, ab, bb], total) =
            (expectation.by_ploidy[0].each_ref().map(|own| own.count), expectation.clustered(0));
        let in_excess = ab.above(self.proportions(expectation, 0.01)[1] * total);
        // A rare departure could take any form, so each form is unlikely. A common one is the rule.
        let density =
            |share: f32| Lanes::from(share * (UNBALANCED_DENSITY + 4.0 * share * share).min(1.0));
        let all_heterozygous = Lanes::from(0.5).above(aa + bb);
        let otherwise = in_excess.choose(
            all_heterozygous.choose((4.0 * excess).min(1.0).into(), density(excess)),
            density(lacking),
        );
        let varies = (total - aa.max(ab).max(bb)).min(1.0);
        ((self.disequilibrium(expectation) * -1.0).exp(self.points.simd) + otherwise)
            * (varies * ((1.0 / fixed - 1.0).min(1.0) - 1.0) + 1.0)
    }

    /// What the marker loses of its log marginal likelihood by being unlike others.
    fn strangeness(&self, fit: &Fit) -> Lanes {
        let (simd, means) = (self.points.simd, fit.means());
        let gaps: [_; 6] = each!(|i| means[i] - self.mean[i]);
        let distance = gaps
            .iter()
            .zip(times(&self.precision, &gaps))
            .fold(Lanes::ZERO, |sum, (gap, pull)| sum + pull * *gap);
        let misplaced = (distance / PRIOR_FREEDOM + 1.0).ln(simd) * (PRIOR_FREEDOM / 2.0 + 3.0);
        // A heterozygote has half the alleles of each homozygote, so it cannot be much the dimmest.
        let [aa, ab, bb] = fit.expectation.counts();
        let dimmer =
            aa.above(0.5).choose(means[1], means[5]).min(bb.above(0.5).choose(means[5], means[1]));
        let dim = (dimmer - means[3] - 0.25).max(0.0) / 0.05 * (aa + bb).above(0.5);
        misplaced + (dim * dim * 0.5).min(12.0) * ab.min(1.0)
            - self.plausibility(&fit.expectation).ln(simd)
    }

    /// The rest of the log marginal likelihood, by Laplace's method and but for a constant.
    fn evidence(&self, fit: &Fit) -> Lanes {
        let simd = self.points.simd;
        let [narrowing, loadings] = fit.loading_cost;
        let mut score = self.points.log_likelihood(&fit.mixtures) + fit.uncertainty.1.ln(simd)
            - (narrowing.ln(simd) + loadings) * 0.5;
        for ((cluster, usual), count) in
            fit.mixtures.by_ploidy[0].iter().zip(self.scatter).zip(fit.expectation.counts())
        {
            let ratio = (determinant(usual) / determinant(cluster.covariance)).ln(simd);
            let departure = trace(usual, inverse(cluster.covariance)) - ratio;
            score = score
                - departure * (SHAPE_POINTS / 6.0)
                - (count / SHAPE_POINTS + 1.0).ln(simd) * 1.5;
        }
        score
    }
}

/// Where one start led.
#[derive(Clone)]
struct Candidate {
    mixtures: Mixtures,
    counts: [Lanes; 3],
    score: Lanes,
    strangeness: Lanes,
}

/// In each lane, the best of the candidates that `eligible` is not 0 for.
fn best_of(all: &[Candidate], eligible: impl Fn(&Candidate) -> Lanes) -> Candidate {
    let mut best = Candidate { score: (-1e30).into(), ..all[0] };
    for own in all {
        let better = own.score.above(best.score) * eligible(own);
        if better != Lanes::ZERO {
            best.mixtures.adopt(better, &own.mixtures);
            best.counts = each!(|k| better.choose(own.counts[k], best.counts[k]));
            best.strangeness = better.choose(own.strangeness, best.strangeness);
            best.score = better.choose(own.score, best.score);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Context;

    #[test]
    fn a_matrix_times_its_inverse_is_the_identity() {
        let mut random = Context::new().random("inverse", 0);
        let factor: Joint = each!(|i| each!(|j| Lanes::from_fn(|_| match i.cmp(&j) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => random.random_range(1.0..2.0),
            std::cmp::Ordering::Greater => random.random_range(-0.5..0.5),
        })));
        let matrix: Joint = each!(|i| times(&factor, &factor[i]));
        let mut inverse = matrix;
        let root = invert(&mut inverse);
        let is =
            |found: Lanes, expected: f32| found.0.iter().all(|own| (own - expected).abs() < 1e-4);
        for (i, column) in matrix.iter().enumerate() {
            let product = times(&inverse, column);
            assert!((0..6).all(|j| is(product[j], f32::from(i == j))));
        }
        assert!(is((0..6).fold(root, |product, i| product * factor[i][i]), 1.0));
    }
}
