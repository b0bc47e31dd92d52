//! The templates of one sample: a fixed number of mosaics of its haplotypes' neighbours.
//!
//! Going along the window, each neighbour that is in no template takes over the one that has been
//! idle longest, from half way between the two. The cost of the chain is then the same in a panel
//! of any size. The idea is that of Beagle's composite haplotypes.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::neighbours::{BYTE, Neighbours};
use crate::{Result, data::BitMatrix};

const UNSEATED: u16 = u16::MAX;

/// The share of the other samples that thinning hides. A sample then cannot lean, round after
/// round, on one whose phase is only a copy of its own.
const HIDDEN: f64 = 0.35;

/// Space that one thread reuses from one sample to the next.
#[derive(Default)]
pub struct Scratch {
    /// The template that each haplotype is in.
    seats: Vec<u16>,
}

pub struct Mosaics<'a> {
    /// One row for each of a sample's two columns.
    pub alleles: &'a BitMatrix,
    /// The rows that are haplotypes, in a random order.
    pub present: &'a [u32],
    pub neighbours: &'a Neighbours,
    pub simd: Level,
}

impl Mosaics<'_> {
    /// At most `count` templates for the sample whose haplotypes are the rows `own`, with one row a
    /// site and one column a template. `thinning` is a random number that picks samples to hide.
    pub fn build(
        &self,
        own: Range<usize>,
        count: usize,
        thinning: Option<u64>,
        scratch: &mut Scratch,
    ) -> Result<BitMatrix> {
        let (sites, seats) = (self.alleles.columns(), &mut scratch.seats);
        seats.resize(self.alleles.rows(), UNSEATED);
        let usable = |&row: &usize| {
            let draw = |salt: u64| ((row as u64 / 2) ^ salt).wrapping_mul(0xd6e8_feb8_6659_fd93);
            !own.contains(&row)
                && thinning.is_none_or(|salt| draw(salt) >= (HIDDEN * u64::MAX as f64) as u64)
        };
        let mut mosaics = BitMatrix::zeros(count, sites)?;
        let mut copy = |seat: usize, row: usize, bytes: Range<usize>| {
            let from: &[u8] = bytemuck::cast_slice(self.alleles.row(row));
            bytemuck::cast_slice_mut(mosaics.row_mut(seat))[bytes.clone()]
                .copy_from_slice(&from[bytes]);
        };
        // Each template's haplotype, with the byte where it took over.
        let mut holders = Vec::<(usize, usize)>::new();
        // The last byte that wanted it, above its own number, so that the least is the idlest.
        let mut wanted = Vec::<u32>::new();
        for byte in 0..sites.div_ceil(BYTE) {
            for side in own.clone().flat_map(|row| self.neighbours.around(byte, row)) {
                let Some(row) = { side }.find(usable) else { continue };
                if seats[row] == UNSEATED && holders.len() < count {
                    seats[row] = holders.len() as u16;
                    holders.push((row, 0));
                    wanted.push(0);
                } else if seats[row] == UNSEATED {
                    let idlest = dispatch!(self.simd, _simd => wanted.iter().fold(u32::MAX, |a, &b| a.min(b)));
                    let (idle, seat) = ((idlest >> 16) as usize, usize::from(idlest as u16));
                    let start = (idle + byte).div_ceil(2);
                    let (old, since) = std::mem::replace(&mut holders[seat], (row, start));
                    copy(seat, old, since..start);
                    (seats[old], seats[row]) = (UNSEATED, seat as u16);
                }
                wanted[usize::from(seats[row])] =
                    (byte.min(0xffff) as u32) << 16 | u32::from(seats[row]);
            }
        }
        if holders.is_empty() && thinning.is_some() {
            return self.build(own, count, None, scratch);
        }
        let others = self.present.iter().map(|&row| row as usize).filter(usable);
        let spare = others.filter(|&row| seats[row] == UNSEATED).take(count - holders.len());
        holders.extend(spare.map(|row| (row, 0)));
        for (seat, &(row, since)) in holders.iter().enumerate() {
            copy(seat, row, since..sites.div_ceil(BYTE));
            seats[row] = UNSEATED;
        }
        if holders.len() < count {
            mosaics = mosaics.select_rows(0..holders.len())?;
        }
        mosaics.transposed()
    }
}
