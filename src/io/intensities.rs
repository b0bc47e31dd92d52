//! The long table of intensities: snp, sample, a and b, and with four channels b1 and b2.
//!
//! Its rows may come in any order. They are spooled in sorted runs and then laid out by marker, so
//! memory holds the names and a few hundred markers at a time.

use std::{ops::Range, path::Path};

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::{
    Spool, TableWriter,
    assay::{MARKER_NAMES, SAMPLE_NAMES, is_any, is_blank, read_rows, repeated},
    at_file,
    text::Line,
};
use crate::{
    Context, Result, Table,
    calling::{GENOTYPE_NAMES, Simulated},
    data::{Assay, IntensitySource, MAX_MARKERS, Marker, Storage},
    error::{bail, try_filled},
};

const RUN_ROWS: usize = 1 << 17;
const BUCKET_MARKERS: usize = 128;

/// A table must have at least one in this many of its marker-sample pairs, or it is not of one array.
const SPARSEST: u64 = 100;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    line: u64,
    marker: u32,
    sample: u32,
    signals: [f32; 4],
}

/// Intensities in memory while they are small, and then in an unnamed temporary file.
pub struct SpooledIntensities {
    channels: usize,
    values: Spool,
}

impl IntensitySource for SpooledIntensities {
    fn channels(&self) -> usize {
        self.channels
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        let start = (4 * markers.start * self.channels * assay.samples.len()) as u64;
        if start + size_of_val(out) as u64 > self.values.size() {
            return Err(crate::Error::usage("the intensities are of another assay"));
        }
        self.values.read_at(start, bytemuck::cast_slice_mut(out))
    }
}

/// Numbers names in the order in which they come.
#[derive(Default)]
struct Names {
    numbers: FxHashMap<Box<str>, u32>,
}

impl Names {
    fn number(&mut self, name: &str, what: &str) -> Result<u32> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        } else if name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER) {
            bail!("the {what} has no name, or one that is not UTF-8");
        } else if self.numbers.len() == MAX_MARKERS {
            bail!("there are more than {MAX_MARKERS} {what}s");
        }
        let number = self.numbers.len() as u32;
        self.numbers.try_reserve(1)?;
        self.numbers.insert(name.into(), number);
        Ok(number)
    }

    fn in_order(self) -> Vec<String> {
        let mut names = vec![String::new(); self.numbers.len()];
        self.numbers.into_iter().for_each(|(name, number)| names[number as usize] = name.into());
        names
    }
}

#[derive(Default)]
struct Runs {
    pending: Vec<Row>,
    spool: Spool,
    /// For each bucket of markers, the offset and the number of rows of each of its pieces.
    buckets: Vec<Vec<(u64, usize)>>,
}

impl Runs {
    fn flush(&mut self) -> Result<()> {
        let bucket = |row: &Row| row.marker as usize / BUCKET_MARKERS;
        self.pending.sort_by_key(bucket);
        for piece in self.pending.chunk_by(|a, b| bucket(a) == bucket(b)) {
            self.buckets.resize_with(self.buckets.len().max(bucket(&piece[0]) + 1), Vec::new);
            self.buckets[bucket(&piece[0])].push((self.spool.size(), piece.len()));
            self.spool.append(bytemuck::cast_slice(piece))?;
        }
        self.pending.clear();
        Ok(())
    }

    fn by_marker(mut self, assay: &Assay, channels: usize, context: &Context) -> Result<Spool> {
        let (samples, mut values) = (assay.samples.len(), Spool::new());
        for (pieces, markers) in self.buckets.iter().zip(assay.markers.chunks(BUCKET_MARKERS)) {
            let mut lines = try_filled(0, markers.len() * samples)?;
            let mut signals = try_filled(f32::NAN, lines.len() * channels)?;
            for &(offset, rows) in pieces {
                self.pending.resize(rows, Row::zeroed());
                self.spool.read_at(offset, bytemuck::cast_slice_mut(&mut self.pending))?;
                for row in &self.pending {
                    let (marker, sample) =
                        (row.marker as usize % BUCKET_MARKERS, row.sample as usize);
                    if let earlier @ 1.. =
                        std::mem::replace(&mut lines[marker * samples + sample], row.line)
                    {
                        return Err(repeated(
                            assay,
                            row.marker as usize,
                            sample,
                            [earlier, row.line],
                        ));
                    }
                    (0..channels).for_each(|channel| {
                        signals[(marker * channels + channel) * samples + sample] =
                            row.signals[channel]
                    });
                }
            }
            values.append(bytemuck::cast_slice(&signals))?;
            context.check()?;
        }
        Ok(values)
    }
}

fn signal(line: &Line, column: usize) -> Result<f32> {
    let text = line.text(column);
    let missing = || (is_blank(text) || is_any(text, &["#div/0!", "#num!"])).then_some(f32::NAN);
    match text.parse().ok().or_else(|| line.real(column).map(|value| value as f32)).or_else(missing)
    {
        Some(value) => Ok(value),
        None => {
            bail!("the intensity {text:.40?} is not a number; write a missing one as NaN or NA")
        }
    }
}

