//! Hard genotypes by the names of markers and samples: a caller's output, or known genotypes.

use ndarray::ArrayView2;
use rustc_hash::FxHashMap;

use super::{
    Allele, Assay, Genotypes, Marker, Orientation, bit, chromosome_key, complement_base, matrix,
};
use crate::{Context, Error, Result, Table, error::bail};

/// The genotype of a point that has no call, or that is not known beforehand.
pub const NO_CALL: i8 = -1;

/// A pair that no row has given, which counts as no call.
const ABSENT: i8 = -2;

/// A byte each, so this is 16 GiB.
const MAX_GENOTYPES: usize = 1 << 34;

/// The copies of allele B, or of ALT, in some samples at some markers.
#[derive(Clone, Debug, Default)]
pub struct CallSet {
    name: String,
    markers: Vec<Marker>,
    samples: Vec<String>,
    /// For each marker, as far as its last sample with a row.
    rows: Vec<Vec<i8>>,
}

/// A [`CallSet`] in the markers, samples and alleles of an assay.
pub struct AlignedCalls<'a> {
    set: &'a CallSet,
    /// The row of each marker, and whether it counts allele A.
    rows: Vec<Option<(u32, bool)>>,
    columns: Vec<Option<usize>>,
}

/// The copies of B that `AA`, `AB` or `BB` names, or `None` for a blank or `NC`.
pub(crate) fn parse_genotype(text: &str) -> Result<Option<u8>> {
    const NONE: [&str; 12] =
        ["nc", "", "--", "na", ".", "-", "?", "n/a", "#n/a", "null", "none", "nocall"];
    match text.as_bytes() {
        [a, b] if [a, b].iter().all(|own| b"ABab".contains(own)) => {
            Ok(Some(u8::from(b"Bb".contains(a)) + u8::from(b"Bb".contains(b))))
        }
        _ if NONE.iter().any(|word| word.eq_ignore_ascii_case(text)) => Ok(None),
        _ => bail!("the genotype {text:.40?} is not AA, AB, BB or NC"),
    }
}

/// The copies of B in one cell of this row of a matrix, unless it is missing.
pub(super) fn count_of(value: impl Allele, row: usize) -> Result<Option<u8>> {
    match value.number() {
        Some(count) if ![0.0, 1.0, 2.0].contains(&count) => {
            bail!("row {row}: {count} is not a count of 0, 1 or 2")
        }
        count => Ok(count.map(|count| count as u8)),
    }
}

