//! The contract of a haplotype model: its likelihoods, posteriors and draws are one distribution.

use ndarray::Array2;
use rand::RngExt;

use super::{Checks, refused, require, require_near};
use crate::{
    Context, Result,
    data::{BitMatrix, Contig, Window},
    haplotype::{HaplotypeMethod, HaplotypeModel, Observed},
};

const SITES: usize = 60;
const FOUNDERS: usize = 6;

/// More than one word of them, and an odd number, so that one sample is haploid.
const HAPLOTYPES: usize = 75;

/// Every pattern of alleles at these sites is tried.
const PATTERN_SITES: [usize; 6] = [3, 4, 9, 20, 21, 47];
const PATTERNS: usize = 1 << PATTERN_SITES.len();

/// Well above the rounding of `f32` over so few sites.
const TOLERANCE: f64 = 2e-3;

const DRAWS: usize = 4000;

/// Mosaics of a few founders. Sites come in pairs at one position, and the first is monomorphic.
fn mosaics(sites: usize, haplotypes: usize, context: &Context) -> Result<Contig> {
    let mut random = context.random("check", 0);
    let founders = BitMatrix::from_fn(sites, FOUNDERS, |site, _| site > 0 && random.random())?;
    let mut copied: Vec<_> = (0..haplotypes).map(|haplotype| haplotype % FOUNDERS).collect();
    let alleles = BitMatrix::from_fn(sites, haplotypes, |site, haplotype| {
        if site % 2 == 0 && random.random_bool(0.06) {
            copied[haplotype] = random.random_range(0..FOUNDERS);
        }
        founders.get(site, copied[haplotype])
    })?;
    let owners: Vec<_> = (0..haplotypes).map(|haplotype| haplotype / 2).collect();
    let positions: Vec<_> = (0..sites as u32).map(|site| 1000 + 3000 * (site / 2)).collect();
    let read = |rows: std::ops::Range<usize>, words: &mut [u64]| {
        words.copy_from_slice(alleles.select_rows(rows)?.words());
        Ok(())
    };
    Contig::assemble("1", &owners, &positions, None, read, context)
}

fn whole(contig: &Contig, context: &Context) -> Result<Window> {
    contig.window(&Vec::from_iter(0..contig.chunks.rows()), context)
}

/// Haplotype `h` has the bits of `h` at the pattern sites, but for those that are `hidden`.
fn patterns(hidden: impl Fn(usize) -> bool) -> Result<Observed> {
    let rows = PATTERN_SITES.len();
    Ok(Observed {
        sites: PATTERN_SITES.into(),
        alleles: BitMatrix::from_fn(rows, PATTERNS, |row, own| {
            !hidden(row) && own >> row & 1 == 1
        })?,
        missing: BitMatrix::from_fn(rows, PATTERNS, |row, _| hidden(row))?,
    })
}

/// One answer of each kind.
fn answers(
    model: &dyn HaplotypeModel,
    window: &Window,
    context: &Context,
) -> Result<(Vec<f64>, Array2<f32>, BitMatrix)> {
    let observed = patterns(|row| row == 2)?;
    Ok((
        model.log_likelihoods(window, &observed, context)?,
        model.posteriors(window, &observed, 0..SITES, context)?,
        model.sample(window, 70, true, context)?,
    ))
}

struct Fitted<'a> {
    model: &'a dyn HaplotypeModel,
    window: &'a Window,
    context: &'a Context,
}

