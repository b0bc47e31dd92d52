//! Calls from intensities as VCF and BCF records.

use std::path::Path;

use super::{
    VariantWriter, WriteOptions,
    bcf_write::{self as bcf, FLOAT, FLOAT_END_OF_VECTOR, FLOAT_MISSING, INT8},
    fields::rounded,
    writer::Part,
};
use crate::{
    Context, Result,
    calling::{CallSink, Called, Ratios, Setting},
    data::Marker,
    error::bail,
    io::calls::{WrittenAlleles, put_short_decimal},
    prediction::PredictionSink,
};

/// The order of these lines sets the keys below.
const DEFINITIONS: &str = r#"##FILTER=<ID=PASS,Description="All filters passed">
##INFO=<ID=AB_BASES,Number=2,Type=String,Description="The bases of alleles A and B as the marker table gives them; ? is unknown">
##INFO=<ID=PR,Number=0,Type=Flag,Description="Provisional: REF is allele A, and may be neither the reference base nor on the forward strand">
##INFO=<ID=SWAPPED,Number=0,Type=Flag,Description="REF is allele B">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=CONF,Number=1,Type=Float,Description="Confidence in the likeliest genotype">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="Genotype probabilities">
##FILTER=<ID=FILTERED,Description="The marker failed a filter, and has no calls">
##ALT=<ID=B,Description="Allele B of a marker whose bases or strand are not known; REF is then N, and stands for allele A">
"#;
const RATIO_DEFINITIONS: &str = r#"##FORMAT=<ID=BAF,Number=1,Type=Float,Description="B-allele frequency, turned to be that of ALT where REF is allele B">
##FORMAT=<ID=LRR,Number=1,Type=Float,Description="Log R ratio">
"#;
const BASES_KEY: usize = 1;
const PROVISIONAL: (usize, &str) = (2, "PR");
const SWAPPED: (usize, &str) = (3, "SWAPPED");
const GT_KEY: usize = 4;
const FILTERED_KEY: usize = 7;
const BAF_KEY: usize = 8;

const UNITS: u32 = 10_000;

pub(in crate::io) struct CallRecords {
    writer: VariantWriter,
    warned: bool,
}

/// One sample at one record.
struct Call {
    /// 0 for a sample that lacks the chromosome, which is written as one missing allele.
    copies: u8,
    alternates: Option<u8>,
    /// CONF and then GP, in units; empty without a point.
    values: ([u32; 4], usize),
    /// BAF and LRR in units, each if it is known.
    ratios: [Option<i32>; 2],
}

impl Call {
    fn alleles(&self) -> impl Iterator<Item = Option<u8>> {
        let pair =
            [self.alternates.map(|count| count / 2), self.alternates.map(|count| count.min(1))];
        pair.into_iter().take(self.copies.max(1).into())
    }

    fn values(&self) -> &[u32] {
        &self.values.0[..self.values.1]
    }
}

