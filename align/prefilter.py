"""A guess at the first-pass score in 8 bits, which turns away most pairs before the coarse pass.

It knows gaps only by the tile. On a border, a tile's best score may jump to any column of that tile
or of the next three, or fall straight down to a later border. A jump inside a tile may go left,
which stands for a short vertical gap. The type's least value stands for 0.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import FIRST_PASS_POINT, LETTERS, Scoring
from allkin.align.strips import (
    FORWARD,
    TILE,
    best_of_tiles,
    fill_letters,
    in_every_phase,
    padded_matrix,
    step_down,
    width_of,
)
from allkin.core.jit import helper
from allkin.core.simd import (
    VECTOR_BYTES,
    add_saturating,
    aligned_copy,
    aligned_empty,
    lanes_above,
    load,
    maximum,
    pointer,
    splat,
    split,
    store,
    subtract_saturating,
    window,
)

LANES = VECTOR_BYTES
CHUNK = TILE * LANES
CARRIES = (TILE + 1) * LANES
ZERO, HIGHEST = -128, 255
SCALE = 1.9

# The costs, times SCALE: 16, 22, 30 and 38 points to jump by no to three tiles, and 21 points to
# fall by one strip with 8 for each further one. They are fitted to keep the pairs that pass.
JUMPS = (30, 42, 57, 72)
FALL, FURTHER_FALL = 40, 15


class Prefilter(NamedTuple):
    """Integer scoring and working memory."""

    matrix: NDArray[np.int8]
    profile: NDArray[np.int8]
    letters: NDArray[np.uint8]
    carries: NDArray[np.int8]  # [strip, (its rows, its tiles' best), lane] of the chunk before
    zeros: NDArray[np.int8]  # what the first chunk takes instead

    @classmethod
    def allocate(cls, scoring: Scoring, rows: int, columns: int) -> Prefilter:
        strips = rows // TILE + 1
        return cls(
            padded_matrix(scoring.matrices[FIRST_PASS_POINT] * SCALE, np.int8),
            aligned_empty(width_of(columns, CHUNK) * LETTERS, np.int8),
            np.empty(strips * TILE, np.uint8),
            aligned_empty((strips + 1) * CARRIES, np.int8),
            aligned_copy(np.full(CARRIES, ZERO), np.int8),
        )


@helper
def _less(scores: Any, cost: int) -> Any:
    return subtract_saturating(scores, splat(np.int8(cost), LANES))


@helper
def reaches(prefilter: Prefilter, a: Any, columns: int, points: float) -> bool:
    """Whether some border scores so much against the profile, or as much as the type holds."""
    strips, zero = -(-len(a) // TILE), splat(np.int8(ZERO), LANES)
    bar = splat(np.int8(min(max(int(points * SCALE), 1), HIGHEST) - 1 + ZERO), LANES)
    fill_letters(pointer(prefilter.letters, 0), strips * TILE, FORWARD, a)
    width = width_of(columns, CHUNK)
    for chunk in range(0, width, CHUNK):
        profile = pointer(prefilter.profile, chunk * LETTERS)
        scores, falling = in_every_phase(zero), zero
        for strip in range(strips):
            letters = pointer(prefilter.letters, strip * TILE)
            carries = pointer(prefilter.carries, strip * CARRIES)
            incoming = carries if chunk else pointer(prefilter.zeros, 0)
            outgoing = (
                carries if chunk + CHUNK < width else pointer(prefilter.carries, strips * CARRIES)
            )
            for row in range(TILE):
                scores = step_down(scores, incoming, outgoing, row)
                scores = add_saturating(scores, load(profile, letters[row] * CHUNK, CHUNK))
            best, before = best_of_tiles(split(scores, LANES)), load(incoming, TILE * LANES, LANES)
            if lanes_above(best, bar):
                return True
            store(outgoing, TILE * LANES, best)
            near = maximum(_less(best, JUMPS[0]), _less(window(before, best, -1), JUMPS[1]))
            far = maximum(
                _less(window(before, best, -2), JUMPS[2]), _less(window(before, best, -3), JUMPS[3])
            )
            scores = maximum(scores, in_every_phase(maximum(maximum(near, falling), far)))
            falling = maximum(_less(falling, FURTHER_FALL), _less(best, FALL))
    return False
