//! How well tag sets predict samples that had no part in choosing them.

use std::collections::HashSet;

use rand::seq::SliceRandom;

use super::{Scores, TagSet};
use crate::{
    Context, Model, Result, Table,
    data::{Block, BlockSink, Calls, Genotypes, PackedRows, Record, Site, Source, bit},
    error::bail,
    haplotype::ImputeOptions,
    params::{parameters, require_within},
    prediction::{
        ChromosomeMatch, PredictOptions, Predicted, PredictionSink, match_sites, predict,
    },
};

parameters! {
    /// How tags are evaluated.
    pub struct EvaluateOptions {
        /// The share of the panel's samples that is held out when no truth is given.
        held_out: f64 = 0.25,
        /// Predict from the tags' phased alleles; otherwise from their unphased genotypes.
        phased: bool = true,
        /// Score the tags too, so that every tag set is judged on the same sites.
        score_tags: bool = true,
    }
}

/// Each bin of minor allele frequency in the panel, from its lower bound up to its upper.
const BINS: [(&str, f64, f64); 7] = [
    ("<0.1%", 0.0, 0.001),
    ("0.1-0.5%", 0.001, 0.005),
    ("0.5-1%", 0.005, 0.01),
    ("1-5%", 0.01, 0.05),
    (">=5%", 0.05, 1.0),
    (">=1%", 0.01, 1.0),
    ("all", 0.0, 1.0),
];

/// The scores of tag sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evaluation {
    /// The label and size of a tag set, a bin of minor allele frequency, and the scores there.
    pub rows: Vec<(String, usize, &'static str, Scores)>,
}

impl Evaluation {
    /// The columns `method`, `tags`, `maf`, `sites`, `r2`, `captured`, `misclassification` and `brier`.
    pub fn table(&self) -> Table {
        let scores = || self.rows.iter().map(|row| &row.3);
        Table::new()
            .text("method", self.rows.iter().map(|row| &row.0))
            .integer("tags", self.rows.iter().map(|row| row.1))
            .text("maf", self.rows.iter().map(|row| row.2))
            .integer("sites", scores().map(Scores::sites))
            .real("r2", scores().map(Scores::r2))
            .real("captured", scores().map(Scores::captured))
            .real("misclassification", scores().map(Scores::misclassification))
            .real("brier", scores().map(Scores::brier))
    }
}

/// Splits a model's panel at random by sample, into a model to be fitted afresh and the truth.
pub fn hold_out(model: &Model, share: f64, context: &Context) -> Result<(Model, Genotypes)> {
    require_within("held_out", share, 0.001..=0.999)?;
    let panel = model.panel();
    let mut samples: Vec<_> = (0..panel.samples().len()).collect();
    if samples.len() < 2 {
        bail!(
            "the panel has one sample, so none can be held out; give the truth as a file of its own"
        );
    }
    samples.shuffle(&mut context.random("hold out", 0));
    let count = ((share * samples.len() as f64).round() as usize).clamp(1, samples.len() - 1);
    let (held_out, kept) = samples.split_at_mut(count);
    held_out.sort_unstable();
    kept.sort_unstable();
    let truth = Genotypes::read(&mut panel.samples_source(held_out), Vec::new(), context)?;
    Ok((model.for_panel(panel.subset(kept, context)?, context.seed()), truth))
}

