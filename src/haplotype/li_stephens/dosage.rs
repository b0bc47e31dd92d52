//! From the templates that targets copy to their dosages at untyped sites.
//!
//! Within a gap a haplotype copies one template throughout; or it switches, and a site then has
//! the template from the left, the one from the right, or one between them that no typed site sees.
//! This is the model's exact posterior, not an interpolation.
//!
//! The targets of a gap are indexed by template, so a site costs only as much as there are targets
//! that copy a carrier of its minor allele.

use fearless_simd::{Level, dispatch};

use super::{merge::Merged, track::CUTOFF};
use crate::data::{PackedRows, Row, ones, set_bit};

/// A template that a haplotype may copy in a gap.
#[derive(Clone, Copy)]
struct Copied {
    /// From the class before it in the gap. These are most of a prediction's memory, so they are small.
    step: u16,
    /// The three parts of [`Strongest`](super::kernel::Strongest), in 65,535ths.
    parts: [u16; 3],
}

/// The class and the parts of each template of a gap.
#[inline(always)]
fn classed(gap: &[Copied]) -> impl Iterator<Item = (usize, [u16; 3])> {
    let mut class = 0;
    gap.iter().map(move |copied| {
        class += usize::from(copied.step);
        (class, copied.parts)
    })
}

/// The templates of one haplotype in consecutive gaps.
#[derive(Clone, Default)]
pub struct Copying {
    copied: Vec<Copied>,
    ends: Vec<u32>,
}

impl Copying {
    /// Adds a gap with these states and their parts. The states must rise, and so must their `classes`.
    #[inline]
    pub fn push_gap(&mut self, states: &[(u32, [f32; 3])], classes: &[u32]) {
        let mut last = 0;
        for &(state, [unbroken, left, right]) in states {
            let class = classes[state as usize];
            let mut step = class - std::mem::replace(&mut last, class);
            while step > u16::MAX.into() {
                self.copied.push(Copied { step: u16::MAX, parts: [0; 3] });
                step -= u32::from(u16::MAX);
            }
            // Adding 2²³ rounds, and leaves the whole number in the low bits; a cast is several times slower.
            let whole = |part: f32| (part.min(1.0) * 65535.0 + 8_388_608.0).to_bits() as u16;
            let parts = [whole(unbroken), whole(left), whole(right)];
            self.copied.push(Copied { step: step as u16, parts });
        }
        self.ends.push(self.copied.len() as u32);
    }

    pub fn clear(&mut self) {
        self.copied.clear();
        self.ends.clear();
    }

    fn gap(&self, gap: usize) -> &[Copied] {
        let start = gap.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.copied[start as usize..self.ends[gap] as usize]
    }
}

/// Gathers the strongest states of one haplotype under several phasings.
#[derive(Default)]
pub struct Averager {
    gaps: Vec<Vec<(u32, [f32; 3])>>,
    copying: Copying,
}

impl Averager {
    pub fn begin(&mut self, gaps: usize) {
        self.gaps.resize_with(gaps, Vec::new);
    }

    pub fn add(&mut self, gap: usize, states: &[(u32, [f32; 3])]) {
        self.gaps[gap].extend_from_slice(states);
    }

