//! The rare sites of a window, placed on its phased scaffold.
//!
//! A rare allele is young, so its carriers share a long haplotype around it: an unphased one goes on
//! the haplotype that best matches another carrier. An allele that no one else has goes on the
//! haplotype with the shorter best match, which has had longer to mutate, as in SHAPEIT5.

use super::{
    neighbours::{BYTE, Neighbours},
    sampler::Haplotypes,
};
use crate::{
    Context, Result,
    data::{BitMatrix, Block, Calls, Chunk, Contig, bit, fill_ones, ones, set_bit},
};

/// The neighbours on each side, in each order, among which a haplotype's best match is sought.
const DEPTH: usize = 2;

/// The most other carriers that one is compared with.
const MOST_COMPARED: usize = 32;

pub struct Placer<'a> {
    contig: &'a Contig,
    /// The number in the contig of each site of the scaffold, and its place.
    rows: &'a [usize],
    positions_cm: &'a [f64],
    haplotypes: &'a BitMatrix,
    /// The same alleles with one row a site, and which of them were filled.
    alleles: &'a BitMatrix,
    missing: BitMatrix,
    neighbours: Vec<Neighbours>,
}

impl<'a> Placer<'a> {
    pub fn new(
        contig: &'a Contig,
        rows: &'a [usize],
        positions_cm: &'a [f64],
        phased: &'a Haplotypes,
        alleles: &'a BitMatrix,
        context: &Context,
    ) -> Result<Self> {
        let present: Vec<_> = contig.slots().into_iter().map(|row| row as u32).collect();
        let neighbours = context.map_each([true, false], |leftwards| {
            Neighbours::sort(&phased.alleles, &present, leftwards, context)
        })?;
        let (haplotypes, missing) = (&phased.alleles, phased.missing.transposed()?);
        Ok(Self { contig, rows, positions_cm, haplotypes, alleles, missing, neighbours })
    }

    /// A chunk of the window's core with all its alleles.
    pub fn complete(&self, chunk: &Chunk, context: &Context) -> Result<Block> {
        let Block { sites, calls: typed, notes } = self.contig.wide_block(chunk, true)?;
        let columns = typed.alleles.width();
        let mut calls = Calls::try_new(|| BitMatrix::zeros(sites.len(), columns))?;
        for (site, row) in chunk.rows.clone().enumerate() {
            context.check()?;
            calls.set_site(site, &typed, site, false);
            match self.rows.binary_search(&row) {
                Ok(index) => {
                    calls.alleles.row_mut(site).copy_from_slice(self.alleles.row(index));
                    calls.missing.row_mut(site).copy_from_slice(self.missing.row(index));
                }
                Err(gap) => self.place(&mut calls, site, gap),
            }
            if sites.get(site).continues_record {
                let first = (0..site).rfind(|&other| !sites.get(other).continues_record);
                (first.unwrap_or(0)..site).for_each(|other| separate(&mut calls, other, site));
            }
        }
        let mut block = Block { sites, notes, ..Block::new(columns) };
        for site in 0..block.sites.len() {
            block.calls.alleles.push(calls.alleles.row(site));
            block.calls.missing.push(calls.missing.row(site));
            block.calls.unphased.push_from(&typed.unphased, site);
            block.calls.haploid.push_zeros();
        }
        Ok(block)
    }

