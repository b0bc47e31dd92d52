//! How well posteriors tell observed changes from the other valid ones.

use rustc_hash::FxHashMap;

use super::{Changes, Prior, changes::Tally};
use crate::{Table, stats::Roc};

/// The ROC curve of each model under each prior.
pub struct Comparison {
    /// The model, the prior and the curve.
    pub curves: Vec<(String, Prior, Roc)>,
    /// The folds of genes in which fits were cross-validated, or 1.
    pub folds: usize,
}

impl Comparison {
    /// One row a curve: `model`, `prior`, `auc`, its 95% interval `auc_low` and `auc_high`, DeLong's
    /// `z` and `p` against chance, `positives`, `negatives` and `folds`.
    pub fn auc_table(&self) -> Table {
        let rocs = || self.curves.iter().map(|curve| &curve.2);
        self.names(Table::new(), "", 0..self.curves.len())
            .real("auc", rocs().map(Roc::area))
            .real("auc_low", rocs().map(|roc| roc.interval()[0]))
            .real("auc_high", rocs().map(|roc| roc.interval()[1]))
            .real("z", rocs().map(|roc| roc.against_chance().z))
            .real("p", rocs().map(|roc| roc.against_chance().p))
            .integer("positives", rocs().map(|roc| roc.totals()[0] as u64))
            .integer("negatives", rocs().map(|roc| roc.totals()[1] as u64))
            .integer("folds", rocs().map(|_| self.folds))
    }

    /// One row for every two curves: `model_a`, `prior_a`, `model_b`, `prior_b`, the `difference`
    /// of a's area from b's, and DeLong's `z` and `p`.
    pub fn delong_table(&self) -> Table {
        let count = self.curves.len();
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        let tests: Vec<_> =
            pairs.clone().map(|(a, b)| self.curves[a].2.against(&self.curves[b].2)).collect();
        let table = self.names(Table::new(), "_a", pairs.clone().map(|pair| pair.0));
        self.names(table, "_b", pairs.map(|pair| pair.1))
            .real("difference", tests.iter().map(|test| test.difference))
            .real("z", tests.iter().map(|test| test.z))
            .real("p", tests.iter().map(|test| test.p))
    }

    /// One row a corner: `model`, `prior`, `threshold`, `false_positive_rate`, `true_positive_rate`.
    pub fn roc_table(&self) -> Table {
        let rows = (self.curves.iter().enumerate())
            .flat_map(|(index, curve)| curve.2.points().iter().map(move |point| (index, point)));
        let table = self.names(Table::new(), "", rows.clone().map(|row| row.0));
        let names = ["threshold", "false_positive_rate", "true_positive_rate"].into_iter();
        (names.enumerate())
            .fold(table, |table, (at, name)| table.real(name, rows.clone().map(|row| row.1[at])))
    }

    fn names(
        &self,
        table: Table,
        ending: &str,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Table {
        table
            .text(&format!("model{ending}"), rows.clone().map(|row| &self.curves[row].0))
            .text(&format!("prior{ending}"), rows.map(|row| self.curves[row].1.name()))
    }
}

/// The tally of each fold. Genes are dealt out in turn, into no more folds than there are genes.
pub(super) fn gene_folds(changes: &Changes, folds: usize) -> Vec<Tally> {
    let mut genes = FxHashMap::default();
    let mut number = |gene| {
        let next = genes.len();
        *genes.entry(gene).or_insert(next)
    };
    let numbers: Vec<_> = changes.transcripts().iter().map(|t| number(t.gene.as_str())).collect();
    let folds = folds.min(genes.len());
    (0..folds).map(|fold| changes.tally(|transcript| numbers[transcript] % folds == fold)).collect()
}

/// The curve of some folds, each with a score for every cell.
pub(super) fn curve<'a>(folds: impl IntoIterator<Item = (&'a Tally, Vec<f64>)>) -> Roc {
    let (mut scores, mut cases) = (Vec::new(), Vec::new());
    for (tally, posteriors) in folds {
        for (cell, &possible) in tally.possible.iter().enumerate().filter(|cell| *cell.1 > 0.0) {
            scores.push(posteriors[cell]);
            cases.push([tally.observed[cell], possible - tally.observed[cell]]);
        }
    }
    Roc::new(&scores, &cases)
}

impl Tally {
    pub(super) fn without(&self, part: &Self) -> Self {
        let less = |all: &[f64], some: &[f64]| all.iter().zip(some).map(|(a, b)| a - b).collect();
        Self {
            possible: less(&self.possible, &part.possible),
            observed: less(&self.observed, &part.observed),
        }
    }
}
