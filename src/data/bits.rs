//! Dense bit matrices. Column `c` of a row is bit `c % 64` of word `c / 64`.

use fearless_simd::{Level, dispatch};

use crate::{Result, error::try_filled};

/// The bits of a word that are the first column of a sample, with two columns a sample.
pub const FIRST_COLUMNS: u64 = 0x5555_5555_5555_5555;

/// Whether bit `index` is set.
#[inline]
pub fn bit(words: &[u64], index: usize) -> bool {
    words[index / 64] >> (index % 64) & 1 != 0
}

/// The bits from `16 * group` on.
#[inline(always)]
pub fn sixteen_bits(words: &[u64], group: usize) -> u16 {
    (words[group / 4] >> (16 * (group % 4))) as u16
}

/// Gives bit `index` a value.
#[inline]
pub fn set_bit(words: &mut [u64], index: usize, value: bool) {
    let word = &mut words[index / 64];
    *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
}

/// The indices of the set bits, in order.
#[inline]
pub fn ones(words: impl IntoIterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.into_iter().enumerate().flat_map(|(index, mut word)| {
        std::iter::from_fn(move || {
            let offset = (word != 0).then(|| word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(index * 64 + offset)
        })
    })
}

/// Sets the first `count` bits and clears the rest.
pub fn fill_ones(words: &mut [u64], count: usize) {
    for (index, word) in words.iter_mut().enumerate() {
        let wanted = count.saturating_sub(index * 64).min(64) as u32;
        *word = u64::MAX.checked_shr(64 - wanted).unwrap_or(0);
    }
}

/// A matrix of bits whose rows are padded with zeros to whole words.
///
/// Alleles are held with one row a site and one column a haplotype; 1 is the ALT allele.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitMatrix {
    rows: usize,
    columns: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    /// A matrix of zeros, or an error if it does not fit in memory.
    pub fn zeros(rows: usize, columns: usize) -> Result<Self> {
        let words = try_filled(0, rows.saturating_mul(columns.div_ceil(64)))?;
        Ok(Self { rows, columns, words })
    }

    /// A matrix whose bit at each row and column is `value(row, column)`.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut value: impl FnMut(usize, usize) -> bool,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(rows, columns)?;
        for row in 0..rows {
            for (index, word) in matrix.row_mut(row).iter_mut().enumerate() {
                let span = index * 64..columns.min(index * 64 + 64);
                *word = span.fold(0, |word, c| word | u64::from(value(row, c)) << (c % 64));
            }
        }
        Ok(matrix)
    }

    /// A matrix whose [`words`](Self::words) `fill` sets. They start as zeros, and whatever it
    /// sets past the last column is cleared.
    pub fn filled_by(
        rows: usize,
        columns: usize,
        fill: impl FnOnce(&mut [u64]) -> Result<()>,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(rows, columns)?;
        fill(&mut matrix.words)?;
        if !columns.is_multiple_of(64) {
            (0..rows)
                .for_each(|row| matrix.row_mut(row)[columns / 64] &= (1 << (columns % 64)) - 1);
        }
        Ok(matrix)
    }

    /// Takes this shape and these [`words`](Self::words), whose spare bits are zero, in its own memory.
    pub(crate) fn assign(&mut self, rows: usize, columns: usize, words: &[u64]) -> Result<()> {
        self.words.try_reserve_exact(words.len().saturating_sub(self.words.len()))?;
        words.clone_into(&mut self.words);
        (self.rows, self.columns) = (rows, columns);
        Ok(())
    }

    /// The words of all rows, one after another.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of words in a row.
    pub fn stride(&self) -> usize {
        self.columns.div_ceil(64)
    }

    /// The words of a row.
    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.stride()..][..self.stride()]
    }

    /// The words of a row, to change. Bits past the last column must stay zero.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [u64] {
        let stride = self.stride();
        &mut self.words[row * stride..][..stride]
    }

    /// One bit.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> bool {
        bit(self.row(row), column)
    }

    /// Gives one bit a value.
    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: bool) {
        set_bit(self.row_mut(row), column, value);
    }

    /// Exchanges two bits of a row.
    pub fn swap(&mut self, row: usize, a: usize, b: usize) {
        let values = (self.get(row, a), self.get(row, b));
        self.set(row, a, values.1);
        self.set(row, b, values.0);
    }

    /// Exchanges two rows.
    pub fn swap_rows(&mut self, a: usize, b: usize) {
        let stride = self.stride();
        (0..stride).for_each(|word| self.words.swap(a * stride + word, b * stride + word));
    }

    /// The number of set bits in a row.
    pub fn count(&self, row: usize) -> usize {
        self.row(row).iter().map(|w| w.count_ones() as usize).sum()
    }

    /// Whether any bit is set.
    pub fn any(&self) -> bool {
        self.words.iter().any(|&word| word != 0)
    }

    /// Appends the rows of a matrix of the same width.
    pub fn append(&mut self, other: &Self) -> Result<()> {
        self.words.try_reserve(other.words.len())?;
        self.words.extend_from_slice(&other.words);
        self.rows += other.rows;
        Ok(())
    }

    /// A copy of these rows, in this order.
    pub fn select_rows(&self, rows: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        let mut selected = Self::zeros(rows.len(), self.columns)?;
        for (to, from) in rows.enumerate() {
            selected.row_mut(to).copy_from_slice(self.row(from));
        }
        Ok(selected)
    }

    /// A copy of these columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        Self::from_fn(self.rows, columns.len(), |row, c| self.get(row, columns[c]))
    }

    /// A copy with rows and columns exchanged.
    pub fn transposed(&self) -> Result<Self> {
        let mut result = Self::zeros(self.columns, self.rows)?;
        dispatch!(Level::new(), _simd => self.transpose_into(&mut result));
        Ok(result)
    }

    #[inline(always)]
    fn transpose_into(&self, result: &mut Self) {
        let (from_stride, to_stride) = (self.stride(), result.stride());
        for (band, rows) in self.words.chunks(64 * from_stride.max(1)).enumerate() {
            for (word, columns) in result.words.chunks_mut(64 * to_stride).enumerate() {
                let mut tile = [0; 64];
                for (cell, row) in tile.iter_mut().zip(rows.chunks_exact(from_stride)) {
                    *cell = row[word];
                }
                transpose_tile(&mut tile);
                for (cell, column) in tile.iter().zip(columns.chunks_exact_mut(to_stride)) {
                    column[band] = *cell;
                }
            }
        }
    }
}

