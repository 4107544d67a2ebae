"""A restricted Smith-Waterman, several times cheaper than the real one, that finds where to look.

A path must start, end, and close its gaps on the borders between strips, so inside a strip a cell
costs one addition and one maximum. A forward sweep gives a score close to the true one. With a
backward sweep it gives the score of the best path through each cell of a border.

Inside a strip, scores gain one gap extension a row, so a vertical gap keeps its score.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.region import MAX_PIECES_PER_BAND
from allkin.align.scoring import FIRST_PASS_POINT, GAP_EXTENSION, LETTERS, Scoring
from allkin.align.strips import (
    FORWARD,
    TILE,
    best_of_tiles,
    fill_letters,
    fill_profile,
    in_every_phase,
    padded_matrix,
    step_down,
    width_of,
)
from allkin.align.tables import START_LANES, ScoreTables
from allkin.core.jit import helper, inlined
from allkin.core.simd import (
    VECTOR_BYTES,
    aligned_copy,
    aligned_empty,
    greatest,
    join,
    load,
    maximum,
    pointer,
    running_maximum,
    splat,
    split,
    spread_last,
    store,
    trailing_zeros,
    window,
)

LANES = VECTOR_BYTES // 2
CHUNK = TILE * LANES
OVERFLOW = 30_000  # below this, no sum in a sweep or an outline wraps round
STORED_CELLS = 1 << 22  # per direction; past this only some borders are kept

# In points, on top of an extension for each residue. It is below the true cost, since a gap that is
# moved to a border loses matches.
GAP = 15.0


class CoarsePass(NamedTuple):
    """Integer scoring and working memory."""

    scale: float
    matrix: NDArray[np.int16]  # with the row's extension added
    gap: int
    extension: int
    ramp: NDArray[np.int16]  # [phase, lane]: the extensions from a chunk's start to each column
    profiles: NDArray[np.int16]  # [direction, chunk, letter, phase, lane]
    borders: NDArray[np.int16]  # [direction, border, chunk, phase, lane]
    letters: NDArray[np.uint8]
    down: NDArray[np.int16]  # [chunk, phase, lane]: the best score to open a vertical gap from
    carries: NDArray[np.int16]  # [row of the strip]: phase 7 of the chunk before
    marks: NDArray[np.int16]  # these two are for `outline`
    runs: NDArray[np.int64]

    @classmethod
    def allocate(cls, scoring: Scoring, scale: float, rows: int, columns: int) -> CoarsePass:
        width, strips = width_of(columns, CHUNK), rows // TILE + 1
        extension = max(round(-GAP_EXTENSION * scale), 1)
        matrix = np.rint(scoring.matrices[FIRST_PASS_POINT] * scale) + extension
        stored = min((strips + 2) * width, 4 * STORED_CELLS + 3 * width)
        return cls(
            float(scale),
            padded_matrix(matrix, np.int16),
            round(GAP * scale),
            extension,
            aligned_copy(np.arange(CHUNK).reshape(LANES, TILE).T * extension, np.int16),
            aligned_empty(2 * width * LETTERS, np.int16).reshape(2, -1),
            aligned_empty(2 * stored, np.int16).reshape(2, -1),
            np.empty(2 * strips * TILE, np.uint8),
            aligned_empty(width, np.int16),
            aligned_empty(CHUNK, np.int16),
            np.empty(2 * (width // TILE + 2 * (strips + LANES)), np.int16),
            np.empty(2 * MAX_PIECES_PER_BAND, np.int64),
        )

    def twin(self) -> CoarsePass:
        """One that shares the working memory, but has its own scoring and profiles."""
        profiles = aligned_empty(self.profiles.size, np.int16).reshape(2, -1)
        return self._replace(matrix=self.matrix.copy(), profiles=profiles)


@helper
def strips_of(rows: int, columns: int) -> tuple[int, int]:
    """The number of strips, and how many of them lie between two kept borders."""
    strips = -(-rows // TILE)
    stride = min(1 + strips * columns // STORED_CELLS, strips)
    return -(-strips // stride) * stride, stride


@helper
def set_distance(coarse: CoarsePass, tables: ScoreTables, distance: float) -> None:
    """Score as at the first opening lane that reaches `distance`, within OMA's starts."""
    lane = trailing_zeros(START_LANES)
    while START_LANES >> lane + 1 and tables.distances[tables.points[0, lane]] < distance:
        lane += 1
    for first in range(LETTERS):
        for second in range(LETTERS):
            score = tables.scores[0, first, second, lane] * (coarse.scale / tables.scale)
            coarse.matrix[first, second] = np.rint(score) + coarse.extension


