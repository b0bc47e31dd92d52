//! The callers on simulated arrays, through the library.

use fearless_simd::Level;
use hapweave::{
    Context, Params, Registry,
    calling::{
        self, Batch, Calls, ClusterFile, ClusterSaver, NO_CALL, SampleStatus, Simulated, Summary,
    },
    data::{Assay, Sex},
    jobs,
};
use ndarray::{Array2, ArrayView2, s};

const CALLERS: [&str; 5] = ["pooled", "m3", "contrast", "mixture", "per-sample"];

fn simulate(json: &str) -> Simulated {
    calling::simulate(&Params::from_json(json).unwrap().parse().unwrap(), &Context::new()).unwrap()
}

fn call_with(batch: Batch, params: &Params, context: &Context) -> (Calls, Summary) {
    let mut calls = Calls::default();
    let summary = jobs::call(batch, &Registry::new(), params, &mut [&mut calls], context).unwrap();
    (calls, summary)
}

fn call(arrays: &Simulated, caller: &str) -> (Calls, Summary) {
    let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
    call_with(batch, &Params::new().with("caller", caller), &Context::new())
}

/// Asserts the least call rate and concordance over the genotypes that have a truth.
#[track_caller]
fn assert_accurate(calls: &Calls, truth: ArrayView2<i8>, least: [f64; 2], what: &str) {
    let genotypes = calls.genotypes();
    let known = || genotypes.iter().zip(truth).filter(|pair| *pair.1 != NO_CALL);
    let called = known().filter(|pair| *pair.0 != NO_CALL).count() as f64;
    let found =
        [called / known().count() as f64, known().filter(|(a, b)| a == b).count() as f64 / called];
    assert!(found[0] >= least[0] && found[1] >= least[1], "{what}: {found:?}");
}

