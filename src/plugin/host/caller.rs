//! A plugin's caller as a [`GenotypeCaller`].

use std::{ptr, sync::Arc};

use super::method::{Handle, Method, Owned, ROUNDING, described};
use crate::{
    Context, Error, Params, Result,
    calling::{Axes, GenotypeCaller, Posteriors, Signals, TrainedCaller},
    error::try_filled,
    plugin::{
        abi::{hpw_caller, hpw_clusters, hpw_learned, hpw_posteriors, hpw_signals},
        codes::{AXES, INHERITANCE, SEXES, code_of},
    },
};

#[derive(Clone)]
struct Adapter {
    method: Arc<Method>,
    axes: Axes,
    table: hpw_caller,
}

// SAFETY: the table is only read, and its pointers lead to the plugin's constants.
unsafe impl Send for Adapter {}
// SAFETY: as above.
unsafe impl Sync for Adapter {}

struct Trained {
    adapter: Adapter,
    trained: Owned,
    min_confidence: f32,
    failed: Vec<u8>,
    state: Vec<u8>,
}

/// # Safety
/// The table keeps the header's contract.
pub unsafe fn adapt(table: &hpw_caller, plugin: &str) -> Result<Arc<dyn GenotypeCaller>> {
    // SAFETY: by this function's contract.
    let method = unsafe { Method::new(&table.method, plugin) }?;
    method.require(table.learn, "learn")?;
    method.require(table.call, "call")?;
    method.require(table.release, "release")?;
    let axes = AXES.get(table.axes as usize).copied();
    let axes = axes.ok_or_else(|| Error::plugin(format!("{} has unknown axes", method.name)))?;
    Ok(Arc::new(Adapter { method: Arc::new(method), axes, table: *table }))
}

/// Lends `signals` to `run`, after checking the shapes that the plugin trusts.
fn lend<T>(signals: &Signals, run: impl FnOnce(&hpw_signals) -> Result<T>) -> Result<T> {
    fn array<T>(values: &[T], count: usize, optional: bool) -> Result<*const T> {
        match values.len() {
            0 if optional => Ok(ptr::null()),
            length if length == count => Ok(values.as_ptr()),
            _ => Err(Error::usage("the parts of the signals differ in length")),
        }
    }
    let (markers, points) = (signals.markers.len(), signals.markers.len() * signals.samples());
    let kinds: Vec<_> = signals.inheritance.iter().map(|own| code_of(own, &INHERITANCE)).collect();
    let sexes: Vec<_> = signals.sexes.iter().map(|own| code_of(own, &SEXES)).collect();
    let saved: Vec<_> = signals.saved.iter().map(hpw_clusters::from).collect();
    run(&hpw_signals {
        marker_count: markers,
        sample_count: sexes.len(),
        markers: signals.markers.as_ptr(),
        inheritance: array(&kinds, markers, false)?,
        sexes: sexes.as_ptr(),
        a: array(&signals.a, points, false)?,
        b: array(&signals.b, points, false)?,
        signal_to_noise: array(&signals.signal_to_noise, points, true)?,
        known: array(&signals.known, points, true)?,
        saved: array(&saved, markers, true)?,
    })
}

impl GenotypeCaller for Adapter {
    described!();

    fn axes(&self) -> Axes {
        self.axes
    }

    fn revision(&self) -> u32 {
        self.method.revision
    }

    fn learn(
        &self,
        training: &Signals,
        state: &[u8],
        params: &Params,
        context: &Context,
    ) -> Result<Box<dyn TrainedCaller>> {
        let Self { method, table, .. } = self;
        let (learn, release) =
            (method.require(table.learn, "")?, method.require(table.release, "")?);
        let mut failed = vec![0; training.samples()];
        let mut learned = hpw_learned {
            trained: ptr::null_mut(),
            min_confidence: f32::NAN,
            failed_samples: failed.as_mut_ptr(),
        };
        let state = lend(training, |training| {
            // SAFETY: the shapes are checked, and there is a flag for each sample.
            method.call("learn", &method.settings(params), context, |host| unsafe {
                learn(method.data.0, host, training, state.as_ptr(), state.len(), &mut learned)
            })
        })?;
        let trained = Owned { handle: Handle(learned.trained), release };
        let min_confidence = learned.min_confidence;
        if !(0.0..=1.0).contains(&min_confidence) {
            return Err(method.fault("learn", format!("the least confidence {min_confidence}")));
        }
        Ok(Box::new(Trained { adapter: self.clone(), trained, min_confidence, failed, state }))
    }
}

impl Trained {
    /// Checks what the plugin filled in, clears missing points, and takes AB from haploid ones.
    fn settle(&self, block: &Signals, out: &mut Posteriors) -> Result<()> {
        let points = out.probabilities.iter_mut().zip(&mut out.confidence).zip(&block.a);
        let copies = block.inheritance.iter();
        let copies = copies.flat_map(|kind| block.sexes.iter().map(|&sex| kind.copies(sex)));
        for (((own, confidence), a), copies) in points.zip(copies) {
            let [aa, ab, bb] = *own;
            if a.is_nan() {
                (*own, *confidence) = ([f32::NAN; 3], 0.0);
            } else if !((aa + ab + bb - 1.0).abs() <= ROUNDING
                && aa.min(ab).min(bb) >= 0.0
                && (0.0..=1.0 + ROUNDING).contains(confidence))
            {
                let what = format!("the probabilities {own:?} with the confidence {confidence}");
                return Err(self.adapter.method.fault("call", what));
            } else if copies == 1 && ab > 0.0 {
                *own = [aa + ab / 2.0, 0.0, bb + ab / 2.0];
                *confidence = confidence.min(own[0].max(own[2]));
            }
        }
        if !out.clusters.iter().all(|clusters| clusters.is_valid()) {
            return Err(self.adapter.method.fault(
                "call",
                "a cluster with NaN, a negative variance or a weight out of range",
            ));
        }
        Ok(())
    }
}

impl TrainedCaller for Trained {
    fn call(&self, block: &Signals, out: &mut Posteriors, context: &Context) -> Result<()> {
        let Adapter { method, table, .. } = &self.adapter;
        let call = method.require(table.call, "")?;
        if [out.probabilities.len(), out.confidence.len()] != [block.a.len(); 2] {
            return Err(Error::usage("the posteriors do not fit the signals"));
        }
        let mut clusters = try_filled(hpw_clusters::default(), block.markers.len())?;
        let lent = hpw_posteriors {
            probabilities: out.probabilities.as_mut_ptr().cast(),
            confidence: out.confidence.as_mut_ptr(),
            clusters: clusters.as_mut_ptr(),
        };
        lend(block, |block| {
            // SAFETY: the shapes are checked.
            method.call("call", &Params::new(), context, |host| unsafe {
                call(self.trained.handle.0, host, block, &lent)
            })
        })?;
        out.clusters = clusters.iter().map(Into::into).collect();
        self.settle(block, out)
    }

    fn min_confidence(&self) -> f32 {
        self.min_confidence
    }

    fn failed_samples(&self) -> Vec<usize> {
        (0..self.failed.len()).filter(|&sample| self.failed[sample] != 0).collect()
    }

    fn state(&self) -> Vec<u8> {
        self.state.clone()
    }
}
