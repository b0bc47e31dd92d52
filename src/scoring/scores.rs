//! Scoring from start to end: fit, weigh, rank and compare.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    AMINO_ACIDS, ChangeId, Changes, Comparison, DigestOptions, FitOptions, Formula, Normalisation,
    Peptides, Posterior, Prior,
    code::residue_index,
    evaluate::{curve, gene_folds},
    mass_shift_da,
    posterior::Weighing,
};
use crate::{
    Context, Error, Result, Table,
    params::{parameters, require_within},
    stats::Levels,
};

parameters! {
    /// How changes are weighed and how many are kept.
    pub struct ScoreOptions {
        /// The prior, or several to compare, separated by commas.
        prior: String = "neutral".into(),
        /// For the codon-usage prior: a file of counts, or 64 counts from AAA to TTT; by default, the input's.
        codon_usage: Value = Value::Null,
        /// Posteriors add up to 1 over all of the input, or in each codon.
        normalise: Normalisation = Normalisation::All,
        /// Keep only this many of the likeliest changes.
        top: Option<usize> = None,
        /// Keep only this share of the changes, rounded up.
        top_fraction: Option<f64> = None,
    }
}

impl ScoreOptions {
    fn kept(&self, valid: usize) -> Result<usize> {
        let fraction = self.top_fraction.unwrap_or(1.0);
        require_within("top_fraction", fraction, 0.0..=1.0)?;
        // A product such as 0.07 * 100 comes out just above 7.
        let share = (fraction * valid as f64 * (1.0 - 1e-12)).ceil() as usize;
        match share.min(self.top.unwrap_or(valid)) {
            0 => Err(Error::usage("top and top_fraction must be above 0")),
            kept => Ok(kept),
        }
    }

    fn priors(&self, changes: &Changes) -> Result<Vec<(Prior, [f64; 64])>> {
        let usage: Option<Vec<f64>> = serde_json::from_value(self.codon_usage.clone())
            .map_err(|_| Error::usage("parameter codon_usage must be a file or 64 counts"))?;
        let prior = |name: &str| {
            let prior = Prior::named(name)?;
            Ok((prior, prior.probabilities(changes, usage.as_deref())?))
        };
        self.prior.split(',').map(prior).collect()
    }
}

/// Changes ranked by the first of their posteriors.
pub struct Scores {
    posteriors: Vec<Posterior>,
    ranked: Vec<ChangeId>,
    comparison: Option<Comparison>,
    digest: DigestOptions,
}

impl Scores {
    /// Scores `changes` by each named formula under each prior. If they have observations, compares
    /// the results on those.
    pub fn new(
        changes: &Changes,
        formulas: &[(String, Formula)],
        options: &ScoreOptions,
        fit: &FitOptions,
        digest: &DigestOptions,
        context: &Context,
    ) -> Result<Self> {
        digest.check()?;
        require_within("folds", fit.folds, 1..=100)?;
        require_within("pseudocount", fit.pseudocount, 0.001..=1e9)?;
        if formulas.is_empty() {
            return Err(Error::usage("no model is given"));
        } else if fit.fit && !changes.has_observed() {
            return Err(Error::usage("fitting needs observed variants"));
        }
        let (codons, tally) = (&changes.index.kinds, changes.tally(|_| true));
        let kept = options.kept(tally.possible.iter().sum::<f64>() as usize)?;
        let priors = options.priors(changes)?;
        let folds = if fit.fit { gene_folds(changes, fit.folds) } else { Vec::new() };
        if folds.len() == 1 {
            context.warn("the fit is tested on its own training data, so its AUC is too high");
        }
        let folds = if folds.len() > 1 { folds } else { Vec::new() };

        let (mut posteriors, mut curves) = (Vec::new(), Vec::new());
        context.stage("scoring", formulas.len() as u64);
        for (name, formula) in formulas {
            // One fit without each fold, and a last one to everything.
            let fits = context.map(folds.len() + 1, |fold| match folds.get(fold) {
                _ if !fit.fit => Ok(formula.clone()),
                Some(held_out) => formula.fitted(codons, &tally.without(held_out), fit, context),
                None => formula.fitted(codons, &tally, fit, context),
            })?;
            let formula = &fits[folds.len()];
            for (prior, probabilities) in &priors {
                let weighing =
                    Weighing::new(codons, &tally.possible, probabilities, options.normalise);
                let (_, total) = weighing.weights(formula).map_err(|error| error.at(name))?;
                let scores = |formula: &Formula| -> Result<Vec<f64>> {
                    Ok(weighing.weights(formula)?.0.iter().map(|weight| weight / total).collect())
                };
                let own = scores(formula)?;
                let (model, levels) = (name.clone(), Levels::new(&own));
                let (formula, changes) = (formula.clone(), changes.clone());
                if changes.has_observed() {
                    let held_out = fits[..folds.len()].iter().map(scores);
                    let roc = match folds.is_empty() {
                        true => curve([(&tally, own)]),
                        false => curve(folds.iter().zip(held_out.collect::<Result<Vec<_>>>()?)),
                    };
                    curves.push((name.clone(), *prior, roc));
                }
                posteriors.push(Posterior { model, prior: *prior, formula, changes, levels });
            }
            context.advance(1)?;
        }
        let ranked = posteriors[0].rank(&tally.possible, kept, context)?;
        let comparison =
            changes.has_observed().then(|| Comparison { curves, folds: folds.len().max(1) });
        Ok(Self { posteriors, ranked, comparison, digest: digest.clone() })
    }

