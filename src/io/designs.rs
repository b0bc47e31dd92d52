//! A design's tags in the formats that its users hand on.

use std::path::Path;

use super::{
    Output, TableWriter,
    name::ending,
    text_output::TextOutput,
    variants::meta::{Info, contig_name, sites_header},
};
use crate::{
    Context, Result,
    data::Site,
    tagging::{Tag, Tags},
};

const FIELDS: [Info; 6] = [
    ("RANK", "Integer", "The place of the tag in the ranking"),
    ("MAF", "Float", "The minor allele frequency in the panel"),
    ("GAIN", "Float", "What the tag adds to those before it"),
    ("COST", "Float", "What the tag takes of the budget"),
    ("ROLE", "String", "Why it is a tag: existing, required or chosen"),
    ("END", "Integer", "The last position of a symbolic allele"),
];

/// A file that is to hold tags: BED if it ends in `.bed`, VCF without samples in `.vcf`, a list for
/// PLINK's `--extract` in `.snplist` or `.extract`, and otherwise a table. A further `.gz` compresses it.
pub struct TagWriter(Output);

impl TagWriter {
    /// Opens the output, so that a wrong path fails before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        let output = Output::create(path)?;
        if ending(path) == "bcf" {
            return Err(crate::Error::usage(
                "tags cannot be written as BCF; name the file .vcf or .vcf.gz",
            ));
        }
        Ok(Self(output))
    }

    /// Writes the tags, and leaves the file to be committed once a job's other outputs are safe too.
    pub fn stage(self, tags: &Tags, context: &Context) -> Result<Output> {
        let (ending, Self(output)) = (ending(self.0.path()), self);
        let text = if ending == "bed" {
            bed(tags)
        } else if ending == "vcf" {
            vcf(tags)
        } else if ending == "snplist" || ending == "extract" {
            let unnamed = tags.sites.iter().filter(|site| site.id == ".").count();
            if unnamed > 0 {
                context.warn(format!(
                    "{unnamed} tags have no id and are listed as chrom:pos; give PLINK --set-missing-var-ids @:#"
                ));
            }
            in_order(tags).map(|(_, tag, site)| name(tag, site) + "\n").collect()
        } else {
            return TableWriter::over(output).stage(&tags.table());
        };
        let mut output = TextOutput::new(output);
        output.text(text)?;
        output.close()
    }
}

/// Each tag with its rank and site, in the order of the panel.
fn in_order(tags: &Tags) -> impl Iterator<Item = (usize, &Tag, Site<'_>)> {
    let mut order: Vec<_> = (0..tags.ranked.len()).collect();
    order.sort_unstable_by_key(|&index| (tags.ranked[index].contig, tags.ranked[index].row));
    order.into_iter().map(|index| (index + 1, &tags.ranked[index], tags.sites.get(index)))
}

fn name(tag: &Tag, site: Site) -> String {
    if site.id == "." { format!("{}:{}", tag.chrom, site.position_bp) } else { site.id.to_owned() }
}

fn bed(tags: &Tags) -> String {
    let line = |(_, tag, site): (usize, &Tag, Site)| {
        // One base, so that the file names just these sites when it is read as regions.
        let start = site.position_bp.saturating_sub(1);
        format!("{}\t{start}\t{}\t{}\n", tag.chrom, site.position_bp, name(tag, site))
    };
    in_order(tags).map(line).collect()
}

fn vcf(tags: &Tags) -> String {
    let mut chroms: Vec<_> = in_order(tags).map(|(_, tag, _)| tag.chrom.as_str()).collect();
    chroms.dedup();
    let mut text = sites_header(chroms, &FIELDS, '1', tags.provisional);
    for (rank, tag, site) in in_order(tags) {
        let real = |value: f64| (!value.is_nan()).then(|| (value as f32).to_string());
        let end = site.end_bp.map(|end| end.to_string());
        let values = [
            Some(rank.to_string()),
            real(tag.maf),
            real(tag.gain),
            real(tag.cost),
            Some(tag.role_name().into()),
            end,
        ];
        let info: Vec<_> = FIELDS
            .iter()
            .zip(values)
            .filter_map(|(field, value)| Some(format!("{}={}", field.0, value?)))
            .chain(tags.provisional.then(|| "PR".to_owned()))
            .collect();
        let Site { position_bp, id, reference, alternate, .. } = site;
        let (chrom, id, info) = (contig_name(&tag.chrom), id.replace(' ', "_"), info.join(";"));
        text += &format!("{chrom}\t{position_bp}\t{id}\t{reference}\t{alternate}\t.\t.\t{info}\n");
    }
    text
}
