//! Lists of tags: the table that `tag` writes, any table with chromosome and position columns or an
//! id column, or one id or `chrom:pos` to a line.

use std::path::Path;

use super::{
    at_file,
    text::{Line, read_lines},
};
use crate::{Result, error::bail, tagging::TagName};

#[derive(Clone, Copy)]
enum Layout {
    Position { chrom: usize, position: usize, alleles: Option<(usize, usize)> },
    Name(usize),
}

impl Layout {
    fn of_header(line: &Line) -> Option<Self> {
        let alleles = line.column(|name| name == "ref").zip(line.column(|name| name == "alt"));
        let by_position = line.chrom_column().zip(line.position_column());
        // Digits do not count in a column's name, but `snp12` is an id.
        let is_name = |field: &&str| {
            ["id", "rsid", "snp", "name", "marker"]
                .iter()
                .any(|name| field.eq_ignore_ascii_case(name))
        };
        let by_position =
            by_position.map(|(chrom, position)| Self::Position { chrom, position, alleles });
        by_position.or_else(|| line.fields.iter().position(is_name).map(Self::Name))
    }
}

/// Reads a list of tags, in its order.
pub fn read_tags(path: &Path) -> Result<Vec<TagName>> {
    let (mut layout, mut names) = (None, Vec::new());
    // What stands above a header is a title, so a line's fault counts only if no header follows.
    let mut unreadable = None;
    let visit = |line: Line| {
        if let Some(header) = Layout::of_header(&line) {
            if layout.replace(header).is_none() {
                (names, unreadable) = (Vec::new(), None);
            }
        } else if !line.fields[0].starts_with('#') {
            let bare = match line.fields.len() {
                1 => Some(Layout::Name(0)),
                2 => Some(Layout::Position { chrom: 0, position: 1, alleles: None }),
                _ => None,
            };
            match layout.or(bare).and_then(|layout| name_in(&line, layout)) {
                Some(name) => names.push(name),
                None => {
                    unreadable = unreadable.take().or(Some((line.number, line.fields.join(" "))))
                }
            }
        }
        Ok(())
    };
    at_file(path, || read_lines(path, visit))?;
    if let Some((number, text)) = unreadable {
        bail!(
            "{}: line {number}: cannot read a tag from {text:.80?}; give a header with chrom and pos, or one id or chrom:pos to a line",
            path.display()
        );
    }
    Ok(names)
}

fn name_in(line: &Line, layout: Layout) -> Option<TagName> {
    let field = |column: usize| {
        line.fields.get(column).filter(|field| !field.is_empty()).map(|&field| field.to_owned())
    };
    match layout {
        Layout::Position { chrom, position, alleles } => Some(TagName::Position {
            chrom: field(chrom)?,
            position_bp: line.position_bp(position)?.try_into().ok()?,
            alleles: alleles
                .and_then(|(reference, alternate)| Some([field(reference)?, field(alternate)?])),
        }),
        Layout::Name(column) => Some(field(column)?.as_str().into()),
    }
}
