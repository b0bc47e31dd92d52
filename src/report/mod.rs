//! Plots as SVG, and the HTML reports that gather them.

mod chart;
pub mod clusters;
mod evaluation;
mod html;
mod roc;

pub use evaluation::evaluation_report;
pub use roc::roc_svg;
