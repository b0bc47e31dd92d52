//! Text files of intensities or genotypes. Pieces are parsed in parallel while the next are unpacked.

use std::io::{BufReader, Read};

use super::{
    cells::{BOTH_ALLELES, Cell, Cells},
    layout::{Content, Header, Layout, Samples, Values, Wanted, without_cel},
    manifest::Chromosomes,
    names::Names,
    spaced,
};
use crate::{
    Context, Error, Result,
    data::{Marker, SampleDetails},
    error::bail,
    io::{
        assay::{MARKER_NAMES, SAMPLE_NAMES, TITLE_LINES, is_any, too_many_fields},
        batches::PIECE_BYTES,
        input::Input,
        text::{self, Commas, Line},
    },
};

/// The bytes in which a header is first looked for, and the most that comments above it may take.
const HEAD_BYTES: [usize; 2] = [32 << 10, 64 << 20];

/// The lines above the column names of a Final Report. They come again where reports were joined.
const HEADER_KEYS: [&str; 11] = [
    "[Header]",
    "BSGT Version",
    "GSGT Version",
    "Processing Date",
    "Content",
    "Num SNPs",
    "Total SNPs",
    "Num Samples",
    "Total Samples",
    "File",
    "[Data]",
];

/// APT's signals are in the hundreds, and their logarithms are within this range.
const LOGARITHMS: std::ops::Range<f64> = 3.0..17.0;

/// The kinds of row of a probe set, besides that of allele A.
const ALLELE_B: u8 = 0b10;
const OTHER_ALLELE: u8 = 0b100;

/// What a text file turns out to be.
pub enum Opened {
    Report(Box<Report>),
    /// A Final Report or full data table without what is wanted.
    LackingReport,
    /// Some other table of markers or samples.
    OtherTable,
    Unknown,
}

/// A file whose header has been read.
pub struct Report {
    reader: BufReader<Box<dyn Read + Send>>,
    /// The start of the file, which holds the header.
    head: Vec<u8>,
    parser: Parser,
    is_logarithmic: bool,
}

struct Parser {
    layout: Layout,
    separator: Option<char>,
    header: Vec<String>,
    header_line: u64,
    /// Whether a vendor's program wrote it, which ends every row in full.
    is_export: bool,
    /// The genotypes that the header of a Final Report in one file promises, or 0.
    promised: u64,
}

/// Looks for the header of a file.
pub fn open(input: Input, wanted: Wanted) -> Result<Opened> {
    let mut reader = BufReader::new(input.into_unpacked());
    let mut head = Vec::new();
    let enough = |head: &[u8]| {
        let rows = head
            .split(|byte| b"\n\r".contains(byte))
            .filter(|line| line.len() > 1 && line[0] != b'#');
        rows.count() > 2 || head.len() > HEAD_BYTES[1]
    };
    while text::read_piece(&mut reader, HEAD_BYTES[0].max(head.len()), &mut head)? && !enough(&head)
    {
    }
    let text = text::lossy(&head);
    let mut outcome = Opened::Unknown;
    // A short report has too few rows to show its separator, so the others are tried too.
    let separators = match text::find_separator(&text) {
        None if spaced::is_report(&text) => &[Some(','), Some(';'), spaced::SEPARATOR][..],
        likeliest => &[likeliest, Some('\t'), Some(','), Some(';')],
    };
    for &separator in separators {
        let Some(mut parser) = Parser::find(&text, separator, wanted, &mut outcome)? else {
            continue;
        };
        let kind = parser.layout.is_apt.then(|| parser.apt_kind(&text)).transpose()?;
        let is_logarithmic = match (kind, wanted) {
            (Some(AptKind::Signals | AptKind::Logarithms), Wanted::Genotypes { .. }) => {
                return Ok(Opened::LackingReport);
            }
            (Some(AptKind::Other), _) | (Some(AptKind::Calls), Wanted::Intensities { .. }) => {
                return Ok(Opened::OtherTable);
            }
            (kind, _) => kind == Some(AptKind::Logarithms),
        };
        if is_logarithmic {
            parser.layout.set_logarithmic();
        }
        drop(text);
        return Ok(Opened::Report(Box::new(Report { reader, head, parser, is_logarithmic })));
    }
    match outcome {
        _ if !HEADER_KEYS[1..3].iter().any(|key| text.contains(key)) => Ok(outcome),
        Opened::Unknown => bail!(
            "this Final Report has no data rows, nor the names of its columns; export it again"
        ),
        Opened::OtherTable => bail!(
            "this Final Report lacks the column SNP Name or Sample ID; export it again with both"
        ),
        _ => Ok(outcome),
    }
}

