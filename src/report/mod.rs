//! Plots as SVG, and the HTML reports that gather them.

mod chart;
mod evaluation;
mod html;

pub use evaluation::evaluation_report;
