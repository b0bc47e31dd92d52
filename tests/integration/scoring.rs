//! Scoring through the Rust API, against slow references on seeded random genes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hapweave::{
    Context, Params, Registry, Result, jobs,
    scoring::{
        Changes, Codon, Coordinates, EvolutionaryModel, Formula, Locus, Observations, Prior,
        Scores, Transcript,
    },
};
use rand::RngExt;

/// The standard code as NCBI prints it, in the order T, C, A, G.
const CODE: &[u8] = b"FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG";

fn translate(dna: &str) -> String {
    let number =
        |codon: &[u8]| codon.iter().fold(0, |n, &b| 4 * n + "TCAG".find(b as char).unwrap());
    dna.as_bytes().chunks(3).map(|codon| CODE[number(codon)] as char).collect()
}

fn sense_codons() -> Vec<String> {
    let codon = |n: usize| [n / 16, n / 4 % 4, n % 4].map(|b| &"ACGT"[b..=b]).concat();
    (0..64).map(codon).filter(|codon| translate(codon) != "*").collect()
}

fn random_genes(seed: u64, count: usize, codons: usize) -> Vec<String> {
    let (mut random, sense) = (Context::new().random("genes", seed), sense_codons());
    let mut gene =
        || (1..codons).fold("ATG".to_owned(), |g, _| g + &sense[random.random_range(0..61)]);
    (0..count).map(|_| gene()).collect()
}

fn changes_of(genes: &[String], params: &Params) -> Changes {
    let transcript = |(n, gene): (usize, &String)| Transcript::new(&n.to_string(), gene.as_bytes());
    let transcripts = genes.iter().enumerate().map(transcript).collect::<Result<_>>().unwrap();
    Changes::new(transcripts, &params.parse().unwrap(), &Context::new()).unwrap()
}

fn score(changes: &Changes, params: &str) -> Scores {
    jobs::score(changes, &Registry::new(), &Params::from_json(params).unwrap(), &Context::new())
        .unwrap()
}

/// The gene, the position from 1 and the new base.
type Name = (usize, usize, char);

fn name(scores: &Scores, id: hapweave::scoring::ChangeId) -> Name {
    let change = scores.changes().get(id);
    (change.transcript_index, change.cds_position() as usize, change.bases()[1] as char)
}

fn posteriors(scores: &Scores) -> BTreeMap<Name, f64> {
    scores.ranked().iter().map(|&id| (name(scores, id), scores.posteriors()[0].of(id))).collect()
}

/// Each valid change, with the whole changed gene.
fn valid_changes(genes: &[String]) -> Vec<(Name, String)> {
    let mut all = Vec::new();
    for (number, gene) in genes.iter().enumerate() {
        for (at, base) in (0..gene.len()).flat_map(|at| "ACGT".chars().map(move |base| (at, base)))
        {
            let changed = format!("{}{base}{}", &gene[..at], &gene[at + 1..]);
            let [old, new] =
                [gene, &changed].map(|g| translate(&g[at / 3 * 3..][..3]).replace('I', "L"));
            if old != new && new != "*" {
                all.push(((number, at + 1, base), changed));
            }
        }
    }
    all
}

fn assert_close(ours: &BTreeMap<Name, f64>, theirs: &BTreeMap<Name, f64>) {
    assert!(ours.keys().eq(theirs.keys()));
    for ((name, a), b) in ours.iter().zip(theirs.values()) {
        assert!((a - b).abs() <= 1e-9 * b, "{name:?}: {a} is not {b}");
    }
}

#[test]
fn the_standard_code_has_384_valid_changes() {
    let count = |params: Params| changes_of(&sense_codons(), &params).counted("valid changes");
    assert_eq!(count(Params::new()), Some(384));
    // K and Q are 0.036 Da apart, and one base apart in four ways.
    assert_eq!(count(Params::new().with("mass_tolerance", 0.05)), Some(380));
    let prior =
        Prior::GeneticCode.probabilities(&changes_of(&sense_codons(), &Params::new()), None);
    assert_eq!(prior.unwrap()[0b00_10_00], 6.0 / 384.0);
}

