//! Assembly of output records, in order of position, from dosages and typed calls.

use std::ops::Range;

use super::{ChromosomeMatch, Origin, Predicted, PredictionSink, windows::Imputed};
use crate::{
    Context, Result,
    data::{Block, Calls, Doubt, bit, ones},
};

/// Genotypes whose encoded parts may wait in memory to be written.
const BATCH_GENOTYPES: usize = 16 << 20;

/// Sends the records of one chromosome to a sink, a stretch at a time.
pub(super) struct Emitter<'a, S> {
    pub matched: &'a ChromosomeMatch,
    pub sink: &'a mut S,
    pub records: &'a mut u64,
    /// Every record before this position has been sent.
    pub next_bp: u32,
    /// Whether REF is provisional at every site of the panel.
    pub provisional: bool,
    pub context: &'a Context,
}

impl<S: PredictionSink> Emitter<'_, S> {
    /// Sends the targets' own sites up to `end_bp`.
    pub fn pass_through(&mut self, end_bp: u32) -> Result<()> {
        self.emit(None, end_bp)
    }

    /// Sends the records up to `end_bp`.
    pub fn emit(&mut self, imputed: Option<&Imputed>, end_bp: u32) -> Result<()> {
        let range_bp = std::mem::replace(&mut self.next_bp, end_bp)..end_bp;
        if range_bp.is_empty() {
            return Ok(());
        }
        // Cut wherever a chunk starts, so that an item needs at most one chunk of each file.
        let stores =
            [Some(&self.matched.target.chunks), imputed.map(|imputed| &imputed.contig.chunks)];
        // A model's rounding may depend on the sites that it is asked for, so the cuts are a whole run's.
        let whole_bp = imputed.map_or(&range_bp, |imputed| &imputed.range_bp);
        let chunks = stores.into_iter().flatten().flat_map(|chunks| chunks.overlapping(whole_bp));
        let starts = chunks.map(|chunk| chunk.range_bp.start.max(whole_bp.start));
        let mut cuts: Vec<_> = starts.chain([whole_bp.end]).collect();
        cuts.sort_unstable();
        let with_sent = |pair: &[u32]| {
            [pair[0]..pair[1], pair[0].max(range_bp.start)..pair[1].min(range_bp.end)]
        };
        let items: Vec<_> =
            cuts.windows(2).map(with_sent).filter(|[_, sent]| !sent.is_empty()).collect();

        let samples = self.matched.target.chunks.columns / 2;
        for batch in
            items.chunks((BATCH_GENOTYPES / 1024 / samples).max(2 * self.context.threads()))
        {
            let parts = self.context.map(batch.len(), |item| {
                let ranges_bp @ [_, sent_bp] = &batch[item];
                let mut writer = PartWriter::new(self.matched, &*self.sink, sent_bp)?;
                if let Some(imputed) = imputed {
                    writer.write_panel_sites(imputed, ranges_bp, self.provisional, self.context)?;
                }
                writer.write_own_sites(sent_bp.end)?;
                self.sink.seal(&mut writer.part)?;
                Ok((writer.part, writer.records))
            })?;
            for (part, records) in parts {
                *self.records += records;
                self.sink.write(part)?;
            }
        }
        Ok(())
    }
}

/// Encodes the records of one item.
struct PartWriter<'a, S: PredictionSink> {
    matched: &'a ChromosomeMatch,
    sink: &'a S,
    part: S::Part,
    records: u64,
    /// The chunk of the targets with its first row, if the item has sites that only they have.
    own: Option<(Block, usize)>,
    /// The targets' rows that are yet to be looked at.
    own_rows: Range<usize>,
}

impl<'a, S: PredictionSink> PartWriter<'a, S> {
    fn new(matched: &'a ChromosomeMatch, sink: &'a S, range_bp: &Range<u32>) -> Result<Self> {
        let (chunks, own_rows) = (&matched.target.chunks, matched.sites.within(range_bp));
        let any = matched.classes[own_rows.clone()].iter().any(|class| class.passes_through());
        let chunk = chunks.overlapping(range_bp).first().filter(|_| any);
        let own = chunk
            .map(|chunk| Ok::<_, crate::Error>((chunks.block(chunk)?, chunk.rows.start)))
            .transpose()?;
        Ok(Self { matched, sink, part: sink.new_part(), records: 0, own, own_rows })
    }

