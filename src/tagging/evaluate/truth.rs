//! The held-out samples' genotypes, lined up with the panel's sites.

use crate::{
    Context, Result,
    data::{Block, BlockSink, Calls, Genotypes, PackedRows, Panel, Record, Site, Sites, Source},
    prediction::match_sites,
};

/// The truth at the sites that it shares with one contig, in the panel's alleles.
#[derive(Default)]
pub struct AlignedContig {
    pub rows: Vec<usize>,
    pub calls: Calls<PackedRows>,
    /// The panel at the same sites.
    pub sites: Sites,
    pub alt_counts: Vec<u32>,
}

pub struct Truth<'a> {
    pub panel: &'a Panel,
    samples: &'a [String],
    pub contigs: Vec<AlignedContig>,
    /// Whether every call is phased.
    pub phased: bool,
}

impl<'a> Truth<'a> {
    pub fn new(panel: &'a Panel, truth: &'a Genotypes, context: &Context) -> Result<Self> {
        let mut contigs: Vec<_> =
            panel.contigs().iter().map(|_| AlignedContig::default()).collect();
        let matches =
            match_sites(panel, truth, None, context).map_err(|error| error.at("truth"))?;
        for (matched, (index, pairs)) in
            matches.iter().flat_map(|m| m.contigs.iter().map(move |contig| (m, contig)))
        {
            let aligned = &mut contigs[*index];
            aligned.calls = Block::new(2 * truth.samples().len()).calls;
            for pairs in pairs.chunks(16_384) {
                let rows: Vec<_> = pairs.iter().map(|pair| pair.panel_row).collect();
                let block = panel.contigs()[*index].chunks.gather(&rows, context)?;
                block.sites.iter().for_each(|site| aligned.sites.push(site));
                aligned.alt_counts.extend(block.calls.alleles.counts());
                aligned.rows.extend(rows);
                for (to, from) in aligned
                    .calls
                    .planes_mut()
                    .into_iter()
                    .zip(matched.calls(pairs, context)?.planes())
                {
                    (0..pairs.len()).for_each(|site| to.push(from.row(site)));
                }
            }
        }
        let phased = contigs
            .iter()
            .flat_map(|contig| contig.calls.unphased.counts())
            .all(|&count| count == 0);
        Ok(Self { panel, samples: truth.samples(), contigs, phased })
    }

    /// The place among a contig's aligned sites of one of the panel's rows.
    pub fn find(&self, (contig, row): (usize, usize)) -> Option<usize> {
        self.contigs[contig].rows.binary_search(&row).ok()
    }

    /// The panel's frequency of ALT at one of a contig's aligned sites.
    pub fn frequency(&self, contig: usize, site: usize) -> f32 {
        self.contigs[contig].alt_counts[site] as f32
            / self.panel.contigs()[contig].haplotypes() as f32
    }

    pub fn calls(&self, contig: usize, site: usize) -> Calls<Vec<u64>> {
        let mut calls = Record::new(self.samples.len()).calls;
        calls
            .planes_mut()
            .into_iter()
            .zip(self.contigs[contig].calls.planes())
            .for_each(|(to, from)| from.unpack(site, to));
        calls
    }

    /// The truth at these rising tags only, with or without its phase.
    pub fn typed(
        &self,
        tags: &[(usize, usize)],
        phased: bool,
        context: &Context,
    ) -> Result<Genotypes> {
        Genotypes::read(&mut TypedTags { truth: self, tags, phased }, Vec::new(), context)
    }
}

struct TypedTags<'a> {
    truth: &'a Truth<'a>,
    tags: &'a [(usize, usize)],
    phased: bool,
}

impl Source for TypedTags<'_> {
    fn samples(&self) -> &[String] {
        self.truth.samples
    }

    fn read(&mut self, sink: &mut BlockSink, _context: &Context) -> Result<()> {
        let mut record = Record::new(self.truth.samples.len());
        for (contig, site) in
            self.tags.iter().filter_map(|&tag| Some((tag.0, self.truth.find(tag)?)))
        {
            record.calls = self.truth.calls(contig, site);
            if !self.phased {
                record.forget_phase();
            }
            let mut block = Block::new(2 * self.truth.samples.len());
            record.finish(
                Site { continues_record: false, ..self.truth.contigs[contig].sites.get(site) },
                &mut block,
            );
            sink(&self.truth.panel.contigs()[contig].chrom, &block)?;
        }
        Ok(())
    }
}
