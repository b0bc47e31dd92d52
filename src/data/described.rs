//! What a host's tables say of the markers and samples of an assay.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Assay, Marker, SampleDetails, Sex, position_in_row};
use crate::{Error, Result, Table, error::bail};

fn require_rows(table: &Table, rows: usize) -> Result<()> {
    if table.rows() == rows {
        return Ok(());
    }
    Err(Error::usage(format!("the table has {} rows, but the matrices need {rows}", table.rows())))
}

impl Assay {
    /// Takes a table with a row for each marker in turn, and any of the columns snp, chrom, pos,
    /// allele_a, allele_b, strand and ref.
    pub fn set_markers(&mut self, table: &Table) -> Result<()> {
        require_rows(table, self.markers.len())?;
        if let Some(names) = table.text_column(Table::MARKER) {
            self.markers
                .iter_mut()
                .zip(names.iter())
                .for_each(|(own, name)| own.name = name.into());
        }
        self.describe_markers(table, Some)
    }

    /// Takes a table with a row for each sample in turn, and any of the columns sample, sex, and
    /// those of [`SampleDetails::COLUMNS`].
    pub fn set_samples(&mut self, table: &Table) -> Result<()> {
        require_rows(table, self.samples.len())?;
        if let Some(names) = table.text_column(Table::SAMPLE) {
            self.samples = names.iter().map(String::from).collect();
        }
        self.describe_samples(table, Some)
    }

    /// Lays each row, but for its name and its missing values, over the marker that it is of.
    pub(crate) fn describe_markers(
        &mut self,
        table: &Table,
        marker_of: impl Fn(usize) -> Option<usize>,
    ) -> Result<()> {
        let columns = [Table::CHROM, &["allele_a"], &["allele_b"], &["ref"], &["strand"]]
            .map(|names| table.text_column(names));
        let positions = table.number_column(Table::POSITION)?;
        let mut chroms = FxHashMap::<_, Arc<str>>::default();
        for (row, number) in (0..table.rows()).filter_map(|row| Some((row, marker_of(row)?))) {
            let marker = &mut self.markers[number];
            let [chrom, a, b, reference, strand] =
                columns.each_ref().map(|own| own.as_ref().map_or("", |own| &own[row]));
            if !chrom.is_empty() {
                marker.chrom = Arc::clone(chroms.entry(chrom).or_insert_with(|| chrom.into()));
            }
            if let Some(positions) = positions.as_ref().filter(|own| !own[row].is_nan()) {
                marker.position_bp = position_in_row(positions, row)?;
            }
            let bases = [a, b].map(Marker::base);
            if ![[None; 2], marker.bases].contains(&bases) {
                // The strand was that of the bases that are replaced.
                (marker.bases, marker.forward) = (bases, None);
            }
            marker.reference = Marker::base(reference).or(marker.reference);
            match strand {
                "+" | "-" => marker.forward = Some(strand == "+"),
                "" | "." | "?" => {}
                _ => bail!("row {}: the strand {strand:.40?} is not +, - or missing", row + 1),
            }
        }
        Ok(())
    }

    /// As [`describe_markers`](Self::describe_markers), for samples.
    pub(crate) fn describe_samples(
        &mut self,
        table: &Table,
        sample_of: impl Fn(usize) -> Option<usize>,
    ) -> Result<()> {
        let sexes = table.text_column(&["sex", "gender"]);
        let columns = SampleDetails::COLUMNS.map(|names| table.text_column(names));
        for (row, number) in (0..table.rows()).filter_map(|row| Some((row, sample_of(row)?))) {
            if let Some(sex) = sexes.as_ref().map(|own| &own[row]).filter(|own| !own.is_empty()) {
                self.sexes[number] =
                    Sex::parse(sex).map_err(|error| error.at(format!("row {}", row + 1)))?;
            }
            let SampleDetails { family, father, mother, population, batch, replicate_of, .. } =
                &mut self.details[number];
            // With whether it is a name, for which pedigrees write 0 when there is none.
            let fields = [
                (family, true),
                (father, true),
                (mother, true),
                (population, false),
                (batch, false),
                (replicate_of, true),
            ];
            for ((field, is_name), column) in fields.into_iter().zip(&columns) {
                match column.as_ref().map_or("", |own| &own[row]) {
                    "" => {}
                    "0" if is_name => {}
                    text => *field = Some(text.to_owned()),
                }
            }
        }
        Ok(())
    }
}
