//! The intensities of a batch, from any number of files of any format.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use rustc_hash::FxHashSet;

use super::{
    ReadOptions, Scanned, binary, bpm,
    cells::{BOTH_ALLELES, Cell, Cells},
    files::Listed,
    gtc, idat,
    layout::{Content, Wanted},
    manifest::Manifest,
    report::{self, Opened},
};
use crate::{
    Context, Error, ErrorKind, Result,
    data::{Assay, Marker, SampleDetails},
    error::bail,
    io::{Spool, at_file, input::Input, name::stem_and_ending},
};

/// What holds the intensities of one sample or more.
enum Unit<'a> {
    Text(&'a Listed),
    /// With the name of its array.
    Gtc(String, &'a Path),
    Idat(String, [PathBuf; 2]),
}

/// The files that are read so far.
pub struct Reading<'a> {
    cells: Cells,
    content: Option<Content>,
    manifest: Option<&'a Manifest>,
    /// The number of each of the manifest's markers, once a binary file has needed them.
    numbers: Vec<u32>,
    options: &'a ReadOptions,
    /// The errors of the files that are skipped.
    unreadable: Vec<Error>,
    /// The arrays or files of which each note holds.
    notes: BTreeMap<&'static str, Vec<String>>,
    context: &'a Context,
}

impl<'a> Reading<'a> {
    pub fn new(
        manifest: Option<&'a Manifest>,
        options: &'a ReadOptions,
        context: &'a Context,
    ) -> Self {
        let cells = Cells::new(options.memory_mb.saturating_mul(1 << 20));
        let (numbers, unreadable, notes) = Default::default();
        Self { cells, content: None, manifest, numbers, options, unreadable, notes, context }
    }

    /// Reads what is `wanted` of all of `files`.
    pub fn read(mut self, files: &[Listed], wanted: Wanted) -> Result<(Assay, Spool, Content)> {
        self.context.stage("reading", 0);
        let units = self.units(files, wanted)?;
        let (mut endings, mut others) = (FxHashSet::default(), Vec::new());
        let is_binary = |unit: &Unit| !matches!(unit, Unit::Text(_));
        for group in units.chunk_by(|a, b| is_binary(a) && is_binary(b)) {
            let [Unit::Text(file)] = group else {
                self.read_binary(group, files.len())?;
                continue;
            };
            self.cells.begin_file(file.path.clone());
            match at_file(&file.path, || self.read_text(file, wanted)) {
                Ok(None) => _ = endings.insert(stem_and_ending(&file.path).1),
                Ok(Some(is_table)) => {
                    self.cells.drop_file();
                    others.push((&file.path, is_table));
                }
                Err(error) => {
                    self.cells.drop_file();
                    self.skip(error, files.len())?;
                }
            }
        }
        let mut skipped = Vec::new();
        for (path, is_table) in others {
            // What is named like the reports around it was meant to be one.
            if !is_table && endings.contains(&stem_and_ending(path).1) {
                self.skip(unknown_format(wanted).at(path.display()), files.len())?;
            } else {
                skipped.push(path.display().to_string());
            }
        }
        let Some(content) = self.content else {
            let first = || unknown_format(wanted).at(files[0].path.display());
            return Err(self.unreadable.into_iter().next().unwrap_or_else(first));
        };
        let what = "files in the folder that hold something else, which are skipped";
        self.context.warn_of(what, skipped.iter().map(String::as_str));
        self.unreadable.iter().for_each(|error| self.context.warn(format!("skipped {error}")));
        for (note, arrays) in &self.notes {
            self.context.warn_of(note, arrays.iter().map(String::as_str));
        }
        let (assay, values) = self.cells.finish(content.channels(), self.context)?;
        Ok((assay, values, content))
    }

