"""The time and memory of a shell command."""

from __future__ import annotations

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    """The wall and CPU time in seconds and the peak memory in MiB of a command, and its output."""

    seconds: float
    cpu_seconds: float
    mebibytes: float
    printed: bytes


def shell(command: str, folder: Path) -> bytes:
    """Return what a command prints."""
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command}\n{done.stderr.decode()}")
    return done.stdout


def cost_of(command: str, folder: Path, repeats: int) -> Cost:
    """Return the cost of a command's fastest run. Needs GNU time."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        printed = shell(f"/usr/bin/time -o cost -f '%U %S %M' {command}", folder)
        seconds = time.perf_counter() - start
        user, system, kibibytes = map(float, (folder / "cost").read_text().split())
        costs.append(Cost(seconds, user + system, kibibytes / 1024, printed))
    return min(costs, key=lambda cost: cost.seconds)
