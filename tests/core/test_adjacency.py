import numpy as np
import pytest

from allkin.core.adjacency import Adjacency


@pytest.mark.parametrize("in_memory", [0, 1000])
def test_each_node_has_its_targets_in_the_order_given(tmp_path, monkeypatch, in_memory):
    monkeypatch.setattr("allkin.core.adjacency._PIECE", 7)
    monkeypatch.setattr("allkin.core.scratch.IN_MEMORY_ENTRIES", in_memory)
    sources, targets = np.random.default_rng(0).integers(20, size=(2, 100))
    chunks = [(sources[part], targets[part]) for part in (np.s_[:30], np.s_[:0], np.s_[30:])]
    links = Adjacency.gather(lambda: chunks, 22, scratch=tmp_path)
    expected = [targets[sources == node].tolist() for node in range(22)]
    assert [links.targets_of(node).tolist() for node in range(22)] == expected
    positions, joined = links.join(np.array([5, 21, 3]))
    assert joined.tolist() == expected[5] + expected[3]
    assert positions.tolist() == [0] * len(expected[5]) + [2] * len(expected[3])


def test_targets_past_32_bits_stay_whole():
    links = Adjacency.of(np.array([1, 0]), np.array([2**33, 2**31]), 2)
    assert links.targets.tolist() == [2**31, 2**33]
