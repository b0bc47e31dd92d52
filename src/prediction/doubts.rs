//! Doubtful calls, settled by the haplotypes around them.
//!
//! A caller's probabilities are posteriors under its own genotype frequencies. Those are divided
//! out, which leaves likelihoods for the imputer to weigh the calls by. What a sample's other sites
//! say of a doubtful genotype is then its new prior. To learn that, the doubtful calls of every few
//! sites are hidden in turn and imputed, so this works with any model.

use std::ops::Range;

use super::{ChromosomeMatch, Pair};
use crate::{
    Context, Result,
    data::{BitMatrix, Calls, Contig, Doubt, FIRST_COLUMNS},
    haplotype::{Imputer, SoftCall, TypedWindow},
};

/// The doubtful calls of one site in this many are hidden at a time.
const TURNS: usize = 3;

/// If no genotype has this probability, the call is missing while the other sites are imputed.
const LEAST_CALLED: f32 = 0.5;

/// In the estimate of the caller's prior, the panel's frequency counts for this many samples.
const PANEL_SAMPLES: f32 = 4.0;

/// No haplotype is taken to be surer of its allele than this, since the panel may lack its like.
const LEAST_DOSAGE: f32 = 0.01;

struct Open {
    /// The probabilities are the caller's until the call is settled.
    doubt: Doubt,
    likelihoods: [f32; 3],
    /// The count of ALT alleles that the imputer is given.
    called: Option<usize>,
    haploid: bool,
    /// The call's two alleles, if it has both and they are in phase.
    phased: Option<[bool; 2]>,
}

/// The doubtful calls of one window, in order of site.
pub(super) struct Doubts(Vec<Open>);

impl Doubts {
    /// The doubts at the sites `pairs` of `window`, in the panel's alleles. Each one's call becomes
    /// its likeliest genotype, as a soft call.
    pub fn load(
        matched: &ChromosomeMatch,
        pairs: &[Pair],
        window: &mut TypedWindow,
        context: &Context,
    ) -> Result<Self> {
        let (rows, block) = matched.gather(pairs, context)?;
        let mut all = Vec::new();
        for (site, pair) in pairs.iter().enumerate() {
            let calls = &window.calls;
            let open = |doubt: &Doubt| {
                let (first, mut probabilities) = (2 * doubt.sample as usize, doubt.probabilities);
                if pair.inverted {
                    probabilities.reverse();
                }
                let flagged = calls.unphased.get(site, first)
                    || calls.missing.get(site, first)
                    || calls.missing.get(site, first + 1);
                Open {
                    doubt: Doubt { site: site as u32, probabilities, ..*doubt },
                    likelihoods: [1.0; 3],
                    called: probabilities.iter().position(|&own| own > LEAST_CALLED),
                    haploid: calls.haploid.get(site, first),
                    phased: (!flagged)
                        .then(|| [first, first + 1].map(|c| calls.alleles.get(site, c))),
                }
            };
            let (start, row) = (all.len(), rows.partition_point(|&row| row < pair.target_row));
            all.extend(block.notes.doubts(row).iter().map(open));
            let own = &mut all[start..];
            own.iter().for_each(|open| open.put(None, &mut window.calls));
            let priors = callers_priors(window, site, own);
            for open in own {
                open.likelihoods = likelihoods(open, priors[usize::from(open.haploid)]);
                open.put(open.called, &mut window.calls);
                window.soft_calls.extend(open.soft_call());
            }
        }
        window.soft_calls.sort_by_key(|call| call.sample);
        Ok(Self(all))
    }

    /// Returns the doubts in the core of `window` with their new probabilities, and leaves its calls as
    /// they were. Dosages are prepared for at most `pass_sites` sites at a time.
    pub fn settle(
        mut self,
        window: &mut TypedWindow,
        contig: &Contig,
        imputer: &dyn Imputer,
        pass_sites: usize,
        context: &Context,
    ) -> Result<Vec<Doubt>> {
        let core = window.core.clone();
        self.0.retain(|open| core.contains(&open.site()));
        let block = contig.chunks.gather(&window.panel.rows, context)?;
        for turn in 0..TURNS {
            let mut sites: Vec<_> = self.0.chunk_by_mut(|a, b| a.site() == b.site()).collect();
            sites.retain(|own| own[0].site() % TURNS == turn);
            if sites.is_empty() {
                continue;
            }
            sites.iter().flat_map(|own| &**own).for_each(|open| open.put(None, &mut window.calls));
            let mut phased = imputer.phase(window, context)?;
            for pass in
                sites.chunk_by_mut(|a, b| a[0].site() / pass_sites == b[0].site() / pass_sites)
            {
                let gaps: Range<usize> = pass[0][0].site() + 1..pass[pass.len() - 1][0].site() + 2;
                phased.prepare(gaps, context)?;
                context.map_each(pass, |own| {
                    let site = own[0].site();
                    let mut weigh = |_: usize, dosages: &mut [f32]| {
                        own.iter_mut().for_each(|open| open.weigh(dosages));
                        Ok(())
                    };
                    let first_row = window.panel.rows[site] - site;
                    phased.dosages(contig, &block, first_row, site..site + 1, &mut weigh, context)
                })?;
            }
            drop(phased);
            for open in sites.iter().flat_map(|own| &**own) {
                open.put(open.called, &mut window.calls);
            }
        }
        Ok(self.0.into_iter().map(|open| open.doubt).collect())
    }
}

