//! Ranking of single-base coding changes by Bayesian posterior, after Webb-Robertson, Havre and
//! Payne (2005).
//!
//! A change from codon `g` to codon `s` has the weight `L(g, s) P(s | M)`: a model's likelihood
//! times a prior, where `M` says that the change alters the residue's mass. Weights are normalised
//! within the codon (the paper's equations 5 and 6) or, beyond the paper, over the whole input.
//!
//! Codons that look alike to a model are scored once. An input of any size has some ten thousand
//! such kinds, so fitting and ROC curves work on counts, and ranking is a counting sort.
//!
//! ```
//! use hapweave::{Context, Params, Registry, jobs, scoring::{Changes, Transcript}};
//!
//! let context = Context::new();
//! let transcript = Transcript::new("gene", b"ATGCGTGAGTAA")?;
//! let changes = Changes::new(vec![transcript], &Default::default(), &context)?;
//! let scores = jobs::score(&changes, &Registry::new(), &Params::new().with("top", 2), &context)?;
//! let best = changes.get(scores.ranked()[0]);
//! assert_eq!(best.hgvs_protein(), "p.Arg2His");
//! # Ok::<(), hapweave::Error>(())
//! ```

mod change;
mod changes;
mod code;
mod digest;
mod evaluate;
mod file;
mod fit;
mod formula;
mod model;
mod models;
mod observed;
mod peptides;
mod posterior;
mod scores;
mod tables;
mod transcript;

pub use change::{Change, ChangeId};
pub use changes::{ChangeOptions, Changes, Initiator};
pub use code::{AMINO_ACIDS, BASES, GeneticCode, UNKNOWN_BASE, mass_shift_da};
#[cfg(feature = "io")]
pub(crate) use code::{amino_acid_index, base_of, codon_index};
pub use digest::DigestOptions;
pub use evaluate::Comparison;
pub use fit::FitOptions;
pub use formula::Formula;
pub use model::{CHANGES_PER_CODON, Codon, Evidence, EvolutionaryModel};
pub(crate) use models::{HUMAN_EXOME, built_in_models};
pub use observed::{Coordinates, Observations};
pub use peptides::{Peptide, Peptides};
pub use posterior::{Normalisation, Posterior, Prior};
pub use scores::{ScoreOptions, Scores};
pub use transcript::{Exon, Locus, Transcript};
