//! Observed variants: a VCF file, or a table with `ref` and `alt` beside either `id` and
//! `cds_position` or `chrom` and `pos`.

use std::{io::Read, path::Path};

use super::{
    at_file,
    input::Input,
    limits::{MAX_RECORD_BYTES, MAX_TABLE_BYTES},
    lines::stream_lines,
    text::{Line, read_lines_within, whole},
    variants::meta::original_name,
};
use crate::{
    Context, Result,
    error::bail,
    scoring::{Changes, Coordinates, Observations},
};

/// The changes, with those that the file lists marked as observed. Genotypes are not looked at.
pub fn read_observed(path: &Path, changes: &Changes, context: &Context) -> Result<Changes> {
    at_file(path, || {
        let mut observations = Observations::new(changes, context)?;
        let input = Input::open(path)?;
        let start = input.unpacked_start();
        let has = |mark: &[u8]| memchr::memmem::find(&start, mark).is_some();
        if start.starts_with(b"BCF\x02") {
            bail!("BCF is not read here; convert it with bcftools view -G");
        } else if has(b"##fileformat=VCF") || has(b"#CHROM\tPOS\tID\tREF\tALT") {
            let add = |_, line: &[u8]| add_record(line, &mut observations).map(|()| true);
            stream_lines(input.into_records(), MAX_RECORD_BYTES, context, add)?;
        } else {
            read_table(input.into_unpacked(), &mut observations)?;
        }
        observations.finish()
    })
}

fn add_record(line: &[u8], observations: &mut Observations) -> Result<()> {
    if matches!(line, [b'#', ..] | [b'"', b'#', ..]) {
        return Ok(());
    }
    let fields = line.split(|&byte| byte == b'\t').take(7);
    let fields: Vec<_> = fields.map(|field| String::from_utf8_lossy(field.trim_ascii())).collect();
    let [chrom, position, _, reference, alternates, rest @ ..] = &fields[..] else {
        bail!("a VCF record has at least 8 tab-separated columns, but this has {}", fields.len());
    };
    let Ok(position) = position.parse() else {
        bail!("the position {position:.20?} is not a whole number");
    };
    if rest.get(1).is_some_and(|f| !(f.is_empty() || f == "." || f.eq_ignore_ascii_case("PASS"))) {
        observations.skip_filtered();
        return Ok(());
    }
    let chrom = original_name(chrom);
    let add =
        |alternate| observations.add(Coordinates::Genome, &chrom, position, [reference, alternate]);
    alternates.trim_matches('"').split(',').try_for_each(add)
}

/// The columns of the name, the position and the two alleles, if this line is a header.
fn columns(line: &Line) -> Option<(Coordinates, [usize; 4])> {
    let named = |names: &[&str]| line.column(|name| names.contains(&name));
    let (reference, alternate) = (named(&["ref", "reference"])?, named(&["alt", "alternate"])?);
    let id = named(&["id"]).or_else(|| named(&["transcript", "transcriptid", "gene"]));
    let coding = |position: Option<usize>| Some((Coordinates::Coding, id?, position?));
    let (coordinates, name, position) = coding(named(&["cdsposition", "cdspos"]))
        .or_else(|| Some((Coordinates::Genome, line.chrom_column()?, line.position_column()?)))
        .or_else(|| coding(line.position_column()))?;
    Some((coordinates, [name, position, reference, alternate]))
}

fn read_table(text: impl Read, observations: &mut Observations) -> Result<()> {
    let mut layout = None;
    read_lines_within(text, MAX_TABLE_BYTES, |line| {
        let position = layout.and_then(|(_, at): (_, [usize; 4])| line.position_bp(at[1]));
        if let Some(header) = position.is_none().then(|| columns(&line)).flatten() {
            layout = Some(header);
        } else if let Some((coordinates, at)) = layout.filter(|_| !line.fields[0].starts_with('#'))
        {
            let fields = at.map(|column| Some(line.text(column)).filter(|f| !f.is_empty()));
            let ([Some(name), _, Some(reference), Some(alternates)], Some(position @ 1..)) =
                (fields, position)
            else {
                bail!(
                    "cannot read a name, a position and two alleles from {:.80?}",
                    line.fields.join(" ")
                );
            };
            let name = if let Coordinates::Genome = coordinates { whole(name) } else { name };
            for alternate in alternates.split(',') {
                observations.add(coordinates, name, position as u64, [reference, alternate])?;
            }
        }
        Ok(())
    })?;
    if layout.is_none() {
        bail!(
            "this is not VCF, and has no header with id, cds_position, ref and alt, or with chrom, pos, ref and alt"
        );
    }
    Ok(())
}
