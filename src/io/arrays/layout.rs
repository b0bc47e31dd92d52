//! The layouts of text files of intensities and genotypes, known by their headers.

use rustc_hash::FxHashMap;

use super::{manifest::MarkerColumns, polyploid};
use crate::{
    Result,
    error::bail,
    io::{
        assay::{MARKER_NAMES, SAMPLE_NAMES, is_any, is_blank},
        text::{Commas, Line, column_key},
    },
};

/// What is to be taken from a file that may hold more.
#[derive(Clone, Copy)]
pub enum Wanted {
    Intensities {
        raw: bool,
    },
    /// With `bases`, a manifest gives the bases of alleles A and B.
    Genotypes {
        bases: bool,
    },
}

/// What the letters of a genotype are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// Bases on the forward strand of the genome.
    Plus,
    /// A and B.
    Ab,
    /// Bases on Illumina's TOP strand.
    Top,
    /// Bases on the strand of the manifest.
    Design,
    /// Bases on the strand of dbSNP, or on one that the file does not name.
    Forward,
    /// A and B if the file has any B, and otherwise as `Forward`.
    Unnamed,
}

/// What a file holds for each marker and sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    TwoChannels,
    /// Alleles A and B, and then the two other bases.
    FourChannels,
    /// A, C, G and T.
    ChannelsOfBases,
    /// Two letters, as [`letters`] gives them back.
    Genotypes(Coding),
}

impl Content {
    pub fn channels(self) -> usize {
        match self {
            Self::TwoChannels => 2,
            Self::FourChannels | Self::ChannelsOfBases => 4,
            Self::Genotypes(_) => 1,
        }
    }
}

/// How the fields of one marker and sample become its values.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Linear,
    /// Theta and R.
    Polar,
    /// Logarithms to base 2.
    Logarithmic,
    /// One genotype, or its two alleles.
    Letters,
    /// APT's copies of B, or letters.
    Copies,
}

/// The columns of one sample.
#[derive(Clone)]
pub struct Values {
    columns: Vec<usize>,
    form: Form,
    /// The vendor's genotype beside intensities, which shows the ploidy.
    call: Option<usize>,
}

/// Which samples a row is of.
pub enum Samples {
    /// The one that this column names.
    InColumn(usize, Values),
    /// All of these.
    Across(Vec<(String, Values)>),
}

pub struct Layout {
    pub marker: usize,
    pub described: MarkerColumns,
    pub samples: Samples,
    pub content: Content,
    /// Whether it is a file of APT, with a column an array.
    pub is_apt: bool,
}

/// What a line may be the header of.
pub enum Header {
    Of(Layout),
    /// A table of markers and samples that lacks what is wanted.
    Lacking,
    None,
}

impl Layout {
    /// `follows_data` is whether the line before `line` was `[Data]`.
    pub fn find(line: &Line, wanted: Wanted, follows_data: bool) -> Result<Header> {
        let named = line.column_named(&["snpname", "name"]);
        let (marker, sample) = (line.column_named(MARKER_NAMES), line.column_named(SAMPLE_NAMES));
        let described = MarkerColumns::of_report(line);
        let wanted = match (wanted, named) {
            (Wanted::Genotypes { bases }, Some(name)) => {
                Wanted::Genotypes { bases: bases || described.has_alleles_beside(name) }
            }
            _ => wanted,
        };
        let layout = |marker, samples, content, is_apt| {
            let described = described.clone();
            Ok(Header::Of(Self { marker, described, samples, content, is_apt }))
        };
        if let Some((marker, sample)) = marker.or(named).zip(sample) {
            return match Values::find(&|name| line.column_named(&[name]), wanted) {
                Some((values, content)) => {
                    layout(marker, Samples::InColumn(sample, values), content, false)
                }
                None => Ok(Header::Lacking),
            };
        }
        let probe_set =
            line.column_named(&["probesetid"]).filter(|_| line.chrom_column().is_none());
        let (is_apt, first) = (probe_set.is_some(), probe_set.unwrap_or(0));
        if line.fields.len() > 1 && (is_apt || (follows_data && line.fields[0].is_empty())) {
            let (form, content) = match wanted {
                Wanted::Intensities { .. } if is_apt => (Form::Linear, Content::TwoChannels),
                Wanted::Intensities { .. } => return Ok(Header::Lacking),
                Wanted::Genotypes { .. } if is_apt => {
                    (Form::Copies, Content::Genotypes(Coding::Unnamed))
                }
                Wanted::Genotypes { .. } => (Form::Letters, Content::Genotypes(Coding::Unnamed)),
            };
            let samples = line.fields.iter().enumerate().filter(|own| own.0 != first).map(
                |(column, name)| {
                    (
                        without_cel(name).to_owned(),
                        Values { columns: vec![column], form, call: None },
                    )
                },
            );
            return layout(first, Samples::Across(samples.collect()), content, is_apt);
        }
        let Some(marker) = named.or(marker) else { return Ok(Header::None) };
        let groups = groups(line)?;
        let find = |fields: &FxHashMap<String, usize>| {
            Values::find(&|name| fields.get(name).copied(), wanted)
        };
        let Some(content) = groups.iter().find_map(|group| find(&group.1)).map(|found| found.1)
        else {
            return Ok(if groups.is_empty() { Header::None } else { Header::Lacking });
        };
        let samples = groups.iter().map(|(name, fields)| match find(fields) {
            Some((values, own)) if own == content => Ok(((*name).to_owned(), values)),
            _ => bail!("the sample {name} lacks columns that the others have"),
        });
        layout(marker, Samples::Across(samples.collect::<Result<_>>()?), content, false)
    }