@helper
def set_columns(coarse: CoarsePass, direction: int, b: Any) -> None:
    fill_profile(_profile(coarse, direction), coarse.matrix, direction, b)


@helper
def _profile(coarse: CoarsePass, direction: int) -> Any:
    return pointer(coarse.profiles, direction * coarse.profiles.shape[1])


@helper
def _step(coarse: CoarsePass, scores: Any, row: int, gains: Any) -> Any:
    return step_down(scores, coarse.carries, coarse.carries, row) + load(gains, 0, CHUNK)


@helper
def _horizontal_gaps(coarse: CoarsePass, scores: Any, before: Any) -> Any:
    """For each column the best score to its left, less extensions; and `before` for the next chunk.

    With the ramp added that is a running maximum, first inside each tile and then across tiles.
    """
    ramp = load(coarse.ramp, 0, CHUNK)
    p0, p1, p2, p3, p4, p5, p6, p7 = split(scores + ramp, LANES)
    p1, p3, p5 = maximum(p0, p1), maximum(p2, p3), maximum(p4, p5)
    p2, p3, p6 = maximum(p1, p2), maximum(p1, p3), maximum(p5, p6)
    p4, p5, p6 = maximum(p3, p4), maximum(p3, p5), maximum(p3, p6)
    tiles = maximum(running_maximum(maximum(p6, p7)), before)
    left = in_every_phase(window(before, tiles, -1))
    across = maximum(left, join((split(left, LANES)[0], p0, p1, p2, p3, p4, p5, p6))) - ramp
    return across, spread_last(tiles) - splat(np.int16(CHUNK * coarse.extension), LANES)


@inlined
def _cross_strip(
    coarse: CoarsePass, direction: int, letters: Any, old: Any, new: Any, width: int
) -> Any:
    """Go from one border to the next. Returns a vector whose greatest lane is the best score."""
    profile = _profile(coarse, direction)
    gap, lift = splat(np.int16(coarse.gap), CHUNK), splat(np.int16(TILE * coarse.extension), CHUNK)
    best = before = splat(np.int16(0), LANES)
    for row in range(TILE):
        store(coarse.carries, row * LANES, splat(np.int16(row * coarse.extension), LANES))
    for chunk in range(0, width, CHUNK):
        scores, down = load(old, chunk, CHUNK), load(coarse.down, chunk, CHUNK)
        gains = pointer(profile, chunk * LETTERS)
        if direction == FORWARD:
            for row in range(TILE):
                down = maximum(down, scores)
                scores = _step(coarse, scores, row, pointer(gains, letters[row] * CHUNK))
            scores = maximum(scores, down - gap)
        else:  # the same gaps, met from their other end
            down = maximum(down, scores)
            closed = down - gap
            for row in range(TILE):
                scores = maximum(
                    _step(coarse, scores, row, pointer(gains, letters[row] * CHUNK)), closed
                )
            down = closed + gap
        store(coarse.down, chunk, down - lift)
        scores = maximum(scores - lift, splat(np.int16(0), CHUNK))
        best = maximum(best, best_of_tiles(split(scores, LANES)))
        across, before = _horizontal_gaps(coarse, scores, before)
        store(new, chunk, maximum(scores, across - gap))
    return best


@helper
def sweep(coarse: CoarsePass, direction: int, a: Any, columns: int) -> int:
    """Fill one direction's borders against its profile, and return the best score on any."""
    width, (strips, stride) = width_of(columns, CHUNK), strips_of(len(a), columns)
    letters = pointer(coarse.letters, 0)
    fill_letters(letters, strips * TILE, direction, a)
    border = pointer(coarse.borders, direction * coarse.borders.shape[1])
    best = zero = splat(np.int16(0), LANES)
    for at in range(0, width, LANES):
        store(border, at, zero)
        store(coarse.down, at, zero)
    for first in range(0, strips, stride):
        kept = pointer(border, width)
        for strip in range(first, first + stride):
            strip_letters = pointer(letters, strip * TILE)
            best = maximum(
                best, _cross_strip(coarse, direction, strip_letters, border, kept, width)
            )
            border = kept
    return greatest(best)
