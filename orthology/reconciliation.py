"""Gene trees resolved against the species tree, from its root down.

At each level the proteins are divided among the ancestor's genes, and each gene's proteins among
the level's children. A subtree with no genome twice keeps the shape that its distances gave it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel
from allkin.orthology.ancestral_genes import GROUP, GroupStack, find_ancestral_genes
from allkin.orthology.clades import Clades, common_ancestor
from allkin.orthology.gene_tree import DUPLICATION, GENE_NODE, LEAF, SPECIATION
from allkin.orthology.rooting import RootedTrees, UnrootedTrees, rooted_trees
from allkin.protocol.calls import task_function

# What is known of the proteins in a range of `members`.
_UNDIVIDED = 0  # they are under the level
_ONE_GENE = 1  # they come from one gene of the level
_SEVERAL_GENES = 2  # from several, and `keys` has one leaf for all those of a gene
_RESOLVED = 3  # no genome has two of them, or one has them all; `keys` has their leaves

_RANGE = np.dtype([(name, "<i8") for name in ("state", "start", "stop", "level", "parent")])


@task_function
def reconciled_trees(unrooted: UnrootedTrees, clades: Clades) -> NDArray[np.void]:
    """The trees' GENE_NODE rows."""
    trees = rooted_trees(unrooted, clades)
    most, levels = np.diff(trees.starts).max(initial=0) + 1, len(clades.parent)
    genomes = np.empty((most, levels // 64 + 1), np.uint64)
    stack = GroupStack(np.empty(most, GROUP), genomes, np.empty((levels, 4, 2)))
    nodes = np.zeros(2 * len(trees.proteins), GENE_NODE)
    return nodes[: _reconcile(trees, clades, stack, np.empty(most, _RANGE), nodes)]


@helper
def _push(ranges: Any, top: int, state: int, start: int, stop: int, level: int, parent: int) -> int:
    entry = ranges[top]
    entry.state, entry.start, entry.stop = state, start, stop
    entry.level, entry.parent = level, parent
    return top + 1


@helper
def _sort(members: Any, classes: Any, starts: Any, spare: Any) -> None:
    """A stable sort of both arrays by class. The classes are places in `starts`."""
    for kind in range(len(starts)):
        starts[kind] = 0
    for place in range(len(members)):
        starts[classes[place]] += 1
    total = 0
    for kind in range(len(starts)):
        starts[kind], total = total, total + starts[kind]
    for place in range(len(members)):
        kind = classes[place]
        spare[0, starts[kind]], spare[1, starts[kind]] = members[place], kind
        starts[kind] += 1
    for place in range(len(members)):
        members[place], classes[place] = spare[0, place], spare[1, place]


@helper
def _survey(clades: Clades, genomes: Any, members: Any, seen: Any) -> tuple[int, bool]:
    """The common ancestor of the members' genomes, and whether a genome has two of them."""
    lowest, highest, repeated = len(seen), 0, False
    for member in members:
        genome = genomes[member]
        lowest, highest = min(lowest, genome), max(highest, genome)
        repeated |= seen[genome]
        seen[genome] = True
    for member in members:
        seen[genomes[member]] = False
    return common_ancestor(clades.parent, lowest, highest), repeated


@helper
def _second_child(parent: Any, keys: Any, start: int, stop: int) -> int:
    """Where the first child of the keys' common ancestor ends among them."""
    above, child = common_ancestor(parent, keys[start], keys[stop - 1]), keys[stop - 1]
    while parent[child] != above:
        child = parent[child]
    while keys[start] < child:
        start += 1
    return start


@helper
def _complete(nodes: Any, anchors: Any, trees: RootedTrees, clades: Clades, last: Any) -> None:
    """Give one tree its sizes, lengths, speciations' levels and `to_copy`.

    A node is as deep as the common ancestor of its proteins in the tree of distances, its anchor.
    """
    for node in range(len(nodes) - 1, 0, -1):
        place = node - nodes[node].to_parent
        own, above = nodes[node], nodes[place]
        if above.size == 1:
            anchors[place] = anchors[node]
            if above.event == SPECIATION:
                above.level = own.level
        anchors[place] = common_ancestor(trees.parent, anchors[place], anchors[node])
        above.level = common_ancestor(clades.parent, above.level, own.level)
        above.size += own.size
    for node in range(len(nodes)):
        own = nodes[node]
        own.length = trees.depth[anchors[node]] - trees.depth[anchors[node - own.to_parent]]
        if own.event != LEAF:
            continue
        before, last[own.level] = last[own.level], node
        if before:
            shared = node
            while shared > before:
                shared -= nodes[shared].to_parent
            own.to_copy = node - shared
            if not 0 < nodes[before].to_copy < before - shared:
                nodes[before].to_copy = before - shared
    for node in range(len(nodes)):
        last[nodes[node].level] = 0


@kernel
def _reconcile(
    trees: RootedTrees, clades: Clades, stack: GroupStack, ranges: Any, nodes: Any
) -> int:
    proteins, levels = len(trees.proteins), len(clades.parent)
    members, keys = np.empty(proteins, np.int64), np.empty(proteins, np.int64)
    anchors, spare = np.empty(len(nodes), np.int64), np.empty((2, len(ranges)), np.int64)
    counts, last = np.empty(max(len(ranges), levels), np.int64), np.zeros(levels, np.int64)
    seen, count = np.zeros(levels, np.bool_), 0
    for member in range(proteins):
        members[member] = member
    for tree in range(len(trees.starts) - 1):
        root = count
        top = _push(ranges, 0, _UNDIVIDED, trees.starts[tree], trees.starts[tree + 1], 0, root)
        while top:
            top -= 1
            entry = ranges[top]
            state, start, stop = entry.state, entry.start, entry.stop
            level, parent = entry.level, entry.parent
            own, own_keys = members[start:stop], keys[start:stop]
            if state == _SEVERAL_GENES and keys[start] == keys[stop - 1]:
                state = _ONE_GENE
            if state in (_UNDIVIDED, _ONE_GENE):
                lowest, repeated = _survey(clades, trees.genomes, own, seen)
                if state == _ONE_GENE and lowest != level:
                    state, level = _UNDIVIDED, lowest
                if not repeated or clades.stop[level] == level + 1:
                    state = _RESOLVED
                    for place in range(len(own)):
                        own_keys[place] = trees.leaves[own[place]]
            if state == _UNDIVIDED:
                find_ancestral_genes(stack, clades, level, lowest == level, trees, own, own_keys)
                _sort(own, own_keys, counts[: len(own)], spare)
                gene = leaf = -1
                for place in range(len(own)):
                    if own_keys[place] != gene:
                        gene, leaf = own_keys[place], trees.leaves[own[place]]
                    own_keys[place] = leaf
                top = _push(ranges, top, _SEVERAL_GENES, start, stop, level, parent)
                continue

            node = nodes[count]
            node.to_parent, node.size, node.protein, node.level = count - parent, 1, -1, level
            one_genome = clades.stop[level] == level + 1
            node.event = DUPLICATION if state == _SEVERAL_GENES or one_genome else SPECIATION
            if len(own) == 1:
                node.event, node.protein = LEAF, trees.proteins[own[0]]
                node.level, anchors[count] = trees.genomes[own[0]], trees.leaves[own[0]]
            elif state == _ONE_GENE:
                for place in range(len(own)):
                    child = trees.genomes[own[place]]
                    while clades.parent[child] != level:
                        child = clades.parent[child]
                    own_keys[place] = child - level
                _sort(own, own_keys, counts[: clades.stop[level] - level], spare)
                for place in range(stop - 1, start - 1, -1):
                    if place == start or keys[place - 1] != keys[place]:
                        top = _push(
                            ranges, top, _UNDIVIDED, place, stop, level + keys[place], count
                        )
                        stop = place
            elif keys[start] == keys[stop - 1]:
                for place in range(stop - 1, start - 1, -1):
                    top = _push(ranges, top, state, place, place + 1, level, count)
            else:
                middle = _second_child(trees.parent, keys, start, stop)
                top = _push(ranges, top, state, middle, stop, level, count)
                top = _push(ranges, top, state, start, middle, level, count)
            count += 1
        _complete(nodes[root:count], anchors[root:count], trees, clades, last)
    return count
