"""Gene trees are given in Newick, with leaves such as A1 for a gene of genome A."""

import io
from itertools import combinations
from string import ascii_uppercase

import numpy as np
import pytest
from Bio import Phylo

from allkin.orthology import trees
from allkin.orthology.clades import Clades
from allkin.orthology.gene_tree import DUPLICATION, RELATIONS, GeneTree
from allkin.orthology.given_tree import given_tree
from allkin.orthology.reconciliation import reconciled_trees
from allkin.orthology.rooting import UnrootedTrees
from allkin.orthology.unrooted import SCORE, unrooted_trees

SPECIES = "(((A,B),C),((D,E),F));"
LEFT = "((A{0}:.2,B{0}:.2):.1,C{0}:.3):.1"
RIGHT = "((D{0}:.2,E{0}:.2):.1,F{0}:.3):.1"
WHOLE = f"({LEFT},{RIGHT})"


def reconcile(distances, copies, species=SPECIES):
    """`copies` has the genomes of each sequence's proteins. NaN is a missing distance."""
    first, second = np.nonzero(np.triu(~np.isnan(distances), 1))
    scores = np.rec.fromarrays(
        [first, second, 1000 * np.exp(-distances[first, second])], dtype=SCORE
    )
    count = len(copies)
    branches = unrooted_trees(np.array([count]), np.arange(count), np.full(count, 1000.0), scores)
    tree = given_tree(species, sorted(filter(str.isalpha, species)))
    start, stop = trees.leaf_ranges(tree.parent, tree.genome >= 0)
    height = np.where(stop - start > 1, 0.1 * np.minimum(stop - start, 4), 0)
    clades = Clades.of(tree.parent, height[tree.parent] - height)
    leaves = np.array([tree.genome.tolist().index(k) for each in copies for k in each])
    counts = np.array([len(each) for each in copies] + [0] * (count - 1))
    proteins = np.arange(len(leaves), dtype=np.int32)
    unrooted = UnrootedTrees(branches, counts, proteins, leaves, np.full(len(leaves), 1000.0))
    return GeneTree(reconciled_trees(unrooted, clades)), clades


def solve(newick, missing=(), species=SPECIES):
    """The groups at the root, and the relation of each pair of orthologs."""
    tree = Phylo.read(io.StringIO(newick), "newick")
    names = sorted(leaf.name for leaf in tree.get_terminals())
    distances = np.array(
        [[np.nan if {a, b} in missing else tree.distance(a, b) for b in names] for a in names]
    )
    genes, _ = reconcile(distances, [[ord(name[0]) - ord("A")] for name in names], species)
    tops = genes.ancestral_genes(0)[genes.leaves]
    members = np.array(names)[genes.protein[genes.leaves]]
    groups = sorted(" ".join(sorted(members[tops == top])) for top in set(tops))
    rows = genes.orthologs(genes.leaves).tolist()
    return groups, {(names[a], names[b]): RELATIONS[relation] for a, b, relation in rows}


ONE, TWO = "A1 B1 C1 D1 E1 F1", "A2 B2 C2 D2 E2 F2"


def test_a_duplication_before_the_root_makes_two_orthogroups():
    groups, pairs = solve(f"({WHOLE.format(1)}:.2,{WHOLE.format(2)}:.2);")
    assert groups == [ONE, TWO]
    assert list(pairs.values()) == ["1:1"] * 60


def test_a_duplication_in_a_clade_makes_co_orthologs():
    groups, pairs = solve(f"(({LEFT.format(1)},{LEFT.format(2)}):.05,{RIGHT.format(1)});")
    assert len(groups) == 1
    assert [
        pairs.get(pair) for pair in (("A1", "B1"), ("A1", "B2"), ("A2", "D1"), ("D1", "A2"))
    ] == [*("1:1", None, "n:1", "1:n")]


def test_an_old_copy_that_one_side_has_lost_stays_apart():
    assert solve(f"({WHOLE.format(1)}:.4,({LEFT.format(2)}):.4);")[0] == [ONE, "A2 B2 C2"]


