//! Genotypes and genetic maps, from files and from arrays.

use hapweave::{
    Context, Error, Result,
    data::{Allele, GeneticMap, Genotypes, MatrixSource, SiteList},
    io,
};
use libc::{c_char, c_int};

use crate::{
    arguments::{self, free, required, sized, slice, texts},
    context::{context_from, hpw_context},
    error::{create, hpw_error, hpw_status},
    matrix::{HPW_DOUBLE, HPW_FLOAT, HPW_INT8, HPW_INT32, HPW_UINT8, hpw_matrix},
};

/// Samples with their calls: a panel to fit, targets to predict, or the truth.
pub struct hpw_genotypes(pub(crate) Genotypes);

/// A genetic map.
pub struct hpw_map(pub(crate) GeneticMap);

/// Sites as parallel arrays of `count` entries, sorted by position within each chromosome.
#[repr(C)]
pub struct hpw_sites {
    /// `sizeof(hpw_sites)`.
    pub struct_size: usize,
    /// The number of sites.
    pub count: usize,
    /// The chromosomes.
    pub chrom: *const *const c_char,
    /// The positions, counted from 1.
    pub position_bp: *const i32,
    /// The names; may be NULL.
    pub id: *const *const c_char,
    /// The REF alleles. If this and `alt` are NULL, the alleles are N and <ALT>, and the sites match
    /// only others that were given without alleles.
    pub r#ref: *const *const c_char,
    /// The ALT alleles, with commas between those of one site.
    pub alt: *const *const c_char,
}

impl hpw_sites {
    unsafe fn list<'a>(&self) -> Result<SiteList<'a>> {
        // SAFETY: the caller vouches for the arrays.
        let (positions, [chroms, ids, references, alternates]) = unsafe {
            let arrays = [
                (self.chrom, "sites.chrom"),
                (self.id, "sites.id"),
                (self.r#ref, "sites.ref"),
                (self.alt, "sites.alt"),
            ];
            (
                slice(self.position_bp, self.count, "sites.position_bp")?,
                arrays.map(|(array, name)| texts(array, self.count, name)),
            )
        };
        let (chroms, ids) = (chroms?.ok_or_else(|| Error::usage("sites.chrom is NULL"))?, ids?);
        let alleles = match (references?, alternates?) {
            (Some(references), Some(alternates)) => Some((references, alternates)),
            (None, None) => None,
            _ => return Err(Error::usage("one of sites.ref and sites.alt is NULL")),
        };
        let mut list = SiteList::default();
        list.rows.try_reserve_exact(self.count)?;
        for (row, &position) in positions.iter().enumerate() {
            let position = u32::try_from(position).map_err(|_| {
                Error::input(format!("row {}: the position is negative or missing", row + 1))
            })?;
            let alleles = alleles.as_ref().map_or(["N", "<ALT>"], |(references, alternates)| {
                [references[row], alternates[row]]
            });
            list.push(chroms[row], position, ids.as_ref().map_or(".", |ids| ids[row]), alleles);
        }
        Ok(list)
    }
}

/// Reads a VCF, BCF, IMPUTE, SHAPEIT, HapMap, PLINK or Haploview file, plain or compressed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_genotypes_read(
    path: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_genotypes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            io::read_genotypes(arguments::path(path)?, None, &context_from(context)?)
                .map(hpw_genotypes)
        })
    }
}

/// Packs a matrix with one row a site.
///
/// If `phased` is nonzero, each sample has two adjacent columns of allele numbers, where 0 is REF.
/// Otherwise it has one column that counts the ALT allele: 0, 1 or 2. `samples` has a name for each
/// sample, or is NULL to number them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_genotypes_from_matrix(
    sites: *const hpw_sites,
    samples: *const *const c_char,
    values: *const hpw_matrix,
    phased: c_int,
    context: *const hpw_context,
    out: *mut *mut hpw_genotypes,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer, and each arm names its element type.
    unsafe {
        create(out, error, || {
            let (values, sites, phased) = (
                required(values, "values")?,
                sized(sites, std::mem::offset_of!(hpw_sites, alt) + size_of::<usize>(), "sites")?
                    .list()?,
                phased != 0,
            );
            let names = texts(samples, values.columns / (1 + usize::from(phased)), "samples")?;
            let names = names.map(|names| names.into_iter().map(String::from).collect());
            let pack = match values.element_type {
                HPW_INT8 => pack::<i8>,
                HPW_UINT8 => pack::<u8>,
                HPW_INT32 => pack::<i32>,
                HPW_FLOAT => pack::<f32>,
                HPW_DOUBLE => pack::<f64>,
                other => {
                    return Err(Error::usage(format!(
                        "a matrix of genotypes cannot have the element type {other}"
                    )));
                }
            };
            pack(sites, names, values, phased, &context_from(context)?).map(hpw_genotypes)
        })
    }
}

unsafe fn pack<T: Allele + Sync>(
    sites: SiteList,
    samples: Option<Vec<String>>,
    values: &hpw_matrix,
    phased: bool,
    context: &Context,
) -> Result<Genotypes> {
    // SAFETY: the caller has matched `T` to the matrix.
    let view = unsafe { values.view::<T>() }?;
    let source = if phased { MatrixSource::haplotypes } else { MatrixSource::genotypes };
    Genotypes::read(&mut source(sites, samples, view)?, Vec::new(), context)
}

/// Frees genotypes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_genotypes_free(genotypes: *mut hpw_genotypes) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(genotypes) }
}

/// Reads a genetic map in the layout of PLINK, HapMap, IMPUTE, SHAPEIT, Eagle or Minimac.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_map_read(
    path: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_map,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            io::read_map(arguments::path(path)?, &context_from(context)?).map(hpw_map)
        })
    }
}

/// Makes a map of `count` points, in order within each chromosome. `chrom` may be NULL in a map of
/// one chromosome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_map_from_arrays(
    count: usize,
    chrom: *const *const c_char,
    position_bp: *const i32,
    position_cm: *const f64,
    out: *mut *mut hpw_map,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let points = slice(position_bp, count, "position_bp")?.iter().zip(slice(
                position_cm,
                count,
                "position_cm",
            )?);
            let (chroms, mut map) = (texts(chrom, count, "chrom")?, GeneticMap::new("the map"));
            for (row, (&position_bp, &position_cm)) in points.enumerate() {
                let chrom = chroms.as_ref().map_or("", |chroms| chroms[row]);
                map.push(chrom, position_bp.into(), position_cm)
                    .map_err(|error| error.at(format!("point {}", row + 1)))?;
            }
            Ok(hpw_map(map))
        })
    }
}

/// Frees a map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_map_free(map: *mut hpw_map) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(map) }
}
