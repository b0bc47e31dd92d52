#!/usr/bin/env python3
"""Time every method through every interface, beside its peers, and print the results as Markdown.

It builds hapweave, and keeps its drivers and simulated inputs in target/everything. It fails if
two interfaces write different files. Needs msprime, GNU time, C and C++ compilers, R with mclust,
bcftools, tabix, beagle, minimac4 and plink1.9.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from cases import Case, cases, preparations
from inputs import SIZES, write_inputs
from measure import Cost, cost_of, shell

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
WORK = TARGET / "everything"
COMMAND = TARGET / "release/hapweave"
DRIVERS = {
    "Rust": [TARGET / "release/examples/driver"],
    "C": [WORK / "driver-c"],
    "C++": [WORK / "driver-cpp"],
    "R": [Path("Rscript"), ROOT / "benches/drivers/driver.R"],
}

# A job is run again while its runs so far have taken less than this many seconds.
REPEATING_SECONDS = 0.5
MOST_RUNS = 5


@dataclass(frozen=True)
class Timing:
    """The cost of one case through each interface and each peer."""

    own: dict[str, Cost]
    peers: dict[str, Cost]
    longest_wait: float


def build() -> None:
    """Build the libraries, the command, the drivers and the R package."""
    work, target = shlex.quote(str(WORK)), shlex.quote(str(TARGET))
    linked = f"-O2 -I include {work}/libhapweave.so.1 -Wl,-rpath,{work}"
    steps = [
        "cargo build --locked --release --lib --bins --example driver",
        f"mkdir -p {work}/R",
        f"cp {target}/release/libhapweave.so {work}/libhapweave.so.1",
        f"cc benches/drivers/driver.c {linked} -o {work}/driver-c",
        f"c++ -std=c++17 benches/drivers/driver.cpp {linked} -o {work}/driver-cpp",
        f"export HAPWEAVE_STATIC_LIB={target}/release/libhapweave.a",
        f"R CMD INSTALL --clean --library={work}/R bindings/r",
    ]
    shell(" && ".join(steps), ROOT)


def prepared(size: str, seed: int) -> Path:
    """Return a folder of inputs. Those that hapweave has no part in are kept for the next run."""
    folder = WORK / f"{size}-{seed}"
    if not folder.exists():
        unfinished = WORK / "unfinished"
        unfinished.mkdir(exist_ok=True)
        write_inputs(SIZES[size], seed, unfinished)
        unfinished.rename(folder)
    shutil.rmtree(folder / "arrays", ignore_errors=True)
    for arguments in preparations(SIZES[size], seed):
        shell(f"{shlex.quote(str(COMMAND))} {arguments}", folder)
    return folder


def commands(case: Case, threads: int) -> dict[str, str]:
    """Return the case's command for each interface."""
    items = [f"{name}={path}" for name, path in case.items.items()]
    params = [f"{key}:={json.dumps(value)}" for key, value in case.params.items()]
    words = {name: [*own, threads, case.job, *items, *params] for name, own in DRIVERS.items()}
    if "output" in case.items:
        flags = [f"--{item}" for item in items]
        for key, value in case.params.items():
            text = json.dumps(value).strip('"')
            flags.append(f"--count={text}" if key == "count" else f"--set={key}={text}")
        words["command"] = [COMMAND, case.job, f"--threads={threads}", *flags]
    return {name: shlex.join(map(str, own)) for name, own in words.items()}


def fastest(command: str, folder: Path, output: Path | None) -> Cost:
    """Return the cost of the fastest of a few runs. A driver's time is the one that it prints."""
    costs: list[Cost] = []
    while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < REPEATING_SECONDS:
        if output:
            shell(f"rm -rf {output.name}", folder)
        costs.append(cost_of(command, folder, 1))
    if "driver" in command:
        costs = [replace(cost, seconds=float(cost.printed.split()[0])) for cost in costs]
    return min(costs, key=lambda cost: cost.seconds)


def measure(case: Case, folder: Path, threads: int) -> Timing:
    """Run a case through each interface, and then its peers."""
    own, digests = {}, {}
    output = folder / case.items.get("output", "out")
    for name, command in commands(case, threads).items():
        own[name] = fastest(command, folder, output)
        if output.is_file():
            with output.open("rb") as written:
                digests[name] = hashlib.file_digest(written, "sha1").hexdigest()
    if len(set(digests.values())) > 1:
        raise RuntimeError(f"{case.label}: the interfaces wrote different files: {digests}")
    peers = {name: fastest(command, folder, None) for name, command in case.peers.items()}
    return Timing(own, peers, float(own["C++"].printed.split()[1]))


def seconds(cost: Cost) -> str:
    """Return a time to about two digits."""
    return f"{cost.seconds:.{3 if cost.seconds < 0.1 else 2 if cost.seconds < 10 else 1}f}"


def print_row(*cells: str) -> None:
    """Print a row of a table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def print_size(size: str, chosen: list[Case], folder: Path, threads: int) -> None:
    """Print the table of one size."""
    names = [*DRIVERS, "command"]
    print(f"\n### {size.capitalize()}\n")
    print_row("job", *names, "MiB", "in R", "peers")
    print("|---" * (len(names) + 4) + "|")
    waits = {}
    for case in chosen:
        timing = measure(case, folder, threads)
        times = [seconds(timing.own[name]) if name in timing.own else "" for name in names]
        most = max(cost.mebibytes for name, cost in timing.own.items() if name != "R")
        peers = (f"{n} {seconds(c)} s, {c.mebibytes:.0f} MiB" for n, c in timing.peers.items())
        in_r = timing.own["R"].mebibytes
        print_row(case.label, *times, f"{most:.0f}", f"{in_r:.0f}", "; ".join(peers))
        waits[case.label] = timing.longest_wait
    for label in sorted(waits, key=lambda label: -waits[label])[:1]:
        print(f"\nA cancellation would wait at most {waits[label]:.2f} s ({label}).")


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default="", metavar="REGEX", help="the jobs to run")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=2027, help="of the inputs")
    args = parser.parse_args()
    os.environ.update(R_LIBS=str(WORK / "R"), BENCHES=str(ROOT / "benches"))
    build()
    for size in args.sizes:
        every = cases(SIZES[size], args.threads)
        chosen = [case for case in every if re.search(args.only, case.label)]
        print_size(size, chosen, prepared(size, args.seed), args.threads)


if __name__ == "__main__":
    main()
