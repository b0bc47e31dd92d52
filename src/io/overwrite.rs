//! Whether an output would take the place of another file of the same job.

use std::{
    fs,
    path::{Path, PathBuf},
};

use same_file::Handle;

use super::name::is_standard_stream;
use crate::{Error, Result};

/// The names that the indexes of a file have, which are wrong once it is replaced.
pub fn indexes(path: &Path) -> impl Iterator<Item = PathBuf> {
    ["csi", "tbi", "gzi", "fai"].into_iter().map(|ending| path.with_added_extension(ending))
}

/// What two paths have in common if they are one file, by whatever links.
#[derive(PartialEq)]
enum Identity {
    File(Handle),
    /// A file that is yet to be, or that cannot be opened.
    Name(PathBuf),
}

impl Identity {
    /// `None` for a pipe, a device or a folder, which is never replaced.
    fn of(path: &Path) -> Option<Self> {
        let name = || {
            let path = std::path::absolute(path).ok()?;
            let in_real_folder =
                || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
            Some(Self::Name(path.canonicalize().ok().or_else(in_real_folder).unwrap_or(path)))
        };
        match fs::metadata(path) {
            _ if is_standard_stream(path) => Handle::stdin().ok().map(Self::File),
            Ok(metadata) if !metadata.is_file() => None,
            Ok(_) => Handle::from_path(path).ok().map(Self::File).or_else(name),
            Err(_) => name(),
        }
    }
}

/// Fails if one of `outputs` would replace one of `inputs`, an earlier output or the index of either.
pub fn refuse_overwrites(
    outputs: impl IntoIterator<Item: AsRef<Path>>,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<()> {
    let mut taken: Vec<_> = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
    for output in outputs.into_iter().filter(|path| !is_standard_stream(path.as_ref())) {
        refuse_overwrite(output.as_ref(), &taken)?;
        taken.push(output.as_ref().to_owned());
    }
    Ok(())
}

fn refuse_overwrite(output: &Path, others: &[PathBuf]) -> Result<()> {
    let Some(own) = Identity::of(output) else { return Ok(()) };
    let own: Vec<_> =
        indexes(output).filter_map(|index| Identity::of(&index)).chain([own]).collect();
    let is_own = |path: &PathBuf| Identity::of(path).is_some_and(|other| own.contains(&other));
    let with_index = |other: &PathBuf| {
        let is_named = |index: &PathBuf| index.file_name() == output.file_name();
        Vec::from_iter(indexes(other).filter(is_named).chain([other.clone()]))
    };
    match others.iter().flat_map(with_index).find(is_own) {
        Some(other) => Err(Error::usage(format!(
            "the output would overwrite {}; choose another name",
            if is_standard_stream(&other) { Path::new("standard input") } else { &other }.display()
        ))),
        None => Ok(()),
    }
}
