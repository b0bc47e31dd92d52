//! Predicted records as BCF 2.2.

use super::fields::{self, Call, DOSAGE_UNITS, FREQUENCY_UNITS, Field, PROBABILITY_UNITS, rounded};
use crate::prediction::{Origin, Predicted};

/// Places in the dictionary, which follows the order of the header's lines. PASS is 0.
const AF_KEY: usize = 1;
const FIRST_ORIGIN_KEY: usize = 3;
const GT_KEY: usize = 6;

pub const INT8: u8 = 1;
const INT16: u8 = 2;
const INT32: u8 = 3;
pub const FLOAT: u8 = 5;
const CHARACTER: u8 = 7;

pub const FLOAT_MISSING: u32 = 0x7f80_0001;
pub const FLOAT_END_OF_VECTOR: u32 = 0x7f80_0002;

/// Appends a record to `out`. `info` has AF and R2.
pub fn encode(
    record: &Predicted,
    contig: usize,
    fields: &[Field],
    info: &[Vec<u32>; 2],
    out: &mut Vec<u8>,
) {
    let (alternates, samples) =
        (fields::listed_alternates(record), record.dosages.len() / record.alternates.len() / 2);
    let info_count = if alternates == 0 { 1 } else { 3 }
        + usize::from(record.end_bp.is_some())
        + usize::from(record.provisional);
    let alleles = [&[record.reference], &record.alternates[..alternates]].concat();
    let start = put_site(
        out,
        contig,
        [record.position_bp, record.length_bp()],
        record.id,
        &alleles,
        [info_count, fields.len() + 1, samples],
    );
    // END and PR are defined after the FORMAT fields.
    record
        .end_bp
        .iter()
        .flat_map(|&end| [GT_KEY + 1 + fields.len(), end as usize])
        .for_each(|number| put_integer(out, number));
    for ((key, units), values) in
        (AF_KEY..).zip([FREQUENCY_UNITS, PROBABILITY_UNITS]).zip(info).filter(|_| alternates > 0)
    {
        put_integer(out, key);
        put_descriptor(out, values.len(), FLOAT);
        out.extend(values.iter().flat_map(|&value| real(value, units)));
    }
    put_integer(out, FIRST_ORIGIN_KEY + record.origin as usize);
    out.push(0);
    if record.provisional {
        put_integer(out, GT_KEY + 2 + fields.len());
        out.push(0);
    }

    let middle = out.len();
    let plain = alternates == 1
        && record.origin != Origin::TargetOnly
        && record.haploid.iter().all(|&word| word == 0);
    put_genotypes(record, samples, plain, out);
    let mut call = Call::default();
    for (key, &field) in (GT_KEY + 1..).zip(fields) {
        let width = field.width(alternates).max(1);
        put_integer(out, key);
        put_descriptor(out, width, FLOAT);
        if plain && field == Field::Dosage {
            out.extend(
                record
                    .dosages
                    .as_chunks()
                    .0
                    .iter()
                    .flat_map(|&[a, b]| real(rounded(a + b, DOSAGE_UNITS), DOSAGE_UNITS)),
            );
            continue;
        }
        for sample in 0..samples {
            let begin = out.len();
            call.load(record, sample);
            call.values(field, |value| out.extend(real(value, field.units())));
            let padding = ((out.len() - begin) / 4..width)
                .map(|index| if index == 0 { FLOAT_MISSING } else { FLOAT_END_OF_VECTOR });
            out.extend(padding.flat_map(u32::to_le_bytes));
        }
    }
    put_lengths(out, start, middle);
}

/// Appends a record up to its INFO, given the numbers of INFO fields, FORMAT fields and samples.
/// Returns where it starts.
pub fn put_site(
    out: &mut Vec<u8>,
    contig: usize,
    [position_bp, length_bp]: [u32; 2],
    id: &str,
    alleles: &[&str],
    counts: [usize; 3],
) -> usize {
    let (start, [infos, formats, samples]) = (out.len(), counts.map(|count| count as u32));
    let words = [
        0,
        0,
        contig as u32,
        position_bp.wrapping_sub(1),
        length_bp,
        FLOAT_MISSING,
        (alleles.len() as u32) << 16 | infos,
        formats << 24 | samples,
    ];
    out.extend(words.into_iter().flat_map(u32::to_le_bytes));
    put_text(out, if id == "." { "" } else { id });
    alleles.iter().for_each(|allele| put_text(out, allele));
    put_integer(out, 0);
    start
}

/// Fills in the lengths of the record that starts at `start`, and whose samples start at `middle`.
pub fn put_lengths(out: &mut [u8], start: usize, middle: usize) {
    let lengths =
        [middle - start - 8, out.len() - middle].map(|length| (length as u32).to_le_bytes());
    out[start..start + 8].copy_from_slice(lengths.as_flattened());
}

pub fn put_text(out: &mut Vec<u8>, text: &str) {
    put_descriptor(out, text.len(), CHARACTER);
    out.extend(text.as_bytes());
}

fn put_genotypes(record: &Predicted, samples: usize, plain: bool, out: &mut Vec<u8>) {
    let narrow = record.alternates.len() < 63;
    put_integer(out, GT_KEY);
    put_descriptor(out, 2, if narrow { INT8 } else { INT16 });
    if plain {
        return out.extend(
            record
                .dosages
                .as_chunks()
                .0
                .iter()
                .flat_map(|&[a, b]| [2 + 2 * u8::from(a > 0.5), 3 + 2 * u8::from(b > 0.5)]),
        );
    }
    let mut call = Call::default();
    for sample in 0..samples {
        call.load(record, sample);
        let mut values = [if narrow { 0x81 } else { 0x8001 }; 2];
        for (side, allele) in call.alleles().enumerate() {
            values[side] = allele.map_or(0, |allele| 2 * allele as u16 + 2)
                | u16::from(side == 1 && call.phased);
        }
        values
            .iter()
            .for_each(|value| out.extend(&value.to_le_bytes()[..if narrow { 1 } else { 2 }]));
    }
}

pub fn real(value: u32, units: u32) -> [u8; 4] {
    (value as f32 / units as f32).to_le_bytes()
}

pub fn put_descriptor(out: &mut Vec<u8>, count: usize, kind: u8) {
    out.push((count.min(15) as u8) << 4 | kind);
    if count >= 15 {
        put_integer(out, count);
    }
}

pub fn put_integer(out: &mut Vec<u8>, value: usize) {
    let (kind, width) = if value < 128 { (INT8, 1) } else { (INT32, 4) };
    out.push(0x10 | kind);
    out.extend(&(value as u32).to_le_bytes()[..width]);
}
