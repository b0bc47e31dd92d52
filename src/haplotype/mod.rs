//! Probability models of haplotypes.
//!
//! A [`HaplotypeMethod`] fits or loads a [`HaplotypeModel`] for each contig of a panel. The
//! required methods take and return flat arrays for many sites and haplotypes at once, so a
//! function table in C can stand behind them. Tagging and prediction need nothing more.

mod compare;
mod generic;
pub mod greedy;
mod lanes;
pub mod li_stephens;
pub(crate) mod seams;
pub mod small_hmm;
mod subsample;

use std::ops::Range;

use ndarray::Array2;

pub use compare::{CodeLength, CompareOptions, Comparison, compare};
pub(crate) use generic::GenericImputer;
pub use li_stephens::cohort::{PhaseOptions, phase_apart, phase_panel};
use subsample::Subsample;

use crate::{
    Context, Error, Parameter, Params, Random, Result,
    data::{BitMatrix, Block, Calls, Contig, Window, sixteen_bits},
    error::try_filled,
    params::parameters,
};

/// What every count is smoothed by, in the models that are fitted by counting.
const PSEUDOCOUNT: f32 = 0.1;

/// A kind of haplotype model.
pub trait HaplotypeMethod: Send + Sync {
    /// The name that selects it, and that model files record.
    fn name(&self) -> &str;

    /// One line on what it is.
    fn summary(&self) -> &str;

    /// The plugin that it was loaded from, which saved files record.
    fn plugin(&self) -> Option<&str> {
        None
    }

    /// The parameters of [`fit`](Self::fit).
    fn parameters(&self) -> Vec<Parameter>;

    /// The layout of the bytes that its models save.
    fn revision(&self) -> u32;

    /// Fits a model to one contig.
    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>>;

    /// Restores a model from the bytes that it saved under `revision`.
    fn load(&self, state: &[u8], revision: u32) -> Result<Box<dyn HaplotypeModel>>;

    /// A model that imputes this contig exactly as the fitted one would, if there is one that needs
    /// no fitting.
    fn unfitted_imputer(
        &self,
        _contig: &Contig,
        _options: &ImputeOptions,
    ) -> Option<Box<dyn HaplotypeModel>> {
        None
    }
}

/// Alleles of some haplotypes at some of a window's sites.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// The observed sites, as rising indices into the window.
    pub sites: Vec<usize>,
    /// One row for each observed site and one column a haplotype.
    pub alleles: BitMatrix,
    /// Set where an allele is not known after all.
    pub missing: BitMatrix,
}

impl Observed {
    /// Observations with no missing allele.
    pub fn complete(sites: Vec<usize>, alleles: BitMatrix) -> Result<Self> {
        let missing = BitMatrix::zeros(alleles.rows(), alleles.columns())?;
        Ok(Self { sites, alleles, missing })
    }

    /// The number of haplotypes.
    pub fn haplotypes(&self) -> usize {
        self.alleles.columns()
    }

    /// The allele of a haplotype at the observed site `index`.
    #[inline]
    pub fn get(&self, index: usize, haplotype: usize) -> Option<bool> {
        (!self.missing.get(index, haplotype)).then(|| self.alleles.get(index, haplotype))
    }

    /// Of the 16 haplotypes of a batch, those that may have REF at the observed site `index`, and
    /// those that may have ALT.
    #[inline(always)]
    pub fn allowed(&self, index: usize, batch: usize) -> [u16; 2] {
        let [alleles, missing] =
            [&self.alleles, &self.missing].map(|plane| sixteen_bits(plane.row(index), batch));
        [!alleles | missing, alleles | missing]
    }

    /// The observed sites together with the `wanted` ones, in order.
    pub fn sites_with(&self, wanted: &Range<usize>) -> Vec<usize> {
        let outside = |before: bool| {
            self.sites
                .iter()
                .copied()
                .filter(move |&site| if before { site < wanted.start } else { site >= wanted.end })
        };
        outside(true).chain(wanted.clone()).chain(outside(false)).collect()
    }

    /// Fails unless the observations and the `wanted` sites fit `window`.
    pub fn check(&self, window: &Window, wanted: &Range<usize>) -> Result<()> {
        let shape = |matrix: &BitMatrix| (matrix.rows(), matrix.columns());
        let fits = self.sites.is_sorted_by(|a, b| a < b)
            && self.sites.last().is_none_or(|&last| last < window.rows.len())
            && shape(&self.alleles) == (self.sites.len(), self.haplotypes())
            && shape(&self.missing) == shape(&self.alleles)
            && wanted.start <= wanted.end
            && wanted.end <= window.rows.len();
        fits.then_some(()).ok_or_else(|| Error::usage("the observations do not fit the window"))
    }

    /// As [`check`](Self::check), and fails unless `out` has a cell for each of their posteriors.
    pub fn check_room(&self, window: &Window, wanted: &Range<usize>, out: &[f32]) -> Result<()> {
        self.check(window, wanted)?;
        let fits = wanted.len().checked_mul(self.haplotypes()) == Some(out.len());
        fits.then_some(()).ok_or_else(|| Error::usage("the posteriors do not fit their space"))
    }
}

/// A fitted model of one contig. It is immutable, and sites outside a window are summed over.
pub trait HaplotypeModel: Send + Sync {
    /// The model's own state, without the panel.
    fn save(&self) -> Result<Vec<u8>>;

    /// The natural logarithm of the probability of each haplotype's observed alleles.
    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>>;

