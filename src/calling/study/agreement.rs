//! The measures of the M³ paper's tables (Li et al. 2012): concordance by allele frequency, and
//! failures of the Hardy-Weinberg test in each population.

use bytemuck::{Pod, Zeroable};

use crate::{
    Result, Table,
    calling::{
        Inheritance, NO_CALL,
        cohort::Cohort,
        counts::{Counter, Row, add, share},
    },
    params::{parameters, require_within},
    stats::hardy_weinberg,
};

/// Autosomal markers are also counted in each of these groups that their minor allele frequency is in.
const FREQUENCIES: [(&str, std::ops::Range<f64>); 4] = [
    ("maf>=0.1", 0.1..1.0),
    ("maf<0.1", 0.0..0.1),
    ("maf<0.05", 0.0..0.05),
    ("maf<0.01", 0.0..0.01),
];

/// The other groups, in the order of [`Inheritance`].
const KINDS: [&str; 4] = ["autosomes", "X", "Y", "MT"];

parameters! {
    /// How call sets are checked.
    #[derive(Copy)]
    pub struct AgreementOptions {
        /// A marker fails the Hardy-Weinberg test under this p-value.
        hwe_level: f64 = 1e-4,
        /// Leave out of concordance a marker with this many opposite homozygotes, as one whose alleles are swapped; 0 leaves out none.
        opposite_limit: u64 = 0,
    }
}

impl AgreementOptions {
    /// Fails if a parameter is out of range.
    pub fn check(&self) -> Result<()> {
        require_within("hwe_level", self.hwe_level, 0.0..=1.0)
    }
}

/// Over the genotypes that the reference has.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Tally {
    markers: u64,
    left_out: u64,
    known: u64,
    called: u64,
    agreeing: u64,
    opposite: u64,
    carriers: u64,
    carriers_right: u64,
    false_carriers: u64,
}

/// How one call set agrees with a reference, in each group of markers.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Agreement {
    by_kind: [Tally; 4],
    by_frequency: [Tally; 4],
}

impl Agreement {
    pub fn add_marker(&mut self, calls: Row, cohort: &Cohort, options: &AgreementOptions) {
        // By the reference's genotype, then by the call plus 1.
        let mut counts = [[0_u64; 4]; 3];
        for ((&call, &known), &sex) in calls.genotypes.iter().zip(calls.truth).zip(&cohort.sexes) {
            if known != NO_CALL && calls.kind.copies(sex) > 0 {
                counts[known as usize][(call + 1) as usize] += 1;
            }
        }
        let [aa, ab, bb] = counts.map(|own| own.iter().sum::<u64>());
        let (known, common) = (aa + ab + bb, if bb < aa { 0 } else { 2 });
        if known == 0 {
            return;
        }
        let agreeing = counts[0][1] + counts[1][2] + counts[2][3];
        let mut own = Tally {
            markers: 1,
            left_out: 0,
            known,
            called: known - counts.iter().map(|own| own[0]).sum::<u64>(),
            agreeing,
            opposite: counts[0][3] + counts[2][1],
            carriers: ab + aa.min(bb),
            carriers_right: agreeing - counts[common][common + 1],
            false_carriers: counts[common][2] + counts[common][3 - common],
        };
        if (1..=own.opposite).contains(&options.opposite_limit) {
            own = Tally { left_out: 1, ..Tally::default() };
        }
        add(&mut self.by_kind[calls.kind as usize], &own);
        let frequency = share(ab + 2 * aa.min(bb), 2 * known);
        for (total, (_, range)) in self.by_frequency.iter_mut().zip(FREQUENCIES) {
            if calls.kind == Inheritance::Diploid && range.contains(&frequency) {
                add(total, &own);
            }
        }
    }

    /// A row for each group of each pair of a call set and its reference.
    pub fn table<'a>(all: impl Iterator<Item = ([&'a str; 2], &'a Self)>) -> Table {
        let rows = all.flat_map(|(names, own)| {
            let mut groups: Vec<_> = KINDS.into_iter().zip(&own.by_kind).collect();
            groups.splice(1..1, FREQUENCIES.map(|own| own.0).into_iter().zip(&own.by_frequency));
            groups.into_iter().map(move |(group, tally)| (names, group, tally))
        });
        let rows: Vec<_> = rows.filter(|row| row.2.markers + row.2.left_out > 0).collect();
        let tallies = || rows.iter().map(|row| row.2);
        Table::new()
            .text("calls", rows.iter().map(|row| row.0[0]))
            .text("reference", rows.iter().map(|row| row.0[1]))
            .text("group", rows.iter().map(|row| row.1))
            .integer("markers", tallies().map(|own| own.markers))
            .integer("genotypes", tallies().map(|own| own.known))
            .real("call_rate", tallies().map(|own| share(own.called, own.known)))
            .real("concordance", tallies().map(|own| share(own.agreeing, own.called)))
            .integer("discordant", tallies().map(|own| own.called - own.agreeing))
            .integer("opposite_homozygotes", tallies().map(|own| own.opposite))
            .integer("carriers", tallies().map(|own| own.carriers))
            .integer("carriers_right", tallies().map(|own| own.carriers_right))
            .integer("false_carriers", tallies().map(|own| own.false_carriers))
            .integer("markers_left_out", tallies().map(|own| own.left_out))
    }
}

/// For each population: the diploid markers that vary in its founders, and those that fail the test.
#[derive(Clone, Default)]
pub(super) struct Equilibrium(Vec<[u64; 2]>);

impl Equilibrium {
    pub fn new(cohort: &Cohort) -> Self {
        Self(vec![[0; 2]; cohort.populations.names.len()])
    }

    pub fn add_marker(&mut self, calls: Row, counter: &mut Counter, options: &AgreementOptions) {
        if calls.kind != Inheritance::Diploid {
            return;
        }
        counter.count_founders(calls, |_| [0; 2]);
        for ([tested, failed], &[aa, ab, bb]) in self.0.iter_mut().zip(counter.founders(0)) {
            if ab + aa.min(bb) > 0 {
                *tested += 1;
                *failed += u64::from(hardy_weinberg([aa, ab, bb]) < options.hwe_level);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(total, own)| add(total, own));
    }

    /// A row for each population in each call set, from the name and founders of each population.
    pub fn table(all: &[(&str, &Self)], populations: &[(String, usize)]) -> Table {
        let rows = populations.iter().enumerate().flat_map(|(number, population)| {
            all.iter().map(move |(name, own)| (population, name, own.0[number]))
        });
        Table::new()
            .text("population", rows.clone().map(|row| &row.0.0))
            .integer("founders", rows.clone().map(|row| row.0.1))
            .text("calls", rows.clone().map(|row| row.1))
            .integer("markers", rows.clone().map(|row| row.2[0]))
            .integer("failed", rows.map(|row| row.2[1]))
    }
}
