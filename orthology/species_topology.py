"""The species tree's shape: BIONJ on mean distances, mended by the gene trees' votes."""

import numpy as np
from numpy.typing import NDArray

from allkin.orthology import trees
from allkin.orthology.clades import Clades
from allkin.orthology.neighbour_joining import join_neighbours
from allkin.orthology.single_copies import SingleCopyTrees, count_quartets, sum_distances
from allkin.orthology.trees import Nodes

# A transferred gene or a hidden paralog can pull a distance this share off what others predict.
SLACK = 0.2
SHORT = 0.05  # a branch of up to this share of its clade's width can be outvoted
MOST_ROUNDS = 8  # of interchanges, which may undo each other


def genome_distances(evidence: SingleCopyTrees) -> NDArray[np.float64]:
    """Genomes that share no tree are as far apart as the furthest that do."""
    count = evidence.leaves.shape[1]
    distances = np.zeros((count, count))
    for slack in (np.inf, np.inf, SLACK, SLACK):
        sums, rates = np.zeros((2, count, count))
        mean_rate = sum_distances(evidence, distances, slack, sums, rates)
        known = rates + rates.T > 0
        distances = mean_rate * (sums + sums.T) / np.where(known, rates + rates.T, 1)
        distances[~known] = distances.max()
    np.fill_diagonal(distances, 0)
    return distances


def infer_topology(evidence: SingleCopyTrees, distances: NDArray) -> tuple[Nodes, Nodes]:
    """Each node's parent, and its genome or -1. The root is arbitrary.

    Two mean distances come from different genes, whose rates blur short branches. A vote compares
    four genomes within one gene, and so decides those.
    """
    count = len(distances)
    parent, lengths = np.empty(2 * count - 1, np.int32), np.empty(2 * count - 1, np.float32)
    join_neighbours(distances.astype(np.float32), parent, lengths)
    genome, parent = trees.preorder(trees.children_of(parent), len(parent) - 1)
    genome = np.where(genome < count, genome, -1)
    for _ in range(MOST_ROUNDS):
        length = fit_lengths(parent, genome, distances)
        votes = quartet_votes(evidence, parent, genome, length)
        is_short = length <= SHORT * Clades.of(parent, length).width
        if not (leads := (votes.max(axis=1) - votes[:, 0]) * is_short).any():
            break
        order, parent = _interchanged(parent, leads, votes.argmax(axis=1))
        genome = genome[order]
    return parent, genome


def _interchanged(parent: Nodes, leads: Nodes, winners: Nodes) -> tuple[Nodes, Nodes]:
    """The preorder and parents once outvoted branches are replaced, but no two that touch."""
    children, touched = trees.children_of(parent), set[int]()
    for node in (-leads).argsort(kind="stable")[: np.count_nonzero(leads)].tolist():
        above = int(parent[node]) or sum(children[0]) - node
        if touched.isdisjoint((node, above)):
            touched |= {node, above}
            own, others = children[node], children[above]
            leaving, coming = 2 - winners[node], int(others[0] == node)
            own[leaving], others[coming] = others[coming], own[leaving]
    return trees.preorder(children, 0)


def fit_lengths(parent: Nodes, genome: Nodes, distances: NDArray) -> NDArray[np.float64]:
    """Branch lengths from the mean distances between clades. The root is put midway."""
    order = genome[genome >= 0]
    totals = np.pad(distances[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1), (1, 0))
    start, stop = trees.leaf_ranges(parent, genome >= 0)
    own, above = (start, stop), (start[parent], stop[parent])
    everything = np.zeros_like(start), np.full_like(stop, len(order))

    def total(rows: tuple[Nodes, Nodes], columns: tuple[Nodes, Nodes]) -> NDArray[np.float64]:
        (top, bottom), (left, right) = rows, columns
        return totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]

    size = stop - start
    siblings, rest = np.maximum(size[parent] - size, 1), len(order) - size[parent]
    to_siblings = (total(own, above) - total(own, own)) / (size * siblings)
    to_rest = total(own, everything) - total(own, above)
    siblings_to_rest = total(above, everything) - total(above, above) - to_rest
    skew = (to_rest / size - siblings_to_rest / siblings) / np.maximum(rest, 1)
    reach = (to_siblings + skew) / 2  # from a clade's leaves to its parent, on average
    height = np.bincount(parent[1:], (reach * size)[1:], len(parent)) / size
    length = np.where(parent < 0, 0, reach - height)
    if len(tops := np.flatnonzero(parent == 0)) == 2:
        length[tops] = np.minimum(length[tops], length[tops].sum())
    return np.maximum(length, 0).round(9)


def quartet_votes(
    evidence: SingleCopyTrees, parent: Nodes, genome: Nodes, length: NDArray
) -> Nodes:
    """For each branch among four clades, the gene trees that have it and that have either rival.

    A gene tree votes with the genome that is nearest to the branch in each clade.
    """
    count, children = len(parent), trees.children_of(parent)
    # Row k is for what is below branch k, and row `count + k` for what is above it.
    leaves = np.full((2 * count, len(evidence.leaves)), -1, np.int64)
    leaves[np.flatnonzero(genome >= 0)] = evidence.leaves.T[genome[genome >= 0]]
    ways = np.where(leaves >= 0, np.tile(length, 2)[:, None], np.inf).astype(np.float32)

    def take_nearest(row: int, rows: list[int]) -> None:
        for other in rows:
            leaves[row] = np.where(ways[other] < ways[row], leaves[other], leaves[row])
            np.minimum(ways[row], ways[other], out=ways[row])
        ways[row] += length[row % count]

    for node in np.flatnonzero(genome < 0)[::-1].tolist():
        take_nearest(node, children[node])
    votes = np.zeros((count, 3), np.int64)
    for node in np.flatnonzero(genome < 0)[1:].tolist():
        above = int(parent[node])
        others = [sibling for sibling in children[above] if sibling != node]
        take_nearest(count + node, [*others, count + above])
        if above:
            others.append(count + above)
        elif len(others) == 1:
            others = children[others[0]]
        if len(others) == len(children[node]) == 2:
            votes[node] = count_quartets(evidence, *leaves[[*children[node], *others]])
    return votes
