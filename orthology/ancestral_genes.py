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


class Rule(NamedTuple):
    gain: float = 2.0
    weight: float = 4.0
    outside: float = -0.8
    beside: float = -3.0
    margin: float = -1.0
    deep: float = 0.5
    noise: float = 0.05
    prior: float = 0.3
    threshold: float = 0.0
    lineage: float = 1.0
    cap: float = -100.0
    free: float = 1.0
    most: float = 1.0
    size: float = 0.0
    power: float = 1.0
    stray: float = 0.5
    jump: float = 0.0
    alpha: float = 0.0
    jumpall: float = 0.0
    sameside: float = -100.0


RULE = Rule()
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
        ("observed", "<f8"),  # the sum of the distances between its orthologs
        ("expected", "<f8"),  # and between their genomes
        ("divided", "<i8"),  # whether other groups lie under the same node
    ]
)


class GroupStack(NamedTuple):
    groups: NDArray[np.void]  # GROUP
    genomes: NDArray[np.uint64]  # of each group
    costs: NDArray[np.float64]  # [species node, pattern, absent or present]
    rule: Rule


@helper
def _parsimony(
    rule: Any, costs: Any, clades: Clades, level: int, one: GenomeSet, other: GenomeSet
) -> None:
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
            costs[above, pattern, _ABSENT] += min(absent, present + rule.gain)
            costs[above, pattern, _PRESENT] += min(absent + 1, present)


@helper
def _lies_beside(clades: Clades, level: int, group: Any, younger: Any) -> bool:
    """Whether the younger group is next to its own lineage, and only the tree's root parts them."""
    if (group.left == level) == (group.right == level):
        return False
    return common_ancestor(clades.parent, max(group.left, group.right), younger.level) != level


@helper
def _evidence_of_genomes(stack: GroupStack, clades: Clades, level: int, top: int) -> float:
    """How many gains two ancestral genes save over one."""
    rule = stack.rule
    genomes, one, other = stack.genomes, stack.groups[top - 1], stack.groups[top]
    _parsimony(rule, stack.costs, clades, level, genomes[top - 1], genomes[top])
    costs = stack.costs[level]
    as_one = costs[_EITHER, _PRESENT] + costs[_BOTH, _ABSENT]
    as_two = rule.gain + costs[_ONE, _PRESENT] + costs[_OTHER, _PRESENT]
    saved = (as_one - as_two) / rule.gain
    age, other_age = (
        costs[_ONE, _ABSENT] - costs[_ONE, _PRESENT],
        costs[_OTHER, _ABSENT] - costs[_OTHER, _PRESENT],
    )
    if costs[_BOTH, _ABSENT] == 0 or max(age, other_age) < rule.gain + rule.margin:
        if (
            costs[_BOTH, _ABSENT] > 0
            and common_ancestor(clades.parent, one.level, other.level) != level
        ):
            return max(saved, rule.sameside)
        return max(saved, rule.cap)
    if age < other_age:
        one, other = other, one
    beside = _lies_beside(clades, level, one, other)
    jump, young = 0.0, other.level
    if young == level and 2 * count_shared(genomes[top - 1], genomes[top]) >= rule.most * min(one.proteins, other.proteins, count_shared(genomes[top], genomes[top]), count_shared(genomes[top - 1], genomes[top - 1])):
        young = -1
        for node in range(level, clades.stop[level]):
            if holds(genomes[top - 1], node) and holds(genomes[top], node):
                young = node if young < 0 else common_ancestor(clades.parent, young, node)
    if young != level:
        depth = rule.alpha * clades.depth[young] + (1 - rule.alpha) * clades.depth[clades.parent[young]]
        jump = rule.jump * (depth - clades.depth[level]) / (clades.span[level] + rule.noise)
        jump += rule.size * math.log(count_shared(genomes[top - 1], genomes[top]))
    return max(saved, rule.beside + rule.jumpall * jump if beside else rule.outside + jump)


@helper
def _were_two(stack: GroupStack, clades: Clades, level: int, top: int, distance: float) -> bool:
    rule = stack.rule
    one, other = stack.groups[top - 1], stack.groups[top]
    apart = one.genome_depth + other.genome_depth - 2 * clades.depth[level]
    apart = rule.lineage * apart + (1 - rule.lineage) * clades.span[level]
    prior = rule.prior * apart + 1e-9
    rate = (one.observed + other.observed + prior) / (one.expected + other.expected + prior)
    evidence = rule.weight * math.log((distance + rule.noise) / (rate * apart + rule.noise))
    overlap = count_shared(stack.genomes[top - 1], stack.genomes[top]) > 0
    evidence += (rule.deep if overlap else rule.stray) * (one.divided | other.divided)
    return evidence + _evidence_of_genomes(stack, clades, level, top) > rule.threshold


@helper
def _join(
    stack: GroupStack, clades: Clades, level: int, top: int, depth: float, firsts: Any
) -> None:
    """Reduce the two groups on top of the stack to their union, or else to the nearer one."""
    one, other, genomes = stack.groups[top - 1], stack.groups[top], stack.genomes
    distance = one.depth + other.depth - 2 * depth
    overlap = count_shared(genomes[top - 1], genomes[top]) > 0
    if (overlap or one.divided or other.divided or not stack.rule.free) and _were_two(
        stack, clades, level, top, distance
    ):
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
    if not overlap:
        pairs, genome_depths = (one.proteins * other.proteins) ** stack.rule.power, one.genome_depth + other.genome_depth
        one.observed += pairs * distance
        one.expected += pairs * (genome_depths - 2 * clades.depth[one.level])
    one.proteins += other.proteins
    share = other.proteins / one.proteins
    one.depth += share * (other.depth - one.depth)
    one.genome_depth += share * (other.genome_depth - one.genome_depth)
    one.divided |= other.divided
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
