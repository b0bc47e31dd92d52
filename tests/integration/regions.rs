//! A prediction in regions has the records of a single run: by hand, and through the example workflow.

use hapweave::{Context, Params, Registry, io, jobs, prediction::Dosages};

use crate::{
    support::{Folder, example, has_program, has_python_module},
    vcf::{Vcf, unphased},
};

const MAP: &str = "20 . 0 1\n20 . 100 50000000\n21 . 0 1\n21 . 100 50000000\n";

fn on(chrom: &str, vcf: &Vcf) -> Vec<Vec<String>> {
    vcf.records.iter().map(|record| [&[chrom.to_owned()], &record[1..]].concat()).collect()
}

/// Chromosomes 20 and 21, with a deletion that reaches over every fourth site.
fn panel() -> Vcf {
    let panel = Vcf::example("panel").with_samples(&Vec::from_iter(0..40));
    let mut records = Vec::new();
    for (index, record) in panel.records.iter().enumerate() {
        let position: u32 = record[1].parse().unwrap();
        if index % 4 == 1 && panel.records[index - 1][1] != (position - 1).to_string() {
            let deletion = ["20", &(position - 1).to_string(), ".", "ACGT", "A"].map(String::from);
            records.push([&deletion[..], &record[5..]].concat());
        }
        // The targets then have sites of their own.
        records.extend((index % 41 != 1).then(|| record.clone()));
    }
    let panel = Vcf { records, ..panel };
    let half = panel.with_records(|index, _| index < panel.records.len() / 2);
    Vcf { records: [on("20", &panel), on("21", &half)].concat(), ..panel }
}

/// Every fourth site, some on the other strand. Chromosome 21 comes first, under another spelling,
/// and the panel lacks chromosome 3.
fn targets(call: impl FnMut(usize, usize, &str) -> String) -> Vcf {
    let truth = Vcf::example("truth").with_samples(&Vec::from_iter(0..35));
    let mut typed = truth.with_records(|index, _| index % 4 == 1).with_calls(call);
    for allele in typed.records.iter_mut().step_by(9).flat_map(|record| &mut record[3..5]) {
        *allele = "TGCA"[("ACGT".find(&**allele).unwrap())..][..1].to_owned();
    }
    let few = typed.with_records(|index, _| index < 5);
    Vcf { records: [on("chr21", &typed), on("3", &few), on("20", &typed)].concat(), ..typed }
}

/// Unphased, but sample 0 is phased in a stretch, and sample 1 has no calls for over a window.
fn mostly_unphased(record: usize, sample: usize, call: &str) -> String {
    match (sample, record) {
        (0, 450..460) => call.to_owned(),
        (1, 100..800) => "./.".to_owned(),
        _ => unphased(call),
    }
}

fn folder_with(targets: &Vcf) -> Folder {
    let folder = Folder::new();
    folder.write("panel.vcf", panel().to_string());
    folder.write("targets.vcf", targets.to_string());
    folder.write("map", MAP);
    folder
}

