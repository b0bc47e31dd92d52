//! Tabix and CSI indexes beside compressed output.

use std::path::{Path, PathBuf};

use noodles_bgzf::VirtualPosition;
use noodles_core::Position;
use noodles_csi::{
    BinningIndex,
    binning_index::{
        Indexer,
        index::{
            ReferenceSequence,
            header::Builder as HeaderBuilder,
            reference_sequence::{
                bin::Chunk,
                index::{BinnedIndex, LinearIndex},
            },
        },
    },
};

use crate::{Error, Result, io::Output};

pub const ENDINGS: [&str; 2] = ["csi", "tbi"];

/// Tabix reaches 2²⁹. Records may end somewhat past their position.
const TABIX_LAST_BP: u32 = (1 << 29) - (1 << 20);

pub fn beside(data: &Path, ending: &str) -> PathBuf {
    data.with_added_extension(ending)
}

/// The index of a file that is being written.
pub enum IndexWriter {
    Tabix(Indexer<LinearIndex>),
    Csi(Indexer<BinnedIndex>),
}

impl IndexWriter {
    /// Tabix for VCF as far as it reaches, since more programs read it, and otherwise CSI.
    pub fn new(chroms: &[&str], last_bp: u32, binary: bool) -> Self {
        let names = || {
            HeaderBuilder::vcf()
                .set_reference_sequence_names(chroms.iter().map(|&chrom| chrom.into()).collect())
                .build()
        };
        let deep = || Indexer::new(14, 6).expect("six levels of bins are valid");
        match (binary, last_bp <= TABIX_LAST_BP) {
            (true, _) => Self::Csi(deep()),
            (false, true) => Self::Tabix(Indexer::default().set_header(names())),
            (false, false) => Self::Csi(deep().set_header(names())),
        }
    }

    /// Adds a record of `length` reference bases that lies in the file at `bytes`.
    pub fn add(
        &mut self,
        contig: usize,
        position_bp: u32,
        length: u32,
        bytes: [VirtualPosition; 2],
    ) -> Result<()> {
        let position = |offset: u32| {
            Position::new(position_bp as usize + offset as usize).unwrap_or(Position::MIN)
        };
        let (place, chunk) = (
            Some((contig, position(0), position(length - 1), true)),
            Chunk::new(bytes[0], bytes[1]),
        );
        match self {
            Self::Tabix(indexer) => indexer.add_record(place, chunk),
            Self::Csi(indexer) => indexer.add_record(place, chunk),
        }
        .map_err(Error::input)
    }

    /// Completes `data` and its index.
    pub fn commit(self, mut data: Output, contigs: usize) -> Result<()> {
        // The index must not be older than the data.
        std::io::Write::flush(&mut data)?;
        let mut output = Output::create(&beside(
            data.path(),
            if let Self::Tabix(_) = self { "tbi" } else { "csi" },
        ))?;
        match self {
            Self::Tabix(indexer) => {
                let mut writer = noodles_tabix::io::Writer::new(&mut output);
                writer.write_index(&indexer.build(contigs))?;
                writer.into_inner().finish()?;
            }
            Self::Csi(indexer) => {
                let mut writer = noodles_csi::io::Writer::new(&mut output);
                writer.write_index(&without_bin_offsets(&indexer.build(contigs)))?;
                writer.into_inner().finish()?;
            }
        }
        std::io::Write::flush(&mut output)?;
        data.commit()?;
        output.commit()
    }
}

/// noodles starts each bin at its own first record, and readers then skip an earlier one that reaches
/// into it, such as a long deletion. With no such offsets they look at every bin that overlaps.
fn without_bin_offsets(index: &noodles_csi::Index) -> noodles_csi::Index {
    let cleared = |contig: &ReferenceSequence<BinnedIndex>| {
        ReferenceSequence::new(
            contig.bins().clone(),
            BinnedIndex::new(),
            noodles_csi::binning_index::ReferenceSequence::metadata(contig).cloned(),
        )
    };
    let builder =
        noodles_csi::Index::builder().set_min_shift(index.min_shift()).set_depth(index.depth());
    let builder =
        builder.set_reference_sequences(index.reference_sequences().iter().map(cleared).collect());
    index
        .header()
        .cloned()
        .into_iter()
        .fold(builder, |builder, header| builder.set_header(header))
        .build()
}
