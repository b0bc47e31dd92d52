//! What is known of each sample beyond its sex: its relatives, population and batch.

use rustc_hash::FxHashMap;

use super::Assay;

/// Relatives are given by the name of a sample or of a subject, and need not be in the batch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleDetails {
    /// The family, as a PLINK file names it.
    pub family: Option<String>,
    /// The father.
    pub father: Option<String>,
    /// The mother.
    pub mother: Option<String>,
    /// The population or breed.
    pub population: Option<String>,
    /// The batch or plate.
    pub batch: Option<String>,
    /// The subject whose DNA this is, or another sample of it.
    pub replicate_of: Option<String>,
    /// The name of its array, such as the barcode and position of a chip.
    pub array: Option<String>,
    /// The phenotype as a PLINK file has it, which is only handed on.
    pub phenotype: Option<String>,
}

impl SampleDetails {
    /// The names of a table's column for each field up to `replicate_of`, in letters and digits only.
    pub const COLUMNS: [&[&str]; 6] = [
        &["family", "familyid", "fid"],
        &["father", "fatherid", "sire", "pat", "parent1"],
        &["mother", "motherid", "dam", "mat", "parent2"],
        &["population", "pop", "breed"],
        &["batch", "plate", "sampleplate", "platename"],
        &["replicateof", "replicate", "subject"],
    ];
}

impl Assay {
    /// For each sample, the number of the first sample of the same subject, which may be its own.
    pub fn subjects(&self) -> Vec<usize> {
        let named = self.samples_by_name();
        let others =
            self.details.iter().map(|own| own.replicate_of.as_deref().map(|name| named[name]));
        self.first_linked(others.enumerate().filter_map(|(sample, other)| Some((sample, other?))))
    }

    /// For each sample, the first that a chain of `links` joins it to.
    pub(crate) fn first_linked(&self, links: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
        let mut first: Vec<_> = (0..self.samples.len()).collect();
        let root = |first: &[usize], mut sample: usize| {
            while first[sample] != sample {
                sample = first[sample];
            }
            sample
        };
        for (sample, other) in links {
            let (own, other) = (root(&first, sample), root(&first, other));
            first[own.max(other)] = own.min(other);
        }
        (0..first.len()).map(|sample| root(&first, sample)).collect()
    }

    /// For each sample, a sample of its father and one of its mother, where the batch has them.
    pub fn parents(&self) -> Vec<[Option<usize>; 2]> {
        let named = self.samples_by_name();
        let find = |name: &Option<String>| named.get(name.as_deref()?).copied();
        self.details.iter().map(|own| [find(&own.father), find(&own.mother)]).collect()
    }

    /// The number of each sample, by its own name and by that of its array.
    pub(crate) fn samples_by_any_name(&self) -> FxHashMap<&str, usize> {
        let arrays =
            self.details.iter().zip(0..).filter_map(|(own, n)| Some((own.array.as_deref()?, n)));
        arrays.chain(self.samples.iter().map(String::as_str).zip(0..)).collect()
    }

    /// A subject's name leads to its first sample, unless a sample has that name.
    fn samples_by_name(&self) -> FxHashMap<&str, usize> {
        let subjects = self.details.iter().enumerate().rev();
        let subjects = subjects.filter_map(|(n, own)| Some((own.replicate_of.as_deref()?, n)));
        subjects.chain(self.samples.iter().enumerate().map(|(n, name)| (&**name, n))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relatives_are_found_by_sample_or_subject() {
        let mut assay = Assay::numbered(1, 5);
        for (sample, of) in [(0, "sample3"), (1, "Ann"), (2, "sample1"), (3, "Ann")] {
            assay.details[sample].replicate_of = Some(of.into());
        }
        assay.details[4].father = Some("sample3".into());
        assay.details[4].mother = Some("Ann".into());
        assay.details[0].father = Some("nobody".into());
        assert_eq!(assay.subjects(), [0, 1, 0, 1, 4]);
        assert_eq!([assay.parents()[0], assay.parents()[4]], [[None; 2], [Some(2), Some(1)]]);
    }
}