/// Reads a long table. Markers and samples are in the order in which it first names them, and a
/// pair that it lacks is missing.
pub fn read_intensities(path: &Path, context: &Context) -> Result<(Assay, SpooledIntensities)> {
    let header = |line: &Line| {
        let pair = |names: [&str; 2]| {
            Some([line.column_named(&names[..1])?, line.column_named(&names[1..])?])
        };
        let alleles =
            [["a", "b"], ["x", "y"], ["xraw", "yraw"], ["s1", "s2"]].into_iter().find_map(pair)?;
        let signals = [Some(alleles), pair(["b1", "b2"])].into_iter().flatten().flatten();
        Some((
            line.column_named(MARKER_NAMES)?,
            line.column_named(SAMPLE_NAMES)?,
            signals.collect::<Vec<_>>(),
        ))
    };
    let (mut markers, mut samples, mut runs) =
        (Names::default(), Names::default(), Runs::default());
    let (mut channels, mut rows, mut short) = (2, 0, 0);
    // The first comma before three digits, and whether any other shows that commas are decimal.
    let (mut grouped, mut decimal) = (None, false);
    context.stage("reading", 0);
    at_file(path, || {
        read_rows(path, "snp, sample, a and b", header, |(marker, sample, columns), line| {
            let (marker, sample) = (
                markers.number(line.text(*marker), "marker")?,
                samples.number(line.text(*sample), "sample")?,
            );
            let mut signals = [0.0; 4];
            for (value, &column) in signals.iter_mut().zip(columns) {
                *value = signal(line, column)?;
                match line.text(column).split_once(',').filter(|_| !decimal) {
                    Some((whole, rest)) if rest.len() == 3 && whole.len() < 4 && whole != "0" => {
                        grouped = grouped.or(Some(line.number))
                    }
                    other => decimal |= other.is_some(),
                }
            }
            short += u64::from(columns.iter().any(|&column| column >= line.fields.len()));
            (channels, rows) = (columns.len(), rows + 1);
            runs.pending.push(Row { line: line.number, marker, sample, signals });
            if runs.pending.len() == RUN_ROWS {
                runs.flush()?;
                context.advance(RUN_ROWS as u64)?;
            }
            Ok(())
        })?;
        runs.flush()?;
        let unnamed = Marker::new("");
        let markers = markers.in_order().into_iter().map(|name| Marker { name, ..unnamed.clone() });
        let assay = Assay::new(markers.collect(), samples.in_order());
        let pairs = assay.markers.len() as u64 * assay.samples.len() as u64;
        if let Some(line) = grouped.filter(|_| !decimal) {
            bail!(
                "line {line}: a comma in an intensity could mark decimals or thousands; write the numbers without one"
            );
        } else if rows == short {
            bail!("there are no intensities under the header");
        } else if pairs > SPARSEST * rows.max(10_000) {
            bail!(
                "{rows} rows are too few for {} markers of {} samples; check the columns snp and sample",
                assay.markers.len(),
                assay.samples.len()
            );
        }
        assay.check()?;
        let values = runs.by_marker(&assay, channels, context)?;
        if pairs > rows - short {
            context.warn(format!("{}: marker-sample pairs with no row, or one that ends early, which are missing: {}", path.display(), pairs - rows + short));
        }
        Ok((assay, SpooledIntensities { channels, values }))
    })
}

/// Writes the intensities of a simulation as a long table, and its true genotypes as another.
pub fn write_intensities(
    simulated: &Simulated,
    [mut signals, mut truth]: [TableWriter; 2],
    context: &Context,
) -> Result<()> {
    let Simulated { assay, channels, genotypes, .. } = simulated;
    let tables = |markers: Range<usize>| {
        let cells =
            markers.flat_map(|marker| (0..assay.samples.len()).map(move |sample| (marker, sample)));
        let names = |cells: &[(usize, usize)]| {
            let table =
                Table::new().text("snp", cells.iter().map(|cell| &assay.markers[cell.0].name));
            table.text("sample", cells.iter().map(|cell| &assay.samples[cell.1]))
        };
        let mut cells: Vec<_> = cells.collect();
        let signals = channels.iter().zip(["a", "b", "b1", "b2"]).fold(
            names(&cells),
            |table, (channel, name)| {
                table.integer(name, cells.iter().map(|&cell| channel[cell] as i64))
            },
        );
        cells.retain(|&cell| genotypes[cell] >= 0);
        [
            signals,
            names(&cells).text(
                "genotype",
                cells.iter().map(|&cell| GENOTYPE_NAMES[(genotypes[cell] + 1) as usize]),
            ),
        ]
    };
    let [first, second] = tables(0..0);
    signals.begin(&first)?;
    truth.begin(&second)?;
    let step = (RUN_ROWS / 8 / assay.samples.len()).max(1);
    let starts: Vec<_> = (0..assay.markers.len()).step_by(step).collect();
    context.stage("writing", 0);
    for starts in starts.chunks(32) {
        let parts = context.map_each(starts, |&start| {
            let [first, second] = tables(start..(start + step).min(assay.markers.len()));
            Ok((signals.rows(&first)?, truth.rows(&second)?))
        })?;
        parts.into_iter().try_for_each(|(first, second)| {
            signals.append(first).and_then(|()| truth.append(second))
        })?;
    }
    [signals.close()?, truth.close()?].into_iter().try_for_each(super::Output::commit)
}
