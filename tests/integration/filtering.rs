//! Filters and filter sets, through the library.

use hapweave::{
    Context, Params, Registry, Table,
    calling::{
        self, Batch, Calls, MarkerStatus, NO_CALL, Performance, SampleStatus, Simulated, Summary,
        study::{Evidence, Study},
    },
    data::{Assay, CallSet, Mask},
    jobs,
    stats::hardy_weinberg,
};
use ndarray::Array2;
use rand::RngExt;

use crate::power::reals;

const CALLERS: [&str; 5] = ["pooled", "m3", "contrast", "mixture", "per-sample"];
const TRIOS: usize = 24;
const REPLICATES: usize = 8;

/// Fathers, then mothers, then children, then second arrays of the first fathers. Even and odd
/// families are two populations, and each odd marker is a copy of the one before it.
struct Families {
    assay: Assay,
    channels: [Array2<f32>; 2],
    genotypes: Array2<i8>,
}

impl Families {
    fn new(markers: usize) -> Self {
        let samples = 3 * TRIOS + REPLICATES;
        let mut assay = Assay::numbered(markers, samples);
        for family in 0..TRIOS {
            let child = &mut assay.details[2 * TRIOS + family];
            child.father = Some(assay.samples[family].clone());
            child.mother = Some(assay.samples[TRIOS + family].clone());
        }
        for father in 0..REPLICATES {
            assay.details[3 * TRIOS + father].replicate_of = Some(assay.samples[father].clone());
        }
        for (sample, details) in assay.details.iter_mut().enumerate() {
            details.population = Some(["even", "odd"][sample % 2].into());
            details.batch = Some(format!("plate{}", sample / 2 % 2));
        }
        let mut random = Context::new().random("families", 0);
        let mut genotypes = Array2::from_elem((markers, samples), 0);
        let mut channels = [(); 2].map(|()| Array2::zeros((markers, samples)));
        for marker in 0..markers {
            (assay.markers[marker].chrom, assay.markers[marker].position_bp) =
                ("1".into(), 1 + marker as u32);
            let frequency = random.random_range(0.1..0.9);
            let noise = if marker % 5 == 0 { random.random_range(0.1..0.5) } else { 0.08 };
            for sample in 0..samples {
                let mut allele = |parent: Option<usize>| {
                    let chance =
                        parent.map_or(frequency, |own| f64::from(genotypes[[marker, own]]) / 2.0);
                    i8::from(random.random_bool(chance))
                };
                let copies = match sample / TRIOS {
                    _ if marker % 2 == 1 => genotypes[[marker - 1, sample]],
                    0 | 1 => allele(None) + allele(None),
                    2 => allele(Some(sample - 2 * TRIOS)) + allele(Some(sample - TRIOS)),
                    _ => genotypes[[marker, sample - 3 * TRIOS]],
                };
                genotypes[[marker, sample]] = copies;
                for (channel, dose) in channels.iter_mut().zip([2 - copies, copies]) {
                    let scatter = (0..3).map(|_| random.random_range(-1.0..1.0)).sum::<f32>();
                    channel[[marker, sample]] = (0.3 + f32::from(dose) + noise * scatter).max(0.01);
                }
            }
        }
        Self { assay, channels, genotypes }
    }

    fn call(&self, params: &Params) -> (Calls, Summary) {
        call(&self.assay, &self.channels, params)
    }

    fn study(&self, params: &Params, truth: Option<&CallSet>, context: &Context) -> Study {
        let source = Vec::from_iter(self.channels.iter().map(|own| own.view()));
        let batch = Batch { assay: &self.assay, source: &source, saved: None };
        jobs::multifilter(batch, truth, &Registry::new(), params, &mut [], context).unwrap()
    }

    fn truth(&self) -> CallSet {
        let cells = || self.genotypes.indexed_iter();
        let table = Table::new()
            .text("snp", cells().map(|((marker, _), _)| &self.assay.markers[marker].name))
            .text("sample", cells().map(|((_, sample), _)| &self.assay.samples[sample]))
            .text("genotype", cells().map(|(_, &own)| ["AA", "AB", "BB"][own as usize]));
        CallSet::from_table("truth", &table).unwrap()
    }
}

fn call(assay: &Assay, channels: &[Array2<f32>], params: &Params) -> (Calls, Summary) {
    let source = Vec::from_iter(channels.iter().map(|own| own.view()));
    let (batch, mut calls) = (Batch { assay, source: &source, saved: None }, Calls::default());
    let summary = jobs::call(batch, &Registry::new(), params, &mut [&mut calls], &Context::new());
    (calls, summary.unwrap())
}

