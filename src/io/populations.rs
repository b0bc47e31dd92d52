//! The population of each sample: a table with a header, two bare columns, or a PLINK cluster or `.fam` file.

use std::path::Path;

use super::{
    at_file,
    name::ending,
    text::{Line, Spellings, column_key, read_lines},
};
use crate::{Result, error::bail};

const SAMPLE: [&str; 7] =
    ["sample", "sampleid", "samplename", "iid", "individual", "individualid", "id"];
const POPULATION: [&str; 8] = [
    "population",
    "pop",
    "populationcode",
    "breed",
    "group",
    "cluster",
    "superpopulation",
    "superpop",
];

/// Reads each sample with its population, from the `column` of this name if one is given.
pub fn read_populations(path: &Path, column: Option<&str>) -> Result<Vec<(String, String)>> {
    let wanted = column.map(column_key);
    let names = wanted.as_deref().map_or(POPULATION.to_vec(), |name| vec![name]);
    let (is_fam, mut spellings) = (ending(path) == "fam", Spellings::default());
    let (mut header, mut rows, mut unreadable) = (None, Vec::new(), None);
    let visit = |line: Line| {
        let sample = line.column_named(&SAMPLE);
        if let Some(columns) = sample.zip(line.column_named(&names)) {
            // What stands above the first header is a title.
            if header.replace(columns).is_none() {
                (rows, unreadable, spellings) = Default::default();
            }
        } else if !line.fields[0].starts_with('#') {
            let bare = match line.fields.len() {
                _ if column.is_some() || sample.is_some() => None,
                6 if is_fam => Some((1, 0)),
                2 => Some((0, 1)),
                3 => Some((1, 2)),
                _ => None,
            };
            match header.or(bare) {
                Some((sample, population)) => {
                    rows.try_reserve(1)?;
                    rows.push((
                        line.text(sample).to_owned(),
                        spellings.first(line.text(population)),
                    ));
                }
                None => drop(unreadable.get_or_insert(line.number)),
            }
        }
        Ok(())
    };
    at_file(path, || read_lines(path, visit))?;
    if let Some(number) = unreadable {
        let (path, column) = (path.display(), column.unwrap_or("population"));
        bail!("{path}: line {number}: there is no header with the columns sample and {column}");
    }
    Ok(rows)
}
