//! A panel together with its fitted models.

mod file;

use std::sync::{Arc, OnceLock};

use crate::{
    Context, Error, Params, Result,
    data::{Extent, Panel, read_blob},
    haplotype::{HaplotypeMethod, HaplotypeModel, ImputeOptions},
};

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
    /// A model that is yet to be fitted. Of `params`, it keeps the method's own keys.
    pub fn new(panel: Panel, method: Arc<dyn HaplotypeMethod>, params: &Params, seed: u64) -> Self {
        let fitted = panel.contigs().iter().map(|_| OnceLock::new()).collect();
        Self { params: params.only(&method.parameters()), panel, method, seed, saved: None, fitted }
    }

    /// Fits every contig now.
    pub fn fit(self, context: &Context) -> Result<Self> {
        (0..self.fitted.len()).try_for_each(|contig| self.fitted(contig, context).map(drop))?;
        Ok(self)
    }

    /// The same kind of model, unfitted, for another panel.
    #[must_use]
    pub fn for_panel(&self, panel: Panel, seed: u64) -> Self {
        Self::new(panel, Arc::clone(&self.method), &self.params, seed)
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
