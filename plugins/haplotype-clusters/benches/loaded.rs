//! The model loaded as a plugin beside the same model linked in: `cargo bench --bench loaded -- SET`.
//!
//! SET is a folder with `panel.vcf.gz`, `typed.vcf.gz` and `typed_phased.vcf.gz`.

use std::{env, hint::black_box, path::PathBuf, sync::Arc, time::Instant};

use hapweave::{Context, Params, Registry, Result, io, jobs, plugin::Plugin, prediction::Dosages};

/// Each job runs each way at least this often, and for at least this long in all.
const ROUNDS: usize = 5;
const SECONDS: u64 = 4;

/// Runs linked in, given 0, or loaded, given 1.
type Job<'a> = &'a dyn Fn(usize) -> Result<()>;

fn main() -> Result<()> {
    let set = PathBuf::from(env::args().nth(1).expect("give the set's folder after --"));
    let library =
        format!("{}haplotype_clusters{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    let mut registries = [Registry::new(), Registry::new()];
    registries[0].add_model(Arc::new(haplotype_clusters::Clusters))?;
    // SAFETY: cargo built this library beside the benchmark.
    let plugin = unsafe { Plugin::load(&env::current_exe()?.with_file_name(library)) }?;
    registries[1].add_plugin(&plugin)?;

    let (context, chosen) = (&Context::new(), &Params::new().with("model", "clusters"));
    let panel = io::read_panel(&set.join("panel.vcf.gz"), None, context)?;
    let fit = |way: usize| jobs::fit(panel.clone(), &registries[way], chosen, context);
    let models = [fit(0)?, fit(1)?];
    let predict = |way: usize, file: &str| {
        let targets = io::read_genotypes(&set.join(file), None, context)?;
        jobs::predict(&models[way], &targets, &Params::new(), &mut Dosages::default(), context)
            .map(drop)
    };
    let count = Params::new().with("count", 100);
    let jobs: [(&str, Job); 4] = [
        ("fit", &|way| fit(way).map(drop)),
        ("tag", &|way| jobs::tag(&models[way], &registries[way], &count, context).map(drop)),
        ("predict", &|way| predict(way, "typed_phased.vcf.gz")),
        ("predict, unphased", &|way| predict(way, "typed.vcf.gz")),
    ];
    println!("job\tlinked_s\tloaded_s\tratio");
    for (name, job) in jobs {
        let (mut least, begun) = ([f64::INFINITY; 2], Instant::now());
        let goes_on = |run: &usize| *run < 2 * ROUNDS || begun.elapsed().as_secs() < SECONDS;
        for way in (0..).take_while(goes_on).map(|run| run % 2) {
            let start = Instant::now();
            black_box(job(way))?;
            least[way] = least[way].min(start.elapsed().as_secs_f64());
        }
        println!("{name}\t{:.4}\t{:.4}\t{:.3}", least[0], least[1], least[1] / least[0]);
    }
    Ok(())
}
