"""A tree of each family's distinct sequences, from the scores of their pairs."""

import math

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import offsets_of
from allkin.core.jit import helper, kernel
from allkin.orthology.neighbour_joining import Matrix, join_neighbours
from allkin.protocol.calls import task_function

# A tree of n sequences has 2n - 1 of these, as `join_neighbours` orders them. `parent` counts from
# the tree's first, and `sequence` is -1 on inner nodes.
BRANCH = np.dtype([("sequence", "<i4"), ("parent", "<i4"), ("length", "<f4")])
# Two sequences of one tree, as places in a list of the trees' sequences.
SCORE = np.dtype([("first", "<i4"), ("second", "<i4"), ("score", "<f4")])

# Two sequences that make no pair are taken to score this, a little under the first pass.
UNSEEN_SCORE = 120.0


@helper
def _distance(score: float, own: float, other: float) -> float:
    """A fragment adds the same to all its distances, which only lengthens its own branch."""
    return math.log(max(math.sqrt(max(own * other, 0.0)) / score, 1.0))


@helper
def furthest_distance(self_score: float) -> float:
    """Beyond it, a sequence makes no pair with another of its length."""
    return math.log(max(self_score / UNSEEN_SCORE, 1.5))


@helper
def _nearest(scores: Matrix, own: NDArray, node: int) -> int:
    best, nearest = 0.0, node
    for other in range(len(own)):
        if scores[node, other] > 0:
            value = np.float64(scores[node, other]) ** 2 / own[other]
            if value > best:
                best, nearest = value, other
    return nearest


@kernel
def _distances(scores: Matrix, own: NDArray[np.float64]) -> Matrix:
    """A missing distance is at most the way through either sequence's nearest neighbour."""
    count = len(own)
    distances, nearest = np.zeros((count, count), np.float32), np.empty(count, np.int64)
    for one in range(count):
        nearest[one] = _nearest(scores, own, one)
        for other in range(one):
            score = scores[one, other] if scores[one, other] > 0 else UNSEEN_SCORE
            distances[one, other] = distances[other, one] = _distance(score, own[one], own[other])
    for one in range(count):
        for other in range(count):
            if other != one and scores[one, other] == 0 and scores[nearest[one], other] > 0:
                way = distances[one, nearest[one]] + distances[nearest[one], other]
                distances[one, other] = distances[other, one] = min(distances[one, other], way)
    return distances


@task_function
def unrooted_trees(
    sizes: NDArray[np.int64],
    sequences: NDArray[np.int32],
    self_scores: NDArray[np.float64],
    scores: NDArray[np.void],
) -> NDArray[np.void]:
    """The BRANCH rows of trees that have `sizes` of the `sequences` each."""
    starts, cells, nodes = offsets_of(sizes), offsets_of(sizes**2), offsets_of(2 * sizes - 1)
    tree = np.repeat(np.arange(len(sizes)), sizes)
    columns = np.arange(len(sequences)) - starts[tree]
    rows = cells[tree] + columns * sizes[tree]
    matrices = np.zeros(cells[-1], np.float32)
    for one, other in (("first", "second"), ("second", "first")):
        matrices[rows[scores[one]] + columns[scores[other]]] = scores["score"]

    parents, lengths = np.full(nodes[-1], -1, np.int32), np.zeros(nodes[-1], np.float32)
    for k in np.flatnonzero(sizes > 1).tolist():
        matrix = matrices[cells[k] : cells[k + 1]].reshape(sizes[k], -1)
        distances = _distances(matrix, self_scores[starts[k] : starts[k + 1]].copy())
        own = slice(nodes[k], nodes[k + 1])
        join_neighbours(distances, parents[own], lengths[own])
    branches = np.empty(nodes[-1], BRANCH)
    branches["sequence"], branches["parent"], branches["length"] = -1, parents, lengths
    branches["sequence"][nodes[tree] + columns] = sequences
    return branches
