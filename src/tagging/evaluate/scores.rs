//! Measures of predictions against the truth (Eyheramendy et al. 2007).

use crate::stats::Moments;

/// A site is captured when its predicted alleles have more than this r² with the true ones.
const CAPTURED_R2: f64 = 0.8;

/// A constant prediction explains nothing, while a constant truth cannot be judged.
pub(super) fn dosage_r2(dosages: &Moments) -> f64 {
    dosages.r_squared().unwrap_or(if dosages.x_varies() { 0.0 } else { f64::NAN })
}

/// The accuracy of predictions over some sites.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scores {
    sites: usize,
    captured: usize,
    dosages: Moments,
    alleles: usize,
    wrong: usize,
    squared_error: f64,
    right_genotypes: usize,
}

impl Scores {
    /// The scores of one site, from each sample's true and predicted minor alleles, one pair a haplotype.
    /// With them go the numbers of alleles, true minor ones, predicted minor ones, and those that are both.
    pub(super) fn of_site<'a>(
        samples: impl Iterator<Item = &'a [(bool, f32)]>,
    ) -> (Self, [usize; 4]) {
        let mut scores = Self::default();
        let (mut carriers, mut called, mut both) = (0, 0, 0);
        for haplotypes in samples {
            let (mut count, mut dosage, surplus) = (0.0, 0.0, called as isize - carriers as isize);
            for &(truth, probability) in haplotypes {
                let (call, miss) = (probability > 0.5, f64::from(probability) - f64::from(truth));
                scores.alleles += 1;
                scores.wrong += usize::from(call != truth);
                scores.squared_error += miss * miss;
                carriers += usize::from(truth);
                called += usize::from(call);
                both += usize::from(call && truth);
                count += f64::from(truth);
                dosage += f64::from(probability);
            }
            scores.dosages.add(count, dosage);
            scores.right_genotypes += usize::from(called as isize - carriers as isize == surplus);
        }
        let r2 = Moments::of_bits(scores.alleles, carriers, called, both).r_squared();
        scores.sites = usize::from(scores.alleles > 0);
        scores.captured =
            scores.sites * usize::from(scores.wrong == 0 || r2.is_some_and(|r2| r2 > CAPTURED_R2));
        (scores, [scores.alleles, carriers, called, both])
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.sites += other.sites;
        self.captured += other.captured;
        self.dosages.merge(&other.dosages);
        self.alleles += other.alleles;
        self.wrong += other.wrong;
        self.right_genotypes += other.right_genotypes;
        self.squared_error += other.squared_error;
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.sites
    }

    /// The squared correlation of samples' minor allele dosage with the truth, pooled over sites.
    /// It is NaN if the truth does not vary.
    pub fn r2(&self) -> f64 {
        dosage_r2(&self.dosages)
    }

    /// The share of sites whose likelier alleles are all right or have r² over 0.8 with the truth.
    pub fn captured(&self) -> f64 {
        self.captured as f64 / self.sites as f64
    }

    /// The share of alleles where the likelier one is wrong.
    pub fn misclassification(&self) -> f64 {
        self.wrong as f64 / self.alleles as f64
    }

    /// The share of genotypes that the likelier alleles get right.
    pub fn correct_genotypes(&self) -> f64 {
        self.right_genotypes as f64 / self.dosages.count()
    }

    /// The mean over alleles of the square of the probability given to the wrong one.
    pub fn brier(&self) -> f64 {
        self.squared_error / self.alleles as f64
    }
}
