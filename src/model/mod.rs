//! A panel together with its fitted models.

mod file;

use std::sync::{Arc, OnceLock};

use crate::{
    Context, Error, Parameters, Params, Result, Table,
    data::{Extent, Panel, read_blob},
    haplotype::{HaplotypeMethod, HaplotypeModel, ImputeOptions, PhaseOptions, phase_apart},
};

/// The fitted recombination between two neighbouring positions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate<'a> {
    /// The chromosome.
    pub chrom: &'a str,
    /// The first position.
    pub start_bp: u32,
    /// The second position.
    pub end_bp: u32,
    /// The expected switches of template on one haplotype.
    pub switches: f64,
    /// The population-scaled rate: the switches times the panel's haplotypes, for each kb.
    pub rho_per_kb: f64,
}

/// A panel with a haplotype model for each of its contigs. It may be shared between threads.
///
/// A contig's model is fitted, or loaded from the model file, when it is first needed.
pub struct Model {
    panel: Panel,
    method: Arc<dyn HaplotypeMethod>,
    params: Params,
    /// The seed of fitting, fixed now so that it does not matter which call comes to need the fit.
    seed: u64,
    /// The revision and place of each contig's saved state, in a model that came from a file.
    saved: Option<(u32, Vec<Extent>)>,
    fitted: Vec<OnceLock<Arc<dyn HaplotypeModel>>>,
}

impl Model {
    /// A model that is yet to be fitted. Of `params`, it keeps the keys of the method and of phasing.
    pub fn new(panel: Panel, method: Arc<dyn HaplotypeMethod>, params: &Params, seed: u64) -> Self {
        let fitted = panel.contigs().iter().map(|_| OnceLock::new()).collect();
        let known = [method.parameters(), PhaseOptions::describe()].concat();
        Self { params: params.only(&known), panel, method, seed, saved: None, fitted }
    }

    /// Fits every contig now.
    pub fn fit(self, context: &Context) -> Result<Self> {
        (0..self.fitted.len()).try_for_each(|contig| self.fitted(contig, context).map(drop))?;
        Ok(self)
    }

    /// The same kind of model, unfitted, for these samples. It owes nothing to the panel's others,
    /// so those can be held out.
    pub fn for_samples(&self, samples: &[usize], context: &Context) -> Result<Self> {
        let panel = phase_apart(&self.panel, samples, &self.params.parse()?, context)?;
        Ok(Self::new(panel, Arc::clone(&self.method), &self.params, context.seed()))
    }

    /// The panel.
    pub fn panel(&self) -> &Panel {
        &self.panel
    }

    /// The kind of model.
    pub fn method(&self) -> &dyn HaplotypeMethod {
        &*self.method
    }

    /// The parameters that were set for fitting.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// One row: `model`, `plugin`, `params` as JSON, and the number of `samples`.
    pub fn summary_table(&self) -> Table {
        Table::new()
            .text("model", [self.method.name()])
            .text("plugin", [self.method.plugin().unwrap_or_default()])
            .text("params", [serde_json::json!(self.params)])
            .integer("samples", [self.panel.samples().len()])
    }

    /// The model of one contig.
    pub fn fitted(&self, contig: usize, context: &Context) -> Result<Arc<dyn HaplotypeModel>> {
        let slot = self
            .fitted
            .get(contig)
            .ok_or_else(|| Error::usage(format!("there is no contig {contig}")))?;
        if let Some(model) = slot.get() {
            return Ok(Arc::clone(model));
        }
        let data = &self.panel.contigs()[contig];
        data.require_haplotypes()?;
        let model = match &self.saved {
            Some((revision, states)) => {
                read_blob(&*data.chunks.storage, states[contig], |state| {
                    self.method.load(state, *revision)
                })?
            }
            None => self.method.fit(data, &self.params, &context.reseeded(self.seed))?,
        };
        Ok(Arc::clone(slot.get_or_init(|| model.into())))
    }

    /// The recombination rates of a copying model, for each interval between neighbouring positions.
    pub fn rates(&self, context: &Context) -> Result<Vec<Rate<'_>>> {
        let mut rates = Vec::new();
        for (index, contig) in self.panel.contigs().iter().enumerate() {
            let fitted = self.fitted(index, context)?;
            let no_rates = || {
                Error::usage(format!(
                    "{} has no recombination rates; use ls-het or ls-hom",
                    self.method.name()
                ))
            };
            let mut positions = contig.chunks.all_sites()?.positions_bp().to_vec();
            positions.dedup();
            let places = fitted
                .as_li_stephens()
                .ok_or_else(no_rates)?
                .places(positions.iter().map(|&bp| contig.position_cm(bp)));
            rates.extend(positions.windows(2).zip(places.windows(2)).map(|(bp, places)| {
                let switches = places[1] - places[0];
                let rho_per_kb =
                    1000.0 * switches * contig.haplotypes() as f64 / f64::from(bp[1] - bp[0]);
                Rate { chrom: &contig.chrom, start_bp: bp[0], end_bp: bp[1], switches, rho_per_kb }
            }));
        }
        Ok(rates)
    }

    /// The [`rates`](Self::rates) as the columns `chrom`, `start`, `end`, `switches` and `rho_per_kb`.
    pub fn rates_table(&self, context: &Context) -> Result<Table> {
        let rates = self.rates(context)?;
        Ok(Table::new()
            .text("chrom", rates.iter().map(|rate| rate.chrom))
            .integer("start", rates.iter().map(|rate| rate.start_bp))
            .integer("end", rates.iter().map(|rate| rate.end_bp))
            .real("switches", rates.iter().map(|rate| rate.switches))
            .real("rho_per_kb", rates.iter().map(|rate| rate.rho_per_kb)))
    }

    /// The model to impute one contig with, without fitting it where that would change nothing.
    pub(crate) fn for_imputing(
        &self,
        contig: usize,
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Arc<dyn HaplotypeModel>> {
        match self.method.unfitted_imputer(&self.panel.contigs()[contig], options) {
            Some(model) if self.saved.is_none() => Ok(model.into()),
            _ => self.fitted(contig, context),
        }
    }
}
