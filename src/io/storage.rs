//! Files as storage for chunks.

use std::{
    fs::File,
    io::{BufRead, Write},
    path::Path,
};

use super::input::Input;
use crate::{Error, Result, data::Storage};

/// A spool moves to a temporary file when it outgrows this.
const MEMORY_BYTES: usize = 16 << 20;

/// What names the temporary folder.
const FOLDER_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// A file that is read by position, so that threads and forked children can share it.
pub struct FileStorage {
    file: File,
    size: u64,
    name: String,
}

impl FileStorage {
    /// A regular file is read in place, and a pipe is first copied.
    pub(super) fn from_input(mut input: Input, path: &Path) -> Result<Self> {
        let (file, size) = match input.file.take() {
            Some(regular) => regular,
            None => {
                let (mut copy, mut pipe) = (Self::temporary()?, input.into_raw());
                while let bytes @ [_, ..] = pipe.fill_buf()? {
                    let length = bytes.len();
                    copy.append(bytes)?;
                    pipe.consume(length);
                }
                (copy.file, copy.size)
            }
        };
        Ok(Self { file, size, name: path.display().to_string() })
    }

    fn temporary() -> Result<Self> {
        let folder = tempfile::env::temp_dir();
        let name =
            format!("a temporary file in {} (set {FOLDER_VARIABLE} to move it)", folder.display());
        let file = tempfile::tempfile().map_err(|error| Error::from(error).at(&name))?;
        Ok(Self { file, size: 0, name })
    }
}

impl Storage for FileStorage {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| self.blame(error.into()))?;
        self.size += bytes.len() as u64;
        Ok(())
    }

    #[cfg(unix)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(std::os::unix::fs::FileExt::read_exact_at(&self.file, buffer, offset)?)
    }

    #[cfg(windows)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            match std::os::windows::fs::FileExt::seek_read(
                &self.file,
                &mut buffer[filled..],
                offset + filled as u64,
            )? {
                0 => return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into()),
                read => filled += read,
            }
        }
        Ok(())
    }

    fn blame(&self, error: Error) -> Error {
        error.at(&self.name)
    }
}

/// Storage in memory while it is small, and then in an unnamed temporary file.
pub struct Spool {
    inner: Box<dyn Storage>,
    /// The bytes that memory may hold, while it holds them.
    memory_bytes: Option<usize>,
}

impl Spool {
    /// An empty spool.
    pub fn new() -> Self {
        Self::with_memory(MEMORY_BYTES)
    }

    /// An empty spool that holds up to this many bytes in memory.
    pub(super) fn with_memory(bytes: usize) -> Self {
        Self { inner: Box::new(Vec::new()), memory_bytes: Some(bytes) }
    }
}

impl Default for Spool {
    fn default() -> Self {
        Self::new()
    }
}

impl Storage for Spool {
    fn size(&self) -> u64 {
        self.inner.size()
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.memory_bytes.is_some_and(|most| self.size() as usize + bytes.len() > most) {
            let mut file = FileStorage::temporary()?;
            let mut piece = vec![0; 1 << 16];
            while file.size < self.size() {
                piece.truncate((self.size() - file.size) as usize);
                self.inner.read_at(file.size, &mut piece)?;
                file.append(&piece)?;
            }
            *self = Self { inner: Box::new(file), memory_bytes: None };
        }
        self.inner.append(bytes)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.inner.read_at(offset, buffer)
    }
}
