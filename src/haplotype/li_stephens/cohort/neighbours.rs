//! Haplotypes in the order of their matches, at every eighth site.
//!
//! This is the positional Burrows-Wheeler transform (Durbin 2014), taken a byte of sites at a time:
//! one counting sort a byte leaves haplotypes that share a long run of alleles side by side.

use crate::{Context, Result, data::BitMatrix, error::try_filled};

/// The sites from one order to the next.
pub const BYTE: usize = 8;

/// The haplotypes sorted at each byte of sites, by their alleles from there to one end.
pub struct Neighbours {
    /// For each byte, the haplotypes in order.
    orders: Vec<u32>,
    /// For each byte, the place of each row of the matrix in that order.
    places: Vec<u32>,
    haplotypes: usize,
    rows: usize,
}

impl Neighbours {
    /// Sorts the rows `present` of `alleles`, by what lies to the left of each byte or else to its
    /// right. Ties stay in the order of `present`.
    pub fn sort(
        alleles: &BitMatrix,
        present: &[u32],
        leftwards: bool,
        context: &Context,
    ) -> Result<Self> {
        let (bytes, haplotypes, rows) =
            (alleles.columns().div_ceil(BYTE), present.len(), alleles.rows());
        let mut sorted = Self {
            orders: try_filled(0, bytes * haplotypes)?,
            places: try_filled(0, bytes * rows)?,
            haplotypes,
            rows,
        };
        let (mut order, mut words, mut loaded) = (present.to_vec(), vec![0; rows], usize::MAX);
        for turn in 0..bytes {
            let byte = if leftwards { turn } else { bytes - 1 - turn };
            if std::mem::replace(&mut loaded, byte / 8) != byte / 8 {
                context.check()?;
                for (row, word) in words.iter_mut().enumerate() {
                    // The nearest site must be the most significant.
                    let sites = alleles.row(row)[byte / 8];
                    *word = if leftwards { sites } else { sites.reverse_bits().swap_bytes() };
                }
            }
            let key = |row: u32| usize::from((words[row as usize] >> (BYTE * (byte % 8))) as u8);
            let mut next = [0_u32; 256];
            present.iter().for_each(|&row| next[key(row)] += 1);
            next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            let to = &mut sorted.orders[byte * haplotypes..][..haplotypes];
            let places = &mut sorted.places[byte * rows..][..rows];
            for &row in &order {
                let place = &mut next[key(row)];
                (to[*place as usize], places[row as usize]) = (row, *place);
                *place += 1;
            }
            order.copy_from_slice(to);
        }
        Ok(sorted)
    }

    /// The haplotypes before a row in the order at `byte`, and those after it, the nearest first.
    #[inline]
    pub fn around(&self, byte: usize, row: usize) -> [impl Iterator<Item = usize>; 2] {
        let order = &self.orders[byte * self.haplotypes..][..self.haplotypes];
        let place = self.places[byte * self.rows + row] as usize;
        [usize::MAX, 1].map(|stride| {
            let mut place = place;
            std::iter::from_fn(move || {
                place = place.wrapping_add(stride);
                order.get(place).map(|&other| other as usize)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_orders_are_those_of_sorting_each_run_of_alleles_outright() -> Result<()> {
        let (context, sites) = (Context::new(), 150);
        let mut random = context.random("test", 0);
        let alleles = BitMatrix::from_fn(90, sites, |_, _| random.random_bool(0.03))?;
        let present: Vec<_> = (0..90).rev().filter(|row| row % 7 != 1).collect();
        for leftwards in [true, false] {
            let sorted = Neighbours::sort(&alleles, &present, leftwards, &context)?;
            for byte in 0..sites.div_ceil(BYTE) {
                let run: Vec<_> = match leftwards {
                    true => (0..sites.min(BYTE * byte + BYTE)).rev().collect(),
                    false => (BYTE * byte..sites).collect(),
                };
                let mut expected: Vec<_> = present.iter().map(|&row| row as usize).collect();
                expected
                    .sort_by_key(|&row| Vec::from_iter(run.iter().map(|&s| alleles.get(row, s))));
                let [before, after] = sorted.around(byte, expected[30]);
                assert!(before.eq(expected[..30].iter().rev().copied()));
                assert!(after.eq(expected[31..].iter().copied()));
            }
        }
        Ok(())
    }
}
