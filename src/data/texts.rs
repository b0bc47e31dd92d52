//! Many short strings in one allocation.

use std::{
    fmt::{self, Display, Write},
    ops::Index,
};

/// A column of text. Each string is followed by a NUL, so C reads it where it lies.
///
/// ```
/// let alleles: hapweave::Texts = ["A", "GT"].into_iter().collect();
/// assert_eq!((alleles.len(), &alleles[1]), (2, "GT"));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Texts {
    text: String,
    /// Where each string starts.
    starts: Vec<usize>,
}

impl Texts {
    /// The number of strings.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Appends a value as it is displayed.
    pub fn push(&mut self, value: impl Display) {
        self.starts.push(self.text.len());
        write!(self.text, "{value}").expect("a String takes any text");
        self.text.push('\0');
    }

    /// Appends a string, unless there is no memory for it.
    pub fn try_push(&mut self, text: &str) -> crate::Result<()> {
        self.starts.try_reserve(1)?;
        self.text.try_reserve(text.len() + 1)?;
        self.push(text);
        Ok(())
    }

    /// A string for each item, which `write` appends to the text. It is quicker than displaying each.
    pub(crate) fn written<T>(items: &[T], write: impl Fn(&T, &mut String)) -> Self {
        let mut text = String::with_capacity(2 * items.len());
        let start = |item| {
            let start = text.len();
            write(item, &mut text);
            text.push('\0');
            start
        };
        let starts = items.iter().map(start).collect();
        Self { text, starts }
    }

    /// Appends the strings of `more`, and makes room for the addresses of `rows` in all.
    pub(super) fn append(&mut self, more: &Self, rows: usize) -> crate::Result<()> {
        self.starts.try_reserve_exact(rows.saturating_sub(self.len()))?;
        self.text.try_reserve(more.text.len())?;
        self.starts.extend(more.starts.iter().map(|start| self.text.len() + start));
        self.text.push_str(&more.text);
        Ok(())
    }

    /// The strings, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|row| &self[row])
    }

    /// The text of all strings, and the address in it of each. The addresses take the place of the
    /// offsets, so nothing is allocated.
    pub fn into_c_strings(self) -> (Vec<u8>, Vec<*const std::ffi::c_char>) {
        let text = self.text.into_bytes();
        let addresses =
            self.starts.into_iter().map(|start| text.as_ptr().wrapping_add(start).cast());
        let addresses = addresses.collect();
        (text, addresses)
    }
}

impl Index<usize> for Texts {
    type Output = str;

    fn index(&self, row: usize) -> &str {
        &self.text[self.starts[row]..self.starts.get(row + 1).unwrap_or(&self.text.len()) - 1]
    }
}

impl<T: Display> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut texts =
            Self { text: String::new(), starts: Vec::with_capacity(values.size_hint().0) };
        values.for_each(|value| texts.push(value));
        texts
    }
}

impl fmt::Debug for Texts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}
