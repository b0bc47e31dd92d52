//! Gibbs sampling of the phase of every sample in one window.
//!
//! In each round, every sample is drawn again from the others' haplotypes of the round before, so
//! samples are independent within a round. Samples that share a haplotype soon copy one another's
//! errors and then keep them. So there are several short runs from different first guesses, and the
//! order of each two neighbouring heterozygotes is settled by its mean probability over all of them.

use rand::{RngExt, seq::SliceRandom};

use super::{
    PhaseOptions,
    guess::guess,
    mosaics::{self, Mosaics},
    neighbours::Neighbours,
    rates::{Evidence, Rates},
    steps::Steps,
};
use crate::{
    Context, Random, Result,
    context::lock,
    data::{BitMatrix, Calls, Contig, bit, ones, set_bit},
    haplotype::li_stephens::{
        phase::{self, Phasing, Sample},
        refine::{self, Draw, Refiner},
    },
};

/// The samples that the rates are learned from in each round.
const WATCHED: usize = 32;

/// The most templates of the diploid model, whose cost is their square.
const PAIRED_TEMPLATES: usize = 64;

/// A window's haplotypes, with one row for each of a sample's two columns.
pub struct Haplotypes {
    pub alleles: BitMatrix,
    /// Set where the allele was filled.
    pub missing: BitMatrix,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// The first of a run, which is still too near the guess to count.
    Settling,
    Counted,
    /// The last of all: the phase is final, and only missing calls change.
    Filling,
}

/// Where one sample stands.
struct State {
    phasing: Phasing,
    /// For each site with a missing allele, the probability of ALT on each haplotype.
    filled: Vec<[f32; 2]>,
    /// For each unphased call, the votes that it is turned like the differing call before it.
    links: Vec<f32>,
    /// For each site with a missing allele, the votes for 0, 1 and 2 ALT alleles.
    genotypes: Vec<[f32; 3]>,
    random: Random,
}

/// The sites where a sample has a missing allele.
fn sites_to_fill(sample: Sample) -> impl Iterator<Item = usize> {
    ones(sample.missing[0].iter().zip(sample.missing[1]).map(|(a, b)| a | b))
}

impl State {
    fn new(sample: Sample, random: Random) -> Self {
        Self {
            phasing: Vec::new(),
            filled: Vec::new(),
            links: vec![0.0; ones(sample.unphased.iter().copied()).count()],
            genotypes: vec![[0.0; 3]; sites_to_fill(sample).count()],
            random,
        }
    }

    fn start_from(&mut self, sample: Sample, guessed: [&[u64]; 2]) {
        let words = sample.alleles[0].iter().zip(guessed[0]).zip(sample.unphased);
        self.phasing = words.map(|((typed, own), unphased)| (typed ^ own) & unphased).collect();
        let alleles = |site: usize| guessed.map(|row| f32::from(bit(row, site)));
        self.filled = sites_to_fill(sample).map(alleles).collect();
    }

    /// Counts a sweep, which exchanged the unphased calls with these `chances`.
    fn vote(&mut self, sample: Sample, chances: &[f32]) {
        let (mut links, mut sign) = (self.links.iter_mut().zip(chances), 1.0);
        for site in ones(sample.differing()) {
            if let Some((link, chance)) = bit(sample.unphased, site).then(|| links.next()).flatten()
            {
                *link += sign * (1.0 - 2.0 * chance);
            }
            sign = if bit(&self.phasing, site) { -1.0 } else { 1.0 };
        }
        for (votes, [a, b]) in self.genotypes.iter_mut().zip(&self.filled) {
            let own = [(1.0 - a) * (1.0 - b), a + b - 2.0 * a * b, a * b];
            *votes = [0, 1, 2].map(|count| votes[count] + own[count]);
        }
    }

    fn settle_phase(&mut self, sample: Sample) {
        let (mut links, mut exchanged) = (self.links.iter(), false);
        for site in ones(sample.differing()) {
            exchanged = bit(sample.unphased, site)
                && exchanged != links.next().is_some_and(|&link| link < 0.0);
            set_bit(&mut self.phasing, site, exchanged);
        }
    }

