"""Inputs that upset seeds, bands or bookkeeping, each made from the proteins of PROTEOMES.

python benchmarks/hard_inputs.py PROTEOMES [--only NAME]

Recall is by `allkin audit` on a small sample.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from rig.simulation import Evolution, Protein, proteins_of, write_genomes
from rig.timing import compile_kernels, timed
from rig.verdict import verdict

from allkin.align.sequences import ALPHABET, UNKNOWN
from allkin.formats.inputs.genomes import read_genomes

Genomes = list[list[Protein]]
SAMPLE = 30


def two_species(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    return [proteins[:2500], list(evolution.mutate(proteins[:2500], 60))]


def low_complexity(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    """A third of 5,000 proteins get one to three runs of 20 to 100 residues, mostly N, K or Q."""
    random, genomes = evolution.random, two_species(evolution, proteins)
    for genome in genomes:
        for k in range(0, len(genome), 3):
            for letter in random.choice(list(b"NNKQ"), random.integers(1, 4)):
                run = random.choice([letter] * 24 + list(b"NKDSIY"), random.integers(20, 101))
                codes = [ALPHABET.index(each) for each in run.tolist()]
                genome[k] = np.insert(genome[k], random.integers(len(genome[k])), codes)
    return genomes


def unknown_residues(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    return [
        [np.where(evolution.random.random(len(p)) < 0.05, UNKNOWN, p) for p in genome]
        for genome in two_species(evolution, proteins)
    ]


def titins(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    """360 diverged copies of two domains of 100 residues, in two genomes that are 10 PAM apart."""
    domains = [protein[:100] for protein in proteins if len(protein) >= 100][:2]
    genome = [np.concatenate(list(evolution.mutate(domains * 180, 70))), *proteins[:500]]
    return [genome, list(evolution.mutate(genome, 10))]


def transposases(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    ancestor = next(protein for protein in proteins if 330 <= len(protein) <= 400)
    return [proteins[:500] + list(evolution.mutate([ancestor] * 3000, 2))]


def tiny_genomes(evolution: Evolution, proteins: list[Protein]) -> Genomes:
    """1,000 genomes, each with 20 of 1,000 families."""
    choices = (evolution.random.choice(1000, 20, replace=False) for _ in range(1000))
    return [list(evolution.mutate([proteins[k] for k in chosen], 40)) for chosen in choices]


def main() -> bool:
    makers = (low_complexity, unknown_residues, titins, transposases, tiny_genomes)
    inputs = {maker.__name__: maker for maker in makers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--only", choices=inputs)
    options = parser.parse_args()
    genomes = read_genomes([options.proteomes])
    proteins = proteins_of([letters for genome in genomes for letters in genome.letters])
    compile_kernels()
    met = []
    for name in [options.only] if options.only else inputs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = write_genomes(Path(scratch, "in"), inputs[name](Evolution(0), proteins))
            cost = timed("run", folder, "-o", Path(scratch, "out"), "--threads", 1)
            audit = timed("audit", Path(scratch, "out"), "--sample", SAMPLE, "--json")
        recall, peak = json.loads(audit.output)["recall"], cost.peak_bytes / 1e9
        met += [
            verdict(f"{name} CPU", f"{cost.cpu_seconds:.1f} s", "900", cost.cpu_seconds <= 900),
            verdict(f"{name} memory", f"{peak:.2f} GB", "4", peak <= 4),
            verdict(f"{name} recall", f"{recall:.3%}", "99.5% or more", recall >= 0.995),
        ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
