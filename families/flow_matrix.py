"""MCL's matrix in memory, and where a graph's nodes lie in it."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from allkin.core.arrays import offsets_of
from allkin.core.simd import aligned_empty
from allkin.core.thread_pool import ThreadPool
from allkin.families import flow as kernels
from allkin.families.blocks import WIDTH
from allkin.families.flow import Flow, Work
from allkin.families.graph import AnyGraph, Floats, Integers, Rows

BLOCK_BYTES = 4 * WIDTH + 4
WORK_BYTES_PER_ROW = 4 * (2 * WIDTH + 1) + 6
# With fewer blocks than this for each, threads cost more than they save.
BLOCKS_PER_THREAD = 4096


class NoRoom(Exception):
    """A matrix outgrew the memory that it was given."""


class MatrixOrder(NamedTuple):
    """The nodes of some components, as rows and columns. Each component starts a new tile."""

    nodes: Integers
    sizes: Integers  # of the components
    rows: Integers  # of each of `nodes`; they ascend
    row_of: Integers  # by node
    copies: Floats  # by row

    @classmethod
    def of(cls, graph: AnyGraph, nodes: Integers, sizes: Integers) -> MatrixOrder:
        borders = offsets_of(-(-sizes // WIDTH) * WIDTH)
        rows = np.arange(len(nodes)) + np.repeat((borders - offsets_of(sizes))[:-1], sizes)
        row_of, copies = np.empty(len(graph.ids), np.int64), np.ones(borders[-1], np.float32)
        row_of[nodes], copies[rows] = rows, graph.copies[nodes]
        return cls(nodes, sizes, rows, row_of, copies)


class FlowMatrix(Protocol):
    def advance(self, tiles: Integers, exponent: int) -> Floats:
        """Expand and inflate these tiles, and drop the others. Returns each one's chaos."""

    def read_clusters(self, rows: Integers, parents: Integers) -> None:
        """Unite each of these converged rows with its attractors."""


def allocate(height: int, capacity: int) -> Flow:
    """Pages that are never written cost no memory."""
    starts, stops = np.zeros((2, height), np.int64)
    values = aligned_empty(capacity * WIDTH, np.float32)
    return Flow(starts, stops, np.empty(capacity, np.uint32), values, np.zeros(1, np.int64))


class Expansion:
    """Rounds of one matrix, on the idle threads whose working arrays fit in `room` bytes."""

    def __init__(self, pool: ThreadPool, copies: Floats, room: float) -> None:
        self._pool, self._copies = pool, copies
        self._threads = int(min(pool.threads, room // (WORK_BYTES_PER_ROW * len(copies))))
        if not self._threads:
            raise NoRoom
        self.works = {0: Work.allocate(len(copies))}

    def advance(self, flow: Flow, tiles: Integers, exponent: int, result: Flow) -> Floats:
        claimed, chaos = np.zeros(1, np.int64), np.zeros(len(tiles), np.float32)
        result.used[0] = 0

        def share(number: int) -> None:
            if claimed[0] < len(tiles):
                work = self.works.get(number) or Work.allocate(len(self._copies))
                self.works[number] = work
                kernels.advance(flow, tiles, claimed, self._copies, exponent, work, result, chaos)

        self._pool.map(share, range(min(self._threads, flow.used[0] // BLOCKS_PER_THREAD + 1)))
        if result.used[0] > len(result.heads):
            raise NoRoom
        return chaos


class MemoryMatrix:
    """Each of its two generations may take a quarter of `room`, and the threads another."""

    def __init__(
        self, pool: ThreadPool, graph: Rows, loops: Floats, matrix_order: MatrixOrder, room: int
    ) -> None:
        nodes, sizes, _, row_of, self._copies = matrix_order
        self._expansion = Expansion(pool, self._copies, room / 4)
        capacity = min(int(sizes @ -(-sizes // WIDTH)), room // 4 // BLOCK_BYTES)
        self._flow, self._spare = (allocate(len(self._copies), capacity) for _ in range(2))
        work = self._expansion.works[0]
        kernels.begin(graph, nodes, loops, row_of, self._copies, work, self._flow)
        if self._flow.used[0] > capacity:
            raise NoRoom

    def advance(self, tiles: Integers, exponent: int) -> Floats:
        chaos = self._expansion.advance(self._flow, tiles, exponent, self._spare)
        self._flow, self._spare = self._spare, self._flow
        return chaos

    def read_clusters(self, rows: Integers, parents: Integers) -> None:
        kernels.read_clusters(self._flow, rows, self._copies, parents)
