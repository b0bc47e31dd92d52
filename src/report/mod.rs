//! Plots as SVG, and the HTML reports that gather them.

mod chart;
pub mod clusters;
mod evaluation;
mod html;
mod roc;
mod study;
mod worst;

pub use evaluation::evaluation_report;
pub use roc::roc_svg;
pub use study::study_report;
pub use worst::WorstMarkers;
