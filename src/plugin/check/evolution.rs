//! The contract of an evolutionary model.

use std::sync::Arc;

use super::{Checks, refused, require};
use crate::{
    Result,
    scoring::{CHANGES_PER_CODON, Codon, Evidence, EvolutionaryModel, Formula, GeneticCode},
};

pub fn check(model: &Arc<dyn EvolutionaryModel>, checks: &mut Checks) -> Result<()> {
    let (params, code) = (checks.params, GeneticCode::new(1)?);
    let all = (0..64).map(|index| Codon::new([index / 16, index / 4 % 4, index % 4], &code));
    let codons: Vec<_> = all.filter(|codon| codon.amino_acid != b'*').collect();
    let likelihoods = |values: &[f64], codons: &[Codon]| {
        let mut out = vec![0.0; CHANGES_PER_CODON * codons.len()];
        model.likelihoods(values, codons, &mut out).map(|()| out)
    };
    let Some((values, expected)) = checks.run("its likelihoods are in range", || {
        let values = model.values(params)?;
        let expected = likelihoods(&values, &codons)?;
        require(expected.iter().any(|&value| value > 0.0), "every likelihood is 0")?;
        Ok((values, expected))
    })?
    else {
        return Ok(());
    };
    checks.run("other codons change nothing", || {
        let alone = codons.chunks(1).map(|codon| likelihoods(&values, codon));
        likelihoods(&values, &[])?;
        require(alone.collect::<Result<Vec<_>>>()?.concat() == expected, "the results differ")
    })?;
    checks.run("a saved model loads as it was", || {
        let saved = Formula::Model(Arc::clone(model), values.clone()).save();
        let loaded = Formula::load(&saved, &|_| Ok(Arc::clone(model)))?;
        let same =
            matches!(&loaded, Formula::Model(_, own) if likelihoods(own, &codons)? == expected);
        require(same, "the results differ")
    })?;
    checks.run("too few values are refused", || {
        values.split_last().map_or(Ok(()), |(_, fewer)| refused(likelihoods(fewer, &codons)))
    })?;

    let exposure = vec![100.0; expected.len()];
    let changes =
        codons.iter().flat_map(|codon| (0..CHANGES_PER_CODON).map(|c| codon.is_transition(c)));
    let seen: Vec<_> = changes.map(|transition| if transition { 12.0 } else { 2.0 }).collect();
    let fitted = |observed: &[f64]| {
        let evidence =
            Evidence { codons: &codons, observed, exposure: &exposure, pseudocount: 10.0 };
        likelihoods(&model.fit(&values, evidence)?, &codons)
    };
    checks.run("it fits to no observations", || fitted(&vec![0.0; seen.len()]))?;
    let Some(expected) = checks.run("it fits to observations", || fitted(&seen))? else {
        return Ok(());
    };
    checks.repeatable(&expected, |_| fitted(&seen))
}