impl CallRecords {
    pub fn create(path: &Path, options: &WriteOptions, context: &Context) -> Result<Self> {
        Ok(Self { writer: VariantWriter::create(path, options, context)?, warned: false })
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    /// One part for each chromosome of `called`.
    fn encode(&self, called: &Called, setting: &Setting) -> Result<Vec<Part>> {
        let (assay, ratios) = (setting.assay, called.ratios(setting));
        let (mut parts, mut row) = (Vec::new(), 0);
        for run in called
            .signals
            .markers
            .chunk_by(|&a, &b| assay.markers[a].chrom == assay.markers[b].chrom)
        {
            let mut part = self.writer.new_part();
            for &marker in run {
                self.put_record(&mut part, &assay.markers[marker], called, ratios.as_ref(), row);
                part.compress()?;
                row += 1;
            }
            self.writer.seal(&mut part)?;
            parts.push(part);
        }
        Ok(parts)
    }

    fn put_record(
        &self,
        part: &mut Part,
        marker: &Marker,
        called: &Called,
        ratios: Option<&Ratios>,
        row: usize,
    ) {
        let written = WrittenAlleles::of(marker);
        let alleles = written.or(["N", "<B>"]);
        let call = |(cell, &sex): (usize, _)| {
            let copies = called.signals.inheritance[row].copies(sex);
            let [aa, ab, bb] = called.posteriors.probabilities[cell];
            let [first, last] = if written.swapped { [bb, aa] } else { [aa, bb] };
            let values = [
                called.posteriors.confidence[cell],
                first,
                if copies == 2 { ab } else { last },
                last,
            ];
            let count = if aa.is_nan() { 0 } else { 2 + usize::from(copies) };
            let [baf, lrr] = ratios.map_or([f32::NAN; 2], |own| [own.baf[cell], own.lrr[cell]]);
            let signed = |value: f32| {
                (!value.is_nan()).then(|| (value * UNITS as f32 + 0.5_f32.copysign(value)) as i32)
            };
            Call {
                ratios: [if written.swapped { 1.0 - baf } else { baf }, lrr].map(signed),
                copies,
                alternates: written.alternates(called.genotypes[cell]),
                values: (values.map(|value| rounded(value, UNITS)), count),
            }
        };
        let calls: Vec<_> = called.cells(row).zip(&called.signals.sexes).map(call).collect();
        let [a, b] = marker.bases.map(|base| base.map_or('?', char::from));
        let bases = format!("{a},{b}");
        let flag =
            if written.certain { written.swapped.then_some(SWAPPED) } else { Some(PROVISIONAL) };
        let contig = self.writer.start_record(part, &marker.chrom, marker.position_bp, 1);
        let out = &mut part.bytes;
        if self.writer.binary {
            let start = bcf::put_site(
                out,
                contig,
                [marker.position_bp, 1],
                &marker.name,
                &alleles,
                [1 + flag.iter().len(), if ratios.is_some() { 5 } else { 3 }, calls.len()],
            );
            if called.is_filtered(row) {
                // In place of PASS, with which a site ends.
                out.truncate(out.len() - 2);
                bcf::put_integer(out, FILTERED_KEY);
            }
            bcf::put_integer(out, BASES_KEY);
            bcf::put_text(out, &bases);
            if let Some((key, _)) = flag {
                bcf::put_integer(out, key);
                out.push(0);
            }
            let middle = out.len();
            put_binary_calls(&calls, out);
            if ratios.is_some() {
                put_binary_ratios(&calls, out);
            }
            bcf::put_lengths(out, start, middle);
        } else {
            let (Marker { chrom, position_bp, name, .. }, [reference, alternate]) =
                (marker, alleles);
            let flag = flag.map_or(String::new(), |flag| format!(";{}", flag.1));
            let filter = if called.is_filtered(row) { "FILTERED" } else { "PASS" };
            out.extend(format!("{chrom}\t{position_bp}\t{name}\t{reference}\t{alternate}\t.\t{filter}\tAB_BASES={bases}{flag}\tGT:CONF:GP").bytes());
            out.extend(if ratios.is_some() { &b":BAF:LRR"[..] } else { b"" });
            for call in &calls {
                put_text_call(call, out);
                if ratios.is_some() {
                    put_text_ratios(call, out);
                }
            }
            out.push(b'\n');
        }
    }
}

fn put_text_call(call: &Call, out: &mut Vec<u8>) {
    for (allele, mark) in call.alleles().zip(*b"\t/") {
        out.extend([mark, allele.map_or(b'.', |allele| b'0' + allele)]);
    }
    for (&value, mark) in call.values().iter().zip(*b"::,,") {
        out.push(mark);
        put_short_decimal(value, out);
    }
    if call.values().is_empty() {
        out.extend(b":.:.");
    }
}

fn put_text_ratios(call: &Call, out: &mut Vec<u8>) {
    for value in call.ratios {
        out.extend_from_slice(match value {
            None => b":.",
            Some(..0) => b":-",
            Some(_) => b":",
        });
        value.into_iter().for_each(|value| put_short_decimal(value.unsigned_abs(), out));
    }
}

fn put_binary_ratios(calls: &[Call], out: &mut Vec<u8>) {
    for field in 0..2 {
        bcf::put_integer(out, BAF_KEY + field);
        bcf::put_descriptor(out, 1, FLOAT);
        for call in calls {
            let bits = call.ratios[field].map(|value| (value as f32 / UNITS as f32).to_bits());
            out.extend(bits.unwrap_or(FLOAT_MISSING).to_le_bytes());
        }
    }
}

fn put_binary_calls(calls: &[Call], out: &mut Vec<u8>) {
    const INT8_END_OF_VECTOR: u8 = 0x81;
    bcf::put_integer(out, GT_KEY);
    bcf::put_descriptor(out, 2, INT8);
    for call in calls {
        let alleles = call.alleles().map(|allele| allele.map_or(0, |allele| 2 * allele + 2));
        out.extend(alleles.chain([INT8_END_OF_VECTOR]).take(2));
    }
    for (key, field) in (GT_KEY + 1..).zip([0..1, 1..4]) {
        bcf::put_integer(out, key);
        bcf::put_descriptor(out, field.len(), FLOAT);
        for (call, index) in
            calls.iter().flat_map(|call| field.clone().map(move |index| (call, index)))
        {
            let absent = if index == field.start { FLOAT_MISSING } else { FLOAT_END_OF_VECTOR };
            out.extend(
                call.values()
                    .get(index)
                    .map_or(absent.to_le_bytes(), |&value| bcf::real(value, UNITS)),
            );
        }
    }
}

impl CallSink for CallRecords {
    fn wants_genome_order(&self) -> bool {
        true
    }

    fn begin(&mut self, setting: &Setting) -> Result<()> {
        let markers = &setting.assay.markers;
        if let Some(marker) = markers.iter().find(|marker| marker.name.contains([' ', ';'])) {
            bail!(
                "VCF cannot hold the space or semicolon in the marker name {:?}; rename it, or write a table",
                marker.name
            );
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let chroms: Vec<_> = markers
            .iter()
            .map(|marker| &*marker.chrom)
            .filter(|&chrom| seen.insert(chrom))
            .collect();
        let last_bp = markers.iter().map(|marker| marker.position_bp).max().unwrap_or(0);
        let definitions =
            [DEFINITIONS, if setting.ratios { RATIO_DEFINITIONS } else { "" }].concat();
        self.writer.write_header(&definitions, &setting.assay.samples, &chroms, last_bp)
    }

    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        if !std::mem::replace(&mut self.warned, true) {
            WrittenAlleles::warn(setting.assay, context);
        }
        let encoded = context.map_each(parts, |called| self.encode(called, setting))?;
        encoded.into_iter().flatten().try_for_each(|part| self.writer.write(part))
    }
}
