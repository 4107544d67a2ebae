"""Smith-Waterman over a region of one pair's matrix, with a different distance in each lane.

A piece's scores are stored column by column, with the row above it and the column before it, so
that every cell's diagonal neighbour is DIAGONAL vectors back. Cells outside the region score 0.
Scores have the type of the tables. In 16 bits the least value stands for 0, and sums saturate.

A region too large to store is cut into blocks of bands, and a block is computed again from the
nearest checkpoint when the traceback reaches it. Checkpoints are kept at halving distances, so
they take logarithmic memory.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from allkin.align.region import (
    BAND,
    BASE,
    FIELDS,
    HIGH,
    LOW,
    MAX_PIECES_PER_BAND,
    NUMBER,
    USED_HIGH,
    USED_LOW,
    Region,
)
from allkin.align.scoring import LETTERS
from allkin.align.sequences import UNKNOWN
from allkin.align.tables import LANES, ScoreTables
from allkin.core.jit import helper, inlined
from allkin.core.simd import (
    add_saturating,
    aligned_empty,
    convert,
    greatest,
    lane_bits,
    load,
    maximum,
    pointer,
    splat,
    store,
    where_above,
)

HEIGHT = BAND + 1  # vectors stored for each column of a piece
DIAGONAL = HEIGHT + 1

_NEVER = -2
# Entries of Matrix.status
BLOCKS, _RESIDENT, _DEPTH = range(3)


class Matrix(NamedTuple):
    """Working memory, reused from pair to pair."""

    region: Region
    best: NDArray[np.int32]  # [lane]: the best score
    best_pieces: NDArray[np.int32]  # [lane]: the first piece that reaches it
    cells: NDArray[Any]  # [BASE + column * HEIGHT + 1 + row in the band, lane]
    # What each column passes down: [column, (score, score in a vertical gap), lane], and then
    # [column]: the band that passed it. Column 0 passes zeros. Further rows are checkpoints.
    edges: NDArray[Any]
    block_pieces: NDArray[np.int64]  # [block]: its first piece
    checkpoint_blocks: NDArray[np.int64]  # [row of edges]: the block that it precedes
    status: NDArray[np.int64]

    @classmethod
    def allocate(cls, rows: int, columns: int, stored: int, dtype: DTypeLike) -> Matrix:
        band, depths = (columns + MAX_PIECES_PER_BAND) * HEIGHT, rows.bit_length() + 2
        edge = (columns + 1) * 2 * LANES + (columns // LANES + 1) * LANES
        return cls(
            Region.allocate(rows),
            aligned_empty(LANES, np.int32),
            aligned_empty(LANES, np.int32),
            aligned_empty(max(min(stored, (rows // BAND + 1) * band), band) * LANES, dtype),
            aligned_empty(depths * edge, dtype).reshape(depths, edge),
            np.empty(rows // BAND + 3, np.int64),
            np.empty(depths, np.int64),
            np.zeros(3, np.int64),
        )


@helper
def _cut_blocks(matrix: Matrix) -> int:
    """Give each piece its place in a block that fits, and return the region's number of cells."""
    pieces, count = pointer(matrix.region.pieces, 0), matrix.region.size[0]
    blocks = used = columns = k = band_start = 0
    matrix.block_pieces[0] = 0
    while k < count:
        piece = pointer(pieces, k * FIELDS)
        if piece[NUMBER] != pieces[band_start * FIELDS + NUMBER]:
            band_start = k
        piece[BASE] = used - (piece[LOW] - 1) * HEIGHT
        piece[USED_LOW], piece[USED_HIGH] = piece[HIGH], piece[LOW]
        used, k = piece[BASE] + piece[HIGH] * HEIGHT, k + 1
        if used * LANES > len(matrix.cells):
            blocks, used, k = blocks + 1, 0, band_start
            matrix.block_pieces[blocks] = k
    matrix.block_pieces[blocks + 1], matrix.status[BLOCKS] = count, blocks + 1
    for k in range(count):
        columns += pieces[k * FIELDS + HIGH] - pieces[k * FIELDS + LOW]
    return columns * BAND


