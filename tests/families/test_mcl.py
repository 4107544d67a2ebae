import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from family_samples import ROOMY, dense_mcl, partition, planted_edges

from allkin.families import flow
from allkin.families.flow_matrix import MatrixOrder, MemoryMatrix
from allkin.families.graph import EDGE, Graph
from allkin.families.mcl import cluster_in_memory, cluster_in_parts
from allkin.families.resources import Resources
from allkin.families.stored_matrix import StoredMatrix, first_columns
from allkin.protocol.host import Host

needs_mcl = pytest.mark.skipif(not shutil.which("mcl"), reason="needs the program mcl")


def clusters_of(edges, inflation, resources=ROOMY, copies=None, in_parts=False):
    nodes = max(edges["first"].max(), edges["second"].max()) + 1
    graph = Graph.from_edges([edges], np.ones(nodes, np.int64) if copies is None else copies)
    components = graph.components()
    if in_parts:
        labels = cluster_in_parts(graph, components, inflation, resources)
    else:
        host = Host(resources.threads, resources.memory)
        labels = cluster_in_memory(host, graph, components, inflation, resources.memory)
    return partition(graph.ids[components.nodes].tolist(), labels)


def real_mcl(edges, inflation):
    text = "".join(f"{one}\t{other}\t{weight:.9g}\n" for one, other, weight in edges.tolist())
    command = ["mcl", "-", "--abc", "-I", str(inflation), "-o", "-"]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return {frozenset(map(int, line.split())) for line in output.splitlines()}


def matrix_of(edges, nodes):
    weights = np.zeros((nodes, nodes))
    weights[edges["first"], edges["second"]] = edges["weight"]
    return weights + weights.T


@pytest.mark.parametrize("inflation", [1.3, 1.5, 2, 3, 4.7])
def test_matches_textbook_mcl(inflation):
    edges = planted_edges(1, nodes=150, groups=12)
    expected = partition(range(150), dense_mcl(matrix_of(edges, 150), inflation))
    assert len(expected) > 3
    assert clusters_of(edges, inflation) == expected


@needs_mcl
@pytest.mark.parametrize("inflation", [1.1, 1.5, 3, 6])
@pytest.mark.parametrize("strays", [20, 900])
def test_matches_the_program_mcl(inflation, strays):
    edges = planted_edges(2, nodes=600, groups=60, strays=strays)
    assert clusters_of(edges, inflation) == real_mcl(edges, inflation)


@needs_mcl
def test_matches_the_program_mcl_where_columns_are_cut_and_recovered():
    edges = planted_edges(3, nodes=2000, groups=200, strays=60_000)
    two_steps = np.linalg.matrix_power(matrix_of(edges, 2000), 2)
    assert (np.count_nonzero(two_steps, axis=0) > 1400).all()
    ours, theirs = clusters_of(edges, 4), real_mcl(edges, 4)
    assert len(theirs) > 100
    assert ours == theirs


def test_a_node_with_copies_acts_as_all_of_them():
    edges = planted_edges(4, nodes=100, groups=10)
    copies = np.random.default_rng(4).choice([1, 1, 2, 9], 100)
    owner = np.repeat(np.arange(100), copies)
    weights = matrix_of(edges, 100)
    expanded = (weights + np.diag(weights.max(axis=0)))[np.ix_(owner, owner)]
    np.fill_diagonal(expanded, 0)
    expected = partition(owner.tolist(), dense_mcl(expanded, 2.5))
    assert clusters_of(edges, 2.5, copies=copies) == expected != clusters_of(edges, 2.5)


def test_a_node_midway_does_not_fuse_two_clusters():
    triangles = [(a + k, b + k, 10) for k in (0, 3) for a, b in ((0, 1), (0, 2), (1, 2))]
    found = clusters_of(np.array([*triangles, (0, 6, 1), (3, 6, 1)], EDGE), 2)
    assert sorted(map(len, found)) == [3, 4]


@pytest.mark.parametrize("size", [2, 16, 17, 1500])
def test_a_clique_of_equal_weights_stays_whole(size):
    first, second = np.triu_indices(size, 1)
    edges = np.ones(len(first), EDGE)
    edges["first"], edges["second"] = first, second
    assert clusters_of(edges, 6) == {frozenset(range(size))}


def test_threads_and_matrices_on_disk_change_no_bit(tmp_path):
    edges = planted_edges(5, nodes=1500, groups=100, strays=1500)

    def outcome(kind, *arguments, **options):
        rounds, advance = [], kind.advance

        def noting(*arguments):
            rounds.append(advance(*arguments))
            return rounds[-1]

        with mock.patch.object(kind, "advance", noting):
            return clusters_of(edges, 2, *arguments, **options), [x.tobytes() for x in rounds]

    expected = outcome(MemoryMatrix)
    assert outcome(MemoryMatrix, Resources(3, 1 << 30)) == expected
    assert outcome(StoredMatrix, Resources(2, 8_000_000, tmp_path), in_parts=True) == expected
    assert not list(tmp_path.iterdir())


def test_a_node_starts_with_no_more_edges_than_mcl_selects():
    edges = np.ones(3000, EDGE)
    edges["first"], edges["second"], edges["weight"] = 0, np.arange(1, 3001), np.arange(1, 3001)
    graph = Graph.from_edges([edges], np.ones(3001, np.int64))
    matrix_order = MatrixOrder.of(graph, np.arange(3001), np.array([3001]))
    _, offsets, blocks = first_columns(
        graph.rows, graph.loops(), matrix_order.row_of, matrix_order.copies
    )
    hub = blocks[: offsets[1]]
    places, lanes = np.nonzero(hub["values"])
    assert sorted(16 * hub["head"][places] + lanes) == [0, *range(3002 - flow.SELECTED, 3001)]


def digest_of_every_round():
    """Clusters would hide a difference in the last bit, so this looks at the matrices."""
    digest, kernel = hashlib.sha256(), flow.advance

    def advance(*arguments):
        kernel(*arguments)
        result = arguments[-2]
        digest.update(result.values[: 16 * result.used[0]])

    with mock.patch("allkin.families.flow.advance", advance):
        clusters_of(planted_edges(6), 2.3)
    return digest.hexdigest()


def test_a_cpu_without_wide_vectors_gives_the_same_bits():
    script = f"import runpy; print(runpy.run_path({__file__!r})['digest_of_every_round']())"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | plain, cwd=Path(__file__).parents[1]
    )
    assert output.decode().strip() == digest_of_every_round() != hashlib.sha256().hexdigest()
