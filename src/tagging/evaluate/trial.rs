//! The accuracy of a design, from making it again without some samples and predicting those.

use rand::{RngExt, seq::SliceRandom};

use super::{scores::dosage_r2, truth::Truth};
use crate::{
    Context, Model, Result,
    data::{Genotypes, bit},
    error::bail,
    haplotype::ImputeOptions,
    prediction::{PredictOptions, Predicted, PredictionSink, predict},
    stats::Moments,
    tagging::{HeldOut, Limit, Part, Plan, inputs::Populations},
};

const MOST_SAMPLES: usize = 500;

/// Where assays may fail, the accuracy is pooled over this many draws of the ones that do.
const FAILURE_ROUNDS: u64 = 4;

/// A panel in two parts, each with its share of every population.
pub struct Trial {
    /// The model of the samples that are kept.
    model: Model,
    kept: Option<Populations>,
    genotypes: Genotypes,
    /// The population of each held-out sample, which is 0 if there are none.
    groups: Vec<usize>,
}

impl Trial {
    pub fn new(plan: &Plan, share: f64, context: &Context) -> Result<Self> {
        let (panel, populations) = (plan.model.panel(), plan.populations.as_ref());
        let group = |sample: usize| populations.map_or(Some(0), |own| own.of_sample[sample]);
        let mut samples: Vec<_> =
            (0..panel.samples().len()).filter(|&sample| group(sample).is_some()).collect();
        samples.shuffle(&mut context.random("trial", 0));
        samples.sort_by_key(|&sample| group(sample));
        let most = MOST_SAMPLES.div_ceil(populations.map_or(1, |own| own.names.len()));
        let mut held_out = Vec::new();
        for own in samples.chunk_by(|&a, &b| group(a) == group(b)) {
            let count = ((share * own.len() as f64).round() as usize).clamp(1, most);
            held_out.extend(&own[..count.min(own.len() - 1)]);
        }
        if held_out.is_empty() {
            bail!("the panel has one sample, or one in each population, so none can be held out");
        }
        held_out.sort_unstable();
        let kept: Vec<_> = (0..panel.samples().len())
            .filter(|sample| held_out.binary_search(sample).is_err())
            .collect();
        let genotypes = Genotypes::read(&mut panel.samples_source(&held_out), Vec::new(), context)?;
        Ok(Self {
            model: plan.model.for_samples(&kept, context)?,
            kept: populations.map(|populations| populations.subset(&kept)),
            genotypes,
            groups: held_out.into_iter().filter_map(group).collect(),
        })
    }

    /// The plan of the whole panel, for the samples that are kept and another budget.
    pub fn plan<'a>(&'a self, whole: &Plan<'a>, limit: Limit) -> Plan<'a> {
        Plan { model: &self.model, limit, populations: self.kept.clone(), ..*whole }
    }

    /// The accuracy of these parts and sites as tags, over all samples and then in each population.
    pub fn accuracy(
        &self,
        plan: &Plan,
        tags: &[(usize, usize)],
        context: &Context,
    ) -> Result<Vec<HeldOut>> {
        let truth = Truth::new(self.model.panel(), &self.genotypes, context)?;
        let names = self.kept.as_ref().map_or(&[][..], |populations| &populations.names);
        let total = vec![Moments::default(); names.len().max(1)];
        let mut scorer = Scorer { truth: &truth, parts: plan.parts, groups: &self.groups, total };
        let success = |&(part, site): &(usize, usize)| plan.parts[part].terms[site].success;
        for round in 0..if tags.iter().any(|tag| success(tag) < 1.0) { FAILURE_ROUNDS } else { 1 } {
            let place = |tag: &(usize, usize)| {
                let (contig, row) = (plan.parts[tag.0].contig, plan.parts[tag.0].rows[tag.1]);
                let luck: f32 = context
                    .random("trial failures", round << 60 ^ (contig as u64) << 36 ^ row as u64)
                    .random();
                (luck < success(tag) && truth.find((contig, row)).is_some())
                    .then_some((contig, row))
            };
            let mut working: Vec<_> = tags.iter().filter_map(place).collect();
            working.sort_unstable();
            if !working.is_empty() {
                let (typed, options) =
                    (truth.typed(&working, false, context)?, PredictOptions::default());
                predict(
                    &self.model,
                    &typed,
                    &options,
                    &ImputeOptions::default(),
                    &mut scorer,
                    context,
                )?;
            }
            // A contig without tags has no records, and is predicted by its allele frequencies.
            let mut untagged = scorer.new_part();
            for part in
                plan.parts.iter().filter(|part| working.iter().all(|tag| tag.0 != part.contig))
            {
                for &row in &part.rows {
                    scorer.score(&mut untagged, (part.contig, row), None);
                }
            }
            scorer.write(untagged)?;
        }

        let row = |population: &str, samples: usize, moments: &Moments| HeldOut {
            population: population.to_owned(),
            samples,
            r2: dosage_r2(moments),
        };
        let mut all = Moments::default();
        scorer.total.iter().for_each(|own| all.merge(own));
        let size = |group: usize| self.groups.iter().filter(|&&own| own == group).count();
        let each = names
            .iter()
            .enumerate()
            .map(|(group, name)| row(name, size(group), &scorer.total[group]));
        Ok(std::iter::once(row("all", self.groups.len(), &all)).chain(each).collect())
    }
}

struct Scorer<'a> {
    truth: &'a Truth<'a>,
    parts: &'a [Part],
    groups: &'a [usize],
    total: Vec<Moments>,
}

impl Scorer<'_> {
    fn score(
        &self,
        sums: &mut [Moments],
        (contig, row): (usize, usize),
        dosages: Option<&[f32]>,
    ) -> Option<()> {
        let part =
            &self.parts[self.parts.binary_search_by_key(&contig, |part| part.contig).ok()?];
        let weight = part.terms[part.rows.binary_search(&row).ok()?].weight;
        let site = self.truth.find((contig, row))?;
        let calls = self.truth.calls(contig, site);
        let frequency = self.truth.frequency(contig, site);
        let minor = |alt: f32| f64::from(if frequency > 0.5 { 1.0 - alt } else { alt });
        for (first, &group) in (0..).step_by(2).zip(self.groups) {
            let columns = first..first + 2 - usize::from(bit(&calls.haploid, first));
            let truth =
                columns.clone().map(|column| minor(u8::from(bit(&calls.alleles, column)).into()));
            let guess = columns.map(|column| minor(dosages.map_or(frequency, |own| own[column])));
            sums[group].add_weighted(truth.sum(), guess.sum(), weight.into());
        }
        Some(())
    }
}

impl PredictionSink for Scorer<'_> {
    type Part = Vec<Moments>;

    fn begin(&mut self, _samples: &[String], _chroms: &[&str], _last_bp: u32) -> Result<()> {
        Ok(())
    }

    fn new_part(&self) -> Self::Part {
        vec![Moments::default(); self.total.len()]
    }

    fn encode(&self, part: &mut Self::Part, record: &Predicted) -> Result<()> {
        let Some((contig, first_row)) = record.panel_site else { return Ok(()) };
        for alternate in 0..record.alternates.len() {
            self.score(part, (contig, first_row + alternate), Some(record.dosages_of(alternate)));
        }
        Ok(())
    }

    fn write(&mut self, part: Self::Part) -> Result<()> {
        self.total.iter_mut().zip(&part).for_each(|(total, own)| total.merge(own));
        Ok(())
    }
}
