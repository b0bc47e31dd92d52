//! The files of a batch, from the paths and folders that name them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Result, error::bail, io::at_file};

/// A scanner makes a folder for each chip, perhaps within one for each plate.
const FOLDER_DEPTH: usize = 3;

/// The files that a scanner or hapweave leaves in a folder and that never hold intensities.
const OTHER_ENDINGS: [&str; 26] = [
    "bcf", "bed", "bim", "bpm", "cel", "csi", "egt", "fa", "fai", "fam", "fasta", "html", "hwc",
    "hwm", "jpg", "json", "locs", "log", "md", "pdf", "png", "sdf", "svg", "tbi", "vcf", "xml",
];

pub struct Listed {
    pub path: PathBuf,
    /// Whether it was found in a folder, which may hold other files too.
    pub found: bool,
}

/// The name of a file without `.gz`, as its stem and its ending in lower case.
pub fn stem_and_ending(path: &Path) -> (String, String) {
    let packed = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
    let plain = if packed { path.with_extension("") } else { path.to_owned() };
    let [stem, ending] = [plain.file_stem(), plain.extension()]
        .map(|part| part.unwrap_or_default().to_string_lossy());
    (stem.into_owned(), ending.to_ascii_lowercase())
}

/// Each of `paths` that is not a folder, and the files in those that are, by name.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for path in paths {
        let before = listed.len();
        if path.is_dir() {
            add_folder(path, FOLDER_DEPTH, &mut listed)?;
        } else {
            listed.push(Listed { path: path.clone(), found: false });
        }
        if listed.len() == before {
            bail!("{}: the folder has no GTC or IDAT files, reports or tables", path.display());
        }
    }
    Ok(listed)
}

fn add_folder(folder: &Path, depth: usize, listed: &mut Vec<Listed>) -> Result<()> {
    let entries =
        || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>();
    let mut paths = at_file(folder, entries)?;
    paths.sort();
    for path in paths {
        let (stem, ending) = stem_and_ending(&path);
        if stem.starts_with('.') {
            continue;
        } else if path.is_dir() && depth > 1 {
            add_folder(&path, depth - 1, listed)?;
        } else if (path.is_file() || !path.exists()) && !OTHER_ENDINGS.contains(&&*ending) {
            listed.push(Listed { path, found: true });
        }
    }
    Ok(())
}