@helper
def zero_of(matrix: Matrix) -> int:
    """The value that stands for a score of 0."""
    return -(1 << 15) if lane_bits(load(matrix.cells, 0, LANES)) == 16 else 0


@helper
def _in_lanes(matrix: Matrix, value: int) -> Any:
    return splat(matrix.cells.dtype.type(value), LANES)


@helper
def _add(scores: Any, gains: Any) -> Any:
    return add_saturating(scores, gains) if lane_bits(scores) == 16 else scores + gains


@helper
def _cell(matched: Any, across: Any, down: Any, opening: Any, extension: Any) -> Any:
    """Gotoh's recurrence: a cell's score, and the gap scores that it passes right and down."""
    if lane_bits(matched) != 16:
        matched = maximum(matched, matched - matched)
    score = maximum(maximum(matched, across), down)
    opened = _add(score, opening)
    return score, maximum(_add(across, extension), opened), maximum(_add(down, extension), opened)


@helper
def _extend(matrix: Matrix, tables: ScoreTables, scores: Any, residues: int) -> Any:
    """Extend gaps by so many residues. That may cost more than one value of the type can say."""
    cost = max(residues * tables.extension, -(1 << 16) if lane_bits(scores) == 16 else -(1 << 30))
    return _add(_add(scores, _in_lanes(matrix, cost >> 1)), _in_lanes(matrix, cost + 1 >> 1))


@helper
def _gains(tables: ScoreTables, lane_set: int, a: Any, row: int) -> Any:
    letter = pointer(a, 0)[row] if row < len(a) else UNKNOWN
    return pointer(tables.scores, (lane_set * LETTERS + letter) * LETTERS * LANES)


@helper
def _sweep(matrix: Matrix, tables: ScoreTables, lane_set: int, a: Any, b: Any, block: int) -> None:
    """Compute a block, given the edge above it."""
    zero, extension = _in_lanes(matrix, zero_of(matrix)), _in_lanes(matrix, tables.extension)
    offset = splat(np.int32(zero_of(matrix)), LANES)
    opening = load(tables.openings, lane_set * LANES, LANES)
    best = convert(load(matrix.best, 0, LANES) + offset, matrix.cells.dtype.type)
    best_pieces = load(matrix.best_pieces, 0, LANES)
    letters, edge = pointer(b, -1), pointer(matrix.edges, 0)
    passed_by = pointer(edge, (len(b) + 1) * 2 * LANES)
    across0 = across1 = across2 = across3 = zero
    band, reached = -1, 0
    for k in range(matrix.block_pieces[block], matrix.block_pieces[block + 1]):
        piece = pointer(matrix.region.pieces, k * FIELDS)
        low = piece[LOW]
        if piece[NUMBER] != band:
            across0 = across1 = across2 = across3 = zero
        else:
            across0 = _extend(matrix, tables, across0, low - reached)
            across1 = _extend(matrix, tables, across1, low - reached)
            across2 = _extend(matrix, tables, across2, low - reached)
            across3 = _extend(matrix, tables, across3, low - reached)
        band, reached = piece[NUMBER], piece[HIGH]
        gains0 = _gains(tables, lane_set, a, band * BAND)
        gains1 = _gains(tables, lane_set, a, band * BAND + 1)
        gains2 = _gains(tables, lane_set, a, band * BAND + 2)
        gains3 = _gains(tables, lane_set, a, band * BAND + 3)
        cells = pointer(matrix.cells, (piece[BASE] + (low - 1) * HEIGHT) * LANES)
        above = load(edge, (low - 1) * (passed_by[low - 1] == band - 1) * 2 * LANES, LANES)
        score0 = score1 = score2 = top = zero
        store(cells, 0, above)
        for row in range(1, BAND):
            store(cells, row * LANES, zero)
        for column in range(low, reached):
            at, passer = letters[column] * LANES, passed_by[column]
            matched0 = _add(above, load(gains0, at, LANES))
            matched1 = _add(score0, load(gains1, at, LANES))
            matched2 = _add(score1, load(gains2, at, LANES))
            matched3 = _add(score2, load(gains3, at, LANES))
            above = down = zero
            if passer == band - 1:
                above = load(edge, column * 2 * LANES, LANES)
                down = load(edge, (column * 2 + 1) * LANES, LANES)
            elif passer != _NEVER:
                down = load(edge, (column * 2 + 1) * LANES, LANES)
                down = _extend(matrix, tables, down, (band - 1 - passer) * BAND)
            score0, across0, down = _cell(matched0, across0, down, opening, extension)
            score1, across1, down = _cell(matched1, across1, down, opening, extension)
            score2, across2, down = _cell(matched2, across2, down, opening, extension)
            score3, across3, down = _cell(matched3, across3, down, opening, extension)
            top = maximum(top, maximum(maximum(matched0, matched1), maximum(matched2, matched3)))
            cells = pointer(cells, HEIGHT * LANES)
            store(cells, 0, above)
            store(cells, LANES, score0)
            store(cells, 2 * LANES, score1)
            store(cells, 3 * LANES, score2)
            store(cells, 4 * LANES, score3)
            store(edge, column * 2 * LANES, score3)
            store(edge, (column * 2 + 1) * LANES, down)
            passed_by[column] = band
        best_pieces = where_above(top, best, splat(np.int32(k), LANES), best_pieces)
        best = maximum(best, top)
    store(matrix.best, 0, convert(best, np.int32) - offset)
    store(matrix.best_pieces, 0, best_pieces)


