//! Intensities with known genotypes.
//!
//! Each marker has its own brightness, balance and leak between the channels, and each sample its
//! own scale, dye bias and noise. A channel is that signal with log-normal noise, plus a background.

use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::{Inheritance, NO_CALL};
use crate::{
    Context, Error, Random, Result, Table,
    data::{Assay, Genotypes, MAX_MARKERS, Marker, Record, Sex, bit, same_chromosome},
    error::{bail, try_filled},
    params::{parameters, require_within},
};

parameters! {
    /// What is simulated.
    pub struct SimulateOptions {
        /// The number of markers.
        markers: usize = 1000,
        /// The number of samples.
        samples: usize = 96,
        /// 2, or 4 for the channels of the two other bases as well.
        channels: usize = 2,
        /// The standard deviation of the logarithm of a signal.
        noise: f64 = 0.1,
        /// The usual share of an allele's signal that shows in the other channel.
        leak: f64 = 0.04,
        /// The share of markers with shifted clusters.
        shifted: f64 = 0.05,
        /// The share of markers with a minor allele frequency under 5%.
        rare: f64 = 0.2,
        /// The share of markers, the last of the autosomes, that give only noise.
        failed_markers: f64 = 0.0,
        /// The share of samples, the last ones, that give only noise.
        failed_samples: f64 = 0.0,
        /// The share of markers on X; a quarter as many are on each of XY, Y and MT.
        x_markers: f64 = 0.0,
        /// The chance that a sample's alleles are one by descent: 1 for inbred lines, and -1 for the F1 of two.
        inbreeding: f64 = 0.0,
    }
}

/// A simulated batch. Each matrix has a row a marker and a column a sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulated {
    /// The markers and samples.
    pub assay: Assay,
    /// The raw signals of each channel.
    pub channels: Vec<Array2<f32>>,
    /// The true copies of B, 0 or 2 if haploid; [`NO_CALL`] where the marker or sample failed, or
    /// the sample lacks the chromosome.
    pub genotypes: Array2<i8>,
}

impl Simulated {
    /// The signals, to be called.
    pub fn source(&self) -> Vec<ArrayView2<'_, f32>> {
        self.channels.iter().map(|channel| channel.view()).collect()
    }

    /// A row a marker: snp, chrom, pos, allele_a, allele_b and, for given genotypes, strand and ref.
    pub fn marker_table(&self) -> Table {
        let markers = &self.assay.markers;
        let table = self.assay.marker_table(0..markers.len());
        match markers
            .iter()
            .map(|marker| marker.reference.map(char::from))
            .collect::<Option<Vec<_>>>()
        {
            Some(references) => {
                table.text("strand", markers.iter().map(|_| "+")).text("ref", references)
            }
            None => table,
        }
    }

    /// A row a sample: sample, sex.
    pub fn sample_table(&self) -> Table {
        Table::new()
            .text("sample", &self.assay.samples)
            .text("sex", self.assay.sexes.iter().map(|sex| sex.letter()))
    }
}

fn normal(random: &mut Random) -> f32 {
    let (radius, angle): (f32, f32) = random.random();
    (-2.0 * libm::logf(1.0 - radius)).sqrt() * libm::cosf(std::f32::consts::TAU * angle)
}

fn log_normal(random: &mut Random, deviation: f32) -> f32 {
    libm::expf(deviation * normal(random))
}

struct Array {
    gains: [f32; 2],
    noise: f32,
    failed: bool,
}

/// Simulates a batch from the seed of `context`.
pub fn simulate(options: &SimulateOptions, context: &Context) -> Result<Simulated> {
    scan(options, None, context)
}

/// Simulates an array of the biallelic SNPs of `genotypes`, on their samples. Allele A is REF and B is
/// ALT, and a missing call gives no signal. The options that describe genotypes are not used.
pub fn simulate_from(
    genotypes: &Genotypes,
    options: &SimulateOptions,
    context: &Context,
) -> Result<Simulated> {
    let given = Given::of(genotypes, context)?;
    let (markers, samples) = (given.assay.markers.len(), given.assay.samples.len());
    scan(&SimulateOptions { markers, samples, x_markers: 0.0, ..*options }, Some(&given), context)
}

/// True genotypes that are not drawn.
struct Given {
    assay: Assay,
    /// For each marker and sample, the number of its alleles and of those that are B.
    copies: Vec<[u8; 2]>,
}

