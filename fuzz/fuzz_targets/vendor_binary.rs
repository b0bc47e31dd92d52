//! GTC, IDAT and BPM.
#![no_main]

use std::path::PathBuf;

use hapweave::{Result, io};
use hapweave_fuzz::{
    Format, context,
    sample_data::BATCH,
    target, uses,
    vendor_writers::{MARKERS, TRANSFORMS, bpm, csv, gtc, idat},
};

fn read(array: PathBuf, manifest: PathBuf) -> Result<()> {
    let options = Default::default();
    uses::intensities(io::read_intensities(&[array], Some(&manifest), &options, &context())?)
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let (manifest, scan) = (bpm(MARKERS, "diploid"), gtc("s", 0, 2, &TRANSFORMS));
    let gtc_with = |manifest: Vec<u8>| {
        Format::new(move |input| read(input.file("a.gtc"), input.write("manifest", &manifest)))
            .seeds([scan.clone(), gtc("", 1, 2, &TRANSFORMS[..0])])
    };
    let idat_with = |manifest: Vec<u8>| {
        Format::new(move |input| {
            let [red, _] = input.files(["a_Red.idat", "a_Grn.idat"]);
            read(red, input.write("manifest", &manifest))
        })
        .seed([idat(0, 0), idat(0, 1)])
    };
    Ok(vec![
        gtc_with(manifest.clone()),
        gtc_with(csv().into()),
        idat_with(manifest.clone()),
        Format::new(|input| {
            let mut assay = BATCH.assay.clone();
            assay.markers[0].name = "m0".into();
            io::read_markers(&input.file("own.bpm"), &mut assay, &context())
        })
        .seed([bpm(4, "diploid")]),
        Format::new(|input| {
            let [manifest, array] = input.files(["own.bpm", "a.gtc"]);
            read(array, manifest)
        })
        .seed([manifest, scan]),
    ])
}
