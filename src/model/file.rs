//! The model file, which `docs/formats.md` specifies.
//!
//! The structs here are the format. They change only with [`VERSION`], and older versions must
//! still load.

use std::{io::Write, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Model;
use crate::{
    Context, Params, Result,
    data::{
        Chunk, Chunks, Contig, Curve, Extent, MAX_POSITION_BP, Panel, Phase, Storage, damaged,
        framed, most_unpacked, read_blob, read_frame, write_blob,
    },
    error::bail,
    haplotype::HaplotypeMethod,
};

const MAGIC: [u8; 8] = *b"\x89HWMODEL";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    method: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plugin: Option<String>,
    revision: u32,
    params: Params,
    seed: u64,
    samples: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    provisional: bool,
    contigs: Vec<SavedContig>,
}

/// Blobs follow the header in the order in which it gives their lengths.
#[derive(Serialize, Deserialize)]
struct SavedContig {
    chrom: String,
    haploid_samples: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_given")]
    phase: Phase,
    state_bytes: u64,
    map_bytes: Option<u64>,
    chunks: Vec<SavedChunk>,
}

fn is_given(phase: &Phase) -> bool {
    *phase == Phase::Given
}

/// The number of sites, the first and last position, and the lengths of the two blobs.
#[derive(Serialize, Deserialize)]
struct SavedChunk(u32, u32, u32, u64, u64);

impl SavedChunk {
    /// Jobs allocate by the number of sites before they load any, so the blob must have room for them.
    fn is_consistent(&self) -> bool {
        const LEAST_SITE_BYTES: u64 = 5;
        let &Self(sites, first_bp, last_bp, sites_bytes, _) = self;
        (1..=most_unpacked(sites_bytes) / LEAST_SITE_BYTES).contains(&sites.into())
            && (first_bp..=MAX_POSITION_BP).contains(&last_bp)
    }
}

impl Model {
    /// Whether a file that starts with these bytes is a model file.
    pub fn is_model_file(start: &[u8]) -> bool {
        start.starts_with(&MAGIC)
    }

    /// Writes the model with its panel, first fitting whatever is not yet fitted.
    pub fn save(&self, out: &mut dyn Write, context: &Context) -> Result<()> {
        let mut contigs = Vec::new();
        let mut leading_blobs = Vec::new();
        for (index, contig) in self.panel.contigs().iter().enumerate() {
            let mut blobs = Vec::new();
            let state = write_blob(&mut blobs, &self.fitted(index, context)?.save()?)?;
            let map =
                contig.map.as_ref().map(|map| write_blob(&mut blobs, &map.encode())).transpose()?;
            let saved = |c: &Chunk| {
                SavedChunk(
                    c.rows.len() as u32,
                    c.range_bp.start,
                    c.range_bp.end - 1,
                    c.sites.length,
                    c.calls.length,
                )
            };
            contigs.push(SavedContig {
                chrom: contig.chrom.clone(),
                haploid_samples: contig.haploid_samples.clone(),
                phase: contig.phase,
                state_bytes: state.length,
                map_bytes: map.map(|map| map.length),
                chunks: contig.chunks.index().iter().map(saved).collect(),
            });
            leading_blobs.push(blobs);
        }
        let header = Header {
            method: self.method.name().to_owned(),
            plugin: self.method.plugin().map(String::from),
            revision: self.method.revision(),
            params: self.params.clone(),
            seed: self.seed,
            samples: self.panel.samples().to_vec(),
            provisional: self.panel.provisional,
            contigs,
        };
        out.write_all(&framed(MAGIC, VERSION, &header)?)?;

        context.stage(
            "saving",
            self.panel.contigs().iter().map(|contig| contig.chunks.rows() as u64).sum(),
        );
        for (contig, blobs) in self.panel.contigs().iter().zip(leading_blobs) {
            out.write_all(&blobs)?;
            for chunk in contig.chunks.index() {
                out.write_all(&chunk.sites.read_checked(&*contig.chunks.storage)?)?;
                out.write_all(&chunk.calls.read_checked(&*contig.chunks.storage)?)?;
                context.advance(chunk.rows.len() as u64)?;
            }
        }
        Ok(())
    }

