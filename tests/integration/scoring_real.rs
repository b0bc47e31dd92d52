//! Scoring on real genes: reference values, and outside programs.

use std::{collections::BTreeSet, fmt::Write};

use crate::support::{Folder, has_program, real_data, rows};

/// A folder with the files of one set, and the arguments that name its sequences and variants.
fn set(name: &str) -> Option<(Folder, String)> {
    let files = std::fs::read_dir(real_data(&format!("coding/{name}"))?).unwrap();
    let folder = Folder::with(files.map(|file| file.unwrap().path().display().to_string()));
    let ending = if name == "chr22" { ".gz" } else { "" };
    Some((folder, format!("score --cds cds.fasta{ending} --observed observed.tsv")))
}

#[test]
fn the_sickle_change_has_its_worked_posteriors() {
    let Some((folder, score)) = set("haemoglobin") else { return };
    for (model, wanted) in [
        ("blosum80", [0.03856091197, 0.0001890658206, 0.0001868749699]),
        (
            "blosum80 --set blosum_units=third-bit",
            [0.04195047021, 0.0002102894818, 0.0002077825223],
        ),
        ("hky85", [0.04554771123, 0.0001676802003, 0.0001651840481]),
        ("trinucleotide", [0.05668431578, 0.00009272711157, 0.00009208265014]),
    ] {
        let settings =
            [("normalise=codon", 1889), ("initiator=drop", 1871), ("initiator=keep", 1889)];
        for ((setting, count), wanted) in settings.into_iter().zip(wanted) {
            let table = folder
                .run(&format!("{score} --prior genetic-code --model {model} --set {setting}"));
            let table = rows(&table);
            let row = table.iter().find(|row| row[..4] == ["HBB", "20", "A", "T"]).unwrap();
            assert_eq!((table.len(), row[6]), (count, "p.Glu7Val"));
            assert_eq!(row[4].parse::<f64>().unwrap(), wanted, "{model} {setting}");
        }
    }
}

#[test]
fn the_areas_are_the_reference_ones() {
    // For each model: the genetic-code prior, the neutral one, and the first normalised by codon.
    let models = [
        "blosum80",
        "blosum80 --set blosum_units=third-bit",
        "hky85",
        "trinucleotide",
        "trinucleotide*blosum80",
        "human-aa",
        "trinucleotide*human-aa",
    ];
    let sets = [
        (
            "haemoglobin",
            "997 874",
            "4734 4579 4498 4707 4506 4389 6140 5861 5952 6045 5916 6037 5523 5438 5467 5665 5562 5686 5770 5695 5767",
        ),
        (
            "p53",
            "327 2232",
            "3914 3733 4190 3905 3675 4212 5612 5396 5482 5891 5820 5379 4893 4855 4631 5280 5240 5152 5454 5379 5179",
        ),
        (
            "chr22",
            "4386 1236835",
            "5559 5465 6151 5490 5377 6087 7274 7175 7291 7973 8013 7760 7859 7899 7556 7821 7848 7593 8005 8033 7805",
        ),
    ];
    let Some((training, train)) = set("chr22") else { return };
    let fit = "--set pseudocount=1 --set fixed=trinucleotide --set folds=2";
    for (name, cases, wanted) in sets {
        let (folder, score) = set(name).unwrap();
        let initiator = if name == "haemoglobin" { "drop" } else { "keep" };
        let mut areas = Vec::new();
        for model in models {
            let model = match (model.contains("human-aa"), name) {
                (false, _) => model.to_owned(),
                (true, "chr22") => format!("{model} --fit {fit}"),
                (true, _) => {
                    training.run(&format!("{train} --model {model} {fit} -o m.hws"));
                    folder.write("m.hws", training.bytes("m.hws"));
                    "m.hws".to_owned()
                }
            };
            for priors in ["genetic-code,neutral", "genetic-code --set normalise=codon"] {
                let table = folder.run(&format!(
                    "{score} --model {model} --prior {priors} --set initiator={initiator} --auc -"
                ));
                for row in rows(&table) {
                    assert_eq!(row[7..9].join(" "), cases);
                    areas.push(row[2].parse::<f64>().unwrap() * 1e4);
                }
            }
        }
        // Half a unit of the reference's last digit, and half of ours.
        let near =
            |(ours, theirs): (&f64, &str)| (ours - theirs.parse::<f64>().unwrap()).abs() <= 0.505;
        assert!(
            areas.len() == 21 && areas.iter().zip(wanted.split(' ')).all(near),
            "{name}: {areas:?}"
        );
    }
    let default = training.run(&format!("{train} --auc -"));
    assert!(rows(&default)[0][2].parse::<f64>().unwrap() >= 0.80);
}

#[test]
fn the_built_in_fits_come_from_the_command() {
    let Some((folder, score)) = set("chr22") else { return };
    for (name, model) in [
        ("human-aa", "human-aa"),
        ("tn93", "tn93"),
        ("human-exome", "trinucleotide*human-aa*cpg-island"),
    ] {
        let fitted = folder.run(&format!("{score} --model {model} --fit --top 2000"));
        assert!(folder.run(&format!("{score} --model {name} --top 2000")) == fitted, "{name}");
    }
}

