//! The report of `multifilter`.

use super::{
    WorstMarkers,
    chart::{BLACK, BLUE, Chart, GREEN, GREY, ORANGE, PINK, RED, Series, Style},
    html::Page,
};
use crate::{
    Result, Table,
    calling::{
        CHECKED_MARKERS, FilterSet, MarkerQuality, MarkerStatus, SampleQuality, SampleStatus,
        study::{Evidence, Multifilter, Outcome, Study},
    },
    data::{Assay, Sex},
};

/// The most rows of a table. The command line writes them all.
const MOST_ROWS: usize = 15;

/// The points on a curve over markers.
const CURVE_POINTS: usize = 300;

/// The frontier is drawn for sets with this share of the highest conversion and call rate.
const DRAWN_SHARE: f64 = 0.9;

/// One self-contained HTML page on the samples, markers, filter sets and power of a batch.
pub fn study_report(study: &Study, assay: &Assay, worst: &WorstMarkers) -> Result<String> {
    let mut page = Page::new("Genotyping quality, filters and power");
    page.paragraph(&format!(
        "{} markers of {} samples were clustered by {}. A call rate is over the genotypes attempted at converted markers: one for each sample that did not fail and whose sex has the marker.",
        assay.markers.len(),
        assay.samples.len(),
        study.caller
    ));
    let sets = named_sets(study);
    recommendation(&mut page, &study.multifilter, &sets);
    frontier(&mut page, &study.multifilter, &sets)?;
    power(&mut page, &study.multifilter, &sets)?;
    samples(&mut page, study)?;
    sexes(&mut page, study)?;
    batches(&mut page, study);
    markers(&mut page, study, assay)?;
    page.section(
        "Cluster plots of the worst markers",
        "Calls are under the caller's own threshold, and outlines are its clusters.",
    );
    for (heading, plots) in worst.plots()? {
        page.paragraph(heading);
        page.gallery(&plots);
    }
    Ok(page.finish())
}

/// A set that is shown throughout, with its name and colour.
type Named<'a> = (&'static str, usize, &'a Outcome);

fn is_drawn(multifilter: &Multifilter) -> impl Fn(&&Outcome) -> bool + Copy {
    let rates = |own: &Outcome| [own.performance.conversion(), own.performance.call_rate()];
    let best = [0, 1]
        .map(|kind| multifilter.outcomes.iter().map(|own| rates(own)[kind]).fold(0.0, f64::max));
    move |own| (0..2).all(|kind| rates(own)[kind] >= DRAWN_SHARE * best[kind])
}

fn named_sets(study: &Study) -> Vec<Named<'_>> {
    let all = &study.multifilter.outcomes;
    let default =
        FilterSet { min_confidence: Some(study.summary.min_confidence), ..FilterSet::default() };
    let drawn = all.iter().filter(|own| own.frontier).filter(is_drawn(&study.multifilter));
    let sets = [
        ("recommended", RED, Some(study.multifilter.recommended())),
        ("call's default", GREEN, all.iter().find(|own| own.filters == default)),
        ("mildest", ORANGE, all.first()),
        ("most accurate", PINK, drawn.min_by(|a, b| a.error.total_cmp(&b.error))),
    ];
    sets.into_iter().filter_map(|(name, colour, set)| Some((name, colour, set?))).collect()
}

fn series(
    label: &str,
    colour: usize,
    style: Style,
    points: impl Iterator<Item = (f64, f64)>,
) -> Series {
    Series { label: label.to_owned(), colour, style, points: points.collect() }
}

fn plot(page: &mut Page, [x_title, y_title]: [&str; 2], series: Vec<Series>) -> Result<()> {
    page.figure(&Chart { x_title, y_title, categories: &[], series }.svg()?);
    Ok(())
}

/// Shows the first of `rows`, and says how many more there are.
fn some_rows(page: &mut Page, table: &Table, rows: &[usize]) {
    if !rows.is_empty() {
        page.table(&table.select_rows(&rows[..rows.len().min(MOST_ROWS)]));
    }
    if rows.len() > MOST_ROWS {
        page.paragraph(&format!("These are {MOST_ROWS} of {} rows.", rows.len()));
    }
}

