//! Sex from the signals.
//!
//! Where the samples fall into two clear groups by their signal on Y, or else on X, that decides:
//! it holds for inbred lines too. In a batch of one sex, or for one sample, heterozygosity on X
//! against that on the autosomes decides.

use super::{Inheritance, Signals, median};
use crate::data::Sex;

/// The least ratio between the signals of the two sexes, on Y and on X.
const LEAST_RATIOS: [f32; 2] = [1.5, 1.12];

/// The least number of heterozygous X markers that a female would be expected to show.
const LEAST_EXPECTED: f32 = 8.0;

/// The sex that each sample's signals show.
pub(super) fn infer(training: &Signals) -> Vec<Sex> {
    let rows = |kind: Inheritance| -> Vec<_> {
        let rows = (0..training.markers.len()).filter(|&row| training.inheritance[row] == kind);
        rows.map(|row| training.row(row)).take(512).collect()
    };
    let (autosomes, x, y) =
        (rows(Inheritance::Diploid), rows(Inheritance::X), rows(Inheritance::Y));
    let samples = training.samples();
    let by_y = (y.len() >= 3).then(|| brighter(&y, samples, LEAST_RATIOS[0])).flatten();
    let by_x = (x.len() >= 10).then(|| brighter(&x, samples, LEAST_RATIOS[1])).flatten();
    let sex_of = |sample: usize| {
        let male = by_y.as_ref().and_then(|bright| bright[sample]);
        let male = male.or_else(|| Some(!by_x.as_ref()?[sample]?));
        match male.or_else(|| lacks_heterozygotes(&x, &autosomes, sample)) {
            Some(true) => Sex::Male,
            Some(false) => Sex::Female,
            None => Sex::Unknown,
        }
    };
    (0..samples).map(sex_of).collect()
}

/// Whether each sample is in the brighter of two groups, if there are two. One between them is in neither.
fn brighter(rows: &[[&[f32]; 2]], samples: usize, least_ratio: f32) -> Option<Vec<Option<bool>>> {
    let levels: Vec<_> =
        rows.iter().map(|[a, b]| median(a.iter().zip(*b).map(|(a, b)| a + b + 0.1))).collect();
    let relative = |sample: usize| {
        rows.iter().zip(&levels).map(move |([a, b], level)| (a[sample] + b[sample] + 0.1) / level)
    };
    let values: Vec<_> = (0..samples).map(|sample| libm::logf(median(relative(sample)))).collect();
    let mut sorted: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f32::total_cmp);

    // The cut that leaves the most variance between the groups.
    let (total, mut below) = (sorted.iter().sum::<f32>(), 0.0);
    let between = (1..sorted.len()).map(|cut| {
        below += sorted[cut - 1];
        let (low, high) = (cut as f32, (sorted.len() - cut) as f32);
        (cut, (low * high).sqrt() * ((total - below) / high - below / low))
    });
    let groups: [_; 2] = sorted.split_at(between.max_by(|a, b| a.1.total_cmp(&b.1))?.0).into();
    let [low, high] = groups.map(|group| group[group.len() / 2]);
    let scatter = median(sorted.iter().map(|value| (value - low).abs().min((value - high).abs())));
    let gap = high - low;
    let group = |value: f32| {
        Some(value > low + gap / 2.0).filter(|_| (value - low - gap / 2.0).abs() > gap / 6.0)
    };
    (sorted.len() >= 6 && gap > libm::logf(least_ratio).max(8.0 * scatter))
        .then(|| values.into_iter().map(group).collect())
}

fn lacks_heterozygotes(
    x: &[[&[f32]; 2]],
    autosomes: &[[&[f32]; 2]],
    sample: usize,
) -> Option<bool> {
    // Bright points near the diagonal, which are heterozygous on any platform, and all bright points.
    let tally = |rows: &[[&[f32]; 2]]| {
        let bright = rows.iter().map(|[a, b]| [a[sample], b[sample]]).filter(|[a, b]| a + b > 0.6);
        bright.fold([0.0_f32; 2], |[even, all], [a, b]| {
            [even + f32::from(a.max(b) < 1.6 * a.min(b)), all + 1.0]
        })
    };
    let ([on_x, x_points], [elsewhere, points]) = (tally(x), tally(autosomes));
    let expected = x_points * elsewhere / points;
    let clear = expected >= LEAST_EXPECTED
        && elsewhere > 0.05 * points
        && !(0.2..0.4).contains(&(on_x / expected));
    clear.then_some(on_x < 0.3 * expected)
}
