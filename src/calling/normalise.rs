//! Brings every sample to one scale, whether its signals are raw or already normalised.
//!
//! A sample's scale is the median of its total signal over each marker's usual level, which does
//! not depend on its genotypes or on which markers it has. Each channel then loses a background,
//! half its 5% quantile, and is divided by a gain, its median in homozygotes. Those four numbers are the
//! batch's unless the sample's own differ from them by more than chance, so that a panel of few
//! markers gains no noise, and one sample is treated alone as it is among others.

use std::iter::zip;

use super::{median, quantile};
use crate::{Context, Result};

/// With fewer markers, or homozygotes of each kind, a sample is taken to be like the batch.
const LEAST_POINTS: usize = 10;

/// A sample has failed if it follows the markers' levels this many times worse than is usual.
const FAILED_SPREAD: f32 = 3.0;

/// What the samples of a batch are brought to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Standard {
    /// The usual total signal, in the units of the input.
    pub scale: f32,
    /// The backgrounds of A and B, then their gains, as shares of the scale.
    pub channels: [f32; 4],
    /// The usual interquartile range of a sample's total signal over the markers' levels.
    pub spread: f32,
}

/// The correction of one sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Correction {
    pub scale: f32,
    /// Whether it has next to no points, or they do not follow the markers' levels.
    pub failed: bool,
    background: [f32; 2],
    factor: [f32; 2],
}

/// The signals of a point with negative ones raised to 0, unless the point is missing.
#[inline]
pub(super) fn usable(a: f32, b: f32) -> Option<[f32; 2]> {
    (a.is_finite() && b.is_finite() && (a > 0.0 || b > 0.0)).then(|| [a.max(0.0), b.max(0.0)])
}

impl Correction {
    /// NaN for a missing point.
    #[inline]
    pub fn apply(&self, a: f32, b: f32) -> [f32; 2] {
        // The cap keeps squares of absurd signals finite; they are outliers either way.
        let corrected = |value: f32, channel: usize| {
            ((value - self.background[channel]) * self.factor[channel]).clamp(0.0, 1e3)
        };
        usable(a, b)
            .filter(|_| !self.failed)
            .map_or([f32::NAN; 2], |[a, b]| [corrected(a, 0), corrected(b, 1)])
    }
}

/// A marker's usual total signal, as a share of the samples' scales; NaN if it has no point.
pub(super) fn level([a, b]: [&[f32]; 2], scales: impl Iterator<Item = f32>) -> f32 {
    median(
        a.iter()
            .zip(b)
            .zip(scales)
            .filter_map(|((&a, &b), scale)| usable(a, b).map(|[a, b]| (a + b) / scale)),
    )
}

/// What one sample says of itself. Each estimate comes with its standard error.
struct Measured {
    points: usize,
    scale: f32,
    spread: f32,
    channels: [Option<(f32, f32)>; 4],
}

/// Finds each sample's correction from `rows`, the raw channels of some markers. `saved` has the
/// standard and the markers' levels from an earlier batch.
pub(super) fn learn(
    rows: &[[&[f32]; 2]],
    samples: usize,
    saved: Option<(Standard, Vec<f32>)>,
    context: &Context,
) -> Result<(Standard, Vec<Correction>)> {
    let column = |sample: usize| rows.iter().map(move |[a, b]| usable(a[sample], b[sample]));
    let (standard, levels) = match saved {
        Some((standard, levels)) => (Some(standard), levels),
        None => {
            let mut rough = context
                .map(samples, |sample| Ok(median(column(sample).flatten().map(|[a, b]| a + b))))?;
            if rows.len() < LEAST_POINTS {
                let common = median(rough.iter().copied());
                rough.fill(common);
            }
            (None, context.map(rows.len(), |row| Ok(level(rows[row], rough.iter().copied())))?)
        }
    };
    let measured = context.map(samples, |sample| {
        let room = || Vec::with_capacity(rows.len());
        let mut own = (room(), room(), room());
        own.extend(zip(column(sample), &levels).filter_map(|(point, &level)| {
            point.filter(|_| level > 0.0).map(|[a, b]| (a, b, level))
        }));
        Ok(measure([own.0, own.1], &own.2))
    })?;
    let usual = |value: &dyn Fn(&Measured) -> Option<f32>, default: f32| {
        let values: Vec<_> = measured.iter().filter_map(value).collect();
        if 4 * values.len() > samples { median(values.into_iter()) } else { default }
    };
    let standard = standard.unwrap_or_else(|| Standard {
        scale: Some(median(measured.iter().map(|own| own.scale)))
            .filter(|scale| scale.is_normal())
            .unwrap_or(1.0),
        channels: [0, 1, 2, 3]
            .map(|index| usual(&|own| Some(own.channels[index]?.0), [0.0, 0.0, 1.0, 1.0][index])),
        spread: usual(&|own| (own.points >= LEAST_POINTS).then_some(own.spread), 1.0),
    });
    let markers = levels.iter().filter(|&&level| level > 0.0).count();
    let correct = |own: &Measured| {
        let enough = own.points >= LEAST_POINTS && own.scale.is_normal();
        let scale = if enough { own.scale } else { standard.scale };
        let [low_a, low_b, gain_a, gain_b] = [0, 1, 2, 3].map(|index| {
            let usual = standard.channels[index];
            let (value, error) = own.channels[index].unwrap_or((usual, 0.0));
            let chance = 2.0 * error * error / ((value - usual) * (value - usual)).max(1e-12);
            usual + (value - usual) * (1.0 - chance).max(0.0)
        });
        let unlike = own.points >= 3 * LEAST_POINTS
            && own.spread > (FAILED_SPREAD * standard.spread).max(0.3);
        Correction {
            scale,
            failed: unlike || (markers >= LEAST_POINTS && 10 * own.points < markers && !enough),
            background: [low_a * scale, low_b * scale],
            factor: [gain_a, gain_b].map(|gain| 1.0 / (gain * scale)),
        }
    };
    Ok((standard, measured.iter().map(correct).collect()))
}

