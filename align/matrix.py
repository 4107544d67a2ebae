"""Smith-Waterman with traceback for one pair, with a different distance in each of 16 lanes.

Rows are the residues of the first sequence and columns those of the second, both from 1. Only a
region of the matrix is computed: columns `low[row]` to `high[row] - 1` of the rows in `rows`,
where neither bound falls from one row to the next. Cells outside it score 0.

The traceback works from stored scores alone. A region too large to store is cut into blocks of
rows, and a block is computed again from the nearest checkpoint when the traceback reaches it.
Checkpoints are kept at halving distances, so they take logarithmic memory.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.jit import helper
from allkin.align.scoring import LETTERS
from allkin.align.simd import (
    aligned_empty,
    greatest,
    load,
    maximum,
    pointer,
    splat,
    store,
    where_above,
)
from allkin.align.tables import LANES, Tables

STORED_CELLS = 1 << 19
OVERFLOW = 1 << 30  # a score passes this long before it wraps round

# Entries of Matrix.status
_BLOCKS, _RESIDENT, _DEPTH = range(3)
# Entries of Matrix.cursors
_ROW, _COLUMN, _GAP_END = range(3)


class Matrix(NamedTuple):
    """Working memory, reused from pair to pair."""

    rows: NDArray[np.int64]  # the region's first row, and the row after its last
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    best: NDArray[np.int32]  # [lane]: the best score
    best_rows: NDArray[np.int32]  # [lane]: the first row that reaches it
    segments: NDArray[np.int32]  # [lane, k, (row, column, length)]: gapless runs, last first
    segment_counts: NDArray[np.int64]  # [lane]
    cells: NDArray[np.int32]  # [base[row] + column, lane], for the resident block and one row above
    base: NDArray[np.int64]
    down: NDArray[np.int32]  # [column, lane]: the best score that ends in a vertical gap
    block_rows: NDArray[np.int64]  # [block]: its first row
    checkpoints: NDArray[np.int32]  # [depth, (cells, down), column, lane], above a block
    checkpoint_blocks: NDArray[np.int64]  # [depth]
    cursors: NDArray[np.int64]  # [lane]: where the traceback stands
    status: NDArray[np.int64]

    @classmethod
    def allocate(cls, rows: int, columns: int, stored_cells: int = STORED_CELLS) -> Matrix:
        width, depths = columns + 2, rows.bit_length() + 3
        cells = max(min(stored_cells, (rows + 1) * width), 2 * width)
        return cls(
            np.zeros(2, np.int64),
            np.empty(rows + 2, np.int64),
            np.empty(rows + 2, np.int64),
            aligned_empty(LANES, np.int32),
            aligned_empty(LANES, np.int32),
            np.empty((LANES, rows + 1, 3), np.int32),
            np.zeros(LANES, np.int64),
            aligned_empty(cells * LANES, np.int32),
            np.empty(rows + 2, np.int64),
            aligned_empty(width * LANES, np.int32),
            np.empty(rows + 2, np.int64),
            aligned_empty(depths * 2 * width * LANES, np.int32).reshape(depths, 2, -1),
            np.empty(depths, np.int64),
            np.empty((LANES, 3), np.int64),
            np.zeros(3, np.int64),
        )


@helper
def _stored_columns(low: Any, high: Any, row: int) -> tuple[int, int]:
    """A row is stored with the zeros outside the region that the next row reads."""
    return low[row] - 1, max(high[row], high[row + 1] - 1)


@helper
def _cut_blocks(matrix: Matrix) -> int:
    """Close the region's bounds, cut it into blocks that fit, and return its number of cells."""
    low, high = pointer(matrix.low, 0), pointer(matrix.high, 0)
    top, bottom = matrix.rows[0], matrix.rows[1]
    high[bottom] = 0
    low[top - 1] = high[top - 1] = low[top]
    capacity = len(matrix.cells) // LANES
    blocks, used, above, total = 0, capacity, 0, 0
    for row in range(top - 1, bottom):
        start, stop = _stored_columns(low, high, row)
        if row >= top and used + stop - start > capacity:
            matrix.block_rows[blocks] = row
            blocks, used = blocks + 1, above
        above = stop - start
        used, total = used + above, total + high[row] - low[row]
    matrix.block_rows[blocks] = bottom
    matrix.status[_BLOCKS] = blocks
    return total


