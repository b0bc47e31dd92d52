//! The exact test of Hardy-Weinberg proportions.

/// The two-sided p-value for the counts of AA, AB and BB: the probability, given the allele counts,
/// of a number of heterozygotes that is no likelier than the one seen. NaN without any sample.
///
/// It walks outwards from the likeliest number by the ratio of neighbouring terms, in O(samples).
///
/// ```
/// assert_eq!(hapweave::stats::hardy_weinberg([25, 50, 25]), 1.0);
/// assert!(hapweave::stats::hardy_weinberg([50, 0, 50]) < 1e-20);
/// ```
pub fn hardy_weinberg([aa, seen, bb]: [u32; 3]) -> f64 {
    let [aa, seen, bb] = [aa, seen, bb].map(u64::from);
    let (rare, common) = (2 * aa.min(bb) + seen, 2 * aa.max(bb) + seen);
    if common == 0 {
        return f64::NAN;
    }
    // P(hets + 2) / P(hets), as a fraction.
    let ratio = |hets: u64| {
        [(rare - hets) as f64 * (common - hets) as f64, (hets + 1) as f64 * (hets + 2) as f64]
    };
    let expected = (rare as f64 * common as f64 / (rare + common) as f64) as u64;
    let middle = expected + (expected ^ rare) % 2;
    let mut terms = Vec::with_capacity(rare.min(4096) as usize / 2 + 1);
    terms.push((middle, 1.0));
    for up in [true, false] {
        let (mut hets, mut term) = (middle, 1.0);
        while term > 0.0 && if up { hets + 2 <= rare } else { hets >= 2 } {
            let [over, under] = ratio(if up { hets } else { hets - 2 });
            term *= if up { over / under } else { under / over };
            hets = if up { hets + 2 } else { hets - 2 };
            terms.push((hets, term));
        }
    }
    let own = terms.iter().find(|term| term.0 == seen).map_or(0.0, |term| term.1);
    let sum_to = |limit: f64| terms.iter().map(|t| t.1).filter(|&t| t <= limit).sum::<f64>();
    // The margin keeps terms that tie with the one seen but were rounded differently.
    sum_to(own * (1.0 + 1e-9)) / sum_to(f64::INFINITY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_whole_number_counting() {
        let factorial = |n: u32| (1..=u128::from(n)).product::<u128>();
        let ways = |[aa, ab, bb]: [u32; 3]| {
            (factorial(aa + ab + bb) / factorial(aa) / factorial(ab) / factorial(bb)) << ab
        };
        for code in 1..1000 {
            let counts @ [aa, ab, bb] = [code / 100, code / 10 % 10, code % 10];
            let (a, b) = (2 * aa + ab, 2 * bb + ab);
            let all: Vec<_> = (ab % 2..=a.min(b))
                .step_by(2)
                .map(|hets| ways([(a - hets) / 2, hets, (b - hets) / 2]))
                .collect();
            let tail: u128 = all.iter().filter(|&&other| other <= ways(counts)).sum();
            let slow = tail as f64 / all.iter().sum::<u128>() as f64;
            assert!((hardy_weinberg(counts) / slow - 1.0).abs() < 1e-12, "{counts:?}");
        }
    }
}
