//! Reading of VCF and BCF: batches of whole records, parsed in parallel.

use std::path::Path;

use super::{bcf_read, header::Header, index_read, vcf_read};
use crate::{
    Context, Error, ErrorKind, Result,
    data::{Block, BlockSink, MAX_POSITION_BP, Record, Site, Source, may_be_chromosome},
    error::bail,
    io::{
        batches::{Batches, PIECE_BYTES},
        input::Input,
        limits::{MAX_RECORD_BYTES, check_ignored, too_large},
    },
};

/// Runs `build` on the file's records, or on `only` one chromosome's.
///
/// An index lets it go straight to that chromosome. If the index proves stale, the whole file is read.
pub fn read<T>(
    input: Input,
    path: &Path,
    only: Option<&str>,
    context: &Context,
    build: impl Fn(&mut dyn Source) -> Result<T>,
) -> Result<T> {
    let mut reader = Reader::new(input, only, context)?;
    let entry = only
        .filter(|_| reader.batches.can_seek())
        .and_then(|only| index_read::find(path, only, &reader.header, context));
    let Some(entry) = entry else { return build(&mut reader) };
    reader.indexed_records = Some(entry.records);
    match reader.batches.seek(entry.start, context).and_then(|()| build(&mut reader)) {
        Err(error) if error.kind() == ErrorKind::Input => {
            let result = build(&mut Reader::new(Input::open(path)?, only, context)?);
            result.inspect(|_| index_read::warn_stale(&entry.path, context))
        }
        result => result,
    }
}

struct Reader<'a> {
    batches: Batches,
    header: Header,
    binary: bool,
    only: Option<&'a str>,
    /// The number of records that an index says the chromosome has, when reading starts there.
    indexed_records: Option<u64>,
    /// The lines or records before the unread bytes.
    passed: u64,
    keeps_probabilities: bool,
}

impl<'a> Reader<'a> {
    fn new(input: Input, only: Option<&'a str>, context: &Context) -> Result<Self> {
        let mut batches = Batches::new(input);
        context.stage("reading", batches.progress_total());
        batches.refill(context)?;
        let binary = batches.unread().starts_with(b"BCF");
        let mut reader = Self {
            batches,
            header: Header::new(),
            binary,
            only,
            indexed_records: None,
            passed: 0,
            keeps_probabilities: false,
        };
        if binary {
            reader.read_binary_header(context)?
        } else {
            reader.read_text_header(context)?
        }
        Ok(reader)
    }

    fn read_text_header(&mut self, context: &Context) -> Result<()> {
        let mut total = 0;
        while total <= MAX_RECORD_BYTES {
            let Some(end) = memchr::memchr(b'\n', self.batches.unread()) else {
                if self.batches.refill(context)? {
                    continue;
                }
                self.header.parse_line(self.batches.unread())?;
                bail!(
                    "the file is truncated within its header, or its lines do not end in a line feed"
                );
            };
            self.passed += 1;
            self.batches.check_lines(self.passed)?;
            let last = self
                .header
                .parse_line(&self.batches.unread()[..end])
                .map_err(|error| error.at(format!("line {}", self.passed)))?;
            self.batches.consume(end + 1);
            total += end + 1;
            if last {
                return Ok(());
            }
        }
        Err(too_large("the header", MAX_RECORD_BYTES))
    }

    fn read_binary_header(&mut self, context: &Context) -> Result<()> {
        let length = match *self.batches.unread() {
            [_, _, _, 2, 1 | 2, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => bail!("only version 2 of BCF is supported"),
        };
        self.batches.consume(9);
        while self.batches.unread().len() < length {
            if !self.batches.refill(context)? {
                bail!("the file is truncated within its header");
            }
        }
        for line in self.batches.unread()[..length].split(|&byte| byte == b'\n' || byte == 0) {
            if self.header.parse_line(line)? {
                self.batches.consume(length);
                return Ok(());
            }
        }
        bail!("the header lacks its #CHROM line")
    }
}

/// Cuts bytes into runs of whole records. At the `end` of a file, a line needs no line feed.
fn pieces(mut rest: &[u8], binary: bool, end: bool) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    loop {
        let length = match binary {
            true => bcf_read::whole_records(rest, PIECE_BYTES),
            false => vcf_read::whole_lines(rest, PIECE_BYTES, end),
        };
        match rest.split_off(..length).filter(|piece| !piece.is_empty()) {
            Some(piece) => pieces.push(piece),
            None => return pieces,
        }
    }
}