/// Predicts `truth` from each tag set, and scores the sites that vary in the panel.
pub fn evaluate(
    model: &Model,
    truth: &Genotypes,
    sets: &[TagSet],
    options: &EvaluateOptions,
    impute_options: &ImputeOptions,
    context: &Context,
) -> Result<Evaluation> {
    let in_panel: HashSet<_> = model.panel().samples().iter().collect();
    let shared: Vec<_> = truth.samples().iter().filter(|name| in_panel.contains(name)).collect();
    if let Some(first) = shared.first() {
        context.warn(format!("{} samples of the truth, such as {first}, share a name with the panel's; if they are the same, the scores are too high", shared.len()));
    }
    let aligned = AlignedTruth::new(model, truth, context)?;
    let mut evaluation = Evaluation::default();
    for set in sets {
        let tags: Vec<_> = set
            .sites
            .iter()
            .copied()
            .filter(|&(contig, row)| aligned.find(contig, row).is_some())
            .collect();
        if tags.is_empty() {
            bail!("the truth has none of the {} tags", set.sites.len());
        } else if tags.len() < set.sites.len() {
            context.warn(format!(
                "the truth lacks {} of the {} tags, which are left out",
                set.sites.len() - tags.len(),
                set.sites.len()
            ));
        }
        let mut source = TypedTags {
            truth: &aligned,
            samples: truth.samples(),
            tags: &tags,
            phased: options.phased,
        };
        let typed = Genotypes::read(&mut source, Vec::new(), context)?;
        let unphased = aligned
            .contigs
            .iter()
            .any(|c| c.calls.unphased.counts().iter().any(|&count| count > 0));
        let mut scorer = Scorer {
            truth: &aligned,
            tags: &tags,
            score_tags: options.score_tags,
            phased: options.phased && !unphased,
            totals: Default::default(),
        };
        predict(model, &typed, &PredictOptions::default(), impute_options, &mut scorer, context)?;
        scorer.score_untagged_contigs();
        let bins = BINS.iter().zip(scorer.totals).filter(|(_, scores)| scores.sites() > 0);
        evaluation
            .rows
            .extend(bins.map(|(bin, scores)| (set.label.clone(), tags.len(), bin.0, scores)));
    }
    Ok(evaluation)
}

/// The truth at the sites that it shares with one contig, in the panel's alleles.
#[derive(Default)]
struct AlignedContig {
    rows: Vec<usize>,
    calls: Calls<PackedRows>,
    /// The panel at the same sites.
    sites: crate::data::Sites,
    alt_counts: Vec<u32>,
}

struct AlignedTruth<'a> {
    model: &'a Model,
    contigs: Vec<AlignedContig>,
}

impl<'a> AlignedTruth<'a> {
    fn new(model: &'a Model, truth: &Genotypes, context: &Context) -> Result<Self> {
        let mut contigs: Vec<_> =
            model.panel().contigs().iter().map(|_| AlignedContig::default()).collect();
        let matches: Vec<ChromosomeMatch> =
            match_sites(model.panel(), truth, None, context).map_err(|error| error.at("truth"))?;
        for (matched, (index, pairs)) in
            matches.iter().flat_map(|m| m.contigs.iter().map(move |contig| (m, contig)))
        {
            let aligned = &mut contigs[*index];
            aligned.calls = Block::new(2 * truth.samples().len()).calls;
            for pairs in pairs.chunks(16_384) {
                let rows: Vec<_> = pairs.iter().map(|pair| pair.panel_row).collect();
                let panel = model.panel().contigs()[*index].chunks.gather(&rows, context)?;
                panel.sites.iter().for_each(|site| aligned.sites.push(site));
                aligned.alt_counts.extend(panel.calls.alleles.counts());
                aligned.rows.extend(rows);
                for (to, from) in aligned
                    .calls
                    .planes_mut()
                    .into_iter()
                    .zip(matched.calls(pairs, context)?.planes())
                {
                    (0..pairs.len()).for_each(|site| to.push(from.row(site)));
                }
            }
        }
        Ok(Self { model, contigs })
    }

    fn find(&self, contig: usize, row: usize) -> Option<usize> {
        self.contigs[contig].rows.binary_search(&row).ok()
    }

    fn calls(&self, contig: usize, site: usize) -> Calls<Vec<u64>> {
        let packed = &self.contigs[contig].calls;
        let mut calls = Record::new(packed.alleles.width() / 2).calls;
        calls
            .planes_mut()
            .into_iter()
            .zip(packed.planes())
            .for_each(|(to, from)| from.unpack(site, to));
        calls
    }
}

/// The truth at the tags only.
struct TypedTags<'a> {
    truth: &'a AlignedTruth<'a>,
    samples: &'a [String],
    tags: &'a [(usize, usize)],
    phased: bool,
}

