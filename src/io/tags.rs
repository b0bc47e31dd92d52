//! Lists of sites: any file that `tag` writes, a VCF, BED or `.bim` file, a table with chromosome and
//! position, region or id columns, or one id, `chrom:pos` or `chrom:start-end` to a line.

use std::path::Path;

use super::{
    at_file,
    name::ending,
    text::{Commas, Line, read_lines, whole},
};
use crate::{
    Result,
    data::Region,
    error::bail,
    tagging::{ListedSite, TagName},
};

/// The names of the columns of weight, cost and score.
const NUMBERS: [&[&str]; 3] = [
    &["weight", "priority"],
    &["cost", "probes", "beadtypes"],
    &["finalscore", "designscore", "pconvert", "bestpconvert", "score"],
];

const MISSING: [&str; 5] = ["", ".", "NA", "N/A", "NaN"];

#[derive(Clone, Copy)]
enum Place {
    Position { chrom: usize, position: usize, alleles: Option<(usize, usize)>, id: Option<usize> },
    Region { chrom: usize, start: usize, end: usize },
    Name(usize),
}

#[derive(Clone, Copy)]
struct Layout {
    place: Place,
    numbers: [Option<usize>; 3],
}

impl Layout {
    fn of_header(line: &Line) -> Option<Self> {
        let alleles = line.column(|name| name == "ref").zip(line.column(|name| name == "alt"));
        let position = line.position_column().or(line.column_named(&["coordinate", "mapinfo"]));
        let span = [["start", "chromstart", "from"], ["end", "chromend", "stop"]]
            .map(|names| line.column_named(&names));
        // A list whose first id is `snp_` has no header, so here every character counts.
        let is_name = |field: &&str| {
            let names = [
                "id",
                "rsid",
                "snp",
                "name",
                "marker",
                "site",
                "region",
                "snp_id",
                "snp_name",
                "locus_name",
            ];
            names.iter().any(|name| {
                field.trim_start_matches('#').replace(' ', "_").eq_ignore_ascii_case(name)
            })
        };
        let id = line.fields.iter().position(is_name);
        let place = match (line.chrom_column(), position, span) {
            (Some(chrom), Some(position), _) => Place::Position { chrom, position, alleles, id },
            (Some(chrom), _, [Some(start), Some(end)]) => Place::Region { chrom, start, end },
            _ => Place::Name(id?),
        };
        Some(Self { place, numbers: NUMBERS.map(|names| line.column_named(names)) })
    }

    /// The layout of a line that has no header above it.
    fn of_bare(line: &Line, kind: Kind, weighted: bool) -> Option<Self> {
        let (place, weight) = match (kind, line.fields.len()) {
            (Kind::Bim, _) => {
                (Place::Position { chrom: 0, position: 3, alleles: None, id: Some(1) }, None)
            }
            // The score column of a BED file is mostly a filler of 0, so it is no weight.
            (Kind::Bed, _) => (Place::Region { chrom: 0, start: 1, end: 2 }, None),
            (Kind::BedGraph, _) => (Place::Region { chrom: 0, start: 1, end: 2 }, Some(3)),
            (_, 1) => (Place::Name(0), None),
            // `20 1000` may be a position, and `12 5` an id with its weight; only a header tells.
            (_, 2) if weighted && line.fields[0].contains(':') => (Place::Name(0), Some(1)),
            (_, 2) if !weighted => {
                (Place::Position { chrom: 0, position: 1, alleles: None, id: None }, None)
            }
            _ => return None,
        };
        Some(Self { place, numbers: [weight, None, None] })
    }

