//! From a designer's lists and settings to the terms of each site, with the checks that they agree.

use super::{
    DesignInputs, ListedSite, TagName, TagOptions,
    inputs::Populations,
    plan::{Limit, Part, Role, Terms},
    tag_set::{Located, locate},
};
use crate::{
    Context, Error, Result,
    data::{BitMatrix, Contig, Panel, Site, complement, may_be_chromosome},
    error::bail,
    params::require_within,
    stats::shared_ones,
};

/// The most sites that a message names.
const NAMED: usize = 20;

/// Weights and costs lie within this factor of 1, so that their products stay finite.
const RANGE: f64 = 1e9;

/// The sites of a design.
pub struct Resolved {
    pub parts: Vec<Part>,
    pub populations: Option<Populations>,
    /// Each listed site that the panel lacks, with the name of its list.
    pub unmatched: Vec<(&'static str, TagName)>,
}

/// What the lists say of one site.
#[derive(Clone, Copy, Default)]
struct Marks {
    included: bool,
    existing: bool,
    excluded: bool,
    offered: bool,
    /// Whether its weight was given for the site itself, and not for a region.
    singled_out: bool,
    weight: Option<f32>,
    cost: Option<f32>,
    score: Option<f32>,
}

/// Only the sites whose contig and row are `visible` take part.
pub fn resolve(
    panel: &Panel,
    inputs: &DesignInputs,
    options: &TagOptions,
    visible: &(dyn Fn(usize, usize) -> bool + Sync),
    context: &Context,
) -> Result<Resolved> {
    let rules = Rules::new(options, inputs)?;
    let populations = inputs
        .populations
        .as_ref()
        .map(|listed| Populations::new(listed, panel, context))
        .transpose()?;
    let [candidates, weights] =
        [&inputs.candidates, &inputs.weights].map(|list| list.as_deref().unwrap_or_default());
    let lists = [
        &inputs.include[..],
        &inputs.existing,
        &inputs.exclude,
        candidates,
        &inputs.assays,
        weights,
    ];
    let unweighted = weights.iter().filter(|site| site.weight.is_none()).count();
    if unweighted > 0 && options.other_weight == 1.0 {
        context.warn(format!(
            "weights: {unweighted} of the {} listed have no weight, and count 1 as all other sites do; give a column weight, or lower other_weight",
            weights.len()
        ));
    }
    let (mut located, mut unmatched) = (Vec::new(), Vec::new());
    for (list, sites) in DesignInputs::LISTS.into_iter().zip(lists) {
        sites.iter().try_for_each(|site| check_numbers(site).map_err(|error| error.at(list)))?;
        let names: Vec<_> = sites.iter().map(|site| &site.name).collect();
        let (found, lacking) = locate(&names, panel, context)?;
        if !lacking.is_empty() {
            let shown = listing(lacking.iter().map(|name| name.to_string()));
            context.warn(format!(
                "{list}: the panel lacks {} of the {} listed: {shown}",
                lacking.len(),
                names.len()
            ));
        }
        unmatched.extend(lacking.into_iter().map(|name| (list, name.clone())));
        located.push((list, sites, found));
    }

    let (mut parts, mut conflicts, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    for (index, contig) in panel.contigs().iter().enumerate() {
        let marks = marks(index, contig, &located);
        let probes = places_of_existing(&unmatched, contig);
        let is_crowded = |position_bp: u32| {
            let far = |probe: &u32| probe.abs_diff(position_bp) >= options.min_distance_bp;
            let next = probes.partition_point(|probe| *probe < position_bp && far(probe));
            probes.get(next).is_some_and(|probe| !far(probe))
        };
        let groups =
            populations.as_ref().map(|populations| masks(populations, contig)).transpose()?;
        let pieces = context.map_each(contig.chunks.index(), |chunk| {
            let block = contig.chunks.block(chunk)?;
            let (mut piece, mut row_bits) = (Vec::new(), vec![0; contig.haplotypes().div_ceil(64)]);
            for (offset, row) in
                chunk.rows.clone().enumerate().filter(|&(_, row)| visible(index, row))
            {
                let maf =
                    block.calls.alleles.minor_count(offset) as f64 / contig.haplotypes() as f64;
                let commonest = groups.as_ref().filter(|_| maf > 0.0).map_or(maf, |groups| {
                    block.calls.alleles.unpack(offset, &mut row_bits);
                    highest_frequency(&row_bits, groups)
                });
                let (site, marks) =
                    (block.sites.get(offset), marks.get(row).copied().unwrap_or_default());
                let mut terms = rules.terms(site, marks, maf, commonest);
                if terms.role == Role::Candidate && is_crowded(site.position_bp) {
                    terms.role = Role::Barred;
                }
                if terms.role != Role::Barred || terms.weight > 0.0 {
                    let named = marks.included || marks.existing;
                    piece.push((
                        row,
                        site.position_bp,
                        terms,
                        named.then(|| (label(contig, site), marks)),
                    ));
                }
            }
            Ok(piece)
        })?;
        let (mut part, mut given) = (Part { contig: index, ..Part::default() }, Vec::new());
        for (row, position_bp, terms, named) in pieces.into_iter().flatten() {
            part.rows.push(row);
            part.positions_bp.push(position_bp);
            part.terms.push(terms);
            if let Some((label, marks)) = named {
                if let Some(cause) = rules.objection(marks) {
                    let notes = if marks.existing { &mut kept } else { &mut conflicts };
                    notes.push(format!("{label} {cause}"));
                }
                given.push((label, position_bp, terms.role));
            }
        }
        for (index, (label, position_bp, role)) in given.iter().enumerate() {
            let mut near = given[..index]
                .iter()
                .rev()
                .take_while(|other| position_bp - other.1 < options.min_distance_bp);
            if let Some(other) = near.find(|other| [other.2, *role].contains(&Role::Required)) {
                conflicts.push(format!(
                    "{} and {label} are {} bp apart, less than min_distance_bp",
                    other.0,
                    position_bp - other.1
                ));
            }
        }
        if !part.rows.is_empty() {
            parts.push(part);
        }
    }
    if !conflicts.is_empty() {
        bail!(
            "sites that must be included conflict with other constraints: {}",
            listing(conflicts.into_iter())
        );
    } else if !kept.is_empty() {
        context.warn(format!(
            "existing sites stay on the array, though {}",
            listing(kept.into_iter())
        ));
    }
    let any = |test: fn(&Terms) -> bool| parts.iter().flat_map(|part| &part.terms).any(test);
    if !any(|terms| terms.weight > 0.0) {
        let or_weights = if inputs.weights.is_some() { " and has a weight above 0" } else { "" };
        bail!(
            "no site of the panel varies with a minor allele frequency of at least {}{or_weights}; lower min_maf",
            rules.target_maf
        );
    } else if !any(|terms| terms.role != Role::Barred) {
        bail!(
            "no site can be a tag: each is excluded, not among the candidates, under min_score, or rarer than {}",
            rules.candidate_maf
        );
    }
    Ok(Resolved { parts, populations, unmatched })
}

/// The rising positions on a contig of the existing tags that the panel lacks.
fn places_of_existing(unmatched: &[(&str, TagName)], contig: &Contig) -> Vec<u32> {
    let place = |own: &(&str, TagName)| match own {
        ("existing", TagName::Position { chrom, position_bp, .. }) => {
            may_be_chromosome(&contig.chrom, chrom).then_some(*position_bp)
        }
        _ => None,
    };
    let mut places: Vec<_> = unmatched.iter().filter_map(place).collect();
    places.sort_unstable();
    places
}

/// What the required tags leave of a budget.
pub fn after_required(limit: Limit, parts: &[Part]) -> Result<Limit> {
    let required =
        parts.iter().flat_map(|part| &part.terms).filter(|terms| terms.role == Role::Required);
    let (count, cost) =
        required.clone().fold((0, 0.0), |sum, terms| (sum.0 + 1, sum.1 + f64::from(terms.cost)));
    if count > limit.count {
        bail!(
            "{count} sites must be included, but count is {}; raise it, or list them as existing",
            limit.count
        );
    } else if cost > limit.cost {
        bail!(
            "the {count} sites that must be included cost {cost:.2}, but budget is {:.2}",
            limit.cost
        );
    }
    Ok(required.fold(limit, |left, terms| left.after(terms.cost)))
}

struct Rules<'a> {
    options: &'a TagOptions,
    candidate_maf: f64,
    target_maf: f64,
    other_weight: f32,
    other_score: f32,
    all_are_offered: bool,
}

impl<'a> Rules<'a> {
    fn new(options: &'a TagOptions, inputs: &DesignInputs) -> Result<Self> {
        let [candidate_maf, target_maf] =
            [options.candidate_maf, options.target_maf].map(|own| own.unwrap_or(options.min_maf));
        require_within("min_maf", options.min_maf, 0.0..=0.5)?;
        require_within("candidate_maf", candidate_maf, 0.0..=0.5)?;
        require_within("target_maf", target_maf, 0.0..=0.5)?;
        require_within("ambiguous_cost", options.ambiguous_cost, 0.001..=1000.0)?;
        require_within("failure_rate", options.failure_rate, 0.0..=0.9)?;
        require_within("other_weight", options.other_weight, 0.0..=RANGE)?;
        // A threshold is meant to keep out whatever is not known to reach it.
        let is_screened =
            options.min_score > 0.0 && inputs.assays.iter().any(|site| site.score.is_some());
        let other_score = options.other_score.unwrap_or(if is_screened { 0.0 } else { 1.0 });
        require_within("other_score", other_score, 0.0..=1.0)?;
        require_within("min_score", options.min_score, 0.0..=2.0)?;
        let (other_weight, all_are_offered) =
            (options.other_weight as f32, inputs.candidates.is_none());
        Ok(Self {
            options,
            candidate_maf,
            target_maf,
            other_weight,
            other_score: other_score as f32,
            all_are_offered,
        })
    }

