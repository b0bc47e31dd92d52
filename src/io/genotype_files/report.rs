//! A vendor's report of genotypes as sites in the order of the genome.

use rustc_hash::FxHashMap;

use super::{
    GenotypeFile,
    plink::warn_of_sex_chromosomes,
    rows::{Body, Marker, Rows},
};
use crate::{
    Context, Result,
    io::{arrays::ReportedGenotypes, input::Input, variants::Parsed},
};

/// Its errors name their file, which may be the manifest or one of a folder.
pub fn open(file: GenotypeFile, input: Option<Input>, context: &Context) -> Result<Rows<'static>> {
    let report =
        ReportedGenotypes::placed(file.path, input, file.manifest, file.reference, context)?;
    let (mut markers, mut keys, mut ranks) = (Vec::new(), Vec::new(), FxHashMap::default());
    let alleles = report.alleles(file.path, context)?;
    let mut sites: Vec<_> = (0..).zip(report.assay.markers.iter().zip(alleles)).collect();
    sites.sort_by_cached_key(|(_, (marker, _))| {
        let next = ranks.len();
        (
            *ranks.entry(crate::data::chromosome_key(&marker.chrom)).or_insert(next),
            marker.position_bp,
        )
    });
    for (row, (marker, alleles)) in sites {
        let Some((alleles, key)) = alleles else { continue };
        let (chrom, id) = (marker.chrom.to_string(), marker.name.replace([' ', ';'], "_"));
        markers.push(Marker {
            chrom,
            position: marker.position_bp.into(),
            id,
            alleles,
            haploid: None,
        });
        keys.push((row, key));
    }
    warn_of_sex_chromosomes(&markers, "use VCF to keep ploidy", context);
    let (samples, body) = (report.assay.samples.clone(), Body::InMemory(markers.len()));
    let parse = move |site: usize, _: &[u8], parsed: &mut Parsed| {
        let (row, key) = keys[site];
        markers[site].record(parsed, |parsed| {
            report.row(row)?.into_iter().enumerate().try_for_each(|(sample, value)| {
                let copies = key.copies(value).map(usize::from);
                parsed.set(sample, &[copies.map(|n| n / 2), copies.map(|n| n.min(1))], false)
            })
        })
    };
    Ok(Rows::new(samples, body, Box::new(parse)))
}
