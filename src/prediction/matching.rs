//! Matching of the targets' sites to the panel's, by position and alleles.

use std::{collections::BTreeSet, ops::Range};

use rustc_hash::FxHashMap;

use super::{
    builds::{self, Overlap},
    strand,
};
use crate::{
    Context, Result,
    data::{
        BitMatrix, Block, Calls, Chromosome, Contig, Genotypes, Panel, Site, Sites,
        UNKNOWN_CHROMOSOME, complement, may_be_chromosome, same_chromosome,
    },
    error::bail,
};

/// What became of one of the targets' sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`meaning` describes each")]
pub enum SiteClass {
    Matched,
    Swapped,
    Flipped,
    FlippedSwapped,
    AmbiguousKept,
    AmbiguousConfirmed,
    AmbiguousFlipped,
    AmbiguousLeftOut,
    Repeated,
    OtherAlleles,
    TargetOnly,
}

impl SiteClass {
    /// Every class.
    pub const ALL: [Self; 11] = [
        Self::Matched,
        Self::Swapped,
        Self::Flipped,
        Self::FlippedSwapped,
        Self::AmbiguousKept,
        Self::AmbiguousConfirmed,
        Self::AmbiguousFlipped,
        Self::AmbiguousLeftOut,
        Self::Repeated,
        Self::OtherAlleles,
        Self::TargetOnly,
    ];

    /// The name in tables.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// What the class is, and what is done with it.
    pub fn meaning(self) -> &'static str {
        self.describe().1
    }

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Matched => ("matched", "same alleles as the panel"),
            Self::Swapped => ("swapped", "REF and ALT exchanged; put right"),
            Self::Flipped => ("flipped", "on the other strand; put right"),
            Self::FlippedSwapped => {
                ("flipped_swapped", "on the other strand with REF and ALT exchanged; put right")
            }
            Self::AmbiguousKept => {
                ("ambiguous_kept", "A/T or C/G with no flip at any other site; strand kept")
            }
            Self::AmbiguousConfirmed => {
                ("ambiguous_confirmed", "A/T or C/G that LD puts on the panel's strand")
            }
            Self::AmbiguousFlipped => {
                ("ambiguous_flipped", "A/T or C/G that LD puts on the other strand; put right")
            }
            Self::AmbiguousLeftOut => (
                "ambiguous_left_out",
                "A/T or C/G whose strand LD cannot settle; left out and imputed",
            ),
            Self::Repeated => ("repeated", "a second record of a matched site; left out"),
            Self::OtherAlleles => {
                ("other_alleles", "the panel has other alleles at this position; passed on")
            }
            Self::TargetOnly => ("target_only", "the panel lacks this position; passed on"),
        }
    }

    /// Whether the site's calls are neither used nor passed on.
    pub fn is_left_out(self) -> bool {
        matches!(self, Self::AmbiguousLeftOut | Self::Repeated)
    }

    /// Whether the site goes to the output as a record of its own.
    pub(super) fn passes_through(self) -> bool {
        self >= Self::OtherAlleles
    }
}

/// A site that both the panel and the targets have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub panel_row: usize,
    pub target_row: usize,
    /// Whether the targets' ALT allele is the panel's REF.
    pub inverted: bool,
}

/// How one of the targets' chromosomes meets the panel.
pub(crate) struct ChromosomeMatch {
    /// The name in the panel, or else in the targets.
    pub chrom: String,
    pub target: Chromosome,
    pub sites: Sites,
    pub classes: Vec<SiteClass>,
    /// Each contig that has typed sites, with those in the panel's order.
    pub contigs: Vec<(usize, Vec<Pair>)>,
    pub overlap: Overlap,
}

