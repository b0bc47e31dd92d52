//! One batch of arrays from signals to calls.

use super::{
    CallSink, Called, ClusterFile, FilterSet, GenotypeCaller, Inheritance, NO_CALL, Posteriors,
    Relatives, SampleQuality, Screened, Setting, Signals, Summary, TrainedCaller, chromosomes,
    cohort::{CHECKED_MARKERS, Cohort},
    filter::{FILTERS, Likeliest},
    normalise::{self, Correction},
    quality::Tally,
    screen::Screen,
    sex, spread_evenly,
};
use crate::{
    Context, Error, Params, Result,
    data::{Assay, IntensitySource, Sex},
    error::try_filled,
    params::{parameters, require_within},
};

/// Learning sees this many diploid markers, fewer where they would exceed the number of points.
const TRAINING_MARKERS: [usize; 2] = [256, 2048];
const TRAINING_POINTS: usize = 4 << 20;

/// The points in a default block for several threads, and in the part of it that one thread takes.
const BLOCK_POINTS: usize = 1 << 18;
const PART_POINTS: usize = 1 << 15;

/// Relatives are checked on calls with this ratio of probabilities, whatever the filters, so that
/// every filter set is measured on the same ones.
const CLEAR_RATIO: f32 = 100.0;

parameters! {
    /// How a batch is called, whichever the caller.
    pub struct CallOptions {
        /// Other names of X, Y, XY and MT, such as 23=X,24=Y,25=XY,26=MT.
        chromosomes: String = String::new(),
        /// Pseudoautosomal regions of X, such as 10001-2781479,155701383-156030895, or GRCh37 or GRCh38.
        par: String = String::new(),
        /// A sample with a lower call rate is flagged.
        min_call_rate: f64 = 0.9,
        /// Whether the output has the B-allele frequency and log R ratio of each point.
        baf_lrr: bool = true,
        /// A point with a raw signal this high in A or B is removed before clustering; 0 removes none.
        saturation: f64 = 0.0,
        /// With four channels, the least ratio of a point's alleles to the other bases; 2 unless it is set.
        min_signal_to_noise: Option<f64> = None,
        /// The least a + b of a point after normalisation, where 1 is typical.
        min_intensity: f64 = 0.0,
        /// The markers that are read and called at a time; 0 chooses. Calls do not depend on it.
        block_markers: usize = 0,
    }
}

/// What is to be called.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// The markers and samples.
    pub assay: &'a Assay,
    /// Their signals.
    pub source: &'a dyn IntensitySource,
    /// Clusters to apply, in place of fitting any.
    pub saved: Option<&'a ClusterFile>,
}

/// Turns raw rows into [`Signals`], on any thread.
struct Preparer<'a> {
    assay: &'a Assay,
    channels: usize,
    inheritance: Vec<Inheritance>,
    saved: Option<&'a ClusterFile>,
    sexes: Vec<Sex>,
    corrections: Vec<Correction>,
    screen: Screen<'a>,
}

