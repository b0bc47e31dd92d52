//! `per-sample`: one mixture over all markers of each sample, the idea of GenoSNP as Li et al.
//! (2012) describe it.
//!
//! It needs no other sample, and cannot follow a marker whose clusters are shifted. The Student-t
//! clusters and their axes are ours. Here a lane is a sample and a point is a marker.

use fearless_simd::{Level, dispatch};

use super::{
    Axes, Cluster, GenotypeCaller, Inheritance, LEAST_POSTERIOR, Posteriors, Signals,
    TrainedCaller,
    kernel::{Mixtures, Points, Shape},
    lanes::{LANES, Lanes, each},
    m3::{MIN_CONFIDENCE, maximise},
    threshold,
};
use crate::{Context, Parameter, Params, Result};

/// The caller that treats each sample alone.
pub struct PerSample;

struct Trained {
    /// For each sixteen samples.
    mixtures: Vec<Mixtures>,
}

fn points(
    signals: &Signals,
    group: usize,
    rows: impl Iterator<Item = usize>,
    simd: Level,
) -> Points {
    let samples = signals.samples();
    let mut points = Vec::with_capacity(rows.size_hint().0);
    dispatch!(simd, simd => for row in rows {
        let cells = each!(|lane| row * samples + (group * LANES + lane).min(samples - 1));
        points.push(signals.point(cells, row, Axes::LogRatio, simd));
    });
    Points { simd, shape: Shape::Student, by_ploidy: [points, Vec::new()] }
}

impl GenotypeCaller for PerSample {
    fn name(&self) -> &str {
        "per-sample"
    }

    fn summary(&self) -> &str {
        "one mixture over all markers of each sample"
    }

    fn parameters(&self) -> Vec<Parameter> {
        threshold(MIN_CONFIDENCE, LEAST_POSTERIOR)
    }

    fn axes(&self) -> Axes {
        Axes::LogRatio
    }

    fn learn(
        &self,
        training: &Signals,
        _: &[u8],
        _: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        let places = training.typical_places(Axes::LogRatio, context.simd());
        let width = 0.08 * (places[2][0] - places[0][0]);
        let covariance = [width * width, 0.0, 0.2].map(Lanes::from);
        let cluster = |place: [f32; 2]| Cluster {
            mean: place.map(Lanes::from),
            covariance,
            weight: 0.33.into(),
        };
        let start = Mixtures::for_both_ploidies(places.map(cluster), 0.001.into());
        let rows: Vec<_> = (0..training.markers.len())
            .filter(|&row| training.inheritance[row] == Inheritance::Diploid)
            .collect();
        // A few markers cannot show a sample's clusters, so it keeps those of the batch.
        let steps = if rows.len() < 30 { 0 } else { 20 };
        let mixtures = context.map(training.samples().div_ceil(LANES), |group| {
            Ok(points(training, group, rows.iter().copied(), context.simd())
                .converge(start, steps, 1e-3, maximise))
        })?;
        Ok(Box::new(Trained { mixtures }))
    }
}

impl TrainedCaller for Trained {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        for (group, (mixtures, sexes)) in
            self.mixtures.iter().zip(block.sexes.chunks(LANES)).enumerate()
        {
            let points = points(block, group, 0..block.markers.len(), context.simd());
            for (row, ((_, point), own)) in
                points.iter().zip(points.posteriors(mixtures)).enumerate()
            {
                for (lane, &sex) in
                    sexes.iter().enumerate().filter(|(lane, _)| point.present >> lane & 1 == 1)
                {
                    let haploid = block.inheritance[row].copies(sex) == 1;
                    out.set(
                        row * block.samples() + group * LANES + lane,
                        own.map(|k| k.0[lane]),
                        haploid,
                    );
                }
            }
        }
        Ok(())
    }

    fn min_confidence(&self) -> f32 {
        MIN_CONFIDENCE as f32
    }
}
