//! Genetic maps, lists of tags and sites, populations, masks, filter sets, regions, seams and parameters.
#![no_main]

use hapweave::{
    Parameters, Params, Result,
    calling::{CallOptions, FilterSet},
    data::{ChromosomeNames, Region},
    io, jobs,
    prediction::Dosages,
    tagging::{DesignInputs, TagOptions},
};
use hapweave_fuzz::{
    Format, Input, REGISTRY, context,
    sample_data::{BATCH, GENOTYPES, MAP, MODEL, panel_vcf},
    tabs, target, uses,
};

const MAPS: [&str; 3] = [
    MAP,
    "Chromosome,Position(bp),Rate(cM/Mb),Map(cM)\nchr1,50,1.5,0\nchr1,600,2,0.1\nchrX,1,0,0\nchrX,900,0,1\n",
    "pos;chr;cM\n50;1;0\n600;1;0,25\n5;X;0\n9;X;0\n",
];

const SITES: [&str; 4] = [
    "rs1\n1:200\n1:300:G:GA\nX:1-1,000\n# a comment\n",
    "id,chrom,pos,ref,alt,weight,cost,score\nrs1,1,100,A,G,2,1,0.9\nrs5,1,500,T,G,1,2,0.5\n",
    "chrom start end weight\n1 100 300 2\n",
    "Locus_Name,Chromosome,Coordinate,Final_Score\nrs1,1,100,0.8\n",
];

fn design(inputs: &DesignInputs, params: &Params) -> Result<()> {
    let params = Params::new().with("method", "ldselect").with("count", 3).merged(params);
    jobs::design(&MODEL, inputs, &REGISTRY, &params, &context()).map(drop)
}

fn map(input: &Input) -> Result<()> {
    let map = io::read_map(&input.file("own.map"), &context())?;
    let panel = MODEL.panel().clone().with_map(&map, &context())?;
    let model = jobs::fit(panel, &REGISTRY, &Params::new(), &context())?;
    let params = Params::new().with("phasings", 1);
    jobs::predict(&model, &GENOTYPES, &params, &mut Dosages::default(), &context()).map(drop)
}

/// The file's ending tells some kinds of list apart.
fn sites(name: &'static str) -> Format {
    Format::new(move |input| {
        let path = input.file(name);
        io::read_tags(&path).ok();
        let list = DesignInputs::LISTS[input.part(0).len() % DesignInputs::LISTS.len()];
        let mut inputs = DesignInputs::default();
        // Sound sites may still not suit the list that they fall to.
        let added = inputs.add_sites(list, io::read_sites(&path, list)?);
        added.and_then(|()| design(&inputs, &Params::new())).ok();
        Ok(())
    })
}

fn populations(name: &'static str) -> Format {
    Format::new(move |input| {
        let mut inputs = DesignInputs::default();
        inputs.populations = Some(io::read_populations(&input.file(name), None)?);
        design(&inputs, &Params::new())
    })
}

fn mask(input: &Input) -> Result<()> {
    let mut assay = BATCH.assay.clone();
    io::read_mask(&input.file("mask.tsv"), &mut assay, &context())?;
    uses::call(&assay, None, &Params::new().with("caller", "per-sample"))
}

fn filters(input: &Input) -> Result<()> {
    let params = io::read_filters(&input.file("filters.json"))?;
    let known = [CallOptions::describe(), FilterSet::describe()].concat();
    uses::call(&BATCH.assay, None, &params.only(&known).with("caller", "per-sample"))
}

fn region(input: &Input) -> Result<()> {
    let region: Region = input.text().parse()?;
    let params = Params::new().with("region", region.to_string()).with("phasings", 1);
    jobs::predict(&MODEL, &GENOTYPES, &params, &mut Dosages::default(), &context()).map(drop)
}

fn seams(input: &Input) -> Result<()> {
    let name = if input.part(0).starts_with(b"[") { "seams.json" } else { "seams.tsv" };
    let seams = io::read_seams(&[input.file(name)])?;
    let (params, sink) = (Params::new().with("region", "1:300-"), &mut Dosages::default());
    jobs::predict_with_seams(&MODEL, &GENOTYPES, &seams, &params, sink, &context()).map(drop)
}

fn tag_parameters(input: &Input) -> Result<()> {
    let params = Params::from_json(&input.text())?;
    design(&DesignInputs::default(), &params.only(&TagOptions::describe()))
}

fn power_parameters(input: &Input) -> Result<()> {
    jobs::power(&Params::from_json(&input.text())?).map(drop)
}

target!(formats);

fn formats() -> Result<Vec<Format>> {
    Ok(vec![
        Format::new(map).seeds(MAPS),
        sites("own.txt").seeds(SITES).seed([panel_vcf()]),
        sites("own.json").seed([r#"[{"chrom":"1","pos":100,"id":"rs1","ref":"A","alt":"G"}]"#]),
        sites("own.bed").seed([tabs("track name=own\n1 99 300 first 5\n")]),
        sites("own.bedgraph").seed([tabs("1 0 300 0.5\n")]),
        sites("own.bim").seed(["1 rs1 0 100 G A\n"]),
        populations("own.txt").seeds(["sample,pop\na,x\nb,x\nc,y\n", "a x\nb y\nc y\n"]),
        populations("own.fam").seed(["x a 0 0 1 -9\nx b 0 0 1 -9\ny c 0 0 2 -9\n"]),
        Format::new(mask).seeds(["snp,sample\nsnp1,sample2\n", "sample\nsample1\n"]),
        Format::new(filters).seeds([
            r#"{"min_confidence":0.9,"min_hwe_p":1e-4,"max_cluster_sd":0.2,"block_markers":2}"#,
            r#"{"chromosomes":"1=X,24=Y","par":"1-2,500-900","saturation":9000,"min_intensity":0.1}"#,
        ]),
        Format::new(region).seeds(["1:100-1,000", "chrX"]),
        Format::new(seams).seeds([
            "chrom pos check samples\n1 900 7 sxn\n",
            r#"[{"chrom":"1","pos":900,"check":7,"samples":"sxn"}]"#,
        ]),
        Format::new(|input| input.text().parse::<ChromosomeNames>().map(drop)).seed(["23=X,26=MT"]),
        Format::new(tag_parameters).seed([r#"{"count":2,"min_maf":0.1,"min_distance_bp":150}"#]),
        Format::new(power_parameters).seed([r#"{"frequency":"0.1,0.2","cases":[500],"error":0.01}"#]),
    ])
}
