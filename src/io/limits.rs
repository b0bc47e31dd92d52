//! How large text may be. `docs/formats.md` has the table of all limits.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{Error, Result, error::bail};

/// A line, record or header of genotypes: room for 5 million samples of 50 bytes each.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// A line of FASTA: room for the longest chromosome.
pub const MAX_SEQUENCE_LINE_BYTES: usize = 1 << 31;

/// A line of a table: room for a full data table of 100,000 samples.
pub const MAX_ROW_BYTES: usize = 32 << 20;

/// The columns of a table.
pub const MAX_COLUMNS: usize = 1_000_000;

/// A table that is held whole: several times a genetic map of a genome.
pub const MAX_TABLE_BYTES: u64 = 512 << 20;

/// The comments and empty lines among a file's records.
pub const MAX_IGNORED_BYTES: usize = 256 << 20;

/// Text of any real file packs less than this, but for a first stretch such as a chromosome's Ns.
const MAX_RATIO: u64 = 100;
const FREE_BYTES: u64 = 64 << 20;

/// Lines that differ take a byte or more each when they are packed.
const FREE_LINES: u64 = 1 << 20;

/// The error for `what`, such as a line, that is past a limit of bytes.
pub fn too_large(what: &str, limit: impl TryInto<u64>) -> Error {
    let limit = limit.try_into().unwrap_or(u64::MAX) >> 20;
    Error::input(format!("{what} is larger than the limit of {limit} MiB"))
}

/// Fails if the comments and empty lines so far have too many bytes.
pub fn check_ignored(bytes: usize) -> Result<()> {
    match bytes {
        ..=MAX_IGNORED_BYTES => Ok(()),
        _ => Err(too_large("the text of comments and empty lines", MAX_IGNORED_BYTES)),
    }
}

/// The bytes that have been taken from a compressed file, against which what they unpack to is held.
#[derive(Clone, Default)]
pub struct PackedBytes(Arc<AtomicU64>);

impl PackedBytes {
    const REMEDY: &str = "so it only repeats itself; if that is meant, unpack it first";

    /// `reader`, with its bytes counted here.
    pub fn counting<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Counted(reader, self.clone())
    }

    pub fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes as u64, Relaxed);
    }

    pub fn check_lines(&self, lines: u64) -> Result<()> {
        if lines > FREE_LINES + self.0.load(Relaxed) {
            bail!("the file unpacks past the limit of a line for each byte, {}", Self::REMEDY);
        }
        Ok(())
    }

    /// This is not for rows of genotypes: those of rare variants pack as well as endless spaces do.
    pub fn check_bytes(&self, bytes: u64) -> Result<()> {
        if bytes > FREE_BYTES + MAX_RATIO * self.0.load(Relaxed) {
            bail!(
                "the file unpacks past the limit of {MAX_RATIO} times its size, {}",
                Self::REMEDY
            );
        }
        Ok(())
    }
}

struct Counted<R>(R, PackedBytes);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.add(bytes))
    }
}
