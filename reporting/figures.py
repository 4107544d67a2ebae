"""The numbers behind the report's figures."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.store.manifest import Manifest
from allkin.store.memberships import cluster_count, representatives, whole_clusters
from allkin.store.protein_pairs import protein_pair_counts
from allkin.store.release import Release

SCORE_BINS_PER_DOUBLING = 4
SCORE_BINS = 21  # the last holds all higher scores
DISTANCE_STEP = 10
DISTANCE_BINS = 31  # the last holds all greater distances
_CURVE_POINTS = 200


def work_by_stage(release: Release) -> dict[str, Counter[str]]:
    """Each stage's figures, summed over this release and all before it."""
    stages: dict[str, Counter[str]] = defaultdict(Counter)
    for number in range(1, release.number + 1):
        for name, figures in Manifest.read(release.layout.manifest(number)).stages.items():
            stages[name].update(figures)
    return dict(stages)


def exhaustive_cells(release: Release) -> float:
    """What one pass over all pairs of proteins takes, copies included."""
    lengths = release.lengths.astype(np.float64)
    return float((release.copy_counts @ lengths) ** 2 - release.copy_counts @ lengths**2) / 2


def doubling_histogram(sizes: NDArray[np.integer]) -> tuple[list[str], NDArray[np.int64]]:
    """Labels and counts of the sizes 1, 2, 3-4, 5-8 and so on. Zeros are left out."""
    counts = np.bincount(np.ceil(np.log2(sizes[sizes > 0])).astype(np.int64))
    labels = [f"{2 ** (k - 1) + 1}\N{EN DASH}{2**k}" for k in range(2, len(counts))]
    return ["1", "2", *labels][: len(counts)], counts


class PairHistograms:
    """Counts of pairs between proteins."""

    def __init__(self, release: Release) -> None:
        lowest = max(release.settings.rule.min_score, 1)
        self.score_edges = lowest * 2 ** (np.arange(SCORE_BINS) / SCORE_BINS_PER_DOUBLING)
        self.distance_edges = DISTANCE_STEP * np.arange(DISTANCE_BINS)
        self.scores, self.distances = np.zeros(SCORE_BINS), np.zeros(DISTANCE_BINS)
        for pairs in release.scan_pairs():
            weights = protein_pair_counts(release.copy_counts, pairs) * pairs["kept"]
            self.scores += self.count_scores(pairs["score"], weights)
            bins = np.minimum(pairs["distance"] / DISTANCE_STEP, DISTANCE_BINS - 1)
            self.distances += np.bincount(bins.astype(np.int64), weights, DISTANCE_BINS)

    def count_scores(self, scores: NDArray, weights: NDArray | None = None) -> NDArray:
        return np.bincount(self.score_edges[1:].searchsorted(scores, "right"), weights, SCORE_BINS)


class ClusterCounts:
    """Counted in distinct, live sequences."""

    def __init__(self, release: Release, memory: int) -> None:
        self._live = release.copy_counts > 0
        self.sizes = np.zeros(cluster_count(release), np.int64)
        self.per_sequence = np.zeros(len(self._live), np.int64)
        for members in whole_clusters(release, memory):
            # `paper` has a row for each copy of a sequence.
            keys = _distinct(members["cluster"].astype(np.int64) << 32 | members["sequence"])
            keys = keys[self._live[keys & 0xFFFFFFFF]]
            np.add.at(self.sizes, keys >> 32, 1)
            np.add.at(self.per_sequence, keys & 0xFFFFFFFF, 1)
        self._representatives = representatives(release)

    def growth(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Numbers of sequences, in the order of their arrival, and of the clusters they founded."""
        clusters, firsts = np.unique(self._representatives["cluster"], return_index=True)
        founders = self._representatives["sequence"][firsts]
        founders = founders[np.isin(clusters, np.flatnonzero(self.sizes))]
        founded = np.cumsum(np.bincount(founders, minlength=len(self._live)))
        steps = np.linspace(0, len(founded) - 1, _CURVE_POINTS).astype(np.int64)
        return np.append(0, np.cumsum(self._live)[steps]), np.append(0, founded[steps])


@dataclass
class Presence:
    """Which families each live genome has."""

    release: Release

    @cached_property
    def _families(self) -> list[NDArray[np.int32]]:
        """Of each protein, by genome."""
        return [self.release.family[genome.proteins] for genome in self.release.genomes]

    @cached_property
    def family_sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.release.family[self.release.family > 0])

    @cached_property
    def genomes_per_family(self) -> NDArray[np.int64]:
        counts = np.zeros(len(self.family_sizes), np.int64)
        for families in self._families:
            counts[families] += 1  # once for each distinct index
        return counts

    @cached_property
    def spectrum(self) -> NDArray[np.int64]:
        """How many families are in exactly 1, 2, ... genomes."""
        return np.bincount(self.genomes_per_family, minlength=len(self._families) + 1)[1:]

    def shared_proteins(self) -> list[int]:
        """For each genome, how many of its proteins are in a family with another genome's."""
        return [int((self.genomes_per_family[each] > 1).sum()) for each in self._families]

    def pan_and_core(self) -> tuple[list[float], list[float]]:
        """Families in any, and in all, of 1, 2, ... genomes: the mean over all choices of them."""
        total = len(self.spectrum)
        holders = np.arange(1, total + 1)
        in_none, in_all = np.ones(total), np.ones(total)
        pan, core = [], []
        for drawn in range(total):
            in_none *= np.maximum(total - holders - drawn, 0) / (total - drawn)
            in_all *= np.maximum(holders - drawn, 0) / (total - drawn)
            pan.append(float(self.spectrum @ (1 - in_none)))
            core.append(float(self.spectrum @ in_all))
        return pan, core

    def sharing(self, most: int) -> tuple[list[str], NDArray[np.float32]]:
        """Names of at most `most` genomes, similar ones side by side, and a matrix.

        Entry [i, j] is the share of i's proteins that are in a family with one of j's.
        """
        total = len(self._families)
        chosen = np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()
        shared = np.flatnonzero(self.genomes_per_family > 1)
        copies = np.array(
            [
                np.bincount(self._families[k], minlength=len(self.family_sizes))[shared]
                for k in chosen
            ],
            np.float32,
        )
        matrix = copies @ np.minimum(copies, 1).T
        matrix /= np.array([[len(self._families[k])] for k in chosen])
        np.fill_diagonal(matrix, 1)
        order = _similar_side_by_side(matrix + matrix.T)
        return [self.release.genomes[chosen[k]].name for k in order], matrix[np.ix_(order, order)]


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `np.unique`, which hashes and so takes several times longer on this many values."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _similar_side_by_side(similarity: NDArray[np.float32]) -> list[int]:
    """The leaves of an average-linkage tree."""
    if len(similarity) < 3:
        return list(range(len(similarity)))
    from scipy.cluster.hierarchy import leaves_list, linkage

    distances = similarity.max() - similarity[np.triu_indices(len(similarity), 1)]
    return leaves_list(linkage(distances, "average")).tolist()
