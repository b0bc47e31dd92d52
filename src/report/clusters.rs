//! The cluster plot of a marker, as SVG.

use plotters::prelude::*;

use super::chart::{self, BLACK, BLUE, GREEN, RED};
use crate::{
    Context, Error, Result,
    calling::{Axes, CallSink, Called, Cluster, Clusters, GENOTYPE_NAMES, Setting},
    data::Assay,
};

/// NC, AA, AB and BB.
const COLOURS: [RGBColor; 4] =
    [chart::COLOURS[BLACK], chart::COLOURS[RED], chart::COLOURS[GREEN], chart::COLOURS[BLUE]];

/// The outline of a cluster lies this many standard deviations from its mean.
const OUTLINE: f32 = 2.5;

/// More points than this are drawn smaller.
const CROWD: usize = 500;

/// A sink that draws the markers that it was asked for.
pub struct ClusterPlots {
    /// In rising order.
    markers: Vec<usize>,
    drawn: Vec<(usize, String)>,
}

impl ClusterPlots {
    /// Fails if `assay` lacks one of the markers.
    pub fn new(assay: &Assay, names: &[String]) -> Result<Self> {
        let mut wanted: rustc_hash::FxHashSet<_> = names.iter().collect();
        let markers = (0..assay.markers.len())
            .filter(|&marker| wanted.remove(&assay.markers[marker].name))
            .collect();
        match names.iter().find(|name| wanted.contains(name)) {
            Some(name) => Err(Error::usage(format!("there is no marker {name} to plot"))),
            None => Ok(Self { markers, drawn: Vec::new() }),
        }
    }

    /// The number of each marker in the assay, with its SVG document.
    pub fn into_plots(self) -> Vec<(usize, String)> {
        self.drawn
    }
}

impl CallSink for ClusterPlots {
    fn write(&mut self, setting: &Setting, parts: &[Called], context: &Context) -> Result<()> {
        for part in parts {
            for (row, &marker) in part.signals.markers.iter().enumerate() {
                if self.markers.binary_search(&marker).is_ok() {
                    let drawing = Drawing::new(setting, part, row, setting.caller.name(), context);
                    self.drawn.push((marker, drawing.svg((640, 480))?));
                }
            }
        }
        Ok(())
    }
}

fn outline(cluster: &Cluster) -> impl Iterator<Item = (f32, f32)> {
    let ([x, y], [xx, xy, yy]) = (cluster.mean, cluster.covariance);
    let (width, lean) = (xx.sqrt(), xy / xx.sqrt());
    let height = (yy - lean * lean).max(0.0).sqrt();
    (0..=48).map(move |step| {
        let (sin, cos) = libm::sincosf(step as f32 * std::f32::consts::TAU / 48.0);
        (x + OUTLINE * width * cos, y + OUTLINE * (lean * cos + height * sin))
    })
}

/// What the plot of one marker shows.
pub(super) struct Drawing {
    caption: String,
    axes: Axes,
    /// Each with its copies of B plus 1.
    points: Vec<((f32, f32), usize)>,
    clusters: Clusters,
}

impl Drawing {
    /// `note` follows the marker's name.
    pub fn new(
        setting: &Setting,
        called: &Called,
        row: usize,
        note: &str,
        context: &Context,
    ) -> Self {
        let (axes, [a, b]) = (setting.caller.axes(), called.signals.row(row));
        let points = axes
            .project(a, b, context.simd())
            .into_iter()
            .zip(&called.genotypes[called.cells(row)]);
        let points = points
            .filter(|([x, _], _)| x.is_finite())
            .map(|([x, y], &genotype)| ((x, y), (genotype + 1) as usize));
        let caption =
            format!("{} ({note})", setting.assay.markers[called.signals.markers[row]].name);
        Self { caption, axes, points: points.collect(), clusters: called.posteriors.clusters[row] }
    }

    pub fn svg(&self, size: (u32, u32)) -> Result<String> {
        let mut svg = String::new();
        draw(&mut svg, self, size).map_err(Error::input)?;
        Ok(svg)
    }
}

fn draw(
    svg: &mut String,
    Drawing { caption, axes, points, clusters }: &Drawing,
    size: (u32, u32),
) -> std::result::Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let range = |axis: usize| {
        let means = clusters.present().map(|own| own.1.mean[axis]);
        let values = points.iter().map(|((x, y), _)| [*x, *y][axis]).chain(means);
        let (low, high) =
            values.fold((0.0_f32, 0.5_f32), |(low, high), value| (low.min(value), high.max(value)));
        // The legend stands to the right of the points.
        low - 0.12 * (high - low)..high + [0.4, 0.12][axis] * (high - low)
    };

    let area = SVGBackend::with_string(svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(caption, ("sans-serif", 22))
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(range(0), range(1))?;
    let [x_name, y_name] = axes.names();
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 15))
        .x_desc(x_name)
        .y_desc(y_name)
        .draw()?;
    let (radius, opacity) = if points.len() > CROWD { (2, 0.5) } else { (3, 0.75) };
    for class in [1, 2, 3, 0] {
        let (style, own) =
            (COLOURS[class].mix(opacity).filled(), points.iter().filter(|point| point.1 == class));
        // Points that would hide each other only make the file large.
        let mut taken = rustc_hash::FxHashSet::default();
        let spot = |(x, y): (i32, i32)| if points.len() > CROWD { (x / 2, y / 2) } else { (x, y) };
        let apart: Vec<_> =
            own.clone().filter(|point| taken.insert(spot(chart.backend_coord(&point.0)))).collect();
        chart
            .draw_series(apart.into_iter().map(|point| Circle::new(point.0, radius, style)))?
            .label(format!("{} {}", GENOTYPE_NAMES[class], own.count()))
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
    }
    for (genotype, cluster) in clusters.present() {
        let class =
            1 + usize::from(genotype.ends_with('B')) + usize::from(genotype.starts_with('B'));
        // A haploid cluster has a fainter line.
        let style = COLOURS[class].mix(if genotype.len() == 1 { 0.4 } else { 1.0 });
        chart.draw_series([PathElement::new(outline(cluster).collect::<Vec<_>>(), style)])?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 15))
        .draw()?;
    area.present()
}
