//! What Illumina's binary files share: little-endian numbers, strings and a table of contents.

use std::{borrow::Cow, io::Read, path::Path};

use crate::{Error, Result, io::input::Input};

/// Twice the manifest of an array of five million markers.
const MAX_FILE_BYTES: u64 = 2 << 30;

/// The first bytes of a file once it is unpacked, which say what it is.
pub fn magic(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    Input::open(path)?.into_unpacked().take(4).read_to_end(&mut start)?;
    Ok(start)
}

/// A whole file, unpacked.
pub fn load(path: &Path) -> Result<Vec<u8>> {
    Input::open(path)?.into_bytes(MAX_FILE_BYTES)
}

fn truncated(detail: std::fmt::Arguments) -> Error {
    Error::input(format!("the file is truncated or damaged: {detail}; copy it again"))
}

/// A place in a file. Every count is held against the bytes that are left, and nothing is copied.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    file: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn at(file: &'a [u8], offset: u64) -> Result<Self> {
        match usize::try_from(offset) {
            Ok(offset) if offset <= file.len() => Ok(Self { file, offset }),
            _ => {
                Err(truncated(format_args!("it has {} bytes, but names byte {offset}", file.len())))
            }
        }
    }

    /// The next `count` items of `N` bytes each.
    pub fn items<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        let (size, offset) = (self.file.len(), self.offset);
        let items = self.file[offset..].as_chunks().0.get(..count).ok_or_else(|| {
            let wanted = count.saturating_mul(N);
            truncated(format_args!("it has {size} bytes, but needs {wanted} from byte {offset}"))
        })?;
        self.offset += count * N;
        Ok(items)
    }

    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.items(1)?[0])
    }

    pub fn integer(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// A count, and then that many items.
    pub fn array<const N: usize>(&mut self) -> Result<&'a [[u8; N]]> {
        let count = self.integer()?;
        self.items(count as usize)
    }

    /// A length in groups of seven bits, and then that many bytes.
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        self.string_bytes().map(String::from_utf8_lossy)
    }

    pub fn skip_strings(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.string_bytes().map(drop))
    }

    fn string_bytes(&mut self) -> Result<&'a [u8]> {
        let mut length = 0;
        for shift in [0, 7, 14, 21] {
            let [byte] = self.bytes()?;
            length |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(self.items::<1>(length)?.as_flattened());
            }
        }
        Err(truncated(format_args!("the text at byte {} has no length", self.offset)))
    }
}

/// A table of contents, whose entries of `N` bytes are a 16-bit id and a number.
pub struct Contents<'a, const N: usize> {
    file: &'a [u8],
    entries: &'a [[u8; N]],
}

impl<'a, const N: usize> Contents<'a, N> {
    /// Reads the table at `cursor`. Entries from `first_offset` on are offsets, which must be in the file.
    pub fn read(mut cursor: Cursor<'a>, first_offset: u16) -> Result<Self> {
        let contents = Self { file: cursor.file, entries: cursor.array()? };
        for (_, offset) in contents.entries().filter(|entry| entry.0 >= first_offset) {
            Cursor::at(contents.file, offset)?;
        }
        Ok(contents)
    }

    fn entries(&self) -> impl Iterator<Item = (u16, u64)> {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        self.entries.iter().map(move |entry| (number(&entry[..2]) as u16, number(&entry[2..])))
    }

    pub fn number(&self, id: u16) -> Option<u64> {
        self.entries().find(|entry| entry.0 == id).map(|entry| entry.1)
    }

    pub fn find(&self, id: u16) -> Option<Cursor<'a>> {
        Cursor::at(self.file, self.number(id)?).ok()
    }

    pub fn require(&self, id: u16, what: &str) -> Result<Cursor<'a>> {
        self.find(id).ok_or_else(|| Error::input(format!("the file has no {what}")))
    }
}
