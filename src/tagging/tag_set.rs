//! Tags named in a user's list.

use std::{fmt, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Context, Result,
    data::{Panel, Region, Site, complement, may_be_chromosome},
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
        /// REF and ALT, in either order and on either strand. Without them, every site at the position is meant.
        alleles: Option<[String; 2]>,
        /// Its id, which holds over the place if the panel has it elsewhere.
        id: Option<String>,
    },
    /// By a stretch that it lies in, with every other site there.
    Region(Region),
}

impl From<&str> for TagName {
    /// Reads `chrom:pos` and `chrom:pos:ref:alt` as places, `chrom:start-end` as a region, and anything else as an id.
    fn from(text: &str) -> Self {
        let place = |chrom: &str, position: &str, alleles| {
            Some(Self::Position {
                chrom: chrom.to_owned(),
                position_bp: position.replace(',', "").parse().ok()?,
                alleles,
                id: None,
            })
        };
        let place = match text.splitn(4, ':').collect::<Vec<_>>()[..] {
            [_, span] if span.contains('-') => text.parse().ok().map(Self::Region),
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
            Self::Region(region) => write!(out, "{region}"),
            Self::Position { chrom, position_bp, alleles: None, .. } => {
                write!(out, "{chrom}:{position_bp}")
            }
            Self::Position { chrom, position_bp, alleles: Some([a, b]), .. } => {
                write!(out, "{chrom}:{position_bp}:{a}:{b}")
            }
        }
    }
}

/// Sites of one contig that a name refers to.
pub(super) struct Located {
    /// The index of the name.
    pub name: usize,
    pub contig: usize,
    pub rows: Range<usize>,
}

/// The panel's sites of these names, in the order of the names, and the names that have none.
pub(super) fn locate<'a>(
    names: &[&'a TagName],
    panel: &Panel,
    context: &Context,
) -> Result<(Vec<Located>, Vec<&'a TagName>)> {
    let mut regions = Vec::new();
    let (mut by_id, mut by_position) =
        (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
    for (index, name) in names.iter().enumerate() {
        match name {
            TagName::Id(id) => by_id.entry(id.to_ascii_lowercase()).or_default().push(index),
            TagName::Position { position_bp, id, .. } => {
                id.iter()
                    .for_each(|id| by_id.entry(id.to_ascii_lowercase()).or_default().push(index));
                by_position.entry(*position_bp).or_default().push(index)
            }
            TagName::Region(region) => regions.push((index, region)),
        }
    }
    by_id.remove(".");
    let fits = |name: &TagName, on: &str, site: Site| {
        let TagName::Position { chrom, position_bp, alleles, .. } = name else { return true };
        let has = |allele: Option<&str>| {
            alleles
                .iter()
                .flatten()
                .any(|own| allele.is_some_and(|allele| own.eq_ignore_ascii_case(allele)))
        };
        let bases = [site.reference, site.alternate];
        may_be_chromosome(on, chrom)
            && *position_bp == site.position_bp
            && (alleles.is_none()
                || bases.map(Some).into_iter().all(has)
                || bases.map(complement).into_iter().all(has))
    };
    // The sites that have a name's id but not its place, and the names whose id and place agree.
    let (mut elsewhere, mut confirmed) = (Vec::new(), vec![false; names.len()]);
    let mut located = Vec::new();
    for (index, contig) in panel.contigs().iter().enumerate().filter(|_| !names.is_empty()) {
        let mut positions = Vec::new();
        for chunk in contig.chunks.index() {
            context.check()?;
            for (row, site) in chunk.rows.clone().zip(contig.chunks.sites(chunk)?.iter()) {
                let ids = site
                    .id
                    .split(';')
                    .filter(|_| !by_id.is_empty())
                    .filter_map(|id| by_id.get(&id.to_ascii_lowercase()));
                let found = |name: usize| Located { name, contig: index, rows: row..row + 1 };
                for &name in ids.flatten() {
                    match names[name] {
                        TagName::Id(_) => located.push(found(name)),
                        own if fits(own, &contig.chrom, site) => confirmed[name] = true,
                        _ => elsewhere.push(found(name)),
                    }
                }
                let here = by_position.get(&site.position_bp).into_iter().flatten();
                located.extend(
                    here.filter(|&&name| fits(names[name], &contig.chrom, site))
                        .map(|&name| found(name)),
                );
                positions.push(site.position_bp);
            }
        }
        for &(name, Region { chrom, range_bp }) in &regions {
            if may_be_chromosome(&contig.chrom, chrom) {
                let [start, end] = [range_bp.start, range_bp.end]
                    .map(|bound| positions.partition_point(|&bp| bp < bound));
                located.extend((start < end).then_some(Located {
                    name,
                    contig: index,
                    rows: start..end,
                }));
            }
        }
    }
    elsewhere.retain(|found| !confirmed[found.name]);
    if let Some(first) = elsewhere.first() {
        let moved: FxHashSet<_> = elsewhere.iter().map(|found| found.name).collect();
        // In a list of another genome build, a place that no id confirms is some other site's.
        let other_build = moved.len() > confirmed.iter().filter(|&&own| own).count();
        let is_place =
            |name: usize| matches!(names[name], TagName::Position { .. }) && !confirmed[name];
        located
            .retain(|found| !(moved.contains(&found.name) || other_build && is_place(found.name)));
        context.warn(format!(
            "{} listed sites, such as that at {}, have another place or other alleles in the panel, and go by their ids{}",
            moved.len(),
            names[first.name],
            if other_build { "; the list seems to be of another genome build, so its places are not used" } else { "" }
        ));
        located.append(&mut elsewhere);
    }
    located.sort_by_key(|found| found.name);
    let is_lacking = |name: &usize| located.binary_search_by_key(name, |found| found.name).is_err();
    let lacking = (0..names.len()).filter(is_lacking).map(|name| names[name]).collect();
    Ok((located, lacking))
}

/// The contig and row of the panel's sites of these names, in the order of the names. Names that
/// the panel lacks are counted in a warning.
pub(super) fn find_tags(
    names: &[TagName],
    panel: &Panel,
    context: &Context,
) -> Result<Vec<(usize, usize)>> {
    let (sites, lacking) = locate(&names.iter().collect::<Vec<_>>(), panel, context)?;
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
    let mut seen = FxHashSet::default();
    Ok(sites
        .into_iter()
        .flat_map(|found| found.rows.map(move |row| (found.contig, row)))
        .filter(|&site| seen.insert(site))
        .collect())
}