/// APT writes several files with the same header, so their first rows must tell them apart.
#[derive(Clone, Copy, PartialEq)]
enum AptKind {
    Signals,
    Logarithms,
    Calls,
    Other,
}

impl Parser {
    /// Looks for the header in the start of a file. Failing that, `outcome` says what the file seems to be.
    fn find(
        text: &str,
        separator: Option<char>,
        wanted: Wanted,
        outcome: &mut Opened,
    ) -> Result<Option<Self>> {
        let (mut found, mut has_sections, mut follows_data, mut titles) = (None, false, false, 0);
        let (mut counts, mut is_split) = ([0_u64; 2], false);
        text::split_lines(text, separator, &mut 0, &mut |line| {
            if found.is_some() || titles > TITLE_LINES || text::is_comment(line.fields[0]) {
                return Ok(());
            }
            let joined = (separator == spaced::SEPARATOR).then(|| spaced::joined(line.fields));
            let line = line.with_fields(joined.as_deref().unwrap_or(line.fields));
            let has = |names: &[&str]| line.column_named(names).is_some();
            match Layout::find(&line, wanted, follows_data)? {
                Header::Of(layout) => {
                    let header = line.fields.iter().map(|&name| name.to_owned()).collect();
                    let is_export = has_sections || matches!(layout.samples, Samples::Across(_));
                    let promised = if is_split { 0 } else { counts[0].saturating_mul(counts[1]) };
                    found = Some(Self {
                        promised,
                        layout,
                        separator,
                        header,
                        header_line: line.number,
                        is_export,
                    });
                }
                Header::Lacking
                    if has_sections
                        || !has(SAMPLE_NAMES)
                        || (has(&["snpname"]) && !has(&["genotype", "call"])) =>
                {
                    *outcome = Opened::LackingReport;
                }
                _ if matches!(outcome, Opened::Unknown)
                    && [MARKER_NAMES, SAMPLE_NAMES, &["name"]].into_iter().any(has) =>
                {
                    *outcome = Opened::OtherTable;
                }
                _ => {}
            }
            let count = line.text(line.fields.len() - 1).parse().unwrap_or(0);
            match &*text::column_key(line.fields[0]) {
                "numsnps" => counts[0] = count,
                "numsamples" => counts[1] = count,
                key => is_split |= key == "file",
            }
            follows_data = is_any(line.fields[0], &["[data]"]);
            (has_sections, titles) = (has_sections || follows_data, titles + 1);
            Ok(())
        })?;
        Ok(found)
    }

    fn apt_kind(&self, text: &str) -> Result<AptKind> {
        let (mut rows, mut has_alleles, mut has_fractions) = (0, false, false);
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        text::split_lines(text, self.separator, &mut 0, &mut |line| {
            if line.number > self.header_line && !text::is_comment(line.fields[0]) {
                (rows, has_alleles) = (
                    rows + 1,
                    has_alleles || allele_row(line.text(self.layout.marker)).1 != OTHER_ALLELE,
                );
                for value in (0..line.fields.len()).filter_map(|column| line.real(column)) {
                    (least, most) = (least.min(value), most.max(value));
                    has_fractions |= value.fract() != 0.0;
                }
            }
            Ok(())
        })?;
        // A summary may start with more rows of one channel, for copy number, than are looked at.
        let of_arrays = self.header.iter().any(|name| without_cel(name) != name);
        Ok(match has_alleles || rows == 0 || (of_arrays && most > LOGARITHMS.end) {
            true if LOGARITHMS.contains(&least) && LOGARITHMS.contains(&most) => {
                AptKind::Logarithms
            }
            true => AptKind::Signals,
            false if has_fractions => AptKind::Other,
            false => AptKind::Calls,
        })
    }
}

/// The probe set of a row of an APT summary, and the kind of the row.
fn allele_row(name: &str) -> (&str, u8) {
    match name.rsplit_once('-') {
        Some((set, "A" | "a")) => (set, 0b01),
        Some((set, "B" | "b")) => (set, ALLELE_B),
        Some((set, "C" | "D" | "E" | "F")) => (set, OTHER_ALLELE),
        _ => (name, OTHER_ALLELE),
    }
}

/// The rows of one piece of a file. Names that were new to it are numbered on from the known ones.
struct Parsed {
    cells: Vec<Cell>,
    values: Vec<f32>,
    markers: Numbering<Marker>,
    samples: Numbering<SampleDetails>,
    chromosomes: Chromosomes,
    /// The marker and the kind of each row that holds one allele.
    allele_rows: Vec<(u32, u8)>,
    commas: Commas,
    lines: u64,
}

