//! Models that look each change up in a table. Fitting multiplies a cell by observed over expected.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HUMAN_EXOME, enrichment, gather};
use crate::{
    Error, Parameter, Parameters, Params, Result,
    params::parameters,
    scoring::{
        Codon, Evidence, EvolutionaryModel, UNKNOWN_BASE,
        code::{codon_index, codon_of, residue_index},
        file::saved_values,
        model::each_change,
    },
};

/// How the entries of a table relate to likelihoods.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Units {
    Odds,
    Bit,
    HalfBit,
    ThirdBit,
}

impl Units {
    fn odds(self, entry: f64) -> f64 {
        match self {
            Self::Odds => entry,
            Self::Bit => libm::exp2(entry),
            Self::HalfBit => libm::exp2(entry / 2.0),
            Self::ThirdBit => libm::exp2(entry / 3.0),
        }
    }
}

parameters! {
    struct BlosumOptions {
        /// Which published table: half-bit or third-bit.
        blosum_units: Units = Units::HalfBit,
    }
}

parameters! {
    struct MatrixOptions {
        /// A file, or the rows themselves: 4x4 bases, 20x20 amino acids, 64x64 codons or 64x4 trinucleotides.
        matrix: Value = Value::Null,
        /// What the entries are: odds (or rates), or log-odds in bit, half-bit or third-bit units.
        matrix_units: Units = Units::Odds,
    }
}

/// What the rows and columns of a table stand for. Its size tells.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Bases,
    AminoAcids,
    Codons,
    Trinucleotides,
    CpgLevels,
}

impl Layout {
    const OF_MATRIX: [Self; 4] =
        [Self::Bases, Self::AminoAcids, Self::Codons, Self::Trinucleotides];

    fn shape(self) -> (usize, usize) {
        match self {
            Self::Bases => (4, 4),
            Self::AminoAcids => (20, 20),
            Self::Codons => (64, 64),
            Self::Trinucleotides => (64, 4),
            Self::CpgLevels => (8, 2),
        }
    }

    fn cells(self) -> usize {
        self.shape().0 * self.shape().1
    }

    /// `None` for a stop in a table of amino acids, or an unknown neighbour in a trinucleotide.
    fn cell(self, codon: &Codon, change: usize) -> Option<usize> {
        let trio = [codon.before, codon.bases, codon.after].map(|bases| bases[change / 3]);
        let alternate = usize::from(codon.alternate(change));
        let (row, column) = match self {
            Self::Bases => (usize::from(trio[1]), alternate),
            Self::AminoAcids => residue_index(codon.amino_acid)
                .zip(residue_index(codon.changed_amino_acids[change]))?,
            Self::Codons => (codon_of(codon.bases), codon_of(codon.changed(change))),
            Self::Trinucleotides if trio.contains(&UNKNOWN_BASE) => return None,
            Self::Trinucleotides => (codon_of(trio), alternate),
            Self::CpgLevels => {
                let in_cpg = matches!(trio, [1, 2, _] | [_, 1, 2]);
                (usize::from(codon.cpg_level), usize::from(in_cpg && codon.is_transition(change)))
            }
        };
        Some(row * self.shape().1 + column)
    }

    /// The entry of a change, averaged over the bases that an unknown neighbour may be.
    fn entry(self, values: &[f64], codon: &Codon, change: usize) -> f64 {
        if let Some(cell) = self.cell(codon, change) {
            return values[cell];
        } else if self != Self::Trinucleotides {
            return 0.0;
        }
        let guessed = |guess: u8| {
            let fill = |base: u8, with: u8| if base == UNKNOWN_BASE { with } else { base };
            let before = codon.before.map(|base| fill(base, guess / 4));
            let after = codon.after.map(|base| fill(base, guess % 4));
            self.entry(values, &Codon { before, after, ..*codon }, change)
        };
        (0..16).map(guessed).sum::<f64>() / 16.0
    }
}

#[derive(Clone, Copy)]
pub enum Lookup {
    Trinucleotide,
    Blosum80,
    HumanAminoAcids,
    Matrix,
    CpgIsland,
}

impl Lookup {
    fn layout(self, values: &[f64]) -> Result<Layout> {
        let layouts: &[_] = match self {
            Self::Trinucleotide => &[Layout::Trinucleotides],
            Self::Blosum80 | Self::HumanAminoAcids => &[Layout::AminoAcids],
            Self::Matrix => &Layout::OF_MATRIX,
            Self::CpgIsland => &[Layout::CpgLevels],
        };
        let layout = layouts.iter().find(|layout| layout.cells() == values.len());
        layout.copied().ok_or_else(|| Error::input(format!("{} values do not fit", values.len())))
    }
}

