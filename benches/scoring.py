#!/usr/bin/env python3
"""Time `hapweave score` against sorting its own output, and measure it on a proteome's worth of codons.

CDS is a gzipped FASTA file of coding sequences. Needs GNU time and GNU sort. Prints Markdown.
"""

from __future__ import annotations

import argparse
import gzip
import random
import tempfile
from pathlib import Path

from measure import cost_of

LARGE_CODONS = 11_000_000


def measure(label: str, command: str, folder: Path, repeats: int) -> None:
    """Print the wall time, CPU time and peak memory of a command's fastest run."""
    cost = cost_of(f"env LC_ALL=C {command}", folder, repeats)
    cells = f"{cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.mebibytes:.0f}"
    print(f"| {label} | {cells} |", flush=True)


def write_large(cds: Path, path: Path) -> None:
    """Write the genes again and again with their codons shuffled, so that their peptides differ."""
    records = gzip.decompress(cds.read_bytes()).decode().split(">")[1:]
    genes = ["".join(record.splitlines()[1:]) for record in records]
    shuffler, written, number = random.Random(0), 0, 0
    with path.open("w") as out:
        while written < LARGE_CODONS:
            gene = genes[number % len(genes)]
            codons = [gene[at : at + 3] for at in range(3, len(gene) - 3, 3)]
            shuffler.shuffle(codons)
            out.write(f">gene{number}\nATG{''.join(codons)}TAA\n")
            written, number = written + len(codons) + 1, number + 1


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cds", type=Path, metavar="CDS")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    score = f"'{arguments.hapweave.resolve()}' score --cds"
    print("| job | wall (s) | CPU (s) | memory (MiB) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cds.gz").symlink_to(arguments.cds.resolve())
        write_large(arguments.cds, folder / "large.fasta")
        for label, command in [
            ("every change, as TSV", f"{score} cds.gz -o all.tsv"),
            ("`sort -g` of that file", "sort -g -k5,5 -o sorted.tsv all.tsv"),
            ("every change, as peptides", f"{score} cds.gz -o all.fasta"),
        ]:
            measure(label, command, folder, arguments.repeats)
        for ending in ("tsv", "vcf", "peff", "fasta"):
            command = f"{score} large.fasta --top 5% -o top.{ending}"
            measure(f"top 5% of 11 million codons, as `.{ending}`", command, folder, 1)


if __name__ == "__main__":
    main()
