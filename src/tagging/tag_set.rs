//! Tags named in a user's list.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::{
    Context, Result,
    data::{Panel, Site, may_be_chromosome},
    error::bail,
};

/// How a list refers to a site of the panel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TagName {
    /// By its id, such as an rs number.
    Id(String),
    /// By its place.
    Position {
        /// The chromosome.
        chrom: String,
        /// The position.
        position_bp: u32,
        /// REF and ALT, in either order. Without them, every site at the position is meant.
        alleles: Option<[String; 2]>,
    },
}

impl From<&str> for TagName {
    /// Reads `chrom:pos` and `chrom:pos:ref:alt` as places, and anything else as an id.
    fn from(text: &str) -> Self {
        let place = |chrom: &str, position: &str, alleles| {
            Some(Self::Position {
                chrom: chrom.to_owned(),
                position_bp: position.replace(',', "").parse().ok()?,
                alleles,
            })
        };
        let place = match text.splitn(4, ':').collect::<Vec<_>>()[..] {
            [chrom, position] => place(chrom, position, None),
            [chrom, position, reference, alternate] => {
                place(chrom, position, Some([reference.to_owned(), alternate.to_owned()]))
            }
            _ => None,
        };
        place.unwrap_or_else(|| Self::Id(text.to_owned()))
    }
}

impl fmt::Display for TagName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Id(id) => write!(out, "{id}"),
            Self::Position { chrom, position_bp, alleles: None } => {
                write!(out, "{chrom}:{position_bp}")
            }
            Self::Position { chrom, position_bp, alleles: Some([a, b]) } => {
                write!(out, "{chrom}:{position_bp}:{a}:{b}")
            }
        }
    }
}

/// The contig and row of the panel's sites of these names, in the order of the names. Names that
/// the panel lacks are counted in a warning.
pub(super) fn find_tags(
    names: &[TagName],
    panel: &Panel,
    context: &Context,
) -> Result<Vec<(usize, usize)>> {
    let (mut by_id, mut by_position) =
        (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
    for (index, name) in names.iter().enumerate() {
        match name {
            TagName::Id(id) => by_id.entry(id.to_ascii_lowercase()).or_default().push(index),
            TagName::Position { position_bp, .. } => {
                by_position.entry(*position_bp).or_default().push(index)
            }
        }
    }
    by_id.remove(".");
    let fits = |name: &TagName, on: &str, site: Site| match name {
        TagName::Id(_) => true,
        TagName::Position { chrom, alleles, .. } => {
            let has = |alleles: &[String; 2], allele: &str| {
                alleles.iter().any(|own| own.eq_ignore_ascii_case(allele))
            };
            may_be_chromosome(on, chrom)
                && alleles
                    .as_ref()
                    .is_none_or(|own| has(own, site.reference) && has(own, site.alternate))
        }
    };
    let (mut sites, mut found) = (Vec::new(), vec![false; names.len()]);
    for (index, contig) in panel.contigs().iter().enumerate() {
        for chunk in contig.chunks.index() {
            context.check()?;
            for (row, site) in chunk.rows.clone().zip(contig.chunks.sites(chunk)?.iter()) {
                let ids = site
                    .id
                    .split(';')
                    .filter(|_| !by_id.is_empty())
                    .filter_map(|id| by_id.get(&id.to_ascii_lowercase()));
                for &name in ids.chain(by_position.get(&site.position_bp)).flatten() {
                    if fits(&names[name], &contig.chrom, site) {
                        found[name] = true;
                        sites.push((name, (index, row)));
                    }
                }
            }
        }
    }
    let lacking: Vec<_> =
        names.iter().zip(found).filter(|(_, found)| !found).map(|(name, _)| name).collect();
    match lacking.first() {
        None if names.is_empty() => bail!("the list of tags is empty"),
        Some(first) if sites.is_empty() => {
            bail!("the panel has none of the {} tags, such as {first}", names.len())
        }
        Some(first) => context.warn(format!(
            "the panel lacks {} of the {} tags, such as {first}",
            lacking.len(),
            names.len()
        )),
        None => {}
    }
    sites.sort_unstable();
    let mut seen = rustc_hash::FxHashSet::default();
    Ok(sites.into_iter().map(|(_, site)| site).filter(|&site| seen.insert(site)).collect())
}
