//! Line charts with a legend beside them.

use std::ops::Range;

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::{Error, Result};

/// Colours that stay apart under the common kinds of colour blindness (Okabe and Ito), then two more.
pub const COLOURS: [RGBColor; 9] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(130, 130, 130),
    RGBColor(120, 70, 20),
];

// Places in `COLOURS`.
pub const BLUE: usize = 0;
pub const RED: usize = 1;
pub const GREEN: usize = 2;
pub const PINK: usize = 3;
pub const ORANGE: usize = 4;
pub const BLACK: usize = 6;
pub const GREY: usize = 7;

const SIZE: (u32, u32) = (860, 340);
const LEGEND_WIDTH: u32 = 220;
const FONT: (&str, u32) = ("sans-serif", 16);

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A line with a dot at each point.
    Marked,
    Plain,
    Dashed,
    /// A short upright stroke at each point.
    Ticks,
    /// A dot of this radius at each point, with no line.
    Dots(u32),
    /// A ring of this radius around each point.
    Rings(u32),
}

pub struct Series {
    pub label: String,
    pub colour: usize,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
}

pub struct Chart<'a> {
    pub x_title: &'a str,
    pub y_title: &'a str,
    /// Names for the whole numbers from 0 along the x axis, in place of the numbers.
    pub categories: &'a [&'a str],
    pub series: Vec<Series>,
}

/// The span of some values, with a margin.
fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let (low, high) =
        (values.clone().fold(f64::INFINITY, f64::min), values.fold(f64::NEG_INFINITY, f64::max));
    let margin = if high > low { 0.04 * (high - low) } else { 0.05 * high.abs().max(1.0) };
    low - margin..high + margin
}

impl Chart<'_> {
    /// The chart as an SVG element, or nothing if no point is finite.
    pub fn svg(self) -> Result<String> {
        self.svg_sized(SIZE, LEGEND_WIDTH)
    }

    /// As [`svg`](Self::svg), in other numbers of pixels. `size` takes in the legend.
    pub fn svg_sized(mut self, size: (u32, u32), legend_width: u32) -> Result<String> {
        self.series.iter_mut().for_each(|series| {
            series.points.retain(|point| point.0.is_finite() && point.1.is_finite())
        });
        self.series.retain(|series| !series.points.is_empty());
        let mut svg = String::new();
        if !self.series.is_empty() {
            self.draw(&mut svg, size, legend_width)
                .map_err(|error| Error::input(format!("cannot draw a plot: {error}")))?;
        }
        Ok(svg)
    }

    fn draw(
        &self,
        svg: &mut String,
        size: (u32, u32),
        legend_width: u32,
    ) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let height = size.1.max(20 * self.series.len() as u32 + 30);
        let root = SVGBackend::with_string(svg, (size.0, height)).into_drawing_area();
        let (plot, legend) = root.split_horizontally(size.0 - legend_width);
        let points = self.series.iter().flat_map(|series| &series.points);
        let (xs, ys) =
            (span(points.clone().map(|point| point.0)), span(points.map(|point| point.1)));
        let mut chart = ChartBuilder::on(&plot)
            .margin(12)
            .x_label_area_size(46)
            .y_label_area_size(64)
            .build_cartesian_2d(xs, ys)?;
        let number = |value: &f64| format!("{}", (value * 1e6).round() / 1e6 + 0.0);
        let category = |x: &f64| {
            self.categories
                .get(x.round() as usize)
                .filter(|_| (x - x.round()).abs() < 1e-6)
                .map_or_else(String::new, |&name| name.to_owned())
        };
        // Rows of ticks lie below zero, where the axis means nothing.
        let has_ticks = self.series.iter().any(|series| series.style == Style::Ticks);
        chart
            .configure_mesh()
            .x_desc(self.x_title)
            .y_desc(self.y_title)
            .x_labels(8)
            .y_labels(6)
            .x_label_formatter(if self.categories.is_empty() { &number } else { &category })
            .y_label_formatter(&|y| if has_ticks && *y < 0.0 { String::new() } else { number(y) })
            .max_light_lines(0)
            .bold_line_style(RGBColor(232, 232, 232))
            .label_style(FONT)
            .draw()?;

        for (row, Series { label, colour, style, points }) in (0..).zip(&self.series) {
            let (colour, y) = (COLOURS[colour % COLOURS.len()], 24 + 20 * row);
            let (stroke, points) = (colour.stroke_width(2), points.iter().copied());
            let tick =
                |point| EmptyElement::at(point) + PathElement::new([(0, -5), (0, 5)], colour);
            match style {
                Style::Marked => {
                    chart.draw_series(LineSeries::new(points, stroke.filled()).point_size(3))?
                }
                Style::Plain => chart.draw_series(LineSeries::new(points, stroke))?,
                Style::Dashed => {
                    chart.draw_series(
                        points
                            .clone()
                            .filter(|_| points.len() < 30)
                            .map(|point| Circle::new(point, 3, colour)),
                    )?;
                    chart.draw_series(DashedLineSeries::new(points, 5, 4, stroke))?
                }
                Style::Ticks => chart.draw_series(points.map(tick))?,
                Style::Dots(radius) => {
                    let mut taken = rustc_hash::FxHashSet::default();
                    let apart: Vec<_> =
                        points.filter(|point| taken.insert(chart.backend_coord(point))).collect();
                    chart.draw_series(
                        apart
                            .into_iter()
                            .map(|point| Circle::new(point, *radius, colour.mix(0.7).filled())),
                    )?
                }
                Style::Rings(radius) => {
                    chart.draw_series(points.map(|point| Circle::new(point, *radius, stroke)))?
                }
            };
            let key: &[[(i32, i32); 2]] = match style {
                Style::Dashed => &[[(0, y), (5, y)], [(9, y), (14, y)], [(18, y), (23, y)]],
                Style::Ticks => &[[(6, y - 5), (6, y + 5)], [(16, y - 5), (16, y + 5)]],
                Style::Dots(_) | Style::Rings(_) => {
                    let filled = matches!(style, Style::Dots(_));
                    legend.draw(&Circle::new((11, y), 5, ShapeStyle { filled, ..stroke }))?;
                    &[]
                }
                _ => &[[(0, y), (23, y)]],
            };
            key.iter().try_for_each(|&ends| legend.draw(&PathElement::new(ends, stroke)))?;
            legend.draw_text(
                label,
                &TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center)),
                (30, y),
            )?;
        }
        Ok(root.present()?)
    }
}