    fn score(&self, marks: Marks) -> f32 {
        marks.score.unwrap_or(if marks.included || marks.existing { 1.0 } else { self.other_score })
    }

    /// Why a site cannot be chosen, apart from its frequency.
    fn objection(&self, marks: Marks) -> Option<&'static str> {
        let poor = self.score(marks) == 0.0 || self.score(marks) < self.options.min_score as f32;
        marks
            .excluded
            .then_some("is excluded")
            .or(poor.then_some("has a score of 0 or under min_score"))
    }

    /// `commonest` is the highest minor allele frequency in any population.
    fn terms(&self, site: Site, marks: Marks, maf: f64, commonest: f64) -> Terms {
        let reaches = |threshold: f64| commonest > 0.0 && commonest >= threshold;
        let offered = (self.all_are_offered || marks.offered) && self.objection(marks).is_none();
        let role = if marks.existing {
            Role::Existing
        } else if marks.included {
            Role::Required
        } else if offered && reaches(self.candidate_maf) {
            Role::Candidate
        } else {
            Role::Barred
        };
        let is_target = reaches(if marks.singled_out { 0.0 } else { self.target_maf });
        let ambiguous = complement(site.reference) == Some(site.alternate);
        Terms {
            role,
            maf: maf as f32,
            weight: if is_target { marks.weight.unwrap_or(self.other_weight) } else { 0.0 },
            cost: marks.cost.unwrap_or(if ambiguous {
                self.options.ambiguous_cost as f32
            } else {
                1.0
            }),
            success: self.score(marks).min(1.0) * (1.0 - self.options.failure_rate as f32),
        }
    }
}

