//! Call sets beside each other and beside the truth, as in the M³ paper (Li et al. 2012).

use super::{
    AgreementOptions, Design,
    agreement::{Agreement, Equilibrium},
};
use crate::{
    Context, Error, Result, Table,
    calling::{
        CallOptions, Inheritance, NO_CALL, Performance, Relatives, chromosomes,
        cohort::{CHECKED_MARKERS, Cohort},
        counts::{Counter, Row, add},
        spread_evenly,
    },
    data::{AlignedCalls, Assay, CallSet},
    stats::{Moments, hardy_weinberg},
};

/// The markers that a thread takes at a time.
const CHUNK: usize = 512;

/// Power is also given for the markers under this minor allele frequency.
const RARE: f64 = 0.05;

/// Some call sets, and perhaps the truth, on the same markers and samples.
pub struct Comparison<'a> {
    assay: &'a Assay,
    sets: Vec<AlignedCalls<'a>>,
    truth: Option<AlignedCalls<'a>>,
    inheritance: Vec<Inheritance>,
    cohort: Cohort,
    relatives: Vec<Relatives>,
}

/// The tables of [`Comparison::concordance`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Concordance {
    /// Each set against the truth and against each set before it, by group of markers.
    pub concordance: Table,
    /// Each set's conversion, call rate, and Mendelian and replicate concordance.
    pub summary: Table,
    /// The markers of each set that fail the Hardy-Weinberg test in each population.
    pub hardy_weinberg: Table,
}

/// Sums over markers: their number, then power with true genotypes, with a set's calls, and as
/// its allele frequencies make it seem.
type Powers = [f64; 4];

impl<'a> Comparison<'a> {
    /// A genotype of `assay` that a set lacks is a no-call. `options` names the sex chromosomes.
    pub fn new(
        assay: &'a Assay,
        sets: &'a [CallSet],
        truth: Option<&'a CallSet>,
        options: &CallOptions,
        context: &Context,
    ) -> Result<Self> {
        if sets.is_empty() {
            return Err(Error::usage("give at least one set of calls"));
        }
        assay.check()?;
        let sets = sets.iter().map(|set| set.aligned(assay, false, context));
        let sets = sets.collect::<Result<Vec<_>>>()?;
        let truth = truth.map(|truth| truth.aligned(assay, true, context)).transpose()?;
        let inheritance = chromosomes::inheritance(&assay.markers, options)?;
        let mut cohort = Cohort::new(assay, &assay.sexes, |_| false);
        let diploid =
            (0..inheritance.len()).filter(|&own| inheritance[own] == Inheritance::Diploid);
        let checked = spread_evenly(&diploid.collect::<Vec<_>>(), CHECKED_MARKERS);
        let genotypes: Vec<_> =
            checked.into_iter().flat_map(|marker| sets[0].row(marker)).collect();
        let relatives = cohort.check_relatives(&genotypes, assay, context);
        Ok(Self { assay, sets, truth, inheritance, cohort, relatives })
    }

    /// The table of [`Relatives::table`], by the first set.
    pub fn relatives_table(&self) -> Table {
        Relatives::table(
            &self.relatives,
            &Vec::from_iter(self.assay.samples.iter().map(String::as_str)),
        )
    }

