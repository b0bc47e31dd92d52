//! Genotypes per second of each caller, in memory on one thread: `cargo bench --bench calling`.
//!
//! With `-- FOLDER`, it calls that folder's `intensities.tsv.gz` in place of simulated batches.
//! `benches/calling.py` runs it beside mclust.

use std::{path::Path, time::Instant};

use hapweave::{
    Context, Params, Registry, Result,
    calling::{self, Batch, Calls},
    io, jobs,
};

/// The CPU time of this thread in seconds, where the system gives it.
fn cpu_seconds() -> Option<f64> {
    let text = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    Some(text.split(' ').next()?.parse::<f64>().ok()? / 1e9)
}

fn time(name: &str, batch: Batch, context: &Context) -> Result<()> {
    let registry = Registry::new();
    for caller in registry.callers() {
        let params = Params::new().with("caller", caller.name());
        let (wall, cpu, mut genotypes) = (Instant::now(), cpu_seconds(), 0);
        while wall.elapsed().as_secs_f64() < 1.0 {
            let mut calls = Calls::default();
            jobs::call(batch, &registry, &params, &mut [&mut calls], context)?;
            genotypes += calls.genotypes().len();
        }
        let used =
            cpu_seconds().zip(cpu).map_or(wall.elapsed().as_secs_f64(), |(now, then)| now - then);
        println!("{name}\t{}\t{:.2}", caller.name(), genotypes as f64 / used / 1e6);
    }
    Ok(())
}

fn main() -> Result<()> {
    let context = Context::new().with_threads(1);
    println!("set\tcaller\tmillion_genotypes_per_cpu_second");
    let folders: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for folder in folders.iter().map(Path::new) {
        let (mut assay, source) = io::read_intensities(
            &[folder.join("intensities.tsv.gz")],
            None,
            &Default::default(),
            &context,
        )?;
        io::read_markers(&folder.join("markers.tsv"), &mut assay, &context)?;
        io::read_samples(&folder.join("samples.tsv"), &mut assay, &context)?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        time(&name, Batch { assay: &assay, source: &source, saved: None }, &context)?;
    }
    for (markers, samples) in
        [(50_000, 20), (20_000, 96), (1000, 10_000)].into_iter().filter(|_| folders.is_empty())
    {
        let params = Params::new().with("markers", markers).with("samples", samples);
        let arrays = calling::simulate(&params.parse()?, &context)?;
        let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
        time(&format!("{markers}x{samples}"), batch, &context)?;
    }
    Ok(())
}