    fn site(
        self,
        line: &Line,
        kind: Kind,
        wanted: [bool; 3],
        commas: &mut Commas,
    ) -> Option<ListedSite> {
        let field = |column: usize| {
            Some(line.text(column)).filter(|text| !text.is_empty()).map(String::from)
        };
        let chromosome = |column: usize| Some(whole(&field(column)?).to_owned());
        let position =
            |column: usize| i32::try_from(line.position_bp(column)?).ok()?.try_into().ok();
        let name = match self.place {
            Place::Position { chrom, position: column, alleles, id } => TagName::Position {
                id: id.and_then(field),
                chrom: chromosome(chrom)?,
                position_bp: position(column)?,
                // A record of several ALT alleles means them all.
                alleles: alleles.and_then(|(a, b)| {
                    Some([field(a)?, field(b).filter(|alt| !alt.contains(','))?])
                }),
            },
            Place::Region { chrom, start, end } => {
                let [start, end]: [u32; 2] = [position(start)?, position(end)?];
                let range_bp = start + u32::from(kind.counts_from_0())..end + 1;
                (start <= end)
                    .then_some(TagName::Region(Region { chrom: chromosome(chrom)?, range_bp }))?
            }
            Place::Name(column) => field(column)?.as_str().into(),
        };
        let mut number = |index: usize| {
            let given = |&column: &usize| {
                !MISSING.iter().any(|mark| line.text(column).eq_ignore_ascii_case(mark))
            };
            self.numbers[index]
                .filter(|_| wanted[index])
                .filter(given)
                .map_or(Some(None), |column| line.large_real(column, commas).map(Some))
        };
        Some(ListedSite { name, weight: number(0)?, cost: number(1)?, score: number(2)? })
    }
}

/// What a file's name says of it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bed,
    BedGraph,
    Bim,
    Other,
}

impl Kind {
    fn counts_from_0(self) -> bool {
        matches!(self, Self::Bed | Self::BedGraph)
    }
}

/// Reads a list of tags, in its order.
pub fn read_tags(path: &Path) -> Result<Vec<TagName>> {
    Ok(read_sites(path, "tags")?.into_iter().map(|site| site.name).collect())
}

/// Reads sites in their order, with the numbers that the [list](crate::tagging::DesignInputs::LISTS) of
/// this name uses.
pub fn read_sites(path: &Path, list: &str) -> Result<Vec<ListedSite>> {
    let kind = match &*ending(path) {
        "bed" => Kind::Bed,
        "bedgraph" | "bg" => Kind::BedGraph,
        "bim" => Kind::Bim,
        _ => Kind::Other,
    };
    let wanted = [list == "weights", list == "assays", list == "assays"];
    let (mut layout, mut sites, mut commas) = (None, Vec::new(), Commas::default());
    // What stands above a header is a title, so a line's fault counts only if no header follows.
    let (mut unreadable, mut in_controls) = (None, false);
    let visit = |line: Line| {
        let first = line.fields[0];
        // The last section of an Illumina manifest lists no sites.
        in_controls |= first.eq_ignore_ascii_case("[Controls]");
        if in_controls {
            return Ok(());
        }
        let is_note = first.starts_with('#')
            || (kind.counts_from_0()
                && (first.starts_with("track") || first.starts_with("browser")));
        let own = layout.or_else(|| Layout::of_bare(&line, kind, wanted[0]));
        let site =
            own.filter(|_| !is_note).and_then(|own| own.site(&line, kind, wanted, &mut commas));
        let is_place = site.as_ref().is_some_and(|site| !matches!(site.name, TagName::Id(_)));
        if let Some(header) =
            (!is_place && !first.starts_with("##")).then(|| Layout::of_header(&line)).flatten()
        {
            if layout.replace(header).is_none() {
                (sites, unreadable) = (Vec::new(), None);
            }
        } else if let Some(site) = site {
            sites.try_reserve(1)?;
            sites.push(site);
        } else if !is_note {
            unreadable.get_or_insert_with(|| (line.number, line.fields.join(" ")));
        }
        Ok(())
    };
    at_file(path, || read_lines(path, visit))?;
    if let Some((number, text)) = unreadable {
        let numbers = match list {
            "weights" => ", and a column weight of numbers",
            "assays" => ", and a column cost or score of numbers",
            _ => "; or one id, chrom:pos or chrom:start-end to a line",
        };
        bail!(
            "{}: line {number}: cannot read a site from {text:.80?}; give a header with chrom and pos, or chrom, start and end, or id{numbers}",
            path.display()
        );
    }
    at_file(path, || commas.check()).map(|()| sites)
}