    /// The mean over `phasings` of what was added, which is then forgotten.
    pub fn mean(&mut self, phasings: usize, classes: &[u32]) -> Copying {
        let (mut sums, mut seen) =
            (vec![[0.0; 3]; classes.len()], vec![0; classes.len().div_ceil(64)]);
        let mut means = vec![(0, [0.0; 3]); classes.len()];
        let plus = |a: [f32; 3], b: [f32; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
        let strength = |[unbroken, left, right]: [f32; 3]| unbroken + 0.5 * (left + right);
        self.copying.clear();
        for gathered in &mut self.gaps {
            for (state, parts) in gathered.drain(..) {
                sums[state as usize] = plus(sums[state as usize], parts);
                set_bit(&mut seen, state as usize, true);
            }
            let (mut all, mut peak, mut found) = ([f32::MIN_POSITIVE; 3], 0.0_f32, 0);
            ones(seen.iter_mut().map(std::mem::take)).for_each(|state| {
                let parts = std::mem::take(&mut sums[state]);
                (all, peak) = (plus(all, parts), peak.max(strength(parts)));
                (means[found], found) = ((state as u32, parts), found + 1);
            });
            // As in a single phasing, weak states give way to the others, or they would pile up.
            // Which they are is hard to predict, so there is no branch.
            let mut strong = 0;
            for index in 0..found {
                let mean = means[index];
                means[strong] = mean;
                strong += usize::from(strength(mean.1) > CUTOFF * peak);
            }
            let means = &mut means[..strong];
            let kept = means.iter().fold([f32::MIN_POSITIVE; 3], |sum, mean| plus(sum, mean.1));
            let factors = [0, 1, 2].map(|part| all[part] / kept[part] / phasings as f32);
            for (_, parts) in &mut *means {
                *parts = [0, 1, 2].map(|part| parts[part] * factors[part]);
            }
            self.copying.push_gap(means, classes);
        }
        self.copying.clone()
    }
}

/// The targets that copy each class of templates in one gap.
pub struct Index<'a> {
    templates: &'a Merged,
    targets: &'a [Copying],
    simd: Level,
    first_gap: usize,
    loaded_gap: Option<usize>,
    singleton_excess: f32,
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
    /// `targets` begin at `first_gap`.
    pub fn new(
        templates: &'a Merged,
        targets: &'a [Copying],
        first_gap: usize,
        singleton_excess: f32,
        simd: Level,
    ) -> Self {
        Self {
            simd,
            templates,
            targets,
            first_gap,
            loaded_gap: None,
            singleton_excess,
            used: Vec::new(),
            used_haplotypes: vec![0; templates.class_of.len().div_ceil(64)],
            spans: vec![[0; 2]; templates.len() + 1],
            copiers: Vec::new(),
            switched: Vec::new(),
            uninformed: Vec::new(),
            carriers: vec![0; templates.len() + 1],
            carrying: vec![0; templates.len() + 2],
        }
    }

    /// Indexes one gap of every target.
    fn load(&mut self, gap: usize) {
        // With thousands of targets each read misses the cache; in loops this plain the misses overlap.
        let of_targets: Vec<_> = self.targets.iter().map(|target| target.gap(gap)).collect();
        let all = of_targets.concat();
        let mut rest = &all[..];
        let own = |gap: &&[Copied]| rest.split_off(..gap.len()).unwrap_or_default();
        let of_targets = Vec::from_iter(of_targets.iter().map(own));
        let spans = &mut self.spans[..];
        self.used.iter().for_each(|&class| spans[class as usize] = [0; 2]);
        // Without branches: whether a class is new here is hard to predict.
        self.used.resize(spans.len().min(all.len()) + 1, 0);
        let (used, mut classes) = (&mut self.used[..], 0);
        for own in &of_targets {
            for (class, _) in classed(own) {
                let count = &mut spans[class][1];
                used[classes] = class as u32;
                classes += usize::from(*count == 0);
                *count += 1;
            }
        }
        self.used.truncate(classes);
        let mut end = 0;
        self.used_haplotypes.fill(0);
        for class in self.used.iter().map(|&class| class as usize) {
            end += std::mem::replace(&mut spans[class], [end; 2])[1];
            self.templates
                .members(class)
                .iter()
                .for_each(|&member| set_bit(&mut self.used_haplotypes, member as usize, true));
        }
        self.copiers.resize(end as usize, (0, [0.0; 3]));
        self.switched.clear();
        self.uninformed.clear();
        let copiers = &mut self.copiers[..];
        for (target, own) in of_targets.iter().enumerate() {
            let mut unbroken = 0;
            for (class, parts) in classed(own) {
                let next = &mut spans[class][1];
                copiers[*next as usize] = (target as u32, parts.map(f32::from));
                *next += 1;
                unbroken += u32::from(parts[0]);
            }
            self.switched.push((1.0 - unbroken as f32 / 65535.0).max(0.0));
            if own.is_empty() {
                self.uninformed.push(target);
            }
        }
    }

