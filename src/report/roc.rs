//! ROC curves as SVG.

use plotters::prelude::*;

use crate::{Error, ErrorKind, Result, stats::Roc};

/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

/// Corners closer than this along a curve share a pixel.
const RESOLUTION: f64 = 1e-3;

/// Draws named curves over the line of chance, with each area and its interval in the legend.
pub fn roc_svg(curves: &[(String, &Roc)]) -> Result<String> {
    let mut svg = String::new();
    draw(curves, &mut svg).map_err(|error| Error::new(ErrorKind::Io, error))?;
    Ok(svg)
}

fn draw(
    curves: &[(String, &Roc)],
    svg: &mut String,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let page = SVGBackend::with_string(svg, (720, 700)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .margin(20)
        .x_label_area_size(50)
        .y_label_area_size(60)
        .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .label_style(("sans-serif", 16))
        .x_desc("false positive rate")
        .y_desc("true positive rate")
        .draw()?;
    chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], BLACK.mix(0.4)))?;
    for (index, (name, roc)) in curves.iter().enumerate() {
        let width = 2 + 2 * (index / COLOURS.len()) as u32;
        let style = COLOURS[index % COLOURS.len()].stroke_width(width);
        let mut points: Vec<_> = roc.points().iter().map(|point| (point[1], point[2])).collect();
        points.dedup_by(|next, kept| next.0 - kept.0 + next.1 - kept.1 < RESOLUTION);
        let ([low, high], name) = (roc.interval(), name.replace(char::is_control, " "));
        chart
            .draw_series(LineSeries::new(points, style))?
            .label(format!("{name}: AUC {:.3} ({low:.3} to {high:.3})", roc.area()))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .label_font(("sans-serif", 15))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    Ok(page.present()?)
}
