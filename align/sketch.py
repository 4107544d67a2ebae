"""A rough Smith-Waterman, several times cheaper than the real one, that finds where to look.

Diagonals are scored cell by cell, but gaps run only between tiles of 8 x 8 cells: after each strip
of 8 rows, a path may leave its tile's best diagonal for any diagonal of another tile. A forward
sweep gives a score that is close to the true one. With a backward sweep it gives the score of the
best path through each cell of a strip's border, and so the region that good paths keep to.

Lane t of phase k is column `8 * t + k`. A chunk is one register's worth of tiles. Column 0 and the
columns and rows past the sequences' ends are X. The least int16 stands for 0.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from allkin.align.jit import helper
from allkin.align.matrix import Matrix
from allkin.align.region import add_band, clear_region, close_region
from allkin.align.scoring import FIRST_PASS_POINT, GAP_EXTENSION, LETTERS, Scoring
from allkin.align.sequences import UNKNOWN
from allkin.align.simd import (
    VECTOR_BYTES,
    add_saturating,
    aligned_copy,
    aligned_empty,
    greatest,
    lanes_above,
    load,
    maximum,
    pointer,
    reverse,
    running_maximum,
    splat,
    spread_last,
    store,
    subtract_saturating,
    window,
)

TILE = 8
LANES = VECTOR_BYTES // 2
ZERO = -(1 << 15)
OVERFLOW = 30_000  # below this, a forward and a backward score add up without wrapping round
FORWARD, BACKWARD = 0, 1
STORED_CELLS = 1 << 22  # per direction; past this only some borders are kept

# In points, within a tile or to the next one; each further tile costs its extensions. It is below
# the true cost, since a gap that is moved to a border loses matches.
GAP = 17.0

_ENTRY = TILE  # the phase that holds the score with which a gap enters each tile
_PHASES = TILE + 1


class Sketch(NamedTuple):
    """Integer scoring and working memory."""

    scale: float
    matrix: NDArray[np.int16]
    gap: int
    ramp: NDArray[np.int16]  # [k]: the cost of extending a gap over k tiles
    profiles: NDArray[np.int16]  # [direction, chunk, letter, phase, lane]
    borders: NDArray[np.int16]  # [direction, border, phase, tile], each after a spare register
    letters: NDArray[np.int64]  # [row]: where its letter starts in a chunk of the profile
    exits: NDArray[np.int16]  # [LANES + tile]: the best score on its border
    down: NDArray[np.int16]  # [tile]: the best score that ends in a vertical gap
    carries: NDArray[np.int16]  # [row of the strip]: phase 7 of the chunk before

    @classmethod
    def allocate(cls, scoring: Scoring, scale: float, rows: int, columns: int) -> Sketch:
        pitch = -(-(columns // TILE + 2) // LANES) * LANES
        stored = min((rows // TILE + 3) * pitch, 4 * STORED_CELLS // TILE + 3 * pitch) * _PHASES
        return cls(
            float(scale),
            np.rint(scoring.matrices[FIRST_PASS_POINT] * scale).astype(np.int16),
            round(GAP * scale),
            aligned_copy(np.arange(LANES + 1) * round(-GAP_EXTENSION * TILE * scale), np.int16),
            aligned_empty(2 * pitch * LETTERS * TILE, np.int16).reshape(2, -1),
            aligned_empty(2 * (LANES + stored), np.int16).reshape(2, -1),
            np.empty(2 * rows + 2 * TILE, np.int64),
            aligned_empty(pitch + 2 * LANES, np.int16),
            aligned_empty(pitch, np.int16),
            aligned_empty(TILE * LANES, np.int16),
        )


@helper
def _tiles(columns: int) -> tuple[int, int]:
    """The number of tiles, with a spare one for paths that reach the end, and of their lanes."""
    tiles = columns // TILE + 2
    return tiles, -(-tiles // LANES) * LANES


@helper
def _strips(rows: int, columns: int) -> tuple[int, int]:
    """The number of strips, and how many of them lie between two kept borders."""
    strips = -(-rows // TILE)
    stride = min(1 + strips * columns // STORED_CELLS, strips)
    return -(-strips // stride) * stride, stride


@helper
def set_columns(sketch: Sketch, direction: int, b: Any) -> None:
    """Build the profile. Backward column c holds the residue that follows forward column -1 - c."""
    tiles, pitch = _tiles(len(b))
    profile = pointer(sketch.profiles, direction * sketch.profiles.shape[1])
    for tile in range(pitch):
        for phase in range(TILE):
            column = tile * TILE + phase
            column = column if direction == FORWARD else tiles * TILE - column
            gains = pointer(
                sketch.matrix, (b[column - 1] if 0 < column <= len(b) else UNKNOWN) * LETTERS
            )
            cells = pointer(
                profile, (tile // LANES * LETTERS * TILE + phase) * LANES + tile % LANES
            )
            for letter in range(LETTERS):
                cells[letter * TILE * LANES] = gains[letter] if tile < tiles else ZERO


@helper
def _cross_strip(sketch: Sketch, profile: Any, letters: Any, old: Any, new: Any, pitch: int) -> Any:
    """Carry every diagonal from one border to the next, and set `exits`."""
    best = zero = splat(np.int16(ZERO), LANES)
    for row in range(TILE):
        store(sketch.carries, row * LANES, zero)
    for tile in range(0, pitch, LANES):
        entry = load(old, _ENTRY * pitch + tile, LANES)
        h0 = maximum(entry, load(old, tile, LANES))
        h1 = maximum(entry, load(old, pitch + tile, LANES))
        h2 = maximum(entry, load(old, 2 * pitch + tile, LANES))
        h3 = maximum(entry, load(old, 3 * pitch + tile, LANES))
        h4 = maximum(entry, load(old, 4 * pitch + tile, LANES))
        h5 = maximum(entry, load(old, 5 * pitch + tile, LANES))
        h6 = maximum(entry, load(old, 6 * pitch + tile, LANES))
        h7 = maximum(entry, load(old, 7 * pitch + tile, LANES))
        for row in range(TILE):
            gains = pointer(profile, tile * LETTERS * TILE + letters[row])
            entering = window(load(sketch.carries, row * LANES, LANES), h7, -1)
            store(sketch.carries, row * LANES, h7)
            h7 = add_saturating(h6, load(gains, 7 * LANES, LANES))
            h6 = add_saturating(h5, load(gains, 6 * LANES, LANES))
            h5 = add_saturating(h4, load(gains, 5 * LANES, LANES))
            h4 = add_saturating(h3, load(gains, 4 * LANES, LANES))
            h3 = add_saturating(h2, load(gains, 3 * LANES, LANES))
            h2 = add_saturating(h1, load(gains, 2 * LANES, LANES))
            h1 = add_saturating(h0, load(gains, LANES, LANES))
            h0 = add_saturating(entering, load(gains, 0, LANES))
        store(new, tile, h0)
        store(new, pitch + tile, h1)
        store(new, 2 * pitch + tile, h2)
        store(new, 3 * pitch + tile, h3)
        store(new, 4 * pitch + tile, h4)
        store(new, 5 * pitch + tile, h5)
        store(new, 6 * pitch + tile, h6)
        store(new, 7 * pitch + tile, h7)
        top = maximum(
            maximum(maximum(h0, h1), maximum(h2, h3)), maximum(maximum(h4, h5), maximum(h6, h7))
        )
        store(sketch.exits, LANES + tile, top)
        best = maximum(best, top)
    return best


@helper
def _open_gaps(sketch: Sketch, entries: Any, pitch: int) -> None:
    """Turn `exits` into the score with which a gap enters each tile."""
    gap = splat(np.int16(sketch.gap), LANES)
    ramp, step = load(sketch.ramp, 0, LANES), splat(sketch.ramp[1], LANES)
    chunk_step = splat(sketch.ramp[LANES], LANES)
    before = carried = splat(np.int16(ZERO), LANES)
    for tile in range(0, pitch, LANES):
        exits = load(sketch.exits, LANES + tile, LANES)
        after = load(sketch.exits, 2 * LANES + tile, LANES)
        near = maximum(exits, maximum(window(before, exits, -1), window(exits, after, 1)))
        # With the ramp added, the best horizontal gap into a tile is a running maximum.
        across = maximum(running_maximum(add_saturating(exits, ramp)), carried)
        carried = subtract_saturating(spread_last(across), chunk_step)
        down = subtract_saturating(load(sketch.down, tile, LANES), step)
        store(sketch.down, tile, maximum(down, exits))
        entry = maximum(subtract_saturating(across, ramp), maximum(near, down))
        store(entries, tile, subtract_saturating(entry, gap))
        before = exits


@helper
def sweep(sketch: Sketch, direction: int, a: Any, columns: int) -> int:
    """Fill one direction's borders against its profile, and return the best score on any."""
    pitch = _tiles(columns)[1]
    strips, stride = _strips(len(a), columns)
    letters, residues = pointer(sketch.letters, 0), pointer(a, 0)
    rows = strips * TILE
    for row in range(rows):
        at = row if direction == FORWARD else rows - 1 - row
        letters[at] = (residues[row] if row < len(a) else UNKNOWN) * TILE * LANES
    profile = pointer(sketch.profiles, direction * sketch.profiles.shape[1])
    border = pointer(sketch.borders, direction * sketch.borders.shape[1] + LANES)
    best = zero = splat(np.int16(ZERO), LANES)
    for at in range(0, _PHASES * pitch, LANES):
        store(border, at, zero)
    for at in range(0, pitch, LANES):
        store(sketch.down, at, zero)
    store(sketch.exits, LANES + pitch, zero)
    for first in range(0, strips, stride):
        kept = pointer(border, _PHASES * pitch)
        for strip in range(first, first + stride):
            top = _cross_strip(sketch, profile, pointer(letters, strip * TILE), border, kept, pitch)
            _open_gaps(sketch, pointer(kept, _ENTRY * pitch), pitch)
            best, border = maximum(best, top), kept
    return greatest(best) - ZERO


