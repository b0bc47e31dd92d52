//! What an evaluation found, and its tables.

use super::{Scores, scorer::Tally};
use crate::{Table, stats::mean_and_standard_error};

/// Each bin of minor allele frequency in the panel, from its lower bound up to its upper.
const BINS: [(&str, f64, f64); 7] = [
    ("<0.1%", 0.0, 0.001),
    ("0.1-0.5%", 0.001, 0.005),
    ("0.5-1%", 0.005, 0.01),
    ("1-5%", 0.01, 0.05),
    (">=5%", 0.05, 1.0),
    (">=1%", 0.01, 1.0),
    ("all", 0.0, 1.0),
];

/// The largest minor allele count in the breakdown for rare sites.
const MOST_RARE_COUNT: usize = 7;

/// Some of the scored sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// A bin of minor allele frequency, by its place in the tables.
    Frequency(usize),
    /// Sites that were hidden from the selectors.
    Hidden,
    /// Non-tags whose minor allele is on this many of the panel's haplotypes.
    Rare(usize),
}

impl Group {
    /// Every scored site.
    pub const ALL: Self = Self::Frequency(6);

    /// The sites with a minor allele frequency of at least 1%.
    pub const COMMON: Self = Self::Frequency(5);

    /// The bins of frequency that do not overlap, from the rarest.
    pub const DISJOINT: [Self; 5] = [
        Self::Frequency(0),
        Self::Frequency(1),
        Self::Frequency(2),
        Self::Frequency(3),
        Self::Frequency(4),
    ];

    pub(super) fn of_site(
        minor_count: usize,
        haplotypes: usize,
        hidden: bool,
        is_tag: bool,
    ) -> impl Iterator<Item = Self> {
        let maf = minor_count as f64 / haplotypes as f64;
        let bins = (0..BINS.len())
            .filter(move |&bin| (BINS[bin].1..BINS[bin].2).contains(&maf))
            .map(Self::Frequency);
        bins.chain(hidden.then_some(Self::Hidden))
            .chain((minor_count <= MOST_RARE_COUNT && !is_tag).then_some(Self::Rare(minor_count)))
    }

    /// The name in the column `maf`.
    pub fn label(self) -> &'static str {
        match self {
            Self::Frequency(bin) => BINS.get(bin).map_or("", |bin| bin.0),
            Self::Hidden => "hidden",
            Self::Rare(_) => "rare",
        }
    }
}

/// One method at one budget, over all splits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point {
    /// The selector or list.
    pub method: String,
    /// The most tags that it had in any split, which is less than the budget if it ran out.
    pub tags: usize,
    /// The chromosome and position of its tags in the first split.
    pub positions: Vec<(String, u32)>,
    /// The model's predictions in each split, from phased tags unless the truth has no phase.
    pub(super) splits: Vec<Tally>,
    pub(super) phased: Tally,
    pub(super) unphased: Tally,
    pub(super) single_tag: Tally,
    pub(super) bits: Vec<f64>,
    pub(super) tag_only_p_values: Vec<f64>,
}

impl Point {
    /// The model's scores, pooled over splits: from phased tags, unless the truth has no phase.
    pub fn scores(&self, group: Group) -> Scores {
        let mut pooled = Scores::default();
        self.splits
            .iter()
            .filter_map(|tally| tally.groups.get(&group))
            .for_each(|scores| pooled.merge(scores));
        pooled
    }

    /// The model's scores from phased tags.
    pub fn phased(&self, group: Group) -> Scores {
        self.phased.groups.get(&group).copied().unwrap_or_default()
    }

    /// The model's scores from unphased tags.
    pub fn unphased(&self, group: Group) -> Scores {
        self.unphased.groups.get(&group).copied().unwrap_or_default()
    }

    /// The scores of predicting each site from its best single tag.
    pub fn single_tag(&self, group: Group) -> Scores {
        self.single_tag.groups.get(&group).copied().unwrap_or_default()
    }

    /// The entropy of the tags under the model for information, as the mean over splits.
    pub fn bits(&self) -> f64 {
        mean_and_standard_error(self.bits.iter().copied()).0
    }

