//! Filter sets, power and concordance as names and parameters.

use crate::{
    Context, Error, Numbers, Parameter, Parameters, Params, Registry, Result, Table,
    calling::{
        Batch, CallOptions, CallSink,
        study::{
            AgreementOptions, ChoiceOptions, Comparison, Design, GridOptions, Losses, Study,
            Surveyor, Sweep, power_table,
        },
    },
    data::{Assay, CallSet},
};

/// The most rows that lists of parameters may make, without call sets and with them.
const MOST_SCENARIOS: [usize; 2] = [100_000, 200];

/// Call sets are compared at these relative risks, as in the M³ paper, unless others are set.
const RELATIVE_RISKS: [f64; 6] = [1.5, 2.0, 2.5, 3.0, 3.5, 4.0];

fn multifilter_parameters() -> Vec<Parameter> {
    let grid = GridOptions::describe();
    [grid, Design::describe(), ChoiceOptions::describe(), AgreementOptions::describe()].concat()
}

fn power_parameters() -> Vec<Parameter> {
    [Design::describe(), Losses::describe()].concat()
}

/// The parameters of `call` that say how markers are inherited.
fn chromosome_parameters() -> Vec<Parameter> {
    let all = CallOptions::describe().into_iter();
    all.filter(|own| ["chromosomes", "par"].contains(&&*own.name)).collect()
}

fn concordance_parameters() -> Vec<Parameter> {
    [AgreementOptions::describe(), chromosome_parameters()].concat()
}

/// The kind, name, summary and parameters of the jobs here.
pub(super) fn methods<'a>() -> [(&'a str, &'a str, &'a str, Vec<Parameter>); 3] {
    [
        (
            "job",
            "multifilter",
            "tries filter sets; also takes the parameters of call",
            multifilter_parameters(),
        ),
        ("job", "power", "gives power and sample size; a number may be a list", power_parameters()),
        ("job", "concordance", "compares call sets", concordance_parameters()),
    ]
}

/// Checks the parameters of [`multifilter`], and returns those of its clustering.
pub(super) fn clustering_params(
    saved: Option<&crate::calling::ClusterFile>,
    registry: &Registry,
    params: &Params,
) -> Result<Params> {
    let own = multifilter_parameters();
    let caller = params
        .get("caller")
        .map_or(Params::new(), |name| Params::new().with("caller", name.clone()));
    let (caller, _) = super::calling::caller(saved, registry, &caller)?;
    let mut others = [super::calling::own_parameters(), caller.parameters()].concat();
    others.retain(|other| own.iter().all(|own| own.name != other.name));
    params.reject_unknown(&[&own[..], &others].concat())?;
    params.parse::<Design>()?.test()?;
    params.parse::<ChoiceOptions>()?.check()?;
    Sweep::new(params.parse()?, None)?;
    Ok(params.only(&others).with("caller", caller.name()))
}

/// Clusters `batch` once, tries every filter set on it, and recommends one for the study that
/// `params` describes. `sinks` get the calls under the caller's own threshold.
pub fn multifilter(
    batch: Batch,
    truth: Option<&CallSet>,
    registry: &Registry,
    params: &Params,
    sinks: &mut [&mut dyn CallSink],
    context: &Context,
) -> Result<Study> {
    let clustering = clustering_params(batch.saved, registry, params)?;
    batch.assay.check()?;
    if truth.is_some() && !batch.assay.known.is_empty() {
        context.warn(
            "known genotypes anchor the clusters, so a truth that shares them flatters the calls",
        );
    }
    let truth = truth.map(|truth| truth.aligned(batch.assay, true, context)).transpose()?;
    let mut sweep = Sweep::new(params.parse()?, truth.as_ref())?;
    let mut surveyor = Surveyor::new(params.parse()?, truth.as_ref())?;
    let mut all: Vec<&mut dyn CallSink> = vec![&mut sweep, &mut surveyor];
    all.extend(sinks.iter_mut().map(|sink| &mut **sink as &mut dyn CallSink));
    let summary = super::call(batch, registry, &clustering, &mut all, context)?;
    let multifilter = sweep.finish(&params.parse()?, &params.parse()?, context)?;
    let concordance = multifilter.recommended().performance.truth_concordance();
    if concordance < 0.6 {
        return Err(crate::Error::input(format!(
            "only {:.0}% of the calls agree with the truth; check that its samples, and its alleles A and B, are those of the arrays",
            100.0 * concordance
        )));
    }
    let caller =
        clustering.get("caller").and_then(|name| name.as_str()).unwrap_or_default().to_owned();
    let call_params = clustering.merged(&multifilter.recommended().filters.params());
    Ok(Study { caller, summary, survey: surveyor.finish(), multifilter, call_params })
}

