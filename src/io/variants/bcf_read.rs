//! BCF records to bits (BCF 2.2, section 6.3).

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::{bcf_write::FLOAT_END_OF_VECTOR, header::Header, reader::Parsed};
use crate::{Error, Result, data::FIRST_COLUMNS, error::bail};

/// The length of the whole records at the start of `bytes`, stopping at the first past `target` bytes.
pub fn whole_records(bytes: &[u8], target: usize) -> usize {
    let mut cursor = Cursor(bytes);
    let mut length = 0;
    while length < target && cursor.record().is_ok() {
        length = bytes.len() - cursor.0.len();
    }
    length
}

pub fn parse(simd: Level, bytes: &[u8], header: &Header, parsed: &mut Parsed) -> Result<()> {
    let keys = ["GT", "PS", "GP", "PR"].map(|key| header.keys.get(key).copied());
    let mut cursor = Cursor(bytes);
    while !cursor.0.is_empty() {
        parsed.passed += 1;
        let parts = cursor.record()?;
        dispatch!(simd, simd => parse_record(simd, parts, header, keys, parsed))?;
    }
    Ok(())
}

#[inline(always)]
fn parse_record<S: Simd>(
    simd: S,
    [mut site, mut calls]: [Cursor; 2],
    header: &Header,
    [genotype_key, phase_set_key, probability_key, provisional_key]: [Option<usize>; 4],
    parsed: &mut Parsed,
) -> Result<()> {
    let (contig, position) = (site.word()?, i64::from(site.word()? as i32) + 1);
    let (length, _quality) = (i64::from(site.word()?), site.word()?);
    let (counts, sizes) = (site.word()?, site.word()?);
    let (allele_count, info_count) = (counts >> 16, counts & 0xffff);
    let samples = header.samples.len();
    let Some(chrom) = header
        .contigs
        .get(&(contig as usize))
        .filter(|_| sizes as usize & 0xff_ffff == samples && allele_count > 0)
    else {
        bail!("the record does not fit the header's contigs and samples");
    };
    if !parsed.wants(chrom) {
        return Ok(());
    }
    let (id, reference) = (site.text()?, site.text()?);
    let alternates = (1..allele_count).map(|_| site.text()).collect::<Result<Vec<_>>>()?;
    parsed.record.begin(alternates.len())?;
    if provisional_key.is_some() {
        let _filters = site.values(1)?;
        for _ in 0..info_count {
            if Some(site.integer()?) == provisional_key {
                parsed.record.mark_provisional();
            }
            site.values(1)?;
        }
    }

    let (mut has_genotypes, mut has_phase_sets) = (false, false);
    for _ in 0..sizes >> 24 {
        let key = Some(calls.integer()?);
        let (count, width, values) = calls.values(samples)?;
        has_phase_sets |=
            key == phase_set_key && width > 0 && values.chunks(width).any(|set| signed(set) >= 0);
        if key == genotype_key && count * width > 0 {
            has_genotypes = true;
            read_calls(simd, values, count, width, !alternates.is_empty(), parsed)?;
        }
        let wanted = parsed.keeps_probabilities && alternates.len() == 1;
        if wanted && key == probability_key && width == 4 && count > 0 {
            parsed.with_probabilities += 1;
            for (sample, own) in values.as_chunks::<4>().0.chunks(count).enumerate() {
                let bits = own.iter().map(|&bytes| u32::from_le_bytes(bytes));
                let present = bits.take_while(|&bits| bits != FLOAT_END_OF_VECTOR);
                parsed.set_probabilities(sample, present.map(|bits| Some(f32::from_bits(bits))))?;
            }
        }
    }
    if !has_genotypes {
        bail!("the record has no GT; called genotypes are needed");
    }
    let alternate = if alternates.is_empty() { ".".to_owned() } else { alternates.join(",") };
    parsed.finish(
        chrom,
        position,
        [id, reference, &alternate],
        Some(position + length - 1).filter(|_| length != reference.len() as i64),
        has_phase_sets,
    )
}

