//! What a file's name says of it. Case does not count.

use std::path::Path;

/// Whether the path is `-`, which is standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether the name ends with any of these.
pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

/// The name without `.gz` or `.bgz`, as its stem and its ending in lower case.
pub fn stem_and_ending(path: &Path) -> (String, String) {
    let packed = has_ending(path, &[".gz", ".bgz"]);
    let plain = if packed { path.with_extension("") } else { path.to_owned() };
    let [stem, ending] = [plain.file_stem(), plain.extension()]
        .map(|part| part.unwrap_or_default().to_string_lossy());
    (stem.into_owned(), ending.to_ascii_lowercase())
}

/// The ending of [`stem_and_ending`].
pub fn ending(path: &Path) -> String {
    stem_and_ending(path).1
}