impl Source for Reader<'_> {
    fn samples(&self) -> &[String] {
        &self.header.samples
    }

    fn keep_probabilities(&mut self) -> bool {
        self.keeps_probabilities = true;
        true
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        let (mut kept, mut phase_sets, mut other_chrom, mut end) = (0, 0, None, false);
        let (mut last_was_haploid, mut with_probabilities, mut ignored) = (None, 0, 0);
        let keeps_probabilities = self.keeps_probabilities;
        loop {
            let pieces = pieces(self.batches.unread(), self.binary, end);
            let (header, binary, only) = (&self.header, self.binary, self.only);
            let parsed = context.map_each(&pieces, |piece| {
                let mut parsed =
                    Parsed { keeps_probabilities, ..Parsed::new(&header.samples, only) };
                let parse = if binary { bcf_read::parse } else { vcf_read::parse };
                let result = parse(context.simd(), piece, header, &mut parsed);
                Ok((parsed, result))
            })?;
            for (parsed, result) in parsed {
                parsed.blocks.iter().try_for_each(|(chrom, block)| sink(chrom, block))?;
                (self.passed, ignored) = (self.passed + parsed.passed, ignored + parsed.ignored);
                self.batches.check_lines(self.passed).and_then(|()| check_ignored(ignored))?;
                let place = |error: Error| {
                    error.at(format!("{} {}", if binary { "record" } else { "line" }, self.passed))
                };
                let cut_short = |error: Error| {
                    if end {
                        Error::input(format!("the file is truncated in its last line ({error})"))
                    } else {
                        error
                    }
                };
                result.map_err(cut_short).map_err(place)?;
                // Cut within its last call, a line would otherwise pass as having a haploid sample.
                let haploid =
                    (parsed.kept > 0).then(|| parsed.record.is_haploid(header.samples.len() - 1));
                if end && (last_was_haploid, haploid) == (Some(false), Some(true)) {
                    return Err(place(cut_short(Error::input("its last call has one allele"))));
                }
                last_was_haploid = haploid.or(last_was_haploid);
                (kept, phase_sets) = (kept + parsed.kept, phase_sets + parsed.phase_sets);
                with_probabilities += parsed.with_probabilities;
                other_chrom = other_chrom.or(parsed.skipped);
            }
            let consumed = pieces.iter().map(|piece| piece.len()).sum();
            self.batches.consume(consumed);
            if end || (self.indexed_records.is_some() && other_chrom.is_some()) {
                break;
            }
            end = !self.batches.refill(context)?;
        }
        if end && !self.batches.unread().is_empty() {
            bail!("the file is truncated in record {}; copy or download it again", self.passed + 1);
        } else if self.indexed_records.is_some_and(|records| records != kept) {
            bail!("the index does not fit the file");
        } else if let (0, Some(only), Some(other)) = (kept, self.only, other_chrom) {
            bail!("there are no sites on chromosome {only}; the first chromosome is {other}");
        } else if keeps_probabilities && with_probabilities == 0 && kept > 0 {
            bail!("probabilities are asked for, but no record with one ALT allele has GP");
        }
        if keeps_probabilities && with_probabilities < kept {
            context.warn(format!("{} records lack GP or have not one ALT allele, so their calls are taken as they are", kept - with_probabilities));
        }
        if phase_sets > 0 {
            context.warn(format!("{phase_sets} records are phased only within PS phase sets, and are read as unphased"));
        }
        Ok(())
    }
}

/// What one thread makes of one run of records.
pub struct Parsed<'a> {
    samples: &'a [String],
    only: Option<&'a str>,
    pub blocks: Vec<(String, Block)>,
    /// The calls of the current record.
    pub record: Record,
    /// The lines or records begun.
    pub passed: u64,
    /// The bytes of comments and empty lines.
    pub ignored: usize,
    /// The sites that were skipped for having no place or no allele.
    pub unplaced: u64,
    /// The calls that were made missing for having two alleles in a haploid sample.
    pub haploid_heterozygotes: u64,
    /// Whether GP is read, and the records that had it.
    pub keeps_probabilities: bool,
    pub with_probabilities: u64,
    kept: u64,
    phase_sets: u64,
    /// The first chromosome that was not wanted.
    skipped: Option<String>,
    alleles: String,
}