/// The median, and the interquartile range.
fn middle(values: &mut [f32]) -> (f32, f32) {
    let middle = quantile(values, 0.5);
    if values.len() < 4 {
        return (middle, 0.0);
    }
    let (lower, upper) = values.split_at_mut(values.len() / 2);
    (middle, quantile(upper, 0.5) - quantile(lower, 0.5))
}

/// The total signal of each point over its marker's level, with each channel divided by its gain.
fn totals([a, b]: &[Vec<f32>; 2], levels: &[f32], [of_a, of_b]: [f32; 2]) -> Vec<f32> {
    a.iter().zip(b).zip(levels).map(|((a, b), level)| (a / of_a + b / of_b) / level).collect()
}

/// `signals` has the sample's two channels, and `levels` the level of each of their markers.
fn measure(mut signals: [Vec<f32>; 2], levels: &[f32]) -> Measured {
    let points = levels.len();
    let (scale, range) = middle(&mut totals(&signals, levels, [1.0; 2]));
    let mut own = Measured { points, scale, spread: range / scale, channels: [None; 4] };
    signals.iter_mut().for_each(|own| own.iter_mut().for_each(|value| *value /= scale));
    // Without both homozygotes a channel's floor is not its background, nor its top its gain.
    let seen = |channel: usize| {
        let both = signals[channel].iter().zip(&signals[1 - channel]);
        let count = both.filter(|&(&own, other)| own > (1.5 * other).max(0.15)).count();
        count >= LEAST_POINTS.max(points / 12)
    };
    if !scale.is_normal() || !seen(0) || !seen(1) {
        return own;
    }
    let backgrounds = signals.clone().map(|mut values| {
        let high = quantile(&mut values, 0.1);
        let (background, range) = middle(&mut values[..points / 10 + 1]);
        (background / 2.0, 2.0 * range.max(high - background) / (points as f32).sqrt())
    });
    let above = [0, 1].map(|channel| {
        Vec::from_iter(signals[channel].iter().map(|own| (own - backgrounds[channel].0).max(0.0)))
    });
    let relative = above.each_ref().map(|own| Vec::from_iter(zip(own, levels).map(|(a, b)| a / b)));
    let (mut gains, mut values) = ([(1.0, 0.0); 2], vec![0.0; points]);
    for _ in 0..2 {
        let balance = gains.map(|own| own.0);
        for (channel, other) in [(0, 1), (1, 0)] {
            let leads = |(a, b): (&f32, &f32)| a / balance[channel] > 2.5 * b / balance[other];
            let homozygous = Vec::from_iter(zip(&above[channel], &above[other]).map(leads));
            // Without branches: whether a point is homozygous is hard to predict.
            let mut count = 0;
            for (&value, homozygous) in zip(&relative[channel], homozygous) {
                values[count] = value;
                count += usize::from(homozygous);
            }
            if count < LEAST_POINTS {
                return own;
            }
            let (gain, range) = middle(&mut values[..count]);
            gains[channel] = (gain, range / (count as f32).sqrt());
        }
    }
    // Unequal channels make the total follow the genotype, which is no sign of failure.
    let (total, range) = middle(&mut totals(&signals, levels, gains.map(|own| own.0)));
    own.spread = own.spread.min(range / total);
    own.channels = [backgrounds[0], backgrounds[1], gains[0], gains[1]].map(Some);
    own
}
