#!/usr/bin/env python3
"""Time `hapweave call` on a large simulated Final Report, beside `gzip -dc` on the same file.

The report is written into FOLDER and kept, so that a second run finds it. It needs numpy, gzip and
GNU time. The default of 100 million rows takes 1 GB there, and 2 GB more in the temporary folder.
"""

import argparse
import resource
import subprocess
from pathlib import Path

import numpy as np
from measure import cost_of
from numpy.typing import NDArray

HEADER = "[Header]\nGSGT Version\t2.0.4\nContent\t\tsimulated.bpm\n[Data]\n"
SHORT = ["SNP Name", "Sample ID", "X", "Y"]
USUAL = [*SHORT[:2], "Allele1 - Top", "Allele2 - Top", "Allele1 - AB", "Allele2 - AB", "GC Score"]
USUAL += ["Theta", "R", "X", "Y", "X Raw", "Y Raw", "B Allele Freq"]

Bytes = NDArray[np.uint8]


def digits(values: NDArray[np.float64], count: int) -> Bytes:
    places = 10 ** np.arange(count - 1, -1, -1, dtype=np.int32)
    return (values.astype(np.int32)[:, None] // places % 10 + ord("0")).astype(np.uint8)


def decimal(values: NDArray[np.float64]) -> Bytes:
    return np.insert(digits(np.clip(values, 0, 9) * 1000, 4), 1, ord("."), axis=1)


def write_report(path: Path, markers: int, samples: int, columns: list[str]) -> None:
    """Write one sample after another, as GenomeStudio does."""
    random = np.random.default_rng(1)

    def text(value: str) -> Bytes:
        return np.tile(np.frombuffer(value.encode(), np.uint8), (markers, 1))

    def letter(is_b: NDArray[np.bool_], pair: str) -> Bytes:
        return np.where(is_b[:, None], text(pair[1]), text(pair[0]))

    numbers = 10**7 + 80.0 * random.permutation(markers)
    names = np.hstack([text("rs"), digits(numbers, 8)])
    frequency, level = random.uniform(0.05, 0.95, markers), random.lognormal(0, 0.2, markers)
    score, tab, end = decimal(random.uniform(0.4, 1, markers)), text("\t"), text("\r\n")
    with path.open("wb") as file:
        gzip = subprocess.Popen(["gzip", "-4"], stdin=subprocess.PIPE, stdout=file)
        assert gzip.stdin
        gzip.stdin.write((HEADER + "\t".join(columns) + "\n").encode())
        for sample in range(samples):
            copies = random.binomial(2, frequency)
            x, y = (
                level * (0.04 + own / 2) * random.lognormal(0, 0.08, markers)
                for own in (2 - copies, copies)
            )
            fields = {"SNP Name": names, "Sample ID": text(f"animal{sample:04}")}
            fields |= {"X": decimal(x), "Y": decimal(y)}
            if columns != SHORT:
                theta = decimal(np.arctan2(y, x) * 2 / np.pi)
                fields |= {"Theta": theta, "B Allele Freq": theta, "R": decimal(x + y)}
                fields |= {"X Raw": digits(x * 9000, 5), "Y Raw": digits(y * 5000, 5)}
                fields["GC Score"] = score
                for coding, pair in [("Top", "AG"), ("AB", "AB")]:
                    fields[f"Allele1 - {coding}"] = letter(copies == 2, pair)
                    fields[f"Allele2 - {coding}"] = letter(copies > 0, pair)
            parts = [part for column in columns for part in (fields[column], tab)]
            gzip.stdin.write(np.hstack([*parts[:-1], end]).tobytes())
        gzip.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--markers", type=int, default=500_000)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--short", action="store_true", help="4 columns in place of 14")
    parser.add_argument("--outputs", default="calls.bed,/dev/null,calls.bcf,calls.vcf.gz")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    args = parser.parse_args()
    columns = SHORT if args.short else USUAL
    name = f"report-{args.markers}x{args.samples}x{len(columns)}.txt.gz"
    args.folder.mkdir(exist_ok=True)
    if not (args.folder / name).exists():
        write_report(args.folder / name, args.markers, args.samples, columns)
    call = f"{args.hapweave.resolve()} call --threads 2 --intensities {name} -o"
    commands = {"gzip -dc": f"gzip -dc {name} > /dev/null"}
    commands |= {f"call -o {output}": f"{call} {output}" for output in args.outputs.split(",")}
    print("command\tseconds\tcpu_seconds\tmebibytes")
    for label, command in commands.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        cost = cost_of(command, args.folder, 1)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{label}\t{cost.seconds:.1f}\t{cpu:.1f}\t{cost.mebibytes:.0f}", flush=True)


if __name__ == "__main__":
    main()
