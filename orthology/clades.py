"""The species tree and sets of its leaves, as kernels see them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper
from allkin.orthology import trees

# A set of genomes is a row of words, with a bit for each node of the species tree.
GenomeSet = NDArray[np.uint64]

_ONE = np.uint64(1)


class Clades(NamedTuple):
    """In preorder. The nodes under node k, itself included, are `k` to `stop[k] - 1`."""

    parent: NDArray[np.int64]
    stop: NDArray[np.int64]
    depth: NDArray[np.float64]
    width: NDArray[np.float64]  # the usual distance between two genomes that parted at the node

    @classmethod
    def of(cls, parent: trees.Nodes, length: NDArray) -> Clades:
        width, forks = np.zeros(len(parent)), np.bincount(parent[1:], minlength=len(parent))
        for node in range(len(parent) - 1, 0, -1):
            width[parent[node]] += (width[node] + 2 * length[node]) / forks[parent[node]]
        stop = np.arange(len(parent)) + trees.subtree_sizes(parent)
        return cls(parent.astype(np.int64), stop, trees.depths(parent, length), width)


@helper
def common_ancestor(parent: NDArray[np.int64], one: int, other: int) -> int:
    """In any tree that is in preorder."""
    while one != other:
        if one > other:
            one = parent[one]
        else:
            other = parent[other]
    return one


@helper
def words_for(clades: Clades) -> int:
    return len(clades.parent) // 64 + 1


@helper
def clear(genomes: GenomeSet) -> None:
    for word in range(len(genomes)):
        genomes[word] = 0


@helper
def add(genomes: GenomeSet, leaf: int) -> None:
    genomes[leaf >> 6] |= _ONE << np.uint64(leaf & 63)


@helper
def holds(genomes: GenomeSet, leaf: int) -> bool:
    return genomes[leaf >> 6] >> np.uint64(leaf & 63) & _ONE != 0


@helper
def unite(union: GenomeSet, one: GenomeSet, other: GenomeSet) -> None:
    for word in range(len(union)):
        union[word] = one[word] | other[word]


@helper
def count_shared(one: GenomeSet, other: GenomeSet) -> int:
    count = 0
    for word in range(len(one)):
        bits = one[word] & other[word]
        while bits:
            bits &= bits - _ONE
            count += 1
    return count
