//! Illumina's GTC file: the raw intensities of one sample, and the transforms that normalise them.

use std::path::Path;

use super::{
    Scanned,
    binary::{self, Contents, Cursor},
    manifest::Manifest,
    polyploid,
};
use crate::{Result, data::Marker, error::bail};

pub const MAGIC: &[u8] = b"gtc";

const PLOIDY: u16 = 2;
const SAMPLE_NAME: u16 = 10;
const PLATE: u16 = 11;
const MANIFEST_NAME: u16 = 101;
const TRANSFORMS: u16 = 400;
const RAW_X: u16 = 1000;
const RAW_Y: u16 = 1001;
const GENOTYPES: u16 = 1002;
const BASE_CALLS: u16 = 1003;
const SCORES_AND_RATIOS: [u16; 3] = [1004, 1012, 1013];

/// The codes of genotypes with three or more alleles start here.
const FIRST_POLYPLOID_CODE: u8 = 7;

/// The affine map from raw to normalised intensities.
struct Transform {
    offset: [f32; 2],
    scale: [f32; 2],
    shear: f32,
    sine: f32,
    cosine: f32,
}

impl Transform {
    /// `None` for one that cannot be applied, such as one with a scale of zero.
    fn new(record: &[u8; 52]) -> Option<Self> {
        let words = record.as_chunks::<4>().0;
        let values = [1, 2, 3, 4, 5, 6].map(|index| f32::from_le_bytes(words[index]));
        let [offset_x, offset_y, scale_x, scale_y, shear, theta] = values;
        let (sine, cosine) = libm::sincosf(theta);
        let (offset, scale) = ([offset_x, offset_y], [scale_x, scale_y]);
        (values.iter().all(|value| value.is_finite()) && scale_x > 0.0 && scale_y > 0.0)
            .then_some(Self { offset, scale, shear, sine, cosine })
    }

    fn apply(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let (u, v) = (x - self.offset[0], y - self.offset[1]);
        let (p, q) = (u * self.cosine + v * self.sine, v * self.cosine - u * self.sine);
        [((p - self.shear * q) / self.scale[0]).max(0.0), (q / self.scale[1]).max(0.0)]
    }
}

/// The intensities in the order of `manifest`: normalised, unless `raw` ones are wanted or the manifest
/// does not say which transform is each marker's.
pub fn read(path: &Path, manifest: &Manifest, raw: bool) -> Result<Scanned> {
    let file = binary::load(path)?;
    let mut start = Cursor::at(&file, 0)?;
    let [.., version] = start.bytes::<4>()?;
    if !(3..=5).contains(&version) {
        bail!("this is version {version} of GTC, but only 3 to 5 are known");
    }
    let contents = Contents::<6>::read(start, SAMPLE_NAME)?;
    let text = |id| -> Result<Option<String>> {
        let text = contents.find(id).map(|mut cursor| cursor.string()).transpose()?;
        Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    };
    let [xs, ys] = [RAW_X, RAW_Y].map(|id| contents.require(id, "raw intensities")?.array::<2>());
    let (xs, ys) = (xs?, ys?);
    // These are not used, but a file that ends within one of them is not whole.
    for mut cursor in SCORES_AND_RATIOS.into_iter().filter_map(|id| contents.find(id)) {
        cursor.array::<4>()?;
    }
    let genotypes = contents.find(GENOTYPES).map_or(Ok(&[][..]), |mut at| at.array::<1>())?;
    if let Some(ploidy @ 3..) = contents.number(PLOIDY) {
        return Err(polyploid(format_args!("the sample's ploidy is {ploidy}")));
    } else if genotypes.iter().any(|&[code]| code >= FIRST_POLYPLOID_CODE) {
        return Err(polyploid(format_args!("some genotypes have more than two alleles")));
    } else if xs.len() != ys.len() {
        bail!("the file is damaged: it has {} values of X and {} of Y", xs.len(), ys.len());
    }
    let remedy = format!(
        "give the manifest that it was made with, {:.200}",
        text(MANIFEST_NAME)?.as_deref().unwrap_or("unchanged")
    );
    let (listed, manifest_path) = (manifest.markers.len(), manifest.path.display());
    if xs.len() != listed {
        bail!("it has {} markers, but {manifest_path} has {listed}; {remedy}", xs.len());
    } else if let Some(mut cursor) = contents.find(BASE_CALLS)
        && contradicts(cursor.array()?, &manifest.markers)
    {
        bail!("its bases are not those of the markers of {manifest_path}, in that order; {remedy}");
    }

    let records = contents.find(TRANSFORMS).map_or(Ok(&[][..]), |mut at| at.array())?;
    let transforms: Vec<_> = records.iter().take(256).map(Transform::new).collect();
    let undecided = !raw && transforms.len() != 1 && manifest.transforms == 0;
    let raw = raw || undecided || transforms.is_empty();
    if !raw && manifest.transforms > transforms.len() {
        let (own, needed) = (transforms.len(), manifest.transforms);
        bail!("it has {own} transforms, but {manifest_path} needs {needed}; {remedy}");
    }
    let mut unscaled = 0;
    let signals = xs.iter().zip(ys).zip(&manifest.probes).map(|((&x, &y), probe)| {
        match [x, y].map(|value| f32::from(u16::from_le_bytes(value))) {
            [0.0, 0.0] => [f32::NAN; 2],
            point if raw => point,
            point => {
                let transform = transforms[usize::from(probe.transform)].as_ref();
                unscaled += usize::from(transform.is_none());
                transform.map_or([f32::NAN; 2], |transform| transform.apply(point))
            }
        }
    });
    let signals = signals.collect();
    let notes = [
        (
            undecided,
            "arrays whose raw intensities are used, because only a BPM manifest says which of several transforms is each marker's",
        ),
        (unscaled > 0, "arrays with a transform of zero scale, whose markers get no calls"),
    ];
    let notes = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
    Ok(Scanned { name: text(SAMPLE_NAME)?, plate: text(PLATE)?, signals, notes })
}

/// Whether the vendor's calls, which are on the TOP strand, have bases that the markers lack.
fn contradicts(calls: &[[u8; 2]], markers: &[Marker]) -> bool {
    let (mut compared, mut wrong) = (0, 0);
    for (call, marker) in calls.iter().zip(markers) {
        // The TOP strand of an A/G or T/C marker is the one with the A.
        let top: &[u8] = match marker.bases.map(|base| base.unwrap_or(0)) {
            [b'A', b'G'] | [b'G', b'A'] | [b'T', b'C'] | [b'C', b'T'] => b"AG",
            [b'A', b'C'] | [b'C', b'A'] | [b'T', b'G'] | [b'G', b'T'] => b"AC",
            _ => continue,
        };
        if call.iter().all(|base| b"ACGTID".contains(base)) && call != b"AA" {
            compared += 1;
            wrong += usize::from(!call.iter().all(|base| top.contains(base)));
        }
    }
    wrong >= 10 && 10 * wrong > compared
}