@helper
def _good_columns(forward: Any, backward: Any, columns: int, least: int) -> tuple[int, int]:
    """The first and last column of a border through which some path scores at least `least`."""
    tiles, pitch = _tiles(columns)
    bar = splat(np.int16(least - 1), LANES)
    first, last = tiles * TILE, -1
    for tile in range(0, pitch, LANES):
        mirror = pointer(backward, tiles - LANES - tile)
        real = (1 << min(tiles - tile, LANES)) - 1
        entry = load(forward, _ENTRY * pitch + tile, LANES)
        mirrored_entry = reverse(load(mirror, _ENTRY * pitch, LANES))
        for phase in range(TILE):
            before = load(forward, phase * pitch + tile, LANES)
            after = reverse(load(mirror, (TILE - 1 - phase) * pitch, LANES))
            # The two ZEROs cancel as the sum wraps round.
            through = maximum(maximum(before, entry) + after, before + mirrored_entry)
            good = lanes_above(through, bar) & real
            leftmost = (tile + trailing_zeros(good)) * TILE + phase
            rightmost = (tile + 63 - leading_zeros(good)) * TILE + phase
            first = min(first, leftmost if good else first)
            last = max(last, rightmost if good else last)
    return first, last


@helper
def outline(sketch: Sketch, matrix: Matrix, rows: int, columns: int, least: int, pad: int) -> None:
    """After both sweeps, set the region to hold the paths that score at least `least`.

    Between two borders that such paths cross, it spans their diagonals and `pad` more a side.
    """
    strips, stride = _strips(rows, columns)
    size, height, borders = _PHASES * _tiles(columns)[1], stride * TILE, strips // stride
    forward = pointer(sketch.borders, LANES)
    backward = pointer(forward, sketch.borders.shape[1])
    clear_region(matrix, rows, columns)
    upper_row, upper_first, upper_last = -1, 0, 0
    for border in range(borders + 1):
        first, last = _good_columns(
            pointer(forward, border * size),
            pointer(backward, (borders - border) * size),
            columns,
            least,
        )
        if last < 0:
            continue
        row = border * height
        add_band(matrix, row - height, row + height + 1, first - row - pad, last - row + pad, rows)
        if upper_row >= 0:
            left = min(upper_first - upper_row, first - row) - pad
            right = max(upper_last - upper_row, last - row) + pad
            add_band(matrix, upper_row, row + 1, left, right, rows)
        upper_row, upper_first, upper_last = row, first, last
    close_region(matrix, rows, columns)
