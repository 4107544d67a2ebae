"""What the default rule lets through of reversed proteins, and loses of curated orthogroups.

python benchmarks/bias.py DATA_SET [--proteins N] [--seed N] [--lost PERCENT]

DATA_SET has proteomes/ and orthogroups.tsv, whose columns are group, genome and protein. A group
named - holds proteins that are in none.
"""

import argparse
import csv
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from rig.verdict import verdict

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule, SeedOptions
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.formats.inputs.genomes import read_genomes
from allkin.master.leniency import MOST_POINTS


def curated_pairs(table: Path, numbers: dict[tuple[str, str], int]) -> np.ndarray:
    groups = defaultdict(list)
    with table.open() as lines:
        for group, genome, protein, *_ in csv.reader(lines, delimiter="\t"):
            if group != "-" and (genome, protein) in numbers:
                groups[group].append(numbers[genome, protein])
    return np.array([pair for each in groups.values() for pair in combinations(each, 2)]).T


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--proteins", type=int, default=3000, help="on each side of the decoys")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lost", type=float, default=1, help="percent of the curated pairs")
    options = parser.parse_args()
    genomes = read_genomes([options.data_set / "proteomes"])
    letters = [each for genome in genomes for each in genome.letters]
    names = [(genome.name, protein) for genome in genomes for protein in genome.ids]
    default, omas = (
        Aligner(Scoring.gonnet(), PairRule(keep_biased=keep), exact=False) for keep in (False, True)
    )

    drawn = np.random.default_rng(options.seed).permutation(len(letters))[: 2 * options.proteins]
    real = Sequences.encode([letters[k] for k in drawn[::2]])
    decoys = Sequences.encode([letters[k][::-1] for k in drawn[1::2]])
    found = default.search(real, decoys, SeedOptions(MOST_POINTS)).pairs["kept"].sum()
    rate = 1e6 * found / (len(real) * len(decoys))
    figure = f"{rate:.2f} ({found} of {len(real) * len(decoys):,})"
    few = verdict("pairs with decoys, in a million", figure, "1 at most", rate <= 1)

    numbers = {name: number for number, name in enumerate(names)}
    listed = (
        Sequences.encode(letters),
        *curated_pairs(options.data_set / "orthogroups.tsv", numbers),
    )
    kept, before = (aligner.align(*listed).pairs["kept"].sum() for aligner in (default, omas))
    lost = 100 * (1 - kept / before)
    figure = f"{lost:.2f}% ({before - kept} of {before:,})"
    return verdict("curated pairs lost", figure, f"{options.lost:g}%", lost <= options.lost) and few


if __name__ == "__main__":
    sys.exit(not main())
