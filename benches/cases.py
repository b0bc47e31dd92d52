"""What everything.py runs: each method as a job with files and parameters, and its peers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from inputs import Size

MODELS = ["ls-het", "ls-hom", "markov", "hmm2", "daly", "greedy1", "greedy2"]
SELECTORS = ["accuracy", "entropy", "likelihood", "redundancy", "ldselect", "even", "random"]
CALLERS = ["pooled", "m3", "contrast", "mixture", "per-sample"]
EVOLUTIONARY_MODELS = ["trinucleotide", "blosum80", "human-aa", "tn93", "hky85", "human-exome"]

Params = dict[str, str | int | float]


@dataclass(frozen=True)
class Case:
    """A job. Without an item "output", its result stays in memory, which the command cannot do."""

    label: str
    job: str
    items: dict[str, str]
    params: Params = field(default_factory=dict)
    peers: dict[str, str] = field(default_factory=dict)


def preparations(size: Size, seed: int) -> list[str]:
    """Return the arguments with which hapweave makes further inputs."""
    arrays = f"--set markers={size.markers} --set samples={size.arrays}"
    signals = "--intensities arrays/intensities.tsv.gz --markers arrays/markers.tsv"
    return [
        *(f"fit --panel panel.vcf.gz --map map --model {name} -o {name}.hwm" for name in MODELS),
        "fit --panel tiny.vcf.gz -o tiny.hwm",
        f"simulate-intensities {arrays} --seed {seed} -o arrays",
        f"call {signals} --save-clusters clusters.hwc -o calls.vcf.gz",
    ]


def on_haplotypes(size: Size, threads: int) -> Iterator[Case]:
    """Yield the cases of fitting, comparing, predicting and drawing."""
    beagle = f"beagle map=map nthreads={threads} out=peer"
    minimac = f"minimac4 -m m4.map -f GT,DS -t {threads} -O vcf.gz -o peer.vcf.gz"
    converters = {
        "bref3": "bref3 panel.vcf.gz > peer.bref3",
        "Minimac4": "minimac4 --compress-reference panel.vcf.gz > peer.msav",
    }
    fit = {"panel": "panel.vcf.gz", "map": "map", "output": "out.hwm"}
    for name in MODELS:
        peers = converters if name == "ls-het" else {}
        yield Case(f"fit `{name}`", "fit", fit, {"model": name}, peers)
    yield Case("fit from BCF", "fit", fit | {"panel": "panel.bcf"})
    peers = {"Beagle": f"{beagle} gt=unphased.vcf.gz"}
    yield Case("phase and fit the targets", "fit", fit | {"panel": "unphased.vcf.gz"}, {}, peers)

    model = {"panel": "ls-het.hwm", "output": "out.tsv"}
    yield Case("compare all models, two folds", "compare", model, {"folds": 2})
    yield Case("likelihood", "likelihood", model | {"targets": "truth.vcf.gz"})
    yield Case("sample", "sample", model, {"count": 2 * size.target_samples})

    phased = model | {"targets": "typed_phased.vcf.gz", "output": "out.vcf.gz"}
    peers = {
        "Beagle": f"{beagle} ref=panel.bref3 gt=typed_phased.vcf.gz",
        "Minimac4": f"{minimac} panel.msav typed_phased.vcf.gz",
    }
    yield Case("predict", "predict", phased, {}, peers)
    unphased = phased | {"targets": "typed.vcf.gz"}
    peers = {"Beagle": f"{beagle} ref=panel.bref3 gt=typed.vcf.gz"}
    yield Case("predict, unphased", "predict", unphased, {}, peers)
    yield Case("predict to BCF", "predict", phased | {"output": "out.bcf"})
    yield Case("predict to memory", "predict", {"panel": "ls-het.hwm", "targets": "typed.vcf.gz"})
    for job in ("regions", "seams"):
        yield Case(job, job, model | {"targets": "typed.vcf.gz"})
    for name in MODELS[1:]:
        yield Case(f"predict by `{name}`, unphased", "predict", unphased | {"panel": f"{name}.hwm"})


def on_tags(size: Size, threads: int) -> Iterator[Case]:
    """Yield the cases of choosing and evaluating tags."""
    model = {"panel": "ls-het.hwm", "output": "out.tsv"}
    plink = f"plink1.9 --bfile panel --maf 0.01 --threads {threads} --out peer"
    pairwise = {"PLINK": f"{plink} --r2 --ld-window 99999 --ld-window-kb 250 --ld-window-r2 0.8"}
    for name in SELECTORS:
        peers = pairwise if name in ("accuracy", "ldselect") else {}
        yield Case(f"tag by `{name}`", "tag", model, {"method": name, "count": size.tags}, peers)
    peers = {"PLINK": f"{plink} --blocks no-pheno-req"}
    yield Case("tag by `blocks`", "tag", model, {"method": "blocks", "count": size.tags}, peers)
    params: Params = {"method": "exhaustive", "count": 2}
    yield Case("tag by `exhaustive`", "tag", model | {"panel": "tiny.hwm"}, params)
    for name in ("daly", "greedy2"):
        items = model | {"panel": f"{name}.hwm"}
        yield Case(f"tag under `{name}`", "tag", items, {"count": size.tags})
    yield Case("evaluate", "evaluate", model | {"tags": "tags", "truth": "truth.vcf.gz"})


def on_arrays(size: Size) -> Iterator[Case]:
    """Yield the cases of calling genotypes and judging calls."""
    signals = {"intensities": "arrays/intensities.tsv.gz", "markers": "arrays/markers.tsv"}
    call = signals | {"output": "out.bed"}
    mclust = {"mclust": 'Rscript "$BENCHES"/calling_mclust.R arrays/intensities.tsv.gz Inf'}
    for name in CALLERS:
        peers = mclust if name == "pooled" and size.markers <= 5_000 else {}
        yield Case(f"call by `{name}`", "call", call, {"caller": name}, peers)
    yield Case("call by saved clusters", "call", call | {"clusters": "clusters.hwc"})
    yield Case("call to VCF", "call", call | {"output": "out.vcf.gz"})
    yield Case("call to a table", "call", call | {"output": "out.tsv"})
    yield Case("call to memory", "call", signals)
    yield Case("multifilter", "multifilter", signals | {"output": "out.tsv"})
    sets = {"calls": "calls.vcf.gz", "truth": "arrays/truth.tsv.gz", "output": "out.tsv"}
    yield Case("concordance", "concordance", sets | {"markers": "arrays/markers.tsv"})
    yield Case("power of calls", "power", sets | {"markers": "arrays/markers.tsv"})
    params: Params = {"markers": size.markers, "samples": size.arrays}
    yield Case("simulate intensities", "simulate-intensities", {"output": "out"}, params)


def on_codons() -> Iterator[Case]:
    """Yield the cases of ranking coding changes."""
    score = {"cds": "cds.fasta", "output": "out.tsv"}
    top: Params = {"top_fraction": 0.05}
    for name in EVOLUTIONARY_MODELS:
        yield Case(f"top 5% by `{name}`", "score", score, top | {"model": name})
    for name in ("genetic-code", "codon-usage"):
        yield Case(f"top 5% with the prior `{name}`", "score", score, top | {"prior": name})
    yield Case("top 5% as peptides", "score", score | {"output": "out.fasta"}, top)
    yield Case("top 5% as VCF", "score", score | {"output": "out.vcf"}, top)
    fitted = score | {"observed": "observed.tsv", "output": "out.hws"}
    yield Case("fit `human-aa`", "score", fitted, {"model": "human-aa", "fit": True})
    peers = {"sort": "env LC_ALL=C sort -g -k5,5 -o peer.tsv out.tsv"}
    yield Case("score every change", "score", score, {}, peers)
    yield Case("score to memory", "score", {"cds": "cds.fasta"})


def cases(size: Size, threads: int) -> list[Case]:
    """Return every case."""
    return [*on_haplotypes(size, threads), *on_tags(size, threads), *on_arrays(size), *on_codons()]
