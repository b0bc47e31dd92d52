//! Genotype calling.

use std::{mem::offset_of, ops::Range, path::PathBuf};

use hapweave::{
    Context, Error, ErrorKind, Parameters, Registry, Result,
    calling::{self, CallSink, Called, Calls, MarkerQuality, Setting, SimulateOptions},
    data::{Assay, IntensitySource, MAX_MARKERS, Marker, Sex},
    jobs::{self, CallFiles},
};
use libc::{c_char, c_int, c_void};

use crate::{
    arguments::{self, optional_text, sized, slice, texts},
    context::{context_from, hpw_context},
    error::{create, hpw_error, hpw_status},
    matrix::{HPW_DOUBLE, HPW_FLOAT, HPW_INT8, HPW_INT32, HPW_UINT8, hpw_matrix},
    result::hpw_result,
};

/// The intensities of a batch of arrays. Each array has an entry for every marker, or for every
/// sample, and may be NULL.
#[repr(C)]
pub struct hpw_intensities {
    /// `sizeof(hpw_intensities)`.
    pub struct_size: usize,
    /// The number of markers.
    pub marker_count: usize,
    /// The number of samples.
    pub sample_count: usize,
    /// 2, which 0 also means, for alleles A and B; or 4 if the two other bases follow.
    pub channel_count: usize,
    /// A matrix for each channel, of `HPW_FLOAT`, `HPW_DOUBLE` or `HPW_INT32`, all of one type, with a
    /// row a marker and a column a sample. NULL if `read` is given.
    pub channels: *const hpw_matrix,
    /// Sets `channels[0]` to `channels[channel_count - 1]` to such matrices of the `count` markers from
    /// `first`, and returns 0, or anything else to fail the call. They must stay valid until it is next
    /// called or `hpw_call` returns. Markers are asked for in any order, and some twice.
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
    /// The names of the markers; without them they are snp1, snp2, ….
    pub marker: *const *const c_char,
    /// Their chromosomes; without them they are autosomal.
    pub chrom: *const *const c_char,
    /// Their positions, counted from 1; 0 or less is unknown.
    pub position_bp: *const i32,
    /// The base of each allele A. Anything but A, C, G or T is unknown.
    pub allele_a: *const *const c_char,
    /// The base of each allele B.
    pub allele_b: *const *const c_char,
    /// The strand of the genome that those bases are on: "+" or "-". Anything else is unknown.
    pub strand: *const *const c_char,
    /// The base of the reference genome, on its forward strand.
    pub r#ref: *const *const c_char,
    /// The names of the samples; without them they are sample1, sample2, ….
    pub sample: *const *const c_char,
    /// Their sexes: 1 is male, 2 is female, and 0 or less is to be inferred.
    pub sex: *const i32,
    /// Genotypes that anchor the clusters: copies of B, or missing, with a row a marker.
    pub known: *const hpw_matrix,
}

/// The files of `hpw_call`, as the command line's `call` names them, and its way out for blocks. Each
/// pointer may be NULL. A table that is read overrides what `hpw_intensities` gives.
#[repr(C)]
pub struct hpw_call_io {
    /// `sizeof(hpw_call_io)`.
    pub struct_size: usize,
    /// Read: the long table of intensities, in place of an `hpw_intensities`.
    pub intensities: *const c_char,
    /// Read: the table of markers.
    pub markers: *const c_char,
    /// Read: the table of samples.
    pub samples: *const c_char,
    /// Read: the table of known genotypes.
    pub known: *const c_char,
    /// Read: saved clusters to apply.
    pub clusters: *const c_char,
    /// Written: the calls, as .vcf, .vcf.gz, .bcf, .bed or else a table.
    pub output: *const c_char,
    /// Written: the clusters, to apply later.
    pub save_clusters: *const c_char,
    /// Written: the table "markers".
    pub marker_report: *const c_char,
    /// Written: the table "samples".
    pub sample_report: *const c_char,
    /// Written: the table "clusters".
    pub cluster_report: *const c_char,
    /// The names of `plot_count` markers, each to be drawn as NAME.svg.
    pub plot: *const *const c_char,
    /// The number of markers to draw.
    pub plot_count: usize,
    /// The folder of the plots; NULL is the working folder.
    pub plot_folder: *const c_char,
    /// Takes the calls of each block in turn, and returns 0, or anything else to fail the call. The
    /// block has the matrices and the tables "markers" and "clusters". It is lent until the return.
    pub write:
        Option<unsafe extern "C" fn(user_data: *mut c_void, block: *const hpw_result) -> c_int>,
    /// Passed to `write` as it is.
    pub user_data: *mut c_void,
}