impl CallSet {
    /// From the marker, sample and genotype (AA, AB, BB or NC) of each row that `list` gives.
    pub fn from_rows(
        name: &str,
        list: impl FnOnce(&mut dyn FnMut([&str; 3]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut set = Self::of_samples(name, Vec::new());
        let mut numbers: [FxHashMap<String, usize>; 2] = Default::default();
        list(&mut |[marker, sample, genotype]| {
            if marker.is_empty() || sample.is_empty() {
                bail!("the name of the marker or sample is empty");
            }
            let [row, column] = [(0, marker), (1, sample)].map(|(kind, name)| {
                let next = numbers[kind].len();
                let known = numbers[kind].get(name).copied();
                known.unwrap_or_else(|| *numbers[kind].entry(name.to_owned()).or_insert(next))
            });
            if row == set.rows.len() {
                set.add_marker(Marker::new(marker), Vec::new())?;
            }
            if column == set.samples.len() {
                set.samples.push(sample.to_owned());
                set.check_size()?;
            }
            let row = &mut set.rows[row];
            if row.len() <= column {
                row.try_reserve(set.samples.len() - row.len())?;
                row.resize(column + 1, ABSENT);
            }
            let copies = parse_genotype(genotype)?.map_or(NO_CALL, |copies| copies as i8);
            if std::mem::replace(&mut row[column], copies) != ABSENT {
                bail!("marker {marker} of sample {sample} is repeated; give each pair once");
            }
            Ok(())
        })?;
        if set.rows.is_empty() {
            bail!("there are no genotypes");
        }
        Ok(set)
    }

    /// From a table with the columns snp, sample and genotype.
    pub fn from_table(name: &str, table: &Table) -> Result<Self> {
        let [Some(snp), Some(sample), Some(genotype)] =
            ["snp", "sample", "genotype"].map(|name| table.text_column(&[name]))
        else {
            return Err(Error::usage("the table needs the columns snp, sample and genotype"));
        };
        Self::from_rows(name, |add| {
            (0..table.rows()).try_for_each(|row| {
                add([&snp[row], &sample[row], &genotype[row]])
                    .map_err(|error| error.at(format!("row {}", row + 1)))
            })
        })
    }

    /// From copies of B, with a row for each marker of `assay` and a column for each sample.
    pub fn from_matrix<T: Allele>(
        name: &str,
        assay: &Assay,
        copies: ArrayView2<T>,
    ) -> Result<Self> {
        assay.check_shape("genotypes", assay.markers.len(), copies.dim())?;
        let mut set = Self::of_samples(name, assay.samples.clone());
        const BLOCK_MARKERS: usize = 64;
        let blocks = copies.axis_chunks_iter(ndarray::Axis(0), BLOCK_MARKERS);
        let mut markers = assay.markers.iter().zip(1..);
        for block in blocks {
            let mut codes = ndarray::Array2::zeros(block.dim());
            super::layout::convert_into(block, codes.view_mut(), matrix::code);
            for ((codes, row), (marker, number)) in
                codes.rows().into_iter().zip(block.rows()).zip(&mut markers)
            {
                if codes.fold(0, |all, code| all | code) & matrix::OTHER != 0 {
                    row.iter().try_for_each(|&value| count_of(value, number).map(drop))?;
                }
                let copies = codes
                    .iter()
                    .map(|&code| if code == matrix::MISSING { NO_CALL } else { code as i8 });
                set.add_marker(Marker::new(&marker.name), copies.collect())?;
            }
        }
        Ok(set)
    }

    /// From genotypes with bases. A site without an id is named by its place. Sites that are not
    /// SNPs with two alleles, or whose name came before, are skipped with a warning.
    pub fn from_genotypes(name: &str, genotypes: &Genotypes, context: &Context) -> Result<Self> {
        let samples = genotypes.samples().to_vec();
        let mut planes = [(); 3].map(|()| vec![0; samples.len().div_ceil(32)]);
        let mut set = Self::of_samples(name, samples);
        let (mut seen, mut skipped) = (rustc_hash::FxHashSet::default(), 0);
        for chromosome in genotypes.chromosomes() {
            let chrom: std::sync::Arc<str> = chromosome.name.as_str().into();
            for chunk in chromosome.chunks.index() {
                context.check()?;
                let block = chromosome.chunks.block(chunk)?;
                for (row, site) in block.sites.iter().enumerate() {
                    let name = match site.id {
                        "" | "." => format!("{chrom}:{}", site.position_bp),
                        id => id.to_owned(),
                    };
                    let bases = [site.reference, site.alternate].map(Marker::base);
                    // As `call` writes a marker whose bases are not known.
                    let symbolic = site.alternate == "<B>";
                    let single = !site.continues_record && block.sites.record(row).len() == 1;
                    let is_snp = bases[0].is_some() && site.alternate.len() == 1;
                    if !(single && (symbolic || is_snp) && seen.insert(name.clone())) {
                        skipped += 1;
                        continue;
                    }
                    let calls = &block.calls;
                    let packed = [&calls.alleles, &calls.missing, &calls.haploid];
                    packed.iter().zip(&mut planes).for_each(|(own, to)| own.unpack(row, to));
                    let [alleles, missing, haploid] = &planes;
                    let copies = (0..set.samples.len()).map(|sample| {
                        let both =
                            [2 * sample, 2 * sample + usize::from(!bit(haploid, 2 * sample))];
                        match both.iter().any(|&column| bit(missing, column)) {
                            true => NO_CALL,
                            false => both.iter().map(|&own| i8::from(bit(alleles, own))).sum(),
                        }
                    });
                    let marker = Marker {
                        chrom: chrom.clone(),
                        position_bp: site.position_bp,
                        bases,
                        forward: Some(true),
                        ..Marker::new(name)
                    };
                    set.add_marker(marker, copies.collect())?;
                }
            }
        }
        if skipped > 0 {
            context.warn(format!(
                "{name}: sites that are repeated or not SNPs with two alleles, which are skipped: {skipped}"
            ));
        }
        Ok(set)
    }

    /// With no markers yet.
    pub(crate) fn of_samples(name: &str, samples: Vec<String>) -> Self {
        Self { name: name.to_owned(), samples, ..Self::default() }
    }

    /// `row` counts the second of the marker's bases, or allele B if it has none.
    pub(crate) fn add_marker(&mut self, marker: Marker, row: Vec<i8>) -> Result<()> {
        self.markers.try_reserve(1)?;
        self.rows.try_reserve(1)?;
        self.markers.push(marker);
        self.rows.push(row);
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        if self.markers.len().saturating_mul(self.samples.len()) > MAX_GENOTYPES {
            bail!("markers times samples pass the limit of {MAX_GENOTYPES}; take a part at a time");
        }
        Ok(())
    }

    /// What it is called in tables.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The markers and samples that any of `sets` has. Sets with bases give theirs only if every
    /// set has them, since REF and ALT do not say which is allele A.
    pub fn assay_of(sets: &[Self]) -> Assay {
        let has_bases = |set: &Self| set.markers.iter().any(|marker| marker.bases[0].is_some());
        let keep_bases = sets.iter().all(has_bases);
        let mut seen: [rustc_hash::FxHashSet<&str>; 2] = Default::default();
        let markers = sets.iter().flat_map(|set| &set.markers);
        let markers = markers.filter(|marker| seen[0].insert(&marker.name)).map(|marker| {
            let bases = if keep_bases { marker.bases } else { [None; 2] };
            Marker { bases, forward: marker.forward.filter(|_| keep_bases), ..marker.clone() }
        });
        let markers = markers.collect();
        let samples = sets.iter().flat_map(|set| &set.samples).filter(|name| seen[1].insert(name));
        Assay::new(markers, samples.cloned().collect())
    }

    /// Matches markers by name or else by place, and samples by name or, if `by_subject`, else by
    /// the name of their subject. What is left out is counted in warnings.
    pub fn aligned(
        &self,
        assay: &Assay,
        by_subject: bool,
        context: &Context,
    ) -> Result<AlignedCalls<'_>> {
        let samples: FxHashMap<_, _> = self.samples.iter().zip(0..).collect();
        let column = |(name, details): (&String, &super::SampleDetails)| {
            let subject = details.replicate_of.as_ref().filter(|_| by_subject);
            [Some(name), details.array.as_ref(), subject]
                .into_iter()
                .find_map(|name| samples.get(name?))
                .copied()
        };
        let columns: Vec<_> = assay.samples.iter().zip(&assay.details).map(column).collect();

        let place = |marker: &Marker| {
            (marker.position_bp > 0).then(|| (chromosome_key(&marker.chrom), marker.position_bp))
        };
        let numbered = || self.markers.iter().zip(0_u32..);
        let by_name: FxHashMap<_, _> = numbered().map(|(own, row)| (&own.name, row)).collect();
        let by_place: FxHashMap<_, _> =
            numbered().filter_map(|(own, row)| Some((place(own)?, row))).collect();
        let mut unclear = 0;
        let row = |marker: &Marker| {
            let row = *by_name.get(&marker.name).or_else(|| by_place.get(&place(marker)?))?;
            let swapped = counts_allele_a(&self.markers[row as usize], marker);
            unclear += usize::from(swapped.is_none());
            Some((row, swapped?))
        };
        let rows: Vec<_> = assay.markers.iter().map(row).collect();

        let (name, matched) = (&self.name, rows.iter().flatten().count());
        let used = columns.iter().flatten().collect::<rustc_hash::FxHashSet<_>>().len();
        if used == 0 {
            bail!("{name}: no sample is like {}; check that the names agree", assay.samples[0]);
        } else if matched == 0 && unclear > 0 {
            bail!(
                "{name}: its bases cannot be matched to A and B; give a marker table with allele_a and allele_b"
            );
        } else if matched == 0 {
            bail!(
                "{name}: no marker is like {}; check that the names agree",
                assay.markers[0].name
            );
        }
        for (count, what) in [
            (self.samples.len() - used, "samples that match none"),
            (self.markers.len().saturating_sub(matched + unclear), "markers that match none"),
            (unclear, "markers whose bases cannot be matched to A and B without a guess"),
        ] {
            if count > 0 {
                context.warn(format!("{name}: {what}, which are skipped: {count}"));
            }
        }
        Ok(AlignedCalls { set: self, rows, columns })
    }
}

/// Whether the allele that `own` counts is allele A of `marker`; `None` if that is not clear.
fn counts_allele_a(own: &Marker, marker: &Marker) -> Option<bool> {
    let [Some(reference), alternate] = own.bases else { return Some(false) };
    let forward = own.forward == Some(true);
    if own.bases == marker.bases && (alternate.is_none() || forward && marker.forward == Some(true))
    {
        return Some(false);
    }
    let alleles @ [a, b] = match marker.orientation() {
        Orientation::Reference { bases: [b, a], swapped: true } => [a, b],
        Orientation::Reference { bases, .. } | Orientation::Provisional(bases) => bases,
        Orientation::Unknown => return None,
    };
    if !forward && a == complement_base(b) {
        return None;
    }
    [alleles, alleles.map(complement_base)].into_iter().find_map(|[a, b]| {
        let fits =
            |first: u8, second: u8| reference == first && alternate.is_none_or(|own| own == second);
        (fits(a, b) || fits(b, a)).then_some(reference == b)
    })
}

impl AlignedCalls<'_> {
    /// What the set is called.
    pub fn name(&self) -> &str {
        &self.set.name
    }

    /// The copies of B in each sample at a marker of the assay, or -1.
    pub fn row(&self, marker: usize) -> Vec<i8> {
        let Some((row, swapped)) = self.rows[marker] else {
            return vec![NO_CALL; self.columns.len()];
        };
        let row = &self.set.rows[row as usize];
        let copies = |column: &Option<usize>| match column.and_then(|column| row.get(column)) {
            Some(&copies @ 0..) if swapped => 2 - copies,
            Some(&copies @ 0..) => copies,
            _ => NO_CALL,
        };
        self.columns.iter().map(copies).collect()
    }
}