@helper
def _sweep(matrix: Matrix, tables: Tables, lane_set: int, a: Any, b: Any, block: int) -> None:
    """Compute a block's rows. The row above it and `down` are in place."""
    low, high, base = pointer(matrix.low, 0), pointer(matrix.high, 0), pointer(matrix.base, 0)
    zero, extension = splat(np.int32(0), LANES), splat(np.int32(tables.extension), LANES)
    opening = load(tables.openings, lane_set * LANES, LANES)
    best, best_rows = load(matrix.best, 0, LANES), load(matrix.best_rows, 0, LANES)
    letters, down = pointer(b, -1), pointer(matrix.down, 0)
    top = matrix.block_rows[block]
    used = base[top - 1] + _stored_columns(low, high, top - 1)[1]
    for row in range(top, matrix.block_rows[block + 1]):
        start, stop = _stored_columns(low, high, row)
        base[row] = used - start
        used += stop - start
        above = pointer(matrix.cells, (base[row - 1] - 1) * LANES)
        cells = pointer(matrix.cells, base[row] * LANES)
        gains = pointer(tables.scores, (lane_set * LETTERS + a[row - 1]) * LETTERS * LANES)
        for column in range(high[row - 1], high[row]):
            store(down, column * LANES, zero)
        store(cells, start * LANES, zero)
        across = row_best = zero
        for column in range(low[row], high[row]):
            at = column * LANES
            vertical = load(down, at, LANES)
            matched = load(above, at, LANES) + load(gains, letters[column] * LANES, LANES)
            row_best = maximum(row_best, matched)
            # Opening from `score` without `across` keeps the chain along the row short. It omits
            # a vertical gap straight after a horizontal one, which scores as the reverse order.
            score = maximum(maximum(matched, zero), vertical)
            store(cells, at, maximum(score, across))
            opened = score + opening
            across = maximum(across + extension, opened)
            store(down, at, maximum(vertical + extension, opened))
        for column in range(high[row], stop):
            store(cells, column * LANES, zero)
        best_rows = where_above(row_best, best, splat(np.int32(row), LANES), best_rows)
        best = maximum(best, row_best)
    store(matrix.best, 0, best)
    store(matrix.best_rows, 0, best_rows)


@helper
def _copy_columns(source: Any, target: Any, start: int, stop: int) -> None:
    for column in range(start, stop):
        store(target, column * LANES, load(source, column * LANES, LANES))


@helper
def _make_resident(
    matrix: Matrix, tables: Tables, lane_set: int, a: Any, b: Any, target: int
) -> None:
    """Bring a block into `cells`, unless a score overflows on the way."""
    depth = matrix.status[_DEPTH]
    while matrix.checkpoint_blocks[depth] > target:
        depth -= 1
    block, slot = matrix.checkpoint_blocks[depth], depth
    pitch, down = matrix.checkpoints.shape[2], pointer(matrix.down, 0)
    while matrix.status[_RESIDENT] != target and not overflowed(matrix):
        row = matrix.block_rows[block] - 1
        start, stop = _stored_columns(matrix.low, matrix.high, row)
        saved = pointer(matrix.checkpoints, 2 * slot * pitch)
        if block > matrix.checkpoint_blocks[depth]:
            _copy_columns(pointer(matrix.cells, matrix.base[row] * LANES), saved, start, stop)
            _copy_columns(down, pointer(saved, pitch), start, stop)
            if block == (matrix.checkpoint_blocks[depth] + target + 1) // 2:
                depth += 1
                matrix.checkpoint_blocks[depth] = block
        matrix.base[row] = -start
        _copy_columns(saved, pointer(matrix.cells, -start * LANES), start, stop)
        _copy_columns(pointer(saved, pitch), down, start, stop)
        _sweep(matrix, tables, lane_set, a, b, block)
        matrix.status[_RESIDENT] = block
        block, slot = block + 1, depth + 1
    matrix.status[_DEPTH] = depth