impl Given {
    fn of(genotypes: &Genotypes, context: &Context) -> Result<Self> {
        let samples = genotypes.samples().len();
        let (mut assay, mut copies) =
            (Assay::new(Vec::new(), genotypes.samples().to_vec()), Vec::new());
        let (mut calls, mut names, mut skipped) =
            (Record::new(samples).calls, FxHashSet::default(), 0);
        for chromosome in genotypes.chromosomes() {
            let chrom: std::sync::Arc<str> = chromosome.name.as_str().into();
            let on_x = same_chromosome(&chrom, "X");
            for chunk in chromosome.chunks.index() {
                context.check()?;
                let block = chromosome.chunks.block(chunk)?;
                for (row, site) in
                    block.sites.iter().enumerate().filter(|own| !own.1.continues_record)
                {
                    let bases = [site.reference, site.alternate].map(Marker::base);
                    let by_place = format!(
                        "{chrom}:{}:{}:{}",
                        site.position_bp, site.reference, site.alternate
                    );
                    let name = [site.id.to_owned(), by_place].into_iter().find(|name| {
                        name != "." && !name.contains([' ', ';']) && !names.contains(name)
                    });
                    let is_snp = !bases.contains(&None) && block.sites.record(row).len() == 1;
                    let Some(name) = name.filter(|_| is_snp) else {
                        skipped += 1;
                        continue;
                    };
                    names.insert(name.clone());
                    assay.markers.push(Marker {
                        chrom: chrom.clone(),
                        position_bp: site.position_bp,
                        bases,
                        forward: Some(true),
                        reference: bases[0],
                        ..Marker::new(name)
                    });
                    block.calls.unpack(row, &mut calls);
                    copies.try_reserve(samples)?;
                    for (sample, sex) in assay.sexes.iter_mut().enumerate() {
                        let count = |plane: &[u64]| {
                            u8::from(bit(plane, 2 * sample)) + u8::from(bit(plane, 2 * sample + 1))
                        };
                        let called = count(&calls.missing) == 0;
                        let own = [2 - count(&calls.haploid), count(&calls.alleles)];
                        copies.push(if called { own } else { [0; 2] });
                        if on_x && called && *sex != Sex::Male {
                            *sex = if own[0] == 1 { Sex::Male } else { Sex::Female };
                        }
                    }
                }
            }
        }
        if assay.markers.is_empty() {
            bail!("none of the {skipped} records of the genotypes is a SNP with two known bases");
        } else if skipped > 0 {
            context.warn(format!(
                "{skipped} records are skipped, as repeats or as not biallelic SNPs"
            ));
        }
        Ok(Self { assay, copies })
    }
}

