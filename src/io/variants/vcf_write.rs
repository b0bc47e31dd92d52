//! Predicted records as VCF text.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::fields::{self, Call, DOSAGE_UNITS, FREQUENCY_UNITS, Field, PROBABILITY_UNITS, rounded};
use crate::prediction::{Origin, Predicted};

/// Room for a tab and the longest text of a sample with one ALT allele, and for copying past it.
const CALL_BYTES: usize = 64;

/// Short text that is copied in one fixed-size move.
#[derive(Clone, Copy)]
struct Snippet<const BYTES: usize> {
    text: [u8; BYTES],
    length: usize,
}

impl<const BYTES: usize> Snippet<BYTES> {
    fn new(write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut written = Vec::new();
        write(&mut written);
        let mut text = [0; BYTES];
        text[..written.len()].copy_from_slice(&written);
        Self { text, length: written.len() }
    }

    #[inline(always)]
    fn put(&self, out: &mut [u8], end: &mut usize) {
        out[*end..*end + BYTES].copy_from_slice(&self.text);
        *end += self.length;
    }
}

/// The text of calls, prepared once. Most of an imputed file is runs of certain homozygotes.
pub struct Encoder {
    fields: Vec<Field>,
    format: String,
    /// GT and DS, by the two alleles and then by the dosage.
    calls: Vec<Snippet<16>>,
    /// A colon and a comma, each with every probability.
    probabilities: [Vec<Snippet<8>>; 2],
    /// Eight certain homozygotes, of REF and of ALT.
    runs: [Snippet<192>; 2],
    /// A haplotype's dosage within this of 0 or 1 leaves no trace in the text.
    certain_within: f32,
}

impl Encoder {
    pub fn new(fields: &[Field]) -> Self {
        let call = |index: u32| {
            let (alleles, dosage) = ((index / 256) as u8, index % 256);
            Snippet::new(|out| {
                out.extend([b'\t', b'0' + alleles / 2, b'|', b'0' + alleles % 2, b':']);
                put_number(out, dosage, DOSAGE_UNITS);
            })
        };
        let probability = |mark: u8, value: u32| {
            Snippet::new(|out| {
                out.push(mark);
                put_number(out, value, PROBABILITY_UNITS);
            })
        };
        let mut encoder = Self {
            fields: fields.to_vec(),
            format: fields
                .iter()
                .fold("\tGT".to_owned(), |format, field| format + ":" + field.key()),
            calls: (0..4 * 256).map(call).collect(),
            probabilities: [b':', b','].map(|mark| {
                (0..=PROBABILITY_UNITS).map(|value| probability(mark, value)).collect()
            }),
            runs: [Snippet::new(|_| ()); 2],
            certain_within: 0.24
                / fields.iter().map(|field| field.units()).max().unwrap_or(1) as f32,
        };
        encoder.runs = [0.0, 1.0].map(|dosage| {
            let (mut text, mut end) = ([0; CALL_BYTES], 0);
            encoder.put_plain_call([dosage; 2], &mut text, &mut end);
            Snippet::new(|out| out.extend(text[..end].repeat(8)))
        });
        encoder
    }

