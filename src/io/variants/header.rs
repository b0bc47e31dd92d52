//! The header: sample names, and for BCF the numbers of contigs and of keys.

use rustc_hash::FxHashMap;

use crate::{
    Result,
    data::collect_sample_names,
    error::bail,
    io::{limits::MAX_ROW_BYTES, text::lossy},
};

#[derive(Default)]
pub struct Header {
    pub samples: Vec<String>,
    pub contigs: FxHashMap<usize, String>,
    /// The dictionary of FILTER, INFO and FORMAT ids.
    pub keys: FxHashMap<String, usize>,
}

impl Header {
    pub fn new() -> Self {
        Self { keys: FxHashMap::from_iter([("PASS".to_owned(), 0)]), ..Self::default() }
    }

    /// Takes in one line, and returns whether it is the last.
    pub fn parse_line(&mut self, line: &[u8]) -> Result<bool> {
        let line = line.trim_ascii();
        if let Some(meta) = line.strip_prefix(b"##") {
            self.define(&lossy(&meta[..meta.len().min(MAX_ROW_BYTES)]));
            return Ok(false);
        }
        let is_last = line.get(..6).is_some_and(|start| start.eq_ignore_ascii_case(b"#CHROM"));
        let columns = memchr::memchr_iter(b'\t', line).count() + 1;
        if line.is_empty() || (line[0] == b'#' && !is_last) {
            return Ok(false);
        } else if !is_last {
            bail!("this is not a VCF or BCF file, or it lacks the #CHROM line above its records");
        } else if columns < 8 {
            bail!("the #CHROM line is cut short or not separated by tabs");
        } else if columns < 10 {
            bail!("the file has no samples; genotypes are needed");
        }
        let Ok(text) = str::from_utf8(line) else {
            bail!("a sample name is not UTF-8; save the file in that encoding");
        };
        self.samples = collect_sample_names(text.split('\t').skip(9).map(str::trim))?;
        Ok(true)
    }

    /// Numbers an id by its IDX, or else by its order (BCF 2.2, section 6.2.1).
    fn define(&mut self, meta: &str) {
        let Some((kind, body)) = meta.strip_suffix('>').and_then(|meta| meta.split_once("=<"))
        else {
            return;
        };
        let Some(id) = body.split(',').find_map(|field| field.strip_prefix("ID=")) else { return };
        let number = body.rsplit(',').find_map(|field| field.strip_prefix("IDX=")?.parse().ok());
        if kind == "contig" {
            self.contigs.insert(number.unwrap_or(self.contigs.len()), id.to_owned());
        } else if ["FILTER", "INFO", "FORMAT"].contains(&kind) {
            let next = self.keys.len();
            self.keys.entry(id.to_owned()).or_insert(number.unwrap_or(next));
        }
    }
}
