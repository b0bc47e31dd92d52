//! Every filter set in one pass over the calls.
//!
//! A marker is counted once at each level, in the cell of the strictest thresholds that it passes.
//! Sums over the cells then give every set. Time is O(markers × (samples + levels) + sets), and
//! memory does not grow with the markers.

use std::sync::{Mutex, PoisonError};

use super::{
    ChoiceOptions, Design, GridOptions, Multifilter, design::Proxies, grid::Grid,
    proxies::Neighbourhoods,
};
use crate::{
    Context, Result,
    calling::{
        CallSink, Called, NO_CALL, Performance, Setting,
        counts::{Counter, DOUBT_UNITS, Rank, Row, add, sum_stricter},
        filter::Likeliest,
    },
    context::lock,
    data::AlignedCalls,
    error::try_filled,
};

/// A thread adds its counts to the cells when it has this many.
const PENDING: usize = 1024;

/// A sink that tries every filter set on a run. The run itself must filter no markers.
pub struct Sweep<'a> {
    options: GridOptions,
    truth: Option<&'a AlignedCalls<'a>>,
    grid: Grid,
    cells: Mutex<Vec<Performance>>,
    markers: u64,
    neighbourhoods: Neighbourhoods,
}

impl<'a> Sweep<'a> {
    /// Fails if a threshold is out of range, or there are too many.
    pub fn new(options: GridOptions, truth: Option<&'a AlignedCalls<'a>>) -> Result<Self> {
        let (grid, cells, neighbourhoods) =
            (Grid::new(&options, 0.0)?, Mutex::default(), Default::default());
        Ok(Self { options, truth, grid, cells, markers: 0, neighbourhoods })
    }

    /// Once the run is over, finds the frontier and the set that gives `design` most power.
    pub fn finish(
        self,
        design: &Design,
        choice: &ChoiceOptions,
        context: &Context,
    ) -> Result<Multifilter> {
        let mut cells = self.cells.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.grid.marker_axes().for_each(|axis| sum_stricter(&mut cells, axis, add));
        let proxies = match &choice.proxy_r2 {
            Some(values) => Proxies::given(values)?,
            None => self.neighbourhoods.proxies(design.frequency, context)?,
        };
        Multifilter::new(self.grid, cells, self.markers, proxies, design, choice, context)
    }

    fn count(&self, part: &Called, context: &Context) -> Result<()> {
        let [confidences, ratios] = [0, 1].map(|filter| {
            Vec::from_iter(self.grid.thresholds[filter].iter().map(|&own| own as f32))
        });
        let tests_hwe = self.grid.thresholds[4] != [0.0];
        let mut counter = Counter::new(part.cohort, self.grid.call_shape());
        let samples = part.signals.samples();
        let mut genotypes = vec![NO_CALL; samples];
        let (mut ranks, mut doubts): (Vec<Rank>, _) = (vec![[0; 2]; samples], vec![0; samples]);
        let mut pending = Vec::with_capacity(PENDING + counter.levels.len());
        for (row, quality) in part.quality().iter().enumerate() {
            for (sample, cell) in part.cells(row).enumerate() {
                let point = Likeliest::of(part.posteriors.probabilities[cell]);
                let confidence = part.posteriors.confidence[cell];
                // Most calls pass every threshold, so the search starts from the strictest.
                let by_confidence = confidences.iter().rposition(|&least| confidence >= least);
                let by_ratio = ratios.iter().rposition(|&least| point.has_ratio(least));
                (genotypes[sample], ranks[sample]) = match by_confidence.zip(by_ratio) {
                    Some((confidence, ratio)) => (point.genotype, [confidence as u8, ratio as u8]),
                    None => (NO_CALL, [0; 2]),
                };
                doubts[sample] = ((1.0 - point.first) * DOUBT_UNITS) as u32;
            }
            let truth = self.truth.map(|truth| truth.row(quality.marker)).unwrap_or_default();
            let kind = part.signals.inheritance[row];
            let calls = Row { kind, genotypes: &genotypes, truth: &truth, doubts: &doubts };
            counter.count(calls, |sample| ranks[sample]);
            if tests_hwe {
                counter.count_founders(calls, |sample| ranks[sample]);
            }
            let mut hwe_p = f64::NAN;
            for (level, counts) in counter.levels.iter().enumerate() {
                if tests_hwe
                    && (level == 0 || counter.founders(level) != counter.founders(level - 1))
                {
                    hwe_p = counter.hwe_p(level);
                }
                if let Some(cell) = self.grid.cell(level, quality.measures(counts, hwe_p)) {
                    pending.push((cell, counts.contribution(true)));
                }
            }
            if pending.len() >= PENDING || row + 1 == part.quality().len() {
                let mut cells = lock(&self.cells);
                pending.drain(..).for_each(|(cell, own)| add(&mut cells[cell], &own));
                drop(cells);
                context.check()?;
            }
        }
        Ok(())
    }
}

impl CallSink for Sweep<'_> {
    fn begin(&mut self, setting: &Setting) -> Result<()> {
        if setting.filters.judges_markers() {
            return Err(crate::Error::usage(
                "filter sets cannot be tried on a run that filters markers",
            ));
        }
        self.grid = Grid::new(&self.options, setting.filters.min_confidence.unwrap_or(0.0))?;
        self.cells = Mutex::new(try_filled(Performance::default(), self.grid.cells())?);
        let attempted =
            setting.inheritance.iter().filter(|&&kind| setting.cohort.attempted(kind) > 0);
        self.markers = attempted.count() as u64;
        self.neighbourhoods = Neighbourhoods::new(setting);
        Ok(())
    }

    fn write(&mut self, _: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        context.map_each(parts, |part| self.count(part, context))?;
        parts.iter().for_each(|part| self.neighbourhoods.add(part));
        Ok(())
    }
}
