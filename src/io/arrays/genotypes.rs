//! The genotypes that a vendor's program has called: Final Reports, full data tables and APT's calls.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{
    ReadOptions,
    batch::Reading,
    files::{self, Listed},
    layout::{Coding, Content, Wanted, letters},
    manifest::Manifest,
    read_reference,
    report::{self, Opened},
};
use crate::{
    Context, Result,
    data::{Assay, CallSet, Marker, Orientation, Storage, complement_base},
    error::{bail, try_filled},
    io::{Spool, assay::Known, input::Input},
};

/// What GenomeStudio calls the table of markers that it writes beside a report.
const MAP_NAMES: [&str; 3] = ["SNP_Map.txt", "SNP_Map.txt.gz", "SNP_Map.csv"];

/// The SNP map beside a report, or in a folder of them.
pub fn map_beside(path: &Path) -> Option<PathBuf> {
    let folder = if path.is_dir() { path } else { path.parent()? };
    MAP_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Genotypes as letters, with a row a marker.
pub struct ReportedGenotypes {
    pub assay: Assay,
    values: Spool,
    coding: Coding,
}

/// How the letters of one marker are alleles A and B.
#[derive(Clone, Copy)]
pub struct Key([u8; 2]);

/// REF and ALT, and the key whose allele B is ALT.
pub type NamedAlleles = ([String; 2], Key);

impl Key {
    /// The copies of allele B in a genotype.
    pub fn copies(self, value: f32) -> Option<u8> {
        let copies =
            |letter| self.0.iter().position(|&own| own == letter).map(|allele| allele as u8);
        let [first, second] = letters(value)?;
        Some(copies(first)? + copies(second)?)
    }
}

impl ReportedGenotypes {
    /// Whether `path` is a folder, or a file that only this reader can make sense of. A pipe, which is
    /// open as `input`, is known by its first bytes alone.
    pub fn is_at(path: &Path, input: Option<&Input>) -> bool {
        let has_header = |input: Input| {
            let opened = report::open(input, Wanted::Genotypes { bases: false });
            matches!(opened, Ok(Opened::Report(_) | Opened::LackingReport))
        };
        let is_report = |input: &Input| match input.unpacked_start()[..] {
            [b'#', b'#', b'f', b'i', ..] | [b'B', b'C', b'F', ..] => false,
            [b'[', b'H', b'e', b'a', ..]
            | [b'g', b't', b'c', 0..9, ..]
            | [b'I', b'D', b'A', b'T', ..] => true,
            _ if input.file.is_some() => Input::open(path).is_ok_and(has_header),
            ref start => has_header(Input::of_bytes(start.to_vec())),
        };
        path.is_dir()
            || input.map_or_else(|| Input::open(path).is_ok_and(|own| is_report(&own)), is_report)
    }

    /// Reads a file or a folder. With `bases`, those of alleles A and B will be known.
    fn read(path: &Path, input: Option<Input>, bases: bool, context: &Context) -> Result<Self> {
        let files = match input {
            Some(_) => vec![Listed::named(path, input)],
            None => files::list(&[path.to_owned()])?,
        };
        let (assay, values, content) = Reading::new(None, &ReadOptions::default(), context)
            .read(&files, Wanted::Genotypes { bases })?;
        let coding =
            if let Content::Genotypes(coding) = content { coding } else { Coding::Unnamed };
        let mut all = Self { assay, values, coding };
        if coding == Coding::Unnamed {
            let mut seen =
                (0..all.assay.markers.len()).map(|marker| all.letters_of(marker, context));
            let has_b = seen.find(|seen| seen.as_ref().map_or(true, |seen| seen.contains(&b'B')));
            all.coding = if has_b.transpose()?.is_some() { Coding::Ab } else { Coding::Forward };
        }
        Ok(all)
    }

    /// The genotype of each sample at one marker.
    pub fn row(&self, marker: usize) -> Result<Vec<f32>> {
        let mut row = try_filled(0.0, self.assay.samples.len())?;
        self.values
            .read_at((marker * size_of_val(&row[..])) as u64, bytemuck::cast_slice_mut(&mut row))?;
        Ok(row)
    }

    /// The letters that occur at one marker, in order.
    fn letters_of(&self, marker: usize, context: &Context) -> Result<Vec<u8>> {
        let all = self.row(marker)?.into_iter().filter_map(letters).flatten();
        let seen = all.fold(0_u32, |seen, letter| seen | 1 << (letter - b'A'));
        if marker.is_multiple_of(256) {
            context.check()?;
        }
        Ok((b'A'..=b'Z').filter(|letter| seen >> (letter - b'A') & 1 == 1).collect())
    }

    /// The letters of alleles A and B of `marker`, if they are sure and account for all that are `seen`.
    fn key(&self, marker: &Marker, seen: &[u8]) -> Option<Key> {
        let fits = |key: &[u8; 2]| seen.iter().all(|letter| key.contains(letter));
        if self.coding == Coding::Ab {
            return Some(*b"AB").filter(fits).map(Key);
        }
        let own = [marker.bases[0]?, marker.bases[1]?];
        let other = own.map(complement_base);
        let key = match self.coding {
            _ if own[0] != other[1] => [own, other].into_iter().find(fits)?,
            Coding::Plus => {
                if marker.forward? {
                    own
                } else {
                    other
                }
            }
            // On the TOP strand, allele A of an A/T or C/G marker is the A or the C.
            Coding::Top => own.min(other),
            Coding::Design => own,
            _ => return None,
        };
        Some(key).filter(fits).map(Key)
    }

    /// The genotypes as alleles A and B where the report settles those, and otherwise as bases.
    pub fn call_set(
        path: &Path,
        input: Option<Input>,
        manifest: Option<&Path>,
        context: &Context,
    ) -> Result<CallSet> {
        let mut all = Self::read(path, input, true, context)?;
        // On these strands, only the manifest settles A/T and C/G markers. Its own reading warns of it.
        if let Some(manifest) =
            manifest.filter(|_| matches!(all.coding, Coding::Top | Coding::Design))
        {
            let quiet = &context.without_warnings();
            let manifest = Some(Manifest::read(manifest, quiet)?).filter(Manifest::has_bases);
            manifest.iter().try_for_each(|own| own.describe(&mut all.assay, "", quiet))?;
        }
        let mut set = CallSet::of_samples(&path.display().to_string(), all.assay.samples.clone());
        let mut others = Vec::new();
        for (row, marker) in all.assay.markers.iter().enumerate() {
            let seen = all.letters_of(row, context)?;
            let (key, bases) = match (all.key(marker, &seen), &seen[..]) {
                (Some(key), _) => (key, [None; 2]),
                (None, []) => (Key(*b"AB"), [None; 2]),
                (None, [first, rest @ ..])
                    if rest.len() < 2 && seen.iter().all(|own| b"ACGT".contains(own)) =>
                {
                    (Key([*first, seen[rest.len()]]), [Some(*first), rest.first().copied()])
                }
                _ => {
                    others.push(marker.name.as_str());
                    continue;
                }
            };
            let copies = all
                .row(row)?
                .into_iter()
                .map(|value| key.copies(value).map_or(-1, |own| own as i8));
            let forward = (all.coding == Coding::Plus).then_some(true);
            set.add_marker(Marker { bases, forward, ..marker.clone() }, copies.collect())?;
        }
        let what = format!(
            "{}: markers that are not SNPs with two alleles, which are skipped",
            path.display()
        );
        context.warn_of(&what, others.into_iter());
        Ok(set)
    }

    /// The genotypes of the markers and samples of `assay` as its `known`, and the number of others.
    pub fn known(
        path: &Path,
        input: Option<Input>,
        assay: &Assay,
        context: &Context,
    ) -> Result<Known> {
        let all = Self::read(path, input, true, context)?;
        let markers: FxHashMap<_, _> =
            (0..).zip(&all.assay.markers).map(|own| (&*own.1.name, own.0)).collect();
        let by_name = assay.samples_by_any_name();
        let samples: Vec<_> = all.assay.samples.iter().map(|name| by_name.get(&**name)).collect();
        let (mut known, mut used, mut unclear) = (Vec::new(), 0, Vec::new());
        for (number, marker) in (0..).zip(&assay.markers) {
            let Some(&row) = markers.get(&*marker.name) else { continue };
            used += samples.iter().flatten().count();
            let described =
                if marker.bases == [None; 2] { &all.assay.markers[row] } else { marker };
            let Some(key) = all.key(described, &all.letters_of(row, context)?) else {
                unclear.push(marker.name.as_str());
                continue;
            };
            known.try_reserve(samples.len())?;
            let calls = all.row(row)?.into_iter().zip(&samples);
            known.extend(calls.filter_map(|(value, sample)| {
                Some((number, *(*sample)? as u32, key.copies(value)?))
            }));
        }
        if known.is_empty() && !unclear.is_empty() {
            bail!(
                "{}: its genotypes are bases; give a manifest that says which are alleles A and B",
                path.display()
            );
        }
        let what = format!(
            "{}: markers whose bases are not known to be alleles A and B, which are skipped",
            path.display()
        );
        context.warn_of(&what, unclear.into_iter());
        known.sort_unstable();
        known.dedup_by_key(|own| (own.0, own.1));
        Ok((known, markers.len() * samples.len() - used))
    }

    /// Reads a report whose markers are placed by `manifest`, by a SNP map beside it or by its own columns.
    pub fn placed(
        path: &Path,
        input: Option<Input>,
        manifest: Option<&Path>,
        reference: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let beside = map_beside(path);
        let manifest =
            manifest.or(beside.as_deref()).map(|path| Manifest::read(path, context)).transpose()?;
        let mut all =
            Self::read(path, input, manifest.as_ref().is_some_and(Manifest::has_bases), context)?;
        manifest.iter().try_for_each(|own| {
            own.describe(&mut all.assay, "which are skipped unless the report places them", context)
        })?;
        if all.assay.markers.iter().all(|marker| marker.position_bp == 0) {
            bail!(
                "{}: the markers have no positions; give the array's manifest or SNP map with --manifest, or export the columns Chr and Position",
                path.display()
            );
        }
        reference
            .iter()
            .try_for_each(|path| read_reference(path, &mut all.assay.markers, context))?;
        Ok(all)
    }

    /// The alleles of each marker; `None` where naming them needs a guess.
    pub fn alleles(&self, path: &Path, context: &Context) -> Result<Vec<Option<NamedAlleles>>> {
        let markers = &self.assay.markers;
        let has_bases = markers.iter().any(|marker| marker.bases != [None; 2]);
        if self.coding == Coding::Ab && !has_bases {
            context.warn(format!("{}: no manifest gives the bases of alleles A and B, so they are N and <B>, which match no base", path.display()));
        }
        // Where no strand is known, `predict` sees the flips and settles A/T and C/G sites by LD.
        let any_strand = self.coding == Coding::Plus
            || markers.iter().any(|marker| marker.forward.is_some() || marker.reference.is_some());
        let name = |bases: [u8; 2]| bases.map(|base| char::from(base).to_string());
        let of_marker = |number: usize| {
            let (seen, mut marker) = (self.letters_of(number, context)?, markers[number].clone());
            let mut key = self.key(&marker, &seen);
            if self.coding == Coding::Ab && !has_bases {
                return Ok(key.map(|key| (["N", "<B>"].map(String::from), key)));
            } else if self.coding != Coding::Ab && (key.is_none() || marker.forward.is_none()) {
                // The manifest does not give the strand, so the letters themselves are the alleles.
                let is_plus = self.coding == Coding::Plus;
                let pair = match (key, &seen[..], marker.reference) {
                    _ if seen.is_empty() || !seen.iter().all(|base| b"ACGT".contains(base)) => {
                        return Ok(None);
                    }
                    (Some(Key(pair)), ..) => pair,
                    (_, &[a, b], _) => [a, b],
                    (_, &[only], Some(base)) if is_plus && base != only => [base, only],
                    (_, &[only], _) if is_plus || !any_strand => {
                        return Ok(Some((name([only, b'.']), Key([only, 0]))));
                    }
                    _ => return Ok(None),
                };
                (marker.bases, marker.forward, key) =
                    (pair.map(Some), is_plus.then_some(true), Some(Key(pair)));
            }
            Ok(key.and_then(|key @ Key([a, b])| match (marker.orientation(), marker.bases) {
                (Orientation::Reference { bases, swapped: true }, _) => {
                    Some((name(bases), Key([b, a])))
                }
                (Orientation::Reference { bases, .. } | Orientation::Provisional(bases), _) => {
                    Some((name(bases), key))
                }
                (Orientation::Unknown, [Some(x), Some(y)]) if !any_strand && x != y => {
                    Some((name([x, y]), key))
                }
                (Orientation::Unknown, _) => None,
            }))
        };
        let numbers: Vec<_> = (0..markers.len()).collect();
        let parts = context.map_each(numbers.chunks(1024), |part| {
            part.iter().copied().map(of_marker).collect::<Result<Vec<_>>>()
        })?;
        let alleles: Vec<_> = parts.into_iter().flatten().collect();
        context.warn_of(
            &format!("{}: markers that are indels, have no calls or a third allele, or are A/T or C/G of unknown strand, which are skipped", path.display()),
            markers.iter().zip(&alleles).filter(|own| own.1.is_none()).map(|own| own.0.name.as_str()),
        );
        Ok(alleles)
    }
}