/// Calls every marker of `batch`, and hands the calls to each of `sinks`. `params` has those of the
/// caller and of the [`FilterSet`].
pub fn call(
    batch: Batch,
    caller: &dyn GenotypeCaller,
    options: &CallOptions,
    params: &Params,
    sinks: &mut [&mut dyn CallSink],
    context: &Context,
) -> Result<Summary> {
    let Batch { assay, source, saved } = batch;
    require_within("min_call_rate", options.min_call_rate, 0.0..=1.0)?;
    let mut filters: FilterSet = params.parse()?;
    filters.check()?;
    assay.check()?;
    if ![2, 4].contains(&source.channels()) {
        return Err(Error::usage(format!(
            "there are {} channels, but 2 or 4 are needed",
            source.channels()
        )));
    }
    let samples = assay.samples.len();
    let mut preparer = Preparer {
        assay,
        channels: source.channels(),
        inheritance: chromosomes::inheritance(&assay.markers, options)?,
        saved,
        sexes: vec![Sex::Unknown; samples],
        corrections: Vec::new(),
        screen: Screen::new(&assay.mask, options, source.channels(), context)?,
    };
    let unsaved = saved.map_or(Ok(0), |saved| saved.check_against(assay, caller))?;

    context.stage("learning", 0);
    let (standard, mut training) = preparer.normalise(source, context)?;
    let inferred = sex::infer(&training);
    let settled =
        |(&given, &inferred): (&Sex, &Sex)| if given == Sex::Unknown { inferred } else { given };
    preparer.sexes = assay.sexes.iter().zip(&inferred).map(settled).collect();
    training.sexes.clone_from(&preparer.sexes);
    preparer.screen.normalised(&mut training, &mut Screened::default());
    // The caller sees no filter, so that every filter set applies to the same clustering.
    let mut own = caller.parameters();
    own.retain(|parameter| !FILTERS.contains(&&*parameter.name));
    let state = saved.map_or(&[][..], |saved| &saved.state);
    let trained = caller.learn(&training, state, &params.only(&own), context)?;
    drop(training);
    for sample in trained.failed_samples().into_iter().filter(|&sample| sample < samples) {
        preparer.corrections[sample].failed = true;
    }
    // By way of text, so that 0.87 does not become 0.8700000048.
    let usual = || trained.min_confidence().to_string().parse().unwrap_or(0.0);
    let min_confidence = *filters.min_confidence.get_or_insert_with(usual);
    let mut cohort =
        Cohort::new(assay, &preparer.sexes, |sample| preparer.corrections[sample].failed);
    let relatives = preparer.check_relatives(&mut cohort, source, &*trained, context)?;

    let order = order(assay, sinks.iter().any(|sink| sink.wants_genome_order()));
    let scales = preparer
        .corrections
        .iter()
        .map(|own| if own.failed { f32::NAN } else { own.scale })
        .collect();
    let setting = Setting {
        assay,
        sexes: &preparer.sexes,
        caller,
        filters: &filters,
        inheritance: &preparer.inheritance,
        cohort: &cohort,
        params,
        standard,
        scales,
        state: trained.state(),
        ratios: options.baf_lrr,
        simd: context.simd(),
    };
    sinks.iter_mut().try_for_each(|sink| sink.begin(&setting))?;

    let part_markers = preparer.part_markers();
    let block_markers = match options.block_markers {
        // One thread has no shares to even out, and a small block reuses memory that is in cache.
        0 if context.threads() == 1 => part_markers,
        0 => part_markers * (BLOCK_POINTS / (part_markers * samples)).max(2 * context.threads()),
        given => given,
    };
    let mut tallies = vec![Tally::default(); samples];
    let mut summary = Summary {
        markers: order.len(),
        unsaved_markers: unsaved,
        min_confidence,
        relatives,
        ..Summary::default()
    };
    context.stage("calling", order.len() as u64);
    for block in order.chunks(block_markers) {
        let mut raw = preparer.read(source, block)?;
        let parts =
            block.chunks(part_markers).zip(raw.chunks_mut(part_markers * preparer.stride()));
        let counted = context.map_each(parts, |(markers, raw)| {
            let (signals, posteriors, screened) =
                preparer.cluster(markers, raw, &*trained, context)?;
            let genotypes =
                genotypes(&posteriors, min_confidence as f32, filters.min_probability_ratio as f32);
            let (cohort, filters, quality) = (&cohort, &filters, Default::default());
            let mut called =
                Called { signals, posteriors, genotypes, raw, cohort, filters, quality };
            context.advance(markers.len() as u64)?;
            Ok((Tally::of_samples(&called), Summary::of_part(&mut called, screened), called))
        })?;
        let mut called = Vec::new();
        for (of_samples, of_markers, part) in counted {
            tallies.iter_mut().zip(&of_samples).for_each(|(total, own)| total.add(own));
            summary.add_part(&of_markers);
            called.push(part);
        }
        sinks.iter_mut().try_for_each(|sink| sink.write(&setting, &called, context))?;
    }

    let quality = |sample: usize| {
        let sexes = [assay.sexes[sample], inferred[sample]];
        SampleQuality::new(
            &assay.samples[sample],
            sexes,
            &tallies[sample],
            preparer.corrections[sample].failed,
            options,
        )
    };
    summary.set_samples((0..samples).map(quality).collect(), &tallies);
    summary.warn(
        preparer.inheritance.iter().any(|kind| [Inheritance::X, Inheritance::Y].contains(kind)),
        context,
    );
    Ok(summary)
}

