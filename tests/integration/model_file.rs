//! Model files: they stand in for their panel, old ones open, and damage is noticed.

use hapweave::{Context, Model, Registry, Result};

use crate::{
    support::{Folder, example},
    vcf::Vcf,
};

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_saved_model_gives_the_results_of_its_panel() {
    let folder = Folder::with(["panel.vcf.gz", "typed.vcf.gz", "chr20.map"].map(example));
    for map in ["--map chr20.map", ""] {
        let fitting = format!("--panel panel.vcf.gz --set fit_queries=16 {map}");
        folder.run(&format!("fit {fitting} -o panel.hwm"));
        for job in ["tag --count 5", "predict --targets typed.vcf.gz --set phasings=1"] {
            let (saved, notes) = folder.run_with_notes(&format!("{job} --panel panel.hwm {map}"));
            assert!(
                saved == folder.run(&format!("{job} {fitting}")) && !notes.contains("again"),
                "{job} {map}"
            );
        }
    }
    let (refitted, notes) =
        folder.run_with_notes("tag --count 5 --panel panel.hwm --map chr20.map");
    assert!(
        notes.contains("fitted again")
            && refitted
                == folder
                    .run("tag --count 5 --panel panel.vcf.gz --map chr20.map --set fit_queries=16")
    );
}

/// `version-1.hwm` is `ls-het` fitted to `version-1.vcf.gz` with a map. Neither file may change.
#[test]
fn a_version_1_file_opens_whole() -> Result<()> {
    let context = Context::new();
    let model = hapweave::io::read_model(fixture("version-1.hwm").as_ref(), &Registry::new())?;
    let source = Vcf::read_gzip(fixture("version-1.vcf.gz"));
    assert_eq!((model.method().name(), model.panel().samples()), ("ls-het", &source.samples[..]));

    let mut records = source.records.iter();
    let mut log_likelihoods = Vec::new();
    for (index, contig) in model.panel().contigs().iter().enumerate() {
        let rows: Vec<_> = (0..contig.chunks.rows()).collect();
        let (window, sites) = (contig.window(&rows, &context)?, contig.chunks.all_sites()?);
        let (mut record, mut allele) = (&source.records[0], 0);
        for (row, site) in sites.iter().enumerate() {
            (record, allele) = if site.continues_record {
                (record, allele + 1)
            } else {
                (records.next().unwrap(), 1)
            };
            let alternate = record[4].split(',').nth(allele - 1).unwrap();
            assert_eq!(
                [
                    &contig.chrom,
                    &site.position_bp.to_string(),
                    site.id,
                    site.reference,
                    site.alternate
                ],
                [&record[0], &record[1], &record[2], &record[3], alternate]
            );
            let carried = record[9..]
                .iter()
                .flat_map(|call| call.split('|'))
                .map(|own| own == allele.to_string());
            assert!(
                carried.eq((0..contig.haplotypes()).map(|column| window.alleles.get(row, column)))
            );
        }
        let first =
            hapweave::haplotype::Observed::complete(rows, window.alleles.select_columns(&[0])?)?;
        log_likelihoods
            .extend(model.fitted(index, &context)?.log_likelihoods(&window, &first, &context)?);
        assert!(contig.has_map());
    }
    assert_eq!(records.next(), None);
    // These depend on the saved map and rates, and were recorded when the file was written.
    let recorded = [-7.4618, -3.7862, -3.5025];
    assert!(
        log_likelihoods.len() == 3
            && log_likelihoods
                .iter()
                .zip(recorded)
                .all(|(found, recorded)| (found - recorded).abs() < 1e-3),
        "{log_likelihoods:?}"
    );
    Ok(())
}

#[test]
fn any_changed_byte_or_cut_is_noticed() {
    let saved = std::fs::read(fixture("version-1.hwm")).unwrap();
    let read_whole = |bytes: Vec<u8>| {
        Model::open(bytes, |name| Registry::new().model(name))?
            .save(&mut Vec::new(), &Context::new().with_threads(1))
    };
    assert!(read_whole(saved.clone()).is_ok());
    for place in (0..40).chain((40..saved.len()).step_by(37)) {
        let mut changed = saved.clone();
        changed[place] ^= 0x10;
        for bytes in [changed, saved[..place].to_vec()] {
            let error = read_whole(bytes).unwrap_err().to_string();
            assert!(error.contains("model file"), "byte {place}: {error}");
        }
    }
}

#[test]
fn the_command_line_names_a_damaged_model_file() {
    let folder = Folder::with([fixture("version-1.vcf.gz")]);
    let mut saved = std::fs::read(fixture("version-1.hwm")).unwrap();
    let mut refused = |place: usize, words: &[&str]| {
        saved[place] ^= 2;
        folder.write("panel.hwm", &saved);
        folder.fails(
            "predict --panel panel.hwm --targets version-1.vcf.gz -o out.vcf.gz",
            1,
            &[words, &["panel.hwm"]].concat(),
        );
    };
    refused(
        std::fs::metadata(fixture("version-1.hwm")).unwrap().len() as usize - 9,
        &["damaged", "checksum"],
    );
    refused(8, &["version 3", "newer"]);
    refused(1, &["not a hapweave model"]);
}
