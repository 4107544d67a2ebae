"""Family numbers that last from one release to the next."""

import numpy as np
from numpy.typing import NDArray

from allkin.families.record import CHANGE, MERGE, REMOVED, SPLIT, Families


def number_families(
    labels: NDArray[np.int64],
    sequences: NDArray[np.int32],
    previous: Families | None,
    release: int,
) -> tuple[NDArray[np.int32], NDArray[np.void]]:
    """Turn the proteins' cluster labels into family numbers, and list what changed.

    Earlier and present families are matched one to one, those that share the most proteins first,
    and a match keeps its number. The others get new numbers, largest first. Proteins are traced by
    their `sequences`, so a genome that is replaced by a new annotation keeps its numbers.
    """
    _, firsts, clusters, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    ranked = np.lexsort((firsts, -sizes))
    numbers = np.zeros(len(sizes), np.int32)
    if previous is None:
        numbers[ranked] = np.arange(1, len(sizes) + 1)
        return numbers[clusters], np.empty(0, CHANGE)

    known = sequences < len(previous.sequence_family)
    earlier = previous.sequence_family[sequences[known]].astype(np.int64)
    keys, shared = np.unique(earlier << 32 | clusters[known], return_counts=True)
    before, after = keys >> 32, keys & 0xFFFFFFFF
    events = SPLIT * (np.bincount(before)[before] > 1) | MERGE * (np.bincount(after)[after] > 1)

    numbers[after[events == 0]] = before[events == 0]
    contested = np.flatnonzero(events)
    contested = contested[np.lexsort((firsts[after[contested]], before[contested]))]
    taken = set()
    for link in contested[np.argsort(-shared[contested], kind="stable")]:
        if before[link] not in taken and not numbers[after[link]]:
            numbers[after[link]] = before[link]
            taken.add(before[link])
    fresh = ranked[numbers[ranked] == 0]
    numbers[fresh] = previous.last_number + np.arange(1, len(fresh) + 1)

    earlier_sizes = np.bincount(previous.family)
    removed = np.setdiff1d(np.flatnonzero(earlier_sizes), before)
    changes = np.zeros(len(contested) + len(removed), CHANGE)
    moves, removals = changes[: len(contested)], changes[len(contested) :]
    changes["release"] = release
    moves["event"], moves["proteins"] = events[contested], shared[contested]
    moves["before"], moves["after"] = before[contested], numbers[after[contested]]
    removals["event"], removals["before"] = REMOVED, removed
    removals["proteins"] = earlier_sizes[removed]
    changes = changes[np.lexsort((changes["after"], changes["before"]))]
    return numbers[clusters], np.concatenate((previous.changes, changes))