impl<'a> Parsed<'a> {
    pub fn new(samples: &'a [String], only: Option<&'a str>) -> Self {
        let record = Record::new(samples.len());
        Self {
            samples,
            only,
            blocks: Vec::new(),
            record,
            passed: 0,
            ignored: 0,
            unplaced: 0,
            haploid_heterozygotes: 0,
            keeps_probabilities: false,
            with_probabilities: 0,
            kept: 0,
            phase_sets: 0,
            skipped: None,
            alleles: String::new(),
        }
    }

    /// Whether records of this chromosome are to be read.
    pub fn wants(&mut self, chrom: &str) -> bool {
        let wanted = self.only.is_none_or(|only| may_be_chromosome(chrom, only));
        if !wanted && self.skipped.is_none() {
            self.skipped = Some(chrom.to_owned());
        }
        wanted
    }

    /// Records a call, and names the sample if it is wrong.
    #[inline]
    pub fn set(&mut self, sample: usize, alleles: &[Option<usize>], phased: bool) -> Result<()> {
        self.record.set(sample, alleles, phased).map_err(|error| self.at_sample(sample, error))
    }

    /// Records a sample's GP, of which `None` is a value that cannot be read.
    pub fn set_probabilities(
        &mut self,
        sample: usize,
        values: impl Iterator<Item = Option<f32>>,
    ) -> Result<()> {
        let (mut read, mut count) = ([0.0; 4], 0);
        for (to, value) in read.iter_mut().zip(values) {
            *to = value
                .ok_or_else(|| self.at_sample(sample, Error::input("cannot read GP as numbers")))?;
            count += 1;
        }
        let result = self.record.set_probabilities(sample, &read[..count]);
        result.map_err(|error| self.at_sample(sample, error))
    }

    pub fn at_sample(&self, sample: usize, error: Error) -> Error {
        error.at(format!("sample {}", self.samples[sample]))
    }

    /// Completes the current record. `text` is its id, REF and ALT, and `end` its INFO END.
    #[inline(always)] // So that packing uses the caller's SIMD level.
    pub fn finish(
        &mut self,
        chrom: &str,
        position: i64,
        text: [&str; 3],
        end: Option<i64>,
        has_phase_sets: bool,
    ) -> Result<()> {
        let Some(position_bp) =
            u32::try_from(position).ok().filter(|&position| position <= MAX_POSITION_BP)
        else {
            bail!("the position {position} is not from 0 to the limit of {MAX_POSITION_BP}");
        };
        let [id, reference, mut alternate] = text;
        // A gVCF's stand-in for any other allele is no allele, unless a sample is called with it.
        let (others, last) = alternate.rsplit_once(',').unwrap_or((".", alternate));
        if ["<NON_REF>", "<*>"].contains(&last) && !self.record.has_last_alternate() {
            alternate = others;
        }
        let end_bp = end
            .filter(|end| {
                alternate.contains('<') && (position..=MAX_POSITION_BP.into()).contains(end)
            })
            .map(|end| end as u32);
        self.alleles.clear();
        self.alleles.extend([reference, alternate]);
        // Bases are the same in either case, but the names in symbolic alleles and breakends are not.
        if !self.alleles.contains(['<', '[', ']']) {
            self.alleles.make_ascii_uppercase();
        }
        let (reference, alternate) = self.alleles.split_at(reference.len());
        let site = Site {
            position_bp,
            id: if id.is_empty() { "." } else { id },
            reference,
            alternate,
            end_bp,
            continues_record: false,
        };
        site.check(chrom)?;
        if has_phase_sets {
            self.record.forget_phase();
        }
        if self.blocks.last().is_none_or(|last| last.0 != chrom) {
            self.blocks.push((chrom.to_owned(), Block::new(2 * self.samples.len())));
        }
        let (_, block) = self.blocks.last_mut().expect("a block was just added");
        self.record.finish(site, block);
        self.kept += 1;
        self.phase_sets += u64::from(has_phase_sets);
        Ok(())
    }
}
