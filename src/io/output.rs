//! Output that appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use super::{at_file, is_standard_stream};
use crate::{Error, Result};

/// A file that is written under a temporary name, and takes its own on [`commit`](Self::commit).
/// Dropped before that, it leaves nothing. A pipe or device is written directly.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send + Sync>>,
    path: PathBuf,
    /// The temporary name, and the final one with links resolved.
    rename: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts writing to `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let existing = fs::metadata(path).ok();
        let (writer, rename): (Box<dyn Write + Send + Sync>, _) = at_file(path, || {
            if is_standard_stream(path) {
                return Ok((Box::new(io::stdout()) as _, None));
            }
            // A name for a stream that is already open may lead to a file, which must not be replaced.
            let open_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
                .iter()
                .any(|name| path.starts_with(name));
            if open_stream || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
                return Ok((Box::new(File::options().append(true).open(path)?) as _, None));
            }
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = target.parent().unwrap_or(Path::new("."));
            // Made with `create_new` so that the file gets the user's usual permissions.
            let temporary = tempfile::Builder::new()
                .prefix(".hapweave-")
                .make_in(folder, |name| File::create_new(name))?;
            let (file, temporary) = temporary.into_parts();
            existing
                .iter()
                .try_for_each(|metadata| file.set_permissions(metadata.permissions()))?;
            Ok((Box::new(file) as _, Some((temporary, target))))
        })?;
        Ok(Self {
            writer: BufWriter::with_capacity(1 << 16, writer),
            path: path.to_owned(),
            rename,
        })
    }

    /// The path, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the output becomes a regular file.
    pub fn is_file(&self) -> bool {
        self.rename.is_some()
    }

    /// Whether the file's name ends with any of these, in any case.
    pub(super) fn ends_with(&self, endings: &[&str]) -> bool {
        let name = self.path.to_string_lossy().to_ascii_lowercase();
        endings.iter().any(|ending| name.ends_with(ending))
    }

    /// Writes all of the file's contents, and completes it.
    pub fn commit_with(mut self, contents: &[u8]) -> Result<()> {
        self.write_all(contents)?;
        self.commit()
    }

    /// Completes the file, replacing any of its name.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        drop(self.writer);
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        at_file(&self.path, || Ok(temporary.persist(target).map_err(io::Error::from)?))
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(error))
    }
}

/// Fails if writing to `output` would replace one of `others`.
pub fn refuse_overwrite<'a>(
    output: &Path,
    others: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let resolve = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    if is_standard_stream(output) || fs::metadata(output).is_ok_and(|metadata| !metadata.is_file())
    {
        return Ok(());
    }
    match others.into_iter().find(|other| resolve(other) == resolve(output)) {
        Some(other) => Err(Error::usage(format!(
            "the output would overwrite {}; choose another name",
            other.display()
        ))),
        None => Ok(()),
    }
}
