//! Accuracy on the real sets under `HAPWEAVE_DATA`.

use hapweave::{
    Context, Params, Registry, Result, io, jobs,
    tagging::{Group, Point, TagName},
};

use crate::{
    support::{Folder, real_data, rows},
    vcf::{Vcf, alt_count},
};

/// The scores at the untyped sites of a set's held-out samples.
fn scores(set: &str, tags: Option<Vec<TagName>>, params: Params) -> Result<Point> {
    let (registry, context) = (Registry::new(), Context::new());
    let path = |name: &str| std::path::Path::new(set).join(name);
    let model = jobs::open(
        &path("panel.vcf.gz"),
        Some(&io::read_map(&path("map"), &context)?),
        None,
        &registry,
        &Params::new(),
        &context,
    )?;
    let truth = io::read_genotypes(&path("truth.vcf.gz"), None, &context)?;
    let lists = tags.map(|tags| ("given".to_owned(), tags)).into_iter().collect();
    let params = params.with("score_tags", false);
    Ok(jobs::evaluate(&model, Some(&truth), lists, &registry, &params, &context)?.points.remove(0))
}

#[test]
fn seventy_five_tags_predict_the_encode_regions() -> Result<()> {
    for region in ["enr112", "enr131"] {
        let Some(set) = real_data(&format!("haplotypes/hapmap_{region}_ceu")) else {
            return Ok(());
        };
        for (method, least) in [("entropy", 0.982), ("accuracy", 0.987)] {
            let all = scores(&set, None, Params::new().with("count", 75).with("method", method))?
                .scores(Group::ALL);
            assert!(
                1.0 - all.misclassification() >= least,
                "{region} {method}: {}",
                all.misclassification()
            );
        }
    }
    Ok(())
}

#[test]
fn prediction_keeps_up_with_the_best_peer() -> Result<()> {
    // The best of Beagle 5.4 and Minimac4 at their defaults, phased and unphased, and how far above it we must be.
    let cases = [
        ("1kg_chr20", ">=1%", [0.9317, 0.9252], [-0.002; 2]),
        ("1kg_chr20", "0.1-0.5%", [0.1564, 0.1409], [-0.015; 2]),
        ("1kg_chr20", "0.5-1%", [0.4196, 0.3851], [-0.015; 2]),
        ("1kg_lct", ">=1%", [0.9798, 0.9773], [-0.002; 2]),
        ("1kg_lct", "<0.1%", [0.1666, 0.1215], [-0.015; 2]),
        ("1kg_lct", "0.1-0.5%", [0.4452, 0.3983], [-0.015; 2]),
        ("1kg_lct", "0.5-1%", [0.6506, 0.6080], [-0.015; 2]),
        ("hapmap_enr112_ceu", ">=1%", [0.9101, 0.9005], [0.015, -0.002]),
        ("hapmap_enr131_ceu", ">=1%", [0.9081, 0.9090], [0.015, -0.002]),
        ("cattle_bta12", ">=1%", [0.3247, 0.2595], [0.04, -0.002]),
    ];
    for bins in cases.chunk_by(|a, b| a.0 == b.0) {
        let Some(set) = real_data(&format!("haplotypes/{}", bins[0].0)) else { return Ok(()) };
        let typed = Vcf::read_gzip(format!("{set}/typed.vcf.gz"));
        let tags: Vec<_> =
            typed.records.iter().map(|record| TagName::from(&*record[..2].join(":"))).collect();
        let point = scores(&set, Some(tags), Params::new())?;
        for (name, bin, peer, margin) in bins {
            let group = Group::DISJOINT
                .into_iter()
                .chain([Group::COMMON])
                .find(|group| group.label() == *bin)
                .unwrap();
            let r2 = [point.phased(group).r2(), point.unphased(group).r2()];
            assert!(
                (0..2).all(|case| r2[case] >= peer[case] + margin[case]),
                "{name} {bin}: {r2:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn ldselect_picks_the_tags_of_an_independent_program() {
    for name in ["1kg_chr20", "1kg_lct", "hapmap_enr112_ceu", "cattle_bta12"] {
        let Some(set) = real_data(&format!("haplotypes/{name}")) else { return };
        let folder =
            Folder::with(["panel.vcf.gz", "baseline_tags.tsv"].map(|file| format!("{set}/{file}")));
        let panel = Vcf::read_gzip(folder.path("panel.vcf.gz"));
        let minor_count = |record: &[String]| {
            let count: usize = record[9..].iter().map(|call| alt_count(call)).sum();
            count.min(2 * panel.samples.len() - count)
        };
        for row in
            rows(&folder.text("baseline_tags.tsv")).into_iter().filter(|row| row[0] == "greedy_r2")
        {
            let tags = folder
                .run(&format!("tag --panel panel.vcf.gz --method ldselect --count {}", row[1]));
            // Partners of equal frequency tie, and the other program settles ties by rounding.
            let mut theirs: Vec<_> =
                row[2].split(',').map(|position| minor_count(panel.at(position))).collect();
            let mut ours: Vec<_> =
                rows(&tags).iter().map(|tag| minor_count(panel.at(tag[2]))).collect();
            theirs.sort_unstable();
            ours.sort_unstable();
            let same_site = rows(&tags)
                .iter()
                .filter(|tag| row[2].split(',').any(|position| position == tag[2]))
                .count();
            assert!(
                ours == theirs && 4 * same_site >= 3 * ours.len(),
                "{name} {}: {same_site}",
                row[1]
            );
        }
    }
}

#[test]
fn the_encode_regions_rank_models_and_predictors_as_the_papers_do() {
    for region in ["enr112", "enr131"] {
        let Some(all) = real_data(&format!("haplotypes/hapmap_{region}_ceu/all.vcf.gz")) else {
            return;
        };
        let folder = Folder::with([all]);
        let table = folder.run("compare --panel all.vcf.gz");
        let order: Vec<_> = rows(&table).iter().map(|row| row[0]).collect();
        assert!(
            matches!(order[..], ["ls-het", "ls-hom", "greedy2", _, _, "hmm2", "markov"]),
            "{table}"
        );

        let table = folder.run("evaluate --panel all.vcf.gz --method ldselect --count 50 --splits 4 --set unphased=false");
        let all = rows(&table).into_iter().find(|row| row[2] == "all").unwrap();
        assert!(all[5].parse::<f64>().unwrap() > all[8].parse::<f64>().unwrap(), "{table}");
    }
}
