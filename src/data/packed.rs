//! Rows of bits, each held dense or as a list of its rare value's columns.

use serde::{Deserialize, Serialize};

use super::{
    bits::{fill_ones, ones, set_bit},
    store::damaged,
};
use crate::Result;

/// A row is a list when its rarer value fills at most one column in this many.
/// Saved files depend on this number.
const SPARSE_RATIO: usize = 128;

/// The columns of a row that hold its rarer value.
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    /// Those columns, in order.
    Sparse(&'a [u32]),
    /// The row itself, as in a [`BitMatrix`](super::BitMatrix).
    Dense(&'a [u64]),
}

/// Bit rows of one width, where a rare allele costs only a list of its carriers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedRows {
    width: usize,
    counts: Vec<u32>,
    starts: Vec<usize>,
    words: Vec<u64>,
    carriers: Vec<u32>,
}

/// The saved form: carriers are gaps, which postcard writes as short varints.
#[derive(Serialize, Deserialize)]
struct SavedRows<'a> {
    counts: Vec<u32>,
    gaps: Vec<u32>,
    #[serde(serialize_with = "as_bytes")]
    words: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], out: S) -> std::result::Result<S::Ok, S::Error> {
    out.serialize_bytes(bytes)
}

impl PackedRows {
    /// No rows yet.
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of ones in each row.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The memory that the rows take, in bytes.
    pub fn bytes(&self) -> usize {
        8 * self.words.len() + 4 * self.carriers.len()
    }

    /// Whether 1 is the commoner value of a row, so that its sparse form lists the zeros.
    #[inline]
    pub fn mostly_ones(&self, row: usize) -> bool {
        2 * self.counts[row] as usize > self.width
    }

    /// How many columns of a row hold its rarer value.
    #[inline]
    pub fn minor_count(&self, row: usize) -> usize {
        let count = self.counts[row] as usize;
        count.min(self.width - count)
    }

    fn is_sparse(&self, row: usize) -> bool {
        self.minor_count(row) <= self.width / SPARSE_RATIO
    }

