//! What describes markers: Illumina's manifests and SNP maps, Affymetrix's annotations and plain tables.

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::{bpm, gtc, idat, refuse_polyploid};
use crate::{
    Context, Result,
    data::{Assay, MAX_MARKERS, MAX_POSITION_BP, Marker, chromosome_key, complement_base},
    error::bail,
    io::{
        assay::{MARKER_NAMES, Matcher, SAMPLE_NAMES, is_any, is_blank, read_rows},
        at_file,
        input::Input,
        text::{Line, parse_position, whole},
    },
};

/// The beads of a marker. The first three are Illumina's assay types 0, 1 and 2.
#[derive(Clone, Copy, Default)]
pub enum Beads {
    /// Allele A is red and allele B is green.
    #[default]
    One,
    TwoRed,
    TwoGreen,
    TwoOfUnknownColour,
}

/// How a marker is measured.
#[derive(Clone, Copy, Default)]
pub struct Probe {
    pub addresses: [u32; 2],
    pub beads: Beads,
    /// The number of its transform in a GTC file.
    pub transform: u8,
    /// Its line, in a text file.
    pub line: u64,
}

/// The markers of an array, in the order of its file.
pub struct Manifest {
    pub path: PathBuf,
    pub markers: Vec<Marker>,
    pub probes: Vec<Probe>,
    /// The transforms that the markers use; 0 if the file does not say.
    pub transforms: usize,
}

/// A chromosome keeps its first spelling, so that it is one contig in the output.
#[derive(Default)]
pub struct Chromosomes(FxHashMap<String, Arc<str>>);

impl Chromosomes {
    pub fn named(&mut self, text: &str) -> Arc<str> {
        let name = if is_blank(text) { "0" } else { whole(text) };
        let known = self.0.get(name).cloned();
        known.unwrap_or_else(|| self.0.entry(chromosome_key(name)).or_insert(name.into()).clone())
    }
}

/// The bases of alleles A and B in a text such as `[A/G]`, if it is of that form.
pub fn bracketed(text: &str) -> Option<[Option<u8>; 2]> {
    let (a, b) = text.strip_prefix('[')?.strip_suffix(']')?.split_once('/')?;
    Some([a, b].map(Marker::base))
}

pub fn position_bp(text: &str) -> Result<u32> {
    match parse_position(text).and_then(|position| u32::try_from(position).ok()) {
        Some(position_bp @ ..=MAX_POSITION_BP) => Ok(position_bp),
        _ if is_blank(text) => Ok(0),
        _ => bail!("the position {text:.40?} is not a whole number from 0 to {MAX_POSITION_BP}"),
    }
}

/// Whether alleles are on the forward strand, if that is known.
pub fn strand(text: &str) -> Result<Option<bool>> {
    match text {
        "+" | "-" => Ok(Some(text == "+")),
        _ if is_blank(text) || is_any(text, &["u"]) => Ok(None),
        _ => {
            bail!("the strand {text:.40?} is not +, - or empty; it is that of the reference genome")
        }
    }
}

/// The columns that say where a marker is and which alleles it has.
#[derive(Clone, Default)]
pub struct MarkerColumns {
    chrom: Option<usize>,
    position: Option<usize>,
    /// Illumina's column of alleles has the name that other tables give to the marker's name.
    snp: Option<usize>,
    alleles: [Option<usize>; 2],
    strand: Option<usize>,
    reference: Option<usize>,
}

impl MarkerColumns {
    /// Those that GenomeStudio can put beside intensities and genotypes.
    pub fn of_report(header: &Line) -> Self {
        Self {
            chrom: header.chrom_column(),
            position: header.position_column().or(header.column_named(&["mapinfo"])),
            snp: header.column_named(&["snp"]),
            strand: header.column_named(&["refstrand", "plusminusstrand"]),
            ..Self::default()
        }
    }

    fn of_table(header: &Line) -> Self {
        let own = Self::of_report(header);
        Self {
            alleles: [["allelea", "a"], ["alleleb", "b"]].map(|names| header.column_named(&names)),
            strand: own.strand.or(header.column_named(&["strand"])),
            reference: header.column_named(&["ref", "reference", "refallele"]),
            ..own
        }
    }

