"""Two families that only fused genes hold together are parted again.

A cluster's sequences are joined from the shortest up. A sequence is a fused gene if it joins two
sets that have no pair between them, and is about as long as one of each together. The shorter set
then becomes a family, and the fused genes stay with the longer.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import kernel
from allkin.families.graph import root_of

Integers = NDArray[np.int64]

LEAST_LENGTH = 0.8  # of the two parts together
# Pieces that are rarer than this, beside the whole genes, are those of a broken gene and stay.
LEAST_PROTEINS, LEAST_SHARE = 2, 1.5


def part_at_fusions(
    labels: Integers, lengths: Integers, copies: Integers, edges: Iterable[tuple[NDArray, NDArray]]
) -> Integers:
    """The nodes' labels, each now the shortest node of its family, whatever the order of the edges.

    `edges` yields the two ends of some at a time. They may repeat, and may join different labels.
    """
    order = np.lexsort((lengths, labels))
    ranks, labels = order.argsort(), labels[order]
    forest = np.empty(0, np.int64)
    for first, second in edges:
        one, other = ranks[first], ranks[second]
        inside = labels[one] == labels[other]
        one, other = one[inside], other[inside]
        keys = np.concatenate((forest, np.maximum(one, other) << 32 | np.minimum(one, other)))
        keys.sort()
        forest = keys[: _keep_spanning(keys, np.arange(len(order)))]

    sizes = copies[order].astype(np.int64)
    totals = np.concatenate(([0], sizes.cumsum()))
    longer = totals[labels.searchsorted(labels, "right")] - totals[:-1]
    sets, parted = np.arange(len(order)), np.full(len(order), -1)
    _part(forest, lengths[order].astype(np.float64), sizes, longer, sets, parted)
    rest = np.flatnonzero(parted < 0)
    parted[rest] = rest[labels[rest].searchsorted(labels[rest])]
    return order[parted[ranks]]


@kernel
def _keep_spanning(keys: Any, sets: Any) -> int:
    """Kruskal's algorithm. The edges that it keeps go to the front."""
    count = 0
    for key in keys:
        one, other = root_of(sets, key >> 32), root_of(sets, key & 0xFFFFFFFF)
        if one != other:
            sets[one], keys[count] = other, key
            count += 1
    return count


@kernel
def _part(forest: Any, lengths: Any, sizes: Any, longer: Any, sets: Any, parted: Any) -> None:
    """`longer` counts the proteins of a node's cluster from that node up."""
    residues, members = lengths * sizes, sets.copy()  # `members` links each set's nodes in a ring
    start = 0
    while start < len(forest):
        node, stop, main = forest[start] >> 32, start, -1
        least = max(LEAST_PROTEINS, LEAST_SHARE * longer[node])
        while stop < len(forest) and forest[stop] >> 32 == node:
            root = forest[stop] = root_of(sets, forest[stop] & 0xFFFFFFFF)
            if sizes[root] >= least and (
                main < 0
                or (residues[root] / sizes[root], root) > (residues[main] / sizes[main], main)
            ):
                main = root
            stop += 1
        room = lengths[node] / LEAST_LENGTH - residues[main] / sizes[main]
        for root in forest[start:stop]:
            if root != main and sizes[root] >= least and residues[root] / sizes[root] <= room:
                member = root
                while parted[member] < 0:
                    parted[member], member = root, members[member]
        for root in forest[start:stop]:
            joined = root_of(sets, node)
            if parted[root] >= 0:
                sets[root] = joined
                continue
            low, high = min(root, joined), max(root, joined)
            sets[high] = low
            sizes[low] += sizes[high]
            residues[low] += residues[high]
            members[low], members[high] = members[high], members[low]
        start = stop