/// Matches the targets' chromosomes, or `only` one. They come in the panel's order, then the rest.
pub(crate) fn match_sites(
    panel: &Panel,
    targets: &Genotypes,
    only: Option<&str>,
    context: &Context,
) -> Result<Vec<ChromosomeMatch>> {
    let mut chromosomes: Vec<_> = targets.chromosomes().iter().collect();
    let wanted =
        |target: &Chromosome| only.is_none_or(|only| may_be_chromosome(&target.name, only));
    if let Some(only) = only {
        let Some(target) = chromosomes.iter().copied().find(|target| wanted(target)) else {
            bail!(
                "the targets have no sites on chromosome {only}; their first is {}",
                chromosomes[0].name
            );
        };
        if strand::is_judged_alone(target)? {
            chromosomes = vec![target];
        }
    }
    // A file that names no chromosome is taken to have the other's, if that has only one.
    let first = &panel.contigs()[0].chrom;
    let alone = targets.chromosomes().len() == 1
        && panel.contigs().iter().all(|contig| contig.chrom == *first);
    let unnamed = alone
        && [first, &targets.chromosomes()[0].name].iter().any(|&name| name == UNKNOWN_CHROMOSOME);
    let meets = |contig: &Contig, target: &Chromosome| {
        unnamed || same_chromosome(&contig.chrom, &target.name)
    };
    let place =
        |target: &Chromosome| panel.contigs().iter().position(|contig| meets(contig, target));
    chromosomes.sort_by_cached_key(|target| place(target).unwrap_or(usize::MAX));
    context.stage("matching", 0);
    let mut matches = Vec::new();
    for target in chromosomes {
        let sites = target.chunks.all_sites()?;
        let mut matched = ChromosomeMatch {
            chrom: place(target)
                .map(|index| &panel.contigs()[index].chrom)
                .filter(|&name| name != UNKNOWN_CHROMOSOME)
                .unwrap_or(&target.name)
                .clone(),
            target: target.clone(),
            classes: vec![SiteClass::TargetOnly; sites.len()],
            sites,
            contigs: Vec::new(),
            overlap: Overlap::default(),
        };
        for (index, contig) in panel.contigs().iter().enumerate().filter(|(_, c)| meets(c, target))
        {
            matched.add_contig(index, contig, targets.knows_reference(), context)?;
        }
        matches.push(matched);
    }
    // A region on a chromosome that only the targets have is passed on, as in a whole run.
    if only.is_none() || matches.iter().any(|matched| place(&matched.target).is_some()) {
        builds::require_common_sites(panel, &matches)?;
    }
    let any_flips = matches.iter().any(strand::shows_flips);
    matches.retain(|matched| wanted(&matched.target));
    for matched in &mut matches {
        builds::require_same_build(panel, matched)?;
        if strand::shows_flips(matched) || (any_flips && !strand::is_judged_alone(&matched.target)?)
        {
            strand::settle(panel, matched, context)?;
        }
        matched.contigs.retain(|(_, pairs)| !pairs.is_empty());
    }
    Ok(matches)
}

impl ChromosomeMatch {
    fn add_contig(
        &mut self,
        index: usize,
        contig: &Contig,
        knows_reference: bool,
        context: &Context,
    ) -> Result<()> {
        let missing = self.missing_where_repeated(context)?;
        let (targets, range_bp) = (&self.sites, self.target.chunks.range_bp());
        let parts = context.map_each(contig.chunks.overlapping(&range_bp), |chunk| {
            let panel = contig.chunks.sites(chunk)?;
            let mut found = Vec::new();
            let mut rows = targets.within(&chunk.range_bp);
            while !rows.is_empty() {
                let position_bp = targets.positions_bp()[rows.start];
                let here = targets.at(position_bp);
                rows.start = here.end;
                let ours = TargetSites { sites: targets, missing: &missing, knows_reference };
                match_position(ours, here, &panel, panel.at(position_bp), &mut found);
            }
            found
                .iter_mut()
                .flat_map(|(_, _, pair)| pair)
                .for_each(|pair| pair.panel_row += chunk.rows.start);
            Ok((found, panel.within(&range_bp).len()))
        })?;
        let span = contig.chunks.range_bp();
        self.overlap.panel_sites += parts.iter().map(|part| part.1).sum::<usize>();
        self.overlap.target_sites += self.sites.within(&span).len();
        self.overlap.length_bp +=
            span.end.min(range_bp.end).saturating_sub(span.start.max(range_bp.start));
        let mut pairs = Vec::new();
        for (row, class, pair) in parts.into_iter().flat_map(|part| part.0) {
            self.classes[row] = class;
            pairs.extend(pair);
        }
        pairs.sort_by_key(|pair| pair.panel_row);
        self.contigs.push((index, pairs));
        Ok(())
    }

    /// The missing alleles of each site that shares its position with another record.
    fn missing_where_repeated(&self, context: &Context) -> Result<FxHashMap<usize, u32>> {
        let positions = self.sites.positions_bp();
        let repeats = (1..positions.len()).filter(|&row| {
            positions[row] == positions[row - 1] && !self.sites.get(row).continues_record
        });
        let rows: Vec<_> =
            BTreeSet::from_iter(repeats.flat_map(|row| self.sites.at(positions[row])))
                .into_iter()
                .collect();
        let block = self.target.chunks.gather(&rows, context)?;
        Ok(rows.into_iter().zip(block.calls.missing.counts().iter().copied()).collect())
    }

