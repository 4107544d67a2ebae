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
from allkin.orthology.unrooted import furthest_distance

# Two genes it is if the sum of the evidence is positive. First, that of the groups' distance:
AGE_WEIGHT = 3.0  # of its log ratio to that of orthologs at this level
NOISE = 0.1  # added to both distances, whose ratio means little when they are short
USUAL_RATE_WEIGHT = 0.1  # a group with few orthologs is taken to evolve at the mean rate
# Distances saturate: orthologs are expected within this share of the furthest that make a pair.
SATURATION = 0.65

# That of their genomes:
LOSSES_PER_GAIN = 2.0  # a gain is a duplication or a transfer
GAIN_WEIGHT = 1.55  # of the gains that two genes save
# A copy that lies outside an ancestral gene is either older than the level, or is misplaced by
# the tree. The least evidence in that case is made up of these.
OUTSIDE_EVIDENCE = -2.7
MISPLACED_WEIGHT = 3.9  # of the way that it would be misplaced by, as a share of the level's width
SHARED_WEIGHT = 1.3  # of the log of the genomes in common

# Groups with a genome in common come from a duplication. That it is older than the level:
OLDER_EVIDENCE = -0.5
DISTANCE_WEIGHT = 0.32  # the more distant two homologs, the likelier an old duplication
STEM_EVIDENCE = 0.6  # for each group whose speciation at this level has a long branch above it
LONG_STEM = 0.16  # as a share of the groups' distance
OLD_FAMILY_EVIDENCE = 0.9  # if they are on one side of the level, and have homologs on another
# Below the root, it must have happened on the level's own branch.
BRANCH_WEIGHT = 0.7  # of the log ratio of that branch to a tenth of the level's width
SHORT_BRANCH = 0.02
CLADE_SHARED_WEIGHT = 0.5  # of the log of the genomes in common

# If an older duplication lies between the groups, and they have a genome in common or have none.
NESTED_EVIDENCE, NESTED_DISJOINT_EVIDENCE = 2.6, 1.5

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
        ("furthest", "<f8"),  # the mean distance beyond which they make no pairs
        ("crown", "<f8"),  # the depth of the lowest node that has genomes of both sides of `level`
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
    saved = GAIN_WEIGHT * (as_one - as_two) / LOSSES_PER_GAIN

    older, younger, own = stack.groups[top - 1], stack.groups[top], stack.genomes[top]
    presence = costs[_ONE, _ABSENT] - costs[_ONE, _PRESENT]
    other_presence = costs[_OTHER, _ABSENT] - costs[_OTHER, _PRESENT]
    if presence < other_presence:
        older, younger, presence = younger, older, other_presence
        own = stack.genomes[top - 1]
    is_ancestral = older.level == level and presence > 0
    if not is_ancestral or 2 * shared < count_shared(own, own):
        return saved
    if _lies_beside(clades, level, older, younger):
        return saved
    way = (clades.depth[younger.level] - clades.depth[level]) / (clades.width[level] + NOISE)
    return max(saved, OUTSIDE_EVIDENCE + MISPLACED_WEIGHT * way + SHARED_WEIGHT * math.log(shared))


@helper
def _evidence_of_age(clades: Clades, level: int, one: Any, other: Any, distance: float) -> float:
    """Whether the groups are further apart than they would be, had they parted at this level."""
    apart = one.genome_depth + other.genome_depth - 2 * clades.depth[level]
    usual = USUAL_RATE_WEIGHT * apart + 1e-9
    rate = (one.observed + other.observed + usual) / (one.expected + other.expected + usual)
    expected = min(rate * apart, SATURATION * (one.furthest + other.furthest) / 2)
    return AGE_WEIGHT * math.log((distance + NOISE) / (expected + NOISE))


@helper
def _evidence_of_duplication(
    clades: Clades, level: int, one: Any, other: Any, depth: float, shared: int, is_old: bool
) -> float:
    """Whether the duplication at this depth of the gene tree is older than the level."""
    distance = one.depth + other.depth - 2 * depth
    evidence = OLDER_EVIDENCE + DISTANCE_WEIGHT * distance
    for group in (one, other):
        if group.level == level:
            stem = (group.crown - depth) / (distance + NOISE)
            evidence += STEM_EVIDENCE * min(stem / LONG_STEM, 1.0)
    if is_old and common_ancestor(clades.parent, one.level, other.level) != level:
        evidence += OLD_FAMILY_EVIDENCE
    if level:
        branch = clades.depth[level] - clades.depth[clades.parent[level]] + SHORT_BRANCH
        evidence += BRANCH_WEIGHT * math.log(10 * branch / (clades.width[level] + NOISE))
        evidence += CLADE_SHARED_WEIGHT * math.log(shared)
    return evidence


@helper
def _join(
    stack: GroupStack, clades: Clades, level: int, is_old: bool, top: int, depths: Any, firsts: Any
) -> None:
    """Reduce the two groups on top of the stack to their union, or else to the nearer one."""
    one, other, genomes = stack.groups[top - 1], stack.groups[top], stack.genomes
    depth = depths[other.gap]
    distance, evidence = one.depth + other.depth - 2 * depth, 0.0
    shared, divided = count_shared(genomes[top - 1], genomes[top]), one.divided | other.divided
    if shared or divided:
        evidence = _evidence_of_age(clades, level, one, other, distance)
        evidence += _evidence_of_genomes(stack, clades, level, top, shared)
    if shared:
        evidence += _evidence_of_duplication(clades, level, one, other, depth, shared, is_old)
    if divided:
        evidence += NESTED_EVIDENCE if shared else NESTED_DISJOINT_EVIDENCE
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
    if one.level not in (one.left, one.right):
        one.crown = depth
    elif one.level == one.right:
        one.crown = max(one.crown, other.crown) if one.level == one.left else other.crown
    one.observed += other.observed
    one.expected += other.expected
    if not shared:
        one.observed += distance
        one.expected += one.genome_depth + other.genome_depth - 2 * clades.depth[one.level]
    one.proteins += other.proteins
    share = other.proteins / one.proteins
    one.depth += share * (other.depth - one.depth)
    one.genome_depth += share * (other.genome_depth - one.genome_depth)
    one.furthest += share * (other.furthest - one.furthest)
    one.divided = divided
    unite(genomes[top - 1], genomes[top - 1], genomes[top])


@helper
def find_ancestral_genes(
    stack: GroupStack,
    clades: Clades,
    level: int,
    is_old: bool,
    trees: Any,
    members: Any,
    firsts: Any,
) -> None:
    """For each member, put in `firsts` the place of the first that comes from the same gene.

    `members` are ascending places among the proteins of the RootedTrees, all under the `level`.
    `is_old` says whether that is their genomes' common ancestor.
    """
    top, place = -1, 0
    while place < len(members):
        leaf, gap = trees.leaves[members[place]], -1
        if place:
            gap = common_ancestor(trees.parent, trees.leaves[members[place - 1]], leaf)
        while top > 0 and stack.groups[top].gap > gap:
            _join(stack, clades, level, is_old, top, trees.depth, firsts)
            top -= 1
        top += 1
        group = stack.groups[top]
        group.first, group.gap, group.depth = place, gap, trees.depth[leaf]
        group.level, group.crown = trees.genomes[members[place]], group.depth
        group.furthest = furthest_distance(trees.self_scores[members[place]])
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
        _join(stack, clades, level, is_old, top, trees.depth, firsts)
        top -= 1
    for place in range(len(members)):
        firsts[place] = firsts[firsts[place]]
