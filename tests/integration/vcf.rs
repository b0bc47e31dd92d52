//! A VCF as plain strings, for making inputs and reading outputs without the library's own parser.

use std::{fmt, fs::File, io::Read};

use crate::support::{Folder, example};

#[derive(Clone, Debug, PartialEq)]
pub struct Vcf {
    pub samples: Vec<String>,
    /// The nine fixed columns, then the samples'.
    pub records: Vec<Vec<String>>,
}

impl Vcf {
    pub fn parse(text: &str) -> Self {
        let mut lines = text
            .lines()
            .filter(|line| !line.starts_with("##"))
            .map(|line| line.split('\t').map(String::from).collect::<Vec<_>>());
        Self { samples: lines.next().unwrap().split_off(9), records: lines.collect() }
    }

    pub fn read_gzip(path: impl AsRef<std::path::Path>) -> Self {
        let mut text = String::new();
        flate2::read::MultiGzDecoder::new(File::open(path).unwrap())
            .read_to_string(&mut text)
            .unwrap();
        Self::parse(&text)
    }

    /// A file of `examples/data`, by the stem of its name.
    pub fn example(stem: &str) -> Self {
        Self::read_gzip(example(&format!("{stem}.vcf.gz")))
    }

    /// Records written as `chrom pos ref alt call call…`, with samples named `s0`, `s1`….
    pub fn of(records: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let record = |text: &str| {
            let fields: Vec<_> = text.split_whitespace().collect();
            let fixed = [fields[0], fields[1], ".", fields[2], fields[3], ".", ".", ".", "GT"];
            fixed.iter().chain(&fields[4..]).map(|&field| field.to_owned()).collect::<Vec<_>>()
        };
        let records: Vec<_> = records.into_iter().map(|text| record(text.as_ref())).collect();
        Self {
            samples: (9..records[0].len()).map(|column| format!("s{}", column - 9)).collect(),
            records,
        }
    }

    pub fn with_samples(&self, samples: &[usize]) -> Self {
        let pick = |fields: &[String], offset: usize| {
            samples.iter().map(|sample| fields[offset + sample].clone()).collect::<Vec<_>>()
        };
        let records =
            self.records.iter().map(|record| [&record[..9], &pick(record, 9)].concat()).collect();
        Self { samples: pick(&self.samples, 0), records }
    }

    pub fn with_records(&self, mut keep: impl FnMut(usize, &[String]) -> bool) -> Self {
        let kept = self.records.iter().enumerate().filter(|(index, record)| keep(*index, record));
        Self {
            samples: self.samples.clone(),
            records: kept.map(|(_, record)| record.clone()).collect(),
        }
    }

    /// A copy with each call rewritten, given its record's and sample's numbers.
    pub fn with_calls(&self, mut change: impl FnMut(usize, usize, &str) -> String) -> Self {
        let mut changed = self.clone();
        for (index, record) in changed.records.iter_mut().enumerate() {
            for (sample, call) in record[9..].iter_mut().enumerate() {
                *call = change(index, sample, call);
            }
        }
        changed
    }

    pub fn at(&self, position: &str) -> &[String] {
        self.records.iter().find(|record| record[1] == position).unwrap()
    }

    /// The samples' columns of every record.
    pub fn calls(&self) -> Vec<&[String]> {
        self.records.iter().map(|record| &record[9..]).collect()
    }

    /// Predicts `self` from `panel` through the command line. Returns the result and the notes.
    pub fn predicted_from(&self, panel: &Self, arguments: &str) -> (Self, String) {
        let folder = Folder::new();
        folder.write("panel.vcf", panel.to_string());
        folder.write("targets.vcf", self.to_string());
        folder.write(
            "map",
            ["20", "21", "X", "1"]
                .map(|chrom| format!("{chrom} . 0 1\n{chrom} . 100 50000000\n"))
                .concat(),
        );
        let (output, notes) = folder.run_with_notes(&format!(
            "predict --panel panel.vcf --targets targets.vcf --map map {arguments}"
        ));
        (Self::parse(&output), notes)
    }
}

impl fmt::Display for Vcf {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"Genotype\">"
        )?;
        writeln!(out, "##INFO=<ID=END,Number=1,Type=Integer,Description=\"End\">")?;
        for run in self.records.chunk_by(|a, b| a[0] == b[0]) {
            writeln!(out, "##contig=<ID={}>", run[0][0])?;
        }
        writeln!(
            out,
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}",
            self.samples.join("\t")
        )?;
        self.records.iter().try_for_each(|record| writeln!(out, "{}", record.join("\t")))
    }
}

pub fn genotype(call: &str) -> &str {
    call.split(':').next().unwrap()
}

/// The numbers of a call's field, counted from GT as 0.
pub fn numbers(call: &str, field: usize) -> Vec<f64> {
    call.split(':').nth(field).unwrap().split(',').map(|number| number.parse().unwrap()).collect()
}

pub fn alt_count(call: &str) -> usize {
    genotype(call).matches('1').count()
}

pub fn unphased(call: &str) -> String {
    ["0/0", "0/1", "1/1"][alt_count(call)].to_owned()
}
