//! The data that methods work on. Nothing here knows a file format or a method.

mod bits;
mod block;
mod call_set;
mod columns;
mod described;
mod genotypes;
mod intensities;
mod layout;
mod map;
mod mask;
mod matrix;
mod notes;
mod packed;
mod panel;
mod record;
mod region;
mod samples;
mod sites;
mod store;
mod table;
mod texts;
mod window;

pub use bits::{BitMatrix, FIRST_COLUMNS, bit, fill_ones, ones, set_bit, sixteen_bits};
pub use block::{Block, BlockSink, Calls, Source};
#[cfg(feature = "io")]
pub(crate) use call_set::parse_genotype;
pub use call_set::{AlignedCalls, CallSet, NO_CALL};
pub use columns::position_in_row;
pub(crate) use genotypes::numbered_samples;
pub use genotypes::{Chromosome, Genotypes, MAX_SAMPLES};
#[cfg(feature = "io")]
pub(crate) use genotypes::{check_sample_count, collect_sample_names};
pub(crate) use intensities::complement as complement_base;
pub use intensities::{Assay, IntensitySource, MAX_MARKERS, Marker, Orientation, Sex};
pub use map::{Curve, GeneticMap};
pub use mask::Mask;
pub use matrix::{Allele, CallValues, MatrixSource, SiteList};
pub use notes::{Doubt, Notes};
pub use packed::{PackedRows, Row};
pub use panel::{Contig, Panel, Phase};
pub use record::Record;
pub(crate) use region::chromosome_key;
pub use region::{ChromosomeNames, Region, UNKNOWN_CHROMOSOME, may_be_chromosome, same_chromosome};
pub use samples::SampleDetails;
pub use sites::{MAX_POSITION_BP, Site, Sites, complement};
pub use store::{Chunk, Chunks, Extent, Storage};
pub(crate) use store::{damaged, framed, most_unpacked, read_blob, read_frame, write_blob};
pub use table::{Column, Table};
pub use texts::Texts;
pub use window::Window;
