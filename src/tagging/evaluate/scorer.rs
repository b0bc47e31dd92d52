//! Scoring of one tag set's predictions, by the model or by the best single tag.

use std::collections::BTreeMap;

use fearless_simd::dispatch;

use super::{Group, Hidden, Scores, truth::Truth};
use crate::{
    Context, Model, Result,
    data::{Window, bit},
    haplotype::ImputeOptions,
    prediction::{PredictOptions, Predicted, PredictionSink, predict},
    stats::{Fisher, Moments, shared_ones},
};

/// The tags on each side of a site among which its best is sought.
const NEAR_TAGS: usize = 64;

/// Scores by group of sites.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub groups: BTreeMap<Group, Scores>,
    /// For each non-tag that varies in the truth, Fisher's test of the prediction against it, if asked for.
    pub p_values: Vec<f64>,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        other
            .groups
            .iter()
            .for_each(|(group, scores)| self.groups.entry(*group).or_default().merge(scores));
        self.p_values.extend(&other.p_values);
    }
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub truth: &'a Truth<'a>,
    /// In order.
    pub tags: &'a [(usize, usize)],
    pub hidden: Hidden,
    pub score_tags: bool,
    /// Whether the predicted haplotypes are in the truth's order. If not, the better order counts.
    pub phased: bool,
    pub fisher: bool,
}

impl Judge<'_> {
    /// Scores what the model predicts from the tags.
    pub fn by_model(
        &self,
        model: &Model,
        options: &ImputeOptions,
        context: &Context,
    ) -> Result<Tally> {
        let mut scorer = Scorer { judge: self, total: Tally::default() };
        let typed = self.truth.typed(self.tags, self.phased, context)?;
        predict(
            model,
            &typed,
            &PredictOptions::default(),
            options,
            &mut scorer,
            &context.without_warnings(),
        )?;
        // A contig without tags has no records.
        for (index, aligned) in self
            .truth
            .contigs
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.rows_on(index).is_empty())
        {
            (0..aligned.rows.len()).for_each(|site| {
                self.score(&mut scorer.total, index, site, |_| self.truth.frequency(index, site))
            });
        }
        Ok(scorer.total)
    }

    /// Scores predicting each site from the one tag that has the highest r² with it in the panel.
    pub fn by_best_tag(&self, context: &Context) -> Result<Tally> {
        let mut total = Tally::default();
        for (index, contig) in self.truth.panel.contigs().iter().enumerate() {
            let tags = contig.window(&self.rows_on(index), context)?;
            let parts = context.map_each(contig.chunks.index(), |chunk| {
                let (alleles, mut row_bits) =
                    (contig.chunks.calls(chunk)?.alleles, vec![0; tags.alleles.stride()]);
                let mut tally = Tally::default();
                for (row, site) in
                    chunk.rows.clone().filter_map(|row| Some((row, self.truth.find((index, row))?)))
                {
                    alleles.unpack(row - chunk.rows.start, &mut row_bits);
                    let best = dispatch!(context.simd(), _simd => best_tag(&tags, row, &row_bits));
                    let best = best.and_then(|(tag, given)| {
                        Some((self.truth.calls(index, self.truth.find((index, tag))?), given))
                    });
                    self.score(&mut tally, index, site, |column| match &best {
                        Some((calls, given)) if !bit(&calls.missing, column) => {
                            given[usize::from(bit(&calls.alleles, column))]
                        }
                        _ => self.truth.frequency(index, site),
                    });
                }
                Ok(tally)
            })?;
            parts.iter().for_each(|part| total.merge(part));
        }
        Ok(total)
    }

    /// The rows of the tags on one contig.
    pub fn rows_on(&self, contig: usize) -> Vec<usize> {
        self.tags.iter().filter(|tag| tag.0 == contig).map(|tag| tag.1).collect()
    }

    fn score(&self, tally: &mut Tally, contig: usize, site: usize, dosage: impl Fn(usize) -> f32) {
        let (aligned, haplotypes) =
            (&self.truth.contigs[contig], self.truth.panel.contigs()[contig].haplotypes());
        let (alt_count, row) = (aligned.alt_counts[site] as usize, aligned.rows[site]);
        let (minor_count, is_tag) = (
            alt_count.min(haplotypes - alt_count),
            self.tags.binary_search(&(contig, row)).is_ok(),
        );
        if minor_count == 0 || (is_tag && !self.score_tags) {
            return;
        }
        let (calls, alt_is_major) = (self.truth.calls(contig, site), 2 * alt_count > haplotypes);
        let called =
            |&first: &usize| !bit(&calls.missing, first) && !bit(&calls.missing, first + 1);
        let sample = |first: usize| {
            let truth = [first, first + 1].map(|column| bit(&calls.alleles, column) ^ alt_is_major);
            let mut minor = [first, first + 1]
                .map(|column| if alt_is_major { 1.0 - dosage(column) } else { dosage(column) });
            if !self.phased && truth[0] != truth[1] && truth[0] == (minor[0] < minor[1]) {
                minor.reverse();
            }
            (
                [(truth[0], minor[0]), (truth[1], minor[1])],
                2 - usize::from(bit(&calls.haploid, first)),
            )
        };
        let samples: Vec<_> =
            (0..aligned.calls.alleles.width()).step_by(2).filter(called).map(sample).collect();
        let (scores, [total, carriers, predicted, both]) =
            Scores::of_site(samples.iter().map(|(haplotypes, ploidy)| &haplotypes[..*ploidy]));
        for group in
            Group::of_site(minor_count, haplotypes, self.hidden.contains(contig, row), is_tag)
        {
            tally.groups.entry(group).or_default().merge(&scores);
        }
        if self.fisher && !is_tag && (1..total).contains(&carriers) {
            tally.p_values.push(Fisher::new(total, carriers, predicted).p_value(both));
        }
    }
}

