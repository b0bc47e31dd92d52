"""Simulated inputs of three sizes for everything.py, which tuning has not seen."""

from __future__ import annotations

import math
import random
import subprocess
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import msprime  # type: ignore[import-not-found,import-untyped,unused-ignore]
import numpy as np
from measure import shell

CODONS_IN_GENE = 500
MAP_STEP_BP = 5_000
TYPED_EVERY = 12


@dataclass(frozen=True)
class Size:
    """The dimensions of one set of inputs."""

    panel_samples: int
    target_samples: int
    kilobases: int
    tags: int
    markers: int
    arrays: int
    genes: int


SIZES = {
    "small": Size(100, 20, 100, 10, 500, 48, 20),
    "usual": Size(1_000, 200, 1_000, 100, 5_000, 192, 400),
    "tenfold": Size(1_000, 200, 10_000, 1_000, 50_000, 192, 4_000),
}


def write_haplotypes(size: Size, seed: int, folder: Path) -> None:
    """Write a panel, held-out samples whole and typed, and a map, of a population that has grown."""
    edges = np.arange(0, 1000 * size.kilobases + 1, MAP_STEP_BP)
    heat = np.random.default_rng(seed).lognormal(0, 1.5, len(edges) - 1)
    rates = msprime.RateMap(position=edges, rate=1.1e-8 * heat / heat.mean())
    history = msprime.Demography()
    history.add_population(initial_size=120_000, growth_rate=0.008)
    history.add_population_parameters_change(300, initial_size=11_000, growth_rate=0)
    count = size.panel_samples + size.target_samples
    trees = msprime.sim_ancestry(
        count, demography=history, recombination_rate=rates, random_seed=seed
    )
    trees = msprime.sim_mutations(trees, rate=1.3e-8, random_seed=seed)
    points = zip(edges, 100 * rates.get_cumulative_mass(edges), strict=True)
    (folder / "map").write_text("".join(f"1\t.\t{cm:.6f}\t{bp + 1}\n" for bp, cm in points))

    convert = "bcftools view -m2 -M2 -Ou | bcftools annotate --set-id s%POS -Ob -o all.bcf"
    with subprocess.Popen(convert, shell=True, cwd=folder, stdin=subprocess.PIPE, text=True) as to:
        names = [f"s{number}" for number in range(count)]
        trees.write_vcf(to.stdin, individual_names=names, position_transform="legacy")
    (folder / "held").write_text("\n".join(names[size.panel_samples :]) + "\n")
    steps = [
        "bcftools view -S ^held -c 1:minor all.bcf -Oz -o panel.vcf.gz",
        "bcftools view panel.vcf.gz -Ob -o panel.bcf",
        "bcftools query -f '%ID\\n' panel.bcf > sites",
        f"bcftools query -i 'MAF>=0.05' -f '%ID\\n' panel.bcf | sed -n '1~{TYPED_EVERY}p' > tags",
        "bcftools view -S held -i ID=@sites all.bcf -Oz -o truth.vcf.gz",
        "bcftools view -i ID=@tags truth.vcf.gz -Oz -o typed_phased.vcf.gz",
        "bcftools +setGT typed_phased.vcf.gz -Oz -o typed.vcf.gz -- -t a -n u",
        "bcftools +setGT truth.vcf.gz -Oz -o unphased.vcf.gz -- -t a -n u",
        "plink1.9 --bcf panel.bcf --double-id --keep-allele-order --make-bed --out panel",
        # Few enough sites for every pair to be tried, with pairs in proportion to the length.
        f"head -n {3 * math.isqrt(size.kilobases)} tags > few",
        "bcftools view -i ID=@few panel.bcf -Oz -o tiny.vcf.gz",
        "tabix typed_phased.vcf.gz",
        "bref3 panel.vcf.gz > panel.bref3",
        "minimac4 --compress-reference panel.vcf.gz > panel.msav",
        "(echo '#chr\tposition\tGenetic_Map(cM)'; awk -v OFS='\t' '{print $1,$4,$3}' map) > m4.map",
    ]
    shell(" && ".join(steps), folder)


def write_coding(size: Size, seed: int, folder: Path) -> None:
    """Write random genes, with one observed change in every tenth codon."""
    chance = random.Random(seed)
    codons = ["".join(bases) for bases in product("ACGT", repeat=3)]
    sense = [codon for codon in codons if codon not in ("TAA", "TAG", "TGA")]
    with (folder / "cds.fasta").open("w") as fasta, (folder / "observed.tsv").open("w") as seen:
        seen.write("id\tcds_position\tref\talt\n")
        for number in range(size.genes):
            gene = "".join(["ATG", *chance.choices(sense, k=CODONS_IN_GENE - 2), "TAA"])
            fasta.write(f">gene{number}\n{gene}\n")
            for at in sorted(chance.sample(range(3, len(gene) - 3), CODONS_IN_GENE // 10)):
                alt = chance.choice("ACGT".replace(gene[at], ""))
                seen.write(f"gene{number}\t{at + 1}\t{gene[at]}\t{alt}\n")


def write_inputs(size: Size, seed: int, folder: Path) -> None:
    """Write every input that does not depend on hapweave."""
    write_haplotypes(size, seed, folder)
    write_coding(size, seed, folder)
