//! A host's tables in place of files of markers and samples, matched by name as those are.

use std::path::Path;

use super::assay::Matcher;
use crate::{Context, Result, Table, Texts, data::Assay};

fn matched(
    mut matcher: Matcher,
    names: &Texts,
    [table, otherwise]: [&str; 2],
    context: &Context,
) -> Result<Vec<Option<usize>>> {
    let numbers = names.iter().zip(1..).map(|(name, row)| matcher.find(name, row));
    let numbers = numbers.collect::<Result<_>>()?;
    matcher.finish(Path::new(table), otherwise, context).map(|()| numbers)
}

/// Lays a table with the columns of [`Assay::set_markers`] over the markers that it names.
pub(crate) fn lay_markers(table: &Table, assay: &mut Assay, context: &Context) -> Result<()> {
    let matcher = Matcher::new("marker", assay.markers.iter().map(|marker| &marker.name));
    let names = table.required_text(Table::MARKER)?;
    let numbers = matched(matcher, &names, ["markers", super::arrays::UNDESCRIBED], context)?;
    assay.describe_markers(table, |row| numbers[row])
}

/// Lays a table with the columns of [`Assay::set_samples`] over the samples that it names.
pub(crate) fn lay_samples(table: &Table, assay: &mut Assay, context: &Context) -> Result<()> {
    let matcher = Matcher::new("sample", assay.samples.iter());
    let names = table.required_text(Table::SAMPLE)?;
    let numbers = matched(matcher, &names, ["samples", "whose sex is inferred"], context)?;
    assay.describe_samples(table, |row| numbers[row])
}
