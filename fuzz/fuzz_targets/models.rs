//! The model file, with the saved state of each kind of model.
#![no_main]

use hapweave::{
    Model, Params, Result, io, jobs,
    prediction::{self, Dosages},
};
use hapweave_fuzz::{
    Format, Input, REGISTRY, context,
    sample_data::{GENOTYPES, HAPLOTYPES, MAP, panel_of, panel_vcf, wide_vcf},
    saved_parts::MODEL_MAGIC,
    target,
};

/// Each use goes on after the error of another, which may not have read the same parts.
fn use_model(file: Vec<u8>, uses: &[fn(&Model) -> Result<()>]) -> Result<()> {
    let model = Model::open(file, |name| REGISTRY.model(name))?;
    uses.iter().map(|each| each(&model)).fold(Ok(()), Result::and)
}

fn predict(model: &Model) -> Result<()> {
    let params = Params::new().with("phasings", 1);
    jobs::predict(model, &GENOTYPES, &params, &mut Dosages::default(), &context()).map(drop)
}

fn likelihood(model: &Model) -> Result<()> {
    prediction::log_likelihoods(model, &HAPLOTYPES, &context()).map(drop)
}

fn sample(model: &Model) -> Result<()> {
    jobs::sample(model, &Params::new().with("count", 2), &context()).map(drop)
}

fn tag(model: &Model) -> Result<()> {
    jobs::tag(model, &REGISTRY, &Params::new().with("count", 2), &context()).map(drop)
}

/// Phases the saved panel again, which reads what the file says of unphased and missing calls.
fn refit(model: &Model) -> Result<()> {
    let params =
        Params::new().with("model", "markov").with("panel_runs", 1).with("panel_rounds", 2);
    jobs::fit(model.panel().clone().as_typed(), &REGISTRY, &params, &context()).map(drop)
}

fn export(model: &Model) -> Result<()> {
    model.rates(&context()).ok();
    model.save(&mut Vec::new(), &context())?;
    prediction::write_haplotypes(model.panel(), &mut Dosages::default(), &context())
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    let map = io::read_map(&Input::default().write("own.map", MAP), &context())?;
    let plain = panel_of(&panel_vcf())?;
    let unphased = panel_of(&panel_vcf().replace("1|1", "./.").replace("1|0", "0/1"))?;
    let others = [plain.clone().with_map(&map, &context())?, unphased, panel_of(&wide_vcf())?];
    let fits = (REGISTRY.models().iter().map(|method| (plain.clone(), method.name())))
        .chain(others.map(|panel| (panel, "ls-het")));
    let mut files = Vec::new();
    for (panel, name) in fits {
        let mut file = Vec::new();
        jobs::fit(panel, &REGISTRY, &Params::new().with("model", name), &context())?
            .save(&mut file, &context())?;
        files.push(file);
    }
    let in_parts = |uses: &'static [fn(&Model) -> Result<()>]| {
        let format = Format::new(|input| use_model(input.saved_file(MODEL_MAGIC)?, uses));
        files.iter().fold(format, |format, file| format.saved_seed(file))
    };
    Ok(vec![
        in_parts(&[predict]),
        in_parts(&[likelihood, sample, export]),
        in_parts(&[tag]),
        Format::new(|input| use_model(input.part(0).into(), &[export])).seed([&files[0][..]]),
        in_parts(&[refit]),
    ])
}
