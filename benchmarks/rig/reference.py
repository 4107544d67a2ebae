"""A release beside the pairs of an exhaustive comparison.

Proteins are numbered as in reference.npz: genomes by name, proteins in the order of their files.
"""

from pathlib import Path

import numpy as np

from allkin.auditing.search import pair_keys
from allkin.store.protein_pairs import protein_pairs
from allkin.store.release import Release


def recall(release: Release, reference_path: Path) -> float:
    numbers = np.zeros(len(release.protein_table), np.int64)
    ids = np.concatenate([np.r_[genome.proteins] for genome in release.genomes])
    numbers[ids] = np.arange(len(ids))
    found = [
        pair_keys(numbers[pairs["first"]], numbers[pairs["second"]])
        for pairs in protein_pairs(release, memory=1 << 31)
    ]
    reference = np.load(reference_path)
    expected = pair_keys(reference["first"], reference["second"])
    return float(np.isin(expected, np.concatenate(found)).mean())