/// Each value is the allele's number plus one, doubled, plus one if it is phased with the one before.
#[inline(always)]
fn read_calls<S: Simd>(
    simd: S,
    values: &[u8],
    ploidy: usize,
    width: usize,
    has_alternate: bool,
    parsed: &mut Parsed,
) -> Result<()> {
    let missing = -1_i64 << (8 * width - 1);
    for (word, group) in values.chunks(32 * ploidy * width).enumerate() {
        if let (2, 1, true, Ok(group)) = (ploidy, width, has_alternate, group.try_into()) {
            let lanes = u8x64::load_array_ref(simd, group);
            let (references, alleles) =
                ((lanes & 0xfe).simd_eq(2).to_bitmask(), (lanes & 0xfe).simd_eq(4).to_bitmask());
            if references | alleles == u64::MAX {
                let unphased = (lanes & 1).simd_eq(0).to_bitmask() >> 1;
                parsed.record.calls.alleles[word] = alleles;
                parsed.record.calls.unphased[word] =
                    (alleles ^ alleles >> 1) & unphased & FIRST_COLUMNS;
                continue;
            }
        }
        for (sample, call) in (32 * word..).zip(group.chunks(ploidy * width)) {
            let (mut alleles, mut count, mut phased) = ([None; 3], 0, true);
            let present = call.chunks(width).map(signed).take_while(|&value| value != missing + 1);
            for (allele, value) in alleles.iter_mut().zip(present) {
                *allele = usize::try_from((value >> 1) - 1).ok();
                (count, phased) = (count + 1, value & 1 == 1);
            }
            parsed.set(sample, &alleles[..count.max(1)], phased)?;
        }
    }
    Ok(())
}

fn signed(bytes: &[u8]) -> i64 {
    let unsigned = bytes.iter().rfold(0, |number, &byte| number << 8 | i64::from(byte));
    unsigned << (64 - 8 * bytes.len()) >> (64 - 8 * bytes.len())
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8]> {
        self.0.split_off(..bytes).ok_or_else(damaged)
    }

    fn word(&mut self) -> Result<u32> {
        Ok(signed(self.take(4)?) as u32)
    }

    /// A record's part about the site, and its part about the samples.
    fn record(&mut self) -> Result<[Self; 2]> {
        let (site, calls) = (self.word()?, self.word()?);
        Ok([Self(self.take(site as usize)?), Self(self.take(calls as usize)?)])
    }

    /// The number of values that follow, and the bytes in each.
    fn descriptor(&mut self) -> Result<(usize, usize)> {
        let byte = self.take(1)?[0];
        let width = match byte & 0xf {
            0 => 0,
            1 | 7 => 1,
            2 => 2,
            3 | 5 => 4,
            _ => return Err(damaged()),
        };
        Ok((if byte >> 4 == 15 { self.integer()? } else { usize::from(byte >> 4) }, width))
    }

    /// A descriptor, and then that many values for each of `samples`.
    fn values(&mut self, samples: usize) -> Result<(usize, usize, &'a [u8])> {
        let (count, width) = self.descriptor()?;
        Ok((count, width, self.take(count.saturating_mul(width).saturating_mul(samples))?))
    }

    fn integer(&mut self) -> Result<usize> {
        let width = match self.take(1)?[0] {
            kind @ 0x11..=0x13 => 1 << (kind - 0x11),
            _ => return Err(damaged()),
        };
        usize::try_from(signed(self.take(width)?)).map_err(|_| damaged())
    }

    fn text(&mut self) -> Result<&'a str> {
        Ok(std::str::from_utf8(self.values(1)?.2).map_err(|_| damaged())?.trim_end_matches('\0'))
    }
}

fn damaged() -> Error {
    Error::input("the BCF record is damaged")
}
