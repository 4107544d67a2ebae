"""How many genes of one ancestor some proteins descend from, and which from which.

The gene tree is walked from its leaves. At each node, the nearest group of proteins on either side
are one gene of the ancestor, unless the evidence says that they were two. The tree's shape never
decides alone, so that a misplaced or transferred gene does not count as a duplication.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper
from allkin.orthology.clades import (
    Clades,
    GenomeSet,
    add,
    clear,
    common_ancestor,
    count_shared,
    holds,
    unite,
)

# Evidence for two genes is counted in gains: duplications or transfers. It is the sum of what the
# distances say and what the genomes say, and two genes it is if the sum is positive.
LOSSES_PER_GAIN = 2.0
AGE_WEIGHT = 3.0  # of the log ratio of the groups' distance to that of orthologs at this level
NOISE = 0.1  # added to both distances, whose ratio means little when they are short
USUAL_RATE_WEIGHT = 0.1  # a group with few orthologs is taken to evolve at the mean rate
NESTED_EVIDENCE = 2.0  # if an older duplication lies between the groups

# A group that lies outside an ancestral gene, and has mostly genomes of it, is either an older copy
# or a younger one that the tree misplaces. The least evidence in that case is made up of these.
OUTSIDE_EVIDENCE = -1.5
STEM_WEIGHT = 4.0  # of the way that it would be misplaced by, as a share of the level's width
SHARED_WEIGHT = 0.6  # of the log of the genomes in common
BESIDE_EVIDENCE = -3.0  # in their place, if moving the gene tree's root would mend it

_NEVER = 1e9
_ONE, _OTHER, _EITHER, _BOTH = range(4)
_ABSENT, _PRESENT = range(2)

GROUP = np.dtype(
    [
        ("first", "<i8"),  # the place of its first protein
        ("gap", "<i8"),  # the node of the gene tree between it and the group before
        ("level", "<i8"),  # the common ancestor of its genomes
        ("left", "<i8"),  # and those of the two groups that it was made of
        ("right", "<i8"),
        ("proteins", "<f8"),
        ("depth", "<f8"),  # its proteins' mean depth in the gene tree
        ("genome_depth", "<f8"),  # and their genomes' in the species tree
        ("observed", "<f8"),  # the sum of the distances across its speciations
        ("expected", "<f8"),  # and across the same ones in the species tree
        ("divided", "<i8"),  # whether other groups lie under the same node
    ]
)


class GroupStack(NamedTuple):
    groups: NDArray[np.void]  # GROUP
    genomes: NDArray[np.uint64]  # of each group
    costs: NDArray[np.float64]  # [species node, pattern, absent or present]


@helper
def _parsimony(costs: Any, clades: Clades, level: int, one: GenomeSet, other: GenomeSet) -> None:
    """The least cost in gains and losses of four patterns of genomes, from either first state."""
    for node in range(level, clades.stop[level]):
        for pattern in range(4):
            costs[node, pattern, _ABSENT] = costs[node, pattern, _PRESENT] = 0
    for node in range(clades.stop[level] - 1, level, -1):
        if clades.stop[node] == node + 1:
            first, second = np.int64(holds(one, node)), np.int64(holds(other, node))
            costs[node, _ONE, 1 - first] = costs[node, _OTHER, 1 - second] = _NEVER
            costs[node, _EITHER, 1 - (first | second)] = _NEVER
            costs[node, _BOTH, 1 - (first & second)] = _NEVER
        above = clades.parent[node]
        for pattern in range(4):
            absent, present = costs[node, pattern, _ABSENT], costs[node, pattern, _PRESENT]
            costs[above, pattern, _ABSENT] += min(absent, present + LOSSES_PER_GAIN)
            costs[above, pattern, _PRESENT] += min(absent + 1, present)


@helper
def _lies_beside(clades: Clades, level: int, group: Any, younger: Any) -> bool:
    """Whether the younger group is next to its own lineage, and only the tree's root parts them."""
    if (group.left == level) == (group.right == level):
        return False
    return common_ancestor(clades.parent, max(group.left, group.right), younger.level) != level