    /// Sets `out` to the probability of the ALT allele given the observed ones: that of every
    /// haplotype at the first `wanted` site of the window, then at the next, and so on. Callers use
    /// [`posteriors`](Self::posteriors), which also notices a cell that a plugin leaves out.
    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()>;

    /// Those [posteriors](Self::fill_posteriors), with one row a site and one column a haplotype.
    fn posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        context: &Context,
    ) -> Result<Array2<f32>> {
        observed.check(window, &wanted)?;
        let shape = (wanted.len(), observed.haplotypes());
        let mut out = try_filled(f32::NAN, shape.0.saturating_mul(shape.1))?;
        self.fill_posteriors(window, observed, wanted, &mut out, context)?;
        Array2::from_shape_vec(shape, out).map_err(Error::usage)
    }

    /// Draws `count` haplotypes, one a column. Without `mutations`, a model leaves out the noise
    /// that no other site could predict.
    fn sample(
        &self,
        window: &Window,
        count: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix>;

    /// Up to `count` of the window's sites in order of entropy, each with its gain in bits, if the
    /// model has a better way to find them than a greedy search on sampled haplotypes.
    fn entropy_tags(
        &self,
        _window: &Window,
        _count: usize,
        _context: &Context,
    ) -> Result<Option<Vec<(usize, f64)>>> {
        Ok(None)
    }

    /// The model as a copying model, which has recombination rates and a PAC likelihood.
    fn as_li_stephens(&self) -> Option<&li_stephens::LiStephens> {
        None
    }

    /// An imputer for targets typed at the contig's sites `typed`, if the model has a faster one
    /// than the route through [`posteriors`](Self::posteriors).
    fn imputer(
        &self,
        _contig: &Contig,
        _typed: &[usize],
        _options: &ImputeOptions,
        _context: &Context,
    ) -> Result<Option<Box<dyn Imputer + '_>>> {
        Ok(None)
    }
}

/// Draws haplotypes, each as one row from its own random stream, and returns them as columns.
fn draw_haplotypes(
    count: usize,
    context: &Context,
    draw: impl Fn(&mut Random) -> Result<BitMatrix> + Sync,
) -> Result<BitMatrix> {
    let mut drawn =
        context.map(count.max(1), |index| draw(&mut context.random("sample", index as u64)))?;
    let mut haplotypes = BitMatrix::zeros(0, drawn[0].columns())?;
    drawn.drain(..count).try_for_each(|haplotype| haplotypes.append(&haplotype))?;
    haplotypes.transposed()
}

parameters! {
    /// How a copying model imputes.
    pub struct ImputeOptions {
        /// Choose the recombination scale and mismatch rate for the typed sites; otherwise use the fitted ones.
        calibrate: bool = true,
        /// Templates that each target haplotype takes for every 16 typed sites of a large panel.
        templates: usize = 64,
        /// Templates that each haplotype of an unphased sample may copy while it is phased.
        phasing_templates: usize = 64,
        /// Phasings of an unphased sample whose predictions are averaged; by default 6, or 4 in a large panel.
        phasings: Option<usize> = None,
        /// Gibbs sweeps that refine each phasing.
        sweeps: usize = 1,
    }
}

/// A call of a window that may be wrong.
#[derive(Clone, Copy, Debug)]
pub struct SoftCall {
    /// The number of the sample.
    pub sample: usize,
    /// The number of the typed site.
    pub site: usize,
    /// For a REF allele of the call and for an ALT allele, the likelihood of the other over its own.
    pub odds: [f32; 2],
}

/// The typed sites of one window of a prediction.
pub struct TypedWindow {
    /// The panel at the typed sites.
    pub panel: Window,
    /// The targets' calls there, in the panel's alleles. A haploid call fills both of its columns.
    pub calls: Calls<BitMatrix>,
    /// The calls that are in doubt, in order of sample.
    pub soft_calls: Vec<SoftCall>,
    /// The typed sites around which dosages are wanted. The others give context.
    pub core: Range<usize>,
}

/// Imputes the windows of one contig.
pub trait Imputer: Sync {
    /// Phases the samples of a window. A sample's result must not depend on the other samples.
    fn phase<'a>(
        &'a self,
        window: &'a TypedWindow,
        context: &Context,
    ) -> Result<Box<dyn PhasedWindow + 'a>>;

    /// The mean switch rate per cM and the mismatch rate in use, for a model that has them.
    fn rates(&self) -> Option<(f64, f64)> {
        None
    }
}

/// Receives the ALT dosage of each target haplotype at one site of a block.
pub type DosageSink<'a> = dyn FnMut(usize, &mut [f32]) -> Result<()> + 'a;

/// A window whose samples are phased.
pub trait PhasedWindow: Sync {
    /// The window's calls in phase.
    fn haplotypes(&self) -> &Observed;

    /// Gets ready to give dosages in these gaps. Gap `g` holds the sites that come after exactly
    /// `g` typed sites, or are the last of them.
    fn prepare(&mut self, gaps: Range<usize>, context: &Context) -> Result<()>;

    /// Gives dosages at `sites` of a block of the contig, in order. They lie in the prepared gaps.
    /// The block begins at the contig's site `first_row`.
    fn dosages(
        &self,
        contig: &Contig,
        block: &Block,
        first_row: usize,
        sites: Range<usize>,
        sink: &mut DosageSink,
        context: &Context,
    ) -> Result<()>;
}
