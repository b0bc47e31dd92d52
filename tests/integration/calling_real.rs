//! The callers on real arrays, against the other platform's calls of the same people.

use std::{collections::HashSet, path::Path};

use hapweave::{
    Context, Params, Registry,
    calling::{Batch, Calls, NO_CALL},
    io, jobs,
};

use crate::support::real_data;

/// Over the autosomes. A rare marker has a minor allele frequency under 5% in the truth.
#[derive(Debug, Default)]
struct Scores {
    call_rate: f64,
    concordance: f64,
    rare_right: usize,
    false_carriers: usize,
}

fn scores<const N: usize>(folder: &str, callers: [&str; N]) -> [Scores; N] {
    let (path, context) = (|name: &str| Path::new(folder).join(name), Context::new());
    let (mut assay, source) =
        io::read_intensities(&[path("intensities.tsv.gz")], None, &Default::default(), &context)
            .unwrap();
    io::read_markers(&path("markers.tsv"), &mut assay, &context).unwrap();
    io::read_samples(&path("samples.tsv"), &mut assay, &context).unwrap();
    io::read_known(&path("truth.tsv.gz"), &mut assay, &context).unwrap();
    let truth = std::mem::take(&mut assay.known);
    let unscored = std::fs::read_to_string(path("intensity_only.txt")).unwrap_or_default();
    let unscored: HashSet<_> = unscored.split_whitespace().collect();
    let scored = |row: usize| {
        ["21", "22"].contains(&&*assay.markers[row].chrom)
            && !unscored.contains(&*assay.markers[row].name)
    };
    callers.map(|caller| {
        let (batch, mut calls) =
            (Batch { assay: &assay, source: &source, saved: None }, Calls::default());
        let summary = jobs::call(
            batch,
            &Registry::new(),
            &Params::new().with("caller", caller),
            &mut [&mut calls],
            &context,
        )
        .unwrap();
        assert!(summary.samples.iter().all(|own| own.inferred_sex == own.given_sex));
        let rates: Vec<_> = calls
            .quality()
            .iter()
            .filter(|own| scored(own.marker))
            .map(|own| own.call_rate())
            .collect();
        let mut scores = Scores {
            call_rate: 100.0 * rates.iter().sum::<f64>() / rates.len() as f64,
            ..Scores::default()
        };
        let (mut right, mut called) = (0, 0);
        for marker in truth.chunk_by(|a, b| a.0 == b.0).filter(|own| scored(own[0].0 as usize)) {
            let frequency =
                marker.iter().map(|own| f64::from(own.2)).sum::<f64>() / (2 * marker.len()) as f64;
            let (rare, common) =
                (frequency.min(1.0 - frequency) < 0.05, if frequency < 0.5 { 0 } else { 2 });
            for &(row, sample, copies) in marker {
                let call = calls.genotypes()[[row as usize, sample as usize]];
                let agrees = call == copies as i8;
                (right, called) = (right + u32::from(agrees), called + u32::from(call != NO_CALL));
                scores.rare_right += usize::from(rare && copies != common && agrees);
                scores.false_carriers +=
                    usize::from(rare && copies == common && !agrees && call != NO_CALL);
            }
        }
        Scores { concordance: 100.0 * f64::from(right) / f64::from(called), ..scores }
    })
}

#[test]
fn illumina_arrays_are_called_about_as_well_as_by_the_vendor() {
    let Some(folder) = real_data("intensities/hapmap_illumina1m") else { return };
    let [pooled, m3, contrast, mixture] = scores(&folder, ["pooled", "m3", "contrast", "mixture"]);
    assert!(pooled.call_rate >= 99.70 && pooled.concordance >= 99.82, "{pooled:?}");
    assert!(pooled.rare_right >= 745 && pooled.false_carriers <= 15, "{pooled:?}");
    // What Illuminus reaches.
    for own in [&m3, &contrast] {
        assert!(own.call_rate > 99.44 && own.concordance > 99.16, "{own:?}");
    }
    assert!(m3.rare_right > mixture.rare_right, "{m3:?} {mixture:?}");
}

#[test]
fn affymetrix_arrays_need_no_other_setting() {
    let Some(folder) = real_data("intensities/hapmap_affy6_small") else { return };
    let [pooled] = scores(&folder, ["pooled"]);
    assert!(pooled.call_rate >= 99.3 && pooled.concordance >= 99.70, "{pooled:?}");
}