fn refused(callback: &str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::new(ErrorKind::Io, format!("the {callback} callback returned {status}"))),
    }
}

impl hpw_intensities {
    unsafe fn assay(&self) -> Result<Assay> {
        let (markers, samples) = (self.marker_count, self.sample_count);
        if !(1..=MAX_MARKERS).contains(&markers) || !(1..=10_000_000).contains(&samples) {
            return Err(Error::usage(format!(
                "there cannot be {markers} markers of {samples} samples"
            )));
        } else if self.channels.is_null() == self.read.is_none() {
            return Err(Error::usage(
                "one of intensities.channels and intensities.read must be NULL, and one not",
            ));
        }
        let mut assay = Assay::numbered(markers, samples);
        type Setter = fn(&mut Marker, &str);
        let columns: [(_, _, Setter); 6] = [
            (self.marker, "intensities.marker", |marker, text| marker.name = text.into()),
            (self.chrom, "intensities.chrom", |marker, text| marker.chrom = text.into()),
            (self.allele_a, "intensities.allele_a", |marker, text| {
                marker.bases[0] = Marker::base(text)
            }),
            (self.allele_b, "intensities.allele_b", |marker, text| {
                marker.bases[1] = Marker::base(text)
            }),
            (self.strand, "intensities.strand", |marker, text| {
                marker.forward = ["+", "-"].contains(&text).then_some(text == "+")
            }),
            (self.r#ref, "intensities.ref", |marker, text| marker.reference = Marker::base(text)),
        ];
        // SAFETY: the caller vouches for the arrays, and each arm names the matrix's element type.
        unsafe {
            for (array, name, set) in columns {
                let given = texts(array, markers, name)?.unwrap_or_default();
                assay.markers.iter_mut().zip(given).for_each(|(marker, text)| set(marker, text));
            }
            let optional = |array: *const i32, count: usize| {
                slice(array, if array.is_null() { 0 } else { count }, "an array")
            };
            for (marker, &position) in
                assay.markers.iter_mut().zip(optional(self.position_bp, markers)?)
            {
                marker.position_bp = position.try_into().unwrap_or(0);
            }
            for (sex, &code) in assay.sexes.iter_mut().zip(optional(self.sex, samples)?) {
                *sex = match code {
                    ..=0 => Sex::Unknown,
                    1 => Sex::Male,
                    2 => Sex::Female,
                    _ => return Err(Error::input(format!("the sex {code} is not 0, 1 or 2"))),
                };
            }
            if let Some(names) = texts(self.sample, samples, "intensities.sample")? {
                assay.samples = names.into_iter().map(String::from).collect();
            }
            match self.known.as_ref().map(|known| (known.element_type, known)) {
                None => {}
                Some((HPW_INT8, known)) => assay.set_known(known.view::<i8>()?)?,
                Some((HPW_UINT8, known)) => assay.set_known(known.view::<u8>()?)?,
                Some((HPW_INT32, known)) => assay.set_known(known.view::<i32>()?)?,
                Some((HPW_FLOAT, known)) => assay.set_known(known.view::<f32>()?)?,
                Some((HPW_DOUBLE, known)) => assay.set_known(known.view::<f64>()?)?,
                Some((other, _)) => {
                    return Err(Error::usage(format!(
                        "known genotypes cannot have the element type {other}"
                    )));
                }
            }
        }
        Ok(assay)
    }
}

/// Intensities whose pointers the host has vouched for.
struct HostSource(hpw_intensities);

impl IntensitySource for HostSource {
    fn channels(&self) -> usize {
        if self.0.channel_count == 0 { 2 } else { self.0.channel_count }
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        let empty = hpw_matrix {
            data: std::ptr::null(),
            element_type: HPW_FLOAT,
            rows: 0,
            columns: 0,
            row_stride: 0,
            column_stride: 0,
        };
        let mut block = [empty; 4];
        // SAFETY: the host vouches for its callback and matrices, there are at most four channels,
        // and each arm names its element type.
        unsafe {
            let (matrices, rows) = match self.0.read {
                Some(read) => {
                    refused(
                        "read",
                        read(self.0.user_data, markers.start, markers.len(), block.as_mut_ptr()),
                    )?;
                    (&block[..self.channels()], None)
                }
                None => (
                    slice(self.0.channels, self.channels(), "intensities.channels")?,
                    Some(markers),
                ),
            };
            match matrices[0].element_type {
                own if matrices.iter().any(|other| other.element_type != own) => {
                    Err(Error::usage("the channels differ in element type"))
                }
                HPW_FLOAT => copy::<f32>(matrices, rows, assay, out),
                HPW_DOUBLE => copy::<f64>(matrices, rows, assay, out),
                HPW_INT32 => copy::<Count>(matrices, rows, assay, out),
                other => {
                    Err(Error::usage(format!("intensities cannot have the element type {other}")))
                }
            }
        }
    }
}

/// A whole number, or R's `NA`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Count(i32);

impl From<Count> for f64 {
    fn from(Count(count): Count) -> Self {
        if count == i32::MIN { Self::NAN } else { count.into() }
    }
}

/// Copies these `rows` of the matrices, or else all of them.
unsafe fn copy<T: Copy + Into<f64>>(
    matrices: &[hpw_matrix],
    rows: Option<Range<usize>>,
    assay: &Assay,
    out: &mut [f32],
) -> Result<()> {
    // SAFETY: the caller has matched `T` to the matrices.
    let views =
        matrices.iter().map(|matrix| unsafe { matrix.view::<T>() }).collect::<Result<Vec<_>>>()?;
    match rows {
        Some(rows) => views.read(assay, rows, out),
        None => assay.copy_signals(&views, out),
    }
}

impl hpw_call_io {
    unsafe fn files(&self) -> Result<CallFiles> {
        let path = |pointer| {
            // SAFETY: the caller vouches for the strings.
            unsafe { optional_text(pointer, "a path") }.map(|text| text.map(PathBuf::from))
        };
        let mut files = CallFiles::default();
        files.inputs.intensities.extend(path(self.intensities)?);
        (files.inputs.markers, files.inputs.samples) = (path(self.markers)?, path(self.samples)?);
        (files.inputs.known, files.clusters) = (path(self.known)?, path(self.clusters)?);
        (files.output, files.save_clusters) = (path(self.output)?, path(self.save_clusters)?);
        (files.marker_report, files.sample_report) =
            (path(self.marker_report)?, path(self.sample_report)?);
        (files.cluster_report, files.plot_folder) =
            (path(self.cluster_report)?, path(self.plot_folder)?);
        // SAFETY: as above.
        let plot = unsafe {
            slice(self.plot, self.plot_count, "io.plot")
                .and_then(|_| texts(self.plot, self.plot_count, "io.plot"))
        }?;
        files.plot = plot.into_iter().flatten().map(String::from).collect();
        Ok(files)
    }
}

fn with_calls(result: hpw_result, calls: &Calls, assay: &Assay) -> hpw_result {
    let result = result
        .with_table("markers", MarkerQuality::table(calls.quality(), assay))
        .with_table("clusters", calls.cluster_table(assay))
        .with_matrix("genotypes", calls.genotypes().mapv(copies))
        .with_matrix("confidence", calls.confidence().to_owned());
    let ratios = ["baf", "lrr"].into_iter().zip(calls.ratios().into_iter().flatten());
    let result =
        ratios.fold(result, |result, (name, own)| result.with_matrix(name, own.to_owned()));
    let names = ["p_aa", "p_ab", "p_bb"].into_iter().enumerate();
    names.fold(result, |result, (copies, name)| {
        result.with_matrix(name, calls.probabilities(copies))
    })
}

fn copies(genotype: i8) -> f32 {
    if genotype < 0 { f32::NAN } else { genotype.into() }
}

struct HostSink {
    write: unsafe extern "C" fn(*mut c_void, *const hpw_result) -> c_int,
    user_data: *mut c_void,
}

impl CallSink for HostSink {
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        let mut calls = Calls::default();
        calls.write(setting, parts, context)?;
        let block = with_calls(hpw_result::default(), &calls, setting.assay);
        // SAFETY: the host vouches for its callback, and the block outlives the call.
        refused("write", unsafe { (self.write)(self.user_data, &block) })
    }
}

