//! The cluster file, which `docs/calling.md` specifies.
//!
//! The structs here are the format. They change only with [`VERSION`], and older versions must
//! still load.

use std::io::Write;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    CallSink, Called, Clusters, GenotypeCaller, Setting,
    clusters::VALUES,
    normalise::{Standard, level},
};
use crate::{
    Context, Error, ErrorKind, Params, Result,
    data::{Assay, Extent, Storage, framed, read_blob, read_frame, write_blob},
    error::bail,
};

const MAGIC: [u8; 8] = *b"\x89HWCLUST";
const VERSION: u32 = 1;
const CHUNK_MARKERS: usize = 1024;

/// The state's blob follows the header, and then each chunk's.
#[derive(Default, Serialize, Deserialize)]
struct Header {
    caller: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plugin: Option<String>,
    revision: u32,
    params: Params,
    /// Of the batch, some of which may have no clusters.
    #[serde(default)]
    markers: usize,
    scale: f32,
    channels: [f32; 4],
    spread: f32,
    state_bytes: u64,
    chunk_bytes: Vec<u64>,
}

/// A chunk is a list of these.
#[derive(Serialize, Deserialize)]
struct SavedMarker {
    name: String,
    level: f32,
    clusters: Vec<f32>,
}

/// The clusters of an earlier batch, to call other samples with.
#[derive(Debug)]
pub struct ClusterFile {
    caller: String,
    plugin: Option<String>,
    revision: u32,
    params: Params,
    pub(super) standard: Standard,
    pub(crate) state: Vec<u8>,
    batch_markers: usize,
    markers: FxHashMap<String, usize>,
    saved: Vec<(f32, Clusters)>,
}

fn damaged() -> Error {
    Error::input(
        "the cluster file is damaged or truncated; copy it again, or save the clusters again",
    )
}

impl ClusterFile {
    /// Reads and checks what a [`ClusterSaver`] wrote.
    pub fn open(storage: &dyn Storage) -> Result<Self> {
        let own_words =
            |error: Error| if error.kind() == ErrorKind::Input { damaged() } else { error };
        if (Extent { offset: 0, length: storage.size().min(8) }).read(storage)? != MAGIC {
            bail!("this is not a hapweave cluster file");
        }
        let (header, mut end): (Header, _) = read_frame(storage, VERSION).map_err(own_words)?.map_err(|version| {
            Error::input(format!("the cluster file has format version {version}, which is damaged or newer than this hapweave; upgrade"))
        })?;
        let mut next = |length: u64| {
            let offset = end;
            end = end.saturating_add(length);
            read_blob(storage, Extent { offset, length }, |bytes| Ok(bytes.to_vec()))
                .map_err(own_words)
        };
        let Header {
            caller,
            plugin,
            revision,
            params,
            markers,
            scale,
            channels,
            spread,
            state_bytes,
            chunk_bytes,
        } = header;
        let (standard, state) = (Standard { scale, channels, spread }, next(state_bytes)?);
        let mut file = Self {
            caller,
            plugin,
            revision,
            params,
            standard,
            state,
            batch_markers: markers,
            markers: FxHashMap::default(),
            saved: Vec::new(),
        };
        for length in chunk_bytes {
            let chunk: Vec<SavedMarker> =
                postcard::from_bytes(&next(length)?).map_err(|_| damaged())?;
            file.markers.try_reserve(chunk.len())?;
            file.saved.try_reserve(chunk.len())?;
            for SavedMarker { name, level, clusters } in chunk {
                if clusters.len() != VALUES || !clusters.iter().all(|value| value.is_finite()) {
                    return Err(damaged());
                }
                file.markers.insert(name, file.saved.len());
                file.saved.push((
                    level,
                    Clusters::from_fn(|index| clusters.get(index).copied().unwrap_or(0.0)),
                ));
            }
        }
        if end == storage.size() { Ok(file) } else { Err(damaged()) }
    }

    /// The name of the caller that fitted the clusters.
    pub fn caller(&self) -> &str {
        &self.caller
    }

    /// The plugin that it came from.
    pub fn plugin(&self) -> Option<&str> {
        self.plugin.as_deref()
    }

    /// The parameters that it was given.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The clusters of a marker.
    pub fn clusters(&self, marker: &str) -> Option<Clusters> {
        self.get(marker).map(|saved| saved.1)
    }

