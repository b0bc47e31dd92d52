//! Where predictions go.

use crate::{Result, data::bit};

/// Where a record's genotypes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The panel has the site and the targets do not.
    Imputed,
    /// Both have it. Calls are kept, and missing ones are imputed.
    Typed,
    /// Only the targets have it. Calls are passed on as they are.
    TargetOnly,
}

impl Origin {
    /// The name in tables; in upper case it is the INFO flag.
    pub fn name(self) -> &'static str {
        match self {
            Self::Imputed => "imputed",
            Self::Typed => "typed",
            Self::TargetOnly => "typed_only",
        }
    }
}

/// One record of a prediction. Rows of bits and of dosages have two columns a sample.
pub struct Predicted<'a> {
    /// The chromosome, as the panel spells it if the panel has it.
    pub chrom: &'a str,
    /// The position.
    pub position_bp: u32,
    /// The last position that a symbolic allele covers.
    pub end_bp: Option<u32>,
    /// The name, or `.`.
    pub id: &'a str,
    /// The REF allele.
    pub reference: &'a str,
    /// The ALT alleles, or just `.`.
    pub alternates: &'a [&'a str],
    /// Whether the source marks REF as provisional: it may not be the genome's allele.
    pub provisional: bool,
    /// Where the genotypes come from.
    pub origin: Origin,
    /// The contig, and the number in it of the record's first site, unless only the targets have it.
    pub panel_site: Option<(usize, usize)>,
    /// For each ALT allele in turn, its probability on each haplotype. NaN is a missing allele.
    /// A haploid sample has 0 in its second column.
    pub dosages: &'a [f32],
    /// Set in the first column of haploid samples.
    pub haploid: &'a [u64],
    /// Set in the first column of unphased calls, which only the targets' own sites have.
    pub unphased: &'a [u64],
}

impl Predicted<'_> {
    /// The number of reference bases that the record covers.
    pub fn length_bp(&self) -> u32 {
        self.end_bp.map_or(self.reference.len() as u32, |end| end - self.position_bp + 1)
    }

    /// The dosages of one ALT allele.
    #[inline]
    pub fn dosages_of(&self, alternate: usize) -> &[f32] {
        let columns = self.dosages.len() / self.alternates.len();
        &self.dosages[alternate * columns..][..columns]
    }

    /// The number of haplotypes that a sample has here.
    #[inline]
    pub fn ploidy(&self, sample: usize) -> usize {
        2 - usize::from(bit(self.haploid, 2 * sample))
    }

    /// The frequency of an ALT allele, and the estimate of the squared correlation between its
    /// dosage and the truth: the variance of the haplotypes' dosages over that of true alleles.
    pub fn frequency_and_r2(&self, alternate: usize) -> (f64, f64) {
        let dosages = self.dosages_of(alternate);
        let mut haplotypes = dosages.len()
            - self.haploid.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        if self.origin == Origin::TargetOnly {
            haplotypes -= dosages.iter().filter(|dosage| dosage.is_nan()).count();
            let sum: f32 = dosages.iter().filter(|dosage| !dosage.is_nan()).sum();
            return (f64::from(sum) / haplotypes.max(1) as f64, 1.0);
        }
        // Σ d and Σ d(1 - d), in 16 lanes so that they vectorise and stay precise.
        let (mut sums, mut doubts) = ([0.0_f32; 16], [0.0_f32; 16]);
        let mut add = |group: &[f32]| {
            for ((sum, doubt), dosage) in sums.iter_mut().zip(&mut doubts).zip(group) {
                *sum += dosage;
                *doubt += dosage * (1.0 - dosage);
            }
        };
        let (groups, rest) = dosages.as_chunks::<16>();
        groups.iter().for_each(|group| add(group));
        add(rest);
        let mean = |lanes: [f32; 16]| lanes.map(f64::from).iter().sum::<f64>() / haplotypes as f64;
        let (frequency, doubt) = (mean(sums).min(1.0), mean(doubts));
        let variance = frequency * (1.0 - frequency);
        let constant = f64::from(self.origin == Origin::Typed && doubt == 0.0);
        (frequency, if variance > 0.0 { (1.0 - doubt / variance).max(0.0) } else { constant })
    }
}

/// Receives the records of a prediction.
///
/// Runs of records are encoded into parts on any thread, and the parts are then written in order on
/// the calling thread.
pub trait PredictionSink: Sync {
    /// An encoded run of records of one chromosome.
    type Part: Send;

    /// Announces the samples, the chromosomes in order, and a bound on positions.
    fn begin(&mut self, samples: &[String], chroms: &[&str], last_bp: u32) -> Result<()>;

    /// An empty part.
    fn new_part(&self) -> Self::Part;

    /// Appends a record to a part.
    fn encode(&self, part: &mut Self::Part, record: &Predicted) -> Result<()>;

    /// Completes a part, on the thread that encoded it.
    fn seal(&self, _part: &mut Self::Part) -> Result<()> {
        Ok(())
    }

    /// Takes the next part.
    fn write(&mut self, part: Self::Part) -> Result<()>;
}