    fn settle_missing_calls(&mut self, diploid: bool) {
        for (filled, &[none, one, two]) in self.filled.iter_mut().zip(&self.genotypes) {
            let first = filled[0] > filled[1];
            let alleles =
                if diploid && one > none.max(two) { [first, !first] } else { [two > none; 2] };
            *filled = alleles.map(f32::from);
        }
    }
}

#[derive(Default)]
struct Scratch {
    mosaics: mosaics::Scratch,
    phase: phase::Scratch,
    refine: refine::Scratch,
}

pub struct Sampler<'a> {
    /// The alleles, missing flags and unphased flags as typed, with one row a column.
    typed: [BitMatrix; 3],
    contig: &'a Contig,
    positions_cm: &'a [f64],
    options: &'a PhaseOptions,
    rates: Rates,
    current: Haplotypes,
    /// The rows that are haplotypes, in a random order.
    present: Vec<u32>,
    rounds_done: usize,
}

impl<'a> Sampler<'a> {
    /// Phases and fills `calls`, which have a row for each of `positions_cm`.
    pub fn run(
        contig: &'a Contig,
        calls: &Calls<BitMatrix>,
        positions_cm: &'a [f64],
        options: &'a PhaseOptions,
        context: &Context,
    ) -> Result<Haplotypes> {
        let (alleles, missing) = (calls.alleles.transposed()?, calls.missing.transposed()?);
        let current = Haplotypes { alleles: alleles.clone(), missing: missing.clone() };
        if positions_cm.is_empty() {
            return Ok(current);
        }
        let mut sampler = Self {
            typed: [alleles, missing, calls.unphased.transposed()?],
            contig,
            positions_cm,
            options,
            rates: Rates::start(positions_cm, contig.haplotypes()),
            current,
            present: contig.slots().into_iter().map(|row| row as u32).collect(),
            rounds_done: 0,
        };
        let guesses = context.map(options.panel_runs, |run| {
            let mut present = sampler.present.clone();
            present.shuffle(&mut context.random("panel guess", run as u64));
            guess(calls, &present, run % 2 == 1, context)?.transposed()
        })?;
        let mut states = context.map(calls.alleles.columns() / 2, |index| {
            Ok(State::new(sampler.sample(index), context.random("panel", index as u64)))
        })?;
        for guessed in guesses {
            for (index, state) in states.iter_mut().enumerate() {
                let rows = [0, 1].map(|side| guessed.row(2 * index + side));
                state.start_from(sampler.sample(index), rows);
            }
            for round in 0..options.panel_rounds {
                sampler.write(&states, context)?;
                let round = if round == 0 { Round::Settling } else { Round::Counted };
                sampler.draw_all(&mut states, round, context)?;
            }
        }
        sampler.write(&states, context)?;
        for (index, state) in states.iter_mut().enumerate() {
            state.settle_phase(sampler.sample(index));
        }
        sampler.draw_all(&mut states, Round::Filling, context)?;
        for (index, state) in states.iter_mut().enumerate() {
            state.settle_missing_calls(contig.ploidy(index) == 2);
        }
        sampler.write(&states, context)?;
        Ok(sampler.current)
    }

