//! Runs one job of `everything.py` as a Rust program would, and prints its seconds.
//!
//! Usage, as of every driver: `driver THREADS JOB [ITEM=PATH | KEY:=JSON]...`

use std::{collections::HashMap, hint::black_box, path::PathBuf, time::Instant};

use hapweave::{
    Context, Error, Model, Params, Registry, Result, Table,
    calling::{CallSink, Calls, MarkerQuality},
    io::{self, Output, ScoreFormat, ScoreWriter, TableWriter, VariantWriter},
    jobs::{self, ArrayFiles, CallFiles, CallSetFiles, MultifilterFiles},
    prediction::{self, Dosages},
};

struct Case {
    items: HashMap<String, PathBuf>,
    params: Params,
    registry: Registry,
    context: Context,
}

impl Case {
    fn path(&self, item: &str) -> Option<PathBuf> {
        self.items.get(item).cloned()
    }

    fn model(&self, params: &Params) -> Result<Model> {
        let Self { items, registry, context, .. } = self;
        let map = items.get("map").map(|path| io::read_map(path, context)).transpose()?;
        jobs::open(&items["panel"], map.as_ref(), None, registry, params, context)
    }

    fn write(&self, table: &Table) -> Result<()> {
        TableWriter::create(&self.items["output"])?.write(table)
    }

    fn on_model(&self, job: &str, model: &Model) -> Result<()> {
        let Self { items, params, registry, context } = self;
        let genotypes = |item: &str| io::read_genotypes(&items[item], None, context);
        self.write(&match job {
            "compare" => jobs::compare(model.panel(), registry, params, context)?.table(),
            "likelihood" => prediction::log_likelihoods(model, &genotypes("targets")?, context)?,
            "sample" => {
                let drawn = jobs::sample(model, params, context)?;
                let (writer, rows) = (TableWriter::create(&items["output"])?, drawn.sites.rows());
                return writer.stage_parts(rows, |rows| drawn.table(rows), context)?.commit();
            }
            "regions" => jobs::regions(model, &genotypes("targets")?, params, context)?,
            "seams" => jobs::seams(model, &genotypes("targets")?, params, context)?.table(),
            "tag" => jobs::tag(model, registry, params, context)?.table(),
            "evaluate" => {
                let (tags, truth) = (&items["tags"], genotypes("truth")?);
                let lists = vec![(tags.display().to_string(), io::read_tags(tags)?)];
                let scored = jobs::evaluate(model, Some(&truth), lists, registry, params, context)?;
                scored.tables().into_iter().find(|own| own.0 == "scores").unwrap_or_default().1
            }
            _ => return self.predict(model, &genotypes("targets")?),
        })
    }

    fn predict(&self, model: &Model, targets: &hapweave::data::Genotypes) -> Result<()> {
        let Self { params, context, .. } = self;
        let Some(path) = self.path("output") else {
            let mut dosages = Dosages::default();
            jobs::predict(model, targets, params, &mut dosages, context)?;
            black_box(dosages.table());
            return Ok(());
        };
        let mut writer = VariantWriter::create(&path, &Default::default(), context)?;
        jobs::predict(model, targets, params, &mut writer, context)?;
        writer.finish()
    }

    fn arrays(&self) -> ArrayFiles {
        let mut files = ArrayFiles::default();
        files.intensities.extend(self.path("intensities"));
        files.markers = self.path("markers");
        files
    }

    fn call(&self) -> Result<()> {
        let (mut files, mut calls) = (CallFiles::default(), Calls::default());
        (files.inputs, files.clusters) = (self.arrays(), self.path("clusters"));
        files.output = self.path("output");
        let kept = files.output.is_none().then_some(&mut calls as &mut dyn CallSink);
        let (Self { params, registry, context, .. }, sinks) = (self, &mut Vec::from_iter(kept));
        let (assay, _) = jobs::call_files(None, &files, registry, params, sinks, context)?;
        black_box(MarkerQuality::table(calls.quality(), &assay));
        Ok(())
    }

    fn on_calls(&self, job: &str) -> Result<()> {
        let mut files = CallSetFiles::default();
        files.calls.extend(self.path("calls"));
        (files.truth, files.markers) = (self.path("truth"), self.path("markers"));
        let (Self { params, context, .. }, calls) = (self, files.open(&self.context)?);
        self.write(&match job {
            "power" => jobs::power_of_calls(&calls, params, context)?,
            _ => jobs::concordance(&calls, &["concordance"], params, context)?.remove(0),
        })
    }

    fn score(&self) -> Result<()> {
        let Self { items, params, registry, context } = self;
        let mut changes = io::read_coding(&items["cds"], None, &Default::default(), context)?;
        if let Some(path) = items.get("observed") {
            changes = io::read_observed(path, &changes, context)?;
        }
        let scores = jobs::score(&changes, registry, params, context)?;
        match items.get("output") {
            Some(path) => {
                ScoreWriter::create(path, ScoreFormat::of(path)?)?.write(&scores, context)
            }
            None => scores.table("changes", context).map(|table| drop(black_box(table))),
        }
    }

    fn run(&self, job: &str) -> Result<()> {
        let Self { items, params, registry, context } = self;
        match job {
            "fit" => {
                io::write_model(&self.model(params)?, Output::create(&items["output"])?, context)
            }
            "call" => self.call(),
            "multifilter" => {
                let mut files = MultifilterFiles::default();
                files.inputs = self.arrays();
                let (assay, study) =
                    jobs::multifilter_files(None, None, &files, registry, params, context)?;
                self.write(&study.table("sets", &assay).unwrap_or_default())
            }
            "concordance" | "power" => self.on_calls(job),
            "simulate-intensities" => jobs::simulate_files(&items["output"], None, params, context),
            "score" => self.score(),
            _ => self.on_model(job, &self.model(&Params::new())?),
        }
    }
}

fn main() -> Result<()> {
    let (start, arguments) = (Instant::now(), Vec::from_iter(std::env::args().skip(1)));
    let [threads, job, settings @ ..] = &arguments[..] else {
        return Err(Error::usage("give the threads and the job"));
    };
    let context = Context::new().with_threads(threads.parse().map_err(Error::usage)?);
    let (mut items, mut params) = (HashMap::new(), Params::new());
    for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        match name.strip_suffix(':') {
            Some(key) => {
                params = params.with(key, value.parse::<serde_json::Value>().map_err(Error::usage)?)
            }
            None => drop(items.insert(name.to_owned(), value.into())),
        }
    }
    Case { items, params, registry: Registry::new(), context }.run(job)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
