//! What describes samples: sample sheets, PLINK's `.fam` and plain tables.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::{layout::without_cel, refuse_polyploid};
use crate::{
    Context, Result,
    data::{Assay, SampleDetails, Sex},
    error::bail,
    io::{
        assay::{Matcher, SAMPLE_NAMES, is_blank, read_rows},
        at_file,
        input::Input,
        limits::MAX_TABLE_BYTES,
        name::ending,
        text::{Line, Spellings, read_lines_within, whole},
    },
};

/// One row. Its ploidy matters only if the sample is in the batch.
struct Listed {
    line: u64,
    name: String,
    sex: Option<Result<Sex>>,
    ploidy: Result<()>,
    details: SampleDetails,
}

struct Columns {
    name: usize,
    sex: Option<usize>,
    ploidy: Option<usize>,
    phenotype: Option<usize>,
    /// The name of the array, whole or in two parts.
    array: [Option<usize>; 2],
    details: [Option<usize>; 6],
}

/// The columns of a `.fam` file, which has no header.
const FAM: Columns = Columns {
    name: 1,
    sex: Some(4),
    ploidy: None,
    phenotype: Some(5),
    array: [None; 2],
    details: [Some(0), Some(2), Some(3), None, None, None],
};

impl Columns {
    fn find(header: &Line) -> Option<Self> {
        let array = [
            &["sentrixbarcodea", "sentrixbarcode", "sentrixid", "bestarray", "celfiles", "array"][..],
            &["sentrixpositiona", "sentrixposition"],
        ];
        let array = array.map(|names| header.column_named(names));
        // GenomeStudio's sample map has both, and its reports go by the ID.
        let others =
            if array[1].is_some() { &["id", "name"][..] } else { &["name", "id", "celfiles"] };
        Some(Self {
            name: header.column_named(SAMPLE_NAMES).or(header.column_named(others))?,
            sex: header.column_named(&["sex", "gender"]),
            ploidy: header.column_named(&["ploidy"]),
            phenotype: header.column_named(&["phenotype", "pheno"]),
            array,
            details: SampleDetails::COLUMNS.map(|names| header.column_named(names)),
        })
    }

    fn read(&self, line: &Line) -> Listed {
        let given = |column| Some(line.text(column)).filter(|text| !is_blank(text));
        let [family, father, mother, population, batch, replicate_of] = self.details.map(given);
        let [family, father, mother, replicate_of] =
            [family, father, mother, replicate_of].map(|name| {
                name.filter(|&name| whole(name) != "0").map(|name| without_cel(name).to_owned())
            });
        let [population, batch] = [population, batch].map(|name| name.map(String::from));
        let array = match self.array.map(given) {
            [Some(chip), Some(position)] => Some(format!("{chip}_{position}")),
            [whole, _] => whole.map(|name| without_cel(name).to_owned()),
        };
        let sex = |column| match line.text(column) {
            text if is_blank(text) => Ok(Sex::Unknown),
            text => Sex::parse(whole(text)),
        };
        Listed {
            line: line.number,
            name: line.text(self.name).to_owned(),
            sex: self.sex.map(sex),
            ploidy: refuse_polyploid(line.text(self.ploidy)),
            details: SampleDetails {
                family,
                father,
                mother,
                population,
                batch,
                replicate_of,
                array,
                phenotype: given(self.phenotype).map(String::from),
            },
        }
    }
}

/// The rows of a `.fam` file, whose fields may be split by tabs and spaces at once. Its header is optional.
fn read_fam(input: Input) -> Result<Vec<Listed>> {
    let mut rows = Vec::new();
    read_lines_within(input.into_unpacked(), MAX_TABLE_BYTES, |line| {
        let fields = line.words()?;
        let line = line.with_fields(&fields);
        if fields[0].starts_with('#') || (rows.is_empty() && Columns::find(&line).is_some()) {
            return Ok(());
        } else if !(5..=6).contains(&fields.len()) {
            bail!(
                "there are {} fields, but a .fam file has family, sample, father, mother, sex and phenotype",
                fields.len()
            );
        }
        rows.try_reserve(1)?;
        rows.push(FAM.read(&line));
        Ok(())
    })?;
    Ok(rows)
}

fn read_listed(path: &Path) -> Result<Vec<Listed>> {
    if ending(path) == "fam" {
        return read_fam(Input::open(path)?);
    }
    // It may have to be read twice, which a pipe cannot be.
    let piped =
        (!path.is_file()).then(|| Input::open(path)?.into_bytes(MAX_TABLE_BYTES)).transpose()?;
    let open = || Input::or_open(piped.clone().map(Input::of_bytes), path);
    let (mut rows, has_header) = (Vec::new(), std::cell::Cell::new(false));
    let header = |line: &Line| Columns::find(line).inspect(|_| has_header.set(true));
    let read = read_rows(open()?, "sample and sex", header, |columns, line| {
        if let Some(barcode) = Some(line.text(columns.array[0])).filter(|text| text.contains("E+"))
        {
            bail!(
                "a spreadsheet has rounded the barcode to {barcode:.40}; save that column as text"
            );
        }
        rows.try_reserve(1)?;
        rows.push(columns.read(line));
        Ok(())
    });
    match read {
        Err(error) if !has_header.get() => read_fam(open()?).map_err(|_| error),
        read => read.map(|()| rows),
    }
}

