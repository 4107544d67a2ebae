"""Markov clustering of a graph's components, on threads and within a memory limit."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import offsets_of
from allkin.core.scratch import mapped_array
from allkin.core.simd import aligned_empty
from allkin.families.blocks import WIDTH
from allkin.families.flow import INFLATION_DIGITS, Flow, Work, advance, begin, read_clusters
from allkin.families.graph import Components, Graph

# mcl's own limits.
CONVERGED = 1e-4
MAX_ROUNDS = 10_000

BLOCK_BYTES = 4 * WIDTH + 4
# With fewer blocks than this for each, threads cost more than they save.
BLOCKS_PER_THREAD = 4096


@dataclass(frozen=True)
class Resources:
    """`memory` is in bytes. What does not fit goes to temporary files in `scratch`."""

    threads: int
    memory: int
    scratch: Path | None = None


def cluster(
    graph: Graph, components: Components, inflation: float, resources: Resources
) -> NDArray[np.int64]:
    """For each of `components.nodes`, one node that names its cluster.

    A component's clusters depend on that component alone: its rows start at a block's border, so
    that its sums run in the same order wherever it lies, and it stops when it has converged.
    """
    sizes = components.sizes
    borders = offsets_of(-(-sizes // WIDTH) * WIDTH)
    height = int(borders[-1])
    rows = np.arange(len(components.nodes)) + np.repeat((borders - offsets_of(sizes))[:-1], sizes)
    row_of, node_of = np.zeros(len(graph.copies), np.int64), np.zeros(height, np.int64)
    row_of[components.nodes], node_of[rows] = rows, components.nodes
    copies = np.ones(height, np.float32)
    copies[rows] = graph.copies[components.nodes]
    exponent = round(inflation * 2**INFLATION_DIGITS)

    # Pages that are never written cost no memory, so the matrices start as large as they may be.
    capacity = min(int(sizes @ (np.diff(borders) // WIDTH)), _blocks_in_memory(resources))
    flow, result = (_allocate(height, capacity, resources) for _ in range(2))
    works = [Work.allocate(height) for _ in range(resources.threads)]
    edges = graph.offsets, graph.neighbours, graph.weights, graph.loops()
    while True:
        begin(*edges, components.nodes, row_of, copies, works[0], flow)
        if flow.used[0] <= len(flow.heads):
            break
        flow = _allocate(height, int(flow.used[0]), resources)

    parents, active, rounds = np.arange(height), rows, 0
    with ThreadPoolExecutor(resources.threads) as pool:
        while len(active):
            result.used[0] = 0
            tiles = active[active % WIDTH == 0] // WIDTH
            claimed, chaos = np.zeros(1, np.int64), np.zeros(len(tiles), np.float32)
            others = [
                pool.submit(advance, flow, tiles, claimed, copies, exponent, work, result, chaos)
                for work in works[1 : flow.used[0] // BLOCKS_PER_THREAD]
            ]
            advance(flow, tiles, claimed, copies, exponent, works[0], result, chaos)
            for other in others:
                other.result()
            if result.used[0] > len(result.heads):
                result = _allocate(height, 2 * int(result.used[0]), resources)
                continue
            flow, result, rounds = result, flow, rounds + 1
            worst = np.maximum.reduceat(chaos, offsets_of(-(-sizes // WIDTH))[:-1])
            done = (worst < CONVERGED) | (rounds == MAX_ROUNDS)
            leaving = np.repeat(done, sizes)
            read_clusters(flow, active[leaving], copies, parents)
            active, sizes = active[~leaving], sizes[~done]
    return node_of[parents[rows]]


def _blocks_in_memory(resources: Resources) -> int:
    """Each of the two matrices may take a quarter of the memory."""
    return resources.memory // 4 // BLOCK_BYTES


def _allocate(height: int, capacity: int, resources: Resources) -> Flow:
    if capacity <= _blocks_in_memory(resources):
        space = aligned_empty(capacity * (WIDTH + 1), np.float32)
    else:
        space = mapped_array(capacity * (WIDTH + 1), np.float32, resources.scratch)
    values, heads = space[: capacity * WIDTH], space[capacity * WIDTH :][:capacity]
    starts, stops = np.zeros((2, height), np.int64)
    return Flow(starts, stops, heads.view(np.uint32), values, np.zeros(1, np.int64))
