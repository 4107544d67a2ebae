"""A guess at the first-pass score in 8 bits, to turn away most pairs.

It knows gaps only by the tile. On a border, a tile's best score may jump to any column of that tile
or of the next three, or fall straight down to a later border. A jump inside a tile may go left,
which stands for a short vertical gap. The type's least value stands for 0.

Where biased pairs are not wanted, a letter loses what it would gain on any diagonal near a column.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import FIRST_PASS_POINT, LETTERS, Scoring, frequencies
from allkin.align.sequences import UNKNOWN
from allkin.align.strips import (
    CHUNK,
    LANES,
    TILE,
    best_of_tiles,
    byte_matrices,
    chunks_of,
    cross_strip,
    fill_last_strip,
    fill_profile,
    in_every_phase,
    letters_of,
    strips_of,
)
from allkin.core.jit import helper, kernel
from allkin.core.simd import (
    CACHE_LINE,
    aligned_copy,
    aligned_empty,
    convert,
    lanes_above,
    load,
    maximum,
    part,
    pointer,
    prefetch,
    splat,
    store,
    subtract_saturating,
    window,
)

CARRIES = (TILE + 1) * LANES
ZERO, HIGHEST = -128, 255
SCALE = 1.9

# The costs, times SCALE: 16, 22, 30 and 38 points to jump by no to three tiles, and 21 points to
# fall by one strip with 8 for each further one. They are fitted to keep the pairs that pass.
JUMPS = (30, 42, 57, 72)
FALL, FURTHER_FALL = 40, 15

# A letter's mean score over so many tiles round a column is cut down to a limit. That is a share of
# its usual mean, which is below 0.
NEAR_TILES, USUAL_SHARE = 8, 0.5


class Prefilter(NamedTuple):
    """Integer scoring and working memory."""

    matrix: NDArray[np.int8]
    limits: NDArray[np.int16]  # [letter]: for its sum over NEAR_TILES; empty for no correction
    profile: NDArray[np.int8]
    sums: NDArray[np.int16]  # [tile]: of one letter's scores
    last_strip: NDArray[np.uint8]
    carries: NDArray[np.int8]  # [strip, (its rows, its tiles' best), lane] of the chunk before
    zeros: NDArray[np.int8]  # what the first chunk takes instead

    @classmethod
    def allocate(cls, scoring: Scoring, corrected: bool, rows: int, columns: int) -> Prefilter:
        matrix = byte_matrices(scoring.matrices[FIRST_PASS_POINT] * SCALE)
        usual = (matrix[:UNKNOWN, :UNKNOWN] * frequencies().round(6)).sum(axis=1)
        limits = np.rint(USUAL_SHARE * usual * NEAR_TILES * TILE)
        return cls(
            matrix,
            limits[: UNKNOWN * corrected].astype(np.int16),
            aligned_empty(chunks_of(columns) * CHUNK * LETTERS, np.int8),
            aligned_empty((chunks_of(columns) + 2) * LANES, np.int16),
            np.empty(TILE, np.uint8),
            aligned_empty((strips_of(rows) + 1) * CARRIES, np.int8),
            aligned_copy(np.full(CARRIES, ZERO), np.int8),
        )


@helper
def set_columns(prefilter: Prefilter, b: Any) -> None:
    """Fill the profile, and correct it."""
    fill_profile(prefilter.profile, prefilter.matrix, b)
    chunks, sums = chunks_of(len(b)), pointer(prefilter.sums, LANES)
    none = splat(np.int16(0), LANES)
    store(sums, -LANES, none)
    store(sums, chunks * LANES, none)
    for letter in range(len(prefilter.limits)):
        for chunk in range(chunks):
            gains, total = pointer(prefilter.profile, (chunk * LETTERS + letter) * CHUNK), none
            for phase in range(TILE):
                total += convert(load(gains, phase * LANES, LANES), np.int16)
            store(sums, chunk * LANES, total)
        for chunk in range(chunks):
            gains = pointer(prefilter.profile, (chunk * LETTERS + letter) * CHUNK)
            excess = splat(np.int16(-prefilter.limits[letter]), LANES)
            for tile in range(-NEAR_TILES // 2, NEAR_TILES // 2):
                excess += load(sums, chunk * LANES + tile, LANES)
            # What the tile loses is dealt out among its columns.
            loss = convert(maximum(excess, none) >> splat(np.int16(3), LANES), np.int8)
            share = loss >> splat(np.int8(3), LANES)
            rest = loss - share * splat(np.int8(TILE), LANES)
            for phase in range(TILE):
                extra = rest + splat(np.int8(phase), LANES) >> splat(np.int8(3), LANES)
                store(gains, phase * LANES, load(gains, phase * LANES, LANES) - share - extra)


@helper
def _less(scores: Any, cost: int) -> Any:
    return subtract_saturating(scores, splat(np.int8(cost), LANES))


@helper
def reaches(prefilter: Prefilter, a: Any, columns: int, points: float) -> bool:
    """Whether some border scores so much against the profile, or as much as the type holds."""
    strips, chunks, zero = strips_of(len(a)), chunks_of(columns), splat(np.int8(ZERO), LANES)
    bar = splat(np.int8(min(max(int(points * SCALE), 1), HIGHEST) - 1 + ZERO), LANES)
    fill_last_strip(pointer(prefilter.last_strip, 0), a)
    for chunk in range(chunks):
        profile = pointer(prefilter.profile, chunk * CHUNK * LETTERS)
        scores, falling = in_every_phase(zero), zero
        for strip in range(strips):
            carries = pointer(prefilter.carries, strip * CARRIES)
            incoming = carries if chunk else pointer(prefilter.zeros, 0)
            unread = pointer(prefilter.carries, strips * CARRIES)
            outgoing = carries if chunk + 1 < chunks else unread
            letters = letters_of(strip, a, prefilter.last_strip)
            scores = cross_strip(scores, profile, letters, incoming, outgoing)
            best, before = best_of_tiles(scores), load(incoming, TILE * LANES, LANES)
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


@kernel
def prefilter_pairs(prefilter: Prefilter, sequences: Any, listed: Any, points: float) -> Any:
    """Which of the listed pairs may score so much. They are best sorted by their second."""
    passed, profiled = np.empty(len(listed), np.bool_), -1
    for k in range(len(listed)):
        a, b = part(*sequences, listed[k, 0]), part(*sequences, listed[k, 1])
        following = part(*sequences, listed[min(k + 1, len(listed) - 1), 0])
        for at in range(0, min(len(following), 512), CACHE_LINE):
            prefetch(following, at)
        if listed[k, 0] == listed[k, 1]:
            passed[k] = True
            continue
        if listed[k, 1] != profiled:
            profiled = listed[k, 1]
            set_columns(prefilter, b)
        passed[k] = reaches(prefilter, a, len(b), points)
    return passed
