//! A hapweave plugin: the haplotype-cluster model of Scheet and Stephens (2006), known from fastPHASE.
//!
//! A haplotype belongs to one of K clusters at each site. Between sites it stays, or jumps to a
//! cluster drawn from the next site's own weights, and its cluster gives the chance of ALT. Every
//! pass takes time in proportion to sites × haplotypes × K, whatever the size of the panel.
//!
//! The paper averages predictions over many fits. This keeps one fit, so that its likelihoods,
//! posteriors and draws are those of one distribution.

#![forbid(unsafe_code)]

mod chain;
mod fit;
mod model;
mod passes;

use hapweave::{
    Context, Parameter, Parameters, Params, Result,
    data::Contig,
    haplotype::{HaplotypeMethod, HaplotypeModel},
};

use chain::Chain;
use model::Model;

hapweave::export_plugin! { haplotype_model: Clusters }

/// The model `clusters`. A Rust program may also link it, and add it to a registry.
pub struct Clusters;

impl HaplotypeMethod for Clusters {
    fn name(&self) -> &str {
        "clusters"
    }

    fn summary(&self) -> &str {
        "a hidden Markov model of haplotype clusters (Scheet and Stephens 2006)"
    }

    fn parameters(&self) -> Vec<Parameter> {
        fit::Options::describe()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>> {
        Ok(Box::new(Model::new(fit::fit(contig, &params.parse()?, context)?)?))
    }

    fn load(&self, state: &[u8], _revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        Ok(Box::new(Model::new(Chain::from_bytes(state)?)?))
    }
}
