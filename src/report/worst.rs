//! Keeps the worst markers of a run, to draw their clusters.

use super::clusters::Drawing;
use crate::{
    Context, Result,
    calling::{CallSink, Called, MarkerQuality, MarkerStatus, Setting},
};

/// The markers that are drawn for each way of being bad.
const KEPT: usize = 6;

/// A way of being bad: its heading, how bad a marker is if at all, and the words that say so.
struct Fault {
    heading: &'static str,
    badness: fn(&MarkerQuality) -> Option<f64>,
    caption: fn(&MarkerQuality) -> String,
}

fn errors(own: &MarkerQuality) -> u32 {
    own.mendelian_errors + own.replicate_errors
}

const FAULTS: [Fault; 3] = [
    Fault {
        heading: "The converted markers with the lowest marker confidence.",
        badness: |own| Some(-f64::from(own.confidence)),
        caption: |own| format!("confidence {:.3}", own.confidence),
    },
    Fault {
        heading: "Those with the most Mendelian and replicate errors.",
        badness: |own| (errors(own) > 0).then(|| errors(own).into()),
        caption: |own| format!("errors {}", errors(own)),
    },
    Fault {
        heading: "Those furthest from Hardy-Weinberg proportions, at p under 0.001.",
        badness: |own| (own.hwe_p() < 1e-3).then(|| -own.hwe_p()),
        caption: |own| format!("p = {:.0e}", own.hwe_p()),
    },
];

/// A sink that keeps the worst markers for [`study_report`](super::study_report).
#[derive(Default)]
pub struct WorstMarkers([Vec<(f64, Drawing)>; 3]);

impl WorstMarkers {
    /// The heading of each kind, with its plots from the worst.
    pub(super) fn plots(&self) -> Result<Vec<(&'static str, Vec<String>)>> {
        let kinds = FAULTS.iter().zip(&self.0).filter(|own| !own.1.is_empty());
        let plots = |kept: &[(f64, Drawing)]| {
            kept.iter().map(|own| own.1.svg((480, 380))).collect::<Result<_>>()
        };
        kinds.map(|(fault, kept)| Ok((fault.heading, plots(kept)?))).collect()
    }
}

impl CallSink for WorstMarkers {
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        for (fault, kept) in FAULTS.iter().zip(&mut self.0) {
            let markers = parts.iter().flat_map(|part| {
                part.quality().iter().enumerate().map(move |(row, own)| (part, row, own))
            });
            for (part, row, own) in markers.filter(|own| own.2.status == MarkerStatus::Converted) {
                let Some(badness) = (fault.badness)(own) else { continue };
                let place = kept.partition_point(|other| other.0 >= badness);
                if place < KEPT {
                    let drawing = Drawing::new(setting, part, row, &(fault.caption)(own), context);
                    kept.insert(place, (badness, drawing));
                    kept.truncate(KEPT);
                }
            }
        }
        Ok(())
    }
}
