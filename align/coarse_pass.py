"""A local alignment that knows gaps only by the tile, and finds where to look closely.

On each border a tile has a best score, and a level: the best score that a gap, or the start of a
path, brings to it. Each of its columns goes on with at least the level. Gaps lead from a tile's
best score to the tile itself, to the one on its left, to any on its right, and to the same one on
any later border.

A column is therefore never far above its tile's level, and is kept relative to it in 8 bits. Only
the tiles need 16. A matrix with too many borders keeps the first of each block of them.

A batch of strips is swept one panel of tiles at a time, whose profile stays in the first-level
cache. No gap leads left from one panel into another.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import (
    FIRST_PASS_POINT,
    GAP_EXTENSION,
    GRID,
    LETTERS,
    Scoring,
    nearest_grid_point,
)
from allkin.align.strips import (
    CHUNK,
    LANES,
    TILE,
    best_of_tiles,
    byte_matrices,
    chunks_of,
    cross_strip,
    fill_last_strip,
    in_every_phase,
    letters_of,
    strips_of,
    tiles_of,
)
from allkin.align.tables import STARTS
from allkin.core.jit import helper, inlined
from allkin.core.simd import (
    aligned_copy,
    aligned_empty,
    convert,
    greatest,
    join,
    load,
    maximum,
    minimum,
    pointer,
    running_maximum,
    splat,
    spread_last,
    store,
    subtract_saturating,
    window,
)

SCALE = 2
USUAL_DISTANCE = 190.0  # in PAM, between that of the first pass and that of most unbiased pairs
WORDS = LANES // 2  # the tiles in a register of 16 bits
LEVEL = -72  # a column's value where it scores as much as its tile's level
NONE = -32768
# Scores are lowered by DROP whenever one passes CEILING. What that cuts off is far behind the best.
CEILING, DROP = 24_000, 8_000
PANEL, BATCH = 128, 32  # tiles, and strips, over which no score rises by DROP
STORED_TILES = 1 << 19  # 15 bytes each

# The costs of gaps, times SCALE. They are below the true ones, since a gap that is moved to a
# border loses matches.
INSIDE, LEFT, RIGHT, DOWN = 34, 44, 42, 48
FURTHER = round(-GAP_EXTENSION * TILE * SCALE)  # for each tile or strip after the first


class CoarseMatrices:
    """Matrix 0 is for a pair's first try. OMA's starting distances follow, and then FAINT."""

    # Between runs of low complexity, cheap gaps let any path win. Fainter scores make them dearer.
    FAINT, _FAINTNESS = 1 + len(STARTS), 0.8

    def __init__(self, scoring: Scoring, keep_biased: bool) -> None:
        first = FIRST_PASS_POINT if keep_biased else nearest_grid_point(USUAL_DISTANCE)
        scores = scoring.matrices[[first, *STARTS, STARTS[-2]]] * SCALE
        scores[self.FAINT] *= self._FAINTNESS
        self.table = byte_matrices(scores)

    @staticmethod
    def at(distances: NDArray[np.float32]) -> NDArray[np.int64]:
        """For each, the number of the first matrix that reaches it."""
        return 1 + GRID[STARTS[:-1]].astype(np.float32).searchsorted(distances)


class CoarsePass(NamedTuple):
    """Working memory."""

    profile: NDArray[np.int8]
    last_strip: NDArray[np.uint8]
    carries: NDArray[np.int8]  # [strip of the batch, row, lane]: phase 7 of the chunk before
    across: NDArray[np.int16]  # [strip of the batch, lane]: a gap from the panels before
    first_carries: NDArray[np.int8]
    ramp: NDArray[np.int16]  # [lane]: FURTHER for each tile before it
    caps: NDArray[np.int16]  # [tile]: NONE past the last one, as their number depends on the CPU
    bases: NDArray[np.int16]  # [tile]: the level that its columns were last relative to
    # [slot, chunk, (the phases as they arrive, the new level on their scale), lane]
    columns: NDArray[np.int8]
    words: NDArray[np.int16]  # [slot, (best score, level, score in a vertical gap), tile]
    tops: NDArray[np.int64]  # [border]: its best score
    lowered: NDArray[np.int64]  # [border]: what its scores have been lowered by

    @classmethod
    def allocate(cls, rows: int, columns: int) -> CoarsePass:
        width, borders = chunks_of(columns) * LANES, strips_of(rows) + 1
        # A block, which `layout_of` rounds up, and the first border of each
        slots = min(STORED_TILES + 4 * width * (int(borders**0.5) + 2), width * (2 * borders + 4))
        return cls(
            aligned_empty(width * TILE * LETTERS, np.int8),
            np.empty(TILE, np.uint8),
            aligned_empty(BATCH * CHUNK, np.int8),
            aligned_empty(BATCH * WORDS, np.int16),
            aligned_copy(np.full(CHUNK, LEVEL), np.int8),
            aligned_copy(np.arange(WORDS) * FURTHER, np.int16),
            aligned_empty(width + WORDS, np.int16),
            aligned_empty(width, np.int16),
            aligned_empty(slots * (TILE + 1), np.int8),
            aligned_empty(slots * 3, np.int16),
            np.empty(borders, np.int64),
            np.empty(borders + 1, np.int64),
        )


class Borders(NamedTuple):
    """How one pair's borders are laid out."""

    strips: int
    tiles: int
    width: int  # the tiles of whole chunks
    block_bits: int  # a block has 2 to this power borders


@helper
def layout_of(rows: int, columns: int) -> Borders:
    strips, width, bits = strips_of(rows), chunks_of(columns) * LANES, 0
    while strips >> bits and (strips >> 2 * bits or width << bits + 1 <= STORED_TILES):
        bits += 1
    return Borders(strips, tiles_of(columns), width, bits)


