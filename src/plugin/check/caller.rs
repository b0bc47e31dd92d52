//! The contract of a genotype caller.

use ndarray::Axis;

use super::{Checks, refused, require};
use crate::{
    Context, Params, Result,
    calling::{
        self, Batch, CallSink, Calls, ClusterFile, ClusterSaver, Clusters, GenotypeCaller,
        Simulated,
    },
    data::{Assay, Marker},
};

/// The least share of right calls on clean, well-separated clusters.
const LEAST_RIGHT: f64 = 0.9;

/// The bits of each number, since NaN marks a missing point.
fn bits(calls: &Calls) -> Vec<u32> {
    let matrices = calls.probabilities().into_iter().chain([calls.confidence()]);
    matrices.flatten().map(|value| value.to_bits()).collect()
}

fn require_right(calls: &Calls, arrays: &Simulated) -> Result<()> {
    let pairs = calls.genotypes().into_iter().zip(&arrays.genotypes);
    let share =
        pairs.filter(|(own, truth)| own == truth).count() as f64 / arrays.genotypes.len() as f64;
    require(share >= LEAST_RIGHT, format_args!("only {:.1}% of the calls are right", 100.0 * share))
}

/// Calls one sample, from which no cluster could be fitted again as it was.
fn applies(
    caller: &dyn GenotypeCaller,
    saved: &ClusterFile,
    arrays: &Simulated,
    params: &Params,
    context: &Context,
) -> Result<()> {
    let assay = Assay::new(arrays.assay.markers.clone(), vec!["later".into()]);
    let source: Vec<_> =
        arrays.channels.iter().map(|own| own.slice_axis(Axis(1), (5..6).into())).collect();
    let (batch, mut calls) =
        (Batch { assay: &assay, source: &source, saved: Some(saved) }, Calls::default());
    calling::call(batch, caller, &Default::default(), params, &mut [&mut calls], context)?;
    let moved = |(marker, found): &(&Marker, &Clusters)| {
        let earlier = saved.clusters(&marker.name).unwrap_or_default();
        let mut pairs = found.by_ploidy.as_flattened().iter().zip(earlier.by_ploidy.as_flattened());
        pairs.any(|(found, earlier)| found.weight > 0.0 && found.mean != earlier.mean)
    };
    let first = assay.markers.iter().zip(calls.clusters()).find(moved);
    first.map_or(Ok(()), |(marker, _)| {
        require(false, format_args!("those of {} moved", marker.name))
    })
}

pub fn check(caller: &dyn GenotypeCaller, checks: &mut Checks) -> Result<()> {
    let (params, context) = (checks.params, checks.context);
    let design = Params::new().with("markers", 160).with("samples", 50).with("x_markers", 0.1);
    let mut arrays = calling::simulate(&design.with("shifted", 0).parse()?, context)?;
    // A missing point, a marker without points, and a point without signal.
    for channel in &mut arrays.channels {
        (channel[[0, 0]], channel[[2, 1]]) = (f32::NAN, 0.0);
        channel.row_mut(1).fill(f32::NAN);
    }
    let arrays = &arrays;
    let call = |saved, block_markers: usize, sink: Option<&mut dyn CallSink>, context: &Context| {
        let (source, mut calls) = (arrays.source(), Calls::default());
        let batch = Batch { assay: &arrays.assay, source: &source, saved };
        let options = Params::new().with("block_markers", block_markers).parse()?;
        let mut sinks: Vec<&mut dyn CallSink> = vec![&mut calls];
        sinks.extend(sink.map(|sink| sink as &mut dyn CallSink));
        calling::call(batch, caller, &options, params, &mut sinks, context).map(|_| calls)
    };
    let mut saver = ClusterSaver::new(Vec::new());
    let first = || call(None, 0, Some(&mut saver), context);
    let Some(calls) = checks.run("it calls, and its probabilities are in range", first)? else {
        return Ok(());
    };
    let expected = bits(&calls);
    checks.run("clean arrays are called rightly", || require_right(&calls, arrays))?;
    checks.run("other markers change nothing", || {
        require(bits(&call(None, 7, None, context)?) == expected, "the results differ")
    })?;
    let mut file = Vec::new();
    saver.save(&mut file)?;
    let (saved, mut shortened) = (ClusterFile::open(&file)?, ClusterFile::open(&file)?);
    checks.run("saved clusters call the arrays again", || {
        require_right(&call(Some(&saved), 0, None, context)?, arrays)
    })?;
    checks.run("saved clusters are applied as they are", || {
        applies(caller, &saved, arrays, params, context)
    })?;
    checks.run("a truncated state is refused", || {
        shortened
            .state
            .pop()
            .map_or(Ok(()), |_| refused(applies(caller, &shortened, arrays, params, context)))
    })?;
    checks.repeatable(&expected, |context| Ok(bits(&call(None, 0, None, context)?)))
}
