//! Genotype calling as a name and parameters.

use std::sync::Arc;

use crate::{
    Context, Error, Parameter, Parameters, Params, Registry, Result,
    calling::{
        self, Batch, CallOptions, CallSink, ClusterFile, FilterSet, GenotypeCaller,
        SimulateOptions, Summary,
    },
    params::parameters,
};

parameters! {
    struct CallerChoice {
        /// The genotype caller; with saved clusters, the one that saved them.
        caller: String = "pooled".into(),
    }
}

pub(super) fn own_parameters() -> Vec<Parameter> {
    #[cfg(feature = "io")]
    let of_files = crate::io::ReadOptions::describe();
    #[cfg(not(feature = "io"))]
    let of_files = Vec::new();
    [CallerChoice::describe(), CallOptions::describe(), FilterSet::describe(), of_files].concat()
}

/// The kind, name, summary and parameters of each caller and of the jobs here.
pub(super) fn methods(
    registry: &Registry,
) -> impl Iterator<Item = (&str, &str, &str, Vec<Parameter>)> {
    let callers = registry
        .callers()
        .iter()
        .map(|own| ("caller", own.name(), own.summary(), own.parameters()));
    callers
        .chain([
            ("job", "call", "calls genotypes from intensities", own_parameters()),
            (
                "job",
                "simulate-intensities",
                "simulates intensities with known genotypes",
                SimulateOptions::describe(),
            ),
        ])
        .chain(super::study::methods())
}

/// The caller, and `params` laid over those that the clusters were saved with.
pub(super) fn caller(
    saved: Option<&ClusterFile>,
    registry: &Registry,
    params: &Params,
) -> Result<(Arc<dyn GenotypeCaller>, Params)> {
    if let Some(saved) = saved {
        let unknown = |error: Error| error.or_unloaded(saved.caller(), saved.plugin());
        registry.caller(saved.caller()).map_err(|error| unknown(error).at("the cluster file"))?;
    }
    let earlier = saved
        .map_or_else(Params::new, |saved| saved.params().clone().with("caller", saved.caller()));
    let merged = earlier.merged(params);
    let caller = registry.caller(&merged.parse::<CallerChoice>()?.caller)?;
    params.reject_unknown(&[own_parameters(), caller.parameters()].concat())?;
    Ok((caller, merged))
}

/// Calls genotypes with the "caller" that `params` names, and hands them to each of `sinks`.
pub fn call(
    batch: Batch,
    registry: &Registry,
    params: &Params,
    sinks: &mut [&mut dyn CallSink],
    context: &Context,
) -> Result<Summary> {
    let (caller, params) = caller(batch.saved, registry, params)?;
    calling::call(batch, &*caller, &params.parse()?, &params, sinks, context)
}

/// Simulates the intensities of `genotypes`, or else of random ones.
pub fn simulate(
    genotypes: Option<&crate::data::Genotypes>,
    params: &Params,
    context: &Context,
) -> Result<calling::Simulated> {
    params.reject_unknown(&SimulateOptions::describe())?;
    let Some(genotypes) = genotypes else { return calling::simulate(&params.parse()?, context) };
    let of_genotypes = ["markers", "samples", "rare", "x_markers", "inbreeding"];
    if let Some(key) = of_genotypes.into_iter().find(|key| params.get(key).is_some()) {
        return Err(crate::Error::usage(format!("parameter {key} cannot go with given genotypes")));
    }
    calling::simulate_from(genotypes, &params.parse()?, context)
}
