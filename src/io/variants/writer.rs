//! A prediction's way to a VCF or BCF file. Each part is encoded and compressed on its own thread.

use std::{io::Write, path::Path};

use fearless_simd::Level;
use noodles_bgzf::{
    VirtualPosition,
    io::writer::{Builder, CompressionLevel},
};

use super::{
    bcf_write,
    fields::{self, Field},
    index::IndexWriter,
    meta,
    vcf_write::Encoder,
};
use crate::{
    Context, Error, Result,
    error::bail,
    io::{Output, name::has_ending},
    params::{parameters, require_within},
    prediction::{Predicted, PredictionSink},
};

parameters! {
    /// What a file of predictions holds besides GT and DS.
    pub struct WriteOptions {
        /// Write GP, the genotype probabilities.
        gp: bool = false,
        /// Write HDS, the dosage of each haplotype.
        hds: bool = false,
        /// The compression level, from 1 to 12.
        compression: u8 = 3,
        /// Write an index beside a compressed file.
        index: bool = true,
    }
}

/// The order of these lines sets the keys of `bcf_write`.
const DEFINITIONS: &str = r#"##FILTER=<ID=PASS,Description="All filters passed">
##INFO=<ID=AF,Number=A,Type=Float,Description="Mean dosage of each ALT allele per haplotype">
##INFO=<ID=R2,Number=A,Type=Float,Description="Estimated squared correlation of dosage with the true allele">
##INFO=<ID=IMPUTED,Number=0,Type=Flag,Description="In the panel only">
##INFO=<ID=TYPED,Number=0,Type=Flag,Description="In the panel and the targets; missing calls are imputed">
##INFO=<ID=TYPED_ONLY,Number=0,Type=Flag,Description="In the targets only; calls are as given">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
"#;

/// Writes predictions as `.vcf`, `.vcf.gz` or `.bcf`. The file appears on [`finish`](Self::finish).
pub struct VariantWriter {
    output: Output,
    pub(super) binary: bool,
    compression: Option<CompressionLevel>,
    wants_index: bool,
    index: Option<IndexWriter>,
    fields: Vec<Field>,
    text: Encoder,
    simd: Level,
    chroms: Vec<String>,
    written: u64,
}

/// Encoded records of one chromosome.
pub struct Part {
    /// The records, or with `blocks` only the current one.
    pub(super) bytes: Vec<u8>,
    blocks: Option<noodles_bgzf::io::Writer<Vec<u8>>>,
    contig: Option<usize>,
    /// The position and length of each record, and where it starts in this part.
    records: Vec<(u32, u32, VirtualPosition)>,
    info: [Vec<u32>; 2],
    scratch: Vec<u8>,
}

impl VariantWriter {
    /// Opens the output. Standard output, a pipe or a device gets plain VCF unless its name says otherwise.
    pub fn create(path: &Path, options: &WriteOptions, context: &Context) -> Result<Self> {
        require_within("compression", options.compression, 1..=12)?;
        let output = Output::create(path)?;
        let binary = has_ending(path, &[".bcf"]);
        let compressed = binary || has_ending(path, &[".vcf.gz", ".vcf.bgz"]);
        if !compressed && output.is_file() && !has_ending(path, &[".vcf"]) {
            return Err(Error::usage(format!(
                "{}: the name must end in .vcf, .vcf.gz or .bcf",
                path.display()
            )));
        }
        let wanted = [
            (Field::Dosage, true),
            (Field::HaplotypeDosages, options.hds),
            (Field::GenotypeProbabilities, options.gp),
        ];
        let fields: Vec<_> =
            wanted.into_iter().filter_map(|(field, wanted)| wanted.then_some(field)).collect();
        Ok(Self {
            binary,
            compression: CompressionLevel::new(options.compression).filter(|_| compressed),
            wants_index: options.index && compressed && output.is_file(),
            index: None,
            text: Encoder::new(&fields),
            fields,
            simd: context.simd(),
            chroms: Vec::new(),
            written: 0,
            output,
        })
    }

