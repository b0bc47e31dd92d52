//! Bases, amino acids and the NCBI genetic codes.
//!
//! A base is its index in [`BASES`], and a codon is `16 first + 4 second + third`.

use crate::{Error, Result};

/// The bases in the order of their numbers.
pub const BASES: [u8; 4] = *b"ACGT";

/// The number of an ambiguous base or a gap.
pub const UNKNOWN_BASE: u8 = 4;

/// The amino acids in the order of a 20 by 20 matrix.
pub const AMINO_ACIDS: [u8; 20] = *b"ARNDCQEGHILKMFPSTWYV";

pub(super) const STOP: u8 = b'*';

/// The name of each of [`AMINO_ACIDS`], and its residue's atoms of C, H, N, O and S.
const RESIDUES: [(&str, [i8; 5]); 20] = [
    ("Ala", [3, 5, 1, 1, 0]),
    ("Arg", [6, 12, 4, 1, 0]),
    ("Asn", [4, 6, 2, 2, 0]),
    ("Asp", [4, 5, 1, 3, 0]),
    ("Cys", [3, 5, 1, 1, 1]),
    ("Gln", [5, 8, 2, 2, 0]),
    ("Glu", [5, 7, 1, 3, 0]),
    ("Gly", [2, 3, 1, 1, 0]),
    ("His", [6, 7, 3, 1, 0]),
    ("Ile", [6, 11, 1, 1, 0]),
    ("Leu", [6, 11, 1, 1, 0]),
    ("Lys", [6, 12, 2, 1, 0]),
    ("Met", [5, 9, 1, 1, 1]),
    ("Phe", [9, 9, 1, 1, 0]),
    ("Pro", [5, 7, 1, 1, 0]),
    ("Ser", [3, 5, 1, 2, 0]),
    ("Thr", [4, 7, 1, 2, 0]),
    ("Trp", [11, 10, 2, 1, 0]),
    ("Tyr", [9, 9, 1, 2, 0]),
    ("Val", [5, 9, 1, 1, 0]),
];

const MONOISOTOPIC_DA: [f64; 5] =
    [12.0, 1.007_825_032_2, 14.003_074_004_4, 15.994_914_619_6, 31.972_071_174];

const STANDARD: &[u8; 64] = b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF";

/// NCBI's number, the codons that differ from the standard code, the start codons other than ATG,
/// and the codons that stop only at the end of a sequence. The standard code's rare starts are left
/// out, since a sequence that opens with one is more often a fragment.
const CODES: [(u8, &str, &str, &str); 27] = [
    (1, "", "", ""),
    (2, "AGA* AGG* ATAM TGAW", "ATT ATC ATA GTG", ""),
    (3, "ATAM CTAT CTCT CTGT CTTT TGAW", "ATA GTG", ""),
    (4, "TGAW", "TTA TTG CTG ATT ATC ATA GTG", ""),
    (5, "AGAS AGGS ATAM TGAW", "TTG ATT ATC ATA GTG", ""),
    (6, "TAAQ TAGQ", "", ""),
    (9, "AAAN AGAS AGGS TGAW", "GTG", ""),
    (10, "TGAC", "", ""),
    (11, "", "TTG CTG ATT ATC ATA GTG", ""),
    (12, "CTGS", "CTG", ""),
    (13, "AGAG AGGG ATAM TGAW", "TTG ATA GTG", ""),
    (14, "AAAN AGAS AGGS TAAY TGAW", "", ""),
    (15, "TAGQ", "", ""),
    (16, "TAGL", "", ""),
    (21, "AAAN AGAS AGGS ATAM TGAW", "GTG", ""),
    (22, "TAGL TCA*", "", ""),
    (23, "TTA*", "ATT GTG", ""),
    (24, "AGAS AGGK TGAW", "TTG CTG GTG", ""),
    (25, "TGAG", "TTG GTG", ""),
    (26, "CTGA", "CTG", ""),
    (27, "TAAQ TAGQ TGAW", "", "TGA"),
    (28, "TAAQ TAGQ TGAW", "", "TAA TAG TGA"),
    (29, "TAAY TAGY", "", ""),
    (30, "TAAE TAGE", "", ""),
    (31, "TAAE TAGE TGAW", "", "TAA TAG"),
    (32, "TAGW", "TTG CTG ATT ATC ATA GTG", ""),
    (33, "AGAS AGGK TAAY TGAW", "TTG CTG GTG", ""),
];

/// The number of a base in either case, with U as T. `None` if no sequence of bases has the letter.
pub(crate) fn base_of(letter: u8) -> Option<u8> {
    // A table, because branches on random bases are mispredicted.
    const NUMBERS: [Option<u8>; 256] = {
        let mut numbers = [None; 256];
        let (letters, mut index) = (b"ACGTUNRYSWKMBDHVX-.", 0);
        while index < letters.len() {
            let number = match index {
                0..4 => index as u8,
                4 => 3,
                _ => UNKNOWN_BASE,
            };
            numbers[letters[index] as usize] = Some(number);
            numbers[letters[index].to_ascii_lowercase() as usize] = Some(number);
            index += 1;
        }
        numbers
    };
    NUMBERS[usize::from(letter)]
}

