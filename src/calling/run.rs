//! One batch of arrays from signals to calls.

use super::{
    CallSink, Called, ClusterFile, GenotypeCaller, Inheritance, NO_CALL, Posteriors, SampleQuality,
    Setting, Signals, Summary, TrainedCaller, chromosomes,
    normalise::{self, Correction},
    quality::Tally,
    sex,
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

/// The points in a block of the default size, and in the part of it that one thread takes.
const BLOCK_POINTS: usize = 1 << 18;
const PART_POINTS: usize = 1 << 15;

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
}

/// Calls every marker of `batch`, and hands the calls to each of `sinks`.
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
    };
    let unsaved = saved.map_or(Ok(0), |saved| saved.check_against(assay, caller))?;

    context.stage("learning", 0);
    let (standard, mut training) = preparer.normalise(source, context)?;
    let inferred = sex::infer(&training);
    let settled =
        |(&given, &inferred): (&Sex, &Sex)| if given == Sex::Unknown { inferred } else { given };
    preparer.sexes = assay.sexes.iter().zip(&inferred).map(settled).collect();
    training.sexes.clone_from(&preparer.sexes);
    let trained =
        caller.learn(&training, saved.map_or(&[], |saved| &saved.state), params, context)?;
    drop(training);
    for sample in trained.failed_samples().into_iter().filter(|&sample| sample < samples) {
        preparer.corrections[sample].failed = true;
    }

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
        params,
        standard,
        scales,
        state: trained.state(),
        ratios: options.baf_lrr,
        simd: context.simd(),
    };
    sinks.iter_mut().try_for_each(|sink| sink.begin(&setting))?;

    let part_markers =
        (PART_POINTS / samples).next_multiple_of(16).max(if samples < 1 << 14 { 64 } else { 16 });
    let block_markers = match options.block_markers {
        0 => part_markers * (BLOCK_POINTS / (part_markers * samples)).max(2 * context.threads()),
        given => given,
    };
    let mut tallies = vec![Tally::default(); samples];
    context.stage("calling", order.len() as u64);
    for block in order.chunks(block_markers) {
        let raw = preparer.read(source, block)?;
        let parts = block.chunks(part_markers).zip(raw.chunks(part_markers * preparer.stride()));
        let called = context.map_each(parts, |(markers, raw)| {
            let called = preparer.call(markers, raw, &*trained, context)?;
            context.advance(markers.len() as u64)?;
            Ok((Tally::of_samples(&called), called))
        })?;
        let (own, called): (Vec<_>, Vec<_>) = called.into_iter().unzip();
        own.iter()
            .for_each(|own| tallies.iter_mut().zip(own).for_each(|(total, own)| total.add(own)));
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
    let summary = Summary::new(order.len(), unsaved, (0..samples).map(quality).collect(), &tallies);
    summary.warn(
        preparer.inheritance.iter().any(|kind| [Inheritance::X, Inheritance::Y].contains(kind)),
        context,
    );
    Ok(summary)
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
        let count = all.len().min(most);
        (0..count).map(|rank| all[rank * all.len() / count]).collect()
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
        let raw = self.read(source, &markers)?;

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
            for (sample, (correction, (a, b))) in
                self.corrections.iter().zip(normalised).enumerate()
            {
                if kind.copies(self.sexes[sample]) > 0 {
                    [*a, *b] = correction.apply(raw[sample], raw[samples + sample]);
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

    fn call<'a>(
        &self,
        markers: &[usize],
        raw: &'a [f32],
        trained: &dyn TrainedCaller,
        context: &Context,
    ) -> Result<Called<'a>> {
        let signals = self.signals(markers, raw)?;
        let mut posteriors = Posteriors::missing(markers.len(), self.sexes.len())?;
        trained.call(&signals, &mut posteriors, context)?;
        let least = trained.min_confidence();
        let genotype = |(&[aa, ab, bb], &confidence): (&[f32; 3], &f32)| {
            let likeliest = if aa >= ab.max(bb) { 0 } else { 1 + i8::from(bb > ab) };
            if confidence >= least && !aa.is_nan() { likeliest } else { NO_CALL }
        };
        let genotypes =
            posteriors.probabilities.iter().zip(&posteriors.confidence).map(genotype).collect();
        Ok(Called { signals, posteriors, genotypes, raw })
    }
}
