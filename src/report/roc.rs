//! ROC curves as SVG.

use super::chart::{Chart, GREY, Series, Style};
use crate::{Result, stats::Roc};

/// Corners closer than this along a curve share a pixel.
const RESOLUTION: f64 = 1e-3;

const SIDE: u32 = 560;

/// Draws named curves over the line of chance, with each area and its interval in the legend.
pub fn roc_svg(curves: &[(String, &Roc)]) -> Result<String> {
    let line = |(colour, (name, roc)): (usize, &(String, &Roc))| {
        let mut points: Vec<_> = roc.points().iter().map(|point| (point[1], point[2])).collect();
        points.dedup_by(|next, kept| next.0 - kept.0 + next.1 - kept.1 < RESOLUTION);
        let ([low, high], name) = (roc.interval(), name.replace(char::is_control, " "));
        let label = format!("{name}: AUC {:.3} ({low:.3} to {high:.3})", roc.area());
        Series { label, colour, style: Style::Plain, points }
    };
    let mut series: Vec<_> = curves.iter().enumerate().map(line).collect();
    let points = vec![(0.0, 0.0), (1.0, 1.0)];
    series.push(Series { label: "chance".into(), colour: GREY, style: Style::Dashed, points });
    let letters = series.iter().map(|series| series.label.chars().count()).max().unwrap_or(0);
    let legend_width = 40 + 7 * letters.min(200) as u32;
    Chart { x_title: "false positive rate", y_title: "true positive rate", categories: &[], series }
        .svg_sized((SIDE + legend_width, SIDE), legend_width)
}
