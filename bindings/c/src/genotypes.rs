//! Genotypes, from a host's matrix or from a file.

use hapweave::{
    Error, Result, Table,
    data::{
        CallValues, ChromosomeNames, Genotypes, MatrixSource, Site, SiteList, Source,
        position_in_row,
    },
    ffi::hpw_status,
    prediction::PredictOptions,
};
use libc::c_char;

use crate::{
    context::{hpw_context, options, size_through},
    error::hpw_error,
    items::{HPW_GENOTYPES, HPW_MATRIX, HPW_PATH, Slot, Value, hpw_item, input, missing},
    job::{self, Job},
    matrix::{Matrix, hpw_matrix, with_genotypes},
    result::hpw_result,
    table::{hpw_table, table_from},
};

/// Samples with their calls: a panel, targets or the truth. One of `haplotypes` and `counts` is given,
/// and the other is NULL.
#[repr(C)]
pub struct hpw_genotypes {
    /// `sizeof(hpw_genotypes)`.
    pub struct_size: usize,
    /// A row for each of the matrix's, in any order: chrom, pos (counted from 1), and optionally id,
    /// ref and alt. Commas part the ALT alleles of one site. Sites without alleles match only others
    /// without them.
    pub sites: *const hpw_table,
    /// The column sample, with the names; NULL to number them.
    pub samples: *const hpw_table,
    /// Phased allele numbers, where 0 is REF, with a row a site and two adjacent columns a sample.
    pub haplotypes: *const hpw_matrix,
    /// Unphased counts of the ALT allele, 0, 1 or 2, with a row a site and a column a sample.
    pub counts: *const hpw_matrix,
    /// NULL, or 1 for each haploid call and otherwise 0, with a row a site and a column a sample. Such a
    /// call's second column in `haplotypes` is ignored. In `counts` it is 0 or 2, and a 1 is missing.
    pub haploid: *const hpw_matrix,
}

pub struct HostGenotypes<'a> {
    sites: Table,
    samples: Option<Table>,
    values: Matrix<'a>,
    phased: bool,
    haploid: Option<Matrix<'a>>,
}

impl HostGenotypes<'_> {
    /// # Safety
    /// `genotypes` is null or valid as the header describes.
    pub unsafe fn new(genotypes: *const hpw_genotypes) -> Result<Self> {
        // SAFETY: by this function's contract, and zeros are null pointers.
        unsafe {
            let own = options(genotypes, size_through!(hpw_genotypes, haploid), "hpw_genotypes")?;
            let phased = !own.haplotypes.is_null();
            if phased != own.counts.is_null() {
                return Err(Error::usage("one of haplotypes and counts must be NULL, and one not"));
            }
            let samples = (!own.samples.is_null()).then(|| table_from(own.samples));
            let haploid = (!own.haploid.is_null()).then(|| Matrix::new(own.haploid, "haploid"));
            Ok(Self {
                haploid: haploid.transpose()?,
                sites: table_from(own.sites).map_err(|error| error.at("sites"))?,
                samples: samples.transpose().map_err(|error| error.at("samples"))?,
                values: Matrix::new(
                    if phased { own.haplotypes } else { own.counts },
                    "the matrix",
                )?,
                phased,
            })
        }
    }

    /// Lends the genotypes to `read`.
    pub fn read<T>(&self, read: impl FnOnce(&mut dyn Source) -> Result<T>) -> Result<T> {
        self.read_with(None, read)
    }

    fn read_with<T>(
        &self,
        probabilities: Option<[&Matrix; 3]>,
        read: impl FnOnce(&mut dyn Source) -> Result<T>,
    ) -> Result<T> {
        let Self { sites, samples, values, phased, haploid } = self;
        let (chroms, positions) =
            (sites.required_text(Table::CHROM)?, sites.required_numbers(Table::POSITION)?);
        let [ids, references, alternates] =
            ["id", "ref", "alt"].map(|name| sites.text_column(&[name]));
        if references.is_some() != alternates.is_some() {
            return Err(Error::usage("the sites have only one of the columns ref and alt"));
        }
        let mut list = SiteList::default();
        list.rows.try_reserve_exact(sites.rows())?;
        for row in 0..sites.rows() {
            let mut site = Site::unnamed(position_in_row(&positions, row)?);
            site.id =
                ids.as_ref().map(|ids| &ids[row]).filter(|id| !id.is_empty()).unwrap_or(site.id);
            if let Some((references, alternates)) = references.as_ref().zip(alternates.as_ref()) {
                (site.reference, site.alternate) = (&references[row], &alternates[row]);
            }
            list.rows.push((&chroms[row], site));
        }
        let names = samples.as_ref().map(|table| table.required_text(&["sample"])).transpose()?;
        let names = names.map(|names| names.iter().map(String::from).collect());
        with_genotypes!(values, |view| {
            let source = if *phased { MatrixSource::haplotypes } else { MatrixSource::genotypes };
            let mut source = source(list, names, view)?;
            if let Some(matrices) = probabilities {
                let [none, one, two] = matrices.map(call_values);
                source = source.with_probabilities([none?, one?, two?])?;
            }
            if let Some(marks) = haploid {
                source = source.with_haploid(call_values(marks)?)?;
            }
            read(&mut source)
        })
    }
}

fn call_values<'a>(matrix: &'a Matrix) -> Result<CallValues<'a>> {
    with_genotypes!(matrix, |view| Ok(view.into()))
}

/// The items that give the targets' probabilities of 0, 1 and 2 ALT alleles.
pub(crate) const PROBABILITY_SLOTS: [Slot; 3] =
    [input("p_aa", &[HPW_MATRIX]), input("p_ab", &[HPW_MATRIX]), input("p_bb", &[HPW_MATRIX])];