    /// One row, as it is held.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let start = self.starts[row];
        if self.is_sparse(row) {
            Row::Sparse(&self.carriers[start..][..self.minor_count(row)])
        } else {
            Row::Dense(&self.words[start..][..self.width.div_ceil(64)])
        }
    }

    /// Writes a row out in full.
    pub fn unpack(&self, row: usize, words: &mut [u64]) {
        match self.row(row) {
            Row::Dense(dense) => words.copy_from_slice(dense),
            Row::Sparse(columns) => {
                let common = self.mostly_ones(row);
                fill_ones(words, if common { self.width } else { 0 });
                columns.iter().for_each(|&c| set_bit(words, c as usize, !common));
            }
        }
    }

    /// Appends a row whose bits past the width are zero.
    #[inline(always)] // So that counting uses the caller's SIMD level.
    pub fn push(&mut self, words: &[u64]) {
        let row = self.counts.len();
        self.counts.push(words.iter().map(|word| word.count_ones()).sum());
        if !self.is_sparse(row) {
            self.starts.push(self.words.len());
            return self.words.extend_from_slice(words);
        }
        self.starts.push(self.carriers.len());
        let flip = if self.mostly_ones(row) { u64::MAX } else { 0 };
        let columns = ones(words.iter().map(|word| word ^ flip)).take(self.minor_count(row));
        self.carriers.extend(columns.map(|column| column as u32));
    }

    /// Appends a row of zeros.
    pub fn push_zeros(&mut self) {
        self.counts.push(0);
        self.starts.push(self.carriers.len());
    }

    /// Appends a row of `other`, which has the same width.
    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.counts.push(other.counts[row]);
        match other.row(row) {
            Row::Sparse(columns) => {
                self.starts.push(self.carriers.len());
                self.carriers.extend_from_slice(columns);
            }
            Row::Dense(words) => {
                self.starts.push(self.words.len());
                self.words.extend_from_slice(words);
            }
        }
    }

    /// A copy with only these columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut selected = Self::new(columns.len());
        let mut places = vec![None; self.width];
        (0..).zip(columns).for_each(|(place, &column)| places[column] = Some(place));
        let mut from = vec![0; self.width.div_ceil(64)];
        let mut to = vec![0; columns.len().div_ceil(64)];
        for row in 0..self.counts.len() {
            if self.counts[row] == 0 {
                selected.push_zeros();
                continue;
            }
            self.unpack(row, &mut from);
            to.fill(0);
            let kept = ones(from.iter().copied()).filter_map(|column| places[column]);
            kept.for_each(|place| set_bit(&mut to, place, true));
            selected.push(&to);
        }
        selected
    }

    pub(super) fn encode(&self, out: Vec<u8>) -> Vec<u8> {
        let mut gaps = Vec::with_capacity(self.carriers.len());
        for row in 0..self.counts.len() {
            if let Row::Sparse(columns) = self.row(row) {
                let mut previous = 0;
                gaps.extend(columns.iter().map(|&c| c - std::mem::replace(&mut previous, c)));
            }
        }
        let saved = SavedRows {
            counts: self.counts.clone(),
            gaps,
            words: bytemuck::cast_slice(&self.words),
        };
        postcard::to_extend(&saved, out).expect("vectors of integers always serialise")
    }

    /// Reads `rows` rows from the front of `bytes`, and checks that they are consistent.
    pub(super) fn decode(bytes: &mut &[u8], rows: usize, width: usize) -> Result<Self> {
        let (saved, rest) = postcard::take_from_bytes::<SavedRows>(bytes).map_err(damaged)?;
        *bytes = rest;
        if saved.counts.len() != rows || saved.counts.iter().any(|&n| n as usize > width) {
            return Err(damaged("wrong allele counts"));
        }
        let words = saved.words.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let mut packed = Self {
            width,
            counts: saved.counts,
            starts: Vec::with_capacity(rows),
            words: words.collect(),
            carriers: saved.gaps,
        };
        let (mut words_end, mut carriers_end) = (0, 0);
        for row in 0..rows {
            let within_width = if packed.is_sparse(row) {
                packed.starts.push(carriers_end);
                carriers_end += packed.minor_count(row);
                let gaps = packed.carriers.get_mut(packed.starts[row]..carriers_end);
                gaps.is_some_and(|gaps| {
                    let mut column = 0_u32;
                    for gap in gaps {
                        column = column.saturating_add(*gap);
                        *gap = column;
                    }
                    column == 0 || (column as usize) < width
                })
            } else {
                packed.starts.push(words_end);
                words_end += width.div_ceil(64);
                let last = packed.words.get(words_end - 1);
                last.is_some_and(|last| width.is_multiple_of(64) || last >> (width % 64) == 0)
            };
            if !within_width {
                return Err(damaged("alleles of haplotypes that do not exist"));
            }
        }
        Ok(packed)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Context, data::BitMatrix};

    #[test]
    fn rows_of_every_density_survive_packing_and_saving() -> Result<()> {
        let mut random = Context::new().random("test", 0);
        let shares = [0.0, 0.002, 0.01, 0.5, 0.99, 0.998, 1.0];
        for width in [1, 64, 100, 1000] {
            let matrix = BitMatrix::from_fn(70, width, |r, _| random.random_bool(shares[r % 7]))?;
            let mut packed = PackedRows::new(width);
            (0..70).for_each(|row| packed.push(matrix.row(row)));
            let loaded = PackedRows::decode(&mut &packed.encode(Vec::new())[..], 70, width)?;
            let mut unpacked = BitMatrix::zeros(70, width)?;
            (0..70).for_each(|row| loaded.unpack(row, unpacked.row_mut(row)));
            assert_eq!(unpacked, matrix);
        }
        Ok(())
    }
}
