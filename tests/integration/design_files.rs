//! The lists that `tag` reads, the files that it writes, and what it says of those that do not fit.

use crate::{
    support::{Folder, has_program, real_data, rows},
    vcf::Vcf,
};

const TAG: &str = "tag --panel panel.vcf --method ldselect";

fn folder() -> Folder {
    let folder = Folder::new();
    folder
        .write("panel.vcf", Vcf::example("panel").with_records(|index, _| index < 400).to_string());
    folder
}

fn sorted_column(table: &str, column: usize) -> Vec<String> {
    let mut cells: Vec<_> = rows(table).iter().map(|row| row[column].to_owned()).collect();
    cells.sort();
    cells
}

#[test]
fn each_output_names_the_same_tags_and_can_be_read_back() {
    let folder = folder();
    folder.run(&format!(
        "{TAG} --count 12 -o t.tsv --also t.bed --also t.vcf.gz --also t.snplist --also t.csv"
    ));
    let table = folder.text("t.tsv");
    for file in ["t.tsv", "t.bed", "t.vcf.gz", "t.snplist", "t.csv"] {
        let again = folder.run(&format!("{TAG} --count 12 --include {file}"));
        assert_eq!(sorted_column(&again, 2), sorted_column(&table, 2), "{file}");
    }
    let first = rows(&table).into_iter().min_by_key(|row| row[2]).unwrap();
    let start = first[2].parse::<u32>().unwrap() - 1;
    assert!(
        folder.text("t.bed").starts_with(&format!("20\t{start}\t{}\t{}\n", first[2], first[3]))
    );
    if has_program("bcftools") {
        folder.program("bcftools", "index -t t.vcf.gz");
        let (ranks, warnings) =
            folder.program("bcftools", "query -f %RANK:%POS:%REF:%ALT\\n t.vcf.gz");
        let listed = |row: &Vec<&str>| {
            ranks.lines().any(|line| line == [row[0], row[2], row[4], row[5]].join(":"))
        };
        assert!(rows(&table).iter().all(listed) && warnings.is_empty(), "{warnings}");
    }
    if has_program("plink1.9") {
        folder.program(
            "plink1.9",
            "--vcf panel.vcf --extract t.snplist --make-just-bim --memory 256 --out kept",
        );
        assert_eq!(
            sorted_column(&format!("\n{}", folder.text("kept.bim")), 3),
            sorted_column(&table, 2)
        );
        let again = folder.run(&format!("{TAG} --count 12 --include kept.bim"));
        assert_eq!(sorted_column(&again, 2), sorted_column(&table, 2));
    }
}

#[test]
fn a_region_is_the_same_in_every_spelling() {
    let folder = folder();
    let best: u32 = rows(&folder.run(&format!("{TAG} --count 1")))[0][2].parse().unwrap();
    let end = best + 20_000;
    let without = |name: &str, text: String| {
        folder.write(name, text);
        folder.run(&format!("{TAG} --count 5 --exclude {name}"))
    };
    let expected = without("a.txt", format!("chr20:{best}-{end}\n"));
    assert!(rows(&expected).iter().all(|row| !(best..=end).contains(&row[2].parse().unwrap())));
    assert_eq!(
        without("b.bed", format!("track name=x\n20\t{}\t{end}\tname\n", best - 1)),
        expected
    );
    assert_eq!(
        without("c.csv", format!("Repeats\r\n\r\nEnd;Chr;Start\r\n{end};20;{best}\r\n")),
        expected
    );
    assert!(without("d.bed", format!("20\t{best}\t{end}\n")).contains(&best.to_string()));
}

#[test]
fn a_t_and_c_g_snps_can_cost_two_probes() {
    let table = folder().run(&format!("{TAG} --budget 30 --set ambiguous_cost=2"));
    let cost = |row: &Vec<&str>| row[8].parse::<f64>().unwrap();
    for row in rows(&table) {
        let ambiguous = ["AT", "TA", "CG", "GC"].contains(&row[4..6].concat().as_str());
        assert_eq!(cost(&row), if ambiguous { 2.0 } else { 1.0 });
    }
    assert_eq!(rows(&table).iter().map(cost).sum::<f64>(), 30.0);
}

#[test]
fn conflicts_and_sites_that_the_panel_lacks_are_named() {
    let folder = folder();
    folder.write("two.txt", "rs376678365\n20:1000341\n");
    folder.write("region.bed", "20\t1000300\t1000400\n");
    folder.write("scores.csv", "Locus_Name,Final_Score\nrs376678365,0.2\n");
    folder.write("bad.tsv", "id\tcost\nrs376678365\tcheap\n");
    folder.write("free.tsv", "id\tcost\nrs376678365\t0\n");
    folder.write("groups.tsv", "HG00096\tA\nHG00096\tB\n");
    folder.write("all.txt", "20:1-9000000\n");
    let fails =
        |more: &str, words: &[&str]| folder.fails(&format!("{TAG} -o t.tsv {more}"), 1, words);
    fails(
        "--count 5 --include two.txt --exclude region.bed",
        &["rs150957752 (20:1000341) is excluded"],
    );
    fails(
        "--count 5 --include two.txt --min-distance 200",
        &["rs376678365", "rs150957752", "115 bp apart"],
    );
    fails(
        "--count 5 --include two.txt --assays scores.csv --set min_score=0.5",
        &["rs376678365", "min_score"],
    );
    fails("--count 1 --include two.txt", &["2 sites must be included", "count is 1"]);
    fails("--budget 1.5 --include two.txt", &["cost 2", "budget is 1.5"]);
    fails("--count 5 --exclude all.txt", &["no site can be a tag"]);
    fails("--count 5 --assays bad.tsv", &["bad.tsv: line 2", "cost"]);
    fails("--count 5 --assays two.txt", &["two.txt", "cost or a score"]);
    fails("--count 5 --assays free.tsv", &["rs376678365", "existing"]);
    fails("--count 5 --populations groups.tsv", &["HG00096", "two populations"]);
    folder.fails(&format!("{TAG} --count 5 --include two.txt --also two.txt"), 2, &["overwrite"]);

    folder.write("some.txt", "rs376678365\nrs0\n21:5\n");
    let (table, notes) = folder
        .run_with_notes(&format!("{TAG} --count 9999 --include some.txt --unmatched lost.tsv"));
    let useful = format!("only {} useful tags of the 9999", rows(&table).len());
    assert!(
        notes.contains("lacks 2 of the 3 listed: rs0; 21:5") && notes.contains(&useful),
        "{notes}"
    );
    assert_eq!(folder.text("lost.tsv"), "list\tsite\ninclude\trs0\ninclude\t21:5\n");
}

