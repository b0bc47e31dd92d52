//! Illumina's binary manifest.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::{
    binary::{self, Cursor},
    manifest::{Beads, Chromosomes, Manifest, Probe, bracketed, position_bp, strand},
    refuse_polyploid,
};
use crate::{Context, Result, data::Marker, error::bail};

pub const MAGIC: &[u8] = b"BPM\x01";

/// It may be set in the version, and does not change the layout.
const VERSION_FLAG: u32 = 0x1000;

/// The bytes of a marker whose strings are all empty.
const LEAST_MARKER_BYTES: usize = 46;

pub fn read(path: &Path, context: &Context) -> Result<Manifest> {
    let file = binary::load(path)?;
    let mut cursor = Cursor::at(&file, MAGIC.len() as u64)?;
    let version = cursor.integer()? & !VERSION_FLAG;
    if !(3..=5).contains(&version) {
        bail!("this is version {version} of BPM, but only 3 to 5 are known");
    }
    cursor.skip_strings(2)?;
    let count = cursor.integer()? as usize;
    { cursor }.items::<LEAST_MARKER_BYTES>(count)?;
    cursor.items::<4>(count)?;
    let mut numbers = FxHashMap::default();
    numbers.try_reserve(count)?;
    for number in 0..count {
        numbers.insert(cursor.string()?, number);
    }
    let normalisation_ids = cursor.items::<1>(count)?;

    // The records are in another order than the names, which is that of a GTC file.
    let (mut records, mut chromosomes) = (Vec::new(), Chromosomes::default());
    records.try_reserve_exact(count)?;
    for index in 0..count {
        let (marker, mut probe) = read_record(&mut cursor, &mut chromosomes)
            .map_err(|error| error.at(format!("marker record {}", index + 1)))?;
        let Some(number) = numbers.remove(&*marker.name) else {
            bail!("the file is damaged: the marker {:.40} is repeated or not listed", marker.name);
        };
        probe.transform = normalisation_ids[number][0].wrapping_add(100 * probe.beads as u8);
        records.push((number, marker, probe));
        if index.is_multiple_of(1 << 14) {
            context.check()?;
        }
    }
    records.sort_unstable_by_key(|record| record.0);
    let (markers, mut probes): (_, Vec<_>) = records.into_iter().map(|own| (own.1, own.2)).unzip();
    let mut keys: Vec<_> = probes.iter().map(|probe| probe.transform).collect();
    keys.sort_unstable();
    keys.dedup();
    for probe in &mut probes {
        probe.transform = keys.partition_point(|&key| key < probe.transform) as u8;
    }
    Ok(Manifest { path: path.to_owned(), markers, probes, transforms: keys.len() })
}

fn read_record(cursor: &mut Cursor, chromosomes: &mut Chromosomes) -> Result<(Marker, Probe)> {
    let version = cursor.integer()?;
    if !(6..=8).contains(&version) {
        bail!("the file is damaged, or has records of the unknown version {version}");
    }
    cursor.skip_strings(1)?;
    let name = cursor.string()?.into_owned();
    cursor.skip_strings(3)?;
    cursor.integer()?;
    cursor.skip_strings(2)?;
    let bases = bracketed(&cursor.string()?).unwrap_or_default();
    let chrom = chromosomes.named(&cursor.string()?);
    refuse_polyploid(&cursor.string()?)?;
    cursor.skip_strings(1)?;
    let position_bp = position_bp(&cursor.string()?)?;
    cursor.skip_strings(2)?;
    let addresses = [cursor.integer()?, cursor.integer()?];
    cursor.skip_strings(7)?;
    let beads = match cursor.bytes()? {
        [_, _, _, 0] => Beads::One,
        [_, _, _, 1] => Beads::TwoRed,
        [_, _, _, 2] => Beads::TwoGreen,
        [.., other] => bail!("the file is damaged: there is no assay type {other}"),
    };
    cursor.items::<4>(if version >= 7 { 4 } else { 0 })?;
    let forward = if version >= 8 { strand(&cursor.string()?)? } else { None };
    let marker = Marker { name, chrom, position_bp, bases, forward, reference: None };
    Ok((marker, Probe { addresses, beads, ..Probe::default() }))
}
