"""How many pairs of proteins a release has: in all, by score and by distance.

The manifest holds these, and a change counts only the pairs that it adds or touches.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.store.release import Release
from allkin.store.segments import Pairs

SCORE_BINS_PER_DOUBLING = 4
SCORE_BINS = 21  # the last holds all higher scores
DISTANCE_STEP = 10
DISTANCE_BINS = 31  # the last holds all greater distances

_COLUMNS = ("first", "second", "score", "distance", "kept", "biased")


def protein_pair_counts(copy_counts: NDArray[np.int64], pairs: Pairs) -> NDArray[np.int64]:
    """How many pairs between proteins each of these pairs between sequences stands for."""
    ones = copy_counts.take(pairs["first"])
    counts = ones * copy_counts.take(pairs["second"])
    own = np.flatnonzero(pairs["first"] == pairs["second"])
    counts[own] = (counts[own] - ones[own]) // 2
    return counts


class PairTally:
    def __init__(self, release: Release) -> None:
        lowest = max(release.settings.rule.min_score, 1)
        self.score_edges = lowest * 2 ** (np.arange(SCORE_BINS) / SCORE_BINS_PER_DOUBLING)
        self.distance_edges = DISTANCE_STEP * np.arange(DISTANCE_BINS)
        self.scores = np.zeros(SCORE_BINS, np.int64)
        self.distances = np.zeros(DISTANCE_BINS, np.int64)
        self.counts = {"pairs": 0, "biased_pairs": 0}

    @classmethod
    def of(cls, release: Release) -> PairTally:
        tally, manifest = cls(release), release.manifest
        if manifest.pair_histograms:
            tally.counts |= manifest.pair_counts
            tally.scores[:], tally.distances[:] = manifest.pair_histograms
        else:
            for pairs in release.scan_pairs(_COLUMNS):
                tally._add(pairs, protein_pair_counts(release.copy_counts, pairs))
        return tally

    @classmethod
    def of_change(cls, before: Release, after: Release) -> PairTally:
        tally, old, new = cls.of(before), before.copy_counts, after.copy_counts
        for pairs in before.select_pairs(np.flatnonzero(old != new[: len(old)]), None, _COLUMNS):
            tally._add(pairs, protein_pair_counts(new, pairs) - protein_pair_counts(old, pairs))
        for pairs in after.scan_new_pairs(before, _COLUMNS):
            tally._add(pairs, protein_pair_counts(new, pairs))
        return tally

    def manifest_fields(self) -> dict[str, Any]:
        histograms = [self.scores.tolist(), self.distances.tolist()]
        return {"pair_counts": self.counts, "pair_histograms": histograms}

    def score_bins(self, scores: NDArray) -> NDArray[np.int64]:
        doublings = np.log2(np.fmax(scores / self.score_edges[0], 1))
        return np.minimum(SCORE_BINS_PER_DOUBLING * doublings, SCORE_BINS - 1).astype(np.int64)

    def _add(self, pairs: Pairs, rows: NDArray[np.int64]) -> None:
        rows *= pairs["kept"]
        self.counts["pairs"] += int(rows.sum())
        self.counts["biased_pairs"] += int(rows[pairs["biased"]].sum())
        np.add.at(self.scores, self.score_bins(pairs["score"]), rows)
        bins = np.fmin(np.fmax(pairs["distance"], 0) / DISTANCE_STEP, DISTANCE_BINS - 1)
        np.add.at(self.distances, bins.astype(np.int64), rows)
