//! Final Reports that are separated by spaces, which the names of their columns hold too.

use crate::{Result, error::bail, io::text::Line};

/// The names of more than one word that GenomeStudio writes.
const NAMES: [&str; 52] = [
    "BSGT Version",
    "GSGT Version",
    "Processing Date",
    "Num SNPs",
    "Total SNPs",
    "Num Samples",
    "Total Samples",
    "SNP Name",
    "SNP Index",
    "SNP Aux",
    "Sample ID",
    "Sample Name",
    "Sample Group",
    "Sample Index",
    "Allele1 - Top",
    "Allele2 - Top",
    "Allele1 - Forward",
    "Allele2 - Forward",
    "Allele1 - Design",
    "Allele2 - Design",
    "Allele1 - AB",
    "Allele2 - AB",
    "Allele1 - Plus",
    "Allele2 - Plus",
    "GC Score",
    "GT Score",
    "Cluster Sep",
    "ILMN Strand",
    "Customer Strand",
    "Plus/Minus Strand",
    "Top Genomic Sequence",
    "X Raw",
    "Y Raw",
    "B Allele Freq",
    "Log R Ratio",
    "CNV Value",
    "CNV Confidence",
    "Top Alleles",
    "Plus/Minus Alleles",
    "Forward Alleles",
    "Design Alleles",
    "Import Calls",
    "Orig Call",
    "Sample Plate",
    "Sample Well",
    "Sentrix ID",
    "Sentrix Position",
    "GenTrain Score",
    "Frac A",
    "Frac C",
    "Frac G",
    "Frac T",
];

pub const SEPARATOR: Option<char> = Some(' ');

/// Whether text that shows no other separator starts such a report.
pub fn is_report(text: &str) -> bool {
    let is_header = |line: &str| line.contains("SNP Name") || line.starts_with("Num SNPs");
    text.lines().rfind(|line| is_header(line)).is_some_and(|line| !line.contains('\t'))
}

/// The fields of a line above the data, with the words of each name as one.
pub fn joined<'a>(mut words: &[&'a str]) -> Vec<&'a str> {
    let mut fields = Vec::new();
    while let [first, ..] = *words {
        let length = |name: &str| name.split(' ').count();
        let starts = |name: &&str| name.split(' ').eq(words.iter().copied().take(length(name)));
        let name = NAMES.into_iter().find(starts);
        fields.push(name.unwrap_or(first));
        words = &words[name.map_or(1, length)..];
    }
    fields
}

/// Fails unless a row has a field for each column, since one space more or less shifts all the rest.
pub fn check_width(row: &Line, width: usize) -> Result<()> {
    if row.fields.len() != width {
        bail!(
            "there are {} fields under a header of {width}; a name may hold a space, so export the report with tabs or commas",
            row.fields.len()
        );
    }
    Ok(())
}
