#!/usr/bin/env python3
"""Measure genotype calling on real arrays: speed beside mclust, and errors by confidence.

Each FOLDER has intensities.tsv.gz, markers.tsv and samples.tsv, and may have truth.tsv.gz.
It needs cargo, and R with mclust.
"""

import argparse
import bisect
import csv
import gzip
import io
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BAND_STARTS = [0.0, 0.6, 0.85, 0.95, 0.99, 0.999]
GENOTYPES = ["AA", "AB", "BB"]


def output(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout


def print_bands(folder: Path) -> None:
    """Print how often the likeliest genotype is wrong, called or not, and how often it should be."""
    with gzip.open(folder / "truth.tsv.gz", "rt") as handle:
        rows = csv.DictReader(handle, delimiter="\t")
        truth = {(row["snp"], row["sample"]): row["genotype"] for row in rows}
    calls = output(
        *("cargo", "run", "--quiet", "--release", "--", "call", "--quiet"),
        *("--intensities", folder / "intensities.tsv.gz"),
        *("--markers", folder / "markers.tsv"),
        *("--samples", folder / "samples.tsv"),
    )
    bands: list[list[tuple[float, bool]]] = [[] for _ in BAND_STARTS]
    for row in csv.DictReader(io.StringIO(calls), delimiter="\t"):
        known = truth.get((row["snp"], row["sample"]))
        if known in GENOTYPES and row["p_aa"] != "NA":
            confidence = float(row["confidence"])
            likeliest = max(GENOTYPES, key=lambda name: float(row[f"p_{name.lower()}"]))
            band = bands[bisect.bisect(BAND_STARTS, confidence) - 1]
            band.append((1 - confidence, likeliest != known))
    for start, band in zip(BAND_STARTS, bands, strict=True):
        if band:
            expected, wrong = (100 * sum(own) / len(band) for own in zip(*band, strict=True))
            print(f"{folder.name}\t{start}\t{len(band)}\t{expected:.3f}\t{wrong:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    folders = [folder.resolve() for folder in parser.parse_args().folders]
    print(output("cargo", "bench", "--quiet", "--bench", "calling", "--", *folders), end="")
    for folder in folders:
        speed = output("Rscript", "benches/calling_mclust.R", folder / "intensities.tsv.gz", "300")
        print(f"{folder.name}\tmclust\t{float(speed):.3f}")
    print("\nset\tconfidence_from\tgenotypes\texpected_wrong_percent\twrong_percent")
    for folder in folders:
        if (folder / "truth.tsv.gz").exists():
            print_bands(folder)


if __name__ == "__main__":
    main()