fn params(json: &str) -> Params {
    Params::from_json(json).unwrap()
}

fn simulate(json: &str) -> Simulated {
    calling::simulate(&params(json).parse().unwrap(), &Context::new()).unwrap()
}

fn counts(own: &Performance) -> [u64; 7] {
    [
        own.converted,
        own.attempted,
        own.called,
        own.child_chromosomes,
        own.mendelian_errors,
        own.replicate_pairs,
        own.replicate_errors,
    ]
}

/// Filters one point and one marker at a time, straight from the definitions.
fn slowly_filtered(calls: &Calls, filters: &calling::FilterSet) -> Array2<i8> {
    let probabilities = calls.probabilities();
    let mut genotypes = Array2::from_shape_fn(calls.genotypes().dim(), |cell| {
        let mut ranked = [0, 1, 2].map(|copies| (probabilities[copies][cell], copies as i8));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let passes = calls.confidence()[cell] >= filters.min_confidence.unwrap() as f32
            && ranked[0].0 >= filters.min_probability_ratio as f32 * ranked[1].0;
        if passes { ranked[0].1 } else { NO_CALL }
    });
    for (marker, mut row) in genotypes.rows_mut().into_iter().enumerate() {
        let mut confidences = calls.confidence().row(marker).to_vec();
        confidences.sort_by(f32::total_cmp);
        let count = |wanted: i8| row.iter().filter(|&&own| own == wanted).count() as f64;
        let called = row.len() as f64 - count(NO_CALL);
        let founders = |population: usize| {
            [0, 1, 2].map(|own| {
                (population..2 * TRIOS).step_by(2).filter(|&s| row[s] == own).count() as u32
            })
        };
        if f64::from(confidences[(0.2_f64 * (row.len() - 1) as f64).round() as usize])
            < filters.min_marker_confidence
            || called / (row.len() as f64) < filters.min_marker_call_rate
            || (0..2).any(|population| hardy_weinberg(founders(population)) < filters.min_hwe_p)
            || count(1) / called > filters.max_heterozygosity
            || f64::from(calls.quality()[marker].cluster_sd) > filters.max_cluster_sd
        {
            row.fill(NO_CALL);
        }
    }
    genotypes
}

fn slowly_counted(genotypes: &Array2<i8>) -> [u64; 7] {
    let mut total = [0; 7];
    for row in genotypes.rows().into_iter().filter(|row| row.iter().any(|&own| own != NO_CALL)) {
        total[0] += 1;
        total[1] += row.len() as u64;
        total[2] += row.iter().filter(|&&own| own != NO_CALL).count() as u64;
        for family in 0..TRIOS {
            let [father, mother, child] = [0, 1, 2].map(|role| row[role * TRIOS + family]);
            let alleles = |copies: i8| [copies / 2, (copies + 1) / 2];
            let foreign = |allele: i8, parent: i8| u64::from(!alleles(parent).contains(&allele));
            let [a, b] = alleles(child);
            if father.min(mother).min(child) != NO_CALL {
                total[3] += 2;
                total[4] += (foreign(a, father) + foreign(b, mother))
                    .min(foreign(b, father) + foreign(a, mother));
            }
        }
        for [a, b] in (0..REPLICATES).map(|own| [row[own], row[3 * TRIOS + own]]) {
            total[5] += u64::from(a.min(b) != NO_CALL);
            total[6] += u64::from(a.min(b) != NO_CALL && a != b);
        }
    }
    total
}

#[test]
fn each_set_gives_what_call_gives_and_what_the_definitions_give() {
    let (families, context) = (Families::new(200), Context::new());
    let grid = params(
        r#"{"min_hwe_p": "0,0.02", "max_heterozygosity": [0.55, 1], "max_cluster_sd": "0.2,1,0.3"}"#,
    );
    let mut statuses = [0; 7];
    for caller in CALLERS {
        let chosen = Params::new().with("caller", caller);
        let study = families.study(&grid.clone().merged(&chosen), None, &context);
        let (plain, all) = (families.call(&chosen).0, &study.multifilter.outcomes);
        assert_eq!(all.len(), 4320);
        assert!(study.summary.relatives.iter().all(|own| !own.suspect), "{caller}");
        for set in all.iter().step_by(41) {
            let slow = slowly_filtered(&plain, &set.filters);
            assert_eq!(counts(&set.performance), slowly_counted(&slow), "{caller} {set:?}");
            if set.number % 7 == 0 {
                let (calls, summary) = families.call(&chosen.clone().merged(&set.filters.params()));
                assert_eq!(calls.genotypes(), slow, "{caller} {set:?}");
                assert_eq!(counts(&summary.performance), counts(&set.performance));
                assert_eq!(summary.called, set.performance.called);
                statuses = std::array::from_fn(|own| statuses[own] + summary.by_status[own]);
            }
        }
        let applied = families.call(&study.call_params).1.performance;
        assert_eq!(counts(&applied), counts(&study.multifilter.recommended().performance));
    }
    assert!(statuses.iter().all(|&markers| markers > 0), "{statuses:?}");
}

