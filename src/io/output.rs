//! Output that appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{
    at_file,
    name::{ending, is_standard_stream},
    overwrite::indexes,
};
use crate::{Error, Result};

/// Endings that promise what no output is. Any other that is not known gets a job's usual format.
const FOREIGN_ENDINGS: [&str; 14] = [
    "xlsx", "xls", "ods", "parquet", "rds", "pdf", "png", "pgen", "bgen", "zip", "tar", "xz",
    "zst", "bz2",
];

/// A file that is written under a temporary name, and takes its own on [`commit`](Self::commit).
/// Dropped before that, it leaves nothing. A pipe or device is written directly.
pub struct Output {
    writer: BufWriter<Destination>,
    path: PathBuf,
}

enum Destination {
    Stream(Box<dyn Write + Send + Sync>),
    /// The final name with links resolved. The temporary file is made on the first write, so that a
    /// job that is killed before then leaves none.
    File(PathBuf, Option<NamedTempFile>),
}

/// A new file beside `target`, with the permissions that it has or else the user's usual ones.
fn temporary_for(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let file = tempfile::Builder::new()
        .prefix(".hapweave-")
        .make_in(folder, |name| File::create_new(name))?;
    if let Ok(earlier) = fs::metadata(target) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    Ok(file)
}

impl Destination {
    fn new(path: &Path) -> io::Result<Self> {
        // A name for a stream that is already open may lead to a file, which must not be replaced.
        let is_open_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
            .iter()
            .any(|name| path.starts_with(name));
        if is_standard_stream(path) {
            Ok(Self::Stream(Box::new(io::stdout())))
        } else if is_open_stream || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)))
        } else {
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            // A folder that cannot be written is to fail before the work is done.
            temporary_for(&target)?.close()?;
            Ok(Self::File(target, None))
        }
    }

    fn writer(&mut self) -> io::Result<&mut dyn Write> {
        Ok(match self {
            Self::Stream(stream) => stream,
            Self::File(_, Some(file)) => file.as_file_mut(),
            Self::File(target, file) => file.insert(temporary_for(target)?).as_file_mut(),
        })
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer()?.flush()
    }
}

impl Output {
    /// Starts writing to `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let destination = at_file(path, || match ending(path) {
            own if FOREIGN_ENDINGS.contains(&&*own) => Err(Error::usage(format!(
                ".{own} files are not written; tables are .tsv, .csv or .json, and .gz compresses"
            ))),
            _ => Ok(Destination::new(path)?),
        })?;
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, destination), path: path.to_owned() })
    }

    /// The path, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the output becomes a regular file.
    pub fn is_file(&self) -> bool {
        matches!(self.writer.get_ref(), Destination::File(..))
    }

    /// Writes all of the file's contents, and completes it.
    pub fn commit_with(mut self, contents: &[u8]) -> Result<()> {
        self.write_all(contents)?;
        self.commit()
    }

    /// Completes the file, replacing any of its name and removing the indexes of that.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let Destination::File(target, Some(file)) = self.writer.into_parts().0 else {
            return Ok(());
        };
        for index in indexes(&self.path).chain(indexes(&target)).filter(|own| own.is_file()) {
            at_file(&index, || Ok(fs::remove_file(&index)?))?;
        }
        at_file(&self.path, || {
            Ok(file.into_temp_path().persist(target).map_err(io::Error::from)?)
        })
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