impl Fitted<'_> {
    fn probabilities(&self, observed: &Observed) -> Result<Vec<f64>> {
        let logs = self.model.log_likelihoods(self.window, observed, self.context)?;
        Ok(logs.into_iter().map(libm::exp).collect())
    }

    fn adds_up(&self) -> Result<()> {
        let total = self.probabilities(&patterns(|_| false)?)?.iter().sum();
        require_near("the probability of all patterns", total, 1.0, TOLERANCE)?;
        let nothing = self.probabilities(&patterns(|_| true)?)?[0];
        require_near("the probability of a haplotype with no known allele", nothing, 1.0, TOLERANCE)
    }

    /// Hides each pattern site in turn, and compares with the two patterns that it could complete.
    fn conditions(&self) -> Result<()> {
        let complete = self.probabilities(&patterns(|_| false)?)?;
        for (row, site) in PATTERN_SITES.into_iter().enumerate() {
            let observed = patterns(|own| own == row)?;
            let partial = self.probabilities(&observed)?;
            let found =
                self.model.posteriors(self.window, &observed, site..site + 1, self.context)?;
            for own in 0..PATTERNS {
                let [without, with] = [own & !(1 << row), own | 1 << row].map(|own| complete[own]);
                require_near(
                    "a pattern with a missing allele",
                    partial[own],
                    without + with,
                    TOLERANCE,
                )?;
                if without + with > 1e-6 {
                    let expected = with / (without + with);
                    require_near("a posterior", found[[0, own]].into(), expected, 5.0 * TOLERANCE)?;
                }
            }
        }
        Ok(())
    }

    fn ignores_the_rest(&self) -> Result<()> {
        let all = patterns(|_| false)?;
        let expected = self.probabilities(&all)?;
        let narrow = Fitted { window: &self.window.select(&PATTERN_SITES)?, ..*self };
        for own in [0, 21, PATTERNS - 1] {
            let sites = (0..PATTERN_SITES.len()).collect();
            let alone = narrow
                .probabilities(&Observed::complete(sites, all.alleles.select_columns(&[own])?)?)?;
            let ratio = (alone[0] + 1e-30) / (expected[own] + 1e-30);
            require_near(
                "the ratio of a likelihood alone to that in a batch",
                ratio,
                1.0,
                TOLERANCE,
            )?;
        }
        Ok(())
    }

    fn draws_its_distribution(&self) -> Result<()> {
        let drawn = self.model.sample(self.window, DRAWS, true, self.context)?;
        let mut counts = [0.0; PATTERNS];
        for haplotype in 0..DRAWS {
            let bits = PATTERN_SITES.iter().rev().map(|&site| drawn.get(site, haplotype));
            counts[bits.fold(0, |own, bit| own << 1 | usize::from(bit))] += 1.0;
        }
        let expected = self.probabilities(&patterns(|_| false)?)?.into_iter();
        expected.zip(counts).try_for_each(|(share, count)| {
            // Five standard deviations, with room for the skew of small counts.
            let due = share * DRAWS as f64;
            require_near("the count of a pattern", count, due, 5.0 * due.sqrt() + 4.0)
        })
    }
}

pub fn check(method: &dyn HaplotypeMethod, checks: &mut Checks) -> Result<()> {
    let (params, context) = (checks.params, checks.context);
    let contig = mosaics(SITES, HAPLOTYPES, context)?;
    let window = &whole(&contig, context)?;
    let Some((model, expected)) =
        checks.run("it fits, and its probabilities are in range", || {
            let model = method.fit(&contig, params, context)?;
            let expected = answers(&*model, window, context)?;
            Ok((model, expected))
        })?
    else {
        return Ok(());
    };
    let fitted = Fitted { model: &*model, window, context };
    checks.run("likelihoods add up to 1", || fitted.adds_up())?;
    checks.run("posteriors and missing alleles agree with likelihoods", || fitted.conditions())?;
    checks.run("other sites and haplotypes change nothing", || fitted.ignores_the_rest())?;
    checks.run("draws agree with likelihoods", || fitted.draws_its_distribution())?;
    checks.run("a saved model loads as it was", || {
        let loaded = method.load(&model.save()?, method.revision())?;
        require(answers(&*loaded, window, context)? == expected, "the results differ")
    })?;
    checks.run("a truncated state is refused", || {
        let state = model.save()?;
        let Some((_, shorter)) = state.split_last() else { return Ok(()) };
        let used =
            method.load(shorter, method.revision()).and_then(|own| answers(&*own, window, context));
        refused(used)
    })?;
    checks.run("fitting is repeatable", || {
        let other = Context::new().with_seed(context.seed()).with_threads(3);
        require(method.fit(&contig, params, &other)?.save()? == model.save()?, "the states differ")
    })?;
    checks.repeatable(&expected, |context| answers(&*model, window, context))?;
    let least = || {
        let contig = mosaics(1, 2, context)?;
        let (model, window) = (method.fit(&contig, params, context)?, whole(&contig, context)?);
        let nothing = Observed::complete(Vec::new(), BitMatrix::zeros(0, 1)?)?;
        model.sample(&window, 1, false, context)?;
        model.posteriors(&window, &nothing, 0..1, context)
    };
    checks.run("one site of one sample works", least).map(drop)
}