impl EvolutionaryModel for Lookup {
    fn name(&self) -> &str {
        match self {
            Self::Trinucleotide => "trinucleotide",
            Self::Blosum80 => "blosum80",
            Self::HumanAminoAcids => "human-aa",
            Self::Matrix => "matrix",
            Self::CpgIsland => "cpg-island",
        }
    }

    fn summary(&self) -> &str {
        match self {
            Self::Trinucleotide => "the human mutation rate of a base between its two neighbours",
            Self::Blosum80 => "BLOSUM80 as odds",
            Self::HumanAminoAcids => "amino-acid substitutions, fitted to human exome variants",
            Self::Matrix => "a table of your own",
            Self::CpgIsland => "a factor for the density of CpG around the codon",
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        match self {
            Self::Blosum80 => BlosumOptions::describe(),
            Self::Matrix => MatrixOptions::describe(),
            _ => Vec::new(),
        }
    }

    fn values(&self, params: &Params) -> Result<Vec<f64>> {
        match self {
            Self::Trinucleotide => Ok(trinucleotide_rates()),
            Self::Blosum80 => blosum80(params.parse::<BlosumOptions>()?.blosum_units),
            Self::HumanAminoAcids => {
                saved_values(include_bytes!("../tables/human-aa.hws"), self.name())
            }
            Self::Matrix => matrix(params.parse()?),
            Self::CpgIsland => saved_values(HUMAN_EXOME.2, self.name()),
        }
    }

    fn likelihoods(&self, values: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()> {
        let layout = self.layout(values)?;
        for (out, (codon, change)) in out.iter_mut().zip(each_change(codons)) {
            *out = layout.entry(values, codon, change);
        }
        Ok(())
    }

    fn fit(&self, values: &[f64], evidence: Evidence) -> Result<Vec<f64>> {
        let layout = self.layout(values)?;
        let start = match self {
            Self::Blosum80 => return Ok(values.to_vec()),
            Self::Trinucleotide | Self::Matrix => values.to_vec(),
            // Built-in values that were themselves fitted must not leak into a cross-validation.
            Self::HumanAminoAcids | Self::CpgIsland => vec![1.0; values.len()],
        };
        let (observed, exposure) =
            gather(evidence, start.len(), |c, change| layout.cell(c, change));
        let expected: Vec<_> = exposure.iter().zip(&start).map(|(a, b)| a * b).collect();
        let factors = enrichment(&observed, &expected, evidence.pseudocount);
        Ok(start.iter().zip(factors).map(|(value, factor)| value * factor).collect())
    }
}

fn trinucleotide_rates() -> Vec<f64> {
    let mut rates = vec![0.0; Layout::Trinucleotides.cells()];
    for line in include_str!("../tables/trinucleotide_rates.txt").lines().skip(1) {
        let [from, to] = [0, 4].map(|at| codon_index(&line[at..at + 3]).expect("three bases"));
        rates[4 * from + to / 4 % 4] = line[8..].trim().parse().expect("a rate");
    }
    rates
}

fn blosum80(units: Units) -> Result<Vec<f64>> {
    let text = match units {
        Units::HalfBit => include_str!("../tables/BLOSUM80.half-bit.txt"),
        Units::ThirdBit => include_str!("../tables/BLOSUM80.third-bit.txt"),
        _ => return Err(Error::usage("parameter blosum_units must be half-bit or third-bit")),
    };
    let rows = text.lines().filter(|line| !line.starts_with('#')).skip(1).take(20);
    let scores = rows.flat_map(|row| row.split_whitespace().skip(1).take(20));
    Ok(scores.map(|score| units.odds(score.parse().expect("a score"))).collect())
}

fn matrix(options: MatrixOptions) -> Result<Vec<f64>> {
    let rows: Vec<Vec<f64>> = serde_json::from_value(options.matrix).map_err(|_| {
        Error::usage("the model matrix needs the parameter matrix: a file, or rows of numbers")
    })?;
    let fits = |&(height, width): &(usize, usize)| {
        rows.len() == height && rows.iter().all(|row| row.len() == width)
    };
    let Some((height, width)) = Layout::OF_MATRIX.map(Layout::shape).into_iter().find(fits) else {
        return Err(Error::usage("the matrix must be 4x4, 20x20, 64x64 or 64x4"));
    };
    // The diagonal is no change, and in a rate matrix it is negative.
    let odds = |(cell, &entry): (usize, &f64)| match height == width && cell % (width + 1) == 0 {
        true => 0.0,
        false => options.matrix_units.odds(entry),
    };
    let values: Vec<_> = rows.iter().flatten().enumerate().map(odds).collect();
    if values.iter().any(|&value| value < 0.0) {
        return Err(Error::input(
            "the matrix has negative entries; if they are log-odds, set matrix_units to bit, half-bit or third-bit",
        ));
    }
    Ok(values)
}
