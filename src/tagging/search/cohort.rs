//! The haplotypes that a search predicts on one contig, with the model that predicts them.

use std::{ops::Range, sync::Arc};

use rand::{RngExt, seq::SliceRandom};

use super::copying::Copying;
use crate::{
    Context, Result,
    data::{BitMatrix, Contig, Window},
    haplotype::HaplotypeModel,
    params::require_within,
    tagging::Plan,
};

/// Sites that are unpacked at the panel's full width at one time.
const LOADED_SITES: usize = 2048;

/// How a cohort is drawn.
#[derive(Clone, Copy)]
pub struct Drawing {
    pub draws: usize,
    /// The most panel haplotypes that a copying model copies.
    pub templates: usize,
    /// A further factor on its rates.
    pub switching: f64,
    pub mutations: bool,
}

pub struct Cohort {
    pub model: Arc<dyn HaplotypeModel>,
    /// The plan's sites, with the templates of a copying model.
    pub window: Window,
    /// One row a site and one column a haplotype. Neighbouring columns make one sample.
    pub alleles: BitMatrix,
    /// The columns of each population.
    pub populations: Vec<Range<usize>>,
    pub copying: Option<Copying>,
}

impl Cohort {
    /// These haplotypes, as one population.
    pub fn new(model: Arc<dyn HaplotypeModel>, window: Window, alleles: BitMatrix) -> Result<Self> {
        let copying =
            model.as_li_stephens().map(|model| Copying::new(model, &window)).transpose()?;
        let populations = std::iter::once(0..alleles.columns()).collect();
        Ok(Self { model, window, alleles, populations, copying })
    }

    /// Haplotypes drawn from the model of one of the plan's parts. Each call draws the same ones, and
    /// each population gets an equal share.
    pub fn drawn(plan: &Plan, part: usize, drawing: Drawing, context: &Context) -> Result<Self> {
        require_within("draws", drawing.draws, 2..=1_000_000)?;
        require_within("templates", drawing.templates, 2..=10_000_000)?;
        let sites = &plan.parts[part];
        let contig = &plan.model.panel().contigs()[sites.contig];
        let mut model = plan.model.fitted(sites.contig, context)?;
        let mut groups = match &plan.populations {
            Some(populations) => populations.haplotypes(contig),
            None => vec![(0..contig.haplotypes()).collect()],
        };
        let copies = model.as_li_stephens().is_some();
        if let Some(whole) = model.as_li_stephens() {
            thin(&mut groups, drawing.templates, context);
            let kept: usize = groups.iter().map(Vec::len).sum();
            let factor = contig.haplotypes() as f64 / kept as f64;
            model = Arc::new(whole.scaled(factor * drawing.switching));
        }
        let window = load(contig, &sites.rows, &groups.concat(), context)?;
        if groups.len() == 1 {
            let alleles = model.sample(&window, drawing.draws, drawing.mutations, context)?;
            return Self::new(model, window, alleles);
        }

        let share = drawing.draws.div_ceil(2 * groups.len()) * 2;
        let panel = window.alleles.transposed()?;
        let (mut drawn, mut first) = (BitMatrix::zeros(0, sites.rows.len())?, 0);
        for (index, group) in (0..).zip(&groups) {
            let own = first..first + group.len();
            first = own.end;
            let context = context.reseeded(context.random("population", index).random());
            drawn.append(&if copies {
                let (rows, positions_cm) = (window.rows.clone(), window.positions_cm.clone());
                let alleles = panel.select_rows(own)?.transposed()?;
                let templates = Window { rows, positions_cm, alleles };
                model.sample(&templates, share, drawing.mutations, &context)?.transposed()?
            } else {
                // Other models draw alike whatever the window holds, so real haplotypes stand in.
                panel.select_rows((0..share).map(|draw| own.start + draw * own.len() / share))?
            })?;
        }
        let populations = (0..groups.len()).map(|group| group * share..(group + 1) * share);
        let alleles = drawn.transposed()?;
        Ok(Self { populations: populations.collect(), ..Self::new(model, window, alleles)? })
    }

    pub fn bytes(&self) -> usize {
        8 * self.alleles.rows() * (self.alleles.stride() + 2 * self.window.alleles.stride() + 3)
    }

    /// Whether two sites split the panel alike.
    pub fn are_twins(&self, a: usize, b: usize) -> bool {
        let panel = &self.window.alleles;
        let (a, b) = (panel.row(a), panel.row(b));
        let differences = || a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones() as usize);
        let opposite = a[0] ^ b[0] == u64::MAX >> (64 - panel.columns().min(64));
        a == b || (opposite && differences().sum::<usize>() == panel.columns())
    }
}

/// Keeps `most` haplotypes at random, shared between the groups as evenly as their sizes allow.
fn thin(groups: &mut [Vec<usize>], mut most: usize, context: &Context) {
    let mut by_size: Vec<_> = groups.iter_mut().collect();
    by_size.sort_by_key(|group| group.len());
    for (waiting, group) in (1..=by_size.len()).rev().zip(by_size) {
        group.shuffle(&mut context.random("templates", waiting as u64));
        group.truncate((most / waiting).max(1));
        group.sort_unstable();
        most = most.saturating_sub(group.len());
    }
}

fn load(contig: &Contig, rows: &[usize], columns: &[usize], context: &Context) -> Result<Window> {
    let pieces = context.map_each(rows.chunks(LOADED_SITES), |rows| {
        let window = contig.window(rows, context)?;
        let chosen = window.alleles.transposed()?.select_rows(columns.iter().copied())?;
        Ok(Window { alleles: chosen.transposed()?, ..window })
    })?;
    Window::joined(columns.len(), pieces)
}
