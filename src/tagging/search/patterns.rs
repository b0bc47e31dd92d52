//! Haplotypes that agree at a few tags, as one class each.

use rustc_hash::FxHashMap;

use crate::{Result, data::BitMatrix};

/// The most tags in a pattern.
pub const MOST_TAGS: usize = 32;

pub struct Patterns {
    /// For each class, one bit a tag: where it has ALT, and where its allele is missing.
    pub distinct: Vec<[u32; 2]>,
    pub sizes: Vec<u32>,
    pub class_of: Vec<u32>,
}

impl Patterns {
    /// The classes of the columns of `alleles` at the rows `tags`. `missing` has a row for each tag.
    pub fn new(alleles: &BitMatrix, tags: &[usize], missing: Option<&BitMatrix>) -> Result<Self> {
        let columns = alleles.columns();
        let mut planes = BitMatrix::zeros(2 * MOST_TAGS, columns)?;
        for (index, &tag) in tags.iter().enumerate() {
            planes.row_mut(index).copy_from_slice(alleles.row(tag));
            if let Some(missing) = missing {
                let words = planes.row_mut(index).iter_mut().zip(missing.row(index));
                words.for_each(|(word, missing)| *word &= !missing);
                planes.row_mut(MOST_TAGS + index).copy_from_slice(missing.row(index));
            }
        }
        let keys = planes.transposed()?;
        let mut classes =
            FxHashMap::<u64, u32>::with_capacity_and_hasher(columns.min(1024), Default::default());
        let (mut distinct, mut sizes) = (Vec::new(), Vec::new());
        let mut class_of = vec![0; columns];
        for (class, &key) in class_of.iter_mut().zip(keys.words()) {
            // Few are new, and a lookup is quicker than an entry.
            *class = classes.get(&key).copied().unwrap_or_else(|| {
                classes.insert(key, sizes.len() as u32);
                distinct.push([key as u32, (key >> MOST_TAGS) as u32]);
                sizes.push(0);
                sizes.len() as u32 - 1
            });
            sizes[*class as usize] += 1;
        }
        Ok(Self { class_of, distinct, sizes })
    }

    /// One plane of the classes, with a row for each of `tags` tags.
    pub fn plane(&self, plane: usize, tags: usize) -> Result<BitMatrix> {
        let mut classes = BitMatrix::zeros(self.distinct.len(), tags)?;
        for (class, pattern) in self.distinct.iter().enumerate() {
            classes.row_mut(class).fill(pattern[plane].into());
        }
        classes.transposed()
    }
}

/// The classes of some haplotypes, as tags are taken in one at a time.
pub struct Partition {
    class_of: Vec<u32>,
    pub classes: usize,
}

impl Partition {
    pub fn new(haplotypes: usize) -> Self {
        Self { class_of: vec![0; haplotypes], classes: 1 }
    }

    pub fn split(&mut self, alleles: &[u64]) {
        let mut numbers = vec![0; 2 * self.classes];
        for (classes, word) in self.class_of.chunks_mut(64).zip(alleles) {
            for (offset, class) in classes.iter_mut().enumerate() {
                *class = *class << 1 | (word >> offset & 1) as u32;
                numbers[*class as usize] = 1;
            }
        }
        let mut count = 0;
        numbers.iter_mut().for_each(|number| count += std::mem::replace(number, count));
        self.class_of.iter_mut().for_each(|class| *class = numbers[*class as usize]);
        self.classes = count as usize;
    }
}
