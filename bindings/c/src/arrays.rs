//! A batch of arrays: its intensities, markers and samples.

use std::{marker::PhantomData, ops::Range, ptr, sync::Arc};

use hapweave::{
    Error, Result, Table,
    calling::ClusterFile,
    data::{Assay, IntensitySource, MAX_MARKERS, MAX_SAMPLES, Marker, Mask},
    ffi,
};
use libc::{c_int, c_void};

use crate::{
    bytes::owned,
    context::{options, size_through},
    items::{HPW_INTENSITIES, HPW_MATRIX, HPW_PATH, HPW_TABLE, Slot, Value, accepted, input},
    job::Job,
    matrix::{
        Element, HPW_DOUBLE, HPW_FLOAT, HPW_INT32, Int32, Matrix, hpw_matrix, with_genotypes,
    },
};

/// The items that describe a batch.
pub(crate) const SLOTS: [Slot; 7] = [
    input("intensities", &[HPW_PATH, HPW_INTENSITIES]).repeated(),
    crate::genotypes::MANIFEST,
    crate::genotypes::REFERENCE,
    input("markers", &[HPW_PATH, HPW_TABLE]),
    input("samples", &[HPW_PATH, HPW_TABLE]),
    input("known", &[HPW_PATH, HPW_MATRIX]),
    input("mask", &[HPW_PATH, HPW_TABLE]),
];

/// The signals of a batch of arrays. One of `channels` and `read` is given, and the other is NULL.
#[repr(C)]
pub struct hpw_intensities {
    /// `sizeof(hpw_intensities)`.
    pub struct_size: usize,
    /// 2, which 0 also means, for alleles A and B; or 4 if the two other bases follow.
    pub channel_count: usize,
    /// A matrix for each channel, with a row a marker and a column a sample. All are of `HPW_FLOAT`, of
    /// `HPW_DOUBLE` or of `HPW_INT32`.
    pub channels: *const hpw_matrix,
    /// Sets `channels[0]` to `channels[channel_count - 1]` to such matrices of the `count` markers from
    /// `first`, and returns 0, or anything else to fail the job with `HPW_ERROR_IO`. They must stay valid
    /// until it is next called or the job returns. Markers are asked for in any order, and some twice.
    pub read: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            first: usize,
            count: usize,
            channels: *mut hpw_matrix,
        ) -> c_int,
    >,
    /// Passed to `read` as it is.
    pub user_data: *mut c_void,
    /// The number of markers that `read` has.
    pub marker_count: usize,
    /// The number of samples that `read` has.
    pub sample_count: usize,
}

/// Intensities whose pointers the host vouches for.
pub struct Intensities<'a> {
    host: hpw_intensities,
    lent: PhantomData<&'a ()>,
}

impl Intensities<'_> {
    /// # Safety
    /// `intensities` is null or valid as the header describes.
    pub unsafe fn new(intensities: *const hpw_intensities) -> Result<Self> {
        let first_size = size_through!(hpw_intensities, sample_count);
        // SAFETY: by this function's contract, and zeros are null pointers and no entries.
        let mut host = unsafe { options(intensities, first_size, "hpw_intensities") }?;
        if host.channels.is_null() == host.read.is_none() {
            return Err(Error::usage("one of channels and read must be NULL, and one not"));
        } else if host.read.is_none() {
            // SAFETY: by this function's contract.
            [host.marker_count, host.sample_count] =
                unsafe { Matrix::new(host.channels, "channels") }?.shape();
        }
        let (markers, samples) = (host.marker_count, host.sample_count);
        if !(1..=MAX_MARKERS).contains(&markers) || !(1..=MAX_SAMPLES).contains(&samples) {
            return Err(Error::usage(format!(
                "there cannot be {markers} markers of {samples} samples"
            )));
        } else if ![0, 2, 4].contains(&host.channel_count) {
            return Err(Error::usage("channel_count must be 2 or 4"));
        }
        Ok(Self { host, lent: PhantomData })
    }
}

