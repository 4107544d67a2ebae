"""The rooted species tree: inferred or given, with its lengths, supports and names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from allkin.core.arrays import offsets_of
from allkin.core.errors import AllkinError
from allkin.orthology import trees
from allkin.orthology.clades import Clades
from allkin.orthology.given_tree import GivenTree, check_outgroup, given_tree
from allkin.orthology.rooting import UnrootedTrees, rooted_trees
from allkin.orthology.single_copies import SingleCopyTrees, cut_at_duplications
from allkin.orthology.species_root import root_probabilities
from allkin.orthology.species_topology import (
    fit_lengths,
    genome_distances,
    infer_topology,
    quartet_votes,
)
from allkin.orthology.species_tree import SPECIES_NODE, SpeciesTree
from allkin.orthology.trees import Nodes
from allkin.protocol.calls import task_function

MOST_SINGLE_COPY_TREES = 3000
WEAK_ROOT = 0.9


@task_function
def find_species_tree(
    sample: UnrootedTrees, genomes: list[str], newick: str | None, outgroup: list[str]
) -> tuple[SpeciesTree, dict[str, Any]]:
    """The tree, and how it was rooted. The sample's genomes are places in `genomes`.

    A tree or an outgroup that does not fit these genomes is left aside, and the account says so.
    """
    star = Clades.of(np.array([-1] + [0] * len(genomes)), np.zeros(len(genomes) + 1))
    genes = rooted_trees(sample._replace(genomes=sample.genomes + 1), star)
    genes = genes._replace(genomes=genes.genomes - 1)
    labels, overlaps = cut_at_duplications(genes, len(genomes))
    evidence = SingleCopyTrees.of(genes, labels, len(genomes), MOST_SINGLE_COPY_TREES)
    distances = genome_distances(evidence)

    unused, tree = [], None
    try:
        tree = given_tree(newick, genomes) if newick else None
    except AllkinError as error:
        unused.append(f"{error} So the tree was inferred.")
    try:
        check_outgroup(outgroup, genomes)
    except AllkinError as error:
        outgroup = [name for name in outgroup if name in genomes][: len(genomes) - 1]
        unused.append(str(error))
    if tree is None:
        parent, genome = infer_topology(evidence, distances)
        tree = GivenTree(parent, genome, [""] * len(parent), rooted=False)

    method, support, sentence = "given", None, "The root is that of the given tree."
    if outgroup:
        is_outgroup = np.isin(tree.genome, [genomes.index(name) for name in outgroup])
        node, others = _branch_of(tree, is_outgroup)
        tree, method = _rerooted(tree, node), "outgroup"
        sentence = f"The root is on the branch to the outgroup, {', '.join(outgroup)}."
        if others:
            sentence += f" It is not a clade: {others} of the other genomes lie among its own."
    elif len(genomes) < 3 and not tree.rooted:
        method, sentence = "inferred", "With fewer than three genomes, only one root is possible."
    elif not tree.rooted:
        tree = _rerooted(tree, 1)
        length = fit_lengths(tree.parent, tree.genome, distances)
        chances = root_probabilities(tree.parent, tree.genome, length, genes, overlaps)
        tree, method = _rerooted(tree, int(chances.round(9).argmax())), "inferred"
        support = round(float(chances.max()), 2)
        sentence = f"The root was inferred, with a support of {support:.0%}."
        if support < WEAK_ROOT:
            sentence += " Orthogroups depend on it: if you know it, give --outgroup."

    tree = _in_order(tree)
    rooting = {"method": method, "support": support, "sentence": " ".join([*unused, sentence])}
    return _described(tree, genomes, evidence, distances), rooting | {"unused": unused}


def _branch_of(tree: GivenTree, wanted: Any) -> tuple[int, int]:
    """The branch that cuts off these leaves with the fewest others, and the number of those."""
    start, stop = trees.leaf_ranges(tree.parent, tree.genome >= 0)
    before = offsets_of(wanted[tree.genome >= 0])
    inside, size, total = before[stop] - before[start], stop - start, stop[0]
    sizes = np.where(inside == before[-1], size, np.where(inside == 0, total - size, total))
    node = int(sizes[1:].argmin()) + 1
    return node, int(sizes[node] - before[-1])


def _reordered(tree: GivenTree, order: Nodes, parent: Nodes) -> GivenTree:
    labels = [*tree.labels, ""]
    return GivenTree(parent, np.append(tree.genome, -1)[order], [labels[k] for k in order], True)


def _rerooted(tree: GivenTree, node: int) -> GivenTree:
    """The nodes on the way to the old root lose their labels, as they are other clades now."""
    if tree.parent[node] == 0 and np.count_nonzero(tree.parent == 0) == 2:
        return tree
    labels, above = tree.labels.copy(), node
    while (above := int(tree.parent[above])) >= 0:
        labels[above] = ""
    return _reordered(tree._replace(labels=labels), *trees.rerooted(tree.parent, node))


def _in_order(tree: GivenTree) -> GivenTree:
    """Children in order of their first genome, so that one tree has one form."""
    children, first = trees.children_of(tree.parent), tree.genome.tolist()
    for node in np.flatnonzero(tree.genome < 0)[::-1].tolist():
        children[node].sort(key=first.__getitem__)
        first[node] = first[children[node][0]]
    return _reordered(tree, *trees.preorder(children, 0))


def _described(
    tree: GivenTree, genomes: Sequence[str], evidence: SingleCopyTrees, distances: Any
) -> SpeciesTree:
    nodes = np.empty(len(tree.parent), SPECIES_NODE)
    nodes["parent"], nodes["length"] = tree.parent, fit_lengths(tree.parent, tree.genome, distances)
    nodes["support"] = nodes["concordance"] = np.nan
    votes = quartet_votes(evidence, tree.parent, tree.genome, nodes["length"])
    for node in np.flatnonzero(votes.any(axis=1)):
        own, rival = votes[node, 0], votes[node, 1:].max()
        nodes["support"][node] = math.erfc((rival - own) / math.sqrt(2 * (own + rival))) / 2
        nodes["concordance"][node] = own / votes[node].sum()
    taken = {*genomes, *tree.labels}
    fresh = (name for number in count() if (name := f"N{number}") not in taken)
    names = [
        genomes[genome] if genome >= 0 else label or next(fresh)
        for genome, label in zip(tree.genome, tree.labels, strict=True)
    ]
    return SpeciesTree(names, nodes)
