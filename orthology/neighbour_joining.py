"""Unrooted trees from distances, by BIONJ (Gascuel, 1997)."""

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel

Matrix = NDArray[np.float32]

# With more nodes left than this, each remembers its best partner, and a join costs a few rows of
# the matrix and not all of it (Elias and Lagergren, 2005).
ALWAYS_SEARCHED = 48


@helper
def _criterion(distances: Matrix, sums: NDArray, left: int, one: int, other: int) -> float:
    return (left - 2) * np.float64(distances[one, other]) - (sums[one] + sums[other])


@helper
def _best_partner(distances: Matrix, sums: NDArray, left: int, node: int) -> int:
    best, partner = np.inf, 0
    for other in range(left):
        value = _criterion(distances, sums, left, node, other)
        if value < best and other != node:
            best, partner = value, other
    return partner


@helper
def _next_pair(distances: Matrix, sums: NDArray, left: int, partners: NDArray) -> tuple[int, int]:
    """The best remembered pair, improved until each of the two is the other's best."""
    best, one = np.inf, 0
    for node in range(left):
        value = _criterion(distances, sums, left, node, partners[node])
        if value < best:
            best, one = value, node
    other = partners[one]
    for _ in range(2):
        while True:
            partner = _best_partner(distances, sums, left, one)
            value = _criterion(distances, sums, left, one, partner)
            if not value < best:
                break
            best, one, other = value, partner, one
        one, other = other, one
    return min(one, other), max(one, other)


@helper
def _merge(
    distances: Matrix, variances: Matrix, sums: NDArray, left: int, one: int, other: int
) -> tuple[float, float]:
    """Put the two nodes' parent in the place of `one`, and return their branches' lengths."""
    between, variance = np.float64(distances[one, other]), np.float64(variances[one, other])
    near = between / 2 + (sums[one] - sums[other]) / (2 * (left - 2))
    far, weight = between - near, 0.5
    if variance > 0:
        excess = 0.0
        for node in range(left):
            excess += np.float64(variances[other, node]) - variances[one, node]
        weight = min(max(0.5 + excess / (2 * (left - 2) * variance), 0.0), 1.0)
    sums[one] = 0
    for node in range(left):
        if node != one and node != other:
            first, second = np.float64(distances[one, node]), np.float64(distances[other, node])
            distance = np.float32(weight * (first - near) + (1 - weight) * (second - far))
            distances[one, node] = distances[node, one] = distance
            variances[one, node] = variances[node, one] = weight * variances[one, node] + (
                1 - weight
            ) * (variances[other, node] - weight * variance)
            sums[node] += distance - (first + second)
            sums[one] += distance
    return near, far


@helper
def _move(matrix: Matrix, last: int, place: int) -> None:
    for node in range(last):
        matrix[place, node] = matrix[node, place] = matrix[last, node]
    matrix[place, place] = 0


@kernel
def join_neighbours(distances: Matrix, parents: NDArray, lengths: NDArray) -> None:
    """Fill in a tree of 2n - 1 nodes, and spoil the n by n `distances`.

    The leaves come first, children before their parents, and an arbitrary root last.
    """
    count = len(distances)
    variances, sums = distances.copy(), np.zeros(count)
    nodes, partners = np.empty(count, np.int64), np.empty(count, np.int64)
    for node in range(count):
        nodes[node] = node
        for other in range(count):
            sums[node] += distances[node, other]
    searched = 2 * count
    for left in range(count, 2, -1):
        if left <= ALWAYS_SEARCHED or 4 * left <= 3 * searched:
            searched = left
            for node in range(left):
                partners[node] = _best_partner(distances, sums, left, node)
        one, other = _next_pair(distances, sums, left, partners)
        near, far = _merge(distances, variances, sums, left, one, other)
        lengths[nodes[one]], lengths[nodes[other]] = max(near, 0.0), max(far, 0.0)
        joined, last = 2 * count - left, left - 1
        parents[nodes[one]] = parents[nodes[other]] = joined
        nodes[one] = joined
        _move(distances, last, other)
        _move(variances, last, other)
        nodes[other], sums[other], partners[other] = nodes[last], sums[last], partners[last]
        for node in range(last):
            if partners[node] == other:
                partners[node] = one
            elif partners[node] == last:
                partners[node] = other
        partners[one] = _best_partner(distances, sums, last, one)
    root = 2 * count - 2
    if count > 1:
        parents[nodes[0]] = parents[nodes[1]] = root
        lengths[nodes[0]] = lengths[nodes[1]] = max(distances[0, 1] / 2, 0.0)
    parents[root], lengths[root] = -1, 0
