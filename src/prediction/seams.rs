//! Saved seams between windows, which spare a region the phasing of what comes before it.

use std::collections::BTreeMap;

use crate::{
    Result, Table,
    data::{bit, position_in_row, set_bit},
    error::bail,
    haplotype::seams::Seam,
};

/// A sample's letter: its haplotypes are not linked to those of the window before, or go straight on, or cross.
const UNLINKED: char = 'n';
const STRAIGHT: char = 's';
const CROSSED: char = 'x';

/// How the haplotypes of each window go on from those of the window before.
///
/// Each seam has the chromosome and position at which its window starts, a checksum of the run,
/// and a letter for each sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seams(BTreeMap<(String, u32), (u32, String)>);

impl Seams {
    /// Adds a row of a [`table`](Self::table).
    pub fn add(&mut self, chrom: &str, position_bp: u32, check: u32, samples: &str) -> Result<()> {
        if samples.is_empty()
            || samples.contains(|own| ![UNLINKED, STRAIGHT, CROSSED].contains(&own))
        {
            bail!("a seam has the letter {UNLINKED}, {STRAIGHT} or {CROSSED} for each sample");
        }
        let seam = (check, samples.to_owned());
        if *self.0.entry((chrom.to_owned(), position_bp)).or_insert_with(|| seam.clone()) != seam {
            bail!("two seams at {chrom}:{position_bp} differ; give those of one run only");
        }
        Ok(())
    }

    /// Adds every row of a [`table`](Self::table).
    pub fn add_table(&mut self, table: &Table) -> Result<()> {
        let (chroms, samples) =
            (table.required_text(Table::CHROM)?, table.required_text(&["samples"])?);
        let (positions, checks) =
            (table.required_numbers(Table::POSITION)?, table.required_numbers(&["check"])?);
        (0..table.rows()).try_for_each(|row| {
            let position_bp = position_in_row(&positions, row)?;
            self.add(&chroms[row], position_bp, checks[row] as u32, &samples[row])
        })
    }

    /// The columns `chrom`, `pos`, `check` and `samples`.
    pub fn table(&self) -> Table {
        Table::new()
            .text("chrom", self.0.keys().map(|place| &place.0))
            .integer("pos", self.0.keys().map(|place| place.1))
            .integer("check", self.0.values().map(|seam| seam.0))
            .text("samples", self.0.values().map(|seam| &seam.1))
    }

    pub(super) fn insert(
        &mut self,
        (chrom, position_bp): (&str, u32),
        check: u32,
        seam: &Seam,
        samples: usize,
    ) {
        let letter = |sample| match [&seam.linked, &seam.crossed].map(|own| bit(own, 2 * sample)) {
            [false, _] => UNLINKED,
            [true, false] => STRAIGHT,
            [true, true] => CROSSED,
        };
        self.0.insert((chrom.to_owned(), position_bp), (check, (0..samples).map(letter).collect()));
    }

    /// The seam at a place, which must be of the run that has this `check`.
    pub(super) fn get(
        &self,
        (chrom, position_bp): (&str, u32),
        check: impl FnOnce() -> Result<u32>,
        samples: usize,
    ) -> Result<Option<Seam>> {
        let Some((saved, letters)) = self.0.get(&(chrom.to_owned(), position_bp)) else {
            return Ok(None);
        };
        if letters.len() != samples || *saved != check()? {
            bail!(
                "the seam at {chrom}:{position_bp} is cut short, or is of another panel, other targets, another seed or other settings; find the seams again"
            );
        }
        let mut linked = vec![0; (2 * samples).div_ceil(64)];
        let mut crossed = linked.clone();
        for (sample, letter) in letters.chars().enumerate() {
            set_bit(&mut linked, 2 * sample, letter != UNLINKED);
            set_bit(&mut crossed, 2 * sample, letter == CROSSED);
        }
        Ok(Some(Seam { linked, crossed }))
    }
}
