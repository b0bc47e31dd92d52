//! Finds a chromosome in a tabix or CSI index.
//!
//! noodles is not used here: it allocates as many bins as an index claims, so one damaged count
//! would end the process.

use std::{
    fs,
    path::{Path, PathBuf},
};

use noodles_bgzf::VirtualPosition;

use super::{
    header::Header,
    index::{ENDINGS, beside},
};
use crate::{
    Context, Result,
    data::same_chromosome,
    error::bail,
    io::{arrays::binary::Cursor, input::Input},
};

/// The index of a human genome takes a few MiB.
const MAX_INDEX_BYTES: u64 = 256 << 20;

/// The levels of bins below the top one: in every tabix index, and the most whose numbers fit.
const TABIX_DEPTH: u32 = 5;
const MAX_DEPTH: u32 = 10;

/// Where an index says that a chromosome is.
pub struct Entry {
    pub path: PathBuf,
    pub start: VirtualPosition,
    pub records: u64,
}

pub fn warn_stale(index: &Path, context: &Context) {
    context.warn(format!(
        "the index {} is stale or damaged, so the whole file is read; index the file again",
        index.display()
    ));
}

/// Looks a chromosome up in the index beside a file, unless that is missing, stale or damaged.
pub fn find(data: &Path, chrom: &str, header: &Header, context: &Context) -> Option<Entry> {
    let path = ENDINGS.iter().map(|ending| beside(data, ending)).find(|path| path.is_file())?;
    let usable = || {
        let data = fs::metadata(data)?;
        if fs::metadata(&path)?.modified().ok() < data.modified().ok() {
            bail!("it is older than the file");
        }
        match look_up(&Input::open(&path)?.into_bytes(MAX_INDEX_BYTES)?, chrom, header)? {
            Some((start, _)) if start.compressed() >= data.len() => bail!("it is of a longer file"),
            found => Ok(found),
        }
    };
    let (start, records) = usable().inspect_err(|_| warn_stale(&path, context)).ok()??;
    Some(Entry { path, start, records })
}

/// The start and the number of a chromosome's records, if the index has them.
fn look_up(index: &[u8], chrom: &str, header: &Header) -> Result<Option<(VirtualPosition, u64)>> {
    let mut cursor = Cursor::at(index, 0)?;
    let magic = cursor.bytes()?;
    let is_tabix = &magic == b"TBI\x01";
    let (depth, contigs, names) = if is_tabix {
        (TABIX_DEPTH, cursor.integer()?, Some(names(&mut cursor)?))
    } else {
        let (_shift, depth) = (cursor.integer()?, cursor.integer()?);
        if &magic != b"CSI\x01" || depth > MAX_DEPTH {
            bail!("this is not an index");
        }
        // That of a BCF file has no names.
        let extra = cursor.array::<1>()?.as_flattened();
        let names = (!extra.is_empty()).then(|| names(&mut Cursor::at(extra, 0)?)).transpose()?;
        (depth, cursor.integer()?, names)
    };
    let is_wanted = |name: &[u8]| str::from_utf8(name).is_ok_and(|own| same_chromosome(own, chrom));
    let wanted = match names {
        Some(names) => names.split(|&byte| byte == 0).position(is_wanted),
        None => header.contigs.iter().find(|own| is_wanted(own.1.as_bytes())).map(|own| *own.0),
    };

    // The bin after the real ones holds a contig's first and last place, and its counts of records.
    let summary_bin = (8_u64.pow(depth + 1) - 1) / 7 + 1;
    for contig in 0..contigs as usize {
        for _ in 0..cursor.integer()? {
            let bin = cursor.integer()?;
            let _first_place = cursor.items::<8>(usize::from(!is_tabix))?;
            let numbers = cursor.array::<16>()?.as_flattened().as_chunks().0;
            if let &[start, _, records, _] = numbers
                && (Some(contig), u64::from(bin)) == (wanted, summary_bin)
            {
                return Ok(Some((u64::from_le_bytes(start).into(), u64::from_le_bytes(records))));
            }
        }
        if is_tabix {
            let _intervals = cursor.array::<8>()?;
        }
    }
    Ok(None)
}

/// Passes over tabix's six settings, and returns the contigs' names, each of which ends in a zero.
fn names<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    cursor.items::<4>(6)?;
    Ok(cursor.array::<1>()?.as_flattened())
}