    /// The sets, then the truth.
    fn all(&self) -> impl Iterator<Item = &AlignedCalls<'a>> {
        self.sets.iter().chain(&self.truth)
    }

    /// Hands `visit` each marker with its rows in [`all`](Self::all). Returns a total for each chunk.
    fn chunks<T: Clone + Send + Sync>(
        &self,
        zero: &T,
        context: &Context,
        visit: impl Fn(&mut T, &mut Counter, usize, &[Vec<i8>]) + Sync,
    ) -> Result<Vec<T>> {
        let markers = self.inheritance.len();
        context.map(markers.div_ceil(CHUNK), |chunk| {
            let (mut total, mut counter) = (zero.clone(), Counter::new(&self.cohort, [1, 1]));
            for marker in chunk * CHUNK..markers.min((chunk + 1) * CHUNK) {
                context.check()?;
                let rows: Vec<_> = self.all().map(|set| set.row(marker)).collect();
                visit(&mut total, &mut counter, marker, &rows);
            }
            Ok(total)
        })
    }

    /// Concordance by allele frequency, call rates, and Hardy-Weinberg tests.
    pub fn concordance(
        &self,
        options: &AgreementOptions,
        context: &Context,
    ) -> Result<Concordance> {
        options.check()?;
        let sets = self.sets.len();
        let with_truth = (0..sets).filter(|_| self.truth.is_some()).map(|set| [set, sets]);
        let with_earlier = (0..sets).flat_map(|set| (0..set).map(move |earlier| [set, earlier]));
        let pairs: Vec<_> = with_truth.chain(with_earlier).collect();
        let mut total = (
            vec![Agreement::default(); pairs.len()],
            vec![(Performance::default(), Equilibrium::new(&self.cohort)); sets],
        );
        let chunks =
            self.chunks(&total, context, |(agreements, of_sets), counter, marker, rows| {
                let row = |set: usize| Row::new(self.inheritance[marker], &rows[set]);
                for (agreement, &[set, reference]) in agreements.iter_mut().zip(&pairs) {
                    agreement.add_marker(
                        Row { truth: &rows[reference], ..row(set) },
                        &self.cohort,
                        options,
                    );
                }
                for (set, (performance, equilibrium)) in of_sets.iter_mut().enumerate() {
                    add(performance, &counter.count_calls(row(set)).contribution(true));
                    equilibrium.add_marker(row(set), counter, options);
                }
            })?;
        for (agreements, of_sets) in &chunks {
            total.0.iter_mut().zip(agreements).for_each(|(total, own)| add(total, own));
            for (total, own) in total.1.iter_mut().zip(of_sets) {
                add(&mut total.0, &own.0);
                total.1.merge(&own.1);
            }
        }
        let names: Vec<_> = self.all().map(AlignedCalls::name).collect();
        let named_pairs = pairs.iter().map(|pair| pair.map(|set| names[set]));
        let performances = total.1.iter().map(|own| &own.0);
        let summary =
            Performance::rates(Table::new().text("calls", &names[..sets]), performances.clone());
        let equilibria: Vec<_> =
            names.iter().zip(&total.1).map(|(name, own)| (*name, &own.1)).collect();
        Ok(Concordance {
            concordance: Agreement::table(named_pairs.zip(&total.0)),
            summary: Performance::counts(summary, performances),
            hardy_weinberg: Equilibrium::table(&equilibria, &self.cohort.founders_by_population()),
        })
    }

    /// A row for each set, marker and population with diploid founders' calls: calls, snp,
    /// population, aa, ab, bb, hwe_p.
    pub fn hardy_weinberg_tests(&self, context: &Context) -> Result<Table> {
        let chunks = self.chunks(&Vec::new(), context, |tests, counter, marker, rows| {
            for (set, row) in rows[..self.sets.len()].iter().enumerate() {
                counter.count_founders(Row::new(self.inheritance[marker], row), |_| [0; 2]);
                let called = counter.founders(0).iter().enumerate().filter(|own| *own.1 != [0; 3]);
                tests.extend(called.map(|(population, &counts)| {
                    ([set, marker, population], counts, hardy_weinberg(counts))
                }));
            }
        })?;
        let tests = || chunks.iter().flatten();
        Ok(Table::new()
            .text("calls", tests().map(|own| self.sets[own.0[0]].name()))
            .text("snp", tests().map(|own| &self.assay.markers[own.0[1]].name))
            .text("population", tests().map(|own| &self.cohort.populations.names[own.0[2]]))
            .integer("aa", tests().map(|own| own.1[0]))
            .integer("ab", tests().map(|own| own.1[1]))
            .integer("bb", tests().map(|own| own.1[2]))
            .real("hwe_p", tests().map(|own| own.2)))
    }

    /// The mean power of each set over the diploid markers that vary in a population, taking each
    /// one's minor allele as the risk allele. There is a row for each population, group (all, or
    /// maf<0.05), design and set, with these columns of power:
    ///
    /// - `ideal_power`, with the true genotypes;
    /// - `power`, less the set's missing calls and its r² with the truth (ours);
    /// - `observed_power`, from the set's own allele frequency and call rate, as in the paper. It
    ///   needs no truth, but false carriers raise it.
    ///
    /// `relative_power` is `power` over that of the first set, or without a truth `observed_power`.
    pub fn power(&self, designs: &[Design], context: &Context) -> Result<Table> {
        let testers = designs.iter().map(Design::tester).collect::<Result<Vec<_>>>()?;
        let (sets, populations) = (self.sets.len(), &self.cohort.populations);
        let mut members = vec![Vec::new(); populations.names.len()];
        populations
            .of_sample
            .iter()
            .enumerate()
            .for_each(|(sample, &own)| members[own].push(sample));
        let per_group = designs.len() * sets;
        let mut total = vec![Powers::default(); members.len() * 2 * per_group];
        let chunks = self.chunks(&total, context, |total, _, marker, rows| {
            let diploid = self.inheritance[marker] == Inheritance::Diploid;
            for (members, total) in
                members.iter().zip(total.chunks_mut(2 * per_group)).filter(|_| diploid)
            {
                let seen: Vec<_> =
                    rows.iter().map(|row| Seen::new(row, rows.get(sets), members)).collect();
                let judge = seen.get(sets).or(seen.iter().find(|own| own.frequency > 0.0));
                let Some(frequency) = judge.map(|own| own.frequency).filter(|&own| own > 0.0)
                else {
                    continue;
                };
                for (design, tester) in testers.iter().enumerate() {
                    let test = tester(frequency);
                    for (set, own) in seen[..sets].iter().enumerate() {
                        let observed = if own.frequency > 0.0 {
                            tester(own.frequency).power(own.call_rate)
                        } else {
                            0.0
                        };
                        let powers =
                            [1.0, test.power(1.0), test.power(own.call_rate * own.r2), observed];
                        for group in 0..=usize::from(frequency < RARE) {
                            accumulate(
                                &mut total[group * per_group + design * sets + set],
                                &powers,
                            );
                        }
                    }
                }
            }
        })?;
        for chunk in &chunks {
            total.iter_mut().zip(chunk).for_each(|(total, own)| accumulate(total, own));
        }
        let rows = || (0..total.len()).filter(|&row| total[row][0] > 0.0);
        let design = |row: usize| &designs[row / sets % designs.len()];
        let mean = |row: usize, kind: usize| {
            if self.truth.is_none() && kind < 3 {
                f64::NAN
            } else {
                total[row][kind] / total[row][0]
            }
        };
        let judged = if self.truth.is_some() { 2 } else { 3 };
        Ok(Table::new()
            .text("calls", rows().map(|row| self.sets[row % sets].name()))
            .text("population", rows().map(|row| &populations.names[row / per_group / 2]))
            .text("group", rows().map(|row| ["all", "maf<0.05"][row / per_group % 2]))
            .integer("markers", rows().map(|row| total[row][0] as u64))
            .real("relative_risk", rows().map(|row| design(row).relative_risk))
            .integer("cases", rows().map(|row| design(row).cases.round() as u64))
            .integer("controls", rows().map(|row| design(row).controls.round() as u64))
            .real("alpha", rows().map(|row| design(row).level()))
            .real("ideal_power", rows().map(|row| mean(row, 1)))
            .real("power", rows().map(|row| mean(row, 2)))
            .real("observed_power", rows().map(|row| mean(row, 3)))
            .real(
                "relative_power",
                rows().map(|row| mean(row, judged) / mean(row - row % sets, judged)),
            ))
    }
}

fn accumulate(total: &mut Powers, more: &Powers) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

/// One set's calls of one marker, in the members of a population whose truth is known.
struct Seen {
    /// Of the minor allele; NaN without a call.
    frequency: f64,
    call_rate: f64,
    r2: f64,
}

impl Seen {
    fn new(calls: &[i8], truth: Option<&Vec<i8>>, members: &[usize]) -> Self {
        let (mut moments, mut samples, mut copies) = (Moments::default(), 0.0, 0.0);
        for &sample in members {
            let (call, known) = (calls[sample], truth.map_or(0, |truth| truth[sample]));
            samples += f64::from(known != NO_CALL);
            if known != NO_CALL && call != NO_CALL {
                moments.add(known.into(), call.into());
                copies += f64::from(call);
            }
        }
        let alleles = 2.0 * moments.count();
        Self {
            frequency: copies.min(alleles - copies) / alleles,
            call_rate: moments.count() / samples,
            r2: moments.r_squared().unwrap_or(0.0),
        }
    }
}
