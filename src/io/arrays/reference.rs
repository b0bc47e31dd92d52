//! The reference base of each marker, from the FASTA file of a genome.

use std::{path::Path, sync::Arc};

use rustc_hash::FxHashMap;

use crate::{
    Context, Result,
    data::{Marker, Orientation, chromosome_key},
    error::bail,
    io::fasta::read_records,
};

/// Names of the pseudoautosomal regions, whose positions are on X.
const ON_X: [&str; 4] = ["XY", "PAR", "PAR1", "PAR2"];

/// Gives each of `markers` the base that a genome has at its position, and the genome's spelling of its
/// chromosome. It fails if the bases show that the positions are of another build.
pub fn read_reference(path: &Path, markers: &mut [Marker], context: &Context) -> Result<()> {
    let unstranded =
        markers.iter().filter(|own| own.forward.is_none() && own.bases != [None; 2]).count();
    let mut by_chrom = FxHashMap::<_, Vec<_>>::default();
    for marker in markers.iter_mut().filter(|own| own.position_bp > 0 && &*own.chrom != "0") {
        let key = chromosome_key(&marker.chrom);
        by_chrom
            .entry(if ON_X.contains(&&*key) { "X".into() } else { key })
            .or_default()
            .push(marker);
    }
    let (mut found, mut compared, mut wrong) = (0, 0, Vec::new());
    read_records(path, context, |name, _, letters| {
        let (key, name) = (chromosome_key(name), Arc::from(name));
        for marker in by_chrom.remove(&key).unwrap_or_default() {
            if chromosome_key(&marker.chrom) == key {
                marker.chrom = Arc::clone(&name);
            }
            let letter = letters.get(marker.position_bp as usize - 1).map(u8::to_ascii_uppercase);
            let could_tell =
                marker.forward.is_some() && marker.orientation() != Orientation::Unknown;
            marker.reference = letter.filter(|letter| b"ACGT".contains(letter));
            let told = could_tell && marker.reference.is_some();
            if letter.is_none() || (told && marker.orientation() == Orientation::Unknown) {
                wrong.push(marker.name.clone());
            }
            (found, compared) = (found + 1, compared + usize::from(told || letter.is_none()));
        }
        Ok(())
    })?;
    let (path, lost) = (path.display(), || by_chrom.values().flatten());
    if found == 0 {
        match lost().next() {
            Some(first) => {
                bail!("{path}: it has none of the markers' chromosomes, such as {}", first.chrom)
            }
            None => bail!("{path}: no marker has a position to look up; give a manifest too"),
        }
    } else if wrong.len() >= 10 && 10 * wrong.len() > compared {
        bail!(
            "{path}: at {} of {compared} markers it has neither allele, or the chromosome has ended; the manifest is of another genome build",
            wrong.len()
        );
    }
    if unstranded > 0 {
        context.warn(format!(
            "{path}: markers of unknown strand, which fit any base, so make sure that their positions are of this build: {unstranded}"
        ));
    }
    context.warn_of(
        &format!("{path}: markers at which it has neither allele, or no base"),
        wrong.iter().map(String::as_str),
    );
    context.warn_of(
        &format!("{path}: markers on a chromosome that it lacks"),
        lost().map(|marker| marker.name.as_str()),
    );
    Ok(())
}