struct Numbering<T> {
    known: u32,
    new: Names<T>,
    last: u32,
}

impl<T> Numbering<T> {
    fn after<K>(known: &Names<K>, what: &'static str) -> Self {
        Self { known: known.len() as u32, new: Names::new(what), last: 0 }
    }

    #[inline]
    fn number<K>(
        &mut self,
        known: &Names<K>,
        name: &str,
        details: impl FnOnce() -> Result<T>,
    ) -> Result<u32> {
        self.last = match known.find(name, self.last) {
            Some(number) => number,
            None => {
                self.known + self.new.number(name, self.last.wrapping_sub(self.known), details)?
            }
        };
        Ok(self.last)
    }

    /// Adds the new names to `all`, and returns what turns this piece's numbers into theirs.
    fn merge<K>(
        self,
        all: &mut Names<K>,
        mut details: impl FnMut(T) -> K,
    ) -> Result<impl Fn(u32) -> u32> {
        let mut numbers: Vec<u32> = Vec::new();
        for (name, own) in self.new.into_entries() {
            numbers.push(
                all.number(&name, numbers.last().copied().unwrap_or(0), || Ok(details(own)))?,
            );
        }
        Ok(move |number: u32| {
            number.checked_sub(self.known).map_or(number, |new| numbers[new as usize])
        })
    }
}

