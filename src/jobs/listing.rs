//! The list of methods and jobs.

use super::{Job, calling, scoring};
use crate::{Parameter, Registry, Table};

/// Every method and job, with one row for each of its parameters.
pub fn methods(registry: &Registry) -> Table {
    let models = registry.models().iter().map(|m| ("model", m.name(), m.summary(), m.parameters()));
    let selectors =
        registry.selectors().iter().map(|s| ("selector", s.name(), s.summary(), s.parameters()));
    let jobs = [
        (Job::Fit, "fit", "fits a haplotype model"),
        (Job::Compare, "compare", "compares haplotype models by code length"),
        (Job::Tag, "tag", "ranks tag SNPs"),
        (Job::Predict, "predict", "imputes untyped sites"),
        (Job::Regions, "regions", "shares a prediction out in regions"),
        (Job::Sample, "sample", "draws haplotypes from a model"),
        (Job::Evaluate, "evaluate", "scores tags on held-out samples"),
    ];
    let jobs = jobs.map(|(job, name, summary)| match job {
        #[cfg(feature = "io")]
        Job::Predict => (
            "job",
            name,
            summary,
            [job.own_parameters(), <crate::io::WriteOptions as crate::Parameters>::describe()]
                .concat(),
        ),
        _ => ("job", name, summary, job.own_parameters()),
    });
    let mut rows = Vec::new();
    let jobs = calling::methods(registry).chain(jobs);
    for (kind, name, summary, parameters) in
        models.chain(selectors).chain(jobs).chain(scoring::methods(registry))
    {
        rows.push([kind, name, "", "", summary].map(String::from));
        for Parameter { name: key, default, help } in parameters {
            let default = default.as_str().map_or_else(|| default.to_string(), String::from);
            rows.push([kind.into(), name.into(), key, default, help]);
        }
    }
    let names = ["kind", "name", "parameter", "default", "description"].into_iter().enumerate();
    names.fold(Table::new(), |table, (column, name)| {
        table.text(name, rows.iter().map(|row| &row[column]))
    })
}
