//! Model and cluster files, taken apart and put together again with right lengths and checksums, so
//! that damage reaches the parsers behind those. The fuzzers use this too.

use serde_json::Value;

pub const MODEL_MAGIC: &[u8] = b"\x89HWMODEL";
pub const CLUSTER_MAGIC: &[u8] = b"\x89HWCLUST";

const PREAMBLE_BYTES: usize = 24;

/// The header of a file, and its blobs unpacked.
#[derive(Clone)]
pub struct Parts {
    pub magic: &'static [u8],
    pub header: Value,
    pub blobs: Vec<Vec<u8>>,
}

impl Parts {
    /// Takes a sound file apart.
    pub fn of(file: &[u8]) -> Self {
        let (preamble, mut rest) = file.split_at(PREAMBLE_BYTES);
        let mut take = |length: u64| rest.split_off(..length as usize).unwrap();
        let json = take(u64::from_le_bytes(*preamble.last_chunk().unwrap()));
        let header: Value = serde_json::from_slice(json).unwrap();
        let blobs = (length_pointers(&header).iter())
            .map(|pointer| take(header.pointer(pointer).unwrap().as_u64().unwrap()))
            .map(|blob| lz4_flex::block::decompress_size_prepended(&blob[4..]).unwrap())
            .collect();
        let magic = if file.starts_with(MODEL_MAGIC) { MODEL_MAGIC } else { CLUSTER_MAGIC };
        Self { magic, header, blobs }
    }

    pub fn file(&self) -> Vec<u8> {
        self.file_packed_by(lz4_flex::block::compress_prepend_size)
    }

    /// `pack` gives the unpacked size of a blob, and its LZ4 block.
    pub fn file_packed_by(&self, pack: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let (mut header, mut body) = (self.header.clone(), Vec::new());
        for (pointer, blob) in length_pointers(&self.header).iter().zip(&self.blobs) {
            let packed = pack(blob);
            *header.pointer_mut(pointer).unwrap() = (4 + packed.len()).into();
            body.extend(crc32fast::hash(&packed).to_le_bytes());
            body.extend(packed);
        }
        let json = header.to_string().into_bytes();
        let (checksum, length) = (crc32fast::hash(&json), json.len() as u64);
        [self.magic, &[1, 0, 0, 0], &checksum.to_le_bytes(), &length.to_le_bytes(), &json, &body]
            .concat()
    }
}

/// Where the header of either kind of file gives the length of each blob, in their order.
fn length_pointers(header: &Value) -> Vec<String> {
    let items = |list: String| {
        let count = header.pointer(&list).and_then(Value::as_array).map_or(0, Vec::len);
        (0..count).map(move |index| format!("{list}/{index}"))
    };
    let mut pointers = vec!["/state_bytes".to_owned()];
    pointers.extend(items("/chunk_bytes".into()));
    for contig in items("/contigs".into()) {
        pointers.extend([format!("{contig}/state_bytes"), format!("{contig}/map_bytes")]);
        for chunk in items(format!("{contig}/chunks")) {
            pointers.extend([format!("{chunk}/3"), format!("{chunk}/4")]);
        }
    }
    pointers.retain(|pointer| header.pointer(pointer).is_some_and(Value::is_number));
    pointers
}