#[test]
fn designing_for_all_populations_raises_the_worst_one() {
    let Some(set) = real_data("haplotypes/1kg_lct") else { return };
    let folder = Folder::with(
        ["panel.vcf.gz", "truth.vcf.gz", "map", "populations.tsv"]
            .map(|file| format!("{set}/{file}")),
    );
    let listed = folder.text("populations.tsv");
    let of = |group: &str| {
        Vec::from_iter(rows(&listed).into_iter().filter(|row| row[2] == group).map(|row| row[0]))
    };
    folder.write(
        "eur.tsv",
        of("EUR").iter().map(|sample| format!("{sample}\tEUR\n")).collect::<String>(),
    );
    let (truth, africans) = (Vcf::read_gzip(folder.path("truth.vcf.gz")), of("AFR"));
    let held_out = (0..truth.samples.len())
        .filter(|&sample| africans.contains(&truth.samples[sample].as_str()));
    folder.write("afr.vcf", truth.with_samples(&held_out.collect::<Vec<_>>()).to_string());
    folder.run("fit --panel panel.vcf.gz --map map -o panel.hwm");
    let r2 = |populations: &str| -> f64 {
        folder.run(&format!("tag --panel panel.hwm --count 20 --set estimate=false -o tags.tsv --populations {populations}"));
        let table = folder
            .run("evaluate --panel panel.hwm --truth afr.vcf --tags tags.tsv --set unphased=false");
        rows(&table).into_iter().find(|row| row[2] == ">=1%").unwrap()[4].parse().unwrap()
    };
    let (europeans, all) =
        (r2("eur.tsv"), r2("populations.tsv --population-column super_population"));
    assert!(all > europeans + 0.02, "{all} {europeans}");
}

#[test]
fn an_id_holds_over_the_place_of_another_build() {
    let folder = folder();
    let table = folder.run(&format!("{TAG} --count 3"));
    let [best, second, third] = &rows(&table)[..] else { panic!("{table}") };
    // The best tag is listed at the second's place, and a site that the panel lacks at the third's.
    let list = format!(
        "Name,Chr,MapInfo\n{},20,{}\nother,20,{}\n[Controls]\n1:2,Staining\n",
        best[3], second[2], third[2]
    );
    folder.write("list.csv", list);
    let (chosen, notes) = folder.run_with_notes(&format!("{TAG} --count 1 --include list.csv"));
    assert!(rows(&chosen)[0][3] == best[3] && notes.contains("another genome build"), "{notes}");
    assert!(!folder.run(&format!("{TAG} --count 3 --exclude list.csv")).contains(best[3]));
}

#[test]
fn tags_keep_away_from_probes_that_the_panel_lacks_and_from_unscored_sites() {
    let folder = folder();
    let table = folder.run(&format!("{TAG} --count 2"));
    let [best, second] = &rows(&table)[..] else { panic!("{table}") };
    let probe = best[2].parse::<u32>().unwrap() + 1;
    folder.write("existing.txt", format!("20:{probe}\n"));
    let chosen =
        folder.run(&format!("{TAG} --count 20 --existing existing.txt --min-distance 2000"));
    assert!(rows(&chosen).iter().all(|row| row[2].parse::<u32>().unwrap().abs_diff(probe) >= 2000));
    folder.write("assays.csv", format!("id,score\n{},NA\n{},0.9\n", best[3], second[3]));
    let chosen = folder.run(&format!("{TAG} --count 5 --assays assays.csv --set min_score=0.6"));
    assert_eq!(sorted_column(&chosen, 3), [second[3]]);
}

#[test]
fn a_plink_panel_keeps_its_companions_and_its_ref_is_provisional() {
    let folder = Folder::new();
    folder.write("own.map", "1 rs1 0 100\n1 rs2 0 200\n");
    folder.write("own.ped", "a a 0 0 1 -9 A A C C\nb b 0 0 1 -9 G G T T\nc c 0 0 1 -9 A G C T\n");
    folder.fails("tag --panel own.ped --count 1 -o own.map", 2, &["overwrite"]);
    folder.run("fit --panel own.ped -o own.hwm");
    folder.run("tag --panel own.hwm --count 1 -o tags.vcf");
    assert!(folder.text("tags.vcf").ends_with(";PR\n"));
}
