//! PLINK 1 `.bed` with `.bim` and `.fam`, and linkage `.ped` with PLINK's `.map` or Haploview's `.info`.

use std::{path::Path, sync::Arc};

use super::{
    Files, read_companion,
    rows::{self, Body, Letters, Lines, Marker, Rows, fields, text},
    sample_names,
};
use crate::{
    Context, Result,
    data::{BitMatrix, ChromosomeNames, FIRST_COLUMNS, same_chromosome, set_bit},
    error::bail,
    io::{batches::Batches, input::Input, text::whole, variants::Parsed},
};

/// The fields of a `.fam` or `.ped` line before the genotypes.
const PEDIGREE_FIELDS: usize = 6;

/// The field of the sex, which is 1 for a male.
const SEX_FIELD: usize = 4;

fn read_markers(path: &Path, chromosome: &str) -> Result<Vec<Marker>> {
    let mut markers = Vec::new();
    read_companion(path, |line| {
        markers.try_reserve(1)?;
        markers.push(match *line.fields {
            // PLINK's second allele is the one that it takes as REF.
            [chrom, id, _, position, first, second] => Marker::new(
                chrom,
                position,
                id,
                [second, first].map(|a| if a == "0" { "." } else { a }),
            )?,
            [chrom, id, _, position] => Marker::new(chrom, position, id, ["."; 2])?,
            [chrom, id, position]
                if line.position_bp(2).is_some() && line.position_bp(1).is_none() =>
            {
                Marker::new(chrom, position, id, ["."; 2])?
            }
            [id, position] | [id, position, _] => Marker::new(chromosome, position, id, ["."; 2])?,
            _ => bail!("a marker cannot have {} fields", line.fields.len()),
        });
        Ok(())
    })?;
    Ok(markers)
}

/// Warns if a marker on X, Y or MT is read as diploid, and says what to do about that.
pub fn warn_of_sex_chromosomes(markers: &[Marker], remedy: &str, context: &Context) {
    let is_sex = |chrom: &str| ["X", "Y", "MT"].iter().any(|name| same_chromosome(name, chrom));
    if let Some(marker) = markers.iter().find(|own| own.haploid.is_none() && is_sex(&own.chrom)) {
        context.warn(format!("this format has no haploid calls, so every sample is diploid on chromosome {}; {remedy}", marker.chrom));
    }
}

/// Renames the chromosomes that have `names`. Males are haploid on the one named X, and everyone is
/// on Y and MT.
fn apply_names(
    markers: &mut [Marker],
    males: &[bool],
    names: Option<&ChromosomeNames>,
    context: &Context,
) {
    let plane = |everyone: bool| {
        let mut words = vec![0; males.len().div_ceil(32)];
        males
            .iter()
            .enumerate()
            .for_each(|(sample, &male)| set_bit(&mut words, 2 * sample, male || everyone));
        Arc::<[u64]>::from(words)
    };
    let kinds = [("X", plane(false)), ("Y", plane(true)), ("MT", plane(true))];
    for marker in &mut *markers {
        if let Some(name) = names.and_then(|names| names.of(&marker.chrom)) {
            let kind = kinds.iter().find(|kind| same_chromosome(kind.0, name));
            (marker.chrom, marker.haploid) = (name.to_owned(), kind.map(|kind| kind.1.clone()));
        }
    }
    warn_of_sex_chromosomes(
        markers,
        "to go by sex, declare it, as with --chromosomes X=X in a command that has it",
        context,
    );
    if names.is_some() && !males.contains(&true) {
        context.warn("no sample has the sex 1, so all are diploid on X");
    }
}