/// Gives the samples of `assay` the sex, relatives, population and batch of a sample sheet, a `.fam`
/// file or a table. A sample that goes by the name of its array takes the name that the file gives it.
pub fn read_samples(path: &Path, assay: &mut Assay, context: &Context) -> Result<()> {
    at_file(path, || {
        let rows = read_listed(path)?;
        if rows.iter().all(|row| row.sex.is_none()) {
            context
                .warn(format!("{}: no column is named sex, so sexes are inferred", path.display()));
        }
        let numbers = match_rows(&rows, assay, path, context)?;
        let mut arrays = FxHashMap::<String, usize>::default();
        for (row, _) in rows.iter().zip(&numbers).filter(|own| own.1.is_some()) {
            *arrays.entry(row.name.clone()).or_default() += 1;
        }
        let (mut sexes, mut spellings) = (FxHashMap::default(), Spellings::default());
        for (row, number) in rows.into_iter().zip(numbers) {
            sexes.insert(row.name.clone(), row.sex.clone().and_then(Result::ok));
            let Some(number) = number else { continue };
            let at_line = |error: crate::Error| error.at(format!("line {}", row.line));
            row.ploidy.map_err(at_line)?;
            assay.sexes[number] =
                row.sex.transpose().map_err(at_line)?.unwrap_or(assay.sexes[number]);
            let (own, mut given) = (&mut assay.details[number], row.details);
            if given.array.is_none() || row.name.is_empty() {
                // Where a sample goes by its family's name and its own, so do its parents.
                let family = assay.samples[number].strip_suffix(&row.name).filter(|start| {
                    start
                        .strip_suffix('_')
                        .is_some_and(|start| Some(start) == given.family.as_deref())
                });
                for parent in [&mut given.father, &mut given.mother].into_iter().flatten() {
                    parent.insert_str(0, family.unwrap_or_default());
                }
            } else if arrays[&row.name] > 1 {
                given.replicate_of.get_or_insert(row.name);
            } else {
                assay.samples[number] = without_cel(&row.name).to_owned();
                own.replicate_of = None;
            }
            given.population = given.population.map(|name| spellings.first(&name));
            given.batch = given.batch.or(own.batch.take());
            given.array = own.array.take().or(given.array);
            given.replicate_of = given.replicate_of.or(own.replicate_of.take());
            *own = given;
        }
        // A sample sheet lists two parents in either order.
        for own in &mut assay.details {
            let sex = |name: &Option<String>| *sexes.get(name.as_ref()?)?;
            if sex(&own.father) != Some(Sex::Male)
                && sex(&own.mother) != Some(Sex::Female)
                && (sex(&own.father) == Some(Sex::Female) || sex(&own.mother) == Some(Sex::Male))
            {
                std::mem::swap(&mut own.father, &mut own.mother);
            }
        }
        assay.check()
    })
}

/// The sample of each row, which is found by its array or else by its name.
fn match_rows(
    rows: &[Listed],
    assay: &Assay,
    path: &Path,
    context: &Context,
) -> Result<Vec<Option<usize>>> {
    let arrays: FxHashMap<_, _> = (assay.details.iter().zip(&assay.samples))
        .map(|(own, name)| (own.array.as_ref().unwrap_or(name).as_str(), name.as_str()))
        .collect();
    let mut matcher = Matcher::new("sample", assay.samples.iter());
    let of_array = |row: &Listed| arrays.get(row.details.array.as_deref()?).copied();
    let taken: rustc_hash::FxHashSet<_> = rows.iter().filter_map(of_array).collect();
    let mut numbers = Vec::new();
    for row in rows {
        let joined = format!("{}_{}", row.details.family.as_deref().unwrap_or_default(), row.name);
        let by_array = arrays.get(&*row.name).copied().unwrap_or_default();
        let names = [&row.name, without_cel(&row.name), by_array, &joined];
        let by_name = names.into_iter().find(|name| matcher.has(name) && !taken.contains(name));
        let found = matcher.find(of_array(row).or(by_name).unwrap_or_default(), row.line);
        numbers.push(found.map_err(|error| error.at(format!("line {}", row.line)))?);
    }
    matcher.finish(path, "whose sex is inferred", context).map(|()| numbers)
}
