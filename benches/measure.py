"""The time and memory of a shell command."""

from __future__ import annotations

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    """The wall time in seconds and the peak memory in MiB of a command."""

    seconds: float
    mebibytes: float


def shell(command: str, folder: Path) -> bytes:
    """Return what a command prints."""
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, check=True).stdout


def cost_of(command: str, folder: Path, repeats: int) -> Cost:
    """Return the cost of a command's fastest run. Needs GNU time."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        shell(f"/usr/bin/time -o memory -f %M {command}", folder)
        seconds = time.perf_counter() - start
        costs.append(Cost(seconds, float((folder / "memory").read_text()) / 1024))
    return min(costs, key=lambda cost: cost.seconds)