    /// Phases and fills one rare site, which has `gap` sites of the scaffold before it.
    fn place(&self, calls: &mut Calls<BitMatrix>, site: usize, gap: usize) {
        let columns = calls.alleles.columns();
        let minor = 2 * calls.alleles.count(site) <= columns - calls.missing.count(site);
        let (alleles, missing) = (calls.alleles.row_mut(site), calls.missing.row(site));
        let mut carrying = vec![0; alleles.len()];
        fill_ones(&mut carrying, columns);
        for ((carrying, alleles), missing) in carrying.iter_mut().zip(&*alleles).zip(missing) {
            *carrying &= if minor { *alleles } else { !alleles } & !missing;
        }
        let carriers: Vec<_> = ones(carrying.iter().copied()).collect();
        let unphased = |column: usize| calls.unphased.get(site, column & !1);
        let informed = !self.rows.is_empty();
        let mut turned = Vec::new();
        for (index, &column) in
            carriers.iter().enumerate().filter(|&(_, &c)| informed && unphased(c))
        {
            let others = carriers[index + 1..].iter().chain(&carriers[..index]).take(MOST_COMPARED);
            let [stays, moves] = [column, column ^ 1].map(|own| {
                let shared = |&other: &usize| {
                    let second =
                        if unphased(other) { self.shared_cm(own, other ^ 1, gap) } else { 0.0 };
                    self.shared_cm(own, other, gap).max(second)
                };
                let lengths: Vec<_> = others.clone().map(shared).collect();
                let best = lengths.iter().fold(self.best_match(own, gap).1, |best, &l| l.max(best));
                if lengths.is_empty() {
                    return 1.0 / best;
                }
                lengths.iter().map(|length| length / best).map(|x| x * x * x * x).sum()
            });
            turned.extend((moves > stays).then_some(column));
        }
        for &column in &turned {
            set_bit(&mut carrying, column, false);
            set_bit(&mut carrying, column ^ 1, true);
            for plane in [&mut calls.alleles, &mut calls.missing] {
                plane.swap(site, column, column ^ 1);
            }
        }
        for column in ones(calls.missing.row(site).iter().copied()) {
            // A lone carrier's closest relative most often lacks the allele.
            let carries = informed
                && carriers.len() > 1
                && self.near(column, gap).any(|other| bit(&carrying, other))
                && bit(&carrying, self.best_match(column, gap).0);
            calls.alleles.set(site, column, carries == minor);
        }
    }

    /// The haplotypes of other samples that are next to one in either order.
    fn near(&self, own: usize, gap: usize) -> impl Iterator<Item = usize> {
        let own = own & !usize::from(self.contig.ploidy(own / 2) == 1);
        let byte = gap.min(self.rows.len() - 1) / BYTE;
        let sides = self.neighbours.iter().flat_map(move |sorted| sorted.around(byte, own));
        sides.flat_map(move |side| side.filter(move |other| other / 2 != own / 2).take(DEPTH))
    }

    /// The haplotype that shares most with one around a gap, and how much that is.
    fn best_match(&self, own: usize, gap: usize) -> (usize, f64) {
        let matches = self.near(own, gap).map(|other| (other, self.shared_cm(own, other, gap)));
        matches
            .fold((own, f64::MIN_POSITIVE), |best, next| if next.1 > best.1 { next } else { best })
    }

    /// The length over which two haplotypes agree around a gap. What lies between the first mismatch
    /// on a side and the second counts half, since the first may be an error.
    fn shared_cm(&self, own: usize, other: usize, gap: usize) -> f64 {
        let (a, b) = (self.haplotypes.row(own), self.haplotypes.row(other));
        let (last, centre) = (self.rows.len() - 1, gap / 64);
        let before = |word: usize| if word == centre { (1 << (gap % 64)) - 1 } else { 0 };
        let mut right = ones((centre..a.len()).map(|word| (a[word] ^ b[word]) & !before(word)))
            .map(|offset| 64 * centre + offset);
        let leftwards = (0..a.len().min(centre + 1)).rev();
        let top = 64 * leftwards.len() - 1;
        let mut left = ones(leftwards.map(|word| {
            ((a[word] ^ b[word]) & if word == centre { before(word) } else { u64::MAX })
                .reverse_bits()
        }))
        .map(|offset| top - offset);
        let mut length = || {
            self.positions_cm[right.next().unwrap_or(last)]
                - self.positions_cm[left.next().unwrap_or(0)]
        };
        let (to_first, to_second) = (length(), length());
        0.5 * (to_first + to_second)
    }
}

/// Leaves no haplotype with the ALT alleles of both of two sites of one record.
fn separate(calls: &mut Calls<BitMatrix>, earlier: usize, site: usize) {
    let both = calls.alleles.row(earlier).iter().zip(calls.alleles.row(site)).map(|(a, b)| a & b);
    for column in Vec::from_iter(ones(both)) {
        let filled = [site, earlier].into_iter().find(|&row| calls.missing.get(row, column));
        match filled {
            Some(row) => calls.alleles.set(row, column, false),
            None => calls.alleles.swap(site, column, column ^ 1),
        }
    }
}
