"""The layout in which the prefilter and the coarse pass sweep a pair's matrix, in 8 bits.

The rows are cut into strips of 8. Gaps are allowed only on the borders between strips, so inside a
strip a score just runs down its diagonal.

The columns are cut into tiles of 8, and a chunk is one register's worth of tiles. A chunk's row is
one wide vector of 8 registers, or phases: lane t of phase k is column `8 * t + k`. A step along the
diagonals then renames seven registers and shifts one. Column 0, and all past the sequences' ends,
is X.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import LETTERS
from allkin.align.sequences import UNKNOWN
from allkin.core.jit import helper, inlined
from allkin.core.simd import (
    TABLE_BYTES,
    VECTOR_BYTES,
    add_saturating,
    join,
    load,
    look_up,
    maximum,
    pointer,
    splat,
    split,
    store,
    where_above,
    window,
)

TILE = 8
LANES = VECTOR_BYTES
CHUNK = TILE * LANES


@helper
def strips_of(rows: int) -> int:
    return (rows + TILE - 1) // TILE


@helper
def tiles_of(columns: int) -> int:
    """The tiles of a border, with room for a path that ends mid-strip to reach one."""
    return (columns + TILE - 1) // TILE + 1


@helper
def chunks_of(columns: int) -> int:
    return (tiles_of(columns) + LANES - 1) // LANES


def byte_matrices(scores: NDArray[np.float64]) -> NDArray[np.int8]:
    """Scores, rounded, with rows as long as the two tables that `fill_profile` looks them up in."""
    padding = [(0, 0)] * (scores.ndim - 1) + [(0, 2 * TABLE_BYTES - LETTERS)]
    return np.pad(np.rint(scores), padding).astype(np.int8)


@helper
def fill_profile(profile: Any, matrix: Any, b: Any) -> None:
    """Set `profile[chunk, letter, phase, lane]` from one of `byte_matrices`."""
    residues, outside = pointer(b, -1), splat(np.int8(-128), LANES)
    last, table_size = splat(np.int8(TABLE_BYTES - 1), LANES), splat(np.int8(TABLE_BYTES), LANES)
    for chunk in range(chunks_of(len(b))):
        # First the place of the first letter's scores holds the residues.
        cells, start = pointer(profile, chunk * LETTERS * CHUNK), chunk * CHUNK
        store(cells, 0, splat(np.int8(UNKNOWN), CHUNK))
        for column in range(max(start, 1), min(start + CHUNK, len(b) + 1)):
            cells[(column & TILE - 1) * LANES + (column - start >> 3)] = residues[column]
        for phase in range(0, CHUNK, LANES):
            letters = load(cells, phase, LANES)
            low = where_above(letters, last, outside, letters)
            high = where_above(letters, last, letters - table_size, outside)
            for letter in range(LETTERS):
                row = pointer(matrix, letter * 2 * TABLE_BYTES)
                gains = look_up(row, 0, low) + look_up(row, TABLE_BYTES, high)
                store(cells, letter * CHUNK + phase, gains)


@helper
def fill_last_strip(last_strip: Any, a: Any) -> None:
    """The residues of a strip that `a` ends in, and then X."""
    start = len(a) & -TILE
    for row in range(TILE):
        last_strip[row] = pointer(a, start)[row] if start + row < len(a) else UNKNOWN


@helper
def letters_of(strip: int, a: Any, last_strip: Any) -> Any:
    return pointer(a, strip * TILE) if (strip + 1) * TILE <= len(a) else pointer(last_strip, 0)


@inlined
def cross_strip(scores: Any, profile: Any, letters: Any, incoming: Any, outgoing: Any) -> Any:
    """Go down one chunk's diagonals. Phase 7 of each row is carried from one chunk to the next."""
    for row in range(TILE):
        phases = split(scores, LANES)
        entering = window(load(incoming, row * LANES, LANES), phases[7], -1)
        store(outgoing, row * LANES, phases[7])
        gains = load(profile, letters[row] * CHUNK, CHUNK)
        scores = add_saturating(join((entering, *phases[:7])), gains)
    return scores


@helper
def best_of_tiles(scores: Any) -> Any:
    p0, p1, p2, p3, p4, p5, p6, p7 = split(scores, LANES)
    low, high = maximum(maximum(p0, p1), maximum(p2, p3)), maximum(maximum(p4, p5), maximum(p6, p7))
    return maximum(low, high)


@helper
def in_every_phase(tiles: Any) -> Any:
    return join((tiles, tiles, tiles, tiles, tiles, tiles, tiles, tiles))
