//! Methods by name.

use std::sync::Arc;

use crate::{
    Error, Result,
    calling::{Contrast, GenotypeCaller, M3, PerSample, Pooled},
    haplotype::{
        HaplotypeMethod, greedy::GreedyMethod, li_stephens::LiStephensMethod,
        small_hmm::SmallHmmMethod,
    },
    plugin::Plugin,
    scoring::{EvolutionaryModel, HUMAN_EXOME, built_in_models},
    tagging::{self, TagSelector},
};

/// The models, tag selectors and callers that a job can name.
#[derive(Clone)]
pub struct Registry {
    models: Vec<Arc<dyn HaplotypeMethod>>,
    selectors: Vec<Arc<dyn TagSelector>>,
    evolutionary_models: Vec<Arc<dyn EvolutionaryModel>>,
    callers: Vec<Arc<dyn GenotypeCaller>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// The built-in methods.
    pub fn new() -> Self {
        Self {
            evolutionary_models: built_in_models(),
            models: vec![
                Arc::new(LiStephensMethod { heterogeneous: true }),
                Arc::new(LiStephensMethod { heterogeneous: false }),
                Arc::new(SmallHmmMethod::Markov),
                Arc::new(SmallHmmMethod::TwoState),
                Arc::new(SmallHmmMethod::Daly),
                Arc::new(GreedyMethod { two_parents: false }),
                Arc::new(GreedyMethod { two_parents: true }),
            ],
            selectors: vec![
                Arc::new(tagging::Accuracy),
                Arc::new(tagging::Entropy),
                Arc::new(tagging::Likelihood),
                Arc::new(tagging::Redundancy),
                Arc::new(tagging::Exhaustive),
                Arc::new(tagging::LdSelect),
                Arc::new(tagging::Blocks),
                Arc::new(tagging::Even),
                Arc::new(tagging::RandomTags),
            ],
            callers: vec![
                Arc::new(Pooled),
                Arc::new(M3 { second_stage: true }),
                Arc::new(Contrast),
                Arc::new(M3 { second_stage: false }),
                Arc::new(PerSample),
            ],
        }
    }

    /// Adds all of a plugin's methods or, if a name is taken, none.
    pub fn add_plugin(&mut self, plugin: &Plugin) -> Result<()> {
        let mut grown = self.clone();
        let mut add = || {
            plugin.models.iter().try_for_each(|own| grown.add_model(Arc::clone(own)))?;
            plugin.callers.iter().try_for_each(|own| grown.add_caller(Arc::clone(own)))?;
            (plugin.evolutionary_models.iter())
                .try_for_each(|own| grown.add_evolutionary_model(Arc::clone(own)))
        };
        add().map_err(|error| Error::plugin(error).at(format!("plugin {}", plugin.name)))?;
        *self = grown;
        Ok(())
    }

    /// Adds a kind of haplotype model under its own name, which must be new.
    pub fn add_model(&mut self, method: Arc<dyn HaplotypeMethod>) -> Result<()> {
        reject_repeat(self.model(method.name()).is_ok(), method.name())?;
        self.models.push(method);
        Ok(())
    }

    /// Adds a tag selector under its own name, which must be new.
    pub fn add_selector(&mut self, selector: Arc<dyn TagSelector>) -> Result<()> {
        reject_repeat(self.selector(selector.name()).is_ok(), selector.name())?;
        self.selectors.push(selector);
        Ok(())
    }

    /// Adds a genotype caller under its own name, which must be new.
    pub fn add_caller(&mut self, caller: Arc<dyn GenotypeCaller>) -> Result<()> {
        reject_repeat(self.caller(caller.name()).is_ok(), caller.name())?;
        self.callers.push(caller);
        Ok(())
    }

    /// Every genotype caller, the default first.
    pub fn callers(&self) -> &[Arc<dyn GenotypeCaller>] {
        &self.callers
    }

    /// The genotype caller of this name.
    pub fn caller(&self, name: &str) -> Result<Arc<dyn GenotypeCaller>> {
        find(&self.callers, |caller| caller.name(), "caller", name)
    }

    /// Adds an evolutionary model under its own name, which must be new.
    pub fn add_evolutionary_model(&mut self, model: Arc<dyn EvolutionaryModel>) -> Result<()> {
        let name = model.name();
        reject_repeat(name == HUMAN_EXOME.0 || self.evolutionary_model(name).is_ok(), name)?;
        self.evolutionary_models.push(model);
        Ok(())
    }

    /// Every evolutionary model, the default first.
    pub fn evolutionary_models(&self) -> &[Arc<dyn EvolutionaryModel>] {
        &self.evolutionary_models
    }

    /// The evolutionary model of this name.
    pub fn evolutionary_model(&self, name: &str) -> Result<Arc<dyn EvolutionaryModel>> {
        find(&self.evolutionary_models, |model| model.name(), "evolutionary model", name)
    }

    /// Every kind of haplotype model, the default first.
    pub fn models(&self) -> &[Arc<dyn HaplotypeMethod>] {
        &self.models
    }

    /// Every tag selector, the default first.
    pub fn selectors(&self) -> &[Arc<dyn TagSelector>] {
        &self.selectors
    }

    /// The kind of haplotype model of this name.
    pub fn model(&self, name: &str) -> Result<Arc<dyn HaplotypeMethod>> {
        find(&self.models, |method| method.name(), "haplotype model", name)
    }

    /// The tag selector of this name.
    pub fn selector(&self, name: &str) -> Result<Arc<dyn TagSelector>> {
        find(&self.selectors, |selector| selector.name(), "tag method", name)
    }
}

fn find<T: ?Sized>(
    all: &[Arc<T>],
    name_of: impl Fn(&T) -> &str,
    kind: &str,
    name: &str,
) -> Result<Arc<T>> {
    let found = all.iter().find(|method| name_of(method).eq_ignore_ascii_case(name));
    found.cloned().ok_or_else(|| Error::unknown(kind, name, all.iter().map(|own| name_of(own))))
}

fn reject_repeat(exists: bool, name: &str) -> Result<()> {
    if exists {
        return Err(Error::usage(format!("there is already a method named {name}")));
    }
    Ok(())
}
