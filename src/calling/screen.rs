//! The filters before clustering. A point that one removes is missing to every caller.

use super::{CallOptions, Signals};
use crate::{Context, Result, data::Mask, params::require_within};

/// The least signal to noise of a point with four channels, unless another is set.
const SIGNAL_TO_NOISE: f64 = 2.0;

/// The points that each filter removed before clustering, by the first that did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Screened {
    /// Those that the mask lists.
    pub masked: u64,
    /// Those with a channel at `saturation` or above.
    pub saturated: u64,
    /// Those under `min_signal_to_noise`.
    pub noisy: u64,
    /// Those under `min_intensity`.
    pub dim: u64,
}

impl Screened {
    /// Each count with its name.
    pub fn named(&self) -> [(&'static str, u64); 4] {
        [
            ("masked", self.masked),
            ("saturated", self.saturated),
            ("noisy", self.noisy),
            ("dim", self.dim),
        ]
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.masked += other.masked;
        self.saturated += other.saturated;
        self.noisy += other.noisy;
        self.dim += other.dim;
    }
}

pub(super) struct Screen<'a> {
    mask: &'a Mask,
    saturation: Option<f32>,
    signal_to_noise: f32,
    intensity: f32,
}

impl<'a> Screen<'a> {
    pub fn new(
        mask: &'a Mask,
        options: &CallOptions,
        channels: usize,
        context: &Context,
    ) -> Result<Self> {
        let signal_to_noise = options.min_signal_to_noise.unwrap_or(SIGNAL_TO_NOISE);
        require_within("min_signal_to_noise", signal_to_noise, 0.0..=1e6)?;
        require_within("min_intensity", options.min_intensity, 0.0..=1.0)?;
        require_within("saturation", options.saturation, 0.0..=1e15)?;
        if channels == 2 && options.min_signal_to_noise.is_some() {
            context.warn("min_signal_to_noise needs four channels; with two, set min_intensity");
        }
        Ok(Self {
            mask,
            saturation: Some(options.saturation as f32).filter(|&level| level > 0.0),
            signal_to_noise: signal_to_noise as f32,
            intensity: options.min_intensity as f32,
        })
    }

    /// Removes masked and saturated points, which must not reach normalisation either.
    pub fn raw(&self, markers: &[usize], samples: usize, raw: &mut [f32]) -> Screened {
        let mut removed = Screened::default();
        let stride = raw.len() / markers.len().max(1);
        for (&marker, row) in markers.iter().zip(raw.chunks_mut(stride.max(1))) {
            let (a, rest) = row.split_at_mut(samples);
            for sample in self.mask.samples_at(marker, samples) {
                removed.masked += u64::from(!(a[sample] + rest[sample]).is_nan());
                (a[sample], rest[sample]) = (f32::NAN, f32::NAN);
            }
            let Some(level) = self.saturation else { continue };
            for (a, b) in a.iter_mut().zip(rest).filter(|(a, b)| a.max(**b) >= level) {
                removed.saturated += 1;
                (*a, *b) = (f32::NAN, f32::NAN);
            }
        }
        removed
    }

    /// Removes weak points. It must follow the inference of sex, which reads the weak signal of
    /// females on Y.
    pub fn normalised(&self, signals: &mut Signals, removed: &mut Screened) {
        if signals.signal_to_noise.is_empty() && self.intensity == 0.0 {
            return;
        }
        let points = signals.a.iter_mut().zip(&mut signals.b).enumerate();
        for (cell, (a, b)) in points.filter(|(_, (a, _))| !a.is_nan()) {
            if signals.signal_to_noise.get(cell).is_some_and(|&own| own < self.signal_to_noise) {
                removed.noisy += 1;
            } else if *a + *b < self.intensity {
                removed.dim += 1;
            } else {
                continue;
            }
            (*a, *b) = (f32::NAN, f32::NAN);
        }
    }
}
