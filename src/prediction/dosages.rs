//! Predictions gathered in memory.

use ndarray::{Array2, ArrayView2};

use super::{Origin, Predicted, PredictionSink};
use crate::{
    Result, Table,
    data::{Site, Sites, ones},
};

/// A sink that keeps the ALT dosage of every haplotype at every site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dosages {
    samples: Vec<String>,
    /// Each chromosome, with the number of sites up to its end.
    chroms: Vec<(String, usize)>,
    sites: Sites,
    notes: Vec<(Origin, f64, f64)>,
    values: Vec<f32>,
}

impl Dosages {
    /// The names of the samples.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// One row for each ALT allele, and two columns a sample. NaN marks the second column of a
    /// haploid sample, and a missing call at a site that the panel lacks.
    pub fn haplotypes(&self) -> ArrayView2<'_, f32> {
        let shape = (self.notes.len(), 2 * self.samples.len());
        ArrayView2::from_shape(shape, &self.values).expect("each record adds whole rows")
    }

    /// The same matrix, without a copy.
    pub fn into_haplotypes(self) -> Array2<f32> {
        let shape = self.haplotypes().dim();
        Array2::from_shape_vec(shape, self.values).expect("the view has this shape")
    }

    /// The site of each row: `chrom`, `pos`, `id`, `ref`, `alt`, `origin`, `af` and `r2`.
    pub fn table(&self) -> Table {
        let chrom_of = |row: usize| {
            self.chroms[self.chroms.partition_point(|chrom| chrom.1 <= row)].0.as_str()
        };
        Table::new()
            .sites((0..self.sites.len()).map(|row| (chrom_of(row), self.sites.get(row))))
            .text("origin", self.notes.iter().map(|note| note.0.name()))
            .real("af", self.notes.iter().map(|note| note.1))
            .real("r2", self.notes.iter().map(|note| note.2))
    }
}

impl PredictionSink for Dosages {
    type Part = Self;

    fn begin(&mut self, samples: &[String], _chroms: &[&str], _last_bp: u32) -> Result<()> {
        *self = Self { samples: samples.to_vec(), ..Self::default() };
        Ok(())
    }

    fn new_part(&self) -> Self {
        Self::default()
    }

    fn encode(&self, part: &mut Self, record: &Predicted) -> Result<()> {
        if part.chroms.is_empty() {
            part.chroms.push((record.chrom.to_owned(), 0));
        }
        part.values.try_reserve(record.dosages.len())?;
        for (index, &alternate) in record.alternates.iter().enumerate() {
            let &Predicted { position_bp, id, reference, .. } = record;
            part.sites.push(Site {
                position_bp,
                id,
                reference,
                alternate,
                end_bp: record.end_bp,
                continues_record: index > 0,
            });
            let (frequency, r2) = record.frequency_and_r2(index);
            part.notes.push((record.origin, frequency, r2));
            part.chroms[0].1 = part.notes.len();
            let start = part.values.len();
            part.values.extend_from_slice(record.dosages_of(index));
            ones(record.haploid.iter().copied())
                .for_each(|first| part.values[start + first + 1] = f32::NAN);
        }
        Ok(())
    }

    fn write(&mut self, mut part: Self) -> Result<()> {
        self.values.try_reserve(part.values.len())?;
        self.values.append(&mut part.values);
        self.notes.append(&mut part.notes);
        part.sites.iter().for_each(|site| self.sites.push(site));
        self.chroms.extend(part.chroms.into_iter().map(|(chrom, _)| (chrom, self.notes.len())));
        Ok(())
    }
}
