//! What a caller is given and what it fills in: plain arrays, with a row a marker.

use fearless_simd::{Level, dispatch, prelude::*};

use super::{
    Axes, Clusters,
    kernel::{Bias, Mixtures, Point, Points, Shape},
    lanes::{LANES, Lanes, each},
};
use crate::{
    Result,
    data::{NO_CALL, Sex},
    error::try_filled,
};

/// How many copies of a marker each sex has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inheritance {
    /// Two in everyone: an autosome, or a pseudoautosomal region.
    Diploid,
    /// One in males, and otherwise two.
    X,
    /// None in females, and otherwise one.
    Y,
    /// One in everyone.
    Mitochondrial,
}

impl Inheritance {
    /// The number of copies in a sample of this sex.
    #[inline]
    pub fn copies(self, sex: Sex) -> u8 {
        match (self, sex) {
            (Self::Y, Sex::Female) => 0,
            (Self::X, Sex::Male) | (Self::Y | Self::Mitochondrial, _) => 1,
            (Self::Diploid | Self::X, _) => 2,
        }
    }
}

/// The normalised signals of some markers in every sample.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Signals {
    /// The number of each marker in the whole assay.
    pub markers: Vec<usize>,
    /// The inheritance of each marker.
    pub inheritance: Vec<Inheritance>,
    /// The sex of each sample, given or inferred.
    pub sexes: Vec<Sex>,
    /// Channel A. A typical `a + b` is 1, neither is negative, and a missing point is NaN in both.
    pub a: Vec<f32>,
    /// Channel B.
    pub b: Vec<f32>,
    /// The alleles' channels over the two others; empty with two channels.
    pub signal_to_noise: Vec<f32>,
    /// Known copies of B, or [`NO_CALL`]; empty if there are none.
    pub known: Vec<i8>,
    /// The saved clusters of each marker, to be applied as they are; empty if they are to be fitted.
    pub saved: Vec<Clusters>,
}

/// What a caller finds in a block of [`Signals`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Posteriors {
    /// Of AA, AB and BB at each point. A haploid call is AA or BB. NaN where there is no point.
    pub probabilities: Vec<[f32; 3]>,
    /// In the likeliest genotype of each point, from 0 to 1.
    pub confidence: Vec<f32>,
    /// The clusters of each marker.
    pub clusters: Vec<Clusters>,
}

/// Up to sixteen markers of one inheritance, by their rows in a block.
#[derive(Clone)]
pub(super) struct Group {
    pub inheritance: Inheritance,
    pub rows: Vec<usize>,
}

impl Group {
    /// The row of a lane. Spare lanes repeat the last.
    #[inline]
    pub fn row(&self, lane: usize) -> usize {
        self.rows[lane.min(self.rows.len() - 1)]
    }
}

