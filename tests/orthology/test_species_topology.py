import io

import numpy as np
import pytest
from Bio import Phylo

from allkin.orthology import trees
from allkin.orthology.single_copies import SingleCopyTrees
from allkin.orthology.species_topology import genome_distances, infer_topology

GENOMES = "ABCDEF"
TRUE = "(((A:1,B:1):{0},C:1):.5,((D:1,E:1):{0},F:1):.5);"
WRONG = [
    f"((({a}:1,C:1):{{0}},{b}:1):.5,(({d}:1,F:1):{{0}},{e}:1):.5);"
    for a, b in ("AB", "BA")
    for d, e in ("DE", "ED")
]


def one_tree(newick):
    tree = Phylo.read(io.StringIO(newick), "newick")
    nodes = list(tree.find_clades())
    parent = np.full(len(nodes), -1)
    for place, node in enumerate(nodes):
        parent[[nodes.index(child) for child in node.clades]] = place
    depth = np.array([tree.distance(node) for node in nodes], float)
    leaves = np.array([[[node.name for node in nodes].index(name) for name in GENOMES]])
    return SingleCopyTrees(parent, depth, leaves, leaves.argsort(axis=1))


def cherries(parent, genome):
    """The pairs of genomes that are neighbours in the unrooted tree."""
    start, stop = trees.leaf_ranges(parent, genome >= 0)
    order = [GENOMES[k] for k in genome[genome >= 0]]
    clades = [set(order[a:b]) for a, b in zip(start, stop, strict=True)]
    sides = clades + [set(GENOMES) - clade for clade in clades]
    return {"".join(sorted(side)) for side in sides if len(side) == 2}


def test_one_gene_gives_its_own_distances():
    distances = genome_distances(one_tree(TRUE.format(0.25)))
    assert distances[0] == pytest.approx([0, 2, 2.25, 3.5, 3.5, 3.25], abs=1e-5)


@pytest.mark.parametrize("wrong", WRONG)
def test_votes_replace_short_branches_but_not_long_ones(wrong):
    evidence = one_tree(TRUE.format(0.05))
    short, long = (genome_distances(one_tree(wrong.format(length))) for length in (0.02, 0.6))
    assert cherries(*infer_topology(evidence, short)) == {"AB", "DE"}
    assert not cherries(*infer_topology(evidence, long)) & {"AB", "DE"}
