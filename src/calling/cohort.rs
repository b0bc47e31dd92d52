//! Who the samples are to each other: trios, replicates, and the founders of each population.

use std::collections::BTreeMap;

use super::{Inheritance, NO_CALL, median};
use crate::{
    Context, Table,
    data::{Assay, Sex},
};

/// An array is paired with this many earlier ones of its subject, so that a control that is run on
/// every plate does not outweigh the rest.
const PARTNERS: usize = 4;

/// Trios and replicates are checked at this many diploid markers.
pub(crate) const CHECKED_MARKERS: usize = 256;

/// A trio or pair is not what the sample table says if it has this many errors, this share of them,
/// and, where there are three or more of its kind, this many times the usual share.
const SUSPECT_ERRORS: u32 = 5;
const SUSPECT_SHARE: f32 = 0.02;
const SUSPECT_FACTOR: f32 = 4.0;

/// A trio or a pair of replicates, as it was checked before being used to measure errors.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relatives {
    /// The numbers of the child, father and mother, or of the two replicates.
    pub samples: Vec<usize>,
    /// The child chromosomes or pairs of genotypes that were checked.
    pub checked: u32,
    /// Those of them that were discordant.
    pub errors: u32,
    /// Whether it is left out as a wrong parent or a swapped sample.
    pub suspect: bool,
}

impl Relatives {
    /// A row for each: kind (trio or replicates), samples, checked, errors, used.
    pub fn table(all: &[Self], names: &[&str]) -> Table {
        Table::new()
            .text(
                "kind",
                all.iter().map(|own| if own.samples.len() == 3 { "trio" } else { "replicates" }),
            )
            .text("samples", all.iter().map(|own| own.label(names)))
            .integer("checked", all.iter().map(|own| own.checked))
            .integer("errors", all.iter().map(|own| own.errors))
            .integer("used", all.iter().map(|own| !own.suspect))
    }

    fn label(&self, names: &[&str]) -> String {
        self.samples.iter().map(|&sample| names[sample]).collect::<Vec<_>>().join(" / ")
    }

    fn share(&self) -> f32 {
        self.errors as f32 / self.checked as f32
    }
}

/// The chromosomes of a child that its parents cannot have given, from the copies of B in each.
#[inline]
pub(super) fn mendelian_errors([child, father, mother]: [i8; 3]) -> u8 {
    let least = i8::from(father == 2) + i8::from(mother == 2);
    let most = i8::from(father > 0) + i8::from(mother > 0);
    (least - child).max(child - most).max(0) as u8
}

/// Samples that share a label. Those without one are a group too.
#[derive(Default)]
pub(super) struct Groups {
    pub names: Vec<String>,
    pub of_sample: Vec<usize>,
}

impl Groups {
    pub fn new<'a>(labels: impl Iterator<Item = Option<&'a str>> + Clone) -> Self {
        let mut numbers: BTreeMap<_, _> = labels.clone().map(|label| (label, 0)).collect();
        numbers.values_mut().zip(0..).for_each(|(number, next)| *number = next);
        let unnamed = if numbers.len() == 1 { "all" } else { "unknown" };
        Self {
            names: numbers.keys().map(|label| label.unwrap_or(unnamed).to_owned()).collect(),
            of_sample: labels.map(|label| numbers[&label]).collect(),
        }
    }
}

/// The samples of a batch that did not fail.
pub(super) struct Cohort {
    pub sexes: Vec<Sex>,
    /// Child, father and mother, each by the first good array of the subject.
    pub trios: Vec<[usize; 3]>,
    pub pairs: Vec<[usize; 2]>,
    pub populations: Groups,
    /// The first good array of each subject that has no parent in the batch.
    pub founders: Vec<usize>,
    /// The samples of unknown, male and female sex.
    by_sex: [(Sex, u64); 3],
}

