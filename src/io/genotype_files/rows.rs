//! What these formats share: a row for each site, read in parallel and turned into blocks.

use std::path::Path;

use crate::{
    Context, Error, Result,
    data::{BitMatrix, BlockSink, Source},
    error::bail,
    io::{
        batches::{Batches, PIECE_BYTES},
        input::Input,
        text::{parse_position, whole},
        variants::Parsed,
    },
};

/// A site from a companion file.
pub struct Marker {
    pub chrom: String,
    pub position: i64,
    pub id: String,
    /// REF and ALT, or `.` for none.
    pub alleles: [String; 2],
    /// The haploid plane, where a file that writes two alleles for everyone is known to have one.
    pub haploid: Option<std::sync::Arc<[u64]>>,
}

impl Marker {
    pub fn new(chrom: &str, position: &str, id: &str, alleles: [&str; 2]) -> Result<Self> {
        let position = parse_position(position)
            .ok_or_else(|| Error::input(format!("cannot read the position {position:?}")))?;
        Ok(Self {
            chrom: whole(chrom).to_owned(),
            position,
            id: id.to_owned(),
            alleles: alleles.map(String::from),
            haploid: None,
        })
    }

    /// Makes the record of this site, with the calls that `fill` sets. PLINK's unplaced sites are skipped.
    pub fn record(
        &self,
        parsed: &mut Parsed,
        fill: impl FnOnce(&mut Parsed) -> Result<()>,
    ) -> Result<()> {
        if self.chrom == "0" || self.position <= 0 || self.alleles[0] == "." {
            parsed.unplaced += 1;
        } else if parsed.wants(&self.chrom) {
            parsed.record.begin(usize::from(self.alleles[1] != "."))?;
            fill(parsed)?;
            if let Some(haploid) = &self.haploid {
                parsed.haploid_heterozygotes += parsed.record.make_haploid(haploid);
            }
            parsed.finish(
                &self.chrom,
                self.position,
                [&self.id, &self.alleles[0], &self.alleles[1]],
                None,
                false,
            )?;
        }
        Ok(())
    }
}

/// The one or two alleles that a site's letters have shown so far.
#[derive(Clone, Default)]
pub struct Letters(Vec<(Vec<u8>, usize)>);

impl Letters {
    /// The number of an allele, in order of appearance, or `None` for a mark of a missing one.
    pub fn number(&mut self, allele: &[u8]) -> Result<Option<usize>> {
        if matches!(allele, b"0" | b"N" | b"n" | b"-" | b"?" | b".") {
            return Ok(None);
        }
        let number = self
            .0
            .iter()
            .position(|known| known.0.eq_ignore_ascii_case(allele))
            .unwrap_or(self.0.len());
        if number == 2 {
            bail!("a site has a third allele, {:.20}", String::from_utf8_lossy(allele));
        } else if number == self.0.len() {
            self.0.push((allele.to_ascii_uppercase(), 0));
        }
        self.0[number].1 += 1;
        Ok(Some(number))
    }

    /// The commoner allele as REF and the other as ALT, and whether that turns their numbers round.
    pub fn ordered(&self) -> ([String; 2], bool) {
        let turned = matches!(&self.0[..], [a, b] if (b.1, &a.0) > (a.1, &b.0));
        let name = |number: usize| {
            self.0
                .get(number ^ usize::from(turned))
                .map_or(".".into(), |allele| String::from_utf8_lossy(&allele.0).into_owned())
        };
        ([name(0), name(1)], turned)
    }
}

pub fn warn_of_guessed_reference(path: &Path, context: &Context) {
    context.warn(format!(
        "{}: this format does not say which allele is REF, so the commoner one is taken",
        path.display()
    ));
}

/// The fields of a line that is split by any white space, without the quotes that R puts around text.
pub fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
    fields.map(|field| match field {
        [b'"', inner @ .., b'"'] if !inner.is_empty() => inner,
        _ => field,
    })
}

/// The items of a row, unless there are more or fewer than `expected`.
pub fn exactly<T>(mut items: impl Iterator<Item = Result<T>>, expected: usize) -> Result<Vec<T>> {
    let first = items.by_ref().take(expected).collect::<Result<Vec<_>>>()?;
    match first.len() + items.count() {
        found if found == expected => Ok(first),
        found => Err(wrong_count(found, expected)),
    }
}

pub fn text(field: &[u8]) -> Result<&str> {
    std::str::from_utf8(field).map_err(|_| Error::input("the text is not UTF-8"))
}

