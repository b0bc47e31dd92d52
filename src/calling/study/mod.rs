//! From calls to a study: its power, the choice of filters, and comparisons of call sets.
//!
//! ```
//! use hapweave::{Context, Params, Registry, calling, jobs};
//!
//! let (registry, context) = (Registry::new(), Context::new());
//! let arrays = calling::simulate(&Params::new().with("markers", 200).parse()?, &context)?;
//! let batch = calling::Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
//! let design = Params::new().with("frequency", 0.01).with("relative_risk", 4);
//! let study = jobs::multifilter(batch, None, &registry, &design, &mut [], &context)?;
//! let applied = jobs::call(batch, &registry, &study.call_params, &mut [], &context)?;
//! assert_eq!(applied.performance.called, study.multifilter.recommended().performance.called);
//! # Ok::<(), hapweave::Error>(())
//! ```

mod agreement;
mod comparison;
mod design;
mod grid;
mod multifilter;
mod proxies;
mod survey;
mod sweep;

pub use agreement::AgreementOptions;
pub use comparison::{Comparison, Concordance};
pub use design::{Design, Losses, power_table};
pub use grid::GridOptions;
pub use multifilter::{Bin, ChoiceOptions, Evidence, Multifilter, Outcome};
pub use survey::{Survey, Surveyor};
pub use sweep::Sweep;

use super::Summary;
use crate::{Params, Table};

/// All that `multifilter` finds.
#[non_exhaustive]
pub struct Study {
    /// The name of the caller.
    pub caller: String,
    /// The run under the caller's own threshold, with no filter of markers.
    pub summary: Summary,
    /// The markers, samples and batches of that run.
    pub survey: Survey,
    /// Each filter set.
    pub multifilter: Multifilter,
    /// The parameters with which `call` applies the recommended set to the same clustering.
    pub call_params: Params,
}

impl Study {
    /// The names of the tables.
    pub const TABLES: [&str; 10] = [
        "sets",
        "frontier",
        "recommended",
        "bins",
        "samples",
        "markers",
        "batches",
        "relatives",
        "concordance",
        "hardy_weinberg",
    ];

    /// The table that has one of the names in [`TABLES`](Self::TABLES).
    pub fn table(&self, name: &str, assay: &crate::data::Assay) -> Option<Table> {
        let Self { summary, survey, multifilter, .. } = self;
        Some(match name {
            "sets" => multifilter.table(|_| true),
            "frontier" => multifilter.table(|own| own.frontier),
            "recommended" => {
                multifilter.table(|own| own.number == multifilter.recommended().number)
            }
            "bins" => multifilter.bin_table(|own| own.frontier),
            "samples" => survey.sample_table(summary),
            "markers" => super::MarkerQuality::table(&survey.markers, assay),
            "batches" => survey.batch_table(summary),
            "relatives" => summary.relatives_table(),
            "concordance" => survey.concordance_table(&self.caller),
            "hardy_weinberg" => survey.hardy_weinberg_table(&self.caller),
            _ => return None,
        })
    }
}
