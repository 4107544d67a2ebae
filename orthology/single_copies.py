"""Single-copy trees cut out of gene trees, as evidence for the species tree.

Where the two sides of a node share many genomes, the smaller side becomes a tree of its own. Where
they share a few, those are left out, since either copy may have been transferred.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel
from allkin.orthology.clades import common_ancestor
from allkin.orthology.rooting import RootedTrees

NOISE = 0.1  # how far chance can move the distance of two close sequences
SHORTEST = 1e-4  # a shorter branch is rounding, and no substitution

_OPEN, _DROPPED = -1, -2


class SingleCopyTrees(NamedTuple):
    """Each is named by a row of `leaves`. Their nodes are those of the gene trees."""

    parent: NDArray[np.int64]
    depth: NDArray[np.float64]
    leaves: NDArray[np.int64]  # [tree, genome], or -1
    orders: NDArray[np.int64]  # each tree's genomes, in order of leaf

    @classmethod
    def of(cls, trees: RootedTrees, labels: NDArray, genomes: int, most: int) -> SingleCopyTrees:
        """The `most` that hold the most genomes, given the labels from `cut_at_duplications`."""
        sizes = np.bincount(labels[labels >= 0], minlength=len(labels))
        best = (-sizes).argsort(kind="stable")[: min(most, np.count_nonzero(sizes > 1))]
        rows = np.full(len(sizes) - _DROPPED, -1)
        rows[best] = np.arange(len(best))
        used = rows[labels] >= 0
        leaves = np.full((len(best), genomes), -1)
        leaves[rows[labels[used]], trees.genomes[used]] = trees.leaves[used]
        return cls(trees.parent, trees.depth, leaves, leaves.argsort(axis=1, kind="stable"))


@helper
def _close(labels: Any, start: int, stop: int) -> None:
    first = _OPEN
    for place in range(start, stop):
        if labels[place] == _OPEN:
            labels[place] = first = place if first == _OPEN else first


@helper
def _mark(labels: Any, genomes: Any, start: int, stop: int, marks: Any, mark: int) -> int:
    count = 0
    for place in range(start, stop):
        if labels[place] == _OPEN:
            marks[genomes[place]] = mark
            count += 1
    return count


@kernel
def cut_at_duplications(trees: RootedTrees, genome_count: int) -> tuple[Any, Any]:
    """For each protein the place of the first in its single-copy tree, or a negative number; and
    for each node the number of genomes that its sides share. `trees.genomes` count from 0.
    """
    count, genomes = len(trees.parent), trees.genomes
    labels = np.full(len(genomes), _OPEN, np.int64)
    starts, stops = np.zeros(count, np.int64), np.zeros(count, np.int64)
    overlaps = np.zeros(count, np.int64)
    left, right = np.full(genome_count, -1, np.int64), np.full(genome_count, -1, np.int64)
    for place in range(len(genomes)):
        leaf = trees.leaves[place]
        if not stops[leaf]:
            starts[leaf] = place
        stops[leaf] = place + 1
        if left[genomes[place]] == leaf:
            labels[place] = _DROPPED
        left[genomes[place]] = leaf
    for node in range(count - 1, -1, -1):
        start, stop = starts[node], stops[node]
        if node + 1 < count and trees.parent[node + 1] == node:
            middle = stops[node + 1]
            first = _mark(labels, genomes, start, middle, left, node)
            second = _mark(labels, genomes, middle, stop, right, node)
            shared = 0
            for place in range(middle, stop):
                shared += labels[place] == _OPEN and left[genomes[place]] == node
            overlaps[node] = shared
            if shared and 2 * shared >= min(first, second):
                if first < second:
                    _close(labels, start, middle)
                else:
                    _close(labels, middle, stop)
            elif shared:
                for place in range(start, stop):
                    both = left[genomes[place]] == right[genomes[place]] == node
                    if both and labels[place] == _OPEN:
                        labels[place] = _DROPPED
        above = trees.parent[node]
        if above < 0:
            _close(labels, start, stop)
        else:
            starts[above], stops[above] = start, max(stop, stops[above])
    return labels, overlaps


@helper
def _depth(trees: SingleCopyTrees, one: int, other: int) -> float:
    return trees.depth[common_ancestor(trees.parent, one, other)]


@kernel
def sum_distances(trees: SingleCopyTrees, guess: Any, slack: float, sums: Any, rates: Any) -> float:
    """For each two genomes, in either order, add up their trees' distances and rates.

    A tree's rate is its mean distance over that of the `guess`, or 1 if that is 0. A distance
    counts as no further from what these predict than `slack` times the prediction. Returns the mean
    rate.
    """
    genomes = trees.leaves.shape[1]
    distances = np.empty((genomes, genomes), np.float32)  # by places in the tree's order
    depths, shared = np.empty(genomes), np.empty(genomes)
    mean_rate = 0.0
    for tree in range(len(trees.leaves)):
        leaves, order = trees.leaves[tree], trees.orders[tree]
        while leaves[order[0]] < 0:
            order = order[1:]
        observed = expected = 0.0
        for second in range(len(order)):
            leaf, row, guesses = leaves[order[second]], distances[second], guess[order[second]]
            gap = _depth(trees, leaves[order[max(second - 1, 0)]], leaf)
            depths[second], shared[second] = trees.depth[leaf], np.inf
            for first in range(second):
                shared[first] = min(shared[first], gap)
                row[first] = depths[first] + depths[second] - 2 * shared[first]
            for first in range(second):
                observed += row[first]
                expected += guesses[np.uint64(order[first])]
        rate = (observed + NOISE) / (expected + NOISE) if expected else 1.0
        mean_rate += rate / len(trees.leaves)
        for second in range(len(order)):
            other, row = np.uint64(order[second]), distances[second]
            for first in range(second):
                one = np.uint64(order[first])
                middle = rate * guess[other, one]
                reach = slack * (middle + NOISE)
                sums[other, one] += min(max(row[first], middle - reach), middle + reach)
                rates[other, one] += rate
    return mean_rate


@kernel
def count_quartets(trees: SingleCopyTrees, a: Any, b: Any, c: Any, d: Any) -> tuple[int, int, int]:
    """How many of these quartets of leaves put `a` with `b`, with `c` and with `d`."""
    with_b = with_c = with_d = 0
    for k in range(len(a)):
        if min(a[k], b[k], c[k], d[k]) >= 0:
            first = _depth(trees, a[k], b[k]) + _depth(trees, c[k], d[k])
            second = _depth(trees, a[k], c[k]) + _depth(trees, b[k], d[k])
            third = _depth(trees, a[k], d[k]) + _depth(trees, b[k], c[k])
            with_b += first > max(second, third) + SHORTEST
            with_c += second > max(first, third) + SHORTEST
            with_d += third > max(first, second) + SHORTEST
    return with_b, with_c, with_d
