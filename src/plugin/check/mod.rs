//! Tests of what every method promises, on small simulated data.

mod caller;
mod evolution;
mod haplotypes;

use std::thread;

use super::Plugin;
use crate::{Context, Error, ErrorKind, Parameter, Params, Result, Table, ffi};

/// The threads that use one method at once.
const CONCURRENT_CALLS: usize = 8;

/// The outcome of one check of one method.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// `model`, `evolutionary-model` or `caller`.
    pub kind: &'static str,
    /// The method.
    pub name: String,
    /// What was checked.
    pub check: &'static str,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
}

/// The outcome of every check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conformance(pub Vec<Finding>);

impl Conformance {
    /// The checks that failed.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter().filter(|finding| finding.failure.is_some())
    }

    /// The columns `kind`, `name`, `check`, `result` (pass or fail) and `detail`.
    pub fn table(&self) -> Table {
        let failures = || self.0.iter().map(|finding| finding.failure.as_deref());
        Table::new()
            .text("kind", self.0.iter().map(|finding| finding.kind))
            .text("name", self.0.iter().map(|finding| &finding.name))
            .text("check", self.0.iter().map(|finding| finding.check))
            .text("result", failures().map(|failure| failure.map_or("pass", |_| "fail")))
            .text("detail", failures().map(Option::unwrap_or_default))
    }
}

/// Checks each method of `plugin`, with its own keys of `params`. Given a kind of method and a key,
/// `is_taken` says whether a job would read that key as another's.
pub fn check(
    plugin: &Plugin,
    is_taken: &dyn Fn(&str, &str) -> bool,
    params: &Params,
    context: &Context,
) -> Result<Conformance> {
    let known = (plugin.models.iter().flat_map(|own| own.parameters()))
        .chain(plugin.evolutionary_models.iter().flat_map(|own| own.parameters()))
        .chain(plugin.callers.iter().flat_map(|own| own.parameters()));
    params.reject_unknown(&known.collect::<Vec<_>>())?;
    let context = &context.without_warnings();
    let mut checks = Checks { findings: Vec::new(), kind: "", name: "", params, context };
    for method in &plugin.models {
        (checks.kind, checks.name) = ("model", method.name());
        checks.own_keys(&method.parameters(), is_taken)?;
        haplotypes::check(&**method, &mut checks)?;
    }
    for model in &plugin.evolutionary_models {
        (checks.kind, checks.name) = ("evolutionary-model", model.name());
        checks.own_keys(&model.parameters(), is_taken)?;
        evolution::check(model, &mut checks)?;
    }
    for caller in &plugin.callers {
        (checks.kind, checks.name) = ("caller", caller.name());
        checks.own_keys(&caller.parameters(), is_taken)?;
        caller::check(&**caller, &mut checks)?;
    }
    Ok(Conformance(checks.findings))
}

/// Gathers the findings on one method after another.
struct Checks<'a> {
    findings: Vec<Finding>,
    kind: &'static str,
    name: &'a str,
    params: &'a Params,
    context: &'a Context,
}

impl Checks<'_> {
    /// Records whether `test` succeeds. Only a cancellation ends the checks.
    fn run<T>(
        &mut self,
        check: &'static str,
        test: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        self.context.check()?;
        let (value, failure) = match ffi::contain(test) {
            Ok(value) => (Some(value), None),
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => (None, Some(error.to_string())),
        };
        self.findings.push(Finding { kind: self.kind, name: self.name.to_owned(), check, failure });
        Ok(value)
    }

    fn own_keys(
        &mut self,
        parameters: &[Parameter],
        is_taken: &dyn Fn(&str, &str) -> bool,
    ) -> Result<()> {
        let taken = parameters.iter().find(|own| is_taken(self.kind, &own.name));
        let test =
            || taken.map_or(Ok(()), |own| require(false, format_args!("{} is taken", own.name)));
        self.run("its parameters have names of their own", test).map(drop)
    }

    /// Checks that `work` gives `expected` on one thread, on several, and in concurrent calls.
    fn repeatable<T: PartialEq + Sync>(
        &mut self,
        expected: &T,
        work: impl Fn(&Context) -> Result<T> + Sync,
    ) -> Result<()> {
        let seed = self.context.seed();
        let again = |threads| {
            let context = Context::new().with_seed(seed).with_threads(threads);
            require(work(&context)? == *expected, "the results differ")
        };
        self.run("a seed gives one result at any thread count", || {
            again(1).and_then(|()| again(3))
        })?;
        let together = || {
            thread::scope(|scope| {
                let calls =
                    [(); CONCURRENT_CALLS].map(|()| scope.spawn(|| ffi::contain(|| again(1))));
                calls.into_iter().try_for_each(|call| call.join().expect("panics are contained"))
            })
        };
        self.run("concurrent calls agree", together).map(drop)
    }
}

fn require(holds: bool, otherwise: impl std::fmt::Display) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::plugin(otherwise))
}

/// Fails unless `found` is within `tolerance` of `expected`.
fn require_near(what: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    require(
        (found - expected).abs() <= tolerance,
        format_args!("{what} is {found:.5}, where {expected:.5} is expected"),
    )
}

/// Passes an error of usage or input, and neither a success nor a fault of the plugin.
fn refused<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Ok(_) => require(false, "it was accepted"),
        Err(error) if error.kind() == ErrorKind::Plugin => Err(error),
        Err(_) => Ok(()),
    }
}
