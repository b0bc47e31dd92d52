#!/usr/bin/env python3
"""Time the models and selectors on one set, beside Beagle's time to impute it, as Markdown.

SET is a folder with all.vcf.gz, panel.vcf.gz, typed_phased.vcf.gz and a PLINK map named map.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from measure import cost_of

SELECTORS = [
    "accuracy",
    "entropy",
    "likelihood",
    "redundancy",
    "ldselect",
    "blocks",
    "even",
    "random",
]


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, metavar="SET")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeats", type=int, default=3, help="runs, of which the fastest counts")
    args = parser.parse_args()

    source = args.set.resolve()
    inputs = f"ref={source}/panel.vcf.gz gt={source}/typed_phased.vcf.gz map={source}/map"
    ours = f"--panel {source}/all.vcf.gz --threads {args.threads}"
    jobs = {"compare, all models": "compare"}
    jobs |= {f"100 tags by {name}": f"tag --count 100 --method {name}" for name in SELECTORS}
    with tempfile.TemporaryDirectory() as folder:
        command = f"beagle {inputs} nthreads={args.threads} out=out"
        beagle = cost_of(command, Path(folder), args.repeats).seconds
        print(f"| job | wall s | times Beagle's {beagle:.2f} s |\n|---|---|---|")
        for name, job in jobs.items():
            command = f"{args.hapweave.resolve()} {job} {ours}"
            taken = cost_of(command, Path(folder), args.repeats).seconds
            print(f"| {name} | {taken:.2f} | {taken / beagle:.2f} |", flush=True)


if __name__ == "__main__":
    main()