#[test]
fn a_genome_gives_the_changes_of_its_coding_sequences() {
    let Some((folder, from_cds)) = set("genome") else { return };
    let from_genome = "score --genome genome.fasta --annotation genes.gtf --observed variants.vcf";
    let [spliced, given] =
        [from_genome, &from_cds].map(|score| folder.run(&format!("{score} --model hky85")));
    let shared = |table: &str| -> BTreeSet<_> {
        rows(table)
            .iter()
            .map(|row| [&row[..10], &row[row.len() - 1..]].concat().join(" "))
            .collect()
    };
    assert!(shared(&spliced) == shared(&given));
    let table = rows(&spliced);
    assert_eq!((table.len(), table.iter().filter(|row| row[13] == "1").count()), (91_001, 257));
    assert!(["+", "-"].iter().all(|&strand| table.iter().any(|row| row[12] == strand)));

    folder.run(&format!("{from_genome} -o all.vcf"));
    let again = folder.run("score --genome genome.fasta --gtf genes.gtf --observed all.vcf");
    assert!(rows(&again).iter().all(|row| row[13] == "1"));
    if has_program("bcftools") {
        folder.program("bcftools", "norm --check-ref e -f genome.fasta -o checked.vcf all.vcf");
    }
}

fn header_of<'a>(fasta: &'a str, peptide: &str) -> &'a str {
    let lines: Vec<_> = fasta.lines().collect();
    let found: Vec<_> = lines.chunks(2).filter(|entry| entry[1] == peptide).collect();
    assert_eq!(found.len(), 1, "{peptide}");
    found[0][0]
}

#[test]
fn two_changes_to_one_residue_give_one_peptide() {
    let Some((folder, score)) = set("haemoglobin") else { return };
    let table = folder.run(&format!("{score} --peptides peptides.fasta"));
    let origins = rows(&table).into_iter().filter(|row| row[0] == "HBB" && row[6] == "p.Glu7Asp");
    let sum: f64 = origins.map(|row| row[4].parse::<f64>().unwrap()).sum();
    let fasta = folder.text("peptides.fasta");
    let words: Vec<_> = header_of(&fasta, "MVHLTPDEK").split([' ', '=']).collect();
    assert_eq!(words[4], "HBB:c.21G>C:p.Glu7Asp,HBB:c.21G>T:p.Glu7Asp");
    assert!((words[2].parse::<f64>().unwrap() / sum - 1.0).abs() < 1e-8);
}

/// The singly charged b and y ions of a doubly charged peptide, with carbamidomethyl cysteine.
fn spectrum(peptide: &str) -> String {
    const PROTON: f64 = 1.007276;
    const WATER: f64 = 18.010565;
    let masses = [
        114.04293, 87.03203, 147.06841, 129.04259, 99.06841, 160.03065, 71.03711, 97.05276,
        57.02146, 156.10111,
    ];
    let mass =
        |part: &str| part.chars().map(|c| masses["NSFEVCAPGR".find(c).unwrap()]).sum::<f64>();
    let ions = |at| [mass(&peptide[..at]) + PROTON, mass(&peptide[at..]) + WATER + PROTON];
    let mut peaks: Vec<_> = (1..peptide.len()).flat_map(ions).collect();
    peaks.sort_by(f64::total_cmp);
    let single = mass(peptide) + WATER + PROTON;
    let mut text =
        format!("H\tExtractor\tsimulated\nS\t1\t1\t{}\nZ\t2\t{single}\n", (single + PROTON) / 2.0);
    peaks.iter().for_each(|peak| writeln!(text, "{peak:.4} 1000").unwrap());
    text
}

#[test]
fn comet_finds_a_peptide_that_lost_its_cut_site() {
    const PEPTIDE: &str = "NSFEVCVCACPGR";
    let Some((folder, score)) = set("p53") else { return };
    folder.run(&format!("{score} --top 5% -o variants.fasta --peff variants.peff"));
    assert!(
        header_of(&folder.text("variants.fasta"), PEPTIDE).ends_with("=TP53:c.817C>T:p.Arg273Cys")
    );
    if !has_program("comet-ms") {
        return;
    }
    folder.write("spectrum.ms2", spectrum(PEPTIDE));
    folder.write("empty.obo", "");
    folder.program("comet-ms", "-p");
    for (database, format, protein) in
        [("variants.fasta", "0", "p.Arg273Cys"), ("variants.peff", "1", "hpw:TP53")]
    {
        let settings = [
            ("database_name", database),
            ("peff_format", format),
            ("peff_obo", "empty.obo"),
            ("output_txtfile", "1"),
            ("num_threads", "1"),
        ];
        let set =
            |line: &str| match settings.iter().find(|own| line.split(' ').next() == Some(own.0)) {
                Some((key, value)) => format!("{key} = {value}\n"),
                None => format!("{line}\n"),
            };
        folder.write(
            "comet.params",
            folder.text("comet.params.new").lines().map(set).collect::<String>(),
        );
        folder.program("comet-ms", "spectrum.ms2");
        let hits = folder.text("spectrum.txt");
        let best = hits.lines().nth(2).unwrap_or_default();
        assert!(best.contains(&format!("\t{PEPTIDE}\t")) && best.contains(protein), "{hits}");
    }
}
