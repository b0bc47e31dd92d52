//! Input files, unpacked in batches. BGZF blocks are inflated in parallel.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use noodles_bgzf::VirtualPosition;

use super::is_standard_stream;
use crate::{Context, Error, Result, error::bail};

/// The unpacked bytes that one thread handles at a time: few enough to stay in its cache.
pub const PIECE_BYTES: usize = 512 << 10;

/// The longest line or record: room for 5 million samples of 50 bytes each.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

const BGZF_HEADER_BYTES: usize = 18;
const BGZF_MAX_BLOCK_BYTES: usize = 1 << 16;

/// An open file or pipe, with a look at its first bytes.
pub struct Input {
    start: Vec<u8>,
    rest: Box<dyn Read + Send>,
    /// A second handle, with the size, if this is a regular file.
    pub file: Option<(File, u64)>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut rest, file): (Box<dyn Read + Send>, _) = if is_standard_stream(path) {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let regular = metadata.is_file().then(|| file.try_clone()).transpose()?;
            (Box::new(file), regular.map(|file| (file, metadata.len())))
        };
        let mut start = Vec::new();
        rest.by_ref().take(BGZF_HEADER_BYTES as u64).read_to_end(&mut start)?;
        if start.is_empty() {
            bail!("the file is empty");
        }
        Ok(Self { start, rest, file })
    }

    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// The bytes as they are stored.
    pub fn into_raw(self) -> impl BufRead {
        BufReader::with_capacity(1 << 16, Cursor::new(self.start).chain(self.rest))
    }

    /// The bytes unpacked, and as UTF-8 if a byte-order mark says that they are something else.
    pub fn into_unpacked(self) -> Box<dyn Read + Send> {
        let unpacked: Box<dyn Read + Send> = match self.start[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(self.into_raw())),
            _ => Box::new(self.into_raw()),
        };
        Box::new(
            DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(unpacked),
        )
    }
}

/// The size of the BGZF block that starts with `header`, if one does.
fn bgzf_block_bytes(header: &[u8]) -> Option<usize> {
    match *header {
        [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, low, high] => {
            Some(usize::from(u16::from_le_bytes([low, high])) + 1)
        }
        _ => None,
    }
}

enum Stream {
    Plain(Box<dyn Read>),
    Bgzf {
        blocks: Box<dyn BufRead>,
        /// Whether the last block read was empty, as the one that ends a whole file is.
        closed: bool,
    },
}

/// A window that moves over the unpacked bytes of a file.
pub struct Batches {
    stream: Stream,
    file: Option<(File, u64)>,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    packed: Vec<u8>,
}

impl Batches {
    pub fn new(mut input: Input) -> Self {
        let file = input.file.take();
        let stream = match bgzf_block_bytes(input.start()) {
            Some(_) => Stream::Bgzf { blocks: Box::new(input.into_raw()), closed: false },
            None => Stream::Plain(input.into_unpacked()),
        };
        Self { stream, file, buffer: Vec::new(), unread: 0..0, packed: Vec::new() }
    }

    /// The number of units that [`refill`](Self::refill) reports over the whole file, or 0.
    pub fn progress_total(&self) -> u64 {
        self.file.as_ref().filter(|_| self.can_seek()).map_or(0, |file| file.1)
    }

    pub fn can_seek(&self) -> bool {
        self.file.is_some() && matches!(self.stream, Stream::Bgzf { .. })
    }

    /// The bytes that are unpacked and not yet consumed.
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    pub fn consume(&mut self, bytes: usize) {
        self.unread.start += bytes;
    }

    /// Goes on from a place that an index gives.
    pub fn seek(&mut self, position: VirtualPosition, context: &Context) -> Result<()> {
        let (file, _) = self.file.as_ref().ok_or_else(|| Error::usage("a pipe has no index"))?;
        let mut file = file.try_clone()?;
        file.seek(SeekFrom::Start(position.compressed()))?;
        self.stream = Stream::Bgzf { blocks: Box::new(BufReader::new(file)), closed: false };
        self.unread = 0..0;
        self.refill(context)?;
        self.consume(usize::from(position.uncompressed()).min(self.unread.len()));
        Ok(())
    }

    /// Unpacks more bytes after the unread ones, and returns whether there were any.
    pub fn refill(&mut self, context: &Context) -> Result<bool> {
        if self.unread.len() > MAX_RECORD_BYTES {
            bail!("a line or record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20);
        }
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
        }
        let kept = self.unread.len();
        let wanted = (4 * PIECE_BYTES * context.threads().min(16)).max(kept / 2);
        let added = match &mut self.stream {
            Stream::Plain(reader) => {
                self.buffer.truncate(kept);
                self.buffer.try_reserve_exact(wanted)?;
                let added = reader.take(wanted as u64).read_to_end(&mut self.buffer)?;
                context.advance(added as u64).map(|()| added)?
            }
            Stream::Bgzf { blocks, closed } => {
                let pieces = read_blocks(blocks, wanted, closed, &mut self.packed)?;
                let added = pieces.iter().map(|piece| piece.1).sum();
                if self.buffer.len() < kept + added {
                    self.buffer.try_reserve_exact(kept + added - self.buffer.len())?;
                    self.buffer.resize(kept + added, 0);
                }
                let (mut packed, mut space) = (&self.packed[..], &mut self.buffer[kept..]);
                let pieces = pieces.into_iter().filter_map(|(from, to)| {
                    packed.split_off(..from).zip(space.split_off_mut(..to))
                });
                context.map_each(pieces, |(packed, space)| {
                    Ok(noodles_bgzf::io::Reader::new(packed).read_exact(space)?)
                })?;
                context.advance(self.packed.len() as u64).map(|()| added)?
            }
        };
        self.unread = 0..kept + added;
        Ok(added > 0)
    }
}

/// Reads blocks that unpack to about `wanted` bytes into `packed`. Returns the packed and unpacked
/// size of each run of them.
fn read_blocks(
    blocks: &mut dyn BufRead,
    wanted: usize,
    closed: &mut bool,
    packed: &mut Vec<u8>,
) -> Result<Vec<(usize, usize)>> {
    packed.clear();
    let (mut pieces, mut total) = (vec![(0, 0)], 0);
    while total < wanted {
        if blocks.fill_buf()?.is_empty() {
            if !*closed {
                bail!(
                    "the file is truncated: it lacks the block that ends a BGZF file; copy or download it again"
                );
            }
            break;
        }
        let start = packed.len();
        packed.resize(start + BGZF_HEADER_BYTES, 0);
        blocks.read_exact(&mut packed[start..])?;
        let Some(size) =
            bgzf_block_bytes(&packed[start..]).filter(|&size| size >= BGZF_HEADER_BYTES + 8)
        else {
            bail!(
                "the file is damaged: a BGZF block has a wrong header; copy it again, or unpack and repack it with bgzip"
            );
        };
        packed.resize(start + size, 0);
        blocks.read_exact(&mut packed[start + BGZF_HEADER_BYTES..])?;
        let unpacked = packed.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes) as usize);
        if unpacked > BGZF_MAX_BLOCK_BYTES {
            bail!("the file is damaged: a BGZF block claims {unpacked} bytes");
        }
        *closed = unpacked == 0;
        if *closed {
            packed.truncate(start);
            continue;
        }
        total += unpacked;
        match pieces.last_mut().filter(|piece| piece.1 + unpacked <= PIECE_BYTES) {
            Some(piece) => *piece = (piece.0 + size, piece.1 + unpacked),
            None => pieces.push((size, unpacked)),
        }
    }
    Ok(pieces)
}
