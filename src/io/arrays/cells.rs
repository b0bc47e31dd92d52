//! Values that come in any order, laid out by marker.
//!
//! Neighbouring cells are kept as runs, in buckets of markers. When the buckets outgrow their share of the
//! memory budget they are added to a temporary file. Each bucket is then put in order on its own.

use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};

use super::{manifest::Chromosomes, names::Names};
use crate::{
    Context, Error, Result,
    data::{Assay, Marker, SampleDetails, Storage},
    error::{bail, try_filled},
    io::Spool,
};

const BUCKET_MARKERS: usize = 128;

/// The values that are put in order at a time, unless one bucket has more.
const GROUP_VALUES: usize = 1 << 21;

/// The files must have at least one in this many of their marker-sample pairs, or they are not of one array.
const SPARSEST: u64 = 100;

/// Where some values belong, and where they came from.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cell {
    pub marker: u32,
    pub sample: u32,
    /// Counted from the start of its piece of the file.
    pub line: u32,
    /// The channel of its first value.
    pub channel: u32,
}

/// Cells at even steps from the first, whose values follow it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Run {
    line: u64,
    file: u32,
    marker: u32,
    sample: u32,
    cells: u32,
    /// In the marker, the sample and the line.
    steps: [u16; 3],
    channel: u8,
    width: u8,
}

#[derive(Default)]
struct Bucket {
    /// The offset and length of each part that is in the temporary file.
    spooled: Vec<(u64, usize)>,
    pending: Vec<u8>,
}

/// All that the files have said so far.
pub struct Cells {
    /// Each with no name of its own, and with a bit for each kind of row that it has had.
    pub markers: Names<(Marker, u8)>,
    pub samples: Names<SampleDetails>,
    pub chromosomes: Chromosomes,
    /// Each file, and whether its cells count.
    files: Vec<(PathBuf, bool)>,
    /// The numbers of markers and samples, and `added`, before the last file.
    before: (usize, usize, u64),
    added: u64,
    buckets: Vec<Bucket>,
    pending_bytes: usize,
    budget_bytes: usize,
    spool: Spool,
    spool_failed: bool,
}

/// The kinds of row of a marker that has both alleles and no more.
pub const BOTH_ALLELES: u8 = 0b11;

impl Cells {
    pub fn new(budget_bytes: usize) -> Self {
        Self {
            markers: Names::new("marker"),
            samples: Names::new("sample"),
            chromosomes: Chromosomes::default(),
            files: Vec::new(),
            before: (0, 0, 0),
            added: 0,
            buckets: Vec::new(),
            pending_bytes: 0,
            budget_bytes,
            spool: Spool::with_memory(0),
            spool_failed: false,
        }
    }

    pub fn begin_file(&mut self, path: PathBuf) {
        self.files.push((path, true));
        self.before = (self.markers.len(), self.samples.len(), self.added);
    }

    /// Forgets the last file, with the markers and samples that only it has named.
    pub fn drop_file(&mut self) {
        self.files.last_mut().into_iter().for_each(|file| file.1 = false);
        self.markers.truncate(self.before.0);
        self.samples.truncate(self.before.1);
        self.added = self.before.2;
    }

    /// Adds cells of the last file, each with the same number of `values`. Their lines follow `last_line`.
    pub fn add(&mut self, mut cells: &[Cell], mut values: &[f32], last_line: u64) -> Result<()> {
        let width = values.len() / cells.len().max(1);
        self.added += cells.len() as u64;
        while let [first, ..] = *cells {
            let bucket = first.marker as usize / BUCKET_MARKERS;
            let step = |from: &Cell, to: &Cell| {
                let steps = [
                    to.marker.wrapping_sub(from.marker),
                    to.sample.wrapping_sub(from.sample),
                    to.line - from.line,
                ];
                let near = steps.iter().all(|&step| step <= u16::MAX.into());
                (near
                    && to.channel == from.channel
                    && to.marker as usize / BUCKET_MARKERS == bucket)
                    .then_some(steps)
            };
            let steps = cells.get(1).and_then(|second| step(&first, second));
            let even = |pair: &&[Cell]| steps.is_some() && step(&pair[0], &pair[1]) == steps;
            let count = 1 + cells.windows(2).take_while(even).count();
            let run = Run {
                line: last_line + u64::from(first.line),
                file: self.files.len() as u32 - 1,
                marker: first.marker,
                sample: first.sample,
                cells: count as u32,
                steps: steps.unwrap_or_default().map(|step| step as u16),
                channel: first.channel as u8,
                width: width as u8,
            };
            self.buckets.resize_with(self.buckets.len().max(bucket + 1), Bucket::default);
            let (pending, own) = (&mut self.buckets[bucket].pending, &values[..count * width]);
            let capacity = pending.capacity();
            pending.try_reserve(size_of::<Run>() + size_of_val(own))?;
            pending.extend_from_slice(bytemuck::bytes_of(&run));
            pending.extend_from_slice(bytemuck::cast_slice(own));
            self.pending_bytes += pending.capacity() - capacity;
            (cells, values) = (&cells[count..], &values[count * width..]);
        }
        // The other half of the budget is for the values once they are in order.
        if self.pending_bytes > self.budget_bytes / 2 { self.spill() } else { Ok(()) }
    }

