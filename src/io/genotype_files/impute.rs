//! IMPUTE's `.hap` with its `.legend`, and the `.haps` of SHAPEIT and Eagle, which has each site's
//! five fields before its alleles. Either may have a `.sample` file.

use std::path::Path;

use super::{
    Files, numbered_samples, read_companion,
    rows::{self, Body, Lines, Marker, Rows, fields, text},
    sample_names,
};
use crate::{Result, data::check_sample_count, error::bail, io::variants::Parsed};

const SITE_FIELDS: usize = 5;

/// Reads a legend, whose first four columns are the id, the position, and the alleles 0 and 1.
pub fn read_legend(path: &Path, chromosome: &str) -> Result<Vec<Marker>> {
    let mut markers = Vec::new();
    read_companion(path, |line| {
        match *line.fields {
            _ if markers.is_empty() && line.position_bp(1).is_none() => {}
            [id, position, first, second, ..] => markers.push(Marker::new(
                chromosome_in(id, position).unwrap_or(chromosome),
                position,
                id,
                [first, second],
            )?),
            _ => bail!("a site needs an id, a position and two alleles"),
        }
        Ok(())
    })?;
    Ok(markers)
}

/// The chromosome in an id such as `20:1000341_C_A`. That of `rs123:1000341:C:A` is none.
fn chromosome_in<'a>(id: &'a str, position: &str) -> Option<&'a str> {
    let (chrom, rest) = id.split_once(':')?;
    let short =
        chrom.len() <= 2 || (chrom.len() <= 5 && chrom.to_ascii_lowercase().starts_with("chr"));
    (short && rest.starts_with(position)).then_some(chrom)
}

fn read_samples(path: &Path) -> Result<Vec<String>> {
    let (mut ids, mut header) = (Vec::new(), None);
    read_companion(path, |line| {
        match header {
            None => {
                header =
                    Some(line.fields.get(1).is_some_and(|name| name.eq_ignore_ascii_case("ID_2")))
            }
            // Oxford's second line gives the types of the columns.
            Some(_) if ids.is_empty() && line.fields.iter().take(2).all(|&field| field == "0") => {}
            Some(two_ids) => ids.push((
                line.fields[0].to_owned(),
                (*line.fields.get(usize::from(two_ids)).unwrap_or(&"")).to_owned(),
            )),
        }
        Ok(())
    })?;
    Ok(sample_names(ids))
}

pub fn open(files: &Files) -> Result<Rows<'static>> {
    let mut lines = Lines::open(files.path)?;
    let first = lines.first(false)?;
    let bare = fields(&first).take(SITE_FIELDS).all(|field| allele(field).is_ok());
    let legend = bare
        .then(|| read_legend(&files.require(&[".legend", ".leg"])?, &files.chromosome()))
        .transpose()?;
    let alleles = fields(&first).count().saturating_sub(if bare { 0 } else { SITE_FIELDS });
    check_sample_count(alleles.div_ceil(2))?;
    let samples = files
        .find(&[".sample", ".samples"])
        .map_or_else(|| Ok(numbered_samples(alleles / 2)), |path| read_samples(&path))?;
    let (count, listed) = (samples.len(), legend.as_ref().map(Vec::len));
    let parse = move |site: usize, line: &[u8], parsed: &mut Parsed| {
        let mut fields = fields(line);
        let own;
        let marker = match &legend {
            Some(legend) => &legend[site],
            None => {
                let site =
                    fields.by_ref().take(SITE_FIELDS).map(text).collect::<Result<Vec<_>>>()?;
                let [chrom, id, position, first, second] = site[..] else {
                    return Err(rows::wrong_count(0, 2 * count));
                };
                own = Marker::new(
                    chromosome_in(chrom, position).unwrap_or(chrom),
                    position,
                    id,
                    [first, second],
                )?;
                &own
            }
        };
        marker.record(parsed, |parsed| {
            let all = fields.clone();
            let wrong = || rows::wrong_count(all.clone().count(), 2 * count);
            for sample in 0..count {
                match fields.next().zip(fields.next()).ok_or_else(wrong)? {
                    (first, b"-") => parsed.set(sample, &[allele(first)?], true)?,
                    (first, second) => parsed.set(
                        sample,
                        &[allele(first)?, allele(second)?],
                        !first.ends_with(b"*"),
                    )?,
                }
            }
            fields.next().map_or(Ok(()), |_| Err(wrong()))
        })
    };
    Ok(Rows::new(samples, Body::Lines(lines, listed), Box::new(parse)))
}

/// An allele's number. A `*` after it marks an unphased call.
pub fn allele(field: &[u8]) -> Result<Option<usize>> {
    match field {
        [digit @ (b'0' | b'1')] | [digit @ (b'0' | b'1'), b'*'] => {
            Ok(Some(usize::from(digit - b'0')))
        }
        b"?" | b"-" => Ok(None),
        _ => bail!(
            "cannot read the allele {:.20?}; it must be 0 or 1",
            String::from_utf8_lossy(field)
        ),
    }
}
