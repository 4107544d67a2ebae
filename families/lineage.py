"""Family numbers that last from one release to the next."""

import numpy as np
from numpy.typing import NDArray

from allkin.families.record import CHANGE, Previous


def number_families(
    labels: NDArray[np.int64],
    sequences: NDArray[np.int32],
    previous: Previous | None,
    proteins: NDArray[np.int32] | None = None,
) -> tuple[NDArray[np.int32], NDArray[np.void]]:
    """Turn the proteins' cluster labels into family numbers, and list what changed.

    Earlier and present families are matched one to one, those that share the most proteins first,
    and a match keeps its number. The others get new numbers, largest first. Proteins are traced by
    their `sequences`, so a genome that is replaced by a new annotation keeps its numbers. Given
    the ids of the `proteins`, those that stayed are traced by these, since copies can be apart.
    """
    firsts, clusters, sizes = _clusters(labels)
    ranked = np.lexsort((firsts, -sizes))
    numbers = np.zeros(len(sizes), np.int32)
    if previous is None:
        numbers[ranked] = np.arange(1, len(sizes) + 1)
        return numbers[clusters], np.empty(0, CHANGE)

    known = sequences < len(previous.sequence_family)
    earlier = previous.sequence_family[sequences[known]].astype(np.int64)
    if proteins is not None and previous.protein_family is not None:
        stayed = proteins[known] < len(previous.protein_family)
        earlier[stayed] = previous.protein_family[proteins[known][stayed]]
    keys, shared = np.unique(earlier << 32 | clusters[known], return_counts=True)
    before, after = keys >> 32, keys & 0xFFFFFFFF
    split, merged = np.bincount(before)[before] > 1, np.bincount(after)[after] > 1

    plain, contested = ~(split | merged), np.flatnonzero(split | merged)
    numbers[after[plain]] = before[plain]
    contested = contested[np.lexsort((firsts[after[contested]], before[contested]))]
    taken = set()
    for link in contested[np.argsort(-shared[contested], kind="stable")]:
        if before[link] not in taken and not numbers[after[link]]:
            numbers[after[link]] = before[link]
            taken.add(before[link])
    fresh = ranked[numbers[ranked] == 0]
    numbers[fresh] = previous.last_number + np.arange(1, len(fresh) + 1)

    gone = np.setdiff1d(np.flatnonzero(previous.sizes), before)
    changes = [
        np.rec.fromarrays([np.full(len(columns[0]), event), *columns], dtype=CHANGE)
        for event, *columns in (
            (b"split", before[split], numbers[after[split]], shared[split]),
            (b"merge", before[merged], numbers[after[merged]], shared[merged]),
            (b"removed", gone, np.zeros_like(gone), previous.sizes[gone]),
        )
    ]
    return numbers[clusters], np.sort(np.concatenate(changes).view(CHANGE))


def _clusters(labels: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """As `np.unique`'s index, inverse and counts, with no sort: labels span few numbers."""
    labels = labels - labels.min(initial=0)
    sizes = np.bincount(labels)
    clusters, sizes = (np.cumsum(sizes > 0) - 1).take(labels), sizes[sizes > 0]
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, clusters, np.arange(len(labels)))
    return firsts, clusters, sizes
