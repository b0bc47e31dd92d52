//! Posteriors of the copying model for many haplotypes at a few tags, which is a search's inner loop.

use std::ops::Range;

use super::patterns::Patterns;
use crate::{
    Context, Result,
    data::Window,
    haplotype::{
        Observed,
        li_stephens::{
            LiStephens,
            batch::{BatchStates, BatchTrack, Scratch},
            carriers::MinorAlleles,
            kernel::{self, Group},
        },
    },
};

/// A copying model's rates and templates along a window.
pub struct Copying {
    /// The expected switches up to each site.
    pub places: Vec<f64>,
    minor_alleles: MinorAlleles,
    mismatch: f32,
}

impl Copying {
    pub fn new(model: &LiStephens, window: &Window) -> Result<Self> {
        Ok(Self {
            places: model.places(window.positions_cm.iter().copied()),
            minor_alleles: MinorAlleles::new(&window.alleles)?,
            mismatch: model.mismatch() as f32,
        })
    }

    /// Fills one row of `out` for each `observed` haplotype, with the probability of ALT at `sites`.
    pub fn predict(
        &self,
        window: &Window,
        observed: &Observed,
        sites: Range<usize>,
        out: &mut [Group],
        context: &Context,
    ) -> Result<()> {
        let (tags, simd) = (&observed.sites, context.simd());
        let templates = Patterns::new(&window.alleles, tags, None)?;
        let Patterns { class_of, sizes, .. } = &templates;
        let share = 1.0 / class_of.len() as f32;
        let states = BatchStates::new(
            templates.plane(0, tags.len())?,
            sizes.iter().map(|&size| size as f32 * share),
            self.minor_alleles.carriers(class_of, sizes.len(), sites.clone(), simd)?,
        );
        let track = BatchTrack::new(
            &Vec::from_iter(tags.iter().map(|&tag| self.places[tag])),
            sites.clone().map(|site| (tags.partition_point(|&tag| tag <= site), self.places[site])),
            [self.mismatch; 2],
        );
        let (stride, mut scratch) = (sites.len().next_multiple_of(64), Scratch::default());
        for (batch, rows) in kernel::values_mut(out).chunks_mut(16 * stride).enumerate() {
            let present = rows.len() / stride;
            track.predict(simd, &states, (observed, batch), &mut scratch, |site, alt| {
                for (row, &alt) in alt.iter().take(present).enumerate() {
                    rows[row * stride + site] = alt;
                }
            });
        }
        Ok(())
    }
}