/// The row of the nearby tag with the highest r², and the site's ALT frequency among the
/// haplotypes with REF there and among those with ALT.
#[inline(always)]
fn best_tag(tags: &Window, row: usize, alleles: &[u64]) -> Option<(usize, [f32; 2])> {
    let (place, count) =
        (tags.rows.partition_point(|&tag| tag < row), shared_ones(alleles, alleles));
    if tags.rows.get(place) == Some(&row) {
        return Some((row, [0.0, 1.0]));
    }
    let mut best = (0.0_f64, None);
    for tag in place.saturating_sub(NEAR_TAGS)..tags.rows.len().min(place + NEAR_TAGS) {
        let own = tags.alleles.row(tag);
        let (total, carriers, both) =
            (tags.alleles.columns(), shared_ones(own, own), shared_ones(alleles, own));
        let r2 = Moments::of_bits(total, count, carriers, both).r_squared().unwrap_or(0.0);
        if r2 > best.0 {
            let given =
                [(count - both) as f32 / (total - carriers) as f32, both as f32 / carriers as f32];
            best = (r2, Some((tags.rows[tag], given)));
        }
    }
    best.1
}

struct Scorer<'a> {
    judge: &'a Judge<'a>,
    total: Tally,
}

impl PredictionSink for Scorer<'_> {
    type Part = Tally;

    fn begin(&mut self, _samples: &[String], _chroms: &[&str], _last_bp: u32) -> Result<()> {
        Ok(())
    }

    fn new_part(&self) -> Tally {
        Tally::default()
    }

    fn encode(&self, part: &mut Tally, record: &Predicted) -> Result<()> {
        let Some((contig, first_row)) = record.panel_site else { return Ok(()) };
        for alternate in 0..record.alternates.len() {
            if let Some(site) = self.judge.truth.find((contig, first_row + alternate)) {
                let dosages = record.dosages_of(alternate);
                self.judge.score(part, contig, site, |column| dosages[column]);
            }
        }
        Ok(())
    }

    fn write(&mut self, part: Tally) -> Result<()> {
        self.total.merge(&part);
        Ok(())
    }
}
