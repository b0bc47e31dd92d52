//! Chunks of sites, compressed and checksummed, in memory or in a file.
//!
//! Panels, targets and model files all hold their sites this way, so that any region loads alone
//! and memory does not grow with the length of a chromosome.

use std::{fmt::Display, ops::Range, sync::Arc};

use super::{Block, Calls, Notes, PackedRows, Sites};
use crate::{
    Context, Error, Result,
    error::{bail, try_filled},
};

/// A chunk ends at the first new position after this many sites or bytes.
const CHUNK_SITES: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;

/// A blob may unpack to this many bytes, or to this many times its size if that is more. So a small
/// file cannot ask for much memory.
const FREELY_UNPACKED_BYTES: u64 = 16 << 20;
const MAX_BLOB_RATIO: u64 = 32;

/// Bytes that are appended once and then read from any thread.
pub trait Storage: Send + Sync + 'static {
    /// The number of bytes held.
    fn size(&self) -> u64;

    /// Adds bytes at the end.
    fn append(&mut self, bytes: &[u8]) -> Result<()>;

    /// Fills `buffer` from `offset`. The bytes lie within [`size`](Self::size).
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// Puts this storage's name, if it has one, in front of an error about its contents.
    fn blame(&self, error: Error) -> Error {
        error
    }
}

impl Storage for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.try_reserve(bytes.len())?;
        self.extend_from_slice(bytes);
        Ok(())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self[offset as usize..][..buffer.len()]);
        Ok(())
    }
}

/// Where a blob lies in a [`Storage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub length: u64,
}

impl Extent {
    /// The bytes as they are stored.
    pub(crate) fn read(self, storage: &dyn Storage) -> Result<Vec<u8>> {
        if self.offset.saturating_add(self.length) > storage.size() {
            bail!("the model file is truncated; copy it again or run fit again");
        }
        let mut bytes = try_filled(0, self.length as usize)?;
        storage.read_at(self.offset, &mut bytes)?;
        Ok(bytes)
    }

    /// The bytes of a blob as they are stored, if its checksum is right.
    pub(crate) fn read_checked(self, storage: &dyn Storage) -> Result<Vec<u8>> {
        let stored = self.read(storage).map_err(|error| storage.blame(error))?;
        match stored.split_first_chunk() {
            Some((&sum, rest)) if u32::from_le_bytes(sum) == crc32fast::hash(rest) => Ok(stored),
            _ => Err(storage.blame(damaged("a checksum does not match"))),
        }
    }
}

/// The error for saved bytes that cannot be what was written.
pub(crate) fn damaged(cause: impl Display) -> Error {
    Error::input(format!("the model file is damaged ({cause}); copy it again or run fit again"))
}

/// The start of a saved file: the magic number, the version, the header's CRC-32 and length, and
/// the header as JSON.
pub(crate) fn framed(
    magic: [u8; 8],
    version: u32,
    header: &impl serde::Serialize,
) -> Result<Vec<u8>> {
    let header = serde_json::to_vec(header).map_err(std::io::Error::from)?;
    let (checksum, length) = (crc32fast::hash(&header), header.len() as u64);
    Ok([
        &magic[..],
        &version.to_le_bytes(),
        &checksum.to_le_bytes(),
        &length.to_le_bytes(),
        &header,
    ]
    .concat())
}

/// Reads what [`framed`] wrote after the magic number. Returns the header and where the blobs
/// start, or else the file's version if it is another.
pub(crate) fn read_frame<T: serde::de::DeserializeOwned>(
    storage: &dyn Storage,
    version: u32,
) -> Result<std::result::Result<(T, u64), u64>> {
    const PREAMBLE_BYTES: u64 = 24;
    let preamble = Extent { offset: 8, length: PREAMBLE_BYTES - 8 }.read(storage)?;
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let (own_version, checksum, length) =
        (number(&preamble[..4]), number(&preamble[4..8]), number(&preamble[8..]));
    if own_version != u64::from(version) {
        return Ok(Err(own_version));
    }
    let json = Extent { offset: PREAMBLE_BYTES, length }.read(storage)?;
    if u64::from(crc32fast::hash(&json)) != checksum {
        return Err(damaged("the header's checksum does not match"));
    }
    Ok(Ok((serde_json::from_slice(&json).map_err(damaged)?, PREAMBLE_BYTES + length)))
}

/// The most bytes that a blob of this length may unpack to. LZ4 itself shrinks nothing 256 times.
pub(crate) fn most_unpacked(length: u64) -> u64 {
    length.saturating_mul(256).min(FREELY_UNPACKED_BYTES.max(length.saturating_mul(MAX_BLOB_RATIO)))
}