    /// The ALT dosage of each target at a site in `gap`, with these probabilities of a switch
    /// between the site and the typed site on each side.
    pub fn dosages(
        &mut self,
        rows: &PackedRows,
        site: usize,
        gap: usize,
        switches: [f32; 2],
        dosages: &mut [f32],
    ) {
        if self.loaded_gap.replace(gap) != Some(gap) {
            self.load(gap - self.first_gap);
        }
        dispatch!(self.simd, _simd => self.fill(rows, site, switches, dosages));
    }

    #[inline(always)]
    fn fill(&mut self, rows: &PackedRows, site: usize, switches: [f32; 2], dosages: &mut [f32]) {
        let [from_left, from_right, unseen] = shares_after_a_switch(switches);
        let frequency = rows.minor_count(site) as f32 / rows.width() as f32;
        dosages
            .iter_mut()
            .zip(&self.switched)
            .for_each(|(dosage, switched)| *dosage = switched * unseen * frequency);
        self.uninformed.iter().for_each(|&target| dosages[target] = frequency);

        // Without branches: whether a class is new here is hard to predict.
        let (class_of, carriers, carrying) =
            (&self.templates.class_of[..], &mut self.carriers[..], &mut self.carrying[..]);
        let mut classes = 0;
        let mut count = |haplotype: usize| {
            let class = class_of[haplotype];
            carrying[classes] = class;
            classes += usize::from(carriers[class as usize] == 0);
            carriers[class as usize] += 1;
        };
        match rows.row(site) {
            Row::Sparse(columns) => columns.iter().for_each(|&carrier| count(carrier as usize)),
            Row::Dense(words) => {
                let flip = if rows.mostly_ones(site) { u64::MAX } else { 0 };
                for (index, (word, used)) in words.iter().zip(&self.used_haplotypes).enumerate() {
                    let mut word = (word ^ flip) & used;
                    while word != 0 {
                        count(64 * index + word.trailing_zeros() as usize);
                        word &= word - 1;
                    }
                }
            }
        }
        for class in self.carrying[..classes].iter().map(|&class| class as usize) {
            let share = std::mem::take(&mut self.carriers[class]) as f32
                / (self.templates.members(class).len() as f32 * 65535.0);
            let factors = [share, share * from_left, share * from_right];
            let [start, end] = self.spans[class];
            for &(target, parts) in &self.copiers[start as usize..end as usize] {
                dosages[target as usize] +=
                    parts[0] * factors[0] + (parts[1] * factors[1] + parts[2] * factors[2]);
            }
        }
        if let Some([low, rise]) = rare_discount(self.singleton_excess, rows.minor_count(site)) {
            dosages.iter_mut().for_each(|dosage| *dosage *= low + rise * *dosage * *dosage);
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
fn shares_after_a_switch([left, right]: [f32; 2]) -> [f32; 3] {
    let ways = [(1.0 - left) * right, left * (1.0 - right), left * right];
    ways.map(|way| way / ways.iter().sum::<f32>())
}

/// The factor `low + rise × dosage²` for an allele of `count` carriers, unless it is nearly 1.
///
/// Copying a carrier does not make a target one: a rare allele may be younger than their common
/// ancestor. On average a new haplotype carries `kept` times as many of these alleles as a panel
/// haplotype does, and the more surely it copies a carrier, the less is taken off.
fn rare_discount(excess: f32, count: usize) -> Option<[f32; 2]> {
    let kept = 1.0 / (1.0 + excess / (count as f32 * (count as f32).sqrt()));
    let (low, high) = (kept * kept, (kept * kept.sqrt()).sqrt());
    (count > 0 && kept < 0.995).then_some([low, high - low])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_far_apart_are_kept() {
        let classes = [0, 7, 65_542, 131_078, 1_000_000];
        let mut copying = Copying::default();
        copying.push_gap(&[(1, [0.5; 3])], &classes);
        copying.push_gap(&[0, 1, 2, 3, 4].map(|state| (state, [0.2, 0.0, 1.0])), &classes);
        let copied = classed(copying.gap(1)).filter(|own| own.1 != [0; 3]);
        assert!(copied.eq(classes.map(|class| (class as usize, [13_107, 0, 65_535]))));
    }
}
