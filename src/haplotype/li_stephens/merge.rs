//! Merging of haplotypes that agree at every observed site. They have one posterior, so they can
//! be one state with their total weight, and the result is exact.

use rustc_hash::FxHashMap;

use super::kernel::Weights;
use crate::{Result, data::BitMatrix};

/// The distinct columns of a matrix.
pub struct Merged {
    /// One row for each class of equal columns, holding that column.
    pub patterns: BitMatrix,
    /// The number of columns in each class.
    pub sizes: Vec<u32>,
    /// The class of each column.
    pub class_of: Vec<u32>,
    /// The columns of class `c` are `members[member_starts[c]..member_starts[c + 1]]`.
    pub members: Vec<u32>,
    pub member_starts: Vec<u32>,
}

impl Merged {
    /// Classes come largest first, then in a scrambled order. A choice among ties can therefore
    /// take the first without favouring the populations that come first in a panel.
    pub fn new(matrix: &BitMatrix) -> Result<Self> {
        let columns = matrix.transposed()?;
        let mut classes = FxHashMap::with_capacity_and_hasher(columns.rows(), Default::default());
        let mut found: Vec<(u32, u32)> = Vec::new();
        let mut class_of: Vec<u32> = (0..columns.rows())
            .map(|column| {
                let class = *classes.entry(columns.row(column)).or_insert_with(|| {
                    found.push((column as u32, 0));
                    found.len() as u32 - 1
                });
                found[class as usize].1 += 1;
                class
            })
            .collect();
        let mut order: Vec<_> = (0..found.len()).collect();
        order.sort_by_cached_key(|&class| (!found[class].1, (class as u32).wrapping_mul(0x9e37_79b9)));
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &class)| ranks[class] = rank);
        class_of.iter_mut().for_each(|class| *class = ranks[*class as usize]);
        let sizes: Vec<_> = order.iter().map(|&class| found[class].1).collect();
        let mut member_starts = vec![0; sizes.len() + 1];
        (0..sizes.len()).for_each(|class| member_starts[class + 1] = member_starts[class] + sizes[class]);
        let (mut members, mut next) = (vec![0; class_of.len()], member_starts.clone());
        for (column, &class) in (0..).zip(&class_of) {
            members[next[class as usize] as usize] = column;
            next[class as usize] += 1;
        }
        Ok(Self {
            patterns: columns.select_rows(order.iter().map(|&class| found[class].0 as usize))?,
            sizes,
            class_of,
            members,
            member_starts,
        })
    }

    /// The number of classes.
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// The share of all columns that are in a class.
    pub fn weight(&self, class: u32) -> f32 {
        self.sizes[class as usize] as f32 / self.class_of.len() as f32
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
pub struct States {
    /// The class of each state.
    pub classes: Vec<u32>,
    /// The weight of each state.
    pub weights: Weights,
    /// One row a site and one column a state.
    pub alleles: BitMatrix,
}