/// The size of `bytes`, and an LZ4 block that holds them as they are: one run of at least 15 literals.
fn as_literals(bytes: &[u8]) -> Vec<u8> {
    let (size, run) = (bytes.len() as u32, bytes.len() - 15);
    [&size.to_le_bytes()[..], &[0xf0], &vec![255; run / 255], &[(run % 255) as u8], bytes].concat()
}

/// Appends a blob: the CRC-32 of the rest, the unpacked size, and an LZ4 block.
pub(crate) fn write_blob(storage: &mut dyn Storage, bytes: &[u8]) -> Result<Extent> {
    if u32::try_from(bytes.len()).is_err() {
        bail!("the sites of one position take more than the limit of 4 GiB");
    }
    let mut packed = lz4_flex::block::compress_prepend_size(bytes);
    if bytes.len() as u64 > most_unpacked(packed.len() as u64) {
        packed = as_literals(bytes);
    }
    let offset = storage.size();
    storage.append(&crc32fast::hash(&packed).to_le_bytes())?;
    storage.append(&packed)?;
    Ok(Extent { offset, length: storage.size() - offset })
}

/// Reads, checks and unpacks a blob, and hands it to `decode`.
pub(crate) fn read_blob<T>(
    storage: &dyn Storage,
    extent: Extent,
    decode: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let stored = extent.read_checked(storage)?;
    let unpack = || {
        let (size, block) = lz4_flex::block::uncompressed_size(&stored[4..]).map_err(damaged)?;
        let overclaimed = || damaged("a chunk claims more than it holds");
        if size as u64 > most_unpacked(extent.length) {
            return Err(overclaimed());
        }
        let mut bytes = try_filled(0, size)?;
        if lz4_flex::block::decompress_into(block, &mut bytes).map_err(damaged)? < size {
            return Err(overclaimed());
        }
        decode(&bytes)
    };
    unpack().map_err(|error| storage.blame(error))
}

/// The index entry of one chunk. Sites that share a position share a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The numbers of its sites among those of its [`Chunks`].
    pub rows: Range<usize>,
    /// From its first position to just past its last.
    pub range_bp: Range<u32>,
    /// The blob of its sites.
    pub sites: Extent,
    /// The blob of its calls.
    pub calls: Extent,
}

impl Chunk {
    fn load_sites(&self, storage: &dyn Storage) -> Result<Sites> {
        read_blob(storage, self.sites, |bytes| {
            let sites = Sites::decode(bytes)?;
            let indexed =
                sites.len() == self.rows.len() && sites.within(&self.range_bp).len() == sites.len();
            indexed.then_some(sites).ok_or_else(|| damaged("a chunk differs from its index"))
        })
    }

    fn load_calls(
        &self,
        storage: &dyn Storage,
        columns: usize,
    ) -> Result<(Calls<PackedRows>, Notes)> {
        read_blob(storage, self.calls, |mut bytes| {
            let calls =
                Calls::try_new(|| PackedRows::decode(&mut bytes, self.rows.len(), columns))?;
            Ok((calls, Notes::decode(bytes)?))
        })
    }

    pub(super) fn block(&self, storage: &dyn Storage, columns: usize) -> Result<Block> {
        let (sites, (calls, notes)) =
            (self.load_sites(storage)?, self.load_calls(storage, columns)?);
        Ok(Block { sites, calls, notes })
    }
}

/// The chunks of one chromosome or contig.
#[derive(Clone)]
pub struct Chunks {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) index: Vec<Chunk>,
    pub(crate) columns: usize,
}

impl Chunks {
    /// The index, in order of position.
    pub fn index(&self) -> &[Chunk] {
        &self.index
    }

    /// The number of sites.
    pub fn rows(&self) -> usize {
        self.index.last().map_or(0, |chunk| chunk.rows.end)
    }

    /// From the first position to just past the last.
    pub fn range_bp(&self) -> Range<u32> {
        let start = self.index.first().map_or(0, |chunk| chunk.range_bp.start);
        start..self.index.last().map_or(0, |chunk| chunk.range_bp.end)
    }

    /// The chunks that may have sites in `range_bp`.
    pub fn overlapping(&self, range_bp: &Range<u32>) -> &[Chunk] {
        let start = self.index.partition_point(|c| c.range_bp.end <= range_bp.start);
        let end = self.index.partition_point(|c| c.range_bp.start < range_bp.end);
        &self.index[start..end.max(start)]
    }

    /// Loads the sites of a chunk.
    pub fn sites(&self, chunk: &Chunk) -> Result<Sites> {
        chunk.load_sites(&*self.storage)
    }

    /// Loads the calls of a chunk.
    pub fn calls(&self, chunk: &Chunk) -> Result<Calls<PackedRows>> {
        Ok(chunk.load_calls(&*self.storage, self.columns)?.0)
    }

    /// Loads a chunk.
    pub fn block(&self, chunk: &Chunk) -> Result<Block> {
        chunk.block(&*self.storage, self.columns)
    }

