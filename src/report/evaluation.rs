//! The report of `evaluate`.

use super::{
    chart::{Chart, GREY, Series, Style},
    html::Page,
};
use crate::{
    Result,
    model::Rate,
    tagging::{Evaluation, Group, Point},
};

/// The most points on a curve of rates or of p-values.
const CURVE_POINTS: usize = 300;

/// The most chromosomes that get a plot of their tags.
const PLOTTED_CHROMOSOMES: usize = 30;

/// A measure of a point, with what its line is called after the method's name.
type Measure<'a> = (&'a str, Style, &'a dyn Fn(&Point) -> f64);

/// One self-contained HTML page with the plots and tables of an evaluation.
pub fn evaluation_report(evaluation: &Evaluation, rates: &[Rate]) -> Result<String> {
    let mut page = Page::new("How well the tags predict held-out samples");
    let splits = if evaluation.splits == 1 {
        "one set".to_owned()
    } else {
        format!("{} sets", evaluation.splits)
    };
    page.paragraph(&format!("Tags were scored on {splits} of samples that had no part in fitting the model. Every site that varies in the panel counts."));
    if !evaluation.recommendations().is_empty() {
        page.section("Recommended number of tags", "The smallest budget that predicts nearly as well as the best one. Hidden sites were not shown to the selectors, so they stand for variants that the panel lacks.");
        page.table(&evaluation.recommendation_table());
    }

    let against_tags = |y_title: &str, measures: &[Measure]| {
        let lines = evaluation.methods().enumerate().flat_map(|(colour, points)| {
            measures.iter().map(move |(suffix, style, measure)| Series {
                label: format!("{}{suffix}", points[0].method),
                colour,
                style: *style,
                points: points.iter().map(|point| (point.tags as f64, measure(point))).collect(),
            })
        });
        Chart { x_title: "tags", y_title, categories: &[], series: lines.collect() }.svg()
    };
    page.section("Accuracy against tags", "The share of genotypes that are predicted correctly, from the tags with their phase and without it.");
    let phased = |point: &Point| 100.0 * point.phased(Group::ALL).correct_genotypes();
    let unphased = |point: &Point| 100.0 * point.unphased(Group::ALL).correct_genotypes();
    page.figure(&against_tags(
        "correct genotypes (%)",
        &[("", Style::Marked, &phased), (", unphased", Style::Dashed, &unphased)],
    )?);
    page.paragraph("A site is captured when its predicted alleles have r² over 0.8 with the true ones, whether the model predicts them or its best single tag does.");
    let by_model = |point: &Point| 100.0 * point.scores(Group::ALL).captured();
    let by_tag = |point: &Point| 100.0 * point.single_tag(Group::ALL).captured();
    page.figure(&against_tags(
        "sites captured (%)",
        &[("", Style::Marked, &by_model), (", single tag", Style::Dashed, &by_tag)],
    )?);
    page.section("Information against tags", "The entropy of the tags under the model. A tag can add information of its own without predicting other sites.");
    page.figure(&against_tags("bits", &[("", Style::Marked, &Point::bits)])?);

    let largest: Vec<_> = evaluation.methods().filter_map(<[Point]>::last).collect();
    let label = |point: &Point| format!("{}, {} tags", point.method, point.tags);
    page.section("r² by allele frequency", "The squared correlation of dosage with the truth, pooled over the sites of each bin, at the largest budget.");
    let bins: Vec<_> = Group::DISJOINT
        .into_iter()
        .filter(|&bin| largest.iter().any(|point| point.scores(bin).sites() > 0))
        .collect();
    let by_frequency = largest.iter().enumerate().map(|(colour, point)| Series {
        label: label(point),
        colour,
        style: Style::Marked,
        points: (0..).zip(&bins).map(|(x, &bin)| (f64::from(x), point.scores(bin).r2())).collect(),
    });
    let categories: Vec<_> = bins.iter().map(|bin| bin.label()).collect();
    page.figure(
        &Chart {
            x_title: "minor allele frequency in the panel",
            y_title: "r²",
            categories: &categories,
            series: by_frequency.collect(),
        }
        .svg()?,
    );

    page.section("Tags over the recombination rate", "The fitted population-scaled rate, with each method's tags at the largest budget beneath it.");
    for rates in rates.chunk_by(|a, b| a.chrom == b.chrom).take(PLOTTED_CHROMOSOMES) {
        let mut series = vec![Series {
            label: "recombination rate".to_owned(),
            colour: GREY,
            style: Style::Plain,
            points: rate_curve(rates),
        }];
        let peak = series[0].points.iter().map(|point| point.1).fold(f64::MIN_POSITIVE, f64::max);
        series.extend(largest.iter().enumerate().map(|(colour, point)| {
            let here = point.positions.iter().filter(|(chrom, _)| *chrom == rates[0].chrom);
            let points = here
                .map(|&(_, position)| {
                    (f64::from(position) / 1e6, -0.08 * peak * (colour + 1) as f64)
                })
                .collect();
            Series { label: label(point), colour, style: Style::Ticks, points }
        }));
        page.figure(
            &Chart {
                x_title: &format!("position on chromosome {} (Mb)", rates[0].chrom),
                y_title: "ρ per kb",
                categories: &[],
                series,
            }
            .svg()?,
        );
    }

    if evaluation.fisher_table().rows() > 0 {
        page.section("Fisher's exact test", "Each non-tag is tested against its prediction, and against the tags alone by 1,000 permutations, which cannot give a p-value below 0.001. Higher is stronger evidence.");
        let curves = largest.iter().enumerate().flat_map(|(colour, point)| {
            point
                .p_values()
                .into_iter()
                .zip([("", Style::Plain), (", tags alone", Style::Dashed)])
                .map(move |(sorted, (suffix, style))| {
                    let picked =
                        (0..sorted.len()).step_by(sorted.len().div_ceil(CURVE_POINTS).max(1));
                    let points = picked
                        .map(|rank| {
                            (100.0 * rank as f64 / sorted.len() as f64, -libm::log10(sorted[rank]))
                        })
                        .collect();
                    Series { label: format!("{}{suffix}", point.method), colour, style, points }
                })
        });
        page.figure(
            &Chart {
                x_title: "non-tags, from the smallest p-value (%)",
                y_title: "−log₁₀ p",
                categories: &[],
                series: curves.collect(),
            }
            .svg()?,
        );
        page.table(&evaluation.fisher_table());
    }
    page.section("All sites", "Standard errors (se) are over the sets of held-out samples. Single means prediction by the best single tag.");
    page.table(&evaluation.summary_table());
    page.section(
        "By allele frequency",
        "The same measures in bins of minor allele frequency in the panel.",
    );
    page.table(&evaluation.table());
    page.section(
        "Rare sites",
        "Non-tags by the number of the panel's haplotypes that have the minor allele.",
    );
    page.table(&evaluation.rare_table());
    Ok(page.finish())
}

/// The mean rate per kb in equal steps along a chromosome, against Mb.
fn rate_curve(rates: &[Rate]) -> Vec<(f64, f64)> {
    let (start, end) = (f64::from(rates[0].start_bp), f64::from(rates[rates.len() - 1].end_bp));
    let step = (end - start) / CURVE_POINTS as f64;
    let mut totals = [0.0; CURVE_POINTS];
    for rate in rates {
        let [from, to] =
            [rate.start_bp, rate.end_bp].map(|position| (f64::from(position) - start) / step);
        for (bin, total) in
            totals.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize)
        {
            *total += rate.rho_per_kb * (to.min(bin as f64 + 1.0) - from.max(bin as f64));
        }
    }
    (0..)
        .zip(totals)
        .map(|(bin, total)| ((start + (f64::from(bin) + 0.5) * step) / 1e6, total))
        .collect()
}
