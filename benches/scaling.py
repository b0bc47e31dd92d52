#!/usr/bin/env python3
"""Time fit and predict on several sets, with their peak memory, as Markdown.

Each SET is a folder with panel.vcf.gz, typed_phased.vcf.gz and a map named map. Needs GNU time.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from measure import cost_of


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2, help="runs, of which the fastest counts")
    args = parser.parse_args()

    print("| set | fit | predict from the model file | predict from VCF |")
    print("|---" * 4 + "|")
    for source in (path.resolve() for path in args.sets):
        panel = f"--panel {source}/panel.vcf.gz --map {source}/map"
        predict = f"predict --targets {source}/typed_phased.vcf.gz -o out.vcf.gz"
        jobs = [
            f"fit {panel} -o panel.hwm",
            f"{predict} --panel panel.hwm",
            f"{predict} {panel}",
        ]
        with tempfile.TemporaryDirectory() as folder:
            commands = (f"{args.hapweave.resolve()} --threads {args.threads} {job}" for job in jobs)
            costs = [cost_of(command, Path(folder), args.repeats) for command in commands]
        cells = (f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in costs)
        print(f"| {source.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