/// Transposes 64 × 64 bits by exchanging ever smaller off-diagonal quarters.
#[inline(always)]
fn transpose_tile(tile: &mut [u64; 64]) {
    #[inline(always)]
    fn exchange<const WIDTH: usize>(tile: &mut [u64; 64]) {
        let low_halves = u64::MAX / ((1 << WIDTH) + 1);
        for pair in tile.chunks_exact_mut(2 * WIDTH) {
            let (upper, lower) = pair.split_at_mut(WIDTH);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> WIDTH ^ *lower) & low_halves;
                *upper ^= difference << WIDTH;
                *lower ^= difference;
            }
        }
    }
    exchange::<32>(tile);
    exchange::<16>(tile);
    exchange::<8>(tile);
    exchange::<4>(tile);
    exchange::<2>(tile);
    exchange::<1>(tile);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Context;

    #[test]
    fn transposing_moves_every_bit() -> Result<()> {
        let mut random = Context::new().random("test", 0);
        for (rows, columns) in [(0, 5), (1, 1), (64, 64), (65, 130), (200, 63)] {
            let matrix = BitMatrix::from_fn(rows, columns, |_, _| random.random())?;
            let expected = BitMatrix::from_fn(columns, rows, |r, c| matrix.get(c, r))?;
            assert_eq!(matrix.transposed()?, expected);
        }
        Ok(())
    }
}
