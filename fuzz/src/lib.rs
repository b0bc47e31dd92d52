//! What the fuzz targets share.
//!
//! A target is a list of [`Format`]s. The first byte of an input chooses one, and [`SEPARATOR`] cuts the
//! rest into parts, such as the three files of PLINK. Any error is a fine outcome; a panic, a hang
//! or a large allocation is a finding.

pub mod sample_data;
#[path = "../../tests/integration/saved_parts.rs"]
pub mod saved_parts;
pub mod uses;
#[path = "../../tests/integration/vendor_writers.rs"]
pub mod vendor_writers;

use std::{
    cell::OnceCell,
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use hapweave::{Context, Registry, Result};
use saved_parts::Parts;
use tempfile::TempDir;

/// What stands between the parts of an input.
pub const SEPARATOR: &[u8] = b"\n~~\n";

/// The built-in methods, and the model of the bundled plugin.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::new();
    registry.add_model(std::sync::Arc::new(haplotype_clusters::Clusters)).unwrap();
    registry
});

pub fn context() -> Context {
    Context::new().with_threads(1)
}

/// Declares the target whose formats this function lists.
#[macro_export]
macro_rules! target {
    ($formats:ident) => {
        static FORMATS: std::sync::LazyLock<Vec<$crate::Format>> =
            std::sync::LazyLock::new(|| $formats().unwrap());

        libfuzzer_sys::fuzz_target!(
            init: $crate::plant_seeds(env!("CARGO_BIN_NAME"), &FORMATS),
            |bytes: &[u8]| { drop($crate::read(&FORMATS, bytes)) }
        );
    };
}

/// One way to read an input, with sound inputs to start from.
pub struct Format {
    read: Box<Read>,
    seeds: Vec<Vec<u8>>,
}

type Read = dyn Fn(&Input) -> Result<()> + Send + Sync;

impl Format {
    pub fn new(read: impl Fn(&Input) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { read: Box::new(read), seeds: Vec::new() }
    }

    /// Adds a seed of these parts.
    pub fn seed(mut self, parts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let parts: Vec<_> = parts.into_iter().map(Into::into).collect();
        self.seeds.push(parts.join(SEPARATOR));
        self
    }

    /// Adds seeds of one part each.
    pub fn seeds(mut self, seeds: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.seeds.extend(seeds.into_iter().map(Into::into));
        self
    }

    /// Adds a model or cluster file as a seed for [`Input::saved_file`].
    pub fn saved_seed(self, file: &[u8]) -> Self {
        let Parts { header, blobs, .. } = Parts::of(file);
        self.seed([header.to_string().into_bytes()].into_iter().chain(blobs))
    }
}

/// Reads one input of a target.
pub fn read(formats: &[Format], bytes: &[u8]) -> Result<()> {
    let Some((&choice, mut rest)) = bytes.split_first() else { return Ok(()) };
    let mut input = Input::default();
    while let Some(end) = memchr::memmem::find(rest, SEPARATOR) {
        input.parts.push(&rest[..end]);
        rest = &rest[end + SEPARATOR.len()..];
    }
    input.parts.push(rest);
    (formats[usize::from(choice) % formats.len()].read)(&input)
}

/// Puts the seeds in the target's corpus. Each must be accepted, or it would not lead past the first check.
pub fn plant_seeds(target: &str, formats: &[Format]) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    let mut refusals = Vec::new();
    for (choice, format) in (0..).zip(formats) {
        for (number, seed) in format.seeds.iter().enumerate() {
            let (name, bytes) =
                (format!("seed-{choice}-{number}"), [&[choice], &seed[..]].concat());
            fs::write(corpus.join(&name), &bytes).unwrap();
            refusals.extend(read(formats, &bytes).err().map(|error| format!("{name}: {error}")));
        }
    }
    assert!(refusals.is_empty(), "seeds were refused: {refusals:#?}");
}

/// The parts of an input, and a temporary folder for them.
#[derive(Default)]
pub struct Input<'a> {
    parts: Vec<&'a [u8]>,
    folder: OnceCell<TempDir>,
}

impl Input<'_> {
    /// A part, which is empty if the input has too few.
    pub fn part(&self, index: usize) -> &[u8] {
        self.parts.get(index).copied().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.part(0)).into_owned()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.get_or_init(|| tempfile::tempdir().unwrap()).path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// Writes the first part under this name.
    pub fn file(&self, name: &str) -> PathBuf {
        self.write(name, self.part(0))
    }

    /// Writes a part under each name, as far as there are parts.
    pub fn files<const N: usize>(&self, names: [&str; N]) -> [PathBuf; N] {
        for (name, part) in names.iter().zip(&self.parts) {
            self.write(name, part);
        }
        names.map(|name| self.path(name))
    }

    /// The model or cluster file whose header is the first part, and whose blobs are the others.
    pub fn saved_file(&self, magic: &'static [u8]) -> Result<Vec<u8>> {
        let header = serde_json::from_slice(self.part(0)).map_err(hapweave::Error::input)?;
        let blobs = self.parts[1..].iter().map(|part| part.to_vec()).collect();
        Ok(Parts { magic, header, blobs }.file())
    }
}

/// Packs bytes as BGZF.
pub fn bgzf(bytes: &[u8]) -> Vec<u8> {
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

/// The text with tabs for its spaces.
pub fn tabs(text: &str) -> String {
    text.replace(' ', "\t")
}
