//! The files of a batch, from the paths and folders that name them.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{
    Result,
    error::bail,
    io::{at_file, input::Input, name::stem_and_ending},
};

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
    input: Mutex<Option<Input>>,
}

impl Listed {
    /// A file that was named, and may be open already as `input`.
    pub fn named(path: &Path, input: Option<Input>) -> Self {
        Self { path: path.to_owned(), found: false, input: Mutex::new(input) }
    }

    pub fn open(&self) -> Result<Input> {
        Input::or_open(self.input.lock().ok().and_then(|mut input| input.take()), &self.path)
    }
}

/// Each of `paths` that is not a folder, and the files in those that are, by name.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for path in paths {
        let before = listed.len();
        if path.is_dir() {
            add_folder(path, FOLDER_DEPTH, &mut listed)?;
        } else {
            listed.push(Listed::named(path, None));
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
            listed.push(Listed { found: true, ..Listed::named(&path, None) });
        }
    }
    Ok(())
}
