//! The cluster plot of a marker, as SVG.

use plotters::prelude::*;

use super::chart;
use crate::{
    Context, Error, Result,
    calling::{CallSink, Called, Cluster, GENOTYPE_NAMES, Setting},
    data::Assay,
};

/// NC, AA, AB and BB.
const COLOURS: [RGBColor; 4] =
    [chart::COLOURS[6], chart::COLOURS[1], chart::COLOURS[2], chart::COLOURS[0]];

/// The outline of a cluster lies this many standard deviations from its mean.
const OUTLINE: f32 = 2.5;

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
                    let mut svg = String::new();
                    draw(&mut svg, setting, part, row, context).map_err(Error::input)?;
                    self.drawn.push((marker, svg));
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

fn draw(
    svg: &mut String,
    setting: &Setting,
    called: &Called,
    row: usize,
    context: &Context,
) -> std::result::Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let (axes, [a, b]) = (setting.caller.axes(), called.signals.row(row));
    let points =
        axes.project(a, b, context.simd()).into_iter().zip(&called.genotypes[called.cells(row)]);
    let points: Vec<_> = points
        .filter(|([x, _], _)| x.is_finite())
        .map(|([x, y], &genotype)| ((x, y), (genotype + 1) as usize))
        .collect();
    let clusters = &called.posteriors.clusters[row];
    let range = |axis: usize| {
        let means = clusters.present().map(|own| own.1.mean[axis]);
        let values = points.iter().map(|((x, y), _)| [*x, *y][axis]).chain(means);
        let (low, high) =
            values.fold((0.0_f32, 0.5_f32), |(low, high), value| (low.min(value), high.max(value)));
        low - 0.12 * (high - low)..high + 0.12 * (high - low)
    };

    let area = SVGBackend::with_string(svg, (640, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let name = &setting.assay.markers[called.signals.markers[row]].name;
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("{name} ({})", setting.caller.name()), ("sans-serif", 22))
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
    let (radius, opacity) = if points.len() > 500 { (2, 0.5) } else { (3, 0.75) };
    for class in [1, 2, 3, 0] {
        let (style, own) =
            (COLOURS[class].mix(opacity).filled(), points.iter().filter(|point| point.1 == class));
        chart
            .draw_series(own.clone().map(|point| Circle::new(point.0, radius, style)))?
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