#[test]
fn seams_spare_a_region_what_comes_before_it_and_change_no_record() {
    let folder = folder_with(&targets(mostly_unphased));
    folder.run("fit --panel panel.vcf --map map -o panel.hwm");
    let inputs = "--panel panel.hwm --targets targets.vcf --set hds=true";
    let predict = |more: &str| Vcf::parse(&folder.run(&format!("predict {inputs} {more}"))).records;

    // The edges are within windows, and the first and third regions are empty.
    let edges = [0, 900_000, 1_200_000, 1_200_001, 1_430_000, 2_000_000];
    let (mut records, mut seams) = (Vec::new(), String::new());
    for (index, edge) in edges.windows(2).enumerate() {
        let region = format!("--region 20:{}-{}", edge[0], edge[1] - 1);
        let own = predict(&format!("{region} --seams {seams}"));
        assert_eq!(own.is_empty(), [0, 2].contains(&index));
        records.extend(own);
        folder.run(&format!("seams {inputs} {region} -o {index}.tsv"));
        seams += &format!(" {index}.tsv");
    }
    assert!(records == predict("--region 20"));

    // The seams are used, and not found again: a changed one turns that sample round.
    let all = folder.run(&format!("seams {inputs} --region 20"));
    let mut lines: Vec<_> = all.lines().map(String::from).collect();
    let last = lines[1].pop().unwrap();
    lines[1].push(if last == 'x' { 's' } else { 'x' });
    folder.write("changed.tsv", lines.join("\n"));
    let late = "--region 20:1430000-";
    let (changed, right) = (predict(&format!("{late} --seams changed.tsv")), predict(late));
    assert!(changed != right && changed.iter().zip(&right).all(|(a, b)| a[9..43] == b[9..43]));

    folder.fails(&format!("predict {inputs} {late} --seams changed.tsv {seams}"), 1, &["differ"]);

    // Other ways to save the table still lead to the changed seam.
    let rewritten = |row: &dyn Fn(usize, Vec<&str>) -> String| {
        let rows =
            lines.iter().enumerate().map(|(index, line)| row(index, line.split('\t').collect()));
        Vec::from_iter(rows).join("\r\n")
    };
    let by_r = rewritten(&|index, fields| match index {
        0 => format!("\"{}\"", fields.join("\" \"")),
        _ => format!("\"{index}\" {}", fields.join(" ")),
    });
    let turned = rewritten(&|index, fields| match index {
        0 => "Seams of chromosome 20\nSamples,Note,Check,POS,Chr".into(),
        _ => format!("{},,{},{},{}", fields[3], fields[2], fields[1], fields[0]),
    });
    for text in [by_r, turned] {
        folder.write("saved.txt", text);
        assert!(predict(&format!("{late} --seams saved.txt")) == changed);
    }
    folder.run(&format!("seams {inputs} --region 20 -o all.json"));
    folder.fails(
        &format!("predict {inputs} {late} --seams all.json --seed 5"),
        1,
        &["another seed"],
    );

    folder.write("other.vcf", targets(|_, _, call| unphased(call)).to_string());
    for other in ["targets.vcf --seed 5", "targets.vcf --set sweeps=2", "other.vcf"] {
        let command = format!("predict --panel panel.hwm --targets {other} {late} --seams {seams}");
        folder.fails(&(command + " -o out.vcf"), 1, &["seam at 20:", "another seed"]);
    }
    folder.fails(&format!("predict {inputs} --seams map"), 1, &["map: line 1", "seam"]);
    folder.fails(&format!("predict {inputs} --seams 1.tsv --site-report 1.tsv"), 2, &["overwrite"]);
}

#[test]
fn a_region_has_the_very_bits_of_a_whole_run_under_any_model() -> hapweave::Result<()> {
    let folder = folder_with(&targets(|_, _, call| call.into()).with_samples(&[0, 1, 2]));
    let (context, registry) = (Context::new(), Registry::new());
    let targets = io::read_genotypes(&folder.path("targets.vcf"), None, &context)?;
    for name in ["markov", "daly", "greedy1", "ls-hom"] {
        let params = Params::new().with("model", name);
        let model =
            jobs::open(&folder.path("panel.vcf"), None, None, &registry, &params, &context)?;
        let bits = |region: &str| {
            let (params, mut dosages) = (Params::new().with("region", region), Dosages::default());
            jobs::predict(&model, &targets, &params, &mut dosages, &context).unwrap();
            Vec::from_iter(dosages.haplotypes().iter().map(|dosage| dosage.to_bits()))
        };
        let parts = ["20:1-1040000", "20:1040001-1300000", "20:1300001-"].map(bits);
        assert!(parts.concat() == bits("20"), "{name}");
    }
    Ok(())
}