pub fn open_bed(
    files: &Files,
    names: Option<&ChromosomeNames>,
    context: &Context,
) -> Result<Rows<'static>> {
    let mut batches = Batches::new(Input::open(files.path)?);
    batches.refill(&Context::new().with_threads(1))?;
    if !batches.unread().starts_with(&[0x6c, 0x1b, 1]) {
        bail!(
            "this is not a PLINK 1 .bed file with one row a site; rewrite it with plink --make-bed"
        );
    }
    batches.consume(3);
    let mut males = Vec::new();
    let (mut markers, mut ids) = (read_markers(&files.require(&[".bim"])?, "")?, Vec::new());
    read_companion(&files.require(&[".fam"])?, |line| {
        let [family, own, ..] = *line.fields else {
            bail!("a sample needs a family id and its own")
        };
        ids.push((family.to_owned(), own.to_owned()));
        males.push(whole(line.text(SEX_FIELD)) == "1");
        Ok(())
    })?;
    apply_names(&mut markers, &males, names, context);
    let samples = ids.len();
    let body = Body::Binary(batches, markers.len(), samples.div_ceil(4).max(1));
    let parse = move |site: usize, bytes: &[u8], parsed: &mut Parsed| {
        markers[site].record(parsed, |parsed| {
            // Two bits a sample, from the low end: 00 is ALT twice, 01 missing, 10 one of each, 11 REF twice.
            for (index, bytes) in bytes.chunks(8).enumerate() {
                let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
                let present = FIRST_COLUMNS >> (64 - 2 * (samples - 32 * index).min(32));
                let (low, high) = (word & present, word >> 1 & present);
                let (calls, carriers) = (&mut parsed.record.calls, present & !low);
                calls.alleles[index] = carriers << 1 | carriers & !high;
                calls.missing[index] = 3 * (low & !high);
                calls.unphased[index] = high & !low;
            }
            Ok(())
        })
    };
    Ok(Rows::new(sample_names(ids), body, Box::new(parse)))
}

pub fn open_ped(
    files: &Files,
    names: Option<&ChromosomeNames>,
    context: &Context,
) -> Result<Rows<'static>> {
    let companion = files.require(&[".map", ".info"])?;
    let (mut markers, mut males) = (read_markers(&companion, &files.chromosome())?, Vec::new());
    let haploview = files.find(&[".map"]).is_none();
    let mut letters = vec![Letters::default(); markers.len()];
    let (mut ids, mut planes) =
        (Vec::new(), [BitMatrix::zeros(0, markers.len())?, BitMatrix::zeros(0, markers.len())?]);
    Lines::open_whole(files.path)?.each(context, |line| {
        let most = PEDIGREE_FIELDS + 2 * markers.len();
        let (all, fields) = (fields(line), Vec::from_iter(fields(line).take(most + 1)));
        let calls = fields.get(PEDIGREE_FIELDS..).unwrap_or_default();
        // PLINK also writes a call's two letters as one field.
        let joined = calls.len() == markers.len() && calls.iter().all(|call| call.len() == 2);
        if calls.is_empty() || (calls.len() != 2 * markers.len() && !joined) {
            return Err(rows::wrong_count(all.skip(PEDIGREE_FIELDS).count(), 2 * markers.len()));
        }
        ids.push((text(fields[0])?.to_owned(), text(fields[1])?.to_owned()));
        males.push(fields[SEX_FIELD] == b"1");
        let mut sample = [BitMatrix::zeros(2, markers.len())?, BitMatrix::zeros(2, markers.len())?];
        for (site, side) in (0..markers.len()).flat_map(|site| [(site, 0), (site, 1)]) {
            let allele =
                match if joined { &calls[site][side..=side] } else { calls[2 * site + side] } {
                    [digit @ b'1'..=b'4'] if haploview => {
                        &b"ACGT"[usize::from(digit - b'1')..][..1]
                    }
                    allele => allele,
                };
            let number =
                letters[site].number(allele).map_err(|error| error.at(&markers[site].id))?;
            sample[0].set(side, site, number == Some(1));
            sample[1].set(side, site, number.is_none());
        }
        planes.iter_mut().zip(&sample).try_for_each(|(plane, sample)| plane.append(sample))
    })?;
    apply_names(&mut markers, &males, names, context);
    let with_alleles = |(marker, letters): (Marker, Letters)| {
        let (alleles, turned) = letters.ordered();
        (Marker { alleles, ..marker }, turned)
    };
    Rows::transposed(
        sample_names(ids),
        markers.into_iter().zip(letters).map(with_alleles).collect(),
        planes,
        false,
    )
}
