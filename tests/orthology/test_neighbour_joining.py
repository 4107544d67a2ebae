import numpy as np
import pytest

from allkin.orthology.neighbour_joining import ALWAYS_SEARCHED, join_neighbours


def path_lengths(parents, lengths):
    count = len(parents) // 2 + 1
    under = np.eye(len(parents), count)
    for node, parent in enumerate(parents[:-1]):
        under[parent] += under[node]
    one_way = (under * lengths[:, None]).T @ (1 - under)
    return one_way + one_way.T


def random_tree(count, random):
    parents, open_nodes = np.full(2 * count - 1, -1), list(range(count))
    for node in range(count, len(parents)):
        for _ in range(2):
            parents[open_nodes.pop(random.integers(len(open_nodes)))] = node
        open_nodes.append(node)
    return parents, random.uniform(0.02, 1, len(parents))


def joined(distances):
    size = 2 * len(distances) - 1
    parents, lengths = np.empty(size, np.int32), np.empty(size, np.float32)
    join_neighbours(distances.astype(np.float32), parents, lengths)
    return parents, lengths


@pytest.mark.parametrize("count", [1, 2, 3, 4, 11, ALWAYS_SEARCHED + 1, 300])
def test_additive_distances_give_their_tree(count):
    distances = path_lengths(*random_tree(count, np.random.default_rng(count)))
    assert path_lengths(*joined(distances)) == pytest.approx(distances, abs=1e-3)


@pytest.mark.parametrize("distance", [0, 1])
def test_equal_distances_give_a_binary_tree(distance):
    parents, lengths = joined(distance * (1 - np.eye(70)))
    assert np.bincount(parents[:-1])[70:].tolist() == [2] * 69
    assert path_lengths(parents, lengths) == pytest.approx(distance * (1 - np.eye(70)), abs=1e-4)
