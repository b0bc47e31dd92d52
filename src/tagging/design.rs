//! A design from start to end: constraints, the number of tags, the choice, and what goes with it.

use std::ops::Range;

use super::{
    Companion, DesignInputs, Limit, Pick, Plan, Role, Tag, TagOptions, TagSelector, Tags, accuracy,
    constraints::{Resolved, after_required, resolve},
    evaluate::Trial,
    tags::Companions,
};
use crate::{
    Context, Error, Model, Params, Result,
    data::Sites,
    error::bail,
    params::{parameters, require_within},
};

parameters! {
    /// Where a design stops, beside `count`, and what is reported with it.
    pub struct DesignOptions {
        /// The greatest total cost of the tags.
        budget: Option<f64> = None,
        /// Take the fewest tags that predict held-out samples, of every population, with this r2.
        target_r2: Option<f64> = None,
        /// Report the accuracy on held-out samples; by default only with target_r2 or populations.
        estimate: Option<bool> = None,
        /// The share of the panel's samples that is held out for that, up to 500 samples.
        held_out: f64 = 0.2,
        /// The most substitutes that are listed for each tag.
        substitutes: usize = 0,
    }
}

/// The search for the fewest tags ends when it knows their number to within this share.
const COUNT_PRECISION: f64 = 0.02;

/// Designs an array. `params` has the keys of [`TagOptions`], [`DesignOptions`] and the selector.
pub fn design(
    model: &Model,
    selector: &dyn TagSelector,
    inputs: &DesignInputs,
    params: &Params,
    context: &Context,
) -> Result<Tags> {
    let (options, wanted): (TagOptions, DesignOptions) = (params.parse()?, params.parse()?);
    let stops_otherwise =
        wanted.budget.or(wanted.target_r2).is_some() && params.get("count").is_none();
    if options.count == 0 && !stops_otherwise {
        return Err(Error::usage("give a count of at least 1 tag, a budget or a target_r2"));
    }
    wanted.budget.map_or(Ok(()), |budget| require_within("budget", budget, 1e-9..=1e15))?;
    wanted.target_r2.map_or(Ok(()), |r2| require_within("target_r2", r2, 0.01..=0.9999))?;
    require_within("held_out", wanted.held_out, 0.001..=0.9)?;
    require_within("substitutes", wanted.substitutes, 0..=100)?;

    let Resolved { parts, populations, unmatched } =
        resolve(model.panel(), inputs, &options, &|_, _| true, context)?;
    let count = if options.count == 0 { usize::MAX } else { options.count };
    let limit = after_required(Limit::new(count, wanted.budget.unwrap_or(f64::INFINITY)), &parts)?;
    let mut plan =
        Plan { model, parts: &parts, limit, min_distance_bp: options.min_distance_bp, populations };
    let mut tags = Tags { unmatched, provisional: model.panel().provisional, ..Tags::default() };

    let by_default = plan.populations.is_some() && model.panel().samples().len() > 1;
    if wanted.target_r2.is_some() || wanted.estimate.unwrap_or(by_default) {
        let trial = Trial::new(&plan, wanted.held_out, context)?;
        let quiet = context.without_warnings();
        let measure = |count: usize| {
            let plan = trial.plan(&plan, Limit { count, ..limit });
            let picks = select(selector, &plan, params, &quiet)?;
            Ok((picks.len(), trial.accuracy(&plan, &with_given(&plan, &picks), &quiet)?))
        };
        let (count, accuracy) = match wanted.target_r2 {
            Some(target) => fewest_tags(target, &plan, measure, context)?,
            None => (limit.count, measure(limit.count)?.1),
        };
        (plan.limit.count, tags.accuracy) = (count, accuracy);
    }

    let picks = select(selector, &plan, params, context)?;
    let left = picks
        .iter()
        .fold(plan.limit, |left, (part, pick)| left.after(parts[*part].terms[pick.site].cost));
    if left.count > 0
        && left.cost
            >= parts
                .iter()
                .flat_map(|part| &part.terms)
                .fold(0.0, |most, terms| terms.cost.max(most))
                .into()
    {
        let found = with_given(&plan, &picks)
            .iter()
            .filter(|tag| parts[tag.0].terms[tag.1].role != Role::Existing)
            .count();
        let asked = match wanted.budget {
            None => format!("of the {} asked for", found + left.count),
            Some(budget) => format!("for a budget of {budget}"),
        };
        context.warn(format!("{} finds only {found} useful tags {asked}", selector.name()));
    }
    describe(&plan, &picks, &mut tags, context)?;
    if tags.ranked.is_empty() && wanted.budget.is_some() {
        context.warn("the budget buys no tag");
    }
    let unjudged = tags.accuracy.iter().filter(|row| row.r2.is_nan());
    context.warn_of(
        "populations with too few held-out samples for an r2, which no target covers",
        unjudged.map(|row| row.population.as_str()),
    );
    if wanted.substitutes > 0 {
        tags.substitutes =
            substitutes(&plan, &with_given(&plan, &picks), wanted.substitutes, params, context)?;
    }
    Ok(tags)
}