#[test]
fn seams_of_another_fit_or_of_other_probabilities_are_refused() {
    let with_doubt = |probabilities: &str| {
        let mut vcf = targets(|_, _, call| format!("{}:{probabilities}", unphased(call)));
        vcf.records.iter_mut().for_each(|record| record[8] = "GT:GP".into());
        vcf.with_samples(&[0, 1])
    };
    let folder = folder_with(&with_doubt("0.6,0.3,0.1"));
    folder.write("other.vcf", with_doubt("0.7,0.2,0.1").to_string());
    let shared = "--panel panel.vcf --model hmm2 --probabilities";
    folder.run(&format!("seams {shared} --targets targets.vcf --region 20 -o seams.tsv"));
    let predict = format!("predict {shared} --region 20:1430000- --seams seams.tsv -o out.vcf");
    folder.run(&format!("{predict} --targets targets.vcf"));
    for other in ["other.vcf", "targets.vcf --set iterations=2"] {
        folder.fails(&format!("{predict} --targets {other}"), 1, &["seam at 20:"]);
    }
}

/// Runs the workflow, and checks its output against that of a single run. Returns its log.
fn workflow_matches_a_single_run(targets: &Vcf, settings: &str) -> Option<String> {
    if !has_program("snakemake") || !has_program("bcftools") {
        return None;
    }
    let folder = folder_with(targets);
    let name = "it's typed.vcf.gz";
    folder.program("bcftools", "view -Oz -o typed.vcf.gz targets.vcf");
    folder.program("bcftools", "index typed.vcf.gz");
    for ending in ["", ".csi"] {
        folder.write(&format!("{name}{ending}"), folder.bytes(&format!("typed.vcf.gz{ending}")));
    }
    let program = env!("CARGO_BIN_EXE_hapweave");
    folder.write(
        "config.yaml",
        format!(
            "panel: panel.vcf\nmap: map\ntargets: [{name:?}, \"{name}.csi\"]\nhapweave: {program:?}\n\
             typed_sites: 500\nseed: 7\nthreads: 1\nsettings: {{gp: true, hds: true}}\n{settings}"
        ),
    );
    let snakefile = example("../workflow/Snakefile");
    let arguments = format!("--snakefile {snakefile} --cores 2 --configfile config.yaml");
    // As on Kubernetes, jobs then see only their declared inputs, under other paths.
    let through_storage = has_python_module("snakemake_storage_plugin_fs") && has_program("rsync");
    let storage = "--shared-fs-usage none --default-storage-provider fs --default-storage-prefix";
    let storage = format!(" {storage} {}", folder.path("").display());
    let arguments = if through_storage { arguments + &storage } else { arguments };
    let (_, log) = folder.program("snakemake", &arguments);

    let single = "predict --panel panel.vcf --map map --targets targets.vcf --gp --hds --seed 7";
    let single = folder.run(single);
    let (whole, joined) =
        (Vcf::parse(&single), Vcf::read_gzip(folder.path("results/imputed.vcf.gz")));
    assert!(joined == whole && single.contains("TYPED_ONLY"));
    let header = folder.program("bcftools", "view --no-version -h results/imputed.vcf.gz").0;
    assert!(header.lines().all(|line| single.contains(line)));
    assert_eq!(header.matches("##contig").count(), 3);
    let indexed = folder.program("bcftools", "view -H -r 3 results/imputed.vcf.gz").0;
    assert_eq!(indexed.lines().count(), 5);

    let regions = folder.text("results/regions.tsv");
    let edges = regions.lines().filter_map(|line| line.strip_prefix("20:0-")?.split('\t').next());
    let before_edges: Vec<_> = edges.map(|edge| &whole.at(edge)[3]).collect();
    assert_eq!(before_edges, ["ACGT"], "a deletion reaches over the edge of\n{regions}");
    Some(log)
}

#[test]
fn the_workflow_matches_a_single_run_on_unphased_targets() {
    let log = workflow_matches_a_single_run(&targets(mostly_unphased), "");
    assert!(log.is_none_or(|log| log.contains("localrule seams")));
}

#[test]
fn the_workflow_matches_a_single_run_on_phased_targets() {
    let log = workflow_matches_a_single_run(&targets(|_, _, call| call.into()), "phased: true");
    assert!(log.is_none_or(|log| !log.contains("localrule seams")));
}
