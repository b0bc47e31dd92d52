//! Saved files in memory, on their way in and out.

use hapweave::{Result, data::Storage};

/// A copy of the host's bytes.
pub fn owned(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    Storage::append(&mut copy, bytes).map(|()| copy)
}

/// Bytes in memory, where a failed allocation is an error.
#[derive(Default)]
pub struct Buffer(pub Vec<u8>);

impl std::io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
