//! Text that is made in parts on any thread, and packed there if the file's name ends in `.gz`.

use std::{io::Write, ops::Range};

use noodles_bgzf::io::writer::{Builder, CompressionLevel};

use super::{Output, name::has_ending};
use crate::{Context, Result};

/// The rows that one thread formats at a time.
const PART_ROWS: usize = 4096;

/// The level that VCF has by default, which favours speed.
const LEVEL: u8 = 3;

/// An output of text. It is packed as BGZF, which is gzip that can be indexed.
pub struct TextOutput {
    output: Output,
    compression: Option<CompressionLevel>,
}

impl TextOutput {
    pub fn new(output: Output) -> Self {
        let packs = has_ending(output.path(), &[".gz", ".bgz"]);
        Self { output, compression: CompressionLevel::new(LEVEL).filter(|_| packs) }
    }

    /// A part as it is to be [appended](Self::append).
    pub fn packed(&self, text: Vec<u8>) -> Result<Vec<u8>> {
        Ok(self.blocks(&text)?.unwrap_or(text))
    }

    fn blocks(&self, text: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(level) = self.compression else { return Ok(None) };
        let mut blocks =
            Builder::default().set_compression_level(level).build_from_writer(Vec::new());
        blocks.write_all(text)?;
        blocks.flush()?;
        Ok(Some(blocks.into_inner()))
    }

    pub fn append(&mut self, packed: &[u8]) -> Result<()> {
        Ok(self.output.write_all(packed)?)
    }

    pub fn text(&mut self, text: impl Into<Vec<u8>>) -> Result<()> {
        self.append(&self.packed(text.into())?)
    }

    /// Writes `count` rows in order. `format` appends a run of them.
    pub fn rows(
        &mut self,
        count: usize,
        context: &Context,
        format: impl Fn(Range<usize>, &mut String) + Sync,
    ) -> Result<()> {
        context.stage("writing", count as u64);
        // The buffers are used again, since fresh pages would cost as much as the formatting.
        let mut buffers = vec![String::new(); 4 * context.threads().min(16)];
        for first in (0..count).step_by(PART_ROWS * buffers.len()) {
            let starts = (first..count).step_by(PART_ROWS);
            let packed = context.map_each(starts.zip(&mut buffers), |(start, text)| {
                text.clear();
                format(start..count.min(start + PART_ROWS), text);
                self.blocks(text.as_bytes())
            })?;
            for (packed, text) in packed.iter().zip(&buffers) {
                self.append(packed.as_deref().unwrap_or(text.as_bytes()))?;
            }
            context.advance((PART_ROWS * buffers.len()).min(count - first) as u64)?;
        }
        Ok(())
    }

    /// Ends the text, and leaves the file to be committed.
    pub fn close(mut self) -> Result<Output> {
        if self.compression.is_some() {
            noodles_bgzf::io::Writer::new(&mut self.output).finish()?;
        }
        self.output.flush()?;
        Ok(self.output)
    }
}
