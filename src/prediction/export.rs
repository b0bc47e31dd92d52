//! A panel's own haplotypes, as records for a sink.

use super::{Origin, Predicted, PredictionSink};
use crate::{
    Context, Result,
    data::{Chunk, Contig, Panel, Record, bit},
};

/// Sends every record of a panel to `sink`, with the phase and the alleles that were inferred.
pub fn write_haplotypes(
    panel: &Panel,
    sink: &mut impl PredictionSink,
    context: &Context,
) -> Result<()> {
    let contigs = panel.contigs();
    contigs.iter().try_for_each(Contig::require_haplotypes)?;
    let mut chroms: Vec<_> = contigs.iter().map(|contig| contig.chrom.as_str()).collect();
    chroms.dedup();
    let end_bp = contigs.iter().map(|contig| contig.chunks.range_bp().end).max();
    sink.begin(panel.samples(), &chroms, end_bp.unwrap_or(1) - 1)?;
    context.stage("writing", contigs.iter().map(|contig| contig.chunks.rows() as u64).sum());
    for (index, contig) in contigs.iter().enumerate() {
        for batch in contig.chunks.index().chunks(2 * context.threads()) {
            let parts =
                context.map_each(batch, |chunk| encode(panel, index, chunk, &*sink, context))?;
            parts.into_iter().try_for_each(|part| sink.write(part))?;
        }
    }
    Ok(())
}

fn encode<S: PredictionSink>(
    panel: &Panel,
    index: usize,
    chunk: &Chunk,
    sink: &S,
    context: &Context,
) -> Result<S::Part> {
    let (contig, samples) = (&panel.contigs()[index], panel.samples().len());
    let block = contig.wide_block(chunk, false)?;
    let (mut part, mut calls, mut dosages) =
        (sink.new_part(), Record::new(samples).calls, Vec::new());
    let none_unphased = calls.unphased.clone();
    for first in (0..block.sites.len()).filter(|&row| !block.sites.get(row).continues_record) {
        let (rows, site) = (block.sites.record(first), block.sites.get(first));
        dosages.clear();
        for row in rows.clone() {
            block.calls.unpack(row, &mut calls);
            dosages.extend((0..2 * samples).map(|column| f32::from(bit(&calls.alleles, column))));
        }
        let record = Predicted {
            chrom: &contig.chrom,
            position_bp: site.position_bp,
            end_bp: site.end_bp,
            id: site.id,
            reference: site.reference,
            alternates: &Vec::from_iter(rows.clone().map(|row| block.sites.get(row).alternate)),
            provisional: panel.provisional || block.notes.is_provisional(first),
            origin: Origin::Typed,
            panel_site: Some((index, chunk.rows.start + first)),
            dosages: &dosages,
            haploid: &calls.haploid,
            unphased: &none_unphased,
        };
        sink.encode(&mut part, &record)?;
        context.advance(rows.len() as u64)?;
    }
    sink.seal(&mut part)?;
    Ok(part)
}
