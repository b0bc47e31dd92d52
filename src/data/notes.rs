//! What a source may say of its sites besides their calls.

use serde::{Deserialize, Serialize};

use super::store::damaged;
use crate::{Result, error::bail};

/// A call at least this probable is taken as it is, and its probabilities are not kept.
const CERTAIN: f32 = 0.999;

/// A genotype that is not certain, at a site with one ALT allele.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// The number of the site in its block or window.
    pub site: u32,
    /// The number of the sample.
    pub sample: u32,
    /// The probabilities of 0, 1 and 2 ALT alleles. A haploid sample has 0 or 2.
    pub probabilities: [f32; 3],
}

impl Doubt {
    /// Checks a caller's probabilities, and returns them as shares if they leave any doubt. NaN, or
    /// three zeros, stands for none.
    pub(super) fn shares(probabilities: [f32; 3]) -> Result<Option<[f32; 3]>> {
        let total: f32 = probabilities.iter().sum();
        if total.is_nan() || probabilities == [0.0; 3] {
            return Ok(None);
        }
        if probabilities.iter().any(|&own| own < 0.0) || !(0.9..=1.1).contains(&total) {
            bail!(
                "the genotype probabilities {probabilities:?} are not shares that add up to 1; \
                 Phred-scaled values and likelihoods cannot be used"
            );
        }
        let shares = probabilities.map(|own| own / total);
        Ok(shares.iter().all(|&share| share < CERTAIN).then_some(shares))
    }
}

/// The notes on the sites of a block, in order of site. Most blocks have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    pub(super) doubts: Vec<Doubt>,
    /// The sites whose REF may not be the genome's: INFO PR.
    pub(super) provisional: Vec<u32>,
}

impl Notes {
    /// The doubtful genotypes of one site.
    pub fn doubts(&self, site: usize) -> &[Doubt] {
        let before = |bound| self.doubts.partition_point(|doubt| (doubt.site as usize) < bound);
        &self.doubts[before(site)..before(site + 1)]
    }

    /// Whether a site's REF allele is marked as provisional.
    pub fn is_provisional(&self, site: usize) -> bool {
        self.provisional.binary_search(&(site as u32)).is_ok()
    }

    /// Appends what `other` has on its site `from`, as being on the site `to`.
    pub(super) fn push_from(&mut self, other: &Self, from: usize, to: usize) {
        let site = to as u32;
        self.doubts.extend(other.doubts(from).iter().map(|&doubt| Doubt { site, ..doubt }));
        self.provisional.extend(other.is_provisional(from).then_some(site));
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.doubts[..])
    }

    /// Appends the notes, or nothing if there are none.
    pub(super) fn encode(&self, out: Vec<u8>) -> Vec<u8> {
        if *self == Self::default() {
            return out;
        }
        postcard::to_extend(self, out).expect("vectors of numbers always serialise")
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            Ok(Self::default())
        } else {
            postcard::from_bytes(bytes).map_err(damaged)
        }
    }
}