    /// Whether alleles may stand in a column other than `name`.
    pub fn has_alleles_beside(&self, name: usize) -> bool {
        self.snp.is_some_and(|snp| snp != name)
    }

    pub fn marker(&self, name: &str, line: &Line, chromosomes: &mut Chromosomes) -> Result<Marker> {
        let apart = || self.alleles.map(|column| Marker::base(line.text(column)));
        Ok(Marker {
            name: name.to_owned(),
            chrom: chromosomes.named(line.text(self.chrom)),
            position_bp: position_bp(line.text(self.position))?,
            bases: bracketed(line.text(self.snp)).unwrap_or_else(apart),
            forward: strand(line.text(self.strand))?,
            reference: Marker::base(line.text(self.reference)),
        })
    }
}

/// The columns of a manifest in text.
struct Columns {
    names: [Option<usize>; 2],
    marker: MarkerColumns,
    addresses: [Option<usize>; 2],
    /// The probe of allele A, and the flanks with the alleles between them.
    sequences: [Option<usize>; 2],
    ploidy: Option<usize>,
}

impl Columns {
    fn find(header: &Line) -> Option<Self> {
        let column = |name| header.column_named(&[name]);
        let names = [MARKER_NAMES, &["name", "id"]].map(|names| header.column_named(names));
        names[0].or(names[1]).and(header.chrom_column())?;
        Some(Self {
            names,
            marker: MarkerColumns::of_table(header),
            addresses: ["addressaid", "addressbid"].map(column),
            sequences: ["alleleaprobeseq", "sourceseq"].map(column),
            ploidy: column("ploidy"),
        })
    }

    fn name<'a>(&self, line: &'a Line) -> &'a str {
        let own = self.names[0].filter(|&column| !line.text(column).starts_with('['));
        line.text(own.or(self.names[1]))
    }

    fn probe(&self, line: &Line) -> Result<Probe> {
        let [a, b] = self.addresses.map(|column| match line.text(column) {
            text if is_blank(text) => Ok(0),
            text => match parse_position(text).map(u32::try_from) {
                Some(Ok(address)) => Ok(address),
                _ => bail!("the bead address {text:.40?} is not a number"),
            },
        });
        let addresses = [a?, b?];
        let [probe, source] = self.sequences.map(|column| line.text(column));
        let beads = match addresses {
            [_, 0] => Beads::One,
            _ => colour(probe, source).unwrap_or(Beads::TwoOfUnknownColour),
        };
        Ok(Probe { addresses, beads, transform: 0, line: line.number })
    }
}

/// A two-bead probe ends on the allele, and takes the colour of the base beyond: A and T are red.
fn colour(probe: &str, source: &str) -> Option<Beads> {
    let (left, right) = (source.split_once('[')?.0, source.split_once(']')?.1);
    let [left, right, probe] =
        [left, right, probe].map(|text| text.to_ascii_uppercase().into_bytes());
    let stem = || probe.iter().rev().skip(1).copied();
    let from_left = stem().zip(left.iter().rev()).filter(|&(own, &base)| own == base).count();
    let from_right =
        stem().zip(&right).filter(|&(own, &base)| own == complement_base(base)).count();
    let is_red = |base: Option<&u8>| {
        Marker::base(str::from_utf8(&[*base?]).ok()?).map(|base| b"AT".contains(&base))
    };
    let [after, before] = [right.first(), left.last()].map(is_red);
    let red = match from_left.cmp(&from_right) {
        std::cmp::Ordering::Greater => after,
        std::cmp::Ordering::Less => before,
        std::cmp::Ordering::Equal => after.filter(|_| after == before),
    };
    Some(if red? { Beads::TwoRed } else { Beads::TwoGreen })
}