/// One set of parameters for each combination of the lists that `params` has among `keys`.
fn combinations(params: &Params, keys: &[Parameter], most: usize) -> Result<Vec<Params>> {
    let mut all = vec![params.clone()];
    for (key, value) in keys.iter().filter_map(|own| Some((&own.name, params.get(&own.name)?))) {
        if key == "proxy_r2" || value.is_null() {
            continue;
        }
        let Numbers(values) = Numbers::try_from(value.clone())
            .map_err(|error| Error::usage(format!("parameter {key}: {error}")))?;
        if all.len().saturating_mul(values.len()) > most {
            return Err(Error::usage(format!("the lists make more than {most} combinations")));
        }
        let each =
            |own: &Params| Vec::from_iter(values.iter().map(|&value| own.clone().with(key, value)));
        all = all.iter().flat_map(each).collect();
    }
    Ok(all)
}

/// The table of [`power_table`], with a row for each combination of the parameters that are lists.
///
/// ```
/// use hapweave::{Params, jobs};
///
/// let table = jobs::power(&Params::new().with("frequency", 0.01).with("relative_risk", 4).with("error", "0,0.01"))?;
/// assert_eq!(table.column("power").unwrap().cell(0, 3), "0.812");
/// # Ok::<(), hapweave::Error>(())
/// ```
pub fn power(params: &Params) -> Result<Table> {
    params.reject_unknown(&power_parameters())?;
    let all = combinations(params, &power_parameters(), MOST_SCENARIOS[0])?;
    let scenarios = all.iter().map(|own| Ok((own.parse()?, own.parse()?)));
    power_table(&scenarios.collect::<Result<Vec<_>>>()?)
}

/// Call sets to compare.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallSets {
    /// The markers and samples of any of the sets. Their chromosomes, bases, sexes, relatives and
    /// populations may be filled in.
    pub assay: Assay,
    /// The sets.
    pub sets: Vec<CallSet>,
    /// Known genotypes.
    pub truth: Option<CallSet>,
}

impl CallSets {
    /// With nothing known of the markers and samples but what the sets say.
    pub fn new(sets: Vec<CallSet>, truth: Option<CallSet>) -> Self {
        Self { assay: CallSet::assay_of(&sets), sets, truth }
    }

    fn comparison(&self, params: &Params, context: &Context) -> Result<Comparison<'_>> {
        Comparison::new(&self.assay, &self.sets, self.truth.as_ref(), &params.parse()?, context)
    }
}

/// Compares call sets by power, as [`Comparison::power`] does. A parameter may be a list.
pub fn power_of_calls(calls: &CallSets, params: &Params, context: &Context) -> Result<Table> {
    // The markers set the frequency, and there are no sample sizes to find.
    let mut keys = Design::describe();
    keys.retain(|own| !["frequency", "target_power"].contains(&&*own.name));
    params.reject_unknown(&[keys.clone(), chromosome_parameters()].concat())?;
    let params = Params::new().with("relative_risk", RELATIVE_RISKS).merged(params);
    let designs = combinations(&params, &keys, MOST_SCENARIOS[1])?;
    let designs = designs.iter().map(Params::parse).collect::<Result<Vec<_>>>()?;
    calls.comparison(&params, context)?.power(&designs, context)
}

/// The names of the tables of [`concordance`].
pub const CONCORDANCE_TABLES: [&str; 5] =
    ["concordance", "summary", "hardy_weinberg", "hardy_weinberg_tests", "relatives"];

/// Compares call sets with the truth and each other, and returns the tables that are `wanted`
/// among [`CONCORDANCE_TABLES`].
pub fn concordance(
    calls: &CallSets,
    wanted: &[&str],
    params: &Params,
    context: &Context,
) -> Result<Vec<Table>> {
    params.reject_unknown(&concordance_parameters())?;
    let comparison = calls.comparison(params, context)?;
    let found = comparison.concordance(&params.parse()?, context)?;
    let table = |&name: &&str| match name {
        "concordance" => Ok(found.concordance.clone()),
        "summary" => Ok(found.summary.clone()),
        "hardy_weinberg" => Ok(found.hardy_weinberg.clone()),
        "hardy_weinberg_tests" => comparison.hardy_weinberg_tests(context),
        "relatives" => Ok(comparison.relatives_table()),
        _ => Err(Error::unknown("table", name, CONCORDANCE_TABLES)),
    };
    wanted.iter().map(table).collect()
}