fn recommendation(page: &mut Page, multifilter: &Multifilter, sets: &[Named]) {
    let design = &multifilter.design;
    page.section("Recommended filters", &format!(
        "The study has {} cases and {} controls, and seeks an allele of frequency {} and relative risk {} at p < {:.1e}. With perfect genotyping its power is {:.2}%. Power below is the mean over all markers.",
        design.cases,
        design.controls,
        design.frequency,
        design.relative_risk,
        design.level(),
        100.0 * multifilter.test().power(1.0)
    ));
    type Measure = (&'static str, fn(&Outcome) -> f64);
    let measures: [Measure; 7] = [
        ("conversion", |own| own.performance.conversion()),
        ("call rate", |own| own.performance.call_rate()),
        ("Mendelian concordance", |own| own.performance.mendelian_concordance()),
        ("replicate concordance", |own| own.performance.replicate_concordance()),
        ("concordance with the truth", |own| own.performance.truth_concordance()),
        ("wrong alleles", |own| own.error),
        ("power", |own| own.power),
    ];
    let measures = || measures.iter().filter(|own| !own.1(sets[0].2).is_nan());
    let keys = sets[0].2.filters.named().map(|own| own.0.to_owned());
    let table = Table::new().text("", keys.chain(measures().map(|own| format!("{} (%)", own.0))));
    page.table(&sets.iter().fold(table, |table, (name, _, set)| {
        let thresholds = set.filters.named().map(|own| own.1.to_string());
        table.text(
            name,
            thresholds.chain(measures().map(|own| format!("{:.3}", 100.0 * own.1(set)))),
        )
    }));
    page.paragraph(match multifilter.evidence {
        Evidence::Truth => "Wrong alleles are measured against the known genotypes.",
        Evidence::Trios => "Wrong alleles are taken as three times the Mendelian discordance. No marker is filtered on it.",
        Evidence::Replicates => "Wrong alleles are measured between replicates, which miss the errors that repeat.",
        Evidence::Probabilities => "Wrong alleles are only those that the caller's probabilities admit. Trios, replicates or known genotypes would measure them.",
    });
}

fn frontier(page: &mut Page, multifilter: &Multifilter, sets: &[Named]) -> Result<()> {
    let drawn = multifilter.outcomes.iter().filter(is_drawn(multifilter));
    page.section("The frontier", &format!(
        "A set is on the frontier if no other is as good in conversion, call rate and accuracy, and better in one. Of {} sets, {} are on it. The plots show the {} within a tenth of the highest conversion and call rate, and the arc joins those that are best on the two axes of a plot.",
        multifilter.outcomes.len(),
        multifilter.outcomes.iter().filter(|own| own.frontier).count(),
        drawn.clone().count()
    ));
    type Axis = (&'static str, fn(&Outcome) -> f64);
    let axes: [Axis; 2] = [
        ("conversion (%)", |own| own.performance.conversion()),
        ("call rate (%)", |own| own.performance.call_rate()),
    ];
    for (title, x) in axes {
        let point = |own: &Outcome| (100.0 * x(own), 100.0 * own.error);
        let class =
            |frontier: bool| drawn.clone().filter(move |own| own.frontier == frontier).map(point);
        let mut arc: Vec<_> = class(true).collect();
        arc.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
        arc.dedup_by(|next, kept| next.1 >= kept.1);
        let mut all = vec![
            series("other sets", GREY, Style::Dots(2), class(false)),
            series("frontier", BLUE, Style::Dots(2), class(true)),
            series("outer arc", BLUE, Style::Plain, arc.into_iter()),
        ];
        // Each ring is smaller than the last, so that sets in one place all show.
        all.extend(sets.iter().zip((6..=12).rev().step_by(2)).map(
            |(&(name, colour, set), radius)| {
                series(name, colour, Style::Rings(radius), std::iter::once(point(set)))
            },
        ));
        plot(page, [title, "wrong alleles (%)"], all)?;
    }
    Ok(())
}

fn power(page: &mut Page, multifilter: &Multifilter, sets: &[Named]) -> Result<()> {
    let design = multifilter.design;
    let perfect = multifilter.test().samples_for(design.target_power, 1.0);
    page.section("Power", &format!(
        "The cases and controls that give {}% power, in bins of marker confidence from the highest. A line ends where its set converts no more markers, and the worst bins are cut off at the top.",
        100.0 * design.target_power
    ));
    let usual = |set: &Named| {
        let largest =
            multifilter.bins(set.2).into_iter().max_by_key(|bin| bin.performance.converted);
        largest.map_or(perfect, |bin| bin.samples_needed)
    };
    let top = 1.25 * sets.iter().map(usual).fold(perfect, f64::max);
    let steps = sets.iter().rev().map(|&(name, colour, set)| {
        let mut end = 0.0;
        let corners = multifilter.bins(set).into_iter().flat_map(|bin| {
            let start = end;
            end += 100.0 * bin.performance.converted as f64 / set.performance.markers as f64;
            [start, end].map(|x| (x, bin.samples_needed.min(top)))
        });
        series(name, colour, Style::Plain, corners)
    });
    let mut lines: Vec<_> = steps.collect();
    lines.push(series(
        "perfect genotyping",
        BLACK,
        Style::Dashed,
        [(0.0, perfect), (100.0, perfect)].into_iter(),
    ));
    plot(page, ["markers, from the most confident (%)", "samples needed"], lines)?;
    page.paragraph("The bins of the recommended set:");
    let starts = multifilter.bins(multifilter.recommended()).into_iter().map(|bin| bin.confidence);
    let bins = multifilter.bin_table(|own| own.number == multifilter.recommended().number);
    // As text, since four decimals would not tell the highest bins apart.
    let table = Table::new().text("marker_confidence_from", starts);
    let rest = bins.without(&["set", "marker_confidence"]);
    page.table(
        &rest
            .columns()
            .iter()
            .fold(table, |table, (name, column)| table.with(name, column.clone())),
    );

    page.paragraph(&format!(
        "Mean power against the relative risk. {}",
        match multifilter.mean_proxy_r2() {
            0.0 => "An unconverted marker counts as lost, since there is too little to judge its neighbours by.".to_owned(),
            r2 => format!("An unconverted marker has the power of its best neighbour, whose mean r² is {r2:.2}."),
        }
    ));
    let tests = (0..=40).filter_map(|step| {
        let mut other = design;
        other.relative_risk = libm::pow(design.relative_risk, 0.4 + f64::from(step) / 40.0);
        Some((other.relative_risk, other.test().ok()?))
    });
    let tests: Vec<_> = tests.collect();
    let curves = sets.iter().rev().map(|&(name, colour, set)| {
        series(
            name,
            colour,
            Style::Plain,
            tests.iter().map(|(risk, test)| (*risk, 100.0 * multifilter.power(set, test))),
        )
    });
    let mut lines: Vec<_> = curves.collect();
    let perfect = tests.iter().map(|(risk, test)| (*risk, 100.0 * test.power(1.0)));
    lines.push(series("perfect genotyping", BLACK, Style::Dashed, perfect));
    plot(page, ["relative risk", "power (%)"], lines)
}

fn samples(page: &mut Page, study: &Study) -> Result<()> {
    let all = &study.summary.samples;
    let count = |status: SampleStatus| all.iter().filter(|own| own.status == status).count();
    page.section("Samples", &format!(
        "From here on, calls are under the caller's own threshold, with no filter of markers. Samples that failed: {}. With a low call rate: {}. A sample's call rate is over the markers that its sex has and at which any sample has a signal. High heterozygosity with a low call rate suggests mixed DNA.",
        count(SampleStatus::Failed),
        count(SampleStatus::LowCallRate)
    ));
    let classes =
        [("samples", BLUE, SampleStatus::Ok), ("low call rate", RED, SampleStatus::LowCallRate)];
    let dots = classes.map(|(name, colour, status)| {
        let own = all.iter().filter(|own| own.status == status);
        series(
            name,
            colour,
            Style::Dots(3),
            own.map(|own| (100.0 * own.call_rate, 100.0 * own.heterozygosity)),
        )
    });
    plot(page, ["call rate (%)", "heterozygosity (%)"], dots.into())?;
    page.paragraph("From the lowest call rate:");
    let mut rows: Vec<_> = (0..all.len()).collect();
    rows.sort_by(|&a, &b| all[a].call_rate.max(0.0).total_cmp(&all[b].call_rate.max(0.0)));
    some_rows(page, &study.survey.sample_table(&study.summary), &rows);

    let relatives = &study.summary.relatives;
    if !relatives.is_empty() {
        page.paragraph(&format!(
            "Trios and replicates are checked at up to {CHECKED_MARKERS} markers. Those that their genotypes contradict, {} here, are not used to measure errors. Any that have errors follow.",
            relatives.iter().filter(|own| own.suspect).count()
        ));
        let mut rows: Vec<_> =
            (0..relatives.len()).filter(|&row| relatives[row].errors > 0).collect();
        rows.sort_by_key(|&row| std::cmp::Reverse(relatives[row].errors));
        some_rows(page, &study.summary.relatives_table(), &rows);
    }
    Ok(())
}

fn sexes(page: &mut Page, study: &Study) -> Result<()> {
    let all = &study.summary.samples;
    let signals = || (0..all.len()).map(|sample| study.survey.sex_signals(sample));
    let [has_x, has_y] = [0, 1].map(|own| signals().any(|signals| !signals[own].is_nan()));
    if !has_x && !has_y {
        page.section("Sex", "No marker is on X or Y, so sex cannot be checked.");
        return Ok(());
    }
    let conflicts: Vec<_> = (0..all.len()).filter(|&sample| all[sample].sex_conflict()).collect();
    page.section("Sex", &format!(
        "Signals are relative to those of the sample's autosomes, and colours show the given sex. Samples whose signals show the other: {}.",
        conflicts.len()
    ));
    // With one of the chromosomes, the samples are spread along the other axis.
    let class = |name: &str, colour: usize, style: Style, test: fn(&SampleQuality) -> bool| {
        let own = signals().enumerate().filter(|own| test(&all[own.0]));
        let number = |sample: usize| (sample + 1) as f64;
        series(
            name,
            colour,
            style,
            own.map(|(own, [x, y])| {
                (if has_x { x } else { number(own) }, if has_y { y } else { number(own) })
            }),
        )
    };
    let dots = vec![
        class("male", BLUE, Style::Dots(3), |own| own.given_sex == Sex::Male),
        class("female", ORANGE, Style::Dots(3), |own| own.given_sex == Sex::Female),
        class("not given", GREY, Style::Dots(3), |own| own.given_sex == Sex::Unknown),
        class("conflict", RED, Style::Rings(8), SampleQuality::sex_conflict),
    ];
    plot(
        page,
        [
            if has_x { "signal on X" } else { "sample" },
            if has_y { "signal on Y" } else { "sample" },
        ],
        dots,
    )?;
    some_rows(page, &study.survey.sample_table(&study.summary), &conflicts);
    Ok(())
}

fn batches(page: &mut Page, study: &Study) {
    let table = study.survey.batch_table(&study.summary);
    if table.rows() < 2 {
        return page.section("Batches", "The sample table names no batches or plates to compare.");
    }
    page.section("Batches", "At each marker, the founders of each batch are tested against the others of their population. Inflation is the mean χ², which is near 1 without a batch effect. A marker differs at p < 0.0001.");
    page.table(&table);
}

fn markers(page: &mut Page, study: &Study, assay: &Assay) -> Result<()> {
    page.section("Markers", &(study.summary.notes().join("; ") + "."));
    let converted = study.survey.markers.iter().filter(|own| own.status == MarkerStatus::Converted);
    let sorted = |measure: fn(&MarkerQuality) -> f64| {
        let mut values: Vec<_> = converted.clone().map(measure).collect();
        values.sort_unstable_by(f64::total_cmp);
        // The steps grow, since the worst markers are few.
        let last = values.len().saturating_sub(1) as f64;
        let ranks = (0..=CURVE_POINTS)
            .map(move |step| (last * (step as f64 / CURVE_POINTS as f64).powi(2)) as usize);
        ranks.filter_map(move |rank| Some((100.0 * rank as f64 / last, *values.get(rank)?)))
    };
    let lines = vec![
        series("marker confidence", BLUE, Style::Plain, sorted(|own| own.confidence.into())),
        series("call rate", RED, Style::Plain, sorted(MarkerQuality::call_rate)),
        series(
            "minor allele frequency",
            GREEN,
            Style::Plain,
            sorted(|own| own.b_frequency().min(1.0 - own.b_frequency())),
        ),
        series("cluster sd", PINK, Style::Plain, sorted(|own| own.cluster_sd.into())),
    ];
    plot(page, ["converted markers, from the lowest value (%)", "value"], lines)?;
    let mut lowest: Vec<_> = converted.copied().collect();
    lowest.sort_by(|a, b| a.call_rate().total_cmp(&b.call_rate()));
    page.paragraph("The converted markers with the lowest call rates:");
    page.table(
        &MarkerQuality::table(&lowest[..lowest.len().min(MOST_ROWS)], assay)
            .without(&["allele_a", "allele_b", "status"]),
    );

    page.paragraph("The autosomal markers that vary in each population's founders, and those that fail the exact Hardy-Weinberg test:");
    page.table(&study.survey.hardy_weinberg_table(&study.caller));
    let concordance = study.survey.concordance_table(&study.caller);
    if concordance.rows() > 0 {
        page.paragraph("Concordance with the known genotypes, by the minor allele frequency in those. This call rate is over the genotypes that are known.");
        page.table(&concordance.without(&["calls", "reference"]));
    }
    Ok(())
}