fn check_numbers(site: &ListedSite) -> Result<()> {
    let ranges = [
        ("weight", site.weight, 0.0..=RANGE),
        ("cost", site.cost, 1.0 / RANGE..=RANGE),
        ("score", site.score, 0.0..=2.0),
    ];
    for (what, value, range) in ranges {
        if let Some(value) = value.filter(|value| !range.contains(value)) {
            let rule = match what {
                "weight" => "from 0 to 1e9",
                "cost" => "above 0 and at most 1e9; list a site that is free as existing",
                _ => "the chance that the assay works, from 0 to 1",
            };
            return Err(Error::input(format!(
                "the {what} of {} is {value}, but must be {rule}",
                site.name
            )));
        }
    }
    Ok(())
}

/// The marks of each site of a contig, or none if nothing is listed. What is said of a site itself
/// holds over what is said of its region; otherwise the later line holds.
fn marks(
    index: usize,
    contig: &Contig,
    lists: &[(&str, &[ListedSite], Vec<Located>)],
) -> Vec<Marks> {
    let mut all = Vec::new();
    for (list, sites, found) in lists {
        for regions in [true, false] {
            for Located { name, rows, .. } in found.iter().filter(|found| found.contig == index) {
                let ListedSite { name, weight, cost, score } = &sites[*name];
                if matches!(name, TagName::Region(region) if region.range_bp.len() > 1) != regions {
                    continue;
                }
                all.resize(contig.chunks.rows(), Marks::default());
                for marks in &mut all[rows.clone()] {
                    match *list {
                        "include" => marks.included = true,
                        "existing" => marks.existing = true,
                        "exclude" => marks.excluded = true,
                        "candidates" => marks.offered = true,
                        "weights" => {
                            (marks.weight, marks.singled_out) =
                                (Some(weight.unwrap_or(1.0) as f32), !regions)
                        }
                        _ => {
                            marks.cost = cost.map(|cost| cost as f32).or(marks.cost);
                            marks.score = score.map(|score| score as f32).or(marks.score);
                        }
                    }
                }
            }
        }
    }
    all
}

/// One row for each population, set at its haplotypes, and their number.
fn masks(populations: &Populations, contig: &Contig) -> Result<(BitMatrix, Vec<usize>)> {
    let groups = populations.haplotypes(contig);
    let mut masks = BitMatrix::zeros(groups.len(), contig.haplotypes())?;
    for (group, columns) in groups.iter().enumerate() {
        columns.iter().for_each(|&column| masks.set(group, column, true));
    }
    Ok((masks, groups.iter().map(Vec::len).collect()))
}

/// The highest minor allele frequency in any population, or in all of them together.
fn highest_frequency(alleles: &[u64], (masks, sizes): &(BitMatrix, Vec<usize>)) -> f64 {
    let minor = |alt: usize, size: usize| alt.min(size - alt) as f64 / size as f64;
    let (mut highest, mut total) = (0.0, 0);
    for (group, &size) in sizes.iter().enumerate() {
        let alt = shared_ones(alleles, masks.row(group));
        (highest, total) = (minor(alt, size).max(highest), total + alt);
    }
    minor(total, sizes.iter().sum()).max(highest)
}

fn label(contig: &Contig, site: Site) -> String {
    let place = format!("{}:{}", contig.chrom, site.position_bp);
    if site.id == "." { place } else { format!("{} ({place})", site.id) }
}

fn listing(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(NAMED);
    let shown = items.take(NAMED).collect::<Vec<_>>().join("; ");
    if more > 0 { format!("{shown}; and {more} more") } else { shown }
}