    /// Whether the temporary file could not be written.
    pub fn has_failed(&self) -> bool {
        self.spool_failed
    }

    fn spill(&mut self) -> Result<()> {
        for bucket in self.buckets.iter_mut().filter(|bucket| !bucket.pending.is_empty()) {
            bucket.spooled.push((self.spool.size(), bucket.pending.len()));
            self.spool
                .append(&std::mem::take(&mut bucket.pending))
                .inspect_err(|_| self.spool_failed = true)?;
        }
        self.pending_bytes = 0;
        Ok(())
    }

    /// The assay, and its values by marker, then channel, then sample. What no file gave is NaN.
    pub fn finish(mut self, channels: usize, context: &Context) -> Result<(Assay, Spool)> {
        let (markers, samples) = (self.markers.len(), self.samples.len());
        let mut used = self.files.iter().filter(|file| file.1).map(|file| file.0.display());
        let source = match (used.next(), used.count()) {
            (Some(path), 0) => path.to_string(),
            (_, others) => format!("{} files", others + 1),
        };
        if markers as u64 * samples as u64 > SPARSEST * self.added.max(10_000) {
            bail!(
                "{source}: {} rows are too few for {markers} markers of {samples} samples; check the columns snp and sample",
                self.added
            );
        }
        let is_kept = |marker: &usize| self.markers.details[*marker].1 == BOTH_ALLELES;
        context.warn_of(
            &format!(
                "{source}: probe sets without exactly the two alleles A and B, which are skipped"
            ),
            (0..markers).filter(|marker| !is_kept(marker)).map(|marker| self.markers.name(marker)),
        );
        let total_bytes = 4 * markers * samples * channels;
        let fits = total_bytes <= self.budget_bytes / 2;
        let (mut values, mut absent) = (Spool::with_memory(if fits { total_bytes } else { 0 }), 0);
        let group = (GROUP_VALUES / (BUCKET_MARKERS * samples * channels).max(1)).max(1);
        let mut buckets = std::mem::take(&mut self.buckets).into_iter();
        let count = markers.div_ceil(BUCKET_MARKERS);
        context.stage("sorting", count as u64);
        for first in (0..count).step_by(group) {
            let next =
                (first..count.min(first + group)).map(|n| (n, buckets.next().unwrap_or_default()));
            for (part, lacking) in context.map_each(next, |(number, bucket)| {
                context.advance(1)?;
                self.in_order(number * BUCKET_MARKERS, bucket, channels)
            })? {
                values.append(bytemuck::cast_slice(&part))?;
                absent += lacking;
            }
        }
        if absent > 0 {
            context.warn(format!("{source}: marker-sample pairs with no row, or one that ends early, which are missing: {absent}"));
        }
        let kept = self.markers.into_entries().filter(|entry| entry.1.1 == BOTH_ALLELES);
        let markers = kept.map(|(name, (marker, _))| Marker { name: name.to_string(), ..marker });
        let (names, details) =
            self.samples.into_entries().map(|own| (own.0.to_string(), own.1)).unzip();
        let assay = Assay { details, ..Assay::new(markers.collect(), names) };
        assay.check().map_err(|error| error.at(&source))?;
        Ok((assay, values))
    }