/// The likeliest genotype of each point that has this confidence and ratio of probabilities.
fn genotypes(posteriors: &Posteriors, least_confidence: f32, least_ratio: f32) -> Vec<i8> {
    let genotype = |(&probabilities, &confidence): (&[f32; 3], &f32)| {
        let point = Likeliest::of(probabilities);
        let passes = confidence >= least_confidence && point.has_ratio(least_ratio);
        if passes { point.genotype } else { NO_CALL }
    };
    posteriors.probabilities.iter().zip(&posteriors.confidence).map(genotype).collect()
}

/// The markers as they come, or by position within chromosomes in the order in which those come.
fn order(assay: &Assay, by_genome: bool) -> Vec<usize> {
    let mut order: Vec<_> = (0..assay.markers.len()).collect();
    if by_genome {
        let mut ranks = rustc_hash::FxHashMap::default();
        order.sort_by_cached_key(|&index| {
            let (marker, next) = (&assay.markers[index], ranks.len() as u32);
            (*ranks.entry(&marker.chrom).or_insert(next), marker.position_bp)
        });
    }
    order
}

impl Preparer<'_> {
    fn stride(&self) -> usize {
        self.channels * self.sexes.len()
    }

    fn part_markers(&self) -> usize {
        let samples = self.sexes.len();
        (PART_POINTS / samples).next_multiple_of(16).max(if samples < 1 << 14 { 64 } else { 16 })
    }

    fn read(&self, source: &dyn IntensitySource, markers: &[usize]) -> Result<Vec<f32>> {
        let mut raw = try_filled(f32::NAN, markers.len() * self.stride())?;
        let mut start = 0;
        for run in markers.chunk_by(|a, b| a + 1 == *b) {
            let out = &mut raw[start..][..run.len() * self.stride()];
            source.read(self.assay, run[0]..run[0] + run.len(), out)?;
            start += out.len();
        }
        Ok(raw)
    }

    /// Markers of one kind, spread evenly over those that can be called.
    fn spread(&self, kind: Inheritance, most: usize) -> Vec<usize> {
        let callable = |&index: &usize| {
            self.inheritance[index] == kind
                && self
                    .saved
                    .is_none_or(|saved| saved.get(&self.assay.markers[index].name).is_some())
        };
        let all: Vec<_> = (0..self.inheritance.len()).filter(callable).collect();
        spread_evenly(&all, most)
    }

    /// Sets the corrections, and returns the markers to learn from.
    fn normalise(
        &mut self,
        source: &dyn IntensitySource,
        context: &Context,
    ) -> Result<(normalise::Standard, Signals)> {
        let samples = self.sexes.len();
        let most = (TRAINING_POINTS / samples).clamp(TRAINING_MARKERS[0], TRAINING_MARKERS[1]);
        let mut markers = self.spread(Inheritance::Diploid, most);
        let diploid = markers.len();
        markers.extend(self.spread(Inheritance::X, (most / 4).max(most - diploid)));
        markers.extend(self.spread(Inheritance::Y, most / 16));
        markers
            .extend(self.spread(Inheritance::Mitochondrial, if diploid < 30 { most } else { 0 }));
        let mut raw = self.read(source, &markers)?;
        self.screen.raw(&markers, samples, &mut raw);

        // The sex chromosomes would make the sexes look differently bright.
        let used = if diploid < 30 { markers.len() } else { diploid };
        let rows: Vec<_> = raw
            .chunks(self.stride())
            .take(used)
            .map(|row| [&row[..samples], &row[samples..2 * samples]])
            .collect();
        let saved = self.saved.map(|saved| {
            let level = |&index: &usize| {
                saved.get(&self.assay.markers[index].name).map_or(f32::NAN, |own| own.0)
            };
            (saved.standard, markers[..used].iter().map(level).collect())
        });
        let standard;
        (standard, self.corrections) = normalise::learn(&rows, samples, saved, context)?;
        Ok((standard, self.signals(&markers, &raw)?))
    }

    fn signals(&self, markers: &[usize], raw: &[f32]) -> Result<Signals> {
        let samples = self.sexes.len();
        let cells = markers.len() * samples;
        let mut out = Signals {
            markers: markers.to_vec(),
            inheritance: markers.iter().map(|&index| self.inheritance[index]).collect(),
            sexes: self.sexes.clone(),
            a: try_filled(f32::NAN, cells)?,
            b: try_filled(f32::NAN, cells)?,
            signal_to_noise: try_filled(f32::NAN, if self.channels == 4 { cells } else { 0 })?,
            known: try_filled(NO_CALL, if self.assay.known.is_empty() { 0 } else { cells })?,
            saved: Vec::new(),
        };
        for (row, (&index, raw)) in markers.iter().zip(raw.chunks(self.stride())).enumerate() {
            if let Some(saved) = self.saved {
                let clusters = saved.get(&self.assay.markers[index].name).map(|own| own.1);
                out.saved.push(clusters.unwrap_or_default());
                if clusters.is_none() {
                    continue;
                }
            }
            let (start, kind) = (row * samples, self.inheritance[index]);
            let normalised = out.a[start..].iter_mut().zip(&mut out.b[start..]);
            let points = raw.iter().zip(&raw[samples..]).zip(normalised);
            for ((correction, &sex), ((&a, &b), to)) in
                self.corrections.iter().zip(&self.sexes).zip(points)
            {
                if kind.copies(sex) > 0 {
                    [*to.0, *to.1] = correction.apply(a, b);
                }
            }
            for (sample, ratio) in
                out.signal_to_noise.iter_mut().skip(start).take(samples).enumerate()
            {
                let [a, b, c, d] =
                    [0, 1, 2, 3].map(|channel| raw[channel * samples + sample].max(0.0));
                *ratio = (a + b) / (c + d);
            }
            let known = &self.assay.known
                [self.assay.known.partition_point(|own| (own.0 as usize) < index)..];
            for &(_, sample, copies) in known.iter().take_while(|own| own.0 as usize == index) {
                if copies != 1 || kind.copies(self.sexes[sample as usize]) == 2 {
                    out.known[start + sample as usize] = copies as i8;
                }
            }
        }
        Ok(out)
    }

    /// Screens, normalises and clusters some markers.
    fn cluster(
        &self,
        markers: &[usize],
        raw: &mut [f32],
        trained: &dyn TrainedCaller,
        context: &Context,
    ) -> Result<(Signals, Posteriors, Screened)> {
        let mut screened = self.screen.raw(markers, self.sexes.len(), raw);
        let mut signals = self.signals(markers, raw)?;
        self.screen.normalised(&mut signals, &mut screened);
        let mut posteriors = Posteriors::missing(markers.len(), self.sexes.len())?;
        trained.call(&signals, &mut posteriors, context)?;
        Ok((signals, posteriors, screened))
    }

    fn check_relatives(
        &self,
        cohort: &mut Cohort,
        source: &dyn IntensitySource,
        trained: &dyn TrainedCaller,
        context: &Context,
    ) -> Result<Vec<Relatives>> {
        if !cohort.has_relatives() {
            return Ok(Vec::new());
        }
        let (markers, part) =
            (self.spread(Inheritance::Diploid, CHECKED_MARKERS), self.part_markers());
        let mut raw = self.read(source, &markers)?;
        let parts = markers.chunks(part).zip(raw.chunks_mut(part * self.stride()));
        let clear = context.map_each(parts, |(markers, raw)| {
            Ok(genotypes(&self.cluster(markers, raw, trained, context)?.1, 0.0, CLEAR_RATIO))
        })?;
        Ok(cohort.check_relatives(&clear.concat(), self.assay, context))
    }
}
