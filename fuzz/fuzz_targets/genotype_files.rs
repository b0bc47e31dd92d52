//! The files of PLINK, Haploview, HapMap and IMPUTE, and tables of calls.
#![no_main]

use hapweave::{
    Result,
    data::CallSet,
    io::{self, GenotypeFile},
};
use hapweave_fuzz::{Format, Input, context, sample_data::BATCH, target, uses};

const BED: &[u8] = b"\x6c\x1b\x01\xe4\x02\x1b\x03\xf8\x00";
const BIM: &str = "1 rs1 0 100 A G\n1 rs2 0.1 200 0 T\n23 rs3 0 50 AT A\n";
const FAM: &str = "f a 0 0 1 -9\nf b 0 0 2 -9\nf c a b 1 1\ng a 0 0 0 2\ng d 0 0 2 2\n";
const LEGEND: &str = "id position a0 a1\n1:100_A_G 100 A G\n1:200_C_T 200 C T\n";
const CALLS: &str = "snp,sample,genotype\nsnp1,sample1,AA\nsnp1,sample2,NC\nsnp2,sample1,BB\n";

const HAPMAP_DUMP: &str = "rs# alleles chrom pos strand center QCcode a b
rs1 A/G chr1 100 + x QC+ AG GG\nrs2 C/T chr1 200 - x QC+ NN CT\n";

/// A main file and its companions.
fn set<const N: usize>(names: [&'static str; N]) -> Format {
    Format::new(move |input| {
        let (paths, names) = (input.files(names), "23=X,24=Y,26=MT".parse()?);
        let file = GenotypeFile { chromosomes: Some(&names), ..GenotypeFile::from(&paths[0]) };
        uses::genotypes(file, None)
    })
}

fn call_table(input: &Input) -> Result<()> {
    let path = input.file("calls.csv");
    let known = io::read_known(&path, &mut BATCH.assay.clone(), &context());
    let set = io::read_call_set(&path, None, &context())?;
    CallSet::assay_of(&[set]);
    known
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    Ok(vec![
        set(["a.bed", "a.bim", "a.fam"]).seed([BED, BIM.as_bytes(), FAM.as_bytes()]),
        set(["a.ped", "a.map"])
            .seed(["f a 0 0 1 1 A G 0 0\nf b 0 0 2 1 GG CT\n", "1 rs1 0 100\n23 rs2 0 200\n"]),
        set(["chr1.ped", "chr1.info"])
            .seed(["f a 0 0 1 1 1 3 2 2\nf b 0 0 2 1 3 3 2 4\n", "rs1 100\nrs2 200\n"]),
        set(["a.hap", "a.legend", "a.sample"]).seed([
            "0 1 1 1\n0* 1* ? ?\n",
            LEGEND,
            "sample population\na x\nb y\n",
        ]),
        set(["a.haps", "a.sample"])
            .seed(["1 rs1 100 A G 0 1 1 -\n1 rs2 200 C T 1 0 0 -\n", "ID_1 ID_2\n0 0\nf a\nf b\n"]),
        set(["a_phased.txt", "a_legend.txt", "a_sample.txt"]).seed([
            "0 1\n1 1\n0 0\n1 0\n",
            LEGEND,
            "a 1\nb 2\n",
        ]),
        set(["chr1.phased"]).seed(["rsID position a_A a_B b_A b_B\nrs1 100 A G G G\n"]),
        set(["a.hmp"]).seed([HAPMAP_DUMP]),
        Format::new(call_table).seed([CALLS]),
    ])
}