    /// The changes that were scored.
    pub fn changes(&self) -> &Changes {
        &self.posteriors[0].changes
    }

    /// Each model under each prior. The first gives the ranking.
    pub fn posteriors(&self) -> &[Posterior] {
        &self.posteriors
    }

    /// The changes that are kept, the likeliest first, with ties in the order of the input.
    pub fn ranked(&self) -> &[ChangeId] {
        &self.ranked
    }

    /// The ROC curves. Fails if nothing was observed.
    pub fn comparison(&self) -> Result<&Comparison> {
        self.comparison.as_ref().ok_or_else(|| Error::usage("ROC curves need observed variants"))
    }

    /// The variant peptides of the changes that are kept.
    pub fn peptides(&self, context: &Context) -> Result<Peptides<'_>> {
        Peptides::new(self, &self.digest, context)
    }

    /// The names of the columns of [`changes_table`](Self::changes_table).
    pub fn column_names(&self) -> Vec<String> {
        let mut names = vec!["id", "cds_position", "ref", "alt", "posterior", "hgvs_c", "hgvs_p"];
        names.extend(["ref_aa", "alt_aa", "mass_shift"]);
        names.extend(["chrom", "pos", "strand"].iter().filter(|_| self.changes().has_genome()));
        names.extend(self.changes().has_observed().then_some("observed"));
        let further = self.posteriors[1..].iter();
        let further =
            further.map(|other| format!("posterior:{}:{}", other.model, other.prior.name()));
        names.into_iter().map(String::from).chain(further).collect()
    }

    /// The ranked changes. This takes some 500 bytes a row, where writing a file takes none.
    pub fn changes_table(&self) -> Table {
        let changes = self.changes();
        let rows = || self.ranked.iter().map(|&id| changes.get(id));
        let mut names = self.column_names().into_iter();
        let mut name = || names.next().unwrap_or_default();
        let column = |posterior: &Posterior| -> Vec<_> {
            self.ranked.iter().map(|&id| posterior.of(id)).collect()
        };
        let mut table = Table::new()
            .text(&name(), rows().map(|row| row.transcript.id()))
            .integer(&name(), rows().map(|row| row.cds_position()))
            .text(&name(), rows().map(|row| char::from(row.bases()[0])))
            .text(&name(), rows().map(|row| char::from(row.bases()[1])))
            .real(&name(), column(&self.posteriors[0]))
            .text(&name(), rows().map(|row| row.hgvs_coding()))
            .text(&name(), rows().map(|row| row.hgvs_protein()))
            .text(&name(), rows().map(|row| char::from(row.amino_acids()[0])))
            .text(&name(), rows().map(|row| char::from(row.amino_acids()[1])))
            .real(&name(), rows().map(|row| row.mass_shift_da()));
        if changes.has_genome() {
            table = table
                .text(&name(), rows().filter_map(|row| row.transcript.chrom()))
                .integer(&name(), rows().map(|row| row.position_bp()))
                .text(&name(), rows().map(|row| row.transcript.strand_sign()));
        }
        if changes.has_observed() {
            table = table.integer(&name(), self.ranked.iter().map(|&id| changes.is_observed(id)));
        }
        self.posteriors[1..].iter().fold(table, |table, other| table.real(&name(), column(other)))
    }

    /// The distinct mass shifts of the changes that are kept, the likeliest first: `mass_offset`,
    /// the summed `posterior`, the number of `changes`, and the `substitutions`.
    pub fn mass_offsets_table(&self) -> Table {
        let mut pairs = [[(0.0, 0_u64); 20]; 20];
        for &id in &self.ranked {
            if let [Some(from), Some(to)] = self.changes().get(id).amino_acids().map(residue_index)
            {
                pairs[from][to].0 += self.posteriors[0].of(id);
                pairs[from][to].1 += 1;
            }
        }
        let mut offsets = BTreeMap::<u64, (f64, u64, Vec<String>)>::new();
        for (cell, &(posterior, count)) in pairs.as_flattened().iter().enumerate() {
            let [from, to] = [cell / 20, cell % 20].map(|index| AMINO_ACIDS[index]);
            if count > 0 {
                let offset = offsets.entry(mass_shift_da(from, to).to_bits()).or_default();
                (offset.0, offset.1) = (offset.0 + posterior, offset.1 + count);
                offset.2.push(format!("{}>{}", char::from(from), char::from(to)));
            }
        }
        let mut rows: Vec<_> = offsets.into_iter().collect();
        rows.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        Table::new()
            .real("mass_offset", rows.iter().map(|row| f64::from_bits(row.0)))
            .real("posterior", rows.iter().map(|row| row.1.0))
            .integer("changes", rows.iter().map(|row| row.1.1))
            .text("substitutions", rows.iter().map(|row| row.1.2.join(",")))
    }

    /// The table `changes`, `peptides`, `mass_offsets`, `counts`, `auc`, `delong` or `roc`.
    pub fn table(&self, name: &str, context: &Context) -> Result<Table> {
        Ok(match name {
            "changes" => self.changes_table(),
            "peptides" => self.peptides(context)?.table(),
            "mass_offsets" => self.mass_offsets_table(),
            "counts" => self.changes().counts_table(),
            "auc" => self.comparison()?.auc_table(),
            "delong" => self.comparison()?.delong_table(),
            "roc" => self.comparison()?.roc_table(),
            _ => {
                return Err(Error::usage(format!(
                    "there is no table {name}; the known ones are: changes, peptides, mass_offsets, counts, auc, delong, roc"
                )));
            }
        })
    }
}
