//! Genetic maps: PLINK's four columns, or a header that names the position and cM columns, as the
//! maps of HapMap, IMPUTE, SHAPEIT, Eagle and Minimac have.

use std::path::Path;

use super::{
    at_file,
    text::{Line, read_lines, whole},
};
use crate::{
    Context, Result,
    data::{GeneticMap, chromosome_key},
    error::bail,
};

/// Titles and comments before the table may take up this many lines.
const MAX_PREAMBLE_LINES: u64 = 100;

#[derive(Clone, Copy)]
struct Columns {
    chrom: Option<usize>,
    position: usize,
    cm: usize,
}

impl Columns {
    fn of_header(line: &Line) -> Option<Self> {
        let is_cm = |name: &str| {
            !name.contains("rate")
                && !name.contains("cmmb")
                && (name.contains("cm") || name.contains("map") || name.starts_with("centimorgan"))
        };
        Some(Self {
            chrom: line.chrom_column(),
            position: line.position_column()?,
            cm: line.column(is_cm)?,
        })
    }

    /// A `.map` line has four columns, and a `.bim` line the same with two alleles.
    /// A title may have as many words and end in a year, but does not start with a chromosome.
    fn of_plink(line: &Line) -> Option<Self> {
        let is_placed = chromosome_key(whole(line.fields[0])).len() <= 2;
        let fits = matches!(line.fields.len(), 4 | 6)
            && line.position_bp(3).is_some()
            && (is_placed || line.real(2).is_some());
        fits.then_some(Self { chrom: Some(0), position: 3, cm: 2 })
    }
}

/// Reads a genetic map. Markers that PLINK marks as unplaced are skipped, and counted in a warning.
pub fn read_map(path: &Path, context: &Context) -> Result<GeneticMap> {
    const LAYOUTS: &str = "a map needs PLINK's columns (chromosome, id, cM, bp), or a header that names its position and cM columns";
    let mut map = GeneticMap::new(path.display().to_string());
    let (mut columns, mut unplaced) = (None, 0);
    let visit = |line: Line| {
        let layout = columns.or_else(|| Columns::of_plink(&line));
        let point = layout.and_then(|layout| {
            Some((layout, line.position_bp(layout.position)?, line.real(layout.cm)?))
        });
        let Some((layout, position_bp, position_cm)) =
            point.filter(|_| !line.fields[0].starts_with('#'))
        else {
            // Maps of single chromosomes are often joined with their headers left in.
            if let Some(header) = Columns::of_header(&line) {
                columns = Some(header);
            } else if line.fields[0].starts_with('#') {
            } else if let Some(Columns { position, cm, .. }) = layout {
                let [position, cm] = [position, cm].map(|column| line.text(column));
                bail!("cannot read the position {position:.40?} with {cm:.40?} cM");
            } else if line.number > MAX_PREAMBLE_LINES
                || (line.fields.len() > 2
                    && line.real(line.fields.len() - 1).is_some()
                    && line.real(2).is_some())
            {
                bail!("{LAYOUTS}");
            }
            return Ok(());
        };
        columns = Some(layout);
        let chrom = whole(line.text(layout.chrom));
        if chrom == "0"
            || position_bp < 0
            || (position_bp == 0 && !map.is_empty() && position_cm == 0.0)
        {
            unplaced += 1;
            return Ok(());
        }
        if layout.chrom.is_some() && chrom.is_empty() {
            bail!("the chromosome is missing");
        }
        map.push(chrom, position_bp as f64, position_cm)
    };
    at_file(path, || read_lines(path, visit))?;
    if map.is_empty() {
        bail!("{}: there are no map points; {LAYOUTS}", path.display());
    }
    if unplaced > 0 {
        context.warn(format!("{}: {unplaced} markers without a place are skipped", path.display()));
    }
    Ok(map)
}