@helper
def overflowed(matrix: Matrix) -> bool:
    return greatest(load(matrix.best, 0, LANES)) >= OVERFLOW


@helper
def fill(matrix: Matrix, tables: Tables, lane_set: int, a: Any, b: Any) -> int:
    """Find each lane's best score in the region. Returns the region's number of cells."""
    cells = _cut_blocks(matrix)
    zero = splat(np.int32(0), LANES)
    store(matrix.best, 0, zero)
    store(matrix.best_rows, 0, zero)
    start, stop = _stored_columns(matrix.low, matrix.high, matrix.rows[0] - 1)
    for column in range(start, stop):
        store(matrix.checkpoints, column * LANES, zero)
    matrix.checkpoint_blocks[0], matrix.status[_DEPTH], matrix.status[_RESIDENT] = 0, 0, -1
    _make_resident(matrix, tables, lane_set, a, b, matrix.status[_BLOCKS] - 1)
    return cells


@helper
def _trace_block(
    matrix: Matrix, tables: Tables, lane_set: int, a: Any, b: Any, lane: int, top: int
) -> None:
    """Follow one lane's path up to row `top`. A match goes before a horizontal gap before a
    vertical one, and a short gap before a long one. The cursor's row is 0 once the path ends.
    """
    cells, base = pointer(matrix.cells, lane), pointer(matrix.base, 0)
    gains = pointer(tables.scores, lane_set * LETTERS * LETTERS * LANES + lane)
    first, second = pointer(a, -1), pointer(b, -1)
    opening, extension = tables.openings[lane_set, lane], tables.extension
    cursor, count = pointer(matrix.cursors, lane * 3), matrix.segment_counts[lane]
    segments = pointer(matrix.segments, lane * matrix.segments.shape[1] * 3)
    row, column, gap_end = cursor[_ROW], cursor[_COLUMN], cursor[_GAP_END]
    if column == 0:
        column = matrix.low[row]
        while cells[(base[row] + column) * LANES] != matrix.best[lane]:
            column += 1
    while row >= top:
        score = cells[(base[row] + column) * LANES]
        if gap_end and score + opening != gap_end:
            row, gap_end = row - 1, gap_end - extension
            continue
        last_row, gap_end = row, 0
        while score > 0 and row >= top:
            before = cells[(base[row - 1] + column - 1) * LANES]
            if before + gains[(first[row] * LETTERS + second[column]) * LANES] != score:
                break
            row, column, score = row - 1, column - 1, before
        if row < last_row:
            length, at = last_row - row, 3 * (count - 1)
            if count and segments[at] == last_row + 1 and segments[at + 1] == column + length + 1:
                length += segments[at + 2]  # one run, cut by a block's border
            else:
                count, at = count + 1, at + 3
            segments[at], segments[at + 1], segments[at + 2] = row + 1, column + 1, length
        if score == 0:
            row = 0
        elif row >= top:
            left, needed = column - 1, score - opening
            while left >= matrix.low[row] and cells[(base[row] + left) * LANES] != needed:
                left, needed = left - 1, needed - extension
            if left >= matrix.low[row]:
                column = left
            else:
                row, gap_end = row - 1, score
    cursor[_ROW], cursor[_COLUMN], cursor[_GAP_END] = row, column, gap_end
    matrix.segment_counts[lane] = count


@helper
def trace(matrix: Matrix, tables: Tables, lane_set: int, a: Any, b: Any, lanes: int) -> None:
    """Set `segments` for each lane in the mask, from the first cell that has its best score."""
    for lane in range(LANES):
        if lanes >> lane & 1:
            matrix.cursors[lane, _ROW] = matrix.best_rows[lane]
            matrix.cursors[lane, _COLUMN] = matrix.cursors[lane, _GAP_END] = 0
            matrix.segment_counts[lane] = 0
    for block in range(matrix.status[_BLOCKS] - 1, -1, -1):
        top = matrix.block_rows[block]
        for lane in range(LANES):
            if lanes >> lane & 1 and matrix.cursors[lane, _ROW] >= top:
                _make_resident(matrix, tables, lane_set, a, b, block)
                _trace_block(matrix, tables, lane_set, a, b, lane, top)