    /// Opens a saved model, and finds its method by name with `find_method`.
    ///
    /// This reads the header and the maps. Every other part is read, and its checksum tested, when
    /// it is used.
    pub fn open(
        storage: impl Storage,
        find_method: impl FnOnce(&str) -> Result<Arc<dyn HaplotypeMethod>>,
    ) -> Result<Self> {
        let storage: Arc<dyn Storage> = Arc::new(storage);
        let (header, start) = read_header(&*storage).map_err(|error| storage.blame(error))?;
        let method = find_method(&header.method).map_err(|error| {
            storage.blame(error.or_unloaded(&header.method, header.plugin.as_deref()))
        })?;
        if header.revision > method.revision() {
            return Err(
                storage.blame(newer(&format!("{} revision {}", header.method, header.revision)))
            );
        }

        let mut end = start;
        let mut next = |length: u64| {
            let offset = end;
            end = end.saturating_add(length);
            Extent { offset, length }
        };
        let (mut contigs, mut states, mut maps) = (Vec::new(), Vec::new(), Vec::new());
        for saved in header.contigs {
            states.push(next(saved.state_bytes));
            maps.push(saved.map_bytes.map(&mut next));
            let mut rows = 0..0;
            let chunk =
                |&SavedChunk(sites, first_bp, last_bp, sites_bytes, calls_bytes): &SavedChunk| {
                    rows = rows.end..rows.end + sites as usize;
                    Chunk {
                        rows: rows.clone(),
                        range_bp: first_bp..last_bp + 1,
                        sites: next(sites_bytes),
                        calls: next(calls_bytes),
                    }
                };
            let chunks = Chunks {
                storage: Arc::clone(&storage),
                index: saved.chunks.iter().map(chunk).collect(),
                columns: 2 * header.samples.len() - saved.haploid_samples.len(),
            };
            contigs.push(Contig {
                chrom: saved.chrom,
                chunks,
                haploid_samples: saved.haploid_samples,
                phase: saved.phase,
                map: None,
            });
        }
        Extent { offset: end, length: 0 }.read(&*storage).map_err(|error| storage.blame(error))?;
        if end < storage.size() {
            return Err(storage.blame(damaged("it goes on past its end")));
        }
        for (contig, map) in contigs.iter_mut().zip(maps) {
            contig.map = map.map(|map| read_blob(&*storage, map, Curve::decode)).transpose()?;
        }
        let model = Self::new(
            Panel { provisional: header.provisional, samples: header.samples, contigs },
            method,
            &header.params,
            header.seed,
        );
        Ok(Self { saved: Some((header.revision, states)), ..model })
    }
}

fn newer(what: &str) -> crate::Error {
    crate::Error::input(format!(
        "the model file has {what}, which is damaged or newer than this hapweave; upgrade, or run fit again"
    ))
}

/// Returns the header, and where the blobs start.
fn read_header(storage: &dyn Storage) -> Result<(Header, u64)> {
    if !Model::is_model_file(&Extent { offset: 0, length: storage.size().min(8) }.read(storage)?) {
        bail!("this is not a hapweave model file");
    }
    let (header, start): (Header, _) = read_frame(storage, VERSION)?
        .map_err(|version| newer(&format!("format version {version}")))?;
    let consistent = |contig: &SavedContig| {
        !contig.chunks.is_empty()
            && contig.chunks.iter().all(SavedChunk::is_consistent)
            && contig.chunks.is_sorted_by(|a, b| a.2 < b.1)
            && contig.haploid_samples.is_sorted_by(|a, b| a < b)
            && contig.haploid_samples.last().is_none_or(|&last| last < header.samples.len())
    };
    if header.samples.is_empty()
        || header.contigs.is_empty()
        || !header.contigs.iter().all(consistent)
    {
        return Err(damaged("the index is inconsistent"));
    }
    Ok((header, start))
}
