//! Where calls go, a block at a time.

use std::sync::OnceLock;

use ndarray::{ArrayView2, ArrayView3, Axis};

use super::{
    Clusters, FilterSet, GenotypeCaller, Inheritance, MarkerQuality, Posteriors, Ratios, Signals,
    cohort::Cohort, normalise::Standard,
};
use crate::{
    Context, Params, Result, Table,
    data::{Assay, Sex},
};

/// The name of each genotype, by its copies of B plus 1.
pub const GENOTYPE_NAMES: [&str; 4] = ["NC", "AA", "AB", "BB"];

/// What holds for a whole run.
pub struct Setting<'a> {
    /// The markers and samples.
    pub assay: &'a Assay,
    /// The sex of each sample, given or else inferred.
    pub sexes: &'a [Sex],
    /// The caller.
    pub caller: &'a dyn GenotypeCaller,
    /// Whether [`Called::ratios`] gives any.
    pub ratios: bool,
    pub(super) simd: fearless_simd::Level,
    /// The filters after clustering, with the caller's least confidence unless another was set.
    pub filters: &'a FilterSet,
    pub(super) inheritance: &'a [Inheritance],
    pub(super) cohort: &'a Cohort,
    pub(super) params: &'a Params,
    pub(super) standard: Standard,
    /// The scale of each sample; NaN for one that failed.
    pub(super) scales: Vec<f32>,
    pub(super) state: Vec<u8>,
}

/// The calls of some markers.
pub struct Called<'a> {
    /// What the caller saw.
    pub signals: Signals,
    /// What it found. A marker that fails a filter has lost its probabilities.
    pub posteriors: Posteriors,
    /// The copies of B at each point, 0 or 2 in a haploid sample, or [`NO_CALL`](super::NO_CALL).
    pub genotypes: Vec<i8>,
    pub(super) raw: &'a [f32],
    pub(super) cohort: &'a Cohort,
    pub(super) filters: &'a FilterSet,
    pub(super) quality: OnceLock<Vec<MarkerQuality>>,
}

/// A consumer of calls. Its methods run on the calling thread.
pub trait CallSink {
    /// Whether the markers must come sorted by position, in place of the order of the assay.
    fn wants_genome_order(&self) -> bool {
        false
    }

    /// Comes once, before any calls.
    fn begin(&mut self, _setting: &Setting) -> Result<()> {
        Ok(())
    }

    /// Takes the next block, in parts that it may work on in parallel.
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()>;
}

impl Called<'_> {
    /// The points of one row.
    pub fn cells(&self, row: usize) -> std::ops::Range<usize> {
        row * self.signals.samples()..(row + 1) * self.signals.samples()
    }

    /// The quality of each marker.
    pub fn quality(&self) -> &[MarkerQuality] {
        self.quality.get_or_init(|| MarkerQuality::of_markers(self))
    }

    /// Whether a filter of markers took the calls of this row away.
    pub fn is_filtered(&self, row: usize) -> bool {
        self.filters.judges_markers() && self.quality()[row].status.is_filtered()
    }

    /// A row for each point: snp, sample, genotype, confidence, p_aa, p_ab, p_bb, and any baf and lrr.
    pub fn table(&self, setting: &Setting) -> Table {
        let assay = setting.assay;
        let (cells, samples) = (0..self.genotypes.len(), assay.samples.len());
        let table = Table::new()
            .text(
                "snp",
                cells.clone().map(|cell| &assay.markers[self.signals.markers[cell / samples]].name),
            )
            .text("sample", cells.map(|cell| &assay.samples[cell % samples]))
            .text(
                "genotype",
                self.genotypes.iter().map(|&copies| GENOTYPE_NAMES[(copies + 1) as usize]),
            )
            .real("confidence", self.posteriors.confidence.iter().map(|&value| value.into()));
        let table =
            ["p_aa", "p_ab", "p_bb"].into_iter().enumerate().fold(table, |table, (k, name)| {
                table.real(name, self.posteriors.probabilities.iter().map(|own| own[k].into()))
            });
        let ratios =
            self.ratios(setting).into_iter().flat_map(|own| [("baf", own.baf), ("lrr", own.lrr)]);
        ratios.fold(table, |table, (name, values)| {
            table.real(name, values.into_iter().map(f64::from))
        })
    }

    /// The clusters of each marker, as [`Calls::cluster_table`] lists them.
    pub fn cluster_table(&self, assay: &Assay) -> Table {
        cluster_table(assay, &self.signals.markers, &self.posteriors.clusters)
    }
}

