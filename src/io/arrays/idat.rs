//! Illumina's IDAT files: the mean intensity of each bead type in one colour of one sample.

use std::path::{Path, PathBuf};

use super::{
    Scanned,
    binary::{self, Contents, Cursor},
    manifest::{Beads, Manifest},
};
use crate::{Error, Result, error::bail, io::at_file};

pub const MAGIC: &[u8] = b"IDAT";

const ADDRESSES: u16 = 102;
const MEANS: u16 = 104;
const BEAD_COUNTS: u16 = 107;
const BEAD_TYPES: u16 = 1000;

/// The ends of the names of the two files. Nothing within a file says its colour.
const COLOURS: [&str; 2] = ["_Red", "_Grn"];

/// Where the colour starts in the name of a file, and which it is.
fn colour(name: &str) -> Option<(usize, usize)> {
    let lower = name.to_ascii_lowercase();
    let find = |colour: usize| Some((lower.rfind(&COLOURS[colour].to_ascii_lowercase())?, colour));
    find(0).max(find(1))
}

/// The name of the array of a file, and its red and green files. The other one of the pair is among
/// `given`, or else beside the file.
pub fn pair(path: &Path, given: &[PathBuf]) -> Result<(String, [PathBuf; 2])> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((start, own)) = colour(&name) else {
        bail!(
            "the name of an IDAT file must give its colour, as in 2011_R01C01_Red.idat or _Grn.idat"
        );
    };
    let (array, rest) = (&name[..start], &name[start + COLOURS[own].len()..]);
    let (wanted, plain) = (COLOURS[1 - own], rest.strip_suffix(".gz").unwrap_or(rest));
    let names = [wanted.into(), wanted.to_ascii_lowercase(), wanted.to_ascii_uppercase()]
        .map(|colour| ["", ".gz"].map(|packed| format!("{array}{colour}{plain}{packed}")));
    let names = names.as_flattened();
    let beside = names.iter().map(|name| path.with_file_name(name)).find(|path| path.is_file());
    let elsewhere = || given.iter().find(|path| names.iter().any(|name| path.ends_with(name)));
    let other = beside.or_else(|| elsewhere().cloned()).ok_or_else(|| {
        Error::input(format!(
            "its other colour, {}, is not beside it; IDAT files come in pairs",
            names[0]
        ))
    })?;
    let mut files = [path.to_owned(), other];
    files.rotate_left(own);
    Ok((array.to_owned(), files))
}

/// The address and the mean of each bead type, by address. The mean is NaN if no bead was found.
fn means(path: &Path) -> Result<Vec<(u32, f32)>> {
    let file = binary::load(path)?;
    let mut start = Cursor::at(&file, 0)?;
    if start.bytes::<4>()? != MAGIC {
        bail!("this is not an IDAT file");
    }
    let version = u64::from_le_bytes(start.bytes()?);
    if version != 3 {
        bail!("this is version {version} of IDAT, but genotyping arrays have version 3");
    }
    let contents = Contents::<10>::read(start, 0)?;
    let count = contents.require(BEAD_TYPES, "number of bead types")?.integer()? as usize;
    let addresses = contents.require(ADDRESSES, "bead addresses")?.items(count)?;
    let means = contents.require(MEANS, "mean intensities")?.items(count)?;
    let beads = contents.require(BEAD_COUNTS, "bead counts")?.items(count)?;
    let mut all = Vec::new();
    all.try_reserve_exact(count)?;
    all.extend(addresses.iter().zip(means).zip(beads).map(|((&address, &mean), &[beads])| {
        let mean = if beads == 0 { f32::NAN } else { u16::from_le_bytes(mean).into() };
        (u32::from_le_bytes(address), mean)
    }));
    all.sort_unstable_by_key(|own| own.0);
    Ok(all)
}

/// The raw intensities of a red and a green file, in the order of `manifest`. Errors name their file.
pub fn read([red, green]: &[PathBuf; 2], manifest: &Manifest) -> Result<Scanned> {
    let colours = [at_file(red, || means(red))?, at_file(green, || means(green))?];
    let mean = |colour: usize, address: u32| {
        let all: &[(u32, f32)] = &colours[colour];
        all.binary_search_by_key(&address, |own| own.0).ok().map(|index| all[index].1)
    };
    let (mut absent, mut colourless) = (0, false);
    let signals = manifest.probes.iter().map(|probe| {
        let [a, b] = probe.addresses;
        let pair = match probe.beads {
            Beads::One => mean(0, a).zip(mean(1, a)),
            Beads::TwoRed => mean(0, a).zip(mean(0, b)),
            Beads::TwoGreen => mean(1, a).zip(mean(1, b)),
            Beads::TwoOfUnknownColour => {
                colourless = true;
                return [f32::NAN; 2];
            }
        };
        absent += usize::from(pair.is_none());
        pair.map_or([f32::NAN; 2], Into::into)
    });
    let signals: Vec<_> = signals.collect();
    // A few addresses can be missing from a chip, and many are shared by chance between designs.
    if 5 * absent > signals.len() {
        bail!(
            "{}: it has {} bead types, which lack {absent} of the {} markers of {}; give the manifest of this array, with its bead addresses",
            red.display(),
            colours[0].len(),
            signals.len(),
            manifest.path.display()
        );
    }
    let notes = [
        (absent > 0, "arrays that lack the beads of some markers, which are missing"),
        (
            colourless,
            "arrays with two-bead markers that are missing, because the CSV manifest has no sequences to give their colour",
        ),
    ];
    let notes = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
    Ok(Scanned { name: None, plate: None, signals, notes })
}
