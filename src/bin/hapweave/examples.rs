//! The examples in `--help`. A test runs each, and no line may be so long that it is wrapped.

macro_rules! examples {
    ($($line:literal)*) => {
        concat!("Example, in the folder examples/data of the sources:" $(, "\n  ", $line)*)
    };
}

pub const ALL: &str = examples! {
    "hapweave predict --panel panel.vcf.gz --targets typed.vcf.gz -o imputed.vcf.gz"
    "hapweave predict --help"
};

pub const FIT: &str = examples! {
    "hapweave fit --panel panel.vcf.gz --map chr20.map -o panel.hwm"
};

pub const COMPARE: &str = examples! {
    "hapweave compare --panel panel.vcf.gz --models ls-hom,markov"
};

pub const LIKELIHOOD: &str = examples! {
    "hapweave likelihood --panel panel.vcf.gz --targets truth.vcf.gz"
};

pub const SAMPLE: &str = examples! {
    "hapweave sample --panel panel.vcf.gz --count 10 -o haplotypes.tsv"
};

pub const TAG: &str = examples! {
    "hapweave tag --panel panel.vcf.gz --count 100 -o tags.tsv"
    r"hapweave tag --panel panel.vcf.gz --count 20 \"
    "    --include design/hits.txt --exclude design/repeats.bed -o tags.vcf"
};

pub const PREDICT: &str = examples! {
    "hapweave predict --panel panel.vcf.gz --map chr20.map --targets typed.vcf.gz -o imputed.vcf.gz"
};

pub const REGIONS: &str = examples! {
    "hapweave regions --panel panel.vcf.gz --targets truth.vcf.gz --typed-sites 1000"
};

pub const SEAMS: &str = examples! {
    "hapweave seams --panel panel.vcf.gz --targets truth.vcf.gz --region 20:1-1400000 -o seams.tsv"
    r"hapweave predict --panel panel.vcf.gz --targets truth.vcf.gz --region 20:1400001- \"
    "    --seams seams.tsv -o rest.vcf.gz"
};

pub const EVALUATE: &str = examples! {
    "hapweave evaluate --panel panel.vcf.gz --count 25,50 --report tags.html"
};

pub const CALL: &str = examples! {
    r"hapweave call --intensities array/FinalReport.txt.gz --manifest array/manifest.csv \"
    "    --samples array/sheet.csv -o calls.vcf.gz"
};

pub const MULTIFILTER: &str = examples! {
    "hapweave simulate-intensities -o arrays"
    r"hapweave multifilter --intensities arrays/intensities.tsv.gz --truth arrays/truth.tsv.gz \"
    "    --frequency 0.01 --relative-risk 4 --save-filters filters.json --report study.html"
};

pub const POWER: &str = examples! {
    "hapweave power --frequency 0.01 --relative-risk 4 --error 0,0.005,0.01 --call-rate 0.99"
};

pub const CONCORDANCE: &str = examples! {
    "hapweave call --intensities array/FinalReport.txt.gz --manifest array/manifest.csv -o calls.tsv"
    "hapweave concordance --calls calls.tsv --truth truth.vcf.gz --markers array/manifest.csv"
};

pub const SIMULATE_INTENSITIES: &str = examples! {
    "hapweave simulate-intensities --set samples=200 -o arrays"
};

pub const SCORE: &str = examples! {
    "hapweave score --cds coding/cds.fasta --top 5% -o changes.tsv --peptides variants.fasta"
};

pub const METHODS: &str = examples! {
    "hapweave methods -o methods.json"
};

pub const PLUGIN: &str = "Example, after ./install.sh ~/.local:
  hapweave plugin check ~/.local/lib/hapweave/libhaplotype_clusters.so";