impl Manifest {
    /// Reads a BPM file or a table, whatever its name.
    pub fn read(path: &Path, context: &Context) -> Result<Self> {
        at_file(path, || {
            let input = Input::open(path)?;
            let start = input.unpacked_start();
            let manifest = if start.starts_with(gtc::MAGIC) || start.starts_with(idat::MAGIC) {
                bail!("this is a file of intensities, not a manifest");
            } else if !start.starts_with(bpm::MAGIC) {
                Self::read_table(input, path, context)?
            } else if input.file.is_some() {
                bpm::read(path, context)?
            } else {
                bail!("a BPM file cannot come through a pipe; give its name");
            };
            if manifest.markers.is_empty() {
                bail!("there are no markers");
            }
            Ok(manifest)
        })
    }

    fn read_table(input: Input, path: &Path, context: &Context) -> Result<Self> {
        let (mut markers, mut probes) = (Vec::new(), Vec::new());
        let (mut chromosomes, mut in_controls, mut other_alleles) =
            (Chromosomes::default(), false, 0);
        let (found, of_samples) = (Cell::new(false), Cell::new(false));
        let header = |line: &Line| {
            let names = [SAMPLE_NAMES, &["sentrixbarcodea"]].concat();
            let is_report = line.column_named(MARKER_NAMES).is_some();
            of_samples.set(of_samples.get() || (line.column_named(&names).is_some() && !is_report));
            Columns::find(line).inspect(|_| found.set(true))
        };
        let read = read_rows(input, "snp and chrom", header, |columns, line| {
            in_controls |= is_any(line.fields[0], &["[controls]"]);
            if in_controls {
                return Ok(());
            } else if markers.len() == MAX_MARKERS {
                bail!("there are more than {MAX_MARKERS} markers");
            } else if line.number.is_multiple_of(1 << 14) {
                context.check()?;
            }
            refuse_polyploid(line.text(columns.ploidy))?;
            let marker = columns.marker.marker(columns.name(line), line, &mut chromosomes)?;
            let mut alleles = columns.marker.alleles.iter().map(|&column| line.text(column));
            other_alleles +=
                usize::from(alleles.any(|text| Marker::base(text).is_none() && !is_blank(text)));
            markers.try_reserve(1)?;
            probes.try_reserve(1)?;
            markers.push(marker);
            probes.push(columns.probe(line)?);
            Ok(())
        });
        if of_samples.get() && !found.get() {
            bail!(
                "this is a sample sheet, not a manifest or a table of markers; give it with --samples"
            );
        } else if other_alleles > 0 {
            context.warn(format!("{}: markers with an allele that is not a base, which counts as unknown: {other_alleles}", path.display()));
        }
        read.map(|()| Self { path: path.to_owned(), markers, probes, transforms: 0 })
    }

    /// Whether any marker has both of its bases.
    pub fn has_bases(&self) -> bool {
        self.markers.iter().any(|marker| marker.bases.iter().all(Option::is_some))
    }

    /// Gives each marker of `assay` the place that this file has for it, and its alleles if it has those.
    /// `otherwise` says what becomes of the markers that it lacks.
    pub fn describe(&self, assay: &mut Assay, otherwise: &str, context: &Context) -> Result<()> {
        let mut matcher = Matcher::new("marker", assay.markers.iter().map(|marker| &marker.name));
        let numbers = at_file(&self.path, || {
            let find = |(index, (marker, probe)): (usize, (&Marker, &Probe))| {
                let line = probe.line.max(index as u64 + 1);
                matcher.find(&marker.name, line).map_err(|error| error.at(format!("line {line}")))
            };
            let all = self.markers.iter().zip(&self.probes).enumerate();
            let numbers = all.map(find).collect::<Result<Vec<_>>>()?;
            matcher.finish(&self.path, otherwise, context).map(|()| numbers)
        })?;
        let has_bases = self.markers.iter().any(|marker| marker.bases != [None; 2]);
        for (given, number) in self.markers.iter().zip(numbers) {
            let Some(marker) = number.map(|number| &mut assay.markers[number]) else { continue };
            (marker.chrom, marker.position_bp) = (Arc::clone(&given.chrom), given.position_bp);
            marker.reference = given.reference.or(marker.reference);
            // A SNP map repeats the manifest's alleles without their strand.
            let kept = marker.forward.filter(|_| !has_bases || marker.bases == given.bases);
            marker.forward = given.forward.or(kept);
            marker.bases = if has_bases { given.bases } else { marker.bases };
        }
        Ok(())
    }
}
