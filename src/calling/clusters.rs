//! The clusters of a marker, and the axes in which they lie.

use std::array;

use fearless_simd::{Level, Simd, dispatch};

use super::{
    kernel::FACTORS,
    lanes::{self, LANES, Lanes, each},
};

/// Added to both normalised channels before a logarithm, since one is often exactly 0.
const OFFSET: f32 = 0.08;

/// The K of the contrast.
const STRETCH: f32 = 2.0;

/// The plane in which a caller clusters the normalised signals `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axes {
    /// `ln(b/a)` and `ln(a + b)`, after a small offset is added to each.
    LogRatio,
    /// `a` and `b`.
    Signals,
    /// `sinh(2 (b - a)/(a + b)) / sinh 2` and `a + b`.
    Contrast,
}

impl Axes {
    /// What x and y are.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::LogRatio => ["ln(B / A)", "ln(A + B)"],
            Self::Signals => ["A", "B"],
            Self::Contrast => ["contrast", "A + B"],
        }
    }

    /// The x and y of each pair of signals; NaN where they are missing.
    pub fn project(self, a: &[f32], b: &[f32], simd: Level) -> Vec<[f32; 2]> {
        let mut points = Vec::with_capacity(a.len());
        for (a, b) in a.chunks(LANES).zip(b.chunks(LANES)) {
            let padded = [a, b].map(Lanes::padded);
            let [x, y] = dispatch!(simd, simd => self.project_lanes(padded, simd));
            let point =
                |lane: usize| [x, y].map(|v| if a[lane].is_nan() { f32::NAN } else { v.0[lane] });
            points.extend((0..a.len().min(b.len())).map(point));
        }
        points
    }

    /// The signals `a` and `b` that lie at a place: the inverse of [`project`](Self::project).
    pub fn signals(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let signals = match self {
            Self::LogRatio => {
                let (ratio, total) = (libm::expf(x), libm::expf(y));
                [1.0, ratio].map(|share| total * share / (1.0 + ratio) - OFFSET)
            }
            Self::Signals => [x, y],
            Self::Contrast => {
                let contrast = libm::asinhf(x * libm::sinhf(STRETCH)) / STRETCH;
                [1.0 - contrast, 1.0 + contrast].map(|share| y * share / 2.0)
            }
        };
        signals.map(|signal| signal.max(0.0))
    }

    #[inline(always)]
    pub(super) fn project_lanes<S: Simd>(self, [a, b]: [Lanes; 2], simd: S) -> [Lanes; 2] {
        match self {
            Self::LogRatio => {
                let (a, b) = (a + OFFSET, b + OFFSET);
                [
                    Lanes::store(lanes::ln((b / a).load(simd))),
                    Lanes::store(lanes::ln((a + b).load(simd))),
                ]
            }
            Self::Signals => [a, b],
            Self::Contrast => {
                let power = (b - a) / (a + b).max(1e-9) * STRETCH;
                let grown = Lanes::store(lanes::exp(power.load(simd)));
                [(grown - grown.recip()) / (2.0 * libm::sinhf(STRETCH)), a + b]
            }
        }
    }
}

/// The place, shape and share of one genotype.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cluster<T = f32> {
    /// x and y.
    pub mean: [T; 2],
    /// xx, xy and yy; for a Student-t cluster, its scale matrix.
    pub covariance: [T; 3],
    /// The prior probability of the genotype; 0 for a cluster that is absent.
    pub weight: T,
}

/// The mixture of one marker. All zeros means that it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clusters<T = f32> {
    /// AA, AB and BB of diploid samples, then of haploid ones, whose AB has no weight.
    pub by_ploidy: [[Cluster<T>; 3]; 2],
    /// The prior probability that a point belongs to no genotype.
    pub outliers: T,
    /// While a marker is fitted: how each batch factor moves all x, the x of BB against AA, and all y.
    pub(super) loadings: [[T; 3]; FACTORS],
}

/// The numbers in one [`Clusters`], without the loadings.
pub(super) const VALUES: usize = 37;

impl<T: Copy + Default> Clusters<T> {
    /// Each cluster's mean, covariance and weight in turn, the weight of outliers, and the loadings.
    #[inline(always)]
    pub(super) fn value(&self, index: usize) -> &T {
        let Some(cluster) = self.by_ploidy.as_flattened().get(index / 6) else {
            return index
                .checked_sub(VALUES)
                .map_or(&self.outliers, |rest| &self.loadings.as_flattened()[rest]);
        };
        match index % 6 {
            field @ 0..2 => &cluster.mean[field],
            field @ 2..5 => &cluster.covariance[field - 2],
            _ => &cluster.weight,
        }
    }

