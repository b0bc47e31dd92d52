//! Phasing and imputation for any model, from its likelihoods and posteriors alone.
//!
//! Phasing goes along the typed sites twice. At each unphased call it exchanges the sample's two
//! haplotypes from there on if that makes the pair likelier over the nearby sites. The first pass
//! hides the calls that it has not reached.

use std::ops::Range;

use super::{DosageSink, HaplotypeModel, Imputer, Observed, PhasedWindow, TypedWindow};
use crate::{
    Context, Error, Result,
    data::{BitMatrix, Block, Contig, Window, ones, set_bit},
};

/// The typed sites on each side that decide a call's phase.
const PHASING_CONTEXT: usize = 24;

/// A model takes an allele as known or as missing. With these odds of being wrong, it is missing.
const MOST_ODDS: f32 = 0.25;

pub(crate) struct GenericImputer<'a>(pub &'a dyn HaplotypeModel);

struct GenericWindow<'a> {
    model: &'a dyn HaplotypeModel,
    window: &'a TypedWindow,
    observed: Observed,
}

impl Imputer for GenericImputer<'_> {
    fn phase<'a>(
        &'a self,
        window: &'a TypedWindow,
        context: &Context,
    ) -> Result<Box<dyn PhasedWindow + 'a>> {
        let mut observed = Observed {
            sites: (0..window.panel.rows.len()).collect(),
            alleles: window.calls.alleles.clone(),
            missing: window.calls.missing.clone(),
        };
        for call in
            window.soft_calls.iter().filter(|call| call.odds[0].max(call.odds[1]) > MOST_ODDS)
        {
            (0..2).for_each(|side| observed.missing.set(call.site, 2 * call.sample + side, true));
        }
        let mut phased = GenericWindow { model: self.0, window, observed };
        for hide_ahead in [true, false] {
            for site in 0..window.panel.rows.len() {
                phased.settle(site, hide_ahead, context)?;
            }
        }
        Ok(Box::new(phased))
    }
}

/// The word with each pair of columns exchanged whose first is set in `firsts`.
#[inline(always)]
fn exchanged(word: u64, firsts: u64) -> u64 {
    word ^ (3 * ((word ^ word >> 1) & firsts))
}

impl GenericWindow<'_> {
    /// Chooses the phase of every unphased call at one site.
    fn settle(&mut self, site: usize, hide_ahead: bool, context: &Context) -> Result<()> {
        let unphased = &self.window.calls.unphased;
        let columns: Vec<_> = ones(unphased.row(site).iter().copied()).collect();
        if columns.is_empty() {
            return Ok(());
        }
        let near =
            site.saturating_sub(PHASING_CONTEXT)..unphased.rows().min(site + PHASING_CONTEXT);
        let sites: Vec<_> = near.collect();
        // Four columns a sample: its haplotypes as they are, then exchanged from `site` on.
        let trial = |plane: &BitMatrix, hide: bool| {
            let mut trial = BitMatrix::zeros(sites.len(), 4 * columns.len())?;
            for (row, &at) in sites.iter().enumerate() {
                let (own, unphased) = (plane.row(at), unphased.row(at));
                let four = |&first: &usize| {
                    let pair = own[first / 64] >> (first % 64) & 3;
                    let open = unphased[first / 64] >> (first % 64) & 1;
                    let turned = exchanged(pair, open & u64::from(at >= site));
                    pair | turned << 2 | (15 * (open & u64::from(hide && at > site)))
                };
                for (word, firsts) in trial.row_mut(row).iter_mut().zip(columns.chunks(16)) {
                    *word = firsts.iter().rfold(0, |word, first| word << 4 | four(first));
                }
            }
            Ok::<_, Error>(trial)
        };
        let trials = Observed {
            alleles: trial(&self.observed.alleles, false)?,
            missing: trial(&self.observed.missing, hide_ahead)?,
            sites: (0..sites.len()).collect(),
        };
        let near = self.window.panel.select(&sites)?;
        let scores = self.model.log_likelihoods(&near, &trials, context)?;
        let mut turning = vec![0; unphased.stride()];
        for (&first, scores) in columns.iter().zip(scores.as_chunks::<4>().0) {
            set_bit(&mut turning, first, scores[2] + scores[3] > scores[0] + scores[1]);
        }
        for plane in [&mut self.observed.alleles, &mut self.observed.missing] {
            for at in site..unphased.rows() {
                let words = plane.row_mut(at).iter_mut().zip(unphased.row(at)).zip(&turning);
                words.for_each(|((word, open), turning)| *word = exchanged(*word, open & turning));
            }
        }
        Ok(())
    }
}

impl PhasedWindow for GenericWindow<'_> {
    fn haplotypes(&self) -> &Observed {
        &self.observed
    }

    fn prepare(&mut self, _gaps: Range<usize>, _context: &Context) -> Result<()> {
        Ok(())
    }

    fn dosages(
        &self,
        contig: &Contig,
        block: &Block,
        first_row: usize,
        sites: Range<usize>,
        sink: &mut DosageSink,
        context: &Context,
    ) -> Result<()> {
        let typed = &self.window.panel;
        let rows = first_row + sites.start..first_row + sites.end;
        let before = typed.rows.partition_point(|&row| row < rows.start);
        let after = typed.rows.partition_point(|&row| row < rows.end);
        let wanted = before..before + sites.len();

        let total = wanted.end + typed.rows.len() - after;
        let alleles = BitMatrix::zeros(total, contig.haplotypes())?;
        let mut window = Window { rows: Vec::new(), positions_cm: Vec::new(), alleles };
        for index in 0..total {
            let (row, position_cm) = if wanted.contains(&index) {
                let site = sites.start + index - before;
                block.calls.alleles.unpack(site, window.alleles.row_mut(index));
                (first_row + site, contig.position_cm(block.sites.positions_bp()[site]))
            } else {
                let site = if index < before { index } else { after + index - wanted.end };
                window.alleles.row_mut(index).copy_from_slice(typed.alleles.row(site));
                (typed.rows[site], typed.positions_cm[site])
            };
            window.rows.push(row);
            window.positions_cm.push(position_cm);
        }

        let place = |row: &usize| window.rows.partition_point(|other| other < row);
        let observed =
            Observed { sites: typed.rows.iter().map(place).collect(), ..self.observed.clone() };
        let posteriors = self.model.posteriors(&window, &observed, wanted, context)?;
        sites.zip(posteriors.rows()).try_for_each(|(site, row)| sink(site, &mut row.to_vec()))
    }
}
