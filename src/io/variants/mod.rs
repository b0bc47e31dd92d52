//! VCF 4.x and BCF 2.2.
//!
//! noodles handles BGZF blocks and writes indexes. The records are read and written here, because only the
//! sites and GT matter and decoding them straight to bits is many times faster. So is the header,
//! of which only the names matter, and which real files often write against the specification.

mod bcf_read;
mod bcf_write;
mod calls;
mod fields;
mod header;
mod index;
mod index_read;
pub(super) mod meta;
mod reader;
mod vcf_read;
mod vcf_write;
mod writer;

pub(super) use calls::CallRecords;
pub(super) use reader::{Parsed, read};
pub use writer::{VariantWriter, WriteOptions};
