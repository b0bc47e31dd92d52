//! The inputs that every job on intensities shares.

use std::{ops::Range, path::PathBuf};

use crate::{
    Context, Error, Params, Result, Table,
    data::{Assay, IntensitySource, Mask},
    io::{self, SpooledIntensities, host_tables},
};

/// The files that describe a batch of arrays. Any may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ArrayFiles {
    /// The files and folders of intensities, unless those are given in memory.
    pub intensities: Vec<PathBuf>,
    /// The vendor's manifest or annotation of the array.
    pub manifest: Option<PathBuf>,
    /// The FASTA file of the reference genome.
    pub reference: Option<PathBuf>,
    /// The table of markers, which is laid over the manifest.
    pub markers: Option<PathBuf>,
    /// The table of samples, sample sheet or `.fam` file.
    pub samples: Option<PathBuf>,
    /// The table or Final Report of known genotypes.
    pub known: Option<PathBuf>,
    /// The table of features whose signals are not to be used.
    pub mask: Option<PathBuf>,
    /// A table in place of `markers`, whose rows are matched by the column snp.
    pub marker_table: Option<Table>,
    /// A table in place of `samples`, whose rows are matched by the column sample.
    pub sample_table: Option<Table>,
    /// A table in place of `mask`.
    pub mask_table: Option<Table>,
}

/// The signals of a batch, wherever they are kept.
pub enum OpenedIntensities<'a> {
    /// As the host gave them.
    Given(&'a dyn IntensitySource),
    /// As they were read from files.
    Read(SpooledIntensities),
}

impl OpenedIntensities<'_> {
    fn source(&self) -> &dyn IntensitySource {
        match self {
            Self::Given(source) => *source,
            Self::Read(source) => source,
        }
    }
}

impl IntensitySource for OpenedIntensities<'_> {
    fn channels(&self) -> usize {
        self.source().channels()
    }

    fn read(&self, assay: &Assay, markers: Range<usize>, out: &mut [f32]) -> Result<()> {
        self.source().read(assay, markers, out)
    }
}

impl ArrayFiles {
    /// Every file that is read, which no output may replace.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let others = [&self.manifest, &self.reference, &self.markers, &self.samples, &self.mask];
        let mut paths = io::intensity_files(&[&self.intensities, self.known.as_slice()].concat())?;
        paths.extend(others.into_iter().flatten().cloned());
        Ok(paths)
    }

    /// Reads the intensities, unless they are `in_memory`, and adds what the other files say to
    /// their assay. `params` may set those of [`ReadOptions`](io::ReadOptions).
    pub fn open<'a>(
        &self,
        in_memory: Option<(Assay, &'a dyn IntensitySource)>,
        params: &Params,
        context: &Context,
    ) -> Result<(Assay, OpenedIntensities<'a>)> {
        let mut tables = self.manifest.iter().chain(&self.markers);
        let (mut assay, source) = match (in_memory, self.intensities.is_empty()) {
            (Some((assay, source)), true) => {
                assay.check()?;
                (assay, OpenedIntensities::Given(source))
            }
            (None, false) => {
                let manifest = tables.next().map(PathBuf::as_path);
                // A scanner saturates in raw values, which normalised ones no longer show.
                let saturates = params.parse::<crate::calling::CallOptions>()?.saturation > 0.0;
                let options = Params::new().with("raw", saturates).merged(params).parse()?;
                let (assay, source) =
                    io::read_intensities(&self.intensities, manifest, &options, context)?;
                (assay, OpenedIntensities::Read(source))
            }
            _ => return Err(Error::usage("give the intensities once, in memory or as a file")),
        };
        tables.try_for_each(|path| io::read_markers(path, &mut assay, context))?;
        if let Some(table) = &self.marker_table {
            host_tables::lay_markers(table, &mut assay, context)
                .map_err(|error| error.at("markers"))?;
        }
        if let Some(path) = &self.reference {
            io::read_reference(path, &mut assay.markers, context)?;
        }
        if let OpenedIntensities::Read(source) = &source {
            source.require_bases(&assay, context)?;
        }
        self.samples.iter().try_for_each(|path| io::read_samples(path, &mut assay, context))?;
        if let Some(table) = &self.sample_table {
            host_tables::lay_samples(table, &mut assay, context)
                .map_err(|error| error.at("samples"))?;
        }
        self.known.iter().try_for_each(|path| io::read_known(path, &mut assay, context))?;
        self.mask.iter().try_for_each(|path| io::read_mask(path, &mut assay, context))?;
        if let Some(table) = &self.mask_table {
            assay.mask =
                Mask::from_table(table, &assay, context).map_err(|error| error.at("mask"))?;
        }
        Ok((assay, source))
    }
}