/// The contig and row of up to `options.count` tags among the sites that are `visible`.
pub(super) fn choose_among(
    model: &Model,
    selector: &dyn TagSelector,
    options: &TagOptions,
    visible: &(dyn Fn(usize, usize) -> bool + Sync),
    params: &Params,
    context: &Context,
) -> Result<Vec<(usize, usize)>> {
    let parts = resolve(model.panel(), &DesignInputs::default(), options, visible, context)?.parts;
    let limit = Limit::new(options.count, f64::INFINITY);
    let plan = Plan {
        model,
        parts: &parts,
        limit,
        min_distance_bp: options.min_distance_bp,
        populations: None,
    };
    let picks = select(selector, &plan, params, context)?;
    if picks.len() < options.count {
        context.warn(format!(
            "{} finds only {} useful tags of the {} asked for",
            selector.name(),
            picks.len(),
            options.count
        ));
    }
    Ok(picks
        .iter()
        .map(|(part, pick)| (parts[*part].contig, parts[*part].rows[pick.site]))
        .collect())
}

/// A selector's picks, once they are known to be candidates.
fn select(
    selector: &dyn TagSelector,
    plan: &Plan,
    params: &Params,
    context: &Context,
) -> Result<Vec<(usize, Pick)>> {
    let picks = selector.select(plan, params, context)?;
    for (part, pick) in &picks {
        let terms = |site: usize| plan.parts.get(*part)?.terms.get(site);
        if terms(pick.site).is_none_or(|terms| terms.role != Role::Candidate)
            || pick.bin.iter().any(|member| terms(member.site).is_none())
        {
            bail!("the tag method {} chose a site that is no candidate", selector.name());
        }
    }
    Ok(picks)
}

/// The part and site of every tag, in the order of the result.
fn with_given(plan: &Plan, picks: &[(usize, Pick)]) -> Vec<(usize, usize)> {
    let given = plan
        .parts
        .iter()
        .enumerate()
        .flat_map(|(index, part)| part.given().map(move |site| (index, site)));
    let mut tags: Vec<_> = given.collect();
    tags.sort_by_key(|&(part, site)| plan.parts[part].terms[site].role != Role::Existing);
    tags.extend(picks.iter().map(|(part, pick)| (*part, pick.site)));
    tags
}

/// The least count whose worst accuracy reaches `target`, with that accuracy. `measure` gives the number
/// of tags that a count yields, and their accuracy.
fn fewest_tags(
    target: f64,
    plan: &Plan,
    measure: impl Fn(usize) -> Result<(usize, Vec<super::HeldOut>)>,
    context: &Context,
) -> Result<(usize, Vec<super::HeldOut>)> {
    let sites: usize = plan.parts.iter().map(|part| part.rows.len()).sum();
    let fewest = usize::from(plan.parts.iter().all(|part| part.given().next().is_none()));
    let (mut count, mut too_few, mut enough) =
        (sites.div_ceil(50).min(plan.limit.count), None, None);
    loop {
        let (found, accuracy) = measure(count)?;
        let worst = accuracy.iter().map(|row| row.r2).fold(f64::INFINITY, f64::min);
        if !worst.is_finite() {
            bail!(
                "the held-out samples vary at no site, so no accuracy can be estimated; raise held_out"
            );
        } else if worst >= target {
            enough = Some((found, accuracy));
        } else if enough.is_none() && (found < count || count == plan.limit.count) {
            context.warn(format!("r2 reaches only {worst:.4} of the target {target}, with the {found} tags that can be chosen"));
            return Ok((found, accuracy));
        } else {
            too_few = Some(count);
        }
        let open: Range<usize> = too_few.map_or(fewest, |count| count + 1)
            ..enough.as_ref().map_or(plan.limit.count.saturating_add(1), |enough| enough.0);
        let step = (COUNT_PRECISION * count as f64) as usize;
        if let Some(enough) = enough.take_if(|_| open.len() <= step) {
            return Ok(enough);
        }
        // The error falls about as the inverse of the count. A guess near a known end teaches little.
        let guess = (count.max(1) as f64 * ((1.0 - worst) / (1.0 - target)).clamp(0.25, 4.0))
            .round() as usize;
        let margin = if too_few.is_some() && enough.is_some() {
            open.len() / 4
        } else {
            step.min(open.len() / 4)
        };
        count = guess.clamp(open.start + margin, open.end - 1 - margin);
    }
}