/// A large text file, a batch of lines at a time.
pub struct Lines {
    batches: Batches,
    passed: u64,
    ended: bool,
    /// The bytes so far, if they are limited.
    taken: Option<u64>,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { batches: Batches::new(Input::open(path)?), passed: 0, ended: false, taken: None })
    }

    /// Also holds a compressed file to the limits on its bytes and lines, since all of it is to be in memory.
    pub fn open_whole(path: &Path) -> Result<Self> {
        Ok(Self { taken: Some(0), ..Self::open(path)? })
    }

    /// The next lines that are neither empty nor comments, with their numbers. There are none at the end.
    fn waiting(&mut self, context: &Context) -> Result<Vec<(u64, std::ops::Range<usize>)>> {
        loop {
            let (unread, mut lines) = (self.batches.unread(), Vec::new());
            // Until more is read, a last carriage return may have a line feed after it.
            let is_end = |&at: &usize| {
                unread[at] == b'\n' || unread.get(at + 1).is_some_and(|&next| next != b'\n')
            };
            let ends = memchr::memchr2_iter(b'\n', b'\r', unread)
                .filter(is_end)
                .map(|end| end + 1)
                .chain(Some(unread.len()).filter(|_| self.ended));
            let mut start = 0;
            for (number, end) in (self.passed + 1..).zip(ends) {
                let line = std::mem::replace(&mut start, end)..end;
                if unread[line.clone()]
                    .trim_ascii_start()
                    .first()
                    .is_some_and(|&first| first != b'#')
                {
                    lines.push((number, line));
                } else {
                    // The lines of alleles of a few haplotypes may take less than a byte each.
                    self.batches.check_lines(number - self.passed - lines.len() as u64)?;
                }
            }
            if !lines.is_empty() || self.ended {
                return Ok(lines);
            }
            self.ended = !self.batches.refill(context)?;
        }
    }

    /// The first line, which stays unread unless it is a `header`.
    pub fn first(&mut self, header: bool) -> Result<Vec<u8>> {
        let Some((number, span)) =
            self.waiting(&Context::new().with_threads(1))?.into_iter().next()
        else {
            bail!("the file has no data")
        };
        let line = self.batches.unread()[span.clone()].to_vec();
        if header {
            self.batches.consume(span.end);
            self.passed = number;
        }
        Ok(line)
    }

    /// Hands `visit` each batch of lines.
    pub fn each_batch(
        &mut self,
        context: &Context,
        mut visit: impl FnMut(&[(u64, &[u8])]) -> Result<()>,
    ) -> Result<()> {
        context.stage("reading", self.batches.progress_total());
        while let lines @ [.., (last, span)] = &self.waiting(context)?[..] {
            visit(
                &lines
                    .iter()
                    .map(|(number, span)| (*number, &self.batches.unread()[span.clone()]))
                    .collect::<Vec<_>>(),
            )?;
            self.batches.consume(span.end);
            self.passed = *last;
            if let Some(taken) = &mut self.taken {
                *taken += span.end as u64;
                self.batches.check_bytes(*taken).and_then(|()| self.batches.check_lines(*last))?;
            }
        }
        Ok(())
    }

    /// Hands `visit` each line.
    pub fn each(
        &mut self,
        context: &Context,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.each_batch(context, |lines| {
            lines.iter().try_for_each(|(number, line)| {
                visit(line).map_err(|error| error.at(format!("line {number}")))
            })
        })
    }
}

/// Makes the record of the site of this number from its bytes in the file.
pub type RowParser = Box<dyn Fn(usize, &[u8], &mut Parsed) -> Result<()> + Sync>;

/// Where the rows are.
pub enum Body {
    /// A line for each site, and as many as a companion lists.
    Lines(Lines, Option<usize>),
    /// This many rows of this many bytes.
    Binary(Batches, usize, usize),
    /// This many rows, which the parser already holds.
    InMemory(usize),
}

pub struct Rows<'a> {
    samples: Vec<String>,
    body: Body,
    parse: RowParser,
    only: Option<&'a str>,
}

