//! The library's types in the terms of the plugin interface, and back.

use std::mem::offset_of;

use super::abi::{hpw_bits, hpw_cluster, hpw_clusters, hpw_codon};
use crate::{
    calling::{Axes, Cluster, Clusters, Inheritance},
    data::{BitMatrix, Sex},
    scoring::Codon,
};

// Each value's place in its list is its code.
pub const AXES: [Axes; 3] = [Axes::LogRatio, Axes::Signals, Axes::Contrast];
pub const SEXES: [Sex; 3] = [Sex::Unknown, Sex::Male, Sex::Female];
pub const INHERITANCE: [Inheritance; 4] =
    [Inheritance::Diploid, Inheritance::X, Inheritance::Y, Inheritance::Mitochondrial];

pub fn code_of<T: PartialEq>(value: &T, all: &[T]) -> u8 {
    all.iter().position(|own| own == value).expect("every value is listed") as u8
}

// Codons cross the interface without a copy.
const _: () = assert!(
    size_of::<Codon>() == size_of::<hpw_codon>()
        && offset_of!(Codon, before) == offset_of!(hpw_codon, before)
        && offset_of!(Codon, after) == offset_of!(hpw_codon, after)
        && offset_of!(Codon, cpg_level) == offset_of!(hpw_codon, cpg_level)
        && offset_of!(Codon, amino_acid) == offset_of!(hpw_codon, amino_acid)
);

impl From<&BitMatrix> for hpw_bits {
    fn from(bits: &BitMatrix) -> Self {
        Self { words: bits.words().as_ptr(), rows: bits.rows(), columns: bits.columns() }
    }
}

impl From<&Clusters> for hpw_clusters {
    fn from(own: &Clusters) -> Self {
        let convert =
            |Cluster { mean, covariance, weight }| hpw_cluster { mean, covariance, weight };
        let [diploid, haploid] = own.by_ploidy.map(|clusters| clusters.map(convert));
        Self { diploid, haploid, outliers: own.outliers }
    }
}

impl From<&hpw_clusters> for Clusters {
    fn from(own: &hpw_clusters) -> Self {
        let convert =
            |hpw_cluster { mean, covariance, weight }| Cluster { mean, covariance, weight };
        Self::new([own.diploid, own.haploid].map(|clusters| clusters.map(convert)), own.outliers)
    }
}