@helper
def _evidence_of_genomes(
    stack: GroupStack, clades: Clades, level: int, top: int, shared: int
) -> float:
    """Mostly, how many gains two ancestral genes save over one."""
    _parsimony(stack.costs, clades, level, stack.genomes[top - 1], stack.genomes[top])
    costs = stack.costs[level]
    as_one = costs[_EITHER, _PRESENT] + costs[_BOTH, _ABSENT]
    as_two = LOSSES_PER_GAIN + costs[_ONE, _PRESENT] + costs[_OTHER, _PRESENT]
    saved = (as_one - as_two) / LOSSES_PER_GAIN

    older, younger, own = stack.groups[top - 1], stack.groups[top], stack.genomes[top]
    presence = costs[_ONE, _ABSENT] - costs[_ONE, _PRESENT]
    other_presence = costs[_OTHER, _ABSENT] - costs[_OTHER, _PRESENT]
    if presence < other_presence:
        older, younger, presence = younger, older, other_presence
        own = stack.genomes[top - 1]
    if 2 * shared < count_shared(own, own) or presence <= 0:
        return saved
    if _lies_beside(clades, level, older, younger):
        return max(saved, BESIDE_EVIDENCE)
    least = OUTSIDE_EVIDENCE
    if younger.level != level:
        stem = (clades.depth[younger.level] - clades.depth[level]) / (clades.width[level] + NOISE)
        least += STEM_WEIGHT * stem + SHARED_WEIGHT * math.log(shared)
    return max(saved, least)


@helper
def _evidence_of_age(clades: Clades, level: int, one: Any, other: Any, distance: float) -> float:
    """Whether the groups are further apart than they would be, had they parted at this level."""
    apart = one.genome_depth + other.genome_depth - 2 * clades.depth[level]
    usual = USUAL_RATE_WEIGHT * apart + 1e-9
    rate = (one.observed + other.observed + usual) / (one.expected + other.expected + usual)
    return AGE_WEIGHT * math.log((distance + NOISE) / (rate * apart + NOISE))


@helper
def _join(
    stack: GroupStack, clades: Clades, level: int, top: int, depth: float, firsts: Any
) -> None:
    """Reduce the two groups on top of the stack to their union, or else to the nearer one."""
    one, other, genomes = stack.groups[top - 1], stack.groups[top], stack.genomes
    distance, evidence = one.depth + other.depth - 2 * depth, 0.0
    shared, divided = count_shared(genomes[top - 1], genomes[top]), one.divided | other.divided
    if shared or divided:
        evidence = _evidence_of_age(clades, level, one, other, distance)
        evidence += _evidence_of_genomes(stack, clades, level, top, shared)
        evidence += NESTED_EVIDENCE if shared and divided else 0.0
    if evidence > 0:
        if other.depth < one.depth:
            other.gap = one.gap
            stack.groups[top - 1] = other
            unite(genomes[top - 1], genomes[top], genomes[top])
        one.divided = 1
        return

    firsts[other.first] = one.first
    one.left, one.right = one.level, other.level
    one.level = common_ancestor(clades.parent, one.level, other.level)
    one.observed += other.observed
    one.expected += other.expected
    if not shared:
        one.observed += distance
        one.expected += one.genome_depth + other.genome_depth - 2 * clades.depth[one.level]
    one.proteins += other.proteins
    share = other.proteins / one.proteins
    one.depth += share * (other.depth - one.depth)
    one.genome_depth += share * (other.genome_depth - one.genome_depth)
    one.divided = divided
    unite(genomes[top - 1], genomes[top - 1], genomes[top])


@helper
def find_ancestral_genes(
    stack: GroupStack, clades: Clades, level: int, trees: Any, members: Any, firsts: Any
) -> None:
    """For each member, put in `firsts` the place of the first that comes from the same gene.

    `members` are ascending places among the proteins of the RootedTrees, all under the `level`.
    """
    top, place = -1, 0
    while place < len(members):
        leaf, gap = trees.leaves[members[place]], -1
        if place:
            gap = common_ancestor(trees.parent, trees.leaves[members[place - 1]], leaf)
        while top > 0 and stack.groups[top].gap > gap:
            _join(stack, clades, level, top, trees.depth[stack.groups[top].gap], firsts)
            top -= 1
        top += 1
        group = stack.groups[top]
        group.first, group.gap, group.depth = place, gap, trees.depth[leaf]
        group.level = trees.genomes[members[place]]
        group.genome_depth = group.observed = group.expected = group.divided = 0
        clear(stack.genomes[top])
        while place < len(members) and trees.leaves[members[place]] == leaf:
            genome = trees.genomes[members[place]]
            add(stack.genomes[top], genome)
            group.level = common_ancestor(clades.parent, group.level, genome)
            group.genome_depth += clades.depth[genome]
            firsts[place] = group.first
            place += 1
        group.left = group.right = group.level
        group.proteins = place - group.first
        group.genome_depth /= group.proteins
    while top > 0:
        _join(stack, clades, level, top, trees.depth[stack.groups[top].gap], firsts)
        top -= 1
    for place in range(len(members)):
        firsts[place] = firsts[firsts[place]]