    /// Encodes the records before `end_bp` that only the targets have.
    fn write_own_sites(&mut self, end_bp: u32) -> Result<()> {
        let Some((block, first_row)) = &self.own else { return Ok(()) };
        let sites = &self.matched.sites;
        while !self.own_rows.is_empty() && sites.positions_bp()[self.own_rows.start] < end_bp {
            let record = sites.record(self.own_rows.start);
            let record_start = std::mem::replace(&mut self.own_rows.start, record.end);
            let rows: Vec<_> =
                record.filter(|&row| self.matched.classes[row].passes_through()).collect();
            let Some(&first) = rows.first() else { continue };
            let columns = block.calls.alleles.width();
            let mut calls = Calls::try_new(|| Ok(vec![0; columns.div_ceil(64)]))?;
            let mut dosages = Vec::new();
            for row in &rows {
                calls
                    .planes_mut()
                    .into_iter()
                    .zip(block.calls.planes())
                    .for_each(|(to, from)| from.unpack(row - first_row, to));
                let dosage = |column| {
                    if bit(&calls.missing, column) {
                        f32::NAN
                    } else {
                        bit(&calls.alleles, column).into()
                    }
                };
                dosages.extend((0..columns).map(dosage));
            }
            let site = sites.get(first);
            self.records += 1;
            self.sink.encode(
                &mut self.part,
                &Predicted {
                    chrom: &self.matched.chrom,
                    position_bp: site.position_bp,
                    end_bp: site.end_bp,
                    id: site.id,
                    reference: site.reference,
                    alternates: &rows
                        .iter()
                        .map(|&row| sites.get(row).alternate)
                        .collect::<Vec<_>>(),
                    provisional: block.notes.is_provisional(record_start - first_row),
                    origin: Origin::TargetOnly,
                    panel_site: None,
                    dosages: &dosages,
                    haploid: &calls.haploid,
                    unphased: &calls.unphased,
                },
            )?;
        }
        Ok(())
    }

    /// Encodes the panel's records in `sent_bp`, with the targets' own records between them.
    fn write_panel_sites(
        &mut self,
        imputed: &Imputed,
        [asked_bp, sent_bp]: &[Range<u32>; 2],
        provisional: bool,
        context: &Context,
    ) -> Result<()> {
        let Some(chunk) = imputed.contig.chunks.overlapping(sent_bp).first() else {
            return Ok(());
        };
        let block = imputed.contig.chunks.block(chunk)?;
        let (sites, first_row) = (block.sites.within(sent_bp), chunk.rows.start);
        let none_unphased = vec![0; imputed.typed.calls.unphased.stride()];
        let (mut record, mut gathered, mut alternates) = (0..0, Vec::new(), Vec::new());
        let mut finish_record = |index: usize, dosages: &mut [f32]| {
            if !sites.contains(&index) {
                return Ok(());
            }
            if index >= record.end {
                record = block.sites.record(index);
                gathered.clear();
                alternates.clear();
            }
            let site = block.sites.get(index);
            alternates.push(site.alternate);
            if record.len() > 1 {
                gathered.extend_from_slice(dosages);
            }
            if index + 1 < record.end {
                return Ok(());
            }
            let dosages = if record.len() > 1 { &mut gathered[..] } else { dosages };
            let rows = first_row + record.start..first_row + record.end;
            let haploid =
                imputed.typed.calls.haploid.row(nearest(imputed.positions_bp, site.position_bp));
            let origin = settle_dosages(imputed, rows.clone(), haploid, dosages);
            self.write_own_sites(site.position_bp)?;
            self.records += 1;
            self.sink.encode(
                &mut self.part,
                &Predicted {
                    chrom: &self.matched.chrom,
                    position_bp: site.position_bp,
                    end_bp: site.end_bp,
                    id: site.id,
                    reference: site.reference,
                    alternates: &alternates,
                    provisional: provisional || block.notes.is_provisional(record.start),
                    origin,
                    panel_site: Some((imputed.index, rows.start)),
                    dosages,
                    haploid,
                    unphased: &none_unphased,
                },
            )
        };
        imputed.phased.dosages(
            imputed.contig,
            &block,
            first_row,
            block.sites.within(asked_bp),
            &mut finish_record,
            context,
        )?;
        context.advance(sites.len() as u64)
    }
}

