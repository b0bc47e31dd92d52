//! Large files, unpacked in batches. BGZF blocks are inflated in parallel.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
};

use noodles_bgzf::VirtualPosition;

use super::{
    input::Input,
    limits::{MAX_RECORD_BYTES, PackedBytes, too_large},
};
use crate::{Context, Error, Result, error::bail};

/// The unpacked bytes that one thread handles at a time: few enough to stay in its cache.
pub const PIECE_BYTES: usize = 512 << 10;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const BGZF_HEADER_BYTES: usize = 18;
const BGZF_MAX_BLOCK_BYTES: usize = 1 << 16;

/// The size of the BGZF block that starts with `header`, if one does.
fn bgzf_block_bytes(header: &[u8]) -> Option<usize> {
    match *header {
        [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, low, high, ..] => {
            Some(usize::from(u16::from_le_bytes([low, high])) + 1)
        }
        _ => None,
    }
}

enum Stream {
    Plain(Box<dyn Read + Send>),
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
    /// If the file is compressed.
    packed_bytes: Option<PackedBytes>,
}

impl Batches {
    pub fn new(mut input: Input) -> Self {
        let file = input.file.take();
        let (stream, packed_bytes) = if bgzf_block_bytes(input.start()).is_some() {
            let blocks = Box::new(input.into_raw());
            (Stream::Bgzf { blocks, closed: false }, Some(PackedBytes::default()))
        } else {
            let (text, packed_bytes) = input.into_unchecked();
            (Stream::Plain(text), packed_bytes)
        };
        Self { stream, file, buffer: Vec::new(), unread: 0..0, packed: Vec::new(), packed_bytes }
    }

    /// Fails if a compressed file cannot have had this many lines or records so far.
    pub fn check_lines(&self, lines: u64) -> Result<()> {
        self.packed_bytes.iter().try_for_each(|packed| packed.check_lines(lines))
    }

    /// Fails if a compressed file cannot have had this many bytes so far.
    pub fn check_bytes(&self, bytes: u64) -> Result<()> {
        self.packed_bytes.iter().try_for_each(|packed| packed.check_bytes(bytes))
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
            return Err(too_large("a line or record", MAX_RECORD_BYTES));
        }
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
        }
        let (kept, is_first) = (self.unread.len(), self.buffer.is_empty());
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
                self.packed_bytes.iter().for_each(|count| count.add(self.packed.len()));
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
        // BGZF does not pass through the decoder that drops this mark.
        if is_first && self.unread().starts_with(BYTE_ORDER_MARK) {
            self.consume(BYTE_ORDER_MARK.len());
        }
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
