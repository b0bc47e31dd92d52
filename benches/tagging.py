#!/usr/bin/env python3
"""Judge tag sets with Beagle as the imputer, time their choice beside PLINK, and print Markdown.

Each SET is a folder with panel.vcf.gz, truth.vcf.gz (held-out samples at the same biallelic sites)
and a PLINK map named map. The held-out samples are imputed from their unphased tags, and every site
of MAF >= 1% in the panel is scored. Needs numpy, GNU time, bcftools, beagle, bref3 and plink1.9.
"""

from __future__ import annotations

import argparse
import csv
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from measure import cost_of, shell
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]

SHARES = (0.01, 0.03, 0.1)
FAILURE_RATE = 0.1
PLINK = (
    "plink1.9 --vcf {} --double-id --set-missing-var-ids @:# --maf 0.01 --make-bed",
    "plink1.9 --bfile p --r2 --ld-window 99999 --ld-window-kb 250 --ld-window-r2 0.8",
)


def row(cells: Iterable[object]) -> None:
    """Print one row of a table."""
    texts = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def heading(*names: str) -> None:
    """Print the start of a table."""
    print()
    row(names)
    print("|" + "---|" * len(names))


class Judge:
    """One data set, cut to its common sites in a scratch folder."""

    def __init__(self, source: Path, folder: Path, options: argparse.Namespace) -> None:
        self.source, self.folder, self.name = source, folder, source.name
        self.hapweave: str = options.hapweave
        self.settings = "".join(f" --set {setting}" for setting in options.set)
        self.beagle = {"hapmap": "ne=10000", "cattle": "ne=1000 window=100"}.get(
            self.name.split("_")[0], "ne=100000"
        )
        shutil.copyfile(source / "map", folder / "map")
        self.shell(f"{self.hapweave} fit --panel {source}/panel.vcf.gz --map map -o panel.hwm")
        counted = f"bcftools +fill-tags {source}/panel.vcf.gz -Ou -- -t AC,AN"
        sites = self.numbers("%POS %AC %AN", counted)
        maf = np.minimum(sites[:, 1], sites[:, 2] - sites[:, 1]) / sites[:, 2]
        sites, self.maf = sites[maf >= 0.01], maf[maf >= 0.01]
        self.positions: Positions = sites[:, 0].astype(np.int64)
        self.alt_is_major = (2 * sites[:, 1] > sites[:, 2])[:, None]
        self.chrom = self.shell(f"bcftools query -f '%CHROM\\n' {source}/panel.vcf.gz").split()[0]
        self.shell(f"{self.at(self.positions, source / 'panel.vcf.gz')} | bref3 > panel.bref3")
        self.shell(f"{self.at(self.positions, source / 'truth.vcf.gz')} -Ob -o truth.bcf")
        self.samples = self.shell("bcftools query -l truth.bcf").split()
        alleles = self.numbers("[%GT ]", "cat truth.bcf")
        self.truth = self.as_minor(alleles[:, ::2] + alleles[:, 1::2])

    def shell(self, command: str) -> str:
        """Return what a command prints."""
        return shell(command, self.folder).decode()

    def numbers(self, fields: str, source: str) -> Floats:
        """Return the numbers that bcftools query prints, in one row for each record."""
        text = self.shell(f"{source} | bcftools query -f '{fields}\\n' | tr '|/' '  '")
        return np.fromstring(text, np.float64, sep=" ").reshape(text.count("\n"), -1)

    def at(self, positions: Positions, path: Path) -> str:
        """Return a command that prints a file's records at these positions."""
        lines = (f"{self.chrom}\t{position}\n" for position in np.sort(positions))
        (self.folder / "sites.tsv").write_text("".join(lines))
        return f"bcftools view -T sites.tsv {path}"

    def as_minor(self, alt: Floats) -> Floats:
        """Turn ALT dosages into those of the panel's minor allele."""
        return np.where(self.alt_is_major, 2 - alt, alt)

    def budgets(self) -> list[int]:
        """Return the numbers of tags that are compared."""
        return [round(share * len(self.positions)) for share in SHARES]

    def tags(self, count: int, more: str = "") -> Positions:
        """Return the positions that hapweave chooses, best first."""
        settings = "" if "--method" in more else self.settings
        table = self.shell(
            f"{self.hapweave} tag --panel panel.hwm --count {count} {more}{settings}"
        )
        return np.array([int(line.split("\t")[2]) for line in table.splitlines()[1:]])

    def even(self, count: int) -> Positions:
        """Return the sites of MAF >= 20% that are nearest to evenly spaced positions."""
        free = list(self.positions[self.maf >= 0.2])
        edges = np.linspace(self.positions[0], self.positions[-1], count + 1)
        middles = (edges[:-1] + edges[1:]) / 2
        return np.array([free.pop(int(np.abs(free - middle).argmin())) for middle in middles])

    def imputed(self, tags: Positions) -> Floats:
        """Return Beagle's minor allele dosages, from the unphased tags."""
        self.shell(f"{self.at(tags, Path('truth.bcf'))} | tr '|' / > tags.vcf")
        self.shell(f"beagle ref=panel.bref3 gt=tags.vcf map=map nthreads=1 {self.beagle} out=out")
        return self.as_minor(self.numbers("[%DS ]", "cat out.vcf.gz"))

    def r2(self, dosages: Floats, samples: NDArray[np.bool_] | slice = slice(None)) -> float:
        """Return the squared correlation with the truth, pooled over sites."""
        pair = self.truth[:, samples].ravel(), dosages[:, samples].ravel()
        return float(np.corrcoef(*pair)[0, 1] ** 2)

    def score(self, tags: Positions) -> float:
        """Return the r2 of a tag set."""
        return self.r2(self.imputed(tags))