impl Open {
    fn site(&self) -> usize {
        self.doubt.site as usize
    }

    fn soft_call(&self) -> Option<SoftCall> {
        let [none, one, two] = self.likelihoods;
        let odds = match (self.called?, self.haploid) {
            (0, true) => [two / none, 0.0],
            (_, true) => [0.0, none / two],
            (0, false) => [one / none, 0.0],
            (2, false) => [0.0, one / two],
            // An unphased call reaches a homozygote by either of its orders.
            _ => {
                [two, none].map(|other| other / one / if self.phased.is_some() { 1.0 } else { 2.0 })
            }
        };
        Some(SoftCall { sample: self.doubt.sample as usize, site: self.site(), odds })
    }

    /// Makes the call this count of ALT alleles, or missing.
    fn put(&self, count: Option<usize>, calls: &mut Calls<BitMatrix>) {
        let (site, first) = (self.site(), 2 * self.doubt.sample as usize);
        let given = self.phased.filter(|&[a, b]| count == Some(usize::from(a) + usize::from(b)));
        let alleles = given.unwrap_or([count == Some(2), count >= Some(1)]);
        for (column, allele) in (first..).zip(alleles) {
            calls.alleles.set(site, column, allele);
            calls.missing.set(site, column, count.is_none());
        }
        calls.unphased.set(site, first, given.is_none() && count == Some(1));
    }

    /// Takes the prior from the dosages of the sample's haplotypes, imputed without this call.
    fn weigh(&mut self, dosages: &[f32]) {
        let [a, b] = [0, 1].map(|side| {
            dosages[2 * self.doubt.sample as usize + side].clamp(LEAST_DOSAGE, 1.0 - LEAST_DOSAGE)
        });
        let prior = genotype_shares(a, b, self.haploid);
        let joint = [0, 1, 2].map(|count| prior[count] * self.likelihoods[count]);
        let total: f32 = joint.iter().sum();
        self.doubt.probabilities = if total > 0.0 { joint.map(|own| own / total) } else { prior };
    }
}

/// The probabilities of the genotypes, from those of ALT on each haplotype.
fn genotype_shares(a: f32, b: f32, haploid: bool) -> [f32; 3] {
    if haploid { [1.0 - a, 0.0, a] } else { [(1.0 - a) * (1.0 - b), a + b - 2.0 * a * b, a * b] }
}

/// The genotype frequencies that the caller used for diploid samples and for haploid ones. The
/// weights of a fitted mixture are the mean of its posteriors. The calls of `doubts` must be hidden.
fn callers_priors(window: &TypedWindow, site: usize, doubts: &[Open]) -> [[f32; 3]; 2] {
    let (calls, panel) = (&window.calls, &window.panel.alleles);
    let frequency = (panel.count(site) as f32 + 0.5) / (panel.columns() as f32 + 1.0);
    [false, true].map(|haploid| {
        let mut counts = genotype_shares(frequency, frequency, haploid).map(|s| s * PANEL_SAMPLES);
        for (word, &alleles) in calls.alleles.row(site).iter().enumerate() {
            let (missing, single) = (calls.missing.row(site)[word], calls.haploid.row(site)[word]);
            let present = FIRST_COLUMNS >> (64 - (calls.alleles.columns() - 64 * word).min(64));
            let called =
                present & !(missing | missing >> 1) & if haploid { single } else { !single };
            let classes =
                [!(alleles | alleles >> 1), alleles ^ alleles >> 1, alleles & alleles >> 1];
            counts = [0, 1, 2].map(|k| counts[k] + (classes[k] & called).count_ones() as f32);
        }
        for open in doubts.iter().filter(|open| open.haploid == haploid) {
            counts = [0, 1, 2].map(|k| counts[k] + open.doubt.probabilities[k]);
        }
        counts.map(|count| count / counts.iter().sum::<f32>())
    })
}

/// What the signal alone says of each genotype. A caller shares the chance of an outlier out evenly,
/// so that part holds no prior, and dividing it by one would favour the rarest genotype.
fn likelihoods(open: &Open, prior: [f32; 3]) -> [f32; 3] {
    let possible: &[usize] = if open.haploid { &[0, 2] } else { &[0, 1, 2] };
    let probabilities = open.doubt.probabilities;
    let even = possible.iter().map(|&count| probabilities[count]).fold(1.0, f32::min);
    let mut likelihoods = [0.0; 3];
    for &count in possible {
        likelihoods[count] =
            (probabilities[count] - even) / prior[count] + even * possible.len() as f32;
    }
    likelihoods
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_callers_prior_is_divided_out_and_an_outlier_favours_nothing() {
        let prior = [0.81, 0.18, 0.01];
        let ratios = |probabilities: [f32; 3]| {
            let doubt = Doubt { site: 0, sample: 0, probabilities };
            let open =
                Open { doubt, likelihoods: [1.0; 3], called: None, haploid: false, phased: None };
            let found = likelihoods(&open, prior);
            found.map(|own| (100.0 * own / found[0]).round())
        };
        // A signal that is twice as likely from a heterozygote, and impossible from the third genotype.
        assert_eq!(ratios([0.81 / 1.17, 0.36 / 1.17, 0.0]), [100.0, 200.0, 0.0]);
        assert_eq!(ratios([1.0 / 3.0; 3]), [100.0; 3]);
    }
}
