from itertools import combinations

import numpy as np
import pytest

from allkin.families.fusions import part_at_fusions

LENGTHS = {"x": 220, "y": 260, "z": 100}


def families(genes, seed=0, copies=1):
    """A gene is named by its domains, and is a homolog of those that share one."""
    pairs = [(i, j) for i, j in combinations(range(len(genes)), 2) if set(genes[i]) & set(genes[j])]
    edges = np.random.default_rng(seed).permutation(pairs)
    labels = part_at_fusions(
        np.zeros(len(genes), int),
        np.array([sum(map(LENGTHS.get, gene)) for gene in genes]),
        np.full(len(genes), copies),
        (chunk.T for chunk in np.array_split(edges, 3)),
    )
    found = (" ".join(np.array(genes)[labels == label]) for label in np.unique(labels))
    return sorted(found)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("genes", "expected"),
    [
        ("xy x y x y", ["x x", "xy y y"]),
        ("xy xy x y x y x y", ["x x x", "xy xy y y y"]),
        ("xyz x y z x y z", ["x x", "xyz y y", "z z"]),
        ("xy x y", ["xy x y"]),
        ("xy xy x y x y", ["xy xy x y x y"]),
        ("x x x x", ["x x x x"]),
    ],
)
def test_only_genes_that_are_commonly_separate_are_parted(genes, expected, seed):
    assert families(genes.split(), seed) == expected


def test_identical_copies_count():
    assert families(["xy", "x", "y"], copies=[1, 2, 2]) == ["x", "xy y"]


def test_an_intermediate_homolog_is_no_fused_gene():
    first, second = np.array([[0, 2, 4, 4], [1, 3, 0, 2]])
    lengths = np.array([200, 200, 210, 210, 230])
    labels = part_at_fusions(np.full(5, 7), lengths, np.ones(5, int), [(first, second)])
    assert labels.tolist() == [0] * 5


def test_clusters_keep_their_members_and_stay_apart():
    edges = [(np.array([0, 1]), np.array([1, 2]))]
    labels = part_at_fusions(np.array([5, 9, 9, 5]), np.array([4, 3, 2, 1]), np.ones(4, int), edges)
    assert labels.tolist() == [3, 2, 2, 3]
