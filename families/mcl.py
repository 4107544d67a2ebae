"""Markov clustering of a graph's components, in memory where they fit.

A component's clusters depend on that component alone: its rows start at a block's border, so that
its sums run in the same order wherever it lies, and it stops when it has converged.
"""

from contextlib import suppress

import numpy as np

from allkin.core.arrays import offsets_of, runs_up_to
from allkin.families.blocks import WIDTH
from allkin.families.flow import INFLATION_DIGITS
from allkin.families.flow_matrix import FlowMatrix, MatrixOrder, MemoryMatrix, NoRoom
from allkin.families.graph import AnyGraph, Components, Graph, Integers, point_to_roots
from allkin.families.resources import Resources
from allkin.families.stored_matrix import stored_matrix
from allkin.protocol.host import Host

# mcl's own limits.
CONVERGED = 1e-4
MAX_ROUNDS = 10_000

LEFT = -1  # the label of a node whose component is yet to be clustered
# Small components are clustered in groups of up to this many blocks for each thread.
_GROUP_BLOCKS = 1 << 17


def cluster_in_memory(
    host: Host, graph: Graph, components: Components, inflation: float, room: int
) -> Integers:
    """For each of `components.nodes`, one node that names its cluster.

    That is LEFT where a component's matrices outgrow `room` bytes.
    """
    labels, loops = np.full(len(components.nodes), LEFT), graph.loops()
    starts, sizes = offsets_of(components.sizes), components.sizes
    for run in runs_up_to(sizes * -(-sizes // WIDTH), _GROUP_BLOCKS * host.pool.threads):
        some = slice(starts[run.start], starts[run.stop])
        matrix_order = MatrixOrder.of(graph, components.nodes[some], sizes[run])
        with suppress(NoRoom):
            matrix = MemoryMatrix(host.pool, graph.rows, loops, matrix_order, room)
            labels[some] = _converge(matrix, matrix_order, inflation)
    return labels


def cluster_in_parts(
    graph: AnyGraph, components: Components, inflation: float, resources: Resources
) -> Integers:
    """The same labels, with the matrix on disk and each round cut into calls."""
    matrix_order = MatrixOrder.of(graph, components.nodes, components.sizes)
    with stored_matrix(graph, matrix_order, resources) as matrix:
        return _converge(matrix, matrix_order, inflation)


def _converge(matrix: FlowMatrix, matrix_order: MatrixOrder, inflation: float) -> Integers:
    exponent = round(inflation * 2**INFLATION_DIGITS)
    parents, active, sizes = (
        np.arange(len(matrix_order.copies)),
        matrix_order.rows,
        matrix_order.sizes,
    )
    rounds = 0
    while len(active):
        chaos, rounds = matrix.advance(active[active % WIDTH == 0] // WIDTH, exponent), rounds + 1
        worst = np.maximum.reduceat(chaos, offsets_of(-(-sizes // WIDTH))[:-1])
        done = (worst < CONVERGED) | (rounds == MAX_ROUNDS)
        if done.any():
            leaving = np.repeat(done, sizes)
            matrix.read_clusters(active[leaving], parents)
            active, sizes = active[~leaving], sizes[~done]
    point_to_roots(parents)
    return matrix_order.nodes[matrix_order.rows.searchsorted(parents[matrix_order.rows])]
