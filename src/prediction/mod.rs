//! Prediction of the panel's sites in targets that are typed at some of them.
//!
//! Each contig is cut into windows by its typed sites alone. A window is phased and imputed with
//! typed sites on both sides for context, and its records go to a [`PredictionSink`] a chunk at a
//! time. Memory therefore does not grow with the length of a chromosome, and a region has the same
//! records as a whole run.

mod builds;
mod dosages;
mod doubts;
mod export;
mod matching;
mod queries;
mod records;
mod regions;
mod seams;
mod sink;
mod strand;
mod windows;

use std::{cell::LazyCell, ops::Range};

pub use dosages::Dosages;
pub use export::write_haplotypes;
pub use matching::SiteClass;
pub(crate) use matching::{ChromosomeMatch, Pair, match_sites};
pub use queries::{Drawn, SampleOptions, log_likelihoods, sample};
pub use regions::{RegionOptions, find_seams, regions};
pub use seams::Seams;
pub use sink::{Origin, Predicted, PredictionSink};
pub use strand::is_judged_alone;

use crate::{
    Context, Error, Model, Result, Table,
    data::{Doubt, Genotypes, MAX_POSITION_BP, Region, same_chromosome},
    haplotype::{GenericImputer, ImputeOptions},
    params::parameters,
};
use records::Emitter;
use windows::Windows;

parameters! {
    /// What to predict.
    pub struct PredictOptions {
        /// Only this chromosome or part of one, such as 20:1000000-2000000.
        region: Option<String> = None,
        /// Use the targets' genotype probabilities, so that haplotypes settle doubtful calls.
        probabilities: bool = false,
    }
}

impl PredictOptions {
    /// The `region`, as a chromosome and positions.
    pub fn parsed_region(&self) -> Result<Option<Region>> {
        self.region.as_deref().map(str::parse).transpose()
    }
}

/// What a prediction did with its input.
pub struct Summary {
    matches: Vec<ChromosomeMatch>,
    range_bp: Range<u32>,
    /// The number of records that went to the sink.
    pub records: u64,
    /// The number of calls that were in doubt, and were weighed against the haplotypes.
    pub doubts: u64,
    /// Each imputed contig's chromosome, with its switches per cM and mismatch rate if it has them.
    pub rates: Vec<(String, Option<(f64, f64)>)>,
}

impl Summary {
    fn classed(&self) -> impl Iterator<Item = (&ChromosomeMatch, usize)> + Clone {
        self.matches.iter().flat_map(|m| m.sites.within(&self.range_bp).map(move |row| (m, row)))
    }

    /// The number of the targets' sites in a class.
    pub fn count(&self, class: SiteClass) -> usize {
        self.classed().filter(|(matched, row)| matched.classes[*row] == class).count()
    }

    /// The number of the targets' sites in each class: `class`, `sites` and `meaning`.
    pub fn table(&self) -> Table {
        Table::new()
            .text("class", SiteClass::ALL.map(SiteClass::name))
            .integer("sites", SiteClass::ALL.map(|class| self.count(class)))
            .text("meaning", SiteClass::ALL.map(SiteClass::meaning))
    }

    /// Each of the targets' sites with its class: `chrom`, `pos`, `id`, `ref`, `alt` and `class`.
    pub fn sites_table(&self) -> Table {
        let sites = self
            .classed()
            .map(|(matched, row)| (matched.target.name.as_str(), matched.sites.get(row)));
        Table::new()
            .sites(sites)
            .text("class", self.classed().map(|(matched, row)| matched.classes[row].name()))
    }
}

/// Predicts every site of the panel on the chromosomes that the targets have, and passes on the
/// sites that only the targets have.
pub fn predict(
    model: &Model,
    targets: &Genotypes,
    options: &PredictOptions,
    impute_options: &ImputeOptions,
    sink: &mut impl PredictionSink,
    context: &Context,
) -> Result<Summary> {
    predict_with_seams(model, targets, &Seams::default(), options, impute_options, sink, context)
}

/// As [`predict`], and with the same records. What comes before a region is not phased as far as
/// its `seams` are known.
pub fn predict_with_seams(
    model: &Model,
    targets: &Genotypes,
    seams: &Seams,
    options: &PredictOptions,
    impute_options: &ImputeOptions,
    sink: &mut impl PredictionSink,
    context: &Context,
) -> Result<Summary> {
    let run = Run::new(model, targets, options, impute_options, context)?;
    let Run { matches, range_bp, region, .. } = &run;
    warn_of_untyped_contigs(model, matches, region.as_ref().map(|own| &*own.chrom), context);
    let chroms: Vec<_> = matches.iter().map(|matched| matched.chrom.as_str()).collect();
    let last_bp = matches.iter().map(|matched| matched.target.chunks.range_bp().end);
    let last_bp = last_bp
        .chain(model.panel().contigs().iter().map(|contig| contig.chunks.range_bp().end))
        .max();
    sink.begin(targets.samples(), &chroms, last_bp.unwrap_or(1) - 1)?;

    let (mut records, mut doubts, mut rates) = (0, 0, Vec::new());
    for matched in matches {
        let mut emitter = Emitter {
            matched,
            sink: &mut *sink,
            records: &mut records,
            next_bp: range_bp.start,
            provisional: model.panel().provisional,
            context,
        };
        run.each_contig(matched, |windows, span| {
            let contig = windows.contig;
            emitter.pass_through(span.start)?;
            rates.push((contig.chrom.clone(), windows.imputer.rates()));
            context.stage(
                "imputing",
                contig.chunks.overlapping(&span).iter().map(|chunk| chunk.rows.len() as u64).sum(),
            );
            windows.visit(span, seams, context, |imputed, end_bp| {
                let sent = |doubt: &&Doubt| {
                    (emitter.next_bp..end_bp).contains(&imputed.positions_bp[doubt.site as usize])
                };
                doubts += imputed.doubts.iter().filter(sent).count() as u64;
                emitter.emit(Some(imputed), end_bp)
            })
        })?;
        emitter.pass_through(range_bp.end)?;
    }
    if let Some(region) = region.as_ref().filter(|_| records == 0) {
        context.warn(format!("there are no sites in {region}"));
    }
    Ok(Summary { matches: run.matches, range_bp: run.range_bp, records, doubts, rates })
}