    /// The sorted p-values of each non-tag's Fisher test with its prediction, and with the tags alone.
    pub fn p_values(&self) -> [Vec<f64>; 2] {
        [&self.phased.p_values, &self.tag_only_p_values].map(|values| {
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            sorted
        })
    }

    fn standard_error(&self, group: Group, measure: fn(&Scores) -> f64) -> f64 {
        mean_and_standard_error(
            self.splits.iter().filter_map(|tally| tally.groups.get(&group)).map(measure),
        )
        .1
    }
}

/// The number of tags that one method needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Recommendation {
    /// The selector or list.
    pub method: String,
    /// The smallest budget whose misclassification is within the tolerance of the best budget's.
    pub tags: usize,
    /// The sites that it was judged on: the hidden ones, where there are any.
    pub group: Group,
    /// The misclassification there.
    pub misclassification: f64,
    /// Whether it is the largest budget tried, so that a larger one may be better still.
    pub is_largest: bool,
}

/// The scores of tag sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evaluation {
    /// Each method at each budget, from the smallest.
    pub points: Vec<Point>,
    /// The number of splits into a panel and held-out samples.
    pub splits: usize,
    pub(super) tolerance: f64,
}

impl Evaluation {
    fn rows(&self, rare: bool) -> impl Iterator<Item = (&Point, Group)> + Clone {
        let groups = (0..BINS.len())
            .map(Group::Frequency)
            .chain([Group::Hidden])
            .chain((1..=MOST_RARE_COUNT).map(Group::Rare));
        let groups = groups.filter(move |group| matches!(group, Group::Rare(_)) == rare);
        self.points
            .iter()
            .flat_map(move |point| groups.clone().map(move |group| (point, group)))
            .filter(|(point, group)| point.scores(*group).sites() > 0)
    }

