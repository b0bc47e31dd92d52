//! The inputs that every job on intensities shares.

use std::{ops::Range, path::PathBuf};

use crate::{
    Context, Error, Result,
    data::{Assay, IntensitySource},
    io::{self, SpooledIntensities},
};

/// The files that describe a batch of arrays. Any may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ArrayFiles {
    /// The intensities, unless they are given in memory.
    pub intensities: Vec<PathBuf>,
    /// The table of markers.
    pub markers: Option<PathBuf>,
    /// The table of samples.
    pub samples: Option<PathBuf>,
    /// The table of known genotypes.
    pub known: Option<PathBuf>,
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
        let tables = [&self.markers, &self.samples, &self.known].into_iter().flatten();
        Ok(self.intensities.iter().chain(tables).cloned().collect())
    }

    /// Reads the intensities, unless they are `in_memory`, and adds what the other files say to
    /// their assay.
    pub fn open<'a>(
        &self,
        in_memory: Option<(Assay, &'a dyn IntensitySource)>,
        context: &Context,
    ) -> Result<(Assay, OpenedIntensities<'a>)> {
        let (mut assay, source) = match (in_memory, &self.intensities[..]) {
            (Some((assay, source)), []) => (assay, OpenedIntensities::Given(source)),
            (None, [path]) => {
                let (assay, source) = io::read_intensities(path, context)?;
                (assay, OpenedIntensities::Read(source))
            }
            _ => return Err(Error::usage("give the intensities once, in memory or as a file")),
        };
        assay.check()?;
        self.markers.iter().try_for_each(|path| io::read_markers(path, &mut assay, context))?;
        self.samples.iter().try_for_each(|path| io::read_samples(path, &mut assay, context))?;
        self.known.iter().try_for_each(|path| io::read_known(path, &mut assay, context))?;
        Ok((assay, source))
    }
}
