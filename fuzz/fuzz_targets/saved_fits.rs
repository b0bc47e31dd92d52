//! Cluster files and scoring models.
#![no_main]

use hapweave::{
    Params, Result,
    calling::{ClusterFile, ClusterSaver},
    io,
    scoring::Formula,
};
use hapweave_fuzz::{
    Format, Input, REGISTRY,
    sample_data::{BATCH, CHANGES},
    saved_parts::CLUSTER_MAGIC,
    target, uses,
};

fn apply_clusters(file: Vec<u8>) -> Result<()> {
    uses::call(&BATCH.assay, Some(&ClusterFile::open(&file)?), &Params::new())
}

fn apply_formula(input: &Input) -> Result<()> {
    let formula = io::read_formula(&input.file("own.hws"), &REGISTRY)?;
    uses::score(&CHANGES, Some(&formula), &Params::new())
}

/// The file of a formula, with its checksum and without, which lets changed values through.
fn formula_files(text: &str) -> Result<[Vec<u8>; 2]> {
    let find = |name: &str| Formula::of(REGISTRY.evolutionary_model(name)?, &Params::new());
    let file = Formula::parse(text, &find)?.save();
    let mut json: serde_json::Map<_, _> = serde_json::from_slice(&file).unwrap();
    json.remove("crc32");
    Ok([file, serde_json::to_vec(&json).unwrap()])
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let mut in_parts = Format::new(|input| apply_clusters(input.saved_file(CLUSTER_MAGIC)?));
    let mut whole = Format::new(|input| apply_clusters(input.part(0).into()));
    for caller in REGISTRY.callers() {
        let (mut saver, mut file) = (ClusterSaver::new(Vec::new()), Vec::new());
        let params = Params::new().with("caller", caller.name());
        uses::call_into(&BATCH.assay, None, &params, &mut saver)?;
        saver.save(&mut file)?;
        (in_parts, whole) = (in_parts.saved_seed(&file), whole.seed([file]));
    }
    let mut formulas = Format::new(apply_formula);
    for text in ["0.7*tn93*cpg-island+0.3*hky85", "blosum80", "trinucleotide"] {
        formulas = formulas.seeds(formula_files(text)?);
    }
    Ok(vec![in_parts, whole, formulas])
}
