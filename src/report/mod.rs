//! Plots as SVG, and the HTML reports that gather them.

mod chart;
mod evaluation;
mod html;
mod roc;

pub use evaluation::evaluation_report;
pub use roc::roc_svg;
