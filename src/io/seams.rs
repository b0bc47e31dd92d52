//! Tables of the seams between the windows of a prediction.

use std::path::Path;

use super::{
    at_file,
    input::Input,
    limits::MAX_TABLE_BYTES,
    name::ending,
    text::{Line, is_comment, read_lines, whole},
};
use crate::{Error, Result, error::bail, prediction::Seams};

#[derive(serde::Deserialize)]
struct Row {
    chrom: String,
    pos: u32,
    check: u32,
    samples: String,
}

/// Reads the seams of any number of tables. One file may hold several, each under its header.
pub fn read_seams(paths: &[impl AsRef<Path>]) -> Result<Seams> {
    let mut seams = Seams::default();
    for path in paths.iter().map(AsRef::as_ref) {
        let read = if ending(path) == "json" { read_json } else { read_table };
        at_file(path, || read(path, &mut seams))?;
    }
    Ok(seams)
}

fn read_json(path: &Path, seams: &mut Seams) -> Result<()> {
    let bytes = Input::open(path)?.into_bytes(MAX_TABLE_BYTES)?;
    let rows: Vec<Row> = serde_json::from_slice(&bytes).map_err(Error::input)?;
    rows.iter().try_for_each(|row| seams.add(&row.chrom, row.pos, row.check, &row.samples))
}

/// The columns of a [`Row`], if this line names them all.
fn columns(line: &Line) -> Option<[usize; 4]> {
    let [check, samples] = ["check", "samples"].map(|name| line.column_named(&[name]));
    Some([line.chrom_column()?, line.position_column()?, check?, samples?])
}

fn read_table(path: &Path, seams: &mut Seams) -> Result<()> {
    let (mut header, mut title) = (None, None);
    read_lines(path, |line| {
        if let Some(columns) = columns(&line) {
            header = Some((columns, line.fields.len()));
        } else if let Some((columns, width)) = header.filter(|_| !is_comment(line.fields[0])) {
            // R writes each row's name first, with no name above it.
            let [chrom, position, check, samples] =
                columns.map(|column| column + usize::from(line.fields.len() == width + 1));
            let number = |column| u32::try_from(line.position_bp(column)?).ok();
            let Some((position_bp, check)) = number(position).zip(number(check)) else {
                bail!("the pos and check of a seam are whole numbers");
            };
            seams.add(whole(line.text(chrom)), position_bp, check, line.text(samples))?;
        } else {
            title.get_or_insert(line.number);
        }
        Ok(())
    })?;
    if let (None, Some(number)) = (header, title) {
        bail!("line {number}: a table of seams has the header chrom, pos, check and samples");
    }
    Ok(())
}