@helper
def stored(coarse: CoarsePass, layout: Borders, border: int) -> Any:
    """Pointers to a border's columns, and to its rows of best scores, levels and falling scores."""
    block = 1 << layout.block_bits
    slot = border & block - 1 or block + (border >> layout.block_bits)
    best = pointer(coarse.words, slot * 3 * layout.width)
    levels = pointer(best, layout.width)
    columns = pointer(coarse.columns, slot * layout.width * (TILE + 1))
    return columns, best, levels, pointer(levels, layout.width)


@helper
def less(scores: Any, cost: int) -> Any:
    return subtract_saturating(scores, splat(np.int16(cost), WORDS))


@inlined
def _cross_panel(coarse: CoarsePass, layout: Borders, a: Any, strip: int, first: int) -> int:
    """Cross a strip in the panel that starts at tile `first`. Returns the best score there."""
    zero, none = splat(np.int16(0), WORDS), splat(np.int16(NONE), WORDS)
    old_columns, old_best, old_levels, old_falling = stored(coarse, layout, strip)
    columns, best, levels, falling = stored(coarse, layout, strip + 1)
    drop = coarse.lowered[strip + 1] - coarse.lowered[strip]
    letters, place = letters_of(strip, a, coarse.last_strip), strip & BATCH - 1
    ramp, carries = load(coarse.ramp, 0, WORDS), pointer(coarse.carries, place * CHUNK)
    incoming, behind = pointer(coarse.first_carries, 0), splat(np.int16(0), LANES)
    top = before = across = none
    if first:
        incoming, behind = carries, load(old_levels, first - LANES, LANES)
        before, across = load(best, first - WORDS, WORDS), load(coarse.across, place * WORDS, WORDS)
    for tile in range(first, min(first + PANEL, layout.width), LANES):
        at = tile * (TILE + 1)
        level = join(
            (load(old_columns, at + CHUNK, WORDS), load(old_columns, at + CHUNK + WORDS, WORDS))
        )
        scores = maximum(load(old_columns, at, CHUNK), in_every_phase(level))
        scores -= in_every_phase(level - splat(np.int8(LEVEL), LANES))
        profile = pointer(coarse.profile, tile * TILE * LETTERS)
        scores, incoming = cross_strip(scores, profile, letters, incoming, carries), carries
        store(columns, at, scores)
        above = load(old_levels, tile, LANES)
        base, behind = window(behind, above, -1) - splat(np.int16(drop + LEVEL), LANES), above
        store(coarse.bases, tile, base)
        arriving = base + convert(best_of_tiles(scores), np.int16)
        store(best, tile, minimum(arriving, load(coarse.caps, tile, LANES)))
    stop = min(first + PANEL, layout.tiles)
    for tile in range(first, stop, WORDS):
        own = load(best, tile, WORDS)
        gaps = maximum(running_maximum(window(before, own, -1) + ramp), across)
        across, before = less(spread_last(gaps), WORDS * FURTHER), own
        fall = maximum(
            less(load(old_falling, tile, WORDS), FURTHER + drop),
            less(load(old_best, tile, WORDS), DOWN + drop),
        )
        next_best = window(own, load(best, tile + WORDS, WORDS) if tile + WORDS < stop else none, 1)
        near = maximum(maximum(less(own, INSIDE), less(next_best, LEFT)), maximum(fall, zero))
        new = maximum(near, subtract_saturating(less(gaps, RIGHT), ramp))
        store(falling, tile, fall)
        store(levels, tile, new)
        relative = convert(subtract_saturating(new, load(coarse.bases, tile, WORDS)), np.int8)
        store(columns, level_place(tile), relative)
        top = maximum(top, own)
    store(coarse.across, place * WORDS, across)
    return greatest(top)


@helper
def cross_strips(coarse: CoarsePass, layout: Borders, a: Any, start: int, stop: int) -> None:
    """Go from one stored border to a later one in its block, or to the next block's first."""
    for batch in range(start, stop, BATCH):
        for first in range(0, layout.tiles, PANEL):
            for strip in range(batch, min(batch + BATCH, stop)):
                top = _cross_panel(coarse, layout, a, strip, first) + coarse.lowered[strip + 1]
                coarse.tops[strip + 1] = max(top, coarse.tops[strip + 1]) if first else top


@helper
def level_place(tile: int) -> int:
    """Where among a border's columns a tile's level is. Its phases come before, LANES apart."""
    return (tile & -LANES) * (TILE + 1) + CHUNK + (tile & LANES - 1)


@helper
def sweep(coarse: CoarsePass, layout: Borders, a: Any) -> int:
    """Fill the borders against the profile, and return the best score on any."""
    fill_last_strip(pointer(coarse.last_strip, 0), a)
    columns, best, levels, falling = stored(coarse, layout, 0)
    for tile in range(layout.width):
        pointer(coarse.caps, 0)[tile] = -1 - NONE if tile < layout.tiles else NONE
        best[tile] = levels[tile] = falling[tile] = 0
    for at in range(layout.width * (TILE + 1)):
        columns[at] = LEVEL
    coarse.tops[0] = coarse.lowered[0] = lowered = top = 0
    step = min(BATCH, 1 << layout.block_bits)
    for start in range(0, layout.strips, step):
        stop, latest = min(start + step, layout.strips), 0
        for border in range(start + 1, stop + 2):
            pointer(coarse.lowered, 0)[border] = lowered
        cross_strips(coarse, layout, a, start, stop)
        for border in range(start + 1, stop + 1):
            latest = max(latest, pointer(coarse.tops, 0)[border])
        top, lowered = max(top, latest), lowered + DROP * (latest - lowered > CEILING)
    return top
