//! Input files and pipes, and the one place where they are unpacked and decoded.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{
    limits::{PackedBytes, too_large},
    name::is_standard_stream,
};
use crate::{Error, Model, Result, error::bail};

/// Enough to unpack the first bytes of a gzip file.
const START_BYTES: u64 = 4096;

const GZIP: &[u8] = b"\x1f\x8b";

/// Where a tar archive says that it is one.
const TAR_MARK: std::ops::Range<usize> = 257..262;

const UNPACK: &str = "unpack it, or pack it with gzip or bgzip";

/// The first bytes of what is often given in place of text, with what it is and what to do.
const FOREIGN: [(&[u8], &str, &str); 8] = [
    (b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (b"BZh", "compressed with bzip2", UNPACK),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (
        b"PK\x03\x04",
        "a zip archive or a workbook such as .xlsx",
        "unpack it, or save the sheet as CSV",
    ),
    (b"\xd0\xcf\x11\xe0", "an Office file such as .xls", "save it as CSV"),
    (b"{\\rtf", "rich text (RTF)", "save it as plain text"),
];

/// An open file or pipe, with a look at its first bytes.
pub struct Input {
    start: Vec<u8>,
    rest: Box<dyn Read + Send>,
    /// A second handle, with the size, if this is a regular file.
    pub file: Option<(File, u64)>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let input = Self::open_any(path)?;
        input.foreign_format().map_or(Ok(input), Err)
    }

    /// Opens a path unless it can be opened again and again, as a regular file or a folder can.
    pub fn of_pipe(path: &Path) -> Result<Option<Self>> {
        let is_pipe = is_standard_stream(path) || !(path.is_file() || path.is_dir());
        is_pipe.then(|| super::at_file(path, || Self::open(path))).transpose()
    }

    /// What has been read already, to be read again.
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { start: bytes, rest: Box::new(io::empty()), file: None }
    }

    /// `input` if there is one, and otherwise the path opened.
    pub fn or_open(input: Option<Self>, path: &Path) -> Result<Self> {
        input.map_or_else(|| Self::open(path), Ok)
    }

    /// Why a file cannot be read, if it is an archive, a workbook or the like.
    pub fn foreign_format_at(path: &Path) -> Option<Error> {
        Self::open_any(path).ok()?.foreign_format()
    }

    fn open_any(path: &Path) -> Result<Self> {
        let (mut rest, file): (Box<dyn Read + Send>, _) = if is_standard_stream(path) {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let regular = metadata.is_file().then(|| file.try_clone()).transpose()?;
            (Box::new(file), regular.map(|file| (file, metadata.len())))
        };
        let mut start = Vec::new();
        rest.by_ref().take(START_BYTES).read_to_end(&mut start)?;
        if start.is_empty() && (is_standard_stream(path) || path == Path::new("/dev/stdin")) {
            bail!("standard input is empty, or another input has read it; only one can");
        } else if start.is_empty() {
            bail!("the file is empty");
        }
        Ok(Self { start, rest, file })
    }

    fn foreign_format(&self) -> Option<Error> {
        let inner = self.start.starts_with(GZIP).then(|| self.unpacked_start());
        let start = inner.as_ref().unwrap_or(&self.start);
        let (what, remedy) = match FOREIGN.iter().find(|own| start.starts_with(own.0)) {
            Some(&(_, what, remedy)) => (what, remedy),
            None if start.get(TAR_MARK) == Some(b"ustar") => ("a tar archive", "unpack it"),
            None if inner.is_some() && (start.starts_with(GZIP) || Model::is_model_file(start)) => {
                ("packed twice", "unpack it once with gunzip")
            }
            None => return None,
        };
        Some(Error::input(format!("the file is {what}, which is not read; {remedy}")))
    }

    /// The first bytes as they are stored.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// The first bytes once they are unpacked, as far as they can be.
    pub fn unpacked_start(&self) -> Vec<u8> {
        let mut start = Vec::new();
        // A gzip file that is cut off here fails after it has given what it has.
        _ = Self::of_bytes(self.start.clone())
            .into_unpacked()
            .take(START_BYTES)
            .read_to_end(&mut start);
        start
    }

    /// The bytes as they are stored.
    pub fn into_raw(self) -> impl BufRead {
        buffered(Cursor::new(self.start).chain(self.rest))
    }

    /// The bytes unpacked, and as UTF-8 if a byte-order mark says that they are something else.
    /// Reading fails once a compressed file has given more than a real one would.
    pub fn into_unpacked(self) -> Box<dyn Read + Send> {
        self.into_checked(true)
    }

    /// As [`into_unpacked`](Self::into_unpacked), for lines that may hold genotypes.
    pub fn into_records(self) -> Box<dyn Read + Send> {
        self.into_checked(false)
    }

    fn into_checked(self, checks_bytes: bool) -> Box<dyn Read + Send> {
        match self.into_unchecked() {
            (text, None) => text,
            (text, Some(packed)) => {
                Box::new(Checked { text, packed, lines: [0; 2], bytes: checks_bytes.then_some(0) })
            }
        }
    }

    /// The text, and if it was packed what the caller is to hold its own counts against.
    pub fn into_unchecked(self) -> (Box<dyn Read + Send>, Option<PackedBytes>) {
        let packed = self.start.starts_with(GZIP).then(PackedBytes::default);
        let raw = Cursor::new(self.start).chain(self.rest);
        let bytes: Box<dyn Read + Send> = match &packed {
            Some(packed) => Box::new(MultiGzDecoder::new(buffered(packed.counting(raw)))),
            None => Box::new(buffered(raw)),
        };
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        (Box::new(text), packed)
    }

    /// All of a small file, unpacked.
    pub fn into_bytes(self, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.into_unpacked().take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(too_large("the file", limit));
        }
        Ok(bytes)
    }
}

fn buffered(reader: impl Read) -> impl BufRead {
    BufReader::with_capacity(1 << 16, reader)
}

/// Unpacked text, with what it has come to so far.
struct Checked {
    text: Box<dyn Read + Send>,
    packed: PackedBytes,
    /// Line feeds, and carriage returns.
    lines: [u64; 2],
    bytes: Option<u64>,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        for (lines, end) in self.lines.iter_mut().zip(*b"\n\r") {
            *lines += memchr::memchr_iter(end, &buffer[..count]).count() as u64;
            self.packed.check_lines(*lines).map_err(io::Error::other)?;
        }
        if let Some(bytes) = &mut self.bytes {
            *bytes += count as u64;
            self.packed.check_bytes(*bytes).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}
