//! What each filter set gives, which sets no other beats, and which gives a study most power.
//!
//! As in Moorhead et al. (2006), power is found in each bin of marker confidence from that bin's
//! own call rate and errors. The paper then chooses by eye. Ours is the mean over all markers that
//! does so here, in which an unconverted marker has the power of a proxy.

use super::{Design, design::Proxies, grid::Grid};
use crate::{
    Context, Error, Numbers, Result, Table,
    calling::{
        FilterSet, Performance,
        counts::{DOUBT_UNITS, add, share},
        filter::FILTERS,
    },
    error::bail,
    params::{parameters, require_within},
    stats::AllelicTest,
};

/// Wrong alleles for each that a trio shows.
const ERRORS_PER_MENDELIAN: f64 = 3.0;

parameters! {
    /// How a filter set is chosen.
    pub struct ChoiceOptions {
        /// What measures errors: truth, trios, replicates or probabilities; unless it is set, the first that there is.
        error_from: Option<Evidence> = None,
        /// The r2 of an unconverted marker with its best neighbour, or several; measured unless it is set.
        proxy_r2: Option<Numbers> = None,
        /// The most accurate set is recommended among those that lack at most this share of the best power.
        tolerance: f64 = 0.001,
    }
}

impl ChoiceOptions {
    /// Fails if a parameter is out of range.
    pub fn check(&self) -> Result<()> {
        self.proxy_r2.as_ref().map(Proxies::given).transpose()?;
        require_within("tolerance", self.tolerance, 0.0..=1.0)
    }
}

/// What the rate of wrong alleles is measured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Evidence {
    /// Known genotypes: a wrong call has one wrong allele of two.
    Truth,
    /// Three times the Mendelian discordance.
    Trios,
    /// A discordant pair has one wrong allele of four.
    Replicates,
    /// The errors that the caller's own probabilities admit.
    Probabilities,
}

impl Evidence {
    /// Its value as a parameter.
    pub fn name(self) -> &'static str {
        ["truth", "trios", "replicates", "probabilities"][self as usize]
    }

    /// The share of wrong alleles, if anything measures it.
    fn error(self, own: &Performance) -> Option<f64> {
        let error = match self {
            Self::Truth => share(own.wrong, own.compared) / 2.0,
            Self::Trios => {
                ERRORS_PER_MENDELIAN * share(own.mendelian_errors, own.child_chromosomes)
            }
            Self::Replicates => share(own.replicate_errors, own.replicate_pairs) / 4.0,
            Self::Probabilities => share(own.doubt, own.called) / f64::from(DOUBT_UNITS) / 2.0,
        };
        (!error.is_nan()).then(|| error.min(0.5))
    }
}

/// What one filter set gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its place among the sets, from 0.
    pub number: usize,
    /// Its thresholds.
    pub filters: FilterSet,
    /// What `call` gives with them.
    pub performance: Performance,
    /// The share of wrong alleles; NaN if nothing measures it.
    pub error: f64,
    /// The mean power over all markers.
    pub power: f64,
    /// Whether no other set is as good in conversion, call rate and error, and better in one.
    pub frontier: bool,
}

/// The converted markers of one set whose marker confidence lies in one range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bin {
    /// The least marker confidence in it. It ends where the next begins.
    pub confidence: f64,
    /// Its counts.
    pub performance: Performance,
    /// Its share of wrong alleles, or that of the set if nothing in the bin measures it.
    pub error: f64,
    /// The power at one of its markers.
    pub power: f64,
    /// The cases and controls that reach the target power there.
    pub samples_needed: f64,
}

/// Every filter set on one clustering.
pub struct Multifilter {
    /// Each set, from the mildest.
    pub outcomes: Vec<Outcome>,
    /// The study that they were judged for.
    pub design: Design,
    /// What measured their errors.
    pub evidence: Evidence,
    recommended: usize,
    test: AllelicTest,
    proxies: Proxies,
    grid: Grid,
    cells: Vec<Performance>,
}