    /// The positions of these sites.
    pub fn positions_bp(&self, pairs: &[Pair]) -> Vec<u32> {
        pairs.iter().map(|pair| self.sites.positions_bp()[pair.target_row]).collect()
    }

    /// The targets' rows at these sites, in order, and those rows as a block.
    pub fn gather(&self, pairs: &[Pair], context: &Context) -> Result<(Vec<usize>, Block)> {
        let mut rows: Vec<_> = pairs.iter().map(|pair| pair.target_row).collect();
        rows.sort_unstable();
        let block = self.target.chunks.gather(&rows, context)?;
        Ok((rows, block))
    }

    /// The targets' calls at these sites in the panel's alleles, with a haploid call in both columns.
    pub fn calls(&self, pairs: &[Pair], context: &Context) -> Result<Calls<BitMatrix>> {
        let (rows, block) = self.gather(pairs, context)?;
        let columns = block.calls.alleles.width();
        let mut calls = Calls::try_new(|| BitMatrix::zeros(pairs.len(), columns))?;
        for (site, pair) in pairs.iter().enumerate() {
            let row = rows.partition_point(|&row| row < pair.target_row);
            calls.set_site(site, &block.calls, row, pair.inverted);
        }
        Ok(calls)
    }
}

#[derive(Clone, Copy)]
struct TargetSites<'a> {
    sites: &'a Sites,
    missing: &'a FxHashMap<usize, u32>,
    knows_reference: bool,
}

/// Pairs the sites of one position. Of a site's repeats, the one with most calls is taken; otherwise
/// the closest agreement comes first.
fn match_position(
    TargetSites { sites: targets, missing, knows_reference }: TargetSites,
    rows: Range<usize>,
    panel: &Sites,
    panel_rows: Range<usize>,
    found: &mut Vec<(usize, SiteClass, Option<Pair>)>,
) {
    if panel_rows.is_empty() {
        return;
    }
    let mut options = Vec::new();
    for target_row in rows.clone() {
        let biallelic =
            !targets.get(target_row).continues_record && targets.record(target_row).len() == 1;
        for panel_row in panel_rows.clone() {
            let relation =
                relate(targets.get(target_row), panel.get(panel_row), biallelic, knows_reference);
            options.extend(
                relation.map(|class| (missing.get(&target_row), class, target_row, panel_row)),
            );
        }
    }
    options.sort_unstable();
    let start = found.len();
    found.extend(rows.clone().map(|row| (row, SiteClass::OtherAlleles, None)));
    let mut taken = vec![false; panel_rows.len()];
    for (_, class, target_row, panel_row) in options {
        let (_, outcome, pair) = &mut found[start + target_row - rows.start];
        if pair.is_some() {
            continue;
        }
        if std::mem::replace(&mut taken[panel_row - panel_rows.start], true) {
            *outcome = SiteClass::Repeated;
            continue;
        }
        let (reference, alternate) = trimmed(panel.get(panel_row));
        let inverted = matches!(class, SiteClass::Swapped | SiteClass::FlippedSwapped);
        *outcome =
            if complement(reference) == Some(alternate) { SiteClass::AmbiguousKept } else { class };
        *pair = Some(Pair { panel_row, target_row, inverted });
    }
}

/// How a target's alleles are the panel's, if they are. Only a biallelic site can be put right. An
/// indel with its alleles exchanged is another variant, unless the file does not know which is REF.
fn relate(target: Site, panel: Site, biallelic: bool, knows_reference: bool) -> Option<SiteClass> {
    let (ours, (reference, alternate)) = (trimmed(target), trimmed(panel));
    let same = |a: &str, b: &str| ours.0 == a && (ours.1 == b || ours.1 == ".");
    if same(reference, alternate) {
        return Some(SiteClass::Matched);
    } else if biallelic && !knows_reference && same(alternate, reference) {
        return Some(SiteClass::Swapped);
    }
    let (other_reference, other_alternate) = (complement(reference)?, complement(alternate)?);
    let readings = [
        (SiteClass::Swapped, alternate, reference),
        (SiteClass::Flipped, other_reference, other_alternate),
        (SiteClass::FlippedSwapped, other_alternate, other_reference),
    ];
    readings.into_iter().find(|&(_, a, b)| biallelic && same(a, b)).map(|reading| reading.0)
}

/// The alleles without the bases at their ends that a longer allele of the record made them share.
fn trimmed<'a>(site: Site<'a>) -> (&'a str, &'a str) {
    let (a, b) = (site.reference, site.alternate);
    let shared =
        a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b && a.is_ascii_alphabetic());
    let shared = shared.count().min(a.len().min(b.len()).saturating_sub(1));
    (&a[..a.len() - shared], &b[..b.len() - shared])
}