    /// Whether a row holds one allele, which the end of its name gives.
    #[inline]
    pub fn has_allele_rows(&self) -> bool {
        self.is_apt && self.content == Content::TwoChannels
    }

    /// Takes the signals as logarithms to base 2.
    pub fn set_logarithmic(&mut self) {
        if let Samples::Across(samples) = &mut self.samples {
            samples.iter_mut().for_each(|sample| sample.1.form = Form::Logarithmic);
        }
    }
}

/// The name of an Affymetrix array without the ending of its file.
pub fn without_cel(name: &str) -> &str {
    name.rsplit_once('.').filter(|parts| is_any(parts.1, &["cel"])).map_or(name, |parts| parts.0)
}

/// The samples of a full data table, each with the columns of its fields.
fn groups<'a>(header: &Line<'a>) -> Result<Vec<(&'a str, FxHashMap<String, usize>)>> {
    const FIELDS: [&str; 8] = ["gtype", "topalleles", "x", "y", "xraw", "yraw", "theta", "r"];
    let (mut groups, mut numbers) = (Vec::new(), FxHashMap::default());
    for (column, name) in header.fields.iter().enumerate() {
        let Some((sample, field)) = name.rsplit_once('.') else { continue };
        if FIELDS.contains(&&*column_key(field)) {
            let number = *numbers.entry(sample).or_insert(groups.len());
            groups.extend((number == groups.len()).then(|| (sample, FxHashMap::default())));
            if groups[number].1.insert(column_key(field), column).is_some() {
                bail!("the column {name} is repeated; give each array a sample name of its own");
            }
        }
    }
    Ok(groups)
}

impl Values {
    fn find(column: &dyn Fn(&str) -> Option<usize>, wanted: Wanted) -> Option<(Self, Content)> {
        let all =
            |names: &[&str]| names.iter().map(|name| column(name)).collect::<Option<Vec<_>>>();
        let call = column("gtype");
        match wanted {
            Wanted::Intensities { raw } => {
                let pairs = [
                    ["xraw", "yraw"],
                    ["a", "b"],
                    ["x", "y"],
                    ["theta", "r"],
                    ["xraw", "yraw"],
                    ["s1", "s2"],
                ];
                let pair = pairs[usize::from(!raw)..]
                    .iter()
                    .find_map(|names| Some((all(names)?, names[0])));
                let (columns, form, content) = match (pair, all(&["b1", "b2"])) {
                    (Some((pair, "theta")), _) => (pair, Form::Polar, Content::TwoChannels),
                    (Some((pair, _)), None) => (pair, Form::Linear, Content::TwoChannels),
                    (Some((pair, _)), Some(rest)) => {
                        ([pair, rest].concat(), Form::Linear, Content::FourChannels)
                    }
                    (None, _) => {
                        (all(&["a", "c", "g", "t"])?, Form::Linear, Content::ChannelsOfBases)
                    }
                };
                Some((Self { columns, form, call }, content))
            }
            Wanted::Genotypes { bases } => {
                use Coding::{Ab, Design, Forward, Plus, Top};
                let order = if bases {
                    [Plus, Ab, Top, Design, Forward]
                } else {
                    [Plus, Forward, Top, Design, Ab]
                };
                order.into_iter().find_map(|coding| {
                    let (name, whole) = match coding {
                        Plus => ("plus", "plusminusalleles"),
                        Ab => ("ab", "gtype"),
                        Top => ("top", "topalleles"),
                        Design => ("design", "designalleles"),
                        _ => ("forward", "forwardalleles"),
                    };
                    let pair = all(&[&format!("allele1{name}"), &format!("allele2{name}")]);
                    let columns = pair.or_else(|| all(&[whole]))?;
                    Some((
                        Self { columns, form: Form::Letters, call: None },
                        Content::Genotypes(coding),
                    ))
                })
            }
        }
    }

