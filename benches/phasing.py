#!/usr/bin/env python3
"""Phase panels with Beagle and hapweave, and print their switch errors and costs as Markdown.

Each SET is a folder with a phased, biallelic panel.vcf.gz and a PLINK map named map. Its phase is
removed, and some calls too. Needs numpy, GNU time and beagle.
"""

from __future__ import annotations

import argparse
import gzip
import shutil
import tempfile
from pathlib import Path

import numpy as np
from measure import shell
from numpy.typing import NDArray

Alleles = NDArray[np.uint8]
Flags = NDArray[np.bool_]


def read_vcf(path: Path, samples: int, last_bp: int) -> tuple[bytes, list[bytes], Alleles]:
    """Return the header, each record's fixed columns, and alleles by site, sample and side."""
    header, fixed, alleles = b"", [], []
    with gzip.open(path) as lines:
        for line in lines:
            fields = line.rstrip().split(b"\t")[: 9 + samples]
            if line.startswith(b"#"):
                header += b"\t".join(fields) + b"\n"
            elif int(fields[1]) <= last_bp:
                fixed.append(b"\t".join(fields[:9]))
                calls = b"".join(call[:3:2] for call in fields[9:])
                alleles.append(np.frombuffer(calls, np.uint8).reshape(-1, 2) - ord("0"))
    return header, fixed, np.array(alleles)


def write_unphased(path: Path, header: bytes, fixed: list[bytes], codes: Alleles) -> None:
    """Write counts of ALT, where 3 is a missing call."""
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    with gzip.open(path, "wb", compresslevel=1) as out:
        out.write(header)
        for start, row in zip(fixed, codes):
            out.write(start + calls[row].tobytes() + b"\n")


def switch_error(truth: Alleles, found: Alleles, scored: Flags) -> float:
    """Return the share of neighbouring scored heterozygotes that are in the wrong order."""
    sample, site = np.nonzero((scored & (truth[..., 0] != truth[..., 1])).T)
    turned = truth[site, sample, 0] != found[site, sample, 0]
    return float((turned[1:] != turned[:-1])[sample[1:] == sample[:-1]].mean())


def measure(source: Path, folder: Path, args: argparse.Namespace) -> None:
    """Print a row for each program."""
    header, fixed, truth = read_vcf(source / "panel.vcf.gz", args.samples, args.last_bp)
    missing = np.random.default_rng(1).random(truth.shape[:2]) < args.missing
    counts = truth.sum(2, dtype=np.uint8)
    write_unphased(folder / "in.vcf.gz", header, fixed, np.where(missing, np.uint8(3), counts))
    shutil.copyfile(source / "map", folder / "map")
    alt = truth.sum((1, 2), dtype=int)
    shared = np.minimum(alt, 2 * truth.shape[1] - alt) > 1
    commands = {
        "Beagle": f"beagle gt=in.vcf.gz map=map out=out nthreads={args.threads}",
        "hapweave": f"{args.hapweave} fit --panel in.vcf.gz --map map --threads {args.threads} "
        "--model markov --haplotypes out.vcf.gz -o out.hwm",
    }
    for name in args.programs.split(","):
        shell(f"/usr/bin/time -o cost -f '%U %S %M' {commands[name]}", folder)
        user, system, kibibytes = map(float, (folder / "cost").read_text().split())
        found = read_vcf(folder / "out.vcf.gz", args.samples, args.last_bp)[2]
        shares = [switch_error(truth, found, ~missing & s) for s in (True, shared[:, None])]
        shares.append(float(((found.sum(2) != counts) & missing).sum() / max(missing.sum(), 1)))
        cells = [source.name, f"{truth.shape[1]:,} × {len(truth):,}", name]
        cells += [f"{100 * share:.3f}" for share in shares]
        cells += [f"{user + system:.1f}", f"{kibibytes / 1024:.0f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    """Run every set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--hapweave", type=Path, default=Path("target/release/hapweave"))
    parser.add_argument("--programs", default="Beagle,hapweave")
    parser.add_argument("--missing", type=float, default=0.02, help="the share of calls removed")
    parser.add_argument("--samples", type=int, default=10**9, help="only the first so many")
    parser.add_argument("--last-bp", type=int, default=2**31, help="only sites up to here")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    args.hapweave = args.hapweave.resolve()
    print("| set | samples × sites | program | switches, % | without singletons, % ", end="")
    print("| missing calls wrong, % | CPU s | MiB |\n" + "|---" * 8 + "|")
    for source in args.sets:
        with tempfile.TemporaryDirectory() as folder:
            measure(source, Path(folder), args)


if __name__ == "__main__":
    main()
