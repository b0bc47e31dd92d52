//! The power of a case-control study under errors, missing calls and unconverted markers, after
//! Moorhead et al. (2006). Risks multiply, and errors are as likely in either direction.

use crate::{
    Error, Numbers, Result, Table,
    params::{parameters, require_within},
    stats::{AllelicTest, normal_quantile},
};

parameters! {
    /// A case-control study, and the variant that it is to find.
    #[derive(Copy)]
    pub struct Design {
        /// The number of cases.
        cases: f64 = 850.0,
        /// The number of controls.
        controls: f64 = 850.0,
        /// The frequency of the risk allele in the population.
        frequency: f64 = 0.2,
        /// The factor by which each copy of it multiplies the risk.
        relative_risk: f64 = 1.54,
        /// The share of the population that is affected, and that controls are free of; 0 for population controls.
        prevalence: f64 = 0.0,
        /// The level of significance, before it is divided by the tests; 0.05 unless it is set.
        alpha: Option<f64> = None,
        /// The tests to correct for; unless it is set, 10,000, or 1 if alpha is set.
        tests: Option<f64> = None,
        /// The power that sample sizes are to reach.
        target_power: f64 = 0.8,
    }
}

parameters! {
    /// What genotyping loses.
    pub struct Losses {
        /// The chance that one allele is called as the other, about half that of a wrong genotype.
        error: f64 = 0.0,
        /// The share of genotypes that are called at a converted marker.
        call_rate: f64 = 1.0,
        /// The share of markers that are converted.
        conversion: f64 = 1.0,
        /// The r2 of an unconverted marker with its best converted neighbour, or several that are equally likely.
        proxy_r2: Numbers = Numbers(vec![0.0]),
    }
}

impl Design {
    /// The level of significance of one test.
    pub fn level(&self) -> f64 {
        let tests = self.tests.unwrap_or(if self.alpha.is_some() { 1.0 } else { 1e4 });
        self.alpha.unwrap_or(0.05) / tests
    }

    /// The test of the design's variant. It fails if a parameter is out of range.
    pub fn test(&self) -> Result<AllelicTest> {
        require_within("frequency", self.frequency, 1e-9..=0.999_999_999)?;
        let test = self.tester()?;
        let mean_risk = 1.0 + self.frequency * (self.relative_risk - 1.0);
        let highest = self.relative_risk.max(1.0) / mean_risk;
        if self.prevalence * highest * highest > 1.0 {
            return Err(Error::usage(
                "with this prevalence and relative_risk, a genotype's risk is over 1; lower one of them",
            ));
        }
        Ok(test(self.frequency))
    }

    /// Makes the test of a risk allele of any frequency.
    pub(super) fn tester(&self) -> Result<impl Fn(f64) -> AllelicTest + Sync + use<>> {
        let &Self { cases, controls, relative_risk, prevalence, .. } = self;
        require_within("cases", cases, 1.0..=1e10)?;
        require_within("controls", controls, 1.0..=1e10)?;
        require_within("relative_risk", relative_risk, 1e-3..=1e3)?;
        require_within("prevalence", prevalence, 0.0..=0.99)?;
        require_within("tests", self.tests.unwrap_or(1.0), 1.0..=1e15)?;
        require_within("target_power", self.target_power, 0.1..=0.999_999)?;
        if !(1e-200..=0.5).contains(&self.alpha.unwrap_or(0.05)) {
            return Err(Error::usage("parameter alpha must be above 0 and at most 0.5"));
        }
        let critical_z = -normal_quantile(self.level() / 2.0);
        Ok(move |p: f64| {
            let in_cases = p * relative_risk / (p * relative_risk + 1.0 - p);
            let in_controls = ((p - prevalence * in_cases) / (1.0 - prevalence)).clamp(0.0, 1.0);
            AllelicTest::new([cases, controls], [in_cases, in_controls], critical_z)
        })
    }
}

/// How well unconverted markers are stood in for: values of r², each with its chance.
#[derive(Clone, Debug, Default)]
pub(super) struct Proxies(pub Vec<(f64, f64)>);

impl Proxies {
    pub fn given(values: &Numbers) -> Result<Self> {
        values.0.iter().try_for_each(|&r2| require_within("proxy_r2", r2, 0.0..=1.0))?;
        Ok(Self(values.0.iter().map(|&r2| (r2, 1.0 / values.0.len() as f64)).collect()))
    }

    pub fn power(&self, test: &AllelicTest, efficiency: f64) -> f64 {
        self.0.iter().map(|(r2, chance)| chance * test.power(r2 * efficiency)).sum()
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, (r2, chance)| sum + r2 * chance)
    }
}

/// The least factor on the samples at which a rising `power` reaches `target`; NaN if none does.
fn factor_for(target: f64, power: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (-40.0, 40.0);
    if power(libm::exp(high)) < target {
        return f64::NAN;
    }
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        *if power(libm::exp(middle)) < target { &mut low } else { &mut high } = middle;
    }
    libm::exp(high)
}

/// A row for each scenario: frequency, relative_risk, cases, controls, alpha (of one test), error,
/// call_rate, conversion, r2 (of called with true alleles), power (the mean over converted and
/// unconverted markers), samples_needed (cases and controls together, for the target power), and
/// inflation (of that number over perfect genotyping).
pub fn power_table(scenarios: &[(Design, Losses)]) -> Result<Table> {
    const COLUMNS: [&str; 12] = [
        "frequency",
        "relative_risk",
        "cases",
        "controls",
        "alpha",
        "error",
        "call_rate",
        "conversion",
        "r2",
        "power",
        "samples_needed",
        "inflation",
    ];
    let row = |(design, losses): &(Design, Losses)| {
        let &Losses { error, call_rate, conversion, .. } = losses;
        require_within("error", error, 0.0..=0.5)?;
        require_within("call_rate", call_rate, 0.0..=1.0)?;
        require_within("conversion", conversion, 0.0..=1.0)?;
        let (test, proxies) = (design.test()?, Proxies::given(&losses.proxy_r2)?);
        let r2 = test.r_squared(error);
        let power = |factor: f64| {
            let efficiency = factor * r2 * call_rate;
            conversion * test.power(efficiency)
                + (1.0 - conversion) * proxies.power(&test, efficiency)
        };
        let &Design { frequency, relative_risk, cases, controls, target_power, .. } = design;
        let needed = (cases + controls) * factor_for(target_power, power);
        let inflation = needed / test.samples_for(target_power, 1.0);
        Ok([
            frequency,
            relative_risk,
            cases,
            controls,
            design.level(),
            error,
            call_rate,
            conversion,
            r2,
            power(1.0),
            needed,
            inflation,
        ])
    };
    let rows = scenarios.iter().map(row).collect::<Result<Vec<_>>>()?;
    Ok(COLUMNS.into_iter().enumerate().fold(Table::new(), |table, (column, name)| {
        let values = rows.iter().map(|row| row[column]);
        match name {
            "cases" | "controls" => table.integer(name, values.map(|own| own.round() as i64)),
            _ => table.real(name, values),
        }
    }))
}
