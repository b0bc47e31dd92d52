//! From the templates that targets copy to their dosages at untyped sites.
//!
//! Within a gap a haplotype copies one template throughout; or it switches, and a site then has
//! the template from the left, the one from the right, or one between them that no typed site sees.
//! This is the model's exact posterior, not an interpolation.
//!
//! The targets of a gap are indexed by template, so a site costs only as much as there are targets
//! that copy a carrier of its minor allele.

use fearless_simd::Level;

use super::merge::Merged;
use crate::data::{PackedRows, Row, ones, set_bit};

/// A template that a haplotype may copy in a gap.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub struct Copied {
    class: u32,
    /// The three parts of [`Strongest`](super::kernel::Strongest), in 65,535ths.
    parts: [u16; 3],
}

impl Copied {
    #[inline]
    pub fn new(class: u32, parts: [f32; 3]) -> Self {
        Self { class, parts: parts.map(|part| (part * 65535.0 + 0.5) as u16) }
    }
}

/// The templates of one haplotype in consecutive gaps.
#[derive(Clone, Default)]
pub struct Copying {
    copied: Vec<Copied>,
    ends: Vec<u32>,
}

impl Copying {
    #[inline]
    pub fn push_gap(&mut self, copied: impl Iterator<Item = Copied>) {
        self.copied.extend(copied);
        self.ends.push(self.copied.len() as u32);
    }

    /// A copy without spare capacity, since a window holds one for every haplotype.
    pub fn finished(self) -> Self {
        self.clone()
    }

    fn gap(&self, gap: usize) -> &[Copied] {
        let start = gap.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.copied[start as usize..self.ends[gap] as usize]
    }
}

/// The targets that copy each class of templates in one gap.
pub struct Index<'a> {
    templates: &'a Merged,
    /// The haplotypes of class `c` are `members[member_starts[c]..member_starts[c + 1]]`.
    members: &'a [u32],
    member_starts: &'a [u32],
    /// The classes that some target copies, and their haplotypes as bits.
    used: Vec<u32>,
    used_haplotypes: Vec<u64>,
    /// For each class, its range of `copiers`.
    spans: Vec<[u32; 2]>,
    copiers: Vec<(u32, [f32; 3])>,
    /// For each target, its probability of a switch, and whether it has no template at all.
    switched: Vec<f32>,
    uninformed: Vec<usize>,
    /// The carriers of the current site in each class, and the classes that have any.
    carriers: Vec<u32>,
    carrying: Vec<u32>,
}

impl<'a> Index<'a> {
    pub fn new(templates: &'a Merged, _simd: Level) -> Self {
        Self {
            templates,
            members: &templates.members,
            member_starts: &templates.member_starts,
            used: Vec::new(),
            used_haplotypes: vec![0; templates.class_of.len().div_ceil(64)],
            spans: vec![[0; 2]; templates.len()],
            copiers: Vec::new(),
            switched: Vec::new(),
            uninformed: Vec::new(),
            carriers: vec![0; templates.len()],
            carrying: Vec::new(),
        }
    }

    /// Indexes one gap of every target.
    pub fn load(&mut self, targets: &[Copying], gap: usize) {
        self.used.drain(..).for_each(|class| self.spans[class as usize] = [0; 2]);
        for copied in targets.iter().flat_map(|target| target.gap(gap)) {
            let count = &mut self.spans[copied.class as usize][1];
            if *count == 0 {
                self.used.push(copied.class);
            }
            *count += 1;
        }
        let mut end = 0;
        self.used_haplotypes.fill(0);
        for class in self.used.iter().map(|&class| class as usize) {
            end += std::mem::replace(&mut self.spans[class], [end; 2])[1];
            let members = &self.members[self.member_starts[class] as usize..self.member_starts[class + 1] as usize];
            members.iter().for_each(|&member| set_bit(&mut self.used_haplotypes, member as usize, true));
        }
        self.copiers.resize(end as usize, (0, [0.0; 3]));
        self.switched.clear();
        self.uninformed.clear();
        for (target, copying) in targets.iter().enumerate() {
            let mut unbroken = 0;
            for &Copied { class, parts } in copying.gap(gap) {
                let next = &mut self.spans[class as usize][1];
                self.copiers[*next as usize] = (target as u32, parts.map(f32::from));
                *next += 1;
                unbroken += u32::from(parts[0]);
            }
            self.switched.push((1.0 - unbroken as f32 / 65535.0).max(0.0));
            if copying.gap(gap).is_empty() {
                self.uninformed.push(target);
            }
        }
    }

    /// The ALT dosage of each target at a site of the loaded gap. `distances` are the expected
    /// switches from the site to the typed site on each side.
    pub fn dosages(&mut self, rows: &PackedRows, site: usize, distances: [f64; 2], dosages: &mut [f32]) {
        let [from_left, from_right, unseen] = shares_after_a_switch(distances);
        let frequency = rows.minor_count(site) as f32 / rows.width() as f32;
        dosages.iter_mut().zip(&self.switched).for_each(|(dosage, switched)| *dosage = switched * unseen * frequency);
        self.uninformed.iter().for_each(|&target| dosages[target] = frequency);

        let count = |haplotype: usize| {
            let class = self.templates.class_of[haplotype];
            let carriers = &mut self.carriers[class as usize];
            if *carriers == 0 {
                self.carrying.push(class);
            }
            *carriers += 1;
        };
        match rows.row(site) {
            Row::Sparse(carriers) => carriers.iter().map(|&carrier| carrier as usize).for_each(count),
            Row::Dense(words) => {
                let flip = if rows.mostly_ones(site) { u64::MAX } else { 0 };
                ones(words.iter().zip(&self.used_haplotypes).map(|(word, used)| (word ^ flip) & used)).for_each(count);
            }
        }
        for class in self.carrying.drain(..).map(|class| class as usize) {
            let share = std::mem::take(&mut self.carriers[class]) as f32 / (self.templates.sizes[class] as f32 * 65535.0);
            let factors = [share, share * from_left, share * from_right];
            let [start, end] = self.spans[class];
            for &(target, parts) in &self.copiers[start as usize..end as usize] {
                dosages[target as usize] += parts[0] * factors[0] + (parts[1] * factors[1] + parts[2] * factors[2]);
            }
        }
        if rows.mostly_ones(site) {
            dosages.iter_mut().for_each(|dosage| *dosage = (1.0 - *dosage).max(0.0));
        } else {
            dosages.iter_mut().for_each(|dosage| *dosage = dosage.min(1.0));
        }
    }
}

/// Given a switch in a gap, the probability that all switches are right of the site, that all are
/// left of it, and that there are some on both sides.
fn shares_after_a_switch(distances: [f64; 2]) -> [f32; 3] {
    let [left, right] = distances.map(|distance| -libm::expm1(-distance) + 1e-15);
    let ways = [(1.0 - left) * right, left * (1.0 - right), left * right].map(|way| way.max(0.0));
    ways.map(|way| (way / ways.iter().sum::<f64>()) as f32)
}
