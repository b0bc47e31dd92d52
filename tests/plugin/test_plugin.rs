//! A plugin that wraps one built-in method of each kind, to compare with the original, and that
//! breaks as its parameter `fault` asks.

#![forbid(unsafe_code)]

use std::{ops::Range, sync::Arc};

use hapweave::{
    Context, Error, Parameter, Parameters, Params, Registry, Result,
    calling::{Axes, GenotypeCaller, Posteriors, Signals, TrainedCaller},
    data::{BitMatrix, Contig, Window},
    haplotype::{HaplotypeMethod, HaplotypeModel, Observed},
    scoring::{Codon, Evidence, EvolutionaryModel},
};

hapweave::export_plugin! {
    haplotype_model: Wrapped(Registry::new().model("daly").expect("built in")),
    evolutionary_model: Wrapped(Registry::new().evolutionary_model("tn93").expect("built in")),
    caller: Wrapped(Registry::new().caller("pooled").expect("built in")),
}

hapweave::parameters! {
    struct Fault {
        /// fail, panic, panic-in-task, nan, skew, or hang until cancelled.
        fault: String = String::new(),
    }
}

impl Fault {
    /// Breaks now, or gives what results are to be multiplied by.
    fn strike(&self, context: &Context) -> Result<f32> {
        match &*self.fault {
            "fail" => Err(Error::input("failed on purpose")),
            "panic" => panic!("panicked on purpose"),
            "panic-in-task" => {
                context.map(8, |_| panic!("panicked on purpose")).map(|all: Vec<f32>| all[0])
            }
            "hang" => loop {
                context.check()?;
            },
            "nan" => Ok(f32::NAN),
            "skew" => Ok(0.8),
            _ => Ok(1.0),
        }
    }
}

struct Wrapped<T: ?Sized>(Arc<T>);

struct Faulty<T: ?Sized>(Box<T>, Fault);

macro_rules! named {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        fn summary(&self) -> &str {
            self.0.summary()
        }

        fn parameters(&self) -> Vec<Parameter> {
            Fault::describe()
        }
    };
}

impl HaplotypeMethod for Wrapped<dyn HaplotypeMethod> {
    named!("loaded-daly");

    fn revision(&self) -> u32 {
        self.0.revision()
    }

    fn fit(
        &self,
        contig: &Contig,
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn HaplotypeModel>> {
        Ok(Box::new(Faulty(self.0.fit(contig, params, context)?, params.parse()?)))
    }

    fn load(&self, state: &[u8], revision: u32) -> Result<Box<dyn HaplotypeModel>> {
        self.0.load(state, revision)
    }
}

impl HaplotypeModel for Faulty<dyn HaplotypeModel> {
    fn save(&self) -> Result<Vec<u8>> {
        self.0.save()
    }

    fn log_likelihoods(
        &self,
        window: &Window,
        observed: &Observed,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let factor = f64::from(self.1.strike(context)?);
        Ok(self
            .0
            .log_likelihoods(window, observed, context)?
            .iter()
            .map(|log| log * factor)
            .collect())
    }

    fn fill_posteriors(
        &self,
        window: &Window,
        observed: &Observed,
        wanted: Range<usize>,
        out: &mut [f32],
        context: &Context,
    ) -> Result<()> {
        let factor = self.1.strike(context)?;
        self.0.fill_posteriors(window, observed, wanted, out, context)?;
        out.iter_mut().for_each(|alt| *alt *= factor);
        Ok(())
    }

    fn sample(
        &self,
        window: &Window,
        count: usize,
        mutations: bool,
        context: &Context,
    ) -> Result<BitMatrix> {
        self.0.sample(window, count, mutations, context)
    }
}

impl EvolutionaryModel for Wrapped<dyn EvolutionaryModel> {
    named!("loaded-tn93");

    fn values(&self, params: &Params) -> Result<Vec<f64>> {
        let factor = f64::from(params.parse::<Fault>()?.strike(&Context::new())?);
        Ok(self.0.values(params)?.iter().map(|value| value * factor).collect())
    }

    fn likelihoods(&self, values: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()> {
        self.0.likelihoods(values, codons, out)
    }

    fn fit(&self, values: &[f64], evidence: Evidence) -> Result<Vec<f64>> {
        self.0.fit(values, evidence)
    }
}

impl GenotypeCaller for Wrapped<dyn GenotypeCaller> {
    named!("loaded-pooled");

    fn axes(&self) -> Axes {
        self.0.axes()
    }

    fn learn(
        &self,
        training: &Signals,
        state: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        Ok(Box::new(Faulty(self.0.learn(training, state, params, context)?, params.parse()?)))
    }
}

impl TrainedCaller for Faulty<dyn TrainedCaller> {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        self.0.call(block, out, context)?;
        let (point, factor) =
            (&mut out.probabilities[block.samples() / 2], self.1.strike(context)?);
        *point = point.map(|probability| probability * factor);
        Ok(())
    }

    fn min_confidence(&self) -> f32 {
        self.0.min_confidence()
    }

    fn failed_samples(&self) -> Vec<usize> {
        self.0.failed_samples()
    }

    fn state(&self) -> Vec<u8> {
        self.0.state()
    }
}
