//! Calls as PLINK 1 binary files.

use std::{io::Write, path::Path};

use super::{Output, calls::WrittenAlleles};
use crate::{
    Context, Result,
    calling::{CallSink, Called, Setting},
    data::Assay,
    error::bail,
};

pub(super) struct BedWriter {
    bed: Output,
    bim: Output,
    fam: Output,
    warned: bool,
}

impl BedWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let beside = |ending: &str| Output::create(&path.with_extension(ending));
        Ok(Self {
            bed: Output::create(path)?,
            bim: beside("bim")?,
            fam: beside("fam")?,
            warned: false,
        })
    }

    pub fn finish(self) -> Result<()> {
        let mut files = [self.fam, self.bim, self.bed];
        files.iter_mut().try_for_each(Write::flush)?;
        files.into_iter().try_for_each(Output::commit)
    }
}

/// PLINK looks for parents within a family, so relatives without one share the name of the first of them.
fn families(assay: &Assay) -> Vec<&str> {
    let parents = assay.parents().into_iter().enumerate();
    let links = parents.flat_map(|(child, parents)| {
        parents.into_iter().flatten().map(move |parent| (child, parent))
    });
    let firsts = assay.details.iter().zip(assay.first_linked(links));
    firsts.map(|(own, first)| own.family.as_deref().unwrap_or(&assay.samples[first])).collect()
}

impl CallSink for BedWriter {
    fn wants_genome_order(&self) -> bool {
        true
    }

    fn begin(&mut self, setting: &Setting) -> Result<()> {
        let assay = setting.assay;
        let markers = assay.markers.iter().flat_map(|marker| [&marker.name[..], &marker.chrom]);
        if let Some(name) = markers
            .chain(assay.samples.iter().map(String::as_str))
            .find(|name| name.contains(char::is_whitespace))
        {
            bail!("PLINK files cannot hold the space in {name:?}; rename it, or write a table");
        }
        let (families, parents) = (families(assay), assay.parents());
        for (sample, (name, own)) in assay.samples.iter().zip(&assay.details).enumerate() {
            let [father, mother] = [(0, &own.father), (1, &own.mother)].map(|(side, given)| {
                let typed = parents[sample][side].map(|parent| &assay.samples[parent]);
                typed.or(given.as_ref()).map_or("0", String::as_str)
            });
            let phenotype = own.phenotype.as_deref().unwrap_or("-9");
            let [family, father, mother, phenotype] = [families[sample], father, mother, phenotype]
                .map(|name| name.replace(char::is_whitespace, "_"));
            writeln!(
                self.fam,
                "{family}\t{name}\t{father}\t{mother}\t{}\t{phenotype}",
                setting.sexes[sample] as u8
            )?;
        }
        Ok(self.bed.write_all(&[0x6c, 0x1b, 1])?)
    }

    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        if !std::mem::replace(&mut self.warned, true) {
            WrittenAlleles::warn(setting.assay, context);
        }
        for part in parts {
            for (&marker, genotypes) in
                part.signals.markers.iter().zip(part.genotypes.chunks(setting.sexes.len()))
            {
                let marker = &setting.assay.markers[marker];
                let alleles = WrittenAlleles::of(marker);
                let [reference, alternate] = alleles.or(["<A>", "<B>"]);
                writeln!(
                    self.bim,
                    "{}\t{}\t0\t{}\t{alternate}\t{reference}",
                    marker.chrom, marker.name, marker.position_bp
                )?;
                let bits = |genotype: i8| {
                    alleles
                        .alternates(genotype)
                        .map_or(0b01, |count| [0b11, 0b10, 0b00][usize::from(count)])
                };
                let bytes = genotypes
                    .chunks(4)
                    .map(|four| four.iter().rfold(0, |byte, &genotype| byte << 2 | bits(genotype)));
                self.bed.write_all(&bytes.collect::<Vec<u8>>())?;
            }
        }
        Ok(())
    }
}
