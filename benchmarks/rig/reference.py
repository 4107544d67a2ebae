"""A release beside the pairs of an exhaustive comparison.

reference.npz has the arrays `first` and `second` (proteins), `centiscore`, `grid_index` and
`ranges` (start and end on `first`, then on `second`). Proteins are numbered from 0: genomes by
name, proteins in the order of their files. biased.npy beside it has a packed bit for each pair,
set for those that owe their score to composition.
"""

from pathlib import Path

import numpy as np

from allkin.align.pairs import PAIR
from allkin.align.scoring import GRID
from allkin.api.audit.search import pair_keys
from allkin.core.arrays import concatenate
from allkin.store.protein_pairs import protein_pairs
from allkin.store.release import Release, turn


def numbered_pairs(release: Release) -> np.ndarray:
    """The kept pairs between protein numbers, the lower number first."""
    if any(genome.excluded_count for genome in release.genomes):
        raise SystemExit("The reference numbers every protein. Run with --all-isoforms.")
    numbers = np.zeros(len(release.protein_table), np.int64)
    ids = np.concatenate([np.r_[genome.proteins] for genome in release.genomes])
    numbers[ids] = np.arange(len(ids))
    pairs = concatenate(protein_pairs(release, memory=1 << 31), PAIR)
    pairs["first"], pairs["second"] = numbers[pairs["first"]], numbers[pairs["second"]]
    turn(pairs, pairs["first"] > pairs["second"])
    return pairs


def wanted_pairs(release: Release, reference_path: Path) -> np.ndarray:
    """Which of the reference's pairs the release's rule asks for."""
    count = len(np.load(reference_path)["first"])
    if release.settings.rule.keep_biased:
        return np.ones(count, bool)
    return np.unpackbits(np.load(reference_path.with_name("biased.npy")), count=count) == 0


def agreement(release: Release, reference_path: Path) -> dict[str, float]:
    """Recall and precision, and the shares of the common pairs with the same score (to 0.1 and one
    part in 10,000), a near score (within 1%) and the same alignment (the same ranges, and a
    distance within 1%). Recall leaves out the biased pairs if the release's rule does.
    """
    pairs, reference = numbered_pairs(release), np.load(reference_path)
    keys = (pair_keys(table["first"], table["second"]) for table in (pairs, reference))
    _, ours, theirs = np.intersect1d(*keys, return_indices=True)
    common = pairs[ours]
    ranges = np.array([common[end] for end in ("start1", "end1", "start2", "end2")])
    same_ranges = (ranges == reference["ranges"][:, theirs]).all(axis=0)
    distances = GRID[reference["grid_index"][theirs]]
    same_distance = np.isclose(common["distance"], distances, rtol=0.01, atol=0.01)
    scores = reference["centiscore"][theirs] / 100
    wanted = wanted_pairs(release, reference_path)
    return {
        "recall": wanted[theirs].sum() / wanted.sum(),
        "precision": len(common) / len(pairs),
        "same_score": np.isclose(common["score"], scores, rtol=1e-4, atol=0.1).mean(),
        "near_score": np.isclose(common["score"], scores, rtol=0.01).mean(),
        "same_alignment": (same_ranges & same_distance).mean(),
    }


def recall(release: Release, reference_path: Path) -> float:
    return agreement(release, reference_path)["recall"]
