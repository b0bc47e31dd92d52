//! Merging of haplotypes that agree at every observed site. They have one posterior, so they can
//! be one state with their total weight, and the result is exact.

use rustc_hash::FxHashMap;

use super::kernel::Weights;
use crate::{Result, data::BitMatrix};

/// The distinct columns of a matrix.
pub struct Merged {
    /// One row for each class of equal columns, holding that column.
    pub patterns: BitMatrix,
    /// The class of each column. Columns that are left out form one more class after the last.
    pub class_of: Vec<u32>,
    /// The columns of class `c` are `members[starts[c]..starts[c + 1]]`.
    members: Vec<u32>,
    starts: Vec<u32>,
}

impl Merged {
    pub fn new(matrix: &BitMatrix) -> Result<Self> {
        Self::without(matrix, &[])
    }

    /// Classes come largest first, then in a scrambled order. A choice among ties can therefore
    /// take the first without favouring the populations that come first in a panel.
    pub fn without(matrix: &BitMatrix, left_out: &[usize]) -> Result<Self> {
        let columns = matrix.transposed()?;
        let mut numbers = FxHashMap::with_capacity_and_hasher(columns.rows(), Default::default());
        // The first column and the size of each class, in order of appearance.
        let mut found: Vec<(u32, u32)> = Vec::new();
        let mut class_of = vec![0; columns.rows()];
        left_out.iter().for_each(|&column| class_of[column] = u32::MAX);
        for (column, class) in class_of.iter_mut().enumerate().filter(|(_, class)| **class == 0) {
            *class = *numbers.entry(columns.row(column)).or_insert_with(|| {
                found.push((column as u32, 0));
                found.len() as u32 - 1
            });
            found[*class as usize].1 += 1;
        }
        found.sort_unstable_by_key(|&(first, size)| {
            u64::from(!size) << 32 | u64::from(first.wrapping_mul(0x9e37_79b9))
        });

        let (mut ranks, mut starts) = (vec![0; found.len()], vec![0]);
        for (rank, &(first, size)) in found.iter().enumerate() {
            ranks[class_of[first as usize] as usize] = rank as u32;
            starts.push(starts[rank] + size);
        }
        let (mut members, mut next) = (vec![0; class_of.len()], starts.clone());
        for (column, class) in (0..).zip(&mut class_of) {
            *class = ranks.get(*class as usize).copied().unwrap_or(found.len() as u32);
            members[next[*class as usize] as usize] = column;
            next[*class as usize] += 1;
        }
        starts.push(class_of.len() as u32);
        Ok(Self {
            patterns: columns.select_rows(found.iter().map(|class| class.0 as usize))?,
            class_of,
            members,
            starts,
        })
    }

    /// The number of classes.
    pub fn len(&self) -> usize {
        self.patterns.rows()
    }

    /// The columns of a class.
    #[inline]
    pub fn members(&self, class: usize) -> &[u32] {
        &self.members[self.starts[class] as usize..self.starts[class + 1] as usize]
    }

    /// The share of a class among the columns that are not left out.
    pub fn weight(&self, class: u32) -> f32 {
        self.members(class as usize).len() as f32 / self.starts[self.len()] as f32
    }

    /// These classes as the states of a chain.
    pub fn states(&self, classes: Vec<u32>) -> Result<States> {
        let patterns = self.patterns.select_rows(classes.iter().map(|&class| class as usize))?;
        let weights = Weights::new(classes.iter().map(|&class| self.weight(class)));
        Ok(States { alleles: patterns.transposed()?, weights, classes })
    }

    /// Every class as the states of a chain.
    pub fn all_states(&self) -> Result<States> {
        self.states((0..self.len() as u32).collect())
    }
}

/// Some classes of templates, laid out for the kernel.
#[derive(Clone)]
pub struct States {
    /// The class of each state.
    pub classes: Vec<u32>,
    /// The weight of each state.
    pub weights: Weights,
    /// One row a site and one column a state.
    pub alleles: BitMatrix,
}