@helper
def _copy_edge(matrix: Matrix, source: int, target: int, columns: int) -> None:
    pitch = matrix.edges.shape[1]
    for at in range(0, (columns + 1) * (2 * LANES + 1), LANES):
        store(matrix.edges, target * pitch + at, load(matrix.edges, source * pitch + at, LANES))


@helper
def make_resident(
    matrix: Matrix, tables: ScoreTables, lane_set: int, a: Any, b: Any, target: int
) -> None:
    """Bring a block into `cells`, unless a score overflows on the way."""
    if matrix.status[_RESIDENT] == target:
        return
    depth, starts = matrix.status[_DEPTH], matrix.checkpoint_blocks
    while starts[depth] > target:
        depth -= 1
    if depth:
        _copy_edge(matrix, depth, 0, len(b))
    else:
        edge = pointer(matrix.edges, 0)
        for at in range(2 * LANES):
            edge[at] = zero_of(matrix)
        for column in range(len(b) + 1):
            edge[(len(b) + 1) * 2 * LANES + column] = _NEVER
    for block in range(starts[depth], target + 1):
        if block > starts[depth] and block == (starts[depth] + target + 1) // 2:
            depth += 1
            starts[depth] = block
            _copy_edge(matrix, 0, depth, len(b))
        _sweep(matrix, tables, lane_set, a, b, block)
        if overflowed(matrix):
            break
    matrix.status[_DEPTH], matrix.status[_RESIDENT] = depth, target


@helper
def overflowed(matrix: Matrix) -> bool:
    """In 32 bits a score passes the limit long before it wraps round."""
    return greatest(load(matrix.best, 0, LANES)) >= ((1 << 16) - 1 if zero_of(matrix) else 1 << 30)


@inlined
def fill(matrix: Matrix, tables: ScoreTables, lane_set: int, a: Any, b: Any) -> int:
    """Find each lane's best score in the region. Returns the region's number of cells."""
    cells = _cut_blocks(matrix)
    store(matrix.best, 0, splat(np.int32(0), LANES))
    store(matrix.best_pieces, 0, splat(np.int32(-1), LANES))
    matrix.checkpoint_blocks[0], matrix.status[_DEPTH], matrix.status[_RESIDENT] = 0, 0, -1
    make_resident(matrix, tables, lane_set, a, b, matrix.status[BLOCKS] - 1)
    return cells