def accuracy(judge: Judge) -> None:
    """Compare the default method with ldSelect and with evenly spaced common SNPs."""
    heading(judge.name, "hapweave", "ldSelect", "even, MAF ≥ 20%", "1 - r² lower by")
    for count in judge.budgets():
        ours = judge.score(judge.tags(count))
        theirs = judge.score(judge.tags(count, "--method ldselect"))
        lower = f"{1 - (1 - ours) / (1 - theirs):.1%}"
        row([count, ours, theirs, judge.score(judge.even(count)), lower])


def match(judge: Judge) -> None:
    """Find how many ldSelect tags match ours, by interpolating between steps of a quarter."""
    heading(judge.name, "hapweave", "ldSelect tags to match", "times ours")
    for count in judge.budgets()[:2]:
        ours, ranked = judge.score(judge.tags(count)), judge.tags(8 * count, "--method ldselect")
        counts, scores = [count], [judge.score(ranked[:count])]
        while scores[-1] < ours and counts[-1] < len(ranked):
            counts.append(min(counts[-1] + max(count // 4, 1), len(ranked)))
            scores.append(judge.score(ranked[: counts[-1]]))
        needed = float(np.interp(ours, scores[-2:], counts[-2:]))
        row([count, ours, round(needed), f"{needed / count:.2f}"])


def populations(judge: Judge) -> None:
    """Compare designing for every super_population of populations.tsv with designing for EUR."""
    with (judge.source / "populations.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    group = {sample["sample"]: sample["super_population"] for sample in rows}
    names = sorted(set(group.values()))
    held_out = np.array([group[sample] for sample in judge.samples])
    heading(judge.name, "designed for", *names, "worst")
    for count in judge.budgets()[:2]:
        for label, wanted in (("EUR", ["EUR"]), ("the panel as one", []), ("each", names)):
            lines = (f"{sample}\t{own}\n" for sample, own in group.items() if own in wanted)
            (judge.folder / "groups.tsv").write_text("".join(lines))
            more = "--populations groups.tsv --set estimate=false" if wanted else ""
            dosages = judge.imputed(judge.tags(count, more))
            scores = [judge.r2(dosages, held_out == name) for name in names]
            row([count, label, *scores, min(scores)])


def backups(judge: Judge, draws: int = 10) -> None:
    """Drop a tenth of the tags at random, from sets with and without backups."""
    heading(judge.name, "failure_rate", "all tags", "a tenth dropped", "standard error")
    for count in judge.budgets()[:2]:
        for rate in (0, FAILURE_RATE):
            tags, random = judge.tags(count, f"--set failure_rate={rate}"), np.random.default_rng(0)
            # Each tag is dropped once, which takes most of the chance out of the mean.
            folds = np.array_split(random.permutation(tags), draws)
            scores = [judge.score(np.setdiff1d(tags, fold)) for fold in folds]
            error = float(np.std(scores, ddof=1) / np.sqrt(draws))
            row([count, str(rate), judge.score(tags), float(np.mean(scores)), error])


def speed(source: Path, folder: Path, options: argparse.Namespace) -> None:
    """Time a design from the VCF, fitting included, beside PLINK's import and --r2, on one thread."""
    panel, repeats = source / "panel.vcf.gz", options.repeats
    steps = (f"{step.format(panel)} --threads 1 --memory 2000 --out p" for step in PLINK)
    plink = sum(cost_of(step, folder, repeats).seconds for step in steps)
    heading(source.name, "seconds", "MiB", "PLINK seconds", "times PLINK's")
    for method in ("accuracy", "entropy", "ldselect"):
        design = f"tag --panel {panel} --map {source}/map --count {options.count} --method {method}"
        cost = cost_of(f"{options.hapweave} {design} --threads 1", folder, repeats)
        figures = f"{cost.seconds:.2f}", round(cost.mebibytes), f"{plink:.2f}"
        row([method, *figures, f"{cost.seconds / plink:.1f}"])


JUDGED: dict[str, Callable[[Judge], None]] = {
    "accuracy": accuracy,
    "match": match,
    "populations": populations,
    "backups": backups,
}


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=[*JUDGED, "speed"])
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--hapweave", default=Path("target/release/hapweave").resolve())
    parser.add_argument(
        "--set", action="append", default=[], help="a setting of the default method"
    )
    parser.add_argument("--count", type=int, default=1000, help="the tags that speed chooses")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for source in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            if options.table == "speed":
                speed(source.resolve(), Path(folder), options)
            else:
                JUDGED[options.table](Judge(source.resolve(), Path(folder), options))


if __name__ == "__main__":
    main()
