//! The built-in methods under the checks of plugins.

use hapweave::{
    Context, Params, Registry, Result,
    plugin::{self, Finding, Plugin},
};

#[test]
fn the_built_in_methods_keep_the_contract() -> Result<()> {
    let (registry, mut all) = (Registry::new(), Plugin::default());
    all.models = registry.models().to_vec();
    all.evolutionary_models = registry.evolutionary_models().to_vec();
    all.callers = registry.callers().to_vec();
    // The inference of greedy2 is approximate, and matrix needs a table.
    all.models.retain(|own| own.name() != "greedy2");
    all.evolutionary_models.retain(|own| own.name() != "matrix");
    let checked = plugin::check(&all, &|_, _| false, &Params::new(), &Context::new())?;
    assert_eq!(Vec::from_iter(checked.failures()), Vec::<&Finding>::new());
    assert!(checked.0.len() > 100);
    Ok(())
}