    fn sample(&self, index: usize) -> Sample<'_> {
        Sample::of(self.typed.each_ref(), index)
    }

    /// Makes the current haplotypes those that the states stand for.
    fn write(&mut self, states: &[State], context: &Context) -> Result<()> {
        for (index, state) in states.iter().enumerate() {
            context.check()?;
            let sample = Sample::of(self.typed.each_ref(), index);
            for side in 0..2 {
                let mut haplotype = sample.haplotype(&state.phasing, side);
                for (site, alt) in sites_to_fill(sample).zip(&state.filled) {
                    if bit(&haplotype.missing, site) {
                        set_bit(&mut haplotype.alleles, site, alt[side] > 0.5);
                    }
                }
                self.current.alleles.row_mut(2 * index + side).copy_from_slice(&haplotype.alleles);
                self.current.missing.row_mut(2 * index + side).copy_from_slice(&haplotype.missing);
            }
        }
        Ok(())
    }

    fn draw_all(&mut self, states: &mut [State], round: Round, context: &Context) -> Result<()> {
        self.rounds_done += 1;
        let random = &mut context.random("panel round", self.rounds_done as u64);
        self.present.shuffle(random);
        let (alleles, present) = (&self.current.alleles, &self.present[..]);
        let neighbours = Neighbours::sort(alleles, present, self.rounds_done % 2 == 1, context)?;
        let mosaics = Mosaics { alleles, present, neighbours: &neighbours, simd: context.simd() };
        let every = states.len().div_ceil(WATCHED);
        let watched = random.random_range(0..every as u32) as usize;
        let states: Vec<_> = states.iter_mut().map(std::sync::Mutex::new).collect();
        let evidence = context.map_with(states.len(), Scratch::default, |scratch, index| {
            let turn = Turn { index, round, watched: index % every == watched };
            let evidence =
                self.draw(turn, &mut lock(&states[index]), &mosaics, scratch, context)?;
            context.advance(1).map(|()| evidence)
        })?;
        self.rates.update(self.positions_cm, &Vec::from_iter(evidence.into_iter().flatten()));
        Ok(())
    }

    fn draw(
        &self,
        Turn { index, round, watched }: Turn,
        state: &mut State,
        mosaics: &Mosaics,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<Option<Evidence>> {
        let sample = self.sample(index);
        let moves = round != Round::Filling && !state.links.is_empty();
        if !moves && !watched && state.filled.is_empty() {
            return Ok(None);
        }
        // A sweep cannot exchange the haplotypes before a call whose phase is given, so it would stick.
        let afresh = moves && sample.has_given_phase();
        let count =
            self.options.panel_templates.min(if afresh { PAIRED_TEMPLATES } else { usize::MAX });
        let own = 2 * index..2 * index + self.contig.ploidy(index);
        let thinning = (round != Round::Filling).then(|| state.random.random());
        let templates = mosaics.build(own, count, thinning, &mut scratch.mosaics)?;
        let steps = Steps::new(sample, &templates, &self.rates, context.simd())?;
        let (Steps { track, states, sites, .. }, calls) = (&steps, steps.sample());
        let mut phasing = match afresh {
            true => phase::draw_among(track, states, calls, &mut state.random, &mut scratch.phase),
            false => steps.gather(&state.phasing),
        };

        let mut evidence = watched.then(Evidence::default);
        let mut unfilled = sites_to_fill(sample).zip(&mut state.filled).peekable();
        let draw = if moves { Draw::Sharpened } else { Draw::Nothing };
        let refiner = Refiner { track, states, sample: calls, sites: 0..sites.len(), draw };
        let chances = refiner.sweep(
            &mut phasing,
            &mut state.random,
            &mut scratch.refine,
            |step, gaps, phasing, crossed| {
                let next = sites.get(step).copied().unwrap_or(usize::MAX);
                while let Some((site, alt)) = unfilled.next_if(|&(site, _)| site <= next) {
                    let switches = track.switches_around(step, self.rates.places[site]);
                    *alt = gaps.map(|gap| gap.carries(switches, templates.row(site)).0);
                }
                if let Some(evidence) = evidence.as_mut().filter(|_| step < sites.len()) {
                    let [a, b] = calls.call(step);
                    let alleles = if bit(phasing, step) == crossed { [a, b] } else { [b, a] };
                    evidence.add(&steps, step, gaps, alleles);
                }
            },
        );
        drop(unfilled);
        steps.scatter(&phasing, &mut state.phasing);
        if round != Round::Settling {
            state.vote(sample, &chances);
        }
        Ok(evidence)
    }
}

/// One sample's part in a round.
#[derive(Clone, Copy)]
struct Turn {
    index: usize,
    round: Round,
    watched: bool,
}