impl Signals {
    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.sexes.len()
    }

    /// Channels A and B of one marker.
    pub fn row(&self, row: usize) -> [&[f32]; 2] {
        [&self.a, &self.b].map(|channel| &channel[row * self.samples()..][..self.samples()])
    }

    /// The markers that `wanted` passes, grouped to be fitted together.
    pub(super) fn groups(&self, wanted: impl Fn(usize) -> bool) -> Vec<Group> {
        let mut groups = Vec::new();
        for inheritance in
            [Inheritance::Diploid, Inheritance::X, Inheritance::Y, Inheritance::Mitochondrial]
        {
            let rows = (0..self.markers.len())
                .filter(|&row| self.inheritance[row] == inheritance && wanted(row));
            let rows: Vec<_> = rows.collect();
            groups
                .extend(rows.chunks(LANES).map(|rows| Group { inheritance, rows: rows.to_vec() }));
        }
        groups
    }

    /// The points of a group, with a marker in each lane.
    pub(super) fn points(&self, group: &Group, axes: Axes, shape: Shape, simd: Level) -> Points {
        let starts: [_; LANES] = std::array::from_fn(|lane| group.row(lane) * self.samples());
        let mut by_ploidy = [Vec::with_capacity(self.samples()), Vec::new()];
        dispatch!(simd, simd => for (sample, &sex) in self.sexes.iter().enumerate() {
            let copies = group.inheritance.copies(sex);
            if copies > 0 {
                let point = self.point(each!(|lane| starts[lane] + sample), sample, axes, simd);
                by_ploidy[usize::from(copies == 1)].push(point);
            }
        });
        Points { simd, shape, by_ploidy }
    }

    /// The point that has one of `cells` in each lane.
    #[inline(always)]
    pub(super) fn point<S: Simd>(
        &self,
        cells: [usize; LANES],
        index: usize,
        axes: Axes,
        simd: S,
    ) -> Point {
        let bits = |test: &dyn Fn(usize) -> bool| {
            (0..LANES).fold(0, |bits, lane| bits | u16::from(test(lane)) << lane)
        };
        let a = Lanes::from_fn(|lane| self.a[cells[lane]]);
        let b = Lanes::from_fn(|lane| self.b[cells[lane]]);
        // NaN is not equal to itself.
        let present = a.load(simd).simd_eq(a.load(simd)).to_bitmask() as u16;
        let allowed = match self.known.is_empty() {
            true => [present; 3],
            false => [0, 1, 2]
                .map(|k| present & bits(&|lane| [NO_CALL, k].contains(&self.known[cells[lane]]))),
        };
        let at = axes.project_lanes([a.max(0.0), b.max(0.0)], simd);
        Point { at, present, allowed, index: index as u32, bias: Bias::default() }
    }

    /// The saved clusters of a group, if there are any.
    pub(super) fn saved(&self, group: &Group) -> Option<Mixtures> {
        (!self.saved.is_empty()).then(|| Mixtures::gather(|lane| self.saved[group.row(lane)]))
    }

    /// The mean place of each genotype, by a rough cut of the points on their ratio.
    /// A genotype that hardly occurs gets the mirror image of the other homozygote, or a default.
    pub(super) fn typical_signals(&self) -> [[f32; 2]; 3] {
        let mut sums = [[0.0_f64; 3]; 3];
        let step = (self.a.len() / 20_000) | 1;
        for (&a, &b) in self.a.iter().zip(&self.b).step_by(step).filter(|(a, b)| **a + **b > 0.0) {
            let class = &mut sums[usize::from(2.0 * b > a) + usize::from(b > 2.0 * a)];
            *class = [
                class[0] + f64::from(a / (a + b)),
                class[1] + f64::from(b / (a + b)),
                class[2] + 1.0,
            ];
        }
        let all: f64 = sums.iter().map(|class| class[2]).sum();
        let [aa, ab, bb] = sums.map(|[a, b, count]| {
            (count > 0.05 * all).then(|| [(a / count) as f32, (b / count) as f32])
        });
        let homozygote =
            |own: Option<[f32; 2]>, other: Option<[f32; 2]>| own.or(other.map(|[a, b]| [b, a]));
        [
            homozygote(aa, bb).unwrap_or([0.9, 0.1]),
            ab.unwrap_or([0.5; 2]),
            homozygote(bb, aa).unwrap_or([0.1, 0.9]),
        ]
    }

    /// The x and y of [`typical_signals`](Self::typical_signals).
    pub(super) fn typical_places(&self, axes: Axes, simd: Level) -> [[f32; 2]; 3] {
        self.typical_signals().map(|[a, b]| axes.project(&[a], &[b], simd)[0])
    }
}

impl Posteriors {
    pub(crate) fn missing(markers: usize, samples: usize) -> Result<Self> {
        Ok(Self {
            probabilities: try_filled([f32::NAN; 3], markers * samples)?,
            confidence: try_filled(0.0, markers * samples)?,
            clusters: try_filled(Clusters::default(), markers)?,
        })
    }

    /// Sets a point from its posteriors. The chance of an outlier, and of AB in a haploid sample,
    /// says nothing of the genotype, so it is shared out evenly.
    #[inline]
    pub(super) fn set(&mut self, cell: usize, [aa, ab, bb]: [f32; 3], haploid: bool) {
        let shared = if haploid {
            let rest = (1.0 - aa - bb).max(0.0) / 2.0;
            [aa + rest, 0.0, bb + rest]
        } else {
            let rest = (1.0 - aa - ab - bb).max(0.0) * (1.0 / 3.0);
            [aa + rest, ab + rest, bb + rest]
        };
        self.probabilities[cell] = shared;
        self.confidence[cell] = shared[0].max(shared[1]).max(shared[2]);
    }

    /// Sets the markers of a group from the posteriors of its points.
    pub(super) fn set_group(
        &mut self,
        group: &Group,
        points: &Points,
        mixtures: &Mixtures,
        posteriors: &[[Lanes; 3]],
    ) {
        let samples = self.confidence.len() / self.clusters.len();
        for ((ploidy, point), own) in points.iter().zip(posteriors) {
            for (lane, row) in
                group.rows.iter().enumerate().filter(|(lane, _)| point.present >> lane & 1 == 1)
            {
                let own = [own[0].0[lane], own[1].0[lane], own[2].0[lane]];
                self.set(row * samples + point.index as usize, own, ploidy == 1);
            }
        }
        let unused = match group.inheritance {
            Inheritance::Diploid => Some(1),
            Inheritance::X => None,
            Inheritance::Y | Inheritance::Mitochondrial => Some(0),
        };
        let seen = points.iter().fold(0, |seen, (_, point)| seen | point.present);
        for (lane, &row) in group.rows.iter().enumerate().filter(|(lane, _)| seen >> lane & 1 == 1)
        {
            self.clusters[row] = mixtures.lane(lane);
            if let Some(ploidy) = unused {
                self.clusters[row].by_ploidy[ploidy] = Default::default();
            }
        }
    }
}
