//! Models compared by cross-validated code length (Nicolas, Sun and Li 2006).

use std::{f64::consts::LN_2, sync::Arc};

use super::{HaplotypeMethod, Observed, Subsample, phase_apart, phase_panel};
use crate::{
    Context, Params, Result, Table,
    data::{Contig, Panel, Phase},
    params::{parameters, require_within},
    stats::mean_and_standard_error,
};

parameters! {
    /// How models are compared.
    pub struct CompareOptions {
        /// The number of folds, into which samples are split at random.
        folds: usize = 6,
        /// The most samples of each fold that are coded.
        coded_samples: usize = 100,
        /// Random orders for the PAC likelihood of the copying models; 0 leaves it out.
        pac_orders: usize = 0,
    }
}

/// The PAC likelihood costs the square of the haplotypes, so a large panel is sampled.
const PAC_HAPLOTYPES: usize = 512;

/// How well one model codes haplotypes that it was not fitted to.
#[derive(Clone, Debug, PartialEq)]
pub struct CodeLength {
    /// The model's name.
    pub model: String,
    /// The mean of `-log₂ P(haplotype)`, summed over contigs, and its standard error over samples.
    pub bits: (f64, f64),
    /// The bits more than the best model's, and the standard error of that paired difference.
    pub excess: (f64, f64),
    /// `-log₂` of the PAC likelihood for each haplotype, or NaN.
    pub pac_bits: f64,
}

/// Code lengths, the shortest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison(pub Vec<CodeLength>);

impl Comparison {
    /// The columns `model`, `bits`, `bits_se`, `excess`, `excess_se` and `pac_bits`.
    pub fn table(&self) -> Table {
        let column = |value: fn(&CodeLength) -> f64| self.0.iter().map(value);
        Table::new()
            .text("model", self.0.iter().map(|row| &row.model))
            .real("bits", column(|row| row.bits.0))
            .real("bits_se", column(|row| row.bits.1))
            .real("excess", column(|row| row.excess.0))
            .real("excess_se", column(|row| row.excess.1))
            .real("pac_bits", column(|row| row.pac_bits))
    }
}

/// Fits each method to all folds but one, and codes that fold's haplotypes at every site.
pub fn compare(
    panel: &Panel,
    methods: &[Arc<dyn HaplotypeMethod>],
    options: &CompareOptions,
    params: &Params,
    context: &Context,
) -> Result<Comparison> {
    require_within("coded_samples", options.coded_samples, 1..=10_000_000)?;
    if panel.has_phase(Phase::Unknown) || panel.has_phase(Phase::Inferred) {
        context.warn(
            "the panel came with unphased or missing calls, so each fold is phased apart from the \
             others; the errors of that lengthen every model's code",
        );
    }
    // For each method, each coded sample's bits per haplotype.
    let mut bits = vec![Vec::new(); methods.len()];
    let phasing = params.parse()?;
    for (mut held_out, kept) in panel.folds(options.folds, context)? {
        // Were the fold phased with the others, its haplotypes would be made to resemble theirs.
        let training = phase_apart(panel, &kept, &phasing, context)?;
        let testing = phase_apart(panel, &held_out, &phasing, context)?;
        held_out.truncate(options.coded_samples);
        let testing = testing.subset(&Vec::from_iter(0..held_out.len()), context)?;
        let first = bits[0].len();
        bits.iter_mut().for_each(|bits| bits.resize(first + held_out.len(), 0.0));
        for (training, testing) in training.contigs().iter().zip(testing.contigs()) {
            let rows: Vec<_> = (0..training.chunks.rows()).collect();
            let window = training.window(&rows, context)?;
            let (observed, owners) = (
                Observed::complete(rows.clone(), testing.window(&rows, context)?.alleles)?,
                testing.owners(),
            );
            // Models side by side: with a small panel, few of them can use several threads well.
            let coded = context.map_each(methods, |method| {
                method.fit(training, params, context)?.log_likelihoods(&window, &observed, context)
            })?;
            for (bits, logs) in bits.iter_mut().zip(coded) {
                for (log, &owner) in logs.iter().zip(&owners) {
                    let ploidy = owners.partition_point(|&other| other <= owner)
                        - owners.partition_point(|&other| other < owner);
                    bits[first + owner] -= log / LN_2 / ploidy as f64;
                }
            }
        }
    }

    let mean = |bits: &[f64]| mean_and_standard_error(bits.iter().copied());
    let best =
        bits.iter().min_by(|a, b| mean(a).0.total_cmp(&mean(b).0)).cloned().unwrap_or_default();
    let mut rows = Vec::new();
    let whole = (options.pac_orders > 0)
        .then(|| phase_panel(panel.clone(), &phasing, Vec::new(), context))
        .transpose()?;
    for (method, bits) in methods.iter().zip(&bits) {
        let pac =
            |contig: &Contig| pac_bits(&**method, contig, options.pac_orders, params, context);
        rows.push(CodeLength {
            model: method.name().to_owned(),
            bits: mean(bits),
            excess: mean_and_standard_error(bits.iter().zip(&best).map(|(own, best)| own - best)),
            pac_bits: whole
                .as_ref()
                .map_or(Ok(f64::NAN), |panel| panel.contigs().iter().map(pac).sum())?,
        });
    }
    rows.sort_by(|a, b| a.bits.0.total_cmp(&b.bits.0));
    Ok(Comparison(rows))
}

fn pac_bits(
    method: &dyn HaplotypeMethod,
    contig: &Contig,
    orders: usize,
    params: &Params,
    context: &Context,
) -> Result<f64> {
    let model = method.fit(contig, params, context)?;
    let Some(copying) = model.as_li_stephens() else { return Ok(f64::NAN) };
    let window = Subsample::draw(contig, PAC_HAPLOTYPES, false, context)?.window;
    Ok(-copying.pac_log_likelihood(&window, contig.haplotypes(), orders, context)?
        / LN_2
        / window.alleles.columns() as f64)
}