impl Rows<'static> {
    pub fn new(samples: Vec<String>, body: Body, parse: RowParser) -> Self {
        Self { samples, body, parse, only: None }
    }

    /// The rows of a file that has a line for each haplotype or sample, once that is read.
    /// `planes` are its alleles and missing flags, with a row a haplotype. `turned` sites have 1 for REF.
    pub fn transposed(
        samples: Vec<String>,
        markers: Vec<(Marker, bool)>,
        planes: [BitMatrix; 2],
        phased: bool,
    ) -> Result<Self> {
        let (alleles, missing, count) =
            (planes[0].transposed()?, planes[1].transposed()?, markers.len());
        let parse = move |site: usize, _: &[u8], parsed: &mut Parsed| {
            let (marker, turned) = &markers[site];
            let allele = |column: usize| {
                (!missing.get(site, column))
                    .then(|| usize::from(alleles.get(site, column) ^ turned))
            };
            marker.record(parsed, |parsed| {
                (0..alleles.columns() / 2)
                    .try_for_each(|s| parsed.set(s, &[allele(2 * s), allele(2 * s + 1)], phased))
            })
        };
        Ok(Self::new(samples, Body::InMemory(count), Box::new(parse)))
    }

    pub fn only(self, only: Option<&str>) -> Rows<'_> {
        Rows { only, ..self }
    }
}

impl Source for Rows<'_> {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    // Even a legend is often made from PLINK files, which order alleles by frequency.
    fn knows_reference(&self) -> bool {
        false
    }

    fn read(&mut self, sink: &mut BlockSink, context: &Context) -> Result<()> {
        let Self { samples, body, parse, only } = self;
        let (unit, listed) = match *body {
            Body::Lines(_, listed) => ("line", listed),
            Body::Binary(_, rows, _) | Body::InMemory(rows) => ("site", Some(rows)),
        };
        let per_piece = (PIECE_BYTES / 4 / samples.len()).max(1);
        let (mut done, mut unplaced, mut heterozygotes) = (0, 0, 0);
        let mut take = |rows: &[(u64, &[u8])]| {
            if listed.is_some_and(|listed| done + rows.len() > listed) {
                bail!(
                    "the file has more sites than the {} that its companion lists",
                    listed.unwrap_or(0)
                );
            }
            let pieces = context.map_each(
                rows.chunks(per_piece).zip((done..).step_by(per_piece)),
                |(rows, first)| {
                    let mut parsed = Parsed::new(samples, *only);
                    for (site, (number, bytes)) in (first..).zip(rows) {
                        parse(site, bytes, &mut parsed)
                            .map_err(|error| error.at(format!("{unit} {number}")))?;
                    }
                    Ok(parsed)
                },
            )?;
            done += rows.len();
            unplaced += pieces.iter().map(|parsed| parsed.unplaced).sum::<u64>();
            heterozygotes += pieces.iter().map(|parsed| parsed.haploid_heterozygotes).sum::<u64>();
            pieces
                .iter()
                .flat_map(|parsed| &parsed.blocks)
                .try_for_each(|(chrom, block)| sink(chrom, block))
        };
        match body {
            Body::Lines(lines, _) => lines.each_batch(context, &mut take)?,
            Body::InMemory(rows) => (1..=*rows as u64)
                .map(|number| (number, &[][..]))
                .collect::<Vec<_>>()
                .chunks(64 * per_piece)
                .try_for_each(&mut take)?,
            Body::Binary(batches, _, row_bytes) => {
                let mut passed = 0;
                while batches.unread().len() >= *row_bytes || batches.refill(context)? {
                    let rows: Vec<_> =
                        (passed + 1..).zip(batches.unread().chunks_exact(*row_bytes)).collect();
                    take(&rows)?;
                    passed += rows.len() as u64;
                    batches.consume(rows.len() * *row_bytes);
                }
                if !batches.unread().is_empty() {
                    bail!("the file is truncated, or has other samples than its companion lists");
                }
            }
        }
        if let Some(listed) = listed.filter(|&listed| done < listed) {
            bail!("the file is truncated: it has {done} sites, and its companion lists {listed}");
        } else if unplaced > 0 {
            context.warn(format!(
                "{unplaced} sites without a position or without any allele are skipped"
            ));
        }
        if heterozygotes > 0 {
            context.warn(format!("{heterozygotes} heterozygous calls of haploid samples are read as missing; if they are pseudoautosomal, first run plink --split-x"));
        }
        Ok(())
    }
}

/// The error for a row with the wrong number of fields.
pub fn wrong_count(found: usize, expected: usize) -> Error {
    Error::input(format!(
        "there are {found} alleles or calls, but {expected} are expected; the file is truncated, or its companions are another file's"
    ))
}