    /// Adds the values of a row to `out`, unless the row ends before them.
    #[inline(always)]
    pub fn read(&self, line: &Line, commas: &mut Commas, out: &mut Vec<f32>) -> Result<bool> {
        if self.columns.iter().any(|&column| column >= line.fields.len()) {
            return Ok(false);
        }
        refuse_polyploid_call(line.text(self.call))?;
        match self.form {
            Form::Linear => {
                for &column in &self.columns {
                    out.push(signal(line, column, commas)?);
                }
            }
            Form::Logarithmic => out.push(libm::exp2f(signal(line, self.columns[0], commas)?)),
            Form::Polar => {
                let [theta, total] = [0, 1].map(|index| signal(line, self.columns[index], commas));
                let ((y, x), total) = (libm::sincosf(theta? * std::f32::consts::FRAC_PI_2), total?);
                out.extend([x, y].map(|share| (share / (x + y)).clamp(0.0, 1.0) * total));
            }
            Form::Letters | Form::Copies => out.push(self.genotype(line)?),
        }
        Ok(true)
    }

    fn genotype(&self, line: &Line) -> Result<f32> {
        // A matrix may have a score after each genotype.
        let [first, second] = [0, 1].map(|index| line.text(self.columns.get(index).copied()));
        let first = first.split('|').next().unwrap_or_default();
        let pair = match (first.as_bytes(), second.as_bytes()) {
            (&[copies @ b'0'..=b'2'], []) if self.form == Form::Copies => {
                [*b"AA", *b"AB", *b"BB"][usize::from(copies - b'0')]
            }
            (&[a], &[b]) | (&[a, b] | &[a, b'/', b], []) => {
                [a, b].map(|letter| letter.to_ascii_uppercase())
            }
            _ => [0; 2],
        };
        let is_missing = |text| {
            is_blank(text)
                || is_any(text, &["--", "nc", "no", "nocall", "-1", "0", "00", "n", "nn", "-/-"])
        };
        if pair.iter().all(|letter| b"ABCGTID".contains(letter)) {
            Ok(u16::from_be_bytes(pair).into())
        } else if is_missing(first) || (self.columns.len() == 2 && is_missing(second)) {
            Ok(f32::NAN)
        } else {
            refuse_polyploid_call(first)?;
            bail!("{:.40?} is not a genotype, such as AB, AG or --", [first, second].concat())
        }
    }
}

/// The two letters of a genotype, if it is called.
pub fn letters(value: f32) -> Option<[u8; 2]> {
    (!value.is_nan()).then(|| (value as u16).to_be_bytes())
}

#[inline]
fn refuse_polyploid_call(call: &str) -> Result<()> {
    if call.len() > 2 && call.bytes().all(|letter| b"ABCGT".contains(&letter)) {
        return Err(polyploid(format_args!("there is a genotype {call:.40}")));
    }
    Ok(())
}

#[inline]
fn signal(line: &Line, column: usize, commas: &mut Commas) -> Result<f32> {
    let text = line.fields[column];
    if let Ok(value) = text.parse() {
        return Ok(value);
    }
    match line.large_real(column, commas) {
        Some(value) => Ok(value as f32),
        None if is_blank(text) || is_any(text, &["#div/0!", "#num!"]) => Ok(f32::NAN),
        None => {
            bail!("the intensity {text:.40?} is not a number; write a missing one as NaN or NA")
        }
    }
}