    /// Appends a line to `out`. `info` has AF and R2, and `scratch` is space to work in.
    pub fn encode(
        &self,
        simd: Level,
        record: &Predicted,
        info: &[Vec<u32>; 2],
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) {
        out.extend(record.chrom.as_bytes());
        out.push(b'\t');
        put_number(out, record.position_bp, 1);
        for text in [record.id, record.reference] {
            out.push(b'\t');
            out.extend(text.as_bytes());
        }
        for (index, alternate) in record.alternates.iter().enumerate() {
            out.push(if index == 0 { b'\t' } else { b',' });
            out.extend(alternate.as_bytes());
        }
        out.extend(b"\t.\tPASS\t");
        record.end_bp.iter().for_each(|end| out.extend(format!("END={end};").as_bytes()));
        for ((key, units), values) in
            [("AF=", FREQUENCY_UNITS), ("R2=", PROBABILITY_UNITS)].into_iter().zip(info)
        {
            for (index, &value) in values.iter().enumerate() {
                out.extend(if index == 0 { key.as_bytes() } else { b"," });
                put_number(out, value, units);
            }
            out.extend((!values.is_empty()).then_some(b';'));
        }
        out.extend(record.origin.name().bytes().map(|byte| byte.to_ascii_uppercase()));
        if record.provisional {
            out.extend(b";PR");
        }
        out.extend(self.format.as_bytes());

        let samples = record.dosages.len() / record.alternates.len() / 2;
        let plain = fields::listed_alternates(record) == 1 && record.origin != Origin::TargetOnly;
        if plain && record.haploid.iter().all(|&word| word == 0) {
            scratch.resize(scratch.len().max((samples + 8) * CALL_BYTES), 0);
            let end = dispatch!(simd, simd => self.put_plain_calls(simd, record.dosages, scratch));
            out.extend_from_slice(&scratch[..end]);
        } else {
            let mut call = Call::default();
            for sample in 0..samples {
                call.load(record, sample);
                self.put_any_call(&call, out);
            }
        }
        out.push(b'\n');
    }

    #[inline(always)]
    fn put_plain_calls<S: Simd>(&self, simd: S, dosages: &[f32], out: &mut [u8]) -> usize {
        let (groups, rest) = dosages.as_chunks::<16>();
        let mut end = 0;
        for group in groups {
            let lanes = f32x16::load_array_ref(simd, group);
            if lanes.simd_lt(self.certain_within).all_true() {
                self.runs[0].put(out, &mut end);
            } else if lanes.simd_gt(1.0 - self.certain_within).all_true() {
                self.runs[1].put(out, &mut end);
            } else {
                for &pair in group.as_chunks().0 {
                    self.put_plain_call(pair, out, &mut end);
                }
            }
        }
        for &pair in rest.as_chunks().0 {
            self.put_plain_call(pair, out, &mut end);
        }
        end
    }

    /// A diploid, phased call with one ALT allele: the same text as `put_any_call`, but from tables.
    #[inline(always)]
    fn put_plain_call(&self, [a, b]: [f32; 2], out: &mut [u8], end: &mut usize) {
        let alleles = 2 * usize::from(a > 0.5) + usize::from(b > 0.5);
        self.calls[256 * alleles + rounded(a + b, DOSAGE_UNITS) as usize % 256].put(out, end);
        for field in &self.fields[1..] {
            let values: &[f32] = match field {
                Field::GenotypeProbabilities => {
                    &[(1.0 - a) * (1.0 - b), (1.0 - a) * b + a * (1.0 - b), a * b]
                }
                _ => &[a, b],
            };
            for (index, &value) in values.iter().enumerate() {
                self.probabilities[index.min(1)]
                    [rounded(value, PROBABILITY_UNITS).min(PROBABILITY_UNITS) as usize]
                    .put(out, end);
            }
        }
    }

    fn put_any_call(&self, call: &Call, out: &mut Vec<u8>) {
        for (allele, mark) in call.alleles().zip([b'\t', if call.phased { b'|' } else { b'/' }]) {
            out.push(mark);
            match allele {
                Some(allele) => put_number(out, allele as u32, 1),
                None => out.push(b'.'),
            }
        }
        for &field in &self.fields {
            let mut mark = b':';
            call.values(field, |value| {
                out.push(std::mem::replace(&mut mark, b','));
                put_number(out, value, field.units());
            });
            if mark == b':' {
                out.extend(b":.");
            }
        }
    }
}

/// Appends `value / units`, where `units` is a power of ten, without trailing zeros.
pub fn put_number(out: &mut Vec<u8>, value: u32, units: u32) {
    let (mut whole, mut fraction) = (value / units, value % units);
    let start = out.len();
    while whole > 0 || out.len() == start {
        out.push(b'0' + (whole % 10) as u8);
        whole /= 10;
    }
    out[start..].reverse();
    out.extend((fraction > 0).then_some(b'.'));
    while fraction > 0 {
        out.push(b'0' + (fraction * 10 / units) as u8);
        fraction = fraction * 10 % units;
    }
}