impl Multifilter {
    pub(super) fn new(
        grid: Grid,
        cells: Vec<Performance>,
        markers: u64,
        proxies: Proxies,
        design: &Design,
        choice: &ChoiceOptions,
        context: &Context,
    ) -> Result<Self> {
        choice.check()?;
        let total = |number: usize| {
            let mut total = Performance::default();
            cells[grid.cells_of(number)].iter().for_each(|bin| add(&mut total, bin));
            Performance { markers, ..total }
        };
        let totals: Vec<_> = (0..grid.sets()).map(total).collect();
        if totals.iter().all(|own| own.converted == 0) {
            bail!("no filter set converts a marker; try milder thresholds");
        }
        let measures = |evidence: &Evidence| totals.iter().any(|own| evidence.error(own).is_some());
        let evidence = match choice.error_from {
            Some(asked) if !measures(&asked) => {
                return Err(Error::usage(format!(
                    "error_from is {0}, but no call has {0} to check it",
                    asked.name()
                )));
            }
            Some(asked) => asked,
            None => [Evidence::Truth, Evidence::Trios, Evidence::Replicates]
                .into_iter()
                .find(measures)
                .unwrap_or(Evidence::Probabilities),
        };
        let (design, test, outcomes) = (*design, design.test()?, Vec::new());
        let mut own =
            Self { outcomes, design, evidence, recommended: 0, test, proxies, grid, cells };
        let outcome = |(number, performance): (usize, Performance)| {
            let (filters, error) =
                (own.grid.filters(number), evidence.error(&performance).unwrap_or(f64::NAN));
            let outcome =
                Outcome { number, filters, performance, error, power: 0.0, frontier: false };
            Outcome { power: own.power(&outcome, &test), ..outcome }
        };
        own.outcomes = totals.into_iter().enumerate().map(outcome).collect();
        mark_frontier(&mut own.outcomes, context)?;

        let frontier = || own.outcomes.iter().filter(|own| own.frontier);
        let least = frontier().map(|own| own.power).fold(0.0, f64::max) * (1.0 - choice.tolerance);
        let chosen = frontier()
            .filter(|own| own.power >= least)
            .min_by(|a, b| a.error.total_cmp(&b.error).then(b.power.total_cmp(&a.power)));
        own.recommended = chosen.map_or(0, |own| own.number);
        Ok(own)
    }

    /// The set that is best for the design.
    pub fn recommended(&self) -> &Outcome {
        &self.outcomes[self.recommended]
    }

    /// Lines for a person: the recommended set, and what it gives.
    pub fn notes(&self) -> Vec<String> {
        let (set, design) = (self.recommended(), &self.design);
        let settings: Vec<_> =
            set.filters.named().map(|(key, value)| format!("{key}={value}")).collect();
        vec![
            format!(
                "tried {} filter sets, of which {} are on the frontier; errors are measured by {}",
                self.outcomes.len(),
                self.outcomes.iter().filter(|own| own.frontier).count(),
                self.evidence.name()
            ),
            format!("recommended set {}: {}", set.number + 1, settings.join(" ")),
            set.performance.to_string(),
            format!(
                "mean power {:.2}% ({:.2}% if perfect) with {} cases, {} controls, frequency {}, relative risk {} and p < {:.1e}",
                100.0 * set.power,
                100.0 * self.test.power(1.0),
                design.cases,
                design.controls,
                design.frequency,
                design.relative_risk,
                design.level()
            ),
        ]
    }

    /// The mean r² of an unconverted marker with its proxy; 0 if none is assumed.
    pub fn mean_proxy_r2(&self) -> f64 {
        self.proxies.mean()
    }

    /// The test of the design's variant.
    pub fn test(&self) -> &AllelicTest {
        &self.test
    }

    fn error_within(&self, part: &Performance, set: &Outcome) -> f64 {
        let measured = self.evidence.error(part).or(Some(set.error).filter(|own| !own.is_nan()));
        measured.or(Evidence::Probabilities.error(part)).unwrap_or(0.5)
    }

    /// A set's mean power over all markers, in this or any other test.
    pub fn power(&self, set: &Outcome, test: &AllelicTest) -> f64 {
        let total = &set.performance;
        if total.converted == 0 {
            return 0.0;
        }
        let efficiency =
            |part: &Performance| test.r_squared(self.error_within(part, set)) * part.call_rate();
        let bins =
            self.cells[self.grid.cells_of(set.number)].iter().filter(|own| own.converted > 0);
        let direct: f64 = bins.map(|own| own.converted as f64 * test.power(efficiency(own))).sum();
        // The proxy must be converted itself.
        let by_proxy = total.conversion() * self.proxies.power(test, efficiency(total));
        (direct + (total.markers - total.converted) as f64 * by_proxy) / total.markers as f64
    }

