//! Tiny sound data: seeds, and what a fuzzed file is used with.

use std::sync::LazyLock;

use hapweave::{
    Model, Params, Result,
    calling::Simulated,
    data::{Genotypes, Panel},
    io, jobs,
    scoring::Changes,
};

use crate::{Input, REGISTRY, context, tabs};

const PANEL: &str = "##fileformat=VCFv4.2
##contig=<ID=1>
##FORMAT=<ID=GT,Number=1,Type=String>
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
1 100 rs1 A G . . . GT 0|1 1|1 0|0
1 200 rs2 C T,G . . . GT 0|1 2|1 0|0
1 300 rs3 G GA . . . GT 1|0 0|1 0|1
1 400 . T <DEL> . . END=450 GT 0|0 0|1 1|1
1 500 rs5 A C . . . GT 0|1 1|1 0|0
X 100 rs6 A G . . . GT 0 1|0 1
X 900 rs7 C T . . . GT 1 0|1 0
";

const TARGETS: &str = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT s t
1 100 rs1 A G . . . GT 0/1 1/1
1 300 rs3 G GA . . . GT 0/1 ./.
1 500 rs5 A C . . . GT 0/0 0/1
X 100 rs6 A G . . . GT 1 0/1
";

pub const CDS: &str = ">g1 first\nATGGCTCGAAAACCGTGG\nCGCGATTTAGGCAAGTAA\n>g2\natgacgNNNcgtTGA\n";

pub const MAP: &str = "1 a 0 50\n1 b 0.5 350\n1 c 0.6 600\nX d 0 1\nX e 1 1000\n";

pub fn panel_vcf() -> String {
    tabs(PANEL)
}

/// A panel so wide that calls are read a word at a time, and rare alleles are held as lists.
pub fn wide_vcf() -> String {
    let line = |start: &str, field: &dyn Fn(usize) -> String| {
        tabs(&format!("{start} {}\n", Vec::from_iter((0..130).map(field)).join(" ")))
    };
    let record = |site: &str, every: usize| {
        line(&format!("1 {site} . . . GT"), &|n| format!("{}|0", u8::from(n % every == 1)))
    };
    line("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", &|n| n.to_string())
        + &record("100 rs1 A G", 2)
        + &record("200 rs2 C T", 100)
        + &record("500 rs5 A C", 200)
}

pub fn panel_of(vcf: &str) -> Result<Panel> {
    io::read_panel(&Input::default().write("panel.vcf", vcf), None, &context())
}

pub static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let params = Params::new().with("model", "ls-hom");
    jobs::fit(panel_of(&panel_vcf()).unwrap(), &REGISTRY, &params, &context()).unwrap()
});

fn genotypes_of(vcf: &str) -> Genotypes {
    io::read_genotypes(&Input::default().write("targets.vcf", vcf), None, &context()).unwrap()
}

pub static GENOTYPES: LazyLock<Genotypes> = LazyLock::new(|| genotypes_of(&tabs(TARGETS)));

pub static HAPLOTYPES: LazyLock<Genotypes> = LazyLock::new(|| genotypes_of(&panel_vcf()));

/// The intensities of `snp1` to `snp3` in `sample1` to `sample12`.
pub static BATCH: LazyLock<Simulated> = LazyLock::new(|| {
    let params = Params::new().with("markers", 3).with("samples", 12);
    jobs::simulate(None, &params, &context()).unwrap()
});

pub static CHANGES: LazyLock<Changes> = LazyLock::new(|| {
    let input = Input::default();
    io::read_coding(&input.write("cds.fa", CDS), None, &Default::default(), &context()).unwrap()
});
