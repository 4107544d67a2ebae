"""The numbers behind the report's figures of clusters and work."""

import numpy as np
from numpy.typing import NDArray

from allkin.store.memberships import cluster_count, representatives, whole_clusters
from allkin.store.release import Release

_CURVE_POINTS = 200


def exhaustive_cells(release: Release) -> float:
    """What one pass over all pairs of proteins takes, copies included."""
    lengths = release.lengths.astype(np.float64)
    return float((release.copy_counts @ lengths) ** 2 - release.copy_counts @ lengths**2) / 2


def doubling_histogram(sizes: NDArray[np.integer]) -> tuple[list[str], NDArray[np.int64]]:
    """Labels and counts of the sizes 1, 2, 3-4, 5-8 and so on. Zeros are left out."""
    counts = np.bincount(np.ceil(np.log2(sizes[sizes > 0])).astype(np.int64))
    labels = [f"{2 ** (k - 1) + 1}\N{EN DASH}{2**k}" for k in range(2, len(counts))]
    return ["1", "2", *labels][: len(counts)], counts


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


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `np.unique`, which hashes and so takes several times longer on this many values."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]