pub(super) fn complement(base: u8) -> u8 {
    if base < UNKNOWN_BASE { 3 - base } else { base }
}

/// The number of a codon of known bases.
pub(super) fn codon_of(bases: [u8; 3]) -> usize {
    usize::from(16 * bases[0] + 4 * bases[1] + bases[2])
}

pub(super) fn bases_of(codon: usize) -> [u8; 3] {
    [codon / 16, codon / 4 % 4, codon % 4].map(|base| base as u8)
}

/// The number of a codon written as three letters.
pub(crate) fn codon_index(text: &str) -> Option<usize> {
    let known = |letter: u8| base_of(letter).filter(|&base| base < UNKNOWN_BASE);
    let &[first, second, third] = text.as_bytes() else { return None };
    Some(codon_of([known(first)?, known(second)?, known(third)?]))
}

/// The place of a one-letter code in [`AMINO_ACIDS`].
pub(super) fn residue_index(letter: u8) -> Option<usize> {
    const PLACES: [Option<u8>; 256] = {
        let (mut places, mut index) = ([None; 256], 0);
        while index < AMINO_ACIDS.len() {
            places[AMINO_ACIDS[index] as usize] = Some(index as u8);
            index += 1;
        }
        places
    };
    PLACES[usize::from(letter)].map(usize::from)
}

/// The place in [`AMINO_ACIDS`] of a one-letter or three-letter name.
#[cfg(feature = "io")]
pub(crate) fn amino_acid_index(name: &str) -> Option<usize> {
    match name.as_bytes() {
        [letter] => residue_index(letter.to_ascii_uppercase()),
        _ => RESIDUES.iter().position(|residue| residue.0.eq_ignore_ascii_case(name)),
    }
}

pub(super) fn residue_name(letter: u8) -> &'static str {
    residue_index(letter).map_or("Xaa", |index| RESIDUES[index].0)
}

/// The monoisotopic mass that a peptide gains when one residue replaces another, or NaN unless both
/// are amino acids. Equal changes of composition give equal bits.
///
/// ```
/// assert!((hapweave::scoring::mass_shift_da(b'E', b'V') + 29.974179).abs() < 1e-6);
/// ```
pub fn mass_shift_da(from: u8, to: u8) -> f64 {
    let Some((from, to)) = residue_index(from).zip(residue_index(to)) else { return f64::NAN };
    let gained = |atom: usize| f64::from(RESIDUES[to].1[atom] - RESIDUES[from].1[atom]);
    (0..5).map(|atom| gained(atom) * MONOISOTOPIC_DA[atom]).sum()
}

/// One of NCBI's translation tables.
#[derive(Clone, Debug)]
pub struct GeneticCode {
    amino_acids: [u8; 64],
    /// One bit for each codon.
    starts: u64,
    final_stops: u64,
}

impl GeneticCode {
    /// The table of this number; 1 is the standard code.
    pub fn new(number: u8) -> Result<Self> {
        let Some((_, differences, starts, final_stops)) = CODES.iter().find(|c| c.0 == number)
        else {
            return Err(Error::unknown("genetic code", number, CODES.map(|code| code.0)));
        };
        let mut amino_acids = *STANDARD;
        for entry in differences.split_whitespace() {
            amino_acids[codon_index(&entry[..3]).expect("a codon")] = entry.as_bytes()[3];
        }
        let set = |codons: &str| codons.split(' ').filter_map(codon_index).map(|c| 1 << c).sum();
        Ok(Self { amino_acids, starts: set(starts), final_stops: set(final_stops) })
    }

    /// The one-letter amino acid of a codon: `*` for a stop, and `X` if a base is unknown.
    pub fn translate(&self, bases: [u8; 3]) -> u8 {
        if bases.iter().any(|&base| base >= UNKNOWN_BASE) {
            return b'X';
        }
        self.amino_acids[codon_of(bases)]
    }

    /// Whether a codon other than ATG is methionine in first place.
    pub(super) fn is_other_start(&self, codon: [u8; 3]) -> bool {
        among(self.starts, codon)
    }

    pub(super) fn has_other_starts(&self) -> bool {
        self.starts != 0
    }

    /// The protein of whole codons, without its stop or an alignment's padding after that. A start
    /// codon in first place is methionine.
    pub(super) fn protein(&self, codons: &[[u8; 3]]) -> Vec<u8> {
        let mut protein: Vec<_> = codons.iter().map(|&codon| self.translate(codon)).collect();
        if codons.first().is_some_and(|&first| self.is_other_start(first)) {
            protein[0] = b'M';
        }
        let last = codons.iter().rposition(|&codon| codon != [UNKNOWN_BASE; 3]);
        let stops = |&at: &usize| protein[at] == STOP || among(self.final_stops, codons[at]);
        protein.truncate(last.filter(stops).unwrap_or(codons.len()));
        protein
    }
}

fn among(set: u64, codon: [u8; 3]) -> bool {
    !codon.contains(&UNKNOWN_BASE) && set >> codon_of(codon) & 1 == 1
}
