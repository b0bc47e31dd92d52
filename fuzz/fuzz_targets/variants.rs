//! VCF, BCF, their BGZF blocks and their indexes.
#![no_main]

use std::{fs, io::Read};

use hapweave::{
    Params, Result,
    io::{self, VariantWriter},
    jobs,
    prediction::write_haplotypes,
};
use hapweave_fuzz::{
    Format, Input, bgzf, context,
    sample_data::{GENOTYPES, MODEL, panel_of, panel_vcf, wide_vcf},
    tabs, target, uses,
};

const UNCERTAIN: &str = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b
1 1 . A G,<NON_REF> 9 PASS PR GT:PS:GP 0|1:7:0.1,0.8,0.1 ./.:.:.
1 2 . c t . . AC=1;END=2 GT:GP 1/1:0,0.3,0.7 0:0.9,0.1
1 3 . N . . . . GT:DP 0/0:3 .:4
";

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let folder = Input::default();
    let options = Params::new().with("gp", true).parse()?;
    for name in ["sound.bcf", "sound.vcf.gz"] {
        let mut writer = VariantWriter::create(&folder.path(name), &options, &context())?;
        jobs::predict(&MODEL, &GENOTYPES, &Params::new(), &mut writer, &context())?;
        writer.finish()?;
    }
    let mut writer =
        VariantWriter::create(&folder.path("wide.bcf"), &Default::default(), &context())?;
    write_haplotypes(&panel_of(&wide_vcf())?, &mut writer, &context())?;
    writer.finish()?;

    let packed = |name| fs::read(folder.path(name)).unwrap();
    let unpacked = |name| {
        let mut bytes = Vec::new();
        noodles_bgzf::io::Reader::new(&packed(name)[..]).read_to_end(&mut bytes).unwrap();
        bytes
    };
    let indexed = |name: &'static str, index: &'static str| {
        let data = packed(name);
        let read = move |input: &Input| {
            let path = input.write(name, &data);
            input.write(index, bgzf(input.part(0)));
            io::read_genotypes(&path, Some("X"), &context()).map(drop)
        };
        Format::new(read).seed([unpacked(index)])
    };
    Ok(vec![
        Format::new(|input| uses::genotypes(&input.file("own.vcf"), None))
            .seeds([panel_vcf(), wide_vcf(), tabs(UNCERTAIN)])
            .seeds([unpacked("sound.bcf"), unpacked("wide.bcf"), bgzf(panel_vcf().as_bytes())]),
        Format::new(|input| {
            let path = input.file("own.vcf");
            io::read_genotypes_with_probabilities(&path, Some("1"), &context()).map(drop)
        })
        .seeds([tabs(UNCERTAIN).into(), unpacked("sound.bcf")]),
        indexed("sound.bcf", "sound.bcf.csi"),
        indexed("sound.vcf.gz", "sound.vcf.gz.tbi"),
    ])
}
