#!/usr/bin/env python3
"""Run Beagle, Minimac4 and hapweave side by side, and print their speed and accuracy as Markdown.

Each SET is a folder with panel.vcf.gz, truth.vcf.gz, typed.vcf.gz, typed_phased.vcf.gz and a PLINK
map named map, all at the same biallelic sites. Needs numpy, GNU time, bcftools, beagle and minimac4.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from measure import Cost, cost_of, shell
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BINS = {
    "<0.1%": (0.0, 0.001),
    "0.1-0.5%": (0.001, 0.005),
    "0.5-1%": (0.005, 0.01),
    "1-5%": (0.01, 0.05),
    "≥1%": (0.01, 1.0),
}
PROBABILITY_EDGES = [0.05, 0.2, 0.4, 0.6, 0.8, 0.95]
R2_EDGES = [0.3, 0.5, 0.7, 0.9]


class Bench:
    """One data set, copied to a scratch folder."""

    def __init__(self, source: Path, folder: Path, repeats: int) -> None:
        self.folder, self.repeats = folder, repeats
        for name in ("panel", "truth", "typed", "typed_phased"):
            shutil.copyfile(source / f"{name}.vcf.gz", folder / f"{name}.vcf.gz")
        shutil.copyfile(source / "map", folder / "map")

    def shell(self, command: str) -> bytes:
        """Return what a command prints."""
        return shell(command, self.folder)

    def time(self, command: str) -> Cost:
        """Return the cost of the fastest run of a command."""
        return cost_of(command, self.folder, self.repeats)

    def numbers(self, fields: str, source: str) -> Floats:
        """Return the numbers that bcftools query prints, in one row for each record."""
        text = self.shell(f"{source} | bcftools query -f '{fields}\\n' | tr '|,' '  '")
        return np.fromstring(text, np.float32, sep=" ").reshape(text.count(b"\n"), -1)


class Truth:
    """The true genotypes at the untyped sites that vary in the panel."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        counts = bench.numbers("%AC %AN", "bcftools +fill-tags panel.vcf.gz -Ou -- -t AC,AN")
        positions, typed = (
            bench.shell(f"bcftools query -f '%POS\\n' {name}.vcf.gz").split()
            for name in ("truth", "typed")
        )
        alt, total = counts.astype(float).T
        maf = np.minimum(alt, total - alt) / total
        self.scored = (maf > 0) & ~np.isin(positions, typed)
        self.maf, self.alt_is_major = maf[self.scored], (2 * alt > total)[self.scored, None]
        alleles = bench.numbers("[%GT ]", "cat truth.vcf.gz")
        self.minor = self.as_minor(alleles[:, ::2] + alleles[:, 1::2])

    def as_minor(self, dosages: Floats) -> Floats:
        """Turn ALT dosages at all sites into minor allele dosages at the scored ones."""
        alt = dosages[self.scored]
        minor: Floats = np.where(self.alt_is_major, 2 - alt, alt)
        return minor

    def pooled_r2(self, name: str) -> list[str]:
        """Return the squared correlation of DS with the truth in each bin of frequency."""
        guess = self.as_minor(self.bench.numbers("[%DS ]", f"cat {name}"))
        bins = ((low <= self.maf) & (self.maf < high) for low, high in BINS.values())
        return [
            f"{np.corrcoef(self.minor[rows].ravel(), guess[rows].ravel())[0, 1] ** 2:.4f}"
            if guess[rows].any()
            else ""
            for rows in bins
        ]

    def calibration(self, name: str) -> list[str]:
        """Compare the probability of a heterozygote, and INFO R2, with what is true."""
        stated = self.bench.numbers("[%GP ]", f"cat {name}")[self.scored, 1::3].ravel()
        true, band = (self.minor == 1).ravel(), np.digitize(stated, PROBABILITY_EDGES)
        probabilities = [
            f"{stated[band == b].mean():.3f} / {true[band == b].mean():.3f}"
            for b in np.unique(band)
        ]
        guess = self.as_minor(self.bench.numbers("[%DS ]", f"cat {name}"))
        # With few carriers, a site's true r² is mostly noise.
        vary = (self.minor.std(axis=1) > 0) & (guess.std(axis=1) > 0)
        sites = np.flatnonzero((self.minor.sum(axis=1) >= 5) & vary)
        true_r2 = np.array([np.corrcoef(self.minor[s], guess[s])[0, 1] ** 2 for s in sites])
        stated_r2 = self.bench.numbers("%R2", f"cat {name}")[self.scored, 0][sites]
        band = np.digitize(stated_r2, R2_EDGES)
        means = [
            f"{stated_r2[band == b].mean():.2f} / {true_r2[band == b].mean():.2f}"
            for b in np.unique(band)
        ]
        agreement = np.corrcoef(stated_r2, true_r2)[0, 1]
        return [
            f"P(heterozygote), stated / observed: {', '.join(probabilities)}",
            f"R2, stated / true: {', '.join(means)}; correlation over sites {agreement:.2f}",
        ]