/// The "targets", with what their file may need.
pub(crate) const TARGETS: [Slot; 4] = [slot("targets"), MANIFEST, REFERENCE, CHROMOSOMES];

/// An input of genotypes.
pub const fn slot(name: &'static str) -> Slot {
    input(name, &[HPW_PATH, HPW_GENOTYPES])
}

/// What a vendor's report of genotypes may need.
pub(crate) const MANIFEST: Slot = input("manifest", &[HPW_PATH]);
pub(crate) const REFERENCE: Slot = input("reference", &[HPW_PATH]);

/// Which of a PLINK file's chromosomes are X, Y and MT.
pub(crate) const CHROMOSOMES: Slot = input("chromosomes", &[crate::items::HPW_TABLE]);

pub(crate) fn chromosome_names(table: &Table) -> Result<ChromosomeNames> {
    let (old, new) = (table.required_text(Table::CHROM)?, table.required_text(&["name"])?);
    Ok(ChromosomeNames(old.iter().map(String::from).zip(new.iter().map(String::from)).collect()))
}

impl Job<'_> {
    /// A file of genotypes, with the items that describe a vendor's report.
    #[cfg(feature = "io")]
    pub fn genotype_file<'a>(
        &'a self,
        path: &'a std::path::Path,
    ) -> hapweave::io::GenotypeFile<'a> {
        let [manifest, reference] =
            ["manifest", "reference"].map(|name| self.items.paths(name).next());
        hapweave::io::GenotypeFile {
            path,
            manifest,
            reference,
            chromosomes: self.chromosomes.as_ref(),
        }
    }

    /// The genotypes of an item, if it is given.
    pub fn genotypes(&self, name: &str) -> Result<Option<Genotypes>> {
        match self.items.get(name) {
            #[cfg(feature = "io")]
            Some(Value::Path(path)) => {
                hapweave::io::read_genotypes(self.genotype_file(path), None, &self.context)
                    .map(Some)
            }
            Some(Value::Genotypes(own)) => own
                .read(|source| Genotypes::read(source, Vec::new(), &self.context).map(Some))
                .map_err(|error| error.at(name)),
            _ => Ok(None),
        }
    }

    /// The "targets", as far as the params' region needs them, and with their probabilities if those are asked for.
    pub fn targets(&self) -> Result<Genotypes> {
        let options: PredictOptions = self.params.parse()?;
        let matrices = PROBABILITY_SLOTS.map(|slot| match self.items.get(slot.name) {
            Some(Value::Matrix(matrix)) => Some(matrix),
            _ => None,
        });
        match (options.probabilities, self.items.get("targets"), matrices) {
            #[cfg(feature = "io")]
            (_, Some(Value::Path(path)), [None, None, None]) => {
                hapweave::jobs::read_targets(self.genotype_file(path), &options, &self.context)
            }
            (false, _, [None, None, None]) => self.required_genotypes("targets"),
            (true, Some(Value::Genotypes(own)), [Some(none), Some(one), Some(two)]) => own
                .read_with(Some([none, one, two]), |source| {
                    Genotypes::read_with_probabilities(source, Vec::new(), &self.context)
                })
                .map_err(|error| error.at("targets")),
            (_, None, _) => Err(missing("targets")),
            _ => Err(Error::usage(
                "the items p_aa, p_ab and p_bb go together with targets in memory and the parameter probabilities",
            )),
        }
    }

    pub fn required_genotypes(&self, name: &str) -> Result<Genotypes> {
        self.genotypes(name)?.ok_or_else(|| missing(name))
    }
}

/// Reads genotypes into a matrix.
///
/// In: "genotypes", a PATH in any format that a panel or targets may have. For a vendor's report, this job
/// and those with a "panel", "targets" or "truth" also take the PATHs "manifest" and "reference", as `hpw_call`.
/// For PLINK files they take "chromosomes", a TABLE of chrom and name, such as 23 and X: males are then haploid on X.
///
/// Out: the tables "sites" (chrom, pos, id, ref, alt; a row for each ALT allele), "samples" (sample) and
/// "summary" (phased, 1 if every call is; haploid, 1 if any is), and the `HPW_INT8` matrix "haplotypes", laid
/// out as in `hpw_genotypes`. -1 marks a missing allele, and -2 the second column of a haploid call. If there
/// are such calls, the `HPW_INT8` matrix "haploid" marks them for `hpw_genotypes`.
///
/// Ownership, NULL and failure: as for every job. Threads: any number at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_read_genotypes(
    items: *const hpw_item,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    let slots = [slot("genotypes"), MANIFEST, REFERENCE, CHROMOSOMES];
    // SAFETY: the header's contract covers every pointer.
    unsafe { job::run(&slots, (items, params, context), out, error, read_genotypes) }
}

fn read_genotypes(job: &Job) -> Result<()> {
    job.params.reject_unknown(&[])?;
    let genotypes = job.required_genotypes("genotypes")?;
    let (alleles, phased) = genotypes.alleles(&job.context)?;
    let mut result = job.result();
    result.add_table("sites", genotypes.sites_table()?);
    result.add_table("samples", Table::new().text("sample", genotypes.samples()));
    let haploid = alleles.as_slice().is_some_and(|alleles| alleles.contains(&-2));
    let summary = Table::new().integer("phased", [phased]).integer("haploid", [haploid]);
    result.add_table("summary", summary);
    if haploid {
        let marks = alleles.slice(ndarray::s![.., 1..;2]).mapv(|allele| i8::from(allele == -2));
        result.add_matrix("haploid", marks);
    }
    result.add_matrix("haplotypes", alleles);
    Ok(())
}