impl Cohort {
    pub fn new(assay: &Assay, sexes: &[Sex], failed: impl Fn(usize) -> bool) -> Self {
        let (subjects, named) = (assay.subjects(), assay.parents());
        let good = || (0..sexes.len()).filter(|&sample| !failed(sample));
        let (mut arrays, mut pairs) = (vec![Vec::new(); sexes.len()], Vec::new());
        for sample in good() {
            let earlier = &mut arrays[subjects[sample]];
            pairs.extend(earlier.iter().rev().take(PARTNERS).map(|&other| [other, sample]));
            earlier.push(sample);
        }
        // Any array of a subject may carry the names of its parents.
        let mut parents = vec![[None; 2]; sexes.len()];
        for (&subject, named) in subjects.iter().zip(named) {
            let first_array = |parent: Option<usize>| {
                let parent = Some(subjects[parent?]).filter(|&parent| parent != subject)?;
                arrays[parent].first().copied()
            };
            parents[subject] = [0, 1].map(|own| parents[subject][own].or(first_array(named[own])));
        }
        let (mut trios, mut founders) = (Vec::new(), Vec::new());
        for (arrays, parents) in arrays.iter().zip(parents) {
            match (arrays.first(), parents) {
                (Some(&child), [Some(father), Some(mother)]) => trios.push([child, father, mother]),
                (Some(&sample), [None, None]) => founders.push(sample),
                _ => {}
            }
        }
        let by_sex = [Sex::Unknown, Sex::Male, Sex::Female]
            .map(|sex| (sex, good().filter(|&sample| sexes[sample] == sex).count() as u64));
        let populations = Groups::new(assay.details.iter().map(|own| own.population.as_deref()));
        Self { sexes: sexes.to_vec(), trios, pairs, populations, founders, by_sex }
    }

    /// The number of samples that have markers of this kind.
    pub fn attempted(&self, kind: Inheritance) -> u64 {
        self.by_sex.iter().filter(|own| kind.copies(own.0) > 0).map(|own| own.1).sum()
    }

    /// The name of each population, with its number of founders.
    pub fn founders_by_population(&self) -> Vec<(String, usize)> {
        let mut counts: Vec<_> =
            self.populations.names.iter().map(|name| (name.clone(), 0)).collect();
        self.founders.iter().for_each(|&sample| counts[self.populations.of_sample[sample]].1 += 1);
        counts
    }

    pub fn has_relatives(&self) -> bool {
        !self.trios.is_empty() || !self.pairs.is_empty()
    }

    /// Drops the trios and pairs that `genotypes`, with a row a diploid marker, contradict. One wrong
    /// father would otherwise pass for a high error rate.
    pub fn check_relatives(
        &mut self,
        genotypes: &[i8],
        assay: &Assay,
        context: &Context,
    ) -> Vec<Relatives> {
        let check = |samples: &[usize]| {
            let mut own =
                Relatives { samples: samples.to_vec(), checked: 0, errors: 0, suspect: false };
            let rows = genotypes.chunks(self.sexes.len());
            for row in rows.filter(|row| samples.iter().all(|&sample| row[sample] != NO_CALL)) {
                own.checked += samples.len() as u32 - 1;
                own.errors += u32::from(match *samples {
                    [child, father, mother] => {
                        mendelian_errors([row[child], row[father], row[mother]])
                    }
                    _ => u8::from(row[samples[0]] != row[samples[1]]),
                });
            }
            own
        };
        let mut kinds: [Vec<_>; 2] = [
            self.trios.iter().map(|trio| check(trio)).collect(),
            self.pairs.iter().map(|pair| check(pair)).collect(),
        ];
        for kind in &mut kinds {
            let usual =
                if kind.len() < 3 { 0.0 } else { median(kind.iter().map(Relatives::share)) };
            for own in kind {
                own.suspect = own.errors >= SUSPECT_ERRORS
                    && own.share() > SUSPECT_SHARE.max(SUSPECT_FACTOR * usual);
            }
        }
        if !self.trios.is_empty() && assay.markers.iter().all(|marker| &*marker.chrom == "0") {
            context.warn("no marker has a chromosome, so any on X or Y will show Mendelian errors; give a marker table");
        }
        let all = kinds.concat();
        let mut kept = all.iter().map(|own| !own.suspect);
        self.trios.retain(|_| kept.next() == Some(true));
        self.pairs.retain(|_| kept.next() == Some(true));

        let names: Vec<_> = assay.samples.iter().map(String::as_str).collect();
        let suspects: Vec<_> =
            all.iter().filter(|own| own.suspect).map(|own| own.label(&names)).collect();
        context.warn_of(
            "trios or replicates that their genotypes contradict, which are left out of concordance",
            suspects.iter().map(String::as_str),
        );
        all
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn errors_are_the_fewest_chromosomes_that_must_change() {
        let gametes = |copies: i8| [copies / 2, (copies + 1) / 2];
        for code in 0..27 {
            let trio @ [child, father, mother] = [code / 9, code / 3 % 3, code % 3];
            let children = gametes(father).into_iter().flat_map(|a| gametes(mother).map(|b| a + b));
            let fewest = children.map(|possible| possible.abs_diff(child)).min();
            assert_eq!(Some(super::mendelian_errors(trio)), fewest, "{trio:?}");
        }
    }
}