#[test]
fn other_codes_translate_their_own_way() {
    for (code, gene, protein) in [
        (2, "ATATGAATAAGA", "MWM"),
        (11, "GTGGTGTGA", "MV"),
        (1, "CTGCTG", "LL"),
        (6, "ATGTAATAGTGA", "MQQ"),
        (31, "ATGTAATGATAA", "MEW"),
    ] {
        let changes = changes_of(&[gene.into()], &Params::new().with("genetic_code", code));
        assert_eq!(changes.protein(0), protein.as_bytes());
    }
}

#[test]
fn posteriors_are_those_of_each_change_alone() {
    let rates = include_str!("../../src/scoring/tables/trinucleotide_rates.txt");
    let rates: BTreeMap<_, f64> =
        rates.lines().skip(1).map(|l| (&l[..7], l[8..].trim().parse().unwrap())).collect();
    let leading: Vec<_> = valid_changes(&sense_codons()).into_iter().map(|c| c.1).collect();
    for seed in 0..6 {
        let genes = random_genes(seed, 3, 40);
        let (valid, changes) = (valid_changes(&genes), changes_of(&genes, &Params::new()));
        let codons: Vec<_> = genes.iter().flat_map(|gene| gene.as_bytes().chunks(3)).collect();
        let prior = ["neutral", "genetic-code", "codon-usage"][seed as usize % 3];
        let mut parts = [BTreeMap::new(), BTreeMap::new()];
        for (name @ (gene, position, base), changed) in &valid {
            let [old, new] =
                [&genes[*gene], changed].map(|g| format!("C{g}T")[position - 1..][..3].to_owned());
            let target = &changed[(position - 1) / 3 * 3..][..3];
            let ways = leading.iter().filter(|codon| *codon == target).count() as f64;
            let uses = codons.iter().filter(|codon| **codon == target.as_bytes()).count() as f64;
            let prior = [1.0, ways, ways * uses.max(0.5)][seed as usize % 3];
            let transition = ["AG", "GA", "CT", "TC"].contains(&&*format!("{}{base}", &old[1..2]));
            let hky = if transition { [6.37, 8.69, 28.6][(position - 1) % 3] } else { 1.0 };
            parts[0].insert(*name, prior * hky * rates[&*format!("{old} {new}")]);
            parts[1].insert(*name, prior * hky);
        }
        let totals = parts.each_ref().map(|part| part.values().sum::<f64>());
        let mixed = |name| 0.75 * parts[0][name] / totals[0] + 0.25 * parts[1][name] / totals[1];
        let whole: BTreeMap<_, _> = parts[0].keys().map(|name| (*name, mixed(name))).collect();
        let params = format!(r#""model": "3*trinucleotide*hky85 + (hky85)", "prior": "{prior}""#);
        assert_close(&posteriors(&score(&changes, &format!("{{{params}}}"))), &whole);

        let codon = |name: &Name| (name.0, (name.1 - 1) / 3);
        let sum = |of| whole.iter().filter(|e| codon(e.0) == of).map(|e| e.1).sum::<f64>();
        let by_codon = whole.iter().map(|(name, p)| (*name, p / sum(codon(name)))).collect();
        let scores = score(&changes, &format!(r#"{{{params}, "normalise": "codon"}}"#));
        assert_close(&posteriors(&scores), &by_codon);
    }
}

#[test]
fn a_cut_keeps_the_start_of_the_sorted_ranking() {
    let changes = changes_of(&random_genes(1, 5, 80), &Params::new());
    let all = score(&changes, r#"{"model": "hky85"}"#);
    let mut sorted = all.ranked().to_vec();
    let posterior = |id| all.posteriors()[0].of(id);
    sorted.sort_by(|&a, &b| posterior(b).total_cmp(&posterior(a)).then(a.cmp(&b)));
    assert_eq!(all.ranked(), sorted);
    for top in [1, 7, 300, sorted.len(), 1_000_000] {
        let cut = score(&changes, &format!(r#"{{"model": "hky85", "top": {top}}}"#));
        assert_eq!(cut.ranked(), &sorted[..top.min(sorted.len())]);
    }
    let tenth = score(&changes, r#"{"top_fraction": 0.1}"#);
    assert_eq!(tenth.ranked().len(), sorted.len().div_ceil(10));
}

/// The start and the residues of each tryptic peptide.
fn tryptic(protein: &str, missed: usize, clip: bool) -> Vec<(usize, &str)> {
    let cut = |at: &usize| "KR".contains(&protein[at - 1..*at]) && &protein[*at..=*at] != "P";
    let cuts: Vec<_> = (1..protein.len()).filter(cut).collect();
    let first = [0, usize::from(clip && protein.starts_with('M'))];
    let ends = || cuts.iter().copied().chain([protein.len()]);
    let spans = cuts.iter().chain(&first).flat_map(|&start| {
        ends().filter(move |&end| end > start).take(missed + 1).map(move |end| (start, end))
    });
    spans.filter(|(a, b)| (3..=25).contains(&(b - a))).map(|(a, b)| (a, &protein[a..b])).collect()
}

#[test]
fn peptides_are_those_of_digesting_each_changed_protein() {
    for seed in 0..12 {
        let (missed, clip, top) = (seed % 3, seed % 2 == 0, [60, 100_000][seed / 6]);
        let mut genes = random_genes(seed as u64, 2, 50);
        // A paralogue shares peptides, and turns some variants into known ones.
        genes.push(format!("{}GAT{}", &genes[0][..60], &genes[0][63..]));
        genes.push(genes[2].replacen("GAT", "GAA", 2).replace("TGAA", "TGCA"));
        genes.retain(|gene| !translate(gene).contains('*'));
        let params = format!(
            r#"{{"missed_cleavages": {missed}, "clip_methionine": {clip}, "min_length": 3, "max_length": 25, "top": {top}}}"#
        );
        let changes = changes_of(&genes, &Params::new());
        let (scores, every) = (score(&changes, &params), posteriors(&score(&changes, "{}")));
        let proteins: Vec<_> = genes.iter().map(|gene| translate(gene).replace('I', "L")).collect();
        let known: Vec<_> =
            proteins.iter().flat_map(|p| tryptic(p, missed, clip)).map(|p| p.1).collect();
        let mut wanted = BTreeMap::<String, BTreeSet<Name>>::new();
        for (name, changed) in valid_changes(&genes) {
            for (_, peptide) in tryptic(&translate(&changed), missed, clip) {
                if !known.contains(&&*peptide.replace('I', "L")) {
                    wanted.entry(peptide.to_owned()).or_default().insert(name);
                }
            }
        }
        let kept = posteriors(&scores);
        wanted.retain(|_, origins| origins.iter().any(|name| kept.contains_key(name)));

        let peptides = scores.peptides(&Context::new()).unwrap();
        let peptides: Vec<_> = (0..peptides.len()).map(|rank| peptides.get(rank)).collect();
        assert_eq!(peptides.len(), wanted.len(), "seed {seed}");
        assert!(peptides.is_sorted_by(|a, b| a.posterior >= b.posterior));
        for peptide in peptides {
            let origins = wanted.remove(&peptide.sequence).unwrap();
            assert!(
                peptide.origins.iter().map(|&id| name(&scores, id)).eq(origins.iter().copied())
            );
            assert!(
                (peptide.posterior - origins.iter().map(|o| every[o]).sum::<f64>()).abs() < 1e-12
            );
        }
    }
}

#[test]
fn a_new_cut_site_gives_the_peptides_on_both_sides() {
    // MAAAENGGGDDKPFFFWWW
    let gene = "ATGGCTGCTGCTGAAAATGGTGGTGGTGATGATAAACCTTTTTTTTTTTGGTGGTGG".to_owned();
    let changes = changes_of(&[gene], &Params::new());
    let peptides_of = |enzyme: &str, wanted: Name| {
        let params = format!(r#"{{"enzyme": "{enzyme}", "min_length": 4, "keep_known": true}}"#);
        let scores = score(&changes, &params);
        let peptides = scores.peptides(&Context::new()).unwrap();
        let all = (0..peptides.len()).map(|rank| peptides.get(rank));
        let own = all.filter(|own| own.origins.iter().any(|&id| name(&scores, id) == wanted));
        Vec::from_iter(BTreeSet::from_iter(own.map(|own| own.sequence)))
    };
    assert_eq!(peptides_of("trypsin", (0, 18, 'A')), ["GGGDDKPFFFWWW", "MAAAEK"]);
    assert_eq!(peptides_of("trypsin", (0, 37, 'T')), ["MAAAENGGGDDK", "SFFFWWW"]);
    assert_eq!(peptides_of("lys-n", (0, 18, 'A')), ["KGGGDD", "MAAAE"]);
    assert_eq!(peptides_of("lys-n", (0, 37, 'T')), ["KSFFFWWW"]);
}

#[test]
fn large_tables_have_every_row_in_order_and_can_be_cancelled() {
    let scores = score(&changes_of(&random_genes(0, 30, 500), &Params::new()), "{}");
    let table = scores.table("changes", &Context::new().with_threads(2)).unwrap();
    assert!(table.rows() == scores.ranked().len() && table.rows() > 70_000);
    for (row, &id) in scores.ranked().iter().enumerate() {
        let change = scores.changes().get(id);
        let cells =
            ["id", "cds_position", "hgvs_p"].map(|own| table.column(own).unwrap().cell(row, 0));
        let position = change.cds_position().to_string();
        assert_eq!(cells, [change.transcript.id(), &position, &change.hgvs_protein()]);
    }
    struct Cancelling;
    impl hapweave::Observer for Cancelling {
        fn cancelled(&self) -> bool {
            true
        }
    }
    for name in ["changes", "peptides", "mass_offsets"] {
        let error = scores.table(name, &Context::new().with_observer(Cancelling)).unwrap_err();
        assert_eq!(error.kind(), hapweave::ErrorKind::Cancelled);
    }
}

/// Random genes, with about 8,000 changes drawn from the model that `params` names.
fn simulated(params: &str) -> Changes {
    let (changes, context) =
        (changes_of(&random_genes(3, 100, 400), &Params::new()), Context::new());
    let (truth, mut random) = (score(&changes, params), context.random("variants", 0));
    let mut observations = Observations::new(&changes, &context).unwrap();
    for &id in truth.ranked() {
        if random.random_bool(8000.0 * truth.posteriors()[0].of(id)) {
            let change = changes.get(id);
            let [from, to] = change.bases().map(|base| (base as char).to_string());
            let position = change.cds_position().into();
            observations
                .add(Coordinates::Coding, change.transcript.id(), position, [&from, &to])
                .unwrap();
        }
    }
    observations.finish().unwrap()
}

#[test]
fn fitting_finds_the_values_that_made_the_data() {
    // Each ratio rests on some 800 observations or more, so 12% is three standard errors.
    let fitted = |truth: &str, model: &str| {
        let params = format!(
            r#"{{"model": "{model}", "fit": true, "folds": 1, "fixed": "matrix,blosum80"}}"#
        );
        score(&simulated(truth), &params).posteriors()[0].formula.clone()
    };
    let near = |formula: &Formula, truth: &[f64]| {
        let Formula::Model(_, values) = formula else { panic!("one model") };
        assert!(values.iter().zip(truth).all(|(a, b)| (a / b - 1.0).abs() < 0.12), "{values:?}");
    };
    let tn93 =
        r#"{"model": "tn93", "tn93_ratios": [3, 7], "tn93_frequencies": [0.2, 0.3, 0.35, 0.15]}"#;
    near(&fitted(tn93, "tn93"), &[3.0, 7.0, 0.2, 0.3, 0.35, 0.15]);
    let product = fitted(r#"{"model": "hky85*blosum80", "kappa": [2, 5, 20]}"#, "hky85*blosum80");
    let Formula::Product(factors) = product else { panic!("a product") };
    near(&factors[0], &[2.0, 5.0, 20.0, 0.25, 0.25, 0.25, 0.25]);

    let mixed = simulated(r#"{"model": "0.8*hky85+0.2*blosum80"}"#);
    let scores =
        score(&mixed, r#"{"model": "hky85+blosum80", "fit": true, "fixed": "hky85", "folds": 1}"#);
    let Formula::Mixture(parts) = &scores.posteriors()[0].formula else { panic!("a mixture") };
    assert!((parts[0].0 - 0.8).abs() < 0.025, "{}", parts[0].0);
}

#[test]
fn cross_validation_finds_nothing_in_noise() {
    let noise = simulated(r#"{"model": "hky85", "kappa": [1, 1, 1]}"#);
    let area = |folds: usize| {
        let params = format!(r#"{{"model": "human-aa", "fit": true, "folds": {folds}}}"#);
        score(&noise, &params).comparison().unwrap().curves[0].2.area()
    };
    assert!(area(1) > 0.53 && (area(5) - 0.5).abs() < 0.015, "{} {}", area(1), area(5));
}

/// Gives a change the number of its left and right neighbours.
struct Neighbours;

impl EvolutionaryModel for Neighbours {
    fn name(&self) -> &str {
        "neighbours"
    }

    fn summary(&self) -> &str {
        "a model from outside the library"
    }

    fn values(&self, _: &Params) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    fn likelihoods(&self, _: &[f64], codons: &[Codon], out: &mut [f64]) -> Result<()> {
        for (cell, out) in out.iter_mut().enumerate() {
            let (codon, at) = (codons[cell / 9], cell % 9 / 3);
            *out = f64::from(1 + 4 * codon.before[at] + codon.after[at]);
        }
        Ok(())
    }
}

#[test]
fn a_model_sees_the_genome_at_exon_edges_on_both_strands() -> Result<()> {
    let plus = "gATGGAgtccagGCGTa";
    let turn = |base: char| "TGCA".chars().nth("ACGT".find(base).unwrap()).unwrap();
    let minus: String = plus.to_uppercase().chars().rev().map(turn).collect();
    let (mut registry, context) = (Registry::new(), Context::new());
    registry.add_evolutionary_model(Arc::new(Neighbours))?;
    for (genome, reverse, parts) in [(plus, false, [1..6, 12..16]), (&minus, true, [1..5, 11..16])]
    {
        let locus =
            Locus { chrom: "1".into(), reverse, parts: parts.map(|part| (part, 0)).to_vec() };
        let transcript = Transcript::from_genome("t", locus, genome.as_bytes())?;
        let changes = Changes::new(vec![transcript], &Default::default(), &context)?;
        assert_eq!(changes.protein(0), b"MER");
        let scores =
            jobs::score(&changes, &registry, &Params::new().with("model", "neighbours"), &context)?;
        let likelihood = |id| {
            let at = changes.get(id).position_bp() as usize;
            let at = if reverse { plus.len() - at } else { at - 1 };
            let number = |at: usize| "ACGT".find(&plus[at..=at].to_uppercase()).unwrap();
            (1 + 4 * number(at - 1) + number(at + 1)) as f64
        };
        let total: f64 = scores.ranked().iter().map(|&id| likelihood(id)).sum();
        for &id in scores.ranked() {
            assert!((scores.posteriors()[0].of(id) - likelihood(id) / total).abs() < 1e-12);
        }
    }
    Ok(())
}