#[test]
fn cluster_sd_is_that_of_the_widest_cluster() {
    let mut families = Families::new(200);
    // Heterozygotes at contrasts of ±0.1, beside homozygotes with no spread.
    for (sample, &copies) in
        [0_u8, 1, 1, 2].iter().cycle().take(families.assay.samples.len()).enumerate()
    {
        let shift = [0.0, 0.13, -0.13, 0.0][sample % 4];
        families.channels[0][[1, sample]] = 2.3 - f32::from(copies) - shift;
        families.channels[1][[1, sample]] = 0.3 + f32::from(copies) + shift;
    }
    let found = families.call(&Params::new()).0.quality()[1].cluster_sd;
    // Taking off the background stretches the contrast a little.
    assert!((0.1..0.125).contains(&found), "{found}");
}

#[test]
fn the_frontier_is_the_sets_that_none_beats() {
    let study = Families::new(200).study(&Params::new(), None, &Context::new());
    let all = &study.multifilter.outcomes;
    assert!(all.len() > 1000);
    let merits: Vec<_> = all
        .iter()
        .map(|own| [own.performance.conversion(), own.performance.call_rate(), -own.error])
        .collect();
    for (set, own) in all.iter().zip(&merits) {
        let beats = |other: &[f64; 3]| other != own && (0..3).all(|kind| other[kind] >= own[kind]);
        assert_eq!(set.frontier, !merits.iter().any(beats), "{set:?}");
    }
    let best = all.iter().filter(|own| own.frontier).map(|own| own.power).fold(0.0, f64::max);
    let chosen = study.multifilter.recommended();
    assert!(chosen.frontier && chosen.power >= 0.999 * best);
}