/// Targets that are matched to the panel, and what is to be predicted of them.
struct Run<'a> {
    model: &'a Model,
    samples: &'a [String],
    matches: Vec<ChromosomeMatch>,
    region: Option<Region>,
    range_bp: Range<u32>,
    uses_probabilities: bool,
    options: &'a ImputeOptions,
    context: &'a Context,
}

impl<'a> Run<'a> {
    fn new(
        model: &'a Model,
        targets: &'a Genotypes,
        wanted: &PredictOptions,
        options: &'a ImputeOptions,
        context: &'a Context,
    ) -> Result<Self> {
        if wanted.probabilities && !targets.has_probabilities() {
            return Err(Error::usage(
                "probabilities are asked for, but the targets were read without theirs",
            ));
        }
        let region = wanted.parsed_region()?;
        let only = region.as_ref().map(|region| region.chrom.as_str());
        Ok(Self {
            model,
            samples: targets.samples(),
            matches: match_sites(model.panel(), targets, only, context)?,
            range_bp: region.as_ref().map_or(0..MAX_POSITION_BP + 1, |own| own.range_bp.clone()),
            region,
            uses_probabilities: wanted.probabilities,
            options,
            context,
        })
    }

    /// Hands `visit` the windows of each typed contig of a chromosome, with its positions in the region.
    fn each_contig(
        &self,
        matched: &ChromosomeMatch,
        mut visit: impl FnMut(&Windows, Range<u32>) -> Result<()>,
    ) -> Result<()> {
        let Self { model, options, uses_probabilities, context, .. } = *self;
        for (index, pairs) in &matched.contigs {
            let contig = &model.panel().contigs()[*index];
            let span = contig.chunks.range_bp();
            let span = span.start.max(self.range_bp.start)..span.end.min(self.range_bp.end);
            if span.is_empty() {
                continue;
            }
            let fitted = model.for_imputing(*index, options, context)?;
            let typed: Vec<_> = pairs.iter().map(|pair| pair.panel_row).collect();
            let imputer = fitted.imputer(contig, &typed, options, context)?;
            let imputer = imputer.unwrap_or_else(|| Box::new(GenericImputer(&*fitted)));

            let settings = || {
                // The calibrated rates, or else the fit, stand for the panel and its map.
                let rates = imputer.rates();
                let of_model = (model.method().name(), contig.haplotypes(), rates, &typed);
                let of_run = (self.samples, options, uses_probabilities, context.seed());
                let mut hasher = crc32fast::Hasher::new();
                hasher.update(format!("{of_model:?}{of_run:?}").as_bytes());
                if rates.is_none() {
                    hasher.update(&fitted.save()?);
                }
                Ok(hasher)
            };
            let windows = Windows {
                index: *index,
                contig,
                matched,
                pairs,
                positions_bp: matched.positions_bp(pairs),
                imputer: &*imputer,
                uses_probabilities,
                settings: LazyCell::new(&settings),
            };
            visit(&windows, span)?;
        }
        Ok(())
    }
}

fn warn_of_untyped_contigs(
    model: &Model,
    matches: &[ChromosomeMatch],
    only: Option<&str>,
    context: &Context,
) {
    let typed = |index: usize| {
        matches.iter().flat_map(|matched| &matched.contigs).any(|contig| contig.0 == index)
    };
    let contigs = model.panel().contigs().iter().enumerate();
    let untyped = contigs.filter(|&(index, contig)| {
        !typed(index) && only.is_none_or(|only| same_chromosome(only, &contig.chrom))
    });
    let untyped: Vec<_> = untyped.map(|(_, contig)| contig).collect();
    if let Some(first) = untyped.first() {
        let sites: usize = untyped.iter().map(|contig| contig.chunks.rows()).sum();
        let region = Region { chrom: first.chrom.clone(), range_bp: first.chunks.range_bp() };
        context.warn(format!(
            "{sites} panel sites are not predicted, because the targets are typed nowhere in their {} contigs, such as {region}",
            untyped.len()
        ));
    }
}