fn cluster_table(assay: &Assay, markers: &[usize], clusters: &[Clusters]) -> Table {
    let rows = markers
        .iter()
        .zip(clusters)
        .flat_map(|(&marker, own)| own.present().map(move |cluster| (marker, cluster)));
    let rows: Vec<_> = rows.collect();
    let table = Table::new()
        .text("snp", rows.iter().map(|row| &assay.markers[row.0].name))
        .text("genotype", rows.iter().map(|row| row.1.0));
    let names = ["weight", "x", "y", "var_x", "cov_xy", "var_y"];
    names.into_iter().enumerate().fold(table, |table, (column, name)| {
        let value =
            |own: &super::Cluster| [&[own.weight][..], &own.mean, &own.covariance].concat()[column];
        table.real(name, rows.iter().map(|row| value(row.1.1).into()))
    })
}

/// Calls in memory. Each matrix has a column a sample, and a row for each of [`markers`](Self::markers).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calls {
    samples: usize,
    genotypes: Vec<i8>,
    posteriors: Posteriors,
    ratios: Ratios,
    markers: Vec<usize>,
    quality: Vec<MarkerQuality>,
}

impl Calls {
    /// The number of each row's marker in the assay. They rise, unless another sink wanted them sorted.
    pub fn markers(&self) -> &[usize] {
        &self.markers
    }

    /// The copies of B, 0 or 2 in a haploid sample, or [`NO_CALL`](super::NO_CALL).
    pub fn genotypes(&self) -> ArrayView2<'_, i8> {
        self.matrix(&self.genotypes)
    }

    /// The confidence in the likeliest genotype; 0 where there is no point.
    pub fn confidence(&self) -> ArrayView2<'_, f32> {
        self.matrix(&self.posteriors.confidence)
    }

    /// The probabilities of AA, AB and BB; NaN where there is no point.
    pub fn probabilities(&self) -> [ArrayView2<'_, f32>; 3] {
        let shape = (self.markers.len(), self.samples, 3);
        let all = ArrayView3::from_shape(shape, self.posteriors.probabilities.as_flattened());
        let all = all.expect("rows are added whole");
        [0, 1, 2].map(|copies| all.index_axis_move(Axis(2), copies))
    }

    /// The B-allele frequency and the log R ratio, unless the run left them out; NaN where there is no point.
    pub fn ratios(&self) -> Option<[ArrayView2<'_, f32>; 2]> {
        let Ratios { baf, lrr } = &self.ratios;
        (!baf.is_empty()).then(|| [self.matrix(baf), self.matrix(lrr)])
    }

    /// The quality of each marker.
    pub fn quality(&self) -> &[MarkerQuality] {
        &self.quality
    }

    /// The clusters of each marker.
    pub fn clusters(&self) -> &[Clusters] {
        &self.posteriors.clusters
    }

    /// A row for each cluster: snp, genotype, weight, x, y, var_x, cov_xy, var_y.
    pub fn cluster_table(&self, assay: &Assay) -> Table {
        cluster_table(assay, &self.markers, &self.posteriors.clusters)
    }

    fn matrix<'a, T>(&self, values: &'a [T]) -> ArrayView2<'a, T> {
        ArrayView2::from_shape((self.markers.len(), self.samples), values)
            .expect("rows are added whole")
    }
}

impl CallSink for Calls {
    fn begin(&mut self, setting: &Setting) -> Result<()> {
        let markers = setting.assay.markers.len();
        let cells = markers.saturating_mul(setting.sexes.len());
        for ratios in [&mut self.ratios.baf, &mut self.ratios.lrr] {
            ratios.try_reserve_exact(if setting.ratios { cells } else { 0 })?;
        }
        self.genotypes.try_reserve_exact(cells)?;
        self.posteriors.probabilities.try_reserve_exact(cells)?;
        self.posteriors.confidence.try_reserve_exact(cells)?;
        self.posteriors.clusters.try_reserve_exact(markers)?;
        self.quality.try_reserve_exact(markers)?;
        Ok(self.markers.try_reserve_exact(markers)?)
    }

    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        fn append<T: Copy>(all: &mut Vec<T>, more: &[T]) -> Result<()> {
            all.try_reserve(more.len())?;
            all.extend_from_slice(more);
            Ok(())
        }
        self.samples = setting.sexes.len();
        let derived = context.map_each(parts, |part| {
            Ok((part.quality(), part.ratios(setting).unwrap_or_default()))
        })?;
        for (part, (quality, ratios)) in parts.iter().zip(derived) {
            append(&mut self.ratios.baf, &ratios.baf)?;
            append(&mut self.ratios.lrr, &ratios.lrr)?;
            append(&mut self.genotypes, &part.genotypes)?;
            append(&mut self.posteriors.probabilities, &part.posteriors.probabilities)?;
            append(&mut self.posteriors.confidence, &part.posteriors.confidence)?;
            append(&mut self.posteriors.clusters, &part.posteriors.clusters)?;
            append(&mut self.quality, quality)?;
            append(&mut self.markers, &part.signals.markers)?;
        }
        Ok(())
    }
}