    /// The inverse of [`value`](Self::value).
    pub(super) fn from_fn(value: impl Fn(usize) -> T) -> Self {
        let by_ploidy = each!(|ploidy| each!(|k| {
            let [x, y, xx, xy, yy, weight] = each!(|field| value(18 * ploidy + 6 * k + field));
            Cluster { mean: [x, y], covariance: [xx, xy, yy], weight }
        }));
        let loadings = each!(|factor| each!(|kind| value(VALUES + 3 * factor + kind)));
        Self { by_ploidy, outliers: value(VALUES - 1), loadings }
    }
}

impl Clusters {
    /// The clusters of diploid and of haploid samples, with the share of outliers.
    pub fn new(by_ploidy: [[Cluster; 3]; 2], outliers: f32) -> Self {
        Self { by_ploidy, outliers, ..Self::default() }
    }

    /// Whether every number is finite, every weight is a probability, and no variance is negative.
    pub fn is_valid(&self) -> bool {
        let is_share = |weight: f32| (0.0..=1.001).contains(&weight);
        let mut clusters = self.by_ploidy.as_flattened().iter();
        (0..VALUES).all(|index| self.value(index).is_finite())
            && is_share(self.outliers)
            && clusters
                .all(|own| is_share(own.weight) && own.covariance[0].min(own.covariance[2]) >= 0.0)
    }

    /// The clusters that are present, each with its genotype: AA, AB, BB, A or B.
    pub fn present(&self) -> impl Iterator<Item = (&'static str, &Cluster)> {
        let named = ["AA", "AB", "BB", "A", "", "B"].into_iter().zip(self.by_ploidy.as_flattened());
        named.filter(|(_, cluster)| cluster.weight > 0.0)
    }
}

impl Clusters<Lanes> {
    pub(super) fn gather(of_lane: impl Fn(usize) -> Clusters) -> Self {
        let lanes: [_; LANES] = array::from_fn(of_lane);
        Self::from_fn(|index| Lanes::from_fn(|lane| *lanes[lane].value(index)))
    }

    pub(super) fn lane(&self, lane: usize) -> Clusters {
        Clusters::from_fn(
            #[inline(always)]
            |index| self.value(index).0[lane],
        )
    }

    /// Takes `other` in the lanes where `chosen` is not 0.
    pub(super) fn adopt(&mut self, chosen: Lanes, other: &Self) {
        let take = |own: &mut [Lanes], other: &[Lanes]| {
            own.iter_mut().zip(other).for_each(|(own, other)| *own = chosen.choose(*other, *own))
        };
        for (own, other) in
            self.by_ploidy.as_flattened_mut().iter_mut().zip(other.by_ploidy.as_flattened())
        {
            take(&mut own.mean, &other.mean);
            take(&mut own.covariance, &other.covariance);
            own.weight = chosen.choose(other.weight, own.weight);
        }
        take(self.loadings.as_flattened_mut(), other.loadings.as_flattened());
        self.outliers = chosen.choose(other.outliers, self.outliers);
    }

    /// The clusters that a sample of an unknown batch would see: wider, and without loadings.
    pub(super) fn widened(mut self) -> Self {
        for [all, contrast, y] in std::mem::take(&mut self.loadings) {
            for (k, cluster) in self.by_ploidy.iter_mut().flat_map(|own| own.iter_mut().enumerate())
            {
                let spread = lanes::outer([all + contrast * (k as f32 - 1.0), y]);
                cluster.covariance =
                    array::from_fn(|entry| cluster.covariance[entry] + spread[entry]);
            }
        }
        self
    }

    /// The same clusters for both ploidies, with weights from the diploid ones' allele frequency.
    #[inline(always)]
    pub(super) fn for_both_ploidies(diploid: [Cluster<Lanes>; 3], outliers: Lanes) -> Self {
        let mut both = Self { by_ploidy: [diploid; 2], outliers, loadings: Default::default() };
        both.shape_haploids();
        both
    }

    /// Gives the haploid clusters the diploid ones' covariances, and weights from their allele frequency.
    #[inline(always)]
    pub(super) fn shape_haploids(&mut self) {
        let [diploid, haploid] = &mut self.by_ploidy;
        for (own, other) in haploid.iter_mut().zip(&*diploid) {
            (own.covariance, own.weight) =
                (other.covariance, other.weight + diploid[1].weight * 0.5);
        }
        haploid[1].weight = Lanes::ZERO;
    }
}