/// The sites of the panel at these parts and sites of a plan, in this order.
fn sites_at(plan: &Plan, places: &[(usize, usize)], context: &Context) -> Result<Sites> {
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_unstable_by_key(|&index| places[index]);
    let (mut sorted, mut ranks) = (Sites::default(), vec![0; places.len()]);
    for own in order.chunk_by(|&a, &b| places[a].0 == places[b].0) {
        let part = &plan.parts[places[own[0]].0];
        let chunks = &plan.model.panel().contigs()[part.contig].chunks;
        let mut waiting = own.iter().map(|&index| (index, part.rows[places[index].1])).peekable();
        for chunk in chunks.index() {
            if waiting.peek().is_some_and(|next| chunk.rows.contains(&next.1)) {
                let sites = chunks.sites(chunk)?;
                while let Some((index, row)) = waiting.next_if(|next| chunk.rows.contains(&next.1))
                {
                    ranks[index] = sorted.len();
                    sorted.push(sites.get(row - chunk.rows.start));
                }
                context.check()?;
            }
        }
    }
    let mut sites = Sites::default();
    ranks.into_iter().for_each(|rank| sites.push(sorted.get(rank)));
    Ok(sites)
}

/// Fills in the ranked tags and their bins.
fn describe(
    plan: &Plan,
    picks: &[(usize, Pick)],
    tags: &mut Tags,
    context: &Context,
) -> Result<()> {
    let places = with_given(plan, picks);
    let given = places.len() - picks.len();
    for (index, &(part, site)) in places.iter().enumerate() {
        let (part, terms) = (&plan.parts[part], plan.parts[part].terms[site]);
        let contig = &plan.model.panel().contigs()[part.contig];
        let haplotypes = contig.haplotypes() as f64;
        tags.ranked.push(Tag {
            contig: part.contig,
            row: part.rows[site],
            chrom: contig.chrom.clone(),
            maf: (f64::from(terms.maf) * haplotypes).round() / haplotypes,
            gain: index.checked_sub(given).map_or(f64::NAN, |pick| picks[pick].1.gain),
            cost: if terms.role == Role::Existing { 0.0 } else { terms.cost.into() },
            role: terms.role,
        });
    }
    tags.sites = sites_at(plan, &places, context)?;

    let mut members = Vec::new();
    for (tag, (part, pick)) in (given..).zip(picks) {
        for member in &pick.bin {
            let other = if member.could_tag { "alternative" } else { "member" };
            let role = if member.site == pick.site { "tag" } else { other };
            tags.bins.relations.push(Companion { tag, r2: member.r2, role, recovers: f64::NAN });
            members.push((*part, member.site));
        }
    }
    tags.bins.sites = sites_at(plan, &members, context)?;
    Ok(())
}

fn substitutes(
    plan: &Plan,
    tags: &[(usize, usize)],
    count: usize,
    params: &Params,
    context: &Context,
) -> Result<Companions> {
    let mut found = accuracy::substitutes(plan, tags, count, params, context)?;
    let (mut relations, mut places, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for (tag, &(part, own)) in tags.iter().enumerate() {
        for (site, recovers) in found.remove(&(part, own)).unwrap_or_default() {
            pairs.push((
                part,
                [own, site].map(|site| plan.parts[part].rows[site]),
                relations.len(),
            ));
            relations.push(Companion { tag, r2: f64::NAN, role: "", recovers });
            places.push((part, site));
        }
    }
    pairs.sort_unstable();
    for pairs in pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|own| own.chunks(1024)) {
        let mut rows: Vec<_> = pairs.iter().flat_map(|pair| pair.1).collect();
        rows.sort_unstable();
        rows.dedup();
        let contig = &plan.model.panel().contigs()[plan.parts[pairs[0].0].contig];
        let window = contig.window(&rows, context)?;
        for &(_, pair, index) in pairs {
            let [a, b] = pair.map(|row| rows.partition_point(|&other| other < row));
            relations[index].r2 = window.r_squared(a, b).unwrap_or(f64::NAN);
        }
    }
    Ok(Companions { relations, sites: sites_at(plan, &places, context)? })
}
