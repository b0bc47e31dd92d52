//! The built-in models.

mod lookup;
mod substitution;

use std::sync::Arc;

use super::{Codon, Evidence, EvolutionaryModel, model::each_change};
use lookup::Lookup;
use substitution::Substitution;

/// The name, summary and file of the built-in formula.
pub const HUMAN_EXOME: (&str, &str, &[u8]) = (
    "human-exome",
    "trinucleotide*human-aa*cpg-island, fitted together to human exome variants",
    include_bytes!("../tables/human-exome.hws"),
);

/// The default first.
pub fn built_in_models() -> Vec<Arc<dyn EvolutionaryModel>> {
    vec![
        Arc::new(Lookup::Trinucleotide),
        Arc::new(Lookup::Blosum80),
        Arc::new(Lookup::HumanAminoAcids),
        Arc::new(Substitution::Tn93),
        Arc::new(Substitution::Hky85),
        Arc::new(Lookup::Matrix),
        Arc::new(Lookup::CpgIsland),
    ]
}

/// The observations and the exposure in each of `cells` cells.
fn gather(
    evidence: Evidence,
    cells: usize,
    cell: impl Fn(&Codon, usize) -> Option<usize>,
) -> (Vec<f64>, Vec<f64>) {
    let (mut observed, mut exposure) = (vec![0.0; cells], vec![0.0; cells]);
    for (index, (codon, change)) in each_change(evidence.codons).enumerate() {
        if let Some(cell) = cell(codon, change) {
            observed[cell] += evidence.observed[index];
            exposure[cell] += evidence.exposure[index];
        }
    }
    (observed, exposure)
}

/// Observed over expected in each cell, drawn towards 1. Expectations are first scaled to the
/// observed total.
fn enrichment(observed: &[f64], expected: &[f64], pseudocount: f64) -> Vec<f64> {
    let total: f64 = expected.iter().sum();
    let scale = if total > 0.0 { observed.iter().sum::<f64>() / total } else { 0.0 };
    let cells = observed.iter().zip(expected);
    cells.map(|(seen, due)| (seen + pseudocount) / (due * scale + pseudocount)).collect()
}
