"""MCL's matrix on disk, expanded by runs of columns as in HipMCL (Azad et al., 2018).

A call is given a run of tiles and the columns that their flow passes through. It numbers its rows
anew but keeps each block whole, so it does the arithmetic of a matrix in memory, bit for bit.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import expand, offsets_of, runs_up_to
from allkin.core.jit import kernel
from allkin.families import flow as kernels
from allkin.families.blocks import WIDTH
from allkin.families.flow import Flow, Work
from allkin.families.flow_matrix import BLOCK_BYTES, Expansion, MatrixOrder, NoRoom, allocate
from allkin.families.graph import AnyGraph, Floats, Integers, Rows
from allkin.families.resources import Resources
from allkin.families.row_file import RowFile
from allkin.protocol.calls import HOST, Call, Shared, task_function
from allkin.protocol.host import Host

BLOCK = np.dtype([("head", "<u4"), ("values", "<f4", (WIDTH,))])
# Of a call's room, its columns may take one part as they are sent and one as they are used, its
# result likewise, and its threads two.
_PARTS = 7


class Columns(NamedTuple):
    """Column `numbers[k]` has the blocks `offsets[k]` to `offsets[k + 1] - 1`."""

    numbers: Integers
    offsets: Integers
    blocks: NDArray[np.void]


@contextmanager
def stored_matrix(
    graph: AnyGraph, matrix_order: MatrixOrder, resources: Resources
) -> Iterator[StoredMatrix]:
    height, folder = len(matrix_order.copies), resources.scratch
    with RowFile(BLOCK, height, folder) as one, RowFile(BLOCK, height, folder) as other:
        shared = Shared(graph.loops()), Shared(matrix_order.row_of), Shared(matrix_order.copies)
        limit = max(resources.room // _PARTS // BLOCK_BYTES, 1)
        runs = runs_up_to(graph.degrees()[matrix_order.nodes] + 1, limit)
        bands = (graph.rows_of(matrix_order.nodes[run]) for run in runs)
        calls = (Call(first_columns, rows, *shared, cost=len(rows.weights)) for rows in bands)
        for columns in resources.map(calls):
            one.write(*columns)
        yield StoredMatrix(one, other, shared[-1], limit, resources)


class StoredMatrix:
    """`limit` is the number of blocks that a call is given, unless it has only one tile."""

    def __init__(
        self, file: RowFile, spare: RowFile, copies: Shared, limit: int, resources: Resources
    ) -> None:
        self._file, self._spare, self._copies = file, spare, copies
        self._limit, self._resources = limit, resources
        self._step = limit // 8  # the blocks in a call's own columns; it follows what has fitted

    def advance(self, tiles: Integers, exponent: int) -> Floats:
        self._spare.clear()
        chaos = np.zeros(len(self._file.lengths) // WIDTH, np.float32)
        left = tiles
        while len(left):
            drawn, refused = deque[Integers](), [left[:0]]
            for outcome in self._resources.map(self._calls(left, exponent, drawn)):
                some = drawn.popleft()
                if outcome is None:
                    self._step = min(self._step, self._sizes(some).sum() // 2)
                    refused.append(some)
                else:
                    columns, chaos[some] = outcome
                    self._spare.write(*columns)
            left = np.concatenate(refused)
        self._file, self._spare = self._spare, self._file
        return chaos[tiles]

    def _sizes(self, tiles: Integers) -> Integers:
        return self._file.lengths.reshape(-1, WIDTH)[tiles].sum(axis=1)

    def _calls(self, tiles: Integers, exponent: int, drawn: deque[Integers]) -> Iterator[Call]:
        totals, start = offsets_of(self._sizes(tiles)), 0
        while start < len(tiles):
            stop = max(int(totals.searchsorted(totals[start] + self._step, "right")) - 1, start + 1)
            numbers = _columns_in(tiles[start:stop])
            needed = np.zeros(len(self._file.lengths), np.bool_)
            needed[numbers] = True
            _mark_rows(self._file.read(numbers)[1], needed)
            numbers = np.flatnonzero(needed)
            size, own = int(self._file.lengths[numbers].sum()), int(totals[stop] - totals[start])
            if size > self._limit and stop - start > 1:
                self._step = own * 2 // 3
                continue
            if size < self._limit // 2:
                self._step = max(self._step, min(own * 5 // 4 + 1, self._limit // 2))
            drawn.append(tiles[start:stop])
            room = self._limit if stop - start > 1 else None
            yield Call(
                next_columns,
                *(HOST, Columns(numbers, *self._file.read(numbers)), tiles[start:stop]),
                *(self._copies, exponent, room),
                cost=own,
            )
            start = stop

    def read_clusters(self, rows: Integers, parents: Integers) -> None:
        for run in runs_up_to(self._file.lengths[rows], self._limit):
            offsets, blocks = self._file.read(rows[run])
            flow = _as_flow(rows[run], offsets, blocks["head"], blocks, len(parents))
            kernels.read_clusters(flow, rows[run], self._copies.value, parents)


@task_function
def first_columns(rows: Rows, loops: Floats, row_of: Integers, copies: Floats) -> Columns:
    flow = allocate(len(copies), len(rows.weights) + len(rows.nodes))
    work = Work.allocate(len(copies), columns=1)
    kernels.begin(rows, np.arange(len(rows.nodes)), loops, row_of, copies, work, flow)
    numbers = row_of[rows.nodes]
    return _as_columns(flow, numbers, numbers, np.arange(len(copies) // WIDTH))


@task_function
def next_columns(
    host: Host, columns: Columns, tiles: Integers, copies: Floats, exponent: int, limit: int | None
) -> tuple[Columns, Floats] | None:
    """The tiles' columns a round later, with their chaos. None if they take over `limit` blocks."""
    numbers, offsets, blocks = columns
    present = np.zeros(len(copies) // WIDTH, np.bool_)
    present[blocks["head"]] = present[numbers // WIDTH] = True
    heads, place = np.flatnonzero(present), np.cumsum(present) - 1
    height, local = WIDTH * len(heads), WIDTH * place[numbers // WIDTH] + numbers % WIDTH
    flow = _as_flow(local, offsets, place[blocks["head"]], blocks, height)
    result = allocate(height, limit or WIDTH * len(heads))
    try:
        room = 2 * BLOCK_BYTES * limit if limit else sys.maxsize
        expansion = Expansion(host.pool, copies[_columns_in(heads)], room)
        chaos = expansion.advance(flow, place[tiles], exponent, result)
    except NoRoom:
        return None
    return _as_columns(result, _columns_in(place[tiles]), _columns_in(tiles), heads), chaos


def _columns_in(tiles: Integers) -> Integers:
    return (WIDTH * tiles[:, None] + np.arange(WIDTH)).ravel()


def _as_flow(
    numbers: Integers, offsets: Integers, heads: NDArray[Any], blocks: NDArray[np.void], height: int
) -> Flow:
    flow = allocate(height, len(blocks))
    flow.starts[numbers], flow.stops[numbers], flow.used[0] = offsets[:-1], offsets[1:], len(blocks)
    flow.heads[:], flow.values.reshape(-1, WIDTH)[:] = heads, blocks["values"]
    return flow


def _as_columns(flow: Flow, local: Integers, numbers: Integers, heads: Integers) -> Columns:
    """The flow's columns `local`, under these `numbers`. Its head k stands for `heads[k]`."""
    sizes = flow.stops[local] - flow.starts[local]
    blocks = np.empty(sizes.sum(), BLOCK)
    _copy_blocks(flow, expand(flow.starts[local], sizes)[1], heads, blocks)
    return Columns(numbers, offsets_of(sizes), blocks)


@kernel
def _copy_blocks(flow: Flow, places: Any, heads: Any, blocks: Any) -> None:
    for k, place in enumerate(places):
        blocks[k].head, values = heads[flow.heads[place]], blocks[k].values
        for lane in range(WIDTH):
            values[lane] = flow.values[WIDTH * place + lane]


@kernel
def _mark_rows(blocks: Any, marks: Any) -> None:
    for block in blocks:
        first, values = WIDTH * np.int64(block.head), block.values
        for lane in range(WIDTH):
            marks[first + lane] |= values[lane] > 0
