//! Markers and samples, numbered in the order in which files first name them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Result, data::MAX_MARKERS, error::bail};

/// Names, each with what its first mention said of it.
pub struct Names<T> {
    what: &'static str,
    numbers: FxHashMap<Arc<str>, u32>,
    names: Vec<Arc<str>>,
    pub details: Vec<T>,
}

impl<T> Names<T> {
    pub fn new(what: &'static str) -> Self {
        Self { what, numbers: FxHashMap::default(), names: Vec::new(), details: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, number: usize) -> &str {
        &self.names[number]
    }

    /// The number of a name. Rows mostly keep the `last` name or go on to the next, and trying those
    /// saves a miss of the cache in a table of a million.
    #[inline]
    pub fn find(&self, name: &str, last: u32) -> Option<u32> {
        let is = |&number: &u32| self.names.get(number as usize).is_some_and(|own| **own == *name);
        [last.wrapping_add(1), last]
            .into_iter()
            .find(is)
            .or_else(|| self.numbers.get(name).copied())
    }

    /// The number of a name, which gets the next one and these `details` if it is new.
    pub fn number(
        &mut self,
        name: &str,
        last: u32,
        details: impl FnOnce() -> Result<T>,
    ) -> Result<u32> {
        if let Some(number) = self.find(name, last) {
            return Ok(number);
        } else if name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER) {
            bail!("the {} has no name, or one that is not UTF-8", self.what);
        } else if self.len() == MAX_MARKERS {
            bail!("there are more than {MAX_MARKERS} {}s", self.what);
        }
        let (number, name) = (self.len() as u32, Arc::from(name));
        self.numbers.try_reserve(1)?;
        self.names.try_reserve(1)?;
        self.details.try_reserve(1)?;
        self.details.push(details()?);
        self.numbers.insert(Arc::clone(&name), number);
        self.names.push(name);
        Ok(number)
    }

    /// Forgets all but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.names.drain(count..).for_each(|name| _ = self.numbers.remove(&name));
        self.details.truncate(count);
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Arc<str>, T)> {
        self.names.into_iter().zip(self.details)
    }
}
