//! Compiles and runs real C programs against the header and the static library.
#![cfg(unix)]

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use hapweave::{
    Context, Params, Registry, Result,
    io::{self, TableWriter, VariantWriter},
    jobs,
};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn example(name: &str) -> PathBuf {
    root().join("examples/data").join(name)
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Builds one C file in `folder`, and returns the command that runs it.
fn compiled(source: &str, folder: &Path) -> Command {
    // Cargo builds no static library for a test, so ask for it.
    let messages = output_of(
        Command::new(env!("CARGO"))
            .args(["build", "--lib", "--message-format=json"])
            .current_dir(root()),
    );
    let library = messages
        .split('"')
        .find(|text| text.ends_with("/libhapweave.a"))
        .expect("a static library");
    let target = env!("HAPWEAVE_TARGET");
    let compiler = cc::Build::new()
        .target(target)
        .host(target)
        .opt_level(1)
        .cargo_metadata(false)
        .std("c99")
        .get_compiler();
    let program = folder.join("program");
    let mut command = compiler.to_command();
    command.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I"]).arg(root().join("include"));
    output_of(
        command
            .arg(root().join(source))
            .args([library, "-lm", "-lpthread", "-ldl", "-o"])
            .arg(&program),
    );
    Command::new(program)
}

#[test]
fn calling_works_whole_in_blocks_and_from_saved_clusters() -> Result<()> {
    let folder = tempfile::tempdir()?;
    output_of(compiled("bindings/c/tests/calling.c", folder.path()).current_dir(&folder));
    Ok(())
}

#[test]
fn the_example_tags_and_predicts() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let printed = output_of(
        compiled("examples/c/tag_and_predict.c", folder.path())
            .args(["panel.vcf.gz", "chr20.map"].map(example)),
    );
    assert!(printed.starts_with("20 tags; the best is rs"), "{printed}");
    assert_eq!(printed.matches("ALT alleles expected").count(), 2, "{printed}");
    Ok(())
}

#[test]
fn the_boundary_holds_and_gives_the_results_of_rust() -> Result<()> {
    let (by_c, by_rust) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let [panel, typed] = ["panel.vcf.gz", "typed.vcf.gz"].map(example);
    output_of(
        compiled("bindings/c/tests/boundary.c", by_c.path())
            .args([&panel, &typed])
            .arg(by_c.path()),
    );
    assert!(!by_c.path().join("cancelled.vcf").exists());

    let (registry, context, params) = (Registry::new(), Context::new(), Params::new());
    let path = |name: &str| by_rust.path().join(name);
    let model = jobs::open(&panel, None, None, &registry, &params, &context)?;
    let tags = jobs::tag(&model, &registry, &params.clone().with("count", 10), &context)?;
    TableWriter::create(&path("tags.tsv"))?.write(&tags.table())?;
    let scores = jobs::evaluate(
        &model,
        None,
        vec![("given".to_owned(), io::read_tags(&path("tags.tsv"))?)],
        &registry,
        &params,
        &context,
    )?;
    fs::write(path("report.html"), jobs::evaluation_report(&scores, &model, &registry, &context)?)?;
    TableWriter::create(&path("scores.tsv"))?.write(&scores.table())?;
    let mut writer = VariantWriter::create(
        &path("imputed.vcf"),
        &params.clone().with("gp", true).parse()?,
        &context,
    )?;
    jobs::predict(
        &model,
        &io::read_genotypes(&typed, None, &context)?,
        &params,
        &mut writer,
        &context,
    )?;
    writer.finish()?;
    for name in ["tags.tsv", "scores.tsv", "report.html", "imputed.vcf"] {
        assert!(fs::read(by_c.path().join(name))? == fs::read(path(name))?, "{name} differs");
    }
    Ok(())
}

#[test]
fn scoring_gives_the_results_of_rust() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let [cds, observed] = ["coding/cds.fasta", "coding/observed.tsv"].map(example);
    let mut program = compiled("bindings/c/tests/scoring.c", folder.path());
    output_of(program.args([&cds, &observed]).current_dir(&folder));
    assert!(!path("roc.svg").exists());

    let context = Context::new();
    let changes = io::read_coding(&cds, None, &Default::default(), &context)?;
    let changes = io::read_observed(&observed, &changes, &context)?;
    let params = Params::new().with("model", "tn93").with("fit", true);
    let scores = jobs::score(&changes, &Registry::new(), &params, &context)?;
    io::ScoreWriter::create(&path("rust.vcf"), io::ScoreFormat::Vcf)?.write(&scores, &context)?;
    assert!(fs::read(path("changes.vcf"))? == fs::read(path("rust.vcf"))?);

    let mut program = compiled("examples/c/variant_peptides.c", folder.path());
    let printed = output_of(program.arg(cds).arg(path("peptides.fasta")));
    assert!(printed.contains("the likeliest is gene"), "{printed}");
    assert!(fs::read(path("peptides.fasta"))?.starts_with(b">var1|gene"));
    Ok(())
}

#[test]
fn the_header_is_what_cbindgen_writes() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let builder =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_root_or_default(folder));
    let mut generated = Vec::new();
    builder
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .expect("the source parses")
        .write(&mut generated);
    let header = root().join("include/hapweave.h");
    if env::var_os("HAPWEAVE_WRITE_HEADER").is_some() {
        fs::write(&header, &generated)?;
    }
    assert!(fs::read(header)? == generated, "run this test with HAPWEAVE_WRITE_HEADER=1");
    Ok(())
}