#[test]
fn power_is_the_mean_over_bins_and_a_rare_allele_wants_stricter_filters() {
    let (families, context) = (Families::new(1000), Context::new());
    let common = families.study(&params(r#"{"proxy_r2": 0}"#), None, &context).multifilter;
    let rare = params(r#"{"frequency": 0.01, "relative_risk": 4, "proxy_r2": 0}"#);
    let study = families.study(&rare, None, &context).multifilter;
    assert_eq!(study.evidence, Evidence::Trios);
    let set = study.recommended();
    assert!(set.error < common.recommended().error, "{set:?}");
    let of_bin = |bin: &calling::study::Bin| {
        let own = bin.performance;
        let error = 3.0 * own.mendelian_errors as f64 / own.child_chromosomes as f64;
        let losses = rare
            .clone()
            .with("error", if error.is_nan() { set.error } else { error })
            .with("call_rate", own.call_rate());
        own.converted as f64 * reals(&jobs::power(&losses).unwrap(), "power")[0]
    };
    let mean = study.bins(set).iter().map(of_bin).sum::<f64>() / 1000.0;
    assert!((set.power - mean).abs() < 1e-6, "{mean} {set:?}");

    // Each marker has a twin, which is its proxy.
    let measured = families.study(&Params::new(), None, &context).multifilter;
    assert!(measured.mean_proxy_r2() > 0.85, "{}", measured.mean_proxy_r2());
    assert!(measured.recommended().power > common.recommended().power);
}

#[test]
fn trios_and_replicates_measure_about_the_true_error() {
    let (families, context) = (Families::new(2000), Context::new());
    let truth = families.truth();
    let [truth, trios, replicates] = ["truth", "trios", "replicates"].map(|evidence| {
        let params = params(r#"{"min_confidence": 0, "min_probability_ratio": 1}"#)
            .with("error_from", evidence);
        families.study(&params, Some(&truth), &context).multifilter.outcomes[0].error
    });
    let calls = families.call(&params(r#"{"min_confidence": 0}"#)).0;
    let wrong = calls.genotypes().iter().zip(&families.genotypes).filter(|(a, b)| a != b).count();
    assert_eq!(truth, wrong as f64 / families.genotypes.len() as f64 / 2.0);
    // The paper's factor of 3 errs high, and replicates miss the errors that repeat.
    assert!((truth..2.0 * truth).contains(&trios), "{truth} {trios}");
    assert!((0.6 * truth..truth).contains(&replicates), "{truth} {replicates}");
}

#[test]
fn a_wrong_father_or_swapped_replicate_is_not_taken_for_errors() {
    let mut families = Families::new(300);
    families.assay.details[2 * TRIOS].father = Some("sample12".into());
    families.assay.details[3 * TRIOS + 1].replicate_of = Some("sample14".into());
    let summary = families.call(&Params::new()).1;
    let suspects = summary.relatives.iter().filter(|own| own.suspect).map(|own| &own.samples[..]);
    assert_eq!(Vec::from_iter(suspects), [&[2 * TRIOS, 11, TRIOS][..], &[13, 3 * TRIOS + 1]]);
    assert!(summary.performance.replicate_concordance() > 0.98);
}

#[test]
fn batches_that_differ_are_found_and_populations_are_not_mistaken_for_them() {
    let mut families = Families::new(600);
    let mut spoil = |markers: std::ops::Range<usize>, test: fn(usize) -> bool| {
        for marker in markers {
            for sample in 0..families.assay.samples.len() {
                let own = if test(sample) { [2.3, 0.3] } else { [0.3, 2.3] };
                (0..2).for_each(|channel| {
                    families.channels[channel][[marker, sample]] = own[channel]
                });
            }
        }
    };
    spoil(0..5, |sample| sample / 2 % 2 == 0);
    spoil(5..25, |sample| sample % 2 == 0);
    let study = families.study(&Params::new(), None, &Context::new());
    let table = |name: &str| study.table(name, &families.assay).unwrap();
    assert_eq!(table("batches").column("markers_differing").unwrap().cell(0, 0), "5");
    assert!((0.9..1.8).contains(&reals(&table("batches"), "inflation")[0]));
    // The markers that split the populations would fail if those were tested together.
    assert_eq!(table("hardy_weinberg").column("failed").unwrap().cell(0, 0), "5");
}

#[test]
fn results_do_not_depend_on_threads_or_blocks() {
    let families = Families::new(900);
    let truth = families.truth();
    let [a, b] = [(1, 0), (3, 70)].map(|(threads, block)| {
        let params = Params::new().with("block_markers", block);
        let study = families.study(&params, Some(&truth), &Context::new().with_threads(threads));
        format!("{:?}", Study::TABLES.map(|name| study.table(name, &families.assay).unwrap()))
    });
    assert!(a == b);
}

#[test]
fn points_that_are_screened_out_are_missing_to_every_caller() {
    let mut arrays =
        simulate(r#"{"markers": 300, "samples": 40, "channels": 4, "x_markers": 0.2}"#);
    arrays.channels[0][[3, 5]] = 1e6;
    arrays.channels[2][[4, 6]] = 1e5;
    let table =
        Table::new().text("snp", ["snp1", "snp2", "*"]).text("sample", ["sample3", "", "sample40"]);
    let mut masked = arrays.assay.clone();
    masked.mask = Mask::from_table(&table, &masked, &Context::new()).unwrap();
    let mut blanked = arrays.channels.clone();
    blanked[0].row_mut(1).fill(f32::NAN);
    blanked[0].column_mut(39).fill(f32::NAN);
    (blanked[0][[0, 2]], blanked[0][[3, 5]]) = (f32::NAN, f32::NAN);
    for caller in CALLERS {
        let chosen = Params::new().with("caller", caller);
        let (calls, summary) =
            call(&masked, &arrays.channels, &chosen.clone().with("saturation", 1e6));
        let expected = call(&arrays.assay, &blanked, &chosen).0;
        assert!(
            calls.genotypes() == expected.genotypes()
                && calls.confidence() == expected.confidence()
        );
        assert_eq!([summary.screened.masked, summary.screened.saturated], [1 + 40 + 299, 1]);
        assert!(
            summary.screened.noisy > 0 && calls.probabilities()[0][[4, 6]].is_nan(),
            "{caller}"
        );
        assert_eq!(summary.samples[39].status, SampleStatus::Failed);
        assert!(summary.samples[..39].iter().all(|own| own.inferred_sex == own.given_sex));
        assert_eq!(calls.quality()[1].status, MarkerStatus::NoCalls);
        // A failed sample is in no marker's denominator.
        assert!(calls.quality().iter().any(|own| own.call_rate() == 1.0));
    }
    let (calls, summary) =
        call(&arrays.assay, &arrays.channels[..2], &params(r#"{"min_intensity": 0.6}"#));
    let lost = calls.probabilities()[0]
        .iter()
        .zip(&arrays.genotypes)
        .filter(|(p, own)| p.is_nan() && **own != NO_CALL)
        .count();
    assert!(lost > 100 && lost as u64 == summary.screened.dim);
}
