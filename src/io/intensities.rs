//! Intensities once they are read, and as a long table: snp, sample, a and b, and with four channels
//! b1 and b2.

use std::ops::Range;

use super::{Output, Spool, TableWriter};
use crate::{
    Context, Error, Result, Table,
    calling::{GENOTYPE_NAMES, Simulated},
    data::{Assay, IntensitySource, Storage},
    error::try_filled,
};

/// The rows that one thread writes at a time.
const PART_ROWS: usize = 1 << 14;

const CHANNEL_NAMES: [&str; 4] = ["a", "b", "b1", "b2"];

/// Intensities in memory while they are within a budget, and otherwise in an unnamed temporary file.
pub struct SpooledIntensities {
    pub(super) channels: usize,
    /// Whether the channels are A, C, G and T, from which a marker's bases pick those of its alleles.
    pub(super) of_bases: bool,
    pub(super) values: Spool,
}

impl SpooledIntensities {
    /// Warns of the markers whose channels cannot be picked, and fails if that is all of them.
    pub(crate) fn require_bases(&self, assay: &Assay, context: &Context) -> Result<()> {
        let unknown = || {
            assay.markers.iter().filter(|own| self.of_bases && allele_channels(own.bases).is_none())
        };
        if unknown().count() == assay.markers.len() {
            return Err(Error::input(
                "the channels are A, C, G and T, so the markers need allele_a and allele_b; give them with --markers",
            ));
        }
        let what = "markers without two bases to pick their channels, which are missing";
        context.warn_of(what, unknown().map(|marker| marker.name.as_str()));
        Ok(())
    }
}

/// The channels of alleles A and B and then of the other bases, among A, C, G and T.
fn allele_channels(bases: [Option<u8>; 2]) -> Option<[usize; 4]> {
    let mut order = [0, 1, 2, 3];
    order.sort_by_key(|&channel| {
        bases.iter().position(|&base| base == Some(b"ACGT"[channel])).unwrap_or(2)
    });
    (bases == [0, 1].map(|allele| Some(b"ACGT"[order[allele]]))).then_some(order)
}

impl IntensitySource for SpooledIntensities {
    fn channels(&self) -> usize {
        self.channels
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        let samples = assay.samples.len();
        let start = (4 * markers.start * self.channels * samples) as u64;
        if start + size_of_val(out) as u64 > self.values.size() {
            return Err(Error::usage("the intensities are of another assay"));
        }
        self.values.read_at(start, bytemuck::cast_slice_mut(out))?;
        for (marker, row) in markers.zip(out.chunks_mut(4 * samples)).filter(|_| self.of_bases) {
            let by_base = row.to_vec();
            row.fill(f32::NAN);
            let order = allele_channels(assay.markers[marker].bases).into_iter().flatten();
            for (out, channel) in row.chunks_mut(samples).zip(order) {
                out.copy_from_slice(&by_base[channel * samples..][..samples]);
            }
        }
        Ok(())
    }
}

/// Each marker and sample of some markers.
fn cells(markers: Range<usize>, assay: &Assay) -> Vec<(usize, usize)> {
    markers
        .flat_map(|marker| (0..assay.samples.len()).map(move |sample| (marker, sample)))
        .collect()
}

fn names(cells: &[(usize, usize)], assay: &Assay) -> Table {
    let table = Table::new().text("snp", cells.iter().map(|cell| &assay.markers[cell.0].name));
    table.text("sample", cells.iter().map(|cell| &assay.samples[cell.1]))
}

/// The markers of each part of a long table.
fn parts(assay: &Assay) -> Vec<Range<usize>> {
    let (markers, step) = (assay.markers.len(), (PART_ROWS / assay.samples.len()).max(1));
    (0..markers).step_by(step).map(|start| start..markers.min(start + step)).collect()
}

/// Writes intensities as a long table, and leaves the file to be committed.
pub fn stage_intensities(
    assay: &Assay,
    source: &dyn IntensitySource,
    mut writer: TableWriter,
    context: &Context,
) -> Result<Output> {
    let (channels, samples) = (source.channels(), assay.samples.len());
    let table = |markers: Range<usize>, signals: &[f32]| {
        let cells = cells(markers.clone(), assay);
        (0..channels).zip(CHANNEL_NAMES).fold(names(&cells, assay), |table, (channel, name)| {
            let index = |&(marker, sample): &(usize, usize)| {
                ((marker - markers.start) * channels + channel) * samples + sample
            };
            table.real(name, cells.iter().map(|cell| signals[index(cell)].into()))
        })
    };
    writer.begin(&table(0..0, &[]))?;
    context.stage("writing", 0);
    for parts in parts(assay).chunks(32) {
        let read = parts.iter().map(|markers| {
            let mut signals = try_filled(f32::NAN, markers.len() * channels * samples)?;
            source.read(assay, markers.clone(), &mut signals).map(|()| (markers.clone(), signals))
        });
        let read = read.collect::<Result<Vec<_>>>()?;
        let rows =
            context.map_each(read, |(markers, signals)| writer.rows(&table(markers, &signals)))?;
        rows.into_iter().try_for_each(|rows| writer.append(rows))?;
    }
    writer.close()
}

/// Writes the intensities of a simulation as a long table, and its true genotypes as another. Both
/// are left to be committed.
pub fn stage_simulation(
    simulated: &Simulated,
    [mut signals, mut truth]: [TableWriter; 2],
    context: &Context,
) -> Result<[Output; 2]> {
    let Simulated { assay, channels, genotypes, .. } = simulated;
    let tables = |markers: Range<usize>| {
        let mut cells = cells(markers, assay);
        let signals = channels.iter().zip(CHANNEL_NAMES).fold(
            names(&cells, assay),
            |table, (channel, name)| {
                table.integer(name, cells.iter().map(|&cell| channel[cell] as i64))
            },
        );
        cells.retain(|&cell| genotypes[cell] >= 0);
        [
            signals,
            names(&cells, assay).text(
                "genotype",
                cells.iter().map(|&cell| GENOTYPE_NAMES[(genotypes[cell] + 1) as usize]),
            ),
        ]
    };
    let [first, second] = tables(0..0);
    signals.begin(&first)?;
    truth.begin(&second)?;
    context.stage("writing", 0);
    for parts in parts(assay).chunks(32) {
        let parts = context.map_each(parts, |markers| {
            let [first, second] = tables(markers.clone());
            Ok((signals.rows(&first)?, truth.rows(&second)?))
        })?;
        parts.into_iter().try_for_each(|(first, second)| {
            signals.append(first).and_then(|()| truth.append(second))
        })?;
    }
    Ok([signals.close()?, truth.close()?])
}
