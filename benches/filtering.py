#!/usr/bin/env python3
"""Measure `multifilter` and `power`: time beside `call`, choices against a truth, and simulation.

Each FOLDER has intensities.tsv.gz, markers.tsv, samples.tsv with trios, and truth.tsv.gz.
It needs numpy.
"""

import argparse
import csv
import io
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 15
STUDIES = 1_000_000
CRITICAL_CHI_SQUARE = 20.837  # p = 0.05/10,000
DESIGNS = [(0.2, 1.54), (0.01, 4.0)]
# Cases, controls, frequency, relative risk, error and call rate.
SCENARIOS = [
    (850, 850, 0.01, 4.0, 0.0, 1.0),
    (850, 850, 0.1, 1.75, 0.0, 1.0),
    (850, 850, 0.2, 1.54, 0.0, 1.0),
    (850, 850, 0.01, 4.0, 0.01, 1.0),
    (850, 850, 0.1, 1.75, 0.03, 0.9),
    (400, 1600, 0.2, 1.54, 0.005, 0.95),
]


def table(*command: object) -> list[dict[str, str]]:
    """Return the rows that a command prints."""
    words = [*map(str, command), "--quiet"]
    done = subprocess.run(words, check=True, capture_output=True, text=True)
    return list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))


def cpu_seconds(*command: object) -> float:
    """Return the least user and system time of some runs."""

    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        table(*command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(REPEATS))


def inputs(folder: Path) -> list[object]:
    return [
        *("--intensities", folder / "intensities.tsv.gz"),
        *("--markers", folder / "markers.tsv"),
        *("--samples", folder / "samples.tsv"),
    ]


def print_times(program: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            ["call", "-o", f"{scratch}/calls.tsv"],
            ["call", "-o", f"{scratch}/calls.bed"],
            ["multifilter", "-o", f"{scratch}/sets.tsv"],
            ["multifilter", "-o", f"{scratch}/sets.tsv", "--report", f"{scratch}/study.html"],
        ]
        for run in runs:
            seconds = cpu_seconds(program, *run, *inputs(folder))
            print(f"{folder.name}\t{run[0]}\t{Path(run[-1]).name}\t{seconds:.3f}")


def print_choices(program: Path, folder: Path, caller: str) -> None:
    """Choose a set by the trios, and judge it by the truth, which had no part in the choice."""
    for frequency, risk in DESIGNS:
        command = [program, "multifilter", *inputs(folder), "--caller", caller]
        command += ["--frequency", frequency, "--relative-risk", risk]
        chosen = table(*command, "--table", "recommended")[0]
        judged = table(*command, "--truth", folder / "truth.tsv.gz")
        powers = [100 * float(row["power"]) for row in judged]
        own = judged[int(chosen["set"]) - 1]
        rates = [100 * float(own[key]) for key in ("conversion", "call_rate", "truth_concordance")]
        figures = [*rates, powers[int(chosen["set"]) - 1], max(powers), powers[0]]
        print(folder.name, caller, frequency, *(f"{own:.2f}" for own in figures), sep="\t")


def print_simulations(program: Path) -> None:
    random = np.random.default_rng(0)
    keys = ["cases", "controls", "frequency", "relative-risk", "error", "call-rate"]
    for scenario in SCENARIOS:
        cases, controls, frequency, risk, error, call_rate = scenario
        flags = [f"--{key}={value}" for key, value in zip(keys, scenario, strict=True)]
        stated = float(table(program, "power", *flags)[0]["power"])
        in_cases = frequency * risk / (frequency * risk + 1 - frequency)
        counts = []
        for samples, share in [(cases, in_cases), (controls, frequency)]:
            alleles = 2 * random.binomial(samples, call_rate, STUDIES)
            true = random.binomial(alleles, share)
            seen = true - random.binomial(true, error) + random.binomial(alleles - true, error)
            counts += [seen.astype(float), (alleles - seen).astype(float)]
        a, b, c, d = counts
        margins = (a + b) * (c + d) * (a + c) * (b + d)
        found = np.mean((a + b + c + d) * (a * d - b * c) ** 2 / margins > CRITICAL_CHI_SQUARE)
        print(*scenario, f"{100 * stated:.1f}", f"{100 * found:.1f}", sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="*")
    parser.add_argument("--program", type=Path, default=ROOT / "target/release/hapweave")
    args = parser.parse_args()
    print("set\tcommand\toutput\tcpu_seconds")
    for folder in args.folders:
        print_times(args.program, folder)
    print("\nset\tcaller\tfrequency\tconversion\tcall_rate\tconcordance", end="")
    print("\tpower\tbest\tmildest")
    for folder in args.folders:
        for caller in ["pooled", "contrast"]:
            print_choices(args.program, folder, caller)
    print("\ncases\tcontrols\tfrequency\trelative_risk\terror\tcall_rate\tstated\tsimulated")
    print_simulations(args.program)


if __name__ == "__main__":
    main()