    /// Loads the sites of every chunk.
    pub fn all_sites(&self) -> Result<Sites> {
        let mut all = Sites::default();
        for chunk in &self.index {
            self.sites(chunk)?.iter().for_each(|site| all.push(site));
        }
        Ok(all)
    }

    /// Loads the sites of these numbers, which must rise, as one block.
    pub fn gather(&self, rows: &[usize], context: &Context) -> Result<Block> {
        if !rows.is_sorted() || rows.last().is_some_and(|&last| last >= self.rows()) {
            return Err(Error::usage("site numbers must rise and lie within the contig"));
        }
        let wanted = |chunk: &Chunk| {
            &rows[rows.partition_point(|&row| row < chunk.rows.start)
                ..rows.partition_point(|&row| row < chunk.rows.end)]
        };
        let first = self
            .index
            .partition_point(|chunk| rows.first().is_none_or(|&row| chunk.rows.end <= row));
        let near = self.index[first..]
            .iter()
            .take_while(|chunk| rows.last().is_some_and(|&row| chunk.rows.start <= row));
        let chunks = near.filter(|chunk| !wanted(chunk).is_empty());
        Ok(self.filter(chunks, context, |chunk, _| wanted(chunk).to_vec())?.1)
    }

    /// Loads the sites that `pick` chooses, by their numbers, from each of `chunks`. Returns those
    /// numbers, and the sites as one block.
    pub fn filter<'a>(
        &self,
        chunks: impl IntoIterator<Item = &'a Chunk>,
        context: &Context,
        pick: impl Fn(&Chunk, &Block) -> Vec<usize> + Sync,
    ) -> Result<(Vec<usize>, Block)> {
        let parts = context.map_each(chunks, |chunk| {
            let (block, mut part) = (self.block(chunk)?, Block::new(self.columns));
            let rows = pick(chunk, &block);
            rows.iter().for_each(|row| part.push_from(&block, row - chunk.rows.start));
            Ok((rows, part))
        })?;
        let (mut all_rows, mut gathered) = (Vec::new(), Block::new(self.columns));
        for (rows, part) in parts {
            (0..rows.len()).for_each(|row| gathered.push_from(&part, row));
            all_rows.extend(rows);
        }
        Ok((all_rows, gathered))
    }
}

/// Cuts a stream of sorted sites into chunks.
pub(super) struct ChunkWriter {
    pending: Block,
    index: Vec<Chunk>,
}

impl ChunkWriter {
    pub fn new(columns: usize) -> Self {
        Self { pending: Block::new(columns), index: Vec::new() }
    }

    pub fn push(&mut self, storage: &mut dyn Storage, block: &Block, row: usize) -> Result<()> {
        let Block { sites, calls, notes } = &self.pending;
        let bytes = sites.text_bytes()
            + notes.bytes()
            + calls.planes().map(PackedRows::bytes).iter().sum::<usize>();
        let new_position = sites.positions_bp().last() != Some(&block.sites.positions_bp()[row]);
        if new_position && (sites.len() >= CHUNK_SITES || bytes >= CHUNK_BYTES) {
            self.flush(storage)?;
        }
        self.pending.push_from(block, row);
        Ok(())
    }

    pub fn push_all(&mut self, storage: &mut dyn Storage, block: &Block) -> Result<()> {
        (0..block.sites.len()).try_for_each(|row| self.push(storage, block, row))
    }

    /// Writes what is pending, and returns the number of columns with the index.
    pub fn finish(mut self, storage: &mut dyn Storage) -> Result<(usize, Vec<Chunk>)> {
        self.flush(storage)?;
        Ok((self.pending.calls.alleles.width(), self.index))
    }

    fn flush(&mut self, storage: &mut dyn Storage) -> Result<()> {
        let empty = Block::new(self.pending.calls.alleles.width());
        let Block { sites, calls, notes } = std::mem::replace(&mut self.pending, empty);
        let positions = sites.positions_bp();
        let (Some(&first), Some(&last)) = (positions.first(), positions.last()) else {
            return Ok(());
        };
        let start = self.index.last().map_or(0, |chunk| chunk.rows.end);
        let planes = calls.planes().into_iter().fold(Vec::new(), |out, plane| plane.encode(out));
        self.index.push(Chunk {
            rows: start..start + sites.len(),
            range_bp: first..last + 1,
            sites: write_blob(storage, &sites.encode())?,
            calls: write_blob(storage, &notes.encode(planes))?,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_blob_that_packs_too_well_is_stored_so_that_it_loads() -> Result<()> {
        let (bytes, mut storage) = (vec![7; FREELY_UNPACKED_BYTES as usize + 1], Vec::new());
        let extent = write_blob(&mut storage, &bytes)?;
        assert!(read_blob(&storage, extent, |loaded| Ok(loaded == bytes))?);
        Ok(())
    }
}
