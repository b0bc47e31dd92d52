//! The whole life of a SNP panel, on real haplotypes: choose tags, simulate that array on other
//! people, call it, predict the sites that were left off, and count the wrong genotypes.
//!
//! `cargo run --release --example life_of_a_panel [NOISE [FOLDER]]`
//!
//! The folder has `panel.vcf.gz`, and `truth.vcf.gz` at the same biallelic sites of one chromosome.

use std::path::{Path, PathBuf};

use hapweave::{
    Context, Error, Params, Registry, Result,
    calling::{self, Batch, Calls},
    data::{Genotypes, MatrixSource, SiteList},
    io, jobs,
    prediction::Dosages,
};
use ndarray::{Array2, ArrayView2, Axis, s};

const TAGS: usize = 150;
const NOISE: f64 = 0.5;

/// How many genotypes one way of working got wrong, of how many.
struct Errors {
    way: &'static str,
    at_tags: [usize; 2],
    elsewhere: [usize; 2],
}

/// Counts of ALT, from two columns of alleles a sample.
fn counts(alleles: ArrayView2<i8>) -> Array2<i8> {
    &alleles.slice(s![.., ..;2]) + &alleles.slice(s![.., 1..;2])
}

fn run(folder: &Path, noise: f64) -> Result<Vec<Errors>> {
    let (registry, context, defaults) = (Registry::new(), Context::new(), Params::new());

    // Fit a model, and choose the tags.
    let model =
        jobs::open(&folder.join("panel.vcf.gz"), None, None, &registry, &defaults, &context)?;
    let tags = jobs::tag(&model, &registry, &Params::new().with("count", TAGS), &context)?;
    let mut rows: Vec<_> = tags.ranked.iter().map(|tag| tag.row).collect();
    rows.sort_unstable();
    let contig = &model.panel().contigs()[0];
    let sites = contig.chunks.all_sites()?;
    let array =
        SiteList { rows: rows.iter().map(|&row| (&*contig.chrom, sites.get(row))).collect() };

    // Simulate the array on people who had no part in that, and call it.
    let (alleles, _) =
        io::read_genotypes(&folder.join("truth.vcf.gz"), None, &context)?.alleles(&context)?;
    if alleles.nrows() != sites.len() {
        return Err(Error::input("the truth and the panel have different sites"));
    }
    let truth = counts(alleles.view());
    let true_tags = truth.select(Axis(0), &rows);
    let mut source = MatrixSource::genotypes(array.clone(), None, true_tags.view())?;
    let perfect = Genotypes::read(&mut source, Vec::new(), &context)?;
    let scanned =
        calling::simulate_from(&perfect, &Params::new().with("noise", noise).parse()?, &context)?;
    let mut calls = Calls::default();
    let batch = Batch { assay: &scanned.assay, source: &scanned.source(), saved: None };
    jobs::call(batch, &registry, &defaults, &mut [&mut calls], &context)?;

    // The simulated allele B is ALT, so the calls are counts of ALT as they stand.
    let mut source = MatrixSource::genotypes(array, None, calls.genotypes())?
        .with_probabilities(calls.probabilities().map(Into::into))?;
    let called = Genotypes::read_with_probabilities(&mut source, Vec::new(), &context)?;

    // Predict every site, and compare with the truth.
    let ways = [
        ("hard calls", &called, false),
        ("probabilities", &called, true),
        ("a perfect array", &perfect, false),
    ];
    let score = |(way, targets, probabilities)| {
        let (params, mut dosages) =
            (Params::new().with("probabilities", probabilities), Dosages::default());
        jobs::predict(&model, targets, &params, &mut dosages, &context)?;
        let predicted = counts(dosages.haplotypes().map(|&dosage| i8::from(dosage > 0.5)).view());
        let mut errors = Errors { way, at_tags: [0; 2], elsewhere: [0; 2] };
        for ((row, sample), &count) in predicted.indexed_iter() {
            let is_tag = rows.binary_search(&row).is_ok();
            let [wrong, total] = if is_tag { &mut errors.at_tags } else { &mut errors.elsewhere };
            *wrong += usize::from(count != truth[[row, sample]]);
            *total += 1;
        }
        Ok(errors)
    };
    ways.into_iter().map(score).collect()
}

fn bundled_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data")
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let noise = arguments.next().map_or(Ok(NOISE), |text| text.parse().map_err(Error::usage))?;
    let folder = arguments.next().map_or_else(bundled_data, PathBuf::from);
    let results = run(&folder, noise)?;
    println!("Wrong genotypes from {TAGS} tags, with a noise of {noise}:");
    let text = |[wrong, total]: [usize; 2]| {
        format!("{wrong:>6} of {total} ({:.3}%)", 100.0 * wrong as f64 / total as f64)
    };
    for Errors { way, at_tags, elsewhere } in results {
        println!("{way:>16}: {} at the tags, {} elsewhere", text(at_tags), text(elsewhere));
    }
    Ok(())
}

#[test]
fn probabilities_give_fewer_wrong_genotypes_than_hard_calls() -> Result<()> {
    let [hard, soft, perfect] = &run(&bundled_data(), NOISE)?[..] else { panic!("three ways") };
    assert!(perfect.at_tags[0] == 0 && soft.at_tags[0] < hard.at_tags[0]);
    assert!(perfect.elsewhere[0] < soft.elsewhere[0] && soft.elsewhere[0] < hard.elsewhere[0]);
    assert!(50 * soft.elsewhere[0] < soft.elsewhere[1]);
    Ok(())
}
