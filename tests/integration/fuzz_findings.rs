//! What the fuzzers have found, each cut down to its cause.

use hapweave::{
    Context, Model, Params, Registry, Result, io, jobs,
    prediction::{Dosages, write_haplotypes},
};

use crate::{saved_parts::Parts, support::Folder, vcf::Vcf, vendor_reports::saved};

#[test]
fn a_model_file_that_marks_a_second_allele_as_haploid_is_refused() -> Result<()> {
    let (folder, registry, context) = (Folder::new(), Registry::new(), Context::new());
    folder.write("panel.vcf", Vcf::of(["1 100 A G 0|1 1|0"]).to_string());
    let (panel, mut file) =
        (io::read_panel(&folder.path("panel.vcf"), None, &context)?, Vec::new());
    jobs::fit(panel, &registry, &Params::new(), &context)?.save(&mut file, &context)?;

    // The calls end with the haploid plane: its one count, its gaps and the bytes of its words.
    let mut parts = Parts::of(&file);
    let others = parts.blobs[2].strip_suffix(&[1, 0, 0, 0]).unwrap();
    parts.blobs[2] = [others, &[1, 1, 0, 8], &0b1000_u64.to_le_bytes()].concat();
    let model = Model::open(parts.file(), |name| registry.model(name))?;
    let error = write_haplotypes(model.panel(), &mut Dosages::default(), &context).unwrap_err();
    assert!(error.to_string().contains("damaged (a chunk marks calls as haploid)"), "{error}");
    Ok(())
}

#[test]
fn a_report_with_spaces_may_have_a_quoted_column_of_several_words() {
    let folder = Folder::new();
    let table = "SNP Name Sample ID \"my note\" X Y \"a last note\"\nm s 7 0.5 0.25 8\n";
    folder.write("report.txt", format!("[Header]\nNum SNPs 1\n[Data]\n{table}"));
    assert_eq!(saved(&folder, "report.txt").0[&("m".into(), "s".into())], [0.5, 0.25]);
}