    /// The values of the kept markers of one bucket, and the number of pairs that no file gave.
    fn in_order(&self, first: usize, bucket: Bucket, channels: usize) -> Result<(Vec<f32>, usize)> {
        let (markers, samples) =
            (BUCKET_MARKERS.min(self.markers.len() - first), self.samples.len());
        let mut bytes = try_filled(0, bucket.spooled.iter().map(|part| part.1).sum())?;
        let mut start = 0;
        for (offset, length) in bucket.spooled {
            self.spool.read_at(offset, &mut bytes[start..][..length])?;
            start += length;
        }
        let runs = || {
            let all = [&bytes, &bucket.pending].into_iter().flat_map(|bytes| runs(bytes));
            all.filter(|(run, _)| self.files[run.file as usize].1)
        };
        let mut values = try_filled(f32::NAN, markers * channels * samples)?;
        let mut filled = try_filled(0_u8, markers * samples)?;
        for (run, own) in runs() {
            let (channel, width) = (usize::from(run.channel), usize::from(run.width));
            for (index, own) in own.chunks_exact(width).enumerate() {
                let (marker, sample) = run.cell(index);
                let filled = &mut filled[(marker - first) * samples + sample];
                if *filled & run.channel_bits() != 0 {
                    return Err(self.repeated(runs().map(|own| own.0), &run, index));
                }
                *filled |= run.channel_bits();
                let start = ((marker - first) * channels + channel) * samples + sample;
                for (offset, &value) in own.iter().enumerate() {
                    values[start + offset * samples] = f32::from_ne_bytes(value);
                }
            }
        }
        let (stride, mut kept, mut absent) = (channels * samples, 0, 0);
        for row in (0..markers).filter(|row| self.markers.details[first + row].1 == BOTH_ALLELES) {
            let lacks = |bits: &&u8| **bits != (1 << channels) - 1;
            absent += filled[row * samples..][..samples].iter().filter(lacks).count();
            values.copy_within(row * stride..(row + 1) * stride, kept * stride);
            kept += 1;
        }
        values.truncate(kept * stride);
        Ok((values, absent))
    }

    /// The error for cell `index` of `run`, which one of `runs` has filled before.
    fn repeated(&self, runs: impl Iterator<Item = Run>, run: &Run, index: usize) -> Error {
        let cell @ (marker, sample) = run.cell(index);
        let line = |run: &Run, index: usize| run.line + index as u64 * u64::from(run.steps[2]);
        let mut clashing = runs.filter(|other| other.channel_bits() & run.channel_bits() != 0);
        let (earlier, at) = clashing
            .find_map(|other| {
                Some((other, (0..other.cells as usize).find(|&at| other.cell(at) == cell)?))
            })
            .unwrap_or((*run, index));
        let place = |run: &Run, index: usize, with_file: bool| {
            let file = with_file.then(|| self.files[run.file as usize].0.display().to_string());
            let line =
                Some(line(run, index)).filter(|&line| line > 0).map(|line| format!("line {line}"));
            [file, line].into_iter().flatten().collect::<Vec<_>>().join(": ")
        };
        Error::input(format!(
            "{}: marker {} of sample {} is repeated from {}; give each pair once, and each array a sample name of its own",
            place(run, index, true),
            self.markers.name(marker),
            self.samples.name(sample),
            place(&earlier, at, earlier.file != run.file)
        ))
    }
}

impl Run {
    /// The marker and sample of one of its cells.
    #[inline]
    fn cell(&self, index: usize) -> (usize, usize) {
        let [markers, samples, _] = self.steps.map(|step| index * usize::from(step));
        (self.marker as usize + markers, self.sample as usize + samples)
    }

    #[inline]
    fn channel_bits(&self) -> u8 {
        ((1 << self.width) - 1) << self.channel
    }
}

/// The runs in some bytes, each with its values.
fn runs(mut bytes: &[u8]) -> impl Iterator<Item = (Run, &[[u8; 4]])> {
    std::iter::from_fn(move || {
        let run: Run = bytemuck::pod_read_unaligned(bytes.split_off(..size_of::<Run>())?);
        Some((
            run,
            bytes.split_off(..4 * run.cells as usize * usize::from(run.width))?.as_chunks().0,
        ))
    })
}