impl Source for TypedTags<'_> {
    fn samples(&self) -> &[String] {
        self.samples
    }

    fn read(&mut self, sink: &mut BlockSink, _context: &Context) -> Result<()> {
        let mut record = Record::new(self.samples.len());
        for (contig, site) in self
            .tags
            .iter()
            .filter_map(|&(contig, row)| Some((contig, self.truth.find(contig, row)?)))
        {
            record.calls = self.truth.calls(contig, site);
            if !self.phased {
                record.forget_phase();
            }
            let mut block = Block::new(2 * self.samples.len());
            record.finish(
                Site { continues_record: false, ..self.truth.contigs[contig].sites.get(site) },
                &mut block,
            );
            sink(&self.truth.model.panel().contigs()[contig].chrom, &block)?;
        }
        Ok(())
    }
}

struct Scorer<'a> {
    truth: &'a AlignedTruth<'a>,
    tags: &'a [(usize, usize)],
    score_tags: bool,
    /// Whether the predicted haplotypes are in the truth's order. If not, the better order counts.
    phased: bool,
    totals: [Scores; BINS.len()],
}

impl Scorer<'_> {
    fn score(
        &self,
        totals: &mut [Scores],
        contig: usize,
        site: usize,
        dosage: impl Fn(usize) -> f32,
    ) {
        let (aligned, haplotypes) =
            (&self.truth.contigs[contig], self.truth.model.panel().contigs()[contig].haplotypes());
        let alt_count = aligned.alt_counts[site] as usize;
        let maf = alt_count.min(haplotypes - alt_count) as f64 / haplotypes as f64;
        if maf == 0.0
            || (!self.score_tags && self.tags.binary_search(&(contig, aligned.rows[site])).is_ok())
        {
            return;
        }
        let (calls, alt_is_major) = (self.truth.calls(contig, site), 2 * alt_count > haplotypes);
        let called =
            |&first: &usize| !bit(&calls.missing, first) && !bit(&calls.missing, first + 1);
        let sample = |first: usize| {
            let ploidy = 2 - usize::from(bit(&calls.haploid, first));
            let truth = [first, first + 1].map(|column| bit(&calls.alleles, column) ^ alt_is_major);
            let mut minor = [first, first + 1]
                .map(|column| if alt_is_major { 1.0 - dosage(column) } else { dosage(column) });
            if !self.phased && truth[0] != truth[1] && truth[0] == (minor[0] < minor[1]) {
                minor.reverse();
            }
            ([(truth[0], minor[0]), (truth[1], minor[1])], ploidy)
        };
        let samples: Vec<_> =
            (0..aligned.calls.alleles.width()).step_by(2).filter(called).map(sample).collect();
        let scores =
            Scores::of_site(samples.iter().map(|(haplotypes, ploidy)| &haplotypes[..*ploidy]));
        for (total, _) in
            totals.iter_mut().zip(BINS).filter(|(_, bin)| (bin.1..bin.2).contains(&maf))
        {
            total.merge(&scores);
        }
    }

    /// A contig without tags has no records, and its best guess is the panel's allele frequency.
    fn score_untagged_contigs(&mut self) {
        let mut totals = self.totals;
        for (index, contig) in self.truth.model.panel().contigs().iter().enumerate() {
            if self.tags.iter().all(|tag| tag.0 != index) {
                for (site, &count) in self.truth.contigs[index].alt_counts.iter().enumerate() {
                    self.score(&mut totals, index, site, |_| {
                        count as f32 / contig.haplotypes() as f32
                    });
                }
            }
        }
        self.totals = totals;
    }
}

impl PredictionSink for Scorer<'_> {
    type Part = [Scores; BINS.len()];

    fn begin(&mut self, _samples: &[String], _chroms: &[&str], _last_bp: u32) -> Result<()> {
        Ok(())
    }

    fn new_part(&self) -> Self::Part {
        Default::default()
    }

    fn encode(&self, part: &mut Self::Part, record: &Predicted) -> Result<()> {
        let Some((contig, first_row)) = record.panel_site else { return Ok(()) };
        for alternate in 0..record.alternates.len() {
            if let Some(site) = self.truth.find(contig, first_row + alternate) {
                let dosages = record.dosages_of(alternate);
                self.score(part, contig, site, |column| dosages[column]);
            }
        }
        Ok(())
    }

    fn write(&mut self, part: Self::Part) -> Result<()> {
        self.totals.iter_mut().zip(&part).for_each(|(total, scores)| total.merge(scores));
        Ok(())
    }
}
