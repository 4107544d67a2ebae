"""The root of a gene tree: where it needs the fewest duplications and is best balanced."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import expand, offsets_of
from allkin.core.jit import helper, kernel
from allkin.orthology.clades import (
    Clades,
    add,
    common_ancestor,
    count_shared,
    unite,
    words_for,
)

# Costs, in duplications. A duplication costs up to one more for the genomes that only one copy has.
DISCORD_COST = 0.1  # of a speciation that the species tree does not have
IMBALANCE_COST = 5.0  # of a root at the very end of the tree

# What lies on one side of a branch, seen from the node at that end.
_SIDE = np.dtype([("cost", "<f8"), ("height", "<f8"), ("level", "<i8")])


class UnrootedTrees(NamedTuple):
    """The BRANCH rows of some families, and the proteins at their leaves, in order of leaf."""

    branches: NDArray[np.void]
    copies: NDArray[np.int64]  # the number of proteins at each branch
    proteins: NDArray[np.int32]
    genomes: NDArray[np.int64]  # of the proteins, as leaves of the species tree
    self_scores: NDArray[np.float64]  # of the proteins


class RootedTrees(NamedTuple):
    """One tree after another in preorder. Identical proteins share a leaf."""

    parent: NDArray[np.int64]
    depth: NDArray[np.float64]
    starts: NDArray[np.int64]  # where each tree's proteins start, and where the last one's end
    proteins: NDArray[np.int32]
    genomes: NDArray[np.int64]
    self_scores: NDArray[np.float64]
    leaves: NDArray[np.int64]  # of the proteins, ascending


def rooted_trees(unrooted: UnrootedTrees, clades: Clades) -> RootedTrees:
    branches, offsets = unrooted.branches, offsets_of(unrooted.copies)
    borders = np.concatenate(([0], np.flatnonzero(branches["parent"] < 0) + 1))
    parent, source = np.empty((2, len(branches)), np.int64)
    depth, sides = np.empty(len(branches)), np.empty(2 * np.diff(borders).max(initial=0) + 1, _SIDE)
    columns = branches["parent"].astype(np.int64), branches["length"].astype(np.float64)
    _root(borders, *columns, offsets, unrooted.genomes.copy(), clades, sides, parent, depth, source)
    leaves, places = expand(offsets[source], unrooted.copies[source])
    proteins, genomes = unrooted.proteins[places], unrooted.genomes[places]
    return RootedTrees(
        parent, depth, offsets[borders], proteins, genomes, unrooted.self_scores[places], leaves
    )


@helper
def _join(
    sides: Any, sets: Any, clades: Clades, place: int, one: int, other: int, lengths: float
) -> None:
    """Describe the node above two sides, whose branches have these `lengths` together."""
    first, second = sides[one], sides[other]
    unite(sets[place], sets[one], sets[other])
    level, cost = common_ancestor(clades.parent, first.level, second.level), 0.0
    shared = count_shared(sets[one], sets[other])
    if shared:
        cost = 2 - shared / count_shared(sets[place], sets[place])
    elif level == min(first.level, second.level):
        cost = DISCORD_COST
    sides[place].cost = first.cost + second.cost + cost
    sides[place].height = (first.height + second.height + lengths) / 2
    sides[place].level = level


@helper
def _best_branch(
    parents: Any, lengths: Any, children: Any, sides: Any, sets: Any, clades: Clades
) -> int:
    """Side k is what is below branch k, and side `count + k` what is above it."""
    count = len(parents)
    root, trial = count - 1, 2 * count
    for node in range(count // 2 + 1, root):
        one, other = children[node, 0], children[node, 1]
        _join(sides, sets, clades, node, one, other, lengths[one] + lengths[other])
    best, chosen = np.inf, 0
    for node in range(root - 1, -1, -1):
        above = parents[node]
        sibling = children[above, 0] + children[above, 1] - node
        if above == root:
            sides[count + node] = sides[sibling]
            unite(sets[count + node], sets[sibling], sets[sibling])
        else:
            between = lengths[sibling] + lengths[above]
            _join(sides, sets, clades, count + node, sibling, count + above, between)
        _join(sides, sets, clades, trial, node, count + node, lengths[node])
        excess = abs(sides[node].height - sides[count + node].height) - lengths[node]
        cost = sides[trial].cost
        if excess > 0:
            cost += IMBALANCE_COST * excess / (2 * sides[trial].height)
        if cost < best:
            best, chosen = cost, node
    return chosen


@kernel
def _root(
    borders: Any,
    all_parents: Any,
    all_lengths: Any,
    offsets: Any,
    genomes: Any,
    clades: Clades,
    sides: Any,
    new_parent: Any,
    depth: Any,
    source: Any,
) -> None:
    for tree in range(len(borders) - 1):
        start, count = borders[tree], borders[tree + 1] - borders[tree]
        parents, lengths = all_parents[start : start + count], all_lengths[start : start + count]
        root = count - 1
        new_parent[start], depth[start], source[start] = -1, 0, start + root
        if count == 1:
            continue
        children = np.zeros((count, 2), np.int64)
        sets = np.zeros((2 * count + 1, words_for(clades)), np.uint64)
        for node in range(root):
            children[parents[node], 0], children[parents[node], 1] = (
                children[parents[node], 1],
                node,
            )
            level = -1
            for copy in range(offsets[start + node], offsets[start + node + 1]):
                genome = genomes[copy]
                add(sets[node], genome)
                level = genome if level < 0 else common_ancestor(clades.parent, level, genome)
            sides[node].cost, sides[node].height, sides[node].level = 0, 0, level
        one, other = children[root, 0], children[root, 1]
        lengths[one] = lengths[other] = lengths[one] + lengths[other]

        chosen = _best_branch(parents, lengths, children, sides, sets, clades)
        length, excess = lengths[chosen], sides[count + chosen].height - sides[chosen].height
        below = min(max((length + excess) / 2, 0.0), length)

        # Sides that wait for their place in preorder, each with its parent's place and its depth.
        waiting, above, depths = (
            np.empty(count, np.int64),
            np.empty(count, np.int64),
            np.empty(count),
        )
        waiting[0], above[0], depths[0] = count + chosen, start, length - below
        waiting[1], above[1], depths[1] = chosen, start, below
        top = 1
        for place in range(start + 1, start + count):
            node, new_parent[place], depth[place] = waiting[top], above[top], depths[top]
            if node >= count and parents[node - count] == root:
                node = one + other - (node - count)
            if node >= count:
                child, node = node - count, parents[node - count]
                first, second = count + node, children[node, 0] + children[node, 1] - child
            else:
                first, second = children[node, 1], children[node, 0]
            source[place], top = start + node, top - 1
            if node > count // 2:
                for side in (first, second):
                    top += 1
                    waiting[top], above[top] = side, place
                    depths[top] = depth[place] + lengths[side % count]