    /// `definitions` has the FILTER, INFO and FORMAT lines.
    pub(super) fn write_header(
        &mut self,
        definitions: &str,
        samples: &[String],
        chroms: &[&str],
        last_bp: u32,
    ) -> Result<()> {
        let mut header = format!(
            "##fileformat=VCFv4.2\n##source=hapweave {}\n{definitions}",
            env!("CARGO_PKG_VERSION")
        );
        for chrom in chroms {
            if !meta::is_contig_name(chrom) {
                bail!("{chrom:?} cannot be the name of a chromosome in VCF; rename it");
            }
            header += &format!("##contig=<ID={chrom}>\n");
        }
        header += &format!(
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}\n",
            samples.join("\t")
        );
        self.chroms = chroms.iter().map(|&chrom| chrom.to_owned()).collect();
        self.index = self.wants_index.then(|| IndexWriter::new(chroms, last_bp, self.binary));

        let mut part = self.new_part();
        part.bytes = match self.binary {
            true => [
                b"BCF\x02\x02",
                &(header.len() as u32 + 1).to_le_bytes()[..],
                header.as_bytes(),
                b"\0",
            ]
            .concat(),
            false => header.into_bytes(),
        };
        self.seal(&mut part)?;
        self.write(part)
    }

    /// Notes a record for the index, and returns the number of its contig.
    pub(super) fn start_record(
        &self,
        part: &mut Part,
        chrom: &str,
        position_bp: u32,
        length_bp: u32,
    ) -> usize {
        if let Some(blocks) = &part.blocks {
            part.records.push((position_bp, length_bp, blocks.virtual_position()));
        }
        *part
            .contig
            .get_or_insert_with(|| self.chroms.iter().position(|own| own == chrom).unwrap_or(0))
    }

    /// Completes the file and its index.
    pub fn finish(mut self) -> Result<()> {
        if self.compression.is_some() {
            noodles_bgzf::io::Writer::new(&mut self.output).finish()?;
        }
        match self.index {
            Some(index) => index.commit(self.output, self.chroms.len()),
            None => self.output.commit(),
        }
    }
}

impl Part {
    pub(super) fn compress(&mut self) -> Result<()> {
        if let Some(blocks) = &mut self.blocks {
            blocks.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }
}

impl PredictionSink for VariantWriter {
    type Part = Part;

    fn begin(&mut self, samples: &[String], chroms: &[&str], last_bp: u32) -> Result<()> {
        let fields: String = self.fields.iter().map(|field| field.header_line()).collect();
        let end = "##INFO=<ID=END,Number=1,Type=Integer,Description=\"Last position of a symbolic allele\">\n";
        self.write_header(
            &[DEFINITIONS, &fields, end, meta::PROVISIONAL].concat(),
            samples,
            chroms,
            last_bp,
        )
    }

    fn new_part(&self) -> Part {
        let blocks = self.compression.map(|level| {
            Builder::default().set_compression_level(level).build_from_writer(Vec::new())
        });
        Part {
            bytes: Vec::new(),
            blocks,
            contig: None,
            records: Vec::new(),
            info: Default::default(),
            scratch: Vec::new(),
        }
    }

    fn encode(&self, part: &mut Part, record: &Predicted) -> Result<()> {
        let contig = self.start_record(part, record.chrom, record.position_bp, record.length_bp());
        fields::info_values(record, &mut part.info);
        if self.binary {
            bcf_write::encode(record, contig, &self.fields, &part.info, &mut part.bytes);
        } else {
            self.text.encode(self.simd, record, &part.info, &mut part.scratch, &mut part.bytes);
        }
        part.compress()
    }

    fn seal(&self, part: &mut Part) -> Result<()> {
        part.compress()?;
        part.scratch = Vec::new();
        if let Some(mut blocks) = part.blocks.take() {
            blocks.flush()?;
            part.bytes = blocks.into_inner();
        }
        Ok(())
    }

    fn write(&mut self, part: Part) -> Result<()> {
        if let (Some(index), Some(contig)) = (&mut self.index, part.contig) {
            let in_file =
                |within_part: u64| VirtualPosition::from(within_part + (self.written << 16));
            let ends = part.records[1..].iter().map(|record| record.2.into()).chain([(part
                .bytes
                .len()
                as u64)
                << 16]);
            for (&(position_bp, length, start), end) in part.records.iter().zip(ends) {
                index.add(contig, position_bp, length, [in_file(start.into()), in_file(end)])?;
            }
        }
        self.written += part.bytes.len() as u64;
        Ok(self.output.write_all(&part.bytes)?)
    }
}