    fn keyed<'a>(points: impl Iterator<Item = &'a Point> + Clone) -> Table {
        Table::new()
            .text("method", points.clone().map(|point| &point.method))
            .integer("tags", points.map(|point| point.tags))
    }

    /// One row for each method, budget and bin of frequency; `docs/tagging.md` defines the columns.
    pub fn table(&self) -> Table {
        let column = |value: fn(&Point, Group) -> f64| {
            self.rows(false).map(move |(point, group)| value(point, group))
        };
        Self::keyed(self.rows(false).map(|row| row.0))
            .text("maf", self.rows(false).map(|row| row.1.label()))
            .integer(
                "sites",
                self.rows(false)
                    .map(|(point, group)| point.scores(group).sites().div_ceil(self.splits)),
            )
            .real("r2", column(|point, group| point.scores(group).r2()))
            .real("captured", column(|point, group| point.scores(group).captured()))
            .real(
                "misclassification",
                column(|point, group| point.scores(group).misclassification()),
            )
            .real("brier", column(|point, group| point.scores(group).brier()))
            .real("captured_single", column(|point, group| point.single_tag(group).captured()))
            .real("r2_unphased", column(|point, group| point.unphased(group).r2()))
    }

    /// One row for each method and budget, over all scored sites.
    pub fn summary_table(&self) -> Table {
        let column = |value: &'static dyn Fn(&Point) -> f64| self.points.iter().map(value);
        Self::keyed(self.points.iter())
            .real("bits", column(&Point::bits))
            .real("r2", column(&|point| point.scores(Group::ALL).r2()))
            .real("r2_se", column(&|point| point.standard_error(Group::ALL, Scores::r2)))
            .real("captured", column(&|point| point.scores(Group::ALL).captured()))
            .real(
                "captured_se",
                column(&|point| point.standard_error(Group::ALL, Scores::captured)),
            )
            .real("captured_single", column(&|point| point.single_tag(Group::ALL).captured()))
            .real(
                "misclassification",
                column(&|point| point.scores(Group::ALL).misclassification()),
            )
            .real(
                "misclassification_se",
                column(&|point| point.standard_error(Group::ALL, Scores::misclassification)),
            )
            .real(
                "misclassification_single",
                column(&|point| point.single_tag(Group::ALL).misclassification()),
            )
            .real("brier", column(&|point| point.scores(Group::ALL).brier()))
            .real("correct_phased", column(&|point| point.phased(Group::ALL).correct_genotypes()))
            .real(
                "correct_unphased",
                column(&|point| point.unphased(Group::ALL).correct_genotypes()),
            )
    }

    /// The non-tags of each small minor allele count, and the share of them that is captured.
    pub fn rare_table(&self) -> Table {
        let count = |(_, group)| if let Group::Rare(count) = group { count } else { 0 };
        Self::keyed(self.rows(true).map(|row| row.0))
            .integer("minor_count", self.rows(true).map(count))
            .integer(
                "sites",
                self.rows(true)
                    .map(|(point, group)| point.scores(group).sites().div_ceil(self.splits)),
            )
            .real("captured", self.rows(true).map(|(point, group)| point.scores(group).captured()))
            .real(
                "captured_single",
                self.rows(true).map(|(point, group)| point.single_tag(group).captured()),
            )
    }

    /// The quartiles of each Fisher test's p-values, and the share below 0.05. It is empty unless the tests were run.
    pub fn fisher_table(&self) -> Table {
        let tests = self.points.iter().flat_map(|point| {
            ["prediction", "tags_only"]
                .into_iter()
                .zip(point.p_values())
                .map(move |(test, p)| (point, test, p))
        });
        let tests: Vec<_> = tests.filter(|test| !test.2.is_empty()).collect();
        let quartile =
            |quarter: usize| tests.iter().map(move |(_, _, p)| p[(p.len() - 1) * quarter / 4]);
        Self::keyed(tests.iter().map(|test| test.0))
            .text("test", tests.iter().map(|test| test.1))
            .integer("sites", tests.iter().map(|test| test.2.len().div_ceil(self.splits)))
            .real("lower_quartile", quartile(1))
            .real("median", quartile(2))
            .real("upper_quartile", quartile(3))
            .real(
                "significant",
                tests
                    .iter()
                    .map(|(_, _, p)| p.partition_point(|&p| p < 0.05) as f64 / p.len() as f64),
            )
    }

    /// The points of each method.
    pub fn methods(&self) -> impl Iterator<Item = &[Point]> {
        self.points.chunk_by(|a, b| a.method == b.method)
    }

    /// A number of tags for each method that was tried at several budgets.
    pub fn recommendations(&self) -> Vec<Recommendation> {
        let recommend = |points: &[Point]| {
            let group = if points[0].scores(Group::Hidden).sites() > 0 {
                Group::Hidden
            } else {
                Group::ALL
            };
            let error = |point: &Point| point.scores(group).misclassification();
            let best = points.iter().map(error).fold(f64::INFINITY, f64::min);
            let point = points.iter().find(|point| error(point) <= best + self.tolerance)?;
            let is_largest = points.iter().all(|other| other.tags <= point.tags);
            Some(Recommendation {
                method: point.method.clone(),
                tags: point.tags,
                group,
                misclassification: error(point),
                is_largest,
            })
        };
        self.methods().filter(|points| points.len() > 1).filter_map(recommend).collect()
    }

    /// The recommendations: `method`, `tags`, `judged_on`, `misclassification` and `note`.
    pub fn recommendation_table(&self) -> Table {
        let rows = self.recommendations();
        Table::new()
            .text("method", rows.iter().map(|row| &row.method))
            .integer("tags", rows.iter().map(|row| row.tags))
            .text("judged_on", rows.iter().map(|row| row.group.label()))
            .real("misclassification", rows.iter().map(|row| row.misclassification))
            .text(
                "note",
                rows.iter().map(|row| {
                    if row.is_largest {
                        "the largest budget tried; more tags may still help"
                    } else {
                        "more tags gain little"
                    }
                }),
            )
    }

    /// Every table, by name.
    pub fn tables(&self) -> [(&'static str, Table); 5] {
        [
            ("scores", self.table()),
            ("summary", self.summary_table()),
            ("rare", self.rare_table()),
            ("fisher", self.fisher_table()),
            ("recommendation", self.recommendation_table()),
        ]
    }
}