fn scan(options: &SimulateOptions, given: Option<&Given>, context: &Context) -> Result<Simulated> {
    let &SimulateOptions { markers, samples, channels, .. } = options;
    require_within("markers", markers, 1..=MAX_MARKERS)?;
    require_within("samples", samples, 1..=10_000_000)?;
    require_within("inbreeding", options.inbreeding, -1.0..=1.0)?;
    require_within("x_markers", options.x_markers, 0.0..=0.5)?;
    let shares = [
        ("noise", options.noise),
        ("leak", options.leak),
        ("shifted", options.shifted),
        ("rare", options.rare),
        ("failed_markers", options.failed_markers),
        ("failed_samples", options.failed_samples),
    ];
    shares.into_iter().try_for_each(|(name, share)| require_within(name, share, 0.0..=1.0))?;
    if ![2, 4].contains(&channels) {
        return Err(Error::usage(format!("parameter channels is {channels}, but must be 2 or 4")));
    }
    let mut signals =
        (0..channels).map(|_| try_filled(0.0, markers * samples)).collect::<Result<Vec<_>>>()?;
    let mut genotypes = try_filled(NO_CALL, markers * samples)?;

    let part = |share: f64, count: usize| (share * count as f64).round() as usize;
    let mut assay =
        given.map_or_else(|| Assay::numbered(markers, samples), |given| given.assay.clone());
    let mut random = context.random("arrays", 0);
    let array = |sample: usize| {
        if given.is_none() {
            assay.sexes[sample] = if random.random() { Sex::Male } else { Sex::Female };
        }
        let scale = 5000.0 * log_normal(&mut random, 0.25);
        let gains = [scale, 0.7 * scale * log_normal(&mut random, 0.1)];
        let noise = options.noise as f32 * log_normal(&mut random, 0.15);
        Array { gains, noise, failed: samples - sample <= part(options.failed_samples, samples) }
    };
    let arrays: Vec<_> = (0..samples).map(array).collect();

    let (x, few) =
        (part(options.x_markers, markers), (options.x_markers * markers as f64 / 4.0) as usize);
    let autosomal = markers - x - 3 * few;
    let chromosomes = [
        ("1", Inheritance::Diploid, autosomal),
        ("X", Inheritance::X, x),
        ("XY", Inheritance::Diploid, few),
        ("Y", Inheritance::Y, few),
        ("MT", Inheritance::Mitochondrial, few),
    ];
    let places = chromosomes.into_iter().flat_map(|(chrom, kind, count)| {
        let chrom: std::sync::Arc<str> = chrom.into();
        (1..=count).map(move |rank| {
            (chrom.clone(), kind, (rank * (2_000_000_000 / count).min(5000)) as u32)
        })
    });
    let mut rows: Vec<_> = signals.iter_mut().map(|channel| channel.chunks_mut(samples)).collect();
    let work = assay.markers.iter_mut().zip(places).zip(genotypes.chunks_mut(samples)).enumerate();
    let work =
        work.map(|marker| (marker, rows.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
    context.stage("simulating", markers as u64);
    context.map_each(
        work,
        |((index, ((marker, (chrom, kind, position_bp)), genotypes)), mut rows)| {
            let mut random = context.random("marker", index as u64);
            if given.is_none() {
                let bases = [b"AG", b"AC", b"TC", b"TG"][random.random_range(0..4_u32) as usize];
                (marker.chrom, marker.position_bp, marker.bases) =
                    (chrom, position_bp, bases.map(Some));
            }
            let failed = (autosomal.saturating_sub(part(options.failed_markers, markers))
                ..autosomal)
                .contains(&index);
            let probe = Probe::new(options, &mut random);
            for (sample, (array, &sex)) in arrays.iter().zip(&assay.sexes).enumerate() {
                let works = !failed && !array.failed;
                let [copies, b] = match given {
                    Some(given) if works => given.copies[index * samples + sample],
                    _ => {
                        let copies = if works { kind.copies(sex) } else { 0 };
                        [copies, probe.copies_of_b(copies, options.inbreeding, &mut random)]
                    }
                };
                genotypes[sample] = (2 * b).checked_div(copies).map_or(NO_CALL, |b| b as i8);
                let doses = [copies - b, b].map(|own| [0.0, 0.65, 1.0][usize::from(own)]);
                for (channel, row) in rows.iter_mut().enumerate() {
                    row[sample] = probe.signal(channel, doses, array, &mut random);
                }
            }
            context.advance(1)
        },
    )?;
    let shape = (markers, samples);
    let channels = signals
        .into_iter()
        .map(|values| Array2::from_shape_vec(shape, values).map_err(Error::usage));
    Ok(Simulated {
        assay,
        channels: channels.collect::<Result<_>>()?,
        genotypes: Array2::from_shape_vec(shape, genotypes).map_err(Error::usage)?,
    })
}

struct Probe {
    b_frequency: f64,
    strengths: [f32; 2],
    leaks: [f32; 2],
    /// The alleles of the two parents of an F1.
    parents: [bool; 2],
}

impl Probe {
    fn new(options: &SimulateOptions, random: &mut Random) -> Self {
        let minor = if random.random_bool(options.rare) {
            0.05 * random.random::<f64>().powi(2)
        } else {
            random.random_range(0.05..0.5)
        };
        let b_frequency = if random.random() { minor } else { 1.0 - minor };
        let brightness = log_normal(random, 0.35);
        let mut strengths = [(); 2].map(|()| brightness * log_normal(random, 0.1));
        let mut leaks = [(); 2].map(|()| options.leak as f32 * log_normal(random, 0.25));
        if random.random_bool(options.shifted) {
            let channel = usize::from(random.random::<bool>());
            strengths[1 - channel] *= random.random_range(0.55..0.8);
            leaks[channel] += random.random_range(0.05..0.2);
        }
        Self {
            b_frequency,
            strengths,
            leaks,
            parents: [(); 2].map(|()| random.random_bool(b_frequency)),
        }
    }

    fn copies_of_b(&self, copies: u8, inbreeding: f64, random: &mut Random) -> u8 {
        let mut alleles = [(); 2].map(|()| random.random_bool(self.b_frequency));
        if random.random_bool(inbreeding.abs()) {
            alleles = if inbreeding > 0.0 { [alleles[0]; 2] } else { self.parents };
        }
        alleles[..usize::from(copies)].iter().map(|&b| u8::from(b)).sum()
    }

    fn signal(&self, channel: usize, doses: [f32; 2], array: &Array, random: &mut Random) -> f32 {
        let own = match channel {
            0 | 1 => {
                self.strengths[channel]
                    * (doses[channel] + self.leaks[channel] * doses[1 - channel])
            }
            _ => 0.0,
        };
        let background = 0.04 * log_normal(random, if array.failed { 1.0 } else { 0.2 });
        (array.gains[channel % 2] * (own * log_normal(random, array.noise) + background)).round()
    }
}
