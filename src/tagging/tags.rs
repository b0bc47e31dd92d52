//! A finished design, and its views as tables.

use super::{Role, TagName};
use crate::{Table, data::Sites};

/// A site on the array.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tag {
    /// The contig.
    pub contig: usize,
    /// The number of the site in its contig.
    pub row: usize,
    /// The chromosome.
    pub chrom: String,
    /// The minor allele frequency in the panel.
    pub maf: f64,
    /// What it adds to the tags before it, in the selector's unit; NaN if it was not chosen but given.
    pub gain: f64,
    /// What it takes of the budget.
    pub cost: f64,
    /// Why it is a tag.
    pub role: Role,
}

/// Another site, in its relation to one tag.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Companion {
    /// The index of the tag among the ranked ones.
    pub tag: usize,
    /// Its r² with the tag in the panel.
    pub r2: f64,
    /// In a bin: `tag`, `alternative` or `member`.
    pub role: &'static str,
    /// Of a substitute: the error that it would remove in the tag's place, as a share of the tag's own.
    pub recovers: f64,
}

/// Sites that go with the tags, in the order of the tags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Companions {
    /// The relation of each.
    pub relations: Vec<Companion>,
    /// The site of each.
    pub sites: Sites,
}

/// How well the samples of one population that were held out of a design are predicted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeldOut {
    /// The population, or `all`.
    pub population: String,
    /// The samples that were held out.
    pub samples: usize,
    /// The squared correlation of minor allele dosages with the truth, pooled over the targets by weight.
    pub r2: f64,
}

/// Ranked tags, with what else was asked for. Any prefix is a tag set.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tags {
    /// The existing tags, the required ones, and then the chosen ones, best first.
    pub ranked: Vec<Tag>,
    /// The site of each.
    pub sites: Sites,
    /// Whether the panel's file cannot vouch that REF is the genome's allele, on its forward strand.
    pub provisional: bool,
    /// The sites in each tag's bin, if the selector makes bins.
    pub bins: Companions,
    /// Each tag's substitutes, best first.
    pub substitutes: Companions,
    /// The accuracy over all samples, then in each population.
    pub accuracy: Vec<HeldOut>,
    /// Each listed site that the panel lacks, with the name of its list.
    pub unmatched: Vec<(&'static str, TagName)>,
}

impl Tags {
    /// Every table with its name: `tags`, `bins`, `substitutes`, `accuracy` and `unmatched`.
    pub fn tables(&self) -> [(&'static str, Table); 5] {
        [
            ("tags", self.table()),
            ("bins", self.bins_table()),
            ("substitutes", self.substitutes_table()),
            ("accuracy", self.accuracy_table()),
            ("unmatched", self.unmatched_table()),
        ]
    }

    /// The columns `rank`, `chrom`, `pos`, `id`, `ref`, `alt`, `maf`, `gain`, `cost` and `role`.
    pub fn table(&self) -> Table {
        let tags = || self.ranked.iter();
        Table::new()
            .integer("rank", 1..=self.ranked.len())
            .sites(tags().enumerate().map(|(rank, tag)| (tag.chrom.as_str(), self.sites.get(rank))))
            .real("maf", tags().map(|tag| tag.maf))
            .real("gain", tags().map(|tag| tag.gain))
            .real("cost", tags().map(|tag| tag.cost))
            .text("role", tags().map(Tag::role_name))
    }

    /// One row for each site of each bin: `rank` of its tag, `chrom`, `pos`, `id`, `ref`, `alt`, `role` and `r2`.
    pub fn bins_table(&self) -> Table {
        let members = || self.bins.relations.iter();
        self.companions_table(&self.bins)
            .text("role", members().map(|member| member.role))
            .real("r2", members().map(|member| member.r2))
    }

    /// One row for each substitute: `rank` of its tag, `chrom`, `pos`, `id`, `ref`, `alt`, `tag_pos`,
    /// `tag_id`, `choice` (1 is the best), `r2` and `recovers`.
    pub fn substitutes_table(&self) -> Table {
        let all = &self.substitutes.relations;
        let tags = || all.iter().map(|substitute| self.sites.get(substitute.tag));
        self.companions_table(&self.substitutes)
            .integer("tag_pos", tags().map(|site| site.position_bp))
            .text("tag_id", tags().map(|site| site.id))
            .integer("choice", all.chunk_by(|a, b| a.tag == b.tag).flat_map(|own| 1..=own.len()))
            .real("r2", all.iter().map(|substitute| substitute.r2))
            .real("recovers", all.iter().map(|substitute| substitute.recovers))
    }

    /// The columns `population`, `samples` and `r2`.
    pub fn accuracy_table(&self) -> Table {
        Table::new()
            .text("population", self.accuracy.iter().map(|row| &row.population))
            .integer("samples", self.accuracy.iter().map(|row| row.samples))
            .real("r2", self.accuracy.iter().map(|row| row.r2))
    }

    /// The columns `list` and `site`.
    pub fn unmatched_table(&self) -> Table {
        Table::new()
            .text("list", self.unmatched.iter().map(|row| row.0))
            .text("site", self.unmatched.iter().map(|row| &row.1))
    }

    fn companions_table(&self, Companions { relations, sites }: &Companions) -> Table {
        let site =
            |index: usize| (self.ranked[relations[index].tag].chrom.as_str(), sites.get(index));
        Table::new()
            .integer("rank", relations.iter().map(|relation| relation.tag + 1))
            .sites((0..relations.len()).map(site))
    }
}

impl Tag {
    /// `existing`, `required` or `chosen`.
    pub fn role_name(&self) -> &'static str {
        match self.role {
            Role::Existing => "existing",
            Role::Required => "required",
            _ => "chosen",
        }
    }
}
