//! Seeded panels in memory.

use hapweave::{
    Context,
    data::{BitMatrix, Genotypes, MatrixSource, Panel, SiteList},
};
use ndarray::Array2;
use rand::RngExt;

/// Haplotypes that copy a few founders, switching at `switch` of the sites, with a few mutations.
pub fn mosaic(
    seed: u64,
    sites: usize,
    haplotypes: usize,
    founders: usize,
    switch: impl Fn(usize) -> f64,
) -> Array2<i8> {
    let mut random = Context::new().random("mosaic", seed);
    let founders = Array2::from_shape_fn((sites, founders), |_| i8::from(random.random_bool(0.35)));
    let mut alleles = Array2::zeros((sites, haplotypes));
    for mut haplotype in alleles.columns_mut() {
        let mut founder = 0;
        for (site, allele) in haplotype.iter_mut().enumerate() {
            if site == 0 || random.random_bool(switch(site)) {
                founder = random.random_range(0..founders.ncols());
            }
            *allele = founders[[site, founder]] ^ i8::from(random.random_bool(0.002));
        }
    }
    alleles
}

pub fn position_bp(site: usize) -> u32 {
    1000 * (site as u32 + 1)
}

fn sites(rows: impl Iterator<Item = usize>) -> SiteList<'static> {
    let mut list = SiteList::default();
    rows.for_each(|row| list.push("1", position_bp(row), ".", ["A", "G"]));
    list
}

pub fn panel(alleles: &Array2<i8>) -> Panel {
    let mut source =
        MatrixSource::haplotypes(sites(0..alleles.nrows()), None, alleles.view()).unwrap();
    Panel::read(&mut source, Vec::new(), &Context::new()).unwrap()
}

/// These haplotypes at the sites `typed`, with or without their phase.
pub fn targets(alleles: &Array2<i8>, typed: &[usize], phased: bool) -> Genotypes {
    let (list, alleles) = (sites(typed.iter().copied()), alleles.select(ndarray::Axis(0), typed));
    let counts = Array2::from_shape_fn((typed.len(), alleles.ncols() / 2), |(row, s)| {
        alleles[[row, 2 * s]] + alleles[[row, 2 * s + 1]]
    });
    let source = if phased {
        MatrixSource::haplotypes(list, None, alleles.view())
    } else {
        MatrixSource::genotypes(list, None, counts.view())
    };
    Genotypes::read(&mut source.unwrap(), Vec::new(), &Context::new()).unwrap()
}

pub fn bits(alleles: &Array2<i8>, rows: &[usize], value: i8) -> BitMatrix {
    BitMatrix::from_fn(rows.len(), alleles.ncols(), |row, column| {
        alleles[[rows[row], column]] == value
    })
    .unwrap()
}
