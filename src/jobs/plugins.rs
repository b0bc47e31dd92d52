//! Checking a plugin.

use crate::{
    Context, Params, Registry, Result,
    plugin::{self, Conformance, Plugin},
};

/// The kinds of method and the jobs whose keys are read beside those of a kind of method.
fn neighbours(kind: &str) -> &[&str] {
    match kind {
        "model" => &["selector", "fit", "compare", "tag", "predict", "sample", "evaluate"],
        "caller" => &["call", "multifilter"],
        _ => &["evolutionary-model", "score"],
    }
}

/// Tests whether each method of `plugin` keeps its contract, and can stand beside the built-in ones.
pub fn check_plugin(plugin: &Plugin, params: &Params, context: &Context) -> Result<Conformance> {
    Registry::new().add_plugin(plugin)?;
    let listed = super::methods(&Registry::new());
    let cell = |column: usize, row| listed.columns()[column].1.cell(row, 0);
    let is_taken = |kind: &str, key: &str| {
        let is_near =
            |row| [cell(0, row), cell(1, row)].iter().any(|own| neighbours(kind).contains(&&**own));
        // A caller may state its default for this filter, which the host applies.
        key != "min_confidence" && (0..listed.rows()).any(|row| cell(2, row) == key && is_near(row))
    };
    plugin::check(plugin, &is_taken, params, context)
}