#[test]
fn every_caller_calls_raw_signals_of_every_chromosome() {
    let arrays = simulate(r#"{"markers": 600, "x_markers": 0.2}"#);
    for caller in CALLERS {
        let (calls, _) = call(&arrays, caller);
        let least = if caller == "pooled" { [0.998, 0.999] } else { [0.98, 0.99] };
        assert_accurate(&calls, arrays.genotypes.view(), least, caller);
        for ((row, sample), &genotype) in calls.genotypes().indexed_iter() {
            match (&*arrays.assay.markers[row].chrom, arrays.assay.sexes[sample]) {
                ("Y", Sex::Female) => assert_eq!(genotype, NO_CALL, "{caller}"),
                ("X" | "Y", Sex::Male) | ("MT", _) => assert_ne!(genotype, 1, "{caller}"),
                _ => {}
            }
        }
        let [aa, ab, bb] = calls.probabilities();
        let total = &aa + &ab + bb;
        assert!(total.iter().all(|sum| sum.is_nan() || (sum - 1.0).abs() < 1e-5), "{caller}");
    }
}

#[test]
fn pooled_holds_for_any_batch_size_platform_and_mating() {
    for json in [
        r#"{"markers": 1000, "samples": 20}"#,
        r#"{"markers": 48, "samples": 10000}"#,
        r#"{"markers": 5, "samples": 200}"#,
        r#"{"markers": 600, "leak": 0.22, "noise": 0.07, "shifted": 0}"#,
        r#"{"markers": 600, "inbreeding": 1}"#,
        r#"{"markers": 600, "inbreeding": -1}"#,
        r#"{"markers": 600, "rare": 1}"#,
        r#"{"markers": 600, "samples": 30, "inbreeding": -1, "leak": 0.22, "noise": 0.07, "shifted": 0}"#,
    ] {
        let arrays = simulate(json);
        assert_accurate(&call(&arrays, "pooled").0, arrays.genotypes.view(), [0.993, 0.998], json);
    }
}

#[test]
fn errors_fall_with_confidence_and_are_no_more_than_it_admits() {
    let arrays = simulate(r#"{"markers": 1500, "noise": 0.2, "leak": 0.2}"#);
    let (calls, _) = call(&arrays, "pooled");
    let probabilities = calls.probabilities();
    // The clusters have heavier tails than this noise, so there may be fewer errors than admitted.
    let rates = [0.5..0.8, 0.8..0.95, 0.95..0.99, 0.99..1.1].map(|band| {
        let [mut all, mut admitted, mut wrong] = [0.0; 3];
        for (cell, confidence) in
            calls.confidence().indexed_iter().filter(|own| band.contains(own.1))
        {
            all += 1.0;
            admitted += 1.0 - confidence;
            wrong += f32::from(probabilities[arrays.genotypes[cell] as usize][cell] < *confidence);
        }
        assert!(admitted > 30.0 && wrong < 1.25 * admitted, "{band:?}: {wrong} for {admitted}");
        wrong / all
    });
    assert!(rates[0] > 0.2 && rates.is_sorted_by(|a, b| *a > 2.0 * b), "{rates:?}");
}

#[test]
fn calls_do_not_depend_on_blocks_threads_or_simd() {
    let arrays = simulate(r#"{"markers": 150, "samples": 37, "x_markers": 0.2, "noise": 0.2}"#);
    let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
    // Debug text, since NaN is not equal to itself.
    let run =
        |params: &Params, context: Context| format!("{:?}", call_with(batch, params, &context));
    let by_reference = ["apr", "mahalanobis"]
        .map(|choice| Params::new().with("caller", "m3").with("reference", choice));
    for params in
        CALLERS.map(|caller| Params::new().with("caller", caller)).iter().chain(&by_reference)
    {
        let whole = run(params, Context::new().with_threads(1));
        for (block, context) in [
            (1, Context::new().with_threads(1)),
            (23, Context::new().with_threads(3)),
            (0, Context::new().with_simd(Level::baseline())),
        ] {
            assert!(
                whole == run(&params.clone().with("block_markers", block), context),
                "{params:?} {block}"
            );
        }
    }
}

#[test]
fn each_choice_of_reference_calls_rare_markers() {
    let arrays = simulate(r#"{"markers": 400, "rare": 0.5}"#);
    let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
    let mut seen = vec![call(&arrays, "mixture").0.confidence().to_owned()];
    for choice in ["apr", "mahalanobis", "cluster-distance"] {
        let (calls, _) = call_with(
            batch,
            &Params::new().with("caller", "m3").with("reference", choice),
            &Context::new(),
        );
        assert_accurate(&calls, arrays.genotypes.view(), [0.99, 0.99], choice);
        assert!(!seen.contains(&calls.confidence().to_owned()), "{choice} changes nothing");
        seen.push(calls.confidence().to_owned());
    }
}

#[test]
fn the_units_of_samples_and_channels_do_not_matter() {
    let mut arrays = simulate(r#"{"markers": 600, "samples": 40}"#);
    for (channel, gain) in arrays.channels.iter_mut().zip([1e-4, 3e-4]) {
        channel
            .indexed_iter_mut()
            .for_each(|((_, sample), value)| *value *= gain * (1 + sample % 7) as f32);
    }
    assert_accurate(
        &call(&arrays, "pooled").0,
        arrays.genotypes.view(),
        [0.997, 0.999],
        "rescaled",
    );
}

#[test]
fn a_batch_effect_is_not_taken_for_a_genotype() {
    let mut arrays =
        simulate(r#"{"markers": 800, "samples": 48, "leak": 0.25, "noise": 0.04, "shifted": 0}"#);
    for (channel, values) in arrays.channels.iter_mut().enumerate() {
        for ((marker, _), value) in values.slice_mut(s![.., ..16]).indexed_iter_mut() {
            *value *= (0.25 * ((marker * (3 + 4 * channel)) as f32).sin()).exp();
        }
    }
    assert_accurate(
        &call(&arrays, "pooled").0,
        arrays.genotypes.view(),
        [0.995, 0.998],
        "two plates",
    );
}

#[test]
fn unusable_points_are_missing_and_one_zero_channel_is_a_homozygote() {
    // One marker alone, and among others.
    for markers in [1, 300] {
        let mut arrays = simulate(&format!(r#"{{"markers": {markers}, "samples": 40}}"#));
        let totals =
            (&arrays.channels[0] + &arrays.channels[1]).mean_axis(ndarray::Axis(0)).unwrap();
        let odd = [
            [f32::NAN, 1.0],
            [1.0, f32::INFINITY],
            [0.0, 0.0],
            [-1.0, -1.0],
            [0.0, -2.0],
            [0.6, 0.45],
            [1.0, 0.0],
            [1.0, -0.01],
        ];
        for sample in 0..40 {
            let point = odd
                .get(sample)
                .copied()
                .unwrap_or([0.95 + 0.002 * sample as f32, 0.04 + 0.01 * (sample % 5) as f32]);
            let scale = if markers == 1 { 1.0 } else { totals[sample] };
            (0..2)
                .for_each(|channel| arrays.channels[channel][[0, sample]] = scale * point[channel]);
        }
        for caller in CALLERS {
            let (calls, summary) = call(&arrays, caller);
            let expected: Vec<i8> = [NO_CALL; 5].into_iter().chain([1]).chain([0; 34]).collect();
            assert_eq!(calls.genotypes().row(0).to_vec(), expected, "{caller} {markers}");
            assert_eq!((summary.missing, calls.quality()[0].no_calls), (5, 5));
        }
    }
}

#[test]
fn a_marker_of_heterozygotes_alone_is_called_among_outbred_ones() {
    let mut arrays = simulate(r#"{"markers": 600}"#);
    let totals = (&arrays.channels[0] + &arrays.channels[1]).mean_axis(ndarray::Axis(0)).unwrap();
    for (channel, share) in arrays.channels.iter_mut().zip([0.62, 0.46]) {
        (0..96).for_each(|sample| {
            channel[[0, sample]] = totals[sample] * share * (1.0 + 0.02 * (sample % 5) as f32)
        });
    }
    assert!(call(&arrays, "pooled").0.genotypes().row(0).iter().all(|&genotype| genotype == 1));
}

#[test]
fn failed_samples_are_flagged_and_failed_markers_have_low_confidence() {
    let mut arrays = simulate(
        r#"{"markers": 500, "samples": 50, "failed_samples": 0.04, "failed_markers": 0.02}"#,
    );
    arrays.channels.iter_mut().for_each(|channel| channel.column_mut(0).fill(f32::NAN));
    arrays.genotypes.column_mut(0).fill(NO_CALL);
    for caller in CALLERS {
        let (calls, summary) = call(&arrays, caller);
        let failed: Vec<_> = (0..50)
            .filter(|&sample| summary.samples[sample].status == SampleStatus::Failed)
            .collect();
        assert_eq!(failed, [0, 48, 49], "{caller}");
        assert!(calls.genotypes().column(49).iter().all(|&genotype| genotype == NO_CALL));
        assert_accurate(&calls, arrays.genotypes.view(), [0.98, 0.99], caller);
        assert!(
            caller != "pooled"
                || calls.quality()[490..]
                    .iter()
                    .all(|own| own.confidence < 0.9 && own.call_rate() < 0.5)
        );
    }
}

#[test]
fn sex_is_inferred_and_a_conflict_is_reported() {
    for inbreeding in [0, 1] {
        let mut arrays = simulate(&format!(
            r#"{{"markers": 500, "x_markers": 0.2, "inbreeding": {inbreeding}}}"#
        ));
        let truth = std::mem::replace(&mut arrays.assay.sexes, vec![Sex::Unknown; 96]);
        arrays.assay.sexes[0] = if truth[0] == Sex::Male { Sex::Female } else { Sex::Male };
        let (_, summary) = call(&arrays, "pooled");
        assert_eq!(summary.samples.iter().map(|own| own.inferred_sex).collect::<Vec<_>>(), truth);
        assert_eq!(summary.samples.iter().position(|own| own.sex_conflict()), Some(0));
        assert_eq!(summary.samples.iter().filter(|own| own.sex_conflict()).count(), 1);
    }
}

#[test]
fn numbers_are_autosomes_and_regions_of_x_are_diploid_only_if_declared() {
    let mut arrays = simulate(r#"{"markers": 200}"#);
    arrays.assay.markers[100..].iter_mut().for_each(|marker| marker.chrom = "23".into());
    arrays.assay.sexes.fill(Sex::Male);
    let batch = Batch { assay: &arrays.assay, source: &arrays.source(), saved: None };
    let last_heterozygous = |params: Params| {
        call_with(batch, &params, &Context::new())
            .0
            .quality()
            .iter()
            .rposition(|own| own.diploid[1] > 0)
            .unwrap()
    };
    let declared = Params::new().with("chromosomes", "23=X");
    assert!(last_heterozygous(Params::new()) > 190);
    assert!(last_heterozygous(declared.clone()) < 100);
    assert!((140..150).contains(&last_heterozygous(declared.with("par", "1-750000"))));
}

#[test]
fn anchors_settle_a_marker_that_is_shifted_by_a_whole_cluster() {
    let mut arrays = simulate(r#"{"markers": 300, "samples": 60}"#);
    let totals = (&arrays.channels[0] + &arrays.channels[1]).mean_axis(ndarray::Axis(0)).unwrap();
    // Looks like AA and AB, and is AB and BB.
    let truth: Vec<i8> = (0..60).map(|sample| if sample % 3 == 0 { 2 } else { 1 }).collect();
    for (sample, &copies) in truth.iter().enumerate() {
        let share = [0.0, 0.17, 0.5][copies as usize] + 0.004 * (sample % 7) as f32;
        (0..2).for_each(|channel| {
            arrays.channels[channel][[0, sample]] = totals[sample] * [1.0 - share, share][channel]
        });
    }
    assert_ne!(call(&arrays, "pooled").0.genotypes().row(0).to_vec(), truth);
    arrays.assay.known = (0..12).map(|sample| (0, sample, truth[sample as usize] as u8)).collect();
    for caller in ["pooled", "m3", "mixture"] {
        assert_eq!(call(&arrays, caller).0.genotypes().row(0).to_vec(), truth, "{caller}");
    }
}

#[test]
fn contrast_leaves_out_points_whose_other_channels_are_bright() {
    let mut arrays = simulate(r#"{"markers": 200, "channels": 4}"#);
    assert_accurate(
        &call(&arrays, "contrast").0,
        arrays.genotypes.view(),
        [0.99, 0.99],
        "four channels",
    );
    assert_ne!(call(&arrays, "contrast").0.genotypes()[[3, 7]], NO_CALL);
    arrays.channels[3][[3, 7]] = arrays.channels[0][[3, 7]] + arrays.channels[1][[3, 7]];
    assert_eq!(call(&arrays, "contrast").0.genotypes()[[3, 7]], NO_CALL);
}

#[test]
fn saved_clusters_call_one_new_sample() {
    let arrays = simulate(r#"{"markers": 1200, "samples": 100, "x_markers": 0.15}"#);
    let part = |samples: std::ops::Range<usize>| {
        let assay = Assay::new(
            arrays.assay.markers.clone(),
            arrays.assay.samples[samples.clone()].to_vec(),
        );
        (
            assay,
            arrays
                .channels
                .iter()
                .map(|channel| channel.slice(s![.., samples.clone()]))
                .collect::<Vec<_>>(),
        )
    };
    let (registry, context) = (Registry::new(), Context::new());
    for caller in CALLERS {
        let ((assay, source), mut saver, mut bytes) =
            (part(4..100), ClusterSaver::new(Vec::new()), Vec::new());
        let batch = Batch { assay: &assay, source: &source, saved: None };
        jobs::call(
            batch,
            &registry,
            &Params::new().with("caller", caller),
            &mut [&mut saver],
            &context,
        )
        .unwrap();
        saver.save(&mut bytes).unwrap();
        let saved = ClusterFile::open(&bytes).unwrap();
        for sample in 0..4 {
            let (assay, source) = part(sample..sample + 1);
            let (calls, summary) = call_with(
                Batch { assay: &assay, source: &source, saved: Some(&saved) },
                &Params::new(),
                &context,
            );
            let least = if caller == "pooled" { [0.995, 0.998] } else { [0.96, 0.98] };
            assert_accurate(&calls, arrays.genotypes.slice(s![.., sample..=sample]), least, caller);
            assert_eq!(summary.samples[0].inferred_sex, arrays.assay.sexes[sample]);
        }
        for place in (0..bytes.len()).step_by(bytes.len() / 40) {
            let mut damaged = bytes.clone();
            damaged[place] ^= 4;
            assert!(
                ClusterFile::open(&damaged).is_err()
                    && ClusterFile::open(&bytes[..place].to_vec()).is_err()
            );
        }
    }
}

#[test]
fn no_signals_make_a_caller_panic_or_break_its_ranges() {
    use rand::RngExt;
    let values = [0.0, -1.0, f32::NAN, f32::INFINITY, f32::MAX, 1e-40, 1e-9, 1.0, 1.0, 2.0, 1e9];
    for case in 0..60 {
        let mut random = Context::new().random("signals", case);
        let shape = (
            random.random_range(1..if case % 6 == 0 { 90 } else { 20 }),
            random.random_range(1..20),
        );
        let (first, kinds) =
            (random.random_range(0..values.len()), random.random_range(1..values.len()));
        let channels = [(); 2].map(|()| {
            Array2::from_shape_simple_fn(shape, || {
                values[(first + random.random_range(0..kinds)) % values.len()]
            })
        });
        let mut assay = Assay::numbered(shape.0, shape.1);
        assay.markers.iter_mut().for_each(|marker| {
            marker.chrom = ["1", "1", "1", "X", "Y", "MT"][random.random_range(0..6)].into()
        });
        let batch = Batch {
            assay: &assay,
            source: &vec![channels[0].view(), channels[1].view()],
            saved: None,
        };
        for caller in CALLERS {
            let (calls, _) = call_with(
                batch,
                &Params::new().with("caller", caller),
                &Context::new().with_threads(1),
            );
            assert!(
                calls.confidence().iter().all(|value| (0.0..=1.0).contains(value)),
                "{caller} {case}"
            );
        }
    }
}
