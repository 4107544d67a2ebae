"""Where the species tree's root is, from four kinds of evidence on a scale of log probability.

- Lineages evolve at similar rates, so sister clades should be about equally deep.
- Speciation makes balanced trees more often than lopsided ones (Yule, 1925).
- A duplication that a group of genomes shares puts the root outside them (Emms and Kelly, 2017).
- Each copy of an old duplication is an outgroup to the other, whose first split is the root.
"""

import math

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import expand
from allkin.orthology import trees
from allkin.orthology.rooting import RootedTrees
from allkin.orthology.trees import Nodes

# The log ratio of two sister clades' depths follows Student's t, at one of these scales. Its long
# tails keep the root off a lineage that merely evolves fast.
RATE_SPREADS, FREEDOM = np.array([0.01, 0.02, 0.04, 0.08, 0.16]), 5
SHALLOW = 0.05  # added to depths, whose ratio means little between close genomes
# Gene trees err alike, so that their counts weigh less than in proportion.
DUPLICATION_WEIGHT, OUTGROUP_WEIGHT = 1.5, 2.0
FALSE_SHARE = 0.1  # of duplications seem confined to a group through transfer, loss or error
MOST_CELLS = 1 << 20  # duplications times genomes


def root_probabilities(
    parent: Nodes, genome: Nodes, length: NDArray, genes: RootedTrees, overlaps: NDArray
) -> NDArray[np.float64]:
    """For the branch above each node of a binary tree. Of the old root's two, the first has it."""
    against, first_splits = _votes(parent, genome, genes, overlaps)
    scores = _shape_scores(parent, length)
    scores += OUTGROUP_WEIGHT * np.log(2.0 + first_splits)
    scores -= DUPLICATION_WEIGHT * np.sqrt(2.0 + against)
    scores[[0, np.flatnonzero(parent == 0)[1]]] = -np.inf
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


# One side of a branch: its leaves, their mean depth, and its log probability at each spread.
_Side = tuple[int, float, NDArray[np.float64]]


def _joined(one: _Side, one_length: float, other: _Side, other_length: float) -> _Side:
    first, second, leaves = one[1] + one_length, other[1] + other_length, one[0] + other[0]
    contrasts = math.log((first + SHALLOW) / (second + SHALLOW)) / RATE_SPREADS
    density = -np.log(RATE_SPREADS) - (FREEDOM + 1) / 2 * np.log1p(contrasts**2 / FREEDOM)
    return leaves, (first + second) / 2, one[2] + other[2] + density - math.log(leaves - 1)


def _shape_scores(parent: Nodes, length: NDArray) -> NDArray[np.float64]:
    children, lengths = trees.children_of(parent), length.tolist()
    below: list[_Side] = [(1, 0.0, np.zeros(len(RATE_SPREADS)))] * len(parent)
    for node in range(len(parent) - 1, 0, -1):
        if children[node]:
            one, other = children[node]
            below[node] = _joined(below[one], lengths[one], below[other], lengths[other])
    one, other = children[0]
    lengths[one] = lengths[other] = lengths[one] + lengths[other]
    above, scores = below.copy(), np.zeros(len(parent))
    for node, over in enumerate(parent.tolist()[1:], 1):
        sibling = sum(children[over]) - node
        above[node] = below[sibling]
        if over:
            above[node] = _joined(below[sibling], lengths[sibling], above[over], lengths[over])
        near = min(max((lengths[node] + above[node][1] - below[node][1]) / 2, 0), lengths[node])
        whole = _joined(below[node], near, above[node], lengths[node] - near)
        scores[node] = np.logaddexp.reduce(whole[2])
    return scores


def _votes(
    parent: Nodes, genome: Nodes, genes: RootedTrees, overlaps: NDArray
) -> tuple[Nodes, Nodes]:
    """By branch: the duplications against a root there, and the copies that split there first."""
    order = genome[genome >= 0]
    start, stop = trees.leaf_ranges(parent, genome >= 0)
    ends = np.arange(len(genes.parent)) + trees.subtree_sizes(genes.parent)

    def genomes_of(nodes: Nodes) -> NDArray[np.bool_]:
        first, last = genes.leaves.searchsorted((nodes, ends[nodes]))
        rows, places = expand(first, last - first)
        present = np.zeros((len(nodes), len(order)), bool)
        present[rows, genes.genomes[places]] = True
        return present[:, order]

    def sides(present: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """For each set and branch, whether it has a genome below the branch, and one above."""
        counts = np.pad(present.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
        below = counts[:, stop] - counts[:, start]
        return below > 0, below < counts[:, -1:]

    def parting(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> NDArray[np.bool_]:
        (below, above), (other_below, other_above) = sides(one), sides(other)
        return (below != above) & (other_below != other_above) & (below != other_below)

    nodes = np.flatnonzero(overlaps > 1)
    nodes = nodes[(-overlaps[nodes]).argsort(kind="stable")[: MOST_CELLS // len(order)]]
    one, other = genomes_of(nodes + 1), genomes_of(ends[nodes + 1])
    clear = 2 * (one & other).sum(axis=1) >= (one | other).sum(axis=1)
    nodes, shared, either = nodes[clear], (one & other)[clear], (one | other)[clear]

    # A gene that the other genomes lack, or have lost, says nothing about the root.
    over = np.where(genes.parent[nodes] < 0, nodes, genes.parent[nodes])
    siblings = np.where(nodes == over + 1, ends[nodes], over + 1)
    confined = parting(either, genomes_of(siblings)).any(axis=1)
    across = np.logical_and(*sides(shared))
    against = np.maximum(across[confined].sum(axis=0) - FALSE_SHARE * across.sum(axis=0), 0)

    copies = np.concatenate((nodes + 1, ends[nodes + 1]))
    copies = copies[ends[copies] > copies + 1]
    one, other = genomes_of(copies + 1), genomes_of(ends[copies + 1])
    branches = parting(one, other)[3 * (one | other).sum(axis=1) >= 2 * len(order)]
    return against, (branches / np.maximum(branches.sum(axis=1, keepdims=True), 1)).sum(axis=0)
