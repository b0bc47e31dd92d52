//! Final Reports, APT's files, manifests, sample sheets, and plain tables of intensities, markers and samples.
#![no_main]

use hapweave::{
    Params, Result,
    io::{self, GenotypeFile},
};
use hapweave_fuzz::{Format, Input, context, sample_data::BATCH, tabs, target, uses};

const REPORT_HEADER: &str = "[Header]\nGSGT Version,2.0.4\nNum SNPs,2\nNum Samples,2\n[Data]\n";

const INTENSITY_REPORTS: [&str; 3] = [
    "SNP Name,Sample ID,GType,X,Y,X Raw,Y Raw,Chr,Position,SNP
snp1,a,AA,1.2,0.1,900,80,1,5,[A/G]\nsnp2,a,AB,0.5,0.6,400,500,X,9,[T/C]
snp1,b,NC,NaN,NaN,0,0,1,5,[A/G]\nsnp2,b,BB,0,1,30,990,X,9,[T/C]\n",
    "SNP Name;Sample ID;Theta;R\nsnp1;a;0,1;1,3\nsnp2;a;0,5;1\nsnp1;b;1;1\nsnp2;b;0;2\n",
    "Index,Name,Chr,a.GType,a.X,a.Y,b.GType,b.X,b.Y\n1,snp1,1,AA,1,0,AB,1,1\n2,snp2,2,BB,0,1,NC,,\n",
];

const INTENSITY_TABLES: [&str; 4] = [
    "snp sample a b\nsnp1 a 100 2e3\nsnp1 b NA 5\nsnp2 a 7 8\n",
    "snp sample a b b1 b2\nsnp1 a 100 2000 3 4\n",
    "#%key=value\nprobeset_id a.CEL b.CEL\nsnp1-A 900 100\nsnp1-B 80 1200\nCN_1 5 6\n",
    "probeset_id a.CEL\nsnp1-A 10.5\nsnp1-B 8\n",
];

const GENOTYPE_REPORTS: [&str; 5] = [
    "SNP Name,Sample ID,Allele1 - Top,Allele2 - Top\nsnp1,a,A,G\nsnp2,a,-,-\nsnp1,b,G,G\nsnp2,b,A,A\n",
    "SNP Name,Sample ID,Allele1 - AB,Allele2 - AB\nsnp1,a,A,B\nsnp2,a,B,B\nsnp1,b,A,A\nsnp2,b,A,A\n",
    "SNP Name,Sample ID,Allele1 - Plus,Allele2 - Plus\nsnp1,a,A,G\nsnp2,a,G,G\nsnp1,b,A,A\nsnp2,b,A,A\n",
    ",a,b\nsnp1,AG,GG\nsnp2,--,TC\n",
    "probeset_id,a.CEL,b.CEL\nsnp1,0,2\nsnp2,-1,1\n",
];

const MANIFESTS: [&str; 4] = [
    "Illumina, Inc.\n[Heading]\nLoci Count ,2\n[Assay]
IlmnID,Name,SNP,AddressA_ID,AlleleA_ProbeSeq,AddressB_ID,Chr,MapInfo,Ploidy,SourceSeq,RefStrand
i,snp1,[A/G],0012,GATTACCA,0013,1,5,diploid,gattacc[A/G]TCCGTA,+
j,snp2,[T/C],0014,TACG,,X,9,diploid,ga[T/C]cc,-\n[Controls]\n1:1,Staining,Red\n",
    "#%chip=own\n\"Probe Set ID\",\"Chromosome\",\"Physical Position\",\"Strand\",\"Allele A\",\"Allele B\"
\"snp1\",\"1\",\"5\",\"+\",\"A\",\"G\"\n\"snp2\",\"---\",\"---\",\"---\",\"-\",\"CT\"\n",
    "Index,Name,Chromosome,Position,SNP,ILMN Strand\n1,snp1,1,5,[A/G],TOP\n2,snp2,0,0,[I/D],PLUS\n",
    "snp,chrom,pos,allele_a,allele_b,strand,ref\nsnp1,X,5,A,G,+,A\nsnp2,MT,9,T,C,-,G\n",
];

const SAMPLE_TABLES: [&str; 4] = [
    "[Header]\nProject,own\n[Data]
Sample_ID,SentrixBarcode_A,SentrixPosition_A,Gender,Parent1,Parent2,Replicate,Sample_Plate
sample1,200,R01,M,,,,p\nsample2,200,R02,F,,,,p\nsample3,200,R03,F,sample1,sample2,sample4,p\n",
    "SampleName,BestArray,PlateName,Ploidy\nx,sample1.CEL,p,2\n",
    "f sample1 0 0 1 -9\nf sample2 0 0 2 -9\nf sample3 sample1 sample2 2 -9\n",
    "sample,sex,family,father,mother,population,batch,replicate_of
sample1,male,f,,,a,1,\nsample2,female,f,sample1,,b,2,sample3\n",
];

fn intensities(input: &Input) -> Result<()> {
    let paths: Vec<_> =
        input.files(["a.txt", "b.txt"]).into_iter().filter(|p| p.exists()).collect();
    // With no memory to use, the signals go through a temporary file.
    let spill = input.part(0).len().is_multiple_of(8);
    let options = if spill { Params::new().with("memory_mb", 0) } else { Params::new() };
    uses::intensities(io::read_intensities(&paths, None, &options.parse()?, &context())?)
}

fn genotypes(input: &Input) -> Result<()> {
    let [path, manifest] = input.files(["report.txt", "manifest.csv"]);
    io::read_call_set(&path, Some(&manifest), &context()).ok();
    io::read_known(&path, &mut BATCH.assay.clone(), &context()).ok();
    uses::genotypes(GenotypeFile { manifest: Some(&manifest), ..GenotypeFile::from(&path) }, None)
}

fn markers(input: &Input) -> Result<()> {
    let mut assay = BATCH.assay.clone();
    io::read_markers(&input.file("markers.csv"), &mut assay, &context())?;
    uses::call(&assay, None, &Params::new().with("caller", "per-sample"))
}

fn samples(input: &Input, name: &str) -> Result<()> {
    let mut assay = BATCH.assay.clone();
    io::read_samples(&input.file(name), &mut assay, &context())?;
    uses::call(&assay, None, &Params::new().with("caller", "per-sample"))
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let report = |body| format!("{REPORT_HEADER}{body}");
    let [sheet, axiom, fam, plain] = SAMPLE_TABLES;
    Ok(vec![
        Format::new(intensities)
            .seeds(INTENSITY_REPORTS.map(report))
            .seeds(INTENSITY_TABLES.map(tabs))
            .seed([INTENSITY_TABLES[0], "snp,sample,a,b\nsnp1,c,1,2\n"]),
        GENOTYPE_REPORTS.into_iter().fold(Format::new(genotypes), |format, body| {
            format.seed([report(body), MANIFESTS[0].into()])
        }),
        Format::new(markers).seeds(MANIFESTS),
        Format::new(|input| samples(input, "samples.csv")).seeds([sheet, axiom, plain]),
        Format::new(|input| samples(input, "samples.fam")).seed([fam]),
    ])
}
