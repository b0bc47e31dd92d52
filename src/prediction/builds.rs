//! The check that a panel and targets are on one genome build.

use super::{ChromosomeMatch, SiteClass};
use crate::{Result, data::Panel, error::bail};

/// Positions that coincide by chance between two builds have agreeing alleles about half the time,
/// since any two transitions agree on one strand or the other.
const LEAST_AGREEING_SHARE: f64 = 2.0 / 3.0;

/// Of the sites that could have matched, even two unlike arrays share more than this.
const LEAST_MATCHED_SHARE: f64 = 0.03;

/// A chromosome where no site matches is passed on if fewer than this many could have.
const FEW_SITES: usize = 20;

/// The stretch of a chromosome that both files cover.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overlap {
    pub panel_sites: usize,
    pub target_sites: usize,
    pub length_bp: u32,
}

impl ChromosomeMatch {
    fn agreeing(&self) -> usize {
        self.classes.iter().filter(|class| !class.passes_through()).count()
    }

    /// The sites at positions that the panel has, where no allele agrees.
    fn disagreeing(&self) -> impl Iterator<Item = usize> {
        let all_pass = |row: usize| {
            self.sites
                .at(self.sites.positions_bp()[row])
                .all(|other| self.classes[other].passes_through())
        };
        // A site whose bases are not known is no sign of another build.
        (0..self.classes.len())
            .filter(|&row| !["N", "<A>"].contains(&self.sites.get(row).reference))
            .filter(move |&row| self.classes[row] == SiteClass::OtherAlleles && all_pass(row))
    }

    /// Whether no more sites match than chance would give two builds.
    fn matches_by_chance(&self) -> bool {
        let Overlap { panel_sites, target_sites, length_bp } = self.overlap;
        let (agreeing, could_match) = (self.agreeing() as f64, panel_sites.min(target_sites));
        let shared = agreeing + self.disagreeing().count() as f64;
        let by_chance =
            0.5 * target_sites as f64 * panel_sites as f64 / f64::from(length_bp.max(1));
        let convincing = 3.0 * agreeing >= could_match as f64
            || agreeing > by_chance + 4.0 * by_chance.sqrt() + 3.0;
        (shared >= 5.0 && agreeing < LEAST_AGREEING_SHARE * shared)
            || ((agreeing > 0.0 || could_match >= FEW_SITES)
                && (!convincing || agreeing < LEAST_MATCHED_SHARE * could_match as f64))
    }
}

/// Fails if no chromosome has a site in common with the panel.
pub(super) fn require_common_sites(panel: &Panel, matches: &[ChromosomeMatch]) -> Result<()> {
    match matches {
        [first, ..] if matches.iter().all(|matched| matched.agreeing() == 0) => {
            refuse(panel, first)
        }
        _ => Ok(()),
    }
}

/// Fails if a chromosome's sites match only by chance.
pub(super) fn require_same_build(panel: &Panel, matched: &ChromosomeMatch) -> Result<()> {
    if matched.matches_by_chance() { refuse(panel, matched) } else { Ok(()) }
}

/// The error, with an example from each file.
fn refuse(panel: &Panel, matched: &ChromosomeMatch) -> Result<()> {
    let unmatched = || matched.classes.iter().position(|class| class.passes_through());
    let target = matched.sites.get(matched.disagreeing().next().or_else(unmatched).unwrap_or(0));
    let on_chromosome = panel.contigs().iter().filter(|contig| contig.chrom == matched.chrom);
    let contig = on_chromosome
        .min_by_key(|c| c.chunks.range_bp().end <= target.position_bp)
        .unwrap_or(&panel.contigs()[0]);
    let index = contig.chunks.index();
    let sites = contig.chunks.sites(
        &index
            [index.partition_point(|c| c.range_bp.end <= target.position_bp).min(index.len() - 1)],
    )?;
    let nearest = sites.get(sites.at(target.position_bp).start.min(sites.len() - 1));
    let finding = match (matched.agreeing(), matched.disagreeing().count()) {
        (0, 0) => "the panel and the targets have no sites in common".to_owned(),
        (agreeing, disagreeing) => format!(
            "only {agreeing} of the targets' {} sites on chromosome {} match the panel, and {disagreeing} have other alleles",
            matched.classes.len(),
            matched.target.name
        ),
    };
    bail!(
        "{finding}: the targets have {}:{target} and the panel has {}:{nearest}. Check that both use the same genome build and chromosomes",
        matched.target.name,
        contig.chrom
    )
}
