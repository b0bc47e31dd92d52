//! Tables of the seams between the windows of a prediction.

use std::path::Path;

use super::{
    at_file,
    text::{Line, read_lines},
};
use crate::{Result, error::bail, prediction::Seams};

/// Reads the seams of any number of tables. One file may hold several.
pub fn read_seams(paths: &[impl AsRef<Path>]) -> Result<Seams> {
    let mut seams = Seams::default();
    let mut visit = |line: Line| match *line.fields {
        ["chrom", "pos", "check", "samples"] => Ok(()),
        [chrom, position_bp, check, samples] => match (position_bp.parse(), check.parse()) {
            (Ok(position_bp), Ok(check)) => seams.add(chrom, position_bp, check, samples),
            _ => bail!("the pos and check of a seam are whole numbers"),
        },
        _ => bail!("a table of seams has the columns chrom, pos, check and samples"),
    };
    for path in paths.iter().map(AsRef::as_ref) {
        at_file(path, || read_lines(path, &mut visit))?;
    }
    Ok(seams)
}