    /// Carries on past the error of one of several `files`, if the user has asked for that.
    fn skip(&mut self, error: Error, files: usize) -> Result<()> {
        // A temporary file that cannot be written is no fault of the sample's.
        let is_own =
            matches!(error.kind(), ErrorKind::Input | ErrorKind::Io) && !self.cells.has_failed();
        if !is_own || files == 1 {
            return Err(error);
        } else if !self.options.skip_unreadable {
            return Err(Error::new(
                error.kind(),
                format!("{error} (--skip-unreadable carries on without this file)"),
            ));
        }
        self.unreadable.push(error);
        Ok(())
    }

    fn units<'f>(&mut self, files: &'f [Listed], wanted: Wanted) -> Result<Vec<Unit<'f>>> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let (mut units, mut reds) = (Vec::new(), FxHashSet::default());
        for file in files {
            self.context.check()?;
            // A folder may well hold a workbook or an archive too.
            if let Some(error) = file.found.then(|| Input::foreign_format_at(&file.path)).flatten()
            {
                self.unreadable.push(error.at(file.path.display()));
                continue;
            }
            match at_file(&file.path, || Unit::of(file, &paths, wanted)) {
                Ok(Unit::Idat(_, [red, _])) if !reds.insert(red.clone()) => {}
                Ok(unit) => units.push(unit),
                Err(error) => self.skip(error, files.len())?,
            }
        }
        // A scanner's folder has both for each array, and the GTC file is normalised.
        let called: FxHashSet<_> = units
            .iter()
            .filter_map(
                |unit| if let Unit::Gtc(array, _) = unit { Some(array.clone()) } else { None },
            )
            .collect();
        units.retain(|unit| match unit {
            Unit::Idat(array, _) if called.contains(array) => {
                let note = "arrays whose GTC file is read in place of their IDAT files";
                self.notes.entry(note).or_default().push(array.clone());
                false
            }
            _ => true,
        });
        Ok(units)
    }

    fn require(&self, content: Content) -> Result<()> {
        if self.content.is_some_and(|earlier| earlier != content) {
            bail!("its channels or its coding of alleles differ from those of the files before it");
        }
        Ok(())
    }

    /// For a file in a folder that holds something else, returns whether that is a table of some kind.
    fn read_text(&mut self, file: &Listed, wanted: Wanted) -> Result<Option<bool>> {
        let report = match (report::open(file.open()?, wanted)?, wanted) {
            (Opened::Report(report), _) => report,
            (Opened::LackingReport, Wanted::Intensities { .. }) => bail!(
                "this report has no intensities, such as the columns X and Y; export it again with those, or give its genotypes to fit or predict"
            ),
            (Opened::LackingReport, Wanted::Genotypes { .. }) => bail!(
                "this report has no genotypes, such as the columns Allele1 - Top and Allele2 - Top; make them from its intensities with call"
            ),
            (other, _) if file.found => return Ok(Some(matches!(other, Opened::OtherTable))),
            _ => return Err(unknown_format(wanted)),
        };
        let content = report.content();
        self.require(content)?;
        let notes = [
            (
                report.is_logarithmic(),
                "files whose first signals are all from 3 to 17, which are read as logarithms to base 2",
            ),
            (
                !report.read(&mut self.cells, self.context)?,
                "reports with fewer values than their header's Num SNPs times Num Samples, which may be cut short",
            ),
        ];
        for (_, note) in notes.into_iter().filter(|note| note.0) {
            self.notes.entry(note).or_default().push(file.path.display().to_string());
        }
        self.content = Some(content);
        Ok(None)
    }

    fn read_binary(&mut self, units: &[Unit], files: usize) -> Result<()> {
        let manifest = self.manifest.ok_or_else(|| {
            Error::usage("GTC and IDAT files do not name their markers; give the array's BPM or CSV file with --manifest")
        })?;
        let raw = self.options.raw;
        for units in units.chunks(2 * self.context.threads()) {
            let scans = self.context.map_each(units, |unit| {
                Ok(match unit {
                    Unit::Gtc(array, path) => {
                        Some((array, *path, at_file(path, || gtc::read(path, manifest, raw))))
                    }
                    Unit::Idat(array, pair) => Some((array, &*pair[0], idat::read(pair, manifest))),
                    Unit::Text(_) => None,
                })
            })?;
            for (array, path, scanned) in scans.into_iter().flatten() {
                match scanned {
                    Ok(scanned) => at_file(path, || self.add(array, path, scanned, manifest))?,
                    Err(error) => self.skip(error, files)?,
                }
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        array: &str,
        path: &Path,
        scanned: Scanned,
        manifest: &Manifest,
    ) -> Result<()> {
        self.require(Content::TwoChannels)?;
        self.content = Some(Content::TwoChannels);
        self.cells.begin_file(path.to_owned());
        for marker in &manifest.markers[self.numbers.len()..] {
            let details = || Ok((Marker { name: String::new(), ..marker.clone() }, BOTH_ALLELES));
            let last = self.numbers.last().copied().unwrap_or(0);
            self.numbers.push(self.cells.markers.number(&marker.name, last, details)?);
        }
        let Scanned { name, plate, signals, notes } = scanned;
        // A second array of a sample goes by the name of its file.
        let first = name.as_deref().and_then(|name| self.cells.samples.find(name, 0));
        let is_replicate = first.is_some_and(|first| {
            self.cells.samples.details[first as usize].array.as_deref() != Some(array)
        });
        let (own, replicate_of) = if is_replicate { (None, name) } else { (name, None) };
        let details = SampleDetails {
            array: Some(array.to_owned()),
            batch: plate,
            replicate_of,
            ..SampleDetails::default()
        };
        let sample =
            self.cells.samples.number(own.as_deref().unwrap_or(array), 0, || Ok(details))?;
        let renamed = is_replicate
            .then_some("arrays of a sample that has an earlier one, which go by their own names");
        for note in notes.into_iter().chain(renamed) {
            self.notes.entry(note).or_default().push(array.to_owned());
        }
        let cells: Vec<_> = self
            .numbers
            .iter()
            .map(|&marker| Cell { marker, sample, line: 0, channel: 0 })
            .collect();
        self.cells.add(&cells, signals.as_flattened(), 0)
    }
}

impl<'a> Unit<'a> {
    fn of(file: &'a Listed, all: &[PathBuf], wanted: Wanted) -> Result<Self> {
        // A pipe cannot be read twice, and is taken to be text.
        if !file.path.is_file() {
            return Ok(Self::Text(file));
        }
        let (magic, (stem, ending)) = (binary::magic(&file.path)?, stem_and_ending(&file.path));
        let is_gtc =
            magic.starts_with(gtc::MAGIC) && magic.get(3).is_none_or(|&version| version < b'\t');
        if let Wanted::Genotypes { .. } = wanted
            && (is_gtc || magic == idat::MAGIC)
        {
            bail!("this file holds intensities; make genotypes from them with call");
        } else if is_gtc {
            Ok(Self::Gtc(stem, &file.path))
        } else if magic == idat::MAGIC {
            idat::pair(&file.path, all).map(|(array, pair)| Self::Idat(array, pair))
        } else if magic == bpm::MAGIC && !file.found {
            bail!("this is a manifest; give it with --manifest");
        } else if ["gtc", "idat"].contains(&&*ending) {
            let is_text =
                magic.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
            bail!(
                "this is not a binary {} file, though it is named as one{}",
                ending.to_ascii_uppercase(),
                if is_text {
                    ": it starts with text. If it is a report, rename it to end in .txt"
                } else {
                    "; copy it again"
                }
            );
        } else {
            Ok(Self::Text(file))
        }
    }
}

fn unknown_format(wanted: Wanted) -> Error {
    Error::input(match wanted {
        Wanted::Intensities { .. } => {
            "there are no intensities: no header names the columns snp, sample, a and b, and this is no Final Report, full data table, APT summary, GTC or IDAT file"
        }
        Wanted::Genotypes { .. } => {
            "there are no genotypes: this is no Final Report, full data table or file of APT calls"
        }
    })
}
