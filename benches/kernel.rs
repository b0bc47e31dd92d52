//! The forward-backward kernel against a plain scalar one: `cargo bench --bench kernel`.

use std::{hint::black_box, time::Instant};

use fearless_simd::Level;
use hapweave::{
    Context, Result,
    data::BitMatrix,
    haplotype::li_stephens::kernel::{self, Chain, Scratch, Weights},
};
use rand::RngExt;

const SITES: usize = 100;

/// The posterior of ALT at each site, with a byte an allele and one state at a time.
fn scalar(
    alleles: &[Vec<u8>],
    switches: &[f32],
    emissions: &[[f32; 2]],
    backward: &mut [Vec<f32>],
) -> f32 {
    let states = alleles[0].len();
    let step = |vector: &mut [f32], sum: f32, site: usize, switch: f32| {
        let (stay, arrive, mut total) = ((1.0 - switch) / sum, switch / states as f32, 0.0);
        for (value, &allele) in vector.iter_mut().zip(&alleles[site]) {
            *value = (*value * stay + arrive) * emissions[site][usize::from(allele & 1)];
            total += *value;
        }
        total
    };
    let (mut vector, mut sum) = (vec![1.0; states], states as f32);
    for site in (0..SITES).rev() {
        sum = step(&mut vector, sum, site, switches[site + 1]);
        backward[site].copy_from_slice(&vector);
    }
    let mut posteriors = 0.0;
    for site in 0..SITES {
        let (stay, arrive) = ((1.0 - switches[site]) / sum, switches[site] / states as f32);
        let (mut alt, mut total) = (0.0, 0.0);
        for ((left, right), &allele) in vector.iter().zip(&backward[site]).zip(&alleles[site]) {
            let weight = (left * stay + arrive) * right;
            alt += weight * f32::from(allele);
            total += weight;
        }
        posteriors += alt / total;
        sum = step(&mut vector, sum, site, switches[site]);
    }
    posteriors
}

/// The least time of a run, in nanoseconds for each state and site, and its result.
fn measure(states: usize, mut run: impl FnMut() -> f32) -> (f64, f32) {
    let time = |_| {
        let start = Instant::now();
        let result = black_box(run());
        (start.elapsed().as_secs_f64() * 1e9 / (states * SITES) as f64, result)
    };
    (0..300).map(time).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}

fn main() -> Result<()> {
    let best = Level::new();
    let mut levels = vec![("best", best), ("baseline", Level::baseline())];
    #[cfg(target_arch = "x86_64")]
    levels.splice(1..1, best.as_avx2().map(|avx2| ("avx2", Level::Avx2(avx2))));

    println!("states\tlevel\tns_per_state\ttimes_scalar");
    for states in [500, 5_000] {
        let mut random = Context::new().random("benchmark", 0);
        let alleles = BitMatrix::from_fn(SITES, states, |_, _| random.random_bool(0.3))?;
        let bytes: Vec<Vec<_>> = (0..SITES)
            .map(|site| (0..states).map(|state| alleles.get(site, state).into()).collect())
            .collect();
        let emissions: Vec<_> =
            (0..SITES).map(|_| kernel::emission(Some(random.random_bool(0.3)), 0.01)).collect();
        let switches =
            kernel::switches(&(0..SITES).map(|site| 0.02 * site as f64).collect::<Vec<_>>());
        let weights = Weights::new((0..states).map(|_| 1.0 / states as f32));

        let mut backward = vec![vec![0.0; states]; SITES];
        let (reference, expected) =
            measure(states, || scalar(black_box(&bytes), &switches, &emissions, &mut backward));
        println!("{states}\tscalar\t{reference:.3}\t1.0");
        for &(name, simd) in &levels {
            let chain = Chain {
                simd,
                weights: &weights,
                alleles: &alleles,
                switches: &switches,
                emissions: &emissions,
            };
            let scratch = &mut Scratch::default();
            let (time, result) = measure(states, || {
                let mut posteriors = 0.0;
                chain.sweep(0..SITES, scratch, |site, gap| {
                    posteriors += gap.carries([switches[site], 0.0], alleles.row(site)).0
                });
                posteriors
            });
            assert!((result - expected).abs() < 0.01, "{result} is not {expected}");
            println!("{states}\t{name}\t{time:.3}\t{:.1}", reference / time);
        }
    }
    Ok(())
}
