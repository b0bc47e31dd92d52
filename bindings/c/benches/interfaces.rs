//! Each job in Rust and through the C API, in turns: `cargo bench --bench interfaces -- DATA`.
//!
//! DATA holds `haplotypes/1kg_chr20`, `intensities/hapmap_illumina1m` and `coding/chr22`. With
//! `-- DATA PANEL TARGETS`, it gives how long a cancellation may wait in each job on that panel.

use std::{env, hint::black_box, path::Path, process::Command};

use hapweave::{
    Context, Params, Registry, Result,
    calling::{Calls, MarkerQuality},
    io, jobs,
};

const ROUNDS: usize = 5;

fn cpu_seconds() -> f64 {
    unsafe extern "C" {
        safe fn clock() -> libc::c_long;
    }
    clock() as f64 / if cfg!(windows) { 1e3 } else { 1e6 }
}

fn least_seconds<T>(job: impl Fn() -> Result<T>) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |least, _| {
        let start = cpu_seconds();
        drop(black_box(job()?));
        Ok(least.min(cpu_seconds() - start))
    })
}

/// The job as a Rust program would do it, with the tables that C gets.
fn in_rust(data: &Path, job: &str) -> Result<f64> {
    let (registry, none, one) = (&Registry::new(), &Params::new(), &Context::new().with_threads(1));
    let chr20 = data.join("haplotypes/1kg_chr20");
    let fit = || {
        let map = io::read_map(&chr20.join("map"), one)?;
        jobs::open(&chr20.join("panel.vcf.gz"), Some(&map), None, registry, none, one)?.fit(one)
    };
    match job {
        "fit" => least_seconds(fit),
        "tag" => {
            let (model, params) = (fit()?, Params::new().with("count", 100));
            least_seconds(|| Ok(jobs::tag(&model, registry, &params, one)?.table()))
        }
        "predict" => {
            let model = fit()?;
            least_seconds(|| {
                let targets = io::read_genotypes(&chr20.join("typed.vcf.gz"), None, one)?;
                let mut dosages = hapweave::prediction::Dosages::default();
                jobs::predict(&model, &targets, none, &mut dosages, one)?;
                Ok((dosages.table(), dosages))
            })
        }
        "call" => least_seconds(|| {
            let (folder, mut files) =
                (data.join("intensities/hapmap_illumina1m"), jobs::CallFiles::default());
            files.inputs.intensities = vec![folder.join("intensities.tsv.gz")];
            files.inputs.markers = Some(folder.join("markers.tsv"));
            let mut calls = Calls::default();
            let (assay, summary) =
                jobs::call_files(None, &files, registry, none, &mut [&mut calls], one)?;
            Ok([
                summary.table(),
                summary.sample_table(),
                MarkerQuality::table(calls.quality(), &assay),
            ])
        }),
        _ => least_seconds(|| {
            let cds = data.join("coding/chr22/cds.fasta.gz");
            let changes = io::read_coding(&cds, None, &Default::default(), one)?;
            jobs::score(&changes, registry, none, one)?.table("changes", one)
        }),
    }
}

fn printed(command: &mut Command) -> String {
    let output =
        command.stderr(std::process::Stdio::inherit()).output().expect("the program starts");
    assert!(output.status.success(), "{:?} failed", command.get_program());
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let data = arguments.first().expect("give the data folder after --");
    // Each side runs in a fresh process, since a heap that has grown already is quicker.
    if let Ok(job) = env::var("JOB_IN_RUST") {
        println!("{}", in_rust(data.as_ref(), &job)?);
        return Ok(());
    }
    let (folder, own) = (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")));
    let program = folder.path().join("interfaces");
    // Cargo builds no C library for a benchmark. With these arguments, it reuses the rest.
    let build = ["build", "--release", "--lib", "--bench", "interfaces"];
    printed(Command::new(env!("CARGO")).args(build).current_dir(own.join("../..")));
    let library = folder.path().join("libhapweave.so.1");
    std::fs::copy(env::current_exe()?.with_file_name("libhapweave.so"), &library)?;
    let mut compile = Command::new("c++");
    compile.args([
        "-O2",
        "-std=c++17",
        "-I../../include",
        "benches/interfaces.cpp",
        "-Wl,-rpath,$ORIGIN",
    ]);
    printed(compile.arg(library).arg("-o").arg(&program).current_dir(own));
    let through_c = |job: &str| {
        printed(Command::new(&program).args([data.as_str(), job]).args(&arguments[1..]))
    };
    if arguments.len() == 3 {
        print!("job\tlongest_wait_s\n{}", through_c("cancel"));
        return Ok(());
    }

    let seconds = |job| through_c(job).trim().parse::<f64>().expect("a number");
    println!("job\trust_s\tc_s\tratio");
    for job in ["fit", "tag", "predict", "call", "score"] {
        let (mut rust, mut c) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            let own = printed(Command::new(env::current_exe()?).arg(data).env("JOB_IN_RUST", job));
            (rust, c) = (rust.min(own.trim().parse().expect("a number")), c.min(seconds(job)));
        }
        println!("{job}\t{rust:.4}\t{c:.4}\t{:.3}", c / rust);
    }
    println!("the likelihoods of 4 haplotypes at 4 sites take {:.1} µs", 1e6 * seconds("tiny"));
    Ok(())
}
