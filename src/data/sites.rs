//! Positions, names and alleles of sites.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize};

use super::store::damaged;
use crate::{Result, error::bail};

/// The largest position, which is the largest that BCF can hold.
pub const MAX_POSITION_BP: u32 = i32::MAX as u32;

/// One ALT allele at one position. A record with several ALT alleles is several sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site<'a> {
    /// The position, counted from 1.
    pub position_bp: u32,
    /// The name, or `.` for none.
    pub id: &'a str,
    /// The REF allele.
    pub reference: &'a str,
    /// The ALT allele, or `.` where the record has none.
    pub alternate: &'a str,
    /// The last position that a symbolic allele such as `<DEL>` covers: INFO END.
    pub end_bp: Option<u32>,
    /// Whether this is a further ALT allele of the same record as the site before.
    pub continues_record: bool,
}

impl Site<'_> {
    /// A site of which only the position is known. It matches only others of its kind.
    pub fn unnamed(position_bp: u32) -> Self {
        let (id, reference, alternate) = (".", "N", "<ALT>");
        Self { position_bp, id, reference, alternate, end_bp: None, continues_record: false }
    }

    /// Fails unless the site can be written as it is. `alternate` may still list several alleles.
    pub fn check(&self, chrom: &str) -> Result<()> {
        let named = [("chromosome", chrom), ("id", self.id), ("REF allele", self.reference)];
        for (what, text) in
            named.into_iter().chain(self.alternate.split(',').map(|allele| ("ALT allele", allele)))
        {
            if text.is_empty()
                || text.bytes().any(|byte| byte < b' ' || (byte == b' ' && what != "id"))
            {
                bail!("the {what} {text:.40?} is empty or holds white space");
            }
        }
        if self.position_bp > MAX_POSITION_BP {
            bail!("the position {} is past the limit of {MAX_POSITION_BP}", self.position_bp);
        }
        Ok(())
    }
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}>{}", self.position_bp, self.reference, self.alternate)
    }
}

/// Sites of one chromosome, in order of position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites {
    positions_bp: Vec<u32>,
    continues_record: Vec<bool>,
    /// Where the id, REF and ALT of each site end in `text`.
    ends: Vec<[usize; 3]>,
    text: String,
    /// The sites that have an end position, with it.
    ends_bp: Vec<(usize, u32)>,
}

#[derive(Serialize, Deserialize)]
struct SavedSites<'a> {
    gaps_bp: Vec<u32>,
    continues_record: Vec<bool>,
    lengths: Vec<[u32; 3]>,
    text: &'a str,
    ends_bp: Vec<(usize, u32)>,
}

impl Sites {
    /// The number of sites.
    pub fn len(&self) -> usize {
        self.positions_bp.len()
    }

    /// Whether there are no sites.
    pub fn is_empty(&self) -> bool {
        self.positions_bp.is_empty()
    }

    /// The position of each site.
    pub fn positions_bp(&self) -> &[u32] {
        &self.positions_bp
    }

    /// One site.
    #[inline]
    pub fn get(&self, index: usize) -> Site<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before][2]);
        let [id, reference, alternate] = self.ends[index];
        Site {
            position_bp: self.positions_bp[index],
            id: &self.text[start..id],
            reference: &self.text[id..reference],
            alternate: &self.text[reference..alternate],
            end_bp: self
                .ends_bp
                .binary_search_by_key(&index, |end| end.0)
                .ok()
                .map(|found| self.ends_bp[found].1),
            continues_record: self.continues_record[index],
        }
    }

    /// Each site in turn.
    pub fn iter(&self) -> impl Iterator<Item = Site<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The sites whose positions are in `range_bp`.
    pub fn within(&self, range_bp: &Range<u32>) -> Range<usize> {
        let first_from = |bound: u32| self.positions_bp.partition_point(|&p| p < bound);
        first_from(range_bp.start)..first_from(range_bp.end.max(range_bp.start))
    }

    /// The sites of one position.
    pub fn at(&self, position_bp: u32) -> Range<usize> {
        self.within(&(position_bp..position_bp + 1))
    }

    /// The sites of the record that begins at site `first`.
    pub fn record(&self, first: usize) -> Range<usize> {
        let rest = self.continues_record[first + 1..].iter();
        first..first + 1 + rest.take_while(|&&continues| continues).count()
    }

    /// Appends a site.
    pub fn push(&mut self, site: Site) {
        self.ends_bp.extend(site.end_bp.map(|end| (self.positions_bp.len(), end)));
        self.positions_bp.push(site.position_bp);
        self.continues_record.push(site.continues_record);
        self.ends.push([site.id, site.reference, site.alternate].map(|field| {
            self.text.push_str(field);
            self.text.len()
        }));
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let (mut position, mut end) = (0, 0);
        let gap = |&next: &u32| next - std::mem::replace(&mut position, next);
        let mut length = |next: usize| (next - std::mem::replace(&mut end, next)) as u32;
        let saved = SavedSites {
            gaps_bp: self.positions_bp.iter().map(gap).collect(),
            continues_record: self.continues_record.clone(),
            lengths: self.ends.iter().map(|ends| ends.map(&mut length)).collect(),
            text: &self.text,
            ends_bp: self.ends_bp.clone(),
        };
        postcard::to_stdvec(&saved).expect("integers and text always serialise")
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self> {
        let saved: SavedSites = postcard::from_bytes(bytes).map_err(damaged)?;
        let (mut position, mut end) = (0_u32, 0_usize);
        let mut advance = |gap: u32| {
            position = position.saturating_add(gap);
            position
        };
        let mut extend = |length: u32| {
            end = end.saturating_add(length as usize);
            end
        };
        let sites = Self {
            positions_bp: saved.gaps_bp.into_iter().map(&mut advance).collect(),
            continues_record: saved.continues_record,
            ends: saved.lengths.iter().map(|lengths| lengths.map(&mut extend)).collect(),
            text: saved.text.to_owned(),
            ends_bp: saved.ends_bp,
        };
        let consistent = position <= MAX_POSITION_BP
            && sites.ends.len() == sites.len()
            && sites.ends_bp.iter().all(|&(site, end)| {
                sites
                    .positions_bp
                    .get(site)
                    .is_some_and(|&start| (start..=MAX_POSITION_BP).contains(&end))
            })
            && sites.continues_record.len() == sites.len()
            && sites.ends.as_flattened().iter().all(|&end| sites.text.is_char_boundary(end));
        consistent.then_some(sites).ok_or_else(|| damaged("inconsistent sites"))
    }
}

/// The base on the other strand, if `base` is one base.
pub fn complement(base: &str) -> Option<&'static str> {
    [("A", "T"), ("C", "G"), ("G", "C"), ("T", "A")]
        .into_iter()
        .find(|pair| pair.0 == base)
        .map(|pair| pair.1)
}
