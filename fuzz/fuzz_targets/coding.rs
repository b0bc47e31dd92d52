//! FASTA, GTF and GFF3, observed variants, matrices, codon usage and model formulas.
#![no_main]

use hapweave::{Params, Result, io, scoring::Formula};
use hapweave_fuzz::{
    Format, Input, REGISTRY, context,
    sample_data::{BATCH, CDS, CHANGES},
    tabs, target, uses,
};

const GENOME: &str = ">chr1\nCCATGGCTCGGTAAGTAGAAAACCGTAACC\nTTACGGTTTCATGG\n";

const GTF: &str = "1\t.\tCDS\t3\t10\t.\t+\t0\tgene_id \"g\"; transcript_id \"t\";
1\t.\tCDS\t19\t25\t.\t+\t1\tgene_id \"g\"; transcript_id \"t\";
1\t.\tCDS\t34\t42\t.\t-\t0\tgene_id \"h\"; transcript_id \"u\";\n";

const GFF3: &str = "##gff-version 3\n1 . mRNA 3 28 . + . ID=t;Parent=g%201;transcript_id=NM_1
1 . CDS 3 10 . + 0 ID=c;Parent=t\n1 . CDS 19 28 . + 1 ID=c;Parent=t,u\n";

const OBSERVED_VCF: &str =
    "#CHROM POS ID REF ALT QUAL FILTER INFO\n1 6 . G A,T . PASS .\n1 38 . TT CT . . .\n";

fn transcripts(input: &Input) -> Result<()> {
    let changes = io::read_coding(&input.file("cds.fa"), None, &Default::default(), &context())?;
    uses::score(&changes, None, &Params::new())
}

fn genome(input: &Input) -> Result<()> {
    let [fasta, annotation, observed] = input.files(["genome.fa", "genes.gtf", "observed.txt"]);
    let mut changes = io::read_coding(&fasta, Some(&annotation), &Default::default(), &context())?;
    if observed.exists() {
        changes = io::read_observed(&observed, &changes, &context())?;
    }
    uses::score(&changes, None, &Params::new())
}

fn observed(input: &Input) -> Result<()> {
    let changes = io::read_observed(&input.file("observed.txt"), &CHANGES, &context())?;
    uses::score(&changes, None, &Params::new())
}

fn reference(input: &Input) -> Result<()> {
    let mut markers = BATCH.assay.markers.clone();
    (1..).zip(&mut markers).for_each(|(position_bp, marker)| marker.position_bp = position_bp);
    io::read_reference(&input.file("genome.fa"), &mut markers, &context())
}

/// A table that the parameter `key` names.
fn table(key: &'static str) -> Format {
    Format::new(move |input| {
        uses::score(&CHANGES, None, &Params::new().with(key, input.file("table.txt").to_str()))
    })
}

/// Unlike the job, this takes no name for a path.
fn formulas(input: &Input) -> Result<()> {
    let find = |name: &str| Formula::of(REGISTRY.evolutionary_model(name)?, &Params::new());
    let text = input.text();
    let formulas = Formula::split_list(&text)?.into_iter().map(|own| Formula::parse(own, &find));
    let formulas = formulas.collect::<Result<Vec<_>>>()?;
    uses::score(&CHANGES, formulas.first(), &Params::new())
}

fn codons() -> impl Iterator<Item = String> {
    (0..64).map(|n| [n / 16, n / 4 % 4, n % 4].map(|base| &"ACGT"[base..=base]).concat())
}

/// A square table with a row and a column for each letter.
fn square(letters: &str) -> String {
    let line = |label: char, entry: &dyn Fn(char) -> char| {
        letters.chars().fold(label.to_string(), |line, own| format!("{line} {}", entry(own))) + "\n"
    };
    let rows =
        letters.chars().map(|row| line(row, &|column| if row == column { '4' } else { '1' }));
    line(' ', &|column| column) + &rows.collect::<String>()
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let to_others = |from: String| {
        let others = "ACGT".replace(&from[1..2], "");
        Vec::from_iter(
            others.chars().map(|to| format!("{from} {}{to}{} 1e-7\n", &from[..1], &from[2..])),
        )
    };
    Ok(vec![
        Format::new(transcripts).seed([CDS]),
        Format::new(genome).seed([GENOME, GTF, &tabs(OBSERVED_VCF)]).seed([
            GENOME,
            &tabs(GFF3),
            "chrom,pos,ref,alt\n1,6,G,A\n",
        ]),
        Format::new(observed).seed(["id,cds_position,ref,alt\ng1,4,G,A\ng2,5,C,T\n"]),
        Format::new(reference).seed([">1 first\nAAAA\nAC\n>2\nA\n"]),
        table("matrix").seeds([
            square("ACGT"),
            square("ARNDCQEGHILKMFPSTWYV"),
            codons().flat_map(to_others).collect(),
        ]),
        table("codon_usage").seeds([
            codons().map(|codon| codon + ",1200\n").collect::<String>(),
            codons().map(|codon| codon + " 17.6( 714)\n").collect(),
        ]),
        Format::new(formulas).seed(["0.7*(tn93+blosum80)*human-aa+0.3*hky85,trinucleotide"]),
    ])
}