enum Task<'a> {
    Unpack(&'a mut BufReader<Box<dyn Read + Send>>),
    Parse(&'a [u8], bool),
}

enum Done {
    Unpacked(Result<Vec<Vec<u8>>>),
    Parsed(Box<Result<Parsed>>),
}

impl Report {
    pub fn content(&self) -> Content {
        self.parser.layout.content
    }

    pub fn is_logarithmic(&self) -> bool {
        self.is_logarithmic
    }

    /// Adds every row to `cells`, and returns whether there were as many as the header promised.
    pub fn read(self, cells: &mut Cells, context: &Context) -> Result<bool> {
        let Self { mut reader, head, parser, .. } = self;
        let mut across = Vec::new();
        if let Samples::Across(samples) = &parser.layout.samples {
            for (name, _) in samples {
                across.push(cells.samples.number(name, 0, || Ok(SampleDetails::default()))?);
            }
        }
        let count = 4 * context.threads().min(16);
        let (mut pieces, mut lines, mut rows, mut commas) = (vec![head], 0, 0, Commas::default());
        while !pieces.is_empty() {
            let parse = pieces.iter().map(|piece| Task::Parse(piece, lines == 0));
            let mut done =
                context.map_each([Task::Unpack(&mut reader)].into_iter().chain(parse), |task| {
                    Ok(match task {
                        Task::Unpack(reader) => Done::Unpacked(unpack(reader, count)),
                        Task::Parse(piece, is_head) => {
                            Done::Parsed(Box::new(parser.parse(piece, is_head, 0, &across, cells)))
                        }
                    })
                })?;
            done.rotate_left(1);
            let mut own = std::mem::take(&mut pieces).into_iter();
            for done in done {
                match (done, own.next().unwrap_or_default()) {
                    (Done::Unpacked(next), _) => pieces = next?,
                    (Done::Parsed(parsed), piece) => {
                        // Only now is the number of its first line known, which the error is to name.
                        let parsed = parsed
                            .or_else(|_| parser.parse(&piece, lines == 0, lines, &across, cells))?;
                        commas.add(parsed.commas, lines);
                        rows += parsed.cells.len();
                        lines += parser.merge(parsed, lines, cells)?;
                        context.advance(piece.len() as u64)?;
                    }
                }
            }
        }
        commas.check()?;
        if rows == 0 {
            bail!("there are no data rows under the header on line {}", parser.header_line);
        }
        Ok(rows as u64 >= parser.promised)
    }
}

/// Whole lines in up to `count` pieces, and in fewer if they are long.
fn unpack(reader: &mut BufReader<Box<dyn Read + Send>>, count: usize) -> Result<Vec<Vec<u8>>> {
    let mut pieces = Vec::new();
    while pieces.iter().map(Vec::len).sum::<usize>() < count * PIECE_BYTES {
        let mut piece = Vec::new();
        if !text::read_piece(reader, PIECE_BYTES, &mut piece)? {
            break;
        }
        pieces.push(piece);
    }
    Ok(pieces)
}

impl Parser {
    /// `across` has the numbers of the samples that every row holds.
    fn parse(
        &self,
        piece: &[u8],
        is_head: bool,
        mut lines: u64,
        across: &[u32],
        known: &Cells,
    ) -> Result<Parsed> {
        let mut out = Parsed {
            cells: Vec::new(),
            values: Vec::new(),
            markers: Numbering::after(&known.markers, "marker"),
            samples: Numbering::after(&known.samples, "sample"),
            chromosomes: Chromosomes::default(),
            allele_rows: Vec::new(),
            commas: Commas::default(),
            lines: 0,
        };
        let text = text::lossy(piece);
        let is_spaced = self.separator == spaced::SEPARATOR;
        let skipped = if is_head { self.header_line } else { 0 };
        text::split_lines(&text, self.separator, &mut lines, &mut |line| {
            // Only a line that starts with a word can be one of a header, where reports were joined.
            let may_be_header = is_spaced && !line.fields[0].contains(|c: char| c.is_ascii_digit());
            let joined = may_be_header.then(|| spaced::joined(line.fields));
            let line = line.with_fields(joined.as_deref().unwrap_or(line.fields));
            let (first, width) = (line.fields[0], self.header.len());
            if line.number <= skipped
                || text::is_comment(first)
                || ((line.fields.len() < width || may_be_header) && is_any(first, &HEADER_KEYS))
                || (first.as_bytes().first() == self.header[0].as_bytes().first()
                    && self.header == line.fields)
            {
                Ok(())
            } else if is_spaced {
                spaced::check_width(&line, width)?;
                self.parse_row(&line, across, known, &mut out)
            } else if line.fields.len() > width {
                Err(too_many_fields(line.fields.len(), width))
            } else {
                self.parse_row(&line, across, known, &mut out)
            }
        })?;
        let last = text.rsplit(['\n', '\r']).next().unwrap_or_default();
        let is_short = |mark| last.split(mark).count() < self.header.len();
        if self.is_export && !last.trim().is_empty() && self.separator.is_some_and(is_short) {
            let error =
                Error::input("the file is truncated within this row; copy or export it again");
            return Err(error.at(format!("line {lines}")));
        }
        Ok(Parsed { lines, ..out })
    }

    #[inline]
    fn parse_row(
        &self,
        line: &Line,
        across: &[u32],
        known: &Cells,
        out: &mut Parsed,
    ) -> Result<()> {
        let Layout { marker, described, samples, .. } = &self.layout;
        let (name, allele_rows) = (line.text(*marker), self.layout.has_allele_rows());
        let (name, kind) = if allele_rows { allele_row(name) } else { (name, BOTH_ALLELES) };
        let details = || described.marker("", line, &mut out.chromosomes);
        let marker = out.markers.number(&known.markers, name, details)?;
        out.allele_rows.extend(allele_rows.then_some((marker, kind)));
        let cell = Cell {
            marker,
            sample: 0,
            line: line.number as u32,
            channel: (kind == ALLELE_B).into(),
        };
        let mut add = |sample: u32, values: &Values| -> Result<()> {
            if values.read(line, &mut out.commas, &mut out.values)? {
                out.cells.push(Cell { sample, ..cell });
            }
            Ok(())
        };
        match samples {
            _ if kind == OTHER_ALLELE => Ok(()),
            Samples::InColumn(column, values) => {
                let details = || Ok(SampleDetails::default());
                add(out.samples.number(&known.samples, line.text(*column), details)?, values)
            }
            Samples::Across(all) => {
                all.iter().zip(across).try_for_each(|(own, &sample)| add(sample, &own.1))
            }
        }
    }

    /// Adds a piece that follows `last_line` to `all`, and returns the number of its lines.
    fn merge(&self, mut parsed: Parsed, last_line: u64, all: &mut Cells) -> Result<u64> {
        let kind = if self.layout.has_allele_rows() { 0 } else { BOTH_ALLELES };
        let shared =
            |own: Marker| (Marker { chrom: all.chromosomes.named(&own.chrom), ..own }, kind);
        {
            let marker = parsed.markers.merge(&mut all.markers, shared)?;
            let sample = parsed.samples.merge(&mut all.samples, |details| details)?;
            for cell in &mut parsed.cells {
                (cell.marker, cell.sample) = (marker(cell.marker), sample(cell.sample));
            }
            parsed.allele_rows.iter_mut().for_each(|row| row.0 = marker(row.0));
        }
        for (number, kind) in parsed.allele_rows {
            all.markers.details[number as usize].1 |= kind;
        }
        all.add(&parsed.cells, &parsed.values, last_line).map(|()| parsed.lines)
    }
}
