"""Places a rooted tree in a limited number of rows, for the report and the service's page.

A tree is given by each node's parent, in preorder, with -1 for the root.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.orthology.trees import children_of

SHORTEST_BRANCH = 0.01  # of the tree's height. Shorter ones would hide their order.


@dataclass(frozen=True)
class DrawnNode:
    """A tip has a row of its own. It is a leaf, or a clade that there was no room to open."""

    id: int
    parent: int | None
    x: float  # from 0 at the root to 1 at the farthest tip
    y: float  # in rows
    tip: bool
    leaves: int


def clade_sums(parent: NDArray[np.integer], values: ArrayLike) -> NDArray:
    """For each node, the sum of its value and those of all nodes below it."""
    sums, parents = np.add(values, 0).tolist(), parent.tolist()
    for node in range(len(parents) - 1, 0, -1):
        sums[parents[node]] += sums[node]
    return np.array(sums)


def lay_out(
    parent: NDArray[np.integer],
    length: NDArray[np.floating],
    rows: int,
    *,
    root: int = 0,
    interest: ArrayLike = 0,
) -> tuple[list[DrawnNode], float]:
    """The nodes to draw, in preorder, and the distance that the width stands for.

    Clades are opened while they fit, those with the greatest sum of `interest` first, then the
    largest. The root is always opened. A tree with no lengths is drawn by depth, with a width of 0.
    """
    children = children_of(parent)
    leaves = clade_sums(parent, [not below for below in children]).tolist()
    interests = clade_sums(parent, np.broadcast_to(interest, len(parent))).tolist()

    opened, tips, waiting = set(), 1, [(0, 0, root)]
    while waiting:
        *_, node = heapq.heappop(waiting)
        if children[node] and (node == root or tips + len(children[node]) - 1 <= rows):
            opened.add(node)
            tips += len(children[node]) - 1
            for child in children[node]:
                heapq.heappush(waiting, (-interests[child], -leaves[child], child))
    drawn = sorted([root, *(child for node in opened for child in children[node])])

    def depths(step: Callable[[int], float]) -> dict[int, float]:
        depth = {root: 0.0}
        for node in drawn[1:]:
            depth[node] = depth[parent[node]] + step(node)
        return depth

    lengths = np.nan_to_num(length).clip(0).tolist()
    height = max(depths(lengths.__getitem__).values())
    x = depths(lambda node: max(lengths[node], SHORTEST_BRANCH * height) or 1)
    farthest = max(x.values()) or 1
    y = {node: float(row) for row, node in enumerate(n for n in drawn if n not in opened)}
    for node in sorted(opened, reverse=True):
        y[node] = (y[children[node][0]] + y[children[node][-1]]) / 2
    return [
        DrawnNode(
            node,
            None if node == root else int(parent[node]),
            round(x[node] / farthest, 4),
            y[node],
            node not in opened,
            leaves[node],
        )
        for node in drawn
    ], farthest if height else 0