def test_a_large_clades_copies_are_one_orthogroup_beside_a_single_outgroup():
    clade = ascii_uppercase[:16]
    one, two = (",".join(f"{genome}{k}:.38" for genome in clade) for k in "12")
    groups, _ = solve(f"(({one}):.02,({two}):.02);", species=f"(({','.join(clade)}),Q);")
    assert len(groups) == 1


def test_fast_copies_that_hardly_make_pairs_are_two_orthogroups():
    one, two = (f"((A{k}:.65,B{k}:.65):.3,C{k}:.95):.1" for k in "12")
    assert solve(f"({one},{two});")[0] == ["A1 B1 C1", "A2 B2 C2"]


def test_a_misplaced_leaf_makes_no_duplication():
    groups, pairs = solve(f"(((B1:.3,C1:.3):.1,{RIGHT.format(1)}):.05,A1:.9);")
    assert groups == [ONE]
    assert len(pairs) == 30


def test_a_transferred_copy_leaves_the_other_pairs_alone():
    groups, pairs = solve(f"((((A1:.15,D2:.15):.05,B1:.2):.1,C1:.3):.1,{RIGHT.format(1)});")
    assert len(groups) == 1
    assert set(combinations(ONE.split(), 2)) <= pairs.keys()


def test_fragments_with_no_distance_between_them_stay_in_their_group():
    split = WHOLE.format(1).replace("A1:.2", "(A1:.35,A3:.35):.2")
    groups, _ = solve(f"({split}:.3,{WHOLE.format(2)}:.3);", [{"A1", "A3"}, {"A3", "F2"}])
    assert groups == ["A1 A3 B1 C1 D1 E1 F1", TWO]


def test_a_polytomy_is_one_speciation():
    groups, pairs = solve(f"({WHOLE.format(1)}:.2,{WHOLE.format(2)}:.2);", species="(A,B,C,D,E,F);")
    assert groups == [ONE, TWO]
    assert len(pairs) == 60


def test_thousands_of_identical_copies_are_in_paralogs():
    genes, clades = reconcile(np.zeros((1, 1)), [[0] * 3000 + [4] * 2000])
    assert genes.count_orthologs() == 6_000_000
    assert sorted(genes.count_duplications(len(clades.parent)))[-3:] == [0, 1999, 2999]


@pytest.mark.parametrize("seed", range(30))
def test_any_distances_give_a_consistent_history(seed):
    random = np.random.default_rng(seed)
    points = random.random((random.integers(1, 40), 3))
    distances = np.abs(points[:, None] - points).sum(axis=2)
    distances[random.random(distances.shape) < 0.2] = np.nan
    copies = [random.integers(6, size=random.integers(1, 4)).tolist() for _ in points]
    genes, clades = reconcile(distances, copies, [SPECIES, "((A,B,C),D,(E,F));"][seed % 2])

    genome = np.concatenate(copies)
    leaf_of = dict(zip(genes.protein[genes.leaves].tolist(), genes.leaves.tolist(), strict=True))
    assert sorted(genes.protein[genes.leaves]) == list(range(len(genome)))
    assert (genes.length >= 0).all()
    above = genes.level[genes.parent[1:]]
    assert ((above <= genes.level[1:]) & (genes.level[1:] < clades.stop[above])).all()

    paths = {protein: set(genes.path(leaf)) for protein, leaf in leaf_of.items()}
    pairs = {
        (a, b)
        for a in paths
        for b in paths
        if a != b and genes.event[max(paths[a] & paths[b])] != DUPLICATION
    }
    assert all(genome[a] != genome[b] for a, b in pairs)
    assert 2 * genes.count_orthologs() == len(pairs)

    def is_many(a, b):
        return sum((other, b) in pairs for other in np.flatnonzero(genome == genome[a])) > 1

    expected = {(a, b, 2 * is_many(a, b) + is_many(b, a)) for a, b in pairs}
    assert set(genes.orthologs(genes.leaves).tolist()) == expected