def compare(bench: Bench, hapweave: str, threads: int) -> None:
    """Print one row for each program and case, then hapweave's calibration."""
    bench.shell("tabix typed_phased.vcf.gz && bref3 panel.vcf.gz > panel.bref3")
    points = (line.split() for line in (bench.folder / "map").read_text().splitlines())
    rows = "".join(f"{chrom}\t{bp}\t{cm}\n" for chrom, _, cm, bp in points)
    (bench.folder / "minimac.map").write_text("#chr\tposition\tGenetic_Map(cM)\n" + rows)
    compressing = bench.time("minimac4 --compress-reference panel.vcf.gz > panel.msav")
    bench.shell(f"{hapweave} fit --panel panel.vcf.gz --map map -o panel.hwm")

    beagle = f"beagle map=map nthreads={threads} out=out"
    ours = f"{hapweave} predict --threads {threads} -o out.vcf.gz"
    minimac = f"minimac4 -m minimac.map -f GT,DS -t {threads} -O vcf.gz -o out.vcf.gz"
    runs = {
        ("own file", "Beagle"): f"{beagle} ref=panel.bref3 gt=typed_phased.vcf.gz",
        ("own file", "Minimac4"): f"{minimac} panel.msav typed_phased.vcf.gz",
        ("own file", "hapweave"): f"{ours} --panel panel.hwm --targets typed_phased.vcf.gz",
        ("VCF", "Beagle"): f"{beagle} ref=panel.vcf.gz gt=typed_phased.vcf.gz",
        ("VCF", "hapweave"): f"{ours} --panel panel.vcf.gz --map map --targets typed_phased.vcf.gz",
        ("unphased", "Beagle"): f"{beagle} ref=panel.bref3 gt=typed.vcf.gz",
        ("unphased", "hapweave"): f"{ours} --panel panel.vcf.gz --map map --targets typed.vcf.gz",
    }
    truth = Truth(bench)
    print(f"| case | program | wall s | MiB | output MB | {' | '.join(BINS)} |")
    print("|---" * (5 + len(BINS)) + "|")
    for (case, program), command in runs.items():
        cost = bench.time(command)
        size = (bench.folder / "out.vcf.gz").stat().st_size / 1e6
        cells = [case, program, f"{cost.seconds:.3f}", f"{cost.mebibytes:.0f}", f"{size:.2f}"]
        print(f"| {' | '.join(cells + truth.pooled_r2('out.vcf.gz'))} |", flush=True)
    print(f"\nMinimac4 needs {compressing.seconds:.3f} s more from VCF.")
    for targets in ("typed_phased", "typed"):
        bench.shell(f"{ours} --panel panel.hwm --targets {targets}.vcf.gz --gp")
        print(*(f"- {targets}: {line}" for line in truth.calibration("out.vcf.gz")), sep="\n")


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="runs, of which the fastest counts")
    args = parser.parse_args()
    for source in args.sets:
        print(f"\n## {source.name}\n")
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(source, Path(folder), args.repeats)
            compare(bench, str(args.hapweave.resolve()), args.threads)


if __name__ == "__main__":
    main()