    /// The bins of a set that have markers, from the most confident.
    pub fn bins(&self, set: &Outcome) -> Vec<Bin> {
        let cells = self.cells[self.grid.cells_of(set.number)].iter().rev();
        let bins = cells.zip(self.grid.bin_starts.iter().rev()).filter(|own| own.0.converted > 0);
        let bin = |(&performance, &confidence): (&Performance, &f64)| {
            let error = self.error_within(&performance, set);
            let efficiency = self.test.r_squared(error) * performance.call_rate();
            let samples_needed = self.test.samples_for(self.design.target_power, efficiency);
            Bin {
                confidence,
                performance,
                error,
                power: self.test.power(efficiency),
                samples_needed,
            }
        };
        bins.map(bin).collect()
    }

    /// A row for each set that is `wanted`: set (from 1), its thresholds, conversion, call_rate,
    /// mendelian_concordance, replicate_concordance, truth_concordance, error, power, frontier,
    /// recommended, and the counts behind the rates.
    pub fn table(&self, wanted: impl Fn(&Outcome) -> bool) -> Table {
        let sets: Vec<_> = self.outcomes.iter().filter(|own| wanted(own)).collect();
        let (sets, performances) = (sets.iter(), sets.iter().map(|own| &own.performance));
        let table = Table::new().integer("set", sets.clone().map(|own| own.number + 1));
        let table = FILTERS.into_iter().enumerate().fold(table, |table, (filter, name)| {
            table.real(name, sets.clone().map(|own| own.filters.values()[filter]))
        });
        let table = Performance::rates(table, performances.clone())
            .real("truth_concordance", performances.clone().map(Performance::truth_concordance))
            .real("error", sets.clone().map(|own| own.error))
            .real("power", sets.clone().map(|own| own.power))
            .integer("frontier", sets.clone().map(|own| own.frontier))
            .integer("recommended", sets.map(|own| own.number == self.recommended));
        Performance::counts(table, performances)
    }

    /// A row for each bin of each set that is `wanted`: set, marker_confidence (where the bin
    /// starts), markers, call_rate, mendelian_concordance, replicate_concordance, error, power,
    /// samples_needed.
    pub fn bin_table(&self, wanted: impl Fn(&Outcome) -> bool) -> Table {
        let sets = self.outcomes.iter().filter(|own| wanted(own));
        let rows: Vec<_> =
            sets.flat_map(|set| self.bins(set).into_iter().map(|bin| (set.number, bin))).collect();
        let bins = || rows.iter().map(|row| &row.1);
        Table::new()
            .integer("set", rows.iter().map(|row| row.0 + 1))
            .real("marker_confidence", bins().map(|own| own.confidence))
            .integer("markers", bins().map(|own| own.performance.converted))
            .real("call_rate", bins().map(|own| own.performance.call_rate()))
            .real(
                "mendelian_concordance",
                bins().map(|own| own.performance.mendelian_concordance()),
            )
            .real(
                "replicate_concordance",
                bins().map(|own| own.performance.replicate_concordance()),
            )
            .real("error", bins().map(|own| own.error))
            .real("power", bins().map(|own| own.power))
            .real("samples_needed", bins().map(|own| own.samples_needed))
    }
}

/// In falling order of merit, a set can only be beaten by one before it that is on the frontier.
fn mark_frontier(outcomes: &mut [Outcome], context: &Context) -> Result<()> {
    let measured = outcomes.iter().filter(|own| !own.error.is_nan());
    let mut merits: Vec<_> = measured
        .map(|own| {
            ([own.performance.conversion(), own.performance.call_rate(), -own.error], own.number)
        })
        .collect();
    merits.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(std::cmp::Ordering::Equal));
    let mut frontier: Vec<[f64; 3]> = Vec::new();
    for equal in merits.chunk_by(|a, b| a.0 == b.0) {
        context.check()?;
        let [_, call_rate, accuracy] = equal[0].0;
        if !frontier.iter().any(|other| other[1] >= call_rate && other[2] >= accuracy) {
            frontier.push(equal[0].0);
            equal.iter().for_each(|own| outcomes[own.1].frontier = true);
        }
    }
    Ok(())
}
