"""The layout in which the prefilter and the coarse pass sweep a pair's matrix.

The rows are cut into strips of 8. Gaps are allowed only on the borders between strips, so inside a
strip a score just runs down its diagonal.

The columns are cut into tiles of 8, and a chunk is one register's worth of tiles. A chunk's row is
one wide vector of 8 registers, or phases: lane t of phase k is column `8 * t + k`. A step along the
diagonals then renames seven registers and shifts one. Column 0, and all past the sequences' ends,
is X.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from allkin.align.scoring import LETTERS
from allkin.align.sequences import UNKNOWN
from allkin.core.jit import helper
from allkin.core.simd import (
    TABLE_BYTES,
    VECTOR_BYTES,
    as_bytes,
    join,
    load,
    look_up,
    maximum,
    native_lanes,
    pointer,
    splat,
    split,
    store,
    where_above,
    window,
)

TILE = 8
FORWARD, BACKWARD = 0, 1


@helper
def width_of(columns: int, chunk: int) -> int:
    """The columns of a border, with room for a path that ends mid-strip to reach one."""
    return (columns + TILE - 1) // chunk * chunk + chunk


def padded_matrix(scores: NDArray[np.float64], dtype: DTypeLike) -> NDArray[Any]:
    """Symmetric scores, rounded, with room behind them for `fill_profile` to read whole tables."""
    return np.pad(np.rint(scores), ((0, 2), (0, 0))).astype(dtype)


@helper
def _indexes_from(places: Any, start: int) -> Any:
    """For `look_up` in the table that starts at this byte of a row: -128 for places outside it."""
    indexes = places - splat(np.int8(start), VECTOR_BYTES)
    outside = splat(np.int8(-128), VECTOR_BYTES)
    last = splat(np.int8(TABLE_BYTES - 1), VECTOR_BYTES)
    indexes = where_above(indexes, last, outside, indexes)
    return where_above(splat(np.int8(0), VECTOR_BYTES), indexes, outside, indexes)


@helper
def fill_profile(profile: Any, matrix: Any, direction: int, b: Any) -> None:
    """Set `profile[chunk, letter, phase, lane]`, which has 8 or 16 bits.

    Backward column c holds the residue that follows forward column -1 - c.
    """
    lanes = native_lanes(profile)
    size = VECTOR_BYTES // lanes
    width, residues = width_of(len(b), TILE * lanes), pointer(b, -1)
    tables = as_bytes(pointer(matrix, 0))
    for chunk in range(0, width, TILE * lanes):
        for phase in range(TILE):
            # First each byte holds its own place in a row of the matrix.
            cells = as_bytes(pointer(profile, chunk * LETTERS + phase * lanes))
            for lane in range(lanes):
                column = chunk + lane * TILE + phase
                column = column if direction == FORWARD else width - column
                residue = residues[column] if 0 < column <= len(b) else UNKNOWN
                for byte in range(size):
                    cells[lane * size + byte] = residue * size + byte
            places = load(cells, 0, VECTOR_BYTES)
            low, middle = _indexes_from(places, 0), _indexes_from(places, TABLE_BYTES)
            high = _indexes_from(places, 2 * TABLE_BYTES)
            for letter in range(LETTERS):
                row = pointer(tables, letter * LETTERS * size)
                gains = look_up(row, 0, low) + look_up(row, TABLE_BYTES, middle)
                gains += look_up(row, 2 * TABLE_BYTES, high)
                store(cells, letter * TILE * VECTOR_BYTES, gains)


@helper
def fill_letters(letters: Any, rows: int, direction: int, a: Any) -> None:
    residues = pointer(a, 0)
    if direction == FORWARD:
        for row in range(len(a)):
            letters[row] = residues[row]
    else:
        for row in range(len(a)):
            letters[rows - 1 - row] = residues[row]
    for row in range(len(a), rows):
        letters[row if direction == FORWARD else rows - 1 - row] = UNKNOWN


@helper
def step_down(scores: Any, incoming: Any, outgoing: Any, row: int) -> Any:
    """Move down the diagonals. Phase 7 of each row is carried from one chunk to the next."""
    lanes = native_lanes(incoming)
    phases = split(scores, lanes)
    entering = window(load(incoming, row * lanes, lanes), phases[7], -1)
    store(outgoing, row * lanes, phases[7])
    return join((entering, *phases[:7]))


@helper
def best_of_tiles(phases: Any) -> Any:
    p0, p1, p2, p3, p4, p5, p6, p7 = phases
    low, high = maximum(maximum(p0, p1), maximum(p2, p3)), maximum(maximum(p4, p5), maximum(p6, p7))
    return maximum(low, high)


@helper
def in_every_phase(tiles: Any) -> Any:
    return join((tiles, tiles, tiles, tiles, tiles, tiles, tiles, tiles))