fn nearest(positions_bp: &[u32], position_bp: u32) -> usize {
    let after =
        positions_bp.partition_point(|&other| other < position_bp).min(positions_bp.len() - 1);
    let before = after.saturating_sub(1);
    if positions_bp[before].abs_diff(position_bp) < positions_bp[after].abs_diff(position_bp) {
        before
    } else {
        after
    }
}

/// The cells of a record's dosages that doubtful calls decide, with their values. The haplotype that
/// is likelier to have ALT has it in a heterozygote, so the two add up to the expected count.
fn settled_dosages(
    imputed: &Imputed,
    typed: &Range<usize>,
    first_row: usize,
    haploid: &[u64],
    dosages: &[f32],
) -> Vec<(usize, f32)> {
    let (calls, doubts) = (imputed.phased.haplotypes(), imputed.doubts);
    let before = |site: usize| doubts.partition_point(|doubt| (doubt.site as usize) < site);
    let cells = |doubt: &Doubt| {
        let (site, first) = (doubt.site as usize, 2 * doubt.sample as usize);
        let cell = (imputed.typed.panel.rows[site] - first_row) * calls.haplotypes() + first;
        let [a, b] = [0, 1].map(|side| (calls.get(site, first + side), dosages[cell + side]));
        let ([_, one, two], leading) =
            (doubt.probabilities, usize::from(b > a && !bit(haploid, first)));
        [(cell + leading, (one + two).min(1.0)), (cell + 1 - leading, two)]
    };
    doubts[before(typed.start)..before(typed.end)].iter().flat_map(cells).collect()
}

/// Lays the typed calls over the imputed dosages of one record, and applies order and ploidy.
fn settle_dosages(
    imputed: &Imputed,
    rows: Range<usize>,
    haploid: &[u64],
    dosages: &mut [f32],
) -> Origin {
    let (typed_rows, calls) = (&imputed.typed.panel.rows, imputed.phased.haplotypes());
    let typed = typed_rows.partition_point(|&row| row < rows.start)
        ..typed_rows.partition_point(|&row| row < rows.end);
    let columns = calls.haplotypes();
    let settled = settled_dosages(imputed, &typed, rows.start, haploid, dosages);
    for first in (0..columns).step_by(2).take_while(|_| !typed.is_empty()) {
        let mut carried = [0, 1].map(|side| {
            let called =
                typed.clone().filter_map(move |site| Some((site, calls.get(site, first + side)?)));
            (
                called.clone().next().is_some(),
                called.filter(|call| call.1).map(|call| typed_rows[call.0] - rows.start),
            )
        });
        let mut alleles = [0, 1].map(|side| carried[side].1.next());
        // The two ALT alleles of a 1/2 call are phased one by one, and may land on one haplotype.
        alleles = [
            alleles[0].or_else(|| carried[1].1.next()),
            alleles[1].or_else(|| carried[0].1.next()),
        ];
        for side in (0..2).filter(|&side| carried[side].0) {
            (0..rows.len()).for_each(|allele| {
                dosages[allele * columns + first + side] = f32::from(alleles[side] == Some(allele))
            });
        }
    }
    settled.into_iter().for_each(|(cell, dosage)| dosages[cell] = dosage);
    for column in (0..columns).take_while(|_| rows.len() > 1) {
        let total: f32 = dosages[column..].iter().step_by(columns).sum();
        dosages[column..].iter_mut().step_by(columns).for_each(|dosage| *dosage /= total.max(1.0));
    }
    for row in dosages.chunks_mut(columns) {
        imputed.exchanged.iter().for_each(|&first| row.swap(first, first + 1));
        ones(haploid.iter().copied()).for_each(|first| row[first + 1] = 0.0);
    }
    if typed.is_empty() { Origin::Imputed } else { Origin::Typed }
}
