"""Traceback through a filled Matrix, from its stored scores alone.

A path ends at the first cell with the best score. On the way back a match goes before a horizontal
gap before a vertical one, and a short gap before a long one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.matrix import BLOCKS, DIAGONAL, HEIGHT, Matrix, make_resident, zero_of
from allkin.align.region import BAND, BASE, FIELDS, HIGH, LOW, NUMBER, USED_HIGH, USED_LOW, band_of
from allkin.align.scoring import LETTERS
from allkin.align.tables import LANES, ScoreTables
from allkin.core.jit import helper
from allkin.core.simd import pointer

# A cursor is where a traceback stands. In a vertical gap, `gap_end` is the score that a gap opened
# here must give. `run` counts the matches since the last gap. A whole path's piece is -1.
_PIECE, _ROW, _COLUMN, _GAP_END, _RUN = range(5)


class Paths(NamedTuple):
    segments: NDArray[np.int32]  # [lane, k, (row, column, length)]: gapless runs, last first
    counts: NDArray[np.int64]  # [lane]
    cursors: NDArray[np.int64]  # [lane, field]

    @classmethod
    def allocate(cls, rows: int) -> Paths:
        return cls(
            np.empty((LANES, rows + 1, 3), np.int32),
            np.zeros(LANES, np.int64),
            np.empty((LANES, 5), np.int64),
        )


@helper
def _score(cells: Any, piece: Any, row: int, column: int) -> int:
    return cells[(piece[BASE] + column * HEIGHT + row - piece[NUMBER] * BAND) * LANES]


@helper
def _find_end(cells: Any, piece: Any, best: int) -> tuple[int, int]:
    for column in range(piece[LOW], piece[HIGH]):
        for row in range(piece[NUMBER] * BAND + 1, (piece[NUMBER] + 1) * BAND + 1):
            if _score(cells, piece, row, column) == best:
                return row, column
    return 0, 0


@helper
def _gap_start(
    cells: Any, pieces: Any, k: int, row: int, column: int, needed: int, extension: int
) -> int:
    """The column from which a horizontal gap leads to this cell's score, or 0."""
    while k >= 0 and pieces[k * FIELDS + NUMBER] == band_of(row):
        piece = pointer(pieces, k * FIELDS)
        for left in range(min(column, piece[HIGH]) - 1, piece[LOW] - 1, -1):
            if _score(cells, piece, row, left) + (column - left - 1) * extension == needed:
                return left
        k -= 1
    return 0


@helper
def _trace_block(
    matrix: Matrix,
    paths: Paths,
    tables: ScoreTables,
    lane_set: int,
    a: Any,
    b: Any,
    lane: int,
    top: int,
) -> None:
    """Follow one lane's path back until it is whole or passes piece `top`."""
    cells, pieces = pointer(matrix.cells, lane), pointer(matrix.region.pieces, 0)
    gains = pointer(tables.scores, lane_set * LETTERS * LETTERS * LANES + lane)
    first, second = pointer(a, -1), pointer(b, -1)
    opening, extension = tables.openings[lane_set, lane], tables.extension
    cursor = pointer(paths.cursors, lane * paths.cursors.shape[1])
    k, zero = cursor[_PIECE], zero_of(matrix)
    if cursor[_ROW] == 0:
        end = _find_end(cells, pointer(pieces, k * FIELDS), matrix.best[lane] + zero)
        cursor[_ROW], cursor[_COLUMN] = end
    row, column, gap_end, run = cursor[_ROW], cursor[_COLUMN], cursor[_GAP_END], cursor[_RUN]
    while k >= top:
        piece, band = pointer(pieces, k * FIELDS), band_of(row)
        if piece[NUMBER] > band or (piece[NUMBER] == band and piece[LOW] > column):
            k -= 1
            continue
        if gap_end:
            inside = piece[NUMBER] == band and column < piece[HIGH]
            if not inside or _score(cells, piece, row, column) + opening - zero != gap_end:
                row, gap_end = row - 1, gap_end - extension
                continue
            gap_end = 0
        piece[USED_HIGH] = max(piece[USED_HIGH], column + 1)
        cell = pointer(cells, (piece[BASE] + column * HEIGHT + row - band * BAND) * LANES)
        score, leftmost = cell[0], column
        while score > zero and row > band * BAND:
            leftmost = column
            cell = pointer(cell, -DIAGONAL * LANES)
            if cell[0] + gains[(first[row] * LETTERS + second[column]) * LANES] != score:
                break
            row, column, score, run = row - 1, column - 1, cell[0], run + 1
        piece[USED_LOW] = min(piece[USED_LOW], leftmost)
        if score > zero and row == band * BAND:
            k -= 1
            continue
        if run:
            segment = pointer(
                paths.segments, (lane * paths.segments.shape[1] + paths.counts[lane]) * 3
            )
            segment[0], segment[1], segment[2] = row + 1, column + 1, run
            paths.counts[lane], run = paths.counts[lane] + 1, 0
        if score == zero:
            k = -1
            break
        left = _gap_start(cells, pieces, k, row, column, score - opening, extension)
        if left:
            column = left
        else:
            row, gap_end = row - 1, score - zero
    cursor[_PIECE], cursor[_ROW], cursor[_COLUMN] = k, row, column
    cursor[_GAP_END], cursor[_RUN] = gap_end, run


@helper
def trace(
    matrix: Matrix, paths: Paths, tables: ScoreTables, lane_set: int, a: Any, b: Any, lanes: int
) -> None:
    """Set the path of each lane in the mask."""
    for lane in range(LANES):
        if lanes >> lane & 1:
            cursor = paths.cursors[lane]
            cursor[_PIECE] = matrix.best_pieces[lane]
            cursor[_ROW] = cursor[_GAP_END] = cursor[_RUN] = paths.counts[lane] = 0
    for block in range(matrix.status[BLOCKS] - 1, -1, -1):
        top = matrix.block_pieces[block]
        for lane in range(LANES):
            if lanes >> lane & 1 and paths.cursors[lane, _PIECE] >= top:
                make_resident(matrix, tables, lane_set, a, b, block)
                _trace_block(matrix, paths, tables, lane_set, a, b, lane, top)