/// Calls genotypes. `params` may name the "caller" and set its parameters. The intensities come from
/// `intensities` or from `io->intensities`, and the other is NULL; `io` may be NULL. No file appears
/// unless every marker is called.
///
/// The result has the tables "summary" (markers, unsaved_markers, samples, genotypes, missing, called)
/// and "samples" (sample, status, call_rate, heterozygosity, confidence, given_sex, inferred_sex,
/// sex_conflict). Unless `io->output` or `io->write` takes the calls, it also has the tables "markers"
/// (snp, chrom, pos, allele_a, allele_b, call_rate, b_frequency, hwe_p, confidence, aa, ab, bb, a, b, nc)
/// and "clusters" (snp, genotype, weight, x, y, var_x, cov_xy, var_y), and `HPW_FLOAT` matrices with a
/// row for each of "markers" and a column a sample: "genotypes" (copies of B, 0 or 2 if haploid, NaN for
/// no call), "confidence", and "p_aa", "p_ab" and "p_bb" (NaN where there is no signal). Markers come
/// in their own order, or by position if the output is VCF, BCF or PLINK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_call(
    intensities: *const hpw_intensities,
    io: *const hpw_call_io,
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    const WORD: usize = size_of::<usize>();
    // SAFETY: the header's contract covers every pointer, and zeros are null pointers and no entries.
    unsafe {
        create(out, error, || {
            let (params, context) = (arguments::params(params)?, context_from(context)?);
            let source = (!intensities.is_null())
                .then(|| {
                    sized(intensities, offset_of!(hpw_intensities, known) + WORD, "intensities")
                        .map(HostSource)
                })
                .transpose()?;
            let io = (!io.is_null())
                .then(|| sized(io, offset_of!(hpw_call_io, user_data) + WORD, "io"))
                .transpose()?;
            let files = io.as_ref().map(|io| io.files()).transpose()?.unwrap_or_default();
            let in_memory = source
                .as_ref()
                .map(|source| source.0.assay().map(|assay| (assay, source as _)))
                .transpose()?;
            let mut host =
                io.and_then(|io| Some(HostSink { write: io.write?, user_data: io.user_data }));
            let mut calls = (host.is_none() && files.output.is_none()).then(Calls::default);
            let sinks = [
                host.as_mut().map(|sink| sink as &mut dyn CallSink),
                calls.as_mut().map(|sink| sink as _),
            ];
            let mut sinks: Vec<_> = sinks.into_iter().flatten().collect();
            let (assay, summary) = jobs::call_files(
                in_memory,
                &files,
                &Registry::new(),
                &params,
                &mut sinks,
                &context,
            )?;
            let result = hpw_result::default()
                .with_table("summary", summary.table())
                .with_table("samples", summary.sample_table());
            Ok(calls.iter().fold(result, |result, calls| with_calls(result, calls, &assay)))
        })
    }
}

/// Simulates intensities from the seed of `context`, with the parameters of "simulate-intensities".
///
/// The result has the tables "markers" (snp, chrom, pos, allele_a, allele_b) and "samples" (sample, sex),
/// and `HPW_FLOAT` matrices with a row a marker: "genotypes" (the truth, coded as by `hpw_call`), "a" and
/// "b", and with four channels "b1" and "b2".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_simulate_intensities(
    params: *const c_char,
    context: *const hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            let params = arguments::params(params)?;
            params.reject_unknown(&SimulateOptions::describe())?;
            let simulated = calling::simulate(&params.parse()?, &context_from(context)?)?;
            let result = hpw_result::default()
                .with_table("markers", simulated.marker_table())
                .with_table("samples", simulated.sample_table())
                .with_matrix("genotypes", simulated.genotypes.mapv(copies));
            let channels = ["a", "b", "b1", "b2"].into_iter().zip(simulated.channels);
            Ok(channels.fold(result, |result, (name, channel)| result.with_matrix(name, channel)))
        })
    }
}
