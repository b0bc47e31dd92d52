//! The features of a batch of arrays that are not to be used, such as those under a blemish.

use rustc_hash::FxHashMap;

use super::Assay;
use crate::{Context, Result, Table, error::bail};

/// Stands for every marker or every sample.
const EVERY: u32 = u32::MAX;

/// Points, whole markers and whole samples whose signals count as missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    /// Markers and samples, in rising order.
    entries: Vec<[u32; 2]>,
}

impl Mask {
    /// From the names of a marker and a sample that `list` gives, where an empty name or `*` stands
    /// for all. Names that `assay` lacks are counted in a warning, and fail if no other is given.
    pub fn from_names(
        assay: &Assay,
        context: &Context,
        list: impl FnOnce(&mut dyn FnMut([&str; 2]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let markers: FxHashMap<_, _> =
            assay.markers.iter().map(|own| &*own.name).zip(0..).collect();
        let numbers = [markers, assay.samples_by_any_name()];
        let (mut entries, mut others) = (Vec::new(), 0);
        list(&mut |names| {
            let number = |kind: usize| match names[kind] {
                "" | "*" => Some(EVERY),
                name => numbers[kind].get(name).map(|&number| number as u32),
            };
            entries.try_reserve(1)?;
            match [number(0), number(1)] {
                [Some(EVERY), Some(EVERY)] => bail!("a row names neither a marker nor a sample"),
                [Some(marker), Some(sample)] => entries.push([marker, sample]),
                _ => others += 1,
            }
            Ok(())
        })?;
        if others > 0 && entries.is_empty() {
            bail!("no masked feature has intensities; check that the names agree");
        } else if others > 0 {
            context
                .warn(format!("masked features without intensities, which are skipped: {others}"));
        }
        entries.sort_unstable();
        Ok(Self { entries })
    }

    /// Fails unless a table of so many columns has both snp and sample, or one of them alone. Another
    /// column might be the missing one by a name that is not known, and whole rows would be masked.
    pub(crate) fn check_columns(found: [bool; 2], columns: usize) -> Result<()> {
        if found == [true; 2] || (found.contains(&true) && columns == 1) {
            return Ok(());
        }
        bail!(
            "a mask needs the columns snp and sample, of which one may be empty, or one of them alone"
        )
    }

    /// From a table with the column snp, sample or both.
    pub fn from_table(table: &Table, assay: &Assay, context: &Context) -> Result<Self> {
        let columns = ["snp", "sample"].map(|name| table.text_column(&[name]));
        Self::check_columns(columns.each_ref().map(Option::is_some), table.columns().len())?;
        Self::from_names(assay, context, |add| {
            (0..table.rows()).try_for_each(|row| {
                add(columns.each_ref().map(|own| own.as_ref().map_or("", |own| &own[row])))
            })
        })
    }

    /// The samples, of so many, that are masked at a marker. One may come twice.
    pub fn samples_at(&self, marker: usize, samples: usize) -> impl Iterator<Item = usize> {
        let listed = |marker: u32| {
            let rest = &self.entries[self.entries.partition_point(|own| own[0] < marker)..];
            rest.iter().take_while(move |own| own[0] == marker)
        };
        listed(marker as u32).chain(listed(EVERY)).flat_map(move |&[_, sample]| match sample {
            EVERY => 0..samples,
            _ => sample as usize..samples.min(sample as usize + 1),
        })
    }
}