impl IntensitySource for Intensities<'_> {
    fn channels(&self) -> usize {
        self.host.channel_count.max(2)
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        let (data, element_type) = (ptr::null(), HPW_FLOAT);
        let mut block = [hpw_matrix {
            data,
            element_type,
            rows: 0,
            columns: 0,
            row_stride: 0,
            column_stride: 0,
        }; 4];
        // SAFETY: the host vouches for its callback and matrices, and there are at most four channels.
        let (matrices, rows) = unsafe {
            let (first, rows) = match self.host.read {
                Some(read) => {
                    accepted(
                        "read",
                        read(self.host.user_data, markers.start, markers.len(), block.as_mut_ptr()),
                    )?;
                    (block.as_ptr(), None)
                }
                None => (self.host.channels, Some(markers)),
            };
            let matrices = ffi::slice(first, self.channels(), "channels")?.iter();
            (matrices.map(|own| Matrix::new(own, "a channel")).collect::<Result<Vec<_>>>()?, rows)
        };
        match matrices[0].element_type() {
            HPW_FLOAT => copy::<f32>(&matrices, rows, assay, out),
            HPW_DOUBLE => copy::<f64>(&matrices, rows, assay, out),
            HPW_INT32 => copy::<Int32>(&matrices, rows, assay, out),
            other => Err(Error::usage(format!("intensities cannot have the element type {other}"))),
        }
    }
}

/// Copies these `rows` of the matrices, or else all of them.
fn copy<T: Element + Into<f64>>(
    matrices: &[Matrix],
    rows: Option<Range<usize>>,
    assay: &Assay,
    out: &mut [f32],
) -> Result<()> {
    let views = matrices.iter().map(Matrix::view::<T>).collect::<Result<Vec<_>>>()?;
    match rows {
        Some(rows) => views.read(assay, rows, out),
        None => assay.copy_signals(&views, out),
    }
}

impl Job<'_> {
    /// The batch, if its intensities are in memory, with what the other items in memory say of it.
    pub fn arrays(&self) -> Result<Option<(Assay, &dyn IntensitySource)>> {
        let items = &self.items;
        let known =
            if let Some(Value::Matrix(known)) = items.get("known") { Some(known) } else { None };
        let given: Vec<_> = items.all("intensities").collect();
        let [Value::Intensities(source)] = given[..] else {
            if given.is_empty() {
                return Err(crate::items::missing("intensities"));
            } else if given.iter().any(|own| matches!(own, Value::Intensities(_))) {
                return Err(Error::usage("give the intensities once in memory, or as files"));
            } else if known.is_some() {
                return Err(Error::usage("with intensities in files, known must be a file too"));
            }
            return Ok(None);
        };
        let mut assay =
            self.described_assay([source.host.marker_count, source.host.sample_count])?;
        known.iter().try_for_each(|known| with_genotypes!(known, |view| assay.set_known(view)))?;
        if let Some(table) = items.table("mask") {
            assay.mask =
                Mask::from_table(table, &assay, &self.context).map_err(|error| error.at("mask"))?;
        }
        Ok(Some((assay, source)))
    }

    /// The "clusters", if they are given as bytes.
    pub fn saved_clusters(&self) -> Result<Option<Arc<ClusterFile>>> {
        let open = |bytes| ClusterFile::open(&owned(bytes)?).map(Arc::new);
        self.items.bytes("clusters").map(open).transpose()
    }

    /// So many markers and samples, with what the tables "markers" and "samples" say of them.
    pub fn described_assay(&self, [markers, samples]: [usize; 2]) -> Result<Assay> {
        // Their names are many small allocations, any of which would abort the host if it failed.
        Vec::<Marker>::new()
            .try_reserve_exact(markers.saturating_add(samples).saturating_mul(2))?;
        let mut assay = Assay::numbered(markers, samples);
        let [markers, samples] = ["markers", "samples"].map(|name| self.items.table(name));
        assay.has_unnamed_markers =
            markers.is_none_or(|table| table.named(Table::MARKER).is_none());
        (markers.iter().try_for_each(|table| assay.set_markers(table)))
            .map_err(|error| error.at("markers"))?;
        (samples.iter().try_for_each(|table| assay.set_samples(table)))
            .map_err(|error| error.at("samples"))?;
        Ok(assay)
    }

    /// The files among the items that describe the batch, and the tables that go with intensities in files.
    #[cfg(feature = "io")]
    pub fn array_files(&self) -> Result<hapweave::jobs::ArrayFiles> {
        let (items, mut files) = (&self.items, hapweave::jobs::ArrayFiles::default());
        files.intensities = items.paths("intensities").map(Into::into).collect();
        (files.markers, files.samples) = (items.path("markers")?, items.path("samples")?);
        (files.manifest, files.reference) = (items.path("manifest")?, items.path("reference")?);
        (files.known, files.mask) = (items.path("known")?, items.path("mask")?);
        if !files.intensities.is_empty() {
            [files.marker_table, files.sample_table, files.mask_table] =
                ["markers", "samples", "mask"].map(|name| items.table(name).cloned());
        }
        Ok(files)
    }
}