    /// The level and the clusters of a marker.
    pub(super) fn get(&self, marker: &str) -> Option<(f32, Clusters)> {
        self.markers.get(marker).map(|&index| self.saved[index])
    }

    /// Fails unless the clusters can serve, and returns the number of markers that they lack.
    pub(super) fn check_against(
        &self,
        assay: &Assay,
        caller: &dyn GenotypeCaller,
    ) -> Result<usize> {
        let unsaved =
            assay.markers.iter().filter(|marker| !self.markers.contains_key(&marker.name)).count();
        if caller.name() != self.caller {
            return Err(Error::usage(format!(
                "the clusters were saved by {}, so {} cannot apply them",
                self.caller,
                caller.name()
            )));
        } else if self.revision > caller.revision() {
            bail!(
                "the clusters are of {} revision {}, which is newer than this one; upgrade",
                self.caller,
                self.revision
            );
        } else if assay.has_unnamed_markers && assay.markers.len() != self.batch_markers {
            bail!(
                "the {} markers have no names, and the clusters were saved for another number of them; name the markers",
                assay.markers.len()
            );
        } else if unsaved == assay.markers.len() {
            bail!(
                "the saved clusters have none of the markers, such as {}; check that both are of one array",
                assay.markers[0].name
            );
        }
        Ok(unsaved)
    }
}

/// A sink that gathers the clusters of a run, to [`save`](Self::save) them.
pub struct ClusterSaver<S> {
    header: Header,
    blobs: S,
    pending: Vec<SavedMarker>,
}

impl<S: Storage> ClusterSaver<S> {
    /// Keeps the clusters in `storage`, which is empty: a `Vec::new()` for memory.
    pub fn new(storage: S) -> Self {
        Self { header: Header::default(), blobs: storage, pending: Vec::new() }
    }

    /// Writes the cluster file, once the run is over.
    pub fn save(mut self, out: &mut dyn Write) -> Result<()> {
        self.flush()?;
        out.write_all(&framed(MAGIC, VERSION, &self.header)?)?;
        let mut offset = 0;
        for &length in std::iter::once(&self.header.state_bytes).chain(&self.header.chunk_bytes) {
            out.write_all(&Extent { offset, length }.read(&self.blobs)?)?;
            offset += length;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let bytes =
            postcard::to_stdvec(&std::mem::take(&mut self.pending)).map_err(Error::input)?;
        self.header.chunk_bytes.push(write_blob(&mut self.blobs, &bytes)?.length);
        Ok(())
    }
}

impl<S: Storage> CallSink for ClusterSaver<S> {
    fn begin(&mut self, setting: &Setting) -> Result<()> {
        let Standard { scale, channels, spread } = setting.standard;
        self.header = Header {
            caller: setting.caller.name().to_owned(),
            plugin: setting.caller.plugin().map(String::from),
            revision: setting.caller.revision(),
            params: setting.params.only(&setting.caller.parameters()),
            markers: setting.assay.markers.len(),
            scale,
            channels,
            spread,
            state_bytes: write_blob(&mut self.blobs, &setting.state)?.length,
            chunk_bytes: Vec::new(),
        };
        Ok(())
    }

    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        let samples = setting.sexes.len();
        let saved = context.map_each(parts, |part| {
            let rows = part
                .signals
                .markers
                .iter()
                .zip(&part.posteriors.clusters)
                .zip(part.raw.chunks(part.raw.len() / part.signals.markers.len()));
            let saved = rows.map(|((&marker, clusters), raw)| SavedMarker {
                name: setting.assay.markers[marker].name.clone(),
                level: level(
                    [&raw[..samples], &raw[samples..2 * samples]],
                    setting.scales.iter().copied(),
                ),
                clusters: (0..VALUES).map(|index| *clusters.value(index)).collect(),
            });
            Ok(saved
                .filter(|own| {
                    own.level.is_finite() && own.clusters.iter().all(|value| value.is_finite())
                })
                .collect::<Vec<_>>())
        })?;
        for marker in saved.into_iter().flatten() {
            if self.pending.len() == CHUNK_MARKERS {
                self.flush()?;
            }
            self.pending.push(marker);
        }
        Ok(())
    }
}
